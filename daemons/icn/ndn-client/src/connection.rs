//! The socket: reading, writing and connecting again.

use std::convert::Infallible;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use secbed_ndn::{Data, Frame, Interest, LinkFields, MAX_PACKET_SIZE, Packet, tlv};
use secbed_runtime::complain;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::{ReadHalf, WriteHalf};
use tokio::sync::{Notify, mpsc};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};
use tracing::{debug, info};

use crate::demux::{Demux, Ticket};
use crate::{Error, MAX_OUTGOING};

const RETRY_INTERVAL: Duration = Duration::from_millis(50);
const SEND_PATIENCE: Duration = Duration::from_secs(1);
const READ_SIZE: usize = 64 * 1024;
const WRITE_BATCH: usize = 64;

pub struct Connection {
    demux: Mutex<Demux>,
    outgoing: mpsc::Sender<Bytes>,
    /// The signature time of the last command. It is held while a command runs.
    pub last_command: tokio::sync::Mutex<u64>,
    pub disconnected: Notify,
    pub path: PathBuf,
    /// Whether the forwarder is there, and has taken every registration.
    pub is_up: AtomicBool,
}

impl Connection {
    /// Connects, and starts the task that serves the socket.
    pub async fn open(path: &Path, patience: Duration) -> Result<(Arc<Self>, AbortHandle), Error> {
        let path = path.to_owned();
        let start = Instant::now();
        let stream = loop {
            match UnixStream::connect(&path).await {
                Ok(stream) => break stream,
                Err(_) if start.elapsed() < patience => sleep(RETRY_INTERVAL).await,
                Err(cause) => return Err(Error::Connect { path, cause }),
            }
        };
        let (outgoing, queue) = mpsc::channel(MAX_OUTGOING);
        let connection = Arc::new(Self {
            demux: Mutex::default(),
            outgoing,
            last_command: tokio::sync::Mutex::default(),
            disconnected: Notify::new(),
            path,
            is_up: true.into(),
        });
        let task = tokio::spawn(Arc::clone(&connection).serve(stream, queue));
        Ok((connection, task.abort_handle()))
    }

    pub fn demux(&self) -> MutexGuard<'_, Demux> {
        self.demux.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn express(&self, interest: &Interest) -> Result<Data, Error> {
        Ok(self.express_with(interest, LinkFields::default()).await?.0)
    }

    pub async fn express_with(
        &self,
        interest: &Interest,
        fields: LinkFields,
    ) -> Result<(Data, LinkFields), Error> {
        let wire = encode(interest, fields)?;
        let lifetime = interest.lifetime.unwrap_or(Interest::DEFAULT_LIFETIME);
        let (ticket, outcome) = self.demux().expect(interest.clone())?;
        let _forget = Forget(self, ticket);
        let exchange = async {
            self.outgoing.send(wire).await.ok()?;
            outcome.await.ok()
        };
        let outcome = timeout(lifetime, exchange).await.or(Err(Error::Timeout))?;
        outcome.unwrap_or(Err(Error::Disconnected))
    }

    pub async fn send(&self, wire: Bytes) -> Result<(), Error> {
        // NFD would close the face, and with it every route.
        if wire.len() > MAX_PACKET_SIZE {
            return Err(secbed_ndn::Error::Oversized(wire.len()).into());
        }
        let sent = self.outgoing.send_timeout(wire, SEND_PATIENCE).await;
        sent.or(Err(Error::Timeout))
    }

    async fn serve(self: Arc<Self>, mut stream: UnixStream, mut queue: mpsc::Receiver<Bytes>) {
        let mut restarted = false;
        loop {
            let (reader, writer) = stream.split();
            let Err(error) = tokio::select! {
                outcome = self.read(reader) => outcome,
                outcome = write(writer, &mut queue) => outcome,
                outcome = self.register_again(), if restarted => outcome,
            };
            self.is_up.store(false, Ordering::Relaxed);
            complain(
                "forwarder_lost",
                format_args!(
                    "lost the forwarder at {}: {error}; trying again",
                    self.path.display()
                ),
            );
            self.demux().handle_disconnection();
            self.disconnected.notify_waiters();
            stream = loop {
                sleep(RETRY_INTERVAL).await;
                if let Ok(stream) = UnixStream::connect(&self.path).await {
                    break stream;
                }
            };
            restarted = true;
        }
    }

    async fn register_again(&self) -> io::Result<Infallible> {
        let prefixes = self.demux().prefixes();
        for prefix in prefixes {
            self.register(&prefix).await.map_err(io::Error::other)?;
        }
        self.is_up.store(true, Ordering::Relaxed);
        info!("connected to the forwarder again");
        std::future::pending().await
    }

    async fn read(&self, mut reader: ReadHalf<'_>) -> io::Result<Infallible> {
        let mut buffer = BytesMut::new();
        loop {
            buffer.reserve(READ_SIZE);
            if reader.read_buf(&mut buffer).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            while let Some(size) = tlv::frame_size(&buffer).map_err(io::Error::other)? {
                // A copy, so that a packet that is kept does not keep the whole buffer.
                let wire = Bytes::copy_from_slice(&buffer[..size]);
                buffer.advance(size);
                if let Err(error) = self.receive(wire) {
                    debug!(%error, "dropped a packet");
                }
            }
        }
    }

    fn receive(&self, wire: Bytes) -> Result<(), secbed_ndn::Error> {
        let frame = Frame::decode(wire)?;
        match frame.packet()? {
            Packet::Data(data) => self.demux().handle_data(&data, &frame.fields),
            Packet::Nack(interest, reason) => self.demux().handle_nack(&interest, reason),
            Packet::Interest(interest) if !interest.parameters_digest_is_valid() => {
                let parameters = tlv::types::APPLICATION_PARAMETERS;
                return Err(secbed_ndn::Error::Invalid(parameters));
            }
            Packet::Interest(interest) => {
                if let Err(reason) = self.demux().handle_interest(&interest, &frame.fields) {
                    let nack = Frame::nack(frame.payload, reason).encode();
                    if nack.len() <= MAX_PACKET_SIZE {
                        // With no room for the Nack either, the Interest just expires.
                        let _ = self.outgoing.try_send(nack);
                    }
                }
            }
        }
        Ok(())
    }
}

/// Gives the Interest a nonce unless it has one.
pub fn encode(interest: &Interest, fields: LinkFields) -> Result<Bytes, Error> {
    let mut interest = interest.clone();
    interest.nonce.get_or_insert_with(rand::random);
    let wire = Frame::new(interest.encode()?, fields).encode();
    if wire.len() > MAX_PACKET_SIZE {
        return Err(secbed_ndn::Error::Oversized(wire.len()).into());
    }
    Ok(wire)
}

async fn write(
    mut writer: WriteHalf<'_>,
    queue: &mut mpsc::Receiver<Bytes>,
) -> io::Result<Infallible> {
    let mut batch = Vec::new();
    while queue.recv_many(&mut batch, WRITE_BATCH).await > 0 {
        writer.write_all(&batch.concat()).await?;
        batch.clear();
    }
    Err(io::ErrorKind::BrokenPipe.into())
}

struct Forget<'a>(&'a Connection, Ticket);

impl Drop for Forget<'_> {
    fn drop(&mut self) {
        self.0.demux().forget(&self.1);
    }
}
