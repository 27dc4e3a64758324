//! Upload slots: how many chunks a peer sends at once.
//!
//! While the uplink is the limit, sending few chunks at once makes each arrive sooner, so that its
//! receiver can pass it on sooner. Where slow receivers hold the slots and the uplink is idle, a
//! much faster neighbour is served as well. So is one whose price is much lower than theirs.

use std::time::{Duration, Instant};

use super::Swarm;
use super::offers::Link;
use super::peer::Peer;

/// Chunks under way at once, besides those that cover round trips. The other neighbours are in
/// effect choked.
const SLOTS: usize = 3;
/// The most bytes of chunks that are under way to all neighbours.
const MAX_BYTES_UNDER_WAY: usize = 8 << 20;
/// A neighbour that takes nothing for this long no longer holds a slot.
const STALL: Duration = Duration::from_secs(2);
/// A neighbour does not wait for those that take this many times longer over a chunk.
const OVERTAKING: u32 = 8;
/// Nor does it wait for those whose price is this many times its own.
const OVERPRICED: f64 = 3.0;
/// Below this, differences are noise.
const MIN_CHUNK_TIME: Duration = Duration::from_millis(25);

/// The neighbours that chunks are under way to.
pub(super) struct Slots {
    holders: Vec<Holder>,
    /// The most slots that round trips may add.
    most_extra: usize,
    /// How many chunks may be under way.
    count: usize,
    /// Whether one neighbour whose speed is unknown may go beside the others.
    may_try: bool,
    /// While chunks are being made, the holders' slowness may be this peer's own.
    is_making: bool,
}

struct Holder {
    chunks: usize,
    /// The chunks that cover its round trip.
    extra: f64,
    chunk_time: Duration,
    price: f64,
}

impl Swarm {
    /// The slots in use, or `None` while the disk is behind with making chunks, since more offers
    /// would only lengthen its queue.
    pub(super) fn slots(&self) -> Option<Slots> {
        let oldest = self.coding.making.front();
        let chunk_bytes = self.coding.key().layout().data_bytes();
        if oldest.is_some_and(|&since| self.now - since >= STALL) {
            return None;
        }
        let mut slots = Slots::new(self.peers.values(), chunk_bytes, self.now);
        slots.is_making = oldest.is_some();
        Some(slots)
    }
}

impl Slots {
    fn new<'a>(peers: impl Iterator<Item = &'a Peer>, chunk_bytes: usize, now: Instant) -> Self {
        let (mut holders, mut extra, mut may_try) = (Vec::new(), 0.0, true);
        let links = peers.filter_map(|peer| Some((peer.link.as_ref()?, peer.price)));
        for (link, price) in links.filter(|(link, _)| link.stalled_for(now) < STALL) {
            let own_extra = link.chunks_in_round_trip(chunk_bytes, now);
            extra += own_extra;
            if let Some((chunks, longest)) = link.under_way(now) {
                let chunk_time = longest.max(link.chunk_time.unwrap_or_default());
                may_try &= longest >= STALL && !link.is_on_trial;
                holders.push(Holder {
                    chunks,
                    extra: own_extra,
                    chunk_time,
                    price,
                });
            }
        }
        let most_extra = MAX_BYTES_UNDER_WAY / chunk_bytes;
        Self {
            count: SLOTS + (extra as usize).min(most_extra),
            holders,
            most_extra,
            may_try,
            is_making: false,
        }
    }

    pub fn is_full(&self) -> bool {
        self.is_full_at(f64::INFINITY)
    }

    /// The lowest price among the holders, if no slot is free.
    pub fn going_price(&self) -> Option<f64> {
        let prices = self.holders.iter().map(|holder| holder.price);
        prices.reduce(f64::min).filter(|_| self.is_full())
    }

    /// Whether holders of at most this price take every slot.
    fn is_full_at(&self, price: f64) -> bool {
        let holders = self.holders.iter().filter(|holder| holder.price <= price);
        holders.map(|holder| holder.chunks).sum::<usize>() >= self.count
    }

    /// Whether a neighbour may be offered a chunk. When the slots are full it may, if it is far
    /// faster than their holders. Should the uplink be the limit after all, that chunk is slow too,
    /// and the neighbour waits for a slot again.
    pub fn admit(&self, link: &Link, price: f64) -> bool {
        if !self.is_full() || !(self.is_making || self.is_full_at(price * OVERPRICED)) {
            return true;
        }
        let Some(chunk_time) = link.chunk_time else {
            return self.may_try && !self.is_making;
        };
        let slow = chunk_time.max(MIN_CHUNK_TIME) * OVERTAKING;
        let equals = self.holders.iter().filter(|it| it.chunk_time <= slow);
        let (busy, extra) = equals.fold((0, 0.0), |(busy, extra), holder| {
            (busy + holder.chunks, extra + holder.extra)
        });
        busy <= (extra as usize).min(self.most_extra)
    }
}
