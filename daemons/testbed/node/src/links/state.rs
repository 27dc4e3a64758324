//! The present settings of a node's links, and the commands that bring the kernel up to them.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Context;
use secbed_runtime::{lock, unix_time};

use super::line::Line;
use super::routing::Router;
use super::routing::tunnels::{self, Tunnels};
use super::spec::{Change, Direction, Peer, Shape, Way};
use super::tool::Scripts;
use super::{Interfaces, contacts, firewall, queues, routes};

pub struct State {
    interfaces: Interfaces,
    limited: bool,
    uplink: Option<f64>,
    pub peers: BTreeMap<String, PeerState>,
    line: Arc<Mutex<Line>>,
    routing: Option<(Router, Tunnels)>,
    /// The timeline's start and the time since that contacts were last looked at. Until a
    /// timeline starts, contacts do not apply, so that calibration finds every link open.
    clock: Option<(f64, f64)>,
}

pub struct PeerState {
    pub address: Ipv4Addr,
    pub class: u16,
    ways: BTreeMap<Way, WayState>,
}

struct WayState {
    direction: Direction,
    shape: Option<Shape>,
    open: bool,
    cap: Option<f64>,
}

impl WayState {
    fn capped(&self) -> Shape {
        let shape = self.shape.unwrap_or_default();
        let rate = shape.rate.into_iter().chain(self.cap).reduce(f64::min);
        Shape { rate, ..shape }
    }
}

impl PeerState {
    pub fn is_open(&self) -> bool {
        self.ways.values().any(|way| way.open)
    }
}

impl State {
    pub fn new(
        interfaces: Interfaces,
        peers: BTreeMap<String, Peer>,
        limited: bool,
        line: Arc<Mutex<Line>>,
        routing: Option<(Router, Tunnels)>,
    ) -> Self {
        let closed = |direction| WayState {
            direction,
            shape: None,
            open: false,
            cap: None,
        };
        let peers = peers
            .into_iter()
            .zip(queues::FIRST_CLASS..)
            .map(|((name, peer), class)| {
                let ways = peer
                    .directions
                    .into_iter()
                    .map(|(way, direction)| (way, closed(direction)));
                (
                    name,
                    PeerState {
                        address: peer.address,
                        class,
                        ways: ways.collect(),
                    },
                )
            });
        Self {
            interfaces,
            limited,
            uplink: None,
            peers: peers.collect(),
            line,
            routing,
            clock: None,
        }
    }

    /// Adds what the change needs to `scripts`, and runs them.
    pub fn apply(&mut self, change: &Change, mut scripts: Scripts) -> anyhow::Result<()> {
        let lab = &self.interfaces.lab;
        let Scripts { ip, tc, .. } = &mut scripts;
        if let Some((router, _)) = &self.routing {
            router.learn(&change.link_states)?;
        }
        if let Some(uplink) = change.uplink.filter(|uplink| *uplink != self.uplink) {
            self.uplink = uplink;
            *tc += &queues::set_uplink(lab, uplink);
        }
        for (name, way, shape) in &change.shapes {
            let peer = self
                .peers
                .get_mut(name)
                .with_context(|| format!("{name} is no peer"))?;
            let state = peer
                .ways
                .get_mut(way)
                .with_context(|| format!("no such direction to {name}"))?;
            let old = state.shape.replace(*shape);
            if *way == Way::Incoming {
                continue;
            }
            if old.is_none_or(|old| old.mtu != shape.mtu) {
                let mut mtu = shape.mtu;
                if let Some((_, tunnels)) = &self.routing {
                    *ip += &tunnels.set_mtu(peer.address, mtu);
                    mtu += tunnels::HEADERS;
                }
                *ip += &routes::set_route(
                    &self.interfaces,
                    peer.address,
                    state.direction.line.is_some(),
                    mtu,
                );
            }
            if self.limited
                && old.is_none_or(|old| (old.rate, old.queue) != (shape.rate, shape.queue))
            {
                *tc += &queues::set_peer(lab, peer.class, &state.capped());
            }
            if self.limited && old.is_none() {
                *tc += &queues::classify(lab, peer.class, peer.address);
            }
        }
        self.open_and_close(scripts)
    }

    /// Starts a timeline at `epoch`, and gives the Unix time of the first contact edge.
    pub fn begin(&mut self, epoch: f64) -> anyhow::Result<Option<f64>> {
        let ahead = Duration::try_from_secs_f64(epoch - unix_time()).unwrap_or_default();
        lock(&self.line).begin(Instant::now() + ahead);
        if let Some((router, _)) = &mut self.routing {
            router.begin(epoch)?;
        }
        self.clock = Some((epoch, 0.0));
        self.follow_contacts(epoch)
    }

    /// Opens and closes links as their contacts say at `now`, and gives the next edge.
    pub fn follow_contacts(&mut self, now: f64) -> anyhow::Result<Option<f64>> {
        let Some((epoch, _)) = self.clock else {
            return Ok(None);
        };
        let elapsed = now - epoch;
        self.clock = Some((epoch, elapsed));
        self.open_and_close(Scripts::default())?;
        let ways = self.peers.values().flat_map(|peer| peer.ways.values());
        let edges = ways.flat_map(|WayState { direction, .. }| {
            let (_, next_cap) = contacts::cap_at(&direction.caps, elapsed);
            next_cap
                .into_iter()
                .chain(contacts::next_edge(&direction.contacts, elapsed))
        });
        Ok(edges.reduce(f64::min).map(|edge| epoch + edge))
    }

    fn open_and_close(&mut self, mut scripts: Scripts) -> anyhow::Result<()> {
        let Scripts { nft, tc, .. } = &mut scripts;
        for peer in self.peers.values_mut() {
            for (way, state) in &mut peer.ways {
                let shape = state.shape.unwrap_or_default();
                let in_contact =
                    |(_, elapsed)| contacts::is_open(&state.direction.contacts, elapsed);
                let up = shape.up && self.clock.is_none_or(in_contact);
                lock(&self.line).set((peer.address, *way), Shape { up, ..shape });
                if std::mem::replace(&mut state.open, up) != up && *way == Way::Incoming {
                    *nft += &firewall::set_open(peer.address, up);
                }
                let cap = self.clock.filter(|_| self.limited && *way == Way::Outgoing);
                let cap = cap.and_then(|(_, now)| contacts::cap_at(&state.direction.caps, now).0);
                if std::mem::replace(&mut state.cap, cap) != cap {
                    *tc += &queues::set_peer(&self.interfaces.lab, peer.class, &state.capped());
                }
            }
        }
        scripts.run()
    }
}
