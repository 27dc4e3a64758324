//! Peers joined in memory under a simulated clock, for the swarm's tests and its fuzz target.
//!
//! [`Net`] plays the part of the daemon for each of its [`Node`]s.

mod disk;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use disk::Disk;
use rand::rngs::StdRng;
use rand::{RngCore, SeedableRng};
use secbed_torrent::{Defence, Signatures};
use secbed_torrent_crypto::{SecretKey, Verifier};
use secbed_torrent_protocol::metainfo::{self, File, Info};
use secbed_torrent_protocol::swarm::{
    Config, Endpoint, Job, Outcome, Output, PeerId, Reason, Remote, Swarm, Wary,
};
use secbed_torrent_protocol::wire::Message;
use secbed_torrent_protocol::{Bitfield, Metainfo};
use sha1::{Digest, Sha1};

use crate::attack::Attack;
use crate::{Undefended, open_to};

/// The bytes in a piece: few, since the state machine does not care and the curve is slow.
pub const PIECE: usize = 100;
/// The pieces in the file, unless a test asks for more.
pub const PIECES: usize = 20;
const STEP: Duration = Duration::from_millis(10);

/// How a node behaves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Codes, and checks signatures.
    Secure,
    /// Codes, and checks nothing.
    Undefended,
    /// Checks signatures, but lacks the defences against this attack.
    OpenTo(Attack),
    /// Trades plain pieces only.
    Plain,
    /// Spoils the first byte of all data that it sends.
    Polluter,
    /// Never sends the data that it has promised.
    Staller,
}

/// One peer.
pub struct Node {
    /// Its state machine.
    pub swarm: Swarm,
    kind: Kind,
    /// The connections that it has closed, and why.
    pub closed: Vec<(PeerId, Reason)>,
    /// What it has sent to connections that the test plays itself.
    pub unrouted: Vec<(PeerId, Message)>,
    /// How long its disk takes to make each chunk, one after another.
    pub recode_time: Duration,
    /// Chunks in the making, and when each is ready.
    pub making: VecDeque<(Instant, Outcome)>,
    /// The time that its uplink takes over each message with data. Its connections share it equally.
    pub uplink: Option<Duration>,
    /// Those messages by connection, each with the time that it still needs.
    sending: BTreeMap<PeerId, VecDeque<(Duration, Message)>>,
    disk: Disk,
    verifier: Verifier,
}

/// The nodes and the paths between them.
///
/// A connection's id is the number of the node at its far end.
pub struct Net {
    /// By number, in the order in which they were added.
    pub nodes: Vec<Node>,
    /// The simulated time.
    pub now: Instant,
    torrent: Arc<Metainfo>,
    content: Vec<u8>,
    /// By sender and receiver. Elsewhere messages take no time.
    paths: BTreeMap<(usize, usize), Path>,
}

#[derive(Default)]
struct Path {
    delay: Duration,
    /// The time that each message with data takes.
    pace: Duration,
    /// Whether the sender feels that pace, or a deep buffer hides it.
    pushes_back: bool,
    /// Each with the time at which it arrives.
    control: VecDeque<(Instant, Message)>,
    bulk: VecDeque<(Instant, Message)>,
}

impl Net {
    /// A net without nodes, for a signed file of [`PIECES`] pieces.
    pub fn new(generation_size: usize) -> Self {
        Self::with_pieces(generation_size, PIECES)
    }

    /// The same for a file of any number of pieces.
    pub fn with_pieces(generation_size: usize, pieces: usize) -> Self {
        let mut content = vec![0; PIECE * pieces];
        StdRng::seed_from_u64(1).fill_bytes(&mut content);
        let length = content.len() as u64;
        let mut key = SecretKey::generate(
            Info::layout(length, PIECE, generation_size).expect("the sizes are within the limits"),
        );
        content.chunks(PIECE).for_each(|piece| key.sign_next(piece));
        let info = Info {
            is_private: false,
            files: vec![File {
                path: vec![b"f".to_vec()],
                length,
                kind: metainfo::Kind::Regular,
            }],
            piece_length: PIECE,
            hashes: content
                .chunks(PIECE)
                .map(|piece| Sha1::digest(piece).into())
                .collect(),
            key: Some(Arc::new(key.publish())),
        };
        let torrent =
            Arc::new(Metainfo::parse(&info.to_torrent(&[])).expect("our own torrent parses"));
        Self {
            nodes: Vec::new(),
            now: Instant::now(),
            torrent,
            content,
            paths: BTreeMap::new(),
        }
    }

    /// Adds a node that holds `pieces`, and gives its number.
    pub fn add(&mut self, kind: Kind, pieces: Range<usize>) -> usize {
        let (number, all) = (self.nodes.len(), self.torrent.pieces());
        let (mut have, mut file) = (Bitfield::new(all), vec![vec![0; PIECE]; all]);
        for piece in pieces {
            have.insert(piece);
            file[piece] = self.content[piece * PIECE..][..PIECE].to_vec();
        }
        let config = Config {
            peer_id: remote(number).peer_id,
            coding: kind != Kind::Plain,
            burst: 1,
            seed: number as u64,
            policy: match kind {
                Kind::OpenTo(attack) => open_to(attack),
                _ => &Wary,
            },
        };
        let key = self.torrent.info.key.clone().expect("the file is signed");
        self.nodes.push(Node {
            swarm: Swarm::new(self.torrent.clone(), config, &have, self.now),
            kind,
            closed: Vec::new(),
            unrouted: Vec::new(),
            recode_time: Duration::ZERO,
            making: VecDeque::new(),
            uplink: None,
            sending: BTreeMap::new(),
            disk: Disk::new(self.torrent.clone(), file),
            verifier: match kind {
                Kind::Undefended => Undefended.verifier(key),
                _ => Signatures.verifier(key),
            },
        });
        number
    }

    /// Opens a connection between two nodes.
    pub fn connect(&mut self, a: usize, b: usize) {
        self.attach(a, b);
        self.attach(b, a);
    }

    /// One end of a connection. If there is no node `far`, the test speaks for it.
    pub fn attach(&mut self, node: usize, far: usize) {
        self.nodes[node]
            .swarm
            .handle_connected(far as PeerId, remote(far), true, self.now);
    }

    /// Delays all that `from` sends `to`, and lets its data out of a deep buffer at `pace`.
    pub fn shape(&mut self, from: usize, to: usize, delay: Duration, pace: Duration) {
        let path = self.paths.entry((from, to)).or_default();
        (path.delay, path.pace) = (delay, pace);
    }

    /// Makes `to` read data from `from` at `pace`.
    pub fn throttle(&mut self, from: usize, to: usize, pace: Duration) {
        let path = self.paths.entry((from, to)).or_default();
        (path.pace, path.pushes_back) = (pace, true);
    }

    /// The data messages on a path that was shaped or throttled.
    pub fn in_flight(&self, from: usize, to: usize) -> usize {
        self.paths[&(from, to)].bulk.len()
    }

    /// Connects every pair of nodes.
    pub fn mesh(&mut self) {
        for a in 0..self.nodes.len() {
            (0..a).for_each(|b| self.connect(a, b));
        }
    }

    /// Hands `node` a message from the connection `from`.
    pub fn tell(&mut self, node: usize, from: usize, message: Message) {
        self.nodes[node]
            .swarm
            .handle_message(from as PeerId, message, self.now);
    }

    /// Lets `time` pass, in steps of 10 ms.
    pub fn run(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now < end {
            self.now += STEP;
            self.deliver();
            for number in 0..self.nodes.len() {
                self.transmit(number);
                let Node { swarm, making, .. } = &mut self.nodes[number];
                if let Some((_, outcome)) = making.pop_front_if(|(ready, _)| *ready <= self.now) {
                    swarm.handle_outcome(outcome, self.now);
                }
                if swarm.poll_timeout() <= self.now {
                    swarm.handle_timeout(self.now);
                }
                self.drain(number);
            }
        }
    }

    /// Whether a node is complete and has the file's very bytes.
    pub fn has_file(&self, node: usize) -> bool {
        self.nodes[node].swarm.is_complete() && self.nodes[node].disk.file.concat() == self.content
    }

    /// The numbers of those whom a node has banned.
    pub fn banned_by(&self, node: usize) -> Vec<usize> {
        self.nodes[node]
            .swarm
            .bans()
            .map(|remote| usize::from(remote.peer_id[0]))
            .collect()
    }

    fn deliver(&mut self) {
        let now = self.now;
        for (&(from, to), path) in &mut self.paths {
            for queue in [&mut path.control, &mut path.bulk] {
                while let Some((_, message)) = queue.pop_front_if(|(due, _)| *due <= now) {
                    if path.pushes_back {
                        (self.nodes[from].swarm).handle_sent(to as PeerId, &message, now);
                    }
                    (self.nodes[to].swarm).handle_message(from as PeerId, message, now);
                }
            }
        }
    }

    /// Gives a node's uplink one step's time.
    fn transmit(&mut self, number: usize) {
        let sending = &mut self.nodes[number].sending;
        sending.retain(|_, queue| !queue.is_empty());
        let (share, mut sent) = (STEP / sending.len().max(1) as u32, Vec::new());
        for (&to, queue) in sending {
            queue[0].0 = queue[0].0.saturating_sub(share);
            sent.extend(
                queue
                    .pop_front_if(|(left, _)| left.is_zero())
                    .map(|it| (to, it.1)),
            );
        }
        for (to, message) in sent {
            self.nodes[number].swarm.handle_sent(to, &message, self.now);
            match (to as usize) < self.nodes.len() {
                true => self.tell(to as usize, number, message),
                false => self.nodes[number].unrouted.push((to, message)),
            }
        }
    }

    fn drain(&mut self, number: usize) {
        let (now, count) = (self.now, self.nodes.len() as PeerId);
        while let Some(output) = self.nodes[number].swarm.poll_output() {
            let node = &mut self.nodes[number];
            match output {
                Output::Send(_, message) if message.is_bulk() && node.kind == Kind::Staller => {}
                Output::Send(to, message) if message.is_bulk() && node.uplink.is_some() => {
                    let queue = node.sending.entry(to).or_default();
                    queue.extend(node.uplink.map(|time| (time, message)));
                }
                Output::Send(to, message) if to >= count => {
                    if let Message::Piece(..) = message {
                        node.swarm.handle_sent(to, &message, now);
                    }
                    node.unrouted.push((to, message));
                }
                Output::Send(to, message) => {
                    let path = self.paths.get_mut(&(number, to as usize));
                    if !path.as_ref().is_some_and(|path| path.pushes_back) {
                        node.swarm.handle_sent(to, &message, now);
                    }
                    match path {
                        None => self.tell(to as usize, number, message),
                        Some(path) if message.is_bulk() => {
                            let free = path.bulk.back().map_or(now, |&(due, _)| due);
                            let due = free.max(now + path.delay) + path.pace;
                            path.bulk.push_back((due, message));
                        }
                        Some(path) => path.control.push_back((now + path.delay, message)),
                    }
                }
                Output::Close(far, reason) => {
                    node.closed.push((far, reason));
                    if let Some(far) = self.nodes.get_mut(far as usize) {
                        far.swarm.handle_closed(number as PeerId, now);
                    }
                }
                Output::Job(job @ Job::Recode(..)) if !node.recode_time.is_zero() => {
                    let start = node.making.back().map_or(now, |&(ready, _)| ready);
                    node.making
                        .push_back((start + node.recode_time, node.disk.run(job)));
                }
                Output::Job(job) => {
                    let mut outcome = node.disk.run(job);
                    if let Outcome::Read(_, _, data) | Outcome::Recoded(_, _, Some(data)) =
                        &mut outcome
                        && node.kind == Kind::Polluter
                    {
                        *data = [&[!data[0]], &data[1..]].concat().into();
                    }
                    node.swarm.handle_outcome(outcome, now);
                }
                Output::Judged(_) => {}
                Output::Verify(batch) => node
                    .swarm
                    .handle_outcome(Outcome::Verdict(node.verifier.verify(batch)), now),
            }
        }
    }
}

fn remote(number: usize) -> Remote {
    Remote {
        address: ([192, 0, 2, number as u8], 1).into(),
        peer_id: [number as u8; 20],
        dialled: true,
    }
}
