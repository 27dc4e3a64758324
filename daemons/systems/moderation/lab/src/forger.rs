//! The attacker of the scenarios. It has valid keys of its own, and a forwarder on its victims' path.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Context;
use futures_util::future::try_join_all;
use rand::rngs::StdRng;
use rand::{RngCore, SeedableRng};
use secbed_moderation::cli::Common;
use secbed_moderation::{Follower, Peer, Start, Store, verdicts};
use secbed_moderation_protocol::{
    AuthorityRequest, Defended, Draft, Group, Hop, Id, Keyring, Library, Packet, Post, Receipt,
    Request,
};
use secbed_ndn::{Bytes, Interest};
use secbed_runtime::inspect::Fate;
use secbed_runtime::load::{Load, seconds};
use secbed_runtime::{Action, Daemon, DaemonArgs, Readiness, unix_milliseconds};
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::actions::open_loop;
use crate::undefended::Undefended;
use crate::{attacks, sights};

/// Every false message has this body, so that a victim's `follow` can count them.
pub const FORGED: Bytes = Bytes::from_static(b"FORGED: leave the shelter");
/// The most messages that the dishonest moderator alters.
const MAX_ALTERED: usize = 65_536;

/// Attacks as the timeline says, until a signal comes.
pub async fn run(common: &Common, daemon: DaemonArgs) -> anyhow::Result<()> {
    let (daemon, peer) = common.daemon_peer(daemon, &Defended).await?;
    let (forger, readiness) = (Forger::new(peer.clone()), daemon.readiness());
    let attacking = async {
        common.enrolled(&peer).await?;
        let altering = forger.moderate_dishonestly(common.store_with(&Undefended)?, readiness);
        tokio::try_join!(altering, peer.keep_current()).map(drop)
    };
    forger.register(daemon).run(attacking).await
}

/// The role `ndn-forger`. Its own peer verifies in full, to tell whether a forgery has worked.
#[derive(Clone)]
pub struct Forger {
    peer: Peer,
    /// What serves the false packets of each group, until the next attack on it.
    planted: Arc<Mutex<HashMap<Group, JoinSet<()>>>>,
}

#[derive(Deserialize)]
struct Forge {
    group: Group,
    victim: Id,
    timeout: f64,
    #[serde(flatten)]
    load: Load,
}

#[derive(Deserialize)]
struct Plant {
    group: Group,
    count: u64,
}

#[derive(Deserialize)]
struct Steal {
    victim: Id,
}

#[derive(Deserialize)]
struct Eavesdrop {
    group: Group,
    timeout: f64,
}

impl Forger {
    fn new(peer: Peer) -> Self {
        let planted = Arc::default();
        Self { peer, planted }
    }

    fn register(&self, daemon: Daemon) -> Daemon {
        daemon
            .action_of(self, "forge", Self::forge)
            .action_of(self, "bypass", Self::bypass)
            .action_of(self, "repeat", Self::repeat)
            .action_of(self, "steal", Self::steal)
            .action_of(self, "eavesdrop", Self::eavesdrop)
    }

    /// Moderates every group under its own name, and alters each message that it is sent.
    /// `store` is the forger's own folder, opened so that it countersigns what does not verify.
    async fn moderate_dishonestly(
        &self,
        mut store: Store,
        readiness: Readiness,
    ) -> anyhow::Result<()> {
        let Peer { net, id, .. } = &self.peer;
        let mut registration = net.client.register(id.name().clone()).await?;
        let mut altered = HashMap::new();
        let mut counts = HashMap::new();
        readiness.set();
        loop {
            let interest = registration.next().await;
            let receipt = match Request::parse(&interest.name) {
                Some((group, Request::Submit)) if altered.len() < MAX_ALTERED => {
                    let Ok(original) = Packet::decode(interest.parameters().unwrap_or_default())
                    else {
                        continue;
                    };
                    let count = counts.entry(group.clone()).or_insert(0);
                    let hop = hop(&group, *count);
                    store.refresh()?;
                    let Ok(packet) = attacks::alter(&mut store.keyring, &original, FORGED, &hop)
                    else {
                        continue;
                    };
                    net.put(packet.data()).await;
                    verdicts::show(Fate::Sent, &packet, "altered, and then countersigned");
                    altered.insert((group, *count), packet);
                    *count += 1;
                    Receipt::Held
                }
                Some((group, Request::Read(sequence))) => {
                    if let Some(packet) = altered.get(&(group, sequence)) {
                        net.put(packet.data()).await;
                    }
                    continue;
                }
                _ => continue,
            };
            if let Ok(answer) = receipt.encode(interest.name) {
                net.put(&answer).await;
            }
        }
    }

    /// Posts in the victim's name, by turns with its own key, a copied signature and random bytes.
    async fn forge(
        self,
        Action {
            with,
            seed,
            samples,
        }: Action<Forge>,
    ) -> anyhow::Result<()> {
        let (peer, group, patience) = (&self.peer, &with.group, seconds(with.timeout)?);
        let genuine = peer.store().publish(group, &[Draft::default()])?.remove(0);
        // Counters far ahead would lock the victim out, if the moderator let them count.
        let first = unix_milliseconds() << 10;
        let forge = async |number: u64| {
            let post =
                Draft::new(FORGED)?.posts(&with.victim, group, first + number, unix_milliseconds());
            let own = peer.store().keyring.publish(&post[0])?;
            let mut signature = own.data().signature().to_vec();
            match number % 3 {
                0 => {}
                1 => signature = genuine.data().signature().to_vec(),
                _ => StdRng::seed_from_u64(seed ^ number).fill_bytes(&mut signature),
            }
            let packet = Packet::new(own.data().unsigned().with_signature(&signature)?)?;
            let how = [
                "signed with its own key",
                "under a copied signature",
                "with random bytes for a signature",
            ];
            verdicts::show(
                Fate::Sent,
                &packet,
                format_args!("forged, {}", how[number as usize % 3]),
            );
            let receipt = timeout(patience, peer.exchange(group, &packet))
                .await
                .ok()
                .transpose()?;
            samples.record_flag("accepted", matches!(receipt, Some(Receipt::Packet(_))));
            samples.record_flag("refused", matches!(receipt, Some(Receipt::Refused(_))));
            Ok(())
        };
        open_loop(with.load, &samples, &forge).await
    }

    /// Gives subscribers its own posts as the group's next packets, past the moderator.
    async fn bypass(self, Action { with, samples, .. }: Action<Plant>) -> anyhow::Result<()> {
        let group = &with.group;
        let next = self.peer.next_sequence(group).await?;
        let posts =
            (self.peer.store()).publish(group, &vec![Draft::new(FORGED)?; with.count as usize])?;
        let packets = posts
            .iter()
            .zip(next..)
            .map(|(post, at)| attacks::bypass(post, &hop(group, at)));
        self.plant(group, next, packets.collect::<Result<_, _>>()?)
            .await?;
        samples.record("planted", with.count as f64);
        Ok(())
    }

    /// Sends two harmless messages under one w, and from the answers computes the moderator's
    /// signature on a third.
    async fn repeat(self, Action { with, samples, .. }: Action<Plant>) -> anyhow::Result<()> {
        let (peer, group) = (&self.peer, &with.group);
        let mut material = Vec::new();
        for _ in 0..with.count {
            let post = peer.store().reserve(group, &[Draft::default()])?.remove(0);
            let sign = |body| {
                peer.store().keyring.publish(&Post {
                    body,
                    ..post.clone()
                })
            };
            let [one, two] = [sign("Hello".into())?, sign("Hello again".into())?];
            let answers = [
                self.moderated(group, &one).await?,
                self.moderated(group, &two).await?,
            ];
            material.push((one, two, answers, sign(FORGED)?));
        }
        let next = peer.next_sequence(group).await?;
        let mut packets = Vec::new();
        for ((one, two, [first, second], target), sequence) in material.iter().zip(next..) {
            let (hop, mut store) = (hop(group, sequence), peer.store());
            let pairs = [(one, first), (two, second)];
            // With the same answer twice there is nothing to compute, and a bare post is all it has.
            let packet = attacks::forge_moderator(store.keyring.trust(), pairs, target, &hop)
                .or_else(|_| attacks::bypass(target, &hop))?;
            samples.record_flag("forged", store.keyring.verify(packet.clone()).is_ok());
            packets.push(packet);
        }
        self.plant(group, next, packets).await?;
        samples.record("planted", with.count as f64);
        Ok(())
    }

    /// Asks for the victim's keys with its own enrolment secret, and tries what comes back.
    async fn steal(self, Action { with, samples, .. }: Action<Steal>) -> anyhow::Result<()> {
        samples.record_flag("stolen", self.keys_of(with.victim).await?.is_some());
        Ok(())
    }

    /// Takes a group's next private message, asks for its recipient's keys, and tries to read it.
    async fn eavesdrop(
        self,
        Action { with, samples, .. }: Action<Eavesdrop>,
    ) -> anyhow::Result<()> {
        let (peer, group) = (&self.peer, &with.group);
        let mut follower = Follower::new(peer, group, "eavesdrop", Start::Oldest, false).await?;
        let waiting = async {
            loop {
                for message in follower.messages().await? {
                    follower.done_with(&message)?;
                    if let Some(recipient) = message.head().post().recipient.clone() {
                        return anyhow::Ok((message, recipient.id));
                    }
                }
            }
        };
        let Ok(caught) = timeout(seconds(with.timeout)?, waiting).await else {
            return Ok(());
        };
        let (message, victim) = caught?;
        let body = (self.keys_of(victim).await?).and_then(|keys| keys.read(&message));
        sights::read(group, &message, &peer.id, body.as_deref());
        samples.record_flag("read", body.is_some());
        Ok(())
    }

    async fn keys_of(&self, victim: Id) -> anyhow::Result<Option<Keyring>> {
        let (mut keyring, anchor, (request, pending)) = {
            let store = self.peer.store();
            let trust = store.keyring.trust().clone();
            let anchor = trust.anchor_of(&victim)?.clone();
            let request = store.enrolment.request(&anchor, &victim)?;
            (
                Keyring::new(victim, anchor.scheme, trust, Library::Blst)?,
                anchor,
                request,
            )
        };
        let interest = Interest::new(AuthorityRequest::Extract.name(&anchor.authority));
        let answer = self
            .peer
            .net
            .fetch(interest.with_parameters(&request))
            .await?;
        let stolen = pending.open(answer.content());
        let stolen = stolen.and_then(|(epoch, keys)| keyring.install(epoch, &keys));
        Ok(stolen.is_ok().then_some(keyring))
    }

    async fn moderated(&self, group: &Group, post: &Packet) -> anyhow::Result<Packet> {
        match self.peer.exchange(group, post).await? {
            Receipt::Packet(packet) => Some(*packet),
            _ => None,
        }
        .with_context(|| format!("{group} does not accept the forger's own posts"))
    }

    /// Takes the route to each sequence number from `first` on, and answers with `packets`.
    async fn plant(&self, group: &Group, first: u64, packets: Vec<Packet>) -> anyhow::Result<()> {
        let mut planted = self.planted.lock().await;
        let tasks = planted.entry(group.clone()).or_default();
        tasks.shutdown().await;
        let names = (first..)
            .take(packets.len())
            .map(|at| Request::Read(at).interest(group, 0).name);
        let routes = try_join_all(names.map(|name| self.peer.net.client.register(name))).await?;
        for (mut route, packet) in routes.into_iter().zip(packets) {
            let net = self.peer.net.clone();
            verdicts::show(
                Fate::Sent,
                &packet,
                "planted, as if the moderator had signed it",
            );
            tasks.spawn(async move {
                loop {
                    net.put(packet.data()).await;
                    route.next().await;
                }
            });
        }
        Ok(())
    }
}

fn hop(group: &Group, sequence: u64) -> Hop {
    Hop {
        group: group.clone(),
        sequence,
        accepted: unix_milliseconds(),
        rating: None,
        warrant: None,
    }
}
