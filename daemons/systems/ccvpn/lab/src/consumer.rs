//! The consumer's actions.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use anyhow::Context;
use prometheus::{IntCounter, register_int_counter};
use secbed_ccvpn::files::get;
use secbed_ccvpn::files::requester::Requester;
use secbed_ccvpn::files::signing::Verifier;
use secbed_runtime::load::seconds;
use secbed_runtime::{Action, Daemon, DaemonArgs};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::document::{DOCUMENT, DOCUMENT_DIGEST, PRODUCER_KEY};
use crate::library::{self, Browse};
use crate::node::{Network, producer_prefix, threaded};
use crate::series;
use crate::synthetic::Synthetic;
use crate::workload::{Pace, Workload};

static RECEIVED: LazyLock<IntCounter> = LazyLock::new(|| {
    register_int_counter!(
        "ccvpn_consumer_bytes_total",
        "Payload that arrived intact, counted as each action ends"
    )
    .expect("the metric is registered once")
});

#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    peers: PathBuf,
    #[command(flatten)]
    network: Network,
    #[command(flatten)]
    daemon: DaemonArgs,
}

#[derive(Deserialize)]
struct Fetch {
    from: String,
    window: usize,
    timeout: f64,
    tries: u32,
}

/// The options of `load`, `saturate` and `stream`.
#[derive(Deserialize)]
struct Load {
    from: Vec<String>,
    size: f64,
    #[serde(rename = "for")]
    duration: f64,
    timeout: f64,
    tries: u32,
    consumers: Option<u64>,
    rate: Option<f64>,
    window: Option<usize>,
    catalogue: Option<u64>,
    buffer: Option<f64>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    LazyLock::force(&RECEIVED);
    let (mut daemon, args) = (Daemon::new(args.daemon.clone())?, Arc::new(args));
    for name in ["load", "saturate", "stream"] {
        daemon = daemon.action(name, threaded(&args, Args::load));
    }
    let daemon = daemon
        .action("fetch", threaded(&args, Args::fetch))
        .action("browse", threaded(&args, Args::browse));
    daemon.readiness().set();
    daemon.run(std::future::pending()).await
}

impl Args {
    fn fetch(&self, Action { with, samples, .. }: &Action<Fetch>) -> anyhow::Result<()> {
        let mut requester = self.requester(&with.from, 1, with.timeout, with.tries)?;
        requester.verifier = self.verifier(&with.from)?;
        let expected = std::fs::read(self.peers.join(&with.from).join(DOCUMENT_DIGEST))?;
        let name = format!("{}/{DOCUMENT}", producer_prefix(&with.from));
        let (mut digest, start) = (Sha256::new(), Instant::now());
        let outcome = get::fetch(&mut requester, &name, with.window, &mut digest);
        let elapsed = start.elapsed().as_secs_f64();
        let size = outcome
            .inspect_err(|error| tracing::warn!("{error:#}"))
            .ok();
        let size = size.filter(|_| digest.finalize()[..] == expected);
        RECEIVED.inc_by(size.unwrap_or(0));
        samples.record_flag("intact", size.is_some());
        samples.record("time", elapsed);
        samples.record("goodput", 8.0 * size.unwrap_or(0) as f64 / elapsed);
        samples.record("retransmissions", requester.retransmissions as f64);
        Ok(())
    }

    fn browse(&self, action: &Action<Browse>) -> anyhow::Result<()> {
        let with = &action.with;
        let mut requester = self.requester(&with.from, 1, with.timeout, with.tries)?;
        library::browse(&mut requester, with, &action.samples, action.seed)
    }

    fn load(
        &self,
        Action {
            with,
            samples,
            seed,
        }: &Action<Load>,
    ) -> anyhow::Result<()> {
        let (size, consumers) = (with.size as usize, with.consumers.unwrap_or(1));
        let first = with.from.first().context("`from` names no producer")?;
        let mut requester = self.requester(first, consumers as usize, with.timeout, with.tries)?;
        let producers = with
            .from
            .iter()
            .map(|node| Synthetic::new(requester.format, &producer_prefix(node), size));
        let rate = with
            .rate
            .map(|bits| consumers as f64 * bits / (8.0 * with.size));
        let workload = Workload {
            producers: producers.collect::<anyhow::Result<_>>()?,
            consumers,
            size,
            catalogue: with.catalogue,
            seed: *seed,
            pace: rate.map_or(Pace::Window(with.window.unwrap_or(1)), Pace::Rate),
            duration: seconds(with.duration)?,
        };
        let tally = workload.run(&mut requester)?;
        RECEIVED.inc_by((tally.delivered.len() * size) as u64);
        series::record(samples, &workload, &tally);
        if let Some((rate, buffer)) = rate.zip(with.buffer) {
            let stalls = tally.stalls(seconds(1.0 / rate)?, seconds(buffer)?);
            series::record_stalls(samples, &tally, &stalls);
        }
        Ok(())
    }

    fn requester(
        &self,
        producer: &str,
        consumers: usize,
        timeout: f64,
        tries: u32,
    ) -> anyhow::Result<Requester> {
        let via = self.network.via(&producer_prefix(producer))?;
        Requester::new(&via, consumers, seconds(timeout)?, tries)
    }

    fn verifier(&self, producer: &str) -> anyhow::Result<Option<Verifier>> {
        let path = self.peers.join(producer).join(PRODUCER_KEY);
        path.exists().then(|| Verifier::read(&path)).transpose()
    }
}
