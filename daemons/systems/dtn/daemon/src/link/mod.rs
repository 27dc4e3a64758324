//! TCP convergence-layer sessions with neighbours: who calls whom, and how many may. `ltp` reaches
//! the neighbours that TCP cannot.

mod greeting;
mod ltp;
mod pace;
mod peer;
mod seats;
mod session;
mod stream;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use secbed_dtn_protocol::NodeId;
use secbed_runtime::{complain, lock};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use self::greeting::Failure;
pub use self::peer::{Peer, peer};
use self::seats::Seats;
use self::tls::Tls;
use crate::dialler::Dialler;
use crate::node::Node;

/// The opening exchange takes three round trips, and the peer may be busy.
const GREETING_GRACE: Duration = Duration::from_secs(5);
/// How long a node that is stopping waits for its sessions to end.
const FAREWELL: Duration = Duration::from_secs(1);
/// RFC 9174, section 4.1: calls that fail back off, to no more than a minute.
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
const MAX_DOUBLINGS: u32 = 4;

/// Why a call to a neighbour gave no session.
#[derive(Clone)]
pub enum Call {
    /// It is out of reach or busy, as a DTN's neighbours often are.
    Failed(String),
    /// It answers, and one end will not have the other until an operator acts.
    Mismatched(String),
}

pub struct Links {
    node: Node,
    name: NodeId,
    tls: Tls,
    seats: Seats,
    ltp: Option<Arc<ltp::Engine>>,
}

impl Links {
    pub async fn new(node: Node) -> anyhow::Result<Arc<Self>> {
        let own = node.ask(|agent| (agent.keys().node.clone(), agent.keys().signer.clone()));
        let (name, signer) = own.await;
        Ok(Arc::new(Self {
            tls: Tls::new(&name, &signer)?,
            seats: Seats::default(),
            ltp: ltp::Engine::bind(&node).await?,
            node,
            name,
        }))
    }

    /// Sessions are tasks of their own, so that they outlast this and can say goodbye.
    pub async fn serve(self: Arc<Self>, listener: Option<TcpListener>) -> anyhow::Result<()> {
        let mut callers = JoinSet::new();
        for peer in &self.node.options.peers {
            if !self.ltp.as_ref().is_some_and(|engine| engine.serves(peer)) {
                callers.spawn(self.clone().keep_calling(peer.clone()));
            }
        }
        if let Some(engine) = &self.ltp {
            callers.spawn(engine.clone().serve());
        }
        let Some(listener) = listener else {
            return std::future::pending().await;
        };
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(tokio::spawn(self.clone().converse(stream, None))),
                Err(error) => {
                    complain("accept", format_args!("cannot accept a call: {error}"));
                    sleep(self.node.options.retry).await;
                }
            }
        }
    }

    pub async fn close(&self) {
        let _ = timeout(FAREWELL, self.seats.clear()).await;
    }

    /// Only a peer that answers and then declines is called less often.
    async fn keep_calling(self: Arc<Self>, peer: Peer) {
        let (node, retry) = (self.node.clone(), self.node.options.retry);
        let mut dialler = Dialler::new(node, &self.name, peer.node.clone(), peer.address.clone());
        let (mut declined, mut is_reported) = (0, false);
        loop {
            match dialler.next().await {
                Ok(stream) => {
                    let session = tokio::spawn(self.clone().converse(stream, Some(peer.clone())));
                    declined = if let Ok(false) = session.await {
                        declined + 1
                    } else {
                        0
                    };
                    if declined > 1 {
                        let doublings = MAX_DOUBLINGS.min(declined - 1);
                        sleep((retry * (1 << doublings)).min(LONGEST_BACKOFF)).await;
                    }
                }
                Err(error) => {
                    if !std::mem::replace(&mut is_reported, true) {
                        let Peer { node, address, .. } = &peer;
                        tracing::info!(
                            "cannot reach {node} at {address} yet ({error}); its bundles wait"
                        );
                    }
                    // A mismatch is not mended by the link's going down.
                    (lock(&self.node.failed_calls).entry(peer.node.clone()))
                        .or_insert_with(|| Call::Failed(error.to_string()));
                }
            }
        }
    }

    /// Holds a session to its end. False if one end declined it.
    async fn converse(self: Arc<Self>, stream: TcpStream, called: Option<Peer>) -> bool {
        let address = stream.peer_addr().map(|address| address.to_string());
        let (address, seat) = (
            address.unwrap_or_default(),
            self.seats.take(called.is_some()),
        );
        let deadline = 3 * self.node.options.patience + GREETING_GRACE;
        let greeting = tokio::select! {
            greeting = timeout(deadline, self.greet(stream, called.as_ref())) => greeting,
            _ = seat.dismissed() => return true,
        };
        let failure = match greeting {
            Ok(Ok(opened)) => match session::run(&self.node, opened, &seat).await {
                Ok(()) => return true,
                Err(failure) => failure,
            },
            Ok(Err(failure)) => failure,
            Err(elapsed) => Failure::Io(elapsed.into()),
        };
        match failure {
            Failure::Io(error) => tracing::debug!("the session with {address} is over: {error}"),
            Failure::Declined(cause, why) => {
                complain(cause, format_args!("no session with {address}: {why}"));
                let call = match cause {
                    greeting::BUSY | greeting::TLS => Call::Failed(why),
                    _ => Call::Mismatched(why),
                };
                lock(&self.node.failed_calls).extend(called.map(|peer| (peer.node, call)));
                return false;
            }
        }
        true
    }
}
