//! Key files.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::str::FromStr;

use anyhow::Context;
use secbed_tunnel::{BadKey, Key, KeyPair, PublicKey};
use zeroize::Zeroizing;

pub fn create_private(path: &Path) -> anyhow::Result<PublicKey> {
    let pair = KeyPair::random();
    create(path, &pair.to_text())?;
    Ok(pair.public())
}

pub fn create_shared(path: &Path) -> anyhow::Result<()> {
    create(path, &Key::random().to_text())
}

pub fn read_secret<K: FromStr<Err = BadKey>>(path: &Path) -> anyhow::Result<K> {
    let read = || {
        let text = Zeroizing::new(fs::read_to_string(path)?);
        if path.metadata()?.permissions().mode() & 0o077 != 0 {
            tracing::warn!(
                "other users can read {}; run chmod 600 on it",
                path.display()
            );
        }
        anyhow::Ok(text.parse()?)
    };
    read().with_context(|| format!("cannot read the key in {}", path.display()))
}

/// Never replaces a file, which may be the only copy of a key.
fn create(path: &Path, text: &str) -> anyhow::Result<()> {
    let write = || {
        let mut file = OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(path)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()
    };
    write().with_context(|| format!("cannot create {}", path.display()))
}
