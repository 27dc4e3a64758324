//! The server that issuers and verifiers share: JSON over HTTP/1.1 and TLS 1.3, with a limit on
//! every size, count and wait. axum routes the requests. The accept loop is ours, because
//! `axum::serve` has neither TLS nor limits on connections.

mod json;
mod refusals;
mod tls;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::future::ready;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::extract::ConnectInfo;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use secbed_credentials_protocol::{Reason, Refusal};
use secbed_runtime::{Daemon, DaemonArgs, Row, Status, complain, lock, quantities};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Builder;
use tokio::time::timeout;

use self::json::READ_TIMEOUT;
pub(crate) use self::json::reply;
pub use self::json::{Json, Refused};
pub use self::tls::TlsKey;

/// The first byte that a TLS client sends. No HTTP method begins with it.
const TLS_HANDSHAKE: u8 = 22;
const MAX_HEAD: usize = 16 * 1024;
const MAX_CONNECTIONS: usize = 512;
const MAX_CONNECTIONS_PER_ADDRESS: usize = 64;
/// Ends a connection whose peer reads no replies.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(300);

/// The options of every daemon that serves.
#[derive(clap::Args)]
pub struct ServeArgs {
    /// Where to serve
    #[arg(long, value_name = "ADDRESS:PORT")]
    pub listen: SocketAddr,
    /// How many requests to work on at once
    #[arg(long, default_value = "2")]
    threads: NonZeroUsize,
    /// How long a nonce, and an issuance that it opens, stays valid
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = lifetime)]
    pub lifetime: Duration,
    #[command(flatten)]
    daemon: DaemonArgs,
}

/// What a [`Server`] asks of the issuer or verifier behind it.
pub trait Party: Send + Sync + 'static {
    /// What `status` shows, and `health` judges.
    fn status(&self) -> Status;

    /// Reads its files again.
    fn reload(&self) -> impl Future<Output = anyhow::Result<()>> + Send;

    /// What must be done before the first request.
    fn prepare(&self) -> impl Future<Output = ()> {
        async {}
    }

    /// What goes on beside the requests.
    fn background(&self) -> impl Future<Output = ()> {
        async {}
    }
}

/// A daemon about to serve.
pub struct Server {
    /// The control API, to which a caller can add actions.
    pub daemon: Daemon,
    /// The HTTP API. Each request carries its peer's address as `ConnectInfo<IpAddr>`.
    pub routes: Router,
    tls: TlsKey,
    listen: SocketAddr,
    threads: usize,
}

struct Api {
    routes: TowerToHyperService<Router>,
    tls: TlsKey,
}

/// Open connections by address.
#[derive(Clone, Default)]
struct Connections(Arc<Mutex<BTreeMap<IpAddr, usize>>>);

/// One connection's place among them.
struct Slot(Connections, IpAddr);

fn lifetime(text: &str) -> anyhow::Result<Duration> {
    let lifetime = quantities::seconds(text)?;
    let allowed = Duration::from_millis(1)..=Duration::from_secs(3600);
    anyhow::ensure!(allowed.contains(&lifetime), "use 1ms to 1h");
    Ok(lifetime)
}

impl Server {
    /// Adds `GET /health` to `routes`.
    pub fn new(args: ServeArgs, key: TlsKey, routes: Router) -> anyhow::Result<Self> {
        Ok(Self {
            routes: routes.route("/health", get(async || Json(()))),
            tls: key,
            daemon: Daemon::new(args.daemon)?,
            listen: args.listen,
            threads: args.threads.get(),
        })
    }

    /// Serves until a signal comes. Handlers compute on threads of their own, so the control API
    /// answers under any load.
    pub fn run(self, party: Arc<impl Party>) -> anyhow::Result<()> {
        let workers = Builder::new_multi_thread()
            .worker_threads(self.threads)
            .enable_all()
            .build()?;
        refusals::start();
        let api = Api {
            // `with_state` builds the handlers now, and not once for each request.
            routes: TowerToHyperService::new(self.routes.with_state(())),
            tls: self.tls,
        };
        let (connections, readiness) = (Connections::default(), self.daemon.readiness());
        let (operations, open) = (self.daemon.operations(), connections.clone());
        let (reporting, reloading) = (party.clone(), party.clone());
        operations.on_status(move || ready(reporting.status().table("peers", open.rows())));
        operations.on_reload(move || {
            let party = reloading.clone();
            async move { party.reload().await }
        });
        let work = async {
            party.prepare().await;
            let listener = workers.spawn(TcpListener::bind(self.listen)).await?;
            let listener = listener.with_context(|| format!("cannot listen on {}", self.listen))?;
            readiness.set();
            tracing::info!("listening on https://{}", listener.local_addr()?);
            let serving = workers.spawn(accept(listener, api.into(), connections));
            Ok(tokio::join!(serving, party.background()).0?)
        };
        Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(self.daemon.run(work))
    }
}

async fn accept(listener: TcpListener, api: Arc<Api>, connections: Connections) {
    loop {
        let (stream, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                complain(
                    "accept",
                    format_args!("cannot accept a connection: {error}"),
                );
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        match connections.admit(peer.ip()) {
            Some(slot) => drop(tokio::spawn(serve_connection(stream, api.clone(), slot))),
            None => refusals::connection(peer.ip()),
        }
    }
}

async fn serve_connection(stream: TcpStream, api: Arc<Api>, slot: Slot) {
    let served = async {
        stream.set_nodelay(true)?;
        let mut first = [0];
        timeout(READ_TIMEOUT, stream.peek(&mut first)).await??;
        if first != [TLS_HANDSHAKE] {
            return api.serve(stream, slot.1, false).await;
        }
        let stream = timeout(READ_TIMEOUT, api.tls.acceptor().accept(stream)).await?;
        let stream = stream.inspect_err(|error| {
            complain("tls", format_args!("no TLS 1.3 with {}: {error}. A wallet ends the handshake if it expects another key", slot.1));
        })?;
        api.serve(stream, slot.1, true).await
    };
    if let Ok(Err(error)) = timeout(CONNECTION_LIFETIME, served).await {
        tracing::debug!(%error, "a connection ended");
    }
}

impl Api {
    async fn serve(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        peer: IpAddr,
        is_secure: bool,
    ) -> anyhow::Result<()> {
        let service = service_fn(|request| self.answer(request, peer, is_secure));
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(READ_TIMEOUT)
            .max_buf_size(MAX_HEAD)
            // Replies are small, so one copy costs less than a vectored write.
            .writev(false)
            .serve_connection(TokioIo::new(stream), service);
        Ok(connection.await?)
    }

    async fn answer(
        &self,
        mut request: Request<Incoming>,
        peer: IpAddr,
        is_secure: bool,
    ) -> Result<Response, Infallible> {
        // What a GET gives is public. An issuance and a showing each begin with a POST that has no
        // body, so a client without TLS is stopped before it has sent anything of the holder's.
        let uri = request.uri().clone();
        let response = if is_secure || request.method().is_safe() {
            request.extensions_mut().insert(ConnectInfo(peer));
            self.routes.call(request).await?
        } else {
            let refusal = Reason::Malformed.because("this needs TLS: use https, or a later wallet");
            Refused(refusal).into_response()
        };
        match response.extensions().get::<Arc<Refusal>>() {
            Some(refusal) => refusals::request(peer, uri.path(), refusal),
            None if response.status().is_client_error() => complain(
                "no_such_path",
                format_args!(
                    "refused {peer}, which may take an issuer for a verifier or the other way round. It asked for {}",
                    uri.path()
                ),
            ),
            None => {}
        }
        Ok(response)
    }
}

impl Connections {
    fn rows(&self) -> Vec<Row> {
        let row = |(address, count)| {
            Row::default()
                .with("address", address)
                .with("connections", count)
        };
        lock(&self.0).iter().map(row).collect()
    }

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

#[cfg(test)]
mod tests {
    use super::Connections;

    #[test]
    fn connections_are_limited_for_each_address_and_in_all() {
        let connections = Connections::default();
        let admit = |host: u8| connections.admit([127, 0, 0, host].into());
        let mut slots = Vec::from_iter((0..100).filter_map(|_| admit(1)));
        assert_eq!(slots.len(), 64);
        slots.extend((2..20).flat_map(|host| [host; 60]).filter_map(admit));
        assert_eq!(slots.len(), 512);
        slots.swap_remove(0);
        assert!(admit(1).is_some());
    }
}
