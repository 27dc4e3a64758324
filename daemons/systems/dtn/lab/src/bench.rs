//! `bench`: the ratios of `secbed bench dtn`. Every timed commit goes to a real file.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Context;
use clap::Parser;
use rand::rngs::OsRng;
use secbed_curve::{Backend, Blst, Point};
use secbed_dtn::cli::Ping;
use secbed_dtn::{Disk, Node, Options, host};
use secbed_dtn_agent::keys::{KeyOptions, Scheme};
use secbed_dtn_agent::{Agent, Change, Storage};
use secbed_dtn_client::{Client, Request, Sending};
use secbed_dtn_crypto::{Label, Part, SecretKey, SessionKey, Shape};
use secbed_dtn_protocol::endpoint::parse_node;
use secbed_runtime::bench::{Target, cpu_ratio, median, report, thread_cpu_time};
use secbed_runtime::{Daemon, Samples};
use tempfile::TempDir;

/// The vehicular case: two bundles a second for 13 minutes.
pub const BUSY: u64 = 1560;
const QUIET: u64 = 10;
pub const BUCKET_BITS: u8 = 8;
/// The bundles of a busy interval that are timed, at even distances. The others only puncture the key.
const TIMED: u64 = 520;
/// The timed bundles of that receiver between those of the baseline.
const STRIDE: u64 = 4;
const PINGS: u64 = 60;

pub async fn run() -> anyhow::Result<()> {
    plain_form()?;
    pings().await?;
    for (bundles, bound) in [(BUSY, 3.0), (10 * BUSY, 6.0)] {
        let name = format!(
            "Decrypt, puncture and store: {bundles} in buckets, to {QUIET} in the plain form"
        );
        report(&name, interval_cost(bundles)?, Target::AtMost(bound));
    }
    Ok(())
}

/// A key with its vault, and no node around it.
struct Receiver {
    key: SecretKey<Blst>,
    disk: Disk,
    /// Bundles in each interval.
    load: u64,
    taken: u64,
    sizes: BTreeMap<Part, usize>,
    _folder: TempDir,
}

impl Receiver {
    fn new(bucket_bits: u8, load: u64) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut receiver = Self {
            key: SecretKey::generate(Shape::new(1, bucket_bits)?, &mut OsRng)?,
            disk: Disk::create(folder.path())?,
            load,
            taken: 0,
            sizes: BTreeMap::new(),
            _folder: folder,
        };
        receiver.slide()?;
        Ok(receiver)
    }

    fn with_label<T>(&self, then: impl FnOnce(Label) -> T) -> T {
        let (interval, tag) = (self.taken / self.load, self.taken.to_be_bytes());
        then(Label {
            interval,
            tags: &[&tag],
        })
    }

    fn encrypt(&self) -> anyhow::Result<Vec<u8>> {
        Ok(self.with_label(|label| {
            self.key
                .public()
                .encrypt(label, &SessionKey::default(), &mut OsRng)
        })?)
    }

    fn take(&mut self, ciphertext: &[u8]) -> anyhow::Result<()> {
        self.with_label(|label| self.key.decrypt(label, ciphertext))?;
        self.puncture()?;
        self.store()
    }

    fn puncture(&mut self) -> anyhow::Result<()> {
        self.key.puncture(
            self.taken / self.load,
            &self.taken.to_be_bytes(),
            &mut OsRng,
        )?;
        self.taken += 1;
        Ok(())
    }

    /// The CPU time to take the next bundle. Moving to the next interval is left out, since it
    /// would mostly burden the baseline.
    fn step(&mut self) -> anyhow::Result<Duration> {
        self.slide()?;
        let ciphertext = self.encrypt()?;
        let start = thread_cpu_time();
        self.take(&ciphertext)?;
        Ok(thread_cpu_time() - start)
    }

    fn slide(&mut self) -> anyhow::Result<()> {
        let interval = self.taken / self.load;
        self.key.slide(interval, interval, &mut OsRng);
        self.store()
    }

    fn take_changes(&mut self) -> Vec<Change> {
        let mut changes = Vec::new();
        for (part, bytes) in self.key.take_changes() {
            (self.sizes).insert(part, bytes.as_ref().map_or(0, |it| it.len()));
            changes.push((format!("{part:?}"), bytes));
        }
        changes
    }

    fn store(&mut self) -> anyhow::Result<()> {
        let changes = self.take_changes();
        self.disk
            .commit(&changes)
            .ok()
            .context("the disk is full")?;
        self.disk.sync();
        Ok(())
    }

    fn stored(&self) -> f64 {
        self.sizes.values().sum::<usize>() as f64
    }
}

fn interval_cost(bundles: u64) -> anyhow::Result<f64> {
    let (mut busy, mut quiet) = (
        Receiver::new(BUCKET_BITS, bundles)?,
        Receiver::new(0, QUIET)?,
    );
    let (mut busy_time, mut quiet_time) = (Duration::ZERO, Duration::ZERO);
    let mut half_way = 0.0;
    for timed in 1..=TIMED {
        (1..bundles / TIMED).try_for_each(|_| busy.puncture())?;
        // So that the next step stores only what it changes itself.
        busy.take_changes();
        busy_time += busy.step()?;
        if timed % STRIDE == 0 {
            quiet_time += quiet.step()?;
        }
        if busy.taken == bundles / 2 {
            half_way = busy.stored();
        }
    }
    if bundles > BUSY {
        let (full, mut idle) = (busy.stored(), Receiver::new(BUCKET_BITS, 1)?);
        let base = idle.stored();
        let name = "Growth of the key in the second half of a busy interval, to that in the first";
        report(
            name,
            (full - half_way) / (half_way - base),
            Target::AtMost(1.0),
        );
        idle.taken = 1;
        busy.slide().and_then(|()| idle.slide())?;
        report(
            "Key after a busy interval, to a key that was idle",
            busy.stored() / idle.stored(),
            Target::AtMost(1.0),
        );
    }
    Ok((busy_time.as_secs_f64() / TIMED as f64) / (quiet_time.as_secs_f64() / quiet.taken as f64))
}

fn plain_form() -> anyhow::Result<()> {
    let mut plain = Receiver::new(0, BUSY + 1)?;
    for tag in 0..BUSY {
        plain.key.puncture(0, &tag.to_be_bytes(), &mut OsRng)?;
    }
    plain.taken = BUSY;
    let ciphertext = plain.encrypt()?;
    let decrypt = || plain.with_label(|label| plain.key.decrypt(label, &ciphertext));
    decrypt()?;
    let pair = (Point::generator(), Point::generator());
    let pairings = cpu_ratio(decrypt, || Blst::pairing_product(&[black_box(pair)]));
    let name = format!("3p + 5 pairings, to a decryption in the plain form at p = {BUSY}");
    report(
        &name,
        (3 * BUSY + 5) as f64 / pairings,
        Target::AtLeast(15.0),
    );
    Ok(())
}

/// Two nodes on loopback, as one of them sees it.
struct Pair {
    sender: Client,
    receiver: Client,
    request: Sending,
    times: Vec<Duration>,
}

impl Pair {
    async fn start(folder: &Path, scheme: Scheme) -> anyhow::Result<Self> {
        let keys = KeyOptions::new(scheme, 0);
        for name in ["a", "b"] {
            let mut host = host(Disk::create(&folder.join(name))?, 0);
            let file = Agent::create(&mut host, &parse_node(name)?, &keys)?;
            std::fs::write(folder.join(name).with_extension("dtnkey"), file.text)?;
        }
        let mut link = "--listen=127.0.0.1:0".to_owned();
        for name in ["b", "a"] {
            let mut options = Options::try_parse_from(["run", "--dir=.", &link])?;
            options.folder.dir = folder.join(name);
            options.trust = vec![folder.into()];
            let bound = Node::open(options, Samples::default(), None)
                .await?
                .bind()
                .await?;
            if let Some(listener) = &bound.listener {
                link = format!("--peer=b=tcp://{}", listener.local_addr()?);
            }
            tokio::spawn(bound.serve(Daemon::new(Default::default())?.operations()));
        }
        let ping = Ping {
            to: "b".into(),
            size: 64,
            timeout: Duration::from_secs(3600),
            plain: false,
        };
        Ok(Self {
            sender: Client::connect(&folder.join("a")).await?,
            receiver: Client::connect(&folder.join("a")).await?,
            request: ping.request()?,
            times: Vec::new(),
        })
    }

    async fn ping(&mut self) -> anyhow::Result<()> {
        let start = Instant::now();
        self.sender
            .call(&Request::Send(self.request.clone()), &[0; 64])
            .await?;
        let reply = tokio::time::timeout(
            Duration::from_secs(30),
            self.receiver.receive(&self.request.from),
        );
        reply.await.context("a ping was lost")??;
        self.times.push(start.elapsed());
        self.receiver.collect().await
    }
}

/// Wall time, since commits wait for the disk. Pings and bare work take turns, at equal punctures.
async fn pings() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let mut pairs = Vec::new();
    for scheme in [Scheme::None, Scheme::Rsa, Scheme::Puncturable] {
        pairs.push(Pair::start(&folder.path().join(format!("{scheme:?}")), scheme).await?);
    }
    let mut ends = [Receiver::new(0, PINGS)?, Receiver::new(0, PINGS)?];
    let mut bare = Vec::new();
    for _ in 0..PINGS {
        for pair in &mut pairs {
            pair.ping().await?;
        }
        let start = Instant::now();
        for end in &mut ends {
            end.take(&end.encrypt()?)?;
        }
        bare.push(start.elapsed());
    }
    let [none, rsa, puncturable] = [0, 1, 2].map(|index| &pairs[index].times);
    let median = |ratio: &dyn Fn(usize) -> f64| median((0..bare.len()).map(ratio));
    let added = median(&|n| {
        puncturable[n]
            .saturating_sub(none[n])
            .div_duration_f64(bare[n])
    });
    report(
        "RTT that forward secrecy adds, to its group operations and key commits",
        added,
        Target::AtMost(1.3),
    );
    let to_rsa = median(&|n| puncturable[n].div_duration_f64(rsa[n]));
    report(
        "RTT with forward secrecy, to that with RSA-2048 (the paper: 11)",
        to_rsa,
        Target::None,
    );
    Ok(())
}
