//! One TCP connection: the handshake, then messages in both directions.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, ensure};
use bytes::BytesMut;
use nix::sys::socket::SetSockOpt;
use nix::{libc, setsockopt_impl, sockopt_impl};
use secbed_torrent_protocol::swarm::{PeerId, Remote};
use secbed_torrent_protocol::wire::{BLOCK, Handshake, Message};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::mpsc;
use tokio::time::timeout;

const HANDSHAKE_TIME: Duration = Duration::from_secs(15);
const KEEP_ALIVE: Duration = Duration::from_secs(60);
/// A peer that lets this many messages pile up is not reading.
const MAX_QUEUED: usize = 16_384;
/// The bytes that one system call reads or writes: the least for a slow peer, the most for a fast one.
const MIN_TRANSFER: usize = 4 * BLOCK;
const MAX_TRANSFER: usize = 16 * BLOCK;

sockopt_impl!(
    ReceiveLowWater,
    SetOnly,
    libc::SOL_SOCKET,
    libc::SO_RCVLOWAT,
    usize
);

pub enum Event {
    Connected(Remote, Handshake, Outbox),
    Received(Message),
    Sent(Message),
    Closed(anyhow::Error),
}

pub type Events = mpsc::Sender<(PeerId, Event)>;

/// Short messages overtake data, so that an answer does not wait for a chunk to leave.
pub struct Outbox {
    control: mpsc::Sender<Message>,
    bulk: mpsc::Sender<Message>,
}

impl Outbox {
    /// Queues a message, and says whether there was room.
    pub fn push(&self, message: Message) -> bool {
        let queue = if message.is_bulk() {
            &self.bulk
        } else {
            &self.control
        };
        !matches!(
            queue.try_send(message),
            Err(mpsc::error::TrySendError::Full(_))
        )
    }
}

pub enum Origin {
    Accepted(TcpStream),
    Dial {
        to: SocketAddr,
        from: Option<IpAddr>,
    },
}

/// A handshake that is not for this peer.
#[derive(Debug, thiserror::Error)]
pub enum Mismatch {
    #[error("it speaks another protocol")]
    Protocol,
    #[error("it has another torrent")]
    Torrent([u8; 20]),
}

/// The address that the peer listens on, if it can reach `to`, as that is how others know it.
pub fn source(to: SocketAddr, listening: Option<IpAddr>) -> Option<IpAddr> {
    listening.filter(|from| {
        from.is_ipv4() == to.is_ipv4() && from.is_loopback() == to.ip().is_loopback()
    })
}

pub async fn connect(to: SocketAddr, from: Option<IpAddr>) -> io::Result<TcpStream> {
    let socket = if to.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    if let Some(from) = source(to, from) {
        socket.bind((from, 0).into())?;
    }
    socket.connect(to).await
}

/// Runs a connection to its end, which is always reported.
pub async fn run(id: PeerId, origin: Origin, own: Handshake, events: Events) {
    if let Err(error) = exchange_messages(id, origin, own, &events).await {
        // The session is gone if this fails.
        let _ = events.send((id, Event::Closed(error))).await;
    }
}

async fn exchange_messages(
    id: PeerId,
    origin: Origin,
    own: Handshake,
    events: &Events,
) -> anyhow::Result<()> {
    let dialled = matches!(origin, Origin::Dial { .. });
    let (mut stream, theirs) = timeout(HANDSHAKE_TIME, handshake(origin, own))
        .await
        .context("no handshake in time")??;
    let address = stream.peer_addr()?;
    let address = SocketAddr::new(address.ip().to_canonical(), address.port());
    let remote = Remote {
        address,
        peer_id: theirs.peer_id,
        dialled,
    };
    let ((control, control_queue), (bulk, bulk_queue)) =
        (mpsc::channel(MAX_QUEUED), mpsc::channel(MAX_QUEUED));
    report(
        events,
        id,
        Event::Connected(remote, theirs, Outbox { control, bulk }),
    )
    .await?;
    let (reader, writer) = stream.split();
    tokio::try_join!(
        read(id, reader, events),
        write(id, writer, control_queue, bulk_queue, events)
    )
    .map(drop)
}

async fn handshake(origin: Origin, own: Handshake) -> anyhow::Result<(TcpStream, Handshake)> {
    let (mut stream, dialled) = match origin {
        Origin::Accepted(stream) => (stream, false),
        Origin::Dial { to, from } => (connect(to, from).await?, true),
    };
    stream.set_nodelay(true)?;
    // Keep the kernel's send queue short, so that control messages can overtake queued data.
    socket2::SockRef::from(&stream).set_tcp_notsent_lowat(BLOCK as u32)?;
    if dialled {
        stream.write_all(&own.to_bytes()).await?;
    }
    let mut bytes = [0; Handshake::SIZE];
    stream
        .read_exact(&mut bytes)
        .await
        .context("it hung up, and may not have this torrent")?;
    let theirs = Handshake::parse(&bytes).map_err(|_| Mismatch::Protocol)?;
    ensure!(
        theirs.infohash == own.infohash,
        Mismatch::Torrent(theirs.infohash)
    );
    if !dialled {
        stream.write_all(&own.to_bytes()).await?;
    }
    Ok((stream, theirs))
}

async fn read(id: PeerId, mut reader: ReadHalf<'_>, events: &Events) -> anyhow::Result<()> {
    let (mut buffer, mut low_water) = (BytesMut::new(), 1);
    let mut last_read = 0;
    loop {
        while let Some(message) = Message::take(&mut buffer)? {
            report(events, id, Event::Received(message)).await?;
        }
        // On a slow link, waking for every packet of a message costs more than handling it.
        let missing = Message::missing(&buffer).min(BLOCK);
        if std::mem::replace(&mut low_water, missing) != missing {
            ReceiveLowWater.set(reader.as_ref(), &missing)?;
        }
        if buffer.capacity() - buffer.len() < BLOCK / 4 {
            buffer.reserve((2 * last_read).clamp(MIN_TRANSFER, MAX_TRANSFER));
        }
        last_read = reader.read_buf(&mut buffer).await?;
        ensure!(last_read > 0, "it hung up");
    }
}

async fn write(
    id: PeerId,
    mut writer: WriteHalf<'_>,
    mut control: mpsc::Receiver<Message>,
    mut bulk: mpsc::Receiver<Message>,
    events: &Events,
) -> anyhow::Result<()> {
    let (mut buffer, mut batch) = (BytesMut::new(), Vec::new());
    loop {
        let message = tokio::select! {
            biased;
            Some(message) = control.recv() => message,
            Some(message) = bulk.recv() => message,
            () = tokio::time::sleep(KEEP_ALIVE) => Message::KeepAlive,
        };
        message.put(&mut buffer);
        // The swarm reads this far ahead only for a fast peer, which no control message waits long for.
        let is_fast = matches!(message, Message::Piece(..)) && bulk.len() >= MIN_TRANSFER / BLOCK;
        batch.push(message);
        while is_fast
            && buffer.len() < MAX_TRANSFER
            && let Ok(message) = bulk.try_recv()
        {
            message.put(&mut buffer);
            batch.push(message);
        }
        while let Ok(message) = control.try_recv() {
            message.put(&mut buffer);
        }
        writer.write_all_buf(&mut buffer).await?;
        for message in batch.drain(..).filter(Message::is_bulk) {
            report(events, id, Event::Sent(message)).await?;
        }
    }
}

async fn report(events: &Events, id: PeerId, event: Event) -> anyhow::Result<()> {
    events
        .send((id, event))
        .await
        .ok()
        .context("the session has ended")
}
