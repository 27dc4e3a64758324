use secbed_dtn_protocol::bridge::{self, BundleVersion};
use secbed_dtn_protocol::endpoint::parse_node;
use secbed_dtn_protocol::tcpcl::{Outcome, Version};
use secbed_dtn_protocol::{Bundle, Refusal, fragment};

use super::{Node, alice_and_bob, altered, default_route, foreign, keyless};
use crate::keys::{KeyOptions, Scheme};
use crate::{Impostor, Neighbour};

fn namesake(name: &str) -> Node {
    Node::with(name, &KeyOptions::new(Scheme::None, 0), 1)
}

#[test]
fn a_name_whose_key_is_known_must_be_proved() {
    let (mut alice, bob) = alice_and_bob();
    let dialled = Neighbour {
        dialled: true,
        ..keyless("bob")
    };
    for peer in [
        keyless("bob"),
        keyless("alice"),
        dialled,
        namesake("bob").calling(),
    ] {
        assert_eq!(alice.agent.open_contact(peer), Err(Impostor));
    }
    let mut relay = Node::plain("relay");
    let early = relay.open(keyless("bob"));
    relay.trust(&bob);
    assert!(relay.agent.next_for(early).is_err());
}

#[test]
fn a_relay_that_knows_no_keys_gives_up_a_sealed_bundle_only_to_its_recipient() {
    let (alice, mut bob) = alice_and_bob();
    let mut alice = alice.configured(|config| config.routes = default_route("relay"));
    let mut relay = Node::plain("relay");
    alice.send("bob", b"x");
    alice.meet(&mut relay);
    for impostor in [keyless("bob"), namesake("bob").calling()] {
        assert!(relay.drain(impostor, Outcome::Taken).is_empty());
    }
    relay.meet(&mut bob);
    assert_eq!((alice.held(), relay.held(), bob.collect().len()), (0, 0, 1));
}

#[test]
fn only_a_keyless_neighbour_that_the_operator_named_is_believed() {
    for (route, address, dialled, kept) in [
        (false, false, false, 1),
        (true, false, false, 0),
        (true, true, false, 1),
        (false, true, true, 0),
    ] {
        for outcome in [Outcome::Taken, Outcome::Rejected] {
            let mut relay = Node::plain("relay").configured(|config| {
                config
                    .routes
                    .extend(default_route("old").into_iter().filter(|_| route));
                config
                    .peers
                    .extend(address.then(|| parse_node("old").unwrap()));
            });
            relay
                .give(keyless("a"), &foreign("a", "old", 1, 9))
                .unwrap();
            let peer = Neighbour {
                dialled,
                ..keyless("old")
            };
            assert_eq!((relay.drain(peer, outcome).len(), relay.held()), (1, kept));
        }
    }
}

#[test]
fn a_silent_caller_does_not_displace_the_neighbour_that_was_dialled() {
    let old = parse_node("old").unwrap();
    let mut relay = Node::plain("relay").configured(|config| config.peers = vec![old.clone()]);
    let silent = relay.open(keyless("old"));
    assert!(relay.agent.wants_contact(&old));
    let real = relay.open(Neighbour {
        dialled: true,
        ..keyless("old")
    });
    let later = relay.open(keyless("old"));
    relay
        .give(keyless("a"), &foreign("a", "old", 1, 9))
        .unwrap();
    let sent = [silent, later, real].map(|id| relay.agent.next_for(id).unwrap().is_some());
    assert_eq!(sent, [false, false, true]);
}

#[test]
fn a_source_with_new_keys_is_a_stranger_and_no_forger() {
    let (mut alice, mut bob) = alice_and_bob();
    let mut renewed = namesake("alice");
    renewed.trust(&bob);
    let [new, old] = [&mut renewed, &mut alice].map(|node| {
        node.send("bob", b"x");
        node.drain(bob.calling(), Outcome::Taken).remove(0)
    });
    assert_eq!(bob.give(keyless("c"), &new), Err(Refusal::Stranger));
    assert_eq!(
        bob.give(keyless("c"), &altered(&old, 0)),
        Err(Refusal::Altered)
    );
}

#[test]
fn a_spent_copy_does_not_stand_in_for_the_real_one() {
    let (mut relay, real) = (Node::plain("relay"), foreign("a", "old", 1, 9));
    let spent = (0..64).fold(real.clone(), |it, _| it.forwarded(&relay.name, 1).unwrap());
    for bundle in [&spent, &real] {
        relay.give(keyless("a"), bundle).unwrap();
    }
    let sent = relay.drain(keyless("old"), Outcome::Taken);
    assert_eq!(sent.iter().map(Bundle::hops_left).collect::<Vec<_>>(), [63]);
}

#[test]
fn a_bundle_that_goes_in_a_circle_is_kept_by_someone() {
    let [mut a, mut b] = [("a", "b"), ("b", "a")]
        .map(|(name, via)| Node::plain(name).configured(|it| it.routes = default_route(via)));
    a.give(keyless("x"), &foreign("x", "far", 1, 9)).unwrap();
    let (to_b, to_a) = (a.open(b.calling()), b.open(a.calling()));
    let there = a.agent.next_for(to_b).unwrap().unwrap();
    b.agent.receive(to_a, there.bytes).unwrap();
    let back = b.agent.next_for(to_a).unwrap().unwrap();
    a.agent.receive(to_b, back.bytes).unwrap();
    b.agent.settle(to_a, back.ticket, Outcome::Taken);
    a.agent.settle(to_b, there.ticket, Outcome::Taken);
    assert_eq!(a.held() + b.held(), 1);
}

#[test]
fn a_stranger_that_hands_a_bundle_back_does_not_restart_its_transfer() {
    let (mut alice, bob) = alice_and_bob();
    alice.send("bob", b"slow");
    let contact = alice.open(bob.calling());
    let outgoing = alice.agent.next_for(contact).unwrap().unwrap();
    let copy = Bundle::parse(outgoing.bytes).unwrap();
    let mallory = Node::plain("mallory").calling();
    assert_eq!(alice.give(mallory, &copy), Err(Refusal::Busy));
    alice.agent.settle(contact, outgoing.ticket, Outcome::Taken);
    assert_eq!(alice.held(), 0);
}

#[test]
fn a_forged_tunnel_does_not_discard_the_real_ones_fragments() {
    let (alice, mut bob) = alice_and_bob();
    let mut alice = alice.configured(|config| config.routes = default_route("9"));
    for (byte, length) in [(1, 3000), (2, 3000), (3, 2500), (4, 3000)] {
        alice.send("bob", &vec![byte; length]);
    }
    let tunnels = alice.drain(ion(), Outcome::Taken);
    bob.give(ion(), &tunnels[0]).unwrap();
    assert_eq!(bob.collect().len(), 1);
    // A replay of the same length, and a new bundle of another, each under the real one's ID.
    for (real, inside) in [(&tunnels[1], &tunnels[0]), (&tunnels[3], &tunnels[2])] {
        let halves = |whole: &Bundle| {
            [0..2000, 2000..whole.payload().len()].map(|part| fragment::slice(whole, part).unwrap())
        };
        let [first, second] = halves(real);
        bob.give(ion(), &first).unwrap();
        for forged in halves(&Bundle::new(real.header(), inside.payload()).unwrap()) {
            let _ = bob.give(keyless("mallory"), &forged);
        }
        bob.give(ion(), &second).unwrap();
    }
    let firsts: Vec<_> = bob.collect().iter().map(|payload| payload[0]).collect();
    assert_eq!(firsts, [2, 3, 4]);
}

fn ion() -> Neighbour {
    Neighbour {
        version: Version::V3,
        refuses: false,
        ..keyless("9")
    }
}

#[test]
fn a_sealed_bundle_crosses_ion_in_a_tunnel_and_waits_for_its_sources_key() {
    let mut alice = Node::plain("alice").configured(|config| config.routes = default_route("9"));
    let mut bob = Node::sealed("bob");
    alice.trust(&bob);
    alice.send("bob", &[1; 3000]);
    alice.send("bob", &[2; 3000]);
    let [whole, other] = &alice.drain(ion(), Outcome::Taken)[..] else {
        panic!("two bundles");
    };
    assert_eq!(whole.security_block(), None);
    let length = other.payload().len();
    let pieces = [0..2000, 2000..length].map(|part| fragment::slice(other, part).unwrap());
    for bundle in [whole].into_iter().chain(&pieces) {
        assert_eq!(bob.give(ion(), bundle), Ok(()));
    }
    bob.restart();
    assert!(bob.collect().is_empty());
    bob.trust(&alice);
    bob.wait(1000);
    assert_eq!(
        (bob.collect(), bob.held()),
        (vec![vec![1; 3000], vec![2; 3000]], 0)
    );
}

#[test]
fn a_neighbour_on_version_3_gets_the_bundles_that_it_sends() {
    let mut relay = Node::plain("relay").configured(|config| config.routes = default_route("9"));
    let contact = relay.open(ion());
    let old = bridge::to_v6(&foreign("a", "far", 1, 9), &relay.name);
    relay.agent.receive(contact, old).unwrap();
    let sent = relay.agent.next_for(contact).unwrap().unwrap();
    assert_eq!(BundleVersion::of(&sent.bytes), BundleVersion::V6);
}

#[test]
fn a_bundle_that_is_stored_under_another_name_still_goes_on() {
    let mut relay = Node::plain("relay").configured(|it| it.routes = default_route("next"));
    relay
        .give(keyless("a"), &foreign("a", "far", 1, 9))
        .unwrap();
    let (_, stored) = relay.machine.0.borrow_mut().bundles.pop_first().unwrap();
    relay.machine.0.borrow_mut().bundles.insert([7; 16], stored);
    relay.restart();
    assert_eq!(relay.drain(keyless("next"), Outcome::Taken).len(), 1);
    assert!(relay.machine.0.borrow().bundles.is_empty());
}
