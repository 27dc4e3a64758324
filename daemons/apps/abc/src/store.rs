//! JSON files that only their owner reads, and locks on their folders.

use std::fs::{DirBuilder, File, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use anyhow::Context;
use secbed_runtime::files;
pub use secbed_runtime::files::read_json as read;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zeroize::Zeroizing;

pub fn create_folder(path: &Path) -> anyhow::Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.with_context(|| format!("cannot create {}", path.display()))
}

/// A file to lock. The lock ends when it is closed.
pub fn lock_file(path: &Path) -> anyhow::Result<File> {
    let opened = OpenOptions::new()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(path);
    opened.with_context(|| format!("cannot open {}", path.display()))
}

/// Waits until no other process is changing the folder.
pub fn lock(folder: &Path) -> anyhow::Result<File> {
    let file = lock_file(&folder.join("lock"))?;
    file.lock()
        .with_context(|| format!("cannot lock {}", folder.display()))?;
    Ok(file)
}

pub fn read_if_present<T: DeserializeOwned>(path: &Path) -> anyhow::Result<Option<T>> {
    path.try_exists()?.then(|| read(path)).transpose()
}

pub fn write_private(path: &Path, value: &impl Serialize) -> anyhow::Result<()> {
    files::write_private(path, &Zeroizing::new(serde_json::to_vec(value)?))
}

pub fn write_public(path: &Path, value: &impl Serialize) -> anyhow::Result<()> {
    files::write_public(path, &serde_json::to_vec(value)?)
}
