//! CCNx on the shared tables, after RFC 8569.

#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use secbed_ccnx::{HOP_LIMIT_OFFSET, Kind, Packet, build, return_code};
use secbed_faces::{FaceId, Protocol};
use secbed_forwarding::{Dropped, Fib, Forwarder, Nack, Settings};
use secbed_runtime::inspect;

use crate::metrics::{self, Metrics};
use crate::{FaceTable, Time, drops, inspection};

/// RFC 8569, section 2.2.
const DEFAULT_LIFETIME: u64 = 2000;

/// The key under which the tables file an object that is asked for by hash: four bytes of 0xff, then
/// the hash. It is never a name, whose first segment would then be 65,535 bytes long.
type HashKey = [u8; 36];

/// The CCNx pipeline.
///
/// Pass it every packet and every closed face, and call [`Self::handle_timeout`] after each turn and
/// when [`Self::poll_timeout`] is due.
pub struct Ccnx {
    forwarder: Forwarder<Request>,
    metrics: Metrics,
}

struct Request {
    wire: Bytes,
    name: Bytes,
    key_id: Option<Bytes>,
    hash: Option<HashKey>,
    lifetime: Duration,
    /// What is left after this hop.
    hop_limit: u8,
}

#[derive(Clone)]
struct Reply(Rc<Object>);

struct Object {
    wire: Bytes,
    /// The name or, if it has none, its hash key.
    key: Bytes,
    is_nameless: bool,
    key_id: Option<Bytes>,
    hash: OnceCell<HashKey>,
    shelf_life: Duration,
}

struct Output<'a, F> {
    faces: &'a mut F,
    metrics: &'a mut Metrics,
}

impl Ccnx {
    /// A pipeline with no routes.
    pub fn new(settings: Settings) -> Self {
        Self {
            forwarder: Forwarder::new(settings),
            metrics: Metrics::new(Protocol::Ccnx),
        }
    }

    /// Sends Interests under the encoded `prefix` to `face`, for good.
    pub fn add_route(&mut self, prefix: &Bytes, face: FaceId, cost: u64) {
        self.forwarder.fib.insert(prefix, face, cost);
    }

    /// Takes one whole packet that came from `face`.
    pub fn handle_packet(
        &mut self,
        faces: &mut impl FaceTable,
        face: FaceId,
        packet: &[u8],
        now: Time,
    ) {
        self.receive(faces, face, packet, now);
        inspection::received(faces, face, packet, self.metrics.last_drop.take());
    }

    fn receive(&mut self, faces: &mut impl FaceTable, face: FaceId, packet: &[u8], now: Time) {
        let wire = Bytes::copy_from_slice(packet);
        let Ok(packet) = Packet::decode(&wire) else {
            return self.metrics.drop_one("malformed");
        };
        let metrics = &mut self.metrics;
        let mut out = Output { faces, metrics };
        match packet.kind {
            Kind::Interest => {
                out.count_received(metrics::Kind::Interest);
                if packet.hop_limit == 0 && !out.faces.is_local(face) {
                    out.metrics.drop_one("hop_limit");
                    out.send_return(face, &wire, return_code::LIMIT_EXCEEDED);
                } else if packet
                    .hash_restriction
                    .is_some_and(|hash| !hash.is_sha256())
                {
                    out.metrics.drop_one("malformed");
                    out.send_return(face, &wire, return_code::UNSUPPORTED_HASH);
                } else {
                    let request = Request::new(&wire, &packet);
                    self.forwarder
                        .handle_interest(face, request, now.instant, &mut out);
                }
            }
            Kind::Content => {
                out.count_received(metrics::Kind::Data);
                let reply = Reply::new(&wire, &packet, now);
                self.forwarder
                    .handle_data(face, &reply, now.instant, &mut out);
            }
            Kind::Return(code) => {
                out.count_received(metrics::Kind::Nack);
                let (request, reason) = (Request::new(&wire, &packet), Nack::Other(code));
                (self.forwarder).handle_nack(face, &request, reason, now.instant, &mut out);
            }
        }
    }

    /// Forgets the pending Interests of a face that is gone.
    pub fn handle_closed(&mut self, faces: &mut impl FaceTable, face: FaceId, now: Time) {
        let metrics = &mut self.metrics;
        (self.forwarder).handle_face_closed(face, now.instant, &mut Output { faces, metrics });
        inspection::dropped_later(self.metrics.last_drop.take());
    }

    /// When the next timer is due.
    pub fn poll_timeout(&self) -> Option<Instant> {
        self.forwarder.poll_timeout()
    }

    /// Runs the timers that are due, and publishes the metrics.
    pub fn handle_timeout(&mut self, faces: &mut impl FaceTable, now: Time) {
        let metrics = &mut self.metrics;
        (self.forwarder).handle_timeout(now.instant, &mut Output { faces, metrics });
        inspection::dropped_later(self.metrics.last_drop.take());
        self.metrics.publish_from(&self.forwarder);
    }

    pub(crate) fn tables(&self) -> (&Metrics, &Fib) {
        (&self.metrics, &self.forwarder.fib)
    }
}

impl Request {
    fn new(wire: &Bytes, packet: &Packet<'_>) -> Self {
        let hash = packet
            .hash_restriction
            .and_then(|it| it.digest.try_into().ok());
        Self {
            wire: wire.clone(),
            name: wire.slice_ref(packet.name.unwrap_or_default()),
            key_id: (packet.key_id_restriction).map(|it| wire.slice_ref(it.digest)),
            hash: hash.map(hash_key),
            lifetime: Duration::from_millis(packet.lifetime.unwrap_or(DEFAULT_LIFETIME)),
            hop_limit: packet.hop_limit.saturating_sub(1),
        }
    }
}

impl Reply {
    fn new(wire: &Bytes, packet: &Packet<'_>, now: Time) -> Self {
        let until = packet.expiry.into_iter().chain(packet.cache_time).min();
        let left = |date: u64| Duration::from_millis(date.saturating_sub(now.unix));
        Self(Rc::new(Object {
            wire: wire.clone(),
            key: match packet.name {
                Some(name) => wire.slice_ref(name),
                None => Bytes::copy_from_slice(&hash_key(packet.hash())),
            },
            is_nameless: packet.name.is_none(),
            key_id: packet.key_id().map(|id| wire.slice_ref(id)),
            hash: OnceCell::new(),
            shelf_life: until.map_or(Duration::MAX, left),
        }))
    }

    /// Computed only when some Interest asks by hash.
    fn hash(&self) -> &HashKey {
        let hash = || Packet::decode(&self.0.wire).map(|packet| packet.hash());
        (self.0.hash).get_or_init(|| hash_key(hash().unwrap_or_default()))
    }
}

impl secbed_forwarding::Interest for Request {
    type Data = Reply;

    fn name(&self) -> &[u8] {
        self.hash.as_ref().map_or(&self.name, |hash| hash)
    }

    fn routing_names(&self) -> impl Iterator<Item = &[u8]> {
        std::iter::once(&self.name[..])
    }

    /// This makes the PIT look under the keys that [`Reply::prefixes`] gives.
    fn can_be_prefix(&self) -> bool {
        self.hash.is_some()
    }

    /// A cache that checks no signature must not answer by KeyId alone. No CCNx object ever counts
    /// as fresh, so asking for a fresh one keeps the cache from answering.
    fn must_be_fresh(&self) -> bool {
        self.key_id.is_some() && self.hash.is_none()
    }

    fn accepts(&self, reply: &Reply) -> bool {
        (reply.0.is_nameless || reply.0.key == self.name)
            && (self.key_id.is_none() || self.key_id == reply.0.key_id)
            && self.hash.is_none_or(|hash| hash == *reply.hash())
    }

    fn selects_like(&self, other: &Self) -> bool {
        (&self.name, &self.key_id) == (&other.name, &other.key_id)
    }

    /// A retransmission, or an Interest that can travel further, is never aggregated.
    fn overrides(&self, pending: &Self, from_same_face: bool) -> bool {
        from_same_face || self.hop_limit > pending.hop_limit
    }

    fn alias(&self) -> Option<&[u8]> {
        self.hash.map(|_| &self.name[..])
    }

    fn nonce(&self) -> Option<u32> {
        None
    }

    fn lifetime(&self) -> Duration {
        self.lifetime
    }

    fn size(&self) -> usize {
        self.wire.len()
    }
}

impl secbed_forwarding::Data for Reply {
    fn name(&self) -> &Bytes {
        &self.0.key
    }

    fn prefixes(&self) -> impl Iterator<Item = &[u8]> {
        let name = (!self.0.is_nameless).then_some(&self.0.key[..]);
        name.into_iter().chain([&self.hash()[..]])
    }

    fn freshness(&self) -> Duration {
        Duration::ZERO
    }

    fn shelf_life(&self) -> Duration {
        self.0.shelf_life
    }

    fn for_cache(&self) -> Option<Self> {
        (!self.0.shelf_life.is_zero()).then(|| self.clone())
    }
}

impl<F: FaceTable> Output<'_, F> {
    fn count_received(&mut self, kind: metrics::Kind) {
        self.metrics.traffic.received[kind as usize] += 1;
    }

    fn send(&mut self, face: FaceId, kind: metrics::Kind, write: impl Fn(&mut Vec<u8>)) {
        self.metrics.traffic.sent[kind as usize] += 1;
        if inspect::is_on() {
            let mut wire = Vec::new();
            write(&mut wire);
            inspection::sent(self.faces, face, &wire);
        }
        self.faces.send_with(face, write);
    }

    fn send_return(&mut self, face: FaceId, interest: &[u8], code: u8) {
        self.send(face, metrics::Kind::Nack, |out| {
            build::put_return(out, interest, code)
        });
    }
}

impl<F: FaceTable> secbed_forwarding::Faces<Request> for Output<'_, F> {
    fn is_local(&self, face: FaceId) -> bool {
        self.faces.is_local(face)
    }

    fn may_forward(&self, request: &Request, _: FaceId, to: FaceId) -> bool {
        request.hop_limit > 0 || self.is_local(to)
    }

    fn send_interest(&mut self, face: FaceId, request: &Request) {
        self.send(face, metrics::Kind::Interest, |out| {
            let start = out.len();
            out.extend_from_slice(&request.wire);
            out[start + HOP_LIMIT_OFFSET] = request.hop_limit;
        });
    }

    fn send_data(&mut self, face: FaceId, _: &Request, reply: &Reply) {
        self.send(face, metrics::Kind::Data, |out| {
            out.extend_from_slice(&reply.0.wire)
        });
    }

    fn send_nack(&mut self, face: FaceId, request: &Request, reason: Nack) {
        let code = match reason {
            Nack::NoRoute if request.hop_limit == 0 => return_code::LIMIT_EXCEEDED,
            Nack::NoRoute => return_code::NO_ROUTE,
            Nack::Congestion => return_code::NO_RESOURCES,
            Nack::Duplicate => return_code::PATH_ERROR,
            Nack::Other(code) => code,
        };
        self.send_return(face, &request.wire, code);
    }

    fn dropped(&mut self, reason: Dropped) {
        self.metrics.drop_one(drops::label(reason));
    }
}

fn hash_key(digest: [u8; 32]) -> HashKey {
    let mut key = [0xff; 36];
    key[4..].copy_from_slice(&digest);
    key
}
