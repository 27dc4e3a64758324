//! Admission by credential. The near gateway's [`Holder`] proves what the far gateway's [`Terms`] ask.

mod holder;
mod terms;
pub(crate) mod threads;

use secbed_ccvpn_crypto::HandshakeHash;

pub use holder::Holder;
pub(crate) use terms::LatestLists;
pub use terms::{Terms, TermsSection};

/// Makes a tunnel's presentations.
pub trait Prover: Send + Sync {
    /// A presentation that is good only in the handshake with this hash.
    fn prove(&self, hash: &HandshakeHash) -> anyhow::Result<Vec<u8>>;
}

/// Decides which strangers get a session.
pub trait Verifier: Send + Sync {
    /// Judges a presentation that came in the handshake with this hash.
    fn verify(&self, presentation: &[u8], hash: &HandshakeHash) -> Result<(), Refusal>;
}

/// Why a presentation admits nobody.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Refusal {
    /// What it discloses does not meet the terms.
    Policy,
    /// Its proof does not hold.
    Proof,
    /// The credential is of a past period.
    Expired,
    /// Our revocation list has expired.
    StaleList,
    /// It cannot be read.
    Malformed,
    /// Too many others wait to be verified.
    Busy,
    /// The verifier panicked.
    Error,
}

impl Refusal {
    /// Each one's value of `outcome` in `ccvpn_admissions_total`, in the order above.
    const LABELS: [&str; 7] = [
        "policy",
        "proof",
        "expired",
        "stale_list",
        "malformed",
        "busy",
        "error",
    ];

    /// Its cause in the log, the reason in words, and the remedy.
    fn explain(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Policy => (
                "credential_policy",
                "what it discloses does not meet the terms",
                "the holder's `show` must agree with `serve.admit`",
            ),
            Self::Proof => (
                "credential_proof",
                "its proof does not hold in this handshake",
                "unless it is forged, relayed or revoked, give both ends the same issuer, terms and revocation list",
            ),
            Self::Expired => (
                "credential_expired",
                "the credential is of a past period",
                "its holder must run `secbed-abc wallet get`",
            ),
            Self::StaleList => (
                "credential_stale_list",
                "our revocation list has expired",
                "renew the file of revocations",
            ),
            Self::Malformed => (
                "credential_malformed",
                "it cannot be read under this issuer's key",
                "the holder's `show` must name the same issuer as `serve.admit`",
            ),
            Self::Busy => (
                "credential_busy",
                "too many others wait to be verified",
                "its holder tries again by itself; if this goes on, lower `serve.puzzle_free_rate`",
            ),
            Self::Error => (
                "credential_error",
                "the verifier failed on it",
                "report this as a fault",
            ),
        }
    }
}

/// Seconds since the Unix epoch, as credentials count time.
fn now() -> u64 {
    secbed_runtime::unix_milliseconds() / 1000
}
