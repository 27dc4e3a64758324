//! The BPSec (RFC 9172) security context of this node: AES-256-GCM under a wrapped key, signed.
//!
//! The signature is a result of the confidentiality block itself. A separate integrity block would
//! have to be encrypted, and so could not be checked before the costly key unwrap.

use ed25519_dalek::{Signature, Verifier, VerifyingKey};
use hardy_bpv7::block::Type;
use hardy_bpv7::crc::CrcType;
use hardy_cbor::decode::{self, Array, Value};
use hardy_cbor::encode::{Bytes, Encoder, Raw};
use openssl::error::ErrorStack;
use openssl::pkey::{PKeyRef, Private, Public};
use openssl::sha::sha256;
use openssl::sign::Signer;
use openssl::symm::{Cipher, decrypt_aead, encrypt_aead};
use zeroize::Zeroizing;

use crate::bundle::{cbor, with_block};
use crate::endpoint::node_of;
use crate::{Bundle, Digest, Eid, Header, Refusal};

/// No ID is registered for this context, and Hardy cannot read the negative ones kept for local use.
pub const CONTEXT: u64 = 32_512;
const HAS_PARAMETERS: u64 = 1;
const PAYLOAD: u64 = 1;
const IV_LEN: usize = 12;
const TAG_LEN: usize = 16;

/// A content key, wrapped for the destination.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wrapped {
    /// How.
    pub scheme: Scheme,
    /// The ciphertext.
    pub key: Vec<u8>,
    /// Absent when the destination's key file is of format 1.
    pub parties: Option<Parties>,
}

/// Digests of the two ends' Ed25519 keys. With them a relay that knows no keys can tell the true
/// destination, and the destination can tell a source's new key from a forgery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parties {
    /// The key that signed.
    pub source: Digest,
    /// The key of the node that can decrypt.
    pub destination: Digest,
}

/// How a content key is wrapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// RSA-OAEP with SHA-256.
    Rsa,
    /// Puncturable encryption, for this interval.
    Puncturable(u64),
}

/// Makes a bundle whose payload is encrypted under `key`, which must be new.
pub fn seal(
    header: &Header,
    payload: &[u8],
    (key, iv): (&[u8; 32], [u8; IV_LEN]),
    wrapped: Wrapped,
    signer: &PKeyRef<Private>,
) -> Result<Bundle, Refusal> {
    let mut block = Block {
        iv: iv.into(),
        wrapped,
        tag: vec![0; TAG_LEN],
        signature: Vec::new(),
    };
    let mut encrypt = || -> Result<Vec<u8>, ErrorStack> {
        let (cipher, aad) = (Cipher::aes_256_gcm(), block.associated_data(header));
        let ciphertext = encrypt_aead(cipher, key, Some(&block.iv), &aad, payload, &mut block.tag)?;
        let signed = block.signed_data(header, &ciphertext);
        block.signature = Signer::new_without_digest(signer)?.sign_oneshot_to_vec(&signed)?;
        Ok(ciphertext)
    };
    let ciphertext = encrypt().map_err(|_| Refusal::Unsupported)?;
    let (builder, crc) = (header.builder(), CrcType::CRC32_CASTAGNOLI);
    let builder = with_block(builder, Type::BlockSecurity, crc, block.encode(header)?)?;
    // A target has no CRC (RFC 9173, section 4.8.1).
    header.build(with_block(
        builder,
        Type::Payload,
        CrcType::None,
        ciphertext,
    )?)
}

/// A bundle with a security block of this context, from anyone.
pub struct Sealed<'a> {
    bundle: &'a Bundle,
    block: Block,
}

/// A sealed bundle whose source has signed it. Only such a bundle reaches the secret key.
pub struct Authentic<'a>(Sealed<'a>);

impl<'a> Sealed<'a> {
    /// Gives `None` for a bundle whose payload is not encrypted.
    pub fn of(bundle: &'a Bundle) -> Result<Option<Self>, Refusal> {
        let Some(data) = bundle.security_block() else {
            return Ok(None);
        };
        let block = Block::decode(data)?;
        // Encoding again leaves one form for each block, and checks all that `decode` skips.
        if block.encode(bundle.header())? != data
            || block.iv.len() != IV_LEN
            || block.tag.len() != TAG_LEN
        {
            return Err(Refusal::Altered);
        }
        Ok(Some(Self { bundle, block }))
    }

    /// Whose keys the block claims. Only [`Self::verify`] shows that the source said so.
    pub fn parties(&self) -> Option<Parties> {
        self.block.wrapped.parties
    }

    /// The wrapped key that the block claims.
    pub fn wrapped_key(&self) -> &[u8] {
        &self.block.wrapped.key
    }

    /// The interval that the block claims, if its key is puncturable.
    pub fn interval(&self) -> Option<u64> {
        match self.block.wrapped.scheme {
            Scheme::Puncturable(interval) => Some(interval),
            Scheme::Rsa => None,
        }
    }

    /// Checks the Ed25519 signature against the key of the source's node.
    pub fn verify(self, source: &PKeyRef<Public>) -> Result<Authentic<'a>, Refusal> {
        let key = source.raw_public_key().map_err(|_| Refusal::Altered)?;
        if self.bundle.signer.get() == Some(&key) {
            return Ok(Authentic(self));
        }
        let signed = (self.block).signed_data(self.bundle.header(), self.bundle.payload());
        // RFC 8032's check without the cofactor, as in OpenSSL, which is slower.
        (VerifyingKey::try_from(&key[..]))
            .and_then(|key| key.verify(&signed, &Signature::from_slice(&self.block.signature)?))
            .map_err(|_| Refusal::Altered)?;
        self.bundle.signer.get_or_init(|| key);
        Ok(Authentic(self))
    }
}

impl Authentic<'_> {
    /// The primary block's fields, which the signature covers.
    pub fn header(&self) -> &Header {
        self.0.bundle.header()
    }

    /// The content key, to be unwrapped.
    pub fn wrapped(&self) -> &Wrapped {
        &self.0.block.wrapped
    }

    /// Decrypts and checks the payload.
    pub fn open(&self, key: &[u8; 32]) -> Result<Zeroizing<Vec<u8>>, Refusal> {
        let Sealed { bundle, block } = &self.0;
        let (cipher, aad) = (
            Cipher::aes_256_gcm(),
            block.associated_data(bundle.header()),
        );
        decrypt_aead(
            cipher,
            key,
            Some(&block.iv),
            &aad,
            bundle.payload(),
            &block.tag,
        )
        .map(Zeroizing::new)
        .map_err(|_| Refusal::Altered)
    }
}

/// The abstract security block (RFC 9172, section 3.6).
struct Block {
    iv: Vec<u8>,
    wrapped: Wrapped,
    tag: Vec<u8>,
    signature: Vec<u8>,
}

impl Block {
    fn parameters(&self) -> Vec<u8> {
        let (scheme, interval) = match self.wrapped.scheme {
            Scheme::Rsa => (1, 0),
            Scheme::Puncturable(interval) => (2, interval),
        };
        let (iv, key) = ((1, Bytes(&self.iv)), (4, Bytes(&self.wrapped.key)));
        match self.wrapped.parties {
            None => cbor(&(iv, (2, scheme), (3, interval), key)),
            Some(parties) => {
                let both = [parties.source, parties.destination].concat();
                cbor(&(iv, (2, scheme), (3, interval), key, (5, Bytes(&both))))
            }
        }
    }

    fn associated_data(&self, header: &Header) -> Vec<u8> {
        cbor(&(CONTEXT, Bytes(&header.encode()), Raw(&self.parameters())))
    }

    fn signed_data(&self, header: &Header, ciphertext: &[u8]) -> Vec<u8> {
        [
            &self.associated_data(header),
            &self.tag,
            &sha256(ciphertext)[..],
        ]
        .concat()
    }

    fn encode(&self, header: &Header) -> Result<Vec<u8>, Refusal> {
        let source = node_of(&header.source).ok_or(Refusal::Altered)?;
        let mut encoder = Encoder::new();
        encoder.emit(&[PAYLOAD]);
        encoder.emit(&CONTEXT);
        encoder.emit(&HAS_PARAMETERS);
        encoder.emit(&Eid::from(source));
        encoder.emit(&Raw(&self.parameters()));
        encoder.emit(&[((1, Bytes(&self.tag)), (2, Bytes(&self.signature)))]);
        Ok(encoder.build())
    }

    fn decode(data: &[u8]) -> Result<Self, Refusal> {
        let mut context = 0;
        let (mut numbers, mut strings) = (Vec::new(), Vec::new());
        let read = decode::parse_sequence(data, |sequence| {
            sequence.skip_value(1)?;
            context = sequence.parse()?;
            sequence.skip_value(0)?;
            sequence.skip_value(2)?;
            let start = sequence.offset();
            sequence.parse_array(|list, _, _| {
                values(list, &data[start..], &mut numbers, &mut strings)
            })?;
            let start = sequence.offset();
            sequence.parse_array(|targets, _, _| {
                let data = &data[start + targets.offset()..];
                targets.parse_array(|list, _, _| values(list, data, &mut numbers, &mut strings))
            })
        });
        if context != CONTEXT {
            return Err(Refusal::Unsupported);
        }
        read.map_err(|_: decode::Error| Refusal::Altered)?;
        let parties = (strings.len() == 5).then(|| strings.remove(2));
        let parties = parties.and_then(|both| match both.as_chunks() {
            (&[source, destination], []) => Some(Parties {
                source,
                destination,
            }),
            _ => None,
        });
        let [iv, key, tag, signature] = strings.try_into().map_err(|_| Refusal::Altered)?;
        let scheme = match numbers[..] {
            [1, 0] => Scheme::Rsa,
            [2, interval] => Scheme::Puncturable(interval),
            _ => return Err(Refusal::Unsupported),
        };
        Ok(Self {
            iv,
            wrapped: Wrapped {
                scheme,
                key,
                parties,
            },
            tag,
            signature,
        })
    }
}

/// Sorts the values of a list of (ID, value) pairs by type. `data` starts where the list does.
fn values(
    list: &mut Array,
    data: &[u8],
    numbers: &mut Vec<u64>,
    strings: &mut Vec<Vec<u8>>,
) -> Result<(), decode::Error> {
    while !list.at_end()? {
        let pair_start = list.offset();
        list.parse_array(|pair, _, _| {
            pair.skip_value(0)?;
            let data = data.get(pair_start + pair.offset()..).unwrap_or(&[]);
            pair.parse_value(|value, _, _| {
                match value {
                    Value::UnsignedInteger(number) => numbers.push(number),
                    Value::Bytes(range) => strings.push(data.get(range).unwrap_or(&[]).to_vec()),
                    _ => return Err(decode::Error::AdditionalItems),
                }
                Ok(())
            })
        })?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use openssl::pkey::{Id, PKey};

    use super::{Block, CrcType, Header, Refusal, Scheme, Sealed, Type, Wrapped, seal, with_block};
    use crate::endpoint::parse;

    #[test]
    fn a_changed_block_or_payload_is_refused_before_any_decryption() {
        let signer = PKey::generate_ed25519().unwrap();
        let public = signer.raw_public_key().unwrap();
        let public = PKey::public_key_from_raw_bytes(&public, Id::ED25519).unwrap();
        let header = Header {
            source: parse("dtn://alice/1").unwrap(),
            destination: parse("dtn://bob/1").unwrap(),
            created: 1,
            ..Header::default()
        };
        let wrapped = Wrapped {
            scheme: Scheme::Puncturable(7),
            key: vec![9; 40],
            parties: None,
        };
        let real = seal(&header, b"x", (&[1; 32], [2; 12]), wrapped, &signer).unwrap();
        let changed = |change: fn(&mut Block)| {
            let mut block = Block::decode(real.security_block().unwrap()).unwrap();
            change(&mut block);
            block.encode(&header).unwrap()
        };
        // The outer result is the block's form, and the inner one its signature.
        let verdict = |block: Vec<u8>, payload: &[u8]| {
            let crc = CrcType::None;
            let builder = with_block(header.builder(), Type::BlockSecurity, crc, block)?;
            let bundle = header.build(with_block(builder, Type::Payload, crc, payload.into())?)?;
            Ok(Sealed::of(&bundle)?.unwrap().verify(&public).is_ok())
        };
        assert_eq!(verdict(changed(|_| ()), real.payload()), Ok(true));
        assert_eq!(verdict(changed(|_| ()), b"other"), Ok(false));
        for unsigned in [
            changed(|it| it.tag[0] ^= 1),
            changed(|it| it.iv[0] ^= 1),
            changed(|it| it.wrapped.key[0] ^= 1),
            changed(|it| it.wrapped.scheme = Scheme::Puncturable(8)),
        ] {
            assert_eq!(verdict(unsigned, real.payload()), Ok(false));
        }
        let mut other_source = changed(|_| ());
        let at = other_source.windows(5).position(|it| it == b"alice");
        other_source[at.unwrap()] = b'b';
        for malformed in [
            other_source,
            changed(|it| it.iv.truncate(8)),
            changed(|it| it.tag.truncate(4)),
        ] {
            assert_eq!(verdict(malformed, real.payload()), Err(Refusal::Altered));
        }
    }
}
