//! What every secbed daemon shares. Nothing here knows a protocol.
//!
//! Read [`Daemon`] first: it serves readiness, metrics and actions, and stops on a signal.
//! [`Samples`] carries the raw observations that figures are made from. Metrics go in the
//! `prometheus` crate's default registry.

pub mod bench;
mod daemon;
pub mod files;
pub mod load;
mod process;
mod samples;

pub use daemon::{Action, Daemon, DaemonArgs, Readiness, render_metrics};
pub use process::{main, shutdown_signal};
pub use samples::{Sample, Samples, unix_time};
