//! NDN on the shared tables: the link protocol, scope control and management.

mod commands;
mod congestion;
mod datasets;
mod events;
mod face_commands;
mod links;
mod packets;
mod reliability;
mod rib;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use bytes::Bytes;
use rand::SeedableRng;
use rand::rngs::StdRng;
use secbed_faces::{FaceId, Protocol};
use secbed_forwarding::{Fib, Forwarder, Nack, Pending, PendingId, Settings, Strategy};
use secbed_ndn::fragment::Reassembler;
use secbed_ndn::mgmt::{self, ControlParameters, FaceEventKind, ORIGIN_STATIC};
use secbed_ndn::{Data, Frame, Interest, MAX_PACKET_SIZE, NackReason, Name, Packet};

use self::commands::ndn_face;
use self::events::Events;
use self::face_commands::CONNECTION_FAILED;
use self::links::Links;
use self::packets::{LOCALHOST, Reply, Request};
use self::rib::{Rib, Route};
use crate::metrics::{Kind, Metrics};
use crate::strategy_name::StrategyName;
use crate::{FaceTable, Time, inspection};

/// Pending Interests go to a new next hop after this long. An application then has the reply to its
/// registration first, and a burst of routes costs one search of the PIT.
const NEW_NEXT_HOP_DELAY: Duration = Duration::from_millis(20);

/// How faces start out, and what neighbours may do.
#[derive(Clone, Copy, Debug)]
pub struct NdnOptions {
    /// That of UDP faces.
    pub mtu: usize,
    /// Whether UDP faces acknowledge and retransmit.
    pub link_reliability: bool,
    /// Whether faces mark packets while their queue is long.
    pub congestion_marking: bool,
    /// Whether neighbours may register routes through `/localhop/nfd/rib`.
    pub localhop_registration: bool,
}

impl Default for NdnOptions {
    fn default() -> Self {
        Self {
            mtu: MAX_PACKET_SIZE,
            link_reliability: false,
            congestion_marking: true,
            localhop_registration: false,
        }
    }
}

/// The NDN pipeline, with NFD's management.
///
/// Pass it every packet and every change of a face, and call [`Self::handle_timeout`]
/// after each turn and when [`Self::poll_timeout`] is due.
pub struct Ndn {
    forwarder: Forwarder<Request>,
    rib: Rib,
    links: Links,
    reassembler: Reassembler<FaceId>,
    management_prefix: Name,
    /// Set if neighbours may register routes.
    localhop_prefix: Option<Name>,
    strategy_names: BTreeMap<Name, Name>,
    events: Events,
    new_next_hops_due: Option<Instant>,
    /// Commands that wait for their face to connect.
    connecting: BTreeMap<FaceId, (Request, ControlParameters)>,
    /// The latest datasets that have more than one segment.
    datasets: VecDeque<Vec<Data>>,
    start_time: u64,
    last_version: u64,
}

impl Ndn {
    /// A pipeline with no routes. `entropy` must be random.
    pub fn new(settings: Settings, options: NdnOptions, now: Time, entropy: [u8; 32]) -> Self {
        let localhop = ["localhop", "nfd", "rib"].into_iter().collect();
        let best_route = StrategyName::namespace().child("best-route");
        let best_route =
            StrategyName::from_nfd(&best_route).map(|it| (Name::default(), it.to_nfd()));
        Self {
            forwarder: Forwarder::new(settings),
            rib: Rib::default(),
            links: Links::new(
                options,
                Metrics::new(Protocol::Ndn),
                StdRng::from_seed(entropy),
            ),
            reassembler: Reassembler::default(),
            management_prefix: mgmt::prefix(),
            localhop_prefix: options.localhop_registration.then_some(localhop),
            strategy_names: best_route.into_iter().collect(),
            events: Events::default(),
            new_next_hops_due: None,
            connecting: BTreeMap::new(),
            datasets: VecDeque::new(),
            start_time: now.unix,
            last_version: 0,
        }
    }

    /// Gives the Interests under `prefix` to a strategy, which management lists as `name`.
    pub fn choose_strategy(&mut self, prefix: &Name, name: Name, strategy: Box<dyn Strategy>) {
        self.forwarder.strategies.insert(prefix.value(), strategy);
        self.strategy_names.insert(prefix.clone(), name);
    }

    /// Carries out a decision that a strategy deferred.
    pub fn resume(
        &mut self,
        faces: &mut impl FaceTable,
        id: PendingId,
        now: Time,
        decide: impl FnOnce(&mut Pending<'_>),
    ) {
        let out = &mut self.links.on(faces, now.instant);
        self.forwarder.resume(id, now.instant, out, decide);
        inspection::dropped_later(self.links.metrics.last_drop.take());
    }

    /// Sends Interests under the encoded `prefix` to `face`, with NFD's route `flags`.
    pub fn add_static_route(
        &mut self,
        prefix: &[u8],
        face: FaceId,
        cost: u64,
        flags: u64,
    ) -> anyhow::Result<()> {
        let route = Route {
            face,
            origin: ORIGIN_STATIC,
            cost,
            flags,
            expires: None,
        };
        let prefix = Name::from_value(Bytes::copy_from_slice(prefix))?;
        let added = self.rib.insert(&prefix, route, &mut self.forwarder.fib);
        anyhow::ensure!(added, "there are more than {} routes", rib::MAX_ROUTES);
        Ok(())
    }

    /// Takes one whole packet or fragment that came from `face`.
    pub fn handle_packet(
        &mut self,
        faces: &mut impl FaceTable,
        face: FaceId,
        packet: &[u8],
        now: Time,
    ) {
        let mut joined = None;
        if let Err(reason) = self.receive(faces, face, (packet, &mut joined), now) {
            self.links.metrics.drop_one(reason);
        }
        let dropped = self.links.metrics.last_drop.take();
        inspection::received(faces, face, joined.as_deref().unwrap_or(packet), dropped);
    }

    /// Announces a new face, unless a command still waits for it to connect.
    pub fn handle_opened(&mut self, faces: &mut impl FaceTable, face: FaceId, now: Time) {
        if !self.connecting.contains_key(&face) {
            self.announce(faces, face, FaceEventKind::Created, now);
        }
    }

    /// Answers the `faces/create` command that waits for this face, or announces that it is back.
    pub fn handle_connected(&mut self, faces: &mut impl FaceTable, face: FaceId, now: Time) {
        if let Some((request, parameters)) = self.connecting.remove(&face) {
            self.finish_face(faces, &request, face, &parameters, now);
            self.announce(faces, face, FaceEventKind::Created, now);
        }
        self.announce(faces, face, FaceEventKind::Up, now);
    }

    /// Announces that a permanent face has lost its connection.
    pub fn handle_down(&mut self, faces: &mut impl FaceTable, face: FaceId, now: Time) {
        self.announce(faces, face, FaceEventKind::Down, now);
    }

    /// Forgets the routes and pending Interests of a face that is gone.
    pub fn handle_closed(&mut self, faces: &mut impl FaceTable, face: FaceId, now: Time) {
        if let Some((request, _)) = self.connecting.remove(&face) {
            self.respond(faces, &request, CONNECTION_FAILED, None, now);
        }
        self.links.forget(face);
        let out = &mut self.links.on(faces, now.instant);
        self.forwarder.handle_face_closed(face, now.instant, out);
        inspection::dropped_later(self.links.metrics.last_drop.take());
        (self.rib).retain(&mut self.forwarder.fib, |route| route.face != face);
        self.announce(faces, face, FaceEventKind::Destroyed, now);
    }

    /// When the next timer is due.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let timers = [
            self.forwarder.poll_timeout(),
            self.links.poll_timeout(),
            self.new_next_hops_due,
        ];
        timers.into_iter().flatten().min()
    }

    /// Runs the timers that are due, and publishes the metrics.
    pub fn handle_timeout(&mut self, faces: &mut impl FaceTable, now: Time) {
        let out = &mut self.links.on(faces, now.instant);
        self.forwarder.handle_timeout(now.instant, out);
        if (self.new_next_hops_due.take_if(|at| *at <= now.instant)).is_some() {
            self.forwarder.offer_new_next_hops(now.instant, out);
        }
        self.links.handle_timeout(faces, now.instant);
        self.rib.expire(&mut self.forwarder.fib, now.instant);
        if self.forwarder.has_new_next_hops() {
            (self.new_next_hops_due).get_or_insert(now.instant + NEW_NEXT_HOP_DELAY);
        }
        if let abandoned @ 1.. = self.reassembler.expire(now.instant) {
            self.links.metrics.drop_many("incomplete", abandoned);
        }
        inspection::dropped_later(self.links.metrics.last_drop.take());
        self.links.metrics.publish_from(&self.forwarder);
    }

    pub(crate) fn tables(&self) -> (&Metrics, &Fib) {
        (&self.links.metrics, &self.forwarder.fib)
    }

    /// `joined` gets the packet that a last fragment completes.
    fn receive(
        &mut self,
        faces: &mut impl FaceTable,
        face: FaceId,
        (packet, joined): (&[u8], &mut Option<Bytes>),
        now: Time,
    ) -> Result<(), &'static str> {
        // A copy of the exact size, since the tables may keep it for long.
        let frame = Frame::decode(Bytes::copy_from_slice(packet)).or(Err("malformed"))?;
        if !self.links.receive(faces, face, &frame, now.instant) {
            return Ok(());
        }
        let is_fragment = frame.frag_count.is_some();
        let whole = (self.reassembler.accept(face, frame, now.instant)).or(Err("bad_fragment"))?;
        let Some(frame) = whole.filter(|frame| !frame.payload.is_empty()) else {
            return Ok(());
        };
        *joined = is_fragment.then(|| links::whole(&frame.payload, frame.fields.nack));
        let packet = frame.packet().or(Err("malformed"))?;
        let (kind, name) = match &packet {
            Packet::Interest(interest) => (Kind::Interest, &interest.name),
            Packet::Data(data) => (Kind::Data, data.name()),
            Packet::Nack(interest, _) => (Kind::Nack, &interest.name),
        };
        self.links.count_received(faces, face, kind);
        if name.value().starts_with(LOCALHOST) && !faces.is_local(face) {
            return Err("scope");
        }
        let is_misplaced = match kind {
            Kind::Interest => frame.fields.no_cache,
            Kind::Data => frame.fields.next_hop_face_id.is_some(),
            Kind::Nack => frame.fields.no_cache || frame.fields.next_hop_face_id.is_some(),
        };
        if is_misplaced {
            return Err("malformed");
        }
        match packet {
            Packet::Interest(interest) => {
                self.receive_interest(faces, face, interest, frame, now)?
            }
            Packet::Data(data) => {
                let reply = Reply::new(face, faces.is_local(face), &data, &frame.fields);
                let out = &mut self.links.on(faces, now.instant);
                self.forwarder.handle_data(face, &reply, now.instant, out);
            }
            Packet::Nack(interest, reason) => {
                let reason = match reason {
                    NackReason::Congestion => Nack::Congestion,
                    NackReason::Duplicate => Nack::Duplicate,
                    NackReason::NoRoute => Nack::NoRoute,
                    NackReason::Unspecified => Nack::Other(0),
                };
                let (request, out) = (
                    Request::new(face, interest, frame),
                    &mut self.links.on(faces, now.instant),
                );
                self.forwarder
                    .handle_nack(face, &request, reason, now.instant, out);
            }
        }
        Ok(())
    }

    fn receive_interest(
        &mut self,
        faces: &mut impl FaceTable,
        face: FaceId,
        interest: Interest,
        frame: Frame,
        now: Time,
    ) -> Result<(), &'static str> {
        let request = Request::new(face, interest, frame).hop(&mut self.links.random)?;
        if let Some(next_hop) = request.next_hop {
            if !self.links.options(faces, face).has(mgmt::FACE_LOCAL_FIELDS) {
                return Err("scope");
            }
            ndn_face(faces, next_hop).or(Err("no_route"))?;
        }
        let name = &request.interest.name;
        let localhop = self
            .localhop_prefix
            .as_ref()
            .filter(|_| request.next_hop.is_none());
        if name.starts_with(&self.management_prefix)
            || localhop.is_some_and(|it| name.starts_with(it))
        {
            self.manage(faces, request, now);
        } else {
            let out = &mut self.links.on(faces, now.instant);
            self.forwarder
                .handle_interest(face, request, now.instant, out);
        }
        Ok(())
    }
}
