//! What an operator asks of a running daemon: its status, its health, its metrics and a reload.

use std::fmt;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use anyhow::Context;
use axum::Router;
use axum::http::StatusCode;
use axum::routing::{get, post};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::time::timeout;

use crate::{Readiness, Status, complain, lock, log, render_metrics};

/// A daemon whose work is stuck cannot say so itself.
const STATUS_DEADLINE: Duration = Duration::from_secs(3);
/// For how long one status answers the probes on the network, which anyone may send.
const HEALTH_LIFETIME: Duration = Duration::from_secs(1);
const MAX_SCRAPERS: usize = 64;
const MAX_SCRAPERS_PER_ADDRESS: usize = 8;
const HEAD_DEADLINE: Duration = Duration::from_secs(1);
const SCRAPE_DEADLINE: Duration = Duration::from_secs(10);

type Hook<T> = OnceLock<Box<dyn Fn() -> Pin<Box<dyn Future<Output = T> + Send>> + Send + Sync>>;

/// An operator's questions, each as the sender of its answer.
pub type Requests<T> = mpsc::Receiver<oneshot::Sender<T>>;

/// The error of a reload that has changed something, but not all. It says what is left.
#[derive(Debug)]
pub struct PartlyApplied(pub String);

impl fmt::Display for PartlyApplied {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "the new configuration is only partly applied: {}",
            self.0
        )
    }
}

impl std::error::Error for PartlyApplied {}

/// The handle with which a daemon's work says how to report on it and how to reload it.
#[derive(Clone)]
pub struct Operations(Arc<Inner>);

struct Inner {
    started: Instant,
    readiness: Readiness,
    status: Hook<Status>,
    reload: Hook<anyhow::Result<()>>,
    reloading: Mutex<()>,
    /// Why the last reload failed, if it did.
    reload_failure: std::sync::Mutex<Option<String>>,
    health: Arc<Mutex<Option<(Instant, bool)>>>,
}

impl Operations {
    pub(crate) fn new(readiness: Readiness) -> Self {
        Self(Arc::new(Inner {
            started: Instant::now(),
            readiness,
            status: Hook::new(),
            reload: Hook::new(),
            reloading: Mutex::default(),
            reload_failure: std::sync::Mutex::default(),
            health: Arc::default(),
        }))
    }

    /// Sets, once, what `status` shows and `health` judges. It is called only when someone asks.
    pub fn on_status<Work>(&self, report: impl Fn() -> Work + Send + Sync + 'static)
    where
        Work: Future<Output = Status> + Send + 'static,
    {
        let _ = self.0.status.set(Box::new(move || Box::pin(report())));
    }

    /// Sets, once, what SIGHUP and `reload` do. After any error but [`PartlyApplied`], all must be as it was.
    pub fn on_reload<Work>(&self, reload: impl Fn() -> Work + Send + Sync + 'static)
    where
        Work: Future<Output = anyhow::Result<()>> + Send + 'static,
    {
        let _ = self.0.reload.set(Box::new(move || Box::pin(reload())));
    }

    /// In place of [`Self::on_status`], for work that keeps its state to itself and answers from its loop.
    pub fn status_requests(&self) -> Requests<Status> {
        let (sender, requests) = mpsc::channel(1);
        self.on_status(move || {
            let answer = ask(sender.clone());
            let stopped = || Status::default().problem("its work has stopped");
            async move { answer.await.unwrap_or_else(stopped) }
        });
        requests
    }

    /// The same in place of [`Self::on_reload`].
    pub fn reload_requests(&self) -> Requests<anyhow::Result<()>> {
        let (sender, requests) = mpsc::channel(1);
        self.on_reload(move || {
            let answer = ask(sender.clone());
            async { answer.await.context("its work has stopped")? }
        });
        requests
    }

    /// The daemon's own report, [completed](Self::complete).
    pub async fn status(&self) -> Status {
        let status = match self.0.status.get() {
            None => Status::default(),
            Some(report) => timeout(STATUS_DEADLINE, report())
                .await
                .unwrap_or_else(|_| {
                    Status::default()
                        .problem("its work did not answer in 3 s: it is overloaded or stuck")
                }),
        };
        self.complete(status)
    }

    /// Adds what every daemon has: a failed reload, its version, uptime and last errors.
    pub fn complete(&self, mut status: Status) -> Status {
        if !self.0.readiness.is_set() {
            status = status.problem("it has not finished starting");
        }
        if let Some(failure) = &*lock(&self.0.reload_failure) {
            status = status.first_fact("last_reload_failed", failure);
        }
        status
            .fact("version", env!("CARGO_PKG_VERSION"))
            .fact("uptime_seconds", self.0.started.elapsed().as_secs())
            .table("last_errors", log::last_errors())
    }

    pub(crate) async fn reload(&self) -> anyhow::Result<()> {
        let _turn = self.0.reloading.lock().await;
        let outcome = match self.0.reload.get() {
            None if !self.0.readiness.is_set() => Err(anyhow::anyhow!(
                "nothing was reloaded: it has not finished starting"
            )),
            Some(reload) => match reload().await {
                Err(error) if error.is::<PartlyApplied>() => Err(error),
                outcome => outcome.context("the old configuration stays"),
            },
            None => Err(anyhow::anyhow!(
                "this daemon has nothing to reload; restart it to change its options"
            )),
        };
        // With nothing to reload, no later success could clear the notice.
        if self.0.reload.get().is_some() {
            *lock(&self.0.reload_failure) = outcome.as_ref().err().map(|it| format!("{it:#}"));
        }
        match &outcome {
            Ok(()) => tracing::info!("reloaded"),
            Err(error) => log::complain_now("reload", format_args!("{error:#}")),
        }
        outcome
    }

    /// However many ask, the status is built once at a time and once in [`HEALTH_LIFETIME`].
    async fn was_healthy(&self) -> bool {
        if !self.0.readiness.is_set() {
            return false;
        }
        let mut known = self.0.health.clone().lock_owned().await;
        if let Some((_, is_healthy)) = known.filter(|(at, _)| at.elapsed() < HEALTH_LIFETIME) {
            return is_healthy;
        }
        // In a task of its own, or a client could discard the result by hanging up.
        let operations = self.clone();
        let judging = tokio::spawn(async move {
            let is_healthy = operations.status().await.is_healthy();
            *known = Some((Instant::now(), is_healthy));
            is_healthy
        });
        judging.await.unwrap_or(false)
    }

    /// What tells nothing of peers and changes nothing, and so may be served on a network.
    fn probes(&self) -> Router {
        let readiness = self.0.readiness.clone();
        Router::new().route("/ready", get(async move || code(readiness.is_set())))
    }

    /// The routes of the control socket.
    pub(crate) fn routes(&self) -> Router {
        let [health, json, text, reload] = [(); 4].map(|()| self.clone());
        let health = async move || {
            let status = health.status().await;
            (code(status.is_healthy()), status.health())
        };
        let json = async move || format!("{:#}\n", json.status().await.to_json());
        let text = async move || text.status().await.to_string();
        let reload = async move || {
            let refusal = |error| (StatusCode::UNPROCESSABLE_ENTITY, format!("{error:#}"));
            reload.reload().await.map_err(refusal)
        };
        self.probes()
            .route("/metrics", get(async || render_metrics()))
            .route("/health", get(health))
            .route("/status", get(json))
            .route("/status.txt", get(text))
            .route("/reload", post(reload))
    }

    /// Serves Prometheus and health checks over TCP, for ever. Health is only a code here.
    pub(crate) async fn serve_probes(&self, listener: TcpListener) -> anyhow::Result<()> {
        let [health, metrics] = [(); 2].map(|()| self.clone());
        let health = async move || code(health.was_healthy().await);
        let metrics = async move || {
            format!(
                "{}# HELP secbed_healthy Whether the daemon can do its job\n\
                 # TYPE secbed_healthy gauge\nsecbed_healthy {}\n",
                render_metrics(),
                u8::from(metrics.was_healthy().await)
            )
        };
        let router = self.probes().route("/health", get(health));
        let service = TowerToHyperService::new(router.route("/metrics", get(metrics)));
        let mut seats = Seats::default();
        loop {
            let Ok((stream, from)) = listener.accept().await else {
                // Out of descriptors, most likely, so an immediate retry would spin.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let Some(seat) = seats.take(from.ip()) else {
                complain(
                    "too_many_scrapers",
                    format_args!(
                        "refused {from}: the metrics are for {MAX_SCRAPERS} clients at a time, and {MAX_SCRAPERS_PER_ADDRESS} of one address"
                    ),
                );
                continue;
            };
            let exchange = http1::Builder::new()
                .keep_alive(false)
                .timer(TokioTimer::new())
                .header_read_timeout(HEAD_DEADLINE)
                .serve_connection(TokioIo::new(stream), service.clone());
            tokio::spawn(async move {
                let _ = timeout(SCRAPE_DEADLINE, exchange).await;
                drop(seat);
            });
        }
    }
}

/// The addresses of the clients that are being served.
#[derive(Default)]
struct Seats(Vec<Weak<IpAddr>>);

impl Seats {
    /// The seat is free again when it is dropped.
    fn take(&mut self, address: IpAddr) -> Option<Arc<IpAddr>> {
        self.0.retain(|it| it.strong_count() > 0);
        let taken = self.0.iter().filter_map(Weak::upgrade);
        let own = taken.filter(|it| **it == address).count();
        (own < MAX_SCRAPERS_PER_ADDRESS && self.0.len() < MAX_SCRAPERS).then(|| {
            let seat = Arc::new(address);
            self.0.push(Arc::downgrade(&seat));
            seat
        })
    }
}

async fn ask<T>(work: mpsc::Sender<oneshot::Sender<T>>) -> Option<T> {
    let (answer, answered) = oneshot::channel();
    work.send(answer).await.ok()?;
    answered.await.ok()
}

fn code(is_good: bool) -> StatusCode {
    match is_good {
        true => StatusCode::OK,
        false => StatusCode::SERVICE_UNAVAILABLE,
    }
}

#[cfg(test)]
mod tests {
    use std::future::ready;
    use std::net::IpAddr;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU64, Ordering};
    use std::time::Instant;

    use tokio::io::AsyncReadExt;
    use tokio::net::{TcpListener, TcpStream};

    use super::{
        MAX_SCRAPERS, MAX_SCRAPERS_PER_ADDRESS, Operations, PartlyApplied, SCRAPE_DEADLINE, Seats,
    };
    use crate::{Readiness, Status};

    fn started() -> Operations {
        let readiness = Readiness::default();
        readiness.set();
        Operations::new(readiness)
    }

    #[tokio::test]
    async fn many_probes_cost_one_status_a_second() {
        let (operations, built) = (started(), Arc::new(AtomicU64::new(0)));
        let (counter, start) = (built.clone(), Instant::now());
        operations.on_status(move || {
            counter.fetch_add(1, Ordering::Relaxed);
            ready(Status::default())
        });
        for _ in 0..50 {
            let answers = tokio::join!(operations.was_healthy(), operations.was_healthy());
            assert_eq!(answers, (true, true));
        }
        assert!(built.load(Ordering::Relaxed) <= 1 + start.elapsed().as_secs());
    }

    #[test]
    fn one_address_cannot_take_all_seats() {
        let (mut seats, address) = (Seats::default(), |n| IpAddr::from([127, 0, 0, n]));
        let own = Vec::from_iter((0..99).filter_map(|_| seats.take(address(0))));
        let others = Vec::from_iter((1..99).filter_map(|n| seats.take(address(n))));
        assert_eq!(own.len(), MAX_SCRAPERS_PER_ADDRESS);
        assert_eq!(own.len() + others.len(), MAX_SCRAPERS);
        drop(own);
        assert!(seats.take(address(0)).is_some());
    }

    #[tokio::test]
    async fn a_silent_client_loses_its_seat_before_a_scrape_would() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut silent = TcpStream::connect(listener.local_addr().unwrap())
            .await
            .unwrap();
        let start = Instant::now();
        tokio::spawn(async move { started().serve_probes(listener).await });
        silent.read_to_end(&mut Vec::new()).await.unwrap();
        assert!(start.elapsed() < SCRAPE_DEADLINE);
    }

    #[tokio::test]
    async fn status_opens_with_a_failed_reload_until_one_succeeds() {
        let (operations, tries) = (started(), AtomicU64::new(0));
        let text = async || operations.status().await.to_string();
        operations.on_status(|| ready(Status::default().fact("peers", 1)));
        operations.reload().await.unwrap_err();
        assert!(
            text().await.starts_with("healthy\npeers"),
            "nothing to reload"
        );
        operations.on_reload(move || match tries.fetch_add(1, Ordering::Relaxed) {
            0 => ready(Err(anyhow::anyhow!("a typo"))),
            _ => ready(Ok(())),
        });
        operations.reload().await.unwrap_err();
        let opening = "healthy\nlast reload failed: the old configuration stays: a typo\npeers";
        assert!(text().await.starts_with(opening));
        operations.reload().await.unwrap();
        assert!(text().await.starts_with("healthy\npeers"));
    }

    #[tokio::test]
    async fn a_partial_reload_does_not_claim_that_the_old_configuration_stays() {
        let operations = started();
        operations.on_reload(|| ready(Err(PartlyApplied("one is left".into()).into())));
        assert_eq!(
            format!("{:#}", operations.reload().await.unwrap_err()),
            "the new configuration is only partly applied: one is left"
        );
    }
}
