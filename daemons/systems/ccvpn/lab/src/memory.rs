//! The memory that a gateway's tables take, with names of 64 bytes as in the paper's section V.

use std::sync::Arc;

use anyhow::{Context, ensure};
use secbed_ccvpn_crypto::{Credentials, Key, KeyPair, Padding, Policy, Responder};
use secbed_ccvpn_protocol::{
    Event, FaceId, Format, Gateway, Output, Service, Side, TunnelSettings,
};
use secbed_runtime::{Samples, unix_milliseconds};

use crate::synthetic::Synthetic;

const BATCH: usize = 10_000;
const GATEWAY: &str = "/gateway/far";
const STEM: &str = "/private/names-of-64-bytes";

/// Keeps the last packet that a gateway sent.
#[derive(Default)]
struct Last(Vec<u8>);

impl Output for Last {
    fn send_with(&mut self, _: FaceId, write: impl FnOnce(&mut Vec<u8>)) {
        self.0.clear();
        write(&mut self.0);
    }

    fn count(&mut self, _: Event) {}
}

/// Measures only one table in a process. A second would reuse the memory that the first had freed,
/// and seem smaller than it is.
pub fn record(entries: Option<usize>, samples: &Samples) -> anyhow::Result<()> {
    let Some(entries) = entries else {
        samples.record("route", per_route()?);
        return Ok(());
    };
    let each = per_pending(entries.div_ceil(BATCH) as u64)?;
    let [near, far] = each.last().context("there are no entries")?;
    samples.record("consumer_side", *near);
    samples.record("producer_side", *far);
    Ok(())
}

/// Resident bytes for each pending Interest, on the consumer and the producer side, after each batch.
pub fn per_pending(batches: u64) -> anyhow::Result<Vec<[f64; 2]>> {
    let (format, now, key) = (Format::Ccnx, unix_milliseconds(), Key::random());
    let name = |uri| format.name(uri).map_err(anyhow::Error::msg);
    let policy = Policy {
        allowed: None,
        shared_keys: vec![key.clone()],
        admits: false,
        puzzles: None,
    };
    let service = Service {
        name: name(GATEWAY)?,
        responder: Arc::new(Responder::new(KeyPair::random(), &policy)),
        routes: vec![(Vec::new(), 0)],
        padding: Padding::Off,
    };
    let tunnel = tunnel(key, vec![Vec::new()])?;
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
    let names = Synthetic::new(format, STEM, 100)?;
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
    let mut outer = vec![[1; 256]; BATCH];
    let (mut used, mut each) = ([0.0; 2], Vec::new());
    for batch in 0..batches {
        let before = resident_bytes()?;
        let mut size = 0;
        for (number, slot) in (1 + batch * BATCH as u64..).zip(&mut outer) {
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
    let all = 1 + each.len() * BATCH;
    ensure!(
        [near.pending(), far.pending()] == [all; 2],
        "some Interests are not pending"
    );
    Ok(each)
}

/// Resident bytes for each private prefix of 64 bytes.
fn per_route() -> anyhow::Result<f64> {
    let names = Synthetic::new(Format::Ccnx, STEM, 100)?;
    let tunnel = tunnel(
        Key::random(),
        (0..BATCH as u64).map(|it| names.name(it)).collect(),
    )?;
    let before = resident_bytes()?;
    let gateway = Gateway::new(Format::Ccnx, vec![tunnel], None);
    let used = resident_bytes()? - before;
    drop(gateway);
    Ok(used / BATCH as f64)
}

fn tunnel(key: Key, prefixes: Vec<Vec<u8>>) -> anyhow::Result<TunnelSettings> {
    Ok(TunnelSettings {
        prefixes,
        gateway: Format::Ccnx.name(GATEWAY).map_err(anyhow::Error::msg)?,
        face: 0,
        credentials: Credentials::Shared(key),
        padding: Padding::Off,
        cover: false,
        rekey: 60_000,
        keepalive: None,
    })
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
