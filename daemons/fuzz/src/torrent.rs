//! Bencode, torrent files with their coding keys, tracker replies, handshakes and peer messages.

use std::sync::Arc;

use bytes::BytesMut;
use secbed_torrent_crypto::SecretKey;
use secbed_torrent_protocol::Metainfo;
use secbed_torrent_protocol::metainfo::{File, Info, Kind};
use secbed_torrent_protocol::tracker::Answer;
use secbed_torrent_protocol::wire::{Handshake, Message};

use crate::Seeds;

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
