//! The cryptography of CCVPN, on payloads alone: no names, no I/O and no clock.
//!
//! Read [`Initiator`] and [`Responder`] first. The near gateway (the paper's G_c) has an initiator
//! for each tunnel, and the far gateway (G_p) one responder for all. [`reply`] protects what comes
//! back. docs/reference/ccvpn.md has the layouts.

mod admission;
pub mod cipher;
mod demand;
pub mod handshake;
mod initiator;
pub mod kem;
mod keys;
mod padding;
mod pass;
mod policy;
mod price;
pub mod puzzle;
mod replay;
pub mod reply;
mod responder;
mod session;
pub mod sodium;
#[cfg(test)]
mod tests;

pub use admission::{Claim, HandshakeHash, MAX_CANDIDATES, Ticket};
pub use handshake::HANDSHAKE_SIZE;
pub use initiator::{Credentials, Initiator, MAX_REKEY_INTERVAL, SealError, Welcome};
pub use keys::{BadKey, Key, KeyPair, PublicKey};
pub use padding::{Padding, Shape};
pub use policy::Policy;
pub use responder::{Opened, Responder, Verdict};
pub use session::{MAX_SESSIONS, Peer, SessionReport};

/// Milliseconds since the Unix epoch.
pub type Millis = u64;

/// By how much the clocks of two gateways may differ.
pub const MAX_CLOCK_SKEW: Millis = 30_000;

/// Random, and new at each start of a responder. A sealed Interest is served only in the epoch that
/// it names, since a responder forgets at a restart which ones it has seen.
pub type Epoch = [u8; 16];

/// The first byte of a request's payload.
pub mod request_kind {
    /// An Interest in a sealed box: the paper's public-key variant.
    pub const SEALED: u8 = 1;
    /// An Interest under a session's key: the paper's symmetric variant.
    pub const SESSION: u8 = 2;
    /// The first message of the [handshake](crate::handshake).
    pub const HANDSHAKE: u8 = 3;
    /// Asks for a session under a pre-installed key.
    pub const SHARED_HELLO: u8 = 4;
    /// The first message of a handshake under a fresh key, which a presentation will follow.
    pub const ANONYMOUS_HANDSHAKE: u8 = 5;
    /// A credential's presentation, under the keys of that handshake.
    pub const PRESENTATION: u8 = 6;
}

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
    /// Its time is too far from ours: ahead by so many milliseconds.
    Stale(i64),
    /// Its sender is not on the allow-list. A handshake proves this key, and a sealed box only claims it.
    Unauthorised(PublicKey),
    /// It offers a credential, and this gateway admits none.
    NotAdmitting,
    /// It is a sealed box, and this gateway admits by credential.
    SealedBox,
    /// It is a welcome that was not tried, since too many forged ones came before it.
    Overworked,
}
