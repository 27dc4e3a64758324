//! A node's own keys, and the public keys of others.

mod ahead;
mod key_file;
mod own;
mod pairing;
mod quota;
mod ring;
mod schedule;
mod subject;

pub(crate) use ahead::{Unwrap, Unwrapped};
pub use key_file::{KeyFile, key_id};
pub(crate) use own::KEY_RECORDS;
pub use own::{KeyOptions, Keys, Scheme, key_parts};
pub use pairing::Pairing;
pub(crate) use quota::Quota;
pub use ring::{Keyring, MAX_KEYS};
pub use schedule::{MAX_WINDOW, Window, window_for};
pub use subject::Subject;

use anyhow::Context;
use openssl::error::ErrorStack;
use openssl::md::Md;
use openssl::pkey_ctx::PkeyCtxRef;
use openssl::rsa::Padding;
use secbed_dtn_crypto::{Label, Shape};
use secbed_dtn_protocol::endpoint::node_of;
use secbed_dtn_protocol::{Header, NodeId};

/// With two tags, the second names the source's node.
const SENDER_TAG: usize = 1;
/// With three, the third is that of the [`Subject`], and follows the ciphertext in the wrapped key.
const SUBJECT_TAG: usize = 2;

/// Whether bundles for such a key have a subject's tag, and its text in front of their message.
pub fn has_subjects(shape: Shape) -> bool {
    shape.tags() > SUBJECT_TAG
}

fn sender_tag(node: &NodeId) -> Vec<u8> {
    node.to_string().into_bytes()
}

/// Calls `then` with the label that a bundle's key is wrapped under, and with its ciphertext.
pub fn labelled<T>(
    shape: Shape,
    header: &Header,
    (interval, wrapped): (u64, &[u8]),
    then: impl FnOnce(Label, &[u8]) -> T,
) -> T {
    let (ciphertext, subject) = split_wrapped(shape, wrapped);
    with_label(shape, header, interval, subject, |label| {
        then(label, ciphertext)
    })
}

/// The ciphertext and the subject's tag.
fn split_wrapped(shape: Shape, wrapped: &[u8]) -> (&[u8], &[u8]) {
    let parts = wrapped.split_at_checked(shape.ciphertext_len());
    (parts.filter(|_| has_subjects(shape))).unwrap_or((wrapped, &[]))
}

fn with_label<T>(
    shape: Shape,
    header: &Header,
    interval: u64,
    subject: &[u8],
    then: impl FnOnce(Label) -> T,
) -> T {
    let sender = node_of(&header.source).map(|node| sender_tag(&node));
    let (own, sender) = (header.tag(), sender.unwrap_or_default());
    let tags = [&own[..], &sender, subject];
    let tags = tags.get(..shape.tags()).unwrap_or(&tags);
    then(Label { interval, tags })
}

fn use_oaep<T>(context: &mut PkeyCtxRef<T>) -> Result<(), ErrorStack> {
    context.set_rsa_padding(Padding::PKCS1_OAEP)?;
    context.set_rsa_oaep_md(Md::sha256())
}

fn node_named(name: &str) -> anyhow::Result<NodeId> {
    secbed_dtn_protocol::endpoint::parse_node(name).context("the key names no node")
}
