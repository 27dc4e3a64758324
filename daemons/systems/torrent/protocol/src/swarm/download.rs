//! Fetching plain pieces: rarest first, and at the very end from whoever is quickest.

use std::time::{Duration, Instant};

use bytes::Bytes;
use rand::Rng;

use super::overdue::{MIN_PATIENCE, patience_beside};
use super::{Job, Judgement, PeerId, Remote, Swarm};
use crate::wire::{BLOCK, Block, Message};

/// The pieces compared for one choice. More would make a download quadratic in its size.
const SAMPLE: usize = 256;
/// Requests pause while this many blocks wait for the disk.
const MAX_UNSTORED: usize = 256;

/// A piece that has been begun.
pub(super) struct Partial {
    blocks: Vec<State>,
    /// Each with the number of blocks that it sent.
    senders: Vec<(Remote, usize)>,
    /// The peer that it is being fetched from. Others help only when nothing else is left.
    owner: Option<PeerId>,
    /// It failed its hash with several senders, so it must now come from one who can be blamed.
    on_parole: bool,
    /// When it got its owner.
    owned_at: Instant,
    /// How long an owner may take over it on parole. It doubles, so that one of them finishes.
    allowance: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Requested from this many peers, and last at this time.
    Missing(u8, Instant),
    Received,
}

impl Partial {
    fn restart(&mut self, now: Instant) {
        self.blocks.fill(State::Missing(0, now));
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
            let dropped = self.peer(id).pipeline.remove(|_| true);
            self.release(id, &dropped);
            self.peer(id).dropped = dropped;
        }
        self.request_from_all();
    }

    pub(super) fn on_block(&mut self, id: PeerId, block: Block, data: Bytes) {
        let now = self.now;
        self.stats.downloaded += data.len() as u64;
        let is_requested = self.peer(id).pipeline.deliver(block, now);
        let is_wanted = is_requested || self.crossed_with_choke(id, block);
        let peer = self.peer(id);
        // Blocks cross with cancels too, so an unexpected one is no offence.
        if !is_wanted {
            self.stats.useless += 1;
            return;
        }
        peer.download.add(data.len(), now);
        peer.delivered_at = now;
        let (remote, piece) = (peer.remote, block.piece as usize);
        let Some(partial) = self.partials.get_mut(&piece) else {
            return;
        };
        let state = &mut partial.blocks[block.offset as usize / BLOCK];
        let before = std::mem::replace(state, State::Received);
        let asked_of_others =
            matches!(before, State::Missing(requests, _) if requests > u8::from(is_requested));
        match partial.senders.iter_mut().find(|it| it.0 == remote) {
            Some((_, blocks)) => *blocks += 1,
            None => partial.senders.push((remote, 1)),
        }
        let received = partial.is_received();
        if asked_of_others {
            self.cancel(|other| other == block);
        }
        self.stats.useful += 1;
        self.run(Job::Write(block, data));
        if received {
            self.run(Job::Check(piece));
        }
        self.request_from(id);
    }

    /// Whether the block was asked of this peer before it choked, and is still missing.
    fn crossed_with_choke(&self, id: PeerId, block: Block) -> bool {
        let partial = self.partials.get(&(block.piece as usize));
        self.peers[&id].dropped.contains(&block)
            && partial.is_some_and(|partial| {
                !partial.on_parole
                    && partial.blocks[block.offset as usize / BLOCK] != State::Received
            })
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
        let sender = (partial.senders.len() == 1).then(|| partial.senders[0].0);
        let address = sender.map(|sender| sender.address);
        self.judge(match good {
            true => Judgement::GoodPiece(address, piece),
            false => Judgement::BadPiece(address, piece),
        });
        if let Some(sender) = sender {
            self.examine(&sender);
            if !good {
                self.ban(sender);
            }
        }
        if good {
            for (sender, blocks) in &partial.senders {
                self.credit(sender, *blocks as f64 / partial.blocks.len() as f64);
            }
            return self.gain_piece(piece);
        }
        self.stats.polluted += 1;
        partial.restart(self.now);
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
                && let State::Missing(requests, _) =
                    &mut partial.blocks[block.offset as usize / BLOCK]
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
                partial.restart(self.now);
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
            for block in self.peer(id).pipeline.remove(&unwanted) {
                self.send(id, Message::Cancel(block));
            }
        }
    }

    fn request_from(&mut self, id: PeerId) {
        let peer = &self.peers[&id];
        if peer.chokes_us || !peer.interests_us || self.unstored >= MAX_UNSTORED {
            return;
        }
        let now = self.now;
        for _ in 0..peer.pipeline.room() {
            let Some(block) = self.pick(id) else { break };
            if let Some(partial) = self.partials.get_mut(&(block.piece as usize))
                && let State::Missing(requests, at) =
                    &mut partial.blocks[block.offset as usize / BLOCK]
            {
                (*requests, *at) = (*requests + 1, now);
                if partial.owner.is_none() {
                    (partial.owner, partial.owned_at) = (Some(id), now);
                }
            }
            self.peer(id).pipeline.push(block, now);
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
            let blocks =
                vec![State::Missing(0, self.now); self.torrent.piece_size(piece).div_ceil(BLOCK)];
            self.partials.insert(
                piece,
                Partial {
                    blocks,
                    senders: Vec::new(),
                    owner: None,
                    on_parole: false,
                    owned_at: self.now,
                    allowance: MIN_PATIENCE,
                },
            );
            return Some(self.block(piece, 0));
        }
        let endgame = self.have.count() + self.partials.len() == self.torrent.pieces();
        let idle = self.peers[&id].pipeline.is_empty();
        let needs_help = |_, partial: &Partial| {
            !partial.on_parole || partial.owner.is_none_or(|owner| owner == id)
        };
        let unrequested = self.begun_block(id, 0, needs_help);
        if unrequested.is_some() || !endgame {
            return unrequested;
        }
        match idle {
            true => (self.begun_block(id, 1, needs_help))
                .or_else(|| self.late_block(id))
                .or_else(|| self.take_over(id)),
            false => self.late_block(id),
        }
    }

    /// A block that this peer would have brought by now, however many others owe it.
    fn late_block(&self, id: PeerId) -> Option<Block> {
        let peer = &self.peers[&id];
        let patience = patience_beside(peer.pipeline.latency.unwrap_or_default());
        let mut partials = (self.partials.iter())
            .filter(|(piece, partial)| !partial.on_parole && peer.pieces.has(**piece));
        partials.find_map(|(&piece, partial)| {
            let is_late = |state: &State| match state {
                State::Missing(_, since) => self.config.policy.is_late(self.now - *since, patience),
                State::Received => false,
            };
            let states = partial.blocks.iter().enumerate();
            states
                .filter(|(_, state)| is_late(state))
                .map(|(index, _)| self.block(piece, index))
                .find(|&block| !peer.pipeline.contains(block))
        })
    }

    /// Nobody can help with a piece on parole, so a slow owner loses it whole.
    fn take_over(&mut self, id: PeerId) -> Option<Block> {
        let pieces = &self.peers[&id].pieces;
        let (&piece, partial) = self.partials.iter_mut().find(|(piece, partial)| {
            let is_late = self.now - partial.owned_at > partial.allowance;
            partial.on_parole && is_late && !partial.is_received() && pieces.has(**piece)
        })?;
        partial.restart(self.now);
        partial.allowance *= 2;
        self.cancel(|block| block.piece as usize == piece);
        Some(self.block(piece, 0))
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
            let index = partial.blocks.iter().position(
                |&state| matches!(state, State::Missing(count, _) if count == requests),
            )?;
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
