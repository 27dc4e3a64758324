//! Sending bundles on (RFC 9171, section 5.4), and what each answer means.
//!
//! Fragments are cut as they are sent. The node keeps the one whole bundle, and notes how far its
//! payload has been taken.

use std::ops::Range;

use secbed_dtn_protocol::bridge::{self, BundleVersion};
use secbed_dtn_protocol::tcpcl::{Outcome, Version};
use secbed_dtn_protocol::{Bundle, Digest, NodeId, Status, fragment};

use super::contacts::Contact;
use super::{Agent, ContactId, Impostor, Neighbour};
use crate::{Deletion, Event, Held};

/// Room for what a hop adds to a bundle: larger counts, a fragment's place, or a tunnel's header.
const HOP_OVERHEAD: u64 = 512;
const SMALLEST_FRAGMENT: u64 = 1024;
/// In milliseconds. It doubles with each try.
const BACKOFF: Range<u64> = 1000..60_000;
const LONGEST_BACKOFF: u64 = 600_000;
const MAX_CACHED: usize = 4;
/// Past this many, the progress of copies is not kept, which costs only duplicates.
const MAX_PROGRESS: usize = 65_536;
/// Stands for all neighbours that take a bundle for good, since each can go on where another stopped.
pub(super) const NEXT_HOPS: Digest = [0; 16];
pub(super) const PROGRESS_RECORDS: &str = "progress.";

/// A bundle to send.
pub struct Outgoing {
    /// Goes back with the outcome.
    pub ticket: u64,
    /// In the neighbour's version of the protocol.
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Progress {
    /// The payload before this has been taken.
    pub offset: u64,
    /// The length to start with in the next contact, or zero if no contact was too short.
    pub piece: u64,
}

pub(super) struct Underway {
    taker: Digest,
    progress: Progress,
    /// The payload before this has been sent. `None` once all has.
    next: Option<u64>,
}

pub(super) struct Flight {
    pub number: u64,
    part: Range<u64>,
    length: u64,
    /// The bytes that went to the link ahead of it, messages among them.
    ahead: u64,
    sent_at: u64,
}

impl Agent {
    /// The next bundle for a contact. Fails if a key has become known that the neighbour lacks.
    pub fn next_for(&mut self, id: ContactId) -> Result<Option<Outgoing>, Impostor> {
        let Some(peer) = self.contacts.get(&id).map(|contact| contact.peer.clone()) else {
            return Ok(None);
        };
        self.standing(&peer).ok_or(Impostor)?;
        let ticket = self.next_serial();
        let bytes = (self.next_message(id, &peer, false))
            .or_else(|| self.next_bundle(id, ticket))
            .or_else(|| self.next_message(id, &peer, true));
        Ok(bytes.map(|bytes| Outgoing { ticket, bytes }))
    }

    fn next_message(&mut self, id: ContactId, peer: &Neighbour, is_idle: bool) -> Option<Vec<u8>> {
        loop {
            let message = self.next_control(id).or_else(|| {
                let is_turn = std::mem::take(&mut self.contacts.get_mut(&id)?.is_receipts_turn);
                (is_turn || is_idle).then(|| self.next_receipts(id))?
            });
            if let Some(bytes) = self.control_bundle(peer, &message?) {
                self.contacts.get_mut(&id)?.said += bytes.len() as u64;
                return Some(bytes);
            }
        }
    }

    fn next_bundle(&mut self, id: ContactId, ticket: u64) -> Option<Vec<u8>> {
        loop {
            let number = self.next_in_turn(id)?;
            let (bytes, contact) = (
                self.next_piece(id, number, ticket),
                self.contacts.get_mut(&id)?,
            );
            if bytes.is_some() {
                contact.is_receipts_turn = true;
                return bytes;
            }
            contact.recall(number);
        }
    }

    /// Takes the neighbour's answer to a transfer.
    pub fn settle(&mut self, id: ContactId, ticket: u64, outcome: Outcome) -> Option<()> {
        let now = self.clock.now().uptime;
        let contact = self.contacts.get_mut(&id)?;
        let flight = contact.flights.remove(&ticket)?;
        let (number, held) = (flight.number, self.store.get(flight.number)?.clone());
        let underway = contact.underway.get_mut(&number)?;
        let (taker, mut progress, mut outcome) = (underway.taker, underway.progress, outcome);
        if matches!(outcome, Outcome::Taken | Outcome::Unconfirmed) {
            if flight.part.start != progress.offset {
                // An earlier fragment has had no answer.
                outcome = Outcome::Deferred;
            } else if flight.part.end < held.payload_len {
                underway.progress.offset = flight.part.end;
                return Some(());
            }
        }
        contact.recall(number);
        if outcome != Outcome::Deferred || !contact.peer.refuses {
            progress.offset = 0;
        }
        self.set_progress(number, taker, progress);

        let contact = self.contacts.get(&id)?;
        let (peer, vouches) = (
            contact.peer.node.clone(),
            self.vouches(&contact.peer, &held),
        );
        let hands_over = self.hands_over(contact, &held);
        match outcome {
            Outcome::Taken if hands_over || contact.takes_copies() && peer != held.destination => {
                self.events.push_back(Event::Forwarded);
                self.report_held(number, Status::Forwarded);
                // Fragments that went out as copies may have gone before this node could vouch.
                match hands_over && (taker == NEXT_HOPS || flight.part.start == 0) {
                    true => self.pass(number),
                    false => {
                        self.contacts.get_mut(&id)?.rest(number, Some(u64::MAX));
                        self.store.note_copy(number);
                        self.tell_router(id, |router, context, node| {
                            router.on_copy(context, node, &held)
                        });
                    }
                }
            }
            Outcome::Rejected if vouches && peer == held.destination => {
                self.remember(&held);
                self.delete(number, Deletion::Refused);
            }
            _ => {
                let tries = self.store.note_try(number).min(16);
                // A retry then takes at most a fifth of the link, however slow that is.
                let wasted = (4 * (now - flight.sent_at)).min(LONGEST_BACKOFF);
                let wait = (BACKOFF.start << tries).min(BACKOFF.end).max(wasted);
                let is_for_now = matches!(outcome, Outcome::Deferred | Outcome::Retransmit);
                let until = if is_for_now { now + wait } else { u64::MAX };
                self.contacts.get_mut(&id)?.rest(number, Some(until));
                self.events.push_back(Event::Kept { peer, outcome });
                self.offer(number);
            }
        }
        Some(())
    }

    /// Keeps how far a closed contact got. A transfer that takes most of such a contact might
    /// never fit one, so the next starts with a quarter of what this one carried.
    pub(super) fn note_cut(&mut self, contact: &Contact, carried: u64) {
        let cut = contact.flights.values().next();
        let cut = cut.filter(|flight| carried > 0 && flight.length > carried / 2);
        // A copy that was sent into a link that had closed says nothing of the contact's length,
        // and its fragments would spread beside it as bundles of their own.
        let cut = cut.filter(|flight| !contact.takes_copies() || carried > flight.ahead);
        for (number, underway) in &contact.underway {
            let mut progress = underway.progress;
            if cut.is_some_and(|flight| flight.number == *number) {
                progress.piece = (carried / 4).max(SMALLEST_FRAGMENT);
            }
            self.set_progress(*number, underway.taker, progress);
        }
    }

    /// Whether some of the bundle has gone to a neighbour that takes it for good.
    pub(super) fn has_begun(&self, number: u64) -> bool {
        let mut underway = (self.contacts.values()).filter_map(|it| it.underway.get(&number));
        underway.any(|it| it.taker == NEXT_HOPS) || self.progress.contains_key(&(number, NEXT_HOPS))
    }

    pub(super) fn set_progress(&mut self, number: u64, taker: Digest, progress: Progress) {
        let old = self.progress.remove(&(number, taker)).unwrap_or_default();
        let is_kept = taker == NEXT_HOPS || self.progress.len() < MAX_PROGRESS;
        let new = Some(progress).filter(|it| is_kept && *it != Progress::default());
        self.progress.extend(new.map(|new| ((number, taker), new)));
        if let Some(held) = self.store.get(number)
            && taker == NEXT_HOPS
            && old != progress
        {
            let name = format!("{PROGRESS_RECORDS}{}", hex::encode(held.file));
            let body = new.map(|it| [it.offset, it.piece].map(u64::to_be_bytes).concat().into());
            // On a full disk the record is not made, and a restart sends some bytes again.
            let _ = self.storage.commit(&[(name, body)]);
        }
    }

    /// Starts the first bundle in the queue that should go, or goes on with one that has begun.
    fn next_in_turn(&mut self, id: ContactId) -> Option<u64> {
        let contact = self.contacts.get(&id)?;
        if self.is_superseded(id, &contact.peer) {
            let mut begun = contact.underway.iter();
            return begun.find_map(|(number, it)| it.next.map(|_| *number));
        }
        let now = self.clock.now().earliest;
        loop {
            let contact = self.contacts.get(&id)?;
            let number = contact.queue.peek()?;
            let start = match (contact.underway.get(&number), self.store.get(number)) {
                (Some(Underway { next: Some(_), .. }), _) => return Some(number),
                (None, Some(held)) if held.expiry > now && self.is_for(contact, number, held) => {
                    Some(self.start(contact, number, held))
                }
                _ => None,
            };
            let contact = self.contacts.get_mut(&id)?;
            if contact.takes_copies() {
                contact.offers.withdraw(number);
            }
            match start {
                Some(underway) => drop(contact.underway.insert(number, underway)),
                None => contact.queue.remove(number),
            }
        }
    }

    fn start(&self, contact: &Contact, number: u64, held: &Held) -> Underway {
        let taker = match self.hands_over(contact, held) {
            true => NEXT_HOPS,
            false => contact.peer.identity(),
        };
        let progress = self
            .progress
            .get(&(number, taker))
            .copied()
            .unwrap_or_default();
        Underway {
            taker,
            progress,
            next: Some(progress.offset),
        }
    }

    /// The bundle, or its next fragment. `None` if it cannot go to this neighbour.
    fn next_piece(&mut self, id: ContactId, number: u64, ticket: u64) -> Option<Vec<u8>> {
        let now = self.clock.now();
        let (held, contact) = (self.store.get(number)?.clone(), self.contacts.get(&id)?);
        let (underway, peer) = (contact.underway.get(&number)?, contact.peer.clone());
        let start = underway.next?;
        // Fragments grow with the contact, so one short contact does not shatter a large bundle.
        let wanted = match underway.progress.piece {
            0 => u64::MAX,
            piece => piece.max(contact.sent / 4),
        };
        let fits = (peer.limit).saturating_sub(held.size - held.payload_len + HOP_OVERHEAD);
        let mut part = start..held.payload_len.min(start.saturating_add(wanted.min(fits)));

        let bundle = match self.cache.iter().position(|(cached, _)| *cached == number) {
            Some(at) => self.cache.remove(at)?.1,
            None => self.load(number)?,
        };
        let is_whole = bundle.header().flags.do_not_fragment || part == (0..held.payload_len);
        if is_whole || part.end - part.start < SMALLEST_FRAGMENT.min(held.payload_len - start) {
            // The reckoning above is cautious, so what cannot be cut may still fit as it is.
            part = if is_whole { 0 } else { start }..held.payload_len;
        }
        let remaining = held.expiry.saturating_sub(now.earliest);
        let piece = (part != (0..held.payload_len))
            .then(|| fragment::slice(&bundle, part.start as usize..part.end as usize));
        let piece = piece.transpose().ok()?;
        let bytes = self
            .encode(piece.as_ref().unwrap_or(&bundle), remaining, &peer)
            .filter(|it| it.len() as u64 <= peer.limit)?;
        self.note_crossing(&peer.node, piece.as_ref().unwrap_or(&bundle), None);

        let next = Some(part.end).filter(|end| *end < held.payload_len);
        if next.is_some() {
            self.cache.push_front((number, bundle));
            self.cache.truncate(MAX_CACHED);
            self.events
                .extend((start == 0).then_some(Event::Fragmented));
        }
        let (contact, length) = (self.contacts.get_mut(&id)?, bytes.len() as u64);
        contact.underway.get_mut(&number)?.next = next;
        contact.sent += length;
        contact.queue.charge(number, length);
        if next.is_none() {
            contact.queue.remove(number);
        }
        let flight = Flight {
            number,
            part,
            length,
            ahead: contact.sent + contact.said - length,
            sent_at: now.uptime,
        };
        contact.flights.insert(ticket, flight);
        Some(bytes)
    }

    fn encode(&self, bundle: &Bundle, remaining: u64, peer: &Neighbour) -> Option<Vec<u8>> {
        if peer.version == Version::V4 {
            return Some(bundle.forwarded_bytes(&self.keys.node, remaining));
        }
        let bundle = bundle.forwarded(&self.keys.node, remaining).ok()?;
        // The contact header does not say. Only ION has an `ipn` name and cannot be refused.
        let is_ion = matches!(peer.node, NodeId::Ipn(_)) && !peer.refuses;
        let known = (peer.bundle_version).or(self.bundle_versions.get(&peer.node).copied());
        match known {
            Some(BundleVersion::V6) => Some(bridge::to_v6(&bundle, &self.keys.node)),
            None if !is_ion => Some(bridge::to_v6(&bundle, &self.keys.node)),
            _ => Some(
                bridge::to_v7(bundle, &self.keys.node)
                    .ok()?
                    .bytes()
                    .to_vec(),
            ),
        }
    }
}
