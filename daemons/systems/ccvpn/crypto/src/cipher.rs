//! AES-256-GCM from ring, which uses VAES where the processor has it, and runs in constant time on any.

use ring::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};

use crate::sodium;

/// The size of a nonce.
pub const NONCE: usize = 12;
/// The size of a tag.
pub const TAG: usize = 16;

/// More stack than ring uses for one key and one call, which on x86-64 is 5 KiB when optimised.
const STACK: usize = if cfg!(debug_assertions) {
    32 << 10
} else {
    8 << 10
};

/// Encrypts `buffer` from `start` in place, and appends the tag.
pub fn encrypt(key: &[u8; 32], nonce: &[u8; NONCE], ad: &[u8], buffer: &mut Vec<u8>, start: usize) {
    let (nonce, text) = (Nonce::assume_unique_for_key(*nonce), &mut buffer[start..]);
    let tag = with_key(key, |key| {
        key.seal_in_place_separate_tag(nonce, Aad::from(ad), text)
    });
    buffer.extend_from_slice(tag.expect("a packet is far below GCM's limit").as_ref());
}

/// Decrypts into the start of `plain`, or gives `None` if the text is not authentic.
pub fn decrypt<'a>(
    key: &[u8; 32],
    nonce: &[u8; NONCE],
    ad: &[u8],
    text: &[u8],
    plain: &'a mut [u8],
) -> Option<&'a [u8]> {
    let (body, &tag) = text.split_last_chunk::<TAG>()?;
    let plain = plain.get_mut(..body.len())?;
    plain.copy_from_slice(body);
    let nonce = Nonce::assume_unique_for_key(*nonce);
    let opened = with_key(key, |key| {
        key.open_in_place_separate_tag(nonce, Aad::from(ad), tag.into(), plain, 0..)
    });
    opened.ok().map(|plain| &*plain)
}

/// ring wipes no key. So its copies stay in the frames of one call, which the next overwrites.
fn with_key<T>(key: &[u8; 32], work: impl FnOnce(&LessSafeKey) -> T) -> T {
    sodium::with_wiped_stack(STACK, || {
        let key = UnboundKey::new(&AES_256_GCM, key).expect("the key has 32 bytes");
        work(&LessSafeKey::new(key))
    })
}
