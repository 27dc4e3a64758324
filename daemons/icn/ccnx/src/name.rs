//! Names. A name is the value of its TLV, so its prefixes are prefixes of its bytes.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::Error;
use crate::tlv::{self, types};

/// Reads `ccnx:/a/b` or `/a/b`.
///
/// A segment may have one of the labels `Name=`, `IPID=`, `App:N=` and `Chunk=`, or a type such as
/// `0x0010=`. Values are percent-encoded, and a chunk's is a decimal number.
pub fn parse(uri: &str) -> Result<Vec<u8>, Error> {
    let invalid = || Error::Uri(uri.to_owned());
    let path = uri.strip_prefix("ccnx:").unwrap_or(uri);
    let mut name = Vec::new();
    for text in path
        .strip_prefix('/')
        .ok_or_else(invalid)?
        .split_terminator('/')
    {
        put_segment(&mut name, text).ok_or_else(invalid)?;
    }
    u16::try_from(name.len()).or(Err(Error::Oversized))?;
    Ok(name)
}

/// The URI that [`parse`] reads as `name`.
pub fn uri(name: &[u8]) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    let segment = |(typ, value): (u16, &[u8])| {
        let text = percent_encode(value, RESERVED);
        match (typ, tlv::number(value)) {
            (types::NAME_SEGMENT, _) if !value.is_empty() => text.to_string(),
            (types::CHUNK, Some(number)) => format!("Chunk={number}"),
            (types::PAYLOAD_ID, _) => format!("IPID={text}"),
            _ => format!("{typ:#06x}={text}"),
        }
    };
    let segments = tlv::items(name).map_while(Result::ok).map(segment);
    format!("ccnx:/{}", Vec::from_iter(segments).join("/"))
}

/// Appends the segment that makes the name of an Interest with a payload unique.
pub fn put_payload_id(name: &mut Vec<u8>, sha256: &[u8; 32]) {
    tlv::put_with(name, types::PAYLOAD_ID, |out| {
        tlv::put(out, types::SHA_256, sha256);
    });
}

fn put_segment(name: &mut Vec<u8>, text: &str) -> Option<()> {
    let (label, value) = text.split_once('=').unwrap_or(("name", text));
    let label = label.to_ascii_lowercase();
    let typ = match label.split_once(':') {
        _ if text.is_empty() => return None,
        Some(("app", index)) => {
            let index = index.parse::<u16>().ok().filter(|&index| index < 4096)?;
            types::FIRST_APPLICATION + index
        }
        _ if label == "name" => types::NAME_SEGMENT,
        _ if label == "ipid" => types::PAYLOAD_ID,
        _ if label == "chunk" => {
            tlv::put_number(name, types::CHUNK, value.parse().ok()?);
            return Some(());
        }
        _ => u16::from_str_radix(label.strip_prefix("0x")?, 16).ok()?,
    };
    tlv::put_with(name, typ, |out| out.extend(percent_decode_str(value)));
    Some(())
}
