//! Challenges and verdicts.

use std::io::Write;
use std::time::Instant;

use anyhow::ensure;
use prometheus::{
    Histogram, IntCounter, exponential_buckets, register_histogram, register_int_counter,
};
use secbed_credentials::{Challenge, Feature, Policy, PublicKey};

use super::Args;
use super::revocations::Revocations;
use crate::api::{Accepted, Asked, KeyId, Reason, Refusal, Showing};
use crate::nonces::Nonces;
use crate::store;

const SELF_ASSERTED: &str = "holders of this scheme choose their own values, and the verifier has no --accept-self-asserted";

pub struct Verifier {
    pub revocations: Revocations,
    key: PublicKey,
    name: String,
    policy: Policy,
    trusts_values: bool,
    prints: bool,
    nonces: Nonces,
    accepted: IntCounter,
    duration: Histogram,
}

impl Verifier {
    pub(super) fn new(args: &Args) -> anyhow::Result<Self> {
        let (key, policy): (PublicKey, _) = (store::read(&args.key)?, args.policy());
        key.check_policy(&policy)?;
        ensure!(!args.name.trim().is_empty(), "the verifier's name is empty");
        let trusts_values = key.scheme().has(Feature::CertifiedValues) || args.accept_self_asserted;
        if !trusts_values {
            tracing::warn!("every showing will be refused: {SELF_ASSERTED}");
        }
        let buckets = exponential_buckets(1e-4, 2.0, 16)?;
        Ok(Self {
            revocations: Revocations::new(&args.revocations, &key)?,
            name: args.name.trim().to_lowercase(),
            prints: args.print_accepted,
            nonces: Nonces::new(args.serve.lifetime),
            accepted: register_int_counter!("abc_accepted_total", "Showings accepted")?,
            duration: register_histogram!(
                "abc_verification_seconds",
                "Time to verify a showing",
                buckets
            )?,
            key,
            policy,
            trusts_values,
        })
    }

    pub fn ask(&self) -> Asked {
        Asked {
            issuer: KeyId(*self.key.id()),
            challenge: self.challenge(&self.nonces.issue(Instant::now())),
        }
    }

    /// Comes before [`Verifier::verify`], so that one nonce buys one verification.
    pub fn spend(&self, showing: &Showing) -> Result<(), Refusal> {
        self.nonces.spend(&showing.nonce, Instant::now())
    }

    pub fn verify(&self, showing: &Showing) -> Result<Accepted, Refusal> {
        if !self.trusts_values {
            return Err(Reason::SelfAsserted.because(SELF_ASSERTED));
        }
        let challenge = self.challenge(&showing.nonce);
        let verified = self
            .duration
            .observe_closure_duration(|| self.key.verify(&showing.presentation, &challenge, b""))?;
        self.admit(Accepted {
            disclosed: verified.disclosed().clone(),
            pseudonym: verified.pseudonym().map(Into::into),
        })
    }

    /// Opens the door.
    pub fn admit(&self, accepted: Accepted) -> Result<Accepted, Refusal> {
        if self.prints {
            // A door that never heard of the showing did not open.
            print(&accepted)
                .map_err(|_| Reason::Internal.because("the verifier cannot write its output"))?;
        }
        self.accepted.inc();
        Ok(accepted)
    }

    fn challenge(&self, nonce: &[u8]) -> Challenge {
        Challenge {
            revocations: self.revocations.latest(),
            ..Challenge::new(&self.name, nonce, self.policy.clone())
        }
    }
}

fn print(accepted: &Accepted) -> std::io::Result<()> {
    writeln!(std::io::stdout(), "{}", serde_json::to_string(accepted)?)
}
