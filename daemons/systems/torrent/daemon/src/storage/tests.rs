//! Nothing on the disk is believed until it has been checked.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use secbed_torrent_crypto::{Chunk, Element, Header, SecretKey, pack};
use secbed_torrent_protocol::Metainfo;
use secbed_torrent_protocol::metainfo::{File, Info, Kind};
use secbed_torrent_protocol::swarm::{Config, Output, Swarm, Wary};
use sha1::{Digest, Sha1};

use super::{Access, Outcome, Store};
use crate::{Defence, Signatures};

const PIECE: usize = Element::PAYLOAD;
const BLOCKS: [[u8; PIECE]; 2] = [[1; PIECE], [2; PIECE]];

/// A torrent that signs [`BLOCKS`], and has the hashes of `hashed`.
fn torrent(hashed: [[u8; PIECE]; 2]) -> Arc<Metainfo> {
    let length = 2 * PIECE as u64;
    let mut key = SecretKey::generate(Info::layout(length, PIECE, 2).unwrap());
    BLOCKS.iter().for_each(|block| key.sign_next(block));
    let info = Info {
        files: vec![File {
            path: vec![b"f".to_vec()],
            length,
            kind: Kind::Regular,
        }],
        piece_length: PIECE,
        hashes: hashed.map(|block| Sha1::digest(block).into()).to_vec(),
        key: Some(key.publish().into()),
        is_private: false,
    };
    Metainfo::parse(&info.to_torrent(&[])).unwrap().into()
}

/// Resumes a download that has stored `stored` as the chunks of its two blocks.
fn resume(torrent: &Arc<Metainfo>, folder: &Path, stored: [[u8; PIECE]; 2]) -> (Store, Swarm) {
    let (mut store, have) = Store::open(torrent.clone(), folder, Access::Download).unwrap();
    let key = torrent.info.key.clone().unwrap();
    let [.., signatures] = key.to_parts();
    for (row, block) in stored.iter().enumerate() {
        let (mut header, mut elements) = (vec![0; 2 * Element::BYTES], Vec::new());
        header[row * Element::BYTES] = 1;
        header.extend(&signatures[row * Element::BYTES..][..Element::BYTES]);
        pack(block, &mut elements);
        let header = Header::parse(key.layout(), 0, &header).unwrap();
        let chunk = Chunk::parse(key.layout(), header, &elements[0].to_bytes()).unwrap();
        store.spool().unwrap().write(row, &chunk).unwrap();
    }
    let config = Config {
        peer_id: [0; 20],
        coding: true,
        burst: 1,
        seed: 0,
        policy: &Wary,
    };
    let mut swarm = Swarm::new(torrent.clone(), config, &have, Instant::now());
    store
        .restore(&Signatures.verifier(key), &mut swarm)
        .unwrap();
    (store, swarm)
}

#[test]
fn only_pieces_with_their_hash_are_seeded_or_kept() {
    let (torrent, folder) = (torrent(BLOCKS), tempfile::tempdir().unwrap());
    let open = |access| {
        let opened = Store::open(torrent.clone(), folder.path(), access);
        opened.ok().map(|(_, have)| Vec::from_iter(have.iter()))
    };
    assert_eq!(open(Access::Download), Some(vec![]));
    fs::write(folder.path().join("f"), BLOCKS.concat()).unwrap();
    assert_eq!(open(Access::Seed), Some(vec![0, 1]));
    fs::write(folder.path().join("f"), [BLOCKS[0], [0; PIECE]].concat()).unwrap();
    assert_eq!(open(Access::Seed), None);
    assert_eq!(open(Access::Download), Some(vec![0]));
}

#[test]
fn a_stored_chunk_is_verified_again() {
    let (torrent, folder) = (torrent(BLOCKS), tempfile::tempdir().unwrap());
    let (mut store, swarm) = resume(&torrent, folder.path(), [[9; PIECE], BLOCKS[1]]);
    assert_eq!(swarm.stats().undecoded, PIECE as u64);
    let layout = store.layout().unwrap();
    let [first, second] = [0, 1].map(|row| store.spool().unwrap().chunk(&layout, 0, row).unwrap());
    assert_eq!(first, second, "the good chunk takes the bad one's row");
}

#[test]
fn a_decoded_piece_needs_its_hash_too() {
    for piece in 0..2 {
        let mut hashed = [[9; PIECE]; 2];
        hashed[piece] = BLOCKS[piece];
        let (torrent, folder) = (torrent(hashed), tempfile::tempdir().unwrap());
        let (mut store, mut swarm) = resume(&torrent, folder.path(), BLOCKS);
        let Some(Output::Job(decode)) = swarm.poll_output() else {
            panic!("a full generation is not decoded");
        };
        let outcome = store.run(vec![decode]).next().unwrap().unwrap().remove(0);
        assert!(matches!(&outcome, Outcome::Decoded(0, good) if good == &[piece]));
        swarm.handle_outcome(outcome, Instant::now());
        assert_eq!((swarm.stats().held, swarm.ruined()), (PIECE as u64, 1));
        assert!(store.decoded.is_empty() && Signatures.on_ruined().is_err());
    }
}
