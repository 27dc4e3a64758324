//! What the conductor says about links. Times are in seconds, rates in bit/s and sizes in bytes.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use serde::{Deserialize, Deserializer};

use super::contacts::{Cap, Contact};

#[derive(Deserialize)]
pub struct Topology {
    /// Every node's name and address on `lab`. A block's node gets them only if it routes.
    pub hosts: BTreeMap<String, Ipv4Addr>,
    /// The addresses on `control` that may call the node.
    pub watchers: Vec<Ipv4Addr>,
    pub peers: BTreeMap<String, Peer>,
    /// Whether a rate applies to what this node sends, at any time in the run.
    pub limited: bool,
    /// The settings to start with. A direction that is never set stays closed.
    pub settings: Change,
    /// `None` unless nodes forward IP.
    pub routing: Option<Routing>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Routing {
    ShortestPath {
        convergence: f64,
        /// Of every direction in the network that has any, after its source and target.
        contacts: Vec<(String, String, Vec<Contact>)>,
    },
    Babel {
        hello: f64,
        /// Of the direction from each peer.
        costs: BTreeMap<Ipv4Addr, u16>,
    },
}

/// Any direction's source, target and cost. One that is down has no cost.
pub type LinkState = (String, String, Option<u64>);

#[derive(Deserialize)]
pub struct Peer {
    pub address: Ipv4Addr,
    pub mac: String,
    pub directions: BTreeMap<Way, Direction>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[serde(rename_all = "lowercase")]
pub enum Way {
    Outgoing,
    Incoming,
}

/// What stays the same about one direction of a link for the whole run.
#[derive(Deserialize)]
pub struct Direction {
    /// The seed of its loss and jitter, if this end runs its delay line.
    pub line: Option<u64>,
    pub contacts: Vec<Contact>,
    #[serde(default)]
    pub caps: Vec<Cap>,
    /// The times at which it can deliver a packet, if they set its rate.
    pub trace: Option<Vec<f64>>,
}

/// What the timeline can change about one direction.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub struct Shape {
    pub rate: Option<f64>,
    pub queue: u64,
    pub delay: f64,
    pub jitter: f64,
    pub loss: f64,
    /// Replaces `loss`.
    pub bursts: Option<Bursts>,
    pub reorder: f64,
    pub reorder_delay: f64,
    pub duplicate: f64,
    pub corrupt: f64,
    pub traced: bool,
    pub mtu: u16,
    pub up: bool,
}

/// A Gilbert-Elliott model: the chances of entering and leaving the bad state, and each state's loss.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub struct Bursts {
    pub p: f64,
    pub r: f64,
    pub bad: f64,
    pub good: f64,
}

#[derive(Deserialize)]
pub struct Change {
    /// Left out if it stays as it is, and null if it is unlimited.
    #[serde(default, deserialize_with = "present")]
    pub uplink: Option<Option<f64>>,
    pub shapes: Vec<(String, Way, Shape)>,
    #[serde(default)]
    pub link_states: Vec<LinkState>,
}

fn present<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Option<f64>>, D::Error> {
    Option::deserialize(value).map(Some)
}

#[derive(Deserialize)]
pub struct Schedule {
    /// The Unix time at which a timeline begins. Contacts count from it, and loss patterns restart.
    pub epoch: Option<f64>,
    pub changes: Vec<Scheduled>,
}

#[derive(Deserialize)]
pub struct Scheduled {
    pub event: u32,
    /// Unix time.
    pub due: f64,
    #[serde(flatten)]
    pub change: Change,
}
