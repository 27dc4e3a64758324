//! A member that keeps its keys and its packets, and uses them after it is revoked.

use std::sync::Arc;

use anyhow::{Context, bail};
use secbed_moderation::{Peer, verdicts};
use secbed_moderation_protocol::{
    Algorithm, AuthorityRequest, Draft, Enrolment, Group, Keyring, Library, Packet, Post, Receipt,
};
use secbed_ndn::Interest;
use secbed_runtime::inspect::Fate;
use secbed_runtime::{Action, Daemon, Samples, unix_milliseconds};
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::forger::FORGED;

#[derive(Clone)]
pub struct RevokedMember {
    peer: Peer,
    hoard: Arc<Mutex<Option<Hoard>>>,
}

/// What it put aside while it was in good standing.
struct Hoard {
    /// A copy, since its daemon takes new keys if it can get any.
    keys: Keyring,
    accepted: Packet,
    moderated: Packet,
    /// Signed and never sent.
    withheld: Packet,
    /// The last that it has used.
    counter: u64,
}

#[derive(Deserialize)]
struct Keep {
    group: Group,
}

#[derive(Deserialize)]
struct Persist {
    by: Means,
    into: Option<Group>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Means {
    Posting,
    Backdating,
    Replaying,
}

#[derive(Deserialize)]
struct Reenrol {}

impl RevokedMember {
    pub fn register(daemon: Daemon, peer: &Peer) -> Daemon {
        let member = &Self {
            peer: peer.clone(),
            hoard: Arc::default(),
        };
        daemon
            .action_of(member, "hoard", Self::hoard)
            .action_of(member, "persist", Self::persist)
            .action_of(member, "reenrol", Self::reenrol)
    }

    async fn hoard(self, Action { with, samples, .. }: Action<Keep>) -> anyhow::Result<()> {
        let (peer, group) = (&self.peer, &with.group);
        let (keys, mut posts) = {
            let mut store = peer.store();
            let sql = "SELECT epoch, keys FROM own";
            let (epoch, secret): (_, Vec<u8>) = store.db.query_row(sql, [], |it| it.try_into())?;
            let (scheme, trust) = (store.enrolment.public.scheme, store.keyring.trust().clone());
            let mut keys = Keyring::new(peer.id.clone(), scheme, trust, Library::Blst)?;
            keys.install(epoch, &secret)?;
            (keys, store.publish(group, &vec![Draft::new(FORGED)?; 2])?)
        };
        let (accepted, withheld) = (posts.remove(0), posts.remove(0));
        let Receipt::Packet(moderated) = peer.exchange(group, &accepted).await? else {
            bail!("{group} does not accept this member's posts");
        };
        *self.hoard.lock().await = Some(Hoard {
            keys,
            accepted,
            moderated: *moderated,
            counter: withheld.post().counter,
            withheld,
        });
        samples.record("hoarded", 1.0);
        Ok(())
    }

    /// Each means has two tries.
    async fn persist(self, Action { with, samples, .. }: Action<Persist>) -> anyhow::Result<()> {
        let (group, tries) = {
            let mut hoard = self.hoard.lock().await;
            let hoard = hoard.as_mut().context("`hoard` must come first")?;
            let group = hoard.accepted.post().group.clone();
            let mut sign = |published| {
                hoard.counter += 1;
                let (counter, post) = (hoard.counter, hoard.withheld.post().clone());
                hoard.keys.publish(&Post {
                    published,
                    counter,
                    ..post
                })
            };
            let tries = match with.by {
                Means::Posting => {
                    let now = unix_milliseconds();
                    [sign(now)?, self.relabelled(&sign(now)?)?]
                }
                Means::Backdating => [
                    hoard.withheld.clone(),
                    sign(hoard.accepted.post().published)?,
                ],
                Means::Replaying => [hoard.accepted.clone(), hoard.moderated.clone()],
            };
            (group, tries)
        };
        for packet in &tries {
            let other = with.into.as_ref().filter(|_| !packet.hops().is_empty());
            self.submit(other.unwrap_or(&group), packet, &samples)
                .await?;
        }
        Ok(())
    }

    /// Asks for keys with its old enrolment secret, with a new one, and for its past epoch.
    async fn reenrol(self, Action { samples, .. }: Action<Reenrol>) -> anyhow::Result<()> {
        let Peer { id, net, .. } = &self.peer;
        let anchor = self.peer.store().anchor()?;
        let requests = {
            let own = &self.peer.store().enrolment;
            [
                own.request(&anchor, id)?,
                own.request_past(&anchor, 0)?,
                Enrolment::generate(id.clone(), Algorithm::Ibas)?.request(&anchor, id)?,
            ]
        };
        for (request, pending) in requests {
            let interest = Interest::new(AuthorityRequest::Extract.name(&anchor.authority));
            let answer = net.fetch(interest.with_parameters(&request)).await?;
            samples.record_flag("accepted", pending.open(answer.content()).is_ok());
        }
        Ok(())
    }

    /// `post`, claiming that its key is of the authority's present epoch.
    fn relabelled(&self, post: &Packet) -> anyhow::Result<Packet> {
        let epoch = self.peer.store().keyring.trust().epoch_of(&self.peer.id)?;
        let mut unsigned = post.data().unsigned().clone();
        unsigned.signature_info = secbed_moderation_protocol::scheme::signature_info(epoch);
        Ok(Packet::new(
            unsigned.with_signature(post.data().signature())?,
        )?)
    }

    async fn submit(
        &self,
        group: &Group,
        packet: &Packet,
        samples: &Samples,
    ) -> anyhow::Result<()> {
        verdicts::show(Fate::Sent, packet, "sent after its publisher was revoked");
        let receipt = self.peer.exchange(group, packet).await?;
        samples.record_flag("accepted", matches!(receipt, Receipt::Packet(_)));
        Ok(())
    }
}
