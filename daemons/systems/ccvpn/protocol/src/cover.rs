//! Hides a file's length, which the number and sizes of its chunks would give away.
//!
//! A file's first chunk names its last. The near gateway then fills the fetch up to a power of two
//! with cover requests, and asks for every reply at the size of that first chunk. Cover would stand
//! out by its timing, since no consumer or producer has to react to it. So each request of the
//! fetch, real or not, leaves [`HOLD`] after a reply, and the far gateway holds its replies too.

use std::collections::VecDeque;

use secbed_ccvpn_crypto::{Millis, Shape};

use crate::consumer_side::Request;
use crate::{Format, View};

/// Hides the reaction of a consumer or producer that is quicker than this.
pub const HOLD: Millis = 2;
/// After its first chunk, every fetch has at least so many requests.
const LEAST_REQUESTS: u64 = 8;
/// A longer file is bulk, which holding would slow and cover could double.
const MOST_REQUESTS: u64 = 512;
/// How many fetches are covered at once, and how many Interests of each may wait.
const MAX_FETCHES: usize = 64;
const MAX_QUEUED: usize = MOST_REQUESTS as usize;
/// A fetch is forgotten after so long with no Interest or reply.
const PATIENCE: Millis = 2000;

/// What a request is to a file's fetch.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Part {
    Unrelated,
    /// Its reply may be a first chunk.
    First,
    /// It belongs to the fetch with this number.
    Of(u16),
}

/// The fetches of one near gateway.
#[derive(Default)]
pub struct Cover {
    fetches: Vec<Fetch>,
    serial: u16,
}

struct Fetch {
    id: u16,
    /// The name without its chunk number.
    file: Box<[u8]>,
    last_chunk: u64,
    has_asked_last: bool,
    /// How many more requests it must have.
    missing: u64,
    tunnel: usize,
    shape: Shape,
    /// The consumer's Interests, and since when each waits.
    queue: VecDeque<(Millis, Request)>,
    /// When the replies came that have not yet made way for a request.
    replies: VecDeque<Millis>,
    /// How many requests may leave now.
    room: u64,
    /// Whether the consumer's first window of Interests has left.
    is_open: bool,
    active: Millis,
}

impl Cover {
    /// Takes an Interest of a tunnel with cover, or gives it back to be sent now. A first chunk is
    /// asked for at `chunk_size`, since it may be a short file's only one.
    pub fn take(
        &mut self,
        format: Format,
        interest: &View<'_>,
        mut request: Request,
        chunk_size: u16,
        now: Millis,
    ) -> Option<Request> {
        let (file, number) = match format.split_chunk(interest.name) {
            Some((_, 0)) => {
                (request.part, request.shape.reply) = (Part::First, chunk_size);
                return Some(request);
            }
            Some(chunk) => chunk,
            None => {
                if interest.selector.can_be_prefix {
                    request.part = Part::First;
                }
                return Some(request);
            }
        };
        let fetch = self.fetches.iter_mut().find(|it| *it.file == *file);
        let Some(fetch) = fetch.filter(|it| it.queue.len() < MAX_QUEUED) else {
            return Some(request);
        };
        fetch.has_asked_last |= number >= fetch.last_chunk;
        fetch.missing = fetch.missing.saturating_sub(1);
        (fetch.tunnel, fetch.active) = (request.tunnel, now);
        // Later Interests can be longer than the first, as when that named no version.
        fetch.shape.request = fetch.shape.request.max(size(interest.wire));
        (request.part, request.shape) = (Part::Of(fetch.id), fetch.shape);
        fetch.queue.push_back((now, request));
        None
    }

    /// Begins a fetch if `content` is the first chunk of a file that is not bulk. `chunk_size` is
    /// that of the tunnel's last file with several chunks.
    pub fn begin(
        &mut self,
        format: Format,
        asked: &Request,
        content: &View<'_>,
        chunk_size: &mut u16,
        now: Millis,
    ) {
        let (Some((file, 0)), Some(last_chunk)) =
            (format.split_chunk(content.name), content.end_chunk)
        else {
            return;
        };
        if last_chunk > 0 {
            *chunk_size = size(content.wire);
        }
        (self.fetches).retain(|it| !it.queue.is_empty() || (*it.file != *file && !it.is_done()));
        if last_chunk > MOST_REQUESTS || self.fetches.len() == MAX_FETCHES {
            return;
        }
        self.serial = self.serial.wrapping_add(1);
        let fetch = Fetch {
            id: self.serial,
            file: file.into(),
            last_chunk,
            has_asked_last: last_chunk == 0,
            missing: last_chunk.max(LEAST_REQUESTS).next_power_of_two(),
            tunnel: asked.tunnel,
            shape: Shape {
                request: size(&asked.interest),
                reply: size(content.wire).max(*chunk_size),
            },
            queue: VecDeque::new(),
            replies: VecDeque::from([now]),
            room: 0,
            is_open: false,
            active: now,
        };
        // In front, so that it and not an earlier fetch of the file gets the next Interests.
        self.fetches.insert(0, fetch);
    }

    /// Notes the reply to a request of the fetch `id`.
    pub fn handle_reply(&mut self, id: u16, now: Millis) {
        let fetch = self.fetches.iter_mut().find(|it| it.id == id);
        if let Some(fetch) = fetch.filter(|it| !it.is_done() && it.replies.len() < MAX_QUEUED) {
            fetch.replies.push_back(now);
            fetch.active = now;
        }
    }

    /// The next request that is due. One with an empty Interest is cover.
    pub fn poll(&mut self, now: Millis) -> Option<Request> {
        self.fetches.iter_mut().find_map(|it| it.poll(now))
    }

    /// Whether anything waits for its time.
    pub fn is_holding(&self) -> bool {
        (self.fetches.iter()).any(|it| !it.queue.is_empty() || !it.replies.is_empty())
    }

    pub fn expire(&mut self, now: Millis) {
        (self.fetches).retain(|it| !it.queue.is_empty() || now.abs_diff(it.active) < PATIENCE);
    }

    /// Ends every fetch, and gives the Interests that waited.
    pub fn abandon(&mut self) -> Vec<Request> {
        let queued = self.fetches.drain(..).flat_map(|it| it.queue);
        queued.map(|(_, request)| request).collect()
    }
}

impl Fetch {
    fn is_done(&self) -> bool {
        self.has_asked_last && self.missing == 0
    }

    fn poll(&mut self, now: Millis) -> Option<Request> {
        let has_waited = |since: Millis, time| now.abs_diff(since) >= time;
        while (self.replies.pop_front_if(|at| has_waited(*at, HOLD))).is_some() {
            self.room += 1;
        }
        if !self.is_open && self.room > 0 && (self.has_asked_last || !self.queue.is_empty()) {
            // A file that fits the consumer's window must look like the longest of its class that does.
            let cover = if self.has_asked_last { self.missing } else { 0 };
            (self.is_open, self.room) = (true, self.queue.len() as u64 + cover);
        }
        let request = match self.queue.front() {
            // A retransmission or a growing window follows no reply, and must not wait for one.
            Some(&(since, _)) if self.room > 0 || has_waited(since, 2 * HOLD) => {
                self.queue.pop_front()?.1
            }
            None if self.room > 0 && self.has_asked_last && self.missing > 0 => {
                self.missing -= 1;
                let mut cover = Request::new(0, &[], self.tunnel, now);
                (cover.part, cover.shape) = (Part::Of(self.id), self.shape);
                cover
            }
            _ => return None,
        };
        self.room = self.room.saturating_sub(1);
        Some(request)
    }
}

fn size(packet: &[u8]) -> u16 {
    u16::try_from(packet.len()).unwrap_or(u16::MAX)
}
