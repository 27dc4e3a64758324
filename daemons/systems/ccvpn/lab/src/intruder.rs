//! Tries to get past admission by credential: with the wrong one, with none, and with another's.
//!
//! It is also a gateway that invites whoever comes, and keeps what they present.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Context;
use secbed_ccvpn::admission::{Holder, Prover, Terms};
use secbed_ccvpn::packets::{self, Shown};
use secbed_ccvpn::reader::{Reader, format_of};
use secbed_ccvpn::{keys, on_threads};
use secbed_ccvpn_crypto::{
    Credentials, HandshakeHash, KeyPair, MAX_REKEY_INTERVAL, Padding, Policy, PublicKey, Responder,
};
use secbed_ccvpn_protocol::{
    Detail, Event, Format, Gateway, Kind, LIFETIME, Output, Service, Side, Task, TunnelSettings,
    View,
};
use secbed_credentials_crypto::Presentation;
use secbed_faces::{FaceId, Faces, Inbox, Listener, Origin};
use secbed_runtime::inspect::Fate;
use secbed_runtime::load::seconds;
use secbed_runtime::{Action, Daemon, Samples, lock, unix_milliseconds};
use serde::Deserialize;

use crate::gateway::{PRIVATE_KEY, WALLET, public_key, terms};
use crate::node::{Host, HostileGateway, gateway_name, producer_prefix, threaded};
use crate::sights;
use crate::synthetic::Synthetic;

/// The face of the consumer that is this program itself.
const OURSELVES: FaceId = FaceId::MAX;
const TICK: Duration = Duration::from_millis(50);
const RETRY: Duration = Duration::from_millis(500);
const OBJECT_SIZE: usize = 100;

struct Intruder {
    args: HostileGateway,
    format: Format,
    /// The last presentation that a visitor made, until it is relayed.
    captured: Mutex<Option<Vec<u8>>>,
    on_capture: Condvar,
}

#[derive(Deserialize)]
struct Target {
    to: String,
    from: String,
    timeout: f64,
}

#[derive(Deserialize)]
struct Claim {
    #[serde(flatten)]
    target: Target,
    issuer: String,
    attribute: String,
    value: Option<String>,
}

/// A gateway on sockets, with no inside but ourselves.
struct Driver {
    gateway: Gateway,
    wires: Wires,
    inbox: Inbox,
    reader: Reader,
}

struct Wires {
    format: Format,
    faces: Faces,
    has_content: bool,
    was_refused: bool,
    last_event: Event,
}

pub async fn run(args: HostileGateway) -> anyhow::Result<()> {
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

    /// Asks for one private object until it comes, the gateway refuses, or time is up.
    fn intrude(
        &self,
        target: &Target,
        credentials: impl FnOnce(PublicKey) -> Credentials,
        samples: &Samples,
        present: impl Fn(&HandshakeHash) -> anyhow::Result<Vec<u8>>,
    ) -> anyhow::Result<()> {
        let (network, gateway) = (&self.args.network, gateway_name(&target.to));
        let (mut faces, via) = (Faces::new()?, network.via(&gateway)?);
        let prefix = producer_prefix(&target.from);
        let tunnel = TunnelSettings {
            prefixes: vec![self.name(&prefix)?],
            gateway: self.name(&gateway)?,
            face: faces.connect(&via, Origin::Permanent)?,
            credentials: credentials(public_key(&self.args.host.peers, &target.to)?.parse()?),
            padding: Padding::Buckets,
            rekey: MAX_REKEY_INTERVAL,
            keepalive: None,
        };
        let mut driver = Driver::new(self.format, faces, vec![tunnel], None);
        let name = Synthetic::new(self.format, &prefix, OBJECT_SIZE)?.name(0);
        let mut next_try = Instant::now();
        let deadline = next_try + seconds(target.timeout)?;
        while !driver.wires.has_content && !driver.wires.was_refused && Instant::now() < deadline {
            if Instant::now() >= next_try {
                next_try = Instant::now() + RETRY;
                driver.ask(&name)?;
            }
            let now = driver.step()?;
            while let Some(task) = driver.gateway.poll_task() {
                match task {
                    Task::Prove { hash, .. } => {
                        let presentation = Some(present(&hash)?);
                        (driver.gateway).present(&hash, presentation, now, &mut driver.wires);
                    }
                    Task::Solve(mut request) => {
                        request.solve();
                        driver.gateway.repeat(request, now, &mut driver.wires);
                    }
                    Task::Verify(_) => {}
                }
            }
        }
        samples.record_flag("fetched", driver.wires.has_content);
        samples.record_flag("refused", driver.wires.was_refused);
        samples.record("done", 1.0);
        Ok(())
    }

    fn name(&self, uri: &str) -> anyhow::Result<Vec<u8>> {
        self.format.name(uri).map_err(anyhow::Error::msg)
    }
}

impl Driver {
    fn new(
        format: Format,
        faces: Faces,
        tunnels: Vec<TunnelSettings>,
        service: Option<Service>,
    ) -> Self {
        Self {
            gateway: Gateway::new(format, tunnels, service),
            wires: Wires {
                format,
                faces,
                has_content: false,
                was_refused: false,
                last_event: Event::Malformed,
            },
            inbox: Inbox::default(),
            reader: Reader::new(format),
        }
    }

    fn ask(&mut self, name: &[u8]) -> anyhow::Result<()> {
        let (format, mut wire) = (self.wires.format, Vec::new());
        format.put_interest(&mut wire, name, LIFETIME, None);
        let interest = format.parse(&wire).context("the name fits no Interest")?;
        let now = unix_milliseconds();
        (self.gateway).handle(Side::Inside, OURSELVES, &interest, now, &mut self.wires);
        Ok(())
    }

    /// Handles what comes within one tick, and gives the time.
    fn step(&mut self) -> anyhow::Result<u64> {
        let instant = self.wires.faces.wait(Some(Instant::now() + TICK))?;
        let now = unix_milliseconds();
        while self.wires.faces.receive(&mut self.inbox) {
            for (face, bytes) in self.inbox.packets() {
                if let Ok(Some(packet)) = self.reader.read(face, bytes, instant) {
                    (self.gateway).handle(Side::Outside, face, &packet, now, &mut self.wires);
                    self.wires.show(face, &packet);
                }
            }
        }
        self.gateway.tick(now, &mut self.wires);
        Ok(now)
    }
}

impl Wires {
    fn show(&self, face: FaceId, packet: &View<'_>) {
        let event = self.last_event;
        let verdict = match event {
            Event::Presented => "a visitor's presentation, which it keeps",
            Event::Refused => "its presentation was refused",
            Event::SessionStarted => "it was admitted",
            Event::ContentDecrypted => "a private object, which it can read",
            Event::Invited => "a credential must follow",
            _ => event.label(),
        };
        let fate = if event.is_drop() {
            Fate::Dropped
        } else {
            Fate::Accepted
        };
        Shown::new(self.format, packet, true).show(fate, packets::peer(&self.faces, face), verdict);
    }
}

impl Output for Wires {
    fn send_with(&mut self, face: FaceId, write: impl FnOnce(&mut Vec<u8>)) {
        if face != OURSELVES {
            packets::send(&mut self.faces, self.format, face, true, write);
            return;
        }
        let mut packet = Vec::new();
        write(&mut packet);
        self.has_content |= (self.format.parse(&packet))
            .is_some_and(|it| it.kind == Kind::Content && it.payload.len() == OBJECT_SIZE);
    }

    fn explain(&mut self, detail: Detail<'_>) {
        sights::at_gateway(self.format, detail);
    }

    fn count(&mut self, event: Event) {
        self.last_event = event;
        self.was_refused |= event == Event::Refused;
    }
}
