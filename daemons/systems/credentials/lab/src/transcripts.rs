//! What a colluding issuer or verifier remembers, and hands to whoever asks.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::post;
use secbed_credentials::server::Json;
use secbed_credentials_client::Client;
use secbed_credentials_crypto::Bytes;
use secbed_credentials_protocol::{Asked, Showing};
use secbed_runtime::lock;
use serde::{Deserialize, Serialize};

use crate::address_of;

const MAX_ENTRIES: usize = 10_000;
/// The largest showings still fit in one reply.
const PAGE: usize = 25;
/// Above what a verifier takes or sends.
const MAX_BODY: usize = 1 << 20;

#[derive(Clone, Deserialize, Serialize)]
pub struct Entry {
    /// The sender's address and, in a crowd, its wallet. They label the linker's examples and
    /// score its guesses, and are never among its features.
    pub holder: (IpAddr, Option<usize>),
    pub message: Message,
}

#[derive(Clone, Deserialize, Serialize)]
pub enum Message {
    Issuance(Bytes),
    Showing(Seen),
}

/// An accepted showing, as its verifier saw it arrive.
#[derive(Clone, Deserialize, Serialize)]
pub struct Seen {
    pub showing: Showing,
    /// The length of its body without the padding, which a verifier can strip.
    pub size: usize,
    /// Seconds since its challenge left, or 0 if its nonce was used before.
    pub time: f64,
}

/// A crowd's word, after the event, that one wallet made these showings and the latest issuances.
#[derive(Deserialize, Serialize)]
pub struct Label {
    pub wallet: usize,
    pub nonces: Vec<Bytes>,
}

#[derive(Clone, Default)]
pub struct Transcripts {
    entries: Arc<Mutex<Vec<Entry>>>,
    /// When each unanswered challenge left, by its nonce.
    asked: Arc<Mutex<HashMap<Vec<u8>, Instant>>>,
}

impl Transcripts {
    pub fn issuance(&self, peer: IpAddr, message: &[u8]) {
        self.push(peer, Message::Issuance(message.to_vec().into()));
    }

    /// Records each showing that a verifier's `routes` accept.
    pub fn record_showings(&self, routes: Router) -> Router {
        routes.route_layer(from_fn_with_state(self.clone(), record))
    }

    /// Adds `POST /transcripts`, whose body is the number of entries to skip, and `POST /labels`.
    pub fn serve(&self, routes: Router) -> Router {
        let (entries, this) = (self.entries.clone(), self.clone());
        let page = move |Json(from)| async move {
            let entries = lock(&entries);
            Json(Vec::from_iter(
                entries.iter().skip(from).take(PAGE).cloned(),
            ))
        };
        let label = move |peer: ConnectInfo<IpAddr>, Json(label)| async move {
            this.label(*peer, &label);
            Json(())
        };
        (routes.route("/transcripts", post(page))).route("/labels", post(label))
    }

    fn label(&self, peer: IpAddr, label: &Label) {
        let nonces = HashSet::<&[u8]>::from_iter(label.nonces.iter().map(|it| &**it));
        for entry in lock(&self.entries).iter_mut() {
            let is_named = match &entry.message {
                Message::Issuance(_) => true,
                Message::Showing(seen) => nonces.contains(&*seen.showing.nonce),
            };
            if is_named && entry.holder == (peer, None) {
                entry.holder.1 = Some(label.wallet);
            }
        }
    }

    fn push(&self, peer: IpAddr, message: Message) {
        let mut entries = lock(&self.entries);
        if entries.len() < MAX_ENTRIES {
            let holder = (peer, None);
            entries.push(Entry { holder, message });
            if entries.len() == MAX_ENTRIES {
                tracing::warn!(
                    "the transcript is full at {MAX_ENTRIES} messages, and keeps no later ones"
                );
            }
        }
    }
}

async fn record(
    State(transcripts): State<Transcripts>,
    ConnectInfo(peer): ConnectInfo<IpAddr>,
    request: Request,
    next: Next,
) -> Result<Response, StatusCode> {
    let read = async |body| (to_bytes(body, MAX_BODY).await).or(Err(StatusCode::BAD_REQUEST));
    let (head, body) = request.into_parts();
    let (body, arrived) = (read(body).await?, Instant::now());
    let reply = next.run(Request::from_parts(head, body.clone().into()));
    let (head, reply) = reply.await.into_parts();
    let reply = read(reply).await?;
    if let Ok(Asked { challenge, .. }) = serde_json::from_slice(&reply) {
        let mut asked = lock(&transcripts.asked);
        if asked.len() == MAX_ENTRIES {
            asked.clear();
        }
        asked.insert(challenge.nonce.to_vec(), Instant::now());
    } else if head.status.is_success()
        && let Ok(showing) = serde_json::from_slice::<Showing>(&body)
    {
        let asked = lock(&transcripts.asked).remove(&*showing.nonce);
        let seen = Seen {
            time: (arrived - asked.unwrap_or(arrived)).as_secs_f64(),
            size: body.trim_ascii_end().len(),
            showing,
        };
        transcripts.push(peer, Message::Showing(seen));
    }
    Ok(Response::from_parts(head, reply.into()))
}

/// All that a node has recorded. It is an error if that is nothing.
pub async fn fetch(node: &str) -> anyhow::Result<Vec<Entry>> {
    let (mut client, mut entries) = (Client::new(&address_of(node), None)?, Vec::new());
    while entries.len() < MAX_ENTRIES {
        let page: Vec<Entry> = client.post("/transcripts", &entries.len()).await?;
        if page.is_empty() {
            break;
        }
        entries.extend(page);
    }
    anyhow::ensure!(
        !entries.is_empty(),
        "{node} has no transcripts: it needs `colludes: true` and holders before this"
    );
    Ok(entries)
}
