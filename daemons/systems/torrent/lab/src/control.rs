//! The control of the pollution experiment: network coding without signatures.

use std::sync::Arc;

use secbed_torrent::{Defence, Signatures};
use secbed_torrent_crypto::{Check, Chunk, Findings, PublicKey, Verifier};

/// Passes every chunk, so one polluter ruins each generation that it contributes to.
pub struct Undefended;

impl Check for Undefended {
    fn examine(&self, _: &[(u64, Chunk)]) -> Findings {
        Findings::default()
    }
}

impl Defence for Undefended {
    fn verifier(&self, _: Arc<PublicKey>) -> Verifier {
        Verifier::with_check(Self)
    }

    fn passed(&self) -> &'static str {
        "not checked: signatures are off, so a spoilt chunk passes too"
    }

    /// Fetching the generation again is all that a peer without signatures can do.
    fn on_ruined(&self) -> anyhow::Result<()> {
        Ok(())
    }
}

/// The values of the roles' option `coding`.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Coding {
    /// Coded chunks, each verified
    Secure,
    /// Coded chunks that nobody verifies: one bad peer ruins the download
    Unsigned,
    /// Plain pieces only
    Off,
}

impl Coding {
    /// What a session that codes in this way is given.
    pub fn defence(self) -> Option<Arc<dyn Defence>> {
        match self {
            Self::Secure => Some(Arc::new(Signatures)),
            Self::Unsigned => Some(Arc::new(Undefended)),
            Self::Off => None,
        }
    }
}
