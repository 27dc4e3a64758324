//! The peers that sent bad data.

use std::collections::VecDeque;
use std::net::SocketAddr;

use super::Remote;

/// Past this many, the oldest ban is lifted.
pub(super) const MAX_BANS: usize = 4096;

#[derive(Default)]
pub(crate) struct Bans(VecDeque<Remote>);

impl Bans {
    /// Says whether the ban is new.
    pub fn add(&mut self, remote: Remote) -> bool {
        let is_new = !self.0.contains(&remote);
        self.0.extend(is_new.then_some(remote));
        if self.0.len() > MAX_BANS {
            self.0.pop_front();
        }
        is_new
    }

    /// A ban covers a host. On loopback, where many peers share one address, it covers one port.
    pub fn covers_address(&self, address: SocketAddr) -> bool {
        let on_host =
            |ban: &Remote| ban.address.ip() == address.ip() && !address.ip().is_loopback();
        self.iter()
            .any(|ban| ban.address == address || on_host(ban))
    }

    pub fn covers(&self, remote: &Remote) -> bool {
        self.covers_address(remote.address) || self.iter().any(|ban| ban.is_same_host(remote))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Remote> {
        self.0.iter()
    }
}
