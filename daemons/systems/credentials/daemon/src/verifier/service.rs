//! Challenges and verdicts.

use std::fmt::Display;
use std::io::Write;
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Router;
use axum::extract::{ConnectInfo, State};
use axum::routing::post;
use prometheus::{
    Histogram, IntCounter, exponential_buckets, register_histogram, register_int_counter,
};
use secbed_credentials_crypto::{Attributes, Challenge, Feature, Policy, PublicKey};
use secbed_credentials_protocol::{
    Accepted, Asked, Nonces, Reason, Refusal, Showing, VerifierEndorsement, verifier_name,
};
use secbed_runtime::inspect::{self, Fate};
use secbed_runtime::lock;

use super::Args;
use super::operations::Files;
use super::revocations::Revocations;
use crate::clock;
use crate::server::{Json, TlsKey, reply};

pub(super) const SELF_ASSERTED: &str = "holders of this scheme choose their own values, and the verifier has no --accept-self-asserted";

/// Decides whether a showing is accepted.
pub trait Judge: Send + Sync + 'static {
    /// Gives what `showing`, which came from `peer`, has proved.
    fn judge(
        &self,
        verifier: &Verifier,
        peer: IpAddr,
        showing: &Showing,
    ) -> Result<Accepted, Refusal>;

    /// What is known of a showing that it has accepted.
    fn assurance(&self) -> &'static str {
        "its nonce is fresh, and its proof verifies under the issuer's key"
    }
}

/// The judge of a deployed verifier: the nonce, the period, the policy and the proof must hold.
pub struct AllChecks;

impl Judge for AllChecks {
    fn judge(
        &self,
        verifier: &Verifier,
        _: IpAddr,
        showing: &Showing,
    ) -> Result<Accepted, Refusal> {
        // The nonce goes first, so that each one buys a stranger at most one verification.
        verifier.spend_nonce(showing)?;
        verifier.verify(showing, clock::now())
    }
}

/// A serving verifier, which has one issuer's key and one policy.
pub struct Verifier {
    /// Its revocation list, under a key that can revoke.
    pub revocations: Option<Revocations>,
    /// The issuer's public key.
    pub key: PublicKey,
    /// Showings are bound to it, so none that was made for another server passes here.
    pub(super) tls: TlsKey,
    pub(super) endorsement: Mutex<Option<VerifierEndorsement>>,
    pub(super) files: Files,
    pub(super) name: String,
    policy: Policy,
    pub(super) trusts_values: bool,
    prints: bool,
    /// Whether the last line could not be printed.
    pub(super) is_mute: AtomicBool,
    nonces: Mutex<Nonces>,
    pub(super) accepted: IntCounter,
    duration: Histogram,
}

impl Verifier {
    /// Checks that the policy fits the key, and that any endorsement fits `tls`.
    pub fn new(
        args: &Args,
        key: PublicKey,
        tls: &TlsKey,
        revocations: Option<Revocations>,
    ) -> anyhow::Result<Self> {
        let (name, policy, fingerprint) =
            (verifier_name(&args.name)?, args.policy(), tls.fingerprint());
        key.check_policy(&policy)?;
        if revocations.is_none() {
            // It stays at zero, so that a dashboard has the series under every key.
            super::revocations::register_length()?;
        }
        let files = Files {
            key: args.key.clone(),
            tls_key: args.tls_key.clone(),
            endorsement: args.endorsement.clone(),
        };
        let endorsement = files.endorsement(&key, &name, tls)?;
        if args.tls_key.is_none() && !args.serve.listen.ip().is_loopback() {
            tracing::warn!(
                "with no --tls-key and --endorsement, wallets on other hosts need --fingerprint {fingerprint}, until the next start"
            );
        }
        let trusts_values = key.scheme().has(Feature::CertifiedValues) || args.accept_self_asserted;
        if !trusts_values {
            tracing::warn!("every showing will be refused: {SELF_ASSERTED}");
        }
        let buckets = exponential_buckets(1e-4, 2.0, 16)?;
        Ok(Self {
            revocations,
            name,
            tls: tls.clone(),
            endorsement: Mutex::new(endorsement),
            files,
            is_mute: AtomicBool::new(false),
            prints: args.print_accepted,
            nonces: Mutex::new(Nonces::new(args.serve.lifetime, Instant::now())),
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

    /// The HTTP API.
    pub fn routes(self: &Arc<Self>, judge: impl Judge) -> Router {
        type Shared = State<Arc<Verifier>>;
        let judge = Arc::new(judge);
        let take = move |it: Shared, peer: ConnectInfo<IpAddr>, Json(showing)| async move {
            let accepted = judge.judge(&it, *peer, &showing);
            let accepted = accepted.and_then(|accepted| it.announce(accepted));
            if accepted.is_ok() {
                show(Fate::Accepted, *peer, &showing, judge.assurance());
            }
            reply(accepted)
        };
        Router::new()
            .route(
                "/challenges",
                post(async |it: Shared, peer: ConnectInfo<IpAddr>| reply(it.ask(*peer))),
            )
            .route("/presentations", post(take))
            .with_state(self.clone())
    }

    /// Checks that the showing's nonce is this verifier's and unused, and uses it up.
    pub fn spend_nonce(&self, showing: &Showing) -> Result<(), Refusal> {
        lock(&self.nonces).spend(&showing.nonce, Instant::now())
    }

    /// Checks all of a showing but its nonce, at `now` in seconds since the Unix epoch.
    pub fn verify(&self, showing: &Showing, now: u64) -> Result<Accepted, Refusal> {
        if !self.trusts_values {
            return Err(Reason::SelfAsserted.because(SELF_ASSERTED));
        }
        let challenge = self.challenge(&showing.nonce, now)?;
        let verified = self.duration.observe_closure_duration(|| {
            self.key.verify(
                &showing.presentation,
                &challenge,
                &self.tls.fingerprint().0,
                now,
            )
        })?;
        Ok(Accepted {
            disclosed: verified.disclosed().clone(),
            pseudonym: verified.pseudonym().map(Into::into),
        })
    }

    fn ask(&self, peer: IpAddr) -> Result<Asked, Refusal> {
        let nonce = lock(&self.nonces).issue(Instant::now());
        let challenge = self.challenge(&nonce, clock::now())?;
        inspect::packet(Fate::Sent, "Challenge", |it| {
            let required = Vec::from_iter(self.policy.require.iter().map(ToString::to_string));
            (it.peer(peer).bytes("nonce", &nonce))
                .field("disclose", self.policy.disclose.join(", "))
                .field("require", required.join(", "))
        });
        Ok(Asked {
            endorsement: lock(&self.endorsement).clone(),
            issuer: (&self.key).into(),
            challenge,
        })
    }

    fn announce(&self, accepted: Accepted) -> Result<Accepted, Refusal> {
        if self.prints {
            // The program that reads this line acts on it, so without it the holder is not let in.
            let printed = print(&accepted);
            self.is_mute.store(printed.is_err(), Ordering::Relaxed);
            printed
                .map_err(|_| Reason::Internal.because("the verifier cannot write its output"))?;
        }
        self.accepted.inc();
        Ok(accepted)
    }

    fn challenge(&self, nonce: &[u8], now: u64) -> Result<Challenge, Refusal> {
        let list = self.revocations.as_ref().map(|it| it.current(now));
        Ok(Challenge {
            revocations: list.transpose()?.flatten(),
            ..Challenge::new(&self.name, nonce, self.policy.clone())
        })
    }
}

/// Shows the console a showing, which came from or goes to `peer`.
pub fn show(fate: Fate, peer: impl Display, showing: &Showing, verdict: &str) {
    inspect::packet(fate, "Showing", |it| {
        (it.peer(peer)
            .field("discloses", in_words(&showing.presentation.disclosed)))
        .bytes("nonce", &showing.nonce)
        .bytes("proof", &showing.presentation.proof)
        .verdict(verdict)
    });
}

/// Attributes, as people write them.
pub fn in_words(attributes: &Attributes) -> String {
    let pairs = attributes
        .iter()
        .map(|(name, value)| format!("{name} = {value}"));
    match Vec::from_iter(pairs).join(", ") {
        words if words.is_empty() => "no attribute".into(),
        words => words,
    }
}

fn print(accepted: &Accepted) -> std::io::Result<()> {
    writeln!(std::io::stdout(), "{}", serde_json::to_string(accepted)?)
}

#[cfg(test)]
mod tests {
    use std::net::{IpAddr, Ipv4Addr};

    use clap::Parser;
    use secbed_credentials_crypto::{Grant, IssuerKey, Token};
    use secbed_credentials_protocol::{Reason, Showing};

    use super::{AllChecks, Args, Judge, Verifier};
    use crate::{clock, store};

    const PEER: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
    /// An Idemix issuer that can revoke. A new one would take seconds to make.
    const ISSUER: &str = "../../../../tests/fixtures/2/credentials/idemix/issuer";

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        args: Args,
    }

    /// It is one test, since a process can register a verifier's metrics only once.
    #[tokio::test]
    async fn a_showing_needs_a_fresh_nonce_a_current_list_and_a_certified_value()
    -> anyhow::Result<()> {
        let folder = crate::issuer::Folder::open(ISSUER.as_ref())?;
        let (issuer, key): (&IssuerKey, _) = (&folder.key, folder.key.public());
        let (scratch, now) = (tempfile::tempdir()?, clock::now());
        let line = [
            "verifier",
            "--key=unread",
            "--name=door",
            "--listen=127.0.0.1:0",
            "--lifetime=1h",
        ];
        let mut args = Line::try_parse_from(line)?.args;
        assert!(args.revocations.open(key).is_err());
        let file = args
            .revocations
            .revocations
            .insert(scratch.path().join("list"));
        store::write_public(file, &issuer.date(issuer.revoke(&[].into())?, 0..1)?)?;
        let revocations = args.revocations.open(key)?;
        let mut verifier = Verifier::new(&args, key.clone(), &args.tls()?, revocations)?;
        let reason = verifier.ask(PEER).err().map(|it| it.reason);
        assert_eq!(reason, Some(Reason::StaleList));

        let list = |revoked: &[u32]| {
            let list = issuer.revoke(&revoked.iter().copied().collect())?;
            issuer.date(list, now..now + 3600).map(Some)
        };
        verifier.revocations.as_ref().unwrap().adopt(list(&[])?)?;
        let record = folder.register()?.holders.remove(0).attributes;
        let (offer, session) = issuer.offer(&Grant {
            serial: 1,
            ..Grant::new(&record, key.period_at(now))
        })?;
        let (request, pending) = key.request(&offer)?;
        let mut credential = pending.finish(&session.answer(&request)?)?;
        let (asked, context) = (verifier.ask(PEER)?.challenge, verifier.tls.fingerprint().0);
        let showing = Showing {
            presentation: key.present(&mut credential, &asked, &context, Token::Fresh)?,
            nonce: asked.nonce,
        };

        let judge = || {
            AllChecks
                .judge(&verifier, PEER, &showing)
                .err()
                .map(|it| it.reason)
        };
        assert_eq!([judge(), judge()], [None, Some(Reason::Nonce)]);
        let verify = |it: &Verifier, now| it.verify(&showing, now).err().map(|it| it.reason);
        assert_eq!(verify(&verifier, now + 3600), Some(Reason::StaleList));
        store::write_public(&scratch.path().join("list"), &list(&[1])?)?;
        verifier.revocations.as_ref().unwrap().refresh().await?;
        assert_eq!(verify(&verifier, now), Some(Reason::Proof));
        verifier.trusts_values = false;
        assert_eq!(verify(&verifier, now), Some(Reason::SelfAsserted));
        Ok(())
    }
}
