//! Receiving chunks: answering offers, gathering fragments and batching for the verifier.
//!
//! An offer is accepted if it is independent of the chunks that are held or on their way. That only
//! saves traffic, since the latter are unverified. A chunk that has arrived is tested against
//! verified chunks alone, so that a bad chunk can never cause a good one to be dropped.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use secbed_torrent_crypto::{Chunk, Header, Verdict};

use super::{Judgement, MAX_BANS, Output, PeerId, Remote, Swarm};
use crate::Malformed;
use crate::bencode::require;
use crate::wire::{Answer, Coded};

/// The most chunks that may be under way from one peer to another.
pub(super) const MAX_UNDER_WAY: usize = 32;
const BATCH: usize = 32;
const BATCH_WAIT: Duration = Duration::from_millis(100);
/// The bytes of chunks between acceptance and the disk, past which offers are put off.
const ROOM: usize = 16 << 20;
const MOST_CHUNKS: usize = 128;
/// For this long after a peer has withdrawn, delayed or dropped a chunk, its offers hold nothing up.
const PROBATION: Duration = Duration::from_secs(300);
/// A peer that makes this many offers without delivering a chunk is only costing rank tests.
const MAX_FRUITLESS: usize = 10_000;

/// An offer that was accepted, which its sender now owes. It lasts until the chunk is verified.
pub(super) struct Promise {
    pub sender: PeerId,
    pub remote: Remote,
    pub offer: u32,
    pub header: Header,
    stage: Stage,
    /// When it was accepted, or later when it arrived.
    pub since: Instant,
    /// Not counted on, as it is late or its sender is not reliable.
    pub overdue: bool,
}

enum Stage {
    Arriving(Vec<u8>),
    Waiting(Chunk),
    Verifying,
}

impl Promise {
    pub fn is_awaited(&self, from: PeerId) -> bool {
        self.sender == from && self.is_arriving()
    }

    /// The bytes that have come of a chunk that is arriving.
    pub fn received(&self) -> usize {
        match &self.stage {
            Stage::Arriving(data) => data.len(),
            _ => 0,
        }
    }

    pub fn is_arriving(&self) -> bool {
        matches!(self.stage, Stage::Arriving(_))
    }

    fn is_waiting(&self) -> bool {
        matches!(self.stage, Stage::Waiting(_))
    }

    fn is_verifying(&self) -> bool {
        matches!(self.stage, Stage::Verifying)
    }
}

impl Swarm {
    pub(super) fn on_offer(
        &mut self,
        id: PeerId,
        offer: u32,
        generation: u32,
        header: &[u8],
    ) -> Result<(), Malformed> {
        let header = Header::parse(self.coding.key().layout(), generation, header)?;
        let awaited: Vec<&Promise> = self
            .coding
            .promises
            .iter()
            .filter(|promise| promise.is_awaited(id))
            .collect();
        require!(
            awaited.len() < MAX_UNDER_WAY,
            "more than {MAX_UNDER_WAY} chunks under way"
        );
        require!(
            awaited.iter().all(|promise| promise.offer != offer),
            "offer {offer} is made twice"
        );
        let remote = self.peers[&id].remote;
        let reliable = self.is_reliable(id, generation);
        let room = self.may_owe_more(&remote)
            && match reliable {
                true => awaited.iter().all(|promise| !promise.overdue),
                false => awaited.is_empty() && self.overdue().count() < self.room(),
            };
        let answer = match room && self.has_room(generation, awaited.len()) {
            true => self.weigh(&header, reliable),
            false => Answer::Busy,
        };
        let now = self.now;
        let link = self.link(id);
        if room && answer == Answer::Busy {
            link.put_off_at = Some(now);
        }
        link.fruitless += usize::from(answer != Answer::Busy);
        require!(
            link.fruitless < MAX_FRUITLESS,
            "{MAX_FRUITLESS} offers without a chunk"
        );
        match answer {
            Answer::Accept => {
                self.stats.accepted += 1;

                let stage = Stage::Arriving(Vec::new());
                self.coding.promises.push(Promise {
                    sender: id,
                    remote,
                    offer,
                    header,
                    stage,
                    since: self.now,
                    overdue: !reliable,
                });
                self.coding.note_change(generation);
            }
            Answer::Decline => self.stats.declined += 1,
            Answer::Busy => {}
        }
        self.send_coded(
            id,
            Coded::Answer {
                id: offer,
                answer,
                rank: self.expected_rank(generation),
            },
        );
        Ok(())
    }

    pub(super) fn on_fragment(
        &mut self,
        id: PeerId,
        offer: u32,
        fragment: &[u8],
    ) -> Result<(), Malformed> {
        let (now, layout) = (self.now, *self.coding.key().layout());
        let peer = self.peer(id);
        peer.download.add(fragment.len(), now);
        peer.delivered_at = now;
        let coding = &mut self.coding;
        let found = coding
            .promises
            .iter()
            .position(|promise| promise.is_awaited(id) && promise.offer == offer);
        let at = found
            .ok_or_else(|| Malformed(format!("data for offer {offer}, which was not accepted")))?;
        let promise = &mut coding.promises[at];
        let Stage::Arriving(data) = &mut promise.stage else {
            return Ok(());
        };
        data.reserve_exact(layout.data_bytes() - data.len());
        data.extend_from_slice(fragment);
        if data.len() < layout.data_bytes() {
            return Ok(());
        }
        let chunk = Chunk::parse(&layout, promise.header.clone(), data)?;
        let generation = promise.header.generation();
        let took = now - promise.since;
        if !promise.overdue {
            coding.delivery_time = (coding.delivery_time * 7 + took) / 8;
        }
        self.stats.downloaded += self.torrent.piece_size(0) as u64;
        if coding.generations[generation as usize]
            .held
            .is_innovative(&promise.header)
        {
            (promise.stage, promise.since) = (Stage::Waiting(chunk), now);
            self.link(id).fruitless = 0;
        } else {
            self.stats.useless += 1;
            let Promise { remote, header, .. } = coding.promises.remove(at);
            self.judge(Judgement::UselessChunk(remote.address, header));
            self.recount(generation);
        }
        self.link(id).delivery_time = Some(took);
        Ok(())
    }

    /// When the oldest waiting chunk has waited long enough, if the verifier is free.
    pub(super) fn batch_deadline(&self) -> Option<Instant> {
        let promises = &self.coding.promises;
        let oldest = promises
            .iter()
            .filter(|promise| promise.is_waiting())
            .map(|promise| promise.since)
            .min()?;
        (!promises.iter().any(Promise::is_verifying)).then_some(oldest + BATCH_WAIT)
    }

    pub(super) fn start_batch(&mut self) {
        let Some(deadline) = self.batch_deadline() else {
            return;
        };
        let promises = &mut self.coding.promises;
        let waiting = promises
            .iter()
            .filter(|promise| promise.is_waiting())
            .count();
        if waiting < BATCH && self.now < deadline && promises.iter().any(Promise::is_arriving) {
            return;
        }
        let mut batch = Vec::with_capacity(waiting);
        for promise in promises.iter_mut().filter(|promise| promise.is_waiting()) {
            if let Stage::Waiting(chunk) = std::mem::replace(&mut promise.stage, Stage::Verifying) {
                batch.push((promise.sender, chunk));
            }
        }
        self.stats.batches += 1;
        self.outputs.push_back(Output::Verify(batch));
    }

    pub(super) fn on_verdict(&mut self, verdict: Verdict) {
        let batch: Vec<Promise> = self
            .coding
            .promises
            .extract_if(.., |promise| promise.is_verifying())
            .collect();
        for (sender, chunk) in verdict.verified {
            self.add_chunk(sender, chunk);
        }
        let (mut touched, mut lost) = (BTreeSet::new(), BTreeSet::new());
        for promise in batch {
            self.examine(&promise.remote);
            touched.insert(promise.header.generation());
            if verdict.polluters.contains(&promise.sender) {
                self.stats.polluted += 1;
                lost.insert(promise.header.generation());
                self.judge(Judgement::BadChunk(promise.remote.address, promise.header));
                self.ban(promise.remote);
            } else {
                self.judge(Judgement::GoodChunk(promise.remote.address, promise.header));
            }
        }
        self.break_promises(|promise| verdict.polluters.contains(&promise.sender));
        for generation in touched {
            match lost.contains(&generation) {
                true => self.ask_again(generation),
                false => self.recount(generation),
            }
        }
    }

    pub(super) fn break_promises(&mut self, broken: impl Fn(&Promise) -> bool) {
        let promises: Vec<Promise> = self
            .coding
            .promises
            .extract_if(.., |promise| broken(promise))
            .collect();
        let mut generations = BTreeSet::new();
        for promise in promises {
            self.put_on_probation(promise.remote);
            // An overdue chunk was not counted on, so no offer was declined for its sake.
            generations.extend((!promise.overdue).then_some(promise.header.generation()));
        }
        generations
            .into_iter()
            .for_each(|generation| self.ask_again(generation));
    }

    /// Works out anew what a generation will span when its accepted chunks have come.
    pub(super) fn recount(&mut self, generation: u32) {
        let progress = &mut self.coding.generations[generation as usize];
        progress.expected = None;
        for Promise {
            header, overdue, ..
        } in &self.coding.promises
        {
            if header.generation() == generation && !overdue && !progress.held.is_full() {
                progress
                    .expected
                    .get_or_insert_with(|| progress.held.span())
                    .insert(header.coefficients());
            }
        }
    }

    pub(super) fn put_on_probation(&mut self, remote: Remote) {
        let probation = &mut self.coding.probation;
        probation.retain(|(other, _)| !other.is_same_host(&remote));
        probation.push_back((remote, self.now + PROBATION));
        if probation.len() > MAX_BANS {
            probation.pop_front();
        }
    }

    pub(super) fn overdue(&self) -> impl Iterator<Item = &Promise> {
        self.coding
            .promises
            .iter()
            .filter(|promise| promise.overdue)
    }

    /// How many chunks may be between acceptance and the disk.
    pub(super) fn room(&self) -> usize {
        (ROOM / self.coding.key().layout().data_bytes()).clamp(8, MOST_CHUNKS)
    }

    /// Half of the room is kept for senders' first chunks, so that a few cannot take it all.
    fn has_room(&self, generation: u32, from_sender: usize) -> bool {
        let (coding, chunks) = (&self.coding, self.room());
        let taken = coding
            .promises
            .iter()
            .filter(|promise| !promise.overdue)
            .count()
            + self.unstored;
        let progress = &coding.generations[generation as usize];
        let opens = !progress.is_open() && !progress.held.is_full();
        let open = || {
            coding
                .generations
                .iter()
                .filter(|progress| progress.is_open())
                .count()
        };
        // The earliest generation is always welcome, or later ones that nobody finishes could shut it out.
        let earliest = || {
            coding.generations[..generation as usize]
                .iter()
                .all(|earlier| earlier.held.is_full())
        };
        taken < if from_sender == 0 { chunks } else { chunks / 2 }
            && (!opens || open() < 2 * coding.window() || earliest())
    }

    fn weigh(&mut self, header: &Header, count_on_it: bool) -> Answer {
        let progress = self.progress(header.generation());
        if progress.expected_rank() == progress.size() {
            return Answer::Decline;
        }
        let counting = progress.expected.is_some();
        let expected = progress
            .expected
            .get_or_insert_with(|| progress.held.span());
        let innovative = match count_on_it {
            true => expected.insert(header.coefficients()),
            false => !expected.contains(header.coefficients()),
        };
        progress
            .expected
            .take_if(|_| !(counting || innovative && count_on_it));
        if self.config.policy.wants(innovative) {
            Answer::Accept
        } else {
            Answer::Decline
        }
    }
}
