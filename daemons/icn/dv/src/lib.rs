//! The daemon around [`secbed_ndn_routing::Router`]. It reaches its forwarder only through NFD's
//! management protocol and NDNLPv2's local fields.
//!
//! Read [`run`] first. `exchange` carries the router's packets, and `tables` keeps the forwarder's
//! faces and routes as the router wants them.

mod exchange;
mod identity;
mod options;
mod status;
mod tables;
mod verdicts;

use std::time::{Duration, Instant};

use secbed_ndn_client::Client;
use secbed_ndn_routing::{Config, Keys, Router};
use secbed_runtime::{Daemon, DaemonArgs};

use crate::exchange::Exchange;
use crate::identity::Identity;
use crate::tables::Tables;

pub use identity::init;
pub use options::Options;

const START_PATIENCE: Duration = Duration::from_secs(30);

/// Routes until a signal comes.
#[tokio::main(flavor = "current_thread")]
pub async fn run(options: Options, daemon: DaemonArgs) -> anyhow::Result<()> {
    let daemon = Daemon::new(daemon)?;
    let identity = Identity::open(&options.dir)?;
    let trusted = identity::read_cards(&options.trust)?;
    let neighbours = Vec::from_iter(options.neighbour.iter().map(|it| it.neighbour.clone()));
    for neighbour in neighbours
        .iter()
        .filter(|it| !trusted.contains_key(&it.name))
    {
        tracing::warn!(
            "--trust has no card of the neighbour {}, so it is ignored",
            neighbour.name
        );
    }
    let config = Config {
        name: identity.name,
        boot: identity::next_boot(&options.dir)?,
        neighbours,
        prefixes: options.announce,
        interval: options.interval,
        dead_interval: options.dead_interval,
        max_hops: options.max_hops,
    };
    let keys = Keys {
        own: identity.key,
        trusted,
    };
    let router = Router::new(config, keys, Instant::now())?;
    let (readiness, operations) = (daemon.readiness(), daemon.operations());
    let work = async {
        let client = Client::connect(&options.socket, START_PATIENCE).await?;
        let tables = Tables::new(client.clone(), &options.neighbour);
        let exchange = Exchange::new(router, client, &tables, readiness)?;
        tokio::select! {
            outcome = exchange.run(&operations, &options.trust) => outcome,
            never = tables.maintain() => match never {},
        }
    };
    daemon.run(work).await
}
