//! The false packets that an attacker with valid keys of its own can build.
//!
//! Nothing here guards w, so the attacker's own keys are forfeit.

use anyhow::Context;
use secbed_curve::{Backend, Blst, Field, G1_LEN, Point, Scalar};
use secbed_moderation_crypto::{Claim, PublicKey};
use secbed_moderation_protocol::{Hop, Keyring, Packet, Post, Trust};
use secbed_ndn::Bytes;

/// The attacker moderates `original` with another body, and leaves its publisher's name on it.
///
/// Its keyring must be [`Undefended`](crate::undefended::Undefended), since an honest one
/// countersigns only what verifies.
pub fn alter(
    attacker: &mut Keyring,
    original: &Packet,
    body: Bytes,
    hop: &Hop,
) -> anyhow::Result<Packet> {
    let post = Post {
        body,
        ..original.post().clone()
    };
    let mut altered = attacker.publish(&post)?.data().unsigned().clone();
    altered.signature_info = original.data().signature_info().clone();
    let altered = Packet::new(altered.with_signature(original.data().signature())?)?;
    let altered = attacker.verify(altered)?;
    Ok(attacker.countersign(altered, hop)?)
}

/// A packet that looks moderated, and bears only its publisher's signature.
pub fn bypass(post: &Packet, hop: &Hop) -> anyhow::Result<Packet> {
    let outer = hop.wrap(post, post.data().signature_info().clone());
    Ok(Packet::new(outer.with_signature(post.data().signature())?)?)
}

/// Moderates `target` in the name of a moderator that signed twice under `target`'s w.
///
/// Each pair is one of the attacker's posts, and the moderated packet that came back for it. Their
/// difference is the moderator's own signature. S is linear in c, so with λc₁ + (1−λ)c₂ = c the
/// same mix of the two signatures is valid for c.
pub fn forge_moderator(
    trust: &Trust,
    [first, second]: [(&Packet, &Packet); 2],
    target: &Packet,
    hop: &Hop,
) -> anyhow::Result<Packet> {
    let victim = first.1.statement().layers.last().context("no signer")?;
    let generator = &PublicKey::<Blst>::from_bytes(&trust.anchor_of(&victim.signer)?.key)?;
    let outer = hop.wrap(target, victim.info.clone());
    let messages = [
        first.1.data().signed_portion(),
        second.1.data().signed_portion(),
        &outer.signed_portion(),
    ];
    let [c1, c2, c] = messages.map(|message| {
        let identity = victim.identity();
        Claim {
            generator,
            identity,
            message,
        }
        .scalar(&target.statement().w)
    });
    let inverse = Option::<Scalar>::from((c1 - c2).invert());
    let lambda = (c - c2) * inverse.context("the moderator gave the same answer twice")?;
    let (mut s, mut t) = points(target)?;
    for ((post, moderated), weight) in [(first, lambda), (second, Scalar::ONE - lambda)] {
        let (own, both) = (points(post)?, points(moderated)?);
        s = s + (both.0 + -own.0) * weight;
        t = t + (both.1 + -own.1) * weight;
    }
    let signature = [&s.to_bytes()[..], &t.to_bytes()].concat();
    Ok(Packet::new(outer.with_signature(&signature)?)?)
}

/// The S and T of a packet's aggregate.
fn points(packet: &Packet) -> anyhow::Result<(<Blst as Backend>::G1, <Blst as Backend>::G2)> {
    let halves = packet.data().signature().split_at_checked(G1_LEN);
    let points = halves.and_then(|(s, t)| Point::from_bytes(s).zip(Point::from_bytes(t)));
    points.context("the signature is not one of IBAS")
}

#[cfg(test)]
mod tests {
    use secbed_moderation::Store;
    use secbed_moderation_protocol::{
        Algorithm, Defences, Defended, Draft, Hop, Library, Packet, Receipt, Refusal,
    };

    use super::{alter, bypass, forge_moderator};
    use crate::bench::Relay;
    use crate::undefended::Undefended;

    fn relay(scheme: Algorithm, defences: &'static dyn Defences) -> (Relay, Hop) {
        let relay = Relay::new(scheme, Library::Blst, defences).unwrap();
        let hop = Hop {
            group: relay.group.clone(),
            sequence: 9,
            accepted: 0,
            rating: None,
            warrant: None,
        };
        (relay, hop)
    }

    fn signed(relay: &Relay, counter: u64, body: &'static str) -> Packet {
        let keyring = &relay.publisher.keyring;
        let posts = Draft::new(body)
            .unwrap()
            .posts(keyring.id(), &relay.group, counter, 0);
        keyring.publish(&posts[0]).unwrap()
    }

    fn verdict(store: &mut Store, packet: &Packet) -> Result<(), Refusal> {
        store.keyring.verify(packet.clone()).map(drop)
    }

    /// Posts twice, under counter 0 and under `second`, and tries the forgery on a defended reader.
    fn forgery_verifies(moderator: &'static dyn Defences, second: u64) -> bool {
        let (mut relay, hop) = relay(Algorithm::Ibas, moderator);
        let posts = [signed(&relay, 0, "one"), signed(&relay, second, "two")];
        let batch = posts.clone().map(|post| (relay.group.clone(), post));
        let receipts = relay.moderator.moderate(batch.into()).unwrap();
        let [Receipt::Packet(one), Receipt::Packet(two)] = &receipts[..] else {
            panic!("both posts are answered")
        };
        let pairs = [(&posts[0], &**one), (&posts[1], &**two)];
        let target = signed(&relay, 0, "never signed");
        let forged = forge_moderator(relay.publisher.keyring.trust(), pairs, &target, &hop);
        let mut reader = relay.publisher.keyring.with_defences(&Defended);
        forged.is_ok_and(|packet| reader.verify(packet).is_ok())
    }

    #[test]
    fn only_two_signatures_under_one_w_give_a_forgery_and_the_guard_prevents_them() {
        assert!(forgery_verifies(&Undefended, 0));
        assert!(!forgery_verifies(&Undefended, 1));
        assert!(!forgery_verifies(&Defended, 0));
    }

    #[test]
    fn an_undefended_moderator_accepts_a_retransmitted_post_once() {
        let (mut relay, _) = relay(Algorithm::Ibas, &Undefended);
        // A forged counter far ahead makes the second pair stale.
        for counter in [0, 0, 1 << 40, 1, 1] {
            let batch = vec![(relay.group.clone(), signed(&relay, counter, "I'm OK"))];
            let receipts = relay.moderator.moderate(batch).unwrap();
            assert!(matches!(receipts[..], [Receipt::Packet(_)]));
        }
        assert_eq!(relay.moderator.count_stored(&relay.group, 0..9).unwrap(), 3);
    }

    #[test]
    fn altered_and_unmoderated_packets_fool_only_an_undefended_reader() {
        for scheme in [Algorithm::Ibas, Algorithm::Ed25519] {
            let (mut relay, hop) = relay(scheme, &Undefended);
            let post = signed(&relay, 0, "I'm OK");
            let altered = alter(&mut relay.moderator.keyring, &post, "Not OK".into(), &hop);
            let packets = [altered.unwrap(), bypass(&post, &hop).unwrap()];
            let mut reader = relay.publisher;
            assert_eq!(
                packets.each_ref().map(|it| verdict(&mut reader, it)),
                [Ok(()); 2]
            );
            reader.keyring = reader.keyring.with_defences(&Defended);
            assert_eq!(
                packets.map(|it| verdict(&mut reader, &it)),
                [Err(Refusal::Signature); 2]
            );
        }
    }
}
