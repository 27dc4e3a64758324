//! TCP convergence-layer sessions with neighbours: who calls whom, and the opening exchange.

mod session;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use secbed_bundle::endpoint::parse_node;
use secbed_bundle::tcpcl::{Hello, Message, Version};
use secbed_bundle::{Eid, bridge};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use self::session::Session;
use self::stream::Messages;
use crate::node::Node;
use crate::options::Peer;

const MAX_CALLERS: usize = 256;
const MAX_CALLS_AT_ONCE: usize = 16;
const KEEPALIVE: u16 = 15;
/// With little waiting in the kernel, acknowledgements are not stuck behind a backlog.
const UNSENT_BYTES: u32 = 8 * 1024;
/// The opening exchange takes two round trips, and the peer may be busy.
const GREETING_GRACE: Duration = Duration::from_secs(5);

pub async fn serve(node: Node, listener: Option<TcpListener>) -> anyhow::Result<()> {
    let mut tasks = JoinSet::new();
    for peer in &node.options.peers {
        tasks.spawn(keep_calling(node.clone(), peer.clone()));
    }
    let Some(listener) = listener else {
        return std::future::pending().await;
    };
    let seats = Arc::new(Semaphore::new(MAX_CALLERS));
    loop {
        while tasks.try_join_next().is_some() {}
        match (listener.accept().await, seats.clone().try_acquire_owned()) {
            (Ok((stream, _)), Ok(seat)) => {
                let node = node.clone();
                tasks.spawn(async move {
                    converse(node, stream, None).await;
                    drop(seat);
                });
            }
            (Ok((_, address)), Err(_)) => {
                tracing::warn!("{address} is past the limit of {MAX_CALLERS} callers")
            }
            (Err(error), _) => {
                tracing::warn!(%error, "cannot accept a call");
                sleep(node.options.retry).await;
            }
        }
    }
}

/// Starts a new call every `retry`, since TCP's own retries back off past a short contact.
async fn keep_calling(node: Node, peer: Peer) {
    let mut calls = JoinSet::new();
    let mut ticks = tokio::time::interval(node.options.retry);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            Some(call) = calls.join_next() => {
                if let Ok(Ok(Ok(stream))) = call {
                    calls.shutdown().await;
                    converse(node.clone(), stream, Some(&peer)).await;
                }
            }
            _ = ticks.tick() => {
                let name = peer.node.clone();
                if node.ask(move |agent| agent.wants_contact(&name)).await && calls.len() < MAX_CALLS_AT_ONCE {
                    let patience = node.options.patience;
                    calls.spawn(timeout(patience, TcpStream::connect(peer.address.clone())));
                }
            }
        }
    }
}

async fn converse(node: Node, stream: TcpStream, called: Option<&Peer>) {
    let deadline = 2 * node.options.patience + GREETING_GRACE;
    match timeout(deadline, greet(node, stream, called)).await {
        Ok(Ok(session)) => session.run().await,
        Ok(Err(error)) if error.is::<std::io::Error>() => tracing::debug!("no session: {error:#}"),
        Ok(Err(error)) => tracing::warn!("no session: {error:#}"),
        Err(_) => tracing::debug!("no session: the peer is silent"),
    }
}

async fn greet(
    node: Node,
    mut stream: TcpStream,
    called: Option<&Peer>,
) -> anyhow::Result<Session> {
    stream.set_nodelay(true)?;
    let socket = socket2::SockRef::from(&stream);
    socket.set_tcp_user_timeout(Some(node.options.patience))?;
    socket.set_tcp_notsent_lowat(UNSENT_BYTES)?;

    let name = Eid::from(node.ask(|agent| agent.node().clone()).await);
    let limit = node.options.bundle_limit;
    let hello = |version: Version| {
        version.encode(&Message::Hello(Hello {
            node: if version == Version::V3 {
                bridge::spell(&name)
            } else {
                name.to_string()
            },
            keepalive: KEEPALIVE,
            segment_limit: limit as u64,
            transfer_limit: limit as u64,
            acknowledges: true,
            refuses: true,
        }))
    };
    let contact_header = |version: Version| match version {
        Version::V3 => [&version.preamble()[..], &hello(version)].concat(),
        Version::V4 => [&version.preamble()[..], &[0]].concat(),
    };

    if let Some(peer) = called {
        stream.write_all(&contact_header(peer.version)).await?;
    }
    let mut preamble = [0; 5];
    stream.read_exact(&mut preamble).await?;
    let version = Version::of(preamble)?;
    match called {
        None => stream.write_all(&contact_header(version)).await?,
        Some(peer) => ensure!(
            peer.version == version,
            "{} speaks TCPCL {version:?}: use tcpv3:// for V3 and tcp:// for V4",
            peer.address
        ),
    }
    if version == Version::V4 {
        let _offers_tls = stream.read_u8().await?;
        stream.write_all(&hello(version)).await?;
    }

    let (reader, writer) = stream.into_split();
    let mut messages = Messages::new(reader, version, limit);
    let Message::Hello(hello) = messages.next(None).await? else {
        bail!("the peer did not open a session");
    };
    ensure!(hello.segment_limit > 0, "the peer takes no segments");
    let peer = parse_node(&hello.node).context("the peer's node ID")?;
    if let Some(called) = called {
        ensure!(
            called.node == peer,
            "{} is {:?}, not {}",
            called.address,
            hello.node,
            called.node
        );
    }
    Ok(Session {
        keepalive: Some(KEEPALIVE.min(hello.keepalive))
            .filter(|s| *s > 0)
            .map(|s| Duration::from_secs(s.into())),
        node,
        version,
        peer,
        hello,
        messages,
        writer,
    })
}
