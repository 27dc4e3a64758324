//! The peers that sent bad data.

use std::collections::VecDeque;
use std::net::SocketAddr;

use super::{Host, Remote};

/// Past this many, the oldest ban is lifted.
pub(super) const MAX_BANS: usize = 4096;

#[derive(Default)]
pub(crate) struct Bans(VecDeque<(Remote, Host)>);

impl Bans {
    /// Bans `host` for what `remote` sent, and says whether the ban is new.
    pub fn add(&mut self, remote: Remote, host: Host) -> bool {
        let is_new = !self.0.contains(&(remote, host));
        self.0.extend(is_new.then_some((remote, host)));
        if self.0.len() > MAX_BANS {
            self.0.pop_front();
        }
        is_new
    }

    /// A ban covers a host. On loopback, where many peers share one address, it covers one port.
    pub fn covers_address(&self, address: SocketAddr) -> bool {
        let network = Host::of_address(address.ip());
        (self.0.iter()).any(|&(remote, host)| remote.address == address || Some(host) == network)
    }

    pub fn covers(&self, remote: &Remote) -> bool {
        let peer = Host::Peer(remote.address.ip(), remote.peer_id);
        self.covers_address(remote.address) || self.0.iter().any(|&(_, host)| host == peer)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Remote> {
        self.0.iter().map(|(remote, _)| remote)
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::{Bans, MAX_BANS, Remote};

    fn remote(address: &str, name: u8) -> Remote {
        Remote {
            address: address.parse().unwrap(),
            peer_id: [name; 20],
            dialled: false,
        }
    }

    #[test]
    fn a_ban_covers_what_its_host_can_change_for_free() {
        for (banned, comes, name, is_covered) in [
            ("192.0.2.1:1", "192.0.2.1:2", 2, true),
            ("192.0.2.1:1", "192.0.2.2:1", 1, false),
            ("[2001:db8::1]:1", "[2001:db8::ffff:0:0:2]:2", 2, true),
            ("[2001:db8::1]:1", "[2001:db8:0:1::1]:1", 1, false),
            ("[fd00::1]:1", "[fd00::2]:1", 1, false),
            ("127.0.0.1:1", "127.0.0.1:1", 2, true),
            ("127.0.0.1:1", "127.0.0.1:2", 1, true),
            ("127.0.0.1:1", "127.0.0.1:2", 2, false),
        ] {
            let (mut bans, banned) = (Bans::default(), remote(banned, 1));
            assert!(bans.add(banned, banned.host()));
            assert!(!bans.add(banned, banned.host()));
            assert_eq!(bans.covers(&remote(comes, name)), is_covered, "{comes}");
        }
    }

    #[test]
    fn the_oldest_ban_is_lifted_only_past_the_limit() {
        let nth = |n: usize| remote(&format!("{}:1", Ipv4Addr::from(0xc612_0000 + n as u32)), 1);
        let mut bans = Bans::default();
        (0..MAX_BANS).for_each(|n| assert!(bans.add(nth(n), nth(n).host())));
        assert!(bans.covers(&nth(0)));
        bans.add(nth(MAX_BANS), nth(MAX_BANS).host());
        assert!(!bans.covers(&nth(0)) && bans.covers(&nth(1)));
        assert_eq!(bans.iter().count(), MAX_BANS);
    }
}
