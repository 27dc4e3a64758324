//! G_c: algorithms 1 and 4.

use std::collections::VecDeque;

use secbed_forwarding::PrefixMap;
use secbed_tunnel::reply::{self, Answer};
use secbed_tunnel::{HandshakeHash, Key, Millis, SealError, Welcome};

use crate::pending::{Entry, Pending};
use crate::tunnel::{Tunnel, TunnelSettings};
use crate::{FaceId, Format, Kind, Note, Output, Task, View, code_for};

/// How many Interests may wait for a session, and for how long.
const MAX_HELD: usize = 1024;
const HOLD_TIME: Millis = 1500;

pub struct ConsumerSide {
    format: Format,
    tunnels: Vec<Tunnel>,
    routes: PrefixMap<Vec<usize>>,
    turn: u64,
    /// By the start of the digest that ends the outer name.
    pending: Pending<[u8; 16], Sent>,
    held: VecDeque<(Millis, Request)>,
    tasks: VecDeque<Task>,
    payload: Vec<u8>,
    plain: Box<[u8]>,
}

struct Request {
    face: FaceId,
    interest: Box<[u8]>,
    tunnel: usize,
    /// A second challenge ends it, so that a router cannot keep it going round.
    was_challenged: bool,
}

struct Sent {
    request: Request,
    key: Key,
}

impl Entry for Sent {
    fn heap_size(&self) -> usize {
        self.request.interest.len()
    }
}

impl ConsumerSide {
    pub fn new(format: Format, tunnels: Vec<TunnelSettings>) -> Self {
        let mut routes = PrefixMap::<Vec<usize>>::default();
        for (index, settings) in tunnels.iter().enumerate() {
            for prefix in &settings.prefixes {
                let mut sharing = routes.remove(prefix).unwrap_or_default();
                sharing.push(index);
                routes.insert(prefix, sharing);
            }
        }
        Self {
            format,
            tunnels: tunnels
                .into_iter()
                .map(|it| Tunnel::new(format, it))
                .collect(),
            routes,
            turn: 0,
            pending: Pending::new(),
            held: VecDeque::new(),
            tasks: VecDeque::new(),
            payload: Vec::new(),
            plain: vec![0; 1 << 16].into(),
        }
    }

    pub fn pending(&self) -> usize {
        let candidates = self
            .tunnels
            .iter()
            .filter_map(|it| it.initiator.candidacy());
        self.pending.len() + self.held.len() + candidates.count()
    }

    pub fn poll_task(&mut self) -> Option<Task> {
        self.tasks.pop_front()
    }

    pub fn present(
        &mut self,
        tunnel: usize,
        hash: &HandshakeHash,
        presentation: Option<Vec<u8>>,
        now: Millis,
        out: &mut impl Output,
    ) {
        if let Some(tunnel) = self.tunnels.get_mut(tunnel) {
            tunnel.present(hash, presentation, now);
            tunnel.repeat(now, &mut self.payload, out);
        }
    }

    /// Algorithm 1.
    pub fn encapsulate(
        &mut self,
        face: FaceId,
        interest: &View<'_>,
        now: Millis,
        out: &mut impl Output,
    ) -> Note {
        let mut request = Request {
            face,
            interest: interest.wire.into(),
            tunnel: 0,
            was_challenged: false,
        };
        let Some((_, sharing)) = self.routes.longest(interest.name) else {
            return self.refuse(&request, Note::NoRoute, out);
        };
        if !interest.has_hops {
            return self.refuse(&request, Note::HopLimit, out);
        }
        // Taking turns would let one slow gateway collect a consumer's whole window.
        let best = sharing.iter().copied().min_by_key(|&index| {
            let tunnel = &mut self.tunnels[index];
            let is_usable = tunnel.prepare(now, &mut self.payload, out);
            (!is_usable, tunnel.in_flight, tunnel.last_used)
        });
        request.tunnel = best.unwrap_or_default();
        self.turn += 1;
        self.tunnels[request.tunnel].last_used = self.turn;
        self.send(request, now, out)
    }

    /// Algorithm 4. A reply that fails leaves the Interest pending for the true one.
    pub fn decrypt(
        &mut self,
        face: FaceId,
        packet: &View<'_>,
        now: Millis,
        out: &mut impl Output,
    ) -> Note {
        let Some(id) = packet.name.last_chunk::<32>() else {
            return Note::Unsolicited;
        };
        let short = short(id);
        let Some(sent) = self.pending.get(&short) else {
            return self.handle_welcome(face, id, packet, now, out);
        };
        let (tunnel, consumer) = (&mut self.tunnels[sent.request.tunnel], sent.request.face);
        if face != tunnel.face {
            return Note::Unsolicited;
        }
        let answer = match (packet.kind, reply::challenge(packet.payload)) {
            (Kind::Return(code), _) => Answer::Returned(code),
            (_, Some(puzzle)) if !tunnel.initiator.uses_sessions() => {
                if sent.request.was_challenged {
                    return self.resend(&short, now, out);
                }
                return match tunnel.initiator.handle_challenge(puzzle) {
                    Ok(()) => self.resend(&short, now, out),
                    Err(rejection) => rejection.into(),
                };
            }
            _ => match reply::open(&sent.key, packet.payload, &mut self.plain) {
                Ok(answer) => {
                    tunnel.unanswered_since = None;
                    answer
                }
                Err(rejection) => return rejection.into(),
            },
        };
        out.send_with(consumer, |out| match answer {
            Answer::Packet(content) => out.extend_from_slice(content),
            Answer::Returned(code) => self.format.put_return(out, &sent.request.interest, code),
        });
        tunnel.in_flight -= 1;
        self.pending.remove(&short);
        match answer {
            Answer::Packet(_) => Note::ContentDecrypted,
            Answer::Returned(_) => Note::Returned,
        }
    }

    pub fn tick(&mut self, now: Millis, out: &mut impl Output) {
        while let Some((_, sent)) = self.pending.pop_expired(now) {
            self.tunnels[sent.request.tunnel].in_flight -= 1;
            out.note(Note::Expired);
        }
        let is_overdue = |(since, _): &mut (Millis, Request)| now.abs_diff(*since) > HOLD_TIME;
        while let Some((_, request)) = self.held.pop_front_if(is_overdue) {
            let note = self.refuse(&request, Note::TunnelDown, out);
            out.note(note);
        }
        for (index, tunnel) in self.tunnels.iter_mut().enumerate() {
            if tunnel.initiator.session_age(now).is_none()
                && self.held.iter().any(|(_, it)| it.tunnel == index)
            {
                tunnel.prepare(now, &mut self.payload, out);
            }
            tunnel.repeat(now, &mut self.payload, out);
        }
    }

    fn send(&mut self, request: Request, now: Millis, out: &mut impl Output) -> Note {
        if self.pending.is_full() {
            return self.refuse(&request, Note::TableFull, out);
        }
        let tunnel = &mut self.tunnels[request.tunnel];
        let (padding, limit) = (tunnel.padding, tunnel.limit);
        match (tunnel.initiator).seal(&request.interest, padding, limit, now, &mut self.payload) {
            Ok(key) => {
                let id = tunnel.send(&self.payload, out);
                tunnel.unanswered_since.get_or_insert(now);
                tunnel.in_flight += 1;
                self.pending.insert(short(&id), Sent { request, key }, now);
                Note::InterestEncapsulated
            }
            Err(SealError::NoSession) if self.held.len() < MAX_HELD => {
                self.held.push_back((now, request));
                Note::Held
            }
            Err(SealError::NoSession) => self.refuse(&request, Note::TunnelDown, out),
            Err(SealError::TooLarge) => self.refuse(&request, Note::TooLarge, out),
            Err(SealError::Overworked) => self.refuse(&request, Note::Overworked, out),
        }
    }

    fn resend(&mut self, id: &[u8; 16], now: Millis, out: &mut impl Output) -> Note {
        if let Some(Sent { mut request, .. }) = self.pending.remove(id) {
            self.tunnels[request.tunnel].in_flight -= 1;
            let note = match std::mem::replace(&mut request.was_challenged, true) {
                false => self.send(request, now, out),
                true => self.refuse(&request, Note::Overworked, out),
            };
            out.note(note);
        }
        Note::Challenge
    }

    fn handle_welcome(
        &mut self,
        face: FaceId,
        id: &[u8; 32],
        packet: &View<'_>,
        now: Millis,
        out: &mut impl Output,
    ) -> Note {
        let awaits = |tunnel: &Tunnel| tunnel.face == face && tunnel.initiator.awaits(id);
        let Some(index) = self.tunnels.iter().position(awaits) else {
            return Note::Unsolicited;
        };
        let tunnel = &mut self.tunnels[index];
        if packet.kind != Kind::Content {
            return Note::NoRoute;
        }
        if let Some(puzzle) = reply::challenge(packet.payload) {
            if !tunnel.initiator.accepts_challenge(id) {
                return Note::Unsolicited;
            }
            if let Err(rejection) = tunnel.initiator.handle_challenge(puzzle) {
                return rejection.into();
            }
            tunnel.hello(now, &mut self.payload, out);
            return Note::Challenge;
        }
        match tunnel.initiator.handle_welcome(id, packet.payload) {
            Ok(Welcome::Session) => tunnel.unanswered_since = None,
            Ok(Welcome::Invited(hash)) => {
                self.tasks.push_back(Task::Prove {
                    tunnel: index,
                    hash,
                });
                return Note::Invited;
            }
            Ok(Welcome::Refused) => {
                tunnel.back_off(now);
                return Note::Refused;
            }
            Err(rejection) => return rejection.into(),
        }
        for (since, request) in std::mem::take(&mut self.held) {
            if request.tunnel == index {
                let note = self.send(request, now, out);
                out.note(note);
            } else {
                self.held.push_back((since, request));
            }
        }
        Note::SessionStarted
    }

    fn refuse(&self, request: &Request, reason: Note, out: &mut impl Output) -> Note {
        out.send_with(request.face, |out| {
            (self.format).put_return(out, &request.interest, code_for(reason));
        });
        reason
    }
}

fn short(id: &[u8; 32]) -> [u8; 16] {
    std::array::from_fn(|index| id[index])
}
