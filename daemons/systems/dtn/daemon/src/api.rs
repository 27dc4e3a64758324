//! Serves local applications, which use `secbed_dtn_client`.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use secbed_dtn_agent::keys::KeyFile;
use secbed_dtn_agent::{Agent, Held, Lifetime, Message, Selection, Submission};
use secbed_dtn_client::{
    self as client, Envelope, HeldBundle, Reply, Request, SOCKET, Sending, frame, socket_in,
};
use secbed_dtn_protocol::{DTN_EPOCH, Digest, Priority, endpoint};
use secbed_runtime::inspect::Party;
use secbed_runtime::{Operations, complain, text};
use tokio::io::AsyncReadExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::node::{MAX_PLAN_LEN, Node};
use crate::system_time;

const MAX_CLIENTS: usize = 256;

/// Is called with each message that an application sends or receives, and with its bundle's ID.
pub type OnMessage = fn(Party, &Digest, &[u8]);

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

/// Call this too with the vault's lock held.
pub fn unbind(state: &Path) {
    let _ = std::fs::remove_file(state.join(SOCKET));
}

pub async fn serve(
    node: Node,
    listener: UnixListener,
    operations: Operations,
    on_message: OnMessage,
) -> anyhow::Result<()> {
    let seats = Arc::new(Semaphore::new(MAX_CLIENTS));
    let mut clients = JoinSet::new();
    loop {
        while clients.try_join_next().is_some() {}
        let Ok((mut stream, _)) = listener.accept().await else {
            tokio::time::sleep(node.options.retry).await;
            continue;
        };
        let (node, seat) = (node.clone(), seats.clone().try_acquire_owned());
        let operations = operations.clone();
        clients.spawn(async move {
            let Ok(_seat) = seat else {
                let full = format!("the node has its limit of {MAX_CLIENTS} applications");
                complain(
                    "too_many_applications",
                    format_args!("{full}; end some of them"),
                );
                return frame::write(&mut stream, &Reply::Error(full), &[]).await;
            };
            let mut connection = Connection {
                node,
                stream,
                operations,
                on_message,
                claimed: None,
            };
            connection.serve().await
        });
    }
}

struct Connection {
    node: Node,
    stream: UnixStream,
    operations: Operations,
    on_message: OnMessage,
    claimed: Option<Digest>,
}

impl Connection {
    async fn serve(&mut self) -> anyhow::Result<()> {
        let limit = self.node.options.bundle_limit.max(MAX_PLAN_LEN);
        loop {
            let answer = match frame::read(&mut self.stream, limit).await? {
                Ok((request, payload)) => self.answer(request, payload).await,
                Err(error) => Err(error),
            };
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
                let submit = move |agent: &mut Agent| {
                    anyhow::Ok((agent.submit(&submission(sending)?, &payload)?, payload))
                };
                let (id, payload) = node.ask(submit).await.inspect_err(|error| {
                    complain(
                        "unsent",
                        format_args!("refused an application's message: {error:#}"),
                    );
                })?;
                (self.on_message)(Party::Sender, &id, &payload);
                Reply::Sent(hex::encode(id))
            }
            Request::Collect => {
                let id = self.claimed.context("there is no message to collect")?;
                node.ask(move |agent| agent.collect(&id)).await?;
                self.claimed = None;
                Reply::Done
            }
            Request::Status => {
                let status = self.operations.complete(node.status().await);
                return Ok((Reply::Status(status.to_json()), status.to_string().into()));
            }
            Request::Limit => Reply::Number(node.options.bundle_limit),
            Request::List(chosen) => {
                let chosen = selection(&chosen)?;
                Reply::Held(
                    node.ask(move |agent| agent.held(&chosen).map(describe).collect())
                        .await,
                )
            }
            Request::Drop(chosen) => {
                let chosen = selection(&chosen)?;
                Reply::Number(node.ask(move |agent| agent.drop_held(&chosen)).await)
            }
            Request::PublicKey => {
                Reply::PublicKey(node.ask(|agent| agent.keys().key_file()).await?.text)
            }
            Request::Trust => {
                let file = text::decode(&payload).and_then(|text| KeyFile::parse(&text));
                let file = file.context("cannot use the public key")?;
                node.ask(|agent| agent.trust(file))
                    .await
                    .map(|()| Reply::Done)?
            }
            Request::PunctureSender(sender) => {
                let sender = endpoint::parse_node(&sender)?;
                node.ask(move |agent| agent.puncture_sender(&sender))
                    .await
                    .map(|()| Reply::Done)?
            }
            Request::PunctureSubject(subject) => {
                let subject = subject.parse()?;
                Reply::Number(node.ask(move |it| it.puncture_subject(&subject)).await?)
            }
            Request::Plan => {
                node.ask(move |agent| agent.follow(&text::decode_lossy(&payload)))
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
        let endpoint = endpoint::service(
            &self.node.ask(|agent| agent.keys().node.clone()).await,
            service,
        )?;
        let Message {
            id,
            bundle,
            protected,
            subject,
        } = loop {
            let endpoint = endpoint.clone();
            if let Some(message) = self.node.ask(move |agent| agent.claim(&endpoint)).await? {
                break message;
            }
            tokio::select! {
                () = self.node.wakeup() => {}
                _ = self.stream.read_u8() => bail!("the application has left"),
            }
        };
        self.claimed = Some(id);
        (self.on_message)(Party::Receiver, &id, bundle.payload());
        let envelope = Envelope {
            id: hex::encode(id),
            source: bundle.header().source.to_string(),
            created: unix_seconds(bundle.header().created),
            protected,
            subject: subject.map(|it| it.as_str().into()),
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

fn submission(sending: Sending) -> anyhow::Result<Submission> {
    Ok(Submission {
        destination: endpoint::parse(&sending.to)?,
        service: sending.from,
        lifetime: match sending.lifetime {
            client::Lifetime::AtMost(lifetime) => Lifetime::AtMost(lifetime),
            client::Lifetime::Exactly(lifetime) => Lifetime::Exactly(lifetime),
            client::Lifetime::Unchecked(lifetime) => Lifetime::Unchecked(lifetime),
        },
        plain: sending.plain,
        subject: sending.subject.map(|it| it.parse()).transpose()?,
        priority: match sending.priority {
            client::Priority::Expedited => Priority::Expedited,
            client::Priority::Normal => Priority::Normal,
            client::Priority::Bulk => Priority::Bulk,
        },
        overdue: (sending.due).map_or(0, |due| system_time().saturating_sub(due)),
    })
}

fn selection(chosen: &client::Selection) -> anyhow::Result<Selection> {
    let id = |id: &String| {
        hex::FromHex::from_hex(id)
            .ok()
            .with_context(|| format!("{id:?} is no bundle's ID"))
    };
    let node = |name: &Option<String>| name.as_deref().map(endpoint::parse_node).transpose();
    Ok(Selection {
        ids: chosen.ids.iter().map(id).collect::<Result<_, _>>()?,
        source: node(&chosen.source)?,
        destination: node(&chosen.destination)?,
    })
}

fn describe(held: &Held) -> HeldBundle {
    HeldBundle {
        id: hex::encode(held.id),
        source: held.source.to_string(),
        destination: held.destination.to_string(),
        bytes: held.size,
        expires: unix_seconds(held.expiry),
        fragment: held.fragment,
        tries: held.tries,
    }
}

fn unix_seconds(time: u64) -> f64 {
    time.saturating_add(DTN_EPOCH) as f64 / 1e3
}
