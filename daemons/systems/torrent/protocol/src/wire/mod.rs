//! The peer protocol's messages (BEP 3, 9 and 10).

mod coded;
mod extensions;
#[cfg(test)]
mod tests;

use bytes::{Buf, BufMut, Bytes, BytesMut};
pub use coded::{Answer, Coded};
pub use extensions::{Extensions, Metadata};

use crate::Malformed;
use crate::bencode::require;
use crate::metainfo::{Hash, MAX_PIECES};

/// The bytes that a request asks for, and that a fragment of a chunk carries.
pub const BLOCK: usize = 16 << 10;
/// The most bytes in a message: the bitfield of the largest torrent.
pub const MAX_MESSAGE: usize = 1 + MAX_PIECES / 8;
/// The most requests that a peer may have waiting here.
pub const MAX_REQUESTS: usize = 2048;

const PROTOCOL: &[u8; 20] = b"\x13BitTorrent protocol";
const EXTENSION_BIT: u64 = 1 << 20;
const EXTENDED: u8 = 20;
/// The number under which this peer receives the coding extension.
pub const CODED_ID: u8 = 1;
/// The number under which it receives those of BEP 9.
pub const METADATA_ID: u8 = 2;

/// The first bytes in each direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handshake {
    /// The torrent.
    pub infohash: Hash,
    /// The name that the peer gives itself.
    pub peer_id: [u8; 20],
    /// Whether it speaks BEP 10.
    pub extensions: bool,
}

impl Handshake {
    /// Its size on the wire.
    pub const SIZE: usize = 68;

    /// Reads a handshake.
    pub fn parse(bytes: &[u8; Self::SIZE]) -> Result<Self, Malformed> {
        let mut rest = bytes
            .strip_prefix(PROTOCOL)
            .ok_or(Malformed("not a plain BitTorrent handshake".into()))?;
        let extensions = rest.get_u64() & EXTENSION_BIT != 0;
        let (mut infohash, mut peer_id) = ([0; 20], [0; 20]);
        rest.copy_to_slice(&mut infohash);
        rest.copy_to_slice(&mut peer_id);
        Ok(Self {
            infohash,
            peer_id,
            extensions,
        })
    }

    /// What [`Handshake::parse`] reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let reserved = EXTENSION_BIT * u64::from(self.extensions);
        [
            &PROTOCOL[..],
            &reserved.to_be_bytes(),
            &self.infohash,
            &self.peer_id,
        ]
        .concat()
    }
}

/// A part of a piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// The piece's number.
    pub piece: u32,
    /// Where the part starts in it.
    pub offset: u32,
    /// The part's size.
    pub length: u32,
}

/// A message after the handshake.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    /// Nothing. Messages of unknown kinds are read as this too.
    KeepAlive,
    /// Whether the sender now refuses requests.
    Choke(bool),
    /// Whether the sender now wants something.
    Interested(bool),
    /// The sender has a new piece.
    Have(u32),
    /// The sender's pieces.
    Bitfield(Bytes),
    /// Asks for a block.
    Request(Block),
    /// A block, with its bytes.
    Piece(Block, Bytes),
    /// Takes a request back.
    Cancel(Block),
    /// The extension handshake.
    Extensions(Extensions),
    /// A message of BEP 9, under the receiver's number for it.
    Metadata(u8, Metadata),
    /// A message of the coding extension, under the receiver's number for it.
    Coded(u8, Coded),
}

impl Message {
    /// Takes the first message out of `buffer`, if all of it is there.
    pub fn take(buffer: &mut BytesMut) -> Result<Option<Self>, Malformed> {
        let Some(length) = first_length(buffer) else {
            return Ok(None);
        };
        require!(length <= MAX_MESSAGE, "a message of {length} bytes");
        if buffer.len() < 4 + length {
            return Ok(None);
        }
        buffer.advance(4);
        Self::parse(buffer.split_to(length).freeze()).map(Some)
    }

    /// The fewest bytes that must follow those in `buffer` before its first message is whole.
    pub fn missing(buffer: &[u8]) -> usize {
        (4 + first_length(buffer).unwrap_or(0)).saturating_sub(buffer.len())
    }

    /// Appends the message, with its length, to `buffer`.
    pub fn put(&self, buffer: &mut BytesMut) {
        let start = buffer.len();
        buffer.put_u32(0);
        match self {
            Self::KeepAlive => {}
            Self::Choke(choked) => buffer.put_u8(u8::from(!choked)),
            Self::Interested(interested) => buffer.put_u8(2 + u8::from(!interested)),
            Self::Have(piece) => put_fields(buffer, 4, &[*piece], &[]),
            Self::Bitfield(bits) => put_fields(buffer, 5, &[], bits),
            Self::Request(block) => {
                put_fields(buffer, 6, &[block.piece, block.offset, block.length], &[])
            }
            Self::Piece(block, data) => put_fields(buffer, 7, &[block.piece, block.offset], data),
            Self::Cancel(block) => {
                put_fields(buffer, 8, &[block.piece, block.offset, block.length], &[])
            }
            Self::Extensions(extensions) => {
                buffer.put_slice(&[EXTENDED, 0]);
                extensions.put(buffer);
            }
            Self::Metadata(id, message) => {
                buffer.put_slice(&[EXTENDED, *id]);
                message.put(buffer);
            }
            Self::Coded(id, message) => {
                buffer.put_slice(&[EXTENDED, *id]);
                message.put(buffer);
            }
        }
        let length = (buffer.len() - start - 4) as u32;
        buffer[start..start + 4].copy_from_slice(&length.to_be_bytes());
    }

    /// Whether it carries file data or metadata, and so may wait behind messages that do not.
    pub fn is_bulk(&self) -> bool {
        matches!(
            self,
            Self::Piece(..)
                | Self::Coded(_, Coded::Fragment { .. })
                | Self::Metadata(_, Metadata::Data { .. })
        )
    }

    fn parse(mut body: Bytes) -> Result<Self, Malformed> {
        let Ok(kind) = body.try_get_u8() else {
            return Ok(Self::KeepAlive);
        };
        let block = |body: &mut Bytes| Block {
            piece: body.get_u32(),
            offset: body.get_u32(),
            length: body.get_u32(),
        };
        Ok(match (kind, body.len()) {
            (0 | 1, 0) => Self::Choke(kind == 0),
            (2 | 3, 0) => Self::Interested(kind == 2),
            (4, 4) => Self::Have(body.get_u32()),
            (5, _) => Self::Bitfield(body),
            (6, 12) => Self::Request(block(&mut body)),
            (7, length @ 8..) => {
                let block = Block {
                    piece: body.get_u32(),
                    offset: body.get_u32(),
                    length: length as u32 - 8,
                };
                Self::Piece(block, body)
            }
            (8, 12) => Self::Cancel(block(&mut body)),
            (EXTENDED, 1..) => match body.get_u8() {
                // A client whose handshake cannot be read can still exchange plain pieces.
                0 => Extensions::parse(&body).map_or(Self::KeepAlive, Self::Extensions),
                METADATA_ID => Metadata::parse(body)
                    .map_or(Self::KeepAlive, |it| Self::Metadata(METADATA_ID, it)),
                CODED_ID => Self::Coded(CODED_ID, Coded::parse(body)?),
                _ => Self::KeepAlive,
            },
            (0..=8 | EXTENDED, length) => {
                return Err(Malformed(format!("message {kind} has {length} bytes")));
            }
            _ => Self::KeepAlive,
        })
    }
}

fn first_length(buffer: &[u8]) -> Option<usize> {
    let prefix = buffer.first_chunk()?;
    Some(u32::from_be_bytes(*prefix) as usize)
}

fn put_fields(buffer: &mut BytesMut, kind: u8, numbers: &[u32], data: &[u8]) {
    buffer.put_u8(kind);
    numbers.iter().for_each(|&number| buffer.put_u32(number));
    buffer.put_slice(data);
}
