//! The daemons and commands of moderated messaging over NDN.
//!
//! Read [`Store`] first, which is one identity's keys and stored state, and then [`Peer`], which is
//! a store on the network. Any peer can publish (`publisher`), subscribe (`subscriber`) and
//! moderate (`server`, `moderator`). [`KeyGenerator`] hands out the keys, and `dtn` takes a group
//! across a delay-tolerant network.

mod authority;
pub mod cli;
mod db;
mod delegation;
#[cfg(test)]
mod deployment;
mod dtn;
mod files;
mod metrics;
mod moderator;
mod net;
mod peer;
mod publisher;
mod readers;
mod recall;
mod requests;
mod revocations;
mod server;
mod status;
mod store;
mod subscriber;
pub mod verdicts;

pub use authority::{KeyGenerator, Means};
pub use moderator::Held;
pub use net::Net;
pub use peer::Peer;
pub use publisher::Outcome;
pub use server::MAX_BATCH;
pub use store::Store;
pub use subscriber::{Follower, Start};
