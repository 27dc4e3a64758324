//! A forwarder that takes NFD's place for NDN, and follows RFC 8569 for CCNx.
//!
//! Read [`Ndn`] and [`Ccnx`] first. Each is a state machine that is given packets, the [`Time`] and
//! a [`FaceTable`] to send through, and touches no socket or clock itself. [`run`] drives both from
//! real sockets, and [`MemoryFaces`] lets a test drive them without any.

mod ccnx;
mod config;
mod daemon;
mod drops;
mod engine;
mod face_table;
mod inspection;
mod memory;
mod metrics;
mod ndn;
pub mod nfd;
mod python;
mod status;
mod strategy_name;
mod time;

pub use ccnx::Ccnx;
pub use config::Config;
pub use daemon::run;
pub use face_table::{FaceInfo, FaceTable};
pub use memory::MemoryFaces;
pub use ndn::{Ndn, NdnOptions};
pub use time::Time;
