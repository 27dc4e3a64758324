//! NDN over DTN: a group's packets travel in bundles to a mirror, which serves them far away.
//!
//! `export` sends the moderator's log, and `mirror` stores it and confirms what it has. Each end
//! writes before it lets go, so a crash can repeat a parcel but not lose one, and a sequence number
//! is stored only once. What stays unconfirmed is sent again. Endorsements are not confirmed,
//! and are all sent again from time to time.

mod export;
mod mirror;
mod mirror_store;

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Context;
pub use export::Export;
pub use mirror::Mirror;
use prometheus::{IntCounter, Opts};
use secbed_dtn_client::{Client, Request, Sending};
use secbed_moderation_protocol::Parcel;
use secbed_runtime::inspect::{self, Fate};
use secbed_runtime::{Operations, Status, complain};

use crate::metrics::registered;
use crate::net::period;

const PARCEL: &str = "Parcel";
const OTHER_GROUP: &str = "Name the same group at both ends, and give each group its own --service";
const RETRY: Duration = Duration::from_millis(200);
/// A failure that lasts comes again within this time.
const FAILURE_COUNTS: Duration = Duration::from_secs(2);

/// The way to the other end.
#[derive(clap::Args)]
pub struct Link {
    /// The state folder of the local secbed-dtn node
    #[arg(long, env = "SECBED_DTN_DIR", value_name = "FOLDER")]
    dtn: PathBuf,
    /// This end's service on that node. Each group needs its own
    #[arg(long, default_value = "ndn")]
    service: String,
    /// The other end, such as dtn://city/ndn. Only bundles that it has signed are read
    #[arg(long, value_name = "ENDPOINT", value_parser = endpoint)]
    peer: String,
    /// For how long a bundle may travel
    #[arg(long, value_name = "TIME", default_value = "7d", value_parser = period)]
    lifetime: Duration,
    /// When work with the node last failed, and why.
    #[arg(skip)]
    failure: RefCell<Option<(Instant, String)>>,
}

impl Link {
    /// Runs `work` on one connection to the node after another, whatever ends them.
    async fn persist(
        &self,
        mut work: impl AsyncFnMut(Client) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        loop {
            let outcome = async { work(Client::connect(&self.dtn).await?).await };
            if let Err(error) = outcome.await {
                complain("dtn_node", format_args!("{error:#}; trying again"));
                self.failure
                    .replace(Some((Instant::now(), format!("{error:#}"))));
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    /// Answers `status` with `report` and the state of this link, for ever.
    async fn report(
        &self,
        operations: Operations,
        report: impl Fn() -> Status,
    ) -> anyhow::Result<()> {
        let mut requests = operations.status_requests();
        while let Some(answer) = requests.recv().await {
            let failure = self.failure.borrow().clone();
            let failure = failure.filter(|(at, _)| at.elapsed() < FAILURE_COUNTS);
            let status = report().problems(failure.map(|(_, why)| why));
            let _ = answer.send(status.fact("peer", &self.peer));
        }
        std::future::pending().await
    }

    /// When this returns, the bundle is on the node's disk.
    async fn send(&self, node: &mut Client, parcel: &Parcel) -> anyhow::Result<()> {
        let sending = Request::Send(Sending {
            from: self.service.clone(),
            to: self.peer.clone(),
            lifetime: secbed_dtn_client::Lifetime::AtMost(self.lifetime),
            plain: false,
            due: None,
            subject: None,
            priority: Default::default(),
        });
        node.call(&sending, &parcel.encode()).await?;
        inspect::packet(Fate::Sent, PARCEL, |it| {
            describe(it.peer(&self.peer), parcel)
        });
        Ok(())
    }

    /// The next parcel of the other end. The node keeps it until it is collected.
    async fn receive(&self, node: &mut Client) -> anyhow::Result<Parcel> {
        loop {
            let (envelope, payload) = node.receive(&self.service).await?;
            let source = envelope.source;
            if !envelope.protected {
                drop_parcel(
                    "unsigned",
                    &source,
                    "a bundle that the peer has not signed. Both DTN nodes need a --scheme with keys",
                );
            } else if source != self.peer {
                drop_parcel(
                    "not_the_peer",
                    &source,
                    "a bundle that the peer has not signed. If it is wanted, correct --peer",
                );
            } else if let Ok(parcel) = Parcel::decode(&payload.into()) {
                inspect::packet(Fate::Accepted, PARCEL, |it| {
                    describe(it.peer(&source), &parcel).verdict("the peer has signed its bundle")
                });
                return Ok(parcel);
            } else {
                drop_parcel(
                    "no_parcel",
                    &source,
                    "a bundle that holds no parcel of format 1. Run the same version at both ends",
                );
            }
            node.collect().await?;
        }
    }
}

fn describe(packet: inspect::Packet, parcel: &Parcel) -> inspect::Packet {
    match parcel {
        Parcel::Packets(packets) => packet.field("moderated posts", packets.len()),
        Parcel::Confirmation(_, missing) => packet.field("confirms all before", missing),
        Parcel::Endorsement(it) => packet.field("endorses", format_args!("{:?}", it.numbers())),
    }
}

fn drop_parcel(cause: &'static str, source: &str, what: &str) {
    inspect::packet(Fate::Dropped, PARCEL, |it| {
        it.peer(source).field("from", source).verdict(what)
    });
    complain(
        cause,
        format_args!("dropped {what}. It came from {source:?}"),
    );
}

fn endpoint(text: &str) -> anyhow::Result<String> {
    let endpoint = secbed_dtn_protocol::endpoint::parse(text)?;
    anyhow::ensure!(
        !endpoint.is_admin_endpoint(),
        "name a service too, as in dtn://city/ndn"
    );
    Ok(endpoint.to_string())
}

fn counter(name: &str, help: &str) -> anyhow::Result<IntCounter> {
    let opts = Opts::new(name, help).namespace("secbed_moderation");
    registered(IntCounter::with_opts(opts)).context("cannot register a metric")
}
