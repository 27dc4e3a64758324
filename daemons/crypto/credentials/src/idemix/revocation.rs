//! Accumulator revocation. Every serial starts in the accumulator, and leaves it when revoked.
//!
//! The public key holds the tails, so a holder updates its witness from a verifier's copy of the
//! list, and never tells the issuer that it is about to show.

use std::collections::{BTreeSet, HashSet};

use anoncreds_clsignatures as cl;
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::error::{ensure, require};
use crate::wire::{Reader, Transcript};
use crate::{Bytes, Error, Result};

/// The most serials under one key. Each adds 256 bytes to the public key.
pub const MAX_SERIALS: u32 = 2000;

/// The serials that an issuer has revoked, under its signature. A longer list is a later one.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, Serialize)]
pub struct RevocationList {
    revoked: BTreeSet<u32>,
    pub(super) accumulator: Bytes,
    signature: Bytes,
}

/// The public half of a key's revocation.
#[derive(Deserialize, Serialize)]
pub struct Registry {
    serials: u32,
    pub(super) key: cl::RevocationKeyPublic,
    initial: cl::RevocationRegistry,
    #[serde(with = "serde_bytes")]
    tails: Vec<u8>,
    /// The Ed25519 key that signs lists.
    list_key: [u8; 32],
}

#[derive(Deserialize, Serialize)]
pub(super) struct RegistrySecret {
    pub key: cl::RevocationKeyPrivate,
    list_key: Bytes,
}

impl RevocationList {
    /// The revoked serials.
    pub fn revoked(&self) -> &BTreeSet<u32> {
        &self.revoked
    }
}

impl RegistrySecret {
    pub fn sign(&self, revoked: BTreeSet<u32>, accumulator: Vec<u8>) -> Result<RevocationList> {
        let key = SigningKey::from_bytes(&Reader::whole(&self.list_key, Reader::array)?);
        Ok(RevocationList {
            signature: key.sign(&digest(&revoked, &accumulator)).to_vec().into(),
            revoked,
            accumulator: accumulator.into(),
        })
    }
}

impl Registry {
    pub(super) fn check_size(serials: u32) -> Result<()> {
        ensure!(
            (1..=MAX_SERIALS).contains(&serials),
            "a key can revoke 1 to {MAX_SERIALS} holders, not {serials}"
        );
        Ok(())
    }

    pub(super) fn generate(
        key: &cl::CredentialPublicKey,
        serials: u32,
    ) -> Result<(Self, RegistrySecret)> {
        let (key, secret, initial, mut generator) =
            cl::Issuer::new_revocation_registry_def(key, serials, true)?;
        let mut tails = Vec::new();
        while let Some(tail) = generator.try_next()? {
            tails.extend(tail.to_bytes()?);
        }
        let seed = Zeroizing::new(rand::random::<[u8; 32]>());
        let list_key = SigningKey::from_bytes(&seed).verifying_key().to_bytes();
        let secret = RegistrySecret {
            key: secret,
            list_key: seed.to_vec().into(),
        };
        Ok((
            Self {
                serials,
                key,
                initial,
                tails,
                list_key,
            },
            secret,
        ))
    }

    pub fn serials(&self) -> u32 {
        self.serials
    }

    /// The accumulator of a list that the issuer signed, or the initial one.
    pub fn state(&self, list: Option<&RevocationList>) -> Result<cl::RevocationRegistry> {
        let Some(list) = list else {
            return Ok(self.initial.clone());
        };
        let verdict = Signature::from_slice(&list.signature).and_then(|signature| {
            VerifyingKey::from_bytes(&self.list_key)?
                .verify_strict(&digest(&list.revoked, &list.accumulator), &signature)
        });
        require(
            verdict.is_ok(),
            "the issuer did not sign this revocation list",
        )?;
        self.check_serials(&list.revoked)?;
        Ok(cl::Accumulator::from_bytes(&list.accumulator)?.into())
    }

    pub(super) fn revoke(
        &self,
        key: &cl::CredentialPublicKey,
        secret: &RegistrySecret,
        revoked: &BTreeSet<u32>,
    ) -> Result<RevocationList> {
        self.check_serials(revoked)?;
        let mut state = self.initial.clone();
        cl::Issuer::update_revocation_registry(
            &mut state,
            self.serials,
            BTreeSet::new(),
            revoked.clone(),
            key,
            &secret.key,
        )?;
        secret.sign(revoked.clone(), state.accum.to_bytes()?)
    }

    /// Moves a witness from the list that it was issued under to an earlier or later one.
    pub(super) fn update(
        &self,
        witness: &mut cl::Witness,
        serial: u32,
        from: Option<&RevocationList>,
        to: Option<&RevocationList>,
    ) -> Result<cl::RevocationRegistry> {
        let state = self.state(to)?;
        let [from, to] = [from, to]
            .map(|list| HashSet::from_iter(list.iter().flat_map(|l| l.revoked.iter().copied())));
        if to.contains(&serial) {
            return Err(Error::Revoked);
        }
        let delta =
            cl::RevocationRegistryDelta::from_parts(None, &state, &(&from - &to), &(&to - &from));
        witness.update(serial, self.serials, &delta, self)?;
        Ok(state)
    }

    pub(super) fn check_serials<'a>(
        &self,
        serials: impl IntoIterator<Item = &'a u32>,
    ) -> Result<()> {
        let last = self.serials;
        for serial in serials {
            ensure!(
                (1..=last).contains(serial),
                "this key has the serials 1 to {last}, not {serial}"
            );
        }
        Ok(())
    }
}

impl cl::RevocationTailsAccessor for Registry {
    fn access_tail(
        &self,
        index: u32,
        accessor: &mut dyn FnMut(&cl::Tail),
    ) -> Result<(), cl::Error> {
        let bytes = self
            .tails
            .chunks(cl::Tail::BYTES_REPR_SIZE)
            .nth(index as usize);
        accessor(&cl::Tail::from_bytes(bytes.unwrap_or_default())?);
        Ok(())
    }
}

fn digest(revoked: &BTreeSet<u32>, accumulator: &[u8]) -> [u8; 32] {
    let transcript = Transcript::new("revocation list").field(accumulator);
    revoked
        .iter()
        .fold(transcript, |hash, &serial| hash.number(serial as usize))
        .digest()
}
