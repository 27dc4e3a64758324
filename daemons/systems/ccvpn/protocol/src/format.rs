//! What the gateway and its traffic need of a wire format, for CCNx and for NDN.

use std::fmt::{self, Display};
use std::time::Duration;

use secbed_ccnx::tlv::types as ccnx_types;
use secbed_ccnx::{self as ccnx, build, return_code};
use secbed_ndn::tlv::{Element, Encode};
use secbed_ndn::{
    self as ndn, Bytes, Component, Frame, KeyLocator, MAX_PACKET_SIZE, MetaInfo, NackReason,
    SignatureInfo, component_type, signature_type,
};
use sha2::{Digest, Sha256};

use crate::view::{CCNX_VERSION, Kind, NDN_VERSION, View, parse_ccnx, parse_ndn};

/// The largest payload of a UDP datagram over IPv4.
const MAX_DATAGRAM: usize = 65_507;
/// The most that an Interest or content adds to its name and payload, with a digest in the name.
const ENVELOPE: usize = 72;

/// A wire format. Names are encoded segments, without the name's own type and length.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Format {
    /// RFC 8609.
    Ccnx,
    /// NDN packet format v0.3.
    Ndn,
}

/// The fields of content, apart from its payload.
#[derive(Clone, Copy, Default)]
pub struct ContentFields<'a> {
    /// Its name.
    pub name: &'a [u8],
    /// Whether CCNx caches are told not to keep it. NDN's never count it as fresh.
    pub is_transient: bool,
    /// The date after which no CCNx cache may give it out, in Unix milliseconds.
    pub expiry: Option<u64>,
    /// For how long NDN caches count it as fresh, in milliseconds.
    pub freshness: Option<u64>,
    /// The number of a file's last chunk.
    pub end_chunk: Option<u64>,
    /// See [`View::version`].
    pub version: Option<u64>,
    /// Without one, CCNx content has no signature and NDN content the null signature.
    pub key: Option<&'a dyn RsaKey>,
}

/// A producer's signing key.
pub trait RsaKey {
    /// The SHA-256 of the public key in DER.
    fn id(&self) -> &[u8; 32];
    /// The RSA-SHA256 signature of `covered`, with PKCS#1 v1.5.
    fn sign(&self, covered: &[u8]) -> Vec<u8>;
}

impl Format {
    /// The largest packet that every face can carry.
    pub fn max_packet(self) -> usize {
        match self {
            Self::Ccnx => MAX_DATAGRAM,
            Self::Ndn => MAX_PACKET_SIZE,
        }
    }

    /// The most payload under a name of this size, or under a prefix of this size and a digest.
    pub fn max_payload(self, name: usize) -> usize {
        self.max_packet().saturating_sub(name + ENVELOPE)
    }

    /// Reads a name's URI.
    pub fn name(self, uri: &str) -> Result<Vec<u8>, String> {
        match self {
            Self::Ccnx => ccnx::name::parse(uri).map_err(|error| error.to_string()),
            Self::Ndn => match uri.parse::<secbed_ndn::Name>() {
                Ok(name) => Ok(name.value().to_vec()),
                Err(error) => Err(error.to_string()),
            },
        }
    }

    /// The URI that [`Self::name`] reads as `name`, without a scheme.
    pub fn display(self, name: &[u8]) -> impl Display {
        fmt::from_fn(move |out| match self {
            Self::Ccnx => out.write_str(ccnx::name::uri(name).trim_start_matches("ccnx:")),
            Self::Ndn => match ndn::Name::from_value(Bytes::copy_from_slice(name)) {
                Ok(name) => write!(out, "{name}"),
                Err(_) => out.write_str("an invalid name"),
            },
        })
    }

    /// Appends an ordinary segment to a name.
    pub fn put_segment(self, name: &mut Vec<u8>, value: &[u8]) {
        match self {
            Self::Ccnx => ccnx::tlv::put(name, ccnx_types::NAME_SEGMENT, value),
            Self::Ndn => name.put_tlv(component_type::GENERIC.into(), value),
        }
    }

    /// Appends a chunk number to a name.
    pub fn put_chunk(self, name: &mut Vec<u8>, number: u64) {
        match self {
            Self::Ccnx => ccnx::tlv::put_number(name, ccnx_types::CHUNK, number),
            Self::Ndn => name.put_number(component_type::SEGMENT.into(), number),
        }
    }

    /// The value of a name's first segment, whether it is a chunk number, and the rest of the name.
    pub fn split_segment(self, name: &[u8]) -> Option<(&[u8], bool, &[u8])> {
        Some(match self {
            Self::Ccnx => {
                let (typ, value, rest) = ccnx::tlv::split(name).ok()?;
                (value, typ == ccnx_types::CHUNK, rest)
            }
            Self::Ndn => {
                let first = Element::first(name).ok()?;
                let is_chunk = first.typ == component_type::SEGMENT.into();
                (first.value, is_chunk, &name[first.wire.len()..])
            }
        })
    }

    /// The file's name and the number, if a name ends in a chunk number.
    pub(crate) fn split_chunk(self, name: &[u8]) -> Option<(&[u8], u64)> {
        let mut last = name;
        loop {
            match self.split_segment(last)? {
                (value, true, []) if value.len() <= 8 => {
                    let number = value.iter().fold(0, |sum, &it| sum << 8 | u64::from(it));
                    return Some((&name[..name.len() - last.len()], number));
                }
                (.., rest) => last = rest,
            }
        }
    }

    /// Reads a network packet.
    pub fn parse(self, wire: &[u8]) -> Option<View<'_>> {
        match self {
            Self::Ccnx => parse_ccnx(wire),
            Self::Ndn => parse_ndn(wire).ok().flatten(),
        }
    }

    /// Reads the packet in a whole NDNLPv2 frame.
    pub fn parse_frame(frame: &Frame) -> Option<View<'_>> {
        let mut view = Self::Ndn.parse(&frame.payload)?;
        view.kind = match (view.kind, frame.fields.nack) {
            (kind, None) => kind,
            (Kind::Interest, Some(NackReason::NoRoute)) => Kind::Return(return_code::NO_ROUTE),
            (Kind::Interest, Some(NackReason::Congestion)) => Kind::Return(return_code::CONGESTED),
            (Kind::Interest, Some(_)) => Kind::Return(return_code::PATH_ERROR),
            _ => return None,
        };
        Some(view)
    }

    /// The SHA-256 that makes the name of an Interest with this payload unique.
    pub fn payload_id(self, payload: &[u8]) -> [u8; 32] {
        match self {
            Self::Ccnx => Sha256::digest(payload).into(),
            Self::Ndn => ndn::build::parameters_digest(payload),
        }
    }

    /// Appends the segment that holds a [payload id](Self::payload_id) to a name.
    pub fn put_payload_id(self, name: &mut Vec<u8>, id: &[u8; 32]) {
        match self {
            Self::Ccnx => ccnx::name::put_payload_id(name, id),
            Self::Ndn => name.put_tlv(component_type::PARAMETERS_DIGEST.into(), id),
        }
    }

    /// Appends an Interest, or nothing if it is too large.
    pub fn put_interest(
        self,
        out: &mut Vec<u8>,
        name: &[u8],
        lifetime: u16,
        payload: Option<&[u8]>,
    ) {
        self.put_any_interest(out, name, lifetime, payload, payload.is_some());
    }

    /// As [`Self::put_interest`], for content that is not stale. CCNx caches give out no other.
    pub fn put_fresh_interest(self, out: &mut Vec<u8>, name: &[u8], lifetime: u16) {
        self.put_any_interest(out, name, lifetime, None, true);
    }

    fn put_any_interest(
        self,
        out: &mut Vec<u8>,
        name: &[u8],
        lifetime: u16,
        payload: Option<&[u8]>,
        must_be_fresh: bool,
    ) {
        if self == Self::Ccnx {
            // In an outer Interest, a constant would tell an observer how far the sender is.
            let hop_limit = payload.map_or(64, |_| 128 | rand::random::<u8>());
            let interest = build::Interest {
                name,
                hop_limit,
                lifetime,
                payload,
                ..Default::default()
            };
            return drop(interest.put(out));
        }
        let interest = ndn::build::Interest {
            name,
            must_be_fresh,
            nonce: Some(rand::random()),
            lifetime: Some(Duration::from_millis(lifetime.into())),
            ..Default::default()
        };
        _ = interest.put(out, payload);
    }

    /// Appends content with the payload that `fill` appends, or nothing if it is too large.
    pub fn put_content(
        self,
        out: &mut Vec<u8>,
        fields: ContentFields<'_>,
        fill: impl FnOnce(&mut Vec<u8>),
    ) {
        match self {
            Self::Ccnx => _ = put_ccnx_content(out, fields, fill),
            Self::Ndn => _ = put_ndn_content(out, fields, fill),
        }
    }

    /// Appends the Interest Return or Nack for an Interest that has been parsed.
    pub fn put_return(self, out: &mut Vec<u8>, interest: &[u8], code: u8) {
        if self == Self::Ccnx {
            return build::put_return(out, interest, code);
        }
        let reason = match code {
            return_code::NO_ROUTE => NackReason::NoRoute,
            return_code::CONGESTED | return_code::NO_RESOURCES => NackReason::Congestion,
            _ => NackReason::Unspecified,
        };
        let frame = Frame::nack(Bytes::copy_from_slice(interest), reason).encode();
        if frame.len() <= MAX_PACKET_SIZE {
            out.extend_from_slice(&frame);
        }
    }

    /// The hash by which an Interest can ask for this content.
    pub(crate) fn digest(self, content: &View<'_>) -> [u8; 32] {
        match self {
            Self::Ccnx => ccnx::Packet::decode(content.wire).map_or([0; 32], |it| it.hash()),
            Self::Ndn => Sha256::digest(content.wire).into(),
        }
    }
}

fn put_ccnx_content(
    out: &mut Vec<u8>,
    fields: ContentFields<'_>,
    fill: impl FnOnce(&mut Vec<u8>),
) -> Result<(), ccnx::Error> {
    let content = build::Content {
        name: Some(fields.name),
        cache_time: fields.is_transient.then_some(0),
        end_chunk: fields.end_chunk,
        expiry: fields.expiry,
        other: fields.version.map(|version| (CCNX_VERSION, version)),
    };
    let start = out.len();
    content.put(out, fill)?;
    match fields.key {
        Some(key) => build::sign_rsa(out, start, key.id(), |covered| key.sign(covered)),
        None => Ok(()),
    }
}

fn put_ndn_content(
    out: &mut Vec<u8>,
    fields: ContentFields<'_>,
    fill: impl FnOnce(&mut Vec<u8>),
) -> Result<(), ndn::Error> {
    let data = ndn::build::Data {
        name: fields.name,
        meta: &MetaInfo {
            freshness: fields.freshness.map(Duration::from_millis),
            final_block_id: fields.end_chunk.map(Component::segment),
            ..MetaInfo::default()
        },
        other: fields.version.map(|version| (NDN_VERSION, version)),
        signature_info: &match fields.key {
            Some(key) => SignatureInfo {
                key_locator: Some(KeyLocator::Digest(Bytes::copy_from_slice(key.id()))),
                ..SignatureInfo::new(signature_type::SHA256_WITH_RSA)
            },
            None => SignatureInfo::new(signature_type::NULL),
        },
    };
    let sign = |covered: &[u8]| fields.key.map_or(Vec::new(), |key| key.sign(covered));
    data.put(out, fill, sign)
}
