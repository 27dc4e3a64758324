//! Tries to get past admission by credential: with the wrong one, with none, and with another's.
//!
//! It is also a gateway that invites whoever comes, and keeps what they present.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use anyhow::Context;
use secbed_ccvpn::admission::{Holder, Prover, Terms};
use secbed_ccvpn::reader::format_of;
use secbed_ccvpn::{keys, on_threads};
use secbed_ccvpn_crypto::{
    Credentials, HandshakeHash, KeyPair, Padding, Policy, PublicKey, Responder,
};
use secbed_ccvpn_protocol::{Format, Service, Task};
use secbed_credentials_crypto::Presentation;
use secbed_faces::{Faces, Listener};
use secbed_runtime::load::seconds;
use secbed_runtime::{Action, Daemon, Samples, lock};
use serde::Deserialize;

use crate::gateway::{PRIVATE_KEY, WALLET, public_key, terms};
use crate::node::{Host, OwnGateway, gateway_name, threaded};
use crate::visitor::{self, Driver, Target};

struct Intruder {
    args: OwnGateway,
    format: Format,
    /// The last presentation that a visitor made, until it is relayed.
    captured: Mutex<Option<Vec<u8>>>,
    on_capture: Condvar,
}

#[derive(Deserialize)]
struct Claim {
    #[serde(flatten)]
    target: Target,
    issuer: String,
    attribute: String,
    value: Option<String>,
}

pub async fn run(args: OwnGateway) -> anyhow::Result<()> {
    let listener = Listener::bind(&args.network.endpoint(&args.host.address)?)?;
    let daemon = Daemon::new(args.daemon.clone())?;
    let intruder = Arc::new(Intruder {
        format: format_of(args.network.protocol),
        args,
        captured: Mutex::default(),
        on_capture: Condvar::new(),
    });
    let daemon = daemon
        .action("claim", threaded(&intruder, Intruder::claim))
        .action("seal", threaded(&intruder, Intruder::seal))
        .action("relay", threaded(&intruder, Intruder::relay));
    daemon.readiness().set();
    daemon
        .run(on_threads(1, move || intruder.lure(listener.clone())))
        .await
}

impl Intruder {
    fn lure(&self, listener: Listener) -> anyhow::Result<()> {
        let policy = Policy {
            allowed: Some(Vec::new()),
            shared_keys: Vec::new(),
            admits: true,
            puzzles: None,
        };
        let own = keys::read_secret(&self.args.host.state.join(PRIVATE_KEY))?;
        let responder = Arc::new(Responder::new(own, &policy));
        let service = Service {
            name: self.name(&gateway_name(&self.args.host.node))?,
            responder: responder.clone(),
            routes: Vec::new(),
            padding: Padding::Buckets,
        };
        let mut faces = Faces::new()?;
        faces.listen(listener)?;
        let mut driver = Driver::new(self.format, faces, Vec::new(), Some(service));
        loop {
            let now = driver.step()?;
            responder.expire(now);
            while let Some(Task::Verify(claim)) = driver.gateway.poll_task() {
                responder.decide(claim.ticket, false, now);
                *lock(&self.captured) = Some(claim.presentation);
                self.on_capture.notify_one();
            }
        }
    }

    /// Shows an attribute of our own credential, as it is or with another value in its place.
    fn claim(&self, Action { with, samples, .. }: &Action<Claim>) -> anyhow::Result<()> {
        let Host { state, peers, .. } = &self.args.host;
        let holder = |require: &[_]| {
            let terms = Terms::new(&terms(peers, &with.issuer, require), state)?;
            anyhow::Ok(Holder::new(terms, &state.join(WALLET)))
        };
        let (name, credential) = (&with.attribute, holder(&[])?.credential()?);
        let own = credential.attributes.get(name);
        let own = own.with_context(|| format!("the credential has no attribute {name:?}"))?;
        let holder = holder(&[format!("{name} = {own}").parse()?])?;
        self.intrude(&with.target, Credentials::Anonymous, samples, |hash| {
            let mut presentation: Presentation = serde_json::from_slice(&holder.prove(hash)?)?;
            let claimed = with.value.as_ref().unwrap_or(own);
            presentation.disclosed.insert(name.clone(), claimed.clone());
            Ok(serde_json::to_vec(&presentation)?)
        })
    }

    /// A sealed box needs only the gateway's public key, and no handshake.
    fn seal(&self, Action { with, samples, .. }: &Action<Target>) -> anyhow::Result<()> {
        let sealing = |theirs| Credentials::PublicKey(KeyPair::random(), theirs);
        self.intrude(with, sealing, samples, |_| {
            anyhow::bail!("a sealed box has no handshake")
        })
    }

    /// Waits for a visitor's genuine presentation, and passes it off as ours.
    fn relay(&self, Action { with, samples, .. }: &Action<Target>) -> anyhow::Result<()> {
        let captured = lock(&self.captured);
        let waited = (self.on_capture)
            .wait_timeout_while(captured, seconds(with.timeout)?, |it| it.is_none());
        let presentation = waited.unwrap_or_else(PoisonError::into_inner).0.take();
        samples.record_flag("captured", presentation.is_some());
        let Some(presentation) = presentation else {
            samples.record("done", 1.0);
            return Ok(());
        };
        self.intrude(with, Credentials::Anonymous, samples, |_| {
            Ok(presentation.clone())
        })
    }

    fn intrude(
        &self,
        target: &Target,
        credentials: impl FnOnce(PublicKey) -> Credentials,
        samples: &Samples,
        present: impl Fn(&HandshakeHash) -> anyhow::Result<Vec<u8>>,
    ) -> anyhow::Result<()> {
        let theirs = public_key(&self.args.host.peers, &target.to)?.parse()?;
        let outcome = visitor::fetch(&self.args.network, target, credentials(theirs), present)?;
        samples.record_flag("fetched", outcome.has_content);
        samples.record_flag("refused", outcome.was_refused);
        samples.record("done", 1.0);
        Ok(())
    }

    fn name(&self, uri: &str) -> anyhow::Result<Vec<u8>> {
        self.format.name(uri).map_err(anyhow::Error::msg)
    }
}
