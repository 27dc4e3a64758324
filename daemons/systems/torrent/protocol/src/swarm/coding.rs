//! What is held of each generation, from its first row to its decoded pieces.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use secbed_torrent_crypto::{Generation, PublicKey, Span, Verified};

use super::intake::Promise;
use super::peer::Peer;
use super::{Job, Judgement, PeerId, Remote, Swarm};
use crate::wire::Coded;

/// Ranks are announced when this many have changed, or at [`ANNOUNCE_INTERVAL`]. Each announcement
/// costs a packet to every neighbour.
const ANNOUNCE_CHANGES: usize = 8;
const ANNOUNCE_INTERVAL: Duration = Duration::from_secs(10);
/// How often a seed's chunk is passed on before anything else.
const FORWARDS: usize = 2;
const RANKS_IN_MESSAGE: usize = 4096;

/// Has no key and no generations where the torrent or this peer does not code.
pub(super) struct Coding {
    pub key: Option<Arc<PublicKey>>,
    pub generations: Vec<Progress>,
    pub promises: Vec<Promise>,
    /// Who has broken a promise, and until when that counts.
    pub probation: VecDeque<(Remote, Instant)>,
    /// The usual time from accepting a chunk to having it.
    pub delivery_time: Duration,
    /// When each chunk that the disk has yet to make was asked for, oldest first.
    pub making: VecDeque<Instant>,
    changed: BTreeSet<u32>,
    changes: usize,
    announced_at: Instant,
}

pub(super) struct Progress {
    pub held: Generation,
    /// What is held together with what has been accepted, while there is any of that.
    pub expected: Option<Span>,
    pub decoding: bool,
    /// A slow sender has held it up.
    pub held_up: bool,
    /// Chunks that neighbours have accepted from here.
    pub sent: usize,
    /// The sum of the neighbours' ranks.
    pub supply: usize,
    /// The neighbours at full rank.
    pub finishers: usize,
    /// Offers still owed to chunks that came straight from a seed, and so are nowhere else.
    pub fresh: usize,
}

impl Progress {
    pub fn size(&self) -> usize {
        self.held.blocks().len()
    }

    pub fn expected_rank(&self) -> usize {
        self.expected.as_ref().map_or(self.held.rank(), Span::rank)
    }

    pub fn is_open(&self) -> bool {
        self.held.has_coded_rows() || self.expected.is_some()
    }
}

impl Coding {
    pub fn new(key: Option<Arc<PublicKey>>, now: Instant) -> Self {
        let generations = key.iter().flat_map(|key| {
            (0..key.layout().generations() as u32).map(|number| Progress {
                held: Generation::new(key, number),
                expected: None,
                decoding: false,
                held_up: false,
                sent: 0,
                supply: 0,
                finishers: 0,
                fresh: 0,
            })
        });
        Self {
            generations: generations.collect(),
            key,
            promises: Vec::new(),
            probation: VecDeque::new(),
            delivery_time: Duration::from_secs(4),
            making: VecDeque::new(),
            changed: BTreeSet::new(),
            changes: 0,
            announced_at: now,
        }
    }

    pub fn key(&self) -> &PublicKey {
        self.key
            .as_deref()
            .expect("links and generations exist only with a key")
    }

    /// How many unfinished generations a receiver is offered at once. This bounds its memory.
    pub fn window(&self) -> usize {
        ((1 << 15) / self.key().layout().generation_size().pow(2)).clamp(2, 32)
    }

    pub fn note_change(&mut self, generation: u32) {
        self.changed.insert(generation);
        self.changes += 1;
    }
}

impl Swarm {
    /// Takes back a chunk that an earlier run stored, and returns its row if it is still of use.
    /// Call [`Swarm::resume`] when all are stored under those rows.
    pub fn restore(&mut self, chunk: &Verified) -> Option<usize> {
        let generation = chunk.chunk().header().generation();
        self.coding
            .generations
            .get_mut(generation as usize)?
            .held
            .insert(chunk)
    }

    /// Decodes the generations that restored chunks have filled.
    pub fn resume(&mut self) {
        (0..self.coding.generations.len() as u32)
            .for_each(|generation| self.decode_if_full(generation));
    }

    pub(super) fn add_chunk(&mut self, sender: PeerId, chunk: Verified) {
        let generation = chunk.chunk().header().generation();
        let Some(row) = self.progress(generation).held.insert(&chunk) else {
            self.stats.useless += 1;
            return;
        };
        self.stats.useful += 1;
        self.run(Job::Keep(row, chunk));
        if let Some(&Peer {
            remote, is_seed, ..
        }) = self.peers.get(&sender)
        {
            self.credit(&remote, 1.0);
            if is_seed {
                self.progress(generation).fresh += FORWARDS;
            }
        }
        self.note_novelty(generation, Some(sender));
        self.decode_if_full(generation);
    }

    pub(super) fn add_original(&mut self, piece: usize) {
        let Some(generation) = self.generation_of(piece) else {
            return;
        };
        let progress = self.progress(generation);
        if !progress.decoding && progress.held.insert_original(piece) {
            self.note_novelty(generation, None);
            self.recount(generation);
            self.coding.note_change(generation);
            self.decode_if_full(generation);
        }
    }

    pub(super) fn on_decoded(&mut self, generation: u32, good: &[usize]) {
        good.iter().for_each(|&piece| self.gain_piece(piece));
        let mut held = Generation::new(self.coding.key(), generation);
        for piece in held.blocks().filter(|&piece| self.have.has(piece)) {
            held.insert_original(piece);
        }
        let ruined = !held.is_full();
        let progress = self.progress(generation);
        (progress.held, progress.decoding) = (held, false);
        self.rebase_offers(generation, ruined);
        if ruined {
            self.stats.ruined += 1;
            self.judge(Judgement::Ruined(generation));
            self.ask_again(generation);
        }
    }

    /// Whether the chunks held and accepted will yield `piece`, so that fetching it is a waste.
    pub(super) fn is_coming_coded(&self, piece: usize) -> bool {
        self.generation_of(piece).is_some_and(|generation| {
            let progress = &self.coding.generations[generation as usize];
            progress.expected_rank() == progress.size()
        })
    }

    pub(super) fn undecoded_rows(&self) -> u64 {
        let ranks: usize = self
            .coding
            .generations
            .iter()
            .map(|progress| progress.held.rank())
            .sum();
        ranks.saturating_sub(self.have.count()) as u64
    }

    pub(super) fn announce_ranks(&mut self) {
        let coding = &mut self.coding;
        let due = coding.changes >= ANNOUNCE_CHANGES
            || self.now - coding.announced_at >= ANNOUNCE_INTERVAL;
        if coding.changed.is_empty() || !due {
            return;
        }
        (coding.changes, coding.announced_at) = (0, self.now);
        let changed: Vec<u32> = std::mem::take(&mut coding.changed).into_iter().collect();
        self.ids()
            .into_iter()
            .for_each(|id| self.send_ranks(id, &changed));
    }

    pub(super) fn send_ranks(&mut self, id: PeerId, generations: &[u32]) {
        for generations in generations.chunks(RANKS_IN_MESSAGE) {
            let ranks = generations
                .iter()
                .map(|&generation| (generation, self.expected_rank(generation)));
            self.send_coded(id, Coded::Ranks(ranks.collect()));
        }
    }

    /// Tells the neighbours that a generation has lost something that it counted on.
    pub(super) fn ask_again(&mut self, generation: u32) {
        self.recount(generation);
        let rank = self.expected_rank(generation);
        if !self.progress(generation).held.is_full() {
            self.ids()
                .into_iter()
                .for_each(|id| self.send_coded(id, Coded::Retry { generation, rank }));
        }
    }

    pub(super) fn expected_rank(&self, generation: u32) -> u32 {
        self.coding.generations[generation as usize].expected_rank() as u32
    }

    pub(super) fn progress(&mut self, generation: u32) -> &mut Progress {
        &mut self.coding.generations[generation as usize]
    }

    fn generation_of(&self, piece: usize) -> Option<u32> {
        Some((piece / self.coding.key.as_ref()?.layout().generation_size()) as u32)
    }

    fn decode_if_full(&mut self, generation: u32) {
        let held = &self.coding.generations[generation as usize].held;
        if held.has_coded_rows()
            && let Some(decoder) = held.decoder(self.coding.key())
        {
            let blocks = held.blocks();
            let wanted = blocks
                .clone()
                .filter(|&piece| !self.have.has(piece))
                .collect();
            self.progress(generation).decoding = true;
            self.abandon(blocks);
            self.run(Job::Decode(generation, wanted, decoder));
        }
    }
}
