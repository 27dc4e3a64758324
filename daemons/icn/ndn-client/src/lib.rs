//! An application's connection to an NFD-compatible forwarder, over a Unix socket.
//!
//! Read [`Client`] and [`Registration`] first.
//! A consumer calls [`Client::express`]. A producer calls [`Client::register`], takes Interests
//! from the [`Registration`] and answers with [`Client::put`]. When the forwarder restarts, the
//! client connects again and registers its prefixes again.

mod commands;
mod connection;
mod demux;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use secbed_ndn::mgmt::{ControlParameters, ControlResponse};
use secbed_ndn::{Data, Frame, Interest, LinkFields, NackReason, Name};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use crate::connection::Connection;
use crate::demux::Incoming;

/// The most Interests that one client may have in flight.
pub const MAX_PENDING: usize = 65_536;
/// The most Interests that wait in one [`Registration`]. Further ones get a Congestion Nack.
pub const MAX_INCOMING: usize = 4096;
/// The most packets that wait to be written. Further senders wait for room.
pub const MAX_OUTGOING: usize = 1024;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No forwarder accepted a connection in time.
    #[error("no NDN forwarder answers on {}: {cause}", path.display())]
    Connect {
        /// The socket that was tried.
        path: PathBuf,
        /// What the last attempt met.
        cause: io::Error,
    },
    /// The Interest's lifetime ended, or the forwarder took no packet for a second.
    #[error("timed out")]
    Timeout,
    /// The network returned the Interest.
    #[error("the Interest came back with the Nack reason {0:?}")]
    Nack(NackReason),
    /// The forwarder went away while the Interest was pending. Express it again.
    #[error("the connection to the forwarder was lost")]
    Disconnected,
    /// [`MAX_PENDING`] Interests are in flight.
    #[error("{MAX_PENDING} Interests are already in flight")]
    TooManyPending,
    /// This client already has a [`Registration`] for the prefix.
    #[error("{0} is already registered")]
    AlreadyRegistered(Name),
    /// The forwarder refused a command.
    #[error("the forwarder answered {} {}", .0.code, .0.text)]
    Refused(Box<ControlResponse>),
    /// A packet could not be encoded, or a command's response decoded.
    #[error(transparent)]
    Packet(#[from] secbed_ndn::Error),
}

/// One face to the forwarder. Clones share it, and it closes with the last of them.
#[derive(Clone)]
pub struct Client {
    connection: Arc<Connection>,
    _task: Arc<AbortOnDrop>,
}

impl Client {
    /// Connects, and keeps trying for `patience` while the forwarder is not there.
    pub async fn connect(socket: impl AsRef<Path>, patience: Duration) -> Result<Self, Error> {
        let (connection, task) = Connection::open(socket.as_ref(), patience).await?;
        Ok(Self {
            connection,
            _task: Arc::new(AbortOnDrop(task)),
        })
    }

    /// Sends `interest` once, with a new nonce unless it has one, and waits for its lifetime.
    ///
    /// Dropping the future forgets the Interest. A Nack comes at once, so pause before retrying.
    pub async fn express(&self, interest: &Interest) -> Result<Data, Error> {
        self.connection.express(interest).await
    }

    /// As [`Self::express`], with link fields on the Interest, and those that came with the Data.
    pub async fn express_with(
        &self,
        interest: &Interest,
        fields: LinkFields,
    ) -> Result<(Data, LinkFields), Error> {
        self.connection.express_with(interest, fields).await
    }

    /// Sends an Interest that no Data answers.
    pub async fn send_interest(
        &self,
        interest: &Interest,
        fields: LinkFields,
    ) -> Result<(), Error> {
        self.connection
            .send(connection::encode(interest, fields)?)
            .await
    }

    /// Sends Data.
    pub async fn put(&self, data: &Data) -> Result<(), Error> {
        self.connection.send(data.wire().clone()).await
    }

    /// Sends Data that the local forwarder must not cache.
    pub async fn put_uncached(&self, data: &Data) -> Result<(), Error> {
        let fields = LinkFields {
            no_cache: true,
            ..LinkFields::default()
        };
        let frame = Frame::new(data.wire().clone(), fields);
        self.connection.send(frame.encode()).await
    }

    /// Asks for the Interests under `prefix`. Each goes to the longest registered prefix.
    pub async fn register(&self, prefix: Name) -> Result<Registration, Error> {
        let registration = Registration {
            interests: self.connection.demux().add_prefix(&prefix)?,
            client: self.clone(),
            prefix,
        };
        self.connection.register(&registration.prefix).await?;
        Ok(registration)
    }

    /// Runs a control command such as `faces/create`, and gives the body of its response.
    ///
    /// Commands go one at a time, and are signed afresh and retried after a 403 or silence.
    pub async fn command(
        &self,
        module: &str,
        verb: &str,
        parameters: &ControlParameters,
    ) -> Result<ControlParameters, Error> {
        self.connection.command(module, verb, parameters).await
    }

    /// Makes a permanent face to the address `uri`, or makes permanent the one that is there, and
    /// gives its number.
    pub async fn open_face(&self, uri: &str) -> Result<u64, Error> {
        self.connection.open_face(uri).await
    }

    /// Reads all of a status dataset, such as `rib/list`.
    pub async fn dataset(&self, module: &str, topic: &str) -> Result<Vec<u8>, Error> {
        self.connection.dataset(module, topic).await
    }

    /// What a daemon's health check should say while the forwarder is gone.
    pub fn problem(&self) -> Option<String> {
        let socket = self.connection.path.display();
        (!self.connection.is_up.load(Ordering::Relaxed))
            .then(|| format!("no NDN forwarder answers on {socket}. Start it"))
    }

    /// Waits until the connection is next lost. The client restores only its registrations.
    pub async fn disconnected(&self) {
        self.connection.disconnected.notified().await;
    }
}

/// The Interests under one prefix.
///
/// Dropping it stops their delivery. The route stays until the client closes.
pub struct Registration {
    client: Client,
    prefix: Name,
    interests: mpsc::Receiver<Incoming>,
}

impl Registration {
    /// Waits for the next Interest, whose parameters match their digest. Cancel-safe.
    pub async fn next(&mut self) -> Interest {
        self.next_with_fields().await.0
    }

    /// As [`Self::next`], with the link fields that came with it.
    pub async fn next_with_fields(&mut self) -> (Interest, LinkFields) {
        let interest = self.interests.recv().await;
        interest.expect("the sender lasts as long as the registration")
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.client.connection.demux().remove_prefix(&self.prefix);
    }
}

struct AbortOnDrop(AbortHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}
