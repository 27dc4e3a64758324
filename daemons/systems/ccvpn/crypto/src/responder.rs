//! The producer side of every tunnel: algorithm 2, and granting sessions.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use zeroize::Zeroize;

use crate::admission::{Candidates, Claim, Stage, Ticket};
use crate::handshake::{Agreed, Received};
use crate::initiator::SEALED_OVERHEAD;
use crate::policy::Access;
use crate::puzzle::{Purchase, PuzzleIssuer};
use crate::replay::ReplayCache;
use crate::reply::{self, Answer};
use crate::session::{Peer, SessionReport, Sessions, SharedKeys};
use crate::{
    Epoch, HANDSHAKE_SIZE, Key, KeyPair, Millis, Policy, PublicKey, Rejection, padding,
    request_kind, sodium,
};

/// What a handshake spends of a free rate that is sized for sealed boxes. The default 5,000 boxes a
/// second so come to 100 handshakes, as behind an allow-list.
const OPEN_HANDSHAKE_COST: u32 = 50;

/// What a request came to.
pub enum Opened<'a> {
    /// The inner Interest, the key for its reply, and the [size](crate::Shape::reply) that the reply must pass for.
    Interest(&'a [u8], Key, u16),
    /// A session has started. Send this payload back.
    Welcome(Vec<u8>),
    /// Nothing was computed. Send this payload back; it is shorter than the request.
    Challenge(Vec<u8>),
    /// A sealed Interest names another epoch. Send this payload back; it is shorter than the request.
    OtherEpoch(Vec<u8>),
    /// A stranger may now present a credential. Send this payload back.
    Invitation(Vec<u8>),
    /// A presentation, and the key for its [verdict](Responder::verdict). A repeat has no claim.
    Presentation(Ticket, Key, Option<Claim>),
}

/// What has become of a presentation.
pub enum Verdict {
    /// Ask again later.
    Undecided,
    /// A session has started. Send this payload back.
    Admitted(Vec<u8>),
    /// Send this payload back. From outside it looks like the other.
    Refused(Vec<u8>),
    /// The candidate is forgotten.
    Expired,
}

/// A gateway's keys and sessions. Threads may share it, and their public-key operations run side by side.
pub struct Responder {
    /// Held for reading until a session is granted, so that none outlives a change of policy.
    access: RwLock<Access>,
    sessions: Mutex<Sessions>,
    shared_keys: Mutex<SharedKeys>,
    candidates: Mutex<Candidates>,
    replays: Mutex<ReplayCache>,
    epoch: Epoch,
    puzzles: Mutex<Option<PuzzleIssuer>>,
    public_key_operations: AtomicU64,
}

impl Responder {
    /// A gateway with no sessions.
    pub fn new(own: KeyPair, policy: &Policy) -> Self {
        let mut shared_keys = SharedKeys::default();
        shared_keys.replace(&policy.shared_keys);
        Self {
            access: RwLock::new(Access::new(own, policy)),
            sessions: Mutex::new(Sessions::new(policy.allowed.is_none())),
            shared_keys: Mutex::new(shared_keys),
            candidates: Mutex::new(Candidates::new()),
            replays: Mutex::default(),
            epoch: rand::random(),
            puzzles: Mutex::new(policy.puzzles.map(PuzzleIssuer::new)),
            public_key_operations: AtomicU64::new(0),
        }
    }

    /// Takes a new identity and policy, and ends the sessions that those do not allow. Those who
    /// came by credential stay only if the terms that they met still hold.
    pub fn reconfigure(&self, own: KeyPair, policy: &Policy, terms_hold: bool) {
        let new = Access::new(own, policy);
        let mut access = self.access.write().unwrap_or_else(PoisonError::into_inner);
        new.replace(&mut access);
        let mut puzzles = lock(&self.puzzles);
        if puzzles.as_ref().map(|it| it.settings) != policy.puzzles {
            *puzzles = policy.puzzles.map(PuzzleIssuer::new);
        }
        drop(puzzles);
        let keeps_admitted = policy.admits && terms_hold;
        if !keeps_admitted {
            lock(&self.candidates).clear();
        }
        let mut shared_keys = lock(&self.shared_keys);
        shared_keys.replace(&policy.shared_keys);
        let mut sessions = lock(&self.sessions);
        sessions.is_open = policy.allowed.is_none();
        sessions.retain(|peer| match peer {
            Peer::Public(key) => access.allows(&key),
            Peer::Shared(id) => shared_keys.has(id),
            Peer::Anonymous => keeps_admitted,
        });
    }

    /// The sessions, newest first.
    pub fn sessions(&self) -> Vec<SessionReport> {
        lock(&self.sessions).reports()
    }

    /// When the last sealed box came from a gateway on the allow-list.
    pub fn last_box_from(&self, sender: &PublicKey) -> Option<Millis> {
        let access = self.access();
        let heard = &access.allowed.as_ref()?.get(sender)?.heard;
        Some(heard.load(Ordering::Relaxed)).filter(|&it| it > 0)
    }

    #[cfg(test)]
    pub(crate) fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// Wipes the sessions that are too old, and says how many are left. Call it often.
    pub fn expire(&self, now: Millis) -> usize {
        lock(&self.candidates).expire(now);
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
        if kind == request_kind::SESSION {
            let size = lock(&self.sessions).open(body, now, scratch)?.len();
            return take_interest(&mut scratch[..size]);
        }
        let access = &*self.access();
        match kind {
            request_kind::SHARED_HELLO => self.grant_shared(body, now, scratch),
            request_kind::ANONYMOUS_HANDSHAKE if !access.admits => Err(Rejection::NotAdmitting),
            request_kind::HANDSHAKE | request_kind::ANONYMOUS_HANDSHAKE
                if payload.len() == HANDSHAKE_SIZE =>
            {
                self.guarded(access, kind, body, now, |message| {
                    self.grant_handshake(access, kind, message, now)
                })
            }
            request_kind::PRESENTATION => self.take_presentation(body, now, scratch),
            request_kind::SEALED if access.admits && access.allowed.is_some() => {
                Err(Rejection::SealedBox)
            }
            request_kind::SEALED if payload.len() >= SEALED_OVERHEAD => {
                self.guarded(access, kind, body, now, |sealed| {
                    self.unseal(access, sealed, now, scratch)
                })
            }
            _ => Err(Rejection::Malformed),
        }
    }

    /// Settles a claim, once. A session starts if it `holds` and its candidate has not expired.
    pub fn decide(&self, ticket: Ticket, holds: bool, now: Millis) {
        if let Some(puzzles) = &mut *lock(&self.puzzles) {
            puzzles.verifications.handle_decision(holds, now);
        }
        let mut candidates = lock(&self.candidates);
        candidates.expire(now);
        if let Some(stage @ Stage::Presented) = candidates.stage(ticket) {
            *stage = Stage::Refused;
            if holds {
                let secret = Key::random();
                lock(&self.sessions).start(&secret, Peer::Anonymous, now);
                *stage = Stage::Admitted(secret);
            }
        }
    }

    /// The answer to a presentation that came with `reply_key`.
    pub fn verdict(&self, ticket: Ticket, reply_key: &Key) -> Verdict {
        match lock(&self.candidates).stage(ticket) {
            None => Verdict::Expired,
            Some(Stage::Invited | Stage::Presented) => Verdict::Undecided,
            Some(Stage::Admitted(secret)) => {
                Verdict::Admitted(seal_secret(reply_key, Answer::Packet(secret.bytes())))
            }
            Some(Stage::Refused) => Verdict::Refused(seal_secret(reply_key, Answer::Returned(1))),
        }
    }

    fn access(&self) -> RwLockReadGuard<'_, Access> {
        self.access.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_presentation(
        &self,
        body: &[u8],
        now: Millis,
        scratch: &mut [u8],
    ) -> Result<Opened<'static>, Rejection> {
        let mut candidates = lock(&self.candidates);
        candidates.expire(now);
        let (ticket, hash, size) = candidates.open(body, scratch)?;
        let (presentation, reply_key) = split_request(&mut scratch[..size])?;
        let claim = hash.map(|hash| Claim {
            ticket,
            hash,
            presentation: presentation.to_vec(),
        });
        if let Some(puzzles) = lock(&self.puzzles).as_mut().filter(|_| claim.is_some()) {
            puzzles.verifications.handle_claim(now);
        }
        Ok(Opened::Presentation(ticket, reply_key, claim))
    }

    /// Lets `work` do a public-key operation only for a new request that is free or has paid.
    fn guarded<'a>(
        &self,
        access: &Access,
        kind: u8,
        body: &[u8],
        now: Millis,
        work: impl FnOnce(&[u8]) -> Result<Opened<'a>, Rejection>,
    ) -> Result<Opened<'a>, Rejection> {
        let (proof, message) = body.split_first_chunk().ok_or(Rejection::Malformed)?;
        let digest = Sha256::digest(message).into();
        let is_anonymous = kind == request_kind::ANONYMOUS_HANDSHAKE;
        let purchase = match kind {
            request_kind::ANONYMOUS_HANDSHAKE => Purchase::Verification,
            request_kind::SEALED if !access.takes_passes() => Purchase::Interest,
            _ => Purchase::Operation,
        };
        let admitted =
            (lock(&self.puzzles).as_mut()).map(|it| it.admit(purchase, &digest, proof, now));
        let has_paid = match admitted {
            Some(Err(_)) if !is_anonymous && access.has_pass(&digest, proof, now) => true,
            Some(Err(puzzle)) => return Ok(Opened::Challenge(puzzle.encode())),
            admitted => admitted == Some(Ok(true)),
        };
        // A request that will fail is remembered too. Otherwise one solved puzzle would pay for
        // any number of its copies.
        lock(&self.replays).insert(&digest, now)?;
        self.public_key_operations.fetch_add(1, Ordering::Relaxed);
        let outcome = work(message);
        // Sealed Interests from allowed gateways are ordinary traffic, and leave the free budget
        // alone. Where anyone is allowed they cannot be told from a flood, so they count.
        if (access.allowed.is_none()
            || !matches!(outcome, Ok(Opened::Interest(..) | Opened::OtherEpoch(_))))
            && let Some(puzzles) = &mut *lock(&self.puzzles)
        {
            let is_dear = access.allowed.is_none() && kind != request_kind::SEALED;
            if !has_paid {
                (puzzles.budget).spend(if is_dear { OPEN_HANDSHAKE_COST } else { 1 });
            } else if purchase == Purchase::Operation {
                puzzles.demand.handle_sale(now);
            }
        }
        outcome
    }

    fn unseal<'a>(
        &self,
        access: &Access,
        sealed: &[u8],
        now: Millis,
        scratch: &'a mut [u8],
    ) -> Result<Opened<'a>, Rejection> {
        let plain = sodium::unseal(
            &access.own.public().0,
            access.own.secret.bytes(),
            sealed,
            scratch,
        );
        let parts = plain.ok_or(Rejection::Forged)?.split_last_chunk::<16>();
        let (plain, proof_of_sender) = parts.ok_or(Rejection::Malformed)?;
        let (time, rest) = plain.split_first_chunk().ok_or(Rejection::Malformed)?;
        let (sender, rest) = rest.split_first_chunk::<32>().ok_or(Rejection::Malformed)?;
        let (epoch, rest) = rest.split_first_chunk().ok_or(Rejection::Malformed)?;
        if let Some(allowed) = &access.allowed {
            let sender = PublicKey(*sender);
            let known = allowed
                .get(&sender)
                .ok_or(Rejection::Unauthorised(sender))?;
            if !bool::from(sodium::prf::<16>(known.key.bytes(), plain).ct_eq(proof_of_sender)) {
                return Err(Rejection::Forged);
            }
            known.heard.store(now, Ordering::Relaxed);
        }
        lock(&self.replays).check_time(Millis::from_be_bytes(*time), now)?;
        let (is_current, rest) = (*epoch == self.epoch, plain.len() - rest.len()..plain.len());
        if is_current {
            return take_interest(&mut scratch[rest]);
        }
        let (_, reply_key) = split_request(&mut scratch[rest])?;
        Ok(Opened::OtherEpoch(reply::seal_epoch(
            &reply_key,
            &self.epoch,
        )))
    }

    fn grant_handshake(
        &self,
        access: &Access,
        kind: u8,
        message: &[u8],
        now: Millis,
    ) -> Result<Opened<'static>, Rejection> {
        let received = Received::new(kind, &access.own, message)?;
        let sender = received.sender;
        let is_anonymous = kind == request_kind::ANONYMOUS_HANDSHAKE;
        if !is_anonymous && !access.allows(&sender) {
            return Err(Rejection::Unauthorised(sender));
        }
        lock(&self.replays).check_time(received.time, now)?;
        let (welcome, Agreed { secret, hash }) = received.welcome()?;
        if is_anonymous {
            lock(&self.candidates).invite(&secret, hash, now);
            return Ok(Opened::Invitation(welcome));
        }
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
        let secret = Key::random();
        let welcome = seal_secret(&reply_key, Answer::Packet(secret.bytes()));
        lock(&self.sessions).start(&secret, peer, now);
        Ok(Opened::Welcome(welcome))
    }
}

/// A reply that has a session's secret, or is as long as one that has.
fn seal_secret(reply_key: &Key, answer: Answer<'_>) -> Vec<u8> {
    let mut payload = Vec::with_capacity(reply::OVERHEAD + 32);
    reply::seal(reply_key, answer, 32, &mut payload);
    payload
}

fn take_interest(plain: &mut [u8]) -> Result<Opened<'_>, Rejection> {
    let size = plain.get(32..).map_or(0, padding::reply_size);
    split_request(plain).map(|(interest, reply_key)| Opened::Interest(interest, reply_key, size))
}

/// Splits a plaintext into its packet and its reply key, which it wipes there.
fn split_request(plain: &mut [u8]) -> Result<(&[u8], Key), Rejection> {
    let (key, padded) = plain.split_first_chunk_mut().ok_or(Rejection::Malformed)?;
    let reply_key = Key::new(key);
    key.zeroize();
    Ok((
        padding::strip(padded).ok_or(Rejection::Malformed)?,
        reply_key,
    ))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
