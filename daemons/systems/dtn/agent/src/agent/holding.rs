//! The ways into the store, and the few ways out of it.

use secbed_dtn_protocol::endpoint::node_of;
use secbed_dtn_protocol::security::Sealed;
use secbed_dtn_protocol::{Bundle, Digest, NodeId, ReasonCode, Refusal, Status};

use super::Agent;
use super::forwarding::{NEXT_HOPS, PROGRESS_RECORDS, Progress};
use crate::share::Share;
use crate::store::{self, AMPLE_HOPS, MAX_ENTRIES};
use crate::{Deletion, Event, Held, NoRoom};

/// Held bundles leave this much of the disk free, for deliveries and for the key.
const DISK_RESERVE: u64 = 8 << 20;
/// The blocks of a sealed bundle are shorter, even with the longest names.
const MAX_OVERHEAD: usize = 8192;
/// The memory for bundles that can go straight on.
const MAX_FRESH: u64 = 32 << 20;
/// In milliseconds.
const FRESH_FOR: u64 = 1000;

/// Which held bundles an operator means. They must match all that is given.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Any of these IDs, unless there is none.
    pub ids: Vec<Digest>,
    /// The node that they claim to come from.
    pub source: Option<NodeId>,
    /// The node that they go to.
    pub destination: Option<NodeId>,
}

impl Selection {
    fn matches(&self, held: &Held) -> bool {
        (self.ids.is_empty() || self.ids.contains(&held.id))
            && (self.source.is_none() || self.source == node_of(&held.source))
            && (self.destination.as_ref()).is_none_or(|node| *node == held.destination)
    }
}

impl Agent {
    /// The held bundles, in the order in which they came.
    pub fn held(&self, selection: &Selection) -> impl Iterator<Item = &Held> {
        (self.store.all().map(|(_, held)| held)).filter(|held| selection.matches(held))
    }

    /// Whether the bundle bears its source's signature, or `None` if that key is not known.
    pub fn is_signed(&self, bundle: &Bundle) -> Option<bool> {
        let key = &self.ring.get(&node_of(&bundle.header().source)?)?.verifier;
        Some(Sealed::of(bundle).is_ok_and(|it| it.is_some_and(|it| it.verify(key).is_ok())))
    }

    /// Whether the disk has no room for bundles. Those that are held leave a reserve, and make way
    /// for each other, so no neighbour can bring this about.
    pub fn is_disk_full(&self) -> bool {
        let used = self.store.used() + self.inbox.used() + self.storage.reclaimable();
        self.storage.free() < DISK_RESERVE / 4
            || used.saturating_add(self.storage.free()) < DISK_RESERVE
    }

    /// Gives up held bundles, and says how many.
    pub fn drop_held(&mut self, selection: &Selection) -> usize {
        let chosen = self.store.all().filter(|(_, held)| selection.matches(held));
        let numbers: Vec<u64> = chosen.map(|(number, _)| number).collect();
        for number in &numbers {
            if let Some(held) = self.store.get(*number).cloned() {
                self.keep_out(&held);
            }
            self.delete(*number, Deletion::Dropped);
        }
        numbers.len()
    }

    pub(super) fn load_held(&mut self) -> anyhow::Result<()> {
        let mut found = Vec::new();
        for file in self.storage.bundles()? {
            let described = self.read(&file).and_then(|(bundle, expiry, share)| {
                let source = &bundle.header().source;
                let share = share.unwrap_or_else(|| match node_of(source) {
                    Some(node) if node == self.keys.node => Share::verified(source),
                    _ => self.best_share(&bundle, Share::stranger(Digest::default(), source)),
                });
                let held = Held::new(&bundle, expiry, share)?;
                Ok((bundle.header().created, Held { file, ..held }))
            });
            match described {
                Ok(entry) => found.push(entry),
                Err(error) => self.note_unreadable(&file, &error),
            }
        }
        found.sort_by_key(|(created, held)| (*created, held.fragment, held.file));
        let mut stale = self.storage.records(PROGRESS_RECORDS);
        for (_, held) in found {
            // A crash can come between a delivery and the removal of its fragments.
            if self.inbox.covers(&held.id) || self.store.find(&held.copy).is_some() {
                self.storage.remove(&held.file);
                continue;
            }
            let record = format!("{PROGRESS_RECORDS}{}", hex::encode(held.file));
            let (is_mine, length) = (held.destination == self.keys.node, held.payload_len);
            let number = self.index(held);
            if is_mine {
                self.park(number, 0);
            }
            if self.storage.has(&record)
                && let (&[offset, piece], []) = self.storage.read(&record)?.as_chunks()
            {
                let [offset, piece] = [offset, piece].map(u64::from_be_bytes);
                let offset = if offset < length { offset } else { 0 };
                (self.progress).insert((number, NEXT_HOPS), Progress { offset, piece });
                stale.retain(|(name, _)| *name != record);
            }
        }
        stale
            .iter()
            .for_each(|(name, _)| self.storage.discard(name));
        Ok(())
    }

    /// The source's own share if its signature is right, and otherwise `share`. Anyone can replay
    /// a signed bundle with blocks added, so such a bundle does not count as the source's.
    pub(super) fn best_share(&self, bundle: &Bundle, share: Share) -> Share {
        let source = &bundle.header().source;
        let is_bare = bundle.fragment().is_none()
            && bundle.foreign_blocks().next().is_none()
            && bundle.bytes().len() - bundle.payload().len() <= MAX_OVERHEAD;
        match !share.verified && is_bare && self.is_signed(bundle) == Some(true) {
            true => Share::verified(source),
            false => share,
        }
    }

    /// Stores a bundle. Gives its number, and whether it was new.
    pub(super) fn hold(
        &mut self,
        bundle: &Bundle,
        expiry: u64,
        share: Share,
    ) -> Result<(u64, bool), Refusal> {
        let mut held = Held::new(bundle, expiry, self.best_share(bundle, share))?;
        let receipt = self.receipt_name(&held);
        if receipt.is_some_and(|name| self.receipts.get(&name).is_some()) {
            return Err(Refusal::Replayed);
        }
        let old = (self.store.find(&held.copy)).and_then(|n| Some((n, self.store.get(n)?)));
        if let Some((number, old)) = old {
            // Else a copy with no hops or time left, sent first, would stand in for the real one.
            let is_better = held.share.rank() > old.share.rank()
                || held.share.rank() == old.share.rank()
                    && (held.hops_left > old.hops_left || held.expiry > old.expiry);
            let overhead = |it: &Held| (it.size - it.payload_len).max(MAX_OVERHEAD as u64);
            let is_no_worse = held.expiry >= old.expiry && overhead(&held) <= overhead(old);
            let is_spent = old.hops_left < held.hops_left.min(AMPLE_HOPS)
                && (old.hops_left == 0 || is_no_worse);
            if !is_better && !is_spent {
                return Ok((number, false));
            }
            held.file = old.file;
            if held.share.rank() < old.share.rank() {
                held.share = old.share;
            }
        }
        let old = old.map(|(number, _)| number);
        // What earlier evictions will free counts as room, or each would be made again. Until it is
        // back, it may stand in for half of the reserve.
        let reclaimable = self.storage.reclaimable();
        if reclaimable > 0 && self.storage.free() < DISK_RESERVE / 2 + held.size {
            return Err(Refusal::Full);
        }
        let room = self.room(self.store.used() + reclaimable, DISK_RESERVE);
        let victims = self.store.victims(&held, old, room).ok_or(Refusal::Full)?;
        // The disk has a reserve, so nothing is evicted for a bundle that then cannot be written.
        (self.storage.store(&held.file, &held.encode(bundle))).map_err(|NoRoom| Refusal::Full)?;
        let reason = match self.store.displaces(&held) {
            true => Deletion::Displaced,
            false => Deletion::Evicted,
        };
        (victims.into_iter()).for_each(|number| self.delete(number, reason));
        if let Some(number) = old {
            self.unindex(number);
        }
        let is_awaited = (self.contacts.values()).any(|it| self.leads(it, &held.destination));
        let number = self.index(held);
        if is_awaited && self.fresh_bytes + fresh_cost(bundle) <= MAX_FRESH {
            self.fresh_bytes += fresh_cost(bundle);
            let uptime = self.clock.now().uptime;
            self.fresh.insert(number, (uptime, bundle.clone()));
        }
        self.offer(number);
        Ok((number, old.is_none()))
    }

    /// A file that cannot be read is dropped from the index, and stays on disk.
    pub(super) fn load(&mut self, number: u64) -> Option<Bundle> {
        if let Some(bundle) = self.take_fresh(number) {
            return Some(bundle);
        }
        let file = self.store.get(number)?.file;
        let loaded = self.read(&file).inspect_err(|error| {
            self.note_unreadable(&file, error);
            self.unindex(number);
        });
        loaded.ok().map(|(bundle, ..)| bundle)
    }

    /// Lets go of a bundle that a neighbour has taken for good.
    pub(super) fn pass(&mut self, number: u64) {
        if let Some(held) = self.release_held(number) {
            self.remember(&held);
        }
    }

    /// Gives up a bundle that has not arrived.
    pub(super) fn delete(&mut self, number: u64, reason: Deletion) {
        let bundle = self.config.reports.then(|| self.load(number)).flatten();
        let Some(Held {
            id, source, share, ..
        }) = self.release_held(number)
        else {
            return;
        };
        self.events.push_back(Event::Deleted { id, source, reason });
        let code = match reason {
            Deletion::Expired => ReasonCode::LifetimeExpired,
            Deletion::Refused => ReasonCode::DestinationEndpointIDUnavailable,
            Deletion::Dropped => ReasonCode::TransmissionCanceled,
            // A report would need room too, and so could evict the next.
            Deletion::Evicted | Deletion::Displaced => return,
        };
        if let Some(bundle) = bundle {
            self.report(&bundle, Status::Deleted(code), share);
        }
    }

    pub(super) fn release_held(&mut self, number: u64) -> Option<Held> {
        let held = self.unindex(number)?;
        self.storage.remove(&held.file);
        self.route(|router, context| router.on_release(context, &held));
        Some(held)
    }

    /// Wants no other copy of one that is gone, unless that could be better.
    pub(super) fn remember(&mut self, held: &Held) {
        if held.stands_in_for(u64::MAX, true) {
            self.keep_out(held);
        }
    }

    /// Keeps a copy that is gone in the summary vector, so that neighbours do not send it back.
    fn keep_out(&mut self, held: &Held) {
        if self.router.copies() && (self.passed_by_expiry.len() as u64) < MAX_ENTRIES {
            self.passed.insert(held.copy);
            self.passed_by_expiry.insert((held.expiry, held.copy));
        }
    }

    /// Starts a bundle's forwarding afresh.
    pub(super) fn recall(&mut self, number: u64) {
        (self.contacts.values_mut()).for_each(|contact| contact.recall(number));
        let takers = self
            .progress
            .range((number, [0; 16])..=(number, [u8::MAX; 16]));
        for (_, taker) in takers.map(|(key, _)| *key).collect::<Vec<_>>() {
            self.set_progress(number, taker, Progress::default());
        }
    }

    fn index(&mut self, held: Held) -> u64 {
        let is_mine = held.destination == self.keys.node;
        if !is_mine {
            self.router.on_hold(&held);
        }
        let number = self.store.insert(held);
        if is_mine {
            self.add_fragment(number);
        }
        number
    }

    fn unindex(&mut self, number: u64) -> Option<Held> {
        self.recall(number);
        (self.contacts.values_mut()).for_each(|contact| contact.rest(number, None));
        self.cache.retain(|(cached, _)| *cached != number);
        self.take_fresh(number);
        let held = self.store.remove(number)?;
        self.remove_fragment(number, &held);
        Some(held)
    }

    pub(super) fn forget_stale(&mut self, uptime: u64) {
        while let Some((number, (since, _))) = self.fresh.first_key_value()
            && since + FRESH_FOR < uptime
        {
            self.take_fresh(*number);
        }
    }

    fn take_fresh(&mut self, number: u64) -> Option<Bundle> {
        let (_, bundle) = self.fresh.remove(&number)?;
        self.fresh_bytes -= fresh_cost(&bundle);
        Some(bundle)
    }

    fn read(&self, file: &Digest) -> anyhow::Result<(Bundle, u64, Option<Share>)> {
        store::decode(self.storage.load(file)?)
    }

    fn note_unreadable(&mut self, file: &Digest, error: &anyhow::Error) {
        let problem = format!("the held bundle {}: {error:#}", hex::encode(file));
        self.events.push_back(Event::Unreadable(problem));
    }
}

/// With what parsing it has allocated.
fn fresh_cost(bundle: &Bundle) -> u64 {
    bundle.bytes().len() as u64 + 2048
}
