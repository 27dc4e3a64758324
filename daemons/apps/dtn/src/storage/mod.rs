//! The state folder: a [`Vault`] for what must be wiped, and a [`Store`] for bundles in transit.

mod record;
mod store;
mod vault;

pub use store::{Held, Store};
pub use vault::{Change, Vault};

/// Why a write did not happen.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// Nothing has changed.
    #[error("no room: {0:#}")]
    NoRoom(anyhow::Error),
    /// Only a restart can tell what is on disk.
    #[error("{0:#}")]
    Broken(anyhow::Error),
}
