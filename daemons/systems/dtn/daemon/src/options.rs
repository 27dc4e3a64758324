//! The flags of `secbed-dtn run`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use secbed_dtn_agent::keys::Pairing;
use secbed_dtn_agent::{Config, DropPolicy, ProphetOptions, Routing};
use secbed_dtn_protocol::endpoint::parse_node;
use secbed_dtn_protocol::routing::Route;
use secbed_runtime::quantities;

use crate::link::{Peer, peer};

/// No node takes a larger bundle, whatever its flags say.
pub const MAX_BUNDLE: usize = secbed_dtn_client::frame::MAX_PART;

const PAIRINGS: &[(&str, Pairing)] = &[
    ("blst", Pairing::Blst),
    #[cfg(feature = "relic")]
    ("relic", Pairing::Relic),
];

const ROUTINGS: &[(&str, Routing)] = &[
    ("static", Routing::Static),
    ("direct", Routing::Direct),
    ("epidemic", Routing::Epidemic),
    ("spray-and-wait", Routing::SprayAndWait),
    ("prophet", Routing::Prophet),
    ("cgr", Routing::Cgr),
];

const DROP_POLICIES: &[(&str, DropPolicy)] = &[
    ("refuse", DropPolicy::Refuse),
    ("oldest", DropPolicy::Oldest),
    ("youngest", DropPolicy::Youngest),
    ("largest", DropPolicy::Largest),
    ("most-forwarded", DropPolicy::MostForwarded),
];

/// The flag that every command takes.
#[derive(Clone, Debug, clap::Args)]
pub struct Folder {
    /// The node's state folder
    #[arg(long, env = "SECBED_DTN_DIR", value_name = "FOLDER")]
    pub dir: PathBuf,
}

/// Run the node
#[derive(Clone, Debug, clap::Parser)]
pub struct Options {
    /// Where it lives.
    #[command(flatten)]
    pub folder: Folder,
    /// Accept TCPCL versions 4 and 3 here, and LTP if a --peer uses it
    #[arg(long, value_name = "ADDRESS:PORT")]
    pub listen: Option<SocketAddr>,
    /// A neighbour to call: NODE=tcp://HOST:PORT, or tcpv3:// for IBR-DTN or ION. tcpv3+bpv6:// and
    /// tcpv3+bpv7:// also say which bundles it takes. ltp://HOST:PORT?rate=1mbit&range=7s is LTP over UDP,
    /// and auto:// chooses by the same query
    #[arg(long = "peer", value_name = "NODE=URL", value_parser = peer)]
    pub peers: Vec<Peer>,
    /// A static route: DESTINATION=NEIGHBOUR[,COST], with `default` for all other destinations
    #[arg(long = "route", value_name = "ROUTE", value_parser = route)]
    pub routes: Vec<Route>,
    /// Route by the contact plan in this file, in ION's syntax
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// The routing protocol. Each ignores the others' flags. Default: static
    #[arg(long, value_parser = choice(ROUTINGS))]
    pub routing: Option<Routing>,
    /// Make epidemic the default of --routing
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", default_value = "false", action = clap::ArgAction::Set)]
    pub epidemic: bool,
    /// epidemic: clear copies on receipts that their destinations have signed
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", default_value = "true", action = clap::ArgAction::Set)]
    pub receipts: bool,
    /// spray-and-wait: the copies of each bundle that this node makes
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..), default_value = "8")]
    pub copies: u32,
    /// prophet: the time in which predictabilities age by the factor gamma
    #[arg(long, value_name = "TIME", value_parser = positive, default_value = "30s")]
    pub prophet_unit: Duration,
    /// prophet: the typical time between two encounters of a pair, I_typ
    #[arg(long, value_name = "TIME", value_parser = positive, default_value = "30min")]
    pub prophet_interval: Duration,
    /// prophet: the weight of what a neighbour predicts
    #[arg(long, value_name = "0..1", value_parser = fraction, default_value = "0.9")]
    pub prophet_beta: f64,
    /// prophet: the ageing constant
    #[arg(long, value_name = "0..1", value_parser = fraction, default_value = "0.999")]
    pub prophet_gamma: f64,
    /// A public key file, or a folder of *.dtnkey files
    #[arg(long, value_name = "PATH")]
    pub trust: Vec<PathBuf>,
    /// Swap public keys with neighbours, and trust the first that is seen for each node
    #[arg(long)]
    pub learn_keys: bool,
    /// Also deliver bundles that are neither encrypted nor authenticated
    #[arg(long)]
    pub accept_plain: bool,
    /// Send the status reports that bundles ask for
    #[arg(long)]
    pub reports: bool,
    /// The room for held bundles, and again for uncollected messages
    #[arg(long, value_name = "SIZE", value_parser = quantities::size, default_value = "1GiB")]
    pub store_limit: u64,
    /// Which held bundles make way when the store is full. Any but `refuse` can lose mail
    #[arg(long, value_name = "POLICY", value_parser = choice(DROP_POLICIES), default_value = "refuse")]
    pub drop_policy: DropPolicy,
    /// The largest bundle to take
    #[arg(long, value_name = "SIZE", value_parser = bundle_limit, default_value = "16MiB")]
    pub bundle_limit: usize,
    /// The time between calls to a neighbour that is out of reach
    #[arg(long, value_name = "TIME", value_parser = period, default_value = "1s")]
    pub retry: Duration,
    /// A contact is over when sent data has had no TCP acknowledgement for this long
    #[arg(long, value_name = "TIME", value_parser = period, default_value = "10s")]
    pub patience: Duration,
    /// A larger jump of the clock, or a longer time switched off, is ignored until it is confirmed
    #[arg(long, value_name = "TIME", value_parser = period, default_value = "7d")]
    pub max_jump: Duration,
    /// Run this far ahead of the system's clock, or behind it if negative
    #[arg(long, value_name = "TIME", value_parser = quantities::offset, default_value = "0s", allow_hyphen_values = true)]
    pub clock_offset: i64,
    /// The library that computes pairings
    #[arg(long, value_parser = choice(PAIRINGS), default_value = "blst")]
    pub pairing: Pairing,
}

impl Options {
    /// The agent's settings.
    pub fn config(&self, report_arrivals: bool) -> Config {
        Config {
            routes: self.routes.clone(),
            peers: self.peers.iter().map(|peer| peer.node.clone()).collect(),
            routing: (self.routing.or(self.epidemic.then_some(Routing::Epidemic)))
                .unwrap_or_default(),
            receipts: self.receipts,
            copies: self.copies,
            prophet: ProphetOptions {
                unit: self.prophet_unit,
                interval: self.prophet_interval,
                beta: self.prophet_beta,
                gamma: self.prophet_gamma,
            },
            patience: self.patience,
            drop_policy: self.drop_policy,
            learn_keys: self.learn_keys,
            accept_plain: self.accept_plain,
            reports: self.reports,
            store_limit: self.store_limit,
            bundle_limit: self.bundle_limit,
            max_jump: self.max_jump,
            pairing: self.pairing,
            report_arrivals,
            report_crossings: secbed_runtime::inspect::is_on(),
            ..Config::default()
        }
    }
}

/// Parses one of these names.
pub fn choice<T: Copy + Send + Sync>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|(name, _)| name)).try_map(|chosen| {
        let found = choices.iter().find(|(name, _)| *name == chosen);
        found.map(|(_, value)| *value).ok_or("it is no choice")
    })
}

fn route(text: &str) -> anyhow::Result<Route> {
    let (to, rest) = text
        .split_once('=')
        .context("write DESTINATION=NEIGHBOUR[,COST]")?;
    let (via, cost) = rest.split_once(',').unwrap_or((rest, "0"));
    Ok(Route {
        to: (to != "default").then(|| parse_node(to)).transpose()?,
        via: parse_node(via)?,
        cost: cost.parse().context("the cost is a whole number")?,
    })
}

fn bundle_limit(text: &str) -> anyhow::Result<usize> {
    let limit = usize::try_from(quantities::size(text)?).ok();
    (limit.filter(|limit| (16 * 1024..=MAX_BUNDLE).contains(limit)))
        .context("choose from 16KiB to 1GiB")
}

fn fraction(text: &str) -> anyhow::Result<f64> {
    let number = text.parse().ok().filter(|it| (0.0..=1.0).contains(it));
    number.context("write a number from 0 to 1")
}

fn positive(text: &str) -> anyhow::Result<Duration> {
    let time = Some(quantities::duration(text)?).filter(|time| !time.is_zero());
    time.context("it must be above zero")
}

fn period(text: &str) -> anyhow::Result<Duration> {
    let period = quantities::duration(text)?;
    (period.as_millis() >= 10)
        .then_some(period)
        .context("the shortest is 10ms")
}
