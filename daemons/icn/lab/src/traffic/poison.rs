//! Content poisoning: false Data under another's names, for caches to keep and hand on.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::Context;
use rand::SeedableRng;
use rand::rngs::StdRng;
use secbed_ndn::mgmt::ControlParameters;
use secbed_ndn::{Interest, Name};
use secbed_ndn_client::Client;
use secbed_runtime::load::{self, Load, Pacer};
use secbed_runtime::{Action, Samples, lock};
use serde::Deserialize;
use tokio::net::{UdpSocket, lookup_host};

use super::zipf::Zipf;
use super::{Node, START_PATIENCE, content};

#[derive(Deserialize)]
pub struct Poison {
    prefix: String,
    by: Method,
    catalogue: usize,
    zipf: f64,
    #[serde(flatten)]
    load: Load,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Method {
    /// Answer the Interests that reach this node, as a router on the path or a rival producer can.
    Answering,
    /// Send neighbours Data that they did not ask this node for, to meet Interests pending there.
    Pushing,
}

pub async fn poison(node: Arc<Node>, action: Action<Poison>) -> anyhow::Result<()> {
    let Action {
        with,
        seed,
        samples,
    } = action;
    let prefix: Name = with.prefix.parse()?;
    match with.by {
        Method::Answering => answer(&node, &prefix, with.load.duration, &samples).await?,
        Method::Pushing => push(&node, &prefix, &with, seed, &samples).await?,
    }
    samples.record("forged", 0.0);
    Ok(())
}

async fn answer(node: &Node, prefix: &Name, seconds: f64, samples: &Samples) -> anyhow::Result<()> {
    // A face of its own, so that the route ends with the attack.
    let client = Client::connect(&node.options.socket, START_PATIENCE).await?;
    let _running = Running::start(node, prefix, samples);
    let registration = client.register(prefix.clone()).await?;
    // The attacker's own cache must not go on answering with true Data.
    let cached = ControlParameters::named(prefix.clone());
    let erasing = async {
        while client
            .command("cs", "erase", &cached)
            .await?
            .capacity
            .is_some()
        {}
        tokio::time::sleep(load::seconds(seconds)?).await;
        Ok(())
    };
    tokio::select! {
        outcome = erasing => outcome,
        () = node.serve(&client, prefix, registration) => Ok(()),
    }
}

async fn push(
    node: &Node,
    prefix: &Name,
    with: &Poison,
    seed: u64,
    samples: &Samples,
) -> anyhow::Result<()> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).await?;
    let mut targets = Vec::new();
    for neighbour in &node.options.neighbour {
        let found = lookup_host(neighbour)
            .await
            .with_context(|| format!("cannot find {neighbour}"))?;
        targets.extend(found.into_iter().find(SocketAddr::is_ipv4));
    }
    // The likeliest to be pending are the popular items, so it draws as the consumers do.
    let (zipf, mut random) = (
        Zipf::new(with.catalogue, with.zipf)?,
        StdRng::seed_from_u64(seed),
    );
    let mut pacer = Pacer::new(with.load, samples.clone())?;
    while pacer.next().await.is_some() {
        let guess = Interest::new(content::item(prefix, zipf.draw(&mut random)));
        let data = content::forge(&guess, node.options.payload.into())
            .context("the prefix is too long")?;
        for target in &targets {
            content::show_forgery(&data, Some(target));
            samples.record_flag("forged", socket.send_to(data.wire(), target).await.is_ok());
        }
    }
    Ok(())
}

/// While it lasts, the node answers falsely under a prefix, also where it is a producer.
struct Running<'a>(&'a Node, Arc<(Name, Samples)>);

impl<'a> Running<'a> {
    fn start(node: &'a Node, prefix: &Name, samples: &Samples) -> Self {
        let attack = Arc::new((prefix.clone(), samples.clone()));
        lock(&node.poisoning).push(Arc::clone(&attack));
        Self(node, attack)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        lock(&self.0.poisoning).retain(|it| !Arc::ptr_eq(it, &self.1));
    }
}
