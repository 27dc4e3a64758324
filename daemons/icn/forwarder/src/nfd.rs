//! Runs real NFD in this program's place, with the same faces, routes and metrics.

use std::net::IpAddr;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use secbed_faces::{Address, Endpoint, Protocol};
use secbed_forwarding::{CachePolicy, Counters, FloodDefence};
use secbed_ndn::mgmt::dataset::{CsInfo, FaceStatus, GeneralStatus};
use secbed_ndn::mgmt::{self, ControlParameters, Persistency};
use secbed_ndn::{Interest, Name};
use secbed_ndn_client::{Client, Error};
use secbed_runtime::{Operations, Readiness, Row, Status, complain};
use tokio::process::Command;

use crate::config::{Chosen, Config, DEFAULT_PIT_SIZE, Route};
use crate::metrics::Metrics;
use crate::{NdnOptions, status};

const TEMPLATE: &str = include_str!("../../../../configs/nfd/nfd.conf");
const LOCALHOP_SECURITY: &str =
    "  localhop_security {\n    trust-anchor {\n      type any\n    }\n  }";
const START_PATIENCE: Duration = Duration::from_secs(30);
const STATUS_INTERVAL: Duration = Duration::from_millis(500);
const FIRST_LOOKUPS: Duration = Duration::from_secs(2);

/// For each configured route that NFD has, where it leads and through which face.
type Installed = Vec<Option<(Endpoint, Option<u64>)>>;

/// Starts NFD and configures it. NFD forgets its faces and routes when it stops, and so does this.
pub(crate) async fn supervise(
    config: &Config,
    ready: Readiness,
    operations: Operations,
) -> anyhow::Result<()> {
    let (socket, settings) = settings(config)?;
    let file = tempfile::Builder::new().prefix("nfd.conf").tempfile()?;
    std::fs::write(&file, settings)?;
    let mut nfd = command(file.path())
        .spawn()
        .context("cannot run `nfd`; is it on the PATH?")?;
    let managing = async {
        let client = Client::connect(socket, START_PATIENCE).await?;
        configure(&client, config).await?;
        let mut installed = vec![None; config.route.len()];
        let deadline = Instant::now() + FIRST_LOOKUPS;
        follow_peers(&client, config, &mut installed, deadline).await?;
        let mut questions = operations.status_requests();
        ready.set();
        let mut metrics = Metrics::new(Protocol::Ndn);
        loop {
            let followed = follow_peers(&client, config, &mut installed, Instant::now());
            if let Err(error) = followed.await {
                complain("nfd_command", format_args!("{error:#}"));
            }
            if let Err(error) = publish(&client, &mut metrics).await {
                complain("nfd_silent", format_args!("NFD gave no status: {error:#}"));
            }
            if let Ok(Some(answer)) = tokio::time::timeout(STATUS_INTERVAL, questions.recv()).await
            {
                let unreached = status::unreached(&config.route, |at, _| installed[at].is_some());
                let status = report(&client, &metrics).await.unwrap_or_else(|error| {
                    Status::default().problem(format!("NFD gives no status: {error:#}"))
                });
                let _ = answer.send(status.problems(unreached));
            }
        }
    };
    tokio::select! {
        status = nfd.wait() => bail!("NFD stopped with {}", status?),
        outcome = managing => outcome,
    }
}

/// NFD is killed, and so cannot do this itself.
pub(crate) fn remove_sockets(config: &Config) {
    for endpoint in &config.listen {
        if let Address::Unix(path) = &endpoint.address
            && path.metadata().is_ok_and(|it| it.file_type().is_socket())
        {
            let _ = std::fs::remove_file(path);
        }
    }
}

async fn report(client: &Client, metrics: &Metrics) -> anyhow::Result<Status> {
    let row = |face: FaceStatus| {
        Row::default()
            .with("id", face.id)
            .with("remote", face.uri)
            .with("received_bytes", face.received_bytes)
            .with("sent_bytes", face.sent_bytes)
    };
    let faces = FaceStatus::decode_all(&client.dataset("faces", "list").await?)?;
    Ok((Status::default().table("tables", [metrics.row()]))
        .table("faces", faces.into_iter().map(row)))
}

/// The command that starts NFD with the configuration file `settings`.
///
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
    let listening = config.listen.iter().map(|it| it.protocol);
    let mut protocols = listening.chain(config.route.iter().map(|it| it.via.protocol()));
    ensure!(
        protocols.all(|it| it == Protocol::Ndn),
        "NFD forwards only NDN"
    );
    refuse_what_nfd_lacks(config)?;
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
    let is_fifo = config.cache_policy == CachePolicy::Fifo;
    let policy = if is_fifo { "priority_fifo" } else { "lru" };
    Ok((
        socket,
        fill(config.cache, policy, config.ndn_options(), &channels),
    ))
}

fn refuse_what_nfd_lacks(config: &Config) -> anyhow::Result<()> {
    let is_python = |it: &Chosen| matches!(it, Chosen::Python(_));
    for (is_asked, what) in [
        (
            matches!(config.cache_policy, CachePolicy::Lfu | CachePolicy::Random),
            "cache policy but lru and fifo",
        ),
        (
            config.cache_admission < 1.0,
            "probability of cache admission",
        ),
        (
            config.pit_size < DEFAULT_PIT_SIZE,
            "limit on the PIT's size",
        ),
        (config.flood_defence != FloodDefence::None, "flood defence"),
        (
            config.strategies()?.values().any(is_python),
            "Python strategies",
        ),
    ] {
        ensure!(
            !is_asked,
            "NFD has no {what}; leave that option out, or use secbed's forwarder"
        );
    }
    Ok(())
}

/// The text of nfd.conf, for a content store of `cache` packets and these `channels`.
pub fn render(cache: usize, channels: &str) -> String {
    fill(cache, "lru", NdnOptions::default(), channels)
}

fn fill(cache: usize, policy: &str, options: NdnOptions, channels: &str) -> String {
    let marking = if options.congestion_marking {
        "yes"
    } else {
        "no"
    };
    let localhop = if options.localhop_registration {
        LOCALHOP_SECURITY
    } else {
        ""
    };
    // The channels come last, since a socket's path may hold anything.
    let words = [
        ("@CACHE@", &cache.to_string()[..]),
        ("@POLICY@", policy),
        ("@MARKING@", marking),
        ("@LOCALHOP@", localhop),
        ("@CHANNELS@", channels.trim_end()),
    ];
    (words.iter()).fold(TEMPLATE.to_owned(), |text, (word, value)| {
        text.replace(word, value)
    })
}

/// The section of nfd.conf that makes NFD listen on a Unix socket.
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
    for (prefix, chosen) in config.strategies()? {
        let Chosen::BuiltIn(name) = chosen else {
            continue;
        };
        let choice = ControlParameters {
            strategy: Some(name.to_any_nfd()),
            ..ControlParameters::named(prefix)
        };
        client.command("strategy-choice", "set", &choice).await?;
    }
    Ok(())
}

/// NFD takes only addresses, so each route is made when its peer has one, and again when that changes.
async fn follow_peers(
    client: &Client,
    config: &Config,
    installed: &mut Installed,
    deadline: Instant,
) -> anyhow::Result<()> {
    let routes = &config.route;
    for (index, route) in routes.iter().enumerate() {
        let is_new = |at: &Endpoint| installed[index].as_ref().is_none_or(|(old, _)| old != at);
        let Some(at) = route.via.locate(deadline).filter(is_new) else {
            continue;
        };
        let added = add_route(client, route, &at, config).await;
        let face = added.with_context(|| format!("cannot give NFD a route via {}", route.via))?;
        let Some((_, old)) = installed[index].replace((at, face)) else {
            continue;
        };
        let mut others = routes.iter().zip(&*installed);
        if !others.any(|(other, it)| {
            other.prefix == route.prefix && matches!(it, Some((_, id)) if *id == old)
        }) {
            client
                .command("rib", "unregister", &entry(route, old)?)
                .await?;
        }
        if !installed.iter().flatten().any(|(_, id)| *id == old) {
            let face = ControlParameters {
                face_id: old,
                ..ControlParameters::default()
            };
            client.command("faces", "destroy", &face).await?;
        }
    }
    Ok(())
}

fn entry(route: &Route, face_id: Option<u64>) -> anyhow::Result<ControlParameters> {
    Ok(ControlParameters {
        face_id,
        origin: Some(mgmt::ORIGIN_STATIC),
        ..ControlParameters::named(Name::from_value(route.prefix.clone())?)
    })
}

/// Gives the face's number.
async fn add_route(
    client: &Client,
    route: &Route,
    at: &Endpoint,
    config: &Config,
) -> anyhow::Result<Option<u64>> {
    let is_reliable = config.link_reliability && matches!(at.address, Address::Udp(_));
    let flags = is_reliable.then_some(mgmt::FACE_RELIABILITY);
    // NFD destroys any other kind of face, with its routes, when the peer is not up yet.
    let mut face = ControlParameters {
        uri: Some(at.address.to_string()),
        face_persistency: Some(Persistency::Permanent),
        flags,
        mask: flags,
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
        cost: Some(route.cost),
        flags: Some(config.route_flags()),
        ..entry(route, created.face_id)?
    };
    client.command("rib", "register", &registration).await?;
    Ok(created.face_id)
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
