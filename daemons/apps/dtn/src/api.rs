//! Serves local applications, which use `secbed_dtn_client`.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use secbed_bundle::{DTN_EPOCH, Digest, endpoint};
use secbed_dtn_client::{Envelope, Reply, Request, SOCKET, frame, socket_in};
use tokio::io::AsyncReadExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::agent::{Agent, Message, Submission};
use crate::keys::Card;
use crate::node::Node;

const MAX_CLIENTS: usize = 256;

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
                return frame::write(&mut stream, &full, &[]).await;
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
            let (request, payload) = frame::read(&mut self.stream).await?;
            let answer = self.answer(request, payload).await;
            let (reply, payload) =
                answer.unwrap_or_else(|error| (Reply::Error(format!("{error:#}")), Vec::new()));
            frame::write(&mut self.stream, &reply, &payload).await?;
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
