//! Proving and verifying take tens of milliseconds, so each has a thread that carries no packets.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::TrySendError::{Disconnected, Full};
use std::sync::mpsc::{Sender, SyncSender, sync_channel};
use std::sync::{Arc, LazyLock, Mutex};

use prometheus::{IntCounterVec, register_int_counter_vec};
use secbed_ccvpn_crypto::{Claim, HandshakeHash, Responder};
use secbed_runtime::inspect::{self, Fate};
use secbed_runtime::{complain, lock, unix_milliseconds};

use super::{Prover, Refusal, Verifier};

/// How many presentations may wait to be verified, or to be made.
const QUEUE: usize = 64;
const ADMITTED: &str = "admitted";

static OUTCOMES: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let help = "Presentations that this gateway judged";
    let outcomes = register_int_counter_vec!("ccvpn_admissions_total", help, &["outcome"]);
    let outcomes = outcomes.expect("the metric is registered once");
    for outcome in Refusal::LABELS.into_iter().chain([ADMITTED]) {
        outcomes.with_label_values(&[outcome]);
    }
    outcomes
});

/// A handshake, and its presentation if one could be made.
pub type Proved = (HandshakeHash, Option<Vec<u8>>);

/// One thread that makes the presentations of all workers.
pub struct ProverThread(SyncSender<(Arc<dyn Prover>, HandshakeHash, Sender<Proved>)>);

/// One thread that verifies for all workers, so strangers can take at most a core.
pub struct VerifierThread {
    claims: SyncSender<Claim>,
    verifier: Arc<Mutex<Option<Arc<dyn Verifier>>>>,
    responder: Arc<Responder>,
}

impl ProverThread {
    pub fn start() -> Self {
        let (sender, requests) = sync_channel::<(Arc<dyn Prover>, _, Sender<Proved>)>(QUEUE);
        std::thread::spawn(move || {
            for (prover, hash, back) in requests {
                let made = prover.prove(&hash).inspect_err(|error| {
                    let remedy = "get a credential that meets `show`, with `secbed-abc wallet get`";
                    complain(
                        "nothing_shown",
                        format_args!("nothing was shown: {error:#}; {remedy}"),
                    );
                });
                back.send((hash, made.ok())).ok();
            }
        });
        Self(sender)
    }

    /// The outcome comes through `back`.
    pub fn submit(&self, prover: Arc<dyn Prover>, hash: HandshakeHash, back: &Sender<Proved>) {
        if self.0.try_send((prover, hash, back.clone())).is_err() {
            back.send((hash, None)).ok();
        }
    }
}

impl VerifierThread {
    /// Without a verifier it admits nobody.
    pub fn start(verifier: Option<Arc<dyn Verifier>>, responder: Arc<Responder>) -> Self {
        LazyLock::force(&OUTCOMES);
        let (claims, queue) = sync_channel::<Claim>(QUEUE);
        let verifier = Arc::new(Mutex::new(verifier));
        let (current, shared) = (verifier.clone(), responder.clone());
        std::thread::spawn(move || {
            for claim in queue {
                let verifier = lock(&current).clone();
                // The credential libraries parse a stranger's bytes. A panic there must not end admission.
                let verdict = catch_unwind(AssertUnwindSafe(|| {
                    verifier
                        .ok_or(Refusal::Policy)?
                        .verify(&claim.presentation, &claim.hash)
                }));
                decide(&shared, &claim, verdict.unwrap_or(Err(Refusal::Error)));
            }
        });
        Self {
            claims,
            verifier,
            responder,
        }
    }

    pub fn replace(&self, verifier: Option<Arc<dyn Verifier>>) {
        *lock(&self.verifier) = verifier;
    }

    /// The verdict goes to the responder, where the worker finds it.
    pub fn submit(&self, claim: Claim) {
        if let Err(Full(claim) | Disconnected(claim)) = self.claims.try_send(claim) {
            decide(&self.responder, &claim, Err(Refusal::Busy));
        }
    }
}

fn decide(responder: &Responder, claim: &Claim, verdict: Result<(), Refusal>) {
    let outcome = verdict.map_or_else(|it| Refusal::LABELS[it as usize], |()| ADMITTED);
    OUTCOMES.with_label_values(&[outcome]).inc();
    let (fate, reason) = match verdict.map_err(Refusal::explain) {
        Ok(()) => (
            Fate::Accepted,
            "the proof meets the terms, and is bound to this handshake",
        ),
        Err((cause, reason, remedy)) => {
            complain(
                cause,
                format_args!("a presentation was refused: {reason}; {remedy}"),
            );
            (Fate::Dropped, reason)
        }
    };
    inspect::packet(fate, "Credential proof", |it| {
        let it = it
            .field("outcome", outcome)
            .field("handshake hash", hex::encode(claim.hash));
        it.size(claim.presentation.len()).verdict(reason)
    });
    responder.decide(claim.ticket, verdict.is_ok(), unix_milliseconds());
}
