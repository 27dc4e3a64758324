use proptest::prelude::{ProptestConfig, any, proptest};
use proptest::test_runner::RngSeed;
use sha1::{Digest, Sha1};

use super::Metainfo;

fn info(contents: &str) -> String {
    format!(
        "d{contents}12:piece lengthi16384e6:pieces20:{}e",
        "h".repeat(20)
    )
}

fn parse(contents: &str) -> Result<Metainfo, String> {
    Metainfo::parse(format!("d4:info{}e", info(contents)).as_bytes())
        .map_err(|error| error.to_string())
}

fn folder(paths: &[&str]) -> String {
    let files: String = paths
        .iter()
        .map(|path| format!("d6:lengthi1e4:pathl{path}ee"))
        .collect();
    format!("5:filesl{files}e4:name1:d")
}

#[test]
fn the_infohash_covers_the_raw_bytes_with_unknown_keys() {
    let contents = "5:extrali-3ed1:a0:ee6:lengthi5e4:name5:né.x";
    let torrent = format!(
        "d8:announce3:one13:announce-listll3:one3:twoee4:info{}e\r\n",
        info(contents)
    );
    let torrent = Metainfo::parse(torrent.as_bytes()).unwrap();
    assert_eq!(torrent.infohash[..], Sha1::digest(info(contents))[..]);
    assert_eq!(torrent.trackers, ["one", "two"]);
    assert_eq!((torrent.piece_size(0), torrent.piece_size(1)), (5, 0));
}

#[test]
fn hostile_torrents_are_refused_with_the_cause() {
    let nested = format!("1:a{}{}", "l".repeat(100_000), "e".repeat(100_000));
    for (contents, cause) in [
        ("6:lengthi1e4:name2:..".into(), "escape"),
        ("6:lengthi1e4:name4:/etc".into(), "escape"),
        (folder(&["1:a2:..2:..1:b"]), "escape"),
        (folder(&["4:../b"]), "escape"),
        (folder(&["0:"]), "not a file name"),
        (folder(&["2:a\0"]), "not a file name"),
        (folder(&[""]), "0 levels deep"),
        (folder(&[&"1:a".repeat(65)]), "65 levels deep"),
        (folder(&[&format!("256:{}", "n".repeat(256))]), "256 bytes"),
        (folder(&["1:a", "1:b", "1:a"]), "used twice"),
        (folder(&["1:a1:b", "2:a!", "1:a"]), "a file and a folder"),
        (folder(&[]), "0 files"),
        ("6:lengthi-1e4:name1:a".into(), "'length' is -1"),
        (
            "6:lengthi9223372036854775807e4:name1:a".into(),
            "must be from 0",
        ),
        ("6:lengthi1099511627776e4:name1:a".into(), "67108864 pieces"),
        ("6:lengthi16385e4:name1:a".into(), "1 hashes"),
        (
            "6:lengthi1e4:name18446744073709551615:a".into(),
            "bencoding",
        ),
        ("6:lengthi1e".into(), "'name' is missing"),
        (nested, "nesting"),
    ] {
        let error = parse(&contents).unwrap_err();
        assert!(error.contains(cause), "{error:?} does not say {cause:?}");
    }
    assert!(parse(&folder(&["1:a1:b", "2:ab"])).is_ok());
}

#[test]
fn a_later_version_of_the_key_leaves_an_ordinary_torrent() {
    let with_version = |version| {
        let info = info("6:lengthi1e4:name1:a");
        let info = info.strip_suffix('e').unwrap();
        Metainfo::parse(format!("d4:info{info}13:secbed codingd7:versioni{version}eeee").as_bytes())
    };
    assert!(with_version(2).unwrap().info.key.is_none());
    assert_eq!(
        with_version(1).unwrap_err().to_string(),
        "'group' is missing"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_torrent_is_refused_or_has_another_infohash(at in 7..120_usize, byte in any::<u8>()) {
        let good = format!("d4:info{}e", info(&folder(&["1:a1:b", "1:c"]))).into_bytes();
        let mut damaged = good.clone();
        damaged[at] = byte;
        if let Ok(torrent) = Metainfo::parse(&damaged) {
            assert_eq!(torrent.infohash == Metainfo::parse(&good).unwrap().infohash, damaged == good);
        }
    }
}
