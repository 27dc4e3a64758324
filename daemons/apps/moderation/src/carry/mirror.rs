//! The far end: stores the packets that bundles bring, and answers subscribers as the moderator would.
//!
//! It has no keys and checks no packet's signature. Subscribers do, as they would behind any cache.

use std::path::Path;

use secbed_dtn_client::Client;
use secbed_mis::{Group, Packet, Parcel, Receipt, Request};
use secbed_ndn::Name;
use secbed_runtime::{Daemon, DaemonArgs};
use tokio::sync::Notify;

use super::shelf::Shelf;
use super::{Link, counter};
use crate::net::Net;
use crate::readers::{self, Log, Readers};

#[derive(clap::Args)]
pub struct Mirror {
    /// The group that the other end exports
    group: Group,
    #[command(flatten)]
    link: Link,
    #[command(flatten)]
    daemon: DaemonArgs,
}

impl Mirror {
    pub async fn run(self, dir: &Path, net: Net) -> anyhow::Result<()> {
        let (link, group) = (&self.link, &self.group);
        let (shelf, arrival) = (Shelf::open(dir)?, Notify::new());
        let mirrored = counter("mirrored_total", "Carried packets that were new")?;
        let repeats = counter("repeats_total", "Carried packets that had come before")?;

        let import = async |mut node: Client| loop {
            // Also at the start, in case a crash came before the last one.
            let missing = shelf.missing(group)?;
            if missing > 0 {
                let confirmation = Parcel::Confirmation(group.clone(), missing);
                // With no room for it, the way in must stay open.
                if let Err(error) = link.send(&mut node, &confirmation).await {
                    tracing::warn!("cannot confirm: {error:#}");
                }
            }
            let parcel = link.receive(&mut node).await?;
            let packets = self.numbered(&parcel).unwrap_or_else(|| {
                tracing::warn!("dropped a parcel that is not packets of {group}");
                Vec::new()
            });
            let new = shelf.store(group, &packets)?;
            arrival.notify_one();
            let collected = node.collect().await;
            mirrored.inc_by(new);
            repeats.inc_by(packets.len() as u64 - new);
            collected?;
        };

        let daemon = Daemon::new(self.daemon.clone())?;
        let mut interests = net.client.register(group.name().clone()).await?;
        let mut readers = Readers::new(net.clone());
        let serve = async {
            loop {
                tokio::select! {
                    () = arrival.notified() => readers.announce(&shelf).await?,
                    interest = interests.next() => {
                        self.answer(interest.name, &shelf, &mut readers, &net).await?;
                    }
                }
            }
        };
        daemon.readiness().set();
        tracing::info!(%group, from = link.peer, "serving");
        let both = async {
            tokio::select! {
                outcome = link.persist(import) => outcome,
                outcome = serve => outcome,
            }
        };
        daemon.run(both).await
    }

    fn numbered<'a>(&self, parcel: &'a Parcel) -> Option<Vec<(u64, &'a [u8])>> {
        let Parcel::Packets(packets) = parcel else {
            return None;
        };
        let number = |packet: &'a Packet| {
            let hop = packet.hop_into(&self.group).ok()?;
            Some((hop.sequence, &packet.data().wire()[..]))
        };
        packets.iter().map(number).collect()
    }

    async fn answer(
        &self,
        name: Name,
        shelf: &Shelf,
        readers: &mut Readers,
        net: &Net,
    ) -> anyhow::Result<()> {
        let (group, end) = (&self.group, shelf.end(&self.group)?);
        let receipt = |sequence| anyhow::Ok(shelf.stored(group, sequence)?.map(Receipt::from));
        let receipt = match Request::parse(&name).map(|(_, request)| request) {
            Some(Request::Read(at)) => return readers.read(shelf, name, (group, at), end).await,
            Some(Request::Reread(at)) => receipt(readers::reread(at, end))?,
            Some(Request::Head) => receipt(end.saturating_sub(1))?.or(Some(Receipt::Nothing)),
            // Only the moderator can take a post, and silence makes forwarders look for it.
            _ => None,
        };
        if let Some(receipt) = receipt {
            net.put_receipt(name, &receipt).await;
        }
        Ok(())
    }
}
