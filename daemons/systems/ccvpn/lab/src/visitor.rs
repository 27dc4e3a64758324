//! The protocol's gateway with this program as its only consumer, for the intruder and the caller.

use std::time::{Duration, Instant};

use anyhow::Context;
use secbed_ccvpn::packets::{self, Shown};
use secbed_ccvpn::reader::{Reader, format_of};
use secbed_ccvpn_crypto::{Credentials, HandshakeHash, MAX_REKEY_INTERVAL, Padding};
use secbed_ccvpn_protocol::{
    Detail, Event, Format, Gateway, Kind, LIFETIME, Output, Service, Side, Task, TunnelSettings,
    View,
};
use secbed_faces::{FaceId, Faces, Inbox, Origin};
use secbed_runtime::inspect::Fate;
use secbed_runtime::load::seconds;
use secbed_runtime::unix_milliseconds;
use serde::Deserialize;

use crate::node::{Network, gateway_name, producer_prefix};
use crate::sights;
use crate::synthetic::Synthetic;

/// The face of the consumer that is this program itself.
const OURSELVES: FaceId = FaceId::MAX;
const TICK: Duration = Duration::from_millis(50);
const RETRY: Duration = Duration::from_millis(500);
const OBJECT_SIZE: usize = 100;

#[derive(Deserialize)]
pub struct Target {
    pub to: String,
    from: String,
    pub timeout: f64,
}

/// A gateway on sockets, with no inside but ourselves.
pub struct Driver {
    pub gateway: Gateway,
    wires: Wires,
    inbox: Inbox,
    reader: Reader,
}

pub struct Wires {
    format: Format,
    faces: Faces,
    pub has_content: bool,
    pub was_refused: bool,
    last_event: Event,
}

/// Asks for one private object until it comes, the gateway refuses, or time is up.
pub fn fetch(
    network: &Network,
    target: &Target,
    credentials: Credentials,
    present: impl Fn(&HandshakeHash) -> anyhow::Result<Vec<u8>>,
) -> anyhow::Result<Wires> {
    let (format, gateway) = (format_of(network.protocol), gateway_name(&target.to));
    let name = |uri| format.name(uri).map_err(anyhow::Error::msg);
    let (mut faces, via) = (Faces::new()?, network.via(&gateway)?);
    let prefix = producer_prefix(&target.from);
    let tunnel = TunnelSettings {
        prefixes: vec![name(&prefix)?],
        gateway: name(&gateway)?,
        face: faces.connect(&via, Origin::Permanent)?,
        credentials,
        padding: Padding::Buckets,
        cover: false,
        rekey: MAX_REKEY_INTERVAL,
        keepalive: None,
    };
    let mut driver = Driver::new(format, faces, vec![tunnel], None);
    let name = Synthetic::new(format, &prefix, OBJECT_SIZE)?.name(0);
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
    Ok(driver.wires)
}

impl Driver {
    pub fn new(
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
    pub fn step(&mut self) -> anyhow::Result<u64> {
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
