//! What a [`Swarm`](super::Swarm) asks of its driver, and what it hears back.

use std::net::SocketAddr;
use std::time::Instant;

use bytes::Bytes;
use secbed_torrent_crypto::{Chunk, Decoder, Header, Recipe, Verdict, Verified};

use super::Host;
use crate::Malformed;
use crate::wire::{Block, Message};

/// The driver's number for a connection. It is never used again.
pub type PeerId = u64;

/// This end of every connection, as the driver of the sockets sees it.
pub trait Endpoint {
    /// Takes a connection whose handshake named this torrent.
    fn handle_connected(&mut self, id: PeerId, remote: Remote, extensions: bool, now: Instant);
    /// Takes a message. One that breaks the protocol ends its connection and no more.
    fn handle_message(&mut self, id: PeerId, message: Message, now: Instant);
    /// Notes that a bulk message has gone to the socket.
    fn handle_sent(&mut self, id: PeerId, message: &Message, now: Instant);
    /// Notes that a connection has ended.
    fn handle_closed(&mut self, id: PeerId, now: Instant);
    /// Does what was due by `now`.
    fn handle_timeout(&mut self, now: Instant);
    /// When to call [`Endpoint::handle_timeout`].
    fn poll_timeout(&self) -> Instant;
    /// Whether the neighbours have long failed to send what is missing, so that more are needed.
    fn is_starved(&self) -> bool;
    /// A ban covers a host. On loopback, where many peers share one address, it covers one port.
    fn is_banned(&self, address: SocketAddr) -> bool;
}

/// Who is at the other end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Remote {
    /// The connection's far address.
    pub address: SocketAddr,
    /// The name in its handshake.
    pub peer_id: [u8; 20],
    /// Whether this end opened the connection.
    pub dialled: bool,
}

impl Remote {
    /// On loopback, where many peers share one address, each counts as a host of its own.
    pub(crate) fn host(&self) -> Host {
        let ip = self.address.ip();
        Host::of_address(ip).unwrap_or(Host::Peer(ip, self.peer_id))
    }

    pub(crate) fn is_same_host(&self, other: &Self) -> bool {
        self.host() == other.host()
    }
}

/// Something for the driver to do.
#[derive(Debug)]
pub enum Output {
    /// Send this. When a bulk message has left, call [`Endpoint::handle_sent`].
    Send(PeerId, Message),
    /// Close this connection. The swarm has already forgotten it.
    Close(PeerId, Reason),
    /// Run this after all earlier jobs.
    Job(Job),
    /// Verify these chunks. There is one batch at a time.
    Verify(Vec<(PeerId, Chunk)>),
    /// Tell the user, if it is worth telling.
    Judged(Judgement),
}

/// What was made of data that came, and from whom.
#[derive(Debug)]
pub enum Judgement {
    /// It passed the verifier.
    GoodChunk(SocketAddr, Header),
    /// It, or another from its sender in the same batch, failed.
    BadChunk(SocketAddr, Header),
    /// It lay within what was held, and so was not verified.
    UselessChunk(SocketAddr, Header),
    /// This piece has its hash. It has no sender if it came from several.
    GoodPiece(Option<SocketAddr>, usize),
    /// This one does not.
    BadPiece(Option<SocketAddr>, usize),
    /// This generation decoded to pieces with the wrong hash.
    Ruined(u32),
    /// Whether its copy of the metadata has the link's hash. If not, it is banned.
    Metadata(SocketAddr, bool),
    /// This peer is banned from now on.
    Banned(SocketAddr),
}

/// Why a connection ends.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    /// It broke the protocol.
    #[error("protocol violation: {0}")]
    Violation(#[from] Malformed),
    /// It sent bad data, now or earlier.
    #[error("banned for sending bad data")]
    Banned,
    /// It sent nothing, or not what it owed.
    #[error("silent for too long")]
    Silent,
    /// It is this very peer.
    #[error("a connection to itself")]
    Itself,
    /// There is another connection to it.
    #[error("already connected")]
    Duplicate,
    /// There are too many connections.
    #[error("too many peers")]
    Full,
    /// Neither end needs anything.
    #[error("both ends are seeds")]
    BothSeeds,
}

/// Work on the stored data.
#[derive(Debug)]
pub enum Job {
    /// Read a block for a peer.
    Read(PeerId, Block),
    /// Write a block.
    Write(Block, Bytes),
    /// Compare a piece with its hash.
    Check(usize),
    /// Keep a chunk as this coded row of its generation.
    Keep(usize, Verified),
    /// Make the chunk of a peer's offer.
    Recode(PeerId, u32, Recipe),
    /// Write these pieces of a generation, check their hashes, and drop its coded rows.
    Decode(u32, Vec<usize>, Decoder),
}

/// The result of a [`Job`] or a batch.
#[derive(Debug)]
pub enum Outcome {
    /// The block that a peer asked for.
    Read(PeerId, Block, Bytes),
    /// A block or a chunk is stored.
    Stored,
    /// Whether a piece has its hash.
    Checked(usize, bool),
    /// The data of a peer's offer, unless the rows behind it have been dropped.
    Recoded(PeerId, u32, Option<Bytes>),
    /// Those pieces of a generation that were decoded and have their hashes.
    Decoded(u32, Vec<usize>),
    /// What became of the batch.
    Verdict(Verdict),
}

/// Totals since the start.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stats {
    /// The file's bytes in the pieces that are held.
    pub held: u64,
    /// The file's bytes that the coded rows not yet decoded stand for.
    pub undecoded: u64,
    /// Bytes sent. A chunk counts as one piece.
    pub uploaded: u64,
    /// Bytes received, counted likewise.
    pub downloaded: u64,
    /// Chunks that raised a rank, and blocks that were missing.
    pub useful: u64,
    /// Chunks and blocks that came whole and brought nothing new.
    pub useless: u64,
    /// Chunks dropped in verification, and pieces with the wrong hash.
    pub polluted: u64,
    /// Offers accepted.
    pub accepted: u64,
    /// Offers that would have been useless.
    pub declined: u64,
    /// Generations that decoded to pieces with the wrong hash.
    pub ruined: u64,
    /// Batches verified.
    pub batches: u64,
}
