//! The gateway's configuration as it is written.
// The fields are the file's keys, which docs/reference/ccvpn.md explains.
#![allow(missing_docs)]

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, ensure};
use serde::Deserialize;

use crate::admission::TermsSection;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub version: u32,
    pub protocol: Option<String>,
    pub private_key: Option<PathBuf>,
    pub workers: Option<usize>,
    pub padding: Option<PaddingSection>,
    pub inside: Option<InsideSection>,
    #[serde(default)]
    pub tunnel: Vec<TunnelSection>,
    pub serve: Option<ServeSection>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = r#"padding is "off", "buckets" or { interest = BYTES, content = BYTES }"#
)]
pub enum PaddingSection {
    Named(String),
    Fixed { interest: u16, content: u16 },
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InsideSection {
    #[serde(default)]
    pub listen: Vec<String>,
    pub from: Option<Vec<IpAddr>>,
    pub register: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TunnelSection {
    pub prefixes: Vec<String>,
    pub gateway: String,
    pub via: String,
    #[serde(default)]
    pub mode: Mode,
    pub public_key: Option<String>,
    pub shared_key: Option<PathBuf>,
    pub wallet: Option<PathBuf>,
    pub show: Option<TermsSection>,
    pub cover: Option<bool>,
    pub rekey_seconds: Option<f64>,
    pub keepalive_seconds: Option<f64>,
}

#[derive(Clone, Copy, Default, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    #[default]
    Handshake,
    PublicKey,
    SharedKey,
    Credential,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServeSection {
    pub name: String,
    #[serde(default)]
    pub listen: Vec<String>,
    pub register: Option<String>,
    pub routes: BTreeMap<String, String>,
    pub allow: Option<Vec<String>>,
    #[serde(default)]
    pub allow_anyone: bool,
    pub shared_keys: Option<Vec<PathBuf>>,
    pub admit: Option<TermsSection>,
    pub puzzle_bits: Option<u8>,
    pub puzzle_free_rate: Option<u32>,
}

impl File {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = std::fs::read_to_string(path)?;
        // Before any parsing, whose errors quote values.
        let is_secret =
            |line: &str| line.contains("ccvpn1-private:") || line.contains("ccvpn1-shared:");
        if let Some(before) = text.lines().position(is_secret) {
            bail!(
                "line {}: it holds a secret key; name the key's file instead",
                before + 1
            );
        }
        // A later version's keys would be called unknown before its number is seen.
        if let Ok(Versioned { version }) = toml::from_str(&text) {
            check_version(version)?;
        }
        // The parser's own message would quote the line, and with it a key pasted there.
        toml::from_str(&text).map_err(|error: toml::de::Error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            anyhow!("line {line}: {}", error.message())
        })
    }
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

pub(super) fn check_version(version: u32) -> anyhow::Result<()> {
    ensure!(version == 1, "this gateway reads version 1, not {version}");
    Ok(())
}
