//! The state folder: a vault for what must be wiped, and packs of held bundles.

mod packs;
mod record;
mod vault;

use std::path::Path;

use anyhow::Context;
use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use secbed_dtn_agent::{Change, NoRoom, Storage, StoredBundle};
use secbed_dtn_protocol::Digest;
use secbed_runtime::{complain, files};
use zeroize::Zeroizing;

use self::packs::Packs;
use self::vault::Vault;

/// With less of the disk free, packs shrink however little of them is gone.
const CRAMPED: u64 = 6 << 20;

/// Why a write did not happen.
#[derive(Debug)]
enum WriteError {
    /// Nothing has changed.
    NoRoom(anyhow::Error),
    /// Only a restart can tell what is on disk.
    Broken(anyhow::Error),
}

/// A node's state folder, locked for as long as this lives.
pub struct Disk {
    vault: Vault,
    bundles: Packs,
}

impl Disk {
    /// For a new node. It never takes a folder that has keys, whatever state they are in.
    pub fn create(state: &Path) -> anyhow::Result<Self> {
        Self::with(state, Vault::create(state)?)
    }

    /// Finishes or undoes what a crash cut short.
    pub fn open(state: &Path) -> anyhow::Result<Self> {
        Self::with(state, Vault::open(state)?)
    }

    fn with(state: &Path, vault: Vault) -> anyhow::Result<Self> {
        let folder = state.join("bundles");
        std::fs::create_dir_all(&folder)
            .and_then(|()| std::fs::File::open(state)?.sync_all())
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let bundles = Packs::open(&folder)?;
        Ok(Self { vault, bundles })
    }
}

impl Storage for Disk {
    fn records(&self, prefix: &str) -> Vec<(String, u64)> {
        (self
            .vault
            .list(prefix)
            .map(|(name, size)| (name.to_owned(), size)))
        .collect()
    }

    fn has(&self, name: &str) -> bool {
        self.vault.has(name)
    }

    fn read(&self, name: &str) -> anyhow::Result<Zeroizing<Vec<u8>>> {
        self.vault.read(name)
    }

    fn commit(&mut self, changes: &[Change]) -> Result<(), NoRoom> {
        self.vault.commit(changes).map_err(no_room)
    }

    fn discard(&mut self, name: &str) {
        self.vault.discard(name);
    }

    fn bundles(&self) -> anyhow::Result<Vec<Digest>> {
        Ok(self.bundles.names())
    }

    fn load(&self, name: &Digest) -> anyhow::Result<StoredBundle> {
        self.bundles.load(name)
    }

    fn store(&mut self, name: &Digest, bundle: &StoredBundle) -> Result<(), NoRoom> {
        self.bundles.store(name, bundle).map_err(no_room)
    }

    fn remove(&mut self, name: &Digest) {
        self.bundles.remove(name);
    }

    /// The vault goes first, since a delivery lets go of the fragments that it was made from.
    fn sync(&mut self) {
        let is_cramped = self.bundles.reclaimable() > 0 && self.free() < CRAMPED;
        if let Err(error) = (self.vault.sync()).and_then(|()| self.bundles.sync(is_cramped)) {
            stop(&error);
        }
    }

    fn free(&self) -> u64 {
        match self.bundles.is_blocked() {
            true => 0,
            false => files::free_bytes(self.vault.folder()),
        }
    }

    fn reclaimable(&self) -> u64 {
        self.bundles.reclaimable()
    }
}

/// On this advice Linux starts to write a file's changes, and does not wait for them.
fn start_writing(file: &std::fs::File) {
    let _ = posix_fadvise(file, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED);
}

fn no_room(error: WriteError) -> NoRoom {
    match error {
        WriteError::NoRoom(error) => {
            complain("no_room", format_args!("{error:#}; free some of its disk"))
        }
        WriteError::Broken(error) => stop(&error),
    }
    NoRoom
}

/// Memory and disk may disagree now, and nothing of that is acknowledged. The next start settles it.
fn stop(error: &anyhow::Error) -> ! {
    eprintln!("error: {error:#}");
    std::process::exit(1)
}
