//! The controls: network coding without signatures, and peers that trust their neighbours.

use std::sync::Arc;
use std::time::Duration;

use secbed_torrent::{Defence, Signatures};
use secbed_torrent_crypto::{Check, Chunk, Findings, PublicKey, Verifier};
use secbed_torrent_protocol::swarm::{Host, Policy, Remote};

use crate::attack::Attack;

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

/// The policy of a peer that verifies all data, but lacks the defences against one attack.
pub fn open_to(attack: Attack) -> &'static dyn Policy {
    match attack {
        Attack::Stall | Attack::Drip => &Patient,
        Attack::Lie | Attack::Barter => &Generous,
        Attack::Replay => &Undiscerning,
        Attack::Return => &Forgetful,
    }
}

/// Waits for whatever is promised, and lets a neighbour hold upload slots for nothing.
struct Patient;

impl Policy for Patient {
    fn is_late(&self, _: Duration, _: Duration) -> bool {
        false
    }

    fn may_owe_more(&self, _: usize, _: f64) -> bool {
        true
    }

    fn price(&self, held: f64, given: f64) -> f64 {
        Generous.price(held, given)
    }
}

/// Serves each connection that asks, and first those that claim to be neediest.
struct Generous;

impl Policy for Generous {
    fn host(&self, remote: &Remote) -> Host {
        Forgetful.host(remote)
    }

    fn price(&self, _: f64, _: f64) -> f64 {
        1.0
    }
}

/// Accepts an offer without testing its rank.
struct Undiscerning;

impl Policy for Undiscerning {
    fn wants(&self, _: bool) -> bool {
        true
    }
}

/// Takes each peer ID for a new host.
struct Forgetful;

impl Policy for Forgetful {
    fn host(&self, remote: &Remote) -> Host {
        Host::Peer(remote.address.ip(), remote.peer_id)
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
