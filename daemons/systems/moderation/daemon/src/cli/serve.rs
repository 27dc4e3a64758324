//! Starting a peer's daemon.

use anyhow::Context;
use clap::ValueEnum;
use secbed_moderation_protocol::{Defences, Group, Id, Policy, Rules};
use secbed_runtime::{Daemon, DaemonArgs};

use super::Common;
use crate::peer::Peer;
use crate::server::Server;

/// The options of `serve`.
#[derive(clap::Args)]
pub struct Serve {
    /// Open the group with this label under the peer's name, unless it exists
    #[arg(long, value_name = "LABEL")]
    moderate: Vec<String>,
    /// The policy of those groups: accept-all, members, allow-list or hold
    #[arg(long, default_value = "accept-all")]
    policy: Policy,
    /// Put this identity on their allow-list
    #[arg(long, value_name = "IDENTITY")]
    allow: Vec<Id>,
    /// Relay this moderator's groups when it sends a warrant
    #[arg(long, value_name = "IDENTITY")]
    stand_in_for: Vec<Id>,
    /// When a baseline gets other peers' certificates
    #[arg(long, default_value = "fetched")]
    certificates: Certificates,
    #[command(flatten)]
    daemon: DaemonArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Certificates {
    /// All of them at the start
    Cached,
    /// Each when a packet first needs it
    Fetched,
}

impl Serve {
    /// Serves until a signal comes. `extend` may add actions to the control socket.
    pub async fn run(
        self,
        common: &Common,
        defences: &'static dyn Defences,
        extend: impl FnOnce(Daemon, &Peer) -> Daemon,
    ) -> anyhow::Result<()> {
        let (daemon, peer) = common.daemon_peer(self.daemon, defences).await?;
        let rules = Rules {
            policy: self.policy,
            allowed: self.allow,
        };
        for label in &self.moderate {
            let group: Group = format!("{}/{label}", peer.id).parse()?;
            let mut store = peer.store();
            if store.group(&group)?.is_none() {
                store.open_group(&group, &rules)?;
            }
        }
        let (readiness, operations) = (daemon.readiness(), daemon.operations());
        let serving = async {
            // Keys from a past epoch are renewed in the background, so a start needs no authority.
            if peer.store().keyring.epoch().is_none() {
                if self.certificates == Certificates::Cached {
                    common
                        .within(&"an authority", peer.cache_certificates())
                        .await?;
                }
                common.enrolled(&peer).await?;
            }
            let server = Server::start(peer.clone(), self.stand_in_for).await?;
            let mut reloads = operations.reload_requests();
            let following = async {
                // A reload may bring another authority, whose list must be followed too.
                loop {
                    let reload = async {
                        let answer = reloads.recv().await.context("the daemon has stopped")?;
                        let trusting = async { peer.trust_as(common.store_with(defences)?).await };
                        let _ = answer.send(trusting.await);
                        anyhow::Ok(())
                    };
                    tokio::select! {
                        outcome = peer.keep_current() => return outcome,
                        outcome = reload => outcome?,
                    }
                }
            };
            tracing::info!(identity = %peer.id, "serving");
            readiness.set();
            tokio::try_join!(server.run(), following).map(drop)
        };
        extend(daemon, &peer).run(serving).await
    }
}
