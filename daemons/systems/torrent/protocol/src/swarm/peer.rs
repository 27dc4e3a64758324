//! What is known of one connection.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::Remote;
use super::metadata::Asker;
use super::offers::Link;
use super::pipeline::Pipeline;
use crate::Bitfield;
use crate::wire::Block;

pub(super) struct Peer {
    pub remote: Remote,
    pub pieces: Bitfield,
    /// How many of its pieces are missing here.
    pub wanted: usize,
    pub is_seed: bool,
    /// Its host's, as of the last tick. See [`Policy::price`](super::Policy::price).
    pub price: f64,

    pub chokes_us: bool,
    pub interests_us: bool,
    pub pipeline: Pipeline,
    /// The requests that its last choke dropped. Some of their blocks may be on their way.
    pub dropped: Vec<Block>,

    pub choked: bool,
    pub interested: bool,
    /// Its requests wait, since coding neighbours have the better claim to the uplink.
    pub is_deferred: bool,
    pub unchoked_at: Option<Instant>,
    /// The piece that it was last served from, in this turn.
    pub last_piece: Option<u32>,
    pub requests: VecDeque<Block>,
    /// The bytes on their way from the disk to the socket. A short block counts as a usual one.
    pub serving: usize,
    pub upload: Rate,

    /// Present if both ends speak the coding extension.
    pub link: Option<Link>,
    pub asker: Option<Asker>,

    pub download: Rate,
    pub heard_at: Instant,
    /// When it last delivered data, or owed none.
    pub delivered_at: Instant,
}

impl Peer {
    pub fn new(remote: Remote, pieces: usize, price: f64, now: Instant) -> Self {
        Self {
            remote,
            pieces: Bitfield::new(pieces),
            wanted: 0,
            is_seed: false,
            price,
            chokes_us: true,
            interests_us: false,
            pipeline: Pipeline::new(),
            dropped: Vec::new(),
            choked: true,
            interested: false,
            is_deferred: false,
            unchoked_at: None,
            last_piece: None,
            requests: VecDeque::new(),
            serving: 0,
            upload: Rate::new(Duration::from_millis(100), now),
            link: None,
            asker: None,
            download: Rate::new(Duration::from_secs(3), now),
            heard_at: now,
            delivered_at: now,
        }
    }

    /// The upload slots that it holds, for chunks and for plain pieces.
    pub fn slots(&self, now: Instant) -> usize {
        let chunks = self.link.as_ref().and_then(|link| link.under_way(now));
        let is_served = self.serving > 0 || !(self.choked || self.is_deferred);
        chunks.map_or(0, |(chunks, _)| chunks) + usize::from(is_served)
    }
}

/// Bytes a second, with exponential forgetting.
pub(super) struct Rate {
    memory: f64,
    value: f64,
    at: Instant,
}

impl Rate {
    pub fn new(memory: Duration, now: Instant) -> Self {
        Self {
            memory: memory.as_secs_f64(),
            value: 0.0,
            at: now,
        }
    }

    pub fn add(&mut self, bytes: usize, now: Instant) {
        self.value = self.get(now) + bytes as f64 / self.memory;
        self.at = now;
    }

    pub fn get(&self, now: Instant) -> f64 {
        self.value * (-(now - self.at).as_secs_f64() / self.memory).exp()
    }
}
