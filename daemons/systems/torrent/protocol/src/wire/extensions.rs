//! The extension handshake (BEP 10), and the messages that carry a torrent's metadata (BEP 9).

use bytes::{BufMut, Bytes, BytesMut};

use crate::bencode::{self, Value, dictionary, text};

const CODED_NAME: &str = "sb_coding1";
const METADATA_NAME: &str = "ut_metadata";

/// What a peer offers beyond BEP 3.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extensions {
    /// The number under which it receives [`Coded`](super::Coded).
    pub coded: Option<u8>,
    /// The number under which it receives [`Metadata`].
    pub metadata: Option<u8>,
    /// The bytes in the metadata, if it has them.
    pub metadata_size: Option<usize>,
    /// How many requests it queues.
    pub requests: Option<usize>,
}

/// The metadata is the torrent's `info` dictionary, in pieces of [`BLOCK`](super::BLOCK) bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Metadata {
    /// Asks for a piece.
    Request(u32),
    /// A piece.
    Data {
        /// Its number.
        piece: u32,
        /// The bytes in all pieces.
        total: usize,
        /// Its bytes.
        data: Bytes,
    },
    /// The piece will not come.
    Reject(u32),
}

impl Extensions {
    pub(super) fn parse(body: &[u8]) -> Option<Self> {
        let root = bencode::decode(body).ok()?;
        let number_of = |name| {
            let number = root.dictionary("m").ok()?.number(name, u8::MAX.into());
            number.ok().filter(|&it| it != 0).map(|it| it as u8)
        };
        let count = |key| Some(root.number(key, u32::MAX.into()).ok()? as usize);
        Some(Self {
            coded: number_of(CODED_NAME),
            metadata: number_of(METADATA_NAME),
            metadata_size: count("metadata_size"),
            requests: count("reqq"),
        })
    }

    pub(super) fn put(&self, buffer: &mut BytesMut) {
        let names = numbers([
            (CODED_NAME, self.coded.map(usize::from)),
            (METADATA_NAME, self.metadata.map(usize::from)),
        ]);
        let counts = numbers([
            ("metadata_size", self.metadata_size),
            ("reqq", self.requests),
        ]);
        let version = text(concat!("secbed ", env!("CARGO_PKG_VERSION")));
        let fields = counts.chain([("m", dictionary(names)), ("v", version)]);
        buffer.put_slice(&bencode::encode(&dictionary(fields)));
    }
}

impl Metadata {
    /// BEP 9 has messages of unknown kinds ignored.
    pub(super) fn parse(body: Bytes) -> Option<Self> {
        let head = bencode::decode(&body).ok()?;
        let number = |key| Some(head.number(key, u32::MAX.into()).ok()? as u32);
        let piece = number("piece")?;
        Some(match number("msg_type")? {
            0 => Self::Request(piece),
            1 => Self::Data {
                piece,
                total: number("total_size")? as usize,
                data: body.slice(head.raw.len()..),
            },
            2 => Self::Reject(piece),
            _ => return None,
        })
    }

    pub(super) fn put(&self, buffer: &mut BytesMut) {
        let (kind, piece, total, data) = match self {
            Self::Request(piece) => (0, piece, None, &[][..]),
            Self::Data { piece, total, data } => (1, piece, Some(*total), &data[..]),
            Self::Reject(piece) => (2, piece, None, &[][..]),
        };
        let head = numbers([
            ("msg_type", Some(kind)),
            ("piece", Some(*piece as usize)),
            ("total_size", total),
        ]);
        buffer.put_slice(&bencode::encode(&dictionary(head)));
        buffer.put_slice(data);
    }
}

fn numbers<const N: usize>(
    entries: [(&'static str, Option<usize>); N],
) -> impl Iterator<Item = (&'static str, Value<'static>)> {
    let entries = entries.into_iter();
    entries.filter_map(|(key, number)| Some((key, Value::Integer(number? as i64))))
}
