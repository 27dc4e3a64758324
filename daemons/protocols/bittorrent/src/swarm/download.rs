//! Fetching plain pieces: rarest first, pipelined, and from two peers at once at the very end.

use bytes::Bytes;
use rand::Rng;

use super::{Job, PeerId, Remote, Swarm};
use crate::wire::{BLOCK, Block, Message};

/// A pipeline holds this many seconds of a peer's rate.
const PIPELINE_TIME: f64 = 0.5;
const MIN_PIPELINE: usize = 2;
const MAX_PIPELINE: usize = 256;
/// The pieces compared for one choice. More would make a download quadratic in its size.
const SAMPLE: usize = 256;
/// Requests pause while this many blocks wait for the disk.
const MAX_UNSTORED: usize = 256;

/// A piece that has been begun.
pub(super) struct Partial {
    blocks: Vec<State>,
    senders: Vec<Remote>,
    /// The peer that it is being fetched from. Others help only when nothing else is left.
    owner: Option<PeerId>,
    /// It failed its hash with several senders, so it must now come from one who can be blamed.
    on_parole: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Requested from this many peers.
    Missing(u8),
    Received,
}

impl Partial {
    fn restart(&mut self) {
        self.blocks.fill(State::Missing(0));
        self.senders.clear();
        self.owner = None;
    }

    fn is_received(&self) -> bool {
        self.blocks.iter().all(|&state| state == State::Received)
    }
}

impl Swarm {
    pub(super) fn on_pieces(&mut self, id: PeerId, pieces: impl IntoIterator<Item = usize>) {
        for piece in pieces {
            let missing = !self.have.has(piece);
            let peer = self.peer(id);
            if peer.pieces.insert(piece) {
                peer.wanted += usize::from(missing);
                peer.is_seed |= peer.pieces.is_full();
                self.availability[piece] += 1;
            }
        }
        self.update_interest(id);
        self.request_from(id);
    }

    pub(super) fn on_choke(&mut self, id: PeerId, choked: bool) {
        self.peer(id).chokes_us = choked;
        if choked {
            let dropped = std::mem::take(&mut self.peer(id).requested);
            self.release(id, &dropped);
        }
        self.request_from_all();
    }

    pub(super) fn on_block(&mut self, id: PeerId, block: Block, data: Bytes) {
        let now = self.now;
        self.stats.downloaded += data.len() as u64;
        let peer = self.peer(id);
        // Blocks cross with cancels and chokes, so an unexpected one is no offence.
        if !peer.requested.contains(&block) {
            self.stats.useless += 1;
            return;
        }
        peer.requested.retain(|&other| other != block);
        peer.download.add(data.len(), now);
        peer.delivered_at = now;
        let (remote, piece) = (peer.remote, block.piece as usize);
        self.cancel(|other| other == block);
        let Some(partial) = self.partials.get_mut(&piece) else {
            return;
        };
        partial.blocks[block.offset as usize / BLOCK] = State::Received;
        if !partial.senders.contains(&remote) {
            partial.senders.push(remote);
        }
        let received = partial.is_received();
        self.stats.useful += 1;
        self.run(Job::Write(block, data));
        if received {
            self.run(Job::Check(piece));
        }
        self.request_from(id);
    }

    pub(super) fn on_stored(&mut self) {
        self.unstored -= 1;
        if self.unstored == MAX_UNSTORED / 2 {
            self.request_from_all();
        }
    }

    pub(super) fn on_checked(&mut self, piece: usize, good: bool) {
        // Decoding may have taken the piece over since.
        let Some(mut partial) = self.partials.remove(&piece) else {
            return;
        };
        if let [sender] = partial.senders[..] {
            self.examine(&sender);
            if !good {
                self.ban(sender);
            }
        }
        if good {
            return self.gain_piece(piece);
        }
        self.stats.polluted += 1;
        partial.restart();
        partial.on_parole = true;
        self.partials.insert(piece, partial);
        self.request_from_all();
    }

    pub(super) fn update_interest(&mut self, id: PeerId) {
        let peer = self.peer(id);
        let interested = peer.wanted > 0 && peer.link.is_none();
        if std::mem::replace(&mut peer.interests_us, interested) != interested {
            self.send(id, Message::Interested(interested));
        }
    }

    pub(super) fn request_from_all(&mut self) {
        self.ids().into_iter().for_each(|id| self.request_from(id));
    }

    /// Frees what a peer that choked or left was to send.
    pub(super) fn release(&mut self, id: PeerId, requested: &[Block]) {
        for block in requested {
            if let Some(partial) = self.partials.get_mut(&(block.piece as usize))
                && let State::Missing(requests) = &mut partial.blocks[block.offset as usize / BLOCK]
            {
                *requests -= 1;
            }
        }
        for partial in self
            .partials
            .values_mut()
            .filter(|partial| partial.owner == Some(id))
        {
            partial.owner = None;
            if partial.on_parole && !partial.is_received() {
                partial.restart();
            }
        }
    }

    /// Stops fetching pieces that the decoder is about to write.
    pub(super) fn abandon(&mut self, pieces: std::ops::Range<usize>) {
        self.partials.retain(|piece, _| !pieces.contains(piece));
        self.cancel(|block| pieces.contains(&(block.piece as usize)));
    }

    fn cancel(&mut self, unwanted: impl Fn(Block) -> bool) {
        for id in self.ids() {
            let cancelled: Vec<Block> = self
                .peer(id)
                .requested
                .extract_if(.., |block| unwanted(*block))
                .collect();
            cancelled
                .into_iter()
                .for_each(|block| self.send(id, Message::Cancel(block)));
        }
    }

    fn request_from(&mut self, id: PeerId) {
        let peer = &self.peers[&id];
        if peer.chokes_us || !peer.interests_us || self.unstored >= MAX_UNSTORED {
            return;
        }
        let by_rate = (peer.download.get(self.now) * PIPELINE_TIME) as usize / BLOCK;
        let depth = (MIN_PIPELINE + by_rate)
            .min(MAX_PIPELINE)
            .min(peer.queue_limit);
        for _ in peer.requested.len()..depth {
            let Some(block) = self.pick(id) else { break };
            if let Some(partial) = self.partials.get_mut(&(block.piece as usize))
                && let State::Missing(requests) = &mut partial.blocks[block.offset as usize / BLOCK]
            {
                *requests += 1;
                partial.owner.get_or_insert(id);
            }
            self.peer(id).requested.push(block);
            self.send(id, Message::Request(block));
        }
    }

    fn pick(&mut self, id: PeerId) -> Option<Block> {
        let is_own = |_, partial: &Partial| partial.owner == Some(id);
        if let Some(block) = self.begun_block(id, 0, is_own) {
            return Some(block);
        }
        let fresh = self.rarest(id);
        // A seed's uplink is wasted on finishing a piece that the swarm can supply.
        let rarity = fresh
            .filter(|_| self.peers[&id].is_seed)
            .map_or(u16::MAX, |piece| self.availability[piece]);
        let is_left_over = |piece: usize, partial: &Partial| {
            partial.owner.is_none() && self.availability[piece] <= rarity
        };
        if let Some(block) = self.begun_block(id, 0, is_left_over) {
            return Some(block);
        }
        if let Some(piece) = fresh {
            let blocks = vec![State::Missing(0); self.torrent.piece_size(piece).div_ceil(BLOCK)];
            self.partials.insert(
                piece,
                Partial {
                    blocks,
                    senders: Vec::new(),
                    owner: None,
                    on_parole: false,
                },
            );
            return Some(self.block(piece, 0));
        }
        let endgame = self.have.count() + self.partials.len() == self.torrent.pieces();
        let idle = self.peers[&id].requested.is_empty();
        let needs_help = |_, partial: &Partial| {
            !partial.on_parole || partial.owner.is_none_or(|owner| owner == id)
        };
        self.begun_block(id, 0, needs_help).or_else(|| {
            self.begun_block(id, 1, needs_help)
                .filter(|_| endgame && idle)
        })
    }

    /// A block that has `requests` requests so far, of a begun piece that is `eligible`.
    fn begun_block(
        &self,
        id: PeerId,
        requests: u8,
        eligible: impl Fn(usize, &Partial) -> bool,
    ) -> Option<Block> {
        let pieces = &self.peers[&id].pieces;
        self.partials.iter().find_map(|(&piece, partial)| {
            if !eligible(piece, partial) || !pieces.has(piece) {
                return None;
            }
            let index = partial
                .blocks
                .iter()
                .position(|&state| state == State::Missing(requests))?;
            Some(self.block(piece, index))
        })
    }

    fn rarest(&mut self, id: PeerId) -> Option<usize> {
        let start = self.rng.gen_range(0..self.torrent.pieces());
        let candidates: Vec<usize> = self.peers[&id]
            .pieces
            .without(&self.have, start)
            .filter(|&piece| !self.partials.contains_key(&piece) && !self.is_coming_coded(piece))
            .take(SAMPLE)
            .collect();
        candidates
            .into_iter()
            .min_by_key(|&piece| (self.availability[piece], self.rng.r#gen::<u32>()))
    }

    fn block(&self, piece: usize, index: usize) -> Block {
        let offset = index * BLOCK;
        let length = (self.torrent.piece_size(piece) - offset).min(BLOCK);
        Block {
            piece: piece as u32,
            offset: offset as u32,
            length: length as u32,
        }
    }
}
