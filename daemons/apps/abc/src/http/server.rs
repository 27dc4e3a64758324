//! The listener that issuers and verifiers share.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use anyhow::Context;
use axum::extract::{FromRequest, Request};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body as _;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use prometheus::{IntCounterVec, register_int_counter_vec};
use secbed_runtime::{Daemon, DaemonArgs};
use serde::de::DeserializeOwned;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Builder;
use tokio::time::timeout;

use crate::api::{Reason, Refusal};
use crate::locked;

/// Above a showing of 50 attributes of 1 KiB, or of 8 predicates.
const MAX_BODY: usize = 128 * 1024;
const MAX_HEAD: usize = 16 * 1024;
const MAX_CONNECTIONS: usize = 512;
const MAX_CONNECTIONS_PER_ADDRESS: usize = 64;
/// The wait for a request's head, and again for its body.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// Ends a connection whose peer reads no replies.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(300);

static REFUSED: LazyLock<IntCounterVec> = LazyLock::new(|| {
    register_int_counter_vec!("abc_refused_total", "Requests refused", &["reason"])
        .expect("registered once")
});

#[derive(clap::Args)]
pub struct ServeArgs {
    /// Where to serve HTTP
    #[arg(long, value_name = "ADDRESS:PORT")]
    listen: SocketAddr,
    /// How many requests to work on at once
    #[arg(long, default_value = "2")]
    threads: NonZeroUsize,
    /// How long a nonce, and an issuance that it opens, stays valid
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = lifetime)]
    pub lifetime: Duration,
    #[command(flatten)]
    daemon: DaemonArgs,
}

/// A daemon about to serve.
pub struct Server {
    pub router: Router,
    pub daemon: Daemon,
    listen: SocketAddr,
    threads: usize,
}

/// A JSON body, read within the bounds.
pub struct Body<T>(pub T);

/// Open connections by address.
#[derive(Clone, Default)]
struct Connections(Arc<Mutex<HashMap<IpAddr, usize>>>);

/// One connection's place among them.
struct Slot(Connections, IpAddr);

fn lifetime(text: &str) -> anyhow::Result<Duration> {
    let seconds: f64 = text.parse()?;
    anyhow::ensure!(
        (0.001..=3600.0).contains(&seconds),
        "use 0.001 to 3600 seconds"
    );
    Ok(Duration::from_secs_f64(seconds))
}

impl Server {
    pub fn new(args: ServeArgs, router: Router) -> anyhow::Result<Self> {
        Ok(Self {
            router: router.route("/health", get(async || Json(()))),
            daemon: Daemon::new(args.daemon)?,
            listen: args.listen,
            threads: args.threads.get(),
        })
    }

    /// Serves beside `background` until a signal comes. Handlers compute on threads of their own,
    /// so the control API answers under any load.
    pub fn run(self, background: impl Future<Output = ()>) -> anyhow::Result<()> {
        let workers = Builder::new_multi_thread()
            .worker_threads(self.threads)
            .enable_all()
            .build()?;
        let listener = workers.block_on(TcpListener::bind(self.listen));
        let listener = listener.with_context(|| format!("cannot listen on {}", self.listen))?;
        tracing::info!("listening on http://{}", listener.local_addr()?);
        // A counter that starts at zero shows its first increase.
        for reason in [Reason::Nonce, Reason::Proof, Reason::Policy] {
            REFUSED.with_label_values(&[reason.to_string()]);
        }
        let serving = workers.spawn(accept(listener, self.router));
        self.daemon.readiness().set();
        let work = async { Ok(tokio::join!(serving, background).0?) };
        Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(self.daemon.run(work))
    }
}

async fn accept(listener: TcpListener, router: Router) {
    let connections = Connections::default();
    loop {
        let (stream, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        match connections.admit(peer.ip()) {
            Some(slot) => drop(tokio::spawn(converse(stream, router.clone(), slot))),
            None => REFUSED.with_label_values(&["connections"]).inc(),
        }
    }
}

/// Handlers find the peer's address among a request's extensions.
async fn converse(stream: TcpStream, router: Router, slot: Slot) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request: Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(slot.1);
        router.call(request)
    });
    stream.set_nodelay(true).ok();
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(READ_TIMEOUT)
        .max_buf_size(MAX_HEAD)
        .serve_connection(TokioIo::new(stream), service);
    if let Ok(Err(error)) = timeout(CONNECTION_LIFETIME, connection).await {
        tracing::debug!(%error, "a connection ended");
    }
}

impl Connections {
    fn admit(&self, address: IpAddr) -> Option<Slot> {
        let mut open = locked(&self.0);
        let own = open.get(&address).copied().unwrap_or_default();
        if own >= MAX_CONNECTIONS_PER_ADDRESS || open.values().sum::<usize>() >= MAX_CONNECTIONS {
            return None;
        }
        open.insert(address, own + 1);
        Some(Slot(self.clone(), address))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut open = locked(&self.0.0);
        if let Some(count @ 2..) = open.remove(&self.1) {
            open.insert(self.1, count - 1);
        }
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        let too_large =
            || Reason::TooLarge.because(format_args!("a body has at most {MAX_BODY} bytes"));
        if request.body().size_hint().lower() > MAX_BODY as u64 {
            return Err(too_large());
        }
        let reading = Limited::new(request.into_body(), MAX_BODY).collect();
        let body = match timeout(READ_TIMEOUT, reading).await {
            Ok(Ok(body)) => body.to_bytes(),
            Ok(Err(error)) if error.is::<LengthLimitError>() => return Err(too_large()),
            Ok(Err(error)) => return Err(Reason::Malformed.because(error)),
            Err(_) => return Err(Reason::Timeout.because("the body did not arrive in time")),
        };
        serde_json::from_slice(&body)
            .map(Self)
            .map_err(|error| Reason::Malformed.because(error))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        REFUSED.with_label_values(&[self.reason.to_string()]).inc();
        (self.reason.status(), Json(self)).into_response()
    }
}
