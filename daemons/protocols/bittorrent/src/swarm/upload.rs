//! Serving plain pieces, under BEP 3's choking.

use std::cmp::Reverse;
use std::time::Duration;

use rand::seq::SliceRandom;

use super::{Job, PeerId, Swarm};
use crate::Malformed;
use crate::bencode::require;
use crate::wire::{Block, MAX_REQUESTS, Message};

pub(super) const RECHOKE: Duration = Duration::from_secs(10);
/// Slots that go to the best uploaders. One more is optimistic.
const EARNED_SLOTS: usize = 4;
/// The largest request that older clients make.
const MAX_BLOCK: u32 = 128 << 10;
/// Blocks between the disk and one socket. The rest wait where a cancel can still reach them.
const READ_AHEAD: usize = 4;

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
            peer.serving -= 1;
            self.serve(id);
        }
    }

    /// Chooses anew each round, and between rounds fills the slots that nobody is using.
    pub(super) fn unchoke(&mut self) {
        let mut ranked: Vec<PeerId> = self
            .ids()
            .into_iter()
            .filter(|id| self.peers[id].interested)
            .collect();
        ranked.shuffle(&mut self.rng);
        // A seed receives nothing, so it serves whoever has waited longest.
        ranked.sort_by_key(|id| {
            let peer = &self.peers[id];
            let rate = if self.is_complete() {
                0
            } else {
                peer.download.get(self.now) as u64
            };
            (Reverse(rate), peer.unchoked_at)
        });
        if let Some(others) = ranked.get_mut(EARNED_SLOTS..) {
            others.shuffle(&mut self.rng);
        }
        let new_round = self.now >= self.next_rechoke;
        if !new_round {
            ranked.sort_by_key(|id| self.peers[id].choked);
        }
        ranked.truncate(EARNED_SLOTS + 1);
        for id in self.ids() {
            if new_round || ranked.contains(&id) {
                self.set_choked(id, !ranked.contains(&id));
            }
        }
        if new_round {
            self.next_rechoke = self.now + RECHOKE;
        }
    }

    fn set_choked(&mut self, id: PeerId, choked: bool) {
        let now = self.now;
        let peer = self.peer(id);
        if std::mem::replace(&mut peer.choked, choked) == choked {
            return;
        }
        match choked {
            true => peer.requests.clear(),
            false => peer.unchoked_at = Some(now),
        }
        self.send(id, Message::Choke(choked));
    }

    fn serve(&mut self, id: PeerId) {
        while self.peer(id).serving < READ_AHEAD
            && let Some(block) = self.peer(id).requests.pop_front()
        {
            self.peer(id).serving += 1;
            self.run(Job::Read(id, block));
        }
    }
}
