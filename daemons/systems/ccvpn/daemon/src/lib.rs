//! The CCVPN gateway on sockets and threads, and a file server and a client to use it with.
//!
//! Read [`Settings`] first: it is a configuration file in checked form. [`engine::run`] then runs the
//! protocol crate's [`Gateway`](secbed_ccvpn_protocol::Gateway) under those settings.

pub mod admission;
pub mod config;
pub mod engine;
pub mod files;
pub mod keys;
pub mod packets;
pub mod reader;
mod solver;
mod threads;

pub use config::Settings;
pub use threads::on_threads;
