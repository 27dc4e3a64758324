//! Everything on disk, and the swarm's jobs on it. All of it blocks, so it has its own thread.

mod blocks;
mod existing;
mod files;
mod links;
mod spool;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use blocks::Jobs;
use existing::Plan;
pub use files::Files;
use secbed_torrent_crypto::{
    Decoder, Element, Kernel, Layout, Recipe, Row, Rows, Verifier, pack, unpack,
};
use secbed_torrent_protocol::metainfo::STATE_PREFIX;
use secbed_torrent_protocol::swarm::{Job, Outcome, Swarm};
use secbed_torrent_protocol::{Bitfield, Metainfo};
use spool::Spool;

/// The bytes of stored chunks that are verified together after a restart.
const RESTORE_BATCH: usize = 4 << 20;

/// What a session may do to the torrent's files.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// The files must be complete, and are only read.
    Seed,
    /// The files are made or completed.
    Download,
}

pub struct Store {
    torrent: Arc<Metainfo>,
    files: Files,
    /// Present while a download is unfinished.
    spool: Option<Spool>,
    /// The files that are downloaded to a copy in the spool, and where they belong.
    copies: Vec<(usize, PathBuf)>,
    decoded: HashSet<u32>,
}

impl Store {
    /// Opens the files and finds out which pieces they hold.
    pub fn open(
        torrent: Arc<Metainfo>,
        folder: &Path,
        access: Access,
    ) -> anyhow::Result<(Self, Bitfield)> {
        let mut store = Self {
            files: Files::new(folder, &torrent.info.files),
            torrent,
            spool: None,
            copies: Vec::new(),
            decoded: HashSet::new(),
        };
        let have = match access {
            Access::Seed => store.check_all(folder)?,
            Access::Download => store.prepare(folder)?,
        };
        Ok((store, have))
    }

    fn check_all(&mut self, folder: &Path) -> anyhow::Result<Bitfield> {
        let mut have = Bitfield::new(self.torrent.pieces());
        for piece in 0..self.torrent.pieces() {
            ensure!(
                self.check(piece)?,
                "piece {piece} in {} is not the torrent's; `get` repairs it",
                folder.display()
            );
            have.insert(piece);
        }
        Ok(have)
    }

    /// Decides on every file before it touches any.
    fn prepare(&mut self, folder: &Path) -> anyhow::Result<Bitfield> {
        let state = state_folder(folder, &self.torrent);
        let earlier = state.exists().then(|| Spool::open(&state)).transpose()?;
        let mut copied = HashSet::new();
        for index in 0..self.files.entries().len() {
            // Refuse what is no regular file before hashing, since opening a named pipe would block.
            existing::length(&self.files.entries()[index])?;
            let copy = earlier.as_ref().map(|spool| spool.copy(index));
            if let Some(copy) = copy.filter(|copy| copy.exists()) {
                self.copies.push((index, self.files.redirect(index, copy)));
                copied.insert(index);
            }
        }
        let links = links::missing(folder, &self.torrent.info.files)?;
        let have = self.held_pieces()?;
        let entries = self.files.entries().iter().enumerate();
        let plans = entries.map(|(index, entry)| match copied.contains(&index) {
            true => Ok(Plan::Fill),
            false => existing::plan(&self.torrent, &have, entry, earlier.is_some()),
        });
        let plans: Vec<Plan> = plans.collect::<anyhow::Result<_>>()?;

        let spool = earlier.map_or_else(|| Spool::open(&state), Ok)?;
        for (index, &plan) in plans.iter().enumerate() {
            let entry = &self.files.entries()[index];
            match plan {
                Plan::Keep | Plan::Fill => {}
                Plan::Create => drop(existing::create(&entry.path, entry.is_executable)?),
                Plan::Copy => {
                    let copy = spool.copy(index);
                    existing::begin_copy(&self.torrent, &have, entry, &copy)?;
                    self.copies.push((index, self.files.redirect(index, copy)));
                }
            }
        }
        existing::ensure_distinct(&self.files, &plans)?;
        links.iter().try_for_each(links::Link::make)?;
        self.spool = Some(spool);
        Ok(have)
    }

    fn held_pieces(&mut self) -> io::Result<Bitfield> {
        let mut have = Bitfield::new(self.torrent.pieces());
        for piece in 0..self.torrent.pieces() {
            match self.check(piece) {
                Ok(true) => drop(have.insert(piece)),
                Err(error)
                    if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) =>
                {
                    return Err(error);
                }
                _ => {}
            }
        }
        Ok(have)
    }

    /// Verifies the chunks that an earlier run left, and gives them to `swarm`.
    pub fn restore(&mut self, verifier: &Verifier, swarm: &mut Swarm) -> io::Result<()> {
        let (Some(key), Some(spool)) = (&self.torrent.info.key, &mut self.spool) else {
            return Ok(());
        };
        let layout = key.layout();
        for generation in 0..layout.generations() as u32 {
            let rows: Vec<usize> = (0..spool.rows(layout, generation)).collect();
            for rows in rows.chunks((RESTORE_BATCH / layout.data_bytes()).max(1)) {
                let mut batch = Vec::new();
                for &row in rows {
                    batch.extend(
                        spool
                            .chunk(layout, generation, row)?
                            .map(|chunk| (row as u64, chunk)),
                    );
                }
                for (old, chunk) in verifier.verify(batch).verified {
                    if let Some(row) = swarm.restore(&chunk).filter(|&row| row as u64 != old) {
                        spool.write(row, chunk.chunk())?;
                    }
                }
            }
        }
        swarm.resume();
        Ok(())
    }

    /// Does the jobs in order as it is advanced. Reads or writes of adjacent blocks are done as one.
    pub fn run(&mut self, jobs: Vec<Job>) -> impl Iterator<Item = anyhow::Result<Vec<Outcome>>> {
        let mut jobs = jobs.into_iter().peekable();
        std::iter::from_fn(move || Some(self.run_one(jobs.next()?, &mut jobs)))
    }

    fn run_one(&mut self, job: Job, later: &mut Jobs) -> anyhow::Result<Vec<Outcome>> {
        Ok(vec![match job {
            Job::Read(peer, block) => return Ok(self.read_blocks(peer, block, later)?),
            Job::Write(block, data) => return Ok(self.write_blocks(block, data, later)?),
            Job::Check(piece) => Outcome::Checked(piece, self.check(piece)?),
            Job::Keep(row, chunk) => {
                self.spool()?.write(row, chunk.chunk())?;
                Outcome::Stored
            }
            Job::Recode(peer, offer, recipe) => {
                Outcome::Recoded(peer, offer, self.recode(recipe)?.map(Into::into))
            }
            Job::Decode(generation, pieces, decoder) => {
                Outcome::Decoded(generation, self.decode(generation, &pieces, decoder)?)
            }
        }])
    }

    /// Makes a complete download durable, and removes what it needed on the way.
    pub fn finish(&mut self) -> anyhow::Result<()> {
        let Some(spool) = self.spool.take() else {
            return Ok(());
        };
        self.files.sync()?;
        for (index, path) in std::mem::take(&mut self.copies) {
            existing::settle_copy(&spool.copy(index), &path)?;
            self.files.redirect(index, path);
        }
        Ok(spool.remove()?)
    }

    fn check(&mut self, piece: usize) -> io::Result<bool> {
        self.torrent
            .check(piece, |start, buffer| self.files.read(start, buffer))
    }

    /// Makes a chunk's data. The coded rows in `recipe` may have been discarded while the job was
    /// queued. Then the decoded pieces stand in for them, or there is no chunk if decoding failed.
    fn recode(&mut self, mut recipe: Recipe) -> anyhow::Result<Option<Vec<u8>>> {
        let generation = recipe.header().generation();
        if self.decoded.contains(&generation) {
            recipe = recipe.over_originals(self.layout()?.blocks_of(generation));
        }
        let downloading = self.spool.is_some();
        match recipe.make(Kernel::best(), &mut self.rows(generation)?) {
            Err(error) if downloading && error.kind() == ErrorKind::NotFound => Ok(None),
            chunk => Ok(Some(chunk?.data_bytes())),
        }
    }

    fn decode(
        &mut self,
        generation: u32,
        pieces: &[usize],
        decoder: Decoder,
    ) -> anyhow::Result<Vec<usize>> {
        let mut rows = self.rows(generation)?;
        decoder.decode(Kernel::best(), &mut rows, pieces)?;
        let mut good = Vec::new();
        for &piece in pieces {
            good.extend(self.check(piece)?.then_some(piece));
        }
        if good.len() == pieces.len() {
            self.decoded.insert(generation);
        }
        self.spool()?.discard(generation)?;
        Ok(good)
    }

    fn rows(&mut self, generation: u32) -> anyhow::Result<StoredRows<'_>> {
        Ok(StoredRows {
            layout: self.layout()?,
            store: self,
            generation,
            buffer: Vec::new(),
        })
    }

    fn layout(&self) -> anyhow::Result<Layout> {
        Ok(*self
            .torrent
            .info
            .key
            .as_ref()
            .context("the torrent has no coding key")?
            .layout())
    }

    fn spool(&mut self) -> io::Result<&mut Spool> {
        self.spool
            .as_mut()
            .ok_or_else(|| io::Error::other("a complete download has no chunks"))
    }

    /// Where the elements `columns` of a piece start, and how many of the file's bytes they hold.
    fn extent(&self, piece: usize, columns: Range<usize>) -> (u64, usize) {
        let offset = columns.start * Element::PAYLOAD;
        let length = self
            .torrent
            .piece_size(piece)
            .saturating_sub(offset)
            .min(columns.len() * Element::PAYLOAD);
        (self.torrent.piece_start(piece) + offset as u64, length)
    }
}

struct StoredRows<'a> {
    store: &'a mut Store,
    layout: Layout,
    generation: u32,
    buffer: Vec<u8>,
}

impl Rows for StoredRows<'_> {
    fn read(&mut self, row: Row, columns: Range<usize>, into: &mut Vec<Element>) -> io::Result<()> {
        match row {
            Row::Original(piece) => {
                let (start, length) = self.store.extent(piece, columns.clone());
                self.buffer.resize(length, 0);
                self.store.files.read(start, &mut self.buffer)?;
                self.buffer.resize(columns.len() * Element::PAYLOAD, 0);
                pack(&self.buffer, into);
                Ok(())
            }
            Row::Coded(row) => {
                self.store.spool()?.read(
                    &self.layout,
                    self.generation,
                    row,
                    columns,
                    &mut self.buffer,
                )?;
                Element::read_all(&self.buffer, into)
                    .map_err(|_| io::Error::other("a stored chunk is damaged; run this again"))
            }
        }
    }

    fn write(&mut self, piece: usize, column: usize, elements: &[Element]) -> io::Result<()> {
        let (start, length) = self.store.extent(piece, column..column + elements.len());
        self.store.files.write(start, &unpack(elements)[..length])
    }
}

/// Where an unfinished download in `folder` keeps its state.
pub fn state_folder(folder: &Path, torrent: &Metainfo) -> PathBuf {
    state_folder_of(folder, &torrent.infohash)
}

pub fn state_folder_of(folder: &Path, infohash: &[u8]) -> PathBuf {
    folder.join(format!("{STATE_PREFIX}{}", hex::encode(infohash)))
}

fn holds_something_else(path: &Path) -> String {
    format!(
        "{} holds something else; move it, or use another --dir",
        path.display()
    )
}

/// Names the file in an error and keeps its kind.
fn at_path<'a>(verb: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> io::Error + 'a {
    move |error| {
        let cause = match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                "the disk is full; make room, and the same command resumes".into()
            }
            ErrorKind::UnexpectedEof => "it is shorter than the torrent says".into(),
            _ => error.to_string(),
        };
        io::Error::new(
            error.kind(),
            format!("cannot {verb} {}: {cause}", path.display()),
        )
    }
}
