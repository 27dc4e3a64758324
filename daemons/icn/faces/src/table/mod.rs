//! The faces of one thread: sending and closing. `dial` opens them, and `turn` has the reading side.

mod dial;
mod queue;
mod turn;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::fd::AsFd;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

pub use self::dial::Port;
use crate::datagram::{Datagrams, Path};
use crate::mmsg::{Headers, Train};
use crate::stream::Stream;
use crate::{
    Address, Endpoint, Event, FAULTS, FaceId, Listener, MAX_FACES, Offload, Peer, count_fault,
};

/// NFD keeps lower numbers for faces of its own.
const FIRST_ID: u64 = 256;
/// The most bytes that wait for one peer that does not read, and for all of them.
const MAX_QUEUE: usize = 4 << 20;
const MAX_QUEUES: usize = 128 << 20;
/// For how long a start waits for host names, so that the first packets find their faces up.
const FIRST_LOOKUPS: Duration = Duration::from_secs(2);

/// Who opened a face, which decides what ends it.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Origin {
    /// The peer. It ends with its connection or, over UDP, after ten silent minutes.
    Peer,
    /// We did. It ends with its connection.
    Once,
    /// We did, and we connect again whenever the connection fails.
    Permanent,
}

/// One peer.
pub struct Face {
    /// The other end. A client of a Unix socket has the socket's own path.
    pub remote: Endpoint,
    /// The listener whose address it uses, as [`Faces::listen`] numbered it.
    pub listener: Option<u64>,
    /// Who opened it.
    pub origin: Origin,
    /// The size of all packets that came.
    pub received_bytes: u64,
    /// The size of all packets that were queued.
    pub sent_bytes: u64,
    last_heard: Instant,
    link: Link,
    /// The socket that it sends from, if [`Faces::backlog`] gave it one apart from its listener.
    sender: Option<u64>,
    port: Port,
    peer: Option<Peer>,
}

impl Face {
    /// Whom it follows, if [`Faces::reach`] opened it.
    pub fn peer(&self) -> Option<&Peer> {
        self.peer.as_ref()
    }

    /// Whether it has an address to send to and, over a stream, a connection.
    pub fn is_up(&self) -> bool {
        match &self.link {
            Link::Datagram { .. } => true,
            Link::Stream(stream) => !stream.is_connecting,
            Link::Down => false,
        }
    }
}

enum Link {
    Datagram { socket: u64, path: Path },
    Stream(Stream),
    Down,
}

/// Every socket of one thread.
///
/// Each turn calls [`Faces::wait`], then [`Faces::receive`] until it returns `false`. What is sent
/// meanwhile leaves in batches, at the latest when the next wait begins.
pub struct Faces {
    epoll: Epoll,
    ready: Vec<EpollEvent>,
    /// Faces and sockets draw on one series of numbers, which also identify them to epoll.
    next_id: u64,
    faces: BTreeMap<FaceId, Face>,
    acceptors: BTreeMap<u64, Listener>,
    datagrams: BTreeMap<u64, Datagrams>,
    headers: Headers,
    arrived: Vec<Train>,
    offload: Offload,
    unflushed: BTreeSet<u64>,
    changes: Vec<(FaceId, Event<'static>)>,
    queued_bytes: usize,
    now: Instant,
    next_sweep: Instant,
    first_lookups_due: Instant,
}

impl Faces {
    /// An empty table, with the offload that [the environment](Offload::VARIABLE) chooses.
    pub fn new() -> io::Result<Self> {
        Self::with_offload(Offload::from_env()?)
    }

    /// An empty table. This also raises the process's limit on open files as far as it may.
    pub fn with_offload(offload: Offload) -> io::Result<Self> {
        let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
        setrlimit(Resource::RLIMIT_NOFILE, most, most)?;
        LazyLock::force(&FAULTS);
        Ok(Self {
            epoll: Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?,
            ready: Vec::new(),
            next_id: FIRST_ID,
            faces: BTreeMap::new(),
            acceptors: BTreeMap::new(),
            datagrams: BTreeMap::new(),
            headers: Headers::default(),
            arrived: Vec::new(),
            offload,
            unflushed: BTreeSet::new(),
            changes: Vec::new(),
            queued_bytes: 0,
            now: Instant::now(),
            next_sweep: Instant::now(),
            first_lookups_due: Instant::now() + FIRST_LOOKUPS,
        })
    }

    /// Lets peers open faces on `listener`, and gives the number that those faces will show.
    pub fn listen(&mut self, listener: Listener) -> io::Result<u64> {
        self.add_socket(listener, true)
    }

    /// Ends each [`Self::wait`] while `input` has something to read, until it is closed.
    pub fn wake_on(&mut self, input: impl AsFd) -> io::Result<()> {
        let event = EpollEvent::new(EpollFlags::EPOLLIN, self.new_id());
        Ok(self.epoll.add(input, event)?)
    }

    /// Every listener with its number.
    pub fn listeners(&self) -> impl Iterator<Item = (u64, &Endpoint)> {
        let open = self.datagrams.iter().filter(|(_, socket)| socket.is_open);
        let all = (self.acceptors.iter()).chain(open.map(|(id, socket)| (id, &socket.listener)));
        all.map(|(id, listener)| (*id, &listener.endpoint))
    }

    /// One face.
    pub fn get(&self, id: FaceId) -> Option<&Face> {
        self.faces.get(&id)
    }

    /// One face, to change its origin.
    pub fn get_mut(&mut self, id: FaceId) -> Option<&mut Face> {
        self.faces.get_mut(&id)
    }

    /// Whether the face exists and [stays on this host](Address::is_local).
    pub fn is_local(&self, id: FaceId) -> bool {
        self.get(id)
            .is_some_and(|face| face.remote.address.is_local())
    }

    /// Every face, oldest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (FaceId, &Face)> {
        self.faces.iter().map(|(id, face)| (*id, face))
    }

    /// The face that leads to `remote`, if there is one.
    pub fn find(&self, remote: &Endpoint) -> Option<FaceId> {
        let mut faces = self.iter();
        faces.find_map(|(id, face)| (face.remote == *remote).then_some(id))
    }

    /// Queues a packet, or drops and counts it if the face has no room.
    pub fn send(&mut self, id: FaceId, packet: &[u8]) {
        self.send_with(id, |out| out.extend_from_slice(packet));
    }

    /// Queues the packet that `write` appends, which saves a copy. It may append nothing.
    pub fn send_with(&mut self, id: FaceId, write: impl FnOnce(&mut Vec<u8>)) {
        let Some(face) = self.faces.get_mut(&id) else {
            return count_fault("send_failed");
        };
        match &mut face.link {
            Link::Datagram { socket, path } => {
                let socket = face.sender.as_ref().unwrap_or(socket);
                let Some(datagrams) = self.datagrams.get_mut(socket) else {
                    return;
                };
                if datagrams.outbox.is_empty() {
                    self.unflushed.insert(*socket);
                }
                face.sent_bytes += datagrams.outbox.push(*path, write) as u64;
                if datagrams.outbox.is_full() {
                    datagrams.flush(&mut self.headers);
                }
            }
            Link::Stream(stream) => {
                let before = stream.outgoing.len();
                // Peers that keep up are served even when stalled ones have used up the total.
                if before >= MAX_QUEUE || stream.is_blocked && self.queued_bytes >= MAX_QUEUES {
                    return count_fault("queue_full");
                }
                write(&mut stream.outgoing);
                face.sent_bytes += (stream.outgoing.len() - before) as u64;
                self.queued_bytes += stream.outgoing.len() - before;
                if before == 0 && !stream.is_blocked {
                    self.unflushed.insert(id);
                }
            }
            Link::Down => count_fault("send_failed"),
        }
    }

    /// Removes a face. [`Event::Closed`] follows.
    pub fn close(&mut self, id: FaceId) {
        self.unlink(id);
        if self.faces.remove(&id).is_some() {
            self.changes.push((id, Event::Closed));
        }
    }

    /// Takes a face's socket away, and leaves it down.
    fn unlink(&mut self, id: FaceId) {
        let Some(face) = self.faces.get_mut(&id) else {
            return;
        };
        if let Some(sender) = face.sender.take() {
            self.datagrams.remove(&sender);
        }
        match std::mem::replace(&mut face.link, Link::Down) {
            Link::Datagram { socket, .. } if face.listener.is_none() => {
                self.datagrams.remove(&socket);
            }
            Link::Datagram { socket, path } => {
                self.datagrams
                    .entry(socket)
                    .and_modify(|shared| match face.port {
                        // We opened it, so it may also stand under the addresses where it was heard.
                        Port::Listener => shared.peers.retain(|_, owner| *owner != id),
                        Port::Own => _ = shared.peers.remove(&path),
                    });
            }
            Link::Stream(stream) => self.queued_bytes -= stream.outgoing.len(),
            Link::Down => {}
        }
    }

    /// When the table is full, closes the quietest remote peers of the listener that has most, so
    /// that a flood of new addresses displaces its own and shuts nobody out.
    fn make_room(&mut self) -> io::Result<()> {
        if self.faces.len() >= MAX_FACES {
            let mut peers: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for (id, face) in self.iter() {
                if face.origin == Origin::Peer && !face.remote.address.is_local() {
                    peers
                        .entry(face.listener)
                        .or_default()
                        .push((face.last_heard, id));
                }
            }
            let mut crowd = peers.into_values().max_by_key(Vec::len).unwrap_or_default();
            crowd.sort_unstable();
            // Many at once, to spread the cost of the search.
            for &(_, id) in &crowd[..crowd.len().div_ceil(8)] {
                count_fault("too_many_faces");
                self.close(id);
            }
        }
        if self.faces.len() < MAX_FACES {
            return Ok(());
        }
        count_fault("too_many_faces");
        Err(io::Error::other(format!("there are {MAX_FACES} faces")))
    }

    fn new_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id - 1
    }

    fn add_socket(&mut self, listener: Listener, is_open: bool) -> io::Result<u64> {
        let id = self.new_id();
        let event = EpollEvent::new(EpollFlags::EPOLLIN, id);
        self.epoll.add(&*listener.socket, event)?;
        if matches!(listener.endpoint.address, Address::Udp(_)) {
            self.datagrams
                .insert(id, Datagrams::new(listener, is_open, self.offload));
        } else {
            self.acceptors.insert(id, listener);
        }
        Ok(id)
    }

    fn add_face(
        &mut self,
        remote: Endpoint,
        listener: Option<u64>,
        origin: Origin,
        link: Link,
    ) -> FaceId {
        let id = self.new_id();
        if let Link::Datagram { socket, path } = &link
            && let Some(socket) = self.datagrams.get_mut(socket)
        {
            socket.peers.insert(*path, id);
        }
        let face = Face {
            remote,
            listener,
            origin,
            received_bytes: 0,
            sent_bytes: 0,
            last_heard: self.now,
            link,
            sender: None,
            port: Port::Own,
            peer: None,
        };
        self.faces.insert(id, face);
        self.changes.push((id, Event::Opened));
        id
    }
}
