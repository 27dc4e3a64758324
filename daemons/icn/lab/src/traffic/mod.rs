//! The role `ndn-traffic`: a producer, and the actions of consumers and attackers.

mod content;
mod fetch;
mod poison;
mod request;
mod window;
mod zipf;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use prometheus::{IntCounter, register_int_counter};
use secbed_ndn::{LinkFields, Name};
use secbed_ndn_client::{Client, Registration};
use secbed_runtime::{Daemon, DaemonArgs, Samples, lock};
use tokio::task::JoinSet;

const START_PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Options {
    /// The forwarder's Unix socket
    #[arg(long)]
    socket: PathBuf,
    /// Answer Interests under this prefix. Repeatable
    #[arg(long, value_name = "PREFIX")]
    serve: Vec<Name>,
    /// The bytes of content in each Data packet
    #[arg(long, value_name = "BYTES", default_value_t = 1024, value_parser = clap::value_parser!(u16).range(8..=8000))]
    payload: u16,
    /// A forwarder at which `poison` may push Data. Repeatable
    #[arg(long, value_name = "HOST:PORT")]
    neighbour: Vec<String>,
    #[command(flatten)]
    daemon: DaemonArgs,
}

/// What the producer and the actions share.
struct Node {
    options: Options,
    client: Client,
    served: IntCounter,
    /// Under each of these prefixes a `poison` is running, with its samples.
    poisoning: Mutex<Vec<Arc<(Name, Samples)>>>,
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let daemon = Daemon::new(options.daemon.clone())?;
    let node = Arc::new(Node {
        client: Client::connect(&options.socket, START_PATIENCE).await?,
        served: register_int_counter!("traffic_served_total", "Interests answered truly")?,
        poisoning: Mutex::default(),
        options,
    });
    let mut producers = JoinSet::new();
    for prefix in std::collections::BTreeSet::from_iter(node.options.serve.clone()) {
        let registration = node.client.register(prefix.clone()).await?;
        let node = Arc::clone(&node);
        producers.spawn(async move { node.serve(&node.client, &prefix, registration).await });
    }
    daemon.readiness().set();
    let serving = async {
        match producers.join_next().await {
            Some(ended) => Ok(ended?),
            None => std::future::pending().await,
        }
    };
    daemon
        .action_of(&node, "request", request::request)
        .action_of(&node, "flood", request::flood)
        .action_of(&node, "fetch", fetch::fetch)
        .action_of(&node, "poison", poison::poison)
        .action("che", zipf::che)
        .run(serving)
        .await
}

impl Node {
    /// Answers for ever.
    async fn serve(&self, client: &Client, prefix: &Name, mut registration: Registration) {
        let payload = self.options.payload.into();
        loop {
            let interest = registration.next().await;
            let poisoning = lock(&self.poisoning)
                .iter()
                .find(|it| interest.name.starts_with(&it.0))
                .cloned();
            let data = match poisoning {
                Some(_) => content::forge(&interest, payload),
                None => content::answer(prefix, &interest, payload),
            };
            if let Some(data) = data
                && client.put(&data).await.is_ok()
            {
                match poisoning {
                    Some(attack) => {
                        attack.1.record("forged", 1.0);
                        content::show_forgery(&data, None);
                    }
                    None => self.served.inc(),
                }
            }
        }
    }
}

/// Asks the forwarders to count the links that the Data crosses.
fn counting_hops() -> LinkFields {
    LinkFields {
        hop_count: Some(0),
        ..LinkFields::default()
    }
}
