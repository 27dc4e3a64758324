//! The opening exchange: contact headers, TLS and SESS_INIT. Section numbers are RFC 9174's.

use std::io;
use std::time::Duration;

use secbed_dtn_agent::Neighbour;
use secbed_dtn_protocol::endpoint::parse_node;
use secbed_dtn_protocol::tcpcl::{
    CAN_TLS, Hello, Message, Rejection, Termination, Version, Violation,
};
use secbed_dtn_protocol::{Eid, NodeId, bridge};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::stream::{Stream, Transport};
use super::{Links, Peer};

const KEEPALIVE: u16 = 15;
/// With little waiting in the kernel, acknowledgements are not stuck behind a backlog.
const UNSENT_BYTES: u32 = 8 * 1024;
/// Section 8.10: a tiny Segment MRU would have this node send little but headers.
const SHORTEST_SEGMENT: u64 = 32;

/// The causes that pass by themselves, and that strangers can provoke.
pub const BUSY: &str = "neighbour_busy";
pub const TLS: &str = "tls";

/// Why there is no session, or no more.
pub enum Failure {
    /// The connection broke, as connections do.
    Io(io::Error),
    /// One end would not go on: the kind of cause, and the cause with its remedy.
    Declined(&'static str, String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<Violation> for Failure {
    fn from(violation: Violation) -> Self {
        Self::Declined(
            "violation",
            format!("{violation}. Check the address, and the software there"),
        )
    }
}

impl Failure {
    /// The peer has ended the session for this reason.
    pub fn terminated(reason: u8) -> Self {
        let (cause, why) = match reason {
            _ if reason == Termination::ContactFailure as u8 => (
                "not_accepted",
                "it does not accept this node. If it has another key for this node's name, give it the \
                 output of `secbed-dtn public-key`",
            ),
            _ if reason == Termination::VersionMismatch as u8 => {
                ("version", "it lacks TCPCLv4. Try tcpv3://")
            }
            _ if reason == Termination::Busy as u8 => (BUSY, "it is too busy"),
            _ if reason == Termination::ResourceExhaustion as u8 => {
                (BUSY, "it is out of resources")
            }
            _ => return Self::Io(io::ErrorKind::ConnectionAborted.into()),
        };
        Self::Declined(cause, why.into())
    }
}

/// A connection on which both ends have said who they are.
pub struct Opened {
    pub stream: Stream,
    pub neighbour: Neighbour,
    pub hello: Hello,
    /// Section 4.7: the shorter of the two, and `None` if either is zero.
    pub keepalive: Option<Duration>,
}

impl Links {
    pub(super) async fn greet(
        &self,
        tcp: TcpStream,
        called: Option<&Peer>,
    ) -> Result<Opened, Failure> {
        tcp.set_nodelay(true)?;
        let (socket, name) = (socket2::SockRef::from(&tcp), called.map(|peer| &peer.node));
        socket.set_tcp_user_timeout(Some(self.node.options.patience))?;
        socket.set_tcp_notsent_lowat(UNSENT_BYTES)?;
        match self
            .exchange(tcp, called, self.tls.is_worth_offering(name))
            .await
        {
            Err(Failure::Io(error)) if self.tls.note_failure(name, &error) => {
                let remedy = match called {
                    Some(_) => "The next try is without",
                    None => "Turn TLS off at that end, or call it with --peer",
                };
                let why = format!("TLS failed ({error}). {remedy}");
                Err(Failure::Declined(TLS, why))
            }
            outcome => outcome,
        }
    }

    async fn exchange(
        &self,
        mut tcp: TcpStream,
        called: Option<&Peer>,
        offer_tls: bool,
    ) -> Result<Opened, Failure> {
        let limit = self.node.options.bundle_limit;
        let (version, use_tls) = match self.swap_headers(&mut tcp, called, offer_tls).await? {
            Ok(agreed) => agreed,
            Err((last, failure)) => {
                Stream::new(Box::new(tcp), Version::V4, limit)
                    .close(last)
                    .await;
                return Err(failure);
            }
        };
        let (transport, key, clock): (Box<dyn Transport>, _, _) = if use_tls {
            let (tls, key) = self.tls.handshake(tcp, called.is_some()).await?;
            let clock = self.node.ask(|agent| agent.clock_reading()).await;
            (Box::new(tls), key, Some(clock))
        } else {
            (Box::new(tcp), None, None)
        };
        let mut stream = Stream::new(transport, version, limit);
        if version == Version::V4 {
            stream.send(&self.hello(version, clock)).await?;
        }
        let (node, hello) = match read_hello(&mut stream, called).await? {
            Ok(accepted) => accepted,
            Err((last, failure)) => {
                stream.close(last).await;
                return Err(failure);
            }
        };
        let configured = self
            .node
            .options
            .peers
            .iter()
            .find(|peer| peer.node == node);
        let keepalive = Some(KEEPALIVE.min(hello.keepalive)).filter(|seconds| *seconds > 0);
        let neighbour = Neighbour {
            bundle_version: configured.and_then(|peer| peer.bundle_version),
            node,
            key,
            dialled: called.is_some(),
            version,
            limit: hello.transfer_limit,
            refuses: hello.refuses,
            clock: hello.clock,
        };
        Ok(Opened {
            stream,
            neighbour,
            hello,
            keepalive: keepalive.map(|seconds| Duration::from_secs(seconds.into())),
        })
    }

    /// Section 4.1: the caller sends its contact header first, and the other end waits for it.
    async fn swap_headers(
        &self,
        tcp: &mut TcpStream,
        called: Option<&Peer>,
        offer_tls: bool,
    ) -> io::Result<Step<(Version, bool)>> {
        let header = |version: Version, tls: bool| match version {
            Version::V3 => [
                &version.preamble()[..],
                &version.encode(&self.hello(version, None)),
            ]
            .concat(),
            Version::V4 => [&version.preamble()[..], &[CAN_TLS * u8::from(tls)]].concat(),
        };
        if let Some(peer) = called {
            tcp.write_all(&header(peer.version, offer_tls)).await?;
        }
        let mut preamble = [0; 5];
        tcp.read_exact(&mut preamble).await?;
        let version = match (Version::of(preamble), called) {
            // Section 4.3: the called end answers an unknown version with its header and SESS_TERM.
            (Err(violation @ Violation::Version(_)), None) => {
                tcp.write_all(&header(Version::V4, false)).await?;
                return Ok(Err((violation.answer(), violation.into())));
            }
            (Err(violation), _) => return Ok(Err((None, violation.into()))),
            // Section 4.3: a caller that is answered in another version closes the connection.
            (Ok(version), Some(peer)) if version != peer.version => {
                let why =
                    format!("it speaks TCPCL {version:?}. Use tcpv3:// for V3 and tcp:// for V4");
                return Ok(Err((None, Failure::Declined("version", why))));
            }
            (Ok(version), _) => version,
        };
        // Sections 4.2 and 4.3: other flags are ignored, and TLS is on if both ends offer it.
        let use_tls = version == Version::V4 && tcp.read_u8().await? & CAN_TLS != 0 && offer_tls;
        if called.is_none() {
            tcp.write_all(&header(version, use_tls)).await?;
        }
        Ok(Ok((version, use_tls)))
    }

    fn hello(&self, version: Version, clock: Option<u64>) -> Message {
        let (name, limit) = (
            Eid::from(self.name.clone()),
            self.node.options.bundle_limit as u64,
        );
        Message::Hello(Hello {
            node: match version {
                Version::V3 => bridge::spell(&name),
                Version::V4 => name.to_string(),
            },
            keepalive: KEEPALIVE,
            segment_limit: limit,
            transfer_limit: limit,
            acknowledges: true,
            refuses: true,
            clock,
        })
    }
}

/// What a step of the exchange agreed on, or the last message to send and why it is the last.
type Step<T> = Result<T, (Option<Message>, Failure)>;

async fn read_hello(
    stream: &mut Stream,
    called: Option<&Peer>,
) -> io::Result<Step<(NodeId, Hello)>> {
    let hello = loop {
        match stream.reader.decode() {
            Ok(None) => drop(stream.reader.fill().await?),
            Ok(Some(Message::Hello(hello))) => break hello,
            // Section 6.1: a session can be ended as soon as the contact headers are through.
            Ok(Some(end @ Message::Terminate { reason, .. })) => {
                return Ok(Err((end.reply(), Failure::terminated(reason))));
            }
            Ok(Some(Message::Reject { .. })) => {}
            // Section 5.1.2.
            Ok(Some(early)) => stream.send(&early.rejected(Rejection::Unexpected)).await?,
            Err(violation) => return Ok(Err((violation.answer(), violation.into()))),
        }
    };
    let node = match &hello.node[..] {
        // Section 4.6: a peer may withhold its node ID.
        "" => Ok(NodeId::LocalNode),
        name => parse_node(name),
    };
    let why = match (node, called) {
        (Err(invalid), _) => format!("its node ID is unusable: {invalid}"),
        (Ok(node), Some(peer)) if node != peer.node => {
            format!("it is {:?}, not {}. Correct --peer", hello.node, peer.node)
        }
        // Section 4.7.
        _ if hello.segment_limit < SHORTEST_SEGMENT => {
            format!(
                "it takes segments of only {} bytes. Raise its Segment MRU",
                hello.segment_limit
            )
        }
        (Ok(node), _) => return Ok(Ok((node, hello))),
    };
    let last = Termination::ContactFailure.into();
    Ok(Err((Some(last), Failure::Declined("hello", why))))
}

#[cfg(test)]
mod tests {
    use super::{Hello, Message, SHORTEST_SEGMENT, Stream, Version, read_hello};
    use crate::link::peer::peer;

    #[tokio::test]
    async fn the_node_that_answers_must_be_the_one_that_was_called() {
        let bob = peer("bob=tcp://127.0.0.1:1").unwrap();
        for (name, segment_limit, called, is_taken) in [
            ("dtn://bob/", SHORTEST_SEGMENT, Some(&bob), true),
            ("dtn://bob/", SHORTEST_SEGMENT - 1, Some(&bob), false),
            ("dtn://eve/", 1000, Some(&bob), false),
            ("", 1000, Some(&bob), false),
            ("dtn://eve/", 1000, None, true),
        ] {
            let (near, far) = tokio::io::duplex(1000);
            let [mut near, mut far] =
                [near, far].map(|it| Stream::new(Box::new(it), Version::V4, 99));
            let hello = Message::Hello(Hello {
                node: name.into(),
                keepalive: 0,
                segment_limit,
                transfer_limit: 1000,
                acknowledges: true,
                refuses: true,
                clock: None,
            });
            far.send(&hello).await.unwrap();
            let outcome = read_hello(&mut near, called).await.unwrap();
            assert_eq!(outcome.is_ok(), is_taken, "{name}, {segment_limit}");
        }
    }
}
