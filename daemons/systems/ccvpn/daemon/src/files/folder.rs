//! The files that a producer publishes, in chunks.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, ensure};
use lru::LruCache;
use secbed_ccvpn_protocol::{ContentFields, Format};
use secbed_runtime::{lock, unix_milliseconds};

use super::producer::{Content, Refusal, Source};

/// For how many files the version is remembered. Another is read through again.
const MAX_VERSIONS: NonZeroUsize = NonZeroUsize::new(65_536).expect("it is not zero");
/// For how long caches may give out a chunk of a file that has since changed, in milliseconds.
const CHUNK_LIFETIME: u64 = 60_000;

/// A published folder. Hidden files, and links that lead out of it, are left out.
pub struct Folder {
    root: PathBuf,
    chunk: u64,
    /// A version is a hash of the content and the chunk size, so copies on several producers agree.
    versions: Mutex<LruCache<Stamp, u64>>,
}

/// Changes whenever the file does.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
struct Stamp {
    inode: (u64, u64),
    size: u64,
    changed: (i64, i64),
}

impl Folder {
    pub(super) fn new(root: &Path, chunk: u16) -> anyhow::Result<Self> {
        ensure!(root.is_dir(), "{} is not a folder", root.display());
        Ok(Self {
            root: root.canonicalize().context("cannot find the folder")?,
            chunk: chunk.into(),
            versions: Mutex::new(LruCache::new(MAX_VERSIONS)),
        })
    }

    fn open(&self, format: Format, mut name: &[u8]) -> Result<(File, u64), Refusal> {
        let mut path = self.root.clone();
        let number = loop {
            match format.split_segment(name) {
                Some((number, true, [])) => {
                    break secbed_ccnx::tlv::number(number).ok_or(Refusal::NoChunk)?;
                }
                Some((part, false, rest)) if !part.starts_with(b".") && !part.contains(&b'/') => {
                    path.push(OsStr::from_bytes(part));
                    name = rest;
                }
                Some((_, false, _)) => return Err(Refusal::NoFile),
                _ => return Err(Refusal::NoChunk),
            }
        };
        let is_published = |path: &PathBuf| path.starts_with(&self.root) && path.is_file();
        let path = path
            .canonicalize()
            .ok()
            .filter(is_published)
            .ok_or(Refusal::NoFile)?;
        Ok((File::open(path).or(Err(Refusal::Unreadable))?, number))
    }
}

impl Source for Folder {
    fn content<'a>(
        &self,
        format: Format,
        name: &'a [u8],
        path: &[u8],
    ) -> Result<Content<'a>, Refusal> {
        let (file, number) = self.open(format, path)?;
        let stamp = Stamp::of(&file).or(Err(Refusal::Unreadable))?;
        let last = stamp.size.saturating_sub(1) / self.chunk;
        let offset = Some(number)
            .filter(|&it| it <= last)
            .ok_or(Refusal::NoChunk)?
            * self.chunk;
        let mut versions = lock(&self.versions);
        let version = versions.try_get_or_insert(stamp, || version_of(&file, self.chunk));
        let version = *version.or(Err(Refusal::Unreadable))?;
        let mut payload = vec![0; (stamp.size - offset).min(self.chunk) as usize];
        let is_whole = file.read_exact_at(&mut payload, offset).is_ok();
        // If it was written meanwhile, the consumer asks again.
        if !is_whole || Stamp::of(&file).ok() != Some(stamp) {
            return Err(Refusal::Changed);
        }
        let fields = ContentFields {
            name,
            end_chunk: Some(last),
            version: Some(version),
            expiry: Some(unix_milliseconds() + CHUNK_LIFETIME),
            freshness: Some(CHUNK_LIFETIME),
            ..ContentFields::default()
        };
        Ok(Content { fields, payload })
    }
}

impl Stamp {
    fn of(file: &File) -> io::Result<Self> {
        let it = file.metadata()?;
        Ok(Self {
            inode: (it.dev(), it.ino()),
            size: it.size(),
            changed: (it.ctime(), it.ctime_nsec()),
        })
    }
}

fn version_of(mut file: &File, chunk: u64) -> io::Result<u64> {
    let (mut hash, mut block) = (openssl::sha::Sha256::new(), vec![0; 1 << 16]);
    hash.update(&chunk.to_be_bytes());
    while let count @ 1.. = file.read(&mut block)? {
        hash.update(&block[..count]);
    }
    let digest = hash.finish();
    Ok(u64::from_be_bytes(std::array::from_fn(|index| {
        digest[index]
    })))
}
