//! A torrent's files as one run of bytes.

use std::ffi::OsStr;
use std::fs::{File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use secbed_bittorrent::metainfo;

use super::at_path;

const OPEN_FILES: usize = 16;

pub struct Files {
    entries: Vec<Entry>,
    writable: bool,
    /// By entry, the most recently opened last.
    open: Vec<(usize, File)>,
}

struct Entry {
    /// Absent for padding.
    path: Option<PathBuf>,
    bytes: Range<u64>,
}

impl Files {
    pub fn new(folder: &Path, files: &[metainfo::File], writable: bool) -> Self {
        let mut end = 0;
        let entries = files.iter().map(|file| {
            end += file.length;
            let names = file.path.iter().map(|name| OsStr::from_bytes(name));
            Entry {
                path: (!file.padding).then(|| folder.join(names.collect::<PathBuf>())),
                bytes: end - file.length..end,
            }
        });
        Self {
            entries: entries.collect(),
            writable,
            open: Vec::new(),
        }
    }

    /// Each file, with the length that it should have.
    pub fn paths(&self) -> impl Iterator<Item = (&Path, u64)> {
        self.entries
            .iter()
            .filter_map(|entry| Some((entry.path.as_deref()?, entry.bytes.end - entry.bytes.start)))
    }

    /// Makes the files that are missing. They take no room until they are written.
    pub fn create(&self) -> io::Result<()> {
        self.paths().try_for_each(|(path, _)| {
            std::fs::create_dir_all(path.parent().unwrap_or(path))
                .and_then(|()| OpenOptions::new().append(true).create(true).open(path))
                .map(drop)
                .map_err(at_path("create", path))
        })
    }

    pub fn sync(&self) -> io::Result<()> {
        self.paths().try_for_each(|(path, _)| {
            File::open(path)
                .and_then(|file| file.sync_data())
                .map_err(at_path("write", path))
        })
    }

    /// Padding, and whatever lies past the last file, reads as zeros.
    pub fn read(&mut self, start: u64, buffer: &mut [u8]) -> io::Result<()> {
        buffer.fill(0);
        self.each_part("read", start, buffer.len(), |file, at, part| {
            file.read_exact_at(&mut buffer[part], at)
        })
    }

    pub fn write(&mut self, start: u64, bytes: &[u8]) -> io::Result<()> {
        self.each_part("write", start, bytes.len(), |file, at, part| {
            file.write_all_at(&bytes[part], at)
        })
    }

    /// Calls `access` with each file that the bytes touch, the offset in it, and which bytes those are.
    fn each_part(
        &mut self,
        verb: &str,
        start: u64,
        length: usize,
        mut access: impl FnMut(&File, u64, Range<usize>) -> io::Result<()>,
    ) -> io::Result<()> {
        let end = start + length as u64;
        let first = self
            .entries
            .partition_point(|entry| entry.bytes.end <= start);
        let entries = self.entries.iter().enumerate().skip(first);
        for (index, Entry { path, bytes }) in
            entries.take_while(|(_, entry)| entry.bytes.start < end)
        {
            let Some(path) = path.as_deref().filter(|_| !bytes.is_empty()) else {
                continue;
            };
            let slot = match self.open.iter().position(|&(open, _)| open == index) {
                Some(slot) => slot,
                None => {
                    let file = OpenOptions::new()
                        .read(true)
                        .write(self.writable)
                        .open(path);
                    self.open
                        .drain(..self.open.len().saturating_sub(OPEN_FILES - 1));
                    self.open
                        .push((index, file.map_err(at_path("open", path))?));
                    self.open.len() - 1
                }
            };
            let (from, to) = (start.max(bytes.start), end.min(bytes.end));
            let part = (from - start) as usize..(to - start) as usize;
            access(&self.open[slot].1, from - bytes.start, part).map_err(at_path(verb, path))?;
        }
        Ok(())
    }
}
