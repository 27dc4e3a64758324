//! Who may use a gateway: as its operator states it, and as the responder checks it.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;

use crate::initiator::SEALED_SENDER;
use crate::{Key, KeyPair, Millis, PublicKey, pass, puzzle};

/// With a longer allow-list, trying every sender's [`pass`] would cost nearly as much as the
/// public-key operation that the puzzle guards.
const MAX_PASSES: usize = 64;

/// Who may use a gateway.
#[derive(Clone)]
pub struct Policy {
    /// The gateways that may use its public key. `None` lets in anyone who knows it.
    pub allowed: Option<Vec<PublicKey>>,
    /// The pre-installed keys.
    pub shared_keys: Vec<Key>,
    /// Whether strangers may present a credential. Sealed boxes are then refused, unless anyone is allowed.
    pub admits: bool,
    /// `None` never demands a puzzle.
    pub puzzles: Option<puzzle::Settings>,
}

/// The gateway's identity, and the part of its policy that public-key requests meet.
pub(crate) struct Access {
    pub own: KeyPair,
    pub allowed: Option<HashMap<PublicKey, Sender>>,
    pub admits: bool,
}

pub(crate) struct Sender {
    /// Proves who sealed a box.
    pub key: Key,
    /// When its last authentic box came, or 0.
    pub heard: AtomicU64,
}

impl Access {
    pub fn new(own: KeyPair, policy: &Policy) -> Self {
        let sender = |theirs: &PublicKey| {
            let (key, heard) = (own.agree(theirs, SEALED_SENDER), AtomicU64::new(0));
            (*theirs, Sender { key, heard })
        };
        Self {
            allowed: (policy.allowed.as_ref()).map(|keys| keys.iter().map(sender).collect()),
            own,
            admits: policy.admits,
        }
    }

    /// Takes the place of `old`, and keeps what that knew of the senders who stay.
    pub fn replace(mut self, old: &mut Self) {
        for (key, sender) in self.allowed.iter_mut().flatten() {
            if let Some(known) = old.allowed.as_mut().and_then(|it| it.remove(key)) {
                sender.heard = known.heard;
            }
        }
        *old = self;
    }

    pub fn allows(&self, sender: &PublicKey) -> bool {
        (self.allowed.as_ref()).is_none_or(|it| it.contains_key(sender))
    }

    pub fn takes_passes(&self) -> bool {
        (self.allowed.as_ref()).is_some_and(|it| it.len() <= MAX_PASSES)
    }

    pub fn has_pass(&self, digest: &[u8; 32], proof: &[u8; puzzle::PROOF], now: Millis) -> bool {
        let senders = self.allowed.iter().filter(|_| self.takes_passes());
        (senders.flat_map(HashMap::values)).any(|it| pass::is_valid(&it.key, digest, proof, now))
    }
}
