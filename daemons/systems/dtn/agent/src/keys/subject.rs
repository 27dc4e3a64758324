//! A bundle's subject, which is the third of its tags (the paper's sections 3.1 and 4.2).
//!
//! A tag is needed before decryption, so it travels in the clear. It is therefore only a hash, and
//! the subject's text is encrypted in front of the message.

use std::str::FromStr;

use anyhow::ensure;
use secbed_dtn_protocol::{Digest, NodeId, digest};

/// From 1 to 255 bytes of text. Two subjects are the same only if their bytes are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject(String);

impl FromStr for Subject {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        ensure!(
            (1..=usize::from(u8::MAX)).contains(&text.len()),
            "a subject has 1 to 255 bytes"
        );
        Ok(Self(text.into()))
    }
}

impl Subject {
    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The subject that these bytes start with, if they name one, and the rest of them.
    pub fn split(bytes: &[u8]) -> Option<(Option<Self>, &[u8])> {
        let (length, rest) = bytes.split_first()?;
        let (text, rest) = rest.split_at_checked(usize::from(*length))?;
        Some((str::from_utf8(text).ok()?.parse().ok(), rest))
    }

    /// What [`Self::split`] takes apart.
    pub(crate) fn join(subject: Option<&Self>, rest: &[u8]) -> Vec<u8> {
        let text = subject.map_or("", Self::as_str).as_bytes();
        [&[text.len() as u8], text, rest].concat()
    }

    /// It covers the destination, so that bundles to different nodes do not show a common subject.
    pub(crate) fn tag(subject: Option<&Self>, destination: &NodeId) -> Digest {
        let (node, text) = (destination.to_string(), subject.map_or("", Self::as_str));
        digest(&[b"subject", node.as_bytes(), text.as_bytes()])
    }
}
