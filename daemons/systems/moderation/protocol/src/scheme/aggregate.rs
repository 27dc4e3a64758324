//! IBAS: identities are the public keys, and all signers share one SignatureValue.

use std::collections::HashMap;

use rand::rngs::OsRng;
use secbed_curve::{Backend, Blst};
use secbed_moderation_crypto::encryption::DecryptionKey;
use secbed_moderation_crypto::{
    Aggregate, Claim, Identity, MasterKey, PublicKey, Signed, SigningKey, Verifier,
};
use secbed_ndn::{Bytes, SignatureInfo};
use zeroize::Zeroizing;

use super::{Accumulator, Capacity, IBAS_SIGNATURE_TYPE, KEY_EPOCH, Layer, Scheme, Statement};
use crate::{Anchor, Epoch, Error, Id, Refusal, Trust};

const SIGNING_KEY_LEN: usize = SigningKey::<Blst>::LEN;

pub struct Ibas<B: Backend> {
    verifier: Verifier<B>,
    /// The anchors' keys, decoded once.
    generators: HashMap<Vec<u8>, PublicKey<B>>,
    own: Option<Own<B>>,
}

struct Own<B: Backend> {
    epoch: Epoch,
    publisher: SigningKey<B>,
    moderator: SigningKey<B>,
}

impl<B: Backend> Ibas<B> {
    pub fn new() -> Self {
        Self {
            verifier: Verifier::default(),
            generators: HashMap::new(),
            own: None,
        }
    }
}

impl<B: Backend> Scheme for Ibas<B> {
    fn install(
        &mut self,
        anchor: &Anchor,
        id: &Id,
        epoch: Epoch,
        keys: &[u8],
    ) -> Result<(), Error> {
        let generator = PublicKey::from_bytes(&anchor.key)?;
        let [publisher, moderator, _] = split(keys)?;
        let read = |capacity, bytes| {
            SigningKey::from_bytes(&generator, &identity(id, capacity, epoch), bytes)
        };
        self.own = Some(Own {
            epoch,
            publisher: read(Capacity::Publisher, publisher)?,
            moderator: read(Capacity::Moderator, moderator)?,
        });
        Ok(())
    }

    fn signature_info(&self) -> Result<SignatureInfo, Error> {
        Ok(signature_info(
            self.own.as_ref().ok_or(Error::NoKeys)?.epoch,
        ))
    }

    fn sign(
        &self,
        by: Capacity,
        w: &[u8],
        onto: Accumulator,
        message: &[u8],
    ) -> Result<Vec<u8>, Error> {
        let own = self.own.as_ref().ok_or(Error::NoKeys)?;
        let key = match by {
            Capacity::Moderator => &own.moderator,
            _ => &own.publisher,
        };
        let onto = match onto {
            Some(accumulator) => *accumulator.downcast().or(Err(Refusal::Signature))?,
            None => Aggregate::empty(w),
        };
        Ok(key.sign(onto, message, &mut OsRng).to_bytes().to_vec())
    }

    fn check(&mut self, trust: &Trust, all: &[&Statement]) -> Vec<Result<Accumulator, Refusal>> {
        for anchor in trust.anchors() {
            if !self.generators.contains_key(&anchor.key)
                && let Ok(key) = PublicKey::from_bytes(&anchor.key)
            {
                self.generators.insert(anchor.key.clone(), key);
            }
        }
        let decoded: Vec<_> = (all.iter())
            .map(|statement| decode(&self.generators, trust, statement))
            .collect();
        let batch: Vec<_> = (decoded.iter().flatten())
            .map(|(aggregate, claims)| Signed { aggregate, claims })
            .collect();
        let mut verdicts = self.verifier.verify_batch(&batch, &mut OsRng).into_iter();
        let verdict = |decoded: Result<(Aggregate<B>, _), Refusal>| {
            let (aggregate, _) = decoded?;
            match verdicts.next() {
                Some(Ok(())) => Ok(Some(Box::new(aggregate) as Box<_>)),
                _ => Err(Refusal::Signature),
            }
        };
        decoded.into_iter().map(verdict).collect()
    }
}

fn decode<'a, B: Backend>(
    generators: &'a HashMap<Vec<u8>, PublicKey<B>>,
    trust: &Trust,
    statement: &'a Statement,
) -> Result<(Aggregate<B>, Vec<Claim<'a, B>>), Refusal> {
    let claim = |layer: &'a Layer| {
        if layer.info != signature_info(layer.epoch) {
            return Err(Refusal::Signature);
        }
        let generator = generators.get(&trust.anchor_for(layer)?.key);
        Ok(Claim {
            generator: generator.ok_or(Refusal::Untrusted)?,
            identity: layer.identity(),
            message: &layer.message,
        })
    };
    let claims = statement
        .layers
        .iter()
        .map(claim)
        .collect::<Result<_, _>>()?;
    let aggregate = Aggregate::from_bytes(&statement.w, &statement.signature);
    Ok((aggregate.or(Err(Refusal::Signature))?, claims))
}

pub fn identity(id: &Id, capacity: Capacity, epoch: Epoch) -> Identity {
    Identity {
        name: [&[capacity as u8][..], id.name().value()].concat(),
        epoch: epoch.into(),
    }
}

/// The SignatureInfo of an IBAS key of `epoch`.
pub fn signature_info(epoch: Epoch) -> SignatureInfo {
    let mut info = SignatureInfo::new(IBAS_SIGNATURE_TYPE);
    if epoch > 0 {
        let epoch = Bytes::copy_from_slice(&epoch.to_be_bytes());
        info.extensions.push((KEY_EPOCH, epoch));
    }
    info
}

/// The keys of `id` for publishing, moderating and decrypting, one after the other.
pub fn extract(master: &MasterKey<Blst>, id: &Id, epoch: Epoch) -> Zeroizing<Vec<u8>> {
    let publisher = identity(id, Capacity::Publisher, epoch);
    let keys = [
        SigningKey::extract(master, &publisher).to_bytes(),
        SigningKey::extract(master, &identity(id, Capacity::Moderator, epoch)).to_bytes(),
        DecryptionKey::extract(master, &publisher).to_bytes(),
    ];
    Zeroizing::new(keys.each_ref().map(|key| &key[..]).concat())
}

/// The last of those keys alone.
pub fn extract_decrypting(master: &MasterKey<Blst>, id: &Id, epoch: Epoch) -> Zeroizing<Vec<u8>> {
    DecryptionKey::extract(master, &identity(id, Capacity::Publisher, epoch)).to_bytes()
}

/// Undoes [`extract`].
pub fn split(keys: &[u8]) -> Result<[&[u8]; 3], Error> {
    let both = keys.split_at_checked(2 * SIGNING_KEY_LEN);
    let (signing, decrypting) = both.ok_or(secbed_moderation_crypto::Error::Encoding)?;
    let (publisher, moderator) = signing.split_at(SIGNING_KEY_LEN);
    Ok([publisher, moderator, decrypting])
}
