//! Links, shaped on IP packets below the role's programs.
//!
//! A packet meets its rate and queue at the sender (`queues`), the adjacency rule at the receiver
//! (`firewall`), and delay, jitter and loss at whichever end the conductor chose (`line`).
//! Nodes may also forward packets from link to link (`routing`).

mod contacts;
mod firewall;
mod impairments;
mod interfaces;
mod line;
mod queues;
mod routes;
mod routing;
mod scheduler;
mod spec;
mod state;
mod tool;
mod trace;
mod tun;

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, mpsc};

use anyhow::{Context, anyhow};
use secbed_runtime::lock;
use serde::Serialize;

pub use self::interfaces::Interfaces;
use self::line::{Line, LineCounters};
use self::queues::QueueCounters;
use self::routing::Router;
pub use self::routing::next_hops;
use self::routing::tunnels::{self, Tunnels};
pub use self::scheduler::Fired;
use self::spec::Way;
pub use self::spec::{Change, Schedule, Topology};
use self::state::State;
use self::tool::Scripts;
use self::trace::Trace;

pub const TUN_NAME: &str = "delay0";

pub struct Links {
    state: Mutex<State>,
    line: Arc<Mutex<Line>>,
    limited: bool,
    /// The bytes of each frame on `lab` that belong to a tunnel.
    pub outer: u16,
    schedules: mpsc::Sender<Schedule>,
    fired: Mutex<Vec<Fired>>,
    /// Why the schedule stopped.
    failure: Mutex<Option<String>>,
}

/// What this end knows of the link to one peer.
#[derive(Serialize)]
pub struct LinkCounters {
    pub open: bool,
    pub queue: QueueCounters,
    pub line: LineCounters,
    pub lost_outgoing: u64,
    pub lost_incoming: u64,
}

impl Links {
    /// Closes both networks, then opens the declared links. It blocks; see [`off_thread`].
    pub fn install(
        interfaces: Interfaces,
        topology: Topology,
        api_port: u16,
    ) -> anyhow::Result<Arc<Self>> {
        // A block's nodes share the hub's file.
        if interfaces.control.is_some() {
            write_hosts(&topology.hosts)?;
        }

        let outer = topology.routing.as_ref().map_or(0, |_| tunnels::HEADERS);
        let line = Arc::new(Mutex::new(Line::new(outer.into())));
        let mut has_line = false;
        for peer in topology.peers.values() {
            for (way, direction) in &peer.directions {
                if let Some(seed) = direction.line {
                    let trace = direction.trace.as_deref().map(Trace::new);
                    let trace = trace.map(|trace| trace.context("a trace cannot repeat"));
                    lock(&line).add((peer.address, *way), seed, trace.transpose()?);
                    has_line = true;
                }
            }
        }
        if has_line {
            tun::spawn(line.clone(), interfaces.address)?;
        }
        let mut scripts = Scripts {
            nft: firewall::ruleset(&interfaces, &topology, api_port),
            ip: routes::install(&interfaces, &topology, has_line),
            tc: String::new(),
        };
        if topology.limited {
            scripts.tc = queues::install(&interfaces.lab, outer);
        }
        let mut routing = None;
        if let Some(settings) = &topology.routing {
            let (tunnels, script) = Tunnels::plan(&interfaces, &topology, api_port);
            tool::ip(&script).context("`routing` needs VXLAN (sudo modprobe vxlan)")?;
            routing = Some((Router::new(settings, &topology, &tunnels), tunnels));
        }
        let (peers, limited) = (topology.peers, topology.limited);
        let mut state = State::new(interfaces, peers, limited, line.clone(), routing);
        state.apply(&topology.settings, scripts)?;

        let (schedules, inbox) = mpsc::channel();
        let links = Arc::new(Self {
            state: Mutex::new(state),
            line,
            limited,
            outer,
            schedules,
            fired: Mutex::default(),
            failure: Mutex::default(),
        });
        let scheduled = links.clone();
        std::thread::spawn(move || {
            let outcome = scheduler::run(&scheduled, &inbox);
            *lock(&scheduled.failure) = outcome.err().map(|error| format!("{error:#}"));
        });
        Ok(links)
    }

    /// Applies a change now. It blocks.
    pub fn change(&self, change: &Change) -> anyhow::Result<()> {
        lock(&self.state).apply(change, Scripts::default())
    }

    /// Queues changes, which come in the order of their due times.
    pub fn schedule(&self, schedule: Schedule) -> anyhow::Result<()> {
        self.schedules
            .send(schedule)
            .context("the link schedule has stopped")
    }

    pub fn take_fired(&self) -> anyhow::Result<Vec<Fired>> {
        match &*lock(&self.failure) {
            Some(failure) => Err(anyhow!("a link could not be changed: {failure}")),
            None => Ok(std::mem::take(&mut lock(&self.fired))),
        }
    }

    pub fn counters(&self) -> anyhow::Result<BTreeMap<String, LinkCounters>> {
        let queues = self
            .limited
            .then(queues::counters)
            .transpose()?
            .unwrap_or_default();
        let state = lock(&self.state);
        let line = lock(&self.line);
        let counters = state.peers.iter().map(|(name, peer)| {
            let mut queue = queues.get(&peer.class).copied().unwrap_or_default();
            queue.drops += line.dropped((peer.address, Way::Outgoing));
            let counters = LinkCounters {
                open: peer.is_open(),
                queue,
                line: line.counters(peer.address),
                lost_outgoing: line.lost((peer.address, Way::Outgoing)),
                lost_incoming: line.lost((peer.address, Way::Incoming)),
            };
            (name.clone(), counters)
        });
        Ok(counters.collect())
    }
}

/// Runs work that waits for `ip`, `tc` or `nft` without holding up the node's API.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

fn write_hosts(hosts: &BTreeMap<String, Ipv4Addr>) -> anyhow::Result<()> {
    let lines: String = hosts
        .iter()
        .map(|(name, address)| format!("{address} {name}\n"))
        .collect();
    // In place: the file is a mount point.
    std::fs::write("/etc/hosts", format!("127.0.0.1 localhost\n{lines}"))
        .context("cannot write /etc/hosts")
}
