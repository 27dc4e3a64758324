//! Bencode, torrent files with their coding keys, tracker replies, handshakes and peer messages.

use std::sync::Arc;

use bytes::BytesMut;
use secbed_bittorrent::Metainfo;
use secbed_bittorrent::metainfo::{File, Info};
use secbed_bittorrent::tracker::Answer;
use secbed_bittorrent::wire::{Handshake, Message};
use secbed_homsig::SecretKey;

use crate::Seeds;

pub fn seeds() -> Seeds {
    let file = |path: &[&str], length| File {
        path: path.iter().map(|name| name.as_bytes().to_vec()).collect(),
        length,
        padding: false,
    };
    let mut key = SecretKey::generate(Info::layout(40, 20, 2).unwrap());
    (0..2).for_each(|_| key.sign_next(&[7; 20]));
    let torrent = |files, key| {
        let info = Info {
            files,
            piece_length: 20,
            hashes: vec![[1; 20]; 2],
            key,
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
        b"d8:intervali9e12:min intervali1e5:peers6:\x7f\0\0\x01\x1a\xe16:peers60:e".into(),
        b"d8:intervali9e5:peersld2:ip9:127.0.0.34:porti7eeee".into(),
        b"d14:failure reason2:noe".into(),
        handshake.to_bytes(),
        crate::swarm::conversation(),
    ];
    own.into()
}

pub fn run(input: &[u8]) {
    if let Ok(torrent) = Metainfo::parse(input) {
        for name in torrent.info.files.iter().flat_map(|file| &file.path) {
            let escapes = matches!(&name[..], b"" | b"." | b"..") || name.contains(&b'/');
            assert!(!escapes, "a path leaves the download folder");
        }
        let sizes = (0..torrent.pieces()).map(|piece| torrent.piece_size(piece) as u64);
        assert_eq!(sizes.sum::<u64>(), torrent.length);
    }
    let _ = (
        Answer::parse(input),
        input.first_chunk().map(Handshake::parse),
    );
    let mut stream = BytesMut::from(input);
    while let Ok(Some(message)) = Message::take(&mut stream) {
        let mut again = BytesMut::new();
        message.put(&mut again);
        assert_eq!(Message::take(&mut again), Ok(Some(message)));
    }
}
