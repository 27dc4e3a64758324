//! An authority and enrolled peers in a temporary folder, for tests.

use std::path::PathBuf;

use anyhow::{Context, anyhow};
use secbed_moderation_protocol::{Algorithm, Anchor, AuthorityRequest, Defended, Library};
use secbed_ndn::{Data, Interest, Name};
use tempfile::TempDir;

use crate::authority::KeyGenerator;
use crate::store::Store;

pub struct Deployment {
    pub generator: KeyGenerator,
    anchor: Anchor,
    folder: TempDir,
}

impl Deployment {
    pub fn new(scheme: Algorithm) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        Ok(Self {
            anchor: KeyGenerator::init(
                folder.path(),
                "/authorities/Main".parse()?,
                Name::default(),
                scheme,
            )?,
            generator: KeyGenerator::open(folder.path())?,
            folder,
        })
    }

    /// Peers with keys, and with each other's certificates.
    pub fn peers<const N: usize>(&mut self, names: [&str; N]) -> anyhow::Result<[Store; N]> {
        for name in names {
            self.generator.admit(&Store::init(
                &self.dir(name),
                name.parse()?,
                self.anchor.scheme,
            )?)?;
        }
        let mut stores = Vec::new();
        for name in names {
            let mut store = self.reopen(name)?;
            self.enrol(&mut store)?;
            stores.push(store);
        }
        stores.try_into().or(Err(anyhow!("a peer is missing")))
    }

    /// The peer as a new process finds it.
    pub fn reopen(&self, name: &str) -> anyhow::Result<Store> {
        Store::open(
            &self.dir(name),
            Library::Blst,
            std::slice::from_ref(&self.anchor),
            &Defended,
        )
    }

    pub fn enrol(&mut self, store: &mut Store) -> anyhow::Result<()> {
        if self.anchor.scheme == Algorithm::Ibas {
            let (request, pending) = store.enrolment.request(&self.anchor, store.keyring.id())?;
            let interest = Interest::new(AuthorityRequest::Extract.name(&self.anchor.authority));
            let answer = self
                .generator
                .answer(&interest.with_parameters(&request), &Defended)?;
            let (epoch, keys) = pending.open(answer.context("no answer")?.content())?;
            return store.install(epoch, &keys);
        }
        for place in 0.. {
            let entry = self.fetch(AuthorityRequest::Roll(place).name(&self.anchor.authority))?;
            if entry.content().is_empty() {
                break;
            }
            let certificate = self.fetch(Name::from_value(entry.content().clone())?)?;
            while let Some(issuer) = store.add_certificate(&certificate)? {
                store.add_certificate(&self.fetch(issuer)?)?;
            }
        }
        let secret = store.enrolment.secret.to_bytes()?;
        store.install(0, &secret)
    }

    pub fn fetch(&mut self, name: Name) -> anyhow::Result<Data> {
        self.generator
            .answer(&Interest::new(name), &Defended)?
            .context("no answer")
    }

    pub fn authority_db(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.folder.path().join("authority.db")).unwrap()
    }

    fn dir(&self, name: &str) -> PathBuf {
        self.folder.path().join(name.trim_start_matches('/'))
    }
}
