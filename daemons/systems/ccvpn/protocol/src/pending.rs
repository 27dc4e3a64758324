//! Pending state, oldest first. Every entry has the same lifetime, so none needs a timer.

use std::hash::Hash;

use lru::LruCache;
use secbed_ccvpn_crypto::Millis;

/// The lifetime of every outer Interest, whatever that of the inner one.
pub const LIFETIME: u16 = 4000;
/// The most entries at each end of one worker.
pub const MAX_PENDING: usize = 200_000;
/// The most bytes of packets that they hold.
const MAX_BYTES: usize = 64 << 20;

pub trait Entry {
    fn heap_size(&self) -> usize;
}

pub struct Pending<K, V> {
    entries: LruCache<K, (Millis, V)>,
    bytes: usize,
}

impl<K: Eq + Hash, V: Entry> Pending<K, V> {
    pub fn new() -> Self {
        Self {
            entries: LruCache::unbounded(),
            bytes: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() >= MAX_PENDING || self.bytes >= MAX_BYTES
    }

    pub fn insert(&mut self, key: K, value: V, now: Millis) {
        self.remove(&key);
        self.bytes += value.heap_size();
        self.entries.put(key, (now, value));
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.entries.peek(key).map(|(_, value)| value)
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        let (_, value) = self.entries.pop(key)?;
        self.bytes -= value.heap_size();
        Some(value)
    }

    /// Takes out the entries that `keeps` refuses. It must not change their sizes.
    pub fn extract(&mut self, mut keeps: impl FnMut(&mut V) -> bool) -> Vec<V>
    where
        K: Copy,
    {
        let entries = self.entries.iter_mut().rev();
        let keys =
            Vec::from_iter(entries.filter_map(|(key, (_, it))| (!keeps(it)).then_some(*key)));
        keys.iter().filter_map(|key| self.remove(key)).collect()
    }

    pub fn pop_expired(&mut self, now: Millis) -> Option<(K, V)> {
        let oldest = self.entries.peek_lru();
        oldest.filter(|(_, (since, _))| now.abs_diff(*since) > LIFETIME.into())?;
        let (key, (_, value)) = self.entries.pop_lru()?;
        self.bytes -= value.heap_size();
        Some((key, value))
    }
}
