//! One peer's part in a swarm, as a state machine that is given time and randomness.
//!
//! With stock clients it trades plain pieces: `download` picks them and `upload` chokes and serves.
//! With peers that code, `offers` sends chunks, `intake` receives them and `coding` holds them.
//! `slots` limits how many are sent at once, and `overdue` gives up on slow senders.
//! `ledger` keeps what each host takes and gives, and `policy` has the judgements of neighbours.
//! `metadata` serves peers that have only a magnet link.
//!
//! `tests` has what one peer accepts and refuses. Whole swarms are tested in the lab crate's `simulation`.

mod bans;
mod coding;
mod download;
mod events;
mod intake;
mod ledger;
mod metadata;
mod offers;
mod overdue;
mod peer;
mod pipeline;
mod policy;
mod slots;
#[cfg(test)]
mod tests;
mod upload;
mod view;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use bans::Bans;
use bans::MAX_BANS;
use bytes::Bytes;
use coding::Coding;
use download::Partial;
pub use events::{Endpoint, Job, Judgement, Outcome, Output, PeerId, Reason, Remote, Stats};
use ledger::Ledger;
use peer::Peer;
pub use policy::{Host, Policy, Wary};
use rand::SeedableRng;
use rand::rngs::StdRng;
pub use view::{Neighbour, PieceState};

use crate::bencode::require;
use crate::wire::{CODED_ID, Coded, Extensions, MAX_REQUESTS, METADATA_ID, Message, Metadata};
use crate::{Bitfield, Malformed, Metainfo};

/// The most connections.
pub const MAX_PEERS: usize = 128;
/// Leaves room for a few peers behind one NAT.
pub const MAX_FROM_HOST: usize = 8;
pub(crate) const TICK: Duration = Duration::from_millis(250);
/// BEP 3 has keep-alives every two minutes.
pub(crate) const SILENCE: Duration = Duration::from_secs(150);
/// A peer that owes data and sends none for this long is dropped.
const SNUB: Duration = Duration::from_secs(60);
/// A download that gets nothing for this long needs other neighbours.
const STARVATION: Duration = Duration::from_secs(60);

/// How a peer behaves.
#[derive(Clone, Copy)]
pub struct Config {
    /// Its name in handshakes.
    pub peer_id: [u8; 20],
    /// Whether it codes, where the torrent and the other end allow.
    pub coding: bool,
    /// How many chunks it offers a neighbour at a time. At least 1.
    pub burst: usize,
    /// Seeds its choices and its recoding weights, neither of which is secret.
    pub seed: u64,
    /// How it judges its neighbours.
    pub policy: &'static dyn Policy,
}

/// After each `handle_*` call, drain [`Swarm::poll_output`] and note [`Endpoint::poll_timeout`].
pub struct Swarm {
    torrent: Arc<Metainfo>,
    config: Config,
    rng: StdRng,
    now: Instant,
    next_tick: Instant,
    next_rechoke: Instant,
    peers: BTreeMap<PeerId, Peer>,
    outputs: VecDeque<Output>,

    have: Bitfield,
    /// How many neighbours have each piece.
    availability: Vec<u16>,
    partials: BTreeMap<usize, Partial>,
    /// Blocks and chunks that wait for the disk.
    unstored: usize,
    coding: Coding,

    ledger: Ledger,
    bans: Bans,
    examined: BTreeSet<IpAddr>,
    stats: Stats,
    /// [`Stats::downloaded`] at the last tick that found it grown, and the time of that tick.
    last_growth: (u64, Instant),
}

impl Endpoint for Swarm {
    fn handle_connected(&mut self, id: PeerId, remote: Remote, extensions: bool, now: Instant) {
        self.charge_until(now);
        if let Err(reason) = self.admit(&remote) {
            return self.outputs.push_back(Output::Close(id, reason));
        }
        let peer = Peer::new(remote, self.torrent.pieces(), self.price(&remote), now);
        self.peers.insert(id, peer);
        // Or a host that connects anew after each tick would never wait.
        self.share_with_coders();
        if self.have.count() > 0 {
            self.send(
                id,
                Message::Bitfield(Bytes::copy_from_slice(self.have.as_bytes())),
            );
        }
        if extensions {
            let coded = self.coding.key.is_some().then_some(CODED_ID);
            let metadata_size = self.metadata_on_offer();
            let ours = Extensions {
                coded,
                metadata: metadata_size.and(Some(METADATA_ID)),
                metadata_size,
                requests: Some(MAX_REQUESTS),
            };
            self.send(id, Message::Extensions(ours));
        }
    }

    fn handle_message(&mut self, id: PeerId, message: Message, now: Instant) {
        self.charge_until(now);
        let Some(peer) = self.peers.get_mut(&id) else {
            return;
        };
        peer.heard_at = now;
        if let Err(cause) = self.dispatch(id, message) {
            self.close(id, cause.into());
        }
        if self.is_complete() && self.peers.get(&id).is_some_and(|peer| peer.is_seed) {
            self.close(id, Reason::BothSeeds);
        }
        self.advance();
    }

    fn handle_sent(&mut self, id: PeerId, message: &Message, now: Instant) {
        self.charge_until(now);
        match message {
            Message::Piece(_, data) => self.on_block_sent(id, data.len()),
            Message::Coded(_, Coded::Fragment { id: offer, data }) => {
                self.on_fragment_sent(id, *offer, data.len())
            }
            _ => {}
        }
        self.advance();
    }

    fn handle_closed(&mut self, id: PeerId, now: Instant) {
        self.charge_until(now);
        self.forget(id);
        self.advance();
    }

    fn handle_timeout(&mut self, now: Instant) {
        self.charge_until(now);
        if now >= self.next_tick {
            self.settle_accounts(now - self.next_tick + TICK);
            self.next_tick = now + TICK;
            if self.last_growth.0 != self.stats.downloaded {
                self.last_growth = (self.stats.downloaded, now);
            }
            self.drop_silent_peers();
            self.give_up_on_overdue();
            self.announce_ranks();
            self.unchoke();
            self.share_with_coders();
            self.request_from_all();
        }
        self.advance();
    }

    fn poll_timeout(&self) -> Instant {
        self.batch_deadline()
            .map_or(self.next_tick, |deadline| deadline.min(self.next_tick))
    }

    fn is_starved(&self) -> bool {
        !self.is_complete() && self.now - self.last_growth.1 > STARVATION
    }

    fn is_banned(&self, address: SocketAddr) -> bool {
        self.bans.covers_address(address)
    }
}

impl Swarm {
    /// A peer that holds the pieces in `have`.
    pub fn new(torrent: Arc<Metainfo>, config: Config, have: &Bitfield, now: Instant) -> Self {
        let mut swarm = Self {
            config,
            rng: StdRng::seed_from_u64(config.seed),
            now,
            next_tick: now + TICK,
            next_rechoke: now + upload::RECHOKE,
            peers: BTreeMap::new(),
            outputs: VecDeque::new(),
            have: Bitfield::new(torrent.pieces()),
            availability: vec![0; torrent.pieces()],
            partials: BTreeMap::new(),
            unstored: 0,
            coding: Coding::new(torrent.info.key.clone().filter(|_| config.coding), now),
            ledger: Ledger::new(),
            bans: Bans::default(),
            examined: BTreeSet::new(),
            stats: Stats::default(),
            last_growth: (0, now),
            torrent,
        };
        have.iter().for_each(|piece| swarm.gain_piece(piece));
        swarm
    }

    /// Takes the result of a job or a batch.
    pub fn handle_outcome(&mut self, outcome: Outcome, now: Instant) {
        self.charge_until(now);
        match outcome {
            Outcome::Read(id, block, data) => self.send(id, Message::Piece(block, data)),
            Outcome::Stored => self.on_stored(),
            Outcome::Checked(piece, good) => self.on_checked(piece, good),
            Outcome::Recoded(id, offer, data) => self.on_recoded(id, offer, data),
            Outcome::Decoded(generation, good) => self.on_decoded(generation, &good),
            Outcome::Verdict(verdict) => self.on_verdict(verdict),
        }
        self.advance();
    }

    /// The next thing to do.
    pub fn poll_output(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    /// Whether every piece is held and has its hash.
    pub fn is_complete(&self) -> bool {
        self.have.is_full()
    }

    /// Whether pieces are missing that only new neighbours can bring.
    pub fn is_stranded(&self) -> bool {
        self.is_starved() || (!self.is_complete() && self.peers.is_empty())
    }

    /// The number of neighbours.
    pub fn peers(&self) -> usize {
        self.peers.len()
    }

    /// Totals since the start.
    pub fn stats(&self) -> Stats {
        Stats {
            undecoded: self.undecoded_rows() * self.torrent.piece_size(0) as u64,
            ..self.stats
        }
    }

    /// [`Stats::ruined`], without the cost of the other totals.
    pub fn ruined(&self) -> u64 {
        self.stats.ruined
    }

    /// The peers that sent bad data.
    pub fn bans(&self) -> impl Iterator<Item = &Remote> {
        self.bans.iter()
    }

    /// The hosts whose chunks or pieces have been checked, up to as many as can be banned.
    pub fn examined(&self) -> &BTreeSet<IpAddr> {
        &self.examined
    }

    /// Takes the bans of a [`Fetch`](crate::fetch::Fetch), before any connection.
    pub(crate) fn inherit(&mut self, bans: Bans) {
        self.bans = bans;
    }

    fn admit(&mut self, remote: &Remote) -> Result<(), Reason> {
        // Anyone can claim an id, so it identifies a peer only together with the host.
        let same = |other: &Remote| {
            other.peer_id == remote.peer_id && other.address.ip() == remote.address.ip()
        };
        if remote.peer_id == self.config.peer_id {
            return Err(Reason::Itself);
        }
        if self.bans.covers(remote) {
            return Err(Reason::Banned);
        }
        if let Some((&id, old)) = self.peers.iter().find(|(_, peer)| same(&peer.remote)) {
            // When two peers dial each other, both keep the connection that the lower id opened.
            if old.remote.dialled == remote.dialled
                || remote.dialled != (self.config.peer_id < remote.peer_id)
            {
                return Err(Reason::Duplicate);
            }
            self.close(id, Reason::Duplicate);
        }
        let from_host = self
            .peers
            .values()
            .filter(|peer| peer.remote.is_same_host(remote));
        if self.peers.len() >= MAX_PEERS || from_host.count() >= MAX_FROM_HOST {
            Err(Reason::Full)
        } else {
            Ok(())
        }
    }

    fn dispatch(&mut self, id: PeerId, message: Message) -> Result<(), Malformed> {
        let pieces = self.torrent.pieces();
        match message {
            Message::KeepAlive => {}
            Message::Choke(choked) => self.on_choke(id, choked),
            Message::Interested(interested) => self.on_interested(id, interested),
            Message::Have(piece) => {
                require!((piece as usize) < pieces, "there is no piece {piece}");
                self.on_pieces(id, [piece as usize]);
            }
            Message::Bitfield(bits) => self.on_pieces(id, Bitfield::parse(&bits, pieces)?.iter()),
            Message::Request(block) => self.on_request(id, block)?,
            Message::Piece(block, data) => self.on_block(id, block, data),
            Message::Cancel(block) => self.peer(id).requests.retain(|&waiting| waiting != block),
            Message::Metadata(_, Metadata::Request(piece)) => self.on_metadata_request(id, piece),
            Message::Metadata(..) => {}
            Message::Extensions(Extensions {
                coded,
                metadata,
                requests,
                ..
            }) => {
                if let Some(number) = metadata {
                    self.note_asker(id, number);
                }
                let peer = self.peer(id);
                peer.pipeline.limit = requests.unwrap_or(peer.pipeline.limit).max(1);
                if let Some(number) = coded {
                    self.open_link(id, number);
                }
            }
            Message::Coded(_, message) => {
                require!(
                    self.peer(id).link.is_some(),
                    "a coding message without the extension"
                );
                self.dispatch_coded(id, message)?;
            }
        }
        Ok(())
    }

    fn dispatch_coded(&mut self, id: PeerId, message: Coded) -> Result<(), Malformed> {
        match message {
            Coded::Ranks(ranks) => self.on_ranks(id, &ranks)?,
            Coded::Offer {
                id: offer,
                generation,
                header,
            } => self.on_offer(id, offer, generation, &header)?,
            Coded::Answer {
                id: offer,
                answer,
                rank,
            } => self.on_answer(id, offer, answer, rank)?,
            Coded::Fragment { id: offer, data } => self.on_fragment(id, offer, &data)?,
            Coded::Withdraw(offer) => {
                self.break_promises(|promise| promise.is_awaited(id) && promise.offer == offer)
            }
            Coded::Retry { generation, rank } => self.on_retry(id, generation, rank)?,
            Coded::Done => self.peer(id).is_seed = true,
        }
        Ok(())
    }

    fn advance(&mut self) {
        if self.coding.key.is_some() {
            self.start_batch();
            self.make_offers();
        }
    }

    /// Records a piece that has its hash, and tells the neighbours.
    fn gain_piece(&mut self, piece: usize) {
        if !self.have.insert(piece) {
            return;
        }
        self.stats.held += self.torrent.piece_size(piece) as u64;
        self.add_original(piece);
        for id in self.ids() {
            let peer = self.peer(id);
            peer.wanted -= usize::from(peer.pieces.has(piece));
            if peer.link.is_none() {
                self.send(id, Message::Have(piece as u32));
                self.update_interest(id);
            }
            if self.is_complete() {
                self.send_coded(id, Coded::Done);
                if self.peer(id).is_seed {
                    self.close(id, Reason::BothSeeds);
                }
            }
        }
    }

    fn drop_silent_peers(&mut self) {
        let now = self.now;
        for id in self.ids() {
            let awaited = self
                .coding
                .promises
                .iter()
                .any(|promise| promise.is_awaited(id));
            let peer = self.peer(id);
            if !awaited && peer.pipeline.is_empty() {
                peer.delivered_at = now;
            }
            let stuck = peer
                .link
                .as_ref()
                .is_some_and(|link| link.stalled_for(now) > SNUB);
            if stuck || now - peer.heard_at > SILENCE || now - peer.delivered_at > SNUB {
                self.close(id, Reason::Silent);
            }
        }
    }

    fn examine(&mut self, remote: &Remote) {
        if self.examined.len() < MAX_BANS {
            self.examined.insert(remote.address.ip());
        }
    }

    /// The sender may have reconnected since, so this goes by who it is, not by connection.
    fn ban(&mut self, remote: Remote) {
        if self.bans.add(remote, self.config.policy.host(&remote)) {
            self.judge(Judgement::Banned(remote.address));
        }
        for id in self.ids() {
            if self.bans.covers(&self.peers[&id].remote) {
                self.close(id, Reason::Banned);
            }
        }
    }

    fn judge(&mut self, judgement: Judgement) {
        self.outputs.push_back(Output::Judged(judgement));
    }

    fn close(&mut self, id: PeerId, reason: Reason) {
        self.forget(id);
        self.outputs.push_back(Output::Close(id, reason));
    }

    fn forget(&mut self, id: PeerId) {
        let Some(mut peer) = self.peers.remove(&id) else {
            return;
        };
        peer.pieces
            .iter()
            .for_each(|piece| self.availability[piece] -= 1);
        self.release(id, &peer.pipeline.remove(|_| true));
        self.break_promises(|promise| promise.is_awaited(id));
        if let Some(link) = peer.link {
            self.close_link(&link);
        }
    }

    fn send(&mut self, id: PeerId, message: Message) {
        if self.peers.contains_key(&id) {
            self.outputs.push_back(Output::Send(id, message));
        }
    }

    fn send_coded(&mut self, id: PeerId, message: Coded) {
        if let Some(link) = self.peers.get(&id).and_then(|peer| peer.link.as_ref()) {
            self.send(id, Message::Coded(link.number, message));
        }
    }

    fn run(&mut self, job: Job) {
        self.unstored += usize::from(matches!(job, Job::Write(..) | Job::Keep(..)));
        self.outputs.push_back(Output::Job(job));
    }

    fn ids(&self) -> Vec<PeerId> {
        self.peers.keys().copied().collect()
    }

    fn peer(&mut self, id: PeerId) -> &mut Peer {
        self.peers
            .get_mut(&id)
            .expect("handlers look a connection up before they act on it")
    }
}
