//! The far end: stores the packets that bundles bring, and answers subscribers as the moderator would.
//!
//! It has no keys and checks no packet's signature. Subscribers do, as they would behind any cache.

use std::path::Path;

use secbed_dtn_client::Client;
use secbed_moderation_protocol::{Group, Packet, Parcel, Receipt, Request};
use secbed_ndn::Name;
use secbed_runtime::{Daemon, DaemonArgs, Status, complain};
use tokio::sync::Notify;

use super::mirror_store::MirrorStore;
use super::{Link, OTHER_GROUP, counter, drop_parcel};
use crate::net::Net;
use crate::readers::{Log, Readers};
use crate::status::checked;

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
    pub async fn run(
        self,
        dir: &Path,
        connecting: impl Future<Output = anyhow::Result<Net>>,
    ) -> anyhow::Result<()> {
        let (link, group) = (&self.link, &self.group);
        let (store, arrival) = (MirrorStore::open(dir)?, Notify::new());
        let mirrored = counter("mirrored_total", "Carried packets that were new")?;
        let repeats = counter("repeats_total", "Carried packets that had come before")?;

        let import = async |mut node: Client| loop {
            // A confirmation goes out at the start too, in case a crash lost the last one.
            let missing = store.missing(group)?;
            // Confirming 0 tells the exporter that this mirror has lost its folder.
            if store.end(group)? > 0 {
                let confirmation = Parcel::Confirmation(group.clone(), missing);
                // The node's store may be full. Receiving must go on, since that frees room.
                if let Err(error) = link.send(&mut node, &confirmation).await {
                    complain("unconfirmed", format_args!("cannot confirm: {error:#}"));
                }
            }
            let parcel = link.receive(&mut node).await?;
            let packets = match &parcel {
                Parcel::Endorsement(endorsement) if endorsement.group() == group => {
                    store.store_endorsement(endorsement)?;
                    Vec::new()
                }
                parcel => self.numbered(parcel).unwrap_or_else(|| {
                    drop_parcel(
                        "other_group",
                        &link.peer,
                        &format!("a parcel that is not packets of {group}. {OTHER_GROUP}"),
                    );
                    Vec::new()
                }),
            };
            let new = store.store(group, &packets)?;
            arrival.notify_one();
            let collected = node.collect().await;
            mirrored.inc_by(new);
            repeats.inc_by(packets.len() as u64 - new);
            collected?;
        };

        let mut daemon = Daemon::new(self.daemon.clone())?;
        let net = daemon.prepare(connecting).await?;
        let mut interests = net.client.register(group.name().clone()).await?;
        let mut readers = Readers::new(net.clone());
        let serve = async {
            loop {
                tokio::select! {
                    () = arrival.notified() => readers.announce(&store).await?,
                    interest = interests.next() => {
                        self.answer(interest.name, &store, &mut readers, &net).await?;
                    }
                }
            }
        };
        daemon.readiness().set();
        tracing::info!(%group, from = link.peer, "serving");
        let facts = || {
            Ok(Status::default()
                .fact("group", group.to_string())
                .fact("next", store.end(group)?)
                .fact("confirmed", store.missing(group)?))
        };
        let report = link.report(daemon.operations(), || checked(dir, Some(&net), facts()));
        let all = async {
            tokio::select! {
                outcome = report => outcome,
                outcome = link.persist(import) => outcome,
                outcome = serve => outcome,
            }
        };
        daemon.run(all).await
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
        store: &MirrorStore,
        readers: &mut Readers,
        net: &Net,
    ) -> anyhow::Result<()> {
        let (group, end) = (&self.group, store.end(&self.group)?);
        let packet = |at| anyhow::Ok(store.stored(group, at)?.map(Receipt::from));
        let endorsement = |at| anyhow::Ok(store.endorsement(group, at)?.map(Receipt::from));
        let too_old = |at| anyhow::Ok(store.first_kept(group, at)? > at);
        let is_void = |at| anyhow::Ok(store.endorsement(group, at)?.is_some_and(|it| it.is_void()));
        let newest = || {
            let at = end.saturating_sub(1);
            anyhow::Ok(endorsement(at)?.or(packet(at)?))
        };
        let receipt = match Request::parse(&name).map(|(_, request)| request) {
            Some(Request::Read(at)) => {
                let gone = too_old(at)? || is_void(at)?;
                return readers.read(store, name, (group, at), end, gone).await;
            }
            // The newest number proves that one so far behind it is gone.
            Some(Request::Reread(at)) if too_old(at)? && !is_void(at)? => newest()?,
            Some(Request::Reread(at)) if is_void(at)? => packet(at)?.or(endorsement(at)?),
            Some(Request::Reread(at)) => packet(at)?,
            Some(Request::Endorse(at)) => endorsement(at)?,
            Some(Request::Head) => newest()?.or(Some(Receipt::Nothing)),
            // Only the moderator can take a post, and silence makes forwarders look for it.
            _ => None,
        };
        if let Some(receipt) = receipt {
            net.put_receipt(name, &receipt).await;
        }
        Ok(())
    }
}
