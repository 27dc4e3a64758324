//! A set of pieces in BEP 3's bit order.

use crate::Malformed;
use crate::bencode::require;

/// Which of a torrent's pieces someone has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bitfield {
    bytes: Vec<u8>,
    pieces: usize,
    count: usize,
}

impl Bitfield {
    /// None of `pieces` pieces.
    pub fn new(pieces: usize) -> Self {
        Self {
            bytes: vec![0; pieces.div_ceil(8)],
            pieces,
            count: 0,
        }
    }

    /// Reads the body of a bitfield message.
    pub fn parse(bytes: &[u8], pieces: usize) -> Result<Self, Malformed> {
        require!(
            bytes.len() == pieces.div_ceil(8),
            "a bitfield of {} bytes for {pieces} pieces",
            bytes.len()
        );
        let count = bytes.iter().map(|byte| byte.count_ones() as usize).sum();
        let field = Self {
            bytes: bytes.to_vec(),
            pieces,
            count,
        };
        require!(
            !(pieces..bytes.len() * 8).any(|spare| field.has(spare)),
            "a bitfield has spare bits set"
        );
        Ok(field)
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether `piece` is in it.
    pub fn has(&self, piece: usize) -> bool {
        self.bytes
            .get(piece / 8)
            .is_some_and(|byte| byte & mask(piece) != 0)
    }

    /// Adds one of the torrent's pieces, and says whether it is new.
    pub fn insert(&mut self, piece: usize) -> bool {
        let new = !self.has(piece);
        self.bytes[piece / 8] |= mask(piece);
        self.count += usize::from(new);
        new
    }

    /// How many pieces are in it.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether all are.
    pub fn is_full(&self) -> bool {
        self.count == self.pieces
    }

    /// The pieces in it, in order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.pieces).filter(|&piece| self.has(piece))
    }

    /// The pieces that `other` lacks, once round from about piece `start`.
    pub(crate) fn without(&self, other: &Self, start: usize) -> impl Iterator<Item = usize> {
        (start / 8..self.bytes.len())
            .chain(0..start / 8)
            .map(|at| (at, self.bytes[at] & !other.bytes[at]))
            .filter(|&(_, byte)| byte != 0)
            .flat_map(|(at, byte)| {
                (at * 8..at * 8 + 8).filter(move |&piece| byte & mask(piece) != 0)
            })
    }
}

fn mask(piece: usize) -> u8 {
    0x80 >> (piece % 8)
}
