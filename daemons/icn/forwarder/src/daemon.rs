//! Starting and stopping the forwarder.

use anyhow::Context;
use secbed_faces::Listener;
use secbed_runtime::{Daemon, DaemonArgs, Operations, Readiness};

use crate::config::{Config, Implementation};
use crate::engine::Engine;
use crate::nfd;

/// Forwards packets until a signal comes.
#[tokio::main(flavor = "current_thread")]
pub async fn run(config: Config, daemon: DaemonArgs) -> anyhow::Result<()> {
    let daemon = Daemon::new(daemon)?;
    let (ready, operations) = (daemon.readiness(), daemon.operations());
    if config.implementation == Implementation::Nfd {
        daemon
            .run(nfd::supervise(&config, ready, operations))
            .await?;
        nfd::remove_sockets(&config);
        return Ok(());
    }
    let listeners = config.listen.iter().map(Listener::bind);
    let listeners = listeners.collect::<Result<Vec<_>, _>>()?;
    let forwarding = forward(config, listeners.clone(), ready, operations);
    let outcome = daemon.run(forwarding).await;
    listeners.iter().for_each(Listener::unlink);
    outcome
}

/// Packets have a thread of their own, so that scrapes never delay them.
async fn forward(
    config: Config,
    listeners: Vec<Listener>,
    ready: Readiness,
    operations: Operations,
) -> anyhow::Result<()> {
    let (report, outcome) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || {
        let engine = Engine::new(&config, listeners);
        report.send(engine.and_then(|engine| engine.run(&operations, || ready.set())))
    });
    outcome.await.context("the forwarding thread stopped")?
}
