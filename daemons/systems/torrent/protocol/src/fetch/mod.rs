//! Fetching a magnet link's metadata from peers (BEP 9), as a state machine that is given time.
//!
//! Only the whole has a hash. So each copy comes from one peer, who alone is to blame for it, and a
//! few copies are fetched side by side.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use crate::bencode::require;
use crate::swarm::{
    Bans, Endpoint, Judgement, MAX_FROM_HOST, MAX_PEERS, Output, PeerId, Reason, Remote, SILENCE,
    Swarm, TICK,
};
use crate::wire::{BLOCK, Extensions, METADATA_ID, Message, Metadata};
use crate::{Magnet, Malformed};

/// The most bytes of metadata. That of a coded torrent of 128 GiB has 7 MiB.
pub const MAX_METADATA: usize = 32 << 20;
const COPIES: usize = 3;
/// Requests outstanding at a peer. Transmission rejects those past 64.
const WINDOW: usize = 16;
/// How long a peer may keep another waiting. It doubles each time, so that a slow one finishes too.
const FIRST_TURN: Duration = Duration::from_secs(5);
const AFTER_REJECT: Duration = Duration::from_secs(10);
/// A peer with more announcements than this is dropped, and says them in a bitfield next time.
const MAX_HAVES: usize = 16_384;

/// After each `handle_*` call, drain [`Fetch::poll_output`] and look at [`Fetch::metadata`].
pub struct Fetch {
    magnet: Magnet,
    peer_id: [u8; 20],
    next_tick: Instant,
    peers: BTreeMap<PeerId, Peer>,
    outputs: VecDeque<Output>,
    bans: Bans,
    metadata: Option<Vec<u8>>,
}

struct Peer {
    remote: Remote,
    heard_at: Instant,
    said: Said,
    copy: Option<Copy>,
    /// Its place in the queue for a turn, which may lie ahead.
    waits_since: Instant,
    turn: Duration,
}

/// What the swarm must know of a connection that it takes over.
#[derive(Default)]
struct Said {
    speaks_extensions: bool,
    extensions: Extensions,
    bitfield: Option<Vec<u8>>,
    haves: Vec<u32>,
    unchoked: bool,
    interested: bool,
}

struct Copy {
    size: usize,
    since: Instant,
    requested: usize,
    pieces: BTreeMap<usize, Vec<u8>>,
}

impl Fetch {
    /// A peer that knows only the link.
    pub fn new(magnet: Magnet, peer_id: [u8; 20], now: Instant) -> Self {
        Self {
            magnet,
            peer_id,
            next_tick: now + TICK,
            peers: BTreeMap::new(),
            outputs: VecDeque::new(),
            bans: Bans::default(),
            metadata: None,
        }
    }

    /// The next thing to do. It is never a job or a batch.
    pub fn poll_output(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    /// The metadata, once a copy has the link's hash.
    pub fn metadata(&self) -> Option<&[u8]> {
        self.metadata.as_deref()
    }

    /// The bytes that have come of the fullest copy.
    pub fn received(&self) -> usize {
        let copies = self.peers.values().filter_map(|peer| peer.copy.as_ref());
        copies.map(|it| it.pieces.len() * BLOCK).max().unwrap_or(0)
    }

    /// Each neighbour, with the size of the metadata that it offers.
    pub fn neighbours(&self) -> impl Iterator<Item = (Remote, Option<usize>)> {
        self.peers.values().map(|peer| (peer.remote, peer.offer()))
    }

    /// The peers that sent false metadata.
    pub fn bans(&self) -> impl Iterator<Item = &Remote> {
        self.bans.iter()
    }

    /// Gives the connections and the bans to the torrent's swarm.
    pub fn hand_over(self, swarm: &mut Swarm, now: Instant) {
        swarm.inherit(self.bans);
        for (id, Peer { remote, said, .. }) in self.peers {
            swarm.handle_connected(id, remote, said.speaks_extensions, now);
            let bitfield = said.bitfield.map(|bits| Message::Bitfield(bits.into()));
            let states = [
                Message::Extensions(said.extensions),
                Message::Interested(said.interested),
                Message::Choke(!said.unchoked),
            ];
            let haves = said.haves.into_iter().map(Message::Have);
            for message in bitfield.into_iter().chain(haves).chain(states) {
                swarm.handle_message(id, message, now);
            }
        }
    }

    fn dispatch(&mut self, id: PeerId, message: Message, now: Instant) -> Result<(), Malformed> {
        let Some(peer) = self.peers.get_mut(&id) else {
            return Ok(());
        };
        peer.heard_at = now;
        match message {
            Message::Choke(choked) => peer.said.unchoked = !choked,
            Message::Interested(interested) => peer.said.interested = interested,
            Message::Bitfield(bits) => peer.said.bitfield = Some(bits.to_vec()),
            Message::Have(piece) => {
                require!(
                    peer.said.haves.len() < MAX_HAVES,
                    "over {MAX_HAVES} pieces announced one by one"
                );
                peer.said.haves.push(piece);
            }
            Message::Extensions(new) => {
                let size = new.metadata_size.unwrap_or(0);
                require!(
                    size <= MAX_METADATA,
                    "metadata of {size} bytes, past the limit of {MAX_METADATA}, for which a torrent file is needed"
                );
                // A later handshake names only what has changed (BEP 10).
                let old = peer.said.extensions;
                peer.said.extensions = Extensions {
                    coded: new.coded.or(old.coded),
                    metadata: new.metadata.or(old.metadata),
                    metadata_size: new.metadata_size.or(old.metadata_size),
                    requests: new.requests.or(old.requests),
                };
            }
            Message::Metadata(_, Metadata::Request(piece)) => {
                self.send(id, Metadata::Reject(piece))
            }
            Message::Metadata(_, Metadata::Reject(_)) if peer.copy.is_some() => {
                (peer.copy, peer.waits_since) = (None, now + AFTER_REJECT);
            }
            Message::Metadata(_, Metadata::Data { piece, data, .. }) => {
                self.on_data(id, piece as usize, &data)?
            }
            _ => {}
        }
        Ok(())
    }

    fn on_data(&mut self, id: PeerId, piece: usize, data: &[u8]) -> Result<(), Malformed> {
        // What was asked for in an earlier turn may still come.
        let Some(peer) = self.peers.get_mut(&id) else {
            return Ok(());
        };
        let Some(copy) = peer.copy.as_mut().filter(|copy| piece < copy.requested) else {
            return Ok(());
        };
        require!(
            data.len() == (copy.size - piece * BLOCK).min(BLOCK),
            "piece {piece} of the metadata has {} bytes",
            data.len()
        );
        copy.pieces.insert(piece, data.to_vec());
        if copy.pieces.len() < copy.size.div_ceil(BLOCK) {
            self.request(id);
            return Ok(());
        }
        let whole = Vec::from_iter(std::mem::take(&mut copy.pieces).into_values()).concat();
        let remote = peer.remote;
        peer.copy = None;
        let is_good = self.magnet.matches(&whole);
        let judgement = Judgement::Metadata(remote.address, is_good);
        self.outputs.push_back(Output::Judged(judgement));
        if is_good {
            self.metadata = Some(whole);
        } else {
            self.bans.add(remote, remote.host());
            self.close_where(Reason::Banned, |peer| peer.remote.is_same_host(&remote));
        }
        Ok(())
    }

    /// Gives turns to those who have waited longest, in a free place or that of a peer whose turn is over.
    fn give_turns(&mut self, now: Instant) {
        while self.metadata.is_none()
            && let Some((_, id, size)) = (self.peers.iter())
                .filter(|(_, peer)| peer.copy.is_none() && peer.waits_since <= now)
                .filter_map(|(&id, peer)| Some((peer.waits_since, id, peer.offer()?)))
                .min()
        {
            let busy = self.peers.values_mut().filter(|peer| peer.copy.is_some());
            let busy: Vec<&mut Peer> = busy.collect();
            if busy.len() >= COPIES {
                let over = busy.into_iter().filter_map(|peer| {
                    let copy = peer
                        .copy
                        .as_ref()
                        .filter(|it| now - it.since >= peer.turn)?;
                    Some((copy.pieces.len() * BLOCK * 100 / copy.size, peer))
                });
                let Some((_, slowest)) = over.min_by_key(|&(percent, _)| percent) else {
                    return;
                };
                (slowest.copy, slowest.waits_since) = (None, now + TICK);
                slowest.turn *= 2;
            }
            self.peers.entry(id).and_modify(|peer| {
                peer.copy = Some(Copy {
                    size,
                    since: now,
                    requested: 0,
                    pieces: BTreeMap::new(),
                });
            });
            self.request(id);
        }
    }

    fn request(&mut self, id: PeerId) {
        let Some(copy) = self.peers.get_mut(&id).and_then(|peer| peer.copy.as_mut()) else {
            return;
        };
        let end = (copy.pieces.len() + WINDOW).min(copy.size.div_ceil(BLOCK));
        for piece in std::mem::replace(&mut copy.requested, end)..end {
            self.send(id, Metadata::Request(piece as u32));
        }
    }

    fn send(&mut self, id: PeerId, message: Metadata) {
        let number = self
            .peers
            .get(&id)
            .and_then(|it| it.said.extensions.metadata);
        let output = number.map(|number| Output::Send(id, Message::Metadata(number, message)));
        self.outputs.extend(output);
    }

    fn close_where(&mut self, reason: Reason, is_due: impl Fn(&Peer) -> bool) {
        let closed = self.peers.extract_if(.., |_, peer| is_due(peer));
        (self.outputs).extend(closed.map(|(id, _)| Output::Close(id, reason.clone())));
    }
}

impl Endpoint for Fetch {
    fn handle_connected(&mut self, id: PeerId, remote: Remote, extensions: bool, now: Instant) {
        let from_host = self
            .peers
            .values()
            .filter(|it| it.remote.is_same_host(&remote));
        let refusal = if remote.peer_id == self.peer_id {
            Some(Reason::Itself)
        } else if self.bans.covers(&remote) {
            Some(Reason::Banned)
        } else {
            (self.peers.len() >= MAX_PEERS || from_host.count() >= MAX_FROM_HOST)
                .then_some(Reason::Full)
        };
        if let Some(reason) = refusal {
            return self.outputs.push_back(Output::Close(id, reason));
        }
        let peer = Peer {
            remote,
            heard_at: now,
            said: Said {
                speaks_extensions: extensions,
                ..Said::default()
            },
            copy: None,
            waits_since: now,
            turn: FIRST_TURN,
        };
        self.peers.insert(id, peer);
        let ours = Message::Extensions(Extensions {
            metadata: Some(METADATA_ID),
            ..Extensions::default()
        });
        self.outputs
            .extend(extensions.then_some(Output::Send(id, ours)));
    }

    fn handle_message(&mut self, id: PeerId, message: Message, now: Instant) {
        if let Err(fault) = self.dispatch(id, message, now) {
            self.peers.remove(&id);
            self.outputs.push_back(Output::Close(id, fault.into()));
        }
        self.give_turns(now);
    }

    fn handle_sent(&mut self, _: PeerId, _: &Message, _: Instant) {}

    fn handle_closed(&mut self, id: PeerId, now: Instant) {
        self.peers.remove(&id);
        self.give_turns(now);
    }

    fn handle_timeout(&mut self, now: Instant) {
        self.next_tick = now + TICK;
        self.close_where(Reason::Silent, |peer| now - peer.heard_at > SILENCE);
        self.give_turns(now);
    }

    fn poll_timeout(&self) -> Instant {
        self.next_tick
    }

    fn is_starved(&self) -> bool {
        self.received() == 0
    }

    fn is_banned(&self, address: SocketAddr) -> bool {
        self.bans.covers_address(address)
    }
}

impl Peer {
    fn offer(&self) -> Option<usize> {
        let extensions = self.said.extensions;
        extensions
            .metadata
            .and(extensions.metadata_size)
            .filter(|&size| size > 0)
    }
}
