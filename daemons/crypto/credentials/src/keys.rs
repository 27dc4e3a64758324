//! An issuer's keys, and the form in which they are stored.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::backend::{Public, Signer};
use crate::curve::{P256, Ristretto};
use crate::i2pa::Mode;
use crate::wire::Transcript;
use crate::{Bytes, Error, Feature, Format, Result, RevocationList, Schema, Scheme};
use crate::{bbs, i2pa, idemix, uprove};

/// All that holders and verifiers need to know of an issuer. Clones share their tables.
#[derive(Clone, Deserialize, Serialize)]
#[serde(into = "StoredPublic", try_from = "StoredPublic")]
pub struct PublicKey {
    stored: Arc<StoredPublic>,
    id: [u8; 32],
    pub(crate) backend: Arc<dyn Public>,
}

/// An issuer's secret key. It serves one scheme and one schema.
#[derive(Clone, Deserialize, Serialize)]
#[serde(into = "StoredSecret", try_from = "StoredSecret")]
pub struct IssuerKey {
    public: PublicKey,
    secret: Bytes,
    pub(crate) signer: Arc<dyn Signer>,
}

#[derive(Clone, Deserialize, Serialize)]
struct StoredPublic {
    format: Format,
    scheme: Scheme,
    schema: Schema,
    key: Bytes,
}

#[derive(Deserialize, Serialize)]
struct StoredSecret {
    format: Format,
    public: StoredPublic,
    secret: Bytes,
}

impl IssuerKey {
    /// Makes a key. With `serials`, it can revoke that many holders, numbered from 1.
    ///
    /// Idemix takes seconds, to find two safe primes.
    pub fn generate(scheme: Scheme, schema: Schema, serials: Option<u32>) -> Result<Self> {
        if serials.is_some() {
            scheme.require(Feature::Revocation)?;
        }
        let pair = match scheme {
            Scheme::Uprove => uprove::generate::<P256>(),
            Scheme::UproveRistretto => uprove::generate::<Ristretto>(),
            Scheme::I2pa => i2pa::generate(Mode::Certified),
            Scheme::I2paBlind => i2pa::generate(Mode::Blind),
            Scheme::Idemix => idemix::generate(&schema, serials)?,
            Scheme::Bbs => bbs::generate()?,
        };
        let (format, key) = (Format, pair.public.into());
        let public = StoredPublic {
            format,
            scheme,
            schema,
            key,
        };
        StoredSecret {
            format,
            public,
            secret: pair.secret,
        }
        .try_into()
    }

    /// The key to give to holders and verifiers.
    pub fn public(&self) -> &PublicKey {
        &self.public
    }

    #[cfg(test)]
    pub(crate) fn encoded(&self) -> &[u8] {
        &self.secret
    }

    /// The signed list that revokes exactly these serials. Only ever add to them.
    pub fn revoke(&self, serials: &BTreeSet<u32>) -> Result<RevocationList> {
        let list = self.signer.revoke(serials);
        list.unwrap_or_else(|| Err(self.public.no_registry()))
    }
}

impl PublicKey {
    /// The key's scheme.
    pub fn scheme(&self) -> Scheme {
        self.stored.scheme
    }

    /// The attributes that it certifies.
    pub fn schema(&self) -> &Schema {
        &self.stored.schema
    }

    /// A hash of the scheme, the schema and the key.
    pub fn id(&self) -> &[u8; 32] {
        &self.id
    }

    /// How many serials the key can revoke, or why it can revoke none.
    pub fn serials(&self) -> Result<u32> {
        Ok(self.registry()?.serials())
    }

    /// Checks that the issuer signed `list`.
    pub fn check_revocations(&self, list: &RevocationList) -> Result<()> {
        self.registry()?.state(Some(list)).map(drop)
    }

    #[cfg(test)]
    pub(crate) fn encoded(&self) -> &[u8] {
        &self.stored.key
    }

    fn registry(&self) -> Result<&idemix::Registry> {
        self.backend.registry().ok_or_else(|| self.no_registry())
    }

    fn no_registry(&self) -> Error {
        let lacking = self.scheme().require(Feature::Revocation).err();
        lacking.unwrap_or_else(|| Error::Invalid("this key was made without revocation".into()))
    }

    fn new(stored: StoredPublic, backend: Arc<dyn Public>) -> Self {
        let id = Transcript::new("key")
            .field(stored.scheme.name())
            .field(stored.schema.digest())
            .field(&*stored.key)
            .digest();
        Self {
            stored: Arc::new(stored),
            id,
            backend,
        }
    }
}

impl TryFrom<StoredPublic> for PublicKey {
    type Error = Error;

    fn try_from(stored: StoredPublic) -> Result<Self> {
        let StoredPublic { schema, key, .. } = &stored;
        let backend: Arc<dyn Public> = match stored.scheme {
            Scheme::Uprove => uprove::public::<P256>(schema, key)?,
            Scheme::UproveRistretto => uprove::public::<Ristretto>(schema, key)?,
            Scheme::I2pa => i2pa::public(Mode::Certified, schema, key)?,
            Scheme::I2paBlind => i2pa::public(Mode::Blind, schema, key)?,
            Scheme::Idemix => idemix::public(schema, key)?,
            Scheme::Bbs => bbs::public(schema, key)?,
        };
        Ok(Self::new(stored, backend))
    }
}

impl TryFrom<StoredSecret> for IssuerKey {
    type Error = Error;

    fn try_from(StoredSecret { public, secret, .. }: StoredSecret) -> Result<Self> {
        let StoredPublic { schema, key, .. } = &public;
        let signer = match public.scheme {
            Scheme::Uprove => uprove::signer::<P256>(uprove::public(schema, key)?, &secret),
            Scheme::UproveRistretto => {
                uprove::signer::<Ristretto>(uprove::public(schema, key)?, &secret)
            }
            Scheme::I2pa => i2pa::signer(i2pa::public(Mode::Certified, schema, key)?, &secret),
            Scheme::I2paBlind => i2pa::signer(i2pa::public(Mode::Blind, schema, key)?, &secret),
            Scheme::Idemix => idemix::signer(idemix::public(schema, key)?, &secret),
            Scheme::Bbs => bbs::signer(bbs::public(schema, key)?, &secret),
        }?;
        Ok(Self {
            public: public.try_into()?,
            secret,
            signer,
        })
    }
}

impl From<PublicKey> for StoredPublic {
    fn from(key: PublicKey) -> Self {
        Arc::unwrap_or_clone(key.stored)
    }
}

impl From<IssuerKey> for StoredSecret {
    fn from(key: IssuerKey) -> Self {
        Self {
            format: Format,
            public: key.public.into(),
            secret: key.secret,
        }
    }
}
