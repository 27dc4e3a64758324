//! The actions of the role `dtn`. They use the node as any application does.

use std::path::Path;

use rand::rngs::StdRng;
use rand::{RngCore, SeedableRng};
use secbed_dtn::cli::Ping;
use secbed_dtn::{Disk, MAX_BUNDLE, Node, host, system_time};
use secbed_dtn_agent::Agent;
use secbed_dtn_agent::keys::{KeyOptions, Keys, Scheme};
use secbed_dtn_client::{Client, Lifetime, Priority, Reply, Request, Sending};
use secbed_runtime::bench::thread_cpu_time;
use secbed_runtime::load::{Load, Pacer, seconds};
use secbed_runtime::{Action, Daemon, unix_time};
use serde::Deserialize;

use crate::{leak, traffic, wear};

#[derive(Deserialize)]
struct Sends {
    to: Vec<String>,
    service: String,
    text: String,
    #[serde(flatten)]
    load: Load,
    size: f64,
    lifetime: f64,
    priority: Priority,
    plain: bool,
    subject: Option<String>,
    itemise: bool,
}

#[derive(Deserialize)]
struct Collects {
    service: String,
    bundles: u64,
    itemise: bool,
    #[serde(rename = "for")]
    duration: f64,
}

#[derive(Deserialize)]
struct Pings {
    to: String,
    #[serde(flatten)]
    load: Load,
    size: f64,
    timeout: f64,
}

#[derive(Deserialize)]
struct Punctures {
    subject: String,
}

#[derive(Deserialize)]
struct Timings {
    scheme: Scheme,
    bucket_bits: u8,
    times: u32,
}

pub fn register(daemon: Daemon, node: &Node) -> Daemon {
    daemon
        .action_of(node, "send", send)
        .action_of(node, "collect", collect)
        .action_of(node, "traffic", traffic::traffic)
        .action_of(node, "replay", traffic::replay)
        .action_of(node, "leak", leak::leak)
        .action_of(node, "ping", ping)
        .action_of(node, "puncture-subject", puncture_subject)
        .action_of(node, "time-keys", time_keys)
        .action_of(node, "time-decryption", wear::time_decryption)
}

fn state(node: &Node) -> &Path {
    &node.options.folder.dir
}

/// A bundle is dated when it fell due, so a node that falls behind shows it in the delay.
async fn send(
    node: Node,
    Action {
        with,
        seed,
        samples,
    }: Action<Sends>,
) -> anyhow::Result<()> {
    anyhow::ensure!(
        with.size <= MAX_BUNDLE as f64,
        "a bundle has at most {MAX_BUNDLE} bytes"
    );
    let mut client = Client::connect(state(&node)).await?;
    let mut payload = vec![0; with.size as usize];
    StdRng::seed_from_u64(seed).fill_bytes(&mut payload);
    (payload.iter_mut().zip(with.text.bytes().chain([0]))).for_each(|(to, from)| *to = from);
    let (start, mut pacer) = (system_time(), Pacer::new(with.load, samples.clone())?);
    let mut destinations = with.to.iter().cycle();
    while let (Some(number), Some(to)) = (pacer.next().await, destinations.next()) {
        let sending = Sending {
            from: with.service.clone(),
            to: format!("dtn://{to}/{}", with.service),
            lifetime: Lifetime::Unchecked(seconds(with.lifetime)?),
            plain: with.plain,
            priority: with.priority,
            subject: with.subject.clone(),
            due: Some(start + (number as f64 * 1e3 / with.load.rate).round() as u64),
        };
        let (reply, _) = client.call(&Request::Send(sending), &payload).await?;
        if let (Reply::Sent(id), true) = (reply, with.itemise) {
            samples.record_item(id);
        }
        samples.record("sent", with.size);
    }
    Ok(())
}

async fn collect(node: Node, Action { with, samples, .. }: Action<Collects>) -> anyhow::Result<()> {
    let deadline = tokio::time::Instant::now() + seconds(with.duration)?;
    let mut client = Client::connect(state(&node)).await?;
    let mut missing = with.bundles;
    while missing > 0 {
        let Ok(message) = tokio::time::timeout_at(deadline, client.receive(&with.service)).await
        else {
            break;
        };
        let (envelope, _) = message?;
        samples.record("delay", unix_time() - envelope.created);
        client.collect().await?;
        if with.itemise {
            samples.record_item(envelope.id);
        }
        samples.record_flag("delivered", true);
        missing -= 1;
    }
    (0..missing).for_each(|_| samples.record_flag("delivered", false));
    Ok(())
}

async fn ping(node: Node, Action { with, samples, .. }: Action<Pings>) -> anyhow::Result<()> {
    let ping = Ping {
        to: with.to,
        size: with.size as usize,
        timeout: seconds(with.timeout)?,
        plain: false,
    };
    let on_reply = |_, time: std::time::Duration| {
        samples.record("rtt", time.as_secs_f64());
        samples.record_flag("lost", false);
    };
    let lost = ping
        .run(
            state(&node),
            Pacer::new(with.load, samples.clone())?,
            on_reply,
        )
        .await?;
    (0..lost).for_each(|_| samples.record_flag("lost", true));
    Ok(())
}

async fn puncture_subject(
    node: Node,
    Action { with, samples, .. }: Action<Punctures>,
) -> anyhow::Result<()> {
    let mut client = Client::connect(state(&node)).await?;
    let request = Request::PunctureSubject(with.subject);
    if let (Reply::Number(wiped), _) = client.call(&request, &[]).await? {
        samples.record("wiped", wiped as f64);
    }
    Ok(())
}

/// The CPU time to make and store a node's keys, and to load them again, in a folder of their own.
async fn time_keys(
    node: Node,
    Action { with, samples, .. }: Action<Timings>,
) -> anyhow::Result<()> {
    let name = node.ask(|agent| agent.keys().node.clone()).await;
    let options = KeyOptions::new(with.scheme, with.bucket_bits);
    let measure = move || {
        for _ in 0..with.times {
            let folder = tempfile::tempdir_in(state(&node))?;
            let start = thread_cpu_time();
            Agent::create(&mut host(Disk::create(folder.path())?, 0), &name, &options)?;
            let made = thread_cpu_time();
            Keys::load(&Disk::open(folder.path())?, node.options.pairing)?;
            samples.record("generate", (made - start).as_secs_f64());
            samples.record("load", (thread_cpu_time() - made).as_secs_f64());
        }
        Ok(())
    };
    tokio::task::spawn_blocking(measure).await?
}
