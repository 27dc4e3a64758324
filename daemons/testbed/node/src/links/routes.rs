//! The `ip` commands that give links their MTU and lead them through the delay line.

use std::net::Ipv4Addr;

use super::routing::tunnels;
use super::spec::{Topology, Way};
use super::{Interfaces, TUN_NAME};

/// The gateway to nodes that are no peers. Their packets are lost with no error, and without an ARP
/// request that would reach every node.
pub const NOWHERE: &str = "169.254.0.1";
const TO_LINE: u32 = 101;
const FROM_LINE: u32 = 102;
const LARGEST_MTU: u16 = 9000 + tunnels::HEADERS;
/// Packets that may wait for the delay line's thread: 120 ms at 1 Gbit/s.
const TUN_QUEUE: u32 = 10_000;

pub fn install(interfaces: &Interfaces, topology: &Topology, has_line: bool) -> String {
    let Interfaces {
        lab,
        address,
        prefix_length,
        ..
    } = interfaces;
    let network = *address & Ipv4Addr::from(!u32::MAX.unbounded_shr(*prefix_length));
    // A bridge drops a frame for its own sender, and would flood one for nobody. A macvlan is the reverse.
    let nobody = match interfaces.control {
        Some(_) => &interfaces.mac,
        None => "02:ff:00:00:00:00",
    };
    let mut script = format!(
        "neighbour replace {NOWHERE} lladdr {nobody} dev {lab} nud permanent\n\
         route replace {network}/{prefix_length} via {NOWHERE} dev {lab} onlink src {address}\n"
    );
    if topology.limited {
        // Otherwise TCP hands the queue 64 KB at a time, and one drop takes all of it.
        script += &format!("link set dev {lab} gso_max_segs 1\n");
    }
    if has_line {
        // Packets for this node must meet the rules of the line before the local table.
        script += &format!(
            "link set dev {TUN_NAME} mtu {LARGEST_MTU} txqueuelen {TUN_QUEUE} up\n\
             rule add pref 100 lookup local\n\
             rule del pref 0\n\
             rule add pref 110 iif {TUN_NAME} lookup {FROM_LINE}\n\
             route add default dev {TUN_NAME} table {TO_LINE}\n\
             route add default dev {lab} mtu lock {LARGEST_MTU} table {FROM_LINE}\n"
        );
    }
    for peer in topology.peers.values() {
        // Permanent entries cost the first packet no ARP, and the host's table no room.
        let (address, mac) = (peer.address, &peer.mac);
        script += &format!("neighbour replace {address} lladdr {mac} dev {lab} nud permanent\n");
        if peer
            .directions
            .get(&Way::Incoming)
            .is_some_and(|way| way.line.is_some())
        {
            script += &format!("rule add pref 10 from {address} iif {lab} lookup {TO_LINE}\n");
        }
    }
    script
}

pub fn set_route(interfaces: &Interfaces, peer: Ipv4Addr, through_line: bool, mtu: u16) -> String {
    let device = if through_line {
        TUN_NAME
    } else {
        &interfaces.lab
    };
    let source = interfaces.address;
    // Locked, or the tunnel between two machines would lower it to what fits their network.
    format!("route replace {peer}/32 dev {device} src {source} mtu lock {mtu}\n")
}
