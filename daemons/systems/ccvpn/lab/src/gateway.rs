//! Turns a scenario's options into a gateway's configuration.

use std::net::ToSocketAddrs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Context;
use secbed_ccvpn::admission::TermsSection;
use secbed_ccvpn::config::file::{
    File, InsideSection, Mode, PaddingSection, ServeSection, TunnelSection,
};
use secbed_ccvpn::files::packet_size;
use secbed_ccvpn::reader::format_of;
use secbed_ccvpn::{Settings, engine, keys, on_threads};
use secbed_ccvpn_crypto::KeyPair;
use secbed_credentials_crypto::Condition;
use secbed_faces::Listener;
use secbed_runtime::files::{create_public, write_private};
use secbed_runtime::inspect::Party;
use secbed_runtime::{Daemon, DaemonArgs, quantities};

use crate::node::{Folders, Host, Network, PORT, gateway_name, producer_prefix};
use crate::undefended::{self, Defence};
use crate::{relay, sights};

pub const PRIVATE_KEY: &str = "gateway.key";
const PUBLIC_KEY: &str = "gateway.pub";
/// Where the roles abc-holder and abc-issuer keep these.
pub const WALLET: &str = "wallet";
const ISSUER_KEY: &str = "issuer.json";

/// configs/roles/ccvpn-gateway.yml explains these.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    host: Host,
    #[command(flatten)]
    network: Network,
    #[arg(long)]
    inside: Vec<String>,
    #[arg(long)]
    tunnel_to: Vec<String>,
    #[arg(long)]
    partner: Vec<String>,
    #[arg(long)]
    socket: Option<String>,
    #[arg(long)]
    serve: Vec<String>,
    #[arg(long)]
    private: Vec<String>,
    #[arg(long, value_parser = ["off", "handshake", "public-key", "shared-key", "credential"])]
    mode: String,
    #[arg(long, value_parser = ["off", "buckets", "fixed"])]
    padding: String,
    #[arg(long, value_parser = packet_size)]
    interest_size: u16,
    #[arg(long, value_parser = packet_size)]
    content_size: u16,
    #[arg(long, action = clap::ArgAction::Set)]
    cover: bool,
    #[arg(long, action = clap::ArgAction::Set)]
    open: bool,
    #[arg(long)]
    workers: usize,
    #[arg(long, value_parser = quantities::seconds)]
    rekey: Duration,
    #[arg(long, value_parser = quantities::seconds)]
    keepalive: Option<Duration>,
    #[arg(long)]
    issuer: Option<String>,
    #[arg(long)]
    admit: Vec<Condition>,
    #[arg(long)]
    show: Vec<Condition>,
    #[arg(long)]
    without: Defence,
    #[command(flatten)]
    daemon: DaemonArgs,
}

pub fn set_up(folders: &Folders) -> anyhow::Result<()> {
    let public = keys::create_private(&folders.state.join(PRIVATE_KEY))?;
    create_public(
        &folders.public.join(PUBLIC_KEY),
        public.to_string().as_bytes(),
    )
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    // With a socket, the node's port belongs to a forwarder already.
    match (&args.socket, args.mode.as_str(), args.without) {
        (None, "off", _) => args.become_forwarder(),
        (None, _, Defence::Tunnel) => relay_in_the_clear(args).await,
        _ => {
            let daemon = args.daemon.clone();
            engine::run(move || settings(&args), daemon).await
        }
    }
}

/// The control for the tunnel itself. Unlike the forwarder, it can tell the console what it passes on.
async fn relay_in_the_clear(args: Args) -> anyhow::Result<()> {
    let listener = Listener::bind(&args.network.endpoint(&args.host.address)?)?;
    let (daemon, format) = (
        Daemon::new(args.daemon.clone())?,
        format_of(args.network.protocol),
    );
    daemon.readiness().set();
    let work = move || {
        relay::run(&args.network, listener.clone(), |packet, _, via, out| {
            if let Some(via) = via {
                let party = match args.inside.iter().any(|it| it == via) {
                    true => Party::Receiver,
                    false => Party::Sender,
                };
                sights::in_the_clear(format, party, packet);
            }
            out.extend_from_slice(packet.wire);
        })
    };
    daemon.run(on_threads(1, work)).await
}

fn settings(args: &Args) -> anyhow::Result<Settings> {
    let mode = match args.mode.as_str() {
        "public-key" => Mode::PublicKey,
        "shared-key" => Mode::SharedKey,
        "credential" => Mode::Credential,
        _ => Mode::Handshake,
    };
    let mut from = Vec::new();
    for node in &args.inside {
        from.extend((node.as_str(), PORT).to_socket_addrs()?.map(|it| it.ip()));
    }
    let tunnels = args
        .tunnel_to
        .iter()
        .map(|node| args.tunnel(node, mode, args.private.clone()));
    let partners = args
        .partner
        .iter()
        .map(|node| args.tunnel(node, mode, vec![producer_prefix(node)]));
    let listen = match &args.socket {
        Some(path) => format!("unix://{path}"),
        None => args.network.uri(&args.host.address),
    };
    let file = File {
        version: 1,
        protocol: Some(args.network.protocol.to_string()),
        private_key: Some(PRIVATE_KEY.into()),
        workers: Some(args.workers),
        padding: Some(match args.padding.as_str() {
            "fixed" => PaddingSection::Fixed {
                interest: args.interest_size,
                content: args.content_size,
            },
            name => PaddingSection::Named(name.into()),
        }),
        inside: Some(InsideSection {
            listen: vec![listen],
            from: Some(from),
            register: None,
        }),
        tunnel: tunnels.chain(partners).collect::<anyhow::Result<_>>()?,
        serve: (!args.serve.is_empty() || !args.admit.is_empty())
            .then(|| args.service(mode))
            .transpose()?,
    };
    let mut settings = Settings::new(file, &args.host.state)?;
    let issuer = args.terms(&[]).ok().map(|it| it.issuer);
    undefended::remove(args.without, &mut settings, &args.host.node, issuer);
    if args.daemon.inspect {
        settings.observer = Some(sights::at_gateway);
    }
    Ok(settings)
}

pub fn public_key(peers: &Path, node: &str) -> anyhow::Result<String> {
    let key = std::fs::read_to_string(peers.join(node).join(PUBLIC_KEY));
    key.with_context(|| format!("{node} has published no gateway key"))
}

pub fn terms(peers: &Path, issuer: &str, require: &[Condition]) -> TermsSection {
    TermsSection {
        issuer: peers.join(issuer).join(ISSUER_KEY),
        require: require.to_vec(),
        revocations: None,
    }
}

impl Args {
    fn tunnel(
        &self,
        node: &str,
        mode: Mode,
        prefixes: Vec<String>,
    ) -> anyhow::Result<TunnelSection> {
        let gateway = format!("{}:{}", self.network.protocol, gateway_name(node));
        let mut routes = self
            .network
            .routes()
            .filter(|route| !self.inside.contains(&route.via));
        let route = routes.find(|route| route.prefix == gateway);
        let route = route.with_context(|| format!("no neighbour outside leads to {gateway}"))?;
        let (is_shared, shows) = (mode == Mode::SharedKey, mode == Mode::Credential);
        Ok(TunnelSection {
            prefixes,
            gateway,
            via: self.network.uri(&route.via),
            mode,
            public_key: (!is_shared)
                .then(|| public_key(&self.host.peers, node))
                .transpose()?,
            shared_key: is_shared
                .then(|| self.install_shared_key(node, &self.host.node, node))
                .transpose()?,
            wallet: shows.then(|| WALLET.into()),
            show: shows.then(|| self.terms(&self.show)).transpose()?,
            cover: (!self.cover).then_some(false),
            rekey_seconds: Some(self.rekey.as_secs_f64()),
            keepalive_seconds: Some(self.keepalive.unwrap_or_default().as_secs_f64()),
        })
    }

    fn service(&self, mode: Mode) -> anyhow::Result<ServeSection> {
        let mut section = ServeSection {
            name: gateway_name(&self.host.node),
            admit: (!self.admit.is_empty())
                .then(|| self.terms(&self.admit))
                .transpose()?,
            allow_anyone: self.open,
            ..ServeSection::default()
        };
        for route in self
            .network
            .routes()
            .filter(|it| self.inside.contains(&it.via))
        {
            let known = section.routes.entry(route.prefix.clone());
            known.or_insert_with(|| self.network.uri(&route.via));
        }
        for node in &self.serve {
            match mode {
                Mode::SharedKey => section
                    .shared_keys
                    .get_or_insert_default()
                    .push(self.install_shared_key(node, node, &self.host.node)?),
                _ if self.open => {}
                _ => section
                    .allow
                    .get_or_insert_default()
                    .push(public_key(&self.host.peers, node)?),
            }
        }
        Ok(section)
    }

    fn terms(&self, require: &[Condition]) -> anyhow::Result<TermsSection> {
        let issuer = self.issuer.as_deref();
        let issuer = issuer.context("admission by credential needs the option `issuer`")?;
        Ok(terms(&self.host.peers, issuer, require))
    }

    /// No secret travels between nodes, so both derive their pre-installed key at the start.
    fn install_shared_key(&self, peer: &str, from: &str, to: &str) -> anyhow::Result<PathBuf> {
        let own: KeyPair = keys::read_secret(&self.host.state.join(PRIVATE_KEY))?;
        let purpose = format!("tunnel {from} {to}");
        let key = own.agree(&public_key(&self.host.peers, peer)?.parse()?, &purpose);
        let path = self.host.state.join(purpose);
        write_private(&path, key.to_text().as_bytes())?;
        Ok(path)
    }

    /// The baseline is the ordinary forwarder, so that the gateway needs no way to send in the clear.
    fn become_forwarder(&self) -> anyhow::Result<()> {
        let network = &self.network;
        let listen = format!(
            "--listen={}+{}",
            network.protocol,
            network.uri(&self.host.address)
        );
        let routes = (0..).zip(network.routes()).map(|(rank, route)| {
            format!(
                "--route={}={},cost={rank}",
                route.prefix,
                network.uri(&route.via)
            )
        });
        let error = Command::new("secbed-forwarder")
            .args([&listen, "--cache=0"])
            .args(routes)
            .exec();
        Err(error).context("cannot run secbed-forwarder")
    }
}
