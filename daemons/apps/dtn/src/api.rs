//! How local applications reach the node: a Unix socket in its state folder.
//!
//! A frame is a JSON value and a payload, each after its length as 32 big-endian bits. Every
//! [`Request`] gets one [`Reply`].

use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use secbed_bundle::{DTN_EPOCH, Digest, endpoint};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::agent::{Agent, Message, Submission, Summary};
use crate::keys::Card;
use crate::node::Node;
use crate::options::MAX_BUNDLE;

const SOCKET: &str = "socket";
const MAX_CLIENTS: usize = 256;

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    /// With the message as payload.
    Send(Sending),
    /// Waits for a message to this service. It stays in the inbox until `Collect` follows.
    Receive(String),
    Collect,
    Status,
    PublicKey,
    /// With a public key file as payload.
    Trust,
    /// With a contact plan as payload.
    Plan,
    PunctureSender(String),
    ConfirmClock,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Sending {
    pub from: String,
    pub to: String,
    pub lifetime: Duration,
    pub plain: bool,
    /// DTN time by the system's clock.
    pub due: Option<u64>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    Done,
    Sent(String),
    /// With the message as payload.
    Message(Envelope),
    Status(Summary),
    PublicKey(String),
    Error(String),
}

#[derive(Deserialize, Serialize)]
pub struct Envelope {
    pub id: String,
    pub source: String,
    /// Unix time.
    pub created: f64,
    pub protected: bool,
}

pub struct Client(UnixStream);

impl Client {
    pub async fn connect(state: &Path) -> anyhow::Result<Self> {
        let connect = async { UnixStream::connect(socket_in(&std::fs::File::open(state)?)).await };
        let stream = connect
            .await
            .with_context(|| format!("no node is running in {}", state.display()))?;
        Ok(Self(stream))
    }

    /// After a cancelled call, the connection is of no further use.
    pub async fn call(
        &mut self,
        request: &Request,
        payload: &[u8],
    ) -> anyhow::Result<(Reply, Vec<u8>)> {
        write_frame(&mut self.0, request, payload).await?;
        match read_frame(&mut self.0)
            .await
            .context("the node did not answer")?
        {
            (Reply::Error(problem), _) => bail!(problem),
            reply => Ok(reply),
        }
    }

    pub async fn receive(&mut self, service: &str) -> anyhow::Result<(Envelope, Vec<u8>)> {
        match self.call(&Request::Receive(service.into()), &[]).await? {
            (Reply::Message(envelope), payload) => Ok((envelope, payload)),
            _ => bail!("the node answered another question"),
        }
    }

    pub async fn collect(&mut self) -> anyhow::Result<()> {
        self.call(&Request::Collect, &[]).await.map(drop)
    }
}

/// Call it with the vault's lock held, since it replaces the socket of an earlier run.
pub fn bind(state: &Path) -> anyhow::Result<UnixListener> {
    let bind = || {
        let folder = std::fs::File::open(state)?;
        let path = socket_in(&folder);
        if path.exists() {
            std::fs::remove_file(&path)?;
        }
        let listener = UnixListener::bind(&path)?;
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).map(|()| listener)
    };
    bind().with_context(|| format!("cannot listen on {}", state.join(SOCKET).display()))
}

/// A socket's path has at most 107 bytes, and a folder's may be longer.
fn socket_in(folder: &std::fs::File) -> PathBuf {
    format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()).into()
}

pub async fn serve(node: Node, listener: UnixListener) -> anyhow::Result<()> {
    let seats = Arc::new(Semaphore::new(MAX_CLIENTS));
    let mut clients = JoinSet::new();
    loop {
        while clients.try_join_next().is_some() {}
        let Ok((mut stream, _)) = listener.accept().await else {
            tokio::time::sleep(node.options.retry).await;
            continue;
        };
        let (node, seat) = (node.clone(), seats.clone().try_acquire_owned());
        clients.spawn(async move {
            let Ok(_seat) = seat else {
                let full = Reply::Error(format!(
                    "the node has its limit of {MAX_CLIENTS} applications"
                ));
                return write_frame(&mut stream, &full, &[]).await;
            };
            let mut connection = Connection {
                node,
                stream,
                claimed: None,
            };
            connection.serve().await
        });
    }
}

struct Connection {
    node: Node,
    stream: UnixStream,
    claimed: Option<Digest>,
}

impl Connection {
    async fn serve(&mut self) -> anyhow::Result<()> {
        loop {
            let (request, payload) = read_frame(&mut self.stream).await?;
            let answer = self.answer(request, payload).await;
            let (reply, payload) =
                answer.unwrap_or_else(|error| (Reply::Error(format!("{error:#}")), Vec::new()));
            write_frame(&mut self.stream, &reply, &payload).await?;
        }
    }

    async fn answer(
        &mut self,
        request: Request,
        payload: Vec<u8>,
    ) -> anyhow::Result<(Reply, Vec<u8>)> {
        let node = &self.node;
        let reply = match request {
            Request::Receive(service) => return self.receive(&service).await,
            Request::Send(sending) => {
                let submission = Submission {
                    destination: endpoint::parse(&sending.to)?,
                    service: sending.from,
                    lifetime: sending.lifetime,
                    plain: sending.plain,
                    due: sending.due,
                };
                Reply::Sent(hex::encode(
                    node.ask(move |agent| agent.submit(&submission, &payload))
                        .await?,
                ))
            }
            Request::Collect => {
                let id = self.claimed.context("there is no message to collect")?;
                node.ask(move |agent| agent.collect(&id)).await?;
                self.claimed = None;
                Reply::Done
            }
            Request::Status => Reply::Status(node.ask(Agent::summary).await),
            Request::PublicKey => Reply::PublicKey(node.ask(|agent| agent.public_key()).await?),
            Request::Trust => {
                let card = Card::parse(&payload).context("cannot use the public key")?;
                node.ask(|agent| agent.trust(card))
                    .await
                    .map(|()| Reply::Done)?
            }
            Request::PunctureSender(sender) => {
                let sender = endpoint::parse_node(&sender)?;
                node.ask(move |agent| agent.puncture_sender(&sender))
                    .await
                    .map(|()| Reply::Done)?
            }
            Request::Plan => {
                node.ask(move |agent| agent.follow(&payload))
                    .await
                    .context("cannot use the contact plan")?;
                Reply::Done
            }
            Request::ConfirmClock => {
                node.ask(Agent::confirm_clock).await;
                Reply::Done
            }
        };
        Ok((reply, Vec::new()))
    }

    async fn receive(&mut self, service: &str) -> anyhow::Result<(Reply, Vec<u8>)> {
        ensure!(self.claimed.is_none(), "collect the last message first");
        let endpoint =
            endpoint::service(&self.node.ask(|agent| agent.node().clone()).await, service)?;
        let Message {
            id,
            bundle,
            protected,
        } = loop {
            let endpoint = endpoint.clone();
            if let Some(message) = self.node.ask(move |agent| agent.claim(&endpoint)).await? {
                break message;
            }
            tokio::select! {
                () = self.node.stirred() => {}
                _ = self.stream.read_u8() => bail!("the application has left"),
            }
        };
        self.claimed = Some(id);
        let envelope = Envelope {
            id: hex::encode(id),
            source: bundle.header().source.to_string(),
            created: bundle.header().created.saturating_add(DTN_EPOCH) as f64 / 1e3,
            protected,
        };
        Ok((Reply::Message(envelope), bundle.payload().to_vec()))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(id) = self.claimed {
            self.node.tell(move |agent| agent.release(&id));
        }
    }
}

async fn write_frame(
    stream: &mut UnixStream,
    value: &impl Serialize,
    payload: &[u8],
) -> anyhow::Result<()> {
    let json = serde_json::to_vec(value)?;
    let length = |part: &[u8]| u32::try_from(part.len()).map(u32::to_be_bytes);
    Ok(stream
        .write_all(&[&length(&json)?[..], &json, &length(payload)?, payload].concat())
        .await?)
}

async fn read_frame<T: DeserializeOwned>(stream: &mut UnixStream) -> anyhow::Result<(T, Vec<u8>)> {
    let mut parts = [Vec::new(), Vec::new()];
    for part in &mut parts {
        let length = stream.read_u32().await? as usize;
        ensure!(
            length <= MAX_BUNDLE,
            "a frame is past the limit of {MAX_BUNDLE} bytes"
        );
        let read = (&mut *stream).take(length as u64).read_to_end(part).await?;
        ensure!(read == length, "a frame is cut short");
    }
    let [json, payload] = parts;
    Ok((serde_json::from_slice(&json)?, payload))
}
