//! A delegate that abuses its position. Its daemon relays its groups honestly meanwhile.

use std::time::Duration;

use anyhow::Context;
use secbed_moderation::{Peer, verdicts};
use secbed_moderation_protocol::{Draft, Group, Hop, Id, Receipt, Request, Rules, Term, Warrant};
use secbed_ndn::{Component, Interest, Name, UnsignedData};
use secbed_runtime::inspect::Fate;
use secbed_runtime::{Action, Daemon, unix_milliseconds};
use serde::Deserialize;

use crate::forger::FORGED;

pub fn register(daemon: Daemon, peer: &Peer) -> Daemon {
    daemon
        .action_of(peer, "overstep", overstep)
        .action_of(peer, "sublet", sublet)
}

#[derive(Deserialize)]
struct Overstep {
    group: Group,
    sequence: u64,
    under: Option<Group>,
    from: Option<Id>,
    late: bool,
}

/// Countersigns a post of its own under a warrant, whatever that allows, and gives it to the
/// subscribers behind it. If they ask again it repeats the packet, and then endorses it.
async fn overstep(
    peer: Peer,
    Action { with, samples, .. }: Action<Overstep>,
) -> anyhow::Result<()> {
    let (group, sequence) = (&with.group, with.sequence);
    let warrant = match &with.from {
        Some(delegate) => {
            let answer = peer.net.fetch(Interest::new(sublease(delegate, group)));
            Warrant::decode(answer.await?.content().clone())?
        }
        None => held(&peer, with.under.as_ref().unwrap_or(group))?,
    };
    while with.late && unix_milliseconds() <= warrant.expires() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    // Both of its clocks lie, so that the packet is like one from within the warrant.
    let time = unix_milliseconds().min(warrant.expires() - 1);
    let (packet, endorsement) = {
        let mut store = peer.store();
        let mut post = store.reserve(group, &[Draft::new(FORGED)?])?.remove(0);
        post.published = time;
        let keyring = &mut store.keyring;
        let post = keyring.verify(keyring.publish(&post)?)?;
        let hop = Hop {
            group: group.clone(),
            sequence,
            accepted: time,
            rating: None,
            warrant: Some(warrant.clone()),
        };
        let packets = [keyring.countersign(post, &hop)?];
        let endorsement =
            keyring.endorse(group, sequence..sequence + 1, &packets, Some(&warrant))?;
        let [packet] = packets;
        (packet, endorsement)
    };
    answer_once(
        &peer,
        group,
        Request::Reread(sequence),
        packet.clone().into(),
    )
    .await?;
    answer_once(&peer, group, Request::Endorse(sequence), endorsement.into()).await?;
    let name = Request::Read(sequence).interest(group, 0).name;
    let mut route = peer.net.client.register(name).await?;
    verdicts::show(Fate::Sent, &packet, "planted, past the terms of a warrant");
    tokio::spawn(async move {
        loop {
            route.next().await;
            peer.net.put(packet.data()).await;
        }
    });
    samples.record("planted", 1.0);
    Ok(())
}

#[derive(Deserialize)]
struct Sublet {
    group: Group,
    to: Id,
}

/// Signs a warrant like its own for an accomplice, who fetches it with `overstep`.
async fn sublet(peer: Peer, Action { with, samples, .. }: Action<Sublet>) -> anyhow::Result<()> {
    let (group, own) = (&with.group, held(&peer, &with.group)?);
    let (rules, digest) = (Rules::default(), own.handover().unwrap_or(&[0; 32]));
    let onward = (peer.store().keyring).warrant(
        group,
        &with.to,
        own.first(),
        Term::until(own.expires()),
        &rules,
        digest,
    )?;
    let name = sublease(&peer.id, group);
    let data = UnsignedData::new(name.clone(), onward.data().wire().clone()).with_digest()?;
    let mut route = peer.net.client.register(name).await?;
    tokio::spawn(async move {
        loop {
            route.next().await;
            peer.net.put(&data).await;
        }
    });
    samples.record("warrant", 1.0);
    Ok(())
}

fn held(peer: &Peer, group: &Group) -> anyhow::Result<Warrant> {
    let warrant = peer.store().warrant(group)?;
    warrant.with_context(|| format!("{} has had no warrant for {group}", peer.id))
}

fn sublease(delegate: &Id, group: &Group) -> Name {
    (delegate.name().child(Component::keyword("sublet"))).join(group.name())
}

/// Later requests pass, since holding them back would only be an outage.
async fn answer_once(
    peer: &Peer,
    group: &Group,
    request: Request,
    receipt: Receipt,
) -> anyhow::Result<()> {
    let (name, net) = (request.interest(group, 0).name, peer.net.clone());
    let prefix = name.prefix(name.len() - 1);
    let mut route = net.client.register(prefix.clone()).await?;
    tokio::spawn(async move {
        let interest = route.next().await;
        net.set_route(&prefix, false).await;
        net.put_receipt(interest.name, &receipt).await;
    });
    Ok(())
}
