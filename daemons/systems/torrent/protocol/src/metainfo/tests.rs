use proptest::prelude::{ProptestConfig, any, proptest};
use proptest::test_runner::RngSeed;
use sha1::{Digest, Sha1};
use sha2::Sha256;

use super::{BLOCK, Kind, Metainfo};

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
    assert_eq!(torrent.trackers, [["one", "two"]]);
    assert_eq!((torrent.piece_size(0), torrent.piece_size(1)), (5, 0));
}

#[test]
fn hostile_torrents_are_refused_with_the_cause() {
    let nested = format!("1:a{}{}", "l".repeat(100_000), "e".repeat(100_000));
    for (contents, cause) in [
        (folder(&[&"1:a".repeat(2048)]), "4096 bytes"),
        (folder(&["i1e"]), "not a string"),
        (folder(&[]), "no files"),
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
}

#[test]
fn bencoding_need_not_be_canonical() {
    let info = format!(
        "d6:pieces20:{}04:name1:a4:name1:b12:piece lengthi016384e6:lengthi5e1:xi-0e1:yi{}ee",
        "h".repeat(20),
        "9".repeat(50)
    );
    let torrent = Metainfo::parse(format!("d4:info{info}1:ai1ee").as_bytes()).unwrap();
    assert_eq!(torrent.infohash[..], Sha1::digest(info)[..]);
    assert_eq!(torrent.info.files[0].path, [b"a"]);
}

fn paths(contents: &str) -> Vec<String> {
    let files = parse(contents).unwrap().info.files;
    let paths = files.iter().map(|file| file.path.join(&b'/'));
    paths.map(|path| String::from_utf8(path).unwrap()).collect()
}

#[test]
fn every_file_gets_a_safe_path_of_its_own() {
    let long = format!("260:{}.txt", "é".repeat(128));
    let shortened = format!("d/{}.txt", "é".repeat(120));
    for (listed, expected) in [
        (&["1:a2:..2:..1:b", "4:../b"][..], &["d/a/b", "d/..b"][..]),
        (
            &["0:", "2:a\0", "1:.", "3:/.."],
            &["d/_", "d/a", "d/_.1", "d/_.2"],
        ),
        (
            &["3:a.x", "3:a.x", "5:a.1.x"],
            &["d/a.x", "d/a.1.x", "d/a.1.1.x"],
        ),
        (&["1:a", "1:a1:b"], &["d/a.1", "d/a/b"]),
        (&["3:a\\\n", "1:A", "1:a"], &["d/a\\\n", "d/A", "d/a"]),
        (&[&long], &[&shortened]),
    ] {
        assert_eq!(paths(&folder(listed)), expected);
    }
    assert_eq!(paths("6:lengthi1e4:name4:/etc"), ["etc"]);
    assert_eq!(paths("6:lengthi1e4:name2:..")[0].len(), 40);
    let state = format!("6:lengthi1e4:name48:.secbed-{}", "0".repeat(40));
    assert!(paths(&state)[0].starts_with("_secbed-"));
    let longest = format!("255:{}", "n".repeat(255));
    let twins = paths(&folder(&[&longest[..]; 3]));
    assert!(twins.iter().all(|path| path.len() == 257) && twins[1] != twins[2]);
}

#[test]
fn a_link_leads_to_something_in_the_torrent_or_is_left_out() {
    for (target, expected) in [
        ("1:s1:a", "s/a"),
        ("1:s", "s"),
        ("1:a", "s/a"),
        ("2:..2:..1:s", "s"),
        ("2:..3:etc", ""),
        ("4:/etc", ""),
        ("2:..", ""),
    ] {
        let link = format!("d4:attr1:l4:pathl1:s1:le12:symlink pathl{target}ee");
        let torrent = parse(&format!(
            "5:filesl{link}d6:lengthi1e4:pathl1:s1:aeee4:name1:d"
        ))
        .unwrap();
        let Kind::Link(names) = &torrent.info.files[0].kind else {
            panic!("{target} is no link");
        };
        assert_eq!(names.join(&b'/'), expected.as_bytes());
        assert_eq!(torrent.warnings.len(), usize::from(expected.is_empty()));
    }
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
        with_version(1).unwrap().warnings,
        ["its coding key is of no use: 'group' is missing"]
    );
}

fn has_hash(torrent: &Metainfo, file: &[u8], piece: usize) -> bool {
    let read = |start: u64, buffer: &mut [u8]| {
        buffer.copy_from_slice(&file[start as usize..][..buffer.len()]);
        Ok::<_, ()>(())
    };
    torrent.check(piece, read).unwrap()
}

#[test]
fn every_part_of_a_piece_counts_in_its_hash() {
    // Each piece is longer than the buffer that it is hashed through.
    let size = 17 * BLOCK;
    let file = Vec::from_iter((0..2 * size).map(|at| (at % 251) as u8));
    let head = format!(
        "d4:infod6:lengthi{}e4:name1:a12:piece lengthi{size}e6:pieces40:",
        2 * size
    );
    let [first, second] = [0, size].map(|at| Sha1::digest(&file[at..][..size]));
    let torrent = Metainfo::parse(&[head.as_bytes(), &first, &second, b"ee"].concat()).unwrap();
    for at in [size, 2 * size - 1] {
        let mut spoilt = file.clone();
        spoilt[at] ^= 1;
        assert!(has_hash(&torrent, &spoilt, 0) && has_hash(&torrent, &file, 1));
        assert!(!has_hash(&torrent, &spoilt, 1));
    }
}

#[test]
fn a_v2_piece_must_lead_to_its_files_root() {
    let mut file = [vec![1; BLOCK], vec![2; BLOCK]].concat();
    let layer = [0, BLOCK]
        .map(|at| Sha256::digest(&file[at..][..BLOCK]))
        .concat();
    let root = Sha256::digest(&layer);
    let parse = |layer: &[u8]| {
        let head = b"d4:infod9:file treed1:ad0:d6:lengthi32768e11:pieces root32:";
        let middle = b"eee12:meta versioni2e4:name1:a12:piece lengthi16384ee12:piece layersd32:";
        Metainfo::parse(&[head, &root[..], middle, &root, b"64:", layer, b"ee"].concat())
    };
    assert!(parse(&[0; 64]).is_err());
    let torrent = parse(&layer).unwrap();
    file[BLOCK] ^= 1;
    assert!(has_hash(&torrent, &file, 0) && !has_hash(&torrent, &file, 1));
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
