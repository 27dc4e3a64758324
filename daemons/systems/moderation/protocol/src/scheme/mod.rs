//! Signature schemes behind one trait: IBAS, and the certified baselines.

pub(crate) mod aggregate;
pub(crate) mod certified;

use std::any::Any;
use std::fmt;
use std::str::FromStr;

pub use aggregate::signature_info;
pub use certified::PrivateKey;
use secbed_curve::length_prefixed;
use secbed_moderation_crypto::Identity;
use secbed_ndn::{Bytes, Data, Name, SignatureInfo, UnsignedData};
use serde::{Deserialize, Serialize};

use crate::packet::required;
use crate::{Anchor, Epoch, Error, Id, Refusal, Trust};

/// Unassigned in packet format v0.3. The paper's 4 now means HMAC.
pub const IBAS_SIGNATURE_TYPE: u16 = 201;
/// An element of SignatureInfo, left out in epoch 0. NFD forwards only even types there.
pub(crate) const KEY_EPOCH: u32 = 128;

/// How identities sign.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(try_from = "String", into = "String")]
pub enum Algorithm {
    /// Gentry and Ramzan's scheme on BLS12-381.
    Ibas,
    /// PKCS #1 v1.5 with a modulus of so many bits. 1024 is insecure.
    Rsa(u32),
    /// On the NIST curve of so many bits.
    Ecdsa(u32),
    /// RFC 8032.
    Ed25519,
}

impl Algorithm {
    /// Every scheme.
    pub const ALL: [Self; 9] = [
        Self::Ibas,
        Self::Rsa(1024),
        Self::Rsa(2048),
        Self::Rsa(3072),
        Self::Rsa(4096),
        Self::Ecdsa(256),
        Self::Ecdsa(384),
        Self::Ecdsa(521),
        Self::Ed25519,
    ];
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ibas => f.write_str("ibas"),
            Self::Rsa(1024) => f.write_str("rsa-1024-insecure"),
            Self::Rsa(bits) => write!(f, "rsa-{bits}"),
            Self::Ecdsa(bits) => write!(f, "ecdsa-p{bits}"),
            Self::Ed25519 => f.write_str("ed25519"),
        }
    }
}

impl FromStr for Algorithm {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let expected = "a scheme: ibas, rsa-1024-insecure, rsa-2048, rsa-3072, rsa-4096, \
                        ecdsa-p256, ecdsa-p384, ecdsa-p521 or ed25519";
        let named = |algorithm: &Self| algorithm.to_string().eq_ignore_ascii_case(text);
        let found = Self::ALL.into_iter().find(named);
        found.ok_or_else(|| Error::syntax(text, expected))
    }
}

impl TryFrom<String> for Algorithm {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Algorithm> for String {
    fn from(algorithm: Algorithm) -> Self {
        algorithm.to_string()
    }
}

/// The pairing library that makes and checks IBAS signatures.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Library {
    /// blst.
    #[default]
    Blst,
    /// RELIC, which needs the feature `relic`.
    Relic,
}

impl FromStr for Library {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "blst" => Ok(Self::Blst),
            "relic" => Ok(Self::Relic),
            _ => Err(Error::syntax(text, "a back end: blst or relic")),
        }
    }
}

/// Under IBAS each capacity has a key of its own, so a moderator can post to its own group
/// without signing twice under one w.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Capacity {
    /// Signs posts, warrants, endorsements and handovers.
    Publisher = 0,
    /// Countersigns.
    Moderator = 1,
    /// Signs the revocation list.
    Authority = 2,
}

/// One signer's share of a packet.
#[derive(Clone, Debug)]
pub struct Layer {
    /// Who is said to have signed.
    pub signer: Id,
    /// With which of its keys.
    pub capacity: Capacity,
    /// That key's epoch.
    pub epoch: Epoch,
    /// The SignatureInfo within `message`.
    pub info: SignatureInfo,
    /// The bytes that it signed.
    pub message: Bytes,
    /// Empty where it was aggregated.
    pub signature: Bytes,
}

impl Layer {
    /// The signer's public key under IBAS.
    pub fn identity(&self) -> Identity {
        aggregate::identity(&self.signer, self.capacity, self.epoch)
    }

    pub(crate) fn new(
        signer: Id,
        capacity: Capacity,
        signed: &UnsignedData,
        signature: Bytes,
    ) -> Result<Self, Refusal> {
        let epoch = match signed.signature_info.extension(KEY_EPOCH) {
            Some(bytes) => Epoch::from_be_bytes(required(bytes[..].try_into().ok())?),
            None => 0,
        };
        Ok(Self {
            signer,
            capacity,
            epoch,
            info: signed.signature_info.clone(),
            message: signed.signed_portion().into(),
            signature,
        })
    }
}

/// Everything that one SignatureValue must prove.
#[derive(Clone, Debug)]
pub struct Statement {
    /// The string under which all of them sign.
    pub w: Vec<u8>,
    /// From the first signer to the last.
    pub layers: Vec<Layer>,
    /// The outermost SignatureValue.
    pub signature: Bytes,
}

impl Statement {
    pub(crate) fn new(w: Vec<u8>, layers: Vec<Layer>, outer: &Data) -> Self {
        let signature = outer.signature().clone();
        Self {
            w,
            layers,
            signature,
        }
    }

    /// The epoch of the last signer's key.
    pub fn epoch(&self) -> Epoch {
        self.layers.last().map_or(0, |layer| layer.epoch)
    }

    pub(crate) fn notice(signer: Id, capacity: Capacity, data: &Data) -> Result<Self, Refusal> {
        let layer = Layer::new(signer, capacity, data.unsigned(), data.signature().clone())?;
        Ok(Self::new(notice_w(&layer.message), vec![layer], data))
    }
}

/// A notice is its own w, so no two differ under one and no counter is needed.
pub(crate) fn notice_w(message: &[u8]) -> Vec<u8> {
    length_prefixed(&[b"notice", message])
}

/// What a scheme keeps from checking a signature, to add the next one without decoding it again.
pub type Accumulator = Option<Box<dyn Any + Send + Sync>>;

/// Signing with one identity's keys, and verifying anyone's signatures.
pub trait Scheme: Send {
    /// Takes the private keys of `id`.
    fn install(&mut self, anchor: &Anchor, id: &Id, epoch: Epoch, keys: &[u8])
    -> Result<(), Error>;

    /// The SignatureInfo of the installed keys.
    fn signature_info(&self) -> Result<SignatureInfo, Error>;

    /// The SignatureValue for `message`, aggregated with `onto` if the scheme can.
    fn sign(
        &self,
        by: Capacity,
        w: &[u8],
        onto: Accumulator,
        message: &[u8],
    ) -> Result<Vec<u8>, Error>;

    /// One verdict for each statement.
    fn check(&mut self, trust: &Trust, all: &[&Statement]) -> Vec<Result<Accumulator, Refusal>>;

    /// The name of a certificate that `layer` needs and that is not cached.
    fn missing_certificate(&self, _: &Trust, _: &Layer) -> Option<Name> {
        None
    }

    /// Checks and caches a certificate. It gives the name of the issuer's if that must come first.
    fn add_certificate(&mut self, _: &Trust, _: &Data) -> Result<Option<Name>, Refusal> {
        Err(Refusal::Misdirected)
    }
}

pub(crate) fn select(algorithm: Algorithm, library: Library) -> Result<Box<dyn Scheme>, Error> {
    Ok(match (algorithm, library) {
        (Algorithm::Ibas, Library::Blst) => Box::new(aggregate::Ibas::<secbed_curve::Blst>::new()),
        #[cfg(feature = "relic")]
        (Algorithm::Ibas, Library::Relic) => {
            Box::new(aggregate::Ibas::<secbed_curve::Relic>::new())
        }
        #[cfg(not(feature = "relic"))]
        (Algorithm::Ibas, Library::Relic) => return Err(Error::NoRelic),
        _ => Box::<certified::Certified>::default(),
    })
}
