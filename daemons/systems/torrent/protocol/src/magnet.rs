//! Magnet links (BEP 9, and BEP 52's `btmh`).

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha1::{Digest, Sha1};
use sha2::Sha256;

use crate::bencode::require;
use crate::metainfo::{self, Hash};
use crate::{Malformed, Metainfo};

const SCHEME: &str = "magnet:?";
/// A multihash's code and length for SHA-256.
const SHA_256: &str = "1220";
const MAX_LENGTH: usize = 64 << 10;
const MAX_PEERS: usize = 64;
/// All but RFC 3986's unreserved characters.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// A torrent's name in the swarm, and hints at where that is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Magnet {
    /// The metadata's SHA-1. A link has this, the next, or both.
    v1: Option<Hash>,
    /// Its SHA-256.
    v2: Option<[u8; 32]>,
    /// Only for display: no hash covers it.
    pub name: Option<String>,
    /// Announce URLs.
    pub trackers: Vec<String>,
    /// Each should be `HOST:PORT`.
    pub peers: Vec<String>,
}

impl Magnet {
    /// Whether `text` is meant as a link, and not as a file's name.
    pub fn is_link(text: &str) -> bool {
        strip_prefix(text.trim(), "magnet:").is_some()
    }

    /// Reads a link. Unknown parameters are ignored.
    pub fn parse(link: &str) -> Result<Self, Malformed> {
        require!(
            link.len() <= MAX_LENGTH,
            "it is longer than {MAX_LENGTH} bytes"
        );
        let query = strip_prefix(link.trim(), SCHEME);
        let query = query.ok_or(Malformed(format!("it does not start with {SCHEME}")))?;
        let mut magnet = Self::default();
        for (key, value) in form_urlencoded::parse(query.as_bytes()) {
            // A link from a page's source has `&amp;`, and some number their parameters, as in `tr.1`.
            let key = key.strip_prefix("amp;").unwrap_or(&key);
            let key = key.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
            let add = |list: &mut Vec<String>| {
                if !value.trim().is_empty() && !list.iter().any(|it| it == value.trim()) {
                    list.push(value.trim().into());
                }
            };
            match key {
                "xt" => magnet.read_topic(&value)?,
                "dn" => magnet.name = Some(value.to_string()),
                "tr" => add(&mut magnet.trackers),
                "x.pe" => add(&mut magnet.peers),
                _ => {}
            }
        }
        require!(
            magnet.v1.is_some() || magnet.v2.is_some(),
            "it names no torrent with xt=urn:btih: or xt=urn:btmh:"
        );
        require!(
            magnet.peers.len() <= MAX_PEERS,
            "it names more than {MAX_PEERS} peers"
        );
        Ok(magnet)
    }

    /// The link to a torrent, with its name and its trackers.
    pub fn of(torrent: &Metainfo) -> Self {
        let v1: Hash = Sha1::digest(&torrent.metadata).into();
        Self {
            v1: (v1 == torrent.infohash).then_some(v1),
            v2: torrent
                .has_v2
                .then(|| Sha256::digest(&torrent.metadata).into()),
            name: Some(torrent.name().into()),
            trackers: torrent.trackers.concat(),
            peers: Vec::new(),
        }
    }

    /// What handshakes and announces name. A hybrid torrent is sought in its v1 swarm.
    pub fn infohash(&self) -> Hash {
        let v2 = self.v2.and_then(|it| it.first_chunk().copied());
        self.v1.or(v2).unwrap_or_default()
    }

    /// Whether `metadata` has each hash that the link names.
    pub fn matches(&self, metadata: &[u8]) -> bool {
        self.v1.is_none_or(|it| it == Sha1::digest(metadata)[..])
            && self.v2.is_none_or(|it| it == Sha256::digest(metadata)[..])
    }

    /// The torrent file of this metadata and the link's trackers, and what that file holds.
    pub fn torrent(&self, metadata: &[u8]) -> Result<(Vec<u8>, Metainfo), Malformed> {
        let file = metainfo::torrent_file(metadata, &self.trackers);
        let torrent = Metainfo::parse(&file)?;
        require!(
            self.matches(&torrent.metadata),
            "its metadata is not one dictionary with the link's hash"
        );
        Ok((file, torrent))
    }

    fn read_topic(&mut self, topic: &str) -> Result<(), Malformed> {
        if let Some(text) = strip_prefix(topic, "urn:btih:") {
            let base32 = || data_encoding::BASE32.decode(text.to_ascii_uppercase().as_bytes());
            let bytes = match text.len() {
                32 => base32().ok(),
                _ => hex::decode(text).ok(),
            };
            set(
                &mut self.v1,
                bytes,
                "btih must be 40 hex digits, or 32 of base32",
            )
        } else if let Some(text) = strip_prefix(topic, "urn:btmh:") {
            let bytes = text
                .strip_prefix(SHA_256)
                .and_then(|it| hex::decode(it).ok());
            set(&mut self.v2, bytes, "btmh must be 1220 and 64 hex digits")
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Magnet {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let v1 = self.v1.map(|it| format!("xt=urn:btih:{}", hex::encode(it)));
        let v2 = self
            .v2
            .map(|it| format!("xt=urn:btmh:{SHA_256}{}", hex::encode(it)));
        let hints = (self.name.iter().map(|it| ("dn", it)))
            .chain(self.trackers.iter().map(|it| ("tr", it)))
            .chain(self.peers.iter().map(|it| ("x.pe", it)))
            .map(|(key, value)| format!("{key}={}", utf8_percent_encode(value, RESERVED)));
        let parameters: Vec<String> = v1.into_iter().chain(v2).chain(hints).collect();
        write!(out, "{SCHEME}{}", parameters.join("&"))
    }
}

fn set<const N: usize>(
    hash: &mut Option<[u8; N]>,
    bytes: Option<Vec<u8>>,
    form: &str,
) -> Result<(), Malformed> {
    let found = bytes.and_then(|bytes| bytes.try_into().ok());
    let found = found.ok_or_else(|| Malformed(format!("its {form}")))?;
    require!(*hash.get_or_insert(found) == found, "it names two torrents");
    Ok(())
}

fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::Magnet;

    /// The SHA-1 of `abc`.
    const HEX: &str = "a9993e364706816aba3e25717850c26c9cd0d89d";

    #[test]
    fn a_link_is_read_as_people_paste_it() {
        let pasted = " MAGNET:?xt=URN:BTIH:vgmt4nsha2awvor6evyxqugcnsonbwe5&amp;dn=a+b%26%C3%A9&xl=3\
                      &tr.1=udp%3A%2F%2Ft%3A1&tr=udp://t:1&tr=&x.pe=[::1]:2\r\n";
        let magnet = Magnet::parse(pasted).unwrap();
        let hints = "dn=a%20b%26%C3%A9&tr=udp%3A%2F%2Ft%3A1&x.pe=%5B%3A%3A1%5D%3A2";
        assert_eq!(
            magnet.to_string(),
            format!("magnet:?xt=urn:btih:{HEX}&{hints}")
        );
        assert!(magnet.matches(b"abc") && !magnet.matches(b"abd"));
    }

    #[test]
    fn both_hashes_of_a_hybrid_link_must_hold() {
        let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        let hybrid = |v2: &str| {
            Magnet::parse(&format!("magnet:?xt=urn:btmh:1220{v2}&xt=urn:btih:{HEX}")).unwrap()
        };
        assert_eq!(hex::encode(hybrid(sha256).infohash()), HEX);
        assert!(hybrid(sha256).matches(b"abc"));
        assert!(!hybrid(&"0".repeat(64)).matches(b"abc"));
    }

    #[test]
    fn a_bad_link_is_refused_with_its_fault() {
        let two = format!("xt=urn:btih:{HEX}&xt=urn:btih:{}", "0".repeat(40));
        for (query, fault) in [
            ("dn=a", "names no torrent"),
            ("xt=urn:sha1:abc", "names no torrent"),
            ("xt=urn:btih:abcd", "40 hex digits"),
            ("xt=urn:btmh:1114ab", "1220"),
            (&two, "two torrents"),
        ] {
            let error = Magnet::parse(&format!("magnet:?{query}")).unwrap_err();
            assert!(error.to_string().contains(fault), "{query}: {error}");
        }
    }
}
