//! The messages that issuers, wallets and verifiers of credentials exchange, and the checks on
//! them. There is no I/O here, and the caller supplies the time.
//!
//! Read [`Signed`] first, which is a step of an issuance, and then [`Asked`], which opens a
//! showing. The schemes' own messages, which these carry, are in `secbed-credentials-crypto`.

mod bounds;
mod consent;
mod endorsement;
mod hold;
mod identity;
mod messages;
mod nonces;
mod refusal;
mod sessions;
mod timestamp;

pub use bounds::Bounds;
pub use consent::Consent;
pub use endorsement::{Fingerprint, IssuerEndorsement, VerifierEndorsement, verifier_name};
pub use hold::{SHORTEST_HOLD, hold_for};
pub use identity::{HolderKey, Identity};
pub use messages::{
    Accepted, Asked, Closing, Invitation, Issued, KeyId, Opening, Showing, Signed, Step, padded,
};
pub use nonces::Nonces;
pub use refusal::{Reason, Refusal};
pub use sessions::{OpenSession, Sessions};
pub use timestamp::format_time;
