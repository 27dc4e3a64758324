//! Keys, and their one-line text form.

use std::fmt;
use std::str::FromStr;

use rand::RngCore;
use subtle::ConstantTimeEq;
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::sodium;

const PRIVATE_LABEL: &str = "ccvpn1-private:";
const PUBLIC_LABEL: &str = "ccvpn1-public:";
const SHARED_LABEL: &str = "ccvpn1-shared:";

/// Text that is not the key it should be. The message never repeats the text.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
pub enum BadKey {
    /// It has another label, or none.
    #[error("this is not a key that starts with `{0}`")]
    WrongKind(&'static str),
    /// It is cut short or mistyped.
    #[error("a key has 64 hexadecimal digits after its label")]
    Damaged,
    /// No private key has this public key.
    #[error("this public key is a point of small order")]
    Weak,
}

/// A secret of 32 bytes, wiped when dropped.
#[derive(Clone, ZeroizeOnDrop)]
pub struct Key([u8; 32]);

/// A gateway's X25519 public key.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct PublicKey(pub(crate) [u8; 32]);

/// A gateway's identity.
#[derive(Clone, PartialEq)]
pub struct KeyPair {
    pub(crate) secret: Key,
    pub(crate) public: PublicKey,
}

impl Key {
    /// A new key, straight from the operating system. A generator of ours could be wound back by
    /// whoever later reads our memory.
    pub fn random() -> Self {
        let mut key = Self([0; 32]);
        rand::rngs::OsRng.fill_bytes(&mut key.0);
        key
    }

    /// The contents of a shared key's file.
    pub fn to_text(&self) -> Zeroizing<String> {
        self.labelled(SHARED_LABEL)
    }

    /// A pre-installed key as it is used towards one serving gateway. Without this, a router could
    /// turn a tunnel back on a gateway that also serves under the same key.
    #[must_use]
    pub fn towards(&self, gateway: &[u8]) -> Self {
        Self(sodium::prf(&self.derive("towards").0, gateway))
    }

    pub(crate) fn new(bytes: &[u8; 32]) -> Self {
        Self(*bytes)
    }

    pub(crate) fn bytes(&self) -> &[u8; 32] {
        &self.0
    }

    pub(crate) fn derive(&self, purpose: &str) -> Self {
        Self(sodium::prf(&self.0, purpose.as_bytes()))
    }

    fn labelled(&self, label: &str) -> Zeroizing<String> {
        let digits = Zeroizing::new(hex::encode(self.0));
        Zeroizing::new([label, &digits, "\n"].concat())
    }

    fn parse(text: &str, label: &'static str) -> Result<Self, BadKey> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let digits = text.strip_prefix(label).ok_or(BadKey::WrongKind(label))?;
        let mut key = Self([0; 32]);
        hex::decode_to_slice(digits, &mut key.0).or(Err(BadKey::Damaged))?;
        Ok(key)
    }
}

impl KeyPair {
    /// A new identity.
    pub fn random() -> Self {
        Self::new(Key::random())
    }

    /// What other gateways are given.
    pub fn public(&self) -> PublicKey {
        self.public
    }

    /// The contents of a private key's file.
    pub fn to_text(&self) -> Zeroizing<String> {
        self.secret.labelled(PRIVATE_LABEL)
    }

    /// A key for one `purpose` that only this identity and `other` can compute.
    pub fn agree(&self, other: &PublicKey, purpose: &str) -> Key {
        let mut shared = Key([0; 32]);
        let agreed = sodium::agree(&mut shared.0, &other.0, &self.secret.0);
        assert!(agreed, "a public key is checked when it is read");
        shared.derive(purpose)
    }

    fn new(secret: Key) -> Self {
        let public = PublicKey(sodium::public_key(&secret.0));
        Self { secret, public }
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl FromStr for Key {
    type Err = BadKey;

    fn from_str(text: &str) -> Result<Self, BadKey> {
        Self::parse(text, SHARED_LABEL)
    }
}

impl FromStr for KeyPair {
    type Err = BadKey;

    fn from_str(text: &str) -> Result<Self, BadKey> {
        Key::parse(text, PRIVATE_LABEL).map(Self::new)
    }
}

impl FromStr for PublicKey {
    type Err = BadKey;

    fn from_str(text: &str) -> Result<Self, BadKey> {
        let point = Key::parse(text, PUBLIC_LABEL)?.0;
        let is_usable = sodium::agree(&mut [0; 32], &point, &[1; 32]);
        is_usable.then_some(Self(point)).ok_or(BadKey::Weak)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PUBLIC_LABEL}{}", hex::encode(self.0))
    }
}
