//! Announcing to one HTTP tracker.

use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::header::{HOST, USER_AGENT};
use hyper::{Request, Uri};
use hyper_util::rt::TokioIo;
use secbed_bittorrent::tracker::{Announce, Answer};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;

use super::connection::connect;

const ANSWER_TIME: Duration = Duration::from_secs(20);
const MAX_ANSWER: usize = 1 << 20;
const FIRST_RETRY: Duration = Duration::from_secs(2);
const MIN_INTERVAL: Duration = Duration::from_secs(10);

/// What the session would tell a tracker now.
#[derive(Clone, Copy)]
pub struct Status {
    pub announce: Announce,
    /// It needs new neighbours, so it asks as soon as the tracker allows.
    pub stranded: bool,
}

pub struct Tracker {
    url: String,
    host: String,
    port: u16,
    from: Option<IpAddr>,
}

impl Tracker {
    pub fn new(url: &str, from: Option<IpAddr>) -> anyhow::Result<Self> {
        let uri: Uri = url.parse()?;
        ensure!(
            uri.scheme_str() == Some("http"),
            "only http:// trackers are supported"
        );
        let host = uri
            .host()
            .context("it names no host")?
            .trim_matches(['[', ']'])
            .to_owned();
        Ok(Self {
            url: url.to_owned(),
            host,
            port: uri.port_u16().unwrap_or(80),
            from,
        })
    }

    /// Announces until the session drops its end of `status`, and then takes its leave.
    pub async fn run(
        self,
        mut status: watch::Receiver<Status>,
        found: mpsc::Sender<Vec<SocketAddr>>,
    ) {
        let (mut told, mut retry) = (None::<Announce>, FIRST_RETRY);
        let (mut regular, mut earliest) = (Instant::now(), Instant::now());
        let mut running = true;
        while running {
            let Status {
                mut announce,
                stranded,
            } = *status.borrow_and_update();
            announce.event = event(told, announce);
            let urgent = stranded || announce.event == Some("completed");
            if Instant::now()
                >= if urgent {
                    earliest.min(regular)
                } else {
                    regular
                }
            {
                match self.announce(announce).await {
                    Ok(answer) => {
                        (told, retry) = (Some(announce), FIRST_RETRY);
                        regular = Instant::now() + answer.interval.max(MIN_INTERVAL);
                        earliest = Instant::now()
                            + answer.min_interval.unwrap_or_default().max(MIN_INTERVAL);
                        running = found.send(answer.peers).await.is_ok();
                    }
                    Err(error) => {
                        // The URL may hold a passkey.
                        tracing::warn!("tracker {}: {error:#}", self.host);
                        (regular, earliest) = (Instant::now() + retry, Instant::now() + retry);
                        retry = (retry * 2).min(Duration::from_secs(600));
                    }
                }
            }
            running &= status.changed().await.is_ok();
        }
        let announce = status.borrow().announce;
        if told.is_some() {
            for event in event(told, announce).into_iter().chain(["stopped"]) {
                // A tracker that misses this forgets the peer in time.
                let _ = self
                    .announce(Announce {
                        event: Some(event),
                        ..announce
                    })
                    .await;
            }
        }
    }

    async fn announce(&self, announce: Announce) -> anyhow::Result<Answer> {
        let body = timeout(ANSWER_TIME, self.get(announce.url(&self.url).parse()?))
            .await
            .context("no answer in time")??;
        Ok(Answer::parse(&body)?)
    }

    async fn get(&self, uri: Uri) -> anyhow::Result<Bytes> {
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(self.connect().await?)).await?;
        let request = Request::get(uri.path_and_query().map_or("/", |target| target.as_str()))
            .header(
                HOST,
                uri.authority().map_or("", |authority| authority.as_str()),
            )
            .header(USER_AGENT, concat!("secbed/", env!("CARGO_PKG_VERSION")))
            .body(Empty::<Bytes>::new())?;
        let exchange = async move {
            let response = sender.send_request(request).await?;
            ensure!(
                response.status().is_success(),
                "HTTP status {}",
                response.status()
            );
            let body = Limited::new(response.into_body(), MAX_ANSWER)
                .collect()
                .await;
            Ok(body.map_err(|error| anyhow!(error))?.to_bytes())
        };
        tokio::join!(exchange, connection).0
    }

    async fn connect(&self) -> anyhow::Result<TcpStream> {
        let mut failure = None;
        for address in tokio::net::lookup_host((self.host.as_str(), self.port)).await? {
            match connect(address, self.from).await {
                Ok(stream) => return Ok(stream),
                Err(error) => failure = Some(error),
            }
        }
        bail!(failure.context("its name has no address")?)
    }
}

fn event(told: Option<Announce>, now: Announce) -> Option<&'static str> {
    match told {
        None => Some("started"),
        Some(told) => (told.left > 0 && now.left == 0).then_some("completed"),
    }
}
