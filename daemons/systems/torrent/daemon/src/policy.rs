//! The two decisions that a session leaves to its caller: how to judge chunks, and how to upload.

use std::sync::Arc;

use anyhow::bail;
use secbed_torrent_crypto::{Kernel, PublicKey, Verifier};
use secbed_torrent_protocol::swarm::Outcome;

/// What protects a coded download from polluted chunks.
pub trait Defence: Send + Sync {
    /// The verifier that every chunk must pass before it is stored, recoded or decoded.
    fn verifier(&self, key: Arc<PublicKey>) -> Verifier;

    /// What is known of a chunk that the verifier has passed, in words for the console.
    fn passed(&self) -> &'static str;

    /// Called once a generation has decoded to pieces with the wrong hash. An error ends the
    /// session. Otherwise the generation is fetched again.
    fn on_ruined(&self) -> anyhow::Result<()>;
}

/// Checks the homomorphic signature of every chunk.
pub struct Signatures;

impl Defence for Signatures {
    fn verifier(&self, key: Arc<PublicKey>) -> Verifier {
        Verifier::new(key, Kernel::best())
    }

    fn passed(&self) -> &'static str {
        "good signature: it is the mixture of the publisher's blocks that it names"
    }

    /// No peer can cause this, so fetching the generation again would end in the same way.
    fn on_ruined(&self) -> anyhow::Result<()> {
        bail!(
            "verified chunks decoded to pieces with the wrong hash, so the torrent's publisher or this disk is at fault; \
             --coding off fetches plain pieces"
        )
    }
}

/// Stands between the disk and the swarm, and so decides what neighbours are sent.
pub trait Uploader: Send + Sync {
    /// How many chunks to offer a neighbour at a time.
    fn burst(&self) -> usize;

    /// What the swarm is told of a finished job, such as a block that was read for a neighbour.
    fn prepare(&mut self, outcome: Outcome) -> Outcome;

    /// What the console should say of the data that it sends.
    fn remark(&self) -> Option<&'static str> {
        None
    }
}

/// Sends what is on the disk.
pub struct Honest;

impl Uploader for Honest {
    fn burst(&self) -> usize {
        1
    }

    fn prepare(&mut self, outcome: Outcome) -> Outcome {
        outcome
    }
}
