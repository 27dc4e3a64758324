//! Why a connection ended, and what the operator can do about it.

use std::net::SocketAddr;

use secbed_runtime::complain;
use secbed_torrent_protocol::Malformed;
use secbed_torrent_protocol::swarm::{MAX_FROM_HOST, MAX_PEERS, Reason};

use super::MAX_CONNECTIONS;
use super::connection::Mismatch;
use crate::inspect;

pub enum Ending {
    /// The state machine's decision.
    Refused(Reason),
    /// The socket's error, or what could not be read from it.
    Failed(anyhow::Error),
    NotReading,
    Crowded,
}

impl Ending {
    /// Peers come and go all the time, so one that cannot be reached matters only if `is_missed`.
    pub fn report(self, address: SocketAddr, is_missed: bool) {
        let Some((cause, why)) = self.explain(is_missed) else {
            return match self {
                Self::Refused(reason) => tracing::debug!(%address, "closed: {reason}"),
                Self::Failed(error) => tracing::debug!(%address, "closed: {error:#}"),
                Self::NotReading | Self::Crowded => {}
            };
        };
        if cause == UNREACHABLE {
            return complain(
                cause,
                format_args!("cannot reach {address}, and will keep trying: {why}"),
            );
        }
        complain(cause, format_args!("refused {address}: {why}"));
        inspect::refused(address, &why);
    }

    fn explain(&self, is_missed: bool) -> Option<(&'static str, String)> {
        Some(match self {
            Self::Refused(Reason::Violation(fault)) => violation(fault),
            Self::Refused(Reason::Banned) => (
                "banned_peer_refused",
                "it is banned for sending bad data, until this peer restarts".into(),
            ),
            Self::Refused(Reason::Silent) => (
                "peer_silent",
                "it was silent for too long, or did not send what it owed; check the link to it".into(),
            ),
            Self::Refused(Reason::Full) => (
                "too_many_peers",
                format!(
                    "the limit is {MAX_PEERS} neighbours, and {MAX_FROM_HOST} from one host; it can come back when one has left"
                ),
            ),
            Self::Refused(Reason::Itself | Reason::Duplicate | Reason::BothSeeds) => return None,
            Self::Crowded => (
                "too_many_connections",
                format!("{MAX_CONNECTIONS} connections are open; if few are neighbours, look for a flood"),
            ),
            Self::NotReading => (
                "peer_not_reading",
                "it does not read what it is sent; check the link to it".into(),
            ),
            Self::Failed(error) => match (error.downcast_ref(), error.downcast_ref()) {
                (Some(Mismatch::Torrent(infohash)), _) => (
                    "wrong_infohash",
                    format!(
                        "it has another torrent, with the infohash {}; give both the same torrent file, as each `create` makes a new one",
                        hex::encode(infohash)
                    ),
                ),
                (Some(Mismatch::Protocol), _) => (
                    "bad_handshake",
                    "it sent no plain BitTorrent handshake; a client that insists on encryption must be set to allow plain connections".into(),
                ),
                (_, Some(fault)) => violation(fault),
                _ if is_missed => (
                    UNREACHABLE,
                    format!("{error:#}; check that it runs with --listen, and its firewall"),
                ),
                _ => return None,
            },
        })
    }
}

const UNREACHABLE: &str = "peer_unreachable";

fn violation(fault: &Malformed) -> (&'static str, String) {
    let why = format!("it broke the protocol: {fault}; its client is faulty or hostile");
    ("protocol_violation", why)
}
