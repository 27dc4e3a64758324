//! Torrent files: BEP 3, with the trackers of BEP 12, the padding of BEP 47 and the coding key.

mod files;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use files::{File, MAX_FILES};
use secbed_homsig::{Element, Layout, PublicKey};
use sha1::{Digest, Sha1};

use crate::Malformed;
use crate::bencode::{self, Dictionary, Value, dictionary, require, text};

/// The most bytes in a torrent file.
pub const MAX_TORRENT_SIZE: usize = 128 << 20;
/// The most pieces in a torrent.
pub const MAX_PIECES: usize = Layout::MAX_BLOCKS;
const MAX_PIECE_LENGTH: u64 = 256 << 20;
const MAX_TRACKERS: usize = 64;

const CODING: &str = "secbed coding";
const VERSION: u64 = 1;
const GROUP: &str = "ristretto255";
const KEY_PARTS: [&str; 3] = ["block bases", "data bases", "signatures"];

/// A SHA-1 digest.
pub type Hash = [u8; 20];

/// The contents of a torrent file.
#[derive(Debug)]
pub struct Metainfo {
    /// What the infohash covers.
    pub info: Info,
    /// The torrent's name in the swarm.
    pub infohash: Hash,
    /// Announce URLs.
    pub trackers: Vec<String>,
    /// The bytes in all files.
    pub length: u64,
}

/// The `info` dictionary.
#[derive(Debug)]
pub struct Info {
    /// In the order in which pieces run through them. Every path starts with the torrent's name.
    pub files: Vec<File>,
    /// The bytes in every piece but the last. A piece is also a block of the code.
    pub piece_length: usize,
    /// The hash of each piece.
    pub hashes: Vec<Hash>,
    /// Absent from ordinary torrents and empty ones.
    pub key: Option<Arc<PublicKey>>,
}

impl Metainfo {
    /// Reads and validates a torrent file.
    pub fn parse(bytes: &[u8]) -> Result<Self, Malformed> {
        require!(
            bytes.len() <= MAX_TORRENT_SIZE,
            "it is larger than {MAX_TORRENT_SIZE} bytes"
        );
        let root = bencode::decode(bytes)?;
        let root = Dictionary::of(&root, "the torrent")?;
        let info = root.dictionary("info")?;
        require!(
            info.has("pieces") || !info.has("meta version"),
            "it is for BitTorrent v2 only; use a v1 or hybrid torrent"
        );
        let files = files::parse(info)?;
        let length: u64 = files.iter().map(|file| file.length).sum();
        let piece_length = info.number("piece length", MAX_PIECE_LENGTH)?;
        require!(piece_length > 0, "'piece length' is 0");
        let pieces = length.div_ceil(piece_length);
        require!(
            pieces <= MAX_PIECES as u64,
            "its {length} bytes make {pieces} pieces, and the limit is {MAX_PIECES}"
        );
        let (hashes, rest) = info.bytes("pieces")?.as_chunks();
        require!(
            rest.is_empty() && hashes.len() as u64 == pieces,
            "'pieces' has {} hashes, but {length} bytes make {pieces} pieces",
            hashes.len()
        );
        let key = match info.has(CODING) {
            true => parse_key(info.dictionary(CODING)?, length, piece_length as usize)?,
            false => None,
        };
        Ok(Self {
            info: Info {
                files,
                piece_length: piece_length as usize,
                hashes: hashes.to_vec(),
                key,
            },
            infohash: Sha1::digest(bencode::encode(root.value("info")?)).into(),
            trackers: trackers(root),
            length,
        })
    }

    /// The number of pieces.
    pub fn pieces(&self) -> usize {
        self.info.hashes.len()
    }

    /// Where a piece starts in the run of all files.
    pub fn piece_start(&self, piece: usize) -> u64 {
        piece as u64 * self.info.piece_length as u64
    }

    /// The bytes in a piece: none if there is no such piece.
    pub fn piece_size(&self, piece: usize) -> usize {
        self.length
            .saturating_sub(self.piece_start(piece))
            .min(self.info.piece_length as u64) as usize
    }
}

impl Info {
    /// The code's layout for `length` bytes. A file shorter than a piece needs fewer bases.
    pub fn layout(
        length: u64,
        piece_length: usize,
        generation_size: usize,
    ) -> Result<Layout, secbed_homsig::Error> {
        let blocks = usize::try_from(length.div_ceil(piece_length as u64)).unwrap_or(usize::MAX);
        Layout::new(
            blocks,
            length.min(piece_length as u64) as usize,
            generation_size,
        )
    }

    /// The torrent file, with each tracker in a tier of its own.
    pub fn to_torrent(&self, trackers: &[String]) -> Vec<u8> {
        let mut info = files::encode(&self.files);
        info.push(("piece length", Value::Integer(self.piece_length as i64)));
        info.push(("pieces", Value::Bytes(self.hashes.as_flattened().into())));
        info.extend(self.key.as_deref().map(|key| (CODING, encode_key(key))));
        let mut root = vec![("info", dictionary(info))];
        root.extend(trackers.first().map(|url| ("announce", text(url))));
        if trackers.len() > 1 {
            let tiers = trackers.iter().map(|url| Value::List(vec![text(url)]));
            root.push(("announce-list", Value::List(tiers.collect())));
        }
        bencode::encode(&dictionary(root))
    }
}

/// A later version's key is passed over, so that the torrent still works with plain pieces.
fn parse_key(
    coding: Dictionary,
    length: u64,
    piece_length: usize,
) -> Result<Option<Arc<PublicKey>>, Malformed> {
    if coding.number("version", u64::MAX)? != VERSION {
        return Ok(None);
    }
    require!(
        coding.bytes("group")? == GROUP.as_bytes(),
        "'group' is not {GROUP}"
    );
    require!(
        coding.number("packing", u64::MAX)? == Element::PAYLOAD as u64,
        "'packing' is not {}",
        Element::PAYLOAD
    );
    let generation_size = coding.number("generation size", Layout::MAX_GENERATION_SIZE as u64)?;
    let layout = Info::layout(length, piece_length, generation_size as usize)?;
    let [block_bases, data_bases, signatures] = KEY_PARTS.map(|part| coding.bytes(part));
    Ok(Some(Arc::new(PublicKey::from_parts(
        layout,
        [block_bases?, data_bases?, signatures?],
    )?)))
}

fn encode_key(key: &PublicKey) -> Value<'static> {
    let parameters = [
        ("version", Value::Integer(VERSION as i64)),
        ("group", text(GROUP)),
        ("packing", Value::Integer(Element::PAYLOAD as i64)),
        (
            "generation size",
            Value::Integer(key.layout().generation_size() as i64),
        ),
    ];
    let parts = key.to_parts().map(|part| Value::Bytes(part.into()));
    dictionary(
        parameters
            .into_iter()
            .chain(KEY_PARTS.into_iter().zip(parts)),
    )
}

fn trackers(root: Dictionary) -> Vec<String> {
    let tiers = root.list("announce-list").unwrap_or_default().iter();
    let listed = tiers.flat_map(|tier| match tier {
        Value::List(urls) => urls.as_slice(),
        _ => &[],
    });
    let mut urls = Vec::new();
    for url in root
        .value("announce")
        .into_iter()
        .chain(listed)
        .take(MAX_TRACKERS)
    {
        let url = String::from_utf8_lossy(bencode::bytes(url, "announce").unwrap_or_default())
            .trim()
            .to_owned();
        if !url.is_empty() && !urls.contains(&url) {
            urls.push(url);
        }
    }
    urls
}
