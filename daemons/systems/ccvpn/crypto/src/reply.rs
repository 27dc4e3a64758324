//! What the producer-side gateway sends back: algorithms 3 and 4, and three kinds of its own.

use crate::cipher::{self, NONCE, TAG};
use crate::puzzle::Puzzle;
use crate::{Epoch, Key, Rejection, padding};

/// The first byte of a reply under its key.
pub const ENCRYPTED: u8 = 1;
/// Of the answer to a handshake.
pub const WELCOME: u8 = 2;
/// Of a puzzle.
pub const CHALLENGE: u8 = 3;
/// Of a notice of the epoch.
pub const EPOCH: u8 = 4;

/// What a reply's payload adds to the padded packet.
pub const OVERHEAD: usize = 1 + NONCE + 1 + padding::LENGTH + TAG;

/// The plaintext of a reply. The two look the same from outside.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Answer<'a> {
    /// The content that was asked for.
    Packet(&'a [u8]),
    /// Why there is none. The code is never 0.
    Returned(u8),
}

/// Appends a reply whose packet is padded to `size`, as [`Padding::size`](crate::Padding::size) gave it.
///
/// The nonce is drawn here, not by the asker, so that answering twice never repeats a key and nonce.
pub fn seal(key: &Key, answer: Answer<'_>, size: usize, out: &mut Vec<u8>) {
    let (code, packet) = match answer {
        Answer::Packet(packet) => (0, packet),
        Answer::Returned(code) => (code.max(1), &[][..]),
    };
    let nonce: [u8; NONCE] = rand::random();
    out.push(ENCRYPTED);
    out.extend_from_slice(&nonce);
    let start = out.len();
    out.push(code);
    padding::put(out, packet, size);
    cipher::encrypt(key.bytes(), &nonce, &[], out, start);
}

/// Decrypts a reply into `scratch`.
pub fn open<'a>(key: &Key, payload: &[u8], scratch: &'a mut [u8]) -> Result<Answer<'a>, Rejection> {
    let body = payload
        .strip_prefix(&[ENCRYPTED])
        .and_then(<[u8]>::split_first_chunk);
    let (nonce, text) = body.ok_or(Rejection::Malformed)?;
    let plain = cipher::decrypt(key.bytes(), nonce, &[], text, scratch);
    match plain.ok_or(Rejection::Forged)? {
        [0, padded @ ..] => padding::strip(padded)
            .map(Answer::Packet)
            .ok_or(Rejection::Malformed),
        [code, ..] => Ok(Answer::Returned(*code)),
        [] => Err(Rejection::Malformed),
    }
}

/// Tells the sender of a sealed Interest in which epoch to ask again.
pub(crate) fn seal_epoch(key: &Key, epoch: &Epoch) -> Vec<u8> {
    let nonce: [u8; NONCE] = rand::random();
    let mut out = [&[EPOCH][..], &nonce, epoch].concat();
    // The kind is authenticated, so that this and an ordinary reply cannot pass for each other.
    cipher::encrypt(key.bytes(), &nonce, &[EPOCH], &mut out, 1 + NONCE);
    out
}

/// The responder's epoch, if the reply is an authentic notice of it.
pub fn epoch(key: &Key, payload: &[u8]) -> Option<Epoch> {
    let (nonce, text) = payload.strip_prefix(&[EPOCH])?.split_first_chunk()?;
    let mut epoch = Epoch::default();
    let text = Some(text).filter(|it| it.len() == epoch.len() + TAG)?;
    cipher::decrypt(key.bytes(), nonce, &[EPOCH], text, &mut epoch)?;
    Some(epoch)
}

/// The puzzle, if the reply is a challenge. Nothing authenticates it.
pub fn challenge(payload: &[u8]) -> Option<Puzzle> {
    let (&bits, seed) = payload.strip_prefix(&[CHALLENGE])?.split_first()?;
    let seed = seed.try_into().ok()?;
    Some(Puzzle { seed, bits })
}
