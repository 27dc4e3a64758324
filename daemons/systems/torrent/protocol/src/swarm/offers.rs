//! Sending chunks: whom to serve, and from which generation.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use bytes::Bytes;
use rand::Rng;
use secbed_torrent_crypto::Recipe;

use super::intake::MAX_UNDER_WAY;
use super::ledger::TOLERANCE;
use super::peer::Rate;
use super::slots::Slots;
use super::{Job, PeerId, Swarm};
use crate::Malformed;
use crate::bencode::require;
use crate::wire::{Answer, BLOCK, Coded};

/// Allows for making a chunk and for a thread's wait for a core.
const TURNAROUND: Duration = Duration::from_millis(20);
const BUSY_PAUSE: Duration = Duration::from_millis(20);
/// Among neighbours of about the lowest price, one offer in this many goes to the one that gives
/// most, and the rest to the neediest.
const RECIPROCATE: u32 = 4;

/// The coded side of a connection.
pub(super) struct Link {
    /// The number under which it receives the extension.
    pub number: u8,
    /// Its offers since its last useful chunk.
    pub fruitless: usize,
    /// From accepting its latest chunk to having it.
    pub delivery_time: Option<Duration>,
    /// When an offer of its was last put off for lack of room here.
    pub put_off_at: Option<Instant>,
    /// From offering it the latest chunk to having sent all of that.
    pub chunk_time: Option<Duration>,
    /// Its first chunk goes beside full slots, to find out how fast it is.
    pub is_on_trial: bool,
    /// Its rank in each generation, as last heard. Empty until it has said.
    ranks: Vec<u16>,
    pub total_rank: usize,
    /// For each generation, at most how many dimensions are held here and not there.
    novelty: Vec<u16>,
    uploads: Vec<Upload>,
    next_offer: u32,
    rate: Rate,
    round_trip: Option<Duration>,
    progress_at: Instant,
    paused_until: Instant,
}

struct Upload {
    offer: u32,
    generation: u32,
    offered_at: Instant,
    /// The rank here when it was offered.
    rank: usize,
    /// Absent once it is being made, or if its rows were dropped.
    recipe: Option<Recipe>,
    answered: bool,
    unsent: usize,
}

/// What an offer would do for the swarm, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    /// A seed sends one whole copy, in order, before it repeats itself, and others pass that on first.
    FirstCopy,
    /// No neighbour has finished the generation, so part of that copy may have been lost.
    Repair,
    /// The neighbour's rank is lower, so it will accept.
    Useful,
    /// The neighbour may well decline.
    Doubtful,
}

impl Link {
    pub fn stalled_for(&self, now: Instant) -> Duration {
        if self.uploads.is_empty() {
            Duration::ZERO
        } else {
            now - self.progress_at
        }
    }

    /// If any chunks are under way to it: how many, and for how long the oldest has been.
    pub fn under_way(&self, now: Instant) -> Option<(usize, Duration)> {
        Some((self.uploads.len(), now - self.uploads.first()?.offered_at))
    }

    pub fn rank(&self, generation: u32) -> u16 {
        self.ranks.get(generation as usize).map_or(0, |&rank| rank)
    }

    /// The chunks that it takes while an offer goes there and back.
    pub fn chunks_in_round_trip(&self, chunk_bytes: usize, now: Instant) -> f64 {
        let time = 2 * self.round_trip.unwrap_or_default() + TURNAROUND;
        self.rate.get(now) * time.as_secs_f64() / chunk_bytes as f64
    }

    /// Its rank if it accepts everything that has been offered.
    fn hoped_rank(&self, generation: usize) -> usize {
        let open = self
            .uploads
            .iter()
            .filter(|upload| upload.generation as usize == generation && !upload.answered);
        usize::from(self.ranks[generation]) + open.count()
    }
}

impl Swarm {
    pub(super) fn open_link(&mut self, id: PeerId, number: u8) {
        let now = self.now;
        if self.coding.key.is_none() || self.peer(id).link.is_some() {
            return;
        }
        let generations = &self.coding.generations;
        let novelty = generations
            .iter()
            .map(|progress| progress.held.rank() as u16)
            .collect();
        // Generation 0 is always listed, since the neighbour offers nothing before it has a Ranks message.
        let begun = (0..generations.len() as u32)
            .filter(|&number| number == 0 || self.expected_rank(number) > 0);
        let begun: Vec<u32> = begun.collect();
        self.peer(id).link = Some(Link {
            number,
            fruitless: 0,
            delivery_time: None,
            put_off_at: None,
            chunk_time: None,
            is_on_trial: false,
            ranks: Vec::new(),
            total_rank: 0,
            novelty,
            uploads: Vec::new(),
            next_offer: 0,
            rate: Rate::new(Duration::from_millis(500), now),
            round_trip: None,
            progress_at: now,
            paused_until: now,
        });
        self.update_interest(id);
        self.send_ranks(id, &begun);
        if self.is_complete() {
            self.send_coded(id, Coded::Done);
        }
    }

    pub(super) fn close_link(&mut self, link: &Link) {
        for (progress, &rank) in self.coding.generations.iter_mut().zip(&link.ranks) {
            progress.supply -= usize::from(rank);
            progress.finishers -= usize::from(usize::from(rank) == progress.size());
        }
        for upload in &link.uploads {
            self.progress(upload.generation).sent -= 1;
        }
    }

    pub(super) fn on_ranks(&mut self, id: PeerId, ranks: &[(u32, u32)]) -> Result<(), Malformed> {
        let generations = self.coding.generations.len();
        self.link(id).ranks.resize(generations, 0);
        for &(generation, rank) in ranks {
            let size = self.coding.key().layout().blocks_of(generation).len();
            require!(
                size > 0 && rank as usize <= size,
                "rank {rank} in generation {generation}"
            );
            let link = self.link(id);
            let old = usize::from(std::mem::replace(
                &mut link.ranks[generation as usize],
                rank as u16,
            ));
            link.total_rank = link.total_rank + rank as usize - old;
            let progress = self.progress(generation);
            progress.supply = progress.supply + rank as usize - old;
            progress.finishers =
                progress.finishers + usize::from(rank as usize == size) - usize::from(old == size);
        }
        Ok(())
    }

    pub(super) fn on_retry(
        &mut self,
        id: PeerId,
        generation: u32,
        rank: u32,
    ) -> Result<(), Malformed> {
        self.on_ranks(id, &[(generation, rank)])?;
        let held = self.progress(generation).held.rank();
        self.link(id).novelty[generation as usize] = held as u16;
        Ok(())
    }

    pub(super) fn on_answer(
        &mut self,
        id: PeerId,
        offer: u32,
        answer: Answer,
        rank: u32,
    ) -> Result<(), Malformed> {
        let now = self.now;
        let link = self.link(id);
        let found = link
            .uploads
            .iter_mut()
            .find(|upload| upload.offer == offer && !upload.answered);
        let upload = found
            .ok_or_else(|| Malformed(format!("an answer to offer {offer}, which is not open")))?;
        upload.answered = true;
        let (generation, rank_then, recipe) =
            (upload.generation, upload.rank, upload.recipe.take());
        let waited = now - upload.offered_at;
        link.round_trip = Some(link.round_trip.map_or(waited, |least| least.min(waited)));
        link.progress_at = now;
        self.on_ranks(id, &[(generation, rank)])?;

        let held = self.progress(generation).held.rank();
        let link = self.link(id);
        let novelty = &mut link.novelty[generation as usize];
        match (answer, recipe) {
            (Answer::Accept, Some(recipe)) => {
                self.coding.making.push_back(now);
                self.run(Job::Recode(id, offer, recipe));
                return Ok(());
            }
            (Answer::Accept, None) => self.send_coded(id, Coded::Withdraw(offer)),
            // It could not use a random combination of the rows held at the time of the offer, so
            // it has them all. Only rows that came since can be new to it.
            (Answer::Decline, _) => *novelty = held.saturating_sub(rank_then) as u16,
            (Answer::Busy, _) => {
                *novelty = (*novelty + 1).min(held as u16);
                link.paused_until = now + BUSY_PAUSE;
            }
        }
        self.drop_upload(id, offer);
        Ok(())
    }

    pub(super) fn on_recoded(&mut self, id: PeerId, offer: u32, data: Option<Bytes>) {
        self.coding.making.pop_front();
        if !self.peers.contains_key(&id) {
            return;
        }
        let Some(mut data) = data else {
            self.send_coded(id, Coded::Withdraw(offer));
            return self.drop_upload(id, offer);
        };
        // Equal fragments, so that none is a packet of a few bytes.
        let size = data.len().div_ceil(data.len().div_ceil(BLOCK + BLOCK / 16));
        while !data.is_empty() {
            let data = data.split_to(size.min(data.len()));
            self.send_coded(id, Coded::Fragment { id: offer, data });
        }
    }

    pub(super) fn on_fragment_sent(&mut self, id: PeerId, offer: u32, bytes: usize) {
        let Some(link) = self.peers.get_mut(&id).and_then(|peer| peer.link.as_mut()) else {
            return;
        };
        link.rate.add(bytes, self.now);
        link.progress_at = self.now;
        let Some(at) = link.uploads.iter().position(|upload| upload.offer == offer) else {
            return;
        };
        link.uploads[at].unsent -= bytes;
        if link.uploads[at].unsent == 0 {
            link.chunk_time = Some(self.now - link.uploads.remove(at).offered_at);
            link.is_on_trial = false;
            self.stats.uploaded += self.torrent.piece_size(0) as u64;
        }
    }

    /// The rank here has grown, which may be news to all but the one who caused it.
    pub(super) fn note_novelty(&mut self, generation: u32, source: Option<PeerId>) {
        let held = self.progress(generation).held.rank() as u16;
        for (_, peer) in self.peers.iter_mut().filter(|(id, _)| Some(**id) != source) {
            if let Some(link) = &mut peer.link {
                link.novelty[generation as usize] =
                    (link.novelty[generation as usize] + 1).min(held);
            }
        }
    }

    /// A generation's coded rows are gone, so open offers must come from its pieces or not at all.
    pub(super) fn rebase_offers(&mut self, generation: u32, ruined: bool) {
        let blocks = self.progress(generation).held.blocks();
        let links = self
            .peers
            .values_mut()
            .filter_map(|peer| peer.link.as_mut());
        for upload in links
            .flat_map(|link| &mut link.uploads)
            .filter(|upload| upload.generation == generation)
        {
            let recipe = upload.recipe.take().filter(|_| !ruined);
            upload.recipe = recipe.map(|recipe| recipe.over_originals(blocks.clone()));
        }
    }

    pub(super) fn make_offers(&mut self) {
        while let Some(slots) = self.slots()
            && let Some((id, generation)) = self.next_offer(&slots)
        {
            let link = self.link(id);
            link.is_on_trial = slots.is_full() && link.chunk_time.is_none();
            (0..self.config.burst).for_each(|_| self.offer(id, generation));
        }
    }

    pub(super) fn link(&mut self, id: PeerId) -> &mut Link {
        self.peer(id)
            .link
            .as_mut()
            .expect("coding messages are dispatched only on a link")
    }

    fn next_offer(&mut self, slots: &Slots) -> Option<(PeerId, u32)> {
        let chunk_bytes = self.coding.key().layout().data_bytes();
        let reciprocate = !self.is_complete() && self.rng.gen_ratio(1, RECIPROCATE);
        let (mut candidates, sated) = (Vec::new(), self.sated_hosts());
        for (&id, peer) in &self.peers {
            let link = peer.link.as_ref();
            let Some(link) = link.filter(|link| slots.admit(link, peer.price)) else {
                continue;
            };
            let depth = 1 + link.chunks_in_round_trip(chunk_bytes, self.now) as usize;
            let full = link.uploads.len() >= depth.min(MAX_UNDER_WAY + 1 - self.config.burst);
            let is_further =
                link.uploads.is_empty() && sated.contains(&self.config.policy.host(&peer.remote));
            if full || is_further || peer.is_seed || self.now < link.paused_until {
                continue;
            }
            let Some((worth, generation)) = self.best_generation(link) else {
                continue;
            };
            let gives = if reciprocate {
                peer.download.get(self.now) as u64
            } else {
                0
            };
            // A seed does not favour the neediest. Its chunks are the only copies, and a newcomer is
            // the likeliest to leave before passing them on.
            let need = if self.is_complete() {
                0
            } else {
                link.total_rank
            };
            let order = (
                link.uploads.len(),
                worth,
                Reverse(gives),
                need,
                self.rng.r#gen::<u32>(),
            );
            candidates.push((peer.price, order, (id, generation)));
        }
        // The order rests on what neighbours say of themselves, so it only decides among equals.
        let lowest = candidates.iter().map(|it| it.0).reduce(f64::min)?;
        candidates.retain(|&(price, ..)| price <= lowest * TOLERANCE);
        let best = candidates.into_iter().min_by_key(|&(_, order, _)| order);
        best.map(|(.., choice)| choice)
    }

    /// The generation to offer a neighbour, and what that is worth.
    fn best_generation(&self, link: &Link) -> Option<(Worth, u32)> {
        let generations = self
            .coding
            .generations
            .iter()
            .enumerate()
            .take(link.ranks.len());
        let unfinished = generations
            .filter(|&(number, progress)| usize::from(link.ranks[number]) < progress.size());
        let candidates = unfinished
            .take(self.coding.window())
            .filter(|&(number, progress)| {
                link.novelty[number] > 0
                    && progress.held.rank() > 0
                    && link.hoped_rank(number) < progress.size()
            });
        let scored = candidates.map(|(number, progress)| {
            let share = |chunks: usize| 1024 * chunks / progress.size();
            let (worth, rarity) = match self.is_complete() {
                true if progress.finishers > 0 => (Worth::Useful, share(progress.sent)),
                true if progress.sent < progress.size() => (Worth::FirstCopy, 0),
                true => (Worth::Repair, share(progress.sent)),
                false if progress.fresh > 0 => (Worth::FirstCopy, 0),
                false if progress.held.rank() > link.hoped_rank(number) => {
                    (Worth::Useful, share(progress.supply))
                }
                false => (Worth::Doubtful, share(progress.supply)),
            };
            (worth, rarity, number as u32)
        });
        scored
            .min()
            .map(|(worth, _, generation)| (worth, generation))
    }

    fn offer(&mut self, id: PeerId, generation: u32) {
        let held = &self.coding.generations[generation as usize].held;
        let (rank, recipe) = (held.rank(), held.recode(self.coding.key(), &mut self.rng));
        let header = recipe.header().to_bytes().into();
        let (now, unsent) = (self.now, self.coding.key().layout().data_bytes());
        let progress = self.progress(generation);
        progress.sent += 1;
        progress.fresh = progress.fresh.saturating_sub(1);
        let link = self.link(id);
        if link.uploads.is_empty() {
            link.progress_at = now;
        }
        let offer = link.next_offer;
        link.next_offer = offer.wrapping_add(1);
        link.novelty[generation as usize] = link.novelty[generation as usize].saturating_sub(1);
        link.uploads.push(Upload {
            offer,
            generation,
            offered_at: now,
            rank,
            recipe: Some(recipe),
            answered: false,
            unsent,
        });
        self.send_coded(
            id,
            Coded::Offer {
                id: offer,
                generation,
                header,
            },
        );
    }

    fn drop_upload(&mut self, id: PeerId, offer: u32) {
        let uploads = &mut self.link(id).uploads;
        if let Some(at) = uploads.iter().position(|upload| upload.offer == offer) {
            let generation = uploads.remove(at).generation;
            self.progress(generation).sent -= 1;
        }
    }
}
