//! A stolen state folder, and what it opens.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Context;
use rand::rngs::OsRng;
use secbed_curve::Blst;
use secbed_dtn::{Disk, read_keys};
use secbed_dtn_agent::keys::{Keyring, Keys, Subject, has_subjects, key_parts, labelled};
use secbed_dtn_agent::{Storage, read_message};
use secbed_dtn_crypto::{Label, SecretKey};
use secbed_dtn_protocol::endpoint::node_of;
use secbed_dtn_protocol::security::{Authentic, Scheme, Sealed};
use secbed_dtn_protocol::{Bundle, Digest, NodeId};

use crate::salvage::salvage;
use crate::theft::keep_trying;

const INBOX: &str = "inbox.";

pub struct Loot {
    /// Each delivered message, or `None` once it was collected.
    inbox: HashMap<Digest, Option<Vec<u8>>>,
    keys: Keys,
    ring: Keyring,
    /// The key as it was stolen, and a copy in which the thief opens later intervals.
    puncturable: Option<(SecretKey<Blst>, SecretKey<Blst>)>,
}

impl Loot {
    pub fn open(folder: &Path, trust: &[PathBuf]) -> anyhow::Result<Self> {
        // Several readers may start together, and the vault admits one at a time. So it is let go.
        let vault = keep_trying(|| Disk::open(folder))?;
        let parts = key_parts(&vault)?;
        let key = || SecretKey::from_parts(&parts);
        let mut inbox = HashMap::new();
        for (name, _) in vault.records(INBOX) {
            let id = hex::FromHex::from_hex(&name[INBOX.len()..])?;
            let message = read_message(&vault, id)?;
            inbox.insert(id, message.map(|it| it.bundle.payload().to_vec()));
        }
        Ok(Self {
            keys: Keys::load(&vault, Default::default())?,
            ring: Keyring::load(&vault, read_keys(trust)?)?,
            puncturable: match parts.is_empty() {
                true => None,
                false => Some((key()?, key()?)),
            },
            inbox,
        })
    }

    pub fn victim(&self) -> &NodeId {
        &self.keys.node
    }

    /// The payload and how it was got, if the key or the inbox gives it away.
    pub fn read(&mut self, bundle: &Bundle) -> anyhow::Result<Option<(Vec<u8>, &'static str)>> {
        let Some(sealed) = Sealed::of(bundle)? else {
            return Ok(Some((bundle.payload().to_vec(), "It needed no key")));
        };
        let authentic = verify(&self.ring, bundle, sealed)?;
        let (wrapped, mut is_tagged) = (authentic.wrapped(), false);
        let candidates = match (&mut self.puncturable, wrapped.scheme) {
            (Some((stolen, advanced)), Scheme::Puncturable(interval)) => {
                advanced.open(interval, &mut OsRng);
                // The owner's way is far quicker, where it works.
                let attack =
                    |label: Label, ciphertext: &[u8]| match advanced.decrypt(label, ciphertext) {
                        Ok(key) => Ok(vec![key]),
                        Err(_) => salvage(stolen, label, ciphertext),
                    };
                let shape = stolen.public().shape();
                is_tagged = has_subjects(shape);
                labelled(shape, bundle.header(), (interval, &wrapped.key), attack)?
            }
            _ => Vec::from_iter(self.keys.unwrap_rsa(&wrapped.key)),
        };
        let opened = candidates.iter().find_map(|key| authentic.open(key).ok());
        let opened = opened.map(|plaintext| {
            let parts = Subject::split(&plaintext).filter(|_| is_tagged);
            let message = parts.map_or(&plaintext[..], |(_, message)| message);
            (message.to_vec(), "The stolen key opens its copy")
        });
        let in_inbox = self.inbox.get(&bundle.message_id()).cloned().flatten();
        Ok(opened.or(in_inbox.map(|payload| (payload, "It lay uncollected in the stolen inbox"))))
    }

    /// Whether the bundle's interval was open, if it has one.
    pub fn has_interval_of(&self, bundle: &Bundle) -> anyhow::Result<Option<bool>> {
        let (Some((key, _)), Some(sealed)) = (&self.puncturable, Sealed::of(bundle)?) else {
            return Ok(None);
        };
        Ok(match verify(&self.ring, bundle, sealed)?.wrapped().scheme {
            Scheme::Puncturable(interval) => Some(key.intervals().contains_key(&interval)),
            Scheme::Rsa => None,
        })
    }

    /// Whether the message's own record says that its application had taken it.
    pub fn has_collected(&self, bundle: &Bundle) -> bool {
        self.inbox.get(&bundle.message_id()) == Some(&None)
    }
}

fn verify<'a>(
    ring: &Keyring,
    bundle: &Bundle,
    sealed: Sealed<'a>,
) -> anyhow::Result<Authentic<'a>> {
    let source = node_of(&bundle.header().source).and_then(|node| ring.get(&node));
    Ok(sealed.verify(&source.context("a source's key is missing")?.verifier)?)
}
