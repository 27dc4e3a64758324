//! What an operator asks of a running daemon: its status, its health, its metrics and a reload.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Context;
use axum::Router;
use axum::http::StatusCode;
use axum::routing::{get, post};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, Semaphore, mpsc, oneshot};
use tokio::time::timeout;

use crate::{Readiness, Status, complain, log, render_metrics};

/// A daemon whose work is stuck cannot say so itself.
const STATUS_DEADLINE: Duration = Duration::from_secs(3);
const MAX_SCRAPERS: usize = 16;
const SCRAPE_DEADLINE: Duration = Duration::from_secs(10);

type Hook<T> = OnceLock<Box<dyn Fn() -> Pin<Box<dyn Future<Output = T> + Send>> + Send + Sync>>;

/// An operator's questions, each as the sender of its answer.
pub type Requests<T> = mpsc::Receiver<oneshot::Sender<T>>;

/// The handle with which a daemon's work says how to report on it and how to reload it.
#[derive(Clone)]
pub struct Operations(Arc<Inner>);

struct Inner {
    started: Instant,
    readiness: Readiness,
    status: Hook<Status>,
    reload: Hook<anyhow::Result<()>>,
    reloading: Mutex<()>,
}

impl Operations {
    pub(crate) fn new(readiness: Readiness) -> Self {
        Self(Arc::new(Inner {
            started: Instant::now(),
            readiness,
            status: Hook::new(),
            reload: Hook::new(),
            reloading: Mutex::default(),
        }))
    }

    /// Sets, once, what `status` shows and `health` judges. It is called only when someone asks.
    pub fn on_status<Work>(&self, report: impl Fn() -> Work + Send + Sync + 'static)
    where
        Work: Future<Output = Status> + Send + 'static,
    {
        let _ = self.0.status.set(Box::new(move || Box::pin(report())));
    }

    /// Sets, once, what SIGHUP and `reload` do. After an error all must be as it was.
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

    /// Adds what every daemon has: its version, uptime and last errors.
    pub fn complete(&self, mut status: Status) -> Status {
        if !self.0.readiness.is_set() {
            status = status.problem("it has not finished starting");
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
            Some(reload) => reload().await.context("the old configuration stays"),
            None => Err(anyhow::anyhow!(
                "this daemon has nothing to reload; restart it to change its options"
            )),
        };
        match &outcome {
            Ok(()) => tracing::info!("reloaded"),
            Err(error) => log::complain_now("reload", format_args!("{error:#}")),
        }
        outcome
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
        let health = async move || code(health.status().await.is_healthy());
        let metrics = async move || {
            format!(
                "{}# HELP secbed_healthy Whether the daemon can do its job\n\
                 # TYPE secbed_healthy gauge\nsecbed_healthy {}\n",
                render_metrics(),
                u8::from(metrics.status().await.is_healthy())
            )
        };
        let router = self.probes().route("/health", get(health));
        let service = TowerToHyperService::new(router.route("/metrics", get(metrics)));
        let seats = Arc::new(Semaphore::new(MAX_SCRAPERS));
        loop {
            let Ok((stream, from)) = listener.accept().await else {
                // Out of descriptors, most likely, so an immediate retry would spin.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let Ok(seat) = seats.clone().try_acquire_owned() else {
                complain(
                    "too_many_scrapers",
                    format_args!("refused {from}: {MAX_SCRAPERS} others are reading the metrics"),
                );
                continue;
            };
            let exchange = http1::Builder::new()
                .keep_alive(false)
                .serve_connection(TokioIo::new(stream), service.clone());
            tokio::spawn(async move {
                let _ = timeout(SCRAPE_DEADLINE, exchange).await;
                drop(seat);
            });
        }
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
