//! LTP over UDP: one socket, and a task for each neighbour.

mod driver;
mod origin;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, ensure};
use secbed_dtn_agent::keys::key_id;
use secbed_dtn_protocol::NodeId;
use secbed_dtn_protocol::ltp::{Datagram, Recipient, Side, Signer, engine_id};
use secbed_runtime::complain;
use tokio::net::UdpSocket;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use self::driver::Driver;
use super::Peer;
use crate::node::Node;

/// The datagrams that wait for one neighbour's task. More are dropped, as a full socket would.
const BACKLOG: usize = 1024;
/// The kernel may grant less.
const SOCKET_BUFFER: usize = 4 << 20;

type Arrival = (SocketAddr, Vec<u8>);

pub struct Engine {
    node: Node,
    name: NodeId,
    own: Recipient,
    signer: Signer,
    socket: UdpSocket,
    peers: Vec<Peer>,
    /// Each peer's index, by its engine ID.
    lanes: HashMap<u64, usize>,
}

impl Engine {
    /// Binds the UDP port of `--listen`, unless no peer uses LTP.
    pub async fn bind(node: &Node) -> anyhow::Result<Option<Arc<Self>>> {
        let mut peers = node.options.peers.clone();
        let found = node.ask(move |agent| {
            peers.retain(|peer| peer.uses_ltp(agent.key_of(&peer.node).is_some()));
            (
                peers,
                agent.keys().node.clone(),
                agent.keys().signer.clone(),
            )
        });
        let (peers, name, key) = found.await;
        if peers.is_empty() {
            return Ok(None);
        }
        let (id, mut lanes) = (engine_id(&name), HashMap::new());
        for (lane, peer) in peers.iter().enumerate() {
            let theirs = engine_id(&peer.node);
            let is_new = theirs != id && lanes.insert(theirs, lane).is_none();
            ensure!(
                is_new,
                "{} is this node, or has two LTP addresses",
                peer.node
            );
        }
        let address = (node.options.listen).context(
            "LTP needs --listen, whose port it takes on UDP, for its neighbours to answer",
        )?;
        let socket = (UdpSocket::bind(address).await)
            .with_context(|| format!("cannot listen for LTP on UDP {address}"))?;
        socket2::SockRef::from(&socket).set_recv_buffer_size(SOCKET_BUFFER)?;
        Ok(Some(Arc::new(Self {
            node: node.clone(),
            own: Recipient {
                engine: id,
                key: Some(key_id(&key.raw_public_key()?)),
            },
            signer: Signer::new(key)?,
            name,
            socket,
            peers,
            lanes,
        })))
    }

    pub fn serves(&self, peer: &Peer) -> bool {
        self.lanes.contains_key(&engine_id(&peer.node))
    }

    pub async fn serve(self: Arc<Self>) {
        let (mut drivers, mut queues) = (JoinSet::new(), Vec::new());
        for lane in 0..self.peers.len() {
            let (queue, arrivals) = mpsc::channel::<Arrival>(BACKLOG);
            drivers.spawn(Driver::new(self.clone(), lane).run(arrivals));
            queues.push(queue);
        }
        let mut buffer = vec![0; usize::from(u16::MAX)];
        loop {
            let Ok((length, from)) = self.socket.recv_from(&mut buffer).await else {
                continue;
            };
            if let Some(lane) = self.lane_of(&buffer[..length], from)
                && queues[lane]
                    .try_send((from, buffer[..length].to_vec()))
                    .is_err()
            {
                complain(
                    "ltp_backlog",
                    format_args!(
                        "dropped a segment from {from}: {BACKLOG} others wait. Lower the rate in its --peer"
                    ),
                );
            }
        }
    }

    /// Which neighbour a datagram says it is from.
    fn lane_of(&self, bytes: &[u8], from: SocketAddr) -> Option<usize> {
        let Some(Datagram { segment, .. }) = Datagram::parse(bytes) else {
            complain(
                "not_ltp",
                format_args!("dropped a datagram from {from}: it is not LTP"),
            );
            return None;
        };
        if segment.content.author() == Side::Receiver {
            return Some((segment.session % self.peers.len() as u64) as usize);
        }
        let lane = self.lanes.get(&segment.originator).copied();
        if lane.is_none() {
            let engine = segment.originator;
            complain(
                "ltp_stranger",
                format_args!(
                    "dropped a segment from {from}: LTP engine {engine} is no neighbour. Name it with \
                     --peer NODE=ltp://HOST:PORT"
                ),
            );
        }
        lane
    }
}
