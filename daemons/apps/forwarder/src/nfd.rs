//! Runs real NFD in this program's place, with the same faces, routes and metrics.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use secbed_faces::{Address, Protocol};
use secbed_forwarding::Counters;
use secbed_ndn::mgmt::dataset::{CsInfo, GeneralStatus};
use secbed_ndn::mgmt::{self, ControlParameters, Persistency};
use secbed_ndn::{Interest, Name};
use secbed_ndn_client::{Client, Error};
use secbed_runtime::Readiness;
use tokio::process::Command;

use crate::config::{Config, Route};
use crate::metrics::Metrics;

const TEMPLATE: &str = include_str!("../../../../configs/nfd/nfd.conf");
const START_PATIENCE: Duration = Duration::from_secs(30);
const STATUS_INTERVAL: Duration = Duration::from_millis(500);

/// Starts NFD and configures it. NFD forgets its faces and routes when it stops, and so does this.
pub async fn supervise(config: &Config, ready: Readiness) -> anyhow::Result<()> {
    let (socket, settings) = settings(config)?;
    let file = tempfile::Builder::new().prefix("nfd.conf").tempfile()?;
    std::fs::write(&file, settings)?;
    let mut nfd = command(file.path())
        .spawn()
        .context("cannot run `nfd`; is it on the PATH?")?;
    let managing = async {
        let client = Client::connect(socket, START_PATIENCE).await?;
        configure(&client, config).await?;
        ready.set();
        let mut metrics = Metrics::new(Protocol::Ndn);
        loop {
            if let Err(error) = publish(&client, &mut metrics).await {
                tracing::warn!("NFD gave no status: {error:#}");
            }
            tokio::time::sleep(STATUS_INTERVAL).await;
        }
    };
    tokio::select! {
        status = nfd.wait() => bail!("NFD stopped with {}", status?),
        outcome = managing => outcome,
    }
}

/// The keychain stays in memory, since NFD aborts when its database is locked or read-only.
pub fn command(settings: &Path) -> Command {
    let mut nfd = Command::new("nfd");
    nfd.arg("--config").arg(settings).kill_on_drop(true);
    nfd.envs([
        ("NDN_CLIENT_PIB", "pib-memory:"),
        ("NDN_CLIENT_TPM", "tpm-memory:"),
    ]);
    nfd
}

/// The Unix socket, and the text of nfd.conf.
fn settings(config: &Config) -> anyhow::Result<(&Path, String)> {
    let (mut socket, mut channels) = (None, String::new());
    let mut endpoints = config
        .listen
        .iter()
        .chain(config.route.iter().map(|it| &it.via));
    ensure!(
        endpoints.all(|it| it.protocol == Protocol::Ndn),
        "NFD forwards only NDN"
    );
    for endpoint in &config.listen {
        let (kind, address, extra) = match &endpoint.address {
            Address::Unix(path) => {
                channels += &unix_channel(path);
                socket = Some(path.as_path());
                continue;
            }
            Address::Tcp(address) => ("tcp", address, String::new()),
            Address::Udp(address) => (
                "udp",
                address,
                format!("    mcast no\n    unicast_mtu {}\n", config.mtu),
            ),
        };
        ensure!(
            address.ip() == IpAddr::from([0; 4])
                || !address.ip().is_loopback() && address.is_ipv4(),
            "NFD listens on every IPv4 address, so it cannot be kept to {address}"
        );
        let port = address.port();
        channels += &format!("  {kind} {{\n    port {port}\n    enable_v6 no\n{extra}  }}\n");
    }
    let socket =
        socket.context("NFD is configured through a Unix socket: add --listen ndn+unix://PATH")?;
    Ok((socket, render(config.cache, &channels)))
}

pub fn render(cache: usize, channels: &str) -> String {
    let settings = TEMPLATE.replace("@CACHE@", &cache.to_string());
    settings.replace("@CHANNELS@", channels.trim_end())
}

pub fn unix_channel(path: &Path) -> String {
    let quoted = path
        .display()
        .to_string()
        .replace('\\', "\\\\")
        .replace('"', "\\\"");
    format!("  unix {{\n    path \"{quoted}\"\n  }}\n")
}

async fn configure(client: &Client, config: &Config) -> anyhow::Result<()> {
    // NFD's RIB starts after its socket. This harmless command is retried until it answers.
    let probe = ControlParameters::named(mgmt::prefix().child("secbed"));
    client.command("rib", "unregister", &probe).await?;
    for route in &config.route {
        let added = add_route(client, route).await;
        added.with_context(|| format!("cannot give NFD a route via {}", route.via))?;
    }
    for prefix in &config.multicast {
        let choice = ControlParameters {
            strategy: Some(mgmt::prefix().child("strategy").child("multicast")),
            ..ControlParameters::named(prefix.clone())
        };
        client.command("strategy-choice", "set", &choice).await?;
    }
    Ok(())
}

async fn add_route(client: &Client, route: &Route) -> anyhow::Result<()> {
    // NFD destroys any other kind of face, with its routes, when the peer is not up yet.
    let mut face = ControlParameters {
        uri: Some(route.via.address.to_string()),
        face_persistency: Some(Persistency::Permanent),
        ..ControlParameters::default()
    };
    let created = match client.command("faces", "create", &face).await {
        Err(Error::Refused(response)) if response.code == 409 => {
            (face.uri, face.face_id) = (None, response.body.and_then(|body| body.face_id));
            client.command("faces", "update", &face).await?
        }
        outcome => outcome?,
    };
    let registration = ControlParameters {
        face_id: created.face_id,
        origin: Some(mgmt::ORIGIN_STATIC),
        cost: Some(route.cost),
        ..ControlParameters::named(Name::from_value(route.prefix.clone())?)
    };
    client.command("rib", "register", &registration).await?;
    Ok(())
}

async fn publish(client: &Client, metrics: &mut Metrics) -> anyhow::Result<()> {
    let read = async |module, topic| {
        let name = mgmt::prefix().child(module).child(topic);
        client.express(&Interest::new(name).prefix().fresh()).await
    };
    let status = GeneralStatus::decode(read("status", "general").await?.content())?;
    let cache = CsInfo::decode(read("cs", "info").await?.content())?;
    let counters = Counters {
        cache_hits: cache.hits,
        cache_misses: cache.misses,
        satisfied: status.satisfied,
        unsatisfied: status.unsatisfied,
        ..Counters::default()
    };
    metrics.traffic = status.traffic;
    metrics.publish(
        counters,
        [status.fib_entries, status.pit_entries, status.cs_entries],
    );
    Ok(())
}
