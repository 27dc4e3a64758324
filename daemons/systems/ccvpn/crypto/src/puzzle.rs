//! Proof of work, demanded before public-key operations while too many of them are wasted.

use sha2::{Digest, Sha256};

use crate::demand::Demand;
use crate::price::Verifications;
use crate::{Millis, reply};

/// The size of a solution.
pub const PROOF: usize = 8;
/// The hardest puzzle for a public-key operation.
pub const MAX_BITS: u8 = 20;
/// The hardest puzzle for the verification of a credential.
pub const MAX_ADMISSION_BITS: u8 = 24;
/// The easiest, of about 1 ms, for a public-key operation that takes a third of that or less.
pub const LEAST_BITS: u8 = 14;
/// A seed is set for this long, and honoured for as long again.
const SEED_LIFETIME: Millis = 10_000;

/// Asks for a proof such that SHA-256 of seed, request digest and proof starts with `bits` zeros.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Puzzle {
    pub(crate) seed: [u8; 14],
    pub(crate) bits: u8,
}

/// When puzzles are demanded, and how hard they are.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Settings {
    /// How many handshakes and failed public-key operations a second need no proof. Where anyone
    /// is allowed, it counts sealed boxes, and a handshake counts as many of them.
    pub free_rate: u32,
    /// A solution takes two to this power hashes, on average. With `None` it depends on the cost of
    /// the work that the request asks for, and on how many requests pay for it.
    pub bits: Option<u8>,
}

/// What a solution buys.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Purchase {
    /// A handshake, or the opening of a box whose sender has no pass though allowed gateways do.
    Operation,
    /// The opening of a box where there are no passes. Honest senders pay this for every Interest.
    Interest,
    /// A handshake and the verification of a credential.
    Verification,
}

impl Puzzle {
    /// A solution takes two to this power hashes, on average.
    pub fn bits(&self) -> u8 {
        self.bits
    }

    /// Writes the proof into the request that was challenged. This takes up to seconds.
    pub fn solve(&self, request: &mut [u8]) {
        if let Some((proof, message)) = request.get_mut(1..).and_then(<[u8]>::split_first_chunk_mut)
        {
            let (digest, mut number) = (Sha256::digest(message).into(), 0_u64);
            while !self.accepts(&digest, &number.to_be_bytes()) {
                number += 1;
            }
            *proof = number.to_be_bytes();
        }
    }

    /// The 54 bytes fit one block. An honest solver should be as fast as an attacker's, and
    /// OpenSSL has assembly for CPUs without SHA instructions too.
    fn accepts(&self, digest: &[u8; 32], proof: &[u8; PROOF]) -> bool {
        let mut hash = openssl::sha::Sha256::new();
        hash.update(&self.seed);
        hash.update(digest);
        hash.update(proof);
        let [a, b, c, d, ..] = hash.finish();
        u32::from_be_bytes([a, b, c, d]).leading_zeros() >= u32::from(self.bits)
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        [&[reply::CHALLENGE, self.bits][..], &self.seed].concat()
    }
}

/// A token bucket. It may be overdrawn, and then takes longer to fill.
pub(crate) struct Budget {
    rate: f64,
    capacity: f64,
    tokens: f64,
    filled: Millis,
}

impl Budget {
    /// It gains `rate` each second, and holds what it gains in `seconds`.
    pub fn new(rate: u32, seconds: u32) -> Self {
        let capacity = f64::from(rate) * f64::from(seconds);
        Self {
            rate: rate.into(),
            capacity,
            tokens: capacity,
            filled: 0,
        }
    }

    pub fn has(&mut self, amount: u32, now: Millis) -> bool {
        let seconds = now.saturating_sub(self.filled) as f64 / 1000.0;
        (self.tokens, self.filled) = (self.capacity.min(self.tokens + seconds * self.rate), now);
        self.tokens >= amount.into()
    }

    pub fn spend(&mut self, amount: u32) {
        self.tokens -= f64::from(amount);
    }

    /// As `spend`, but the debt stays within what the bucket holds.
    pub fn spend_capped(&mut self, amount: u32) {
        self.tokens = (self.tokens - f64::from(amount)).max(-self.capacity);
    }
}

/// Sets and checks puzzles for a responder. It keeps no state for any requester.
pub(crate) struct PuzzleIssuer {
    pub budget: Budget,
    pub verifications: Verifications,
    pub demand: Demand,
    pub settings: Settings,
    seeds: [[u8; 14]; 2],
    set_at: Millis,
}

impl PuzzleIssuer {
    pub fn new(settings: Settings) -> Self {
        Self {
            budget: Budget::new(settings.free_rate, 1),
            verifications: Verifications::new(),
            demand: Demand::new(),
            settings,
            seeds: rand::random(),
            set_at: 0,
        }
    }

    /// Gives `false` while requests are free, `true` if this one has paid, and else its puzzle.
    pub fn admit(
        &mut self,
        purchase: Purchase,
        digest: &[u8; 32],
        proof: &[u8; PROOF],
        now: Millis,
    ) -> Result<bool, Puzzle> {
        for _ in 0..(now.abs_diff(self.set_at) / SEED_LIFETIME).min(2) {
            (self.seeds, self.set_at) = ([rand::random(), self.seeds[0]], now);
        }
        let buys_verification = purchase == Purchase::Verification;
        if self.budget.has(1, now) && (!buys_verification || self.verifications.are_free(now)) {
            return Ok(false);
        }
        let bits = self.settings.bits.unwrap_or(match purchase {
            Purchase::Operation => self.demand.bits(now),
            Purchase::Interest => LEAST_BITS,
            Purchase::Verification => self.verifications.bits(now),
        });
        let puzzles = self.seeds.map(|seed| Puzzle { seed, bits });
        let has_paid = puzzles.iter().any(|it| it.accepts(digest, proof));
        has_paid.then_some(true).ok_or(puzzles[0])
    }
}
