//! Bencode, torrent files with their coding keys, magnet links, tracker replies, handshakes and peer messages.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use secbed_torrent_crypto::SecretKey;
use secbed_torrent_protocol::fetch::Fetch;
use secbed_torrent_protocol::metainfo::{File, Info, Kind};
use secbed_torrent_protocol::swarm::{Endpoint, Remote};
use secbed_torrent_protocol::tracker::{Answer, udp};
use secbed_torrent_protocol::wire::{Handshake, Message};
use secbed_torrent_protocol::{Magnet, Metainfo};

use crate::Seeds;

/// To the metadata that the swarm's conversation offers.
const LINK: &str = "magnet:?xt=urn:btih:8c9f6bcaf17b7e9c8650e845ad90319f246804bb";

pub fn seeds() -> Seeds {
    let file = |path: &[&str], length| File {
        path: path.iter().map(|name| name.as_bytes().to_vec()).collect(),
        length,
        kind: Kind::Regular,
    };
    let mut key = SecretKey::generate(Info::layout(40, 20, 2).unwrap());
    (0..2).for_each(|_| key.sign_next(&[7; 20]));
    let torrent = |files, key| {
        let info = Info {
            files,
            piece_length: 20,
            hashes: vec![[1; 20]; 2],
            key,
            is_private: false,
        };
        info.to_torrent(&["http://a/".into(), "http://b/".into()])
    };
    let handshake = Handshake {
        infohash: [1; 20],
        peer_id: [2; 20],
        extensions: true,
    };
    let own = [
        torrent(vec![file(&["one"], 40)], Some(Arc::new(key.publish()))),
        torrent(vec![file(&["d", "a"], 30), file(&["d", "e", "b"], 9)], None),
        b"d4:infod4:name1:d5:filesld4:pathl2:..1:ae6:lengthi0eed4:attr1:l4:pathl1:ae12:symlink pathl1:aeee\
          12:piece lengthi1e6:pieces0:ee"
            .into(),
        b"d4:infod9:file treed1:ad0:d6:lengthi1e11:pieces root32:0123456789abcdef0123456789abcdefee\
          1:bd0:d6:lengthi0eeee12:meta versioni2e4:name1:d12:piece lengthi16384eee"
            .into(),
        b"d8:intervali9e12:min intervali1e5:peers6:\x7f\0\0\x01\x1a\xe16:peers60:e".into(),
        b"d8:intervali9e5:peersld2:ip9:127.0.0.34:porti7eeee".into(),
        b"d14:failure reason2:noe".into(),
        b"\0\0\0\0\0\0\0\x07connects".into(),
        b"\0\0\0\x01\0\0\0\x07\0\0\0\x09\0\0\0\0\0\0\0\x01\x7f\0\0\x01\x1a\xe1".into(),
        b"\0\0\0\x03\0\0\0\x07no".into(),
        format!("{LINK}&dn=a+b&tr.1=udp%3A%2F%2Ft%3A1&x.pe=[::1]:2").into(),
        format!("magnet:?xt=urn:btih:{}&xt=urn:btmh:1220{}", "A".repeat(32), "0".repeat(64)).into(),
        handshake.to_bytes(),
        crate::swarm::conversation(),
    ];
    own.into()
}

pub fn run(input: &[u8]) {
    if let Ok(torrent) = Metainfo::parse(input) {
        let files = torrent.info.files.iter();
        let targets = files.clone().flat_map(|file| match &file.kind {
            Kind::Link(target) => &target[..],
            _ => &[],
        });
        for name in files.flat_map(|file| &file.path).chain(targets) {
            let escapes = matches!(&name[..], b"" | b"." | b"..") || name.contains(&b'/');
            assert!(!escapes, "a path leaves the download folder");
        }
        let sizes = (0..torrent.pieces()).map(|piece| torrent.piece_size(piece) as u64);
        assert_eq!(sizes.sum::<u64>(), torrent.length);
        assert!(Magnet::of(&torrent).matches(&torrent.metadata));
    }
    if let Ok(magnet) = Magnet::parse(&String::from_utf8_lossy(input)) {
        // Escaping may take it past the limit on a link's length.
        let again = Magnet::parse(&magnet.to_string());
        assert!(again.is_err() || again == Ok(magnet));
    }
    let _ = (
        Answer::parse(input),
        udp::parse_connection(input),
        [true, false].map(|is_ipv4| udp::parse_answer(input, is_ipv4)),
        input.first_chunk().map(Handshake::parse),
    );
    let (magnet, mut now) = (Magnet::parse(LINK).unwrap(), Instant::now());
    let mut fetch = Fetch::new(magnet.clone(), [0; 20], now);
    // More peers than are asked at once, all saying the same.
    let peers = 1..=4_u8;
    for id in peers.clone() {
        let remote = Remote {
            address: ([192, 0, 2, id], 1).into(),
            peer_id: [id; 20],
            dialled: true,
        };
        fetch.handle_connected(id.into(), remote, true, now);
    }
    let mut stream = BytesMut::from(input);
    while let Ok(Some(message)) = Message::take(&mut stream) {
        let mut again = BytesMut::new();
        message.put(&mut again);
        now += Duration::from_secs(1);
        peers
            .clone()
            .for_each(|id| fetch.handle_message(id.into(), message.clone(), now));
        fetch.handle_timeout(now);
        assert_eq!(Message::take(&mut again), Ok(Some(message)));
    }
    assert!(fetch.metadata().is_none_or(|it| magnet.matches(it)));
}
