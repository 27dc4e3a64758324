//! What a wallet stores: its identity, and for each issuer a key and a credential.

use std::collections::{BTreeMap, btree_map};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use secbed_credentials::{Credential, Feature, Format, PublicKey, StoredCredential, Token};

use super::Identity;
use crate::api::{Asked, KeyId, Showing};
use crate::http::Connection;
use crate::store;

const IDENTITY: &str = "wallet.json";
const KEY: &str = ".key.json";
const CREDENTIAL: &str = StoredCredential::SUFFIX;

/// An open wallet. Others wait until it is dropped, so no two of them take the same token.
pub struct Wallet {
    pub identity: Identity,
    path: PathBuf,
    entries: BTreeMap<[u8; 32], Entry>,
    _lock: File,
}

pub struct Entry {
    pub key: PublicKey,
    pub credential: Credential,
}

impl Wallet {
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        store::create_folder(path)?;
        let lock = store::lock(path)?;
        if !path.join(IDENTITY).try_exists()? {
            store::write_private(&path.join(IDENTITY), &Identity::generate())?;
        }
        drop(lock);
        Self::open(path)
    }

    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let identity = store::read_if_present(&path.join(IDENTITY))?;
        let identity = identity.with_context(|| {
            format!(
                "{} has no wallet; run `secbed-abc wallet init`",
                path.display()
            )
        })?;
        Ok(Self {
            identity,
            path: path.into(),
            entries: BTreeMap::new(),
            _lock: store::lock(path)?,
        })
    }

    pub fn issuers(&self) -> anyhow::Result<Vec<KeyId>> {
        let mut ids = Vec::new();
        for file in self.path.read_dir()? {
            let name = file?.file_name();
            let stem = name.to_str().and_then(|name| name.strip_suffix(CREDENTIAL));
            ids.extend(
                stem.and_then(|stem| hex::FromHex::from_hex(stem).ok())
                    .map(KeyId),
            );
        }
        ids.sort_by_key(|id| id.0);
        Ok(ids)
    }

    pub fn entry(&mut self, issuer: KeyId) -> anyhow::Result<&mut Entry> {
        let [key, credential] = [KEY, CREDENTIAL].map(|kind| self.file(issuer, kind));
        Ok(match self.entries.entry(issuer.0) {
            btree_map::Entry::Occupied(known) => known.into_mut(),
            btree_map::Entry::Vacant(place) => {
                ensure!(
                    credential.try_exists()?,
                    "the wallet has no credential from the issuer {issuer}"
                );
                let stored: StoredCredential = store::read(&credential)?;
                place.insert(Entry {
                    key: store::read(&key)?,
                    credential: stored.credential,
                })
            }
        })
    }

    /// Gets and stores a credential. It replaces an earlier one, but for unshown U-Prove tokens.
    pub async fn get(
        &mut self,
        issuer: &mut Connection,
        key: &PublicKey,
        tokens: u32,
    ) -> anyhow::Result<()> {
        let id = KeyId(*key.id());
        let mut credential = self.identity.obtain(issuer, key, tokens).await?;
        if !self.file(id, CREDENTIAL).try_exists()? {
            store::write_private(&self.file(id, KEY), key)?;
        } else if key.scheme().has(Feature::TokenBatches) {
            credential.keep_tokens_of(self.entry(id)?.credential.clone());
        }
        self.entries.insert(
            id.0,
            Entry {
                key: key.clone(),
                credential,
            },
        );
        self.save(id)
    }

    /// Answers a challenge. A token is stored as shown before anyone can see it.
    pub fn present(&mut self, asked: &Asked, token: Token) -> anyhow::Result<Showing> {
        let Entry { key, credential } = self.entry(asked.issuer)?;
        let before = credential.tokens();
        let presentation = key.present(credential, &asked.challenge, b"", token)?;
        if credential.tokens() < before {
            self.save(asked.issuer)?;
        }
        Ok(Showing {
            nonce: asked.challenge.nonce.clone(),
            presentation,
        })
    }

    fn save(&mut self, issuer: KeyId) -> anyhow::Result<()> {
        let path = self.file(issuer, CREDENTIAL);
        store::write_private(
            &path,
            &StoredCredential {
                format: Format,
                credential: self.entry(issuer)?.credential.clone(),
            },
        )
    }

    fn file(&self, issuer: KeyId, kind: &str) -> PathBuf {
        self.path.join(format!("{issuer}{kind}"))
    }
}
