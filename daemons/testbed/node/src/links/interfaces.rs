//! Tells `lab` from `control` by address, since their names swap between starts.

use std::net::Ipv4Addr;

use anyhow::Context;
use nix::ifaddrs::{InterfaceAddress, getifaddrs};
use serde::Serialize;

#[derive(Clone, Serialize)]
pub struct Interfaces {
    /// A block's node has none.
    pub control: Option<String>,
    pub lab: String,
    /// On `lab`, as is `mac`.
    pub address: Ipv4Addr,
    pub mac: String,
    pub prefix_length: u32,
}

impl Interfaces {
    pub fn find(control_address: Option<Ipv4Addr>) -> anyhow::Result<Self> {
        let all: Vec<InterfaceAddress> = getifaddrs()?.collect();
        let find = |wanted: &dyn Fn(Ipv4Addr) -> bool| {
            all.iter().find_map(|interface| {
                let address = interface.address?.as_sockaddr_in()?.ip();
                wanted(address).then(|| (interface.interface_name.clone(), address))
            })
        };
        let control = control_address.map(|wanted| {
            let found = find(&|address| address == wanted).map(|(name, _)| name);
            found.with_context(|| format!("no interface has the address {wanted}"))
        });
        let control = control.transpose()?;
        let (lab, address) = find(&|it| Some(it) != control_address && !it.is_loopback())
            .context("the node has no interface on lab")?;
        let mac = (all
            .iter()
            .filter(|interface| interface.interface_name == lab))
        .find_map(|interface| Some(interface.address?.as_link_addr()?.to_string()))
        .context("the interface on lab has no hardware address")?;
        let prefix_length = (all
            .iter()
            .filter(|interface| interface.interface_name == lab))
        .find_map(|interface| Some(interface.netmask?.as_sockaddr_in()?.ip()))
        .map_or(32, |mask| mask.to_bits().count_ones());
        Ok(Self {
            control,
            lab,
            address,
            mac,
            prefix_length,
        })
    }
}
