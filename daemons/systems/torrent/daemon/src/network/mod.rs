//! A peer's sockets: finding, dialling and accepting neighbours, and carrying their messages.

mod addresses;
mod connection;
mod names;
mod refusals;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use addresses::Addresses;
use anyhow::Context;
use connection::{Event, Events, Origin, Outbox};
pub use connection::{connect, source};
pub use names::check_host_and_port;
use rand::Rng;
use rand::distributions::Alphanumeric;
use refusals::Ending;
use secbed_runtime::{Row, complain};
use secbed_torrent_protocol::swarm::{Endpoint, MAX_PEERS, PeerId, Reason, Remote};
use secbed_torrent_protocol::tracker::Announce;
use secbed_torrent_protocol::wire::{Handshake, Message};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};

use crate::inspect;
use crate::trackers::{Standing, Trackers};

/// Unless the download starves, dialling stops here, which leaves room for those who dial in.
const ENOUGH_PEERS: usize = 40;
/// Connections, counting those still in their handshake.
const MAX_CONNECTIONS: usize = 2 * MAX_PEERS;
const EVENT_QUEUE: usize = 64;

/// Who a peer is, and how it meets others.
pub struct Contacts<'a> {
    pub identity: Handshake,
    pub listen: Option<SocketAddr>,
    /// Each as `HOST:PORT`.
    pub peers: &'a [String],
    pub trackers: &'a [Vec<String>],
    pub is_private: bool,
    /// The bytes that are missing.
    pub left: u64,
}

/// News of peers.
pub enum Found {
    /// From a tracker.
    Tracked(Vec<SocketAddr>),
    /// Of a peer that the user named.
    Given(Vec<SocketAddr>),
    /// A private torrent has changed its tracker, and must not bridge two swarms (BEP 27).
    OtherTracker,
}

struct Connection {
    address: SocketAddr,
    dialled: bool,
    since: Instant,
    /// Present after the handshake.
    outbox: Option<Outbox>,
    task: AbortHandle,
}

pub struct Network {
    pub identity: Handshake,
    pub trackers: Trackers,
    /// The socket, and its address.
    listener: Option<(TcpListener, SocketAddr)>,
    connections: HashMap<PeerId, Connection>,
    next_id: PeerId,
    events: (Events, mpsc::Receiver<(PeerId, Event)>),
    addresses: Addresses,
    found: mpsc::Receiver<Found>,
    lookups: JoinSet<()>,
}

impl Network {
    pub async fn open(contacts: Contacts<'_>) -> anyhow::Result<Self> {
        let mut listener = None;
        if let Some(address) = contacts.listen {
            let bound = TcpListener::bind(address).await;
            let bound = bound.with_context(|| format!("cannot listen on {address}"))?;
            let address = bound.local_addr()?;
            tracing::info!("listening on {address}");
            listener = Some((bound, address));
        }
        let announce = Announce {
            identity: contacts.identity,
            key: rand::random(),
            port: listener.as_ref().map_or(0, |(_, address)| address.port()),
            uploaded: 0,
            downloaded: 0,
            left: contacts.left,
            event: None,
        };
        let (finder, found) = mpsc::channel(4);
        let from = contacts.listen.map(|address| address.ip());
        let follow = |peer: &String| names::follow(peer.clone(), finder.clone());
        Ok(Self {
            identity: contacts.identity,
            trackers: Trackers::start(
                contacts.trackers,
                contacts.is_private,
                from,
                announce,
                &finder,
            ),
            listener,
            connections: HashMap::new(),
            next_id: 0,
            events: mpsc::channel(EVENT_QUEUE),
            addresses: Addresses::default(),
            found,
            lookups: contacts.peers.iter().map(follow).collect(),
        })
    }

    /// Whether there is any way to meet a peer.
    pub fn can_meet(&self) -> bool {
        self.listener.is_some() || self.can_dial()
    }

    pub fn can_dial(&self) -> bool {
        !self.trackers.is_empty() || !self.lookups.is_empty()
    }

    pub fn listening(&self) -> Option<SocketAddr> {
        self.listener.as_ref().map(|&(_, address)| address)
    }

    pub fn address(&self, id: PeerId) -> Option<SocketAddr> {
        self.connections.get(&id).map(|it| it.address)
    }

    /// Tells `endpoint` the next thing that happens, and says whether that was its timeout.
    /// It is safe to cancel.
    pub async fn turn(&mut self, endpoint: &mut impl Endpoint) -> bool {
        let mut events = Vec::new();
        tokio::select! {
            1.. = self.events.1.recv_many(&mut events, EVENT_QUEUE) => {
                events.into_iter().for_each(|(id, event)| self.on_event(id, event, endpoint));
            }
            Some(found) = self.found.recv() => self.on_found(found, endpoint),
            (stream, address) = accept(self.listener.as_ref().map(|(it, _)| it)) => {
                self.on_accepted(stream, address, endpoint);
            }
            () = tokio::time::sleep_until(endpoint.poll_timeout().into()) => {
                endpoint.handle_timeout(Instant::now());
                self.dial(endpoint);
                return true;
            }
        }
        false
    }

    pub fn send(&mut self, id: PeerId, message: Message, endpoint: &mut impl Endpoint) {
        let Some(Connection {
            address,
            outbox: Some(outbox),
            ..
        }) = self.connections.get(&id)
        else {
            return;
        };
        inspect::sent(*address, &message);
        if !outbox.push(message) {
            endpoint.handle_closed(id, Instant::now());
            self.hang_up(id, Ending::NotReading);
        }
    }

    /// Ends a connection that the endpoint has already forgotten.
    pub fn close(&mut self, id: PeerId, reason: Reason) {
        let is_final = matches!(reason, Reason::Banned | Reason::Itself | Reason::BothSeeds);
        if let Some(address) = self.hang_up(id, Ending::Refused(reason))
            && is_final
        {
            self.addresses.remove(address);
        }
    }

    /// Sets what the trackers are told next. They look at the clock only when this is called.
    pub fn report(&self, update: impl FnOnce(&mut Standing)) {
        self.trackers.standing.send_modify(update);
    }

    /// Hangs up, and tells the trackers.
    pub async fn stop(self) {
        self.connections.values().for_each(|it| it.task.abort());
        drop((self.listener, self.lookups));
        self.trackers.stop().await;
    }

    fn on_event(&mut self, id: PeerId, event: Event, endpoint: &mut impl Endpoint) {
        let now = Instant::now();
        let Some(connection) = self.connections.get_mut(&id) else {
            return;
        };
        match event {
            Event::Connected(remote, handshake, outbox) => {
                connection.outbox = Some(outbox);
                // Trackers name the peer to itself.
                if handshake != self.identity {
                    inspect::handshake(remote.address, &handshake);
                }
                endpoint.handle_connected(id, remote, handshake.extensions, now);
            }
            Event::Received(message) => {
                inspect::received(connection.address, &message);
                endpoint.handle_message(id, message, now);
            }
            Event::Sent(message) => endpoint.handle_sent(id, &message, now),
            Event::Closed(error) => {
                endpoint.handle_closed(id, now);
                self.hang_up(id, Ending::Failed(error));
            }
        }
    }

    fn on_found(&mut self, found: Found, endpoint: &mut impl Endpoint) {
        let now = Instant::now();
        match found {
            Found::Tracked(peers) => self.addresses.add(peers, false, now),
            Found::Given(peers) => self.addresses.add(peers, true, now),
            Found::OtherTracker => {
                tracing::info!("the private torrent changes its tracker, and so drops its peers");
                for (id, connection) in self.connections.drain() {
                    connection.task.abort();
                    endpoint.handle_closed(id, now);
                }
                self.addresses.keep_only_given(now);
            }
        }
        self.dial(endpoint);
    }

    fn on_accepted(&mut self, stream: TcpStream, address: SocketAddr, endpoint: &impl Endpoint) {
        let address = SocketAddr::new(address.ip().to_canonical(), address.port());
        if endpoint.is_banned(address) {
            Ending::Refused(Reason::Banned).report(address, false);
        } else if self.connections.len() >= MAX_CONNECTIONS {
            Ending::Crowded.report(address, false);
        } else {
            self.spawn(address, Origin::Accepted(stream));
        }
    }

    fn hang_up(&mut self, id: PeerId, ending: Ending) -> Option<SocketAddr> {
        let connection = self.connections.remove(&id)?;
        let (address, lasted) = (connection.address, connection.since.elapsed());
        connection.task.abort();
        let is_given =
            connection.dialled && self.addresses.put_back(address, lasted, Instant::now());
        ending.report(address, is_given && connection.outbox.is_none());
        Some(address)
    }

    fn dial(&mut self, endpoint: &impl Endpoint) {
        let from = self.listening().map(|address| address.ip());
        let enough = match endpoint.is_starved() {
            true => MAX_PEERS,
            false => ENOUGH_PEERS,
        };
        while self.connections.len() < enough
            && let Some(to) = self.addresses.take(Instant::now())
        {
            match endpoint.is_banned(to) {
                true => self.addresses.remove(to),
                false => self.spawn(to, Origin::Dial { to, from }),
            }
        }
    }

    fn spawn(&mut self, address: SocketAddr, origin: Origin) {
        self.next_id += 1;
        let dialled = matches!(origin, Origin::Dial { .. });
        let events = self.events.0.clone();
        let task = tokio::spawn(connection::run(self.next_id, origin, self.identity, events));
        let connection = Connection {
            address,
            dialled,
            since: Instant::now(),
            outbox: None,
            task: task.abort_handle(),
        };
        self.connections.insert(self.next_id, connection);
    }
}

/// A handshake under a fresh peer ID.
pub fn identity(infohash: [u8; 20]) -> Handshake {
    let mut peer_id = [0; 20].map(|_: u8| rand::thread_rng().sample(Alphanumeric));
    peer_id[..8].copy_from_slice(b"-Sb0200-");
    Handshake {
        infohash,
        peer_id,
        extensions: true,
    }
}

/// The start of a neighbour's row in `status`.
pub fn peer_row(remote: &Remote) -> Row {
    Row::default()
        .with("address", remote.address)
        .with("client", remote.peer_id[..8].escape_ascii().to_string())
        .with("dialled", remote.dialled)
}

async fn accept(listener: Option<&TcpListener>) -> (TcpStream, SocketAddr) {
    let Some(listener) = listener else {
        return std::future::pending().await;
    };
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(error) => complain(
                "cannot_accept",
                format_args!("cannot accept a peer: {error}; raise the limit on open files"),
            ),
        }
        // An immediate retry would spin.
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
