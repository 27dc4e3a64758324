//! Announcing to a UDP tracker (BEP 15).

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use hyper::Uri;
use rand::seq::IteratorRandom;
use secbed_torrent_protocol::tracker::udp::{Transaction, parse_answer, parse_connection};
use secbed_torrent_protocol::tracker::{Announce, Answer};
use tokio::net::UdpSocket;
use tokio::time::timeout;

use super::look_up;
use crate::network::source;

/// It doubles. BEP 15 starts at 15 s, for which one lost datagram would hold a download up.
const FIRST_RESEND: Duration = Duration::from_secs(3);
/// How long the second address family gets once the first has answered.
const GRACE: Duration = Duration::from_millis(500);
/// Room for the peers that are asked for, in IPv6.
const MAX_REPLY: usize = 4096;

/// Announces by IPv4 and by IPv6, since each tells only of its own peers. It resends until dropped.
pub async fn announce(
    uri: &Uri,
    from: Option<IpAddr>,
    announce: &Announce,
) -> anyhow::Result<Answer> {
    let addresses = look_up(uri, 0).await?;
    let path = uri.path_and_query().map_or("", |it| it.as_str());
    let ask = |is_ipv4: bool| {
        let family = addresses.iter().filter(|it| it.is_ipv4() == is_ipv4);
        let to = family.choose(&mut rand::thread_rng()).copied();
        Box::pin(async move { Some(exchange(to?, from, announce, path).await) })
    };
    let (mut four, mut six) = (ask(true), ask(false));
    let (first, other) = tokio::select! {
        first = &mut four => (first, six),
        first = &mut six => (first, four),
    };
    let Some(Ok(mut answer)) = first else {
        return other.await.or(first).context("its name has no address")?;
    };
    if let Ok(Some(Ok(more))) = timeout(GRACE, other).await {
        answer.peers.extend(more.peers);
    }
    Ok(answer)
}

/// Announces are further apart than a connection ID lasts, so each gets its own.
async fn exchange(
    to: SocketAddr,
    from: Option<IpAddr>,
    announce: &Announce,
    path: &str,
) -> anyhow::Result<Answer> {
    let any = match to {
        SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let socket = UdpSocket::bind((source(to, from).unwrap_or(any), 0)).await?;
    socket.connect(to).await?;
    let connection = parse_connection(&request(&socket, Transaction::connect).await?)?;
    let reply = request(&socket, |it| it.announce(connection, announce, path)).await?;
    Ok(parse_answer(&reply, to.ip().to_canonical().is_ipv4())?)
}

async fn request(
    socket: &UdpSocket,
    write: impl FnOnce(Transaction) -> Vec<u8>,
) -> std::io::Result<Vec<u8>> {
    let transaction = Transaction(rand::random());
    let (datagram, mut wait) = (write(transaction), FIRST_RESEND);
    loop {
        socket.send(&datagram).await?;
        let reply = async {
            let mut reply = Vec::with_capacity(MAX_REPLY);
            while !transaction.is_answered_by(&reply) {
                reply.clear();
                socket.recv_buf(&mut reply).await?;
            }
            Ok(reply)
        };
        match timeout(wait, reply).await {
            Ok(reply) => return reply,
            Err(_) => wait *= 2,
        }
    }
}
