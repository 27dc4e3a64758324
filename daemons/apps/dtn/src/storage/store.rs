//! Bundles that wait for a contact, or for their other fragments: one file each.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Context;
use secbed_bundle::endpoint::node_of;
use secbed_bundle::{Bundle, Digest, NodeId};
use secbed_runtime::files::write_private;

use super::{WriteError, record};

/// What is kept in memory of a stored bundle.
#[derive(Clone, Debug)]
pub struct Held {
    pub id: Digest,
    pub copy: Digest,
    pub destination: NodeId,
    pub expiry: u64,
    pub size: u64,
    pub payload_len: u64,
    pub fragment: Option<(u64, u64)>,
}

/// Bundles are numbered in the order in which they should be sent.
pub struct Store {
    folder: PathBuf,
    held: BTreeMap<u64, Held>,
    numbers: HashMap<Digest, u64>,
    next: u64,
    bytes: u64,
}

impl Store {
    pub fn open(state: &Path) -> anyhow::Result<Self> {
        let folder = state.join("bundles");
        std::fs::create_dir_all(&folder)?;
        std::fs::File::open(state)?.sync_all()?;
        let mut store = Self {
            folder,
            held: BTreeMap::new(),
            numbers: HashMap::new(),
            next: 0,
            bytes: 0,
        };
        let mut found = Vec::new();
        for name in record::names(&store.folder)? {
            if name.starts_with(".tmp") {
                // A write that a crash cut short, and so never acknowledged.
                std::fs::remove_file(store.folder.join(name))?;
                continue;
            }
            match store.read(&name) {
                Ok((bundle, expiry)) => {
                    found.push((bundle.header().created, describe(&bundle, expiry)?))
                }
                Err(error) => tracing::warn!("{error:#}; it is left as it is"),
            }
        }
        found.sort_by_key(|(created, held)| (*created, held.fragment));
        found.into_iter().for_each(|(_, held)| store.index(held));
        Ok(store)
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn count(&self) -> usize {
        self.held.len()
    }

    pub fn get(&self, number: u64) -> Option<&Held> {
        self.held.get(&number)
    }

    pub fn find(&self, copy: &Digest) -> Option<u64> {
        self.numbers.get(copy).copied()
    }

    pub fn from(&self, first: u64) -> impl Iterator<Item = (u64, &Held)> {
        self.held
            .range(first..)
            .map(|(number, held)| (*number, held))
    }

    /// The number that the next bundle will get.
    pub fn end(&self) -> u64 {
        self.next
    }

    /// The bundle is on disk when this returns.
    pub fn insert(&mut self, bundle: &Bundle, expiry: u64) -> Result<(), WriteError> {
        let held = describe(bundle, expiry).map_err(WriteError::NoRoom)?;
        if self.find(&held.copy).is_none() {
            let name = hex::encode(held.copy);
            let file = record::frame(&name, &[&expiry.to_be_bytes(), bundle.bytes()].concat());
            write_private(&self.folder.join(name), &file).map_err(WriteError::NoRoom)?;
            self.index(held);
        }
        Ok(())
    }

    /// A file that cannot be read is dropped from the index, and stays on disk.
    pub fn load(&mut self, number: u64) -> Option<Bundle> {
        let loaded = self.read(&hex::encode(self.get(number)?.copy));
        if let Err(error) = &loaded {
            tracing::warn!("{error:#}; it is left as it is");
            self.forget(number);
        }
        loaded.ok().map(|(bundle, _)| bundle)
    }

    /// Not synced: a bundle that comes back after a power cut is only sent again.
    pub fn remove(&mut self, number: u64) -> Option<Held> {
        let held = self.forget(number)?;
        if let Err(error) = std::fs::remove_file(self.folder.join(hex::encode(held.copy))) {
            tracing::warn!(%error, "cannot remove a bundle from {}", self.folder.display());
        }
        Some(held)
    }

    fn forget(&mut self, number: u64) -> Option<Held> {
        let held = self.held.remove(&number)?;
        self.numbers.remove(&held.copy);
        self.bytes -= held.size;
        Some(held)
    }

    fn index(&mut self, held: Held) {
        self.bytes += held.size;
        self.numbers.insert(held.copy, self.next);
        self.held.insert(self.next, held);
        self.next += 1;
    }

    fn read(&self, name: &str) -> anyhow::Result<(Bundle, u64)> {
        let damaged = || format!("{} is damaged", self.folder.join(name).display());
        let body = record::read(&self.folder, name)?.with_context(damaged)?;
        let (expiry, bytes) = body.split_first_chunk().with_context(damaged)?;
        let bundle = Bundle::parse(bytes.to_vec()).with_context(damaged)?;
        Ok((bundle, u64::from_be_bytes(*expiry)))
    }
}

fn describe(bundle: &Bundle, expiry: u64) -> anyhow::Result<Held> {
    Ok(Held {
        id: bundle.id(),
        copy: bundle.copy_id(),
        destination: node_of(&bundle.header().destination).context("a bundle goes nowhere")?,
        expiry,
        size: bundle.bytes().len() as u64,
        payload_len: bundle.payload().len() as u64,
        fragment: bundle.fragment(),
    })
}
