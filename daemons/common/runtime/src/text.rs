//! Files as people save them, read up to a limit.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};

/// The bytes of a file that has at most `limit`.
pub fn read_at_most(path: &Path, limit: usize) -> anyhow::Result<Vec<u8>> {
    let read = || drain(std::fs::File::open(path)?, limit);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Stops just past `limit`, so that a wrong path to a huge file fails at once.
pub fn drain(reader: impl Read, limit: usize) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= limit,
        "it is past the limit of {limit} bytes"
    );
    Ok(bytes)
}

/// UTF-8, or the UTF-16 that PowerShell's `>` writes, without its byte order mark.
pub fn decode(bytes: &[u8]) -> anyhow::Result<String> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(
        !malformed,
        "it is not {} text; save it as UTF-8",
        encoding.name()
    );
    Ok(text.into_owned())
}

/// As [`decode`], for a format that is ASCII outside its comments, which may be in any encoding.
pub fn decode_lossy(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The start of `text`, with nothing in it that a terminal or a log would obey.
pub fn printable(text: &str, max_characters: usize) -> String {
    let mut characters = text
        .chars()
        .map(|it| if it.is_control() { ' ' } else { it });
    let mut start: String = characters.by_ref().take(max_characters).collect();
    start.extend(characters.next().map(|_| '…'));
    start
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn text_reads_the_same_however_windows_saved_it() {
        for bytes in [
            &b"{}"[..],
            b"\xef\xbb\xbf{}",
            b"\xff\xfe{\0}\0",
            b"\xfe\xff\0{\0}",
        ] {
            assert_eq!(decode(bytes).unwrap(), "{}");
        }
        let latin1 = decode(b"caf\xe9").unwrap_err();
        assert_eq!(latin1.to_string(), "it is not UTF-8 text; save it as UTF-8");
    }
}
