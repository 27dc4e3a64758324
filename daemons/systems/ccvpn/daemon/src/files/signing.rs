//! RSA-SHA256 with PKCS#1 v1.5 on content, in each format's standard form.

use std::path::Path;

use anyhow::Context;
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private, Public};
use openssl::rsa::Rsa;
use secbed_ccnx::Packet;
use secbed_ccvpn_protocol::{Format, RsaKey};
use secbed_ndn::{Bytes, Data};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

pub(super) struct Signer {
    key: PKey<Private>,
    id: [u8; 32],
}

/// A producer's public key.
#[derive(Clone)]
pub struct Verifier(PKey<Public>);

impl Signer {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || {
            let key = PKey::from_rsa(Rsa::private_key_from_pem(&Zeroizing::new(std::fs::read(
                path,
            )?))?)?;
            let id = Sha256::digest(key.public_key_to_der()?).into();
            anyhow::Ok(Self { key, id })
        };
        read().with_context(|| {
            format!(
                "cannot read an RSA private key in PEM from {}",
                path.display()
            )
        })
    }
}

impl RsaKey for Signer {
    fn id(&self) -> &[u8; 32] {
        &self.id
    }

    fn sign(&self, covered: &[u8]) -> Vec<u8> {
        let signer = openssl::sign::Signer::new(MessageDigest::sha256(), &self.key);
        let signature = signer.and_then(|mut signer| signer.sign_oneshot_to_vec(covered));
        signature.expect("an RSA key that was read can sign")
    }
}

impl Verifier {
    /// Reads an RSA public key in PEM.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || {
            anyhow::Ok(Self(PKey::from_rsa(Rsa::public_key_from_pem(
                &std::fs::read(path)?,
            )?)?))
        };
        read().with_context(|| {
            format!(
                "cannot read an RSA public key in PEM from {}",
                path.display()
            )
        })
    }

    /// Whether the packet is signed with this key.
    pub fn accepts(&self, format: Format, content: &[u8]) -> bool {
        let verify = |covered: &[u8], signature: &[u8]| {
            let verifier = openssl::sign::Verifier::new(MessageDigest::sha256(), &self.0);
            verifier
                .and_then(|mut it| it.verify_oneshot(signature, covered))
                .unwrap_or(false)
        };
        match format {
            Format::Ccnx => {
                let validation = Packet::decode(content).ok().and_then(|it| it.validation);
                validation.is_some_and(|it| verify(it.covered, it.payload))
            }
            Format::Ndn => Data::decode(Bytes::copy_from_slice(content))
                .is_ok_and(|it| verify(it.signed_portion(), it.signature())),
        }
    }
}

#[cfg(test)]
mod tests {
    use secbed_ccvpn_protocol::ContentFields;

    use super::{Format, PKey, Rsa, Signer, Verifier};

    #[test]
    fn only_unaltered_content_with_a_signature_is_accepted() -> anyhow::Result<()> {
        let key = PKey::from_rsa(Rsa::generate(1024)?)?;
        let verifier = Verifier(PKey::public_key_from_der(&key.public_key_to_der()?)?);
        let signer = Signer { key, id: [0; 32] };
        for format in [Format::Ccnx, Format::Ndn] {
            let name = &format.name("/a").unwrap();
            let [signed, unsigned] = [Some(&signer as _), None].map(|key| {
                let (mut content, fields) = (
                    Vec::new(),
                    ContentFields {
                        name,
                        key,
                        ..Default::default()
                    },
                );
                format.put_content(&mut content, fields, |out| out.extend(b"text"));
                content
            });
            let mut altered = signed.clone();
            altered[signed.windows(4).position(|it| it == b"text").unwrap()] ^= 1;
            let verdicts = [signed, unsigned, altered].map(|it| verifier.accepts(format, &it));
            assert_eq!(verdicts, [true, false, false]);
        }
        Ok(())
    }
}
