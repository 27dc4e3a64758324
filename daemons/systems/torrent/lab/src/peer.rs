//! A peer under the timeline's command. Each action is a new visit to the swarm.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use secbed_runtime::{Action, Daemon, DaemonArgs};
use secbed_torrent::{Access, Honest, Session, Settings, read_torrent, state_folder};
use secbed_torrent_protocol::Metainfo;
use secbed_torrent_protocol::swarm::{Swarm, Wary};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::sync::{Mutex, oneshot};
use tokio::task::JoinHandle;

use crate::attack::Attack;
use crate::content::{self, NAME};
use crate::visit_samples::VisitSamples;
use crate::{Coding, Polluter, Style, open_to};

/// The arguments of `peer`.
#[derive(clap::Args)]
pub struct Args {
    torrent: PathBuf,
    /// Holds the file to seed, and the folder `download`
    #[arg(long)]
    dir: PathBuf,
    #[arg(long, value_name = "ADDRESS:PORT")]
    listen: SocketAddr,
    #[arg(long, default_value = "secure")]
    coding: Coding,
    /// Do without the defences against this attack
    #[arg(long)]
    open_to: Option<Attack>,
    /// Spoil everything that is sent
    #[arg(long)]
    pollute: Option<Style>,
    #[command(flatten)]
    daemon: DaemonArgs,
}

#[derive(Deserialize)]
struct Seed {
    copies: Option<f64>,
    #[serde(rename = "for")]
    limit: f64,
}

#[derive(Deserialize)]
struct Get {
    #[serde(rename = "for")]
    limit: f64,
    spread: f64,
    stay: bool,
    polluters: Vec<String>,
}

#[derive(Deserialize)]
struct Resume {
    #[serde(rename = "for")]
    limit: f64,
}

/// A visit that goes on after its action has returned.
struct Seeding {
    leave: oneshot::Sender<()>,
    task: JoinHandle<anyhow::Result<()>>,
}

struct Peer {
    args: Args,
    torrent: Arc<Metainfo>,
    seeding: Mutex<Option<Seeding>>,
}

/// Serves the role's actions until the node stops.
#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> anyhow::Result<()> {
    let daemon = Daemon::new(args.daemon.clone())?;
    let peer = Arc::new(Peer {
        torrent: read_torrent(&args.torrent)?,
        args,
        seeding: Mutex::default(),
    });
    let daemon = daemon
        .action_of(&peer, "seed", Peer::seed)
        .action_of(&peer, "get", Peer::get)
        .action_of(&peer, "resume-download", Peer::resume)
        .action_of(&peer, "leave", |peer, _: Action<IgnoredAny>| peer.leave());
    daemon.readiness().set();
    daemon.run(std::future::pending()).await
}

impl Peer {
    async fn seed(self: Arc<Self>, action: Action<Seed>) -> anyhow::Result<()> {
        self.clone().leave().await?;
        let mut session = self.join(self.args.dir.clone(), Access::Seed).await?;
        let Some(copies) = action.with.copies else {
            self.keep_seeding(session).await;
            return Ok(());
        };
        let sent = |swarm: &Swarm| swarm.stats().uploaded as f64 / self.torrent.length as f64;
        let (started, limit) = (
            Instant::now(),
            Duration::try_from_secs_f64(action.with.limit)?,
        );
        session
            .run_until(|swarm| sent(swarm) >= copies || started.elapsed() >= limit)
            .await?;
        action.samples.record("copies", sent(session.swarm()));
        action
            .samples
            .record("stayed", started.elapsed().as_secs_f64());
        session.stop().await;
        Ok(())
    }

    async fn get(
        self: Arc<Self>,
        Action {
            with,
            seed,
            samples,
        }: Action<Get>,
    ) -> anyhow::Result<()> {
        self.clone().leave().await?;
        let folder = self.args.dir.join("download");
        self.discard(&folder).await?;
        let polluters = resolve(&with.polluters).await?;
        let delay = StdRng::seed_from_u64(seed).r#gen::<f64>() * with.spread;
        tokio::time::sleep(Duration::try_from_secs_f64(delay)?).await;

        let (started, limit) = (Instant::now(), Duration::try_from_secs_f64(with.limit)?);
        let mut visit = VisitSamples::new(samples.clone(), &self.torrent, polluters);
        let mut session = self.join(folder.clone(), Access::Download).await?;
        session
            .run_until(|swarm| {
                visit.update(swarm);
                swarm.is_complete() || started.elapsed() >= limit
            })
            .await?;
        let finished = session.swarm().is_complete();
        visit.finish(session.swarm());
        match with.stay && finished {
            true => self.keep_seeding(session).await,
            false => session.stop().await,
        }
        let length = self.torrent.length;
        let correct =
            tokio::task::spawn_blocking(move || content::matches(&folder.join(NAME), length))
                .await?;
        samples.record_flag("correct", correct);
        Ok(())
    }

    /// Goes on with a download of its own, beside any other visit, and checks that it has lost nothing.
    async fn resume(
        self: Arc<Self>,
        Action { with, samples, .. }: Action<Resume>,
    ) -> anyhow::Result<()> {
        let (folder, count_file) = (
            self.args.dir.join("resumed"),
            self.args.dir.join("resumed.blocks"),
        );
        let (started, limit) = (Instant::now(), Duration::try_from_secs_f64(with.limit)?);
        let note = |blocks: u64| std::fs::write(&count_file, blocks.to_string());
        // The count is removed when a download finishes, so without one the next begins afresh.
        let before: Option<u64> = match std::fs::read_to_string(&count_file) {
            Ok(text) => Some(text.parse().unwrap_or(0)),
            Err(_) => None,
        };
        if before.is_none() {
            self.discard(&folder).await?;
        }
        let mut session = Session::start(Settings {
            listen: None,
            ..self.settings(folder.clone(), Access::Download)
        })
        .await?;
        let size = self.torrent.piece_size(0) as u64;
        let pieces = |swarm: &Swarm| swarm.stats().held.div_ceil(size);
        let blocks = |swarm: &Swarm| pieces(swarm) + swarm.stats().undecoded / size;
        let mut kept = blocks(session.swarm());
        samples.record("kept", kept as f64);
        samples.record("lost", before.unwrap_or(0).saturating_sub(kept) as f64);
        samples.flush();
        note(kept)?;
        // A piece is stored before it is held. A coded block is sure to be stored only once the session has stopped.
        while !session.swarm().is_complete() && started.elapsed() < limit {
            let is_due = |swarm: &Swarm| {
                pieces(swarm) > kept || swarm.is_complete() || started.elapsed() >= limit
            };
            session.run_until(is_due).await?;
            kept = kept.max(pieces(session.swarm()));
            note(kept)?;
        }
        let (finished, kept) = (session.swarm().is_complete(), blocks(session.swarm()));
        if finished {
            session.finish().await?;
        }
        session.stop().await;
        if !finished {
            return Ok(note(kept)?);
        }
        let length = self.torrent.length;
        let correct =
            tokio::task::spawn_blocking(move || content::matches(&folder.join(NAME), length))
                .await?;
        samples.record_flag("correct", correct);
        Ok(std::fs::remove_file(&count_file)?)
    }

    /// Removes an earlier download from `folder`, and nothing else.
    async fn discard(&self, folder: &Path) -> anyhow::Result<()> {
        let (file, state) = (folder.join(NAME), state_folder(folder, &self.torrent));
        if file.exists() {
            tokio::fs::remove_file(file).await?;
        }
        if state.exists() {
            tokio::fs::remove_dir_all(state).await?;
        }
        Ok(())
    }

    async fn leave(self: Arc<Self>) -> anyhow::Result<()> {
        let Some(Seeding { leave, task }) = self.seeding.lock().await.take() else {
            return Ok(());
        };
        drop(leave);
        task.await?
    }

    async fn join(&self, folder: PathBuf, access: Access) -> anyhow::Result<Session> {
        Session::start(self.settings(folder, access)).await
    }

    fn settings(&self, folder: PathBuf, access: Access) -> Settings {
        Settings {
            torrent: self.torrent.clone(),
            folder,
            access,
            listen: Some(self.args.listen),
            peers: Vec::new(),
            coding: self.args.coding.defence(),
            policy: self.args.open_to.map_or(&Wary, open_to),
            uploader: match self.args.pollute {
                Some(style) => Box::new(Polluter::new(style)),
                None => Box::new(Honest),
            },
        }
    }

    async fn keep_seeding(&self, mut session: Session) {
        let (leave, left) = oneshot::channel();
        let task = tokio::spawn(async move {
            let outcome = tokio::select! {
                outcome = session.run_until(|_| false) => outcome,
                _ = left => Ok(()),
            };
            session.stop().await;
            outcome.inspect_err(|error| tracing::error!("{error:#}"))
        });
        *self.seeding.lock().await = Some(Seeding { leave, task });
    }
}

async fn resolve(names: &[String]) -> anyhow::Result<BTreeSet<IpAddr>> {
    let mut addresses = BTreeSet::new();
    for name in names {
        let found = tokio::net::lookup_host((name.as_str(), 0))
            .await
            .with_context(|| format!("cannot resolve {name}"))?;
        addresses.extend(found.map(|address| address.ip()));
    }
    Ok(addresses)
}
