//! One tracker: what it has been told, and when it may be asked again.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use hyper::Uri;
use secbed_runtime::{Row, complain, lock};
use secbed_torrent_protocol::tracker::{Announce, Answer, Event};
use tokio::time::timeout;

use super::{ANSWER_TIME, http, udp};

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LAST_RETRY: Duration = Duration::from_secs(600);
const MIN_INTERVAL: Duration = Duration::from_secs(10);

/// Its clones are the same tracker.
#[derive(Clone)]
pub struct Tracker {
    uri: Uri,
    from: Option<IpAddr>,
    nearest: http::Nearest,
    state: Arc<Mutex<State>>,
}

struct State {
    told: Option<Announce>,
    /// The last announce: when it ended, and the number of peers or the failure.
    last: Option<(Instant, Result<usize, String>)>,
    retry: Duration,
    regular: Instant,
    earliest: Instant,
}

/// Reads an announce URL, and refuses one that this peer cannot use.
pub fn parse_url(url: &str) -> anyhow::Result<Uri> {
    let uri: Uri = http::escape(url.as_bytes()).parse()?;
    match uri.scheme_str().map(str::to_ascii_lowercase).as_deref() {
        Some("http" | "https") => {}
        Some("udp") => ensure!(uri.port().is_some(), "a udp:// tracker needs a port"),
        _ => bail!("only http://, https:// and udp:// trackers are supported"),
    }
    ensure!(
        uri.host().is_some_and(|it| !it.is_empty()),
        "it names no host"
    );
    Ok(uri)
}

impl Tracker {
    pub fn new(url: &str, from: Option<IpAddr>) -> anyhow::Result<Self> {
        let state = State {
            told: None,
            last: None,
            retry: FIRST_RETRY,
            regular: Instant::now(),
            earliest: Instant::now(),
        };
        Ok(Self {
            uri: parse_url(url)?,
            from,
            nearest: http::Nearest::default(),
            state: Arc::new(state.into()),
        })
    }

    /// Announces if it is time to. A peer that is `stranded` asks as soon as the tracker allows.
    pub async fn announce_if_due(&self, mut announce: Announce, stranded: bool) -> Option<Answer> {
        let due = {
            let state = lock(&self.state);
            announce.event = event(state.told, announce);
            match stranded || announce.event == Some(Event::Completed) {
                true => state.earliest.min(state.regular),
                false => state.regular,
            }
        };
        if Instant::now() < due {
            return None;
        }
        let outcome = self.announce(&announce).await;
        let (now, mut state) = (Instant::now(), lock(&self.state));
        match outcome {
            Ok(answer) => {
                (state.told, state.retry) = (Some(announce), FIRST_RETRY);
                state.regular = now + answer.interval.max(MIN_INTERVAL);
                state.earliest = now + answer.min_interval.unwrap_or_default().max(MIN_INTERVAL);
                state.last = Some((now, Ok(answer.peers.len() + answer.named.len())));
                Some(answer)
            }
            Err(error) => {
                let (name, retry) = (self.name(), state.retry);
                complain(
                    "tracker_failed",
                    format_args!(
                        "tracker {name}: {error:#}; it is asked again in {retry:?}, and --peer does without it"
                    ),
                );
                (state.regular, state.earliest) = (now + retry, now + retry);
                state.retry = (retry * 2).min(LAST_RETRY);
                state.last = Some((now, Err(format!("{error:#}"))));
                None
            }
        }
    }

    /// Tells a tracker that knows the peer of its end.
    pub async fn farewell(self, announce: Announce) {
        let Some(told) = lock(&self.state).told else {
            return;
        };
        let events = event(Some(told), announce).into_iter();
        for event in events.chain([Event::Stopped]).map(Some) {
            // A tracker that misses this forgets the peer in time.
            let _ = self.announce(&Announce { event, ..announce }).await;
        }
    }

    /// How long ago it answered, unless it has failed since.
    pub fn answered(&self) -> Option<Duration> {
        match lock(&self.state).last {
            Some((at, Ok(_))) => Some(at.elapsed()),
            _ => None,
        }
    }

    pub fn is_udp(&self) -> bool {
        self.uri.scheme().is_some_and(|it| it == "udp")
    }

    pub fn row(&self) -> Row {
        let state = lock(&self.state);
        let (at, outcome) = state
            .last
            .as_ref()
            .map(|(at, it)| (at, it.as_ref()))
            .unzip();
        let word = match outcome {
            None => "not heard from",
            Some(Ok(_)) => "working",
            Some(Err(_)) => "failing",
        };
        Row::default()
            .with("tracker", self.name())
            .with("state", word)
            .with("peers", outcome.and_then(Result::ok))
            .with("seconds_ago", at.map(|at| at.elapsed().as_secs()))
            .with("error", outcome.and_then(Result::err))
    }

    /// Without the rest of the URL, which may hold a password or a passkey.
    fn name(&self) -> String {
        let scheme = self.uri.scheme_str().unwrap_or_default();
        let port = self.uri.port().map(|port| format!(":{port}"));
        let host = self.uri.host().unwrap_or_default();
        format!("{scheme}://{host}{}", port.unwrap_or_default())
    }

    async fn announce(&self, announce: &Announce) -> anyhow::Result<Answer> {
        let exchange = async {
            if self.is_udp() {
                return udp::announce(&self.uri, self.from, announce).await;
            }
            let uri = announce.url(&self.uri.to_string()).parse()?;
            Ok(Answer::parse(
                &http::get(uri, self.from, self.nearest.clone()).await?,
            )?)
        };
        let outcome = timeout(ANSWER_TIME, exchange).await;
        outcome.ok().context("no answer in time")?
    }
}

fn event(told: Option<Announce>, now: Announce) -> Option<Event> {
    match told {
        None => Some(Event::Started),
        // With a magnet link, a peer may learn only after its start that it had everything.
        Some(told) => {
            (told.left > 0 && now.left == 0 && now.downloaded > 0).then_some(Event::Completed)
        }
    }
}
