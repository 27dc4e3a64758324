//! Logging, exit status and signals.

use std::io::Write;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::signal::unix::{Signal, SignalKind, signal};
use tracing::Level;

const ERASE_LINE: &[u8] = b"\r\x1b[2K";

static HAS_PROGRESS_BAR: AtomicBool = AtomicBool::new(false);

/// From now on each log line first erases the terminal's last line, so that a bar is drawn below it.
pub fn log_over_progress_bar() {
    HAS_PROGRESS_BAR.store(true, Ordering::Relaxed);
}

/// Runs a program's body with logs on standard error, and prints a failure as one line.
///
/// `SECBED_LOG` names the log level.
pub fn main(body: impl FnOnce() -> anyhow::Result<()>) -> ExitCode {
    let level = std::env::var("SECBED_LOG")
        .ok()
        .and_then(|name| name.parse().ok())
        .unwrap_or(Level::INFO);
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_target(false)
        // It would report a log on a full disk by a write that panics there.
        .log_internal_errors(false)
        .with_writer(|| {
            if HAS_PROGRESS_BAR.load(Ordering::Relaxed) {
                let _ = std::io::stderr().write_all(ERASE_LINE);
            }
            std::io::stderr()
        })
        .init();
    let outcome = body();
    crate::inspect::flush();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Completes on SIGTERM or SIGINT.
pub async fn shutdown_signal() -> std::io::Result<()> {
    Shutdown::listen()?.recv().await;
    Ok(())
}

/// SIGTERM and SIGINT, none of which is missed while this lives.
pub(crate) struct Shutdown([Signal; 2]);

impl Shutdown {
    pub fn listen() -> std::io::Result<Self> {
        let [terminate, interrupt] = [SignalKind::terminate(), SignalKind::interrupt()].map(signal);
        Ok(Self([terminate?, interrupt?]))
    }

    pub async fn recv(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}
