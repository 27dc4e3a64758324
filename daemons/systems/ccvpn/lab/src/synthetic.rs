//! Objects for loads. `PREFIX/synthetic/SIZE/ID` has SIZE bytes that repeat its own name, so a
//! producer needs no storage for it and a consumer can check it.

use secbed_ccvpn::files::folder::Folder;
use secbed_ccvpn::files::producer::{Content, Refusal, Source};
use secbed_ccvpn_protocol::{ContentFields, Format};

const SYNTHETIC: &[u8] = b"synthetic";

/// The names of synthetic objects of one size from one producer.
pub struct Synthetic {
    format: Format,
    stem: Vec<u8>,
    series: u32,
}

/// Publishes synthetic objects beside a folder's files.
pub struct SyntheticSource(pub Folder);

impl Source for SyntheticSource {
    fn content<'a>(
        &self,
        format: Format,
        name: &'a [u8],
        path: &[u8],
    ) -> Result<Content<'a>, Refusal> {
        let Some(size) = synthetic_size(format, path) else {
            return self.0.content(format, name, path);
        };
        let fields = ContentFields {
            name,
            ..ContentFields::default()
        };
        let payload = synthetic_payload(name, size);
        Ok(Content { fields, payload })
    }
}

impl Synthetic {
    /// Each call starts a series of names that no cache has seen.
    pub fn new(format: Format, prefix: &str, size: usize) -> anyhow::Result<Self> {
        let mut stem = format.name(prefix).map_err(anyhow::Error::msg)?;
        format.put_segment(&mut stem, SYNTHETIC);
        format.put_segment(&mut stem, size.to_string().as_bytes());
        Ok(Self {
            format,
            stem,
            series: rand::random(),
        })
    }

    pub fn name(&self, number: u64) -> Vec<u8> {
        let mut name = self.stem.clone();
        let id = u64::from(self.series) << 32 | number;
        self.format.put_segment(&mut name, &id.to_be_bytes());
        name
    }
}

fn synthetic_payload(name: &[u8], size: usize) -> Vec<u8> {
    let mut payload = name.repeat(size.div_ceil(name.len()));
    payload.truncate(size);
    payload
}

pub fn is_synthetic(payload: &[u8], name: &[u8], size: usize) -> bool {
    let (first, rest) = payload.split_at(name.len().min(payload.len()));
    payload.len() == size && name.starts_with(first) && payload.starts_with(rest)
}

fn synthetic_size(format: Format, name: &[u8]) -> Option<usize> {
    let (SYNTHETIC, false, rest) = format.split_segment(name)? else {
        return None;
    };
    let (size, false, rest) = format.split_segment(rest)? else {
        return None;
    };
    let (_, false, []) = format.split_segment(rest)? else {
        return None;
    };
    Some(str::from_utf8(size).ok()?.parse::<u32>().ok()?.min(1 << 16) as usize)
}
