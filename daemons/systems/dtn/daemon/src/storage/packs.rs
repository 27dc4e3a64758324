//! Held bundles. Those that came between two syncs share a file, so that one sync serves them all.
//!
//! A pack is written as a draft, and renamed once it is on disk. After that only its marks change.
//! It goes with its last bundle, or sooner if the others are worth moving to a new pack.
//!
//! A full disk may have no room even for the new name. The draft's head then says that it is a
//! pack, and no other is begun until it has been renamed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::{File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::Context;
use secbed_dtn_agent::StoredBundle;
use secbed_dtn_protocol::Digest;
use secbed_runtime::complain;

use super::{WriteError, record, start_writing};

const FORMAT: u8 = 1;
const PACK: &str = "pack.";
const DRAFT: &str = ".tmp";
/// In the head of a pack that still has the draft's name.
const UNNAMED: &str = "unnamed";
/// Each entry starts with one of these. Anything else, as after a torn write, counts as held.
const HELD: &[u8; 4] = b"held";
const GONE: &[u8; 4] = b"gone";
/// A pack with more than one bundle is no longer than this.
const PACK_LEN: u64 = 4 << 20;
/// An entry of this length goes to the disk while the next is prepared.
const LONG: u64 = 256 * 1024;
/// Bundles that are gone may take this much of the disk, and a quarter of what the others take.
const SPARE: u64 = 8 << 20;

#[derive(Clone, PartialEq)]
struct Place {
    pack: u64,
    span: Range<u64>,
}

#[derive(Default)]
struct Pack {
    held: u64,
    gone: u64,
    /// Some of it could not be read, so it stays for an operator to see.
    is_damaged: bool,
}

struct Draft {
    number: u64,
    file: File,
    length: u64,
}

#[derive(Default)]
pub struct Packs {
    folder: PathBuf,
    places: HashMap<Digest, Place>,
    packs: BTreeMap<u64, Pack>,
    /// The packs that could shrink, by the share of them that is gone.
    by_waste: BTreeSet<(u64, u64)>,
    held: u64,
    gone: u64,
    next: u64,
    draft: Option<Draft>,
    /// The pack that could not be renamed.
    unnamed: Option<u64>,
    has_renamed: bool,
    /// Bundles in files of their own, as earlier versions kept them.
    singles: HashSet<Digest>,
    /// What the next sync removes.
    leaving: Vec<Place>,
    leaving_singles: Vec<Digest>,
    leaving_len: u64,
}

impl Packs {
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        let mut packs = Self {
            folder: folder.into(),
            // The last run may have been killed between a rename and its sync.
            has_renamed: true,
            ..Self::default()
        };
        let (mut numbers, mut has_unnamed) = (BTreeSet::new(), false);
        for name in record::names(folder)? {
            if name == DRAFT && std::fs::read(folder.join(DRAFT))?.starts_with(&head(UNNAMED)) {
                has_unnamed = true;
            } else if name.starts_with(DRAFT) {
                // A write that never finished, and so was never acknowledged.
                std::fs::remove_file(folder.join(&name))?;
            }
            numbers.extend(
                name.strip_prefix(PACK)
                    .and_then(|it| it.parse::<u64>().ok()),
            );
            packs
                .singles
                .extend(<Digest as hex::FromHex>::from_hex(name).ok());
        }
        packs.unnamed = has_unnamed.then(|| numbers.last().map_or(0, |it| it.saturating_add(1)));
        numbers.extend(packs.unnamed);
        // In order, since a crash can leave a bundle beside the one that replaces it.
        for number in numbers {
            packs.next = number.saturating_add(1);
            if let Err(error) = packs.index(number) {
                tracing::warn!(
                    "{}: {error:#}; it is left as it is",
                    packs.path(number).display()
                );
            }
        }
        Ok(packs)
    }

    pub fn names(&self) -> Vec<Digest> {
        self.places.keys().chain(&self.singles).copied().collect()
    }

    pub fn load(&self, name: &Digest) -> anyhow::Result<StoredBundle> {
        let text = hex::encode(name);
        let read = match self.places.get(name) {
            None => record::read(&self.folder, &text, u8::MAX)?,
            Some(place) => {
                let read = || {
                    record::unframe(
                        &text,
                        &self.read(place)?[HELD.len() + name.len()..],
                        u8::MAX,
                    )
                };
                read().with_context(|| format!("{} is damaged", self.path(place.pack).display()))?
            }
        };
        let (format, mut body) = read.context("its file is blank")?;
        let body = std::mem::take(&mut *body);
        Ok(StoredBundle { format, body })
    }

    pub fn store(&mut self, name: &Digest, bundle: &StoredBundle) -> Result<(), WriteError> {
        let head = record::head(&hex::encode(name), bundle.format, &bundle.body);
        self.append(name, &[&[HELD, &name[..], &head].concat(), &bundle.body])
    }

    pub fn remove(&mut self, name: &Digest) {
        if let Some(place) = self.places.remove(name) {
            self.leaving_len += place.span.end - place.span.start;
            self.leaving.push(place);
        }
        if self.singles.remove(name) {
            let file = self.folder.join(hex::encode(name)).metadata();
            self.leaving_len += file.map_or(0, |it| it.len());
            self.leaving_singles.push(*name);
        }
    }

    pub fn reclaimable(&self) -> u64 {
        self.gone + self.leaving_len
    }

    /// Whether nothing can be stored until a pack has been renamed.
    pub fn is_blocked(&self) -> bool {
        self.unnamed.is_some()
    }

    /// After an error, only a restart can tell what is on disk.
    pub fn sync(&mut self, is_cramped: bool) -> anyhow::Result<()> {
        if let Some(number) = self.unnamed.take() {
            self.rename(number);
        }
        self.shrink(is_cramped)?;
        self.seal()?;
        if std::mem::take(&mut self.has_renamed) {
            (File::open(&self.folder).and_then(|it| it.sync_all()))
                .with_context(|| self.cannot_write())?;
        }
        self.leaving_len = 0;
        self.leaving.sort_by_key(|place| place.pack);
        for places in std::mem::take(&mut self.leaving).chunk_by(|a, b| a.pack == b.pack) {
            let path = self.path(places[0].pack);
            note_removal(&path, self.clear(&path, places));
        }
        for name in self.leaving_singles.drain(..) {
            let path = self.folder.join(hex::encode(name));
            note_removal(&path, std::fs::remove_file(&path));
        }
        Ok(())
    }

    fn index(&mut self, number: u64) -> anyhow::Result<()> {
        let bytes = std::fs::read(self.path(number))?;
        let head = record::unframe(PACK, &bytes, FORMAT);
        if head.as_ref().is_err_and(anyhow::Error::is::<record::Later>) {
            return head.map(drop);
        }
        let (found, mut read) = (entries(&bytes), record::HEAD_LEN as u64);
        for (name, span, is_held) in found {
            let (length, place) = (span.end - span.start, Place { pack: number, span });
            read += length;
            if is_held {
                self.place(&name, place);
            } else {
                self.update(number, |pack| pack.gone += length);
            }
        }
        let is_damaged = read != bytes.len() as u64;
        self.update(number, |pack| pack.is_damaged = is_damaged);
        anyhow::ensure!(!is_damaged, "a part of it is damaged");
        Ok(())
    }

    fn append(&mut self, name: &Digest, parts: &[&[u8]]) -> Result<(), WriteError> {
        let length: u64 = parts.iter().map(|part| part.len() as u64).sum();
        if (self.draft.as_ref()).is_some_and(|draft| draft.length + length > PACK_LEN) {
            self.seal().map_err(WriteError::Broken)?;
        }
        let place = self.write(parts).with_context(|| self.cannot_write());
        self.place(name, place.map_err(WriteError::NoRoom)?);
        Ok(())
    }

    fn write(&mut self, parts: &[&[u8]]) -> io::Result<Place> {
        let draft = match &mut self.draft {
            Some(draft) => draft,
            None if self.unnamed.is_some() => return Err(io::ErrorKind::StorageFull.into()),
            None => {
                let mut options = OpenOptions::new();
                options
                    .read(true)
                    .write(true)
                    .create(true)
                    .truncate(true)
                    .mode(0o600);
                let file = options.open(self.folder.join(DRAFT))?;
                file.write_all_at(&head(PACK), 0)?;
                let (number, length) = (self.next, record::HEAD_LEN as u64);
                self.next += 1;
                self.draft.insert(Draft {
                    number,
                    file,
                    length,
                })
            }
        };
        let mut span = draft.length..draft.length;
        for part in parts {
            (draft.file.write_all_at(part, span.end))
                .inspect_err(|_| _ = draft.file.set_len(span.start))?;
            span.end += part.len() as u64;
        }
        draft.length = span.end;
        if span.end - span.start >= LONG {
            start_writing(&draft.file);
        }
        Ok(Place {
            pack: draft.number,
            span,
        })
    }

    fn seal(&mut self) -> anyhow::Result<()> {
        // One into which no bundle fitted is written over by the next.
        if let Some(draft) = self
            .draft
            .take()
            .filter(|it| self.packs.contains_key(&it.number))
        {
            draft.file.sync_all().with_context(|| self.cannot_write())?;
            self.rename(draft.number);
            if self.is_blocked() {
                (draft.file.write_all_at(&head(UNNAMED), 0))
                    .and_then(|()| draft.file.sync_all())
                    .with_context(|| self.cannot_write())?;
            }
            self.has_renamed = true;
        }
        Ok(())
    }

    fn rename(&mut self, number: u64) {
        let path = self.path(number);
        match std::fs::rename(self.folder.join(DRAFT), &path) {
            Ok(()) => self.has_renamed = true,
            Err(error) => {
                self.unnamed = Some(number);
                let path = path.display();
                complain(
                    "no_room",
                    format_args!(
                        "cannot make {path}: {error}. No bundle is lost, and new ones are refused until the disk has room"
                    ),
                );
            }
        }
    }

    fn read(&self, place: &Place) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (place.span.end - place.span.start) as usize];
        match self.draft.as_ref().filter(|it| it.number == place.pack) {
            Some(draft) => draft.file.read_exact_at(&mut bytes, place.span.start)?,
            None => {
                File::open(self.path(place.pack))?.read_exact_at(&mut bytes, place.span.start)?
            }
        }
        Ok(bytes)
    }

    fn place(&mut self, name: &Digest, place: Place) {
        self.remove(name);
        self.update(place.pack, |pack| {
            pack.held += place.span.end - place.span.start
        });
        self.places.insert(*name, place);
    }

    /// Marks these entries of one pack as gone, or removes it if it has no others.
    fn clear(&mut self, path: &Path, places: &[Place]) -> io::Result<()> {
        let (number, length) = (
            places[0].pack,
            places
                .iter()
                .map(|it| it.span.end - it.span.start)
                .sum::<u64>(),
        );
        self.update(number, |pack| {
            (pack.held, pack.gone) = (pack.held - length, pack.gone + length)
        });
        if self
            .packs
            .get(&number)
            .is_some_and(|pack| pack.held == 0 && !pack.is_damaged)
        {
            return self.unlink(number);
        }
        let file = OpenOptions::new().write(true).open(path)?;
        (places.iter()).try_for_each(|place| file.write_all_at(GONE, place.span.start))
    }

    fn unlink(&mut self, number: u64) -> io::Result<()> {
        self.update(number, |pack| *pack = Pack::default());
        self.packs.remove(&number);
        std::fs::remove_file(self.path(number))?;
        self.unnamed.take_if(|unnamed| *unnamed == number);
        Ok(())
    }

    /// Moves the bundles out of the emptiest pack, if too much of the disk is wasted.
    fn shrink(&mut self, is_cramped: bool) -> anyhow::Result<()> {
        let emptiest = self
            .by_waste
            .last()
            .filter(|_| is_cramped || self.gone > SPARE + self.held / 4);
        let Some(&(_, pack)) = emptiest else {
            return Ok(());
        };
        let bytes = std::fs::read(self.path(pack)).unwrap_or_default();
        let mut moved = 0;
        for (name, span, _) in entries(&bytes) {
            let entry = &bytes[span.start as usize..span.end as usize];
            if self.places.get(&name) == Some(&Place { pack, span }) {
                match self.append(&name, &[entry]) {
                    Ok(()) => moved += 1,
                    Err(WriteError::NoRoom(_)) => return Ok(()),
                    Err(WriteError::Broken(error)) => return Err(error),
                }
            }
        }
        // Else a pack that has been damaged since the start would be tried for ever.
        if moved == 0 && !self.leaving.iter().any(|place| place.pack == pack) {
            self.update(pack, |pack| pack.is_damaged = true);
        }
        Ok(())
    }

    fn update(&mut self, number: u64, change: impl FnOnce(&mut Pack)) {
        let pack = self.packs.entry(number).or_default();
        let waste = |pack: &Pack| if pack.is_damaged { 0 } else { pack.gone };
        let key = |pack: &Pack| (1000 * pack.gone / (pack.held + pack.gone).max(1), number);
        self.by_waste.remove(&key(pack));
        (self.held, self.gone) = (self.held - pack.held, self.gone - waste(pack));
        change(pack);
        (self.held, self.gone) = (self.held + pack.held, self.gone + waste(pack));
        self.by_waste.extend((waste(pack) > 0).then(|| key(pack)));
    }

    fn path(&self, number: u64) -> PathBuf {
        match self.unnamed == Some(number) {
            true => self.folder.join(DRAFT),
            false => self.folder.join(format!("{PACK}{number}")),
        }
    }

    fn cannot_write(&self) -> String {
        format!("cannot write in {}", self.folder.display())
    }
}

fn head(kind: &str) -> Vec<u8> {
    record::head(kind, FORMAT, &[])
}

/// Each entry's name, its span, and whether it is held. What is no entry is skipped.
fn entries(pack: &[u8]) -> Vec<(Digest, Range<u64>, bool)> {
    let entry = |at: usize| {
        let (mark, rest) = pack[at..].split_first_chunk()?;
        let (name, rest): (&Digest, _) = rest.split_first_chunk()?;
        Some((
            *name,
            mark.len() + name.len() + record::framed_len(rest)?,
            mark != GONE,
        ))
    };
    let (mut found, mut at) = (Vec::new(), record::HEAD_LEN);
    while at < pack.len() {
        at += entry(at).map_or(1, |(name, length, is_held)| {
            found.push((name, at as u64..(at + length) as u64, is_held));
            length
        });
    }
    found
}

fn note_removal(path: &Path, outcome: io::Result<()>) {
    if let Err(error) = outcome {
        complain(
            "remove",
            format_args!("cannot remove a bundle from {}: {error}", path.display()),
        );
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::{PACK_LEN, Packs, SPARE, StoredBundle};

    fn store(packs: &mut Packs, name: u8, body: &[u8]) {
        let bundle = StoredBundle {
            format: 2,
            body: body.into(),
        };
        packs.store(&[name; 16], &bundle).unwrap();
    }

    /// The bodies that can be read, in order.
    fn bodies(packs: &Packs) -> Vec<Vec<u8>> {
        let mut bodies: Vec<_> = packs
            .names()
            .iter()
            .filter_map(|name| Some(packs.load(name).ok()?.body))
            .collect();
        bodies.sort();
        bodies
    }

    fn on_disk(folder: &Path) -> u64 {
        folder
            .read_dir()
            .unwrap()
            .map(|it| it.unwrap().metadata().unwrap().len())
            .sum()
    }

    #[test]
    fn a_crash_at_any_step_of_a_sync_loses_no_bundle_of_an_earlier_one() {
        for (step, expected) in [
            &[b"a", b"b", b"c"][..],
            &[b"B", b"a", b"c", b"d"],
            &[b"B", b"c", b"d"],
        ]
        .into_iter()
        .enumerate()
        {
            let folder = tempfile::tempdir().unwrap();
            let mut packs = Packs::open(folder.path()).unwrap();
            b"abc".iter().for_each(|it| store(&mut packs, *it, &[*it]));
            packs.sync(false).unwrap();
            packs.remove(&[b'a'; 16]);
            store(&mut packs, b'b', b"B");
            store(&mut packs, b'd', b"d");
            assert_eq!(bodies(&packs), [b"B", b"c", b"d"]);
            match step {
                0 => {}
                1 => packs.seal().unwrap(),
                _ => packs.sync(false).unwrap(),
            }
            let mut packs = Packs::open(folder.path()).unwrap();
            assert_eq!(bodies(&packs), expected);
            packs.names().iter().for_each(|name| packs.remove(name));
            packs.sync(false).unwrap();
            assert_eq!(on_disk(folder.path()), 0);
        }
    }

    #[test]
    fn a_few_bundles_that_stay_do_not_keep_the_room_of_those_that_went() {
        let folder = tempfile::tempdir().unwrap();
        let (mut packs, large) = (Packs::open(folder.path()).unwrap(), vec![0; 3 << 20]);
        for number in 0..8 {
            store(&mut packs, number, &[number]);
            store(&mut packs, 99, &large);
            packs.remove(&[99; 16]);
            packs.sync(false).unwrap();
            assert!(on_disk(folder.path()) < SPARE + PACK_LEN);
        }
        let expected: Vec<_> = (0..8).map(|number| vec![number]).collect();
        assert_eq!(bodies(&Packs::open(folder.path()).unwrap()), expected);
    }

    #[test]
    fn a_pack_that_cannot_be_renamed_stops_nothing_and_outlasts_a_crash() {
        for crashes in [false, true] {
            let folder = tempfile::tempdir().unwrap();
            let (mut packs, obstacle) = (
                Packs::open(folder.path()).unwrap(),
                folder.path().join("pack.0"),
            );
            std::fs::create_dir(&obstacle).unwrap();
            b"ab".iter().for_each(|it| store(&mut packs, *it, &[*it]));
            packs.sync(false).unwrap();
            packs.remove(&[b'a'; 16]);
            packs.sync(false).unwrap();
            let refused = packs.append(&[0; 16], &[b"more"]);
            assert!(matches!(refused, Err(super::WriteError::NoRoom(_))));
            assert_eq!(bodies(&packs), [b"b"]);

            std::fs::remove_dir(obstacle).unwrap();
            if crashes {
                packs = Packs::open(folder.path()).unwrap();
            }
            packs.sync(false).unwrap();
            store(&mut packs, b'c', b"c");
            packs.sync(false).unwrap();
            assert_eq!(bodies(&Packs::open(folder.path()).unwrap()), [b"b", b"c"]);
        }
    }

    #[test]
    fn a_cramped_disk_gets_back_even_a_little() {
        let folder = tempfile::tempdir().unwrap();
        let mut packs = Packs::open(folder.path()).unwrap();
        (0..2).for_each(|name| store(&mut packs, name, &[name; 5000]));
        packs.remove(&[0; 16]);
        assert!(packs.reclaimable() > 5000);
        packs.sync(false).unwrap();
        assert!(packs.reclaimable() > 5000 && on_disk(folder.path()) > 10_000);
        packs.sync(true).unwrap();
        assert!(packs.reclaimable() == 0 && on_disk(folder.path()) < 6000);
        assert_eq!(bodies(&packs), [[1; 5000]]);
    }

    #[test]
    fn damage_costs_only_the_bundle_that_it_hits_and_is_left_in_place() {
        let folder = tempfile::tempdir().unwrap();
        let (mut packs, path) = (
            Packs::open(folder.path()).unwrap(),
            folder.path().join("pack.0"),
        );
        b"abc".iter().for_each(|it| store(&mut packs, *it, &[*it]));
        packs.sync(false).unwrap();
        let good = std::fs::read(&path).unwrap();
        // The second entry's name, magic, length and body.
        for at in [4, 20, 28, 68].map(|at| 48 + 69 + at) {
            let mut bytes = good.clone();
            bytes[at] ^= 0x40;
            std::fs::write(&path, bytes).unwrap();
            let mut packs = Packs::open(folder.path()).unwrap();
            assert_eq!(bodies(&packs), [b"a", b"c"]);
            b"ac".iter().for_each(|it| packs.remove(&[*it; 16]));
            packs.sync(false).unwrap();
            assert!(path.exists());
        }
    }
}
