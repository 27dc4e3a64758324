//! The TCP convergence layer's messages, in version 4 (RFC 9174) and version 3 (RFC 7242).

mod v3;
mod v4;

use crate::wire::{Fault, Reader};

const MAGIC: &[u8; 4] = b"dtn!";

/// A version of the protocol. Version 3 carries BPv6, and version 4 BPv7.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// RFC 7242.
    V3,
    /// RFC 9174, without TLS.
    V4,
}

/// Bytes after which the stream cannot be followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("TCPCL: {0}")]
pub struct Violation(pub &'static str);

/// What a node says of itself: version 4's SESS_INIT, or the rest of version 3's contact header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hello {
    /// Its node ID.
    pub node: String,
    /// The seconds between its keepalives, or zero.
    pub keepalive: u16,
    /// The longest segment that it takes.
    pub segment_limit: u64,
    /// The longest bundle that it takes.
    pub transfer_limit: u64,
    /// Whether it wants segments acknowledged. Always so in version 4.
    pub acknowledges: bool,
    /// Whether it understands a refusal. Always so in version 4.
    pub refuses: bool,
}

/// Where a segment lies. Version 3 numbers no transfers, and its acknowledgements have no flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The transfer's number.
    pub transfer: u64,
    /// The first segment.
    pub start: bool,
    /// The last segment.
    pub end: bool,
}

/// Why a transfer is refused. The first four have the same codes in both versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// None given.
    Unknown = 0,
    /// The receiver has the bundle.
    Completed = 1,
    /// The receiver cannot take it now.
    NoResources = 2,
    /// It should be sent again.
    Retransmit = 3,
    /// The receiver will never take it.
    NotAcceptable = 4,
}

/// A message of either version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    /// Opens the session.
    Hello(Hello),
    /// A piece of a bundle.
    Segment(Place, Vec<u8>),
    /// The bytes of the transfer that have been received.
    Ack(Place, u64),
    /// Refuses the transfer with this number.
    Refuse(u64, Reason),
    /// Shows that the session lives.
    Keepalive,
    /// Ends the session.
    Shutdown {
        /// Whether it answers the peer's.
        reply: bool,
    },
    /// Needs no action: version 3's LENGTH, or version 4's MSG_REJECT.
    Notice,
}

impl Version {
    /// The first five bytes of a contact header, which both versions share.
    pub fn preamble(self) -> [u8; 5] {
        let [d, t, n, mark] = *MAGIC;
        [d, t, n, mark, if self == Self::V3 { 3 } else { 4 }]
    }

    /// The version that a peer's first five bytes name.
    pub fn of(preamble: [u8; 5]) -> Result<Self, Violation> {
        ([Self::V3, Self::V4].into_iter())
            .find(|version| version.preamble() == preamble)
            .ok_or(Violation("the contact header is not of version 3 or 4"))
    }

    /// The message's bytes. In version 3 a hello follows the preamble. In version 4 a byte of
    /// flags does, and a hello follows the peer's contact header.
    pub fn encode(self, message: &Message) -> Vec<u8> {
        match self {
            Self::V3 => v3::encode(message),
            Self::V4 => v4::encode(message),
        }
    }

    /// The message at the start of `bytes` with its length, or `None` if more bytes are needed.
    /// `first` says that a hello is due, and `limit` bounds a segment.
    pub fn decode(
        self,
        bytes: &[u8],
        first: bool,
        limit: usize,
    ) -> Result<Option<(Message, usize)>, Violation> {
        let mut reader = Reader(bytes);
        let message = match (self, first) {
            (Self::V3, true) => v3::hello(&mut reader),
            (Self::V3, false) => v3::decode(&mut reader, limit),
            (Self::V4, _) => v4::decode(&mut reader, limit),
        };
        match message {
            Ok(message) => Ok(Some((message, bytes.len() - reader.0.len()))),
            Err(Fault::Short) => Ok(None),
            Err(Fault::Invalid(problem)) => Err(Violation(problem)),
        }
    }
}

impl Place {
    fn from_flags(transfer: u64, flags: u8) -> Self {
        Self {
            transfer,
            start: flags & 2 != 0,
            end: flags & 1 != 0,
        }
    }

    fn flags(self) -> u8 {
        u8::from(self.start) << 1 | u8::from(self.end)
    }
}

impl Reason {
    fn from_code(code: u8) -> Self {
        let known = [
            Self::Completed,
            Self::NoResources,
            Self::Retransmit,
            Self::NotAcceptable,
        ];
        (known.into_iter().find(|reason| *reason as u8 == code)).unwrap_or(Self::Unknown)
    }
}

fn node_id(reader: &mut Reader, length: u64) -> Result<String, Fault> {
    let bytes = reader.take_at_most(length, crate::endpoint::MAX_LEN)?;
    String::from_utf8(bytes.to_vec()).map_err(|_| Fault::Invalid("the node ID is not UTF-8"))
}
