//! Admission by credential: making and verifying presentations, off the threads that carry packets.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, SyncSender, sync_channel};
use std::sync::{Arc, LazyLock};

use anyhow::Context;
use prometheus::{IntCounterVec, register_int_counter_vec};
use secbed_credentials::{
    Challenge, Condition, Credential, Error, Feature, Policy, Presentation, PublicKey,
    StoredCredential, Token,
};
use secbed_runtime::files::read_json;
use secbed_runtime::unix_milliseconds;
use secbed_tunnel::{Claim, HandshakeHash, Responder};
use serde::Deserialize;

/// Keeps these presentations apart from those made for a door. The hash names the gateway.
const VERIFIER: &str = "secbed ccvpn 1 admission";
/// How many presentations may wait to be verified, or to be made.
const QUEUE: usize = 64;

static OUTCOMES: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let help = "Presentations that this gateway judged";
    let outcomes = register_int_counter_vec!("ccvpn_admissions_total", help, &["outcome"]);
    let outcomes = outcomes.expect("the metric is registered once");
    for outcome in ["admitted", "policy", "proof", "malformed", "busy", "error"] {
        outcomes.with_label_values(&[outcome]);
    }
    outcomes
});

/// `[serve.admit]` and `[tunnel.show]`, which must agree.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TermsSection {
    pub issuer: PathBuf,
    #[serde(default)]
    pub require: Vec<Condition>,
    pub revocations: Option<PathBuf>,
    /// Only the testbed sets this, as the control of an attack.
    #[serde(skip)]
    pub skipped: Option<Check>,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Check {
    Binding,
    Policy,
    Proof,
}

/// What a presentation proves. The holder states it too, so a far gateway can ask for no more.
pub struct Terms {
    key: PublicKey,
    policy: Policy,
    revocations: Option<PathBuf>,
    skipped: Option<Check>,
}

/// Presents the credential in a wallet of `secbed-abc`.
pub struct Holder {
    terms: Terms,
    file: PathBuf,
}

/// A tunnel's number, its handshake, and the presentation if one could be made.
pub type Proved = (usize, HandshakeHash, Option<Vec<u8>>);

/// One thread that makes the presentations of all workers.
#[derive(Clone)]
pub struct Prover(SyncSender<(usize, HandshakeHash, Sender<Proved>)>);

/// One thread that verifies for all workers, so strangers can take at most a core.
#[derive(Clone)]
pub struct Verifier {
    claims: SyncSender<Claim>,
    responder: Arc<Responder>,
}

impl Terms {
    /// Paths are relative to `folder`.
    pub fn new(section: &TermsSection, folder: &Path) -> anyhow::Result<Self> {
        let terms = Self {
            key: read_json(&folder.join(&section.issuer))?,
            policy: Policy {
                require: section.require.clone(),
                ..Policy::default()
            },
            revocations: section.revocations.as_ref().map(|path| folder.join(path)),
            skipped: section.skipped,
        };
        // Each session takes a presentation.
        terms.key.scheme().require(Feature::MultiShow)?;
        terms.key.check_policy(&terms.policy)?;
        if terms.revocations.is_some() {
            terms.key.serials()?;
        } else if terms.key.serials().is_ok() {
            tracing::warn!("without `revocations`, no credential counts as revoked");
        }
        if let Some(list) = terms.challenge()?.revocations {
            terms.key.check_revocations(&list)?;
        }
        Ok(terms)
    }

    /// Reads the list anew. There is no nonce, as the handshake's hash is one.
    fn challenge(&self) -> anyhow::Result<Challenge> {
        let list = self.revocations.as_deref().map(read_json).transpose()?;
        Ok(Challenge {
            revocations: list.flatten(),
            ..Challenge::new(VERIFIER, &[], self.policy.clone())
        })
    }

    fn context<'a>(&self, hash: &'a HandshakeHash) -> &'a [u8] {
        match self.skipped {
            Some(Check::Binding) => &[],
            _ => hash,
        }
    }

    /// Fails with the outcome's label.
    fn verify(&self, claim: &Claim) -> Result<(), &'static str> {
        let presentation: Presentation =
            serde_json::from_slice(&claim.presentation).or(Err("malformed"))?;
        let mut challenge = self.challenge().map_err(|error| {
            tracing::warn!("nobody can be admitted: {error:#}");
            "error"
        })?;
        if self.skipped == Some(Check::Policy) {
            challenge.policy = Policy {
                disclose: presentation.disclosed.keys().cloned().collect(),
                ..Policy::default()
            };
        }
        match (self.key).verify(&presentation, &challenge, self.context(&claim.hash)) {
            Ok(_) => Ok(()),
            Err(Error::Unsatisfied(_)) => Err("policy"),
            Err(Error::Invalid(_) | Error::Malformed(_)) => Err("malformed"),
            Err(_) if self.skipped == Some(Check::Proof) => Ok(()),
            Err(_) => Err("proof"),
        }
    }
}

impl Holder {
    pub fn new(terms: Terms, wallet: &Path) -> Self {
        let file = wallet.join(StoredCredential::file_name(terms.key.id()));
        Self { terms, file }
    }

    /// Reads the credential anew, so that one which is issued or renewed later needs no restart.
    pub fn credential(&self) -> anyhow::Result<Credential> {
        let stored: anyhow::Result<StoredCredential> = read_json(&self.file);
        Ok((stored.context("the wallet gives no credential from this issuer")?).credential)
    }

    pub fn present(&self, hash: &HandshakeHash) -> anyhow::Result<Presentation> {
        let (terms, mut credential) = (&self.terms, self.credential()?);
        let (challenge, context) = (terms.challenge()?, terms.context(hash));
        Ok((terms.key).present(&mut credential, &challenge, context, Token::Fresh)?)
    }
}

impl Prover {
    /// `holders` has an entry for each tunnel.
    pub fn start(holders: Vec<Option<Arc<Holder>>>) -> Self {
        let (sender, requests) = sync_channel::<(usize, _, Sender<Proved>)>(QUEUE);
        std::thread::spawn(move || {
            for (tunnel, hash, back) in requests {
                let made = holders[tunnel].as_ref().and_then(|holder| {
                    let made = (holder.present(&hash)).and_then(|it| Ok(serde_json::to_vec(&it)?));
                    made.inspect_err(|error| tracing::warn!("nothing was shown: {error:#}"))
                        .ok()
                });
                back.send((tunnel, hash, made)).ok();
            }
        });
        Self(sender)
    }

    /// The outcome comes through `back`.
    pub fn submit(&self, tunnel: usize, hash: HandshakeHash, back: &Sender<Proved>) {
        if self.0.try_send((tunnel, hash, back.clone())).is_err() {
            back.send((tunnel, hash, None)).ok();
        }
    }
}

impl Verifier {
    pub fn start(terms: Arc<Terms>, responder: Arc<Responder>) -> Self {
        LazyLock::force(&OUTCOMES);
        let (claims, queue) = sync_channel::<Claim>(QUEUE);
        let judged = responder.clone();
        std::thread::spawn(move || {
            for claim in queue {
                // The libraries read a stranger's bytes, and must not take this thread with them.
                let verdict = catch_unwind(AssertUnwindSafe(|| terms.verify(&claim)));
                decide(&judged, &claim, verdict.unwrap_or(Err("error")));
            }
        });
        Self { claims, responder }
    }

    /// The verdict goes to the responder, where the worker finds it.
    pub fn submit(&self, claim: Claim) {
        use std::sync::mpsc::TrySendError::{Disconnected, Full};
        if let Err(Full(claim) | Disconnected(claim)) = self.claims.try_send(claim) {
            decide(&self.responder, &claim, Err("busy"));
        }
    }
}

fn decide(responder: &Responder, claim: &Claim, verdict: Result<(), &'static str>) {
    let outcome = verdict.err().unwrap_or("admitted");
    OUTCOMES.with_label_values(&[outcome]).inc();
    responder.decide(claim.ticket, verdict.is_ok(), unix_milliseconds());
}
