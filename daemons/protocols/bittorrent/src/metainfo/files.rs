//! A torrent's list of files. Whoever made the torrent chose these paths, so none is trusted.

use crate::Malformed;
use crate::bencode::{self, Dictionary, Value, dictionary, require};

/// The most files in a torrent.
pub const MAX_FILES: usize = 200_000;
const MAX_DEPTH: usize = 64;
/// Linux's `NAME_MAX`.
const MAX_NAME: usize = 255;
/// 32 TiB, so that the sum of all lengths cannot overflow.
const MAX_LENGTH: u64 = 1 << 45;

/// One file of a torrent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// The names from the download folder down. They are bytes, as older torrents are not UTF-8.
    pub path: Vec<Vec<u8>>,
    /// Its size.
    pub length: u64,
    /// Zeros that align the next file (BEP 47), and that are not stored.
    pub padding: bool,
}

pub(super) fn parse(info: Dictionary) -> Result<Vec<File>, Malformed> {
    let name = info.bytes(prefer_utf8(info, "name.utf-8", "name"))?;
    check_name(name)?;
    if !info.has("files") {
        let length = info.number("length", MAX_LENGTH)?;
        return Ok(vec![File {
            path: vec![name.to_vec()],
            length,
            padding: false,
        }]);
    }
    let entries = info.list("files")?;
    require!(
        (1..=MAX_FILES).contains(&entries.len()),
        "it lists {} files, and must list from 1 to {MAX_FILES}",
        entries.len()
    );
    let files: Vec<File> = entries
        .iter()
        .map(|entry| parse_entry(name, entry))
        .collect::<Result<_, _>>()?;

    let mut paths: Vec<&[Vec<u8>]> = files
        .iter()
        .filter(|file| !file.padding)
        .map(|file| &file.path[..])
        .collect();
    paths.sort_unstable();
    for [first, second] in paths.array_windows() {
        require!(
            !second.starts_with(first),
            "the path {} is used twice, or for a file and a folder",
            show(&first.join(&b'/'))
        );
    }
    Ok(files)
}

pub(super) fn encode(files: &[File]) -> Vec<(&'static str, Value<'_>)> {
    fn string(name: &[u8]) -> Value<'_> {
        Value::Bytes(name.into())
    }
    let length = |file: &File| ("length", Value::Integer(file.length.cast_signed()));
    let contents = match files {
        [only] if only.path.len() == 1 => length(only),
        _ => {
            let entries = files.iter().map(|file| {
                let path = file.path[1..].iter().map(|name| string(name)).collect();
                dictionary([length(file), ("path", Value::List(path))])
            });
            ("files", Value::List(entries.collect()))
        }
    };
    vec![("name", string(&files[0].path[0])), contents]
}

fn parse_entry(name: &[u8], entry: &Value<'static>) -> Result<File, Malformed> {
    let entry = Dictionary::of(entry, "an item of files")?;
    let names = entry.list(prefer_utf8(entry, "path.utf-8", "path"))?;
    require!(
        (1..=MAX_DEPTH).contains(&names.len()),
        "a path is {} levels deep, and must be from 1 to {MAX_DEPTH}",
        names.len()
    );
    let mut path = vec![name.to_vec()];
    for name in names {
        let name = bencode::bytes(name, "an item of path")?;
        check_name(name)?;
        path.push(name.to_vec());
    }
    let padding = entry.bytes("attr").is_ok_and(|flags| flags.contains(&b'p'));
    Ok(File {
        path,
        length: entry.number("length", MAX_LENGTH)?,
        padding,
    })
}

fn prefer_utf8(entry: Dictionary, utf8: &'static str, plain: &'static str) -> &'static str {
    if entry.has(utf8) { utf8 } else { plain }
}

fn check_name(name: &[u8]) -> Result<(), Malformed> {
    require!(
        name.len() <= MAX_NAME,
        "a name has {} bytes, and the limit is {MAX_NAME}",
        name.len()
    );
    require!(
        name != b".." && !name.contains(&b'/'),
        "the name {} could escape the download folder",
        show(name)
    );
    require!(
        !matches!(name, b"" | b".") && !name.contains(&0),
        "{} is not a file name",
        show(name)
    );
    Ok(())
}

fn show(name: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(name))
}
