//! The cryptography of CCVPN, on payloads alone: no names, no I/O and no clock.
//!
//! The consumer-side gateway has an [`Initiator`] for each tunnel, and the producer-side gateway one
//! [`Responder`] for all. [`reply`] protects what comes back. docs/ccvpn.md has the layouts.

mod initiator;
mod keys;
mod padding;
pub mod puzzle;
mod replay;
pub mod reply;
mod responder;
mod session;
pub mod sodium;
#[cfg(test)]
mod tests;

pub use initiator::{Credentials, Initiator, MAX_REKEY_INTERVAL, SealError};
pub use keys::{BadKey, Key, KeyPair, PublicKey};
pub use padding::Padding;
pub use responder::{Opened, Policy, Responder};
pub use session::MAX_SESSIONS;

/// Milliseconds since the Unix epoch.
pub type Millis = u64;

/// By how much the clocks of two gateways may differ.
pub const MAX_CLOCK_SKEW: Millis = 30_000;

/// The first byte of a request's payload.
pub mod request_kind {
    /// An Interest in a sealed box: the paper's public-key variant.
    pub const SEALED: u8 = 1;
    /// An Interest under a session's key: the paper's symmetric variant.
    pub const SESSION: u8 = 2;
    /// The first message of the Noise handshake.
    pub const HANDSHAKE: u8 = 3;
    /// Asks for a session under a pre-installed key.
    pub const SHARED_HELLO: u8 = 4;
}

/// The size of a [`request_kind::HANDSHAKE`] payload.
pub const HANDSHAKE_SIZE: usize = 1 + puzzle::PROOF + 32 + (32 + 16) + (8 + 16);

const NOISE_PATTERN: &str = "Noise_IK_25519_AESGCM_SHA256";
const NOISE_PROLOGUE: &[u8] = b"secbed ccvpn 1";

/// Why a payload was dropped.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Rejection {
    /// It has no known kind, or the wrong size.
    Malformed,
    /// Its tag belongs to no session, or has been used.
    UnknownTag,
    /// It fails authentication.
    Forged,
    /// It has been seen before.
    Replayed,
    /// Its time is too far from ours.
    Stale,
    /// Its sender is not on the allow-list.
    Unauthorised,
}

fn noise(own: &KeyPair) -> Result<snow::Builder<'_>, snow::Error> {
    let builder = snow::Builder::new(NOISE_PATTERN.parse()?).prologue(NOISE_PROLOGUE)?;
    builder.local_private_key(own.secret.bytes())
}
