//! Announcing to a torrent's trackers, tier by tier (BEP 12 and 27).

mod http;
mod tls;
mod tracker;
mod udp;

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use hyper::Uri;
use rand::seq::SliceRandom;
use secbed_runtime::{Row, complain};
use secbed_torrent_protocol::tracker::{Announce, Answer};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tracker::Tracker;
pub use tracker::parse_url;

use crate::network::Found;

const MAX_TRACKERS: usize = 64;
const ANSWER_TIME: Duration = Duration::from_secs(20);
/// How long the trackers get to hear that the peer has stopped.
const FAREWELL_TIME: Duration = Duration::from_secs(2);
/// How long a tracker's peers get to connect before the next tracker of its tier is asked too.
const TRIAL: Duration = Duration::from_secs(3);

/// What the peer would tell a tracker now.
#[derive(Clone, Copy)]
pub struct Standing {
    pub announce: Announce,
    /// It needs new neighbours, so it asks as soon as a tracker allows.
    pub stranded: bool,
}

pub struct Trackers {
    /// Each with the number of its tier.
    all: Vec<(usize, Tracker)>,
    pub standing: watch::Sender<Standing>,
    tiers: JoinSet<()>,
}

impl Trackers {
    /// A public torrent's tiers are asked side by side, since their trackers know different peers.
    /// A private one may use only one tracker at a time.
    pub fn start(
        tiers: &[Vec<String>],
        is_private: bool,
        from: Option<IpAddr>,
        announce: Announce,
        found: &mpsc::Sender<Found>,
    ) -> Self {
        let all = usable(tiers, from);
        let standing = watch::Sender::new(Standing {
            announce,
            stranded: false,
        });
        let mut tiers = JoinSet::new();
        for tier in all.chunk_by(|(one, _), (other, _)| is_private || one == other) {
            let tier = tier.iter().map(|(_, tracker)| tracker.clone()).collect();
            tiers.spawn(follow(
                tier,
                is_private,
                standing.subscribe(),
                found.clone(),
            ));
        }
        Self {
            all,
            standing,
            tiers,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn any_answers(&self) -> bool {
        self.all.iter().any(|(_, it)| it.answered().is_some())
    }

    pub fn rows(&self) -> impl Iterator<Item = Row> {
        (self.all.iter()).map(|(tier, tracker)| tracker.row().with("tier", tier + 1))
    }

    /// Announces `stopped` to each tracker that knows the peer.
    pub async fn stop(mut self) {
        self.tiers.shutdown().await;
        let announce = self.standing.borrow().announce;
        let farewells = self.all.into_iter().map(|(_, it)| it.farewell(announce));
        let _ = timeout(FAREWELL_TIME, JoinSet::from_iter(farewells).join_all()).await;
    }
}

fn usable(tiers: &[Vec<String>], from: Option<IpAddr>) -> Vec<(usize, Tracker)> {
    let mut all = Vec::new();
    for (number, tier) in tiers.iter().enumerate() {
        let first = all.len();
        for url in tier {
            match Tracker::new(url, from) {
                Ok(tracker) => all.push((number, tracker)),
                Err(error) => complain(
                    "tracker_unusable",
                    format_args!("passing over a tracker of tier {}: {error:#}", number + 1),
                ),
            }
        }
        all[first..].shuffle(&mut rand::thread_rng());
    }
    if all.len() > MAX_TRACKERS {
        let mut by_worth: Vec<usize> = (0..all.len()).collect();
        by_worth.sort_by_key(|&at| all[at].1.is_udp());
        by_worth.truncate(MAX_TRACKERS);
        by_worth.sort_unstable();
        all = by_worth.into_iter().map(|at| all[at].clone()).collect();
        complain(
            "too_many_trackers",
            format_args!("only {MAX_TRACKERS} trackers are asked: the first, with HTTP before UDP"),
        );
    }
    all
}

/// Asks the trackers in order until one answers, and moves that one to the front.
async fn follow(
    mut tier: Vec<Tracker>,
    is_private: bool,
    mut standing: watch::Receiver<Standing>,
    found: mpsc::Sender<Found>,
) {
    let mut has_had_answer = false;
    loop {
        for at in 0..tier.len() {
            let Standing { announce, stranded } = *standing.borrow_and_update();
            if let Some(answer) = tier[at].announce_if_due(announce, stranded).await {
                if is_private && at > 0 && has_had_answer {
                    let _ = found.send(Found::OtherTracker).await;
                }
                has_had_answer = true;
                tier[..=at].rotate_right(1);
                let _ = timeout(ANSWER_TIME, pass_on(answer, &found)).await;
                break;
            }
            let is_enough = |age| is_private || !stranded || age < TRIAL;
            match tier[at].answered() {
                // One that a private torrent has left is of use again only with a new answer.
                Some(age) if is_enough(age) && (at == 0 || !is_private) => break,
                _ => {}
            }
        }
        if standing.changed().await.is_err() {
            return;
        }
    }
}

/// If a send fails, the peer is stopping.
async fn pass_on(answer: Answer, found: &mpsc::Sender<Found>) {
    let _ = found.send(Found::Tracked(answer.peers)).await;
    for peer in answer.named {
        if let Ok(addresses) = tokio::net::lookup_host(peer).await {
            let _ = found.send(Found::Tracked(addresses.collect())).await;
        }
    }
}

async fn look_up(uri: &Uri, usual_port: u16) -> std::io::Result<Vec<SocketAddr>> {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    let found = tokio::net::lookup_host((host, uri.port_u16().unwrap_or(usual_port)));
    Ok(found.await?.collect())
}
