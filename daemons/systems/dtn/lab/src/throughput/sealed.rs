//! Sealed bundles into their receiver, beside the same decryptions and punctures on every core.

use std::time::Instant;

use anyhow::{Context, anyhow, ensure};
use rand::rngs::OsRng;
use secbed_curve::Blst;
use secbed_dtn::{Disk, host, system_time};
use secbed_dtn_agent::keys::{KeyFile, KeyOptions, Keyring, Scheme, key_parts, labelled};
use secbed_dtn_agent::memory::Machine;
use secbed_dtn_agent::{Agent, Change, Config, DEFAULT_LIFETIME, Lifetime, Storage, Submission};
use secbed_dtn_crypto::SecretKey;
use secbed_dtn_protocol::Header;
use secbed_dtn_protocol::endpoint::{parse, parse_node};
use secbed_dtn_protocol::security::Sealed;
use secbed_runtime::bench::{Rehearsal, Target, report};
use tempfile::TempDir;

use super::process::{Process, free_address, own_daemon};
use super::wire::Wire;
use crate::bench::{BUCKET_BITS, BUSY};

const PAYLOAD: usize = 1000;

/// One interval's mail, and its receiver's state before any of it.
struct Mail {
    bundles: Vec<Vec<u8>>,
    /// Each bundle's header and wrapped key.
    wrapped: Vec<(Header, Vec<u8>)>,
    source: KeyFile,
    records: Vec<Change>,
}

pub fn run(rehearsal: Rehearsal) -> anyhow::Result<()> {
    let mail = Mail::new(if rehearsal.tiny { 4 } else { BUSY })?;
    let bare = mail.bare_rate()?;
    let node = mail.node_rate(tempfile::tempdir()?, rehearsal.slowed)?;
    tracing::info!(node, bare, "sealed bundles a second");
    let name = "Sealed bundles a second at a receiver, to their group operations on all cores";
    report(name, node / bare, Target::AtLeast(0.8));
    Ok(())
}

impl Mail {
    fn new(count: u64) -> anyhow::Result<Self> {
        let (folder, machine) = (tempfile::tempdir()?, Machine::default());
        let (mut bob, keys) = (
            host(Disk::create(folder.path())?, 0),
            KeyOptions::new(Scheme::Puncturable, BUCKET_BITS),
        );
        let mut ring = Keyring::default();
        ring.add(Agent::create(&mut bob, &parse_node("bob")?, &keys)?)?;
        let read = |(name, _): (String, u64)| Ok((name.clone(), Some(bob.storage.read(&name)?)));
        let records = bob
            .storage
            .records("")
            .into_iter()
            .map(read)
            .collect::<anyhow::Result<_>>()?;

        machine.advance(system_time());
        let source = Agent::create(
            &mut machine.host(0),
            &parse_node("alice")?,
            &KeyOptions::new(Scheme::None, 0),
        )?;
        let mut alice = Agent::open(machine.host(1), Config::default(), ring)?;
        let submission = Submission {
            service: "1".into(),
            destination: parse("dtn://bob/inbox")?,
            lifetime: Lifetime::AtMost(DEFAULT_LIFETIME),
            plain: false,
            subject: None,
            priority: Default::default(),
            overdue: 0,
        };
        (0..count).try_for_each(|_| alice.submit(&submission, &[0; PAYLOAD]).map(drop))?;
        let mut mail = Self {
            bundles: Vec::new(),
            wrapped: Vec::new(),
            source,
            records,
        };
        for bundle in machine.held()? {
            let authentic = Sealed::of(&bundle)?
                .context("it is plain")?
                .verify(&mail.source.verifier)?;
            (mail.wrapped).push((bundle.header().clone(), authentic.wrapped().key.clone()));
            mail.bundles.push(bundle.bytes().to_vec());
        }
        Ok(mail)
    }

    fn disk(&self, folder: &std::path::Path) -> anyhow::Result<Disk> {
        let mut disk = Disk::create(folder)?;
        ensure!(disk.commit(&self.records).is_ok(), "the disk is full");
        disk.sync();
        Ok(disk)
    }

    /// From the first byte to the last acknowledgement.
    fn node_rate(&self, folder: TempDir, is_slowed: bool) -> anyhow::Result<f64> {
        let address = free_address()?;
        self.disk(folder.path())?;
        std::fs::write(folder.path().join("alice.dtnkey"), &self.source.text)?;
        let arguments = [
            "run".into(),
            "--dir=.".into(),
            "--trust=alice.dtnkey".into(),
            format!("--listen={address}"),
        ];
        let bob = Process::start(own_daemon()?, &arguments, folder)?;
        let (mut wire, _) = bob.time(false, || Wire::call(address, "courier"))?;
        let ((), seconds) = bob.time(is_slowed, || wire.send(&self.bundles))?;
        Ok(self.bundles.len() as f64 / seconds)
    }

    /// Each core has a copy of the key and a range of its buckets. The mean of their times counts,
    /// so that uneven ranges do not slow the baseline.
    fn bare_rate(&self) -> anyhow::Result<f64> {
        let folder = tempfile::tempdir()?;
        let parts = key_parts(&self.disk(folder.path())?)?;
        let cores = std::thread::available_parallelism()?.get() as u64;
        let all = &self.wrapped;
        let work = |core: u64| {
            let mut key = SecretKey::<Blst>::from_parts(&parts)?;
            let shape = key.public().shape();
            let is_own =
                |it: &&(Header, _)| (shape.bucket(&it.0.tag()) * cores) >> BUCKET_BITS == core;
            let (own, start) = (Vec::from_iter(all.iter().filter(is_own)), Instant::now());
            for (header, wrapped) in own {
                labelled(shape, header, (0, wrapped), |label, it| {
                    key.decrypt(label, it)
                })?;
                key.puncture(0, &header.tag(), &mut OsRng)?;
            }
            anyhow::Ok(start.elapsed().as_secs_f64())
        };
        let seconds: anyhow::Result<f64> = std::thread::scope(|scope| {
            let threads = Vec::from_iter((0..cores).map(|core| scope.spawn(move || work(core))));
            threads
                .into_iter()
                .map(|it| it.join().map_err(|_| anyhow!("a thread failed"))?)
                .sum()
        });
        Ok(self.bundles.len() as f64 * cores as f64 / seconds?)
    }
}
