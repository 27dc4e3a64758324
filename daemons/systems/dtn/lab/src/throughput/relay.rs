//! Plain bundles from a source through one relay to a sink: `secbed-dtn`, and dtn7's `dtnd`.

use std::collections::BTreeSet;
use std::net::{SocketAddr, TcpListener};

use anyhow::{anyhow, ensure};
use rand::RngCore;
use secbed_dtn::{Disk, host, system_time};
use secbed_dtn_agent::Agent;
use secbed_dtn_agent::keys::{KeyOptions, Scheme};
use secbed_dtn_protocol::endpoint::{parse, parse_node};
use secbed_dtn_protocol::{Bundle, Header};
use secbed_runtime::bench::{Rehearsal, Target, median, report_beside, report_without};

use super::process::{Process, free_address, own_daemon};
use super::wire::Wire;

const PEER: &str = "dtnd";
/// dtn7's persistent stores. In each round the faster counts, and one at half its rate drops out.
const STORES: [&str; 2] = ["sled", "sneakers"];
const ROUNDS: usize = 3;
/// Each with its payload's length, and the bundles of a round and of a tiny one.
const LOADS: [(&str, usize, [u64; 2]); 2] =
    [("1 kB", 1000, [2000, 20]), ("1 MB", 1_000_000, [60, 1])];

pub fn run(rehearsal: Rehearsal) -> anyhow::Result<()> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let has_peer = std::env::split_paths(&path).any(|folder| folder.join(PEER).is_file());
    for (size, length, counts) in LOADS {
        let name =
            format!("Bundles of {size} a second through a relay's disk, to those through dtn7's");
        let bundles = bundles(length, counts[usize::from(rehearsal.tiny)])?;
        let (mut ratios, mut stores) = (
            Vec::new(),
            Vec::from_iter(STORES.into_iter().filter(|_| has_peer)),
        );
        for _ in 0..if rehearsal.tiny { 1 } else { ROUNDS } {
            let (ours, mut rates) = (rate(&bundles, rehearsal.slowed, start_ours)?, Vec::new());
            tracing::info!(size, rate = ours, "secbed-dtn");
            for store in stores.drain(..) {
                let rate = rate(&bundles, false, |own, sink| start_dtn7(store, own, sink))?;
                tracing::info!(size, rate, store, "dtn7");
                rates.push((store, rate));
            }
            if let Some(best) = rates.iter().map(|it| it.1).reduce(f64::max) {
                ratios.push(ours / best);
                stores.extend(rates.iter().filter(|it| it.1 > best / 2.0).map(|it| it.0));
            }
        }
        match has_peer {
            true => report_beside(PEER, &name, median(ratios), Target::AtLeast(2.0)),
            false => report_without(PEER, &name),
        }
    }
    Ok(())
}

/// As `send --plain` makes them, and one more that opens the sessions.
fn bundles(length: usize, count: u64) -> anyhow::Result<Vec<Vec<u8>>> {
    let (source, mut payload) = (parse("dtn://source/1")?, vec![0; length]);
    let header = Header {
        report_to: source.clone(),
        source,
        destination: parse("dtn://sink/inbox")?,
        created: system_time(),
        lifetime: 86_400_000,
        ..Header::default()
    };
    let make = |sequence| {
        rand::thread_rng().fill_bytes(&mut payload);
        Ok(Bundle::new(
            &Header {
                sequence,
                ..header.clone()
            },
            &payload,
        )?
        .bytes()
        .to_vec())
    };
    (0..=count).map(make).collect()
}

/// From the first byte until the source has every acknowledgement, and the sink every bundle.
fn rate(
    bundles: &[Vec<u8>],
    is_slowed: bool,
    start: impl FnOnce(SocketAddr, SocketAddr) -> anyhow::Result<Process>,
) -> anyhow::Result<f64> {
    let (listener, address) = (TcpListener::bind("127.0.0.1:0")?, free_address()?);
    let relay = start(address, listener.local_addr()?)?;
    let ((first, bundles), capacity) = (bundles.split_at(1), bundles[0].len() + 256);
    let ((mut source, mut sink), _) = relay.time(false, || {
        let mut source = Wire::call(address, "source")?;
        source.send(first)?;
        let mut sink = Wire::accept(&listener, "sink")?;
        sink.receive(capacity)?;
        Ok((source, sink))
    })?;
    let (arrived, seconds) = relay.time(is_slowed, || {
        std::thread::scope(|scope| {
            let sending = scope.spawn(|| source.send(bundles));
            let arrived: anyhow::Result<Vec<_>> =
                bundles.iter().map(|_| sink.receive(capacity)).collect();
            (sending.join().map_err(|_| anyhow!("the source failed"))?).and(arrived)
        })
    })?;
    drop(relay);
    ensure!(
        contents(arrived)? == contents(bundles.to_vec())?,
        "the relay lost or changed a bundle"
    );
    Ok(bundles.len() as f64 / seconds)
}

fn contents(bundles: Vec<Vec<u8>>) -> anyhow::Result<BTreeSet<[u8; 16]>> {
    bundles
        .into_iter()
        .map(|bytes| Ok(Bundle::parse(bytes)?.message_id()))
        .collect()
}

fn start_ours(own: SocketAddr, sink: SocketAddr) -> anyhow::Result<Process> {
    let (folder, keys) = (tempfile::tempdir()?, KeyOptions::new(Scheme::None, 0));
    Agent::create(
        &mut host(Disk::create(folder.path())?, 0),
        &parse_node("relay")?,
        &keys,
    )?;
    let arguments = [
        "run".into(),
        "--dir=.".into(),
        format!("--listen={own}"),
        format!("--peer=sink=tcp://{sink}"),
    ];
    Process::start(own_daemon()?, &arguments, folder)
}

/// Discovery is off, and `--ipv6` keeps its web interface on loopback. Its janitor would send again
/// what is still queued, so that is off too.
fn start_dtn7(store: &str, own: SocketAddr, sink: SocketAddr) -> anyhow::Result<Process> {
    let (folder, web) = (tempfile::tempdir()?, free_address()?.port());
    std::fs::write(
        folder.path().join("routes"),
        "0 ** dtn://sink/** dtn://sink/\n",
    )?;
    let arguments = format!(
        "--nodeid=dtn://relay/ --disable_nd --ipv6 --web-port={web} --cla=tcp:bind={}:port={} \
         --db={store} --workdir=. --janitor=0s --parallel-bundle-processing --routing=static \
         --routing-options=static.routes=routes --static-peer=tcp://{sink}/sink",
        own.ip(),
        own.port()
    );
    Process::start(
        PEER,
        &Vec::from_iter(arguments.split(' ').map(String::from)),
        folder,
    )
}
