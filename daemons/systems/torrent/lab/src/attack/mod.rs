//! Attackers that signatures alone do not stop. Each is one host with as many identities as a peer
//! admits from one, and knows the whole file.
//!
//! [`Tactic`] is what one connection says. This file gives it sockets.

mod tactic;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Context;
use bytes::BytesMut;
use secbed_runtime::{Action, Daemon, DaemonArgs, lock};
use secbed_torrent::read_torrent;
use secbed_torrent_protocol::swarm::MAX_FROM_HOST;
use secbed_torrent_protocol::wire::{Handshake, Message};
use serde::Deserialize;
pub use tactic::{Attack, Tactic, Tally};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, lookup_host};
use tokio::task::JoinSet;
use tokio::time::{interval, sleep, timeout};

use crate::bench::Sample;
use crate::content::content;

/// How often a connection may act unprompted.
pub const PULSE: Duration = Duration::from_millis(200);
/// How soon a closed connection is dialled again.
pub const REDIAL: Duration = Duration::from_millis(400);

/// The arguments of `attacker`.
#[derive(clap::Args)]
pub struct Args {
    torrent: PathBuf,
    /// The port on which the swarm's peers listen
    #[arg(long)]
    port: u16,
    #[command(flatten)]
    daemon: DaemonArgs,
}

#[derive(Deserialize)]
struct Plan {
    attack: Attack,
    origin: String,
    victims: Vec<String>,
    #[serde(rename = "for")]
    limit: f64,
}

struct Attacker {
    port: u16,
    infohash: [u8; 20],
    file: Mutex<Sample>,
    tally: Mutex<Tally>,
}

/// Serves the role's action until the node stops.
#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> anyhow::Result<()> {
    let (daemon, torrent) = (Daemon::new(args.daemon)?, read_torrent(&args.torrent)?);
    let key = torrent.info.key.clone();
    let key = key.context("the torrent has no coding key")?;
    let bytes = Vec::from_iter(content(torrent.length)).concat();
    let attacker = Arc::new(Attacker {
        port: args.port,
        infohash: torrent.infohash,
        file: Sample::of(key, bytes, torrent.piece_size(0)).into(),
        tally: Mutex::default(),
    });
    let daemon = daemon.action_of(&attacker, "attack", Attacker::attack);
    daemon.readiness().set();
    daemon.run(std::future::pending()).await
}

impl Attacker {
    async fn attack(
        self: Arc<Self>,
        Action { with, samples, .. }: Action<Plan>,
    ) -> anyhow::Result<()> {
        let (origin, mut victims) = (self.resolve(&with.origin).await?, Vec::new());
        for victim in &with.victims {
            victims.push(self.resolve(victim).await?);
        }
        let dial = |to| {
            let attacker = &self;
            (0..MAX_FROM_HOST)
                .map(move |identity| attacker.clone().pester(with.attack, to, identity))
        };
        let at_origin: JoinSet<()> = dial(origin).collect();
        let at_victims: JoinSet<()> = victims.into_iter().flat_map(dial).collect();
        // Running out of time is how an attack ends that has kept its victims from finishing.
        let _ = timeout(
            Duration::try_from_secs_f64(with.limit)?,
            at_victims.join_all(),
        )
        .await;
        drop(at_origin);

        let tally = std::mem::take(&mut *lock(&self.tally));
        samples.record("taken", tally.taken as f64);
        samples.record("owed", tally.owed as f64);
        samples.record("returns", tally.returns as f64);
        Ok(())
    }

    async fn resolve(&self, name: &str) -> anyhow::Result<SocketAddr> {
        let found = lookup_host((name, self.port)).await.ok();
        (found.and_then(|mut it| it.next())).with_context(|| format!("cannot resolve {name}"))
    }

    /// Keeps one connection to a peer, under a new peer ID and port each time, until it has left.
    async fn pester(self: Arc<Self>, attack: Attack, victim: SocketAddr, identity: usize) {
        let mut tactic: Option<Tactic> = None;
        loop {
            match TcpStream::connect(victim).await {
                Ok(stream) => {
                    let was_caught = tactic.as_ref().is_some_and(Tactic::has_polluted);
                    let tactic = tactic.insert(Tactic::new(attack, identity, was_caught));
                    if let Err(error) = self.converse(stream, tactic).await {
                        tracing::debug!("{victim}: {error:#}");
                    }
                    sleep(REDIAL).await;
                }
                Err(_) if tactic.is_some() => return,
                Err(_) => sleep(PULSE).await,
            }
        }
    }

    async fn converse(&self, mut stream: TcpStream, tactic: &mut Tactic) -> anyhow::Result<()> {
        let handshake = Handshake {
            infohash: self.infohash,
            peer_id: rand::random(),
            extensions: true,
        };
        stream.set_nodelay(true)?;
        stream.write_all(&handshake.to_bytes()).await?;
        stream.read_exact(&mut [0; Handshake::SIZE]).await?;
        let (mut reader, mut writer) = stream.split();
        let (mut input, mut output) = (BytesMut::new(), BytesMut::new());
        let mut pulse = interval(PULSE);
        loop {
            input.reserve(1 << 16);
            tokio::select! {
                read = reader.read_buf(&mut input) => anyhow::ensure!(read? > 0, "it hung up"),
                written = writer.write_buf(&mut output), if !output.is_empty() => drop(written?),
                _ = pulse.tick(), if output.is_empty() => {
                    tactic.handle_pulse(&mut lock(&self.file), Instant::now());
                }
            }
            while let Some(message) = Message::take(&mut input)? {
                tactic.handle_message(message, &mut lock(&self.tally), Instant::now());
            }
            tactic.drain().for_each(|message| message.put(&mut output));
        }
    }
}
