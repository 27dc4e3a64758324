//! Torrent files: BEP 3, with the trackers of BEP 12, the attributes of BEP 47, BEP 52 and the coding key.

mod files;
mod paths;
#[cfg(test)]
mod tests;
mod v2;

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use files::Listing;
pub use files::{File, Kind, MAX_FILES};
pub use paths::STATE_PREFIX;
use secbed_torrent_crypto::{Element, Layout, PublicKey};
use sha1::{Digest, Sha1};
use sha2::Sha256;
use v2::Subtree;

use crate::Malformed;
use crate::bencode::{self, Dictionary, Value, dictionary, require, text};
use crate::wire::BLOCK;

/// The most bytes in a torrent file.
pub const MAX_TORRENT_SIZE: usize = 128 << 20;
/// The most pieces in a torrent.
pub const MAX_PIECES: usize = Layout::MAX_BLOCKS;
const MAX_PIECE_LENGTH: u64 = 1 << 30;
const MAX_TRACKERS: usize = 2048;
const MAX_WARNINGS: usize = 20;
const HASH_BUFFER: usize = 16 * BLOCK;

const CODING: &str = "secbed coding";
const VERSION: u64 = 1;
const GROUP: &str = "ristretto255";
const KEY_PARTS: [&str; 3] = ["block bases", "data bases", "signatures"];

/// A SHA-1 digest, or in BitTorrent v2 the start of a SHA-256 one.
pub type Hash = [u8; 20];

/// The contents of a torrent file.
#[derive(Debug)]
pub struct Metainfo {
    /// What the infohash covers.
    pub info: Info,
    /// The same as it is written, which is what peers hand to each other (BEP 9).
    pub metadata: Bytes,
    /// Whether it is for BitTorrent v2, alone or as a hybrid.
    pub has_v2: bool,
    /// The torrent's name in the swarm.
    pub infohash: Hash,
    /// Announce URLs, in tiers (BEP 12).
    pub trackers: Vec<Vec<String>>,
    /// The bytes in all files.
    pub length: u64,
    /// The first few things that could not be taken as the torrent has them.
    pub warnings: Vec<String>,
    /// In place of [`Info::hashes`], if the torrent is for BitTorrent v2 alone.
    subtrees: Vec<Subtree>,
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
    /// Peers may meet only through its trackers (BEP 27).
    pub is_private: bool,
}

impl Metainfo {
    /// Reads and validates a torrent file.
    pub fn parse(bytes: &[u8]) -> Result<Self, Malformed> {
        require!(
            bytes.len() <= MAX_TORRENT_SIZE,
            "it is larger than {MAX_TORRENT_SIZE} bytes"
        );
        let root = bencode::decode(bytes)?;
        let info = root.dictionary("info")?;
        let piece_length = info.number("piece length", MAX_PIECE_LENGTH)? as usize;
        require!(piece_length > 0, "'piece length' is 0");
        let has_v2 = info.number("meta version", 2) == Ok(2);
        let is_v2 = has_v2 && !info.has("pieces");
        let mut infohash: Hash = Sha1::digest(info.raw).into();
        if is_v2 {
            infohash.copy_from_slice(&Sha256::digest(info.raw)[..size_of::<Hash>()]);
        }

        let mut warnings = Vec::new();
        let mut warn = |warning| {
            if warnings.len() < MAX_WARNINGS {
                warnings.push(warning);
            }
        };
        let mut listing = Listing::new(info, &infohash, &mut warn)?;
        let subtrees = match is_v2 {
            true => v2::read(&root, piece_length, &mut listing)?,
            false => listing.read(info).map(|()| Vec::new())?,
        };
        let mut files = listing.files;
        require!(!files.is_empty(), "it lists no files");
        paths::settle(&mut files, &mut warn);

        let length = files.iter().map(|file| file.length).sum();
        let (mut hashes, mut key) = (Vec::new(), None);
        if !is_v2 {
            hashes = parse_hashes(info, length, piece_length)?;
            key = parse_key(info, length, piece_length).unwrap_or_else(|cause| {
                warn(format!("its coding key is of no use: {cause}"));
                None
            });
        }
        Ok(Self {
            info: Info {
                files,
                piece_length,
                hashes,
                key,
                is_private: info.number("private", u64::MAX).is_ok_and(|it| it != 0),
            },
            metadata: Bytes::copy_from_slice(info.raw),
            has_v2,
            infohash,
            trackers: trackers(&root),
            length,
            warnings,
            subtrees,
        })
    }

    /// The name of its file or folder.
    pub fn name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.info.files[0].path[0])
    }

    /// The number of pieces.
    pub fn pieces(&self) -> usize {
        self.info.hashes.len() + self.subtrees.len()
    }

    /// Whether a piece has its hash. `read` fills a buffer from a place in the run of all files.
    pub fn check<E>(
        &self,
        piece: usize,
        mut read: impl FnMut(u64, &mut [u8]) -> Result<(), E>,
    ) -> Result<bool, E> {
        let subtree = self.subtrees.get(piece);
        let size = subtree.map_or(self.piece_size(piece), |subtree| subtree.length);
        let (mut hash, mut leaves) = (Sha1::new(), Vec::new());
        let mut buffer = vec![0; size.min(HASH_BUFFER)];
        for offset in (0..size).step_by(HASH_BUFFER) {
            let part = &mut buffer[..(size - offset).min(HASH_BUFFER)];
            read(self.piece_start(piece) + offset as u64, part)?;
            match subtree {
                Some(_) => {
                    (part.chunks(BLOCK)).for_each(|it| leaves.push(Sha256::digest(it).into()))
                }
                None => hash.update(part),
            }
        }
        Ok(match subtree {
            Some(subtree) => subtree.has_leaves(leaves),
            None => hash.finalize()[..] == self.info.hashes[piece],
        })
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
    ) -> Result<Layout, secbed_torrent_crypto::Error> {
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
        info.extend(self.is_private.then_some(("private", Value::Integer(1))));
        torrent_file(&bencode::encode(&dictionary(info)), trackers)
    }
}

/// Puts `metadata` in as it is, since encoding it anew could change its hash.
pub(crate) fn torrent_file(metadata: &[u8], trackers: &[String]) -> Vec<u8> {
    let mut root = Vec::from_iter(trackers.first().map(|url| ("announce", text(url))));
    if trackers.len() > 1 {
        let tiers = trackers.iter().map(|url| Value::List(vec![text(url)]));
        root.push(("announce-list", Value::List(tiers.collect())));
    }
    let mut open = bencode::encode(&dictionary(root));
    open.pop();
    [&open[..], b"4:info", metadata, b"e"].concat()
}

fn parse_hashes(
    info: &Dictionary,
    length: u64,
    piece_length: usize,
) -> Result<Vec<Hash>, Malformed> {
    let pieces = length.div_ceil(piece_length as u64);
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
    Ok(hashes.to_vec())
}

/// A later version's key is passed over, so that the torrent still works with plain pieces.
fn parse_key(
    info: &Dictionary,
    length: u64,
    piece_length: usize,
) -> Result<Option<Arc<PublicKey>>, Malformed> {
    if !info.has(CODING) {
        return Ok(None);
    }
    let coding = info.dictionary(CODING)?;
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

/// An `announce` that the list lacks becomes the last tier.
fn trackers(root: &Dictionary) -> Vec<Vec<String>> {
    let listed = root.list("announce-list").unwrap_or_default().iter();
    let listed = listed.map(|tier| tier.list("a tier").unwrap_or_default());
    let mut seen = HashSet::new();
    let tiers = listed.chain(root.value("announce").map(std::slice::from_ref));
    let tiers = tiers.map(|tier| {
        (tier.iter())
            .filter_map(|url| Some(url.bytes("announce").ok()?.trim_ascii()))
            .filter(|url| !url.is_empty() && seen.len() < MAX_TRACKERS && seen.insert(*url))
            .map(|url| String::from_utf8_lossy(url).into_owned())
            .collect::<Vec<_>>()
    });
    tiers.filter(|tier| !tier.is_empty()).collect()
}
