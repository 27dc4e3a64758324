//! What goes to which neighbour. A link opens a contact, asks for bundles, and says how each fared.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use secbed_bundle::control::Control;
use secbed_bundle::endpoint::CONTROL;
use secbed_bundle::tcpcl::Version;
use secbed_bundle::{
    Bundle, Digest, Flags, Header, NodeId, ReasonCode, Refusal, Status, bridge, fragment,
};

use super::{Agent, MAX_ENTRIES, count};
use crate::keys::Card;
use crate::storage::Held;

/// Room for what a hop adds to a bundle: larger counts, or a BPv6 header.
const HOP_OVERHEAD: u64 = 256;
const SMALLEST_FRAGMENT: u64 = 1024;
const BACKOFF: std::ops::Range<Duration> = Duration::from_secs(1)..Duration::from_secs(60);

pub type ContactId = u64;

/// A bundle to send. Its ticket goes back with the outcome.
pub struct Outgoing {
    pub ticket: Option<u64>,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The neighbour has it.
    Taken,
    /// The neighbour may take it later.
    Deferred,
    /// The neighbour will never take it.
    Rejected,
}

pub(super) struct Contact {
    pub peer: NodeId,
    version: Version,
    /// The longest bundle that the neighbour takes.
    limit: u64,
    control: VecDeque<Control>,
    /// All bundles before this one have been considered.
    cursor: u64,
    in_flight: HashSet<u64>,
    rejected: HashSet<u64>,
    deferred: HashSet<u64>,
    retry_at: Option<Instant>,
    backoff: Duration,
    /// What an epidemic neighbour is known to have.
    has: HashSet<Digest>,
    sent_summary: bool,
    wants_keys: bool,
}

impl Agent {
    /// Whether `peer` should be called now.
    pub fn wants_contact(&mut self, peer: &NodeId) -> bool {
        self.routes.expects(peer, self.clock.now())
            && !self.contacts.values().any(|contact| contact.peer == *peer)
    }

    pub fn open_contact(&mut self, peer: NodeId, version: Version, limit: u64) -> ContactId {
        let room = (limit.saturating_sub(SMALLEST_FRAGMENT) / size_of::<Digest>() as u64) as usize;
        let mut control = VecDeque::new();
        if self.options.learn_keys && version == Version::V4 {
            let known = self.ring.cards().map(|card| card.fingerprint);
            control.push_back(Control::KnownKeys(known.take(room).collect()));
        }
        if self.options.epidemic && version == Version::V4 {
            let held = self.store.from(0).map(|(_, held)| held.copy);
            let ids = held
                .chain(self.inbox.ids())
                .chain(self.passed.keys().copied());
            control.push_back(Control::Summary(ids.take(room).collect()));
        }
        let contact = Contact {
            peer,
            version,
            limit,
            control,
            cursor: 0,
            in_flight: HashSet::new(),
            rejected: HashSet::new(),
            deferred: HashSet::new(),
            retry_at: None,
            backoff: BACKOFF.start,
            has: HashSet::new(),
            sent_summary: false,
            wants_keys: false,
        };
        self.next_contact += 1;
        self.contacts.insert(self.next_contact, contact);
        self.next_contact
    }

    /// `cut` is the bundle that was under way, and `carried` the bytes that were acknowledged.
    /// A bundle that takes most of such a contact might never fit one, so it is fragmented.
    pub fn close_contact(&mut self, id: ContactId, cut: Option<u64>, carried: u64) {
        self.contacts.remove(&id);
        if let Some(number) = cut
            && self
                .store
                .get(number)
                .is_some_and(|held| held.size > carried / 2)
            && carried > 0
        {
            self.split(number, (carried / 4).max(SMALLEST_FRAGMENT));
        }
        self.rewind();
    }

    pub fn next_for(&mut self, id: ContactId) -> Option<Outgoing> {
        if let Some(message) = self.contacts.get_mut(&id)?.control.pop_front() {
            return self.control_bundle(id, &message);
        }
        let now = self.clock.now();
        loop {
            let contact = self.contacts.get(&id)?;
            // An older session with the same neighbour is most likely dead.
            if self
                .contacts
                .range(id + 1..)
                .any(|(_, newer)| newer.peer == contact.peer)
            {
                return None;
            }
            let mut candidates = self.store.from(contact.cursor);
            let found = candidates
                .find(|(number, held)| held.expiry > now && self.is_for(contact, *number, held));
            let found = found.map(|(number, held)| (number, held.clone()));
            drop(candidates);
            let contact = self.contacts.get_mut(&id)?;
            contact.cursor = found
                .as_ref()
                .map_or(self.store.end(), |(number, _)| number + 1);
            let (number, held) = found?;
            let (version, limit) = (contact.version, contact.limit);
            if held.size + HOP_OVERHEAD > limit {
                let blocks = held.size - held.payload_len;
                self.split(number, limit.saturating_sub(blocks + 2 * HOP_OVERHEAD));
                continue;
            }
            let onward = |bundle: Bundle| bundle.forwarded(&self.keys.node, held.expiry - now).ok();
            let Some(bundle) = self.store.load(number).and_then(onward) else {
                continue;
            };
            self.contacts.get_mut(&id)?.in_flight.insert(number);
            return Some(Outgoing {
                ticket: Some(number),
                bytes: match version {
                    Version::V3 => bridge::to_v6(&bundle, &self.keys.node),
                    Version::V4 => bundle.bytes().to_vec(),
                },
            });
        }
    }

    pub fn settle(&mut self, id: ContactId, number: u64, outcome: Outcome) {
        let Some(contact) = self.contacts.get_mut(&id) else {
            return;
        };
        contact.in_flight.remove(&number);
        let Some(held) = self.store.get(number).cloned() else {
            return;
        };
        let at_destination = contact.peer == held.destination;
        match outcome {
            Outcome::Taken => {
                contact.backoff = BACKOFF.start;
                let only_copied = self.options.epidemic && contact.sent_summary && !at_destination;
                if only_copied {
                    contact.note(held.copy);
                }
                count("forwarded");
                if let Some(bundle) = self
                    .options
                    .reports
                    .then(|| self.store.load(number))
                    .flatten()
                {
                    self.report(&bundle, Status::Forwarded);
                }
                if !only_copied {
                    self.pass(number);
                }
            }
            Outcome::Rejected if at_destination => {
                self.remember(&held);
                self.delete(
                    number,
                    "refused",
                    ReasonCode::DestinationEndpointIDUnavailable,
                );
            }
            Outcome::Rejected => {
                contact
                    .rejected
                    .retain(|number| self.store.get(*number).is_some());
                contact.rejected.insert(number);
                self.rewind();
            }
            Outcome::Deferred => {
                contact.deferred.insert(number);
                contact
                    .retry_at
                    .get_or_insert(Instant::now() + contact.backoff);
                self.rewind();
            }
        }
    }

    pub(super) fn on_control(&mut self, id: ContactId, payload: &[u8]) -> Result<(), Refusal> {
        let Some(contact) = self.contacts.get_mut(&id) else {
            return Ok(());
        };
        match Control::parse(payload)? {
            Control::Summary(ids) if self.options.epidemic => {
                ids.into_iter().for_each(|id| contact.note(id));
                contact.sent_summary = true;
                contact.cursor = 0;
            }
            Control::KnownKeys(known) if self.options.learn_keys && !contact.wants_keys => {
                let known: HashSet<Digest> = known.into_iter().collect();
                let missing = self
                    .ring
                    .cards()
                    .filter(|card| !known.contains(&card.fingerprint));
                contact.control.extend(missing.map(key_message));
                contact.wants_keys = true;
            }
            Control::Key(file) if self.options.learn_keys => {
                let card = Card::parse(&file).map_err(|_| Refusal::Malformed)?;
                match self.ring.get(&card.node).map(|known| known.fingerprint) {
                    None if !self.ring.may_learn() => return Err(Refusal::Full),
                    None => self.trust(card).map_err(|_| Refusal::Full)?,
                    Some(known) if known == card.fingerprint => {}
                    Some(_) => {
                        tracing::warn!("a second key for {:?} was ignored", card.node.to_string())
                    }
                }
            }
            _ => {}
        }
        self.stirred = true;
        Ok(())
    }

    pub(super) fn spread_key(&mut self, node: &NodeId) {
        for contact in self
            .contacts
            .values_mut()
            .filter(|contact| contact.wants_keys)
        {
            contact.control.extend(self.ring.get(node).map(key_message));
        }
        self.stirred = true;
    }

    pub(super) fn note_holder(&mut self, id: ContactId, bundle: &Bundle) {
        if let Some(contact) = self.contacts.get_mut(&id).filter(|_| self.options.epidemic) {
            contact.note(bundle.copy_id());
        }
    }

    /// Makes every contact consider every bundle again.
    pub(super) fn rewind(&mut self) {
        self.contacts
            .values_mut()
            .for_each(|contact| contact.cursor = 0);
        self.stirred = true;
    }

    pub(super) fn retry_deferred(&mut self) {
        for contact in self.contacts.values_mut() {
            if contact
                .retry_at
                .take_if(|at| *at <= Instant::now())
                .is_some()
            {
                contact.deferred.clear();
                contact.cursor = 0;
                contact.backoff = (contact.backoff * 2).min(BACKOFF.end);
                self.stirred = true;
            }
        }
    }

    fn is_for(&self, contact: &Contact, number: u64, held: &Held) -> bool {
        let lists = [&contact.in_flight, &contact.rejected, &contact.deferred];
        if held.destination == self.keys.node || lists.iter().any(|list| list.contains(&number)) {
            return false;
        }
        if self.options.epidemic && contact.sent_summary {
            return !contact.has.contains(&held.copy) && !contact.has.contains(&held.id);
        }
        self.routes.leads(&contact.peer, &held.destination)
            && !self
                .contacts
                .values()
                .any(|other| other.in_flight.contains(&number))
    }

    /// Replaces a bundle with its fragments, or leaves it if it cannot be fragmented.
    fn split(&mut self, number: u64, size: u64) {
        let worthwhile = |held: &&Held| (SMALLEST_FRAGMENT..held.payload_len).contains(&size);
        let Some(expiry) = self
            .store
            .get(number)
            .filter(worthwhile)
            .map(|held| held.expiry)
        else {
            return;
        };
        let fragments = self
            .store
            .load(number)
            .map(|bundle| fragment::split(&bundle, size as usize));
        let Some(Ok(fragments)) = fragments else {
            return;
        };
        let first = self.store.end();
        if fragments
            .iter()
            .all(|fragment| self.hold(fragment, expiry).is_ok())
        {
            count("fragmented");
            self.pass(number);
        } else {
            (first..self.store.end()).for_each(|number| drop(self.store.remove(number)));
        }
    }

    /// Lets go of a bundle that lives on elsewhere.
    fn pass(&mut self, number: u64) {
        if let Some(held) = self.store.remove(number) {
            self.remember(&held);
        }
    }

    fn remember(&mut self, held: &Held) {
        if self.options.epidemic {
            self.passed.insert(held.copy, held.expiry);
        }
    }

    fn control_bundle(&mut self, id: ContactId, message: &Control) -> Option<Outgoing> {
        let header = Header {
            flags: Flags {
                do_not_fragment: true,
                ..Flags::default()
            },
            source: CONTROL.at(&self.keys.node),
            destination: CONTROL.at(&self.contacts.get(&id)?.peer),
            created: self.clock.now(),
            sequence: self.next_sequence(),
            lifetime: 60_000,
            ..Header::default()
        };
        Some(Outgoing {
            ticket: None,
            bytes: Bundle::new(&header, &message.encode())
                .ok()?
                .bytes()
                .to_vec(),
        })
    }
}

impl Contact {
    /// Past the limit the record starts afresh, which costs only duplicates.
    fn note(&mut self, id: Digest) {
        if self.has.len() >= 2 * MAX_ENTRIES {
            self.has.clear();
        }
        self.has.insert(id);
    }
}

fn key_message(card: &Card) -> Control {
    Control::Key(card.text.clone().into_bytes())
}
