//! Files that a crash leaves either whole or as they were.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Context;
use serde::de::DeserializeOwned;
use tempfile::{NamedTempFile, PersistError};
use zeroize::Zeroizing;

/// Reads a JSON file, and wipes its text, which may be secret.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> anyhow::Result<T> {
    let parse = || {
        let text = Zeroizing::new(std::fs::read(path)?);
        anyhow::Ok(serde_json::from_slice(&text)?)
    };
    parse().with_context(|| format!("cannot read {}", path.display()))
}

/// The bytes that are free on the disk of `path`, or 0 if that cannot be told.
pub fn free_bytes(path: &Path) -> u64 {
    nix::sys::statvfs::statvfs(path).map_or(0, |disk| {
        disk.blocks_available().saturating_mul(disk.fragment_size())
    })
}

/// Replaces `path` atomically and durably with a file that only its owner can read.
pub fn write_private(path: &Path, contents: &[u8]) -> anyhow::Result<()> {
    replace(path, contents, 0o600).with_context(|| format!("cannot write {}", path.display()))
}

/// As [`write_private`], but never replaces a file, which may be the only copy of a key.
pub fn create_private(path: &Path, contents: &[u8]) -> anyhow::Result<()> {
    write(path, contents, 0o600, |draft, path| {
        draft.persist_noclobber(path)
    })
    .with_context(|| format!("cannot create {}", path.display()))
}

/// As [`write_public`], but never replaces a file.
pub fn create_public(path: &Path, contents: &[u8]) -> anyhow::Result<()> {
    write(path, contents, 0o644, |draft, path| {
        draft.persist_noclobber(path)
    })
    .with_context(|| format!("cannot create {}", path.display()))
}

/// Replaces `path` atomically and durably with a file that anyone can read.
pub fn write_public(path: &Path, contents: &[u8]) -> anyhow::Result<()> {
    replace(path, contents, 0o644).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, contents: &[u8], mode: u32) -> io::Result<()> {
    write(path, contents, mode, |draft, path| draft.persist(path))
}

fn write(
    path: &Path,
    contents: &[u8],
    mode: u32,
    persist: fn(NamedTempFile, &Path) -> Result<File, PersistError>,
) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    let mut draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(folder)?;
    draft.write_all(contents)?;
    draft.as_file().sync_all()?;
    persist(draft, &path)?;
    File::open(folder)?.sync_all()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn a_private_file_replaces_a_public_one_and_leaves_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("key");
        super::write_public(&path, b"old").unwrap();
        super::write_private(&path, b"new").unwrap();

        assert_eq!(std::fs::read(&path).unwrap(), b"new");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_new_key_never_takes_the_place_of_another() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("key");
        super::create_private(&path, b"first").unwrap();

        assert!(super::create_private(&path, b"second").is_err());
        assert_eq!(std::fs::read(&path).unwrap(), b"first");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
