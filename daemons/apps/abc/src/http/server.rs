//! The listener that issuers and verifiers share.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::header::HeaderValue;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request};
use hyper_util::rt::{TokioIo, TokioTimer};
use secbed_runtime::{Daemon, DaemonArgs, lock};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Builder;
use tokio::time::timeout;

use super::routes::{Call, REFUSED, Response, Routes, refuse};
use crate::api::{Reason, Refusal};
use crate::usage::{self, Usage};

/// Above a showing of 50 attributes of 1 KiB, or of 8 predicates.
const MAX_BODY: usize = 128 * 1024;
const MAX_HEAD: usize = 16 * 1024;
const MAX_CONNECTIONS: usize = 512;
const MAX_CONNECTIONS_PER_ADDRESS: usize = 64;
/// The wait for a request's head, and again for its body.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// Ends a connection whose peer reads no replies.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(300);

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
    pub daemon: Daemon,
    api: Api,
    listen: SocketAddr,
    threads: usize,
}

struct Api {
    routes: Routes,
    reports_usage: bool,
}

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
    pub fn new(args: ServeArgs, routes: Routes) -> anyhow::Result<Self> {
        Ok(Self {
            api: Api {
                routes: routes.add(Method::GET, "/health", &(), |(), _| Ok(())),
                reports_usage: false,
            },
            daemon: Daemon::new(args.daemon)?,
            listen: args.listen,
            threads: args.threads.get(),
        })
    }

    /// Adds the process's usage to every reply, for the testbed's meters.
    pub fn reporting_usage(mut self) -> Self {
        self.api.reports_usage = true;
        self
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
        let serving = workers.spawn(accept(listener, self.api.into()));
        self.daemon.readiness().set();
        let work = async { Ok(tokio::join!(serving, background).0?) };
        Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(self.daemon.run(work))
    }
}

async fn accept(listener: TcpListener, api: Arc<Api>) {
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
            Some(slot) => drop(tokio::spawn(converse(stream, api.clone(), slot))),
            None => REFUSED.with_label_values(&["connections"]).inc(),
        }
    }
}

async fn converse(stream: TcpStream, api: Arc<Api>, slot: Slot) {
    let service = service_fn(|request| api.answer(request, slot.1));
    stream.set_nodelay(true).ok();
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(READ_TIMEOUT)
        .max_buf_size(MAX_HEAD)
        // Replies are small, so one copy costs less than a vectored write.
        .writev(false)
        .serve_connection(TokioIo::new(stream), service);
    if let Ok(Err(error)) = timeout(CONNECTION_LIFETIME, connection).await {
        tracing::debug!(%error, "a connection ended");
    }
}

impl Api {
    async fn answer(
        &self,
        request: Request<Incoming>,
        peer: IpAddr,
    ) -> Result<Response, Infallible> {
        let (head, body) = request.into_parts();
        let mut response = match read(body).await {
            Ok(body) => {
                (self.routes).answer(&head.method, head.uri.path(), &Call { peer, body: &body })
            }
            Err(refusal) => refuse(&refusal),
        };
        if self.reports_usage
            && let Ok(value) = own_usage()
        {
            response.headers_mut().insert(usage::HEADER, value);
        }
        Ok(response)
    }
}

impl Connections {
    fn admit(&self, address: IpAddr) -> Option<Slot> {
        let mut open = lock(&self.0);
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
        let mut open = lock(&self.0.0);
        if let Some(count @ 2..) = open.remove(&self.1) {
            open.insert(self.1, count - 1);
        }
    }
}

async fn read(body: Incoming) -> Result<Bytes, Refusal> {
    let too_large =
        || Reason::TooLarge.because(format_args!("a body has at most {MAX_BODY} bytes"));
    if body.is_end_stream() {
        return Ok(Bytes::new());
    }
    if body.size_hint().lower() > MAX_BODY as u64 {
        return Err(too_large());
    }
    match timeout(READ_TIMEOUT, Limited::new(body, MAX_BODY).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => Err(Reason::Malformed.because(error)),
        Err(_) => Err(Reason::Timeout.because("the body did not arrive in time")),
    }
}

fn own_usage() -> anyhow::Result<HeaderValue> {
    Ok(serde_json::to_string(&Usage::own()?)?.try_into()?)
}
