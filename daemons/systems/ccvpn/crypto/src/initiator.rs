//! The consumer side of one tunnel: algorithm 1, and getting a session for it.

use std::collections::VecDeque;

use sha2::{Digest, Sha256};
use zeroize::{Zeroize, Zeroizing};

use crate::admission::{CANDIDATE_LIFETIME, HandshakeHash, MAX_COPIES};
use crate::handshake::{Agreed, Offered};
use crate::puzzle::{self, Budget, PROOF, Puzzle};
use crate::reply::{self, Answer};
use crate::session::{self, Keys};
use crate::sodium::{self, BOX_OVERHEAD};
use crate::{
    Epoch, Key, KeyPair, Millis, Padding, PublicKey, Rejection, Shape, padding, pass, request_kind,
};

/// The longest use of one session's keys while handshakes succeed, as in WireGuard.
pub const MAX_REKEY_INTERVAL: Millis = 120_000;
/// We give up a session a little before the responder does.
const SESSION_LIFETIME: Millis = session::SESSION_LIFETIME - 10_000;
/// How many hellos may be unanswered at once. More than one, for paths slower than the retries.
const MAX_ATTEMPTS: usize = 8;
/// How many forged welcomes a second are tried. Each costs X25519 work on a thread that carries packets.
const FORGED_WELCOME_RATE: u32 = 200;
/// The time, the sender's public key and the epoch, which precede a sealed request's reply key.
const SEALED_HEADER: usize = 8 + 32 + size_of::<Epoch>();
/// What a sealed request's payload adds to the padded Interest.
pub(crate) const SEALED_OVERHEAD: usize =
    1 + PROOF + BOX_OVERHEAD + SEALED_HEADER + 32 + padding::LENGTH + 16;
const SESSION_OVERHEAD: usize = session::OVERHEAD + 32 + padding::LENGTH;
pub(crate) const SEALED_SENDER: &str = "sealed sender";

/// How a tunnel is keyed.
#[derive(Clone, PartialEq)]
pub enum Credentials {
    /// Every Interest travels in a sealed box for the other gateway's key.
    PublicKey(KeyPair, PublicKey),
    /// Sessions come from a pre-installed key, with no public-key operation.
    Shared(Key),
    /// Sessions come from a hybrid handshake, and are forward-secret.
    Handshake(KeyPair, PublicKey),
    /// Each session comes from a handshake under a fresh key, and a presentation bound to it.
    Anonymous(PublicKey),
}

/// What the answer to a hello or a presentation came to.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Welcome {
    /// A session has started.
    Session,
    /// [Present](Initiator::present) a credential that is bound to this hash.
    Invited(HandshakeHash),
    /// The presentation was not accepted.
    Refused,
}

/// Why an Interest could not be sealed.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum SealError {
    /// Send a [hello](Initiator::hello) and wait for its answer.
    NoSession,
    /// It does not fit the padding or the packet.
    TooLarge,
}

/// One tunnel's keys.
pub struct Initiator {
    credentials: Credentials,
    /// Proves who sealed a box.
    sender_key: Key,
    session: Option<Session>,
    /// The keys of an anonymous handshake that waits for its verdict.
    candidacy: Option<(HandshakeHash, Session)>,
    attempts: VecDeque<Attempt>,
    /// The responder's epoch as we last heard it, or zeros before that.
    epoch: Epoch,
    hardest_puzzle: u8,
    /// Bounds what forged challenges can make us compute.
    work: Budget,
    /// The same for forged welcomes.
    forgeries: Budget,
    plain: Zeroizing<Vec<u8>>,
}

struct Session {
    keys: Keys,
    next: u64,
    started: Millis,
}

impl Session {
    fn new(secret: &Key, started: Millis) -> Self {
        Self {
            keys: Keys::new(secret),
            next: 0,
            started,
        }
    }

    fn seal(&mut self, kind: u8, out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>)) {
        self.keys.seal(kind, self.next, out, fill);
        self.next += 1;
    }
}

struct Attempt {
    id: [u8; 32],
    sent: Millis,
    /// A hello's payload, kept until it is challenged. It is repeated with a proof only once.
    unpaid: Option<Vec<u8>>,
    /// The id of that repeat. The first id stays, since the challenge may be forged.
    paid_id: Option<[u8; 32]>,
    state: HelloKeys,
}

impl Attempt {
    fn has(&self, id: &[u8; 32]) -> bool {
        self.id == *id || self.paid_id == Some(*id)
    }
}

/// What opens the answer to a hello or a presentation.
enum HelloKeys {
    Handshake(Box<Offered>),
    Shared(Key),
}

impl Initiator {
    /// A tunnel with no session yet.
    pub fn new(credentials: Credentials) -> Self {
        let (hardest_puzzle, hashes_a_second) = match credentials {
            Credentials::Anonymous(_) => (puzzle::MAX_ADMISSION_BITS, 1 << 22),
            _ => (puzzle::MAX_BITS, 1 << 20),
        };
        Self {
            sender_key: match &credentials {
                Credentials::PublicKey(own, theirs) => own.agree(theirs, SEALED_SENDER),
                _ => Key::random(),
            },
            credentials,
            session: None,
            candidacy: None,
            attempts: VecDeque::new(),
            epoch: Epoch::default(),
            hardest_puzzle,
            work: Budget::new(hashes_a_second, 1),
            forgeries: Budget::new(FORGED_WELCOME_RATE, 1),
            plain: Zeroizing::default(),
        }
    }

    /// How it is keyed.
    pub fn credentials(&self) -> &Credentials {
        &self.credentials
    }

    /// Whether Interests travel in sessions, and not in sealed boxes.
    pub fn uses_sessions(&self) -> bool {
        !matches!(self.credentials, Credentials::PublicKey(..))
    }

    /// The age of the session, if there is one. One that is too old is wiped.
    pub fn session_age(&mut self, now: Millis) -> Option<Millis> {
        self.attempts
            .retain(|it| now.abs_diff(it.sent) < SESSION_LIFETIME);
        self.candidacy
            .take_if(|(_, it)| now.abs_diff(it.started) > CANDIDATE_LIFETIME);
        self.session
            .take_if(|it| now.abs_diff(it.started) > SESSION_LIFETIME);
        self.session.as_ref().map(|it| now.abs_diff(it.started))
    }

    /// The hash of the handshake that waits for a presentation or its verdict, if one does.
    pub fn candidacy(&self) -> Option<&HandshakeHash> {
        self.candidacy.as_ref().map(|(hash, _)| hash)
    }

    /// Gives up that handshake.
    pub fn withdraw(&mut self) {
        self.candidacy = None;
        self.attempts.clear();
    }

    /// Replaces `out` with the payload, of at most `limit` bytes, that carries `interest`. Gives the
    /// key of the reply.
    pub fn seal(
        &mut self,
        interest: &[u8],
        padding: Padding,
        limit: usize,
        now: Millis,
        out: &mut Vec<u8>,
    ) -> Result<Key, SealError> {
        self.seal_as(interest, Shape::default(), padding, limit, now, out)
    }

    /// As [`Self::seal`], for an exchange that must have this shape.
    pub fn seal_as(
        &mut self,
        interest: &[u8],
        shape: Shape,
        padding: Padding,
        limit: usize,
        now: Millis,
        out: &mut Vec<u8>,
    ) -> Result<Key, SealError> {
        let overhead = if self.uses_sessions() {
            SESSION_OVERHEAD
        } else {
            SEALED_OVERHEAD
        };
        let hint = if shape.reply > 0 { padding::LENGTH } else { 0 };
        let like = interest.len().max(shape.request.into()) + hint;
        let size = padding.size_like(interest.len(), like, limit.saturating_sub(overhead));
        let (size, reply_key) = (size.ok_or(SealError::TooLarge)?, Key::random());
        let fill = |out: &mut Vec<u8>| {
            put_request(out, &reply_key, interest, size);
            let padding = out.len() - (size - interest.len());
            if let Some(field) = out[padding..].first_chunk_mut() {
                *field = shape.reply.to_be_bytes();
            }
        };
        out.clear();
        let Credentials::PublicKey(own, theirs) = &self.credentials else {
            let session = self.session.as_mut().ok_or(SealError::NoSession)?;
            session.seal(request_kind::SESSION, out, fill);
            return Ok(reply_key);
        };
        let plain = &mut *self.plain;
        plain.clear();
        plain.extend_from_slice(&now.to_be_bytes());
        plain.extend_from_slice(&own.public().0);
        plain.extend_from_slice(&self.epoch);
        fill(plain);
        let proof_of_sender: [u8; 16] = sodium::prf(self.sender_key.bytes(), plain);
        plain.extend_from_slice(&proof_of_sender);
        out.push(request_kind::SEALED);
        out.extend_from_slice(&[0; PROOF]);
        let sealed = sodium::seal(&theirs.0, plain, out);
        assert!(sealed, "a public key is checked when it is read");
        plain[SEALED_HEADER..][..32].zeroize();
        self.put_pass(out, now);
        Ok(reply_key)
    }

    /// Replaces `out` with a payload that asks for a new session. The present one stays in use.
    ///
    /// `identify` gives the id under which the payload's answer will come.
    pub fn hello(
        &mut self,
        now: Millis,
        out: &mut Vec<u8>,
        identify: impl FnOnce(&[u8]) -> [u8; 32],
    ) -> Result<(), SealError> {
        out.clear();
        let state = match &self.credentials {
            Credentials::PublicKey(..) => return Err(SealError::NoSession),
            Credentials::Shared(key) => {
                let reply_key = Key::random();
                Keys::new(key).seal(
                    request_kind::SHARED_HELLO,
                    now / session::SLOT,
                    out,
                    |out| {
                        out.reserve(session::OVERHEAD + 32);
                        out.extend_from_slice(reply_key.bytes());
                    },
                );
                HelloKeys::Shared(reply_key)
            }
            Credentials::Handshake(own, theirs) => HelloKeys::Handshake(
                Offered::new(request_kind::HANDSHAKE, own, theirs, now, out).into(),
            ),
            Credentials::Anonymous(theirs) => {
                let kind = request_kind::ANONYMOUS_HANDSHAKE;
                HelloKeys::Handshake(
                    Offered::new(kind, &KeyPair::random(), theirs, now, out).into(),
                )
            }
        };
        let unpaid = matches!(state, HelloKeys::Handshake(_)).then(|| {
            self.put_pass(out, now);
            out.clone()
        });
        self.await_answer(Attempt {
            id: identify(out),
            sent: now,
            unpaid,
            paid_id: None,
            state,
        });
        Ok(())
    }

    /// Replaces `out` with a payload, of at most `limit` bytes, that carries the presentation for
    /// the [candidacy](Initiator::candidacy). Call it again while no verdict comes.
    pub fn present(
        &mut self,
        presentation: &[u8],
        limit: usize,
        out: &mut Vec<u8>,
        identify: impl FnOnce(&[u8]) -> [u8; 32],
    ) -> Result<(), SealError> {
        let candidacy = self.candidacy.as_mut().map(|(_, session)| session);
        let session = candidacy.filter(|it| it.next < MAX_COPIES);
        let session = session.ok_or(SealError::NoSession)?;
        let size =
            Padding::Buckets.size(presentation.len(), limit.saturating_sub(SESSION_OVERHEAD));
        let (size, reply_key) = (size.ok_or(SealError::TooLarge)?, Key::random());
        out.clear();
        session.seal(request_kind::PRESENTATION, out, |out| {
            put_request(out, &reply_key, presentation, size);
        });
        let attempt = Attempt {
            id: identify(out),
            sent: session.started,
            unpaid: None,
            paid_id: None,
            state: HelloKeys::Shared(reply_key),
        };
        self.await_answer(attempt);
        Ok(())
    }

    /// Whether `id` is that of a hello that waits for its answer.
    pub fn awaits(&self, id: &[u8; 32]) -> bool {
        self.attempts.iter().any(|attempt| attempt.has(id))
    }

    /// Takes the answer to a hello or a presentation. A forged answer spoils nothing, but in a flood
    /// of them only some welcomes are tried.
    pub fn handle_welcome(
        &mut self,
        id: &[u8; 32],
        payload: &[u8],
        now: Millis,
    ) -> Result<Welcome, Rejection> {
        let attempt = self.attempts.iter_mut().find(|attempt| attempt.has(id));
        let attempt = attempt.ok_or(Rejection::Replayed)?;
        let mut scratch = Zeroizing::new([0; 64]);
        let (secret, hash) = match &mut attempt.state {
            HelloKeys::Handshake(offered) => {
                if !self.forgeries.has(1, now) {
                    return Err(Rejection::Overworked);
                }
                let outcome = offered.finish(payload);
                if matches!(outcome, Err(Rejection::Forged)) {
                    self.forgeries.spend(1);
                }
                let Agreed { secret, hash } = outcome?;
                let is_anonymous = matches!(self.credentials, Credentials::Anonymous(_));
                (secret, is_anonymous.then_some(hash))
            }
            HelloKeys::Shared(key) => match reply::open(key, payload, &mut *scratch)? {
                Answer::Packet(secret) => (
                    Key::new(secret.try_into().or(Err(Rejection::Malformed))?),
                    None,
                ),
                Answer::Returned(_) => {
                    self.withdraw();
                    return Ok(Welcome::Refused);
                }
            },
        };
        let session = Session::new(&secret, attempt.sent);
        self.withdraw();
        match hash {
            Some(hash) => self.candidacy = Some((hash, session)),
            None => self.session = Some(session),
        }
        Ok(hash.map_or(Welcome::Session, Welcome::Invited))
    }

    /// The payload of the hello `id`, to [solve](Puzzle::solve) a puzzle for. It is given once.
    pub fn take_unpaid_hello(&mut self, id: &[u8; 32]) -> Option<Vec<u8>> {
        self.attempts
            .iter_mut()
            .find(|it| it.id == *id)?
            .unpaid
            .take()
    }

    /// Says whether the hello `id` still waits. If so, its answer may also come under `paid_id`.
    pub fn repeat_hello(&mut self, id: &[u8; 32], paid_id: [u8; 32]) -> bool {
        let attempt = self.attempts.iter_mut().find(|it| it.id == *id);
        attempt.map(|it| it.paid_id = Some(paid_id)).is_some()
    }

    /// Sets work aside for `puzzle`, unless it is too hard or earlier ones have used the work up.
    pub fn affords(&mut self, puzzle: &Puzzle, now: Millis) -> bool {
        let affords = puzzle.bits <= self.hardest_puzzle && self.work.has(1, now);
        if affords {
            self.work.spend(1 << puzzle.bits);
        }
        affords
    }

    /// Takes what [`reply::epoch`] gave, for all later sealed Interests.
    pub fn set_epoch(&mut self, epoch: Epoch) {
        self.epoch = epoch;
    }

    fn await_answer(&mut self, attempt: Attempt) {
        self.attempts.push_front(attempt);
        self.attempts.truncate(MAX_ATTEMPTS);
    }

    fn put_pass(&self, payload: &mut [u8], now: Millis) {
        let (proof, message) = payload[1..].split_at_mut(PROOF);
        let digest = Sha256::digest(message).into();
        proof.copy_from_slice(&pass::make(&self.sender_key, &digest, now));
    }
}

/// Appends a request's plaintext: the reply's key, and the packet padded to `size`.
fn put_request(out: &mut Vec<u8>, reply_key: &Key, packet: &[u8], size: usize) {
    // Growing later would leave the key behind in freed memory.
    out.reserve(SEALED_OVERHEAD + size);
    out.extend_from_slice(reply_key.bytes());
    padding::put(out, packet, size);
}
