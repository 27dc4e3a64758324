//! The bundle agent: all of a node's state, with no sockets. [`crate::node`] gives it a thread.
//!
//! `intake` decides on bundles that arrive, `inbox` delivers them, and `contacts` sends them on.

mod contacts;
mod inbox;
mod intake;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, ensure};
pub use contacts::{ContactId, Outcome};
pub use inbox::{Message, read_message};
pub use intake::Submission;
use secbed_bundle::plan::Plan;
use secbed_bundle::routing::Routes;
use secbed_bundle::{Bundle, Digest, NodeId, ReasonCode, Refusal, Status};
use secbed_dtn_client::Summary;
use secbed_runtime::{Samples, text};

use crate::clock::{Clock, system_time};
use crate::keys::{Card, KEY_RECORDS, KeyOptions, Keyring, Keys};
use crate::metrics::METRICS;
use crate::options::Options;
use crate::storage::{Change, Store, Vault, WriteError};

/// The most held bundles, and again the most messages and receipts.
const MAX_ENTRIES: usize = 250_000;
/// Bundles leave this much of the disk free, so that the key can still move on.
const DISK_RESERVE: u64 = 4 << 20;
pub const MAX_PLAN_LEN: usize = 16 << 20;

pub struct Agent {
    options: Options,
    samples: Samples,
    vault: Vault,
    store: Store,
    clock: Clock,
    keys: Keys,
    ring: Keyring,
    routes: Routes,
    inbox: inbox::Inbox,
    contacts: BTreeMap<ContactId, contacts::Contact>,
    next_contact: ContactId,
    /// Under epidemic routing, the expiry of copies that are gone and must not come back.
    passed: HashMap<Digest, u64>,
    next_expiry: u64,
    sequence: u64,
    recorded: u64,
    stirred: bool,
}

impl Agent {
    /// Makes a node's keys in `state`, and gives its public key file.
    pub fn create(state: &Path, node: &NodeId, options: &KeyOptions) -> anyhow::Result<Card> {
        let now = system_time();
        let mut records = Keys::generate(node, options, now)?;
        records.push(Clock::record(now));
        let mut vault = Vault::create(state)?;
        vault.commit(&records)?;
        Keys::load(&vault, Default::default())?.card()
    }

    pub fn open(options: Options, samples: Samples) -> anyhow::Result<Self> {
        let vault = Vault::open(&options.folder.dir)?;
        let keys = Keys::load(&vault, options.pairing)?;
        let mut ring = Keyring::load(&vault, &options.trust)?;
        ring.insert(keys.card()?);
        let mut agent = Self {
            store: Store::open(&options.folder.dir)?,
            clock: Clock::load(&vault, options.clock_offset, options.max_jump)?,
            routes: Routes::new(keys.node.clone(), &options.routes),
            inbox: inbox::Inbox::load(&vault)?,
            contacts: BTreeMap::new(),
            next_contact: 0,
            passed: HashMap::new(),
            next_expiry: 0,
            // So that a restart with the clock set back repeats no bundle's name.
            sequence: rand::random::<u32>().into(),
            recorded: 0,
            stirred: false,
            options,
            samples,
            vault,
            keys,
            ring,
        };
        if let Some(path) = agent.options.plan.clone() {
            (text::read_at_most(&path, MAX_PLAN_LEN).and_then(|file| agent.follow(&file)))
                .with_context(|| format!("cannot use the contact plan {}", path.display()))?;
        }
        if let Some(folder) = &agent.options.record {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
        }
        // A crash can come between a delivery and the removal of its fragments.
        for number in agent.select(|held| agent.inbox.has(&held.id)) {
            agent.store.remove(number);
        }
        agent.tick();
        agent.show_key();
        Ok(agent)
    }

    pub fn node(&self) -> &NodeId {
        &self.keys.node
    }

    /// Does what time has made due.
    pub fn tick(&mut self) {
        let now = self.catch_up();
        if self.routes.update(now) {
            self.rewind();
        }
        self.retry_deferred();
        if now >= self.next_expiry {
            self.expire(now);
        }
        METRICS.store_bytes.set(self.used() as i64);
        METRICS.held.set(self.store.count() as i64);
        METRICS.contacts.set(self.contacts.len() as i64);
        METRICS
            .clock_jumped
            .set(self.clock.complaint().is_some().into());
    }

    /// Whether, since the last call, anything happened that a link or a reader may be waiting for.
    pub fn take_stirred(&mut self) -> bool {
        std::mem::take(&mut self.stirred)
    }

    /// Routes by the plan in this file, whose `+0` is now.
    pub fn follow(&mut self, file: &[u8]) -> anyhow::Result<()> {
        self.routes
            .set_plan(Plan::parse(&text::decode(file)?, self.clock.now())?);
        self.tick();
        Ok(())
    }

    pub fn confirm_clock(&mut self) {
        self.clock.confirm();
        self.tick();
    }

    pub fn public_key(&self) -> anyhow::Result<String> {
        Ok(self.keys.card()?.text)
    }

    /// Keeps a public key, and passes it to the neighbours that asked for keys.
    pub fn trust(&mut self, card: Card) -> anyhow::Result<()> {
        ensure!(
            card.node != self.keys.node,
            "that is a key for this node itself"
        );
        let node = card.node.clone();
        if let Err(error) = self.ring.keep(card, &mut self.vault) {
            if let Some(WriteError::Broken(_)) = error.downcast_ref() {
                stop(&error);
            }
            return Err(error);
        }
        self.spread_key(&node);
        Ok(())
    }

    pub fn puncture_sender(&mut self, sender: &NodeId) -> anyhow::Result<()> {
        self.keys.puncture_sender(sender)?;
        Ok(self.commit(Vec::new())?)
    }

    pub fn summary(&mut self) -> Summary {
        self.tick();
        let mut known_keys: Vec<_> = self
            .ring
            .cards()
            .map(|card| card.node.to_string())
            .collect();
        known_keys.sort();
        let count = |reason: &Refusal| METRICS.refused.with_label_values(&[reason.label()]).get();
        let refused = Refusal::ALL
            .iter()
            .map(|reason| (reason.label().to_owned(), count(reason)));
        Summary {
            node: self.keys.node.to_string(),
            clock_problem: self.clock.complaint(),
            intervals: self.keys.punctures(),
            key_bytes: self.key_bytes(),
            store_bytes: self.used(),
            held: self.store.count(),
            uncollected: self.inbox.waiting(),
            contacts: self
                .contacts
                .values()
                .map(|contact| contact.peer.to_string())
                .collect(),
            known_keys,
            refused: refused.filter(|(_, count)| *count > 0).collect(),
        }
    }

    /// Closes and opens intervals up to the present, and gives the time.
    fn catch_up(&mut self) -> u64 {
        let now = self.clock.now();
        self.keys.slide(now);
        let changes = self.clock.take_change().into_iter().collect();
        if self.commit(changes).is_err() {
            // The key in memory must never lag behind the clock, even while the disk does.
            self.keys.slide(now);
        }
        now
    }

    /// Stores `changes` together with whatever has changed in the key. If that fails, the key goes
    /// back to its stored state, less the closed intervals: erasing those needs no room.
    fn commit(&mut self, mut changes: Vec<Change>) -> Result<(), Refusal> {
        let first_of_key = changes.len();
        changes.extend(self.keys.take_changes());
        let outcome = self.write(&changes);
        let mut key_changes = changes.split_off(first_of_key);
        if key_changes.is_empty() {
            return outcome;
        }
        if outcome.is_err() {
            key_changes.retain(|(name, body)| body.is_none() && self.vault.has(name));
            let _ = self.write(&key_changes);
            let stored = Keys::load(&self.vault, self.options.pairing);
            self.keys = stored.unwrap_or_else(|error| stop(&error));
        }
        self.show_key();
        outcome
    }

    fn write(&mut self, changes: &[Change]) -> Result<(), Refusal> {
        self.vault.commit(changes).map_err(|error| match error {
            WriteError::Broken(error) => stop(&error),
            WriteError::NoRoom(_) => {
                tracing::warn!("{error}");
                Refusal::Full
            }
        })
    }

    fn show_key(&self) {
        let (bytes, punctures) = (self.key_bytes(), self.keys.punctures());
        METRICS.key_bytes.set(bytes as i64);
        METRICS
            .punctures
            .set(punctures.values().sum::<usize>() as i64);
        self.samples.record("key_size", bytes as f64);
        (self.samples).record(
            "punctures",
            punctures.into_values().max().unwrap_or(0) as f64,
        );
    }

    fn key_bytes(&self) -> u64 {
        self.vault.list(KEY_RECORDS).map(|(_, size)| size).sum()
    }

    fn used(&self) -> u64 {
        self.store.bytes() + self.inbox.bytes()
    }

    /// Whether one more entry of `size` bytes fits in the store, or in the inbox. Anyone can fill
    /// the store, so the inbox has limits of its own, and the store leaves it some of the disk.
    fn check_room(&self, size: u64, in_inbox: bool) -> Result<(), Refusal> {
        let (bytes, entries, reserve) = match in_inbox {
            true => (self.inbox.bytes(), self.inbox.count(), DISK_RESERVE),
            false => (
                self.store.bytes(),
                self.store.count() + self.passed.len(),
                2 * DISK_RESERVE,
            ),
        };
        let disk = nix::sys::statvfs::statvfs(self.vault.folder()).map_err(|_| Refusal::Full)?;
        let free = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());
        let fits = bytes + size <= self.options.store_limit
            && entries < MAX_ENTRIES
            && free >= u128::from(reserve + size);
        fits.then_some(()).ok_or(Refusal::Full)
    }

    fn select(&self, wanted: impl Fn(&crate::storage::Held) -> bool) -> Vec<u64> {
        let found = self.store.from(0).filter(|(_, held)| wanted(held));
        found.map(|(number, _)| number).collect()
    }

    fn expire(&mut self, now: u64) {
        for number in self.select(|held| held.expiry <= now) {
            self.delete(number, "expired", ReasonCode::LifetimeExpired);
        }
        self.expire_inbox(now);
        self.passed.retain(|_, expiry| *expiry > now);
        let held = self.store.from(0).map(|(_, held)| held.expiry);
        let next = held
            .chain(self.inbox.expiries())
            .chain(self.passed.values().copied())
            .min();
        // Each pass reads every entry, so under steady traffic they come once a second.
        self.next_expiry = next.unwrap_or(u64::MAX).max(now + 1000);
    }

    /// The one way in which a held bundle is given up.
    fn delete(&mut self, number: u64, label: &str, reason: ReasonCode) {
        let bundle = self
            .options
            .reports
            .then(|| self.store.load(number))
            .flatten();
        if self.store.remove(number).is_some() {
            METRICS.deleted.with_label_values(&[label]).inc();
        }
        if let Some(bundle) = bundle {
            self.report(&bundle, Status::Deleted(reason));
        }
    }

    fn report(&mut self, bundle: &Bundle, status: Status) {
        if !self.options.reports {
            return;
        }
        let (now, sequence) = (self.clock.now(), self.next_sequence());
        if let Some(report) = bundle.report(status, &self.keys.node, now, sequence)
            && let Err(refusal) = self.admit(&report)
        {
            tracing::warn!("a status report was dropped: {refusal}");
        }
    }

    fn next_sequence(&mut self) -> u64 {
        self.sequence += 1;
        self.sequence
    }
}

fn count(event: &str) {
    METRICS.bundles.with_label_values(&[event]).inc();
}

/// Memory and disk may disagree now. The next start settles that from the journal.
fn stop(error: &anyhow::Error) -> ! {
    eprintln!("error: {error:#}");
    std::process::exit(1)
}
