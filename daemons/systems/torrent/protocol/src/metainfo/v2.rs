//! Torrents for BitTorrent v2 alone (BEP 52), in which each file has a Merkle tree of its own.
//!
//! Every file starts a piece, so they are read as a v1 torrent with padding and other hashes.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::files::Listing;
use super::{File, Kind, MAX_PIECES};
use crate::Malformed;
use crate::bencode::{Dictionary, require};
use crate::wire::BLOCK;

type Hash = [u8; 32];

/// The node of a file's tree that covers one piece.
#[derive(Clone, Debug)]
pub struct Subtree {
    root: Hash,
    /// The file's bytes in the piece. The rest is padding, which the tree leaves out.
    pub(super) length: usize,
    /// A power of two. Those past the file's end are zero.
    leaves: usize,
}

impl Subtree {
    /// Whether blocks with these hashes make the piece.
    pub(super) fn has_leaves(&self, mut layer: Vec<Hash>) -> bool {
        layer.resize(self.leaves, [0; 32]);
        root(layer, [0; 32]) == self.root
    }
}

/// Lists the files, and gives each piece's subtree.
pub(super) fn read(
    torrent: &Dictionary,
    piece_length: usize,
    listing: &mut Listing,
) -> Result<Vec<Subtree>, Malformed> {
    require!(
        piece_length >= BLOCK && piece_length.is_power_of_two(),
        "'piece length' is not a power of two from {BLOCK} up"
    );
    let layers = torrent.dictionary("piece layers").into_iter();
    let layers = layers
        .flat_map(|layers| &layers.entries)
        .filter_map(|(root, layer)| Some((*root, layer.bytes("a layer").ok()?)));
    let leaves = piece_length / BLOCK;
    let mut walk = Walk {
        layers: layers.collect(),
        piece_length,
        empty_piece: root(vec![[0; 32]; leaves], [0; 32]),
        subtrees: Vec::new(),
        names: 0,
    };
    let tree = torrent.dictionary("info")?.dictionary("file tree")?;
    if let [(name, only)] = &tree.entries[..]
        && let Ok(entry) = only.dictionary("a file")?.dictionary("")
    {
        listing.rename(name);
        walk.file(None, entry, listing)?;
    } else {
        walk.folder(tree, &mut Vec::new(), listing)?;
    }
    Ok(walk.subtrees)
}

struct Walk<'a> {
    /// By the root of the file's tree.
    layers: HashMap<&'a [u8], &'a [u8]>,
    piece_length: usize,
    empty_piece: Hash,
    subtrees: Vec<Subtree>,
    /// The bytes in all paths, which a tree can make far more than it takes itself.
    names: usize,
}

impl<'a> Walk<'a> {
    fn folder(
        &mut self,
        folder: &Dictionary<'a>,
        path: &mut Vec<&'a [u8]>,
        listing: &mut Listing,
    ) -> Result<(), Malformed> {
        for (name, child) in &folder.entries {
            let child = child.dictionary("an item of file tree")?;
            path.push(name);
            match child.dictionary("") {
                Ok(entry) => self.file(Some(path), entry, listing)?,
                Err(_) => self.folder(child, path, listing)?,
            }
            path.pop();
        }
        Ok(())
    }

    fn file(
        &mut self,
        path: Option<&[&[u8]]>,
        entry: &Dictionary,
        listing: &mut Listing,
    ) -> Result<(), Malformed> {
        const MAX_NAMES: usize = 256 << 20;
        let names = path.unwrap_or_default().iter();
        self.names += names
            .map(|it| it.len() + size_of::<Vec<u8>>())
            .sum::<usize>();
        require!(
            self.names <= MAX_NAMES,
            "its paths take over {MAX_NAMES} bytes"
        );
        let piece_length = self.piece_length as u64;
        listing.add(path, entry)?;
        let Some(file) = listing.files.last().filter(|file| file.length > 0) else {
            return Ok(());
        };
        let pieces = file.length.div_ceil(piece_length);
        require!(
            self.subtrees.len() as u64 + pieces <= MAX_PIECES as u64,
            "it has more than {MAX_PIECES} pieces"
        );
        let top = entry.bytes("pieces root")?;
        let layer = match pieces {
            1 => Some(top),
            _ => self.layers.get(top).copied(),
        };
        let (layer, rest) = layer.unwrap_or_default().as_chunks();
        require!(
            rest.is_empty()
                && layer.len() as u64 == pieces
                && root(layer.to_vec(), self.empty_piece) == top,
            "'piece layers' lacks the hashes of {file}; only a v2 torrent's file has them, and not its magnet link"
        );
        let blocks = file.length.min(piece_length).div_ceil(BLOCK as u64) as usize;
        let starts = (0..file.length).step_by(self.piece_length);
        let subtrees = starts.zip(layer).map(|(start, &root)| Subtree {
            root,
            length: (file.length - start).min(piece_length) as usize,
            leaves: blocks.next_power_of_two(),
        });
        self.subtrees.extend(subtrees);
        listing.files.push(File {
            path: file.path[..1].to_vec(),
            length: pieces * piece_length - file.length,
            kind: Kind::Padding,
        });
        Ok(())
    }
}

/// The root above `layer`, which is filled up to a power of two with `filler`.
fn root(mut layer: Vec<Hash>, filler: Hash) -> Hash {
    layer.resize(layer.len().next_power_of_two(), filler);
    while layer.len() > 1 {
        let pairs = layer.chunks(2);
        layer = (pairs.map(|pair| Sha256::digest(pair.as_flattened()).into())).collect();
    }
    layer[0]
}
