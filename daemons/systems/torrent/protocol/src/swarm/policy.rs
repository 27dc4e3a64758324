//! The judgements by which a peer protects itself from neighbours whose data may well be valid.

use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use super::Remote;

/// What each host is credited with before it has given anything, in pieces.
const ALLOWANCE: f64 = 2.0;

/// Who a ban, a probation or an account is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Host {
    /// Every peer at this address, or in this IPv6 /64.
    Network(IpAddr),
    /// The one peer at this address that goes by this ID.
    Peer(IpAddr, [u8; 20]),
}

impl Host {
    /// Nothing for loopback, where many peers share one address.
    pub(crate) fn of_address(ip: IpAddr) -> Option<Self> {
        Some(Self::Network(match ip {
            _ if ip.is_loopback() => return None,
            // A subscriber has at least a /64 of global addresses (RFC 6177), and may use any of them.
            IpAddr::V6(ip) if matches!(ip.segments(), [0x2000..0x4000, ..]) => {
                Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into()
            }
            _ => ip,
        }))
    }
}

/// Each method's own body is the defence. [`Wary`] keeps them all.
pub trait Policy: Send + Sync {
    /// Who answers for a connection. Ports and peer IDs cost nothing to change.
    fn host(&self, remote: &Remote) -> Host {
        remote.host()
    }

    /// Whether to stop counting on a chunk or block that has been owed for `waited`.
    fn is_late(&self, waited: Duration, patience: Duration) -> bool {
        waited > patience
    }

    /// Whether a host that owes this many chunks may promise another, having lately given `given`.
    /// Otherwise a stranger could promise a whole generation, and so turn all other senders away.
    fn may_owe_more(&self, owed: usize, given: f64) -> bool {
        (owed + 1) as f64 <= given + ALLOWANCE
    }

    /// Whether to accept an offer in a generation that is not yet provided for.
    fn wants(&self, is_innovative: bool) -> bool {
        is_innovative
    }

    /// What a host has lately cost, in seconds of upload slots, for each piece's worth of verified
    /// data that it gave. The cheapest are served first, whatever they say of their rank.
    fn price(&self, held: f64, given: f64) -> f64 {
        (held + 1.0) / (given + ALLOWANCE)
    }
}

/// The policy of every deployed peer.
pub struct Wary;

impl Policy for Wary {}
