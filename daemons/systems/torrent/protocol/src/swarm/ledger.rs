//! What each host has lately taken and given, as this peer saw it.
//!
//! An account is a host's and outlasts its connections, so more identities bring no more service.
//! It is charged for time in an upload slot, so holding one idle costs as much as using it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::{Host, MAX_BANS, Remote, Swarm};

/// An entry fades to 1/e in this time.
const MEMORY: Duration = Duration::from_secs(30);
/// The account of a host that has left is closed when it has faded to this many seconds.
/// That is far below a tick, or leaving before each one would cancel the charge.
const NEGLIGIBLE: f64 = 0.001;
/// Hosts whose price is within this factor of the lowest count as equals.
pub(super) const TOLERANCE: f64 = 1.5;

pub(super) type Ledger = BTreeMap<Host, Account>;

#[derive(Clone, Copy, Default)]
pub(super) struct Account {
    /// Seconds in upload slots.
    held: f64,
    /// Verified chunks that raised a rank, and pieces with their hash.
    given: f64,
}

impl Swarm {
    pub(super) fn credit(&mut self, sender: &Remote, pieces: f64) {
        let host = self.config.policy.host(sender);
        self.ledger.entry(host).or_default().given += pieces;
    }

    pub(super) fn price(&self, remote: &Remote) -> f64 {
        let Account { held, given } = self.account(remote);
        self.config.policy.price(held, given)
    }

    pub(super) fn may_owe_more(&self, remote: &Remote) -> bool {
        let (policy, promises) = (self.config.policy, self.coding.promises.iter());
        let owed = promises.filter(|it| policy.host(&it.remote) == policy.host(remote));
        policy.may_owe_more(owed.count(), self.account(remote).given)
    }

    /// The hosts that are being sent a chunk, and are too dear to be sent another on a second
    /// connection. A slot that seems free may be a slow chunk's, and they would take all such.
    pub(super) fn sated_hosts(&self) -> Vec<Host> {
        let limit = self.price_for_more();
        (self.peers.values())
            .filter(|peer| peer.link.is_some() && peer.price > limit && peer.slots(self.now) > 0)
            .map(|peer| self.config.policy.host(&peer.remote))
            .collect()
    }

    /// The highest price at which a host is served on more than one connection, beside the
    /// neighbours that want chunks.
    pub(super) fn price_for_more(&self) -> f64 {
        let downloaders = (self.peers.values()).filter(|peer| peer.link.is_some() && !peer.is_seed);
        downloaders.fold(f64::INFINITY, |least, peer| least.min(peer.price)) * TOLERANCE
    }

    fn account(&self, remote: &Remote) -> Account {
        let account = self.ledger.get(&self.config.policy.host(remote));
        account.copied().unwrap_or_default()
    }

    /// Moves the clock on, and charges those in a slot. Every event does so, since a neighbour can
    /// tell when ticks fall, and could let go of its slots just before each.
    pub(super) fn charge_until(&mut self, now: Instant) {
        let elapsed = (now - std::mem::replace(&mut self.now, now)).as_secs_f64();
        for peer in self.peers.values().filter(|peer| peer.slots(now) > 0) {
            let host = self.config.policy.host(&peer.remote);
            self.ledger.entry(host).or_default().held += peer.slots(now) as f64 * elapsed;
        }
    }

    /// Fades the accounts, and sets every neighbour's price.
    pub(super) fn settle_accounts(&mut self, elapsed: Duration) {
        let hosts = (self.peers.values()).map(|peer| self.config.policy.host(&peer.remote));
        let present = BTreeSet::from_iter(hosts);
        let fading = (-elapsed.div_duration_f64(MEMORY)).exp();
        let mut absent = 0;
        self.ledger.retain(|host, account| {
            account.held *= fading;
            account.given *= fading;
            present.contains(host) || {
                absent += 1;
                account.held > NEGLIGIBLE && absent <= MAX_BANS
            }
        });
        for id in self.ids() {
            self.peer(id).price = self.price(&self.peers[&id].remote);
        }
    }
}
