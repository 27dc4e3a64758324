//! The handshake: Noise IK, whose payloads carry an ML-KEM-768 exchange.
//!
//! A session's secret depends on both, so a recording stays secret while either holds. Nothing is
//! negotiated, and no message is taken without its ML-KEM part, so there is nothing to downgrade to.

use zeroize::Zeroizing;

use crate::cipher::TAG;
use crate::puzzle::PROOF;
use crate::{
    HandshakeHash, Key, KeyPair, Millis, PublicKey, Rejection, kem, reply, request_kind, sodium,
};

/// The Noise protocol's name.
pub const PATTERN: &str = "Noise_IK_25519_AESGCM_SHA256";
/// The size of a [`request_kind::HANDSHAKE`] payload.
pub const HANDSHAKE_SIZE: usize = 1 + PROOF + 32 + (32 + TAG) + (OFFER + TAG);
const WELCOME_SIZE: usize = 1 + 32 + (GRANT + TAG);
// Otherwise a forged source address would get more bytes than it sent.
const _: () = assert!(WELCOME_SIZE < HANDSHAKE_SIZE);

/// The first message's plaintext: the time, and an encapsulation key.
const OFFER: usize = size_of::<Millis>() + kem::KEY;
/// The second's: a random secret, and the ML-KEM ciphertext.
const GRANT: usize = 32 + kem::CIPHERTEXT;

const PROLOGUE: &[u8] = b"secbed ccvpn 2 ML-KEM-768";
/// With a prologue of its own, neither kind of handshake can be passed off as the other.
const ANONYMOUS_PROLOGUE: &[u8] = b"secbed ccvpn 2 ML-KEM-768 admission";

/// What both ends have when a handshake is over.
pub struct Agreed {
    /// The session's secret.
    pub secret: Key,
    /// Covers both messages, and so the encapsulation key and the ciphertext.
    pub hash: HandshakeHash,
}

/// A handshake at its initiator, which waits for the welcome.
pub struct Offered {
    noise: snow::HandshakeState,
    kem: kem::Secret,
}

/// A handshake at its responder, whose first message has proved authentic.
pub struct Received {
    /// The initiator's static key.
    pub sender: PublicKey,
    /// By the initiator's clock.
    pub time: Millis,
    noise: snow::HandshakeState,
    key: [u8; kem::KEY],
}

impl Offered {
    /// Replaces `out` with a handshake's payload, whose proof is left as zeros.
    pub fn new(
        kind: u8,
        own: &KeyPair,
        theirs: &PublicKey,
        now: Millis,
        out: &mut Vec<u8>,
    ) -> Self {
        out.clear();
        out.resize(HANDSHAKE_SIZE, 0);
        out[0] = kind;
        let (kem, key) = kem::Secret::random();
        let noise = builder(own, kind).and_then(|builder| {
            let mut noise = builder.remote_public_key(&theirs.0)?.build_initiator()?;
            noise.write_message(
                &[&now.to_be_bytes()[..], &key].concat(),
                &mut out[1 + PROOF..],
            )?;
            Ok(noise)
        });
        let noise = noise.expect("the pattern, keys and sizes are fixed");
        Self { noise, kem }
    }

    /// Takes a welcome's payload. After a forged one, the true one still works.
    pub fn finish(&mut self, payload: &[u8]) -> Result<Agreed, Rejection> {
        let message = payload.strip_prefix(&[reply::WELCOME]);
        let message = message
            .filter(|_| payload.len() == WELCOME_SIZE)
            .ok_or(Rejection::Malformed)?;
        let mut grant = Zeroizing::new([0; GRANT + TAG]);
        (self.noise.read_message(message, &mut *grant)).or(Err(Rejection::Forged))?;
        let (classical, rest) = grant.split_first_chunk().ok_or(Rejection::Malformed)?;
        let shared = self
            .kem
            .decapsulate(rest.first_chunk().ok_or(Rejection::Malformed)?);
        Ok(combine(classical, &shared, &self.noise))
    }
}

impl Received {
    /// Opens what follows the proof in a handshake's payload. This does no ML-KEM work, so a sender
    /// who is then refused has cost what X25519 alone would.
    pub fn new(kind: u8, own: &KeyPair, message: &[u8]) -> Result<Self, Rejection> {
        let noise = builder(own, kind).and_then(snow::Builder::build_responder);
        let (mut noise, mut offer) = (
            noise.expect("the pattern and the key are fixed"),
            [0; OFFER + TAG],
        );
        let size = noise
            .read_message(message, &mut offer)
            .or(Err(Rejection::Forged))?;
        let sender = noise.get_remote_static().and_then(|it| it.try_into().ok());
        let (time, key) = offer[..size]
            .split_first_chunk()
            .ok_or(Rejection::Malformed)?;
        Ok(Self {
            sender: PublicKey(sender.ok_or(Rejection::Forged)?),
            time: Millis::from_be_bytes(*time),
            key: key.try_into().or(Err(Rejection::Malformed))?,
            noise,
        })
    }

    /// The welcome's payload.
    pub fn welcome(mut self) -> Result<(Vec<u8>, Agreed), Rejection> {
        let (ciphertext, shared) = kem::encapsulate(&self.key).ok_or(Rejection::Malformed)?;
        let classical = Key::random();
        let grant = Zeroizing::new([&classical.bytes()[..], &ciphertext].concat());
        let mut payload = vec![reply::WELCOME; WELCOME_SIZE];
        (self.noise.write_message(&grant, &mut payload[1..])).or(Err(Rejection::Forged))?;
        Ok((payload, combine(classical.bytes(), &shared, &self.noise)))
    }
}

/// Both secrets and the whole transcript go into one hash.
fn combine(classical: &[u8; 32], post_quantum: &Key, noise: &snow::HandshakeState) -> Agreed {
    let hash: HandshakeHash = std::array::from_fn(|index| noise.get_handshake_hash()[index]);
    let input = Zeroizing::new([&classical[..], &hash].concat());
    let secret = Zeroizing::new(sodium::prf(post_quantum.bytes(), &input));
    Agreed {
        secret: Key::new(&secret),
        hash,
    }
}

fn builder(own: &KeyPair, kind: u8) -> Result<snow::Builder<'_>, snow::Error> {
    let prologue = match kind {
        request_kind::ANONYMOUS_HANDSHAKE => ANONYMOUS_PROLOGUE,
        _ => PROLOGUE,
    };
    let builder = snow::Builder::new(PATTERN.parse()?).prologue(prologue)?;
    builder.local_private_key(own.secret.bytes())
}

#[cfg(test)]
mod tests {
    use super::{Agreed, KeyPair, Offered, PROOF, Received, Rejection, builder, kem};
    use crate::request_kind::{ANONYMOUS_HANDSHAKE, HANDSHAKE};

    /// An initiator, the welcome that waits for it, and the responder's outcome.
    fn exchange() -> (Offered, Vec<u8>, Agreed) {
        let (far, mut hello) = (KeyPair::random(), Vec::new());
        let offered = Offered::new(HANDSHAKE, &KeyPair::random(), &far.public(), 7, &mut hello);
        assert!(Received::new(ANONYMOUS_HANDSHAKE, &far, &hello[1 + PROOF..]).is_err());
        let received = Received::new(HANDSHAKE, &far, &hello[1 + PROOF..]).unwrap();
        let (welcome, agreed) = received.welcome().unwrap();
        (offered, welcome, agreed)
    }

    /// Breaking X25519 gives a recorder what the initiator's Noise state holds, and no more.
    #[test]
    fn whoever_has_every_x25519_secret_still_needs_the_decapsulation_key() {
        for has_key in [false, true] {
            let (mut recorder, welcome, theirs) = exchange();
            if !has_key {
                recorder.kem = kem::Secret::random().0;
            }
            let ours = recorder.finish(&welcome).unwrap();
            assert_eq!(
                (ours.hash, ours.secret == theirs.secret),
                (theirs.hash, has_key)
            );
        }
    }

    #[test]
    fn an_altered_or_shortened_welcome_is_refused_and_the_true_one_still_works() {
        let (mut offered, mut welcome, theirs) = exchange();
        for at in (0..welcome.len()).step_by(80) {
            assert!(offered.finish(&welcome[..at + 1]).is_err());
            welcome[at] ^= 1;
            assert!(offered.finish(&welcome).is_err());
            welcome[at] ^= 1;
        }
        assert!(offered.finish(&welcome).unwrap().secret == theirs.secret);
    }

    #[test]
    fn an_authentic_offer_without_a_good_encapsulation_key_gets_no_welcome() {
        let (near, far) = (KeyPair::random(), KeyPair::random());
        for key in [&[][..], &[0xFF; kem::KEY]] {
            let noise = builder(&near, HANDSHAKE)
                .unwrap()
                .remote_public_key(&far.public.0);
            let (mut noise, mut message) = (noise.unwrap().build_initiator().unwrap(), [0; 2000]);
            let size = noise
                .write_message(&[&[0; 8], key].concat(), &mut message)
                .unwrap();
            let outcome =
                Received::new(HANDSHAKE, &far, &message[..size]).and_then(Received::welcome);
            assert_eq!(outcome.err(), Some(Rejection::Malformed));
        }
    }
}
