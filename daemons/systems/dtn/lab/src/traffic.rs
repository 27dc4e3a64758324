//! The actions `traffic` and `replay`, measured as the ONE's MessageStatsReport does.
//!
//! A message's source endpoint names its action and its time. So every node that it reaches can
//! record samples for that action, and no receiver needs an action of its own.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, RngCore, SeedableRng};
use secbed_dtn::Node;
use secbed_dtn_agent::{Agent, Event, Lifetime, Submission};
use secbed_dtn_client as client;
use secbed_dtn_protocol::endpoint::{self, parse_node};
use secbed_dtn_protocol::{Eid, NodeId, Priority, Refusal};
use secbed_runtime::load::{Load, Pacer, seconds};
use secbed_runtime::{Action, Samples, complain, quantities, unix_time};
use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

const SERVICE: &str = "traffic";

#[derive(Deserialize)]
pub struct Traffic {
    to: Vec<String>,
    rate: f64,
    size: f64,
    #[serde(flatten)]
    common: Common,
}

#[derive(Deserialize)]
pub struct Replay {
    messages: Vec<String>,
    /// How long one second of the list lasts.
    second: f64,
    #[serde(flatten)]
    common: Common,
}

#[derive(Deserialize)]
struct Common {
    #[serde(rename = "for")]
    duration: f64,
    timeout: f64,
    lifetime: f64,
    priority: client::Priority,
}

struct Message {
    /// Seconds after the action's start.
    at: f64,
    to: NodeId,
    size: usize,
}

/// Each message leaves at a random moment of its own period, so that nodes do not send in step.
pub async fn traffic(node: Node, action: Action<Traffic>) -> anyhow::Result<()> {
    let (with, own) = (&action.with, name(&node).await);
    let others = with.to.iter().map(|name| parse_node(name));
    let mut others = others.collect::<Result<Vec<_>, _>>()?;
    others.retain(|other| *other != own);
    let (rate, duration) = (with.rate, with.common.duration);
    let count = Pacer::new(Load { rate, duration }, Samples::default())?.count();
    let mut rng = StdRng::seed_from_u64(action.seed);
    // A node that is the only one in `to` has nobody to write to, as when all write to a sink.
    let messages = (0..count).map_while(|number| {
        Some(Message {
            at: (number as f64 + rng.r#gen::<f64>()) * duration / count as f64,
            to: others.choose(&mut rng)?.clone(),
            size: with.size as usize,
        })
    });
    play(&node, messages, &with.common, &action).await
}

pub async fn replay(node: Node, action: Action<Replay>) -> anyhow::Result<()> {
    let (with, own) = (&action.with, name(&node).await);
    let known: Vec<_> = (node.ask(|agent| agent.known_keys().cloned().collect())).await;
    let mut messages = Vec::new();
    for line in &with.messages {
        let parsed = parse(line, with, &known);
        let (from, message) = parsed.with_context(|| format!("the message {line:?}"))?;
        messages.extend((from == own).then_some(message));
    }
    messages.sort_by(|a, b| a.at.total_cmp(&b.at));
    play(&node, messages.into_iter(), &with.common, &action).await
}

fn parse(line: &str, with: &Replay, known: &[NodeId]) -> anyhow::Result<(NodeId, Message)> {
    let [at, from, to, size] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        bail!("write SECONDS FROM TO BYTES");
    };
    let at = quantities::seconds(at)?.as_secs_f64() * with.second;
    ensure!(at <= with.common.duration + 1e-6, "it comes after `for`");
    let node = |name: &str| {
        let node = parse_node(name).ok().filter(|node| known.contains(node));
        node.with_context(|| format!("there is no DTN node {name:?}"))
    };
    let (from, to, size) = (node(from)?, node(to)?, quantities::size(size)?);
    ensure!(size <= 16_000_000, "it is past the limit of 16MB");
    let size = size as usize;
    Ok((from, Message { at, to, size }))
}

async fn name(node: &Node) -> NodeId {
    node.ask(|agent| agent.keys().node.clone()).await
}

async fn play<With>(
    node: &Node,
    messages: impl Iterator<Item = Message>,
    with: &Common,
    Action { seed, samples, .. }: &Action<With>,
) -> anyhow::Result<()> {
    let (start, start_time) = (Instant::now(), unix_time());
    let (label, mut rng) = (hex::encode(samples.action()), StdRng::seed_from_u64(*seed));
    for message in messages {
        let due = start + seconds(message.at)?;
        sleep_until(due).await;
        samples.record("lag", due.elapsed().as_secs_f64());
        let created = ((start_time + message.at) * 1e3).ceil();
        let mut payload = vec![0; message.size];
        rng.fill_bytes(&mut payload);
        let submission = Submission {
            service: format!("{SERVICE}.{label}.{created}"),
            destination: endpoint::service(&message.to, SERVICE)?,
            lifetime: Lifetime::Unchecked(seconds(with.lifetime)?),
            plain: false,
            subject: None,
            priority: match with.priority {
                client::Priority::Expedited => Priority::Expedited,
                client::Priority::Normal => Priority::Normal,
                client::Priority::Bulk => Priority::Bulk,
            },
            overdue: due.elapsed().as_millis() as u64,
        };
        let outcome = (node.ask(move |agent| agent.submit(&submission, &payload))).await;
        // A message that finds the store full is one that the network failed to deliver.
        let is_unsent = match outcome {
            Err(error) if error.downcast_ref() != Some(&Refusal::Full) => return Err(error),
            outcome => outcome.is_err(),
        };
        let record = |series, value| samples.record_at(created / 1e3, series, value);
        record("sent", 1.0);
        record("unsent", is_unsent.into());
        // So that these are zero, and not missing, when nothing moves.
        record("delivered", 0.0);
        record("transmissions", 0.0);
    }
    sleep_until(start + seconds(with.duration + with.timeout)?).await;
    Ok(())
}

/// Records what happens to these actions' messages on one node.
pub struct Meter {
    samples: Samples,
    arrivals: watch::Sender<()>,
}

/// Wipes them from the inbox, as their application would.
pub struct Collector(watch::Receiver<()>);

pub fn meter(samples: Samples) -> (Meter, Collector) {
    let (arrivals, watcher) = watch::channel(());
    (Meter { samples, arrivals }, Collector(watcher))
}

impl Meter {
    /// Samples bear the time of their message's creation, so that a warm-up leaves out whole messages.
    pub fn observe(&mut self, event: &Event) -> Option<()> {
        match event {
            Event::Seen(bundle) => {
                let (samples, created) = self.origin(&bundle.header().source)?;
                let part =
                    |(_, total): (u64, u64)| bundle.payload().len() as f64 / total.max(1) as f64;
                let share = bundle.fragment().map_or(1.0, part);
                samples.record_at(created, "transmissions", share);
                samples.record_at(created, "surplus", share);
            }
            Event::Delivered { source, hops } => {
                let (samples, created) = self.origin(source)?;
                let hops = hops.unwrap_or_default();
                samples.record_at(created, "delivered", 1.0);
                samples.record_at(created, "surplus", -(hops.min(1) as f64));
                samples.record_at(created, "delay", (unix_time() - created).max(0.0));
                samples.record_at(created, "hops", hops as f64);
                // The node may be killed before the next flush, and will not deliver it again.
                samples.flush();
                self.arrivals.send_replace(());
            }
            _ => {}
        }
        Some(())
    }

    fn origin(&self, source: &Eid) -> Option<(Samples, f64)> {
        let text = source.to_string();
        let [SERVICE, label, created] = text.rsplit('/').next()?.split('.').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let label = String::from_utf8(hex::decode(label).ok()?).ok()?;
        let created = Duration::from_millis(created.parse().ok()?).as_secs_f64();
        Some((self.samples.for_action(&label), created))
    }
}

impl Collector {
    pub async fn run(mut self, node: Node) {
        loop {
            match node.ask(collect_one).await {
                Ok(true) => continue,
                Ok(false) => {}
                Err(error) => complain("traffic", format_args!("cannot collect: {error:#}")),
            }
            if self.0.changed().await.is_err() {
                return;
            }
        }
    }
}

/// Says whether there was a message.
fn collect_one(agent: &mut Agent) -> anyhow::Result<bool> {
    // A node with a number for a name has no such endpoint.
    let Ok(endpoint) = endpoint::service(&agent.keys().node, SERVICE) else {
        return Ok(false);
    };
    let Some(message) = agent.claim(&endpoint)? else {
        return Ok(false);
    };
    agent.collect(&message.id)?;
    Ok(true)
}
