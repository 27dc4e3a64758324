//! Sessions for gateways that prove what they are, and not who.
//!
//! A handshake under a fresh key makes its sender a candidate, who may send one presentation and no
//! Interest. The presentation is opaque here. Only a verdict in its favour carries a session's secret.

use lru::LruCache;

use crate::session::{Chain, Index};
use crate::{Key, Millis, Rejection};

/// The most candidates. One more displaces the oldest.
pub const MAX_CANDIDATES: usize = 1024;
/// The time from a handshake to its verdict.
pub(crate) const CANDIDATE_LIFETIME: Millis = 10_000;
/// How often a presentation may be sent, since it or its verdict can be lost.
pub(crate) const MAX_COPIES: u64 = 20;

/// Covers both gateways' static and ephemeral keys and their ML-KEM exchange, so no two handshakes have the same.
pub type HandshakeHash = [u8; 32];

/// Names a candidate at one responder.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Ticket(u64);

/// A presentation to verify. A handshake yields at most one.
pub struct Claim {
    /// For [`Responder::decide`](crate::Responder::decide).
    pub ticket: Ticket,
    /// What the presentation must be bound to.
    pub hash: HandshakeHash,
    /// As the candidate sent it.
    pub presentation: Vec<u8>,
}

/// How far a candidate has come.
#[derive(Clone)]
pub(crate) enum Stage {
    Invited,
    Presented,
    Admitted(Key),
    Refused,
}

struct Candidate {
    chain: Chain,
    hash: HandshakeHash,
    invited: Millis,
    stage: Stage,
}

/// The responder's candidates, oldest first.
pub(crate) struct Candidates {
    index: Index,
    candidates: LruCache<u64, Candidate>,
    next_id: u64,
}

impl Candidates {
    pub fn new() -> Self {
        Self {
            index: Index::default(),
            candidates: LruCache::unbounded(),
            next_id: 0,
        }
    }

    pub fn invite(&mut self, secret: &Key, hash: HandshakeHash, now: Millis) {
        if self.candidates.len() == MAX_CANDIDATES {
            self.end_oldest();
        }
        let mut chain = Chain::new(secret);
        self.next_id += 1;
        self.index.offer(self.next_id, &mut chain, 0..MAX_COPIES);
        let candidate = Candidate {
            chain,
            hash,
            invited: now,
            stage: Stage::Invited,
        };
        self.candidates.put(self.next_id, candidate);
    }

    /// Decrypts a presentation, and gives the plaintext's size. Only the first comes with the hash.
    pub fn open(
        &mut self,
        body: &[u8],
        scratch: &mut [u8],
    ) -> Result<(Ticket, Option<HandshakeHash>, usize), Rejection> {
        let (id, number) = self.index.find(body)?;
        let candidate = self.candidates.peek_mut(&id).ok_or(Rejection::UnknownTag)?;
        let plain = (self.index).open(&mut candidate.chain, number, body, scratch)?;
        let is_first = matches!(candidate.stage, Stage::Invited);
        if is_first {
            candidate.stage = Stage::Presented;
        }
        Ok((Ticket(id), is_first.then_some(candidate.hash), plain.len()))
    }

    pub fn stage(&mut self, Ticket(id): Ticket) -> Option<&mut Stage> {
        self.candidates.peek_mut(&id).map(|it| &mut it.stage)
    }

    pub fn expire(&mut self, now: Millis) {
        while (self.candidates.peek_lru())
            .is_some_and(|(_, oldest)| now.abs_diff(oldest.invited) > CANDIDATE_LIFETIME)
        {
            self.end_oldest();
        }
    }

    pub fn clear(&mut self) {
        self.candidates.clear();
        self.index = Index::default();
    }

    fn end_oldest(&mut self) {
        if let Some((_, mut oldest)) = self.candidates.pop_lru() {
            self.index.withdraw_below(&mut oldest.chain, u64::MAX);
        }
    }
}
