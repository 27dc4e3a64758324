//! A node's own keys, and the public keys of others.

mod ahead;
mod key_file;
mod own;
mod pairing;
mod quota;
mod ring;
mod schedule;

pub(crate) use ahead::{Unwrap, Unwrapped};
pub use key_file::{KeyFile, key_id};
pub(crate) use own::KEY_RECORDS;
pub use own::{KeyOptions, Keys, Scheme, key_parts};
pub use pairing::Pairing;
pub(crate) use quota::Quota;
pub use ring::{Keyring, MAX_KEYS};
pub use schedule::{MAX_WINDOW, Window, window_for};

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

fn sender_tag(node: &NodeId) -> Vec<u8> {
    node.to_string().into_bytes()
}

/// Calls `then` with the label that a bundle's key is wrapped under.
pub fn labelled<T>(
    shape: Shape,
    header: &Header,
    interval: u64,
    then: impl FnOnce(Label) -> T,
) -> T {
    let sender = node_of(&header.source).map(|node| sender_tag(&node));
    let (own, sender) = (header.tag(), sender.unwrap_or_default());
    let tags = [&own[..], &sender];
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
