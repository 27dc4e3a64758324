//! NDNLPv2 on each face: its options, its counters, and what leaves on it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use bytes::Bytes;
use rand::Rng;
use rand::rngs::StdRng;
use secbed_faces::{Address, FaceId};
use secbed_forwarding::{Dropped, Nack};
use secbed_ndn::fragment::Fragmenter;
use secbed_ndn::mgmt::dataset::Traffic;
use secbed_ndn::mgmt::{
    ControlParameters, FACE_CONGESTION_MARKING, FACE_LOCAL_FIELDS, FACE_RELIABILITY,
};
use secbed_ndn::{Frame, LinkFields, MAX_PACKET_SIZE, NackReason};
use secbed_runtime::inspect;

use super::NdnOptions;
use super::congestion::Marker;
use super::packets::{LOCALHOP, LOCALHOST, Reply, Request};
use super::reliability::{self, Reliability};
use crate::metrics::{Kind, Metrics};
use crate::{FaceTable, drops, inspection};

/// The most memory for all faces' unacknowledged frames.
const MAX_HELD: usize = 128 << 20;
const MAX_MARKING_INTERVAL: Duration = Duration::from_secs(3600);

pub struct Links {
    pub metrics: Metrics,
    /// For nonces and first sequence numbers, which must differ between forwarders of one seed.
    pub random: StdRng,
    options: NdnOptions,
    links: BTreeMap<FaceId, Link>,
    /// The reliable links that may have a timer.
    busy: BTreeSet<FaceId>,
    has_room: bool,
}

struct Link {
    traffic: Traffic,
    options: LinkOptions,
    fragmenter: Fragmenter,
    reliability: Option<Box<Reliability>>,
}

/// What management can set on a face.
#[derive(Clone, Copy)]
pub struct LinkOptions {
    pub flags: u64,
    pub mtu: usize,
    pub marker: Marker,
}

/// The links joined with their faces, for the length of one call into the pipelines.
pub struct Output<'a, F> {
    links: &'a mut Links,
    faces: &'a mut F,
    now: Instant,
}

impl Links {
    pub fn new(options: NdnOptions, metrics: Metrics, random: StdRng) -> Self {
        Self {
            metrics,
            random,
            options,
            links: BTreeMap::new(),
            busy: BTreeSet::new(),
            has_room: true,
        }
    }

    pub fn on<'a, F>(&'a mut self, faces: &'a mut F, now: Instant) -> Output<'a, F> {
        let links = self;
        Output { links, faces, now }
    }

    pub fn traffic(&self, face: FaceId) -> Traffic {
        let link = self.links.get(&face);
        link.map(|link| link.traffic).unwrap_or_default()
    }

    pub fn options(&self, faces: &impl FaceTable, face: FaceId) -> LinkOptions {
        let own = self.links.get(&face).map(|link| link.options);
        own.unwrap_or_else(|| LinkOptions::new(&self.options, is_datagram(faces, face)))
    }

    /// Applies the link's part of `faces/create` or `faces/update`.
    pub fn configure(&mut self, faces: &impl FaceTable, face: FaceId, it: &ControlParameters) {
        let first = self.random.r#gen();
        let link = self.link(faces, face).0;
        let options = &mut link.options;
        let known = FACE_LOCAL_FIELDS | FACE_RELIABILITY | FACE_CONGESTION_MARKING;
        let mask = it.mask.unwrap_or(0) & known;
        options.flags = options.flags & !mask | it.flags.unwrap_or(0) & mask;
        if let Some(mtu) = it.mtu.filter(|_| is_datagram(faces, face)) {
            options.mtu = mtu.min(MAX_PACKET_SIZE as u64) as usize;
        }
        if let Some(interval) = it.base_congestion_marking_interval {
            options.marker.interval = Duration::from_nanos(interval).min(MAX_MARKING_INTERVAL);
        }
        if let Some(threshold) = it.default_congestion_threshold {
            options.marker.threshold = threshold;
        }
        link.follow_flags(first);
    }

    pub fn count_received(&mut self, faces: &impl FaceTable, face: FaceId, kind: Kind) {
        let (link, metrics) = self.link(faces, face);
        link.traffic.received[kind as usize] += 1;
        metrics.traffic.received[kind as usize] += 1;
    }

    /// Takes a frame's part in link reliability. Returns `false` if it has come before.
    pub fn receive(
        &mut self,
        faces: &mut impl FaceTable,
        face: FaceId,
        frame: &Frame,
        now: Instant,
    ) -> bool {
        if frame.tx_sequence.is_none() && frame.acks.is_empty() {
            return true;
        }
        let (link, metrics) = self.link(faces, face);
        let Some(reliability) = &mut link.reliability else {
            return true;
        };
        let is_new = reliability.receive(frame, now, &mut metrics.link_events);
        link.flush(faces, face, now);
        self.busy.insert(face);
        is_new
    }

    pub fn poll_timeout(&self) -> Option<Instant> {
        let timer = |face| self.links.get(face)?.reliability.as_ref()?.poll_timeout();
        self.busy.iter().filter_map(timer).min()
    }

    pub fn handle_timeout(&mut self, faces: &mut impl FaceTable, now: Instant) {
        let mut held = 0;
        self.busy.retain(|face| {
            let Some(link) = self.links.get_mut(face) else {
                return false;
            };
            if let Some(reliability) = &mut link.reliability {
                reliability.handle_timeout(now, &mut self.metrics.link_events);
                held += reliability.held();
            }
            link.flush(faces, *face, now);
            (link.reliability.as_ref()).is_some_and(|it| it.poll_timeout().is_some())
        });
        self.has_room = held < MAX_HELD;
    }

    pub fn forget(&mut self, face: FaceId) {
        self.links.remove(&face);
    }

    fn link(&mut self, faces: &impl FaceTable, face: FaceId) -> (&mut Link, &mut Metrics) {
        let link = self.links.entry(face).or_insert_with(|| {
            let mut link = Link {
                traffic: Traffic::default(),
                options: LinkOptions::new(&self.options, is_datagram(faces, face)),
                fragmenter: Fragmenter::starting_at(self.random.r#gen()),
                reliability: None,
            };
            link.follow_flags(self.random.r#gen());
            link
        });
        (link, &mut self.metrics)
    }
}

impl LinkOptions {
    fn new(defaults: &NdnOptions, is_datagram: bool) -> Self {
        Self {
            flags: u64::from(defaults.link_reliability && is_datagram) * FACE_RELIABILITY
                + u64::from(defaults.congestion_marking) * FACE_CONGESTION_MARKING,
            mtu: if is_datagram {
                defaults.mtu
            } else {
                MAX_PACKET_SIZE
            },
            marker: Marker::default(),
        }
    }

    pub fn has(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }
}

impl Link {
    fn follow_flags(&mut self, first_tx_sequence: u32) {
        let new = || Box::new(Reliability::starting_at(first_tx_sequence));
        let old = self.reliability.take();
        self.reliability = (self.options.has(FACE_RELIABILITY)).then(|| old.unwrap_or_else(new));
    }

    fn flush(&mut self, faces: &mut impl FaceTable, face: FaceId, now: Instant) {
        while let Some(reliability) = &mut self.reliability
            && let Some(wire) = reliability.poll_transmit(self.options.mtu, now)
        {
            faces.send(face, &wire);
        }
    }
}

impl<F: FaceTable> Output<'_, F> {
    fn send(&mut self, face: FaceId, kind: Kind, packet: &Bytes, mut fields: LinkFields) {
        if self.faces.get(face).is_none() {
            return;
        }
        if inspect::is_on() {
            inspection::sent(self.faces, face, &whole(packet, fields.nack));
        }
        let (now, has_room) = (self.now, self.links.has_room);
        let (link, metrics) = self.links.link(self.faces, face);
        link.traffic.sent[kind as usize] += 1;
        metrics.traffic.sent[kind as usize] += 1;
        let options = &mut link.options;
        fields
            .incoming_face_id
            .take_if(|_| !options.has(FACE_LOCAL_FIELDS));
        if options.has(FACE_CONGESTION_MARKING)
            && options.marker.marks(now, || self.faces.backlog(face))
        {
            fields.congestion_mark = Some(1);
            metrics.link_events.congestion_marks += 1;
        }
        let mtu = options.mtu;
        if let Some(reliability) = &mut link.reliability {
            let frame = Frame::new(packet.clone(), fields);
            let queue = |piece| reliability.send(piece, has_room, now);
            (link.fragmenter).number(&frame, mtu, reliability::FIELD_SIZE, queue);
            link.flush(self.faces, face, now);
            self.links.busy.insert(face);
        } else if packet.len() <= mtu && fields == LinkFields::default() {
            self.faces.send(face, packet);
        } else {
            // This also splits a full-sized packet with link fields, which would close a stream.
            let frame = Frame::new(packet.clone(), fields);
            (link.fragmenter).split(&frame, mtu, |piece| self.faces.send(face, &piece));
        }
    }
}

impl<F: FaceTable> secbed_forwarding::Faces<Request> for Output<'_, F> {
    fn is_local(&self, face: FaceId) -> bool {
        self.faces.is_local(face)
    }

    fn may_forward(&self, request: &Request, from: FaceId, to: FaceId) -> bool {
        let name = request.interest.name.value();
        let stays_here = request.interest.hop_limit == Some(0)
            || name.starts_with(LOCALHOST)
            || name.starts_with(LOCALHOP) && !self.is_local(from);
        !stays_here || self.is_local(to)
    }

    fn with_new_nonce(&mut self, request: &Request) -> Option<Request> {
        request.with_nonce(self.links.random.r#gen())
    }

    fn send_interest(&mut self, face: FaceId, request: &Request) {
        let fields = LinkFields {
            incoming_face_id: Some(request.face),
            congestion_mark: request.congestion_mark,
            hop_count: request.counts_hops.then_some(0),
            ..LinkFields::default()
        };
        self.send(face, Kind::Interest, &request.wire, fields);
    }

    fn send_data(&mut self, face: FaceId, request: &Request, reply: &Reply) {
        if reply.name.value().starts_with(LOCALHOST) && !self.is_local(face) {
            return self.links.metrics.drop_one("scope");
        }
        let fields = LinkFields {
            pit_token: request.pit_token.clone(),
            incoming_face_id: reply.face,
            congestion_mark: reply.congestion_mark,
            hop_count: reply.hops.filter(|_| request.counts_hops),
            ..LinkFields::default()
        };
        self.send(face, Kind::Data, &reply.wire, fields);
    }

    fn send_nack(&mut self, face: FaceId, request: &Request, reason: Nack) {
        let fields = LinkFields {
            nack: Some(match reason {
                Nack::Congestion => NackReason::Congestion,
                Nack::Duplicate => NackReason::Duplicate,
                Nack::NoRoute => NackReason::NoRoute,
                Nack::Other(_) => NackReason::Unspecified,
            }),
            ..LinkFields::default()
        };
        self.send(face, Kind::Nack, &request.wire, fields);
    }

    fn dropped(&mut self, reason: Dropped) {
        self.links.metrics.drop_one(drops::label(reason));
    }
}

/// A network packet as one frame, with no link field but a Nack's.
pub fn whole(packet: &Bytes, nack: Option<NackReason>) -> Bytes {
    nack.map_or_else(
        || packet.clone(),
        |it| Frame::nack(packet.clone(), it).encode(),
    )
}

fn is_datagram(faces: &impl FaceTable, face: FaceId) -> bool {
    (faces.get(face)).is_some_and(|face| matches!(face.remote.address, Address::Udp(_)))
}
