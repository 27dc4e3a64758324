//! Any number of consumers on one thread, each on a face of its own, with retransmission.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use lru::LruCache;
use secbed_ccnx::return_code::{self, CONGESTED, NO_RESOURCES, PATH_ERROR};
use secbed_ccvpn_protocol::{Format, Kind, View};
use secbed_faces::{Endpoint, FaceId, Faces, Inbox, Origin};
use secbed_runtime::inspect::Fate;

use super::signing::Verifier;
use crate::packets::{self, Shown};
use crate::reader::{Reader, format_of};

const MAX_IN_FLIGHT: usize = 1 << 20;

/// Sends Interests, and repeats them until they are answered or out of tries.
pub struct Requester {
    /// The wire format of its faces.
    pub format: Format,
    /// Content that fails this is ignored.
    pub verifier: Option<Verifier>,
    /// Whether NDN caches must leave out stale content.
    pub must_be_fresh: bool,
    /// How many Interests it has sent again.
    pub retransmissions: u64,
    /// The last failure after which it tried again.
    pub setback: Option<Failure>,
    faces: Faces,
    consumers: Vec<FaceId>,
    inbox: Inbox,
    reader: Reader,
    timeout: Duration,
    tries: u32,
    /// From the one that was sent longest ago.
    pending: LruCache<(FaceId, Vec<u8>), Request>,
    in_flight: usize,
}

struct Request {
    /// The caller's numbers for it, with when each was asked.
    askers: Vec<(u64, Instant)>,
    sent: Instant,
    tries: u32,
    /// What it ends with if nothing better comes.
    failure: Failure,
}

/// Why no content came.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Failure {
    /// Nothing came back.
    Timeout,
    /// The Interest was returned with this code.
    Returned(u8),
    /// Only content with a wrong signature came.
    BadSignature,
}

/// The content and how long it took, or why there is none.
pub type Outcome<'a> = Result<(View<'a>, Duration), Failure>;

impl Requester {
    /// Each Interest is sent up to `tries` times, `timeout` apart.
    pub fn new(
        via: &Endpoint,
        consumers: usize,
        timeout: Duration,
        tries: u32,
    ) -> anyhow::Result<Self> {
        let mut faces = Faces::new()?;
        let consumers = (0..consumers.max(1)).map(|_| faces.connect(via, Origin::Permanent));
        let format = format_of(via.protocol);
        Ok(Self {
            format,
            verifier: None,
            must_be_fresh: false,
            retransmissions: 0,
            setback: None,
            consumers: consumers
                .collect::<Result<_, _>>()
                .with_context(|| format!("cannot open a face to {via}"))?,
            faces,
            inbox: Inbox::default(),
            reader: Reader::new(format),
            timeout,
            tries,
            pending: LruCache::unbounded(),
            in_flight: 0,
        })
    }

    /// How many requests have not ended.
    pub fn in_flight(&self) -> usize {
        self.in_flight
    }

    /// Starts a request that [`Self::poll`] will report under `number`. Consumers take the numbers in turn.
    pub fn ask(&mut self, number: u64, name: Vec<u8>) -> anyhow::Result<()> {
        ensure!(
            self.in_flight < MAX_IN_FLIGHT,
            "{MAX_IN_FLIGHT} Interests are unanswered"
        );
        let key = (self.consumers[number as usize % self.consumers.len()], name);
        let now = Instant::now();
        self.in_flight += 1;
        match self.pending.peek_mut(&key) {
            Some(request) => request.askers.push((number, now)),
            None => self.send(
                key,
                Request {
                    askers: vec![(number, now)],
                    sent: now,
                    tries: 0,
                    failure: Failure::Timeout,
                },
            ),
        }
        Ok(())
    }

    /// Waits until something happens or `deadline` comes, and reports each request that ended.
    pub fn poll(
        &mut self,
        deadline: Option<Instant>,
        mut report: impl FnMut(u64, Outcome<'_>),
    ) -> anyhow::Result<()> {
        let timer = self
            .pending
            .peek_lru()
            .map(|(_, oldest)| oldest.sent + self.timeout);
        let now = self.faces.wait(timer.into_iter().chain(deadline).min())?;
        while self.faces.receive(&mut self.inbox) {
            for (face, bytes) in self.inbox.packets() {
                let Ok(Some(packet)) = self.reader.read(face, bytes, now) else {
                    continue;
                };
                let key = (face, packet.name.to_vec());
                let (shown, peer) = (
                    Shown::new(self.format, &packet, false),
                    packets::peer(&self.faces, face),
                );
                let Some(request) = self.pending.peek_mut(&key) else {
                    shown.show(Fate::Dropped, peer, "no Interest waits for it");
                    continue;
                };
                let is_signed = |verifier: &Verifier| verifier.accepts(self.format, packet.wire);
                let (failure, is_final) = match packet.kind {
                    Kind::Interest => continue,
                    Kind::Content if self.verifier.as_ref().is_none_or(is_signed) => (None, true),
                    Kind::Content => (Some(Failure::BadSignature), false),
                    Kind::Return(code) => (
                        Some(Failure::Returned(code)),
                        ![CONGESTED, NO_RESOURCES, PATH_ERROR].contains(&code),
                    ),
                };
                let (fate, verdict) = match (failure, &self.verifier) {
                    (Some(Failure::Returned(code)), _) => {
                        (Fate::Accepted, return_code::describe(code))
                    }
                    (Some(_), _) => (Fate::Dropped, "its RSA signature is not the producer's"),
                    (None, Some(_)) => (Fate::Accepted, "its RSA signature is the producer's"),
                    (None, None) => (Fate::Accepted, "it was asked for; no signature is checked"),
                };
                shown.show(fate, peer, verdict);
                request.failure = failure.unwrap_or(request.failure);
                if is_final || request.tries == self.tries {
                    for (number, asked) in
                        self.pending.pop(&key).into_iter().flat_map(|it| it.askers)
                    {
                        self.in_flight -= 1;
                        report(number, failure.map_or(Ok((packet, asked.elapsed())), Err));
                    }
                }
            }
        }
        while self
            .pending
            .peek_lru()
            .is_some_and(|(_, it)| it.sent + self.timeout <= now)
            && let Some((key, request)) = self.pending.pop_lru()
        {
            if request.tries < self.tries {
                self.retransmissions += 1;
                self.setback = Some(request.failure);
                self.send(key, request);
            } else {
                self.in_flight -= request.askers.len();
                request
                    .askers
                    .iter()
                    .for_each(|(number, _)| report(*number, Err(request.failure)));
            }
        }
        Ok(())
    }

    fn send(&mut self, key: (FaceId, Vec<u8>), mut request: Request) {
        let lifetime = self.timeout.as_millis().try_into().unwrap_or(u16::MAX);
        packets::send(
            &mut self.faces,
            self.format,
            key.0,
            false,
            |out| match self.must_be_fresh {
                true => self.format.put_fresh_interest(out, &key.1, lifetime),
                false => self.format.put_interest(out, &key.1, lifetime, None),
            },
        );
        (request.sent, request.tries) = (Instant::now(), request.tries + 1);
        self.pending.put(key, request);
    }
}
