//! The producer side of every tunnel: algorithm 2, and granting sessions.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use zeroize::Zeroize;

use crate::initiator::SEALED_SENDER;
use crate::puzzle::{self, Gate};
use crate::replay::Seen;
use crate::reply::{self, Answer};
use crate::session::{Peer, Sessions, SharedKeys};
use crate::{
    HANDSHAKE_SIZE, Key, KeyPair, Millis, PublicKey, Rejection, padding, request_kind, sodium,
};

/// With a longer allow-list, trying every sender's pass would cost nearly what it saves.
const MAX_PASSES: usize = 64;

/// Who may use a gateway.
#[derive(Clone)]
pub struct Policy {
    /// The gateways that may use its public key. `None` lets in anyone who knows it.
    pub allowed: Option<Vec<PublicKey>>,
    /// The pre-installed keys.
    pub shared_keys: Vec<Key>,
    /// `None` never demands a puzzle.
    pub puzzles: Option<puzzle::Settings>,
}

/// What a request came to.
pub enum Opened<'a> {
    /// The inner Interest, and the key for its reply.
    Interest(&'a [u8], Key),
    /// A session has started. Send this payload back.
    Welcome(Vec<u8>),
    /// Nothing was computed. Send this payload back; it is shorter than the request.
    Challenge(Vec<u8>),
}

/// A gateway's keys and sessions. Threads may share it, and hold no lock in public-key operations.
pub struct Responder {
    own: KeyPair,
    allowed: Option<HashMap<[u8; 32], Key>>,
    sessions: Mutex<Sessions>,
    shared_keys: Mutex<SharedKeys>,
    seen: Mutex<Seen>,
    gate: Option<Mutex<Gate>>,
    public_key_operations: AtomicU64,
}

impl Responder {
    /// A gateway with no sessions.
    pub fn new(own: KeyPair, policy: &Policy) -> Self {
        let with_sender_key = |key: &PublicKey| (key.0, own.agree(key, SEALED_SENDER));
        Self {
            allowed: (policy.allowed.as_ref())
                .map(|keys| keys.iter().map(with_sender_key).collect()),
            own,
            sessions: Mutex::default(),
            shared_keys: Mutex::new(SharedKeys::new(&policy.shared_keys)),
            seen: Mutex::default(),
            gate: policy
                .puzzles
                .map(|settings| Mutex::new(Gate::new(settings))),
            public_key_operations: AtomicU64::new(0),
        }
    }

    /// Wipes the sessions that are too old, and says how many are left. Call it often.
    pub fn expire(&self, now: Millis) -> usize {
        let mut sessions = lock(&self.sessions);
        sessions.expire(now);
        sessions.len()
    }

    /// How many requests have cost public-key work since the last call.
    pub fn take_public_key_operations(&self) -> u64 {
        self.public_key_operations.swap(0, Ordering::Relaxed)
    }

    /// Decrypts a request's payload into `scratch`.
    pub fn open<'a>(
        &self,
        payload: &[u8],
        now: Millis,
        scratch: &'a mut [u8],
    ) -> Result<Opened<'a>, Rejection> {
        let (&kind, body) = payload.split_first().ok_or(Rejection::Malformed)?;
        match kind {
            request_kind::SESSION => {
                let size = lock(&self.sessions).open(body, scratch)?.len();
                take_interest(&mut scratch[..size])
            }
            request_kind::SHARED_HELLO => self.grant_shared(body, now, scratch),
            request_kind::HANDSHAKE if payload.len() == HANDSHAKE_SIZE => {
                self.guarded(body, now, |message| self.grant_noise(message, now))
            }
            request_kind::SEALED if payload.len() > HANDSHAKE_SIZE => {
                self.guarded(body, now, |sealed| self.unseal(sealed, now, scratch))
            }
            _ => Err(Rejection::Malformed),
        }
    }

    /// Lets `work` do a public-key operation only for a new request that is free or has paid.
    fn guarded<'a>(
        &self,
        body: &[u8],
        now: Millis,
        work: impl FnOnce(&[u8]) -> Result<Opened<'a>, Rejection>,
    ) -> Result<Opened<'a>, Rejection> {
        let (proof, message) = body.split_first_chunk().ok_or(Rejection::Malformed)?;
        let digest = Sha256::digest(message).into();
        let has_paid = match self
            .gate
            .as_ref()
            .map(|gate| lock(gate).admit(&digest, proof, now))
        {
            Some(Err(_)) if self.is_pass(&digest, proof) => true,
            Some(Err(puzzle)) => return Ok(Opened::Challenge(puzzle.encode())),
            admitted => admitted == Some(Ok(true)),
        };
        // Also one that will fail, or a single solution would pay for any number of them.
        lock(&self.seen).insert(&digest, now)?;
        self.public_key_operations.fetch_add(1, Ordering::Relaxed);
        let outcome = work(message);
        // Interests from allowed gateways are our work, not an attack. Anyone's may be either.
        if let Some(gate) = &self.gate
            && !has_paid
            && (self.allowed.is_none() || !matches!(outcome, Ok(Opened::Interest(..))))
        {
            lock(gate).budget.spend(1);
        }
        outcome
    }

    /// Keeps a flood from slowing the sealed Interests of allowed gateways to the pace of puzzles.
    fn is_pass(&self, digest: &[u8; 32], proof: &[u8; puzzle::PROOF]) -> bool {
        let senders = self.allowed.iter().filter(|it| it.len() <= MAX_PASSES);
        (senders.flat_map(HashMap::values)).any(|key| puzzle::pass(key, digest).ct_eq(proof).into())
    }

    fn unseal<'a>(
        &self,
        sealed: &[u8],
        now: Millis,
        scratch: &'a mut [u8],
    ) -> Result<Opened<'a>, Rejection> {
        let plain = sodium::unseal(
            &self.own.public().0,
            self.own.secret.bytes(),
            sealed,
            scratch,
        );
        let parts = plain.ok_or(Rejection::Forged)?.split_last_chunk::<16>();
        let (plain, proof_of_sender) = parts.ok_or(Rejection::Malformed)?;
        let (time, rest) = plain.split_first_chunk().ok_or(Rejection::Malformed)?;
        let (sender, rest) = rest.split_first_chunk::<32>().ok_or(Rejection::Malformed)?;
        if let Some(allowed) = &self.allowed {
            let key = allowed.get(sender).ok_or(Rejection::Unauthorised)?;
            if !bool::from(sodium::prf::<16>(key.bytes(), plain).ct_eq(proof_of_sender)) {
                return Err(Rejection::Unauthorised);
            }
        }
        lock(&self.seen).check_time(Millis::from_be_bytes(*time), now)?;
        let rest = plain.len() - rest.len()..plain.len();
        take_interest(&mut scratch[rest])
    }

    fn grant_noise(&self, message: &[u8], now: Millis) -> Result<Opened<'static>, Rejection> {
        let state = crate::noise(&self.own).and_then(snow::Builder::build_responder);
        let mut state = state.expect("the pattern and the key are fixed");
        let mut time = [0; 8];
        state
            .read_message(message, &mut time)
            .or(Err(Rejection::Forged))?;
        let sender = state
            .get_remote_static()
            .and_then(|key| key.try_into().ok());
        let sender: [u8; 32] = sender.ok_or(Rejection::Forged)?;
        if (self.allowed.as_ref()).is_some_and(|allowed| !allowed.contains_key(&sender)) {
            return Err(Rejection::Unauthorised);
        }
        lock(&self.seen).check_time(Millis::from_be_bytes(time), now)?;
        let secret = Key::random();
        let mut welcome = vec![reply::WELCOME; 1 + 32 + 32 + 16];
        (state.write_message(secret.bytes(), &mut welcome[1..])).or(Err(Rejection::Forged))?;
        lock(&self.sessions).start(&secret, Peer::Public(sender), now);
        Ok(Opened::Welcome(welcome))
    }

    fn grant_shared(
        &self,
        body: &[u8],
        now: Millis,
        scratch: &mut [u8],
    ) -> Result<Opened<'static>, Rejection> {
        let (peer, plain) = lock(&self.shared_keys).open(body, now, scratch)?;
        let reply_key = Key::new(plain.try_into().or(Err(Rejection::Malformed))?);
        scratch[..32].zeroize();
        let (secret, mut welcome) = (Key::random(), Vec::with_capacity(reply::OVERHEAD + 32));
        reply::seal(&reply_key, Answer::Packet(secret.bytes()), 32, &mut welcome);
        lock(&self.sessions).start(&secret, peer, now);
        Ok(Opened::Welcome(welcome))
    }
}

/// Splits a plaintext into its reply key, which it wipes there, and its Interest.
fn take_interest(plain: &mut [u8]) -> Result<Opened<'_>, Rejection> {
    let (key, padded) = plain.split_first_chunk_mut().ok_or(Rejection::Malformed)?;
    let reply_key = Key::new(key);
    key.zeroize();
    let interest = padding::strip(padded).ok_or(Rejection::Malformed)?;
    Ok(Opened::Interest(interest, reply_key))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
