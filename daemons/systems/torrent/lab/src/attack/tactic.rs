//! What an attacker says on one connection. It never breaks the protocol, which would only end that.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use bytes::Bytes;
use rand::seq::SliceRandom;
use secbed_torrent_crypto::{Kernel, Layout};
use secbed_torrent_protocol::Bitfield;
use secbed_torrent_protocol::wire::{Answer, BLOCK, Block, CODED_ID, Coded, Extensions, Message};

use crate::bench::Sample;

/// With a pulse's delay, just short of the 2 s after which a silent neighbour loses its upload slot.
const SQUAT: Duration = Duration::from_millis(1600);
/// The most chunks that a peer lets one connection owe.
const MAX_OWED: usize = 32;
/// A byte this often keeps a connection from counting as silent.
const DRIP: Duration = Duration::from_secs(1);
const REQUESTS: usize = 16;

/// The values of the role's option `attack`.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Attack {
    /// Promise chunks and pieces and send none, and hold upload slots without taking data
    Stall,
    /// Send half of a valid chunk and drip the rest, and accept chunks as late as may be
    Drip,
    /// Claim to hold nothing so as to be served first, or a whole generation so that it seems common
    Lie,
    /// Offer the same valid chunks again and again, on all connections at once
    Replay,
    /// Send bad chunks, and come back under a new peer ID and port after each ban
    Return,
    /// Request plain pieces without end, and give none
    Barter,
}

/// What an attacker has achieved, over all its connections.
#[derive(Debug, Default)]
pub struct Tally {
    /// The bytes of chunks and pieces that it was sent.
    pub taken: usize,
    /// The offers of its that were accepted, and the blocks that it was asked for.
    pub owed: usize,
    /// The connections on which a peer accepted an offer after it had hung up on a bad chunk.
    pub returns: usize,
}

/// One connection. Send what [`Tactic::drain`] gives after each `handle_*` call.
pub struct Tactic {
    attack: Attack,
    identity: usize,
    pulses: usize,
    was_caught: bool,
    has_polluted: bool,
    is_accepted: bool,
    /// Known from the first pulse on, as is the size of a piece that can be asked for whole.
    layout: Option<(Layout, usize)>,
    /// Its own offers that are open or owed.
    offers: BTreeMap<u32, Offer>,
    next_offer: u32,
    dripped_at: Option<Instant>,
    /// The victim's offers and their generations, each with when to answer it.
    unanswered: VecDeque<(Instant, u32, u32)>,
    bitfield: Bytes,
    pieces: Vec<u32>,
    /// Absent while it is choked.
    requested: Option<usize>,
    output: Vec<Message>,
}

struct Offer {
    unsent: Bytes,
    is_accepted: bool,
}

impl Tactic {
    /// `identity` numbers a host's connections to one peer. `was_caught` says that the last one
    /// with this number ended after a bad chunk.
    pub fn new(attack: Attack, identity: usize, was_caught: bool) -> Self {
        Self {
            attack,
            identity,
            pulses: 0,
            was_caught,
            has_polluted: false,
            is_accepted: false,
            layout: None,
            offers: BTreeMap::new(),
            next_offer: 0,
            dripped_at: None,
            unanswered: VecDeque::new(),
            bitfield: Bytes::new(),
            pieces: Vec::new(),
            requested: None,
            output: Vec::new(),
        }
    }

    /// Whether this connection or an earlier one has sent a bad chunk.
    pub fn has_polluted(&self) -> bool {
        self.has_polluted || self.was_caught
    }

    /// What there is to send.
    pub fn drain(&mut self) -> impl Iterator<Item = Message> {
        self.output.drain(..)
    }

    /// Acts unprompted. Call it every [`PULSE`](super::PULSE).
    pub fn handle_pulse(&mut self, file: &mut Sample, now: Instant) {
        // A host whose identities all asked at once would shut its accomplices out of the slots.
        self.pulses += 1;
        if self.attack == Attack::Barter && self.pulses <= self.identity {
            return;
        }
        let layout = *file.key.layout();
        if self.layout.replace((layout, file.block)).is_none() {
            self.greet(&layout);
        }
        if self.is_plain() {
            let held = Bitfield::parse(&std::mem::take(&mut self.bitfield), layout.blocks());
            let held = held.iter().flat_map(Bitfield::iter);
            self.pieces.extend(held.map(|piece| piece as u32));
            return self.request();
        }
        self.answer(now);
        if self.attack == Attack::Drip && self.dripped_at.is_none_or(|at| now - at >= DRIP) {
            self.dripped_at = Some(now);
            self.drip();
        }
        let (most, in_a_pulse) = match self.attack {
            Attack::Stall | Attack::Return => (MAX_OWED, 4),
            Attack::Drip => (layout.generations().min(MAX_OWED), 1),
            Attack::Replay => (1, 1),
            Attack::Lie | Attack::Barter => (0, 0),
        };
        for _ in 0..in_a_pulse.min(most - self.offers.len()) {
            self.offer(file);
        }
    }

    /// Takes a message from the victim.
    pub fn handle_message(&mut self, message: Message, tally: &mut Tally, now: Instant) {
        match message {
            Message::Coded(_, Coded::Offer { id, generation, .. }) => {
                let squats = matches!(self.attack, Attack::Stall | Attack::Drip);
                let due = if squats { now + SQUAT } else { now };
                self.unanswered.push_back((due, id, generation));
                self.answer(now);
            }
            Message::Coded(_, Coded::Answer { id, answer, .. }) => match answer {
                Answer::Accept => self.on_accepted(id, tally),
                Answer::Decline | Answer::Busy => drop(self.offers.remove(&id)),
            },
            Message::Coded(_, Coded::Fragment { data, .. }) => tally.taken += data.len(),
            Message::Bitfield(bits) => self.bitfield = bits,
            Message::Have(piece) => self.pieces.push(piece),
            Message::Choke(choked) => self.requested = (!choked).then_some(0),
            Message::Request(_) => tally.owed += 1,
            Message::Piece(_, data) => {
                tally.taken += data.len();
                self.requested = self.requested.map(|count| count.saturating_sub(1));
                self.request();
            }
            _ => {}
        }
    }

    /// A staller goes for the plain pieces' requests and slots too.
    fn is_plain(&self) -> bool {
        self.attack == Attack::Barter || (self.attack == Attack::Stall && self.identity >= 6)
    }

    fn greet(&mut self, layout: &Layout) {
        if self.is_plain() {
            if self.attack == Attack::Stall {
                // With every piece it would be a seed, on which a seed hangs up.
                let claims = (1..layout.blocks() as u32).map(Message::Have);
                self.output.extend(claims.chain([Message::Choke(false)]));
            }
            return self.output.push(Message::Interested(true));
        }
        self.output.push(Message::Extensions(Extensions {
            coded: Some(CODED_ID),
            ..Extensions::default()
        }));
        // Without its ranks, a peer offers it nothing.
        if !matches!(self.attack, Attack::Replay | Attack::Return) {
            self.send(Coded::Ranks(vec![(0, self.claimed_rank(0))]));
        }
    }

    /// A seed puts off the first copy of a generation that some neighbour says it has finished.
    fn claimed_rank(&self, generation: u32) -> u32 {
        let boasts = self.attack == Attack::Lie && self.identity == 0 && generation == 0;
        let layout = self.layout.filter(|_| boasts);
        layout.map_or(0, |(layout, _)| layout.generation_size() as u32)
    }

    fn answer(&mut self, now: Instant) {
        while let Some((_, id, generation)) = self.unanswered.pop_front_if(|it| it.0 <= now) {
            let answer = match self.attack {
                Attack::Stall => Answer::Busy,
                _ => Answer::Accept,
            };
            let rank = self.claimed_rank(generation);
            self.send(Coded::Answer { id, answer, rank });
            // Otherwise the victim would stop once it had sent all that it holds.
            self.send(Coded::Retry { generation, rank });
        }
    }

    /// Offers go round the generations, since one missing chunk keeps a whole one from decoding.
    fn offer(&mut self, file: &mut Sample) {
        let id = self.next_offer;
        self.next_offer += 1;
        let generation = id % file.key.layout().generations() as u32;
        let recipe = match self.attack {
            Attack::Replay => file.fixed_recipe(generation),
            _ => file.recipe(generation),
        };
        let header = recipe.header().to_bytes().into();
        let unsent = match self.attack {
            Attack::Stall => Vec::new(),
            Attack::Return => vec![0; file.key.layout().data_bytes()],
            _ => (file.make(recipe, Kernel::best()))
                .expect("the file is in memory")
                .data_bytes(),
        };
        let offer = Offer {
            unsent: unsent.into(),
            is_accepted: false,
        };
        self.offers.insert(id, offer);
        self.send(Coded::Offer {
            id,
            generation,
            header,
        });
    }

    fn on_accepted(&mut self, id: u32, tally: &mut Tally) {
        let Some(offer) = self.offers.get_mut(&id) else {
            return;
        };
        offer.is_accepted = true;
        let size = offer.unsent.len();
        let is_first = !std::mem::replace(&mut self.is_accepted, true);
        tally.owed += 1;
        tally.returns += usize::from(is_first && self.was_caught);
        match self.attack {
            // A peer waits twice as long for a chunk of which half has come.
            Attack::Drip => self.send_part(id, size / 2),
            // A peer does not count on a host that has withdrawn an offer, and so accepts the same
            // chunk on each of its connections until one has delivered it.
            Attack::Replay if is_first => {
                self.offers.remove(&id);
                self.send(Coded::Withdraw(id));
            }
            Attack::Replay | Attack::Return => {
                self.has_polluted = self.attack == Attack::Return;
                self.send_part(id, size);
            }
            _ => {}
        }
    }

    fn drip(&mut self) {
        let owed = self.offers.iter().filter(|(_, offer)| offer.is_accepted);
        for id in Vec::from_iter(owed.map(|(&id, _)| id)) {
            self.send_part(id, 1);
        }
    }

    fn send_part(&mut self, id: u32, bytes: usize) {
        let Some(Offer { unsent, .. }) = self.offers.get_mut(&id) else {
            return;
        };
        let part = unsent.split_to(bytes.min(unsent.len()));
        if unsent.is_empty() {
            self.offers.remove(&id);
        }
        for fragment in part.chunks(BLOCK) {
            let data = part.slice_ref(fragment);
            self.send(Coded::Fragment { id, data });
        }
    }

    fn request(&mut self) {
        let (Attack::Barter, Some((layout, size)), Some(requested)) =
            (self.attack, self.layout, &mut self.requested)
        else {
            return;
        };
        // The last piece may be short.
        (self.pieces).retain(|&piece| piece as usize + 1 < layout.blocks());
        while *requested < REQUESTS
            && let Some(&piece) = self.pieces.choose(&mut rand::thread_rng())
        {
            *requested += 1;
            self.output.push(Message::Request(Block {
                piece,
                offset: 0,
                length: size.min(BLOCK) as u32,
            }));
        }
    }

    fn send(&mut self, message: Coded) {
        self.output.push(Message::Coded(CODED_ID, message));
    }
}
