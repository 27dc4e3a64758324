//! Serving plain pieces, under BEP 3's choking.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use rand::seq::SliceRandom;

use super::peer::Peer;
use super::{Job, PeerId, Swarm};
use crate::Malformed;
use crate::bencode::require;
use crate::wire::{BLOCK, Block, MAX_REQUESTS, Message};

pub(super) const RECHOKE: Duration = Duration::from_secs(10);
/// Slots that go to the best uploaders. One more is optimistic.
const EARNED_SLOTS: usize = 4;
const SLOTS: usize = EARNED_SLOTS + 1;
/// The longest that a seed waits for a peer to finish a piece.
const MAX_TURN: Duration = Duration::from_secs(60);
/// The largest request that older clients make.
const MAX_BLOCK: u32 = 128 << 10;
/// Between the disk and a socket lies what the peer takes in this time, within these bounds in
/// bytes. The other requests wait where a cancel can still reach them.
const READ_AHEAD: Duration = Duration::from_millis(10);
const MIN_READ_AHEAD: usize = 4 * BLOCK;
const MAX_READ_AHEAD: usize = 128 * BLOCK;

impl Swarm {
    pub(super) fn on_interested(&mut self, id: PeerId, interested: bool) {
        self.peer(id).interested = interested;
        self.unchoke();
    }

    pub(super) fn on_request(&mut self, id: PeerId, block: Block) -> Result<(), Malformed> {
        let Block {
            piece,
            offset,
            length,
        } = block;
        require!(
            self.have.has(piece as usize),
            "a request for piece {piece}, which was not announced"
        );
        let inside =
            u64::from(offset) + u64::from(length) <= self.torrent.piece_size(piece as usize) as u64;
        require!(
            inside && (1..=MAX_BLOCK).contains(&length),
            "a request for {length} bytes at {offset}"
        );
        let peer = self.peer(id);
        require!(
            peer.requests.len() < MAX_REQUESTS,
            "more than {MAX_REQUESTS} requests"
        );
        if !peer.choked {
            peer.requests.push_back(block);
            self.serve(id);
        }
        Ok(())
    }

    pub(super) fn on_block_sent(&mut self, id: PeerId, bytes: usize) {
        self.stats.uploaded += bytes as u64;
        if let Some(peer) = self.peers.get_mut(&id) {
            peer.serving -= bytes.max(BLOCK);
            peer.upload.add(bytes, self.now);
            self.serve(id);
        }
    }

    pub(super) fn unchoke(&mut self) {
        if self.is_complete() {
            self.take_turns();
        } else {
            self.reciprocate();
        }
    }

    /// Chunks and plain pieces have their own slots but one uplink. While the former's are full,
    /// requests wait unless their host is as cheap as any that holds one of those.
    pub(super) fn share_with_coders(&mut self) {
        let slots = self.coding.key.as_ref().and_then(|_| self.slots());
        let going_price = slots.and_then(|slots| slots.going_price());
        for id in self.ids() {
            let peer = self.peer(id);
            peer.is_deferred = going_price.is_some_and(|going| peer.price > going);
            self.serve(id);
        }
    }

    /// Chooses anew each round, and between rounds fills the slots that nobody is using.
    fn reciprocate(&mut self) {
        let mut ranked = self.by_longest_wait();
        ranked.sort_by_key(|id| Reverse(self.peers[id].download.get(self.now) as u64));
        if let Some(others) = ranked.get_mut(EARNED_SLOTS..) {
            others.shuffle(&mut self.rng);
        }
        let new_round = self.now >= self.next_rechoke;
        if !new_round {
            ranked.sort_by_key(|id| self.peers[id].choked);
        }
        self.keep_winners(&mut ranked);
        let policy = self.config.policy;
        let served = Vec::from_iter(ranked.iter().map(|id| policy.host(&self.peers[id].remote)));
        for id in self.ids() {
            // A slot outlasts its holder's interest, but a host must not gather slots in that way.
            if new_round || served.contains(&policy.host(&self.peers[&id].remote)) {
                self.set_choked(id, !ranked.contains(&id));
            }
        }
        if new_round {
            self.next_rechoke = self.now + RECHOKE;
        }
    }

    /// A seed receives nothing, so it serves whoever has waited longest.
    fn take_turns(&mut self) {
        let mut ranked = self.by_longest_wait();
        // A new connection has never waited, but its host may have just been served.
        ranked.sort_by(|a, b| self.peers[a].price.total_cmp(&self.peers[b].price));
        ranked.sort_by_key(|id| (self.is_turn_over(&self.peers[id]), self.peers[id].choked));
        self.keep_winners(&mut ranked);
        for id in self.ids() {
            self.set_choked(id, !ranked.contains(&id));
            // There were more slots than waiting peers, so it has another turn.
            if self.is_turn_over(&self.peers[&id]) {
                self.begin_turn(id);
                self.serve(id);
            }
        }
    }

    /// Leaves those who get a slot. A host gets a second only if no other host wants it, and it
    /// is no dearer than those who want chunks.
    fn keep_winners(&self, ranked: &mut Vec<PeerId>) {
        let (policy, mut hosts) = (self.config.policy, BTreeSet::new());
        let is_further = |id: &mut PeerId| !hosts.insert(policy.host(&self.peers[id].remote));
        let further: Vec<PeerId> = ranked.extract_if(.., is_further).collect();
        let limit = self.price_for_more();
        ranked.extend(further.iter().filter(|id| self.peers[id].price <= limit));
        ranked.truncate(SLOTS);
    }

    fn is_turn_over(&self, peer: &Peer) -> bool {
        // A choke would overtake the blocks that are on their way.
        (self.has_had_its_turn(peer) && peer.serving == 0) || self.turn_length(peer) >= MAX_TURN
    }

    /// A turn at a seed lasts a round and then to the end of a piece, since a peer can pass
    /// on only whole pieces.
    fn has_had_its_turn(&self, peer: &Peer) -> bool {
        let between_pieces = peer.last_piece.is_none_or(|last| {
            peer.requests
                .front()
                .is_some_and(|block| block.piece != last)
        });
        between_pieces && self.turn_length(peer) >= RECHOKE
    }

    fn turn_length(&self, peer: &Peer) -> Duration {
        match peer.unchoked_at {
            Some(start) if !peer.choked => self.now - start,
            _ => Duration::ZERO,
        }
    }

    /// The peers that are interested.
    fn by_longest_wait(&mut self) -> Vec<PeerId> {
        let mut ids = self.ids();
        ids.retain(|id| self.peers[id].interested);
        ids.shuffle(&mut self.rng);
        ids.sort_by_key(|id| self.peers[id].unchoked_at);
        ids
    }

    fn set_choked(&mut self, id: PeerId, choked: bool) {
        let peer = self.peer(id);
        if std::mem::replace(&mut peer.choked, choked) == choked {
            return;
        }
        match choked {
            true => peer.requests.clear(),
            false => self.begin_turn(id),
        }
        self.send(id, Message::Choke(choked));
    }

    fn begin_turn(&mut self, id: PeerId) {
        self.peer(id).unchoked_at = Some(self.now);
        self.peer(id).last_piece = None;
    }

    fn serve(&mut self, id: PeerId) {
        let quick = self.peers[&id].upload.get(self.now) * READ_AHEAD.as_secs_f64();
        let read_ahead = (quick as usize).clamp(MIN_READ_AHEAD, MAX_READ_AHEAD);
        while self.peer(id).serving < read_ahead
            && !self.peer(id).is_deferred
            && !self.must_give_way(&self.peers[&id])
            && let Some(block) = self.peer(id).requests.pop_front()
        {
            let peer = self.peer(id);
            peer.serving += (block.length as usize).max(BLOCK);
            peer.last_piece = Some(block.piece);
            self.run(Job::Read(id, block));
        }
    }

    fn must_give_way(&self, peer: &Peer) -> bool {
        let is_waiting = |other: &Peer| other.interested && other.choked;
        self.is_complete() && self.has_had_its_turn(peer) && self.peers.values().any(is_waiting)
    }
}
