//! A BitTorrent peer that also trades signed, network-coded chunks. This crate gives the protocol's
//! state machine its sockets, files and threads.
//!
//! Read [`Session`], which is one peer's stay in one swarm, and its [`Settings`] first. The
//! commands of `secbed-torrent` are in [`create`] and [`transfer`].

pub mod create;
mod inspect;
mod metrics;
mod network;
mod policy;
mod progress;
mod search;
mod session;
mod storage;
mod trackers;
pub mod transfer;

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
pub use policy::{Defence, Honest, Signatures, Uploader};
use secbed_torrent_protocol::Metainfo;
use secbed_torrent_protocol::metainfo::MAX_TORRENT_SIZE;
pub use session::{Session, Settings};
pub use storage::{Access, state_folder};

/// Reads a torrent file, and logs what could not be taken as it is written.
pub fn read_torrent(path: &Path) -> anyhow::Result<Arc<Metainfo>> {
    let bytes = secbed_runtime::text::read_at_most(path, MAX_TORRENT_SIZE)?;
    let torrent = Metainfo::parse(&bytes)
        .with_context(|| format!("{} is not a usable torrent", path.display()))?;
    for warning in &torrent.warnings {
        tracing::warn!("{}: {warning}", path.display());
    }
    Ok(Arc::new(torrent))
}
