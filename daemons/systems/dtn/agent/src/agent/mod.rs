//! The agent's state, its timers, and what an operator can ask of it.
//!
//! `intake` decides on bundles that arrive, `sending` makes new ones, `holding` keeps them,
//! `delivery` and `fragments` end their journey here, and `contacts` and `forwarding` pass them on.
//! `routes` asks the router where to. Copies go by `offers`, and `clearing` ends them.

mod arrival;
mod clearing;
mod contacts;
mod control;
mod delivery;
mod forwarding;
mod fragments;
mod holding;
mod intake;
mod offers;
mod routes;
mod sending;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use anyhow::ensure;
pub use arrival::Arrival;
pub use contacts::{ContactId, Impostor, Neighbour, Standing};
pub use forwarding::Outgoing;
pub use holding::Selection;
use rand::RngCore;
use secbed_dtn_protocol::bridge::BundleVersion;
use secbed_dtn_protocol::plan::Plan;
use secbed_dtn_protocol::routing::Routes;
use secbed_dtn_protocol::{Bundle, Digest, NodeId, Refusal};
pub use sending::{Lifetime, Submission};

use crate::clock::{Clock, Now};
use crate::delivery_receipts::DeliveryReceipts;
use crate::inbox::Inbox;
use crate::keys::{KEY_RECORDS, KeyFile, KeyOptions, Keyring, Keys, Quota, Subject, Window};
use crate::reassembly::Reassembly;
use crate::routing::{Router, router};
use crate::store::Store;
use crate::{Change, Config, Deletion, Event, Host, NoRoom, Random, Storage};

const NOT_PUNCTURED: &str = "the disk has no room for the key, so nothing is punctured";

/// A DTN node, less its sockets.
///
/// A link calls [`open_contact`](Self::open_contact), then [`receive`](Self::receive),
/// [`next_for`](Self::next_for) and [`settle`](Self::settle) as bundles cross, and at last
/// [`close_contact`](Self::close_contact). An application calls [`submit`](Self::submit),
/// [`claim`](Self::claim) and [`collect`](Self::collect). Call [`tick`](Self::tick) a few times a
/// second, and drain [`poll_event`](Self::poll_event) after every call.
///
/// Pass on no result of any call until [`sync`](Self::sync) has followed it. One serves many calls.
pub struct Agent {
    config: Config,
    clock: Clock,
    random: Box<dyn Random>,
    storage: Box<dyn Storage>,
    keys: Keys,
    quota: Quota,
    ring: Keyring,
    routes: Routes,
    router: Box<dyn Router>,
    receipts: DeliveryReceipts,
    inbox: Inbox,
    store: Store,
    /// By the bundle's ID and its length.
    reassemblies: BTreeMap<(Digest, u64), Reassembly>,
    /// Held bundles for this node, by the uptime at which their delivery is tried again.
    parked: BTreeSet<(u64, u64)>,
    next_search: u64,
    contacts: BTreeMap<ContactId, contacts::Contact>,
    /// The neighbours in contact that are who they say.
    present: BTreeSet<NodeId>,
    calls_changed: bool,
    /// What each trusted neighbour on TCPCLv3 last sent.
    bundle_versions: BTreeMap<NodeId, BundleVersion>,
    /// How far a bundle has gone out in fragments, by its number and who takes them.
    progress: BTreeMap<(u64, Digest), forwarding::Progress>,
    /// The bundles that are being cut up, so that each fragment does not read one anew.
    cache: VecDeque<(u64, Bundle)>,
    /// Bundles that have just come and can go straight on, so that they need not be read back.
    /// Each has the uptime at which it came.
    fresh: BTreeMap<u64, (u64, Bundle)>,
    fresh_bytes: u64,
    /// Of the bundle that is being received.
    ahead: Option<arrival::Ahead>,
    /// Where neighbours get copies, those that are gone and not wanted back.
    passed: BTreeSet<Digest>,
    passed_by_expiry: BTreeSet<(u64, Digest)>,
    /// Numbers bundles, contacts and tickets.
    serial: u64,
    refused: BTreeMap<Refusal, u64>,
    is_doubting: bool,
    events: VecDeque<Event>,
    has_work: bool,
}

/// The state of an agent.
pub struct Summary {
    /// Why the calendar clock is not followed, if it is not.
    pub clock_problem: Option<String>,
    /// Whether the clock has jumped, and awaits confirmation.
    pub clock_jumped: bool,
    /// The bytes of held bundles and uncollected messages.
    pub store_bytes: u64,
    /// Bundles that wait for a contact or for other fragments.
    pub held: usize,
    /// Messages that wait for an application.
    pub uncollected: usize,
    /// The neighbours that are in contact.
    pub contacts: Vec<(NodeId, Standing)>,
    /// Refusals since the start.
    pub refused: BTreeMap<Refusal, u64>,
}

impl Agent {
    /// Makes a node's keys, all or none, and gives its public key file.
    pub fn create(host: &mut Host, node: &NodeId, options: &KeyOptions) -> anyhow::Result<KeyFile> {
        let mut records = Keys::generate(node, options, host.clocks.reading(), &mut host.random)?;
        records.extend(Clock::first_records(&*host.clocks));
        let stored = host.storage.commit(&records);
        ensure!(stored.is_ok(), "the disk has no room for the keys");
        host.storage.sync();
        Keys::load(&*host.storage, Default::default())?.key_file()
    }

    /// Starts from what is stored, with the keys of `trusted` over those it has kept.
    pub fn open(host: Host, config: Config, trusted: Keyring) -> anyhow::Result<Self> {
        let Host {
            clocks,
            mut random,
            mut storage,
        } = host;
        let keys = Keys::load(&*storage, config.pairing)?;
        let mut ring = Keyring::load(&*storage, trusted)?;
        ring.insert(keys.key_file()?);
        let mut agent = Self {
            clock: Clock::load(clocks, &*storage, config.max_jump)?,
            routes: Routes::new(keys.node.clone(), &config.routes),
            inbox: Inbox::load(&mut *storage, config.store_limit)?,
            store: Store::new(config.store_limit, config.drop_policy),
            router: router(&config, &*storage)?,
            receipts: DeliveryReceipts::default(),
            present: BTreeSet::new(),
            calls_changed: true,
            quota: Quota::default(),
            reassemblies: BTreeMap::new(),
            parked: BTreeSet::new(),
            next_search: 0,
            contacts: BTreeMap::new(),
            bundle_versions: BTreeMap::new(),
            progress: BTreeMap::new(),
            cache: VecDeque::new(),
            fresh: BTreeMap::new(),
            fresh_bytes: 0,
            ahead: None,
            passed: BTreeSet::new(),
            passed_by_expiry: BTreeSet::new(),
            // So that a restart with the clock set back repeats no bundle's name. ION keeps 32 bits.
            serial: (random.next_u32() >> 1).into(),
            refused: BTreeMap::new(),
            is_doubting: false,
            events: [Event::KeyChanged].into(),
            has_work: false,
            config,
            random,
            storage,
            keys,
            ring,
        };
        agent.load_held()?;
        agent.tick();
        agent.sync();
        Ok(agent)
    }

    /// Makes all that the agent has done so far durable.
    pub fn sync(&mut self) {
        self.storage.sync();
    }

    /// The node's own keys.
    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    /// Where the key stands in time, if it is puncturable.
    pub fn key_window(&mut self) -> Option<Window> {
        self.keys.window(self.clock.now().earliest)
    }

    /// The size of the stored secret key.
    pub fn key_bytes(&self) -> u64 {
        let records = self.storage.records(KEY_RECORDS);
        records.iter().map(|(_, size)| size).sum()
    }

    /// The nodes whose public keys are known, this one among them.
    pub fn known_keys(&self) -> impl Iterator<Item = &NodeId> {
        self.ring.files().map(|file| &file.node)
    }

    /// The [`crate::keys::key_id`] that is known for a node.
    pub fn key_of(&self, node: &NodeId) -> Option<Digest> {
        self.ring.get(node).map(|file| file.id)
    }

    /// Does what time has made due.
    pub fn tick(&mut self) {
        self.compare_clocks();
        let now = self.catch_up();
        let doubt = self.clock.doubt();
        let was_doubting = std::mem::replace(&mut self.is_doubting, doubt.is_some());
        (self.events).extend(doubt.filter(|_| !was_doubting).map(Event::ClockDoubted));
        while let Some(number) = self.store.first_expired(now.earliest) {
            self.delete(number, Deletion::Expired);
        }
        self.expire_messages(now.earliest);
        for (_, copy) in (self.passed_by_expiry).extract_if(..(now.earliest, [0; 16]), |_| true) {
            self.passed.remove(&copy);
        }
        self.receipts.expire(now.earliest);
        self.forget_stale(now.uptime);
        self.update_routes();
        self.end_backoffs(now.uptime);
        self.retry_parked(now.uptime);
    }

    /// The next thing that has happened.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// Whether, since the last call, a link may have a new bundle to send or a reader a message.
    pub fn take_wakeup(&mut self) -> bool {
        std::mem::take(&mut self.has_work)
    }

    /// Routes by the plan in this text, whose `+0` is now.
    pub fn follow(&mut self, plan: &str) -> anyhow::Result<()> {
        (self.routes).set_plan(Plan::parse(plan, self.clock.now().latest)?);
        self.note_present();
        self.tick();
        Ok(())
    }

    /// The contact plan, and the present time on its scale. Each [`Self::follow`] makes a new one.
    pub fn plan(&mut self) -> (Arc<Plan>, u64) {
        (self.routes.plan().clone(), self.clock.now().latest)
    }

    /// Takes the calendar clock to be right.
    pub fn confirm_clock(&mut self) {
        self.clock.confirm();
        self.tick();
    }

    /// Keeps a public key, and passes it to the neighbours that asked for keys.
    pub fn trust(&mut self, file: KeyFile) -> anyhow::Result<()> {
        let node = file.node.clone();
        ensure!(node != self.keys.node, "that is a key for this node itself");
        let stored = self.storage.commit(&[self.ring.record(&file)?]);
        ensure!(stored.is_ok(), "the disk has no room for the key");
        self.ring.insert(file);
        self.follow_keys(&[node]);
        Ok(())
    }

    /// Takes `trusted` in place of the keys that [`Self::open`] was given, and [follows](Self::follow)
    /// `plan` if there is one. After an error nothing has changed.
    pub fn reload(&mut self, trusted: Keyring, plan: Option<&str>) -> anyhow::Result<()> {
        let mut ring = Keyring::load(&*self.storage, trusted)?;
        ring.insert(self.keys.key_file()?);
        plan.map(|plan| self.follow(plan)).transpose()?;
        let old = std::mem::replace(&mut self.ring, ring);
        let new = self.ring.files().filter(|file| old.is_news(file));
        let gone = old.files().filter(|it| self.ring.get(&it.node).is_none());
        self.follow_keys(&Vec::from_iter(new.chain(gone).map(|it| it.node.clone())));
        Ok(())
    }

    /// Acts on a change of these nodes' keys.
    fn follow_keys(&mut self, nodes: &[NodeId]) {
        self.note_present();
        nodes.iter().for_each(|node| self.spread_key(node));
        self.refill(|contact| nodes.contains(&contact.peer.node));
        self.has_work = true;
        // What was parked may have waited for one of them.
        self.parked = self.parked.iter().map(|(_, number)| (0, *number)).collect();
    }

    /// Forgets, for good, how to decrypt anything from `sender`.
    pub fn puncture_sender(&mut self, sender: &NodeId) -> anyhow::Result<()> {
        self.keys.puncture_sender(sender, &mut self.random)?;
        ensure!(self.commit(Vec::new()).is_ok(), NOT_PUNCTURED);
        Ok(())
    }

    /// Forgets, for good, how to decrypt anything on `subject`. The same commit wipes that subject's
    /// uncollected messages, which lie decrypted. Gives their number.
    pub fn puncture_subject(&mut self, subject: &Subject) -> anyhow::Result<usize> {
        self.keys.puncture_subject(subject, &mut self.random)?;
        let (ids, wipes): (Vec<_>, Vec<_>) = self.inbox.wipes_for(subject).unzip();
        ensure!(self.commit(wipes).is_ok(), NOT_PUNCTURED);
        for &id in &ids {
            if let Some(source) = self.inbox.note_wiped(&id) {
                let reason = Deletion::Dropped;
                self.events.push_back(Event::Deleted { id, source, reason });
            }
        }
        Ok(ids.len())
    }

    /// The state, at a cost that does not grow with the store.
    pub fn summary(&self) -> Summary {
        let contacts = self.contacts.values().map(|contact| &contact.peer);
        Summary {
            clock_problem: self.clock.doubt(),
            clock_jumped: self.clock.has_jumped(),
            store_bytes: self.store.bytes() + self.inbox.bytes(),
            held: self.store.all().len(),
            uncollected: self.inbox.count(),
            contacts: (contacts.filter_map(|peer| Some((peer.node.clone(), self.standing(peer)?))))
                .collect(),
            refused: self.refused.clone(),
        }
    }

    /// Closes and opens intervals up to the present, and gives the time.
    fn catch_up(&mut self) -> Now {
        let now = self.clock.now();
        let oldest = self.keys.slide(now.earliest, &mut self.random);
        self.quota.forget_before(oldest);
        let changes = self.clock.take_changes();
        if self.commit(changes).is_err() {
            // The key in memory must never lag behind the clock, even while the disk does.
            self.keys.slide(now.earliest, &mut self.random);
        }
        now
    }

    /// Stores `changes` together with whatever has changed in the key. If that fails, the key goes
    /// back to its stored state, less the closed intervals: erasing those needs no room.
    fn commit(&mut self, mut changes: Vec<Change>) -> Result<(), Refusal> {
        let first_of_key = changes.len();
        changes.extend(self.keys.take_changes());
        let outcome = self.storage.commit(&changes);
        let mut key_changes = changes.split_off(first_of_key);
        if !key_changes.is_empty() {
            if outcome.is_err() {
                self.reload_keys();
                key_changes.retain(|(name, body)| {
                    body.is_none() && self.storage.has(name) && self.keys.can_erase_alone(name)
                });
                if !key_changes.is_empty() && self.storage.commit(&key_changes).is_ok() {
                    self.reload_keys();
                }
            }
            self.events.push_back(Event::KeyChanged);
        }
        outcome.map_err(|NoRoom| Refusal::Full)
    }

    fn reload_keys(&mut self) {
        self.keys = Keys::load(&*self.storage, self.config.pairing)
            .expect("the stored key loaded before, and no commit leaves it in part");
    }

    /// The room for something that has `used` bytes now and must leave `reserve` of the disk free.
    fn room(&self, used: u64, reserve: u64) -> u64 {
        let on_disk = used.saturating_add(self.storage.free());
        self.config.store_limit.min(on_disk.saturating_sub(reserve))
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}
