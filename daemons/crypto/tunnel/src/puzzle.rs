//! Proof of work, demanded before public-key operations while too many of them are wasted.

use sha2::{Digest, Sha256};

use crate::{Key, Millis, reply, sodium};

/// The size of a solution.
pub const PROOF: usize = 8;
/// The hardest puzzle that a gateway sets or solves.
pub const MAX_BITS: u8 = 20;
/// A seed is set for this long, and honoured for as long again.
const SEED_LIFETIME: Millis = 10_000;

/// Asks for a proof such that SHA-256 of seed, request digest and proof starts with `bits` zeros.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Puzzle {
    pub(crate) seed: [u8; 14],
    pub(crate) bits: u8,
}

/// When puzzles are demanded, and how hard they are.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// How many handshakes and failed public-key operations a second need no proof.
    pub free_rate: u32,
    /// A solution takes two to this power hashes, on average.
    pub bits: u8,
}

impl Puzzle {
    pub(crate) fn solve(&self, digest: &[u8; 32]) -> [u8; PROOF] {
        let mut proofs = (0..u64::MAX).map(u64::to_be_bytes);
        (proofs.find(|proof| self.accepts(digest, proof))).unwrap_or_default()
    }

    /// The 54 bytes fit one block of SHA-256.
    fn accepts(&self, digest: &[u8; 32], proof: &[u8; PROOF]) -> bool {
        let hash = Sha256::new_with_prefix(self.seed).chain_update(digest);
        let hash = hash.chain_update(proof).finalize();
        u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]).leading_zeros() >= self.bits.into()
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        [&[reply::CHALLENGE, self.bits][..], &self.seed].concat()
    }
}

/// What a known sender writes in place of a proof. To anyone else it looks random.
pub(crate) fn pass(sender_key: &Key, digest: &[u8; 32]) -> [u8; PROOF] {
    // A digest is shorter than any plaintext that the same key authenticates.
    let hash: [u8; 16] = sodium::prf(sender_key.bytes(), digest);
    std::array::from_fn(|index| hash[index])
}

/// A token bucket that holds one second's worth.
pub(crate) struct Budget {
    rate: f64,
    tokens: f64,
    filled: Millis,
}

impl Budget {
    pub fn new(rate: u32) -> Self {
        let rate = rate.into();
        Self {
            rate,
            tokens: rate,
            filled: 0,
        }
    }

    pub fn has(&mut self, amount: u32, now: Millis) -> bool {
        let seconds = now.saturating_sub(self.filled) as f64 / 1000.0;
        (self.tokens, self.filled) = (self.rate.min(self.tokens + seconds * self.rate), now);
        self.tokens >= amount.into()
    }

    pub fn spend(&mut self, amount: u32) {
        self.tokens -= f64::from(amount);
    }
}

/// The responder's side. It keeps no state for any requester.
pub(crate) struct Gate {
    pub budget: Budget,
    puzzles: [Puzzle; 2],
    set_at: Millis,
}

impl Gate {
    pub fn new(Settings { free_rate, bits }: Settings) -> Self {
        Self {
            budget: Budget::new(free_rate),
            puzzles: [(); 2].map(|()| Puzzle {
                seed: rand::random(),
                bits,
            }),
            set_at: 0,
        }
    }

    /// Whether the request has paid, or else the puzzle if it must.
    pub fn admit(
        &mut self,
        digest: &[u8; 32],
        proof: &[u8; PROOF],
        now: Millis,
    ) -> Result<bool, Puzzle> {
        for _ in 0..(now.abs_diff(self.set_at) / SEED_LIFETIME).min(2) {
            self.puzzles.swap(0, 1);
            (self.puzzles[0].seed, self.set_at) = (rand::random(), now);
        }
        if self.budget.has(1, now) {
            return Ok(false);
        }
        let has_paid = self.puzzles.iter().any(|it| it.accepts(digest, proof));
        has_paid.then_some(true).ok_or(self.puzzles[0])
    }
}
