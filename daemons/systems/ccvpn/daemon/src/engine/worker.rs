//! One thread that carries packets.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant, SystemTime};

use secbed_ccvpn_crypto::Millis;
use secbed_ccvpn_protocol::{
    Challenged, Event, Gateway, Output, Service, Side, Task, TunnelSettings, TunnelState,
};
use secbed_faces::{Event as FaceEvent, FaceId, Inbox, Listener};
use secbed_runtime::{Samples, complain, lock, unix_milliseconds};

use super::Shared;
use super::metrics::METRICS;
use super::registrar::Registrar;
use super::status::{Report, trouble};
use super::wires::Wires;
use crate::admission::threads::Proved;
use crate::config::Settings;
use crate::reader::{Malformed, Reader, format_of};

const TICK: Duration = Duration::from_millis(50);
/// How often a worker looks for proofs while it waits for one.
const PROOF_POLL: Duration = Duration::from_millis(2);
/// While cover holds packets, an idle worker sleeps at most so long between looks at its sockets.
/// A wait on them counts in whole milliseconds from the last packet, whose time would then show.
const NAP: Duration = Duration::from_micros(200);
/// One packet in this many, on average, is timed for the paper's figure 3.
const TIMED: u8 = 64;

pub struct Worker {
    /// Only number 0 keeps idle tunnels alive, logs their changes, and registers prefixes.
    number: usize,
    shared: Arc<Shared>,
    gateway: Gateway,
    wires: Wires,
    reader: Reader,
    registrars: Vec<Registrar>,
    proved: (Sender<Proved>, Receiver<Proved>),
    solved: (Sender<Challenged>, Receiver<Challenged>),
    unsolved: usize,
    samples: Samples,
    until_timed: u8,
    reported_pending: usize,
    /// Of each tunnel, as it was last logged.
    states: Vec<TunnelState>,
}

impl Worker {
    pub fn new(
        number: usize,
        shared: Arc<Shared>,
        listeners: &[(Side, Listener)],
        samples: Samples,
    ) -> anyhow::Result<Self> {
        let settings = shared.settings();
        let mut wires = Wires::new(settings.clone(), listeners)?;
        let (tunnels, service) = connect(number, &shared, &settings, &mut wires)?;
        let mut registrars = Vec::new();
        register(number, &settings, &mut wires, &mut registrars)?;
        let format = format_of(settings.protocol);
        Ok(Self {
            number,
            shared,
            gateway: Gateway::new(format, tunnels, service)
                .with_answer_check(settings.answer_check.clone()),
            wires,
            reader: Reader::new(format),
            registrars,
            proved: channel(),
            solved: channel(),
            unsolved: 0,
            samples,
            until_timed: 0,
            reported_pending: 0,
            states: Vec::new(),
        })
    }

    pub fn run(mut self) -> anyhow::Result<()> {
        let (mut inbox, mut next_tick) = (Inbox::default(), Instant::now());
        loop {
            let deadline = match self.unsolved {
                _ if self.gateway.is_holding() => Some(Instant::now()),
                0 => (self.gateway.pending() > 0).then_some(next_tick),
                _ => Some(Instant::now() + PROOF_POLL),
            };
            let instant = self.wires.faces.wait(deadline)?;
            let now = unix_milliseconds();
            self.gateway.release(now, &mut self.wires);
            self.wires.faces.flush();
            let mut is_idle = true;
            while self.wires.faces.receive(&mut inbox) {
                is_idle = false;
                for (face, event) in inbox.events() {
                    match event {
                        FaceEvent::Packet(bytes) => self.handle(face, bytes, instant, now),
                        FaceEvent::Connected | FaceEvent::Down => self.register_anew(face, instant),
                        FaceEvent::Closed => self.registrars.retain(|it| it.face != face),
                        FaceEvent::Opened => {}
                    }
                }
                self.delegate();
            }
            for request in self.solved.1.try_iter().take(self.unsolved) {
                self.unsolved -= 1;
                self.gateway.repeat(request, now, &mut self.wires);
            }
            if instant >= next_tick {
                next_tick = instant + TICK;
                self.follow_settings(now);
                self.tick(now);
                for registrar in &mut self.registrars {
                    registrar.tick(&mut self.wires.faces, instant);
                }
                self.report(instant, now);
            }
            if is_idle && self.gateway.is_holding() {
                self.wires.faces.flush();
                std::thread::sleep(NAP.min(until_next_millisecond()));
            }
        }
    }

    fn handle(&mut self, face: FaceId, bytes: &[u8], instant: Instant, now: Millis) {
        let side = self.wires.side(face);
        let start = (self.until_timed == 0).then(Instant::now);
        let packet = match self.reader.read(face, bytes, instant) {
            Ok(None) => return,
            Ok(packet) => packet,
            Err(Malformed) => None,
        };
        if let Some(registrar) = self.registrars.iter_mut().find(|it| it.face == face)
            && packet.is_some_and(|it| registrar.takes(&it, &mut self.wires.faces, instant))
        {
            return;
        }
        self.wires.begin(face, side, packet.as_ref());
        match &packet {
            Some(packet) => self
                .gateway
                .handle(side, face, packet, now, &mut self.wires),
            None => self.wires.count(Event::Malformed),
        }
        let elapsed = start.map(|it| it.elapsed());
        let event = self.wires.end(packet.as_ref(), bytes.len());
        let Some(elapsed) = elapsed else {
            return self.until_timed -= 1;
        };
        if event <= Event::ContentDecrypted {
            self.samples.record(event.label(), elapsed.as_secs_f64());
        }
        // A fixed stride could hit only Interests or only content, since the two alternate.
        self.until_timed = rand::random::<u8>() % (2 * TIMED);
    }

    fn register_anew(&mut self, face: FaceId, now: Instant) {
        if let Some(registrar) = self.registrars.iter_mut().find(|it| it.face == face) {
            registrar.forget(now);
            registrar.tick(&mut self.wires.faces, now);
        }
    }

    fn delegate(&mut self) {
        while let Some(task) = self.gateway.poll_task() {
            match task {
                Task::Solve(request) => {
                    self.unsolved += 1;
                    self.shared.solver.submit(request, &self.solved.0);
                }
                Task::Prove { tunnel, hash } => {
                    if let Some(Some(prover)) = self.wires.settings.provers.get(tunnel) {
                        self.shared
                            .prover
                            .submit(prover.clone(), hash, &self.proved.0);
                    }
                }
                Task::Verify(claim) => {
                    if let Some(verifier) = &self.shared.verifier {
                        verifier.submit(claim);
                    }
                }
            }
        }
    }

    fn follow_settings(&mut self, now: Millis) {
        let settings = self.shared.settings();
        if Arc::ptr_eq(&settings, &self.wires.settings) {
            return;
        }
        let connected = register(
            self.number,
            &settings,
            &mut self.wires,
            &mut self.registrars,
        )
        .and_then(|()| connect(self.number, &self.shared, &settings, &mut self.wires));
        match connected {
            Ok((tunnels, service)) => {
                self.wires.adopt(settings);
                (self.gateway).reconfigure(tunnels, service, now, &mut self.wires);
                self.states.clear();
            }
            Err(error) => complain(
                "no_face",
                format_args!("a worker keeps its old routes until it can open a face: {error:#}"),
            ),
        }
    }

    fn tick(&mut self, now: Millis) {
        for (hash, presentation) in self.proved.1.try_iter() {
            (self.gateway).present(&hash, presentation, now, &mut self.wires);
        }
        self.gateway.tick(now, &mut self.wires);
        let before = std::mem::replace(&mut self.reported_pending, self.gateway.pending());
        METRICS
            .pending
            .add(self.reported_pending as i64 - before as i64);
        if let Some(responder) = &self.shared.responder {
            METRICS.sessions.set(responder.expire(now) as i64);
            (METRICS.public_key_operations).inc_by(responder.take_public_key_operations());
        }
    }

    fn report(&mut self, at: Instant, now: Millis) {
        let report = Report {
            at,
            settings: self.wires.settings.clone(),
            tunnels: self.gateway.tunnels(now).collect(),
            registered: self.registrars.iter().map(|it| it.report(at)).collect(),
            unreachable: self.wires.unreachable(),
        };
        if self.number == 0 {
            self.log_changes(&report, now);
        }
        *lock(&self.shared.reports[self.number]) = Some(report);
    }

    fn log_changes(&mut self, report: &Report, now: Millis) {
        let format = format_of(report.settings.protocol);
        self.states.resize(report.tunnels.len(), TunnelState::Idle);
        for (index, (tunnel, logged)) in report.tunnels.iter().zip(&mut self.states).enumerate() {
            let state = tunnel.liveness.state(now);
            match state {
                _ if std::mem::replace(logged, state) == state => {}
                TunnelState::Up => {
                    let gateway = format.display(&report.settings.tunnels[index].1.gateway);
                    tracing::info!("the tunnel to {gateway} is up");
                }
                TunnelState::Down => {
                    let trouble = trouble(report, index, &tunnel.liveness, now);
                    complain("no_answer", format_args!("{trouble}"));
                }
                TunnelState::Idle | TunnelState::Connecting => {}
            }
        }
        let down = self.states.iter().filter(|it| **it == TunnelState::Down);
        METRICS.tunnels_down.set(down.count() as i64);
    }
}

/// Opens the faces that `settings` name, and gives the gateway's own settings with them filled in.
fn connect(
    worker: usize,
    shared: &Shared,
    settings: &Settings,
    wires: &mut Wires,
) -> anyhow::Result<(Vec<TunnelSettings>, Option<Service>)> {
    let mut tunnels = Vec::new();
    for (via, tunnel) in &settings.tunnels {
        tunnels.push(TunnelSettings {
            face: wires.face_to(via, Side::Outside)?,
            keepalive: tunnel.keepalive.filter(|_| worker == 0),
            ..tunnel.clone()
        });
    }
    let Some((service, responder)) = settings.service.as_ref().zip(shared.responder.clone()) else {
        return Ok((tunnels, None));
    };
    let mut routes = Vec::new();
    for (prefix, via) in &service.routes {
        routes.push((prefix.clone(), wires.face_to(via, Side::Inside)?));
    }
    let service = Service {
        name: service.name.clone(),
        responder,
        routes,
        padding: service.padding,
    };
    Ok((tunnels, Some(service)))
}

/// Gives each forwarder that `settings` name a registrar, and tells every registrar its prefixes.
fn register(
    worker: usize,
    settings: &Settings,
    wires: &mut Wires,
    registrars: &mut Vec<Registrar>,
) -> anyhow::Result<()> {
    let mut wanted = Vec::new();
    for it in settings.registrations.iter().filter(|_| worker == 0) {
        let face = wires.face_to(&it.forwarder, it.side)?;
        if !registrars.iter().any(|known| known.face == face) {
            registrars.push(Registrar::new(face, it.forwarder.clone(), it.side));
        }
        wanted.push((face, &it.prefixes[..]));
    }
    for registrar in registrars {
        let own = wanted.iter().find(|it| it.0 == registrar.face);
        registrar.want(own.map_or(&[], |it| it.1), Instant::now());
    }
    Ok(())
}

fn until_next_millisecond() -> Duration {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Duration::from_micros((1000 - elapsed.subsec_micros() % 1000).into())
}
