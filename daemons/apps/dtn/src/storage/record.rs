//! The frame of every stored file: a magic, a version, a length, a checksum and the body.
//! Zeros may follow, and a file of nothing but zeros counts as absent.

use std::path::Path;

use anyhow::{Context, ensure};
use openssl::sha::Sha256;
use zeroize::Zeroizing;

const MAGIC: &[u8; 7] = b"sbd-dtn";
const VERSION: u8 = 1;
pub const HEAD_LEN: usize = MAGIC.len() + 1 + 8 + 32;

/// A file that is neither damaged nor ours to change.
#[derive(Debug, thiserror::Error)]
#[error("it is from a later version: its format is {0}, and this program reads {VERSION}")]
pub struct Later(u8);

/// The name goes into the checksum, so that one file cannot pass for another.
pub fn frame(name: &str, body: &[u8]) -> Zeroizing<Vec<u8>> {
    let length = (body.len() as u64).to_be_bytes();
    Zeroizing::new([MAGIC, &[VERSION][..], &length, &checksum(name, body), body].concat())
}

pub fn unframe<'a>(name: &str, bytes: &'a [u8]) -> anyhow::Result<Option<&'a [u8]>> {
    if bytes.iter().all(|byte| *byte == 0) {
        return Ok(None);
    }
    let rest = bytes
        .strip_prefix(MAGIC)
        .context("it is not a file of secbed-dtn")?;
    let ([version, length @ ..], rest) =
        rest.split_first_chunk::<9>().context("it is cut short")?;
    ensure!(*version <= VERSION, Later(*version));
    ensure!(*version == VERSION, "it has no version");
    let (sum, rest) = rest.split_first_chunk::<32>().context("it is cut short")?;
    let length = usize::try_from(u64::from_be_bytes(*length))?;
    let body = rest.get(..length).context("it is cut short")?;
    ensure!(*sum == checksum(name, body), "its checksum is wrong");
    Ok(Some(body))
}

pub fn read(folder: &Path, name: &str) -> anyhow::Result<Option<Zeroizing<Vec<u8>>>> {
    let path = folder.join(name);
    let bytes = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let bytes = Zeroizing::new(bytes);
    let body = unframe(name, &bytes).map_err(|error| match error.is::<Later>() {
        true => error.context(format!("cannot use {}", path.display())),
        false => error.context(format!("{} is damaged", path.display())),
    })?;
    Ok(body.map(|body| Zeroizing::new(body.to_vec())))
}

pub fn names(folder: &Path) -> anyhow::Result<Vec<String>> {
    let name = |entry: std::fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
    (folder.read_dir())
        .and_then(|entries| entries.map(|entry| entry.map(name)).collect())
        .with_context(|| format!("cannot list {}", folder.display()))
}

fn checksum(name: &str, body: &[u8]) -> [u8; 32] {
    let mut hash = Sha256::new();
    [name.as_bytes(), &[0], body]
        .into_iter()
        .for_each(|part| hash.update(part));
    hash.finish()
}
