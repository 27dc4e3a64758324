//! Floods a gateway with handshakes, and spends a budget of CPU time on its puzzles.

use std::time::{Duration, Instant};

use anyhow::ensure;
use rand::RngCore;
use secbed_ccvpn::packets;
use secbed_ccvpn::reader::{Reader, format_of};
use secbed_ccvpn_crypto::handshake::Offered;
use secbed_ccvpn_crypto::puzzle::Puzzle;
use secbed_ccvpn_crypto::{HANDSHAKE_SIZE, KeyPair, PublicKey, reply, request_kind};
use secbed_ccvpn_protocol::{Format, LIFETIME};
use secbed_faces::{FaceId, Faces, Inbox, Origin};
use secbed_runtime::bench::thread_cpu_time;
use secbed_runtime::load::{Load, MAX_REQUESTS, seconds};
use secbed_runtime::{Samples, unix_milliseconds};
use serde::Deserialize;

use crate::node::{Network, gateway_name};

/// How often it records what it has sent.
const SAMPLE: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
pub struct Flood {
    pub to: String,
    /// In cores, for all that it does. Without one it solves nothing.
    pub budget: Option<f64>,
    #[serde(flatten)]
    load: Load,
}

struct Wire {
    format: Format,
    faces: Faces,
    face: FaceId,
    prefix: Vec<u8>,
}

/// Random handshakes cost nothing to make, and a public-key operation or a challenge to refuse. They
/// come first, at the rate of the load. What is left of the budget goes to puzzles.
pub fn run(
    network: &Network,
    with: &Flood,
    victim: Option<PublicKey>,
    samples: &Samples,
) -> anyhow::Result<()> {
    ensure!(
        with.load.rate * with.load.duration <= MAX_REQUESTS as f64,
        "a flood has at most {MAX_REQUESTS} packets"
    );
    let (format, gateway) = (format_of(network.protocol), gateway_name(&with.to));
    let mut faces = Faces::new()?;
    let mut wire = Wire {
        format,
        face: faces.connect(&network.via(&gateway)?, Origin::Once)?,
        faces,
        prefix: format.name(&gateway).map_err(anyhow::Error::msg)?,
    };
    let (mut inbox, mut reader, mut puzzle) = (Inbox::default(), Reader::new(format), None);
    let (start, duration, cpu) = (
        Instant::now(),
        seconds(with.load.duration)?,
        thread_cpu_time(),
    );
    let cores = || (thread_cpu_time() - cpu).div_duration_f64(start.elapsed());
    let can_spend = || with.budget.is_none_or(|it| cores() < it);
    let (mut sent, mut recorded) = (0, (start, 0));
    while start.elapsed() < duration {
        if recorded.0.elapsed() >= SAMPLE {
            samples.record("sent", (sent - recorded.1).into());
            recorded = (Instant::now(), sent);
        }
        let due = (with.load.rate * start.elapsed().as_secs_f64()) as u32;
        while sent < due && start.elapsed() < duration && can_spend() {
            let mut payload = [request_kind::HANDSHAKE; HANDSHAKE_SIZE];
            rand::thread_rng().fill_bytes(&mut payload[1..]);
            wire.send(&payload);
            sent += 1;
        }
        let now = wire.faces.wait(Some(Instant::now()))?;
        while wire.faces.receive(&mut inbox) {
            if let Some((face, bytes)) = inbox.packets().last()
                && let Ok(Some(packet)) = reader.read(face, bytes, now)
            {
                puzzle = reply::challenge(packet.payload).or(puzzle);
            }
        }
        match victim.zip(puzzle).filter(|_| can_spend()) {
            Some((victim, puzzle)) => {
                wire.send(&paid_handshake(&victim, &puzzle));
                samples.record("bits", puzzle.bits().into());
            }
            None => std::thread::sleep(Duration::from_millis(1)),
        }
    }
    samples.record("sent", (sent - recorded.1).into());
    samples.record("cores", cores());
    Ok(())
}

/// A true handshake under a new key is the dearest: it takes two X25519 operations to refuse, where
/// a random one takes one, and a gateway that allows anyone grants it a session.
fn paid_handshake(victim: &PublicKey, puzzle: &Puzzle) -> Vec<u8> {
    let (kind, mut payload) = (request_kind::HANDSHAKE, Vec::new());
    Offered::new(
        kind,
        &KeyPair::random(),
        victim,
        unix_milliseconds(),
        &mut payload,
    );
    puzzle.solve(&mut payload);
    payload
}

impl Wire {
    fn send(&mut self, payload: &[u8]) {
        let (format, mut name) = (self.format, self.prefix.clone());
        format.put_payload_id(&mut name, &format.payload_id(payload));
        packets::send(&mut self.faces, format, self.face, true, |out| {
            format.put_interest(out, &name, LIFETIME, Some(payload));
        });
    }
}
