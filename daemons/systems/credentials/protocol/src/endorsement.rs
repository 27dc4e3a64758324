//! An issuer's signature on a TLS key. Wallets have the issuer's public key from a file, so an
//! endorsement takes the place of a certificate authority. Times are seconds since the Unix epoch.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, ensure};
use secbed_credentials_crypto::{Bytes, Format, IssuerKey, PublicKey};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::format_time;

/// The SHA-256 of a TLS key's SubjectPublicKeyInfo.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Serialize)]
pub struct Fingerprint(#[serde(with = "hex")] pub [u8; 32]);

/// States that a TLS key is the issuer's own. It needs no expiry, because that key lives only in
/// the memory of a process that also holds the issuer's secret.
#[derive(Clone, Deserialize, Serialize)]
pub struct IssuerEndorsement {
    signature: Bytes,
}

/// States that a TLS key belongs to the named verifier, until a given time.
#[derive(Clone, Deserialize, Serialize)]
pub struct VerifierEndorsement {
    format: Format,
    verifier: String,
    fingerprint: Fingerprint,
    /// Seconds since the Unix epoch.
    expires: u64,
    signature: Bytes,
}

impl IssuerEndorsement {
    /// Signs the TLS key under which the issuer is about to serve.
    pub fn new(issuer: &IssuerKey, key: Fingerprint) -> anyhow::Result<Self> {
        let signature = issuer.sign(&Self::message(key))?;
        Ok(Self { signature })
    }

    /// Checks that `key` is the TLS key of `issuer`.
    pub fn check(&self, issuer: &PublicKey, key: Fingerprint) -> anyhow::Result<()> {
        (issuer.check_signature(&Self::message(key), &self.signature))
            .context("nothing was sent: whoever answers is not the issuer of the key given")
    }

    fn message(key: Fingerprint) -> Vec<u8> {
        [&b"secbed-abc 1 issuer\0"[..], &key.0].concat()
    }
}

impl VerifierEndorsement {
    /// Signs a verifier's name and TLS key.
    pub fn new(
        issuer: &IssuerKey,
        name: &str,
        fingerprint: Fingerprint,
        expires: u64,
    ) -> anyhow::Result<Self> {
        let mut this = Self {
            format: Format::default(),
            verifier: verifier_name(name)?,
            fingerprint,
            expires,
            signature: Bytes::default(),
        };
        this.signature = issuer.sign(&this.message())?;
        Ok(this)
    }

    /// When it ends, in seconds since the Unix epoch.
    pub fn expires(&self) -> u64 {
        self.expires
    }

    /// Checks that `issuer` vouches, at `now`, for `key` as that of the verifier `name`.
    pub fn check(
        &self,
        issuer: &PublicKey,
        name: &str,
        key: Fingerprint,
        now: u64,
    ) -> anyhow::Result<()> {
        (issuer.check_signature(&self.message(), &self.signature))
            .context("the endorsement is not from this issuer")?;
        ensure!(
            self.verifier == name,
            "the endorsement is for {:?}, not {name:?}",
            self.verifier
        );
        ensure!(
            self.fingerprint == key,
            "the endorsement is for another TLS key"
        );
        ensure!(
            now < self.expires,
            "the endorsement expired at {}",
            format_time(self.expires)
        );
        Ok(())
    }

    fn message(&self) -> Vec<u8> {
        [
            &b"secbed-abc 1 verifier\0"[..],
            &self.fingerprint.0,
            &self.expires.to_be_bytes(),
            self.verifier.as_bytes(),
        ]
        .concat()
    }
}

/// A verifier's name in the form that challenges and endorsements carry.
pub fn verifier_name(typed: &str) -> anyhow::Result<String> {
    ensure!(!typed.trim().is_empty(), "the verifier's name is empty");
    Ok(typed.trim().to_lowercase())
}

impl Fingerprint {
    /// Hashes a SubjectPublicKeyInfo in DER.
    pub fn of(subject_public_key_info: &[u8]) -> Self {
        Self(Sha256::digest(subject_public_key_info).into())
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for Fingerprint {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let bytes = hex::FromHex::from_hex(text.trim()).ok();
        (bytes.map(Self)).context("`secbed-abc tls-key` prints one, of 64 hexadecimal digits")
    }
}

#[cfg(test)]
mod tests {
    use secbed_credentials_crypto::{IssuerKey, Schema, Scheme};

    use super::{Fingerprint, IssuerEndorsement, VerifierEndorsement};

    const KEY: Fingerprint = Fingerprint([1; 32]);

    fn issuer() -> IssuerKey {
        let schema = Schema::new(vec!["role:text".parse().unwrap()]).unwrap();
        IssuerKey::generate(Scheme::UproveRistretto, schema, None, None).unwrap()
    }

    #[test]
    fn an_endorsement_ends_and_cannot_be_extended() {
        let issuer = issuer();
        let mut endorsement = VerifierEndorsement::new(&issuer, " Door ", KEY, 100).unwrap();
        assert!(endorsement.check(issuer.public(), "door", KEY, 99).is_ok());
        assert!(
            endorsement
                .check(issuer.public(), "door", KEY, 100)
                .is_err()
        );
        endorsement.expires = 200;
        assert!(endorsement.check(issuer.public(), "door", KEY, 99).is_err());
    }

    #[test]
    fn an_endorsed_verifier_cannot_pass_for_the_issuer() {
        let issuer = issuer();
        let own = IssuerEndorsement::new(&issuer, KEY).unwrap();
        assert!(own.check(issuer.public(), KEY).is_ok());
        let VerifierEndorsement { signature, .. } =
            VerifierEndorsement::new(&issuer, "door", KEY, 100).unwrap();
        let borrowed = IssuerEndorsement { signature };
        assert!(borrowed.check(issuer.public(), KEY).is_err());
    }
}
