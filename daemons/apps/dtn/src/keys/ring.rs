//! The public keys that a node knows.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use secbed_bundle::NodeId;
use secbed_runtime::text;

use super::Card;
use crate::storage::Vault;

const MAX_KEYS: usize = 4096;
const RECORDS: &str = "peer.";
const EXTENSION: &str = "dtnkey";

#[derive(Default)]
pub struct Keyring(HashMap<NodeId, Card>);

impl Keyring {
    /// The keys in the vault, and over them those in the files and folders of `trusted`.
    pub fn load(vault: &Vault, trusted: &[PathBuf]) -> anyhow::Result<Self> {
        let mut ring = Self::default();
        for (name, _) in vault.list(RECORDS) {
            ring.insert(Card::parse(&vault.read(name)?)?);
        }
        let mut given = Self::default();
        trusted.iter().try_for_each(|path| given.read(path, 2))?;
        ring.0.extend(given.0);
        Ok(ring)
    }

    pub fn get(&self, node: &NodeId) -> Option<&Card> {
        self.0.get(node)
    }

    pub fn cards(&self) -> impl Iterator<Item = &Card> {
        self.0.values()
    }

    /// Keys from neighbours leave room for the operator's.
    pub fn may_learn(&self) -> bool {
        self.0.len() < MAX_KEYS / 4 * 3
    }

    pub fn insert(&mut self, card: Card) {
        self.0.insert(card.node.clone(), card);
    }

    /// Makes `card` its node's key, across restarts too.
    pub fn keep(&mut self, card: Card, vault: &mut Vault) -> anyhow::Result<()> {
        self.check_room(&card)?;
        let hash = openssl::sha::sha256(card.node.to_string().as_bytes());
        let name = format!("{RECORDS}{}", hex::encode(hash));
        vault.commit(&[(name, Some(card.text.clone().into_bytes().into()))])?;
        self.insert(card);
        Ok(())
    }

    fn read(&mut self, path: &Path, depth: u8) -> anyhow::Result<()> {
        let context = || format!("cannot use the public key {}", path.display());
        if path.is_dir() {
            for entry in path.read_dir().with_context(context)? {
                let path = entry?.path();
                let is_key = path
                    .extension()
                    .is_some_and(|end| end.eq_ignore_ascii_case(EXTENSION));
                // macOS leaves a hidden twin beside each file that it copies.
                let hidden = path
                    .file_name()
                    .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
                if !hidden && if path.is_dir() { depth > 1 } else { is_key } {
                    self.read(&path, depth - 1)?;
                }
            }
            return Ok(());
        }
        let card = text::read_at_most(path, Card::MAX_LEN).and_then(|file| Card::parse(&file));
        let card = card.with_context(context)?;
        let other = self
            .get(&card.node)
            .filter(|known| known.fingerprint != card.fingerprint);
        ensure!(
            other.is_none(),
            "{} is a second key for {}",
            path.display(),
            card.node
        );
        self.check_room(&card)?;
        self.insert(card);
        Ok(())
    }

    fn check_room(&self, card: &Card) -> anyhow::Result<()> {
        let fits = self.0.len() < MAX_KEYS || self.0.contains_key(&card.node);
        ensure!(fits, "the node holds its limit of {MAX_KEYS} public keys");
        Ok(())
    }
}
