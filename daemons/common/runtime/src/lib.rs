//! What every secbed daemon shares. Nothing here knows a protocol.
//!
//! Read [`Daemon`] first: it serves health, status, metrics and actions, and obeys signals.
//! [`Samples`] carries the raw observations that figures are made from. Metrics go in the
//! `prometheus` crate's default registry.

pub mod bench;
mod commands;
mod daemon;
pub mod files;
pub mod inspect;
pub mod load;
mod log;
mod operations;
mod process;
pub mod quantities;
mod samples;
mod status;
pub mod text;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use commands::{print_status, program};
pub use daemon::{Action, Daemon, DaemonArgs, Readiness, render_metrics};
pub use log::complain;
pub use operations::{Operations, PartlyApplied, Requests};
pub use process::{log_over_progress_bar, main, shutdown_signal};
pub use samples::{Recorder, Sample, Samples, unix_milliseconds, unix_time};
pub use status::{Row, Status};

/// Locks a value that is whole between any two statements, so a panic elsewhere need not spread.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
