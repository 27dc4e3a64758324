//! What a scenario tells a node, and the names that follow from it.
//!
//! Every node listens on one port. The gateway on node `N` is named `/gateway/N`, and the producer
//! on it `/private/N`.

use std::path::PathBuf;
use std::pin::Pin;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::Context;
use secbed_ccvpn::on_threads;
use secbed_ccvpn_protocol::Format;
use secbed_faces::{Endpoint, Peer, Protocol};
use secbed_runtime::{Action, DaemonArgs};

pub const PORT: u16 = 9695;

#[derive(clap::Args)]
pub struct Folders {
    #[arg(long)]
    pub state: PathBuf,
    #[arg(long)]
    pub public: PathBuf,
}

/// What a node that has a gateway's key knows of itself.
#[derive(clap::Args)]
pub struct Host {
    #[arg(long)]
    pub node: String,
    #[arg(long)]
    pub address: String,
    #[arg(long)]
    pub state: PathBuf,
    #[arg(long)]
    pub peers: PathBuf,
}

/// The flags of an attacker or a caller that is a gateway too.
#[derive(clap::Args)]
pub struct OwnGateway {
    #[command(flatten)]
    pub host: Host,
    #[command(flatten)]
    pub network: Network,
    #[command(flatten)]
    pub daemon: DaemonArgs,
}

/// How a node reaches the others.
#[derive(clap::Args)]
pub struct Network {
    #[arg(long)]
    pub protocol: Protocol,
    #[arg(long, value_parser = ["udp", "tcp"])]
    transport: String,
    #[arg(long = "route")]
    routes: Vec<Route>,
}

/// `NEIGHBOUR,PREFIX`. The testbed lists a prefix's cheapest route first.
#[derive(Clone)]
pub struct Route {
    pub via: String,
    pub prefix: String,
}

impl Network {
    pub fn uri(&self, host: &str) -> String {
        format!("{}://{host}:{PORT}", self.transport)
    }

    pub fn endpoint(&self, host: &str) -> anyhow::Result<Endpoint> {
        Ok(Endpoint {
            protocol: self.protocol,
            address: self.uri(host).parse()?,
        })
    }

    pub fn peer(&self, host: &str) -> anyhow::Result<Peer> {
        Ok(Peer::new(self.protocol, &self.uri(host))?)
    }

    /// The neighbour on the cheapest route to the prefix.
    pub fn via(&self, prefix: &str) -> anyhow::Result<Endpoint> {
        let prefix = format!("{}:{prefix}", self.protocol);
        let route = self.routes.iter().find(|route| route.prefix == prefix);
        let route = route.with_context(|| format!("no neighbour leads to {prefix}"))?;
        self.endpoint(&route.via)
    }

    /// Leaves out those of the other protocol.
    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        let scheme = format!("{}:", self.protocol);
        self.routes
            .iter()
            .filter(move |route| route.prefix.starts_with(&scheme))
    }
}

impl FromStr for Route {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (via, prefix) = text.split_once(',').context("write NEIGHBOUR,PREFIX")?;
        Ok(Self {
            via: via.into(),
            prefix: prefix.into(),
        })
    }
}

pub fn gateway_name(node: &str) -> String {
    format!("/gateway/{node}")
}

pub fn is_for_gateway(format: Format, name: &[u8]) -> bool {
    matches!(format.split_segment(name), Some((b"gateway", ..)))
}

pub fn producer_prefix(node: &str) -> String {
    format!("/private/{node}")
}

/// Serves an action on a thread of its own, since it blocks on its sockets.
pub fn threaded<Role: Send + Sync + 'static, With: Send + Sync + 'static>(
    role: &Arc<Role>,
    work: fn(&Role, &Action<With>) -> anyhow::Result<()>,
) -> impl Fn(Action<With>) -> Pin<Box<dyn Future<Output = anyhow::Result<()>> + Send>>
+ Clone
+ use<Role, With> {
    let role = role.clone();
    move |action| {
        let role = role.clone();
        Box::pin(on_threads(1, move || work(&role, &action)))
    }
}
