//! Symmetric keys, selected by tags that are each used once and look random.
//!
//! A tag is a keyed hash of a number: a counter in a session, and a slot of time under a
//! pre-installed key. The responder holds the tags that may come next, so it never tries keys.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use lru::LruCache;

use crate::cipher::{self, NONCE, TAG};
use crate::{Key, MAX_CLOCK_SKEW, Millis, PublicKey, Rejection, sodium};

/// The most sessions. One more displaces the longest unused of the peer that has most.
pub const MAX_SESSIONS: usize = 1024;
pub const SESSION_LIFETIME: Millis = 180_000;
/// What a request's payload adds to its plaintext.
pub const OVERHEAD: usize = 1 + size_of::<Tag>() + NONCE + TAG;
/// A pre-installed key has one tag for each slot of this length.
pub const SLOT: Millis = 100;

/// How far requests may be reordered, and how many in a row may be lost at no cost.
const WINDOW: u64 = 256;
/// After a longer loss, up to `HORIZON`, one tag in `STRIDE` is still known and finds the place.
const STRIDE: u64 = 64;
const HORIZON: u64 = 16_384;

type Tag = [u8; 16];

/// The keys that follow from a session's secret or a pre-installed key.
pub struct Keys {
    tags: Key,
    cipher: Key,
}

impl Keys {
    pub fn new(secret: &Key) -> Self {
        Self {
            tags: secret.derive("tags"),
            cipher: secret.derive("requests"),
        }
    }

    /// Appends a request whose plaintext `fill` appends. The nonce is random, so that not even a
    /// restart within one slot can repeat it.
    pub fn seal(&self, kind: u8, number: u64, out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>)) {
        let nonce: [u8; NONCE] = rand::random();
        let tag = self.tag(number);
        out.push(kind);
        out.extend_from_slice(&tag);
        out.extend_from_slice(&nonce);
        let start = out.len();
        fill(out);
        cipher::encrypt(self.cipher.bytes(), &nonce, &tag, out, start);
    }

    fn tag(&self, number: u64) -> Tag {
        sodium::prf(self.tags.bytes(), &number.to_be_bytes())
    }
}

/// One key's unused tags.
pub struct Chain {
    keys: Keys,
    live: BTreeMap<u64, Tag>,
    /// Every number below these has been offered: all of them, and the multiples of `STRIDE`.
    dense_end: u64,
    sparse_end: u64,
}

/// Finds the chain and the number of a tag.
#[derive(Default)]
pub struct Index(HashMap<Tag, (u64, u64)>);

impl Index {
    pub fn offer(&mut self, id: u64, chain: &mut Chain, numbers: impl Iterator<Item = u64>) {
        for number in numbers {
            let tag = chain.keys.tag(number);
            chain.live.insert(number, tag);
            self.0.insert(tag, (id, number));
        }
    }

    pub fn withdraw_below(&mut self, chain: &mut Chain, number: u64) {
        while let Some(entry) = chain.live.first_entry().filter(|it| *it.key() < number) {
            self.0.remove(&entry.remove());
        }
    }

    pub fn find(&self, body: &[u8]) -> Result<(u64, u64), Rejection> {
        let tag: &Tag = body.first_chunk().ok_or(Rejection::Malformed)?;
        self.0.get(tag).copied().ok_or(Rejection::UnknownTag)
    }

    /// Only an authentic request uses up its tag.
    pub fn open<'a>(
        &mut self,
        chain: &mut Chain,
        number: u64,
        body: &[u8],
        scratch: &'a mut [u8],
    ) -> Result<&'a [u8], Rejection> {
        let (tag, rest): (&Tag, _) = body.split_first_chunk().ok_or(Rejection::Malformed)?;
        let (nonce, text) = rest.split_first_chunk().ok_or(Rejection::Malformed)?;
        let plain = cipher::decrypt(chain.keys.cipher.bytes(), nonce, tag, text, scratch);
        let plain = plain.ok_or(Rejection::Forged)?;
        self.0.remove(tag);
        chain.live.remove(&number);
        Ok(plain)
    }

    /// Moves a session's window so that it surrounds `next`.
    fn advance(&mut self, id: u64, chain: &mut Chain, next: u64) {
        let behind = next.saturating_sub(WINDOW);
        let sparse = chain.sparse_end.div_ceil(STRIDE)..(next + HORIZON).div_ceil(STRIDE);
        self.offer(id, chain, sparse.map(|step| step * STRIDE));
        let dense = chain.dense_end.max(behind)..next + WINDOW;
        self.offer(id, chain, dense.filter(|number| number % STRIDE != 0));
        chain.sparse_end = chain.sparse_end.max(next + HORIZON);
        chain.dense_end = chain.dense_end.max(next + WINDOW);
        self.withdraw_below(chain, behind);
    }
}

impl Chain {
    pub fn new(secret: &Key) -> Self {
        Self {
            keys: Keys::new(secret),
            live: BTreeMap::new(),
            dense_end: 0,
            sparse_end: 0,
        }
    }
}

/// Tells the owners of sessions apart.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Peer {
    /// The gateway that has this key.
    Public(PublicKey),
    /// Whoever has one pre-installed key. See [`Peer::sharing`].
    Shared(u64),
    /// All who came by credential. They cannot be told apart, so they share one peer's room.
    Anonymous,
}

impl Peer {
    /// The owner of the sessions under a pre-installed key.
    pub fn sharing(key: &Key) -> Self {
        Self::Shared(id_of(key))
    }
}

/// What an operator may know of a session.
#[derive(Clone, Copy, Debug)]
pub struct SessionReport {
    /// Its owner.
    pub peer: Peer,
    /// When it was granted.
    pub started: Millis,
    /// When its last authentic request came, or else when it was granted.
    pub heard: Millis,
    /// How many authentic requests it has carried.
    pub requests: u64,
}

struct Session {
    chain: Chain,
    report: SessionReport,
}

/// The responder's sessions, oldest first.
pub struct Sessions {
    index: Index,
    sessions: LruCache<u64, Session>,
    next_id: u64,
    /// Whether anyone is allowed. Public keys then cost nothing, so they all count as one peer.
    pub is_open: bool,
}

impl Sessions {
    pub fn new(is_open: bool) -> Self {
        Self {
            is_open,
            index: Index::default(),
            sessions: LruCache::unbounded(),
            next_id: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.sessions.len()
    }

    pub fn start(&mut self, secret: &Key, peer: Peer, started: Millis) {
        if self.sessions.len() == MAX_SESSIONS {
            self.displace();
        }
        let mut chain = Chain::new(secret);
        self.next_id += 1;
        self.index.advance(self.next_id, &mut chain, 0);
        let report = SessionReport {
            peer,
            started,
            heard: started,
            requests: 0,
        };
        self.sessions.put(self.next_id, Session { chain, report });
    }

    pub fn open<'a>(
        &mut self,
        body: &[u8],
        now: Millis,
        scratch: &'a mut [u8],
    ) -> Result<&'a [u8], Rejection> {
        let (id, number) = self.index.find(body)?;
        let Session { chain, report } = self.sessions.peek_mut(&id).ok_or(Rejection::UnknownTag)?;
        let plain = self.index.open(chain, number, body, scratch)?;
        self.index.advance(id, chain, number + 1);
        (report.heard, report.requests) = (now, report.requests + 1);
        Ok(plain)
    }

    pub fn reports(&self) -> Vec<SessionReport> {
        self.sessions.iter().map(|(_, it)| it.report).collect()
    }

    pub fn retain(&mut self, keeps: impl Fn(Peer) -> bool) {
        let ended = self
            .sessions
            .iter()
            .filter(|(_, it)| !keeps(it.report.peer));
        for id in Vec::from_iter(ended.map(|(id, _)| *id)) {
            self.end(id);
        }
    }

    /// Wipes old keys, which is what makes past traffic safe.
    pub fn expire(&mut self, now: Millis) {
        while let Some((&id, oldest)) = self.sessions.peek_lru()
            && now.abs_diff(oldest.report.started) > SESSION_LIFETIME
        {
            self.end(id);
        }
    }

    /// By use and not by age, since a flooder with a new key for each session has no more than others.
    fn displace(&mut self) {
        let mut peers = HashMap::new();
        for (&id, Session { report, .. }) in &self.sessions {
            let unused = Reverse((report.heard, id));
            let peer =
                Some(report.peer).filter(|it| !(self.is_open && matches!(it, Peer::Public(_))));
            let (count, longest) = peers.entry(peer).or_insert((0, unused));
            (*count, *longest) = (*count + 1, unused.max(*longest));
        }
        if let Some((_, Reverse((_, id)))) = peers.into_values().max() {
            self.end(id);
        }
    }

    fn end(&mut self, id: u64) {
        if let Some(mut session) = self.sessions.pop(&id) {
            self.index.withdraw_below(&mut session.chain, u64::MAX);
        }
    }
}

/// The responder's pre-installed keys.
#[derive(Default)]
pub struct SharedKeys {
    index: Index,
    chains: HashMap<u64, Chain>,
    slot: u64,
}

impl SharedKeys {
    /// A key that stays keeps its used tags used.
    pub fn replace(&mut self, keys: &[Key]) {
        let mut old = std::mem::take(&mut self.chains);
        for key in keys {
            let id = id_of(key);
            let kept = || old.remove(&id).unwrap_or_else(|| Chain::new(key));
            self.chains.entry(id).or_insert_with(kept);
        }
        for chain in old.values_mut() {
            self.index.withdraw_below(chain, u64::MAX);
        }
        // So that the next hello makes the new keys' tags.
        self.slot = 0;
    }

    pub fn has(&self, id: u64) -> bool {
        self.chains.contains_key(&id)
    }

    pub fn open<'a>(
        &mut self,
        body: &[u8],
        now: Millis,
        scratch: &'a mut [u8],
    ) -> Result<(Peer, &'a [u8]), Rejection> {
        self.follow_clock(now / SLOT);
        let (id, number) = self.index.find(body)?;
        let chain = self.chains.get_mut(&id).ok_or(Rejection::UnknownTag)?;
        let plain = self.index.open(chain, number, body, scratch)?;
        Ok((Peer::Shared(id), plain))
    }

    fn follow_clock(&mut self, slot: u64) {
        let reach = MAX_CLOCK_SKEW / SLOT;
        let previous = std::mem::replace(&mut self.slot, slot);
        if slot == previous {
            return;
        }
        for (&id, chain) in &mut self.chains {
            // The clock was set back past every live tag.
            if slot + 3 * reach < chain.dense_end {
                self.index.withdraw_below(chain, u64::MAX);
                chain.dense_end = 0;
            }
            let (first, end) = (slot.saturating_sub(reach), slot + reach + 1);
            self.index.offer(id, chain, chain.dense_end.max(first)..end);
            chain.dense_end = chain.dense_end.max(end);
            self.index.withdraw_below(chain, first);
        }
    }
}

fn id_of(key: &Key) -> u64 {
    let hash = key.derive("id");
    u64::from_be_bytes(std::array::from_fn(|index| hash.bytes()[index]))
}
