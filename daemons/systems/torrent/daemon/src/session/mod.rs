//! Drives a [`Swarm`] with a [`Network`] and worker threads.

mod status;
mod workers;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use secbed_runtime::complain;
use secbed_torrent_protocol::Metainfo;
use secbed_torrent_protocol::swarm::{Config, Judgement, Outcome, Output, Policy, Swarm};
use workers::Workers;

use crate::metrics::Publisher;
use crate::network::{self, Contacts, Network};
use crate::storage::{Access, Store};
use crate::{Defence, Uploader, inspect};

const STRIP_INTERVAL: Duration = Duration::from_secs(1);
pub(crate) const NO_PEER: &str = "it has no peer to download from; check the trackers and last errors in `status`, or give --peer";

/// What a [`Session`] shares, with whom, and how.
pub struct Settings {
    /// The torrent.
    pub torrent: Arc<Metainfo>,
    /// The folder in which the torrent's file or folder lies.
    pub folder: PathBuf,
    /// Whether the files are only read.
    pub access: Access,
    /// Where to accept connections. Without it the peer only dials.
    pub listen: Option<SocketAddr>,
    /// Peers to dial besides the trackers', each as `HOST:PORT`.
    pub peers: Vec<String>,
    /// What guards coded chunks. Without a defence, none is traded: only plain pieces travel.
    pub coding: Option<Arc<dyn Defence>>,
    /// How data leaves.
    pub uploader: Box<dyn Uploader>,
    /// How neighbours are judged.
    pub policy: &'static dyn Policy,
}

/// One peer's stay in one swarm: [`start`](Self::start) it, [`run_until`](Self::run_until) there is
/// nothing more to do, [`finish`](Self::finish) a download, and [`stop`](Self::stop).
pub struct Session {
    settings: Settings,
    swarm: Swarm,
    workers: Workers,
    network: Network,
    metrics: Publisher,
    next_strip: Instant,
}

/// A session whose files have been checked, and that has no sockets yet.
pub(crate) struct Loaded {
    settings: Settings,
    pub swarm: Swarm,
    workers: Workers,
}

impl Session {
    /// Checks what is on disk, then listens, announces and dials.
    pub async fn start(settings: Settings) -> anyhow::Result<Self> {
        let identity = network::identity(settings.torrent.infohash);
        let loaded = Loaded::new(settings, identity.peer_id).await?;
        let (settings, torrent) = (&loaded.settings, &loaded.settings.torrent);
        let left = torrent.length - loaded.swarm.stats().held;
        let network = Network::open(Contacts {
            identity,
            listen: settings.listen,
            peers: &settings.peers,
            trackers: &torrent.trackers,
            is_private: torrent.info.is_private,
            left,
        })
        .await?;
        ensure!(
            network.can_meet() || (left == 0 && settings.access == Access::Download),
            "the torrent names no usable tracker, so no peer can be found; give --peer or --listen"
        );
        Ok(loaded.join(network))
    }

    /// The state machine, for its totals.
    pub fn swarm(&self) -> &Swarm {
        &self.swarm
    }

    /// The torrent.
    pub fn torrent(&self) -> &Metainfo {
        &self.settings.torrent
    }

    /// The file's bytes that are held, decoded or not.
    pub fn gathered(&self) -> u64 {
        let stats = self.swarm.stats();
        (stats.held + stats.undecoded).min(self.torrent().length)
    }

    /// Works until `done`, which is asked at least four times a second. It is safe to cancel.
    pub async fn run_until(&mut self, mut done: impl FnMut(&Swarm) -> bool) -> anyhow::Result<()> {
        loop {
            self.carry_out()?;
            if done(&self.swarm) {
                return Ok(());
            }
            tokio::select! {
                is_tick = self.network.turn(&mut self.swarm) => if is_tick {
                    self.publish();
                },
                outcomes = self.workers.outcomes() => {
                    outcomes?.into_iter().for_each(|outcome| self.on_outcome(outcome));
                }
            }
        }
    }

    /// Makes a complete download durable, and puts every file in its place.
    pub async fn finish(&self) -> anyhow::Result<()> {
        self.workers.finish().await
    }

    /// Hangs up, tells the trackers, and closes the files.
    pub async fn stop(mut self) {
        self.next_strip = Instant::now();
        self.publish();
        drop(self.metrics);
        self.network.stop().await;
        self.workers.stop().await;
    }

    fn on_outcome(&mut self, outcome: Outcome) {
        let uploader = &mut self.settings.uploader;
        let outcome = uploader.prepare(outcome);
        inspect::made(&outcome, |id| self.network.address(id), uploader.remark());
        self.swarm.handle_outcome(outcome, Instant::now());
    }

    fn carry_out(&mut self) -> anyhow::Result<()> {
        let mut jobs = Vec::new();
        while let Some(output) = self.swarm.poll_output() {
            match output {
                Output::Send(id, message) => self.network.send(id, message, &mut self.swarm),
                Output::Close(id, reason) => self.network.close(id, reason),
                Output::Job(job) => jobs.push(job),
                Output::Verify(batch) => self.workers.verify(batch)?,
                Output::Judged(judgement) => self.on_judgement(&judgement)?,
            }
        }
        self.workers.run(jobs);
        Ok(())
    }

    fn on_judgement(&self, judgement: &Judgement) -> anyhow::Result<()> {
        let defence = self.settings.coding.as_ref();
        inspect::judged(
            judgement,
            self.torrent(),
            defence.map_or("", |it| it.passed()),
        );
        match judgement {
            Judgement::Banned(address) => complain(
                "peer_banned",
                format_args!(
                    "{address} is banned for sending bad data, none of which is kept; \
                     if it is yours, check its files and restart both"
                ),
            ),
            Judgement::BadPiece(None, piece) => complain(
                "bad_piece",
                format_args!(
                    "piece {piece}, from several peers, has the wrong hash; it is fetched again from one"
                ),
            ),
            Judgement::Ruined(_) => defence.map_or(Ok(()), |it| it.on_ruined())?,
            _ => {}
        }
        Ok(())
    }

    fn publish(&mut self) {
        let (stats, length) = (self.swarm.stats(), self.torrent().length);
        self.network.report(|standing| {
            let announce = &mut standing.announce;
            (announce.uploaded, announce.downloaded) = (stats.uploaded, stats.downloaded);
            announce.left = length - stats.held;
            standing.stranded = self.swarm.is_stranded();
        });
        self.metrics.publish(&self.swarm, length);
        if Instant::now() >= self.next_strip {
            self.next_strip = Instant::now() + STRIP_INTERVAL;
            inspect::pieces(&self.swarm, self.settings.uploader.remark());
        }
    }
}

impl Loaded {
    pub async fn new(settings: Settings, peer_id: [u8; 20]) -> anyhow::Result<Self> {
        tokio::task::spawn_blocking(move || Self::load(settings, peer_id)).await?
    }

    pub fn join(self, network: Network) -> Session {
        let mut session = Session {
            settings: self.settings,
            swarm: self.swarm,
            workers: self.workers,
            network,
            metrics: Publisher::default(),
            next_strip: Instant::now(),
        };
        session.publish();
        session
    }

    fn load(settings: Settings, peer_id: [u8; 20]) -> anyhow::Result<Self> {
        let torrent = &settings.torrent;
        let (mut store, have) = Store::open(torrent.clone(), &settings.folder, settings.access)?;
        let config = Config {
            peer_id,
            coding: settings.coding.is_some(),
            burst: settings.uploader.burst(),
            seed: rand::random(),
            policy: settings.policy,
        };
        let mut swarm = Swarm::new(torrent.clone(), config, &have, Instant::now());
        let coding = settings.coding.as_ref().zip(torrent.info.key.clone());
        let verifier = coding.map(|(defence, key)| defence.verifier(key));
        if config.coding && torrent.info.key.is_none() && torrent.length > 0 {
            tracing::info!(
                "the torrent has no coding key of version 1, so only plain pieces travel"
            );
        }
        if let Some(verifier) = &verifier {
            store.restore(verifier, &mut swarm)?;
        }
        Ok(Self {
            settings,
            swarm,
            workers: Workers::start(store, verifier),
        })
    }
}
