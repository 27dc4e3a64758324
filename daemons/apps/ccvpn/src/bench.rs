//! The gateway's pending state, and its CPU time beside plain forwarding and bare libsodium.

use std::net::UdpSocket;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use nix::time::ClockId;
use nix::unistd::Pid;
use secbed_gateway::{FaceId, Format, Gateway, Note, Output, Service, Side, TunnelSettings};
use secbed_runtime::bench::{Target, report, thread_cpu_time};
use secbed_tunnel::sodium::{self, Cipher};
use secbed_tunnel::{Credentials, Key, KeyPair, Padding, Policy, Responder};

use crate::traffic::Synthetic;
use crate::traffic::load::{Demand, Pace};
use crate::traffic::requester::Requester;
use crate::{keys, unix_milliseconds};

/// The paper's object.
const SIZE: usize = 10_000;
/// What the gateways encrypt for it, with bucket padding.
const INTEREST_PLAINTEXT: usize = 346;
const CONTENT_PLAINTEXT: usize = 10_243;
const ROUNDS: usize = 7;
const ENTRY_BUDGET: f64 = 512.0;

pub fn run() -> anyhow::Result<()> {
    pending_state()?;
    let (mut public_key, mut symmetric) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let [plain, sealed, session] = [chain("off")?, chain("public-key")?, chain("handshake")?];
        let bare = bare_calls();
        let [a, b, c, d] = [plain, sealed, session, bare].map(|seconds| seconds * 1e6);
        tracing::info!(
            "µs at both gateways: plain {a:.1}, public-key {b:.1}, symmetric {c:.1}; bare calls {d:.1}"
        );
        public_key.push(sealed / (plain + bare));
        symmetric.push(session / plain);
    }
    let name = "Public-key gateway CPU, against plain forwarding plus bare libsodium";
    report(name, median(public_key), Target::AtMost(1.3));
    report(
        "Symmetric gateway CPU, against plain forwarding",
        median(symmetric),
        Target::None,
    );
    Ok(())
}

/// Keeps the last packet that a gateway sent.
#[derive(Default)]
struct Last(Vec<u8>);

impl Output for Last {
    fn send_with(&mut self, _: FaceId, write: impl FnOnce(&mut Vec<u8>)) {
        self.0.clear();
        write(&mut self.0);
    }

    fn note(&mut self, _: Note) {}
}

/// Resident memory for each pending Interest with a name of 64 bytes, as in the paper's section V.
fn pending_state() -> anyhow::Result<()> {
    let (format, now, key) = (Format::Ccnx, unix_milliseconds(), Key::random());
    let name = |uri| format.name(uri).map_err(anyhow::Error::msg);
    let policy = Policy {
        allowed: None,
        shared_keys: vec![key.clone()],
        puzzles: None,
    };
    let service = Service {
        name: name("/gateway/far")?,
        responder: Arc::new(Responder::new(KeyPair::random(), &policy)),
        routes: vec![(Vec::new(), 0)],
        padding: Padding::Off,
    };
    let tunnel = TunnelSettings {
        prefixes: vec![Vec::new()],
        gateway: service.name.clone(),
        face: 0,
        credentials: Credentials::Shared(key),
        padding: Padding::Off,
        rekey: 60_000,
        reveals_key_id: false,
    };
    let (mut near, mut far) = (
        Gateway::new(format, vec![tunnel], None),
        Gateway::new(format, vec![], Some(service)),
    );
    let step = |gateway: &mut Gateway, side, packet: &[u8]| {
        let mut out = Last::default();
        gateway.handle(
            side,
            0,
            &format.parse(packet).context("a gateway sent nothing")?,
            now,
            &mut out,
        );
        anyhow::Ok(out.0)
    };
    let names = Synthetic::new(format, "/private/a-name-of-64-bytes", 100)?;
    let interest = |number| {
        let mut wire = Vec::new();
        format.put_interest(&mut wire, &names.name(number), 4000, None);
        wire
    };
    let welcome = step(
        &mut far,
        Side::Outside,
        &step(&mut near, Side::Inside, &interest(0))?,
    )?;
    step(
        &mut far,
        Side::Outside,
        &step(&mut near, Side::Outside, &welcome)?,
    )?;
    // Room for the packets between the gateways is touched first, so that it is not counted.
    let mut outer = vec![[1; 256]; 10_000];
    let (mut used, mut each) = ([0.0; 2], Vec::new());
    for batch in 0..10 {
        let before = resident_bytes()?;
        let mut size = 0;
        for (number, slot) in (1 + batch * 10_000..).zip(&mut outer) {
            let packet = step(&mut near, Side::Inside, &interest(number))?;
            size = packet.len();
            slot[..size].copy_from_slice(&packet);
        }
        let between = resident_bytes()?;
        for slot in &outer {
            step(&mut far, Side::Outside, &slot[..size])?;
        }
        used = [
            used[0] + between - before,
            used[1] + resident_bytes()? - between,
        ];
        each.push(used.map(|bytes| bytes / far.pending() as f64));
    }
    ensure!(
        near.pending() == 100_001 && far.pending() == 100_001,
        "some Interests are not pending"
    );
    for (side, label) in ["consumer", "producer"].into_iter().enumerate() {
        let (few, many) = (each[0][side], each[9][side]);
        tracing::info!("{label} side: {few:.0} B each at 10,000 entries, {many:.0} B at 100,000");
        let name = format!("Pending entry on the {label} side, against 512 B");
        report(&name, few.max(many) / ENTRY_BUDGET, Target::AtMost(1.0));
        let name = format!("Pending entry on the {label} side, at 100,000 against 10,000");
        report(&name, many / few, Target::AtMost(1.25));
    }
    Ok(())
}

fn resident_bytes() -> anyhow::Result<f64> {
    let totals = std::fs::read_to_string("/proc/self/smaps_rollup")?;
    let mut words = totals
        .split_whitespace()
        .skip_while(|word| *word != "Anonymous:");
    Ok(1024.0
        * words
            .nth(1)
            .context("the kernel reports no memory")?
            .parse::<f64>()?)
}

struct Process(Child);

impl Process {
    fn start(program: &Path, arguments: &[&str]) -> anyhow::Result<Self> {
        let child = Command::new(program)
            .args(arguments)
            .env("SECBED_LOG", "warn")
            .spawn();
        Ok(Self(child.with_context(|| {
            format!("cannot run {}", program.display())
        })?))
    }

    fn cpu_seconds(&self) -> anyhow::Result<f64> {
        let clock = ClockId::pid_cpu_clock_id(Pid::from_raw(self.0.id().cast_signed()))?;
        Ok(Duration::from(clock.now()?).as_secs_f64())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The CPU seconds of both gateways for each exchange, over UDP on loopback.
fn chain(mode: &str) -> anyhow::Result<f64> {
    let (own, folder) = (std::env::current_exe()?, tempfile::tempdir()?);
    let sockets = [(); 3].map(|()| UdpSocket::bind("127.0.0.1:0"));
    let [near, far, producer] =
        sockets.map(|socket| socket?.local_addr().map(|it| format!("udp://{it}")));
    let (near, far, producer) = (near?, far?, producer?);
    let _producer = Process::start(
        &own,
        &["serve", "--prefix=/p", &format!("--listen=ccnx+{producer}")],
    )?;
    let near_key = keys::create_private(&folder.path().join("near.key"))?;
    let far_key = keys::create_private(&folder.path().join("far.key"))?;
    let start = |label: &str, listen: &str, next: &str, sections: String| {
        if mode == "off" {
            let (listen, route) = (
                format!("--listen=ccnx+{listen}"),
                format!("--route=ccnx:/p={next}"),
            );
            return Process::start(
                &own.with_file_name("secbed-forwarder"),
                &[&listen, &route, "--cache=0"],
            );
        }
        let path = folder.path().join(label);
        std::fs::write(
            &path,
            format!("version = 1\nprivate_key = '{label}.key'\n{sections}"),
        )?;
        Process::start(&own, &["run", &path.to_string_lossy()])
    };
    let tunnel = format!(
        "prefixes = ['/p']\ngateway = '/g'\nvia = '{far}'\nmode = '{mode}'\npublic_key = '{far_key}'"
    );
    let service = format!("name = '/g'\nroutes = {{'/p' = '{producer}'}}\nallow = ['{near_key}']");
    let gateways = [
        start(
            "near",
            &near,
            &far,
            format!("[inside]\nlisten = ['{near}']\n[[tunnel]]\n{tunnel}"),
        )?,
        start(
            "far",
            &far,
            &producer,
            format!("[serve]\nlisten = ['{far}']\n{service}"),
        )?,
    ];
    let mut requester = Requester::new(
        &format!("ccnx+{near}").parse()?,
        1,
        Duration::from_millis(200),
        50,
    )?;
    let mut exchanges = |milliseconds| {
        let demand = Demand {
            producers: vec![Synthetic::new(Format::Ccnx, "/p", SIZE)?],
            consumers: 1,
            size: SIZE,
            catalogue: None,
            seed: 0,
            pace: Pace::Window(16),
            duration: Duration::from_millis(milliseconds),
        };
        let tally = demand.run(&mut requester)?;
        ensure!(
            tally.delivered.len() as u64 == tally.asked,
            "the {mode} chain lost objects"
        );
        Ok(tally.asked as f64)
    };
    let cpu_seconds = || {
        gateways
            .iter()
            .map(Process::cpu_seconds)
            .sum::<anyhow::Result<f64>>()
    };
    exchanges(300)?;
    let before = cpu_seconds()?;
    let count = exchanges(1000)?;
    Ok((cpu_seconds()? - before) / count)
}

/// The CPU seconds of the four libsodium calls of one public-key exchange.
fn bare_calls() -> f64 {
    const CALLS: u32 = 1000;
    let (secret, key, nonce): ([u8; 32], [u8; 32], _) = rand::random();
    let (public, cipher) = (sodium::public_key(&secret), Cipher::best());
    let (mut text, mut plain) = (Vec::new(), vec![0; CONTENT_PLAINTEXT]);
    let start = thread_cpu_time();
    for _ in 0..CALLS {
        text.clear();
        assert!(sodium::seal(&public, &[0; INTEREST_PLAINTEXT], &mut text));
        assert!(sodium::unseal(&public, &secret, &text, &mut plain).is_some());
        text.resize(CONTENT_PLAINTEXT, 0);
        cipher.encrypt(&key, &nonce, &[], &mut text, 0);
        assert!(
            cipher
                .decrypt(&key, &nonce, &[], &text, &mut plain)
                .is_some()
        );
    }
    (thread_cpu_time() - start).as_secs_f64() / f64::from(CALLS)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
