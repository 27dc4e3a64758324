//! The nftables rules that let only declared, open links carry traffic.

use std::net::Ipv4Addr;

use super::routes::NOWHERE;
use super::routing::tunnels::{MARK, STEM};
use super::spec::Topology;
use super::{Interfaces, TUN_NAME};

/// Docker's resolver, which would name nodes by their `control` addresses and ask the outside.
const DOCKER_DNS: &str = "127.0.0.11";

/// Starts with every link closed. A closed link drops at the receiver, so senders see no error.
pub fn ruleset(interfaces: &Interfaces, topology: &Topology, api_port: u16) -> String {
    let Interfaces {
        control,
        lab,
        address,
        ..
    } = interfaces;
    let watchers = list(&topology.watchers);
    let peers = list(
        topology
            .peers
            .values()
            .map(|peer| &peer.address)
            .chain([address]),
    );
    let mut sealed = String::new();
    if let Some(control) = control {
        sealed = format!(
            r#"table inet secbed-control {{
                chain arrive {{
                    type filter hook prerouting priority -450;
                    iifname "{control}" ip saddr {{ {watchers} }} tcp dport {api_port} accept
                    iifname "{control}" drop
                }}
                chain input {{
                    type filter hook input priority 0;
                    iifname != "{control}" tcp dport {api_port} drop
                }}
                chain output {{
                    type filter hook output priority 0;
                    oifname "{control}" ip daddr {{ {watchers} }} tcp sport {api_port} accept
                    oifname "{control}" drop
                    ip daddr {DOCKER_DNS} drop
                }}
            }}"#
        );
    }
    // Nodes that forward IP send nothing but their tunnels on `lab`.
    let (carried, forwarded, marked) = match topology.routing {
        Some(_) => (
            format!("meta mark {MARK}"),
            format!(r#"iifname "{STEM}*" oifname "{STEM}*" accept"#),
            format!(
                r#"chain leave {{
                    type filter hook postrouting priority 0;
                    oifname "{STEM}*" meta mark set {MARK}
                }}"#
            ),
        ),
        None => Default::default(),
    };
    format!(
        r#"{sealed}
        table inet secbed {{
            set open {{ type ipv4_addr; }}
            chain arrive {{
                type filter hook prerouting priority -450;
                iifname "{lab}" ip saddr @open accept
                iifname "{lab}" drop
            }}
            chain forward {{
                type filter hook forward priority 0; policy drop;
                iifname "{lab}" oifname "{TUN_NAME}" accept
                iifname "{TUN_NAME}" oifname "{lab}" accept
                {forwarded}
            }}
            {marked}
            chain output {{
                type filter hook output priority 0;
                oifname "{lab}" ip daddr {{ {peers} }} {carried} accept
                oifname "{lab}" rt ip nexthop {NOWHERE} accept
                oifname "{lab}" drop
            }}
        }}
        "#
    )
}

pub fn set_open(peer: Ipv4Addr, open: bool) -> String {
    let verb = if open { "add" } else { "delete" };
    format!("{verb} element inet secbed open {{ {peer} }}\n")
}

fn list<'a>(addresses: impl IntoIterator<Item = &'a Ipv4Addr>) -> String {
    let texts: Vec<String> = addresses.into_iter().map(Ipv4Addr::to_string).collect();
    texts.join(", ")
}
