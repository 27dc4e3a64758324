//! `init`: a new node's keys.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use secbed_dtn_agent::Agent;
use secbed_dtn_agent::keys::{KeyOptions, MAX_WINDOW, Scheme, window_for};
use secbed_dtn_crypto::MAX_BUCKET_BITS;
use secbed_dtn_protocol::NodeId;
use secbed_runtime::files::write_public;
use secbed_runtime::quantities;

use crate::options::choice;
use crate::trust::read_key;
use crate::{Disk, Folder, host};

const SCHEMES: &[(&str, Scheme)] = &[
    ("none", Scheme::None),
    ("rsa", Scheme::Rsa),
    ("puncturable", Scheme::Puncturable),
];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folder: Folder,
    /// The node's ID: a name for dtn://NAME/, or a number for ipn:NUMBER.0
    #[arg(long, value_parser = secbed_dtn_protocol::endpoint::parse_node)]
    node: NodeId,
    /// Write the public key here. Default: public.dtnkey in the state folder
    #[arg(long, value_name = "FILE")]
    public: Option<PathBuf>,
    /// How bundles for this node are encrypted: not at all, with RSA-2048, or with forward secrecy
    #[arg(long, value_parser = choice(SCHEMES), default_value = "puncturable")]
    scheme: Scheme,
    /// The length of an interval, n. `secbed-dtn size` works it out
    #[arg(long, value_parser = quantities::duration, default_value = "1h")]
    interval: Duration,
    /// How many intervals stay open, N. Default: enough for 7 days, or 1024 if that is fewer
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..=MAX_WINDOW))]
    window: Option<u64>,
    /// Choose N so that a bundle with this delay can still be read
    #[arg(long, value_parser = quantities::duration, conflicts_with = "window")]
    max_delay: Option<Duration>,
    /// Tags on each bundle. The second is for `puncture-sender`, and the third for `puncture-subject`
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=3), default_value = "1")]
    tags: u8,
    /// Splits each interval into 2^BITS buckets. 0 is the paper's plain form
    #[arg(long, value_name = "BITS", value_parser = clap::value_parser!(u8).range(0..=i64::from(MAX_BUCKET_BITS)), default_value = "8")]
    bucket_bits: u8,
}

/// Makes both the keys and the public key file, or neither, so that a failure can be tried again.
pub fn init(args: Args) -> anyhow::Result<()> {
    let is_windowed = args.scheme == Scheme::Puncturable;
    let window = args
        .max_delay
        .filter(|_| is_windowed)
        .map(|delay| window_for(delay, args.interval));
    let options = KeyOptions {
        scheme: args.scheme,
        interval: args.interval,
        window: window.transpose()?.or(args.window),
        tags: args.tags,
        bucket_bits: args.bucket_bits,
    };
    let state = &args.folder.dir;
    let public = args.public.unwrap_or_else(|| state.join("public.dtnkey"));
    let mut host = host(Disk::create(state)?, 0);
    check_replaceable(&public, &args.node)?;
    let file = Agent::create(&mut host, &args.node, &options)
        .with_context(|| format!("cannot make a node in {}", state.display()))?;
    write_public(&public, file.text.as_bytes()).inspect_err(|_| {
        let records = host.storage.records("").into_iter();
        let erasures: Vec<_> = records.map(|(name, _)| (name, None)).collect();
        let _ = host.storage.commit(&erasures);
        host.storage.sync();
    })
}

/// Only an earlier key of the same node is replaced.
fn check_replaceable(public: &Path, node: &NodeId) -> anyhow::Result<()> {
    ensure!(
        !public.exists() || read_key(public).is_ok_and(|file| file.node == *node),
        "{} exists and is no public key of {node}, so it is kept: choose another --public",
        public.display()
    );
    Ok(())
}
