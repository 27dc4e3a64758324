//! The command line.

mod authority;
mod messaging;
mod moderating;
mod serve;
mod show;

use std::future::ready;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand};
use secbed_moderation_protocol::{Algorithm, Anchor, Defences, Defended, Id, Library};
use secbed_runtime::{Daemon, DaemonArgs};

pub use self::authority::AuthorityServe;
pub use self::serve::Serve;
use crate::dtn::{Export, Mirror};
use crate::metrics::METRICS;
use crate::net::{Net, NetArgs, period, within};
use crate::peer::Peer;
use crate::revocations::Check;
use crate::store::Store;
use crate::{files, status};

/// Moderated messaging over NDN, with identity-based aggregate signatures.
#[derive(Parser)]
#[command(version)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Options of every command")]
    common: Common,
}

/// The options of every command.
#[derive(clap::Args)]
pub struct Common {
    /// The folder with the keys and the state
    #[arg(
        long,
        global = true,
        env = "SECBED_MODERATION_DIR",
        default_value = "."
    )]
    dir: PathBuf,
    /// Trust this authority's anchor, now and from now on
    #[arg(long, global = true, value_name = "FILE")]
    trust: Vec<PathBuf>,
    /// The pairing library for signatures: blst or relic
    #[arg(long, global = true, default_value = "blst")]
    backend: Library,
    /// For how long to wait for an answer. Times are seconds, or have a unit as in 500ms or 2min
    #[arg(long, global = true, value_name = "TIME", default_value = "30", value_parser = period)]
    timeout: Duration,
    #[command(flatten)]
    net: NetArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Make an identity's enrolment secret, and the card that an authority admits
    Init {
        /// Such as /wonderland/Alice
        identity: Id,
        /// Where to write the card
        #[arg(long, value_name = "FILE")]
        card: PathBuf,
        /// ibas, rsa-1024-insecure, rsa-2048, rsa-3072, rsa-4096, ecdsa-p256, ecdsa-p384, ecdsa-p521 or ed25519
        #[arg(long, default_value = "ibas")]
        scheme: Algorithm,
    },
    #[command(flatten)]
    Messaging(messaging::Command),
    #[command(flatten)]
    Moderating(moderating::Command),
    /// Run the peer's daemon, which moderates its groups and answers polls
    Serve(Serve),
    /// Send a group's packets in DTN bundles to a mirror
    Export(Export),
    /// Serve a distant group's packets, which DTN bundles bring. It needs no identity
    Mirror(Mirror),
    /// Act as a key generator or certificate authority
    #[command(subcommand)]
    Authority(authority::Command),
}

impl Args {
    /// Carries out the command.
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(self) -> anyhow::Result<()> {
        let common = &self.common;
        match self.command {
            Command::Init {
                identity,
                card,
                scheme,
            } => {
                files::create(&card, &Store::init(&common.dir, identity, scheme)?)?;
                common.store().map(drop)
            }
            Command::Messaging(command) => command.run(common).await,
            Command::Moderating(command) => command.run(common).await,
            Command::Serve(command) => command.run(common, &Defended, |daemon, _| daemon).await,
            Command::Export(command) => command.run(&common.dir, common.store()?).await,
            Command::Mirror(command) => {
                let connecting = Net::connect(&common.net, common.timeout);
                command.run(&common.dir, connecting).await
            }
            Command::Authority(command) => command.run(common).await,
        }
    }
}

impl Common {
    fn store(&self) -> anyhow::Result<Store> {
        self.store_with(&Defended)
    }

    /// Opens the folder's identity, which then judges packets by `defences`.
    pub fn store_with(&self, defences: &'static dyn Defences) -> anyhow::Result<Store> {
        let anchors = self
            .trust
            .iter()
            .map(|path| files::read(path, "an authority's anchor"));
        Store::open(
            &self.dir,
            self.backend,
            &anchors.collect::<Result<Vec<Anchor>, _>>()?,
            defences,
        )
    }

    /// A peer for a command, which fails at once if there is no forwarder.
    async fn peer(&self) -> anyhow::Result<Peer> {
        let store = self.store()?;
        Ok(Peer::new(
            store,
            Net::connect(&self.net, Duration::ZERO).await?,
        ))
    }

    /// A peer for a daemon, which waits for its forwarder to start.
    pub async fn daemon_peer(
        &self,
        args: DaemonArgs,
        defences: &'static dyn Defences,
    ) -> anyhow::Result<(Daemon, Peer)> {
        std::sync::LazyLock::force(&METRICS);
        let (mut daemon, mut store) = (Daemon::new(args)?, self.store_with(defences)?);
        store.samples = daemon.samples();
        let net = daemon
            .prepare(Net::connect(&self.net, self.timeout))
            .await?;
        let peer = Peer::new(store, net);
        let (dir, own) = (self.dir.clone(), peer.clone());
        let report = move || status::checked(&dir, Some(&own.net), status::of_peer(&own));
        daemon.operations().on_status(move || ready(report()));
        Ok((daemon, peer))
    }

    /// Gets keys if the peer has none that are good.
    pub async fn enrolled(&self, peer: &Peer) -> anyhow::Result<()> {
        let authority = peer.store().anchor()?.authority;
        if peer.store().needs_keys() {
            self.within(&authority, peer.enrol()).await?;
        }
        Ok(())
    }

    async fn within<T>(
        &self,
        whom: &impl std::fmt::Display,
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<T> {
        within(self.timeout, whom, work).await
    }

    /// Reads the revocation lists to their ends, unless the authorities are out of reach.
    async fn catch_up(&self, peer: &Peer) -> anyhow::Result<Check> {
        let check = Check::new(peer, peer.patience().min(self.timeout)).await?;
        if !check.reached {
            tracing::warn!(
                "an authority is out of reach, so its revocation list may be out of date"
            );
        }
        Ok(check)
    }
}
