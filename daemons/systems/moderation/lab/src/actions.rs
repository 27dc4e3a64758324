//! What a scenario's timeline can make a peer or a key generator do, and the samples that it records.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use rand::rngs::StdRng;
use rand::{RngCore, SeedableRng};
use secbed_moderation::{Follower, KeyGenerator, MAX_BATCH, Means, Outcome, Peer, Start};
use secbed_moderation_protocol::{
    Draft, Group, Id, MAX_MESSAGE_SIZE, Message, Rating, Receipt, Rules,
};
use secbed_ndn::Bytes;
use secbed_runtime::load::{Load, Pacer, seconds};
use secbed_runtime::{Action, Daemon, Samples, unix_milliseconds, unix_time};
use serde::Deserialize;
use tokio::time::{Instant, timeout, timeout_at};

use crate::sights;

/// The actions of the role `ndn-key-generator`, whose folder is `dir`.
pub fn of_key_generator(daemon: Daemon, dir: &Path) -> Daemon {
    let dir = &dir.to_owned();
    daemon
        .action_of(dir, "revoke", revoke)
        .action_of(dir, "rotate", rotate)
}

/// The actions of the role `ndn-peer`.
pub fn of_peer(daemon: Daemon, peer: &Peer) -> Daemon {
    daemon
        .action_of(peer, "post", post)
        .action_of(peer, "burst", burst)
        .action_of(peer, "join", join)
        .action_of(peer, "leave", leave)
        .action_of(peer, "follow", follow)
        .action_of(peer, "ask", ask)
        .action_of(peer, "pass", pass)
        .action_of(peer, "open", open)
        .action_of(peer, "review", review)
        .action_of(peer, "rate", rate)
        .action_of(peer, "delegate", delegate)
        .action_of(peer, "recall", recall)
}

/// Starts `request` on schedule, however many earlier ones are still under way.
pub async fn open_loop<Work>(
    load: Load,
    samples: &Samples,
    mut request: impl FnMut(u64) -> Work,
) -> anyhow::Result<()>
where
    Work: Future<Output = anyhow::Result<()>>,
{
    let mut pacer = Pacer::new(load, samples.clone())?;
    let mut running = FuturesUnordered::new();
    loop {
        tokio::select! {
            Some(number) = pacer.next() => running.push(request(number)),
            Some(outcome) = running.next() => outcome?,
            else => return Ok(()),
        }
    }
}

#[derive(Deserialize)]
struct Revoke {
    identity: Id,
    by: Means,
}

async fn revoke(dir: PathBuf, Action { with, .. }: Action<Revoke>) -> anyhow::Result<()> {
    KeyGenerator::open(&dir)?.revoke(&with.identity, with.by)
}

#[derive(Deserialize)]
struct Rotate {}

async fn rotate(dir: PathBuf, _: Action<Rotate>) -> anyhow::Result<()> {
    KeyGenerator::open(&dir)?.rotate().map(drop)
}

#[derive(Deserialize)]
struct Post {
    group: Group,
    text: String,
    size: Option<usize>,
    to: Option<Id>,
    itemise: bool,
    timeout: f64,
    #[serde(flatten)]
    load: Load,
}

async fn post(
    peer: Peer,
    Action {
        with,
        seed,
        samples,
    }: Action<Post>,
) -> anyhow::Result<()> {
    let (body, patience) = (body(&with.text, with.size, seed)?, seconds(with.timeout)?);
    let send = async || {
        // A soak tells messages apart by their bodies, so each gets a random ending.
        let body = match with.itemise {
            true => [&body, &rand::random::<[u8; 8]>()[..]].concat().into(),
            false => body.clone(),
        };
        let outcome = peer
            .post(&with.group, body.clone(), with.to.as_ref())
            .await?;
        if let (Some(to), Outcome::Accepted(sequence)) = (&with.to, outcome) {
            sights::sent(&with.group, sequence, &body, to);
        }
        if with.itemise && matches!(outcome, Outcome::Accepted(_)) {
            samples.record_item(&body[..]);
        }
        Ok(outcome)
    };
    open_loop(with.load, &samples, |_| attempt(&samples, patience, send())).await
}

#[derive(Deserialize)]
struct Burst {
    group: Group,
    count: usize,
    size: usize,
    timeout: f64,
}

/// Signs first and verifies last, so that the moderator alone sets the pace in between.
async fn burst(
    peer: Peer,
    Action {
        with,
        seed,
        samples,
    }: Action<Burst>,
) -> anyhow::Result<()> {
    let (group, draft) = (&with.group, Draft::new(body("", Some(with.size), seed)?)?);
    let mut packets = Vec::new();
    for drafts in vec![draft; with.count].chunks(MAX_BATCH) {
        packets.extend(peer.store().publish(group, drafts)?);
        tokio::task::yield_now().await;
    }
    let start = Instant::now();
    let exchanges: Vec<_> = packets
        .iter()
        .map(|packet| {
            peer.exchange(group, packet)
                .map(|receipt| anyhow::Ok((unix_time(), receipt?)))
        })
        .collect();
    let receipts = stream::iter(exchanges)
        .buffered(2 * MAX_BATCH)
        .try_collect();
    let receipts = timeout(seconds(with.timeout)?, receipts).await;
    let receipts: Vec<_> =
        receipts.with_context(|| format!("{group} did not answer in time"))??;
    let (elapsed, ended) = (start.elapsed().as_secs_f64(), unix_time());
    let mut verdicts = Vec::new();
    for (sent, receipts) in packets.chunks(MAX_BATCH).zip(receipts.chunks(MAX_BATCH)) {
        let (mut times, mut answers) = (Vec::new(), Vec::new());
        for (sent, (at, receipt)) in sent.iter().zip(receipts) {
            match receipt {
                Receipt::Packet(it) if it.post() == sent.post() && it.hop_into(group).is_ok() => {
                    times.push(*at);
                    answers.push(*it.clone());
                }
                _ => verdicts.push((*at, false)),
            }
        }
        peer.fetch_certificates_for(&answers).await;
        let valid = peer.store().keyring.verify_batch(answers);
        verdicts.extend(times.into_iter().zip(valid.iter().map(Result::is_ok)));
        tokio::task::yield_now().await;
    }
    // Each sample bears the time of its receipt. They are written only now, so that whoever watches
    // the file can take the first as a sign that the burst is over.
    for (at, accepted) in &verdicts {
        samples.record_at(*at, "accepted", f64::from(u8::from(*accepted)));
    }
    let accepted = verdicts.iter().filter(|(_, accepted)| *accepted).count();
    samples.record_at(ended, "throughput", accepted as f64 / elapsed);
    Ok(())
}

#[derive(Deserialize)]
struct Membership {
    group: Group,
    status: Option<String>,
    size: Option<usize>,
    timeout: f64,
}

async fn join(
    peer: Peer,
    Action {
        with,
        seed,
        samples,
    }: Action<Membership>,
) -> anyhow::Result<()> {
    let status = with
        .status
        .map(|text| body(&text, with.size, seed))
        .transpose()?;
    attempt(
        &samples,
        seconds(with.timeout)?,
        peer.join(&with.group, status.as_deref()),
    )
    .await
}

async fn leave(peer: Peer, Action { with, samples, .. }: Action<Membership>) -> anyhow::Result<()> {
    attempt(&samples, seconds(with.timeout)?, peer.leave(&with.group)).await
}

#[derive(Deserialize)]
struct Follow {
    group: Group,
    #[serde(rename = "for")]
    duration: f64,
    count: Option<usize>,
    matching: Option<String>,
    awaiting: Option<String>,
    quote: bool,
    itemise: bool,
}

async fn follow(peer: Peer, Action { with, samples, .. }: Action<Follow>) -> anyhow::Result<()> {
    let (start, began) = (Instant::now(), unix_milliseconds());
    peer.catch_up(peer.net.retry).await?;
    let deadline = Instant::now() + seconds(with.duration)?;
    // The console and a soak each have their own stored place, so that their reading hides no
    // message from the timeline's `follow`.
    let purpose = match (with.itemise, with.quote) {
        (true, _) => "audit",
        (_, true) => "quote",
        _ => "follow",
    };
    let mut follower = Follower::new(&peer, &with.group, purpose, Start::Oldest, false).await?;
    follower.samples = samples.clone();
    let (mut seen, mut awaited) = (HashSet::new(), HashSet::new());
    for series in [
        "delivered",
        "awaited",
        "matched",
        "unreadable",
        "duplicate",
        "refused",
    ] {
        samples.record(series, 0.0);
    }
    while with.count.is_none_or(|count| awaited.len() < count)
        && let Ok(messages) = timeout_at(deadline, follower.messages()).await
    {
        let messages = messages?;
        for message in messages
            .iter()
            .filter(|m| m.head().post().kind.is_message())
        {
            if seen.is_empty() {
                samples.record("first", start.elapsed().as_secs_f64());
            }
            let post = message.head().post();
            // A message that the keys do not come for in time counts as unreadable.
            let _ = timeout_at(deadline, peer.fetch_keys_for(message)).await;
            let body = peer.store().keyring.read(message);
            sights::read(&with.group, message, &peer.id, body.as_deref());
            let has = |text: &str| body.as_deref().is_some_and(|body| contains(body, text));
            let is_new = post.published >= began;
            let is_awaited = with
                .awaiting
                .as_deref()
                .is_none_or(|text| is_new && has(text));
            match body.as_deref() {
                Some(body) if with.itemise => samples.record_item(body),
                Some(body) if with.quote => samples.quote(body),
                _ => {}
            }
            samples.record("delivered", 1.0);
            samples.record_flag("awaited", is_awaited && awaited.insert(post.w()));
            samples.record_flag("matched", with.matching.as_deref().is_some_and(has));
            samples.record_flag("unreadable", body.is_none());
            samples.record_flag("duplicate", !seen.insert(post.w()));
            samples.record(
                "latency",
                unix_milliseconds().saturating_sub(post.published) as f64 / 1000.0,
            );
            if let Some(rating) = message.head().hop_into(&with.group)?.rating {
                samples.record("rating", u64::from(rating) as f64);
            }
            record_sizes(&samples, message);
        }
        messages
            .last()
            .map(|last| follower.done_with(last))
            .transpose()?;
    }
    Ok(())
}

#[derive(Deserialize)]
struct Ask {
    group: Group,
    member: Id,
    timeout: f64,
    #[serde(flatten)]
    load: Load,
}

async fn ask(peer: Peer, Action { with, samples, .. }: Action<Ask>) -> anyhow::Result<()> {
    let patience = seconds(with.timeout)?;
    let ask = |_| async {
        let start = Instant::now();
        let answer = timeout(patience, peer.ask(&with.group, &with.member)).await;
        let answer = answer.ok().transpose()?.and_then(Result::ok);
        samples.record_flag("lost", answer.is_none());
        if let Some((message, verifying)) = answer {
            samples.record("rtt", start.elapsed().as_secs_f64());
            samples.record("verify_time", verifying.as_secs_f64());
            record_sizes(&samples, &message);
        }
        Ok(())
    };
    open_loop(with.load, &samples, ask).await
}

#[derive(Deserialize)]
struct Pass {
    from: Group,
    to: Group,
    #[serde(rename = "for")]
    duration: f64,
    count: Option<usize>,
    timeout: f64,
}

async fn pass(peer: Peer, Action { with, samples, .. }: Action<Pass>) -> anyhow::Result<()> {
    peer.catch_up(peer.net.retry).await?;
    let (deadline, patience) = (
        Instant::now() + seconds(with.duration)?,
        seconds(with.timeout)?,
    );
    let purpose = format!("pass to {}", with.to);
    let mut follower = Follower::new(&peer, &with.from, &purpose, Start::Oldest, false).await?;
    let mut passed = 0;
    while with.count.is_none_or(|count| passed < count)
        && let Ok(messages) = timeout_at(deadline, follower.messages()).await
    {
        for message in messages? {
            if message.head().post().kind.is_message() && Instant::now() < deadline {
                attempt(&samples, patience, peer.submit(&with.to, message.packets())).await?;
                follower.done_with(&message)?;
                passed += 1;
            }
        }
    }
    Ok(())
}

#[derive(Deserialize)]
struct Open {
    group: Group,
    #[serde(flatten)]
    rules: Rules,
}

async fn open(peer: Peer, Action { with, samples, .. }: Action<Open>) -> anyhow::Result<()> {
    peer.store().open_group(&with.group, &with.rules)?;
    samples.record("opened", 1.0);
    Ok(())
}

#[derive(Deserialize)]
struct Review {
    rejecting: Option<String>,
    quote: bool,
}

/// Stands in for the person who runs `held`, `approve` and `reject`.
async fn review(peer: Peer, Action { with, samples, .. }: Action<Review>) -> anyhow::Result<()> {
    let mut store = peer.store();
    for id in store.held_ids()? {
        let body = store.held(id)?.body();
        if with.quote {
            samples.quote(&body);
        }
        let unwanted = with
            .rejecting
            .as_deref()
            .is_some_and(|text| contains(&body, text));
        match unwanted {
            true => store.reject(id)?,
            false => drop(store.approve(id)?),
        }
        samples.record_flag("approved", !unwanted);
    }
    Ok(())
}

#[derive(Deserialize)]
struct Delegate {
    group: Group,
    to: Id,
    lasts: f64,
    strict: bool,
    timeout: f64,
}

async fn delegate(
    peer: Peer,
    Action { with, samples, .. }: Action<Delegate>,
) -> anyhow::Result<()> {
    let (lasts, patience) = (seconds(with.lasts)?, seconds(with.timeout)?);
    peer.delegate(&with.group, &with.to, lasts, with.strict, patience)
        .await?;
    samples.record("warrant", 1.0);
    Ok(())
}

#[derive(Deserialize)]
struct Recall {
    group: Group,
    discard: bool,
    timeout: f64,
}

async fn recall(peer: Peer, Action { with, samples, .. }: Action<Recall>) -> anyhow::Result<()> {
    let kept = (peer.recall(&with.group, with.discard, seconds(with.timeout)?)).await?;
    samples.record("kept", kept as f64);
    Ok(())
}

#[derive(Deserialize)]
struct Rate {
    group: Group,
    publisher: Id,
    rating: Option<Rating>,
}

async fn rate(peer: Peer, Action { with, samples, .. }: Action<Rate>) -> anyhow::Result<()> {
    peer.store()
        .rate(&with.group, &with.publisher, with.rating)?;
    samples.record("rated", 1.0);
    Ok(())
}

async fn attempt(
    samples: &Samples,
    patience: Duration,
    sending: impl Future<Output = anyhow::Result<Outcome>>,
) -> anyhow::Result<()> {
    let start = Instant::now();
    let outcome = timeout(patience, sending).await.ok().transpose()?;
    let accepted = matches!(outcome, Some(Outcome::Accepted(_)));
    samples.record_flag("accepted", accepted);
    samples.record_flag("held", outcome == Some(Outcome::Held));
    samples.record_flag("refused", matches!(outcome, Some(Outcome::Refused(_))));
    samples.record_flag("lost", outcome.is_none());
    if accepted {
        samples.record("rtt", start.elapsed().as_secs_f64());
    }
    Ok(())
}

fn record_sizes(samples: &Samples, message: &Message) {
    samples.record("signers", message.head().hops().len() as f64 + 1.0);
    samples.record("signature", message.head().data().signature().len() as f64);
    for packet in message.packets() {
        samples.record("size", packet.data().wire().len() as f64);
        samples.record("overhead", packet.overhead() as f64);
    }
}

/// `text`, cut to `size` or filled up with random bytes.
fn body(text: &str, size: Option<usize>, seed: u64) -> anyhow::Result<Bytes> {
    let size = size.unwrap_or(text.len());
    ensure!(
        size <= MAX_MESSAGE_SIZE,
        secbed_moderation_protocol::Error::MessageSize
    );
    let mut body = vec![0; size];
    StdRng::seed_from_u64(seed).fill_bytes(&mut body);
    body.iter_mut()
        .zip(text.bytes())
        .for_each(|(to, from)| *to = from);
    Ok(body.into())
}

fn contains(body: &[u8], text: &str) -> bool {
    text.is_empty()
        || body
            .windows(text.len())
            .any(|window| window == text.as_bytes())
}
