//! What ML-KEM-768 adds to a handshake, beside the same Noise handshake with X25519 alone.

use std::time::Duration;

use anyhow::ensure;
use rand::RngCore;
use rand::rngs::OsRng;
use secbed_ccvpn_crypto::handshake::{Offered, PATTERN, Received};
use secbed_ccvpn_crypto::puzzle::PROOF;
use secbed_ccvpn_crypto::{KeyPair, request_kind};
use secbed_runtime::bench::{Target, median, report, timed};

const ROUNDS: usize = 501;

/// One handshake: the CPU time at each end, and the bytes of both payloads.
struct Cost {
    near: Duration,
    far: Duration,
    bytes: usize,
}

/// Neither includes what both kinds then do alike: making a session's tags, and sending packets.
pub fn run() -> anyhow::Result<()> {
    let (near, far) = (KeyPair::random(), KeyPair::random());
    let plain_keys = [
        builder()?.generate_keypair()?,
        builder()?.generate_keypair()?,
    ];
    let rounds = (0..ROUNDS).map(|_| Ok([hybrid(&near, &far)?, x25519_alone(&plain_keys)?]));
    let rounds: Vec<_> = rounds.collect::<anyhow::Result<_>>()?;
    let compare = |what: &str, unit: &str, of: fn(&Cost) -> f64| {
        let [hybrid, alone] = [0, 1].map(|kind| median(rounds.iter().map(|it| of(&it[kind]))));
        tracing::info!(
            "{what}: {hybrid:.0} {unit} with ML-KEM-768, {alone:.0} {unit} with X25519 alone"
        );
        report(
            &format!("Hybrid handshake's {what}, against X25519 alone"),
            hybrid / alone,
            Target::None,
        );
    };
    compare("CPU at the near gateway", "µs", |it| {
        it.near.as_secs_f64() * 1e6
    });
    compare("CPU at the far gateway", "µs", |it| {
        it.far.as_secs_f64() * 1e6
    });
    compare("bytes", "B", |it| it.bytes as f64);
    Ok(())
}

fn hybrid(near: &KeyPair, far: &KeyPair) -> anyhow::Result<Cost> {
    let (kind, mut hello) = (request_kind::HANDSHAKE, Vec::new());
    let failed = |rejection| anyhow::anyhow!("the handshake failed: {rejection:?}");
    let (mut offered, offering) = timed(|| Offered::new(kind, near, &far.public(), 0, &mut hello));
    let (answer, far) = timed(|| Received::new(kind, far, &hello[1 + PROOF..])?.welcome());
    let (welcome, theirs) = answer.map_err(failed)?;
    let (ours, finishing) = timed(|| offered.finish(&welcome));
    ensure!(
        ours.map_err(failed)?.secret == theirs.secret,
        "the two ends disagree"
    );
    Ok(Cost {
        near: offering + finishing,
        far,
        bytes: hello.len() + welcome.len(),
    })
}

/// The same messages without their ML-KEM parts: the time goes out, and a random secret comes back.
fn x25519_alone([near, far]: &[snow::Keypair; 2]) -> anyhow::Result<Cost> {
    let (mut hello, mut welcome, mut secret, mut got) = ([0; 200], [0; 200], [0; 32], [0; 200]);
    let (offer, offering) = timed(|| {
        let builder = builder()?.local_private_key(&near.private)?;
        let mut state = builder.remote_public_key(&far.public)?.build_initiator()?;
        state
            .write_message(&[0; 8], &mut hello)
            .map(|size| (state, size))
    });
    let (mut initiator, hello_size) = offer?;
    let (welcome_size, far) = timed(|| {
        let mut state = builder()?
            .local_private_key(&far.private)?
            .build_responder()?;
        state.read_message(&hello[..hello_size], &mut got)?;
        OsRng.fill_bytes(&mut secret);
        state.write_message(&secret, &mut welcome)
    });
    let welcome = &welcome[..welcome_size?];
    let (size, finishing) = timed(|| initiator.read_message(welcome, &mut got));
    ensure!(got[..size?] == secret, "the two ends disagree");
    Ok(Cost {
        near: offering + finishing,
        far,
        bytes: (1 + PROOF + hello_size) + (1 + welcome.len()),
    })
}

fn builder<'a>() -> Result<snow::Builder<'a>, snow::Error> {
    snow::Builder::new(PATTERN.parse()?).prologue(b"secbed ccvpn")
}
