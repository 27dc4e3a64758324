//! The near gateway, which the paper calls G_c: its algorithms 1 and 4.

use std::collections::VecDeque;
use std::sync::Arc;

use secbed_ccvpn_crypto::puzzle::Puzzle;
use secbed_ccvpn_crypto::reply::{self, Answer};
use secbed_ccvpn_crypto::{HandshakeHash, Key, Millis, SealError, Shape, Welcome};
use secbed_forwarding::PrefixMap;

use crate::challenge::{Challenged, Purpose};
use crate::cover::{Cover, Part};
use crate::pending::{Entry, Pending};
use crate::tunnel::{Tunnel, TunnelReport, TunnelSettings};
use crate::{
    AnswerCheck, Asked, Detail, Event, FaceId, Format, Kind, Obstacle, Output, Task, View,
    code_for, reject,
};

/// How many Interests may wait for a session.
const MAX_HELD: usize = 1024;
/// The longest that an Interest is kept pending, as in the forwarder.
const MAX_LIFETIME: Millis = 600_000;

pub struct ConsumerSide {
    pub answer_check: Arc<dyn AnswerCheck>,
    format: Format,
    tunnels: Vec<Tunnel>,
    routes: PrefixMap<Vec<usize>>,
    /// How often the settings have changed.
    generation: u64,
    turn: u64,
    /// By the start of the digest that ends the outer name.
    pending: Pending<[u8; 16], Sent>,
    held: VecDeque<(Millis, Request)>,
    cover: Cover,
    tasks: VecDeque<Task>,
    payload: Vec<u8>,
    plain: Box<[u8]>,
}

pub struct Request {
    face: FaceId,
    /// Empty in a keepalive or a cover request.
    pub(crate) interest: Box<[u8]>,
    pub(crate) tunnel: usize,
    pub(crate) part: Part,
    pub(crate) shape: Shape,
    /// When the Interest's own lifetime ends.
    deadline: Millis,
    /// A second challenge ends it, so that a router cannot keep it going round.
    was_challenged: bool,
    /// Likewise for a second change of epoch.
    was_told_epoch: bool,
}

impl Request {
    pub(crate) fn new(face: FaceId, interest: &[u8], tunnel: usize, deadline: Millis) -> Self {
        Self {
            face,
            interest: interest.into(),
            tunnel,
            part: Part::Unrelated,
            shape: Shape::default(),
            deadline,
            was_challenged: false,
            was_told_epoch: false,
        }
    }

    /// What it counts as, if no consumer waits for it.
    fn own_event(&self) -> Option<Event> {
        self.interest.is_empty().then_some(match self.part {
            Part::Of(_) => Event::Cover,
            _ => Event::Keepalive,
        })
    }
}

struct Sent {
    request: Request,
    key: Key,
    /// The payload, if it is a sealed box that may yet be challenged. Otherwise empty.
    sealed_box: Box<[u8]>,
}

impl Entry for Sent {
    fn heap_size(&self) -> usize {
        self.request.interest.len() + self.sealed_box.len()
    }
}

impl ConsumerSide {
    pub fn new(format: Format, tunnels: Vec<TunnelSettings>) -> Self {
        Self {
            answer_check: Arc::new(crate::RequestedContent),
            format,
            routes: routes_of(&tunnels),
            tunnels: tunnels
                .into_iter()
                .map(|it| Tunnel::new(format, it))
                .collect(),
            generation: 0,
            turn: 0,
            pending: Pending::new(),
            held: VecDeque::new(),
            cover: Cover::default(),
            tasks: VecDeque::new(),
            payload: Vec::new(),
            plain: vec![0; 1 << 16].into(),
        }
    }

    pub fn reconfigure(
        &mut self,
        tunnels: Vec<TunnelSettings>,
        now: Millis,
        out: &mut impl Output,
    ) {
        let mut old = Vec::from_iter(self.tunnels.drain(..).map(Some));
        let mut moves = vec![None; old.len()];
        (self.routes, self.generation) = (routes_of(&tunnels), self.generation + 1);
        for (index, settings) in tunnels.into_iter().enumerate() {
            let mut same = old.iter_mut().zip(&mut moves);
            let kept = same.find_map(|(old, to)| Some((old.take_if(|it| it.fits(&settings))?, to)));
            self.tunnels.push(match kept {
                Some((mut tunnel, to)) => {
                    *to = Some(index);
                    tunnel.retune(&settings);
                    tunnel
                }
                None => Tunnel::new(self.format, settings),
            });
        }
        let follow = |it: &mut Sent| moves[it.request.tunnel].map(|to| it.request.tunnel = to);
        let orphans = self.pending.extract(|it| follow(it).is_some());
        let held = std::mem::take(&mut self.held).into_iter().map(|(_, it)| it);
        let held = held.chain(self.cover.abandon());
        for request in orphans.into_iter().map(|it| it.request).chain(held) {
            self.reroute(&request, now, out);
        }
    }

    pub fn reports(&mut self, now: Millis) -> impl Iterator<Item = TunnelReport> {
        self.tunnels.iter_mut().map(move |it| it.report(now))
    }

    pub fn pending(&self) -> usize {
        let candidates = self
            .tunnels
            .iter()
            .filter_map(|it| it.initiator.candidacy());
        self.pending.len() + self.held.len() + candidates.count()
    }

    pub fn is_holding(&self) -> bool {
        self.cover.is_holding()
    }

    pub fn release(&mut self, now: Millis, out: &mut impl Output) {
        while let Some(request) = self.cover.poll(now) {
            let event = self.send(request, now, out);
            out.count(event);
        }
    }

    pub fn poll_task(&mut self) -> Option<Task> {
        self.tasks.pop_front()
    }

    pub fn present(
        &mut self,
        hash: &HandshakeHash,
        presentation: Option<Vec<u8>>,
        now: Millis,
        out: &mut impl Output,
    ) {
        let mut tunnels = self.tunnels.iter_mut();
        if let Some(tunnel) = tunnels.find(|it| it.initiator.candidacy() == Some(hash)) {
            tunnel.present(presentation, now);
            tunnel.repeat(now, &mut self.payload, out);
        }
    }

    pub fn repeat(&mut self, request: Challenged, now: Millis, out: &mut impl Output) {
        let is_solved = request.unsolved.is_none();
        let is_current = request.generation == self.generation;
        match request.purpose {
            Purpose::Hello { .. } if !is_current => {}
            Purpose::Interest(asked, _) if !is_current => self.reroute(&asked, now, out),
            Purpose::Hello { tunnel, id } => {
                let (tunnel, paid_id) = (
                    &mut self.tunnels[tunnel],
                    self.format.payload_id(&request.payload),
                );
                tunnel.is_solving = false;
                if is_solved && tunnel.initiator.repeat_hello(&id, paid_id) {
                    tunnel.send(&request.payload, out);
                }
            }
            Purpose::Interest(asked, key) => {
                self.payload = request.payload;
                let event = match is_solved {
                    true if self.pending.is_full() => self.refuse(&asked, Event::TableFull, out),
                    true => self.send_sealed(asked, key, now, out),
                    false => self.refuse(&asked, Event::Overworked, out),
                };
                out.count(event);
            }
        }
    }

    /// Algorithm 1.
    pub fn encapsulate(
        &mut self,
        face: FaceId,
        interest: &View<'_>,
        now: Millis,
        out: &mut impl Output,
    ) -> Event {
        let deadline = now + interest.lifetime.unwrap_or(0).min(MAX_LIFETIME);
        self.send_until(deadline, face, interest, now, out)
    }

    fn send_until(
        &mut self,
        deadline: Millis,
        face: FaceId,
        interest: &View<'_>,
        now: Millis,
        out: &mut impl Output,
    ) -> Event {
        let mut request = Request::new(face, interest.wire, 0, deadline);
        let route = self.routes.longest(interest.name);
        let Some((_, sharing)) = route.filter(|_| !self.format.is_scoped(interest.name)) else {
            return self.refuse(&request, Event::NoRoute, out);
        };
        if !interest.has_hops {
            return self.refuse(&request, Event::HopLimit, out);
        }
        // The tunnel with the fewest Interests in flight. In strict rotation, a consumer's whole
        // window would end up waiting at one slow gateway.
        let best = sharing.iter().copied().min_by_key(|&index| {
            let tunnel = &mut self.tunnels[index];
            let is_usable = tunnel.prepare(now, &mut self.payload, out);
            (!is_usable, tunnel.in_flight, tunnel.last_used)
        });
        request.tunnel = best.unwrap_or_default();
        self.turn += 1;
        let tunnel = &mut self.tunnels[request.tunnel];
        tunnel.last_used = self.turn;
        let request = match tunnel.cover {
            true => (self.cover).take(self.format, interest, request, tunnel.chunk_size, now),
            false => Some(request),
        };
        request.map_or(Event::Held, |it| self.send(it, now, out))
    }

    /// Algorithm 4. A reply that fails leaves the Interest pending for the true one.
    pub fn decrypt(
        &mut self,
        face: FaceId,
        packet: &View<'_>,
        now: Millis,
        out: &mut impl Output,
    ) -> Event {
        let Some(id) = packet.name.last_chunk::<32>() else {
            return Event::Unsolicited;
        };
        let short = short(id);
        let Some(sent) = self.pending.get(&short) else {
            return self.handle_welcome(face, id, packet, now, out);
        };
        let (tunnel, consumer) = (&mut self.tunnels[sent.request.tunnel], sent.request.face);
        if face != tunnel.face {
            return Event::Unsolicited;
        }
        if packet.kind == Kind::Content && !tunnel.initiator.uses_sessions() {
            if let Some(puzzle) = reply::challenge(packet.payload) {
                tunnel.liveness.obstacle = Some(Obstacle::Puzzle);
                self.take_challenge(&short, puzzle, now, out);
                return Event::Challenge;
            }
            if let Some(epoch) = reply::epoch(&sent.key, packet.payload) {
                tunnel.initiator.set_epoch(epoch);
                tunnel.hear(now);
                self.send_in_new_epoch(&short, now, out);
                return Event::NewEpoch;
            }
        }
        let answer = match packet.kind {
            Kind::Return(code) => {
                tunnel.liveness.obstacle = Some(Obstacle::Returned(code));
                Answer::Returned(code)
            }
            _ => match reply::open(&sent.key, packet.payload, &mut self.plain) {
                Ok(answer) => {
                    tunnel.hear(now);
                    answer
                }
                Err(rejection) => {
                    tunnel.liveness.obstacle = Some(Obstacle::Forged);
                    return reject(rejection, out);
                }
            },
        };
        if let Part::Of(fetch) = sent.request.part {
            self.cover.handle_reply(fetch, now);
        }
        if let Some(event) = sent.request.own_event() {
            self.take(&short);
            return event;
        }
        let asked = Asked {
            format: self.format,
            interest: &sent.request.interest,
            tunnel: sent.request.tunnel,
            routes: &self.routes,
        };
        let (answer, event) = match answer {
            Answer::Packet(it) if self.answer_check.accepts(&asked, it) => {
                (answer, Event::ContentDecrypted)
            }
            Answer::Packet(_) => (
                Answer::Returned(code_for(Event::WrongAnswer)),
                Event::WrongAnswer,
            ),
            Answer::Returned(_) => (answer, Event::Returned),
        };
        if let (Answer::Packet(content), Part::First) = (answer, sent.request.part)
            && let Some(content) = self.format.parse(content)
        {
            let chunk_size = &mut tunnel.chunk_size;
            (self.cover).begin(self.format, &sent.request, &content, chunk_size, now);
        }
        if let Answer::Returned(code) = answer {
            out.explain(Detail::Interest(asked.interest));
            out.explain(Detail::Code(code));
        }
        out.send_with(consumer, |out| match answer {
            Answer::Packet(content) => out.extend_from_slice(content),
            Answer::Returned(code) => self.format.put_return(out, asked.interest, code),
        });
        self.take(&short);
        event
    }

    pub fn tick(&mut self, now: Millis, out: &mut impl Output) {
        self.cover.expire(now);
        while let Some((_, Sent { request, .. })) = self.pending.pop_expired(now) {
            self.tunnels[request.tunnel].in_flight -= 1;
            // Outer Interests all have one lifetime, so a longer inner one takes several of them.
            if now < request.deadline {
                self.reroute(&request, now, out);
            } else if request.own_event().is_none() {
                out.explain(Detail::Interest(&request.interest));
                out.count(Event::Expired);
            }
        }
        for (since, request) in std::mem::take(&mut self.held) {
            if now.abs_diff(since) > self.tunnels[request.tunnel].hold_time(now) {
                let event = self.refuse(&request, Event::TunnelDown, out);
                out.count(event);
            } else {
                self.held.push_back((since, request));
            }
        }
        for (index, tunnel) in self.tunnels.iter_mut().enumerate() {
            if tunnel.initiator.session_age(now).is_none()
                && self.held.iter().any(|(_, it)| it.tunnel == index)
            {
                tunnel.prepare(now, &mut self.payload, out);
            }
            tunnel.repeat(now, &mut self.payload, out);
        }
        (0..self.tunnels.len()).for_each(|index| self.keep_alive(index, now, out));
    }

    /// A tunnel without a session gets a hello, and any other an empty request.
    fn keep_alive(&mut self, index: usize, now: Millis, out: &mut impl Output) {
        let tunnel = &mut self.tunnels[index];
        if !tunnel.take_keepalive(now) {
            return;
        }
        tunnel.prepare(now, &mut self.payload, out);
        // A full table does not stop it, or whoever fills that would make the tunnel seem down.
        let request = Request::new(0, &[], index, now);
        if let Ok(key) = self.seal(&request, now) {
            let event = self.send_sealed(request, key, now, out);
            out.count(event);
        }
    }

    /// Sends a request's Interest anew, through whichever tunnel now takes it.
    fn reroute(&mut self, request: &Request, now: Millis, out: &mut impl Output) {
        if let Some(interest) = self.format.parse(&request.interest) {
            let event = self.send_until(request.deadline, request.face, &interest, now, out);
            out.count(event);
        }
    }

    fn send(&mut self, request: Request, now: Millis, out: &mut impl Output) -> Event {
        if self.pending.is_full() {
            return self.refuse(&request, Event::TableFull, out);
        }
        match self.seal(&request, now) {
            Ok(key) => self.send_sealed(request, key, now, out),
            Err(SealError::NoSession) if self.held.len() < MAX_HELD => {
                self.held.push_back((now, request));
                Event::Held
            }
            Err(SealError::NoSession) => self.refuse(&request, Event::TunnelDown, out),
            Err(SealError::TooLarge) => self.refuse(&request, Event::TooLarge, out),
        }
    }

    /// Leaves the request's payload in `self.payload`.
    fn seal(&mut self, request: &Request, now: Millis) -> Result<Key, SealError> {
        let tunnel = &mut self.tunnels[request.tunnel];
        let (padding, limit) = (tunnel.padding, tunnel.limit);
        let (interest, shape) = (&request.interest, request.shape);
        (tunnel.initiator).seal_as(interest, shape, padding, limit, now, &mut self.payload)
    }

    fn send_sealed(
        &mut self,
        request: Request,
        key: Key,
        now: Millis,
        out: &mut impl Output,
    ) -> Event {
        let tunnel = &mut self.tunnels[request.tunnel];
        let id = tunnel.send(&self.payload, out);
        tunnel.await_reply(now);
        tunnel.in_flight += 1;
        let event = request.own_event().unwrap_or_else(|| {
            out.explain(Detail::Wrapped(tunnel.outer_name(), &request.interest));
            Event::InterestEncapsulated
        });
        let may_be_challenged = !tunnel.initiator.uses_sessions() && !request.was_challenged;
        let sealed_box = match may_be_challenged {
            true => self.payload[..].into(),
            false => Box::default(),
        };
        let sent = Sent {
            request,
            key,
            sealed_box,
        };
        self.pending.insert(short(&id), sent, now);
        event
    }

    fn take(&mut self, id: &[u8; 16]) -> Option<Sent> {
        let sent = self.pending.remove(id)?;
        self.tunnels[sent.request.tunnel].in_flight -= 1;
        Some(sent)
    }

    /// The proof goes on the very box that was challenged. With a new box, a router could deliver the
    /// first, forge a challenge, and so have the Interest served twice.
    fn take_challenge(
        &mut self,
        id: &[u8; 16],
        puzzle: Puzzle,
        now: Millis,
        out: &mut impl Output,
    ) {
        let Some(Sent {
            mut request,
            key,
            sealed_box,
        }) = self.take(id)
        else {
            return;
        };
        if !std::mem::replace(&mut request.was_challenged, true)
            && self.tunnels[request.tunnel].initiator.affords(&puzzle, now)
        {
            return self.tasks.push_back(Task::Solve(Challenged {
                payload: sealed_box.into(),
                purpose: Purpose::Interest(request, key),
                generation: self.generation,
                unsolved: Some(puzzle),
            }));
        }
        let event = self.refuse(&request, Event::Overworked, out);
        out.count(event);
    }

    fn send_in_new_epoch(&mut self, id: &[u8; 16], now: Millis, out: &mut impl Output) {
        let Some(Sent { mut request, .. }) = self.take(id) else {
            return;
        };
        request.was_challenged = false;
        let event = match std::mem::replace(&mut request.was_told_epoch, true) {
            false => self.send(request, now, out),
            true => self.refuse(&request, Event::TunnelDown, out),
        };
        out.count(event);
    }

    fn handle_welcome(
        &mut self,
        face: FaceId,
        id: &[u8; 32],
        packet: &View<'_>,
        now: Millis,
        out: &mut impl Output,
    ) -> Event {
        let awaits = |tunnel: &Tunnel| tunnel.face == face && tunnel.initiator.awaits(id);
        let Some(index) = self.tunnels.iter().position(awaits) else {
            return Event::Unsolicited;
        };
        let tunnel = &mut self.tunnels[index];
        if let Kind::Return(code) = packet.kind {
            tunnel.liveness.obstacle = Some(Obstacle::Returned(code));
            out.explain(Detail::Code(code));
            return Event::NoRoute;
        }
        if let Some(puzzle) = reply::challenge(packet.payload) {
            tunnel.liveness.obstacle = Some(Obstacle::Puzzle);
            let hello = tunnel.initiator.take_unpaid_hello(id);
            let Some(payload) = hello.filter(|_| !tunnel.is_solving) else {
                return Event::Unsolicited;
            };
            if !tunnel.initiator.affords(&puzzle, now) {
                return Event::Overworked;
            }
            tunnel.is_solving = true;
            self.tasks.push_back(Task::Solve(Challenged {
                payload,
                purpose: Purpose::Hello {
                    tunnel: index,
                    id: *id,
                },
                generation: self.generation,
                unsolved: Some(puzzle),
            }));
            return Event::Challenge;
        }
        match tunnel.initiator.handle_welcome(id, packet.payload, now) {
            Ok(Welcome::Session) => tunnel.hear(now),
            Ok(Welcome::Invited(hash)) => {
                self.tasks.push_back(Task::Prove {
                    tunnel: index,
                    hash,
                });
                return Event::Invited;
            }
            Ok(Welcome::Refused) => {
                tunnel.back_off(Obstacle::Refused, now);
                return Event::Refused;
            }
            Err(rejection) => {
                tunnel.liveness.obstacle = Some(Obstacle::Forged);
                return reject(rejection, out);
            }
        }
        for (since, request) in std::mem::take(&mut self.held) {
            if request.tunnel == index {
                let event = self.send(request, now, out);
                out.count(event);
            } else {
                self.held.push_back((since, request));
            }
        }
        Event::SessionStarted
    }

    fn refuse(&self, request: &Request, reason: Event, out: &mut impl Output) -> Event {
        if request.own_event().is_some() {
            return reason;
        }
        out.explain(Detail::Interest(&request.interest));
        out.send_with(request.face, |out| {
            (self.format).put_return(out, &request.interest, code_for(reason));
        });
        reason
    }
}

fn routes_of(tunnels: &[TunnelSettings]) -> PrefixMap<Vec<usize>> {
    let mut routes = PrefixMap::<Vec<usize>>::default();
    for (index, settings) in tunnels.iter().enumerate() {
        for prefix in &settings.prefixes {
            routes.get_or_default(prefix).push(index);
        }
    }
    routes
}

fn short(id: &[u8; 32]) -> [u8; 16] {
    std::array::from_fn(|index| id[index])
}
