//! The peers that may be dialled, and when.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

const MAX_ADDRESSES: usize = 4096;
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Addresses(HashMap<SocketAddr, Entry>);

struct Entry {
    /// Absent while it is dialled or connected.
    due: Option<Instant>,
    wait: Duration,
    /// The user named it, and so wants to hear if it cannot be reached.
    is_given: bool,
}

impl Addresses {
    pub fn add(&mut self, addresses: Vec<SocketAddr>, is_given: bool, now: Instant) {
        if self.0.len() >= MAX_ADDRESSES {
            self.0.retain(|_, entry| {
                entry.is_given || entry.due.is_none() || entry.wait < LAST_RETRY
            });
        }
        for address in addresses.into_iter().take(MAX_ADDRESSES - self.0.len()) {
            let entry = self.0.entry(address).or_insert(Entry {
                due: Some(now),
                wait: FIRST_RETRY,
                is_given,
            });
            entry.is_given |= is_given;
        }
    }

    /// An address whose time has come. It is not given again until it is put back.
    pub fn take(&mut self, now: Instant) -> Option<SocketAddr> {
        let (&address, entry) = self
            .0
            .iter_mut()
            .find(|(_, entry)| entry.due.is_some_and(|due| due <= now))?;
        entry.due = None;
        Some(address)
    }

    /// Schedules another try, later each time unless the connection lasted.
    /// Says whether the user named the peer.
    pub fn put_back(&mut self, address: SocketAddr, lasted: Duration, now: Instant) -> bool {
        let Some(entry) = self.0.get_mut(&address) else {
            return false;
        };
        if lasted > LAST_RETRY / 4 {
            entry.wait = FIRST_RETRY;
        }
        entry.due = Some(now + entry.wait);
        entry.wait = (entry.wait * 2).min(LAST_RETRY);
        entry.is_given
    }

    /// For when every connection has been dropped.
    pub fn keep_only_given(&mut self, now: Instant) {
        self.0.retain(|_, entry| {
            entry.due = Some(now);
            entry.is_given
        });
    }

    pub fn remove(&mut self, address: SocketAddr) {
        self.0.remove(&address);
    }
}
