//! The file that scenarios share. Its bytes follow from its size, so every node can make or check it.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::Context;
use rand::rngs::StdRng;
use rand::{RngCore, SeedableRng};
use secbed_torrent::create;

/// The file's name.
pub const NAME: &str = "content";
/// Its torrent's name.
pub const TORRENT: &str = "swarm.torrent";

/// Writes the file's torrent and a tracker's whitelist to `public`, with `dir` as scratch space.
pub fn publish(
    dir: &Path,
    size: u64,
    public: &Path,
    options: create::Options,
) -> anyhow::Result<()> {
    let scratch =
        tempfile::tempdir_in(dir).with_context(|| format!("cannot write in {}", dir.display()))?;
    write(scratch.path(), size)?;
    let torrent = create::create(&create::Args {
        path: scratch.path().join(NAME),
        out: public.join(TORRENT),
        options,
    })?;
    let listed = hex::encode(torrent.infohash) + "\n";
    secbed_runtime::files::create_public(&public.join("whitelist"), listed.as_bytes())
}

/// The file's bytes, in parts.
pub(crate) fn content(size: u64) -> impl Iterator<Item = Vec<u8>> {
    const PART: u64 = 1 << 16;
    let mut rng = StdRng::seed_from_u64(size);
    (0..size.div_ceil(PART)).map(move |part| {
        let mut bytes = vec![0; (size - part * PART).min(PART) as usize];
        rng.fill_bytes(&mut bytes);
        bytes
    })
}

/// Writes the file in `dir`, unless one of its name is there.
pub fn write(dir: &Path, size: u64) -> anyhow::Result<()> {
    let path = dir.join(NAME);
    File::create_new(&path)
        .and_then(|mut file| content(size).try_for_each(|part| file.write_all(&part)))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Whether `path` holds the file.
///
/// It compares with the bytes themselves, and so does not rest on the peer's own hash checks.
pub fn matches(path: &Path, length: u64) -> bool {
    File::open(path).is_ok_and(|mut file| {
        let begins_so = content(length).all(|expected| {
            let mut found = vec![0; expected.len()];
            file.read_exact(&mut found).is_ok() && found == expected
        });
        begins_so && file.metadata().is_ok_and(|found| found.len() == length)
    })
}
