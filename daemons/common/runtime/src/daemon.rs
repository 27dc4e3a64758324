//! A daemon's frame: its signals, and a control socket for [`Operations`] and `POST /actions/NAME`.

use std::fs::Permissions;
use std::future::{IntoFuture, pending};
use std::net::SocketAddr;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use nix::sys::resource::{Resource, setrlimit};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::net::{TcpListener, UnixListener};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::process::Shutdown;
use crate::{Operations, Samples, inspect};

/// The flags that every daemon takes. The node sets them through the environment.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct DaemonArgs {
    /// Answer `status`, `health` and `reload` on this Unix socket
    #[arg(long, env = "SECBED_CONTROL", value_name = "SOCKET")]
    pub control: Option<PathBuf>,
    /// Serve /metrics, /health and /ready over HTTP at this address
    #[arg(long, env = "SECBED_METRICS", value_name = "ADDRESS:PORT")]
    pub metrics: Option<SocketAddr>,
    /// Append raw samples to this file, as JSON lines
    #[arg(long, env = "SECBED_SAMPLES", value_name = "FILE")]
    pub samples: Option<PathBuf>,
    /// Add a few decoded packets a second to the samples, for the console
    #[arg(long, env = "SECBED_INSPECT", value_parser = clap::builder::FalseyValueParser::new())]
    pub inspect: bool,
}

/// One call of an action from the timeline.
pub struct Action<With> {
    /// The action's options, with quantities as plain numbers in base units.
    pub with: With,
    /// Fixes the workload. It is public, so never make a key from it.
    pub seed: u64,
    /// Records samples under this call.
    pub samples: Samples,
}

/// Says whether the daemon can do its work yet. The timeline starts when all can.
#[derive(Clone, Default)]
pub struct Readiness(Arc<AtomicBool>);

impl Readiness {
    /// Marks the daemon ready.
    pub fn set(&self) {
        self.0.store(true, Ordering::Release);
    }

    pub(crate) fn is_set(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}

/// Register actions, take [`Daemon::readiness`] and [`Daemon::samples`], then [`Daemon::run`].
pub struct Daemon {
    control: Option<PathBuf>,
    metrics: Option<SocketAddr>,
    samples: Samples,
    readiness: Readiness,
    operations: Operations,
    actions: Router,
    signals: Option<(Shutdown, Signal)>,
}

impl Daemon {
    /// Opens the sample file, if one is named, and turns core dumps off.
    pub fn new(args: DaemonArgs) -> anyhow::Result<Self> {
        // A dump would be a copy of the keys that no wiping or puncture reaches.
        setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
        let samples = match &args.samples {
            Some(path) => Samples::open(path)
                .with_context(|| format!("cannot write samples to {}", path.display()))?,
            None => Samples::default(),
        };
        if args.inspect {
            inspect::start(&samples);
        }
        let readiness = Readiness::default();
        Ok(Self {
            control: args.control,
            metrics: args.metrics,
            samples,
            operations: Operations::new(readiness.clone()),
            readiness,
            actions: Router::new(),
            signals: None,
        })
    }

    /// The recorder for samples that belong to the node and to no action.
    pub fn samples(&self) -> Samples {
        self.samples.clone()
    }

    /// The handle with which the daemon's work declares itself ready.
    pub fn readiness(&self) -> Readiness {
        self.readiness.clone()
    }

    /// The handle with which the daemon's work reports its status and takes reloads.
    pub fn operations(&self) -> Operations {
        self.operations.clone()
    }

    /// Serves the action `name`. The call lasts as long as the action, and an error fails the run.
    pub fn action<With, Handler, Work>(mut self, name: &str, handler: Handler) -> Self
    where
        With: DeserializeOwned + Send + 'static,
        Handler: Fn(Action<With>) -> Work + Clone + Send + Sync + 'static,
        Work: Future<Output = anyhow::Result<()>> + Send + 'static,
    {
        let samples = self.samples.clone();
        let serve = move |Json(call): Json<Call<With>>| async move {
            let outcome = handler(Action {
                with: call.with,
                seed: call.seed,
                samples: samples.for_action(&call.id),
            })
            .await;
            samples.flush();
            outcome.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}")))
        };
        self.actions = self.actions.route(&format!("/actions/{name}"), post(serve));
        self
    }

    /// Serves the action `name`, and gives each call a clone of `owner`.
    pub fn action_of<Owner, With, Work>(
        self,
        owner: &Owner,
        name: &str,
        handler: fn(Owner, Action<With>) -> Work,
    ) -> Self
    where
        Owner: Clone + Send + Sync + 'static,
        With: DeserializeOwned + Send + 'static,
        Work: Future<Output = anyhow::Result<()>> + Send + 'static,
    {
        let owner = owner.clone();
        self.action(name, move |action| handler(owner.clone(), action))
    }

    /// Waits for `work` that must come before [`Self::run`], and that needs no cleaning up. SIGTERM
    /// or SIGINT meanwhile ends the process with 0, and SIGHUP waits.
    pub async fn prepare<T>(
        &mut self,
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<T> {
        let signals = self.take_signals()?;
        tokio::select! {
            () = self.signals.insert(signals).0.recv() => std::process::exit(0),
            outcome = work => outcome,
        }
    }

    fn take_signals(&mut self) -> anyhow::Result<(Shutdown, Signal)> {
        let listen = || std::io::Result::Ok((Shutdown::listen()?, signal(SignalKind::hangup())?));
        (self.signals.take().map_or_else(listen, Ok)).context("cannot wait for signals")
    }

    /// Runs `work` beside the control API until it ends, or SIGTERM or SIGINT comes.
    pub async fn run(
        mut self,
        work: impl Future<Output = anyhow::Result<()>>,
    ) -> anyhow::Result<()> {
        let (mut shutdown, mut hangups) = self.take_signals()?;
        let listener = self
            .control
            .as_deref()
            .map(|path| bind(path).with_context(|| format!("cannot listen on {}", path.display())));
        let listener = listener.transpose()?;
        let router = self.actions.merge(self.operations.routes());
        let controlling = async {
            match listener {
                Some(listener) => axum::serve(listener, router).into_future().await,
                None => pending().await,
            }
        };
        let probing = async {
            let Some(address) = self.metrics else {
                return pending().await;
            };
            let listener = TcpListener::bind(address).await;
            let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
            self.operations.serve_probes(listener).await
        };
        let reloading = async {
            while hangups.recv().await.is_some() {
                // It logs its own failure.
                let _ = self.operations.reload().await;
            }
            pending().await
        };
        let outcome = tokio::select! {
            // So that no amount of work keeps a signal waiting.
            biased;
            () = shutdown.recv() => Ok(()),
            outcome = controlling => outcome.map_err(Into::into),
            outcome = probing => outcome,
            outcome = reloading => outcome,
            outcome = self.samples.keep_flushed() => match outcome {},
            outcome = work => outcome,
        };
        self.samples.flush();
        if let Some(path) = &self.control {
            let _ = std::fs::remove_file(path);
        }
        outcome
    }
}

/// The default registry in Prometheus's text format.
pub fn render_metrics() -> String {
    prometheus::TextEncoder::new()
        .encode_to_string(&prometheus::gather())
        .unwrap_or_default()
}

#[derive(Deserialize)]
struct Call<With> {
    id: String,
    seed: u64,
    with: With,
}

/// Replaces the socket that kill -9 leaves behind, but no live one and no other kind of file.
fn bind(path: &Path) -> std::io::Result<UnixListener> {
    let is_socket = path.metadata().is_ok_and(|m| m.file_type().is_socket());
    if is_socket && std::os::unix::net::UnixStream::connect(path).is_err() {
        std::fs::remove_file(path)?;
    }
    let listener = UnixListener::bind(path)?;
    // Whoever connects can read the peers and force a reload.
    std::fs::set_permissions(path, Permissions::from_mode(0o660))?;
    Ok(listener)
}
