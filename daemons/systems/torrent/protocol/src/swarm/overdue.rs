//! When to stop counting on a chunk that was accepted, so that others may supply it.
//!
//! An overdue chunk is still taken if it comes. Giving up too soon thus costs a useless chunk, and
//! giving up too late lets one slow neighbour set the pace of the whole download.

use std::collections::BTreeSet;
use std::time::Duration;

use super::intake::Promise;
use super::peer::Peer;
use super::{PeerId, Reason, Swarm};

/// A chunk this many times slower than usual is overdue, and its sender is put on probation.
const PATIENCE: u32 = 8;
/// A chunk that keeps a neighbour waiting is overdue when it is this many times slower than that one.
const RIVAL_PATIENCE: u32 = 4;
pub(super) const MIN_PATIENCE: Duration = Duration::from_secs(2);
/// For this long, a neighbour whose offer was put off counts as waiting.
const WAITING: Duration = Duration::from_secs(1);

impl Swarm {
    /// Lets others supply what a slow or stalling peer has promised.
    pub(super) fn give_up_on_overdue(&mut self) {
        if self.coding.key.is_none() {
            return;
        }
        let patience = (self.coding.delivery_time * PATIENCE).max(MIN_PATIENCE);
        let (mut generations, waiting) = (BTreeSet::new(), self.waiting_neighbours());
        for at in 0..self.coding.promises.len() {
            let promise = &self.coding.promises[at];
            if promise.overdue || !promise.is_arriving() {
                continue;
            }
            let (waited, remote) = (self.now - promise.since, promise.remote);
            let late = self.config.policy.is_late(waited, patience);
            if late || waiting.iter().any(|&id| self.is_outrun(promise, id)) {
                let generation = promise.header.generation();
                generations.insert(generation);
                self.progress(generation).held_up |= !late;
                self.coding.promises[at].overdue = true;
            }
            if late {
                self.put_on_probation(remote);
            }
        }
        self.coding.probation.retain(|&(_, until)| self.now < until);
        // Overdue chunks still hold buffers, so past a limit their senders are dropped.
        let arriving = self.overdue().filter(|promise| promise.is_arriving());
        let excess: BTreeSet<PeerId> = arriving
            .skip(self.room())
            .map(|promise| promise.sender)
            .collect();
        excess
            .into_iter()
            .for_each(|sender| self.close(sender, Reason::Silent));
        generations
            .into_iter()
            .for_each(|generation| self.ask_again(generation));
    }

    /// Whether to count on a sender's chunk. Where one slow sender has held a generation up, the
    /// next must not take its place.
    pub(super) fn is_reliable(&self, id: PeerId, generation: u32) -> bool {
        let sender = &self.peers[&id];
        let mut probation = self.coding.probation.iter();
        if probation.any(|(other, _)| other.is_same_host(&sender.remote)) {
            return false;
        }
        let is_quick = |time: Duration| {
            let mut others = self.peers.values().filter_map(delivery_time);
            others.all(|other| time <= patience_beside(other))
        };
        !self.coding.generations[generation as usize].held_up
            || delivery_time(sender).is_some_and(is_quick)
    }

    /// The neighbours that could send more if this peer stopped waiting for accepted chunks.
    fn waiting_neighbours(&self) -> Vec<PeerId> {
        let mut generations = self.coding.generations.iter();
        let all_promised = generations.all(|it| it.expected_rank() == it.size());
        let is_waiting = |peer: &Peer| {
            let put_off_at = peer.link.as_ref().and_then(|link| link.put_off_at);
            all_promised || put_off_at.is_some_and(|at| self.now - at < WAITING)
        };
        let waiting = self.peers.iter().filter(|(_, peer)| is_waiting(peer));
        waiting.map(|(&id, _)| id).collect()
    }

    /// Whether `rival` would have brought the chunk long ago. One that has sent nothing yet gets its chance.
    fn is_outrun(&self, promise: &Promise, rival: PeerId) -> bool {
        let (peer, generation) = (&self.peers[&rival], promise.header.generation());
        let layout = self.coding.key().layout();
        let mut patience = patience_beside(delivery_time(peer).unwrap_or_default());
        if 2 * promise.received() >= layout.data_bytes() {
            patience *= 2;
        }
        let can_supply = || match &peer.link {
            Some(link) => peer.is_seed || link.rank(generation) > 0,
            None => {
                let mut pieces = layout.blocks_of(generation);
                !peer.chokes_us && pieces.any(|it| peer.pieces.has(it) && !self.have.has(it))
            }
        };
        let waited = self.now - promise.since;
        rival != promise.sender && self.config.policy.is_late(waited, patience) && can_supply()
    }
}

/// How long a peer took over its latest chunk or block.
fn delivery_time(peer: &Peer) -> Option<Duration> {
    match &peer.link {
        Some(link) => link.delivery_time,
        None => peer.pipeline.latency,
    }
}

/// How long to wait for a chunk or block that a rival would bring in `rival_time`.
pub(super) fn patience_beside(rival_time: Duration) -> Duration {
    (rival_time * RIVAL_PATIENCE).max(MIN_PATIENCE)
}
