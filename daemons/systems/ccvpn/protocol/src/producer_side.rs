//! The far gateway, which the paper calls G_p: its algorithms 2 and 3.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use secbed_ccvpn_crypto::reply::{self, Answer};
use secbed_ccvpn_crypto::{Claim, Key, Millis, Opened, Padding, Responder, Ticket, Verdict};
use secbed_forwarding::PrefixMap;

use crate::held::HeldReplies;
use crate::pending::{Entry, Pending};
use crate::{
    ContentFields, Detail, Event, FaceId, Format, Kind, Output, View, code_for, put_after_hop,
    reject,
};

/// An identical Interest within this time joins the first. A later one counts as a retransmission.
const AGGREGATION: Millis = 50;
/// The most that an outer name may add to the gateway's: a payload id, and one more short segment.
const MAX_SUFFIX: usize = 80;

/// What a gateway offers to others.
pub struct Service {
    /// The gateway's public name.
    pub name: Vec<u8>,
    /// Its keys and sessions.
    pub responder: Arc<Responder>,
    /// The prefixes that may be asked for, and where each is inside.
    pub routes: Vec<(Vec<u8>, FaceId)>,
    /// Of content.
    pub padding: Padding,
}

impl Service {
    fn route_map(&self) -> PrefixMap<FaceId> {
        let mut routes = PrefixMap::default();
        for (prefix, face) in &self.routes {
            routes.insert(prefix, *face);
        }
        routes
    }
}

pub struct ProducerSide {
    waiting: Waiting,
    name: Vec<u8>,
    responder: Arc<Responder>,
    routes: PrefixMap<FaceId>,
    /// At most one for each of the responder's candidates.
    presenters: HashMap<Ticket, Presenter>,
    claims: VecDeque<Claim>,
    held: HeldReplies,
    plain: Box<[u8]>,
}

/// Where the verdict on a presentation goes.
struct Presenter {
    face: FaceId,
    outer_name: Box<[u8]>,
    key: Key,
}

/// The hash of what is asked for, and a serial number.
type WaiterId = (u64, u64);

struct Waiting {
    format: Format,
    padding: Padding,
    waiters: Pending<WaiterId, Waiter>,
    index: BTreeSet<WaiterId>,
    hasher: RandomState,
    serial: u64,
    /// While no waiter asks by prefix or by digest, content needs one lookup and no hashing.
    loose: usize,
    found: Vec<WaiterId>,
    /// The largest content so far. No reply is padded past it, so cover amplifies no more than content does.
    largest: usize,
}

struct Waiter {
    face: FaceId,
    upstream: FaceId,
    key: Key,
    forwarded: Millis,
    /// The outer name, then the inner Interest.
    bytes: Box<[u8]>,
    name_size: u32,
    /// What its reply must pass for. Unless that is 0, the reply is held too.
    reply_size: u16,
    is_loose: bool,
}

impl Entry for Waiter {
    fn heap_size(&self) -> usize {
        self.bytes.len()
    }
}

impl Waiter {
    fn outer_name(&self) -> &[u8] {
        &self.bytes[..self.name_size as usize]
    }

    fn interest(&self, format: Format) -> Option<View<'_>> {
        format.parse(&self.bytes[self.name_size as usize..])
    }
}

impl ProducerSide {
    pub fn new(format: Format, service: Service) -> Self {
        let waiting = Waiting {
            format,
            padding: service.padding,
            waiters: Pending::new(),
            index: BTreeSet::new(),
            hasher: RandomState::new(),
            serial: 0,
            loose: 0,
            found: Vec::new(),
            largest: 0,
        };
        Self {
            waiting,
            routes: service.route_map(),
            name: service.name,
            responder: service.responder,
            presenters: HashMap::new(),
            claims: VecDeque::new(),
            held: HeldReplies::default(),
            plain: vec![0; 1 << 16].into(),
        }
    }

    pub fn reconfigure(&mut self, service: Service) {
        (self.routes, self.waiting.padding) = (service.route_map(), service.padding);
        (self.name, self.responder) = (service.name, service.responder);
    }

    pub fn pending(&self) -> usize {
        self.waiting.waiters.len() + self.presenters.len()
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn release(&mut self, now: Millis, out: &mut impl Output) {
        self.held.release(now, out);
    }

    pub fn poll_claim(&mut self) -> Option<Claim> {
        self.claims.pop_front()
    }

    /// Algorithm 2. A request that does not prove itself gets no reply, or only a puzzle.
    pub fn decapsulate(
        &mut self,
        face: FaceId,
        outer: &View<'_>,
        now: Millis,
        out: &mut impl Output,
    ) -> Event {
        let (format, waiting) = (self.waiting.format, &mut self.waiting);
        if !outer.name.starts_with(&self.name) || outer.name.len() > self.name.len() + MAX_SUFFIX {
            out.explain(Detail::Interest(outer.wire));
            return Event::NotTunnelled;
        }
        let mut answer_with = |payload: Vec<u8>, event| {
            send_payload(format, face, outer.name, &payload, out);
            event
        };
        let (inner, key, reply_size) =
            match self.responder.open(outer.payload, now, &mut self.plain) {
                Ok(Opened::Interest(inner, key, size)) => (inner, key, size),
                Ok(Opened::Welcome(payload)) => return answer_with(payload, Event::SessionStarted),
                Ok(Opened::Challenge(payload)) => return answer_with(payload, Event::Challenge),
                Ok(Opened::OtherEpoch(payload)) => return answer_with(payload, Event::NewEpoch),
                Ok(Opened::Invitation(payload)) => return answer_with(payload, Event::Invited),
                Ok(Opened::Presentation(ticket, key, claim)) => {
                    let outer_name = outer.name.into();
                    self.presenters.insert(
                        ticket,
                        Presenter {
                            face,
                            outer_name,
                            key,
                        },
                    );
                    self.claims.extend(claim);
                    return Event::Presented;
                }
                Err(rejection) => return reject(rejection, out),
            };
        if inner.is_empty() {
            let answer = Answer::Returned(code_for(Event::Keepalive));
            if reply_size == 0 {
                waiting.reply(face, outer.name, &key, answer, 0, out);
                return Event::Keepalive;
            }
            let out = &mut self.held.cover(now, out);
            waiting.reply(face, outer.name, &key, answer, reply_size, out);
            return Event::Cover;
        }
        let Some(inner) = format.parse(inner).filter(|it| it.kind == Kind::Interest) else {
            return Event::Malformed;
        };
        out.explain(Detail::Unwrapped(outer.name, inner.wire));
        let upstream = match self.routes.longest(inner.name) {
            None => Err(Event::NoRoute),
            Some(_) if format.is_scoped(inner.name) => Err(Event::NoRoute),
            Some(_) if !inner.has_hops => Err(Event::HopLimit),
            Some(_) if waiting.waiters.is_full() => Err(Event::TableFull),
            Some((_, upstream)) => Ok(*upstream),
        };
        let upstream = match upstream {
            Ok(upstream) => upstream,
            Err(reason) => {
                let answer = Answer::Returned(code_for(reason));
                waiting.reply(face, outer.name, &key, answer, reply_size, out);
                out.explain(Detail::Interest(inner.wire));
                return reason;
            }
        };
        let joined = waiting
            .forwarded_like(&inner)
            .filter(|at| now.abs_diff(*at) < AGGREGATION);
        let waiter = Waiter {
            face,
            upstream,
            key,
            forwarded: joined.unwrap_or(now),
            bytes: [outer.name, inner.wire].concat().into(),
            name_size: outer.name.len() as u32,
            reply_size,
            is_loose: inner.selector.can_be_prefix || inner.selector.digest.is_some(),
        };
        waiting.insert(&inner, waiter, now);
        if joined.is_some() {
            return Event::Aggregated;
        }
        // The inside routes by the hint, and would cache whatever answers from where it points.
        let is_served =
            |name: &[u8]| self.routes.longest(name).is_some() && !format.is_scoped(name);
        let stripped = inner.without_hint_unless(is_served);
        let wire = stripped.as_deref().unwrap_or(inner.wire);
        out.send_with(upstream, |out| put_after_hop(format, wire, out));
        Event::InterestDecapsulated
    }

    /// Algorithm 3, for every Interest that the content answers or the Return concerns.
    pub fn encrypt(
        &mut self,
        face: FaceId,
        packet: &View<'_>,
        now: Millis,
        out: &mut impl Output,
    ) -> Event {
        let waiting = &mut self.waiting;
        waiting.find(face, packet);
        let answer = match packet.kind {
            Kind::Return(code) => Answer::Returned(code),
            _ => Answer::Packet(packet.wire),
        };
        let mut outcome = Event::Unsolicited;
        while let Some(id) = waiting.found.pop() {
            if let Some(waiter) = waiting.waiters.remove(&id) {
                waiting.forget(id, &waiter);
                waiting.largest = waiting.largest.max(packet.wire.len());
                if let Answer::Returned(code) = answer {
                    out.explain(Detail::Interest(packet.wire));
                    out.explain(Detail::Code(code));
                }
                let (face, name, key) = (waiter.face, waiter.outer_name(), &waiter.key);
                outcome = match waiter.reply_size {
                    0 => waiting.reply(face, name, key, answer, 0, out),
                    size => {
                        let out = &mut self.held.real(waiter.forwarded, now, out);
                        waiting.reply(face, name, key, answer, size, out)
                    }
                };
            }
        }
        outcome
    }

    pub fn tick(&mut self, now: Millis, out: &mut impl Output) {
        while let Some((id, waiter)) = self.waiting.waiters.pop_expired(now) {
            self.waiting.forget(id, &waiter);
            out.explain(Detail::Interest(&waiter.bytes[waiter.name_size as usize..]));
            out.count(Event::Expired);
        }
        self.presenters.retain(|&ticket, it| {
            let (payload, event) = match self.responder.verdict(ticket, &it.key) {
                Verdict::Undecided => return true,
                Verdict::Admitted(payload) => (Some(payload), Event::SessionStarted),
                Verdict::Refused(payload) => (Some(payload), Event::Refused),
                Verdict::Expired => (None, Event::Expired),
            };
            if let Some(payload) = payload {
                send_payload(self.waiting.format, it.face, &it.outer_name, &payload, out);
            }
            out.count(event);
            false
        });
    }
}

impl Waiting {
    fn hash(&self, interest: &View<'_>) -> u64 {
        (self.hasher).hash_one(interest.selector.digest.unwrap_or(interest.name))
    }

    fn insert(&mut self, interest: &View<'_>, waiter: Waiter, now: Millis) {
        self.serial += 1;
        let id = (self.hash(interest), self.serial);
        self.loose += usize::from(waiter.is_loose);
        self.index.insert(id);
        self.waiters.insert(id, waiter, now);
    }

    fn forget(&mut self, id: WaiterId, waiter: &Waiter) {
        self.loose -= usize::from(waiter.is_loose);
        self.index.remove(&id);
    }

    /// When the newest waiter for the same thing was forwarded.
    fn forwarded_like(&self, interest: &View<'_>) -> Option<Millis> {
        let hash = self.hash(interest);
        let waiter = self
            .waiters
            .get(self.index.range((hash, 0)..=(hash, u64::MAX)).next_back()?)?;
        is_alike(&waiter.interest(self.format)?, interest).then_some(waiter.forwarded)
    }

    /// Fills `found` with the waiters that asked `face` for `packet`.
    fn find(&mut self, face: FaceId, packet: &View<'_>) {
        let (format, own) = (self.format, self.hash(packet));
        let mut visit = |hash| {
            let candidates = self.index.range((hash, 0)..=(hash, u64::MAX));
            self.found.extend(candidates.filter(|id| {
                let waiter = self.waiters.get(id).filter(|it| it.upstream == face);
                waiter
                    .and_then(|it| it.interest(format))
                    .is_some_and(|interest| match packet.kind {
                        Kind::Content => format.satisfies(packet, &interest),
                        _ => is_alike(packet, &interest),
                    })
            }));
        };
        visit(own);
        if packet.kind == Kind::Content && self.loose > 0 {
            visit(self.hasher.hash_one(&format.digest(packet)[..]));
            let mut rest = packet.name;
            while let Some((_, _, after)) = format.split_segment(rest) {
                visit(
                    self.hasher
                        .hash_one(&packet.name[..packet.name.len() - rest.len()]),
                );
                rest = after;
            }
        }
    }

    /// Content that cannot be wrapped becomes a Return, which is padded like any reply.
    fn reply(
        &self,
        face: FaceId,
        name: &[u8],
        key: &Key,
        answer: Answer<'_>,
        like: u16,
        out: &mut impl Output,
    ) -> Event {
        // The name's digest is part of what `max_payload` allows for.
        let limit = self
            .format
            .max_payload(name.len().saturating_sub(32))
            .saturating_sub(reply::OVERHEAD);
        let like = self.largest.min(like.into());
        let padded = |size| self.padding.size_like(size, like, limit);
        let empty = padded(0).unwrap_or(0);
        let (answer, size, event) = match answer {
            Answer::Returned(_) => (answer, empty, Event::Returned),
            Answer::Packet(content) => match padded(content.len()) {
                Some(size) => (answer, size, Event::ContentEncrypted),
                None => (
                    Answer::Returned(code_for(Event::TooLarge)),
                    empty,
                    Event::TooLarge,
                ),
            },
        };
        out.send_with(face, |out| {
            let fill = |out: &mut Vec<u8>| reply::seal(key, answer, size, out);
            (self.format).put_content(out, transient(name), fill);
        });
        event
    }
}

fn send_payload(format: Format, face: FaceId, name: &[u8], payload: &[u8], out: &mut impl Output) {
    out.send_with(face, |out| {
        format.put_content(out, transient(name), |out| out.extend(payload));
    });
}

fn is_alike(a: &View<'_>, b: &View<'_>) -> bool {
    (a.name, a.selector) == (b.name, b.selector)
}

fn transient(name: &[u8]) -> ContentFields<'_> {
    ContentFields {
        name,
        is_transient: true,
        ..ContentFields::default()
    }
}
