//! The gateway on sockets and threads. Each worker has its own pending state and outgoing sockets, so
//! a reply comes back to the worker that asked. They share the listeners and the responder.

mod metrics;
mod refusals;
mod registrar;
mod reload;
mod status;
mod wires;
mod worker;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;

use secbed_ccvpn_crypto::Responder;
use secbed_ccvpn_protocol::Side;
use secbed_faces::Listener;
use secbed_runtime::{Daemon, DaemonArgs, lock};

use self::status::Report;
use self::worker::Worker;
use crate::admission::LatestLists;
use crate::admission::threads::{ProverThread, VerifierThread};
use crate::config::Settings;
use crate::on_threads;
use crate::solver::Solver;

/// What the workers share: the settings, the responder, and the threads that do slow work.
struct Shared {
    /// A worker takes new ones at its next tick.
    settings: Mutex<Arc<Settings>>,
    /// When every worker should have taken them.
    due: Mutex<Instant>,
    lists: Mutex<LatestLists>,
    /// What each worker last said of itself. Reading it asks nothing of a busy worker.
    reports: Vec<Mutex<Option<Report>>>,
    responder: Option<Arc<Responder>>,
    solver: Solver,
    prover: ProverThread,
    verifier: Option<VerifierThread>,
}

/// Runs a gateway until a signal ends it. `load` gives its settings, at the start and at each reload.
pub async fn run(
    load: impl Fn() -> anyhow::Result<Settings> + Send + Sync + 'static,
    args: DaemonArgs,
) -> anyhow::Result<()> {
    let settings = load()?;
    let daemon = Daemon::new(args)?;
    let inside = settings.inside.iter().map(|it| (Side::Inside, it));
    let mut listeners = Vec::new();
    for (side, endpoint) in inside.chain(settings.outside.iter().map(|it| (Side::Outside, it))) {
        let listener = Listener::bind(endpoint)?;
        tracing::info!("listening on {} ({side:?})", listener.endpoint());
        listeners.push((side, listener));
    }
    LazyLock::force(&metrics::METRICS);
    let (shared, load) = (Arc::new(Shared::new(settings)), Arc::new(load));
    let (reporting, reloading) = (shared.clone(), shared.clone());
    (daemon.operations()).on_status(move || std::future::ready(status::of(&reporting)));
    (daemon.operations()).on_reload(move || reload::run(reloading.clone(), load.clone()));
    daemon.readiness().set();
    let (samples, bound, started) = (daemon.samples(), listeners.clone(), AtomicUsize::new(0));
    let workers = on_threads(shared.reports.len(), move || {
        let number = started.fetch_add(1, Ordering::Relaxed);
        Worker::new(number, shared.clone(), &bound, samples.clone())?.run()
    });
    let outcome = daemon.run(workers).await;
    listeners.iter().for_each(|(_, listener)| listener.unlink());
    outcome
}

impl Shared {
    fn new(settings: Settings) -> Self {
        let service = settings.service.as_ref();
        let responder = service.map(|it| Arc::new(Responder::new(it.keys.clone(), &it.policy)));
        Self {
            reports: (0..settings.workers).map(|_| Mutex::default()).collect(),
            solver: Solver::start(),
            prover: ProverThread::start(),
            verifier: (service.zip(responder.clone()))
                .map(|(it, responder)| VerifierThread::start(it.verifier.clone(), responder)),
            responder,
            due: Mutex::new(Instant::now()),
            lists: Mutex::default(),
            settings: Mutex::new(Arc::new(settings)),
        }
    }

    fn settings(&self) -> Arc<Settings> {
        lock(&self.settings).clone()
    }
}
