use rand::SeedableRng;
use rand::rngs::StdRng;
use secbed_dtn_protocol::endpoint::parse_node;
use secbed_dtn_protocol::security::seal;
use secbed_dtn_protocol::tcpcl::Outcome;
use secbed_dtn_protocol::{Bundle, Refusal};

use super::{DAY, Node, alice_and_bob, default_route, foreign, keyless};
use crate::Selection;
use crate::keys::{KeyFile, KeyOptions, Pairing, Scheme};

fn small_relay() -> Node {
    Node::plain("relay").configured(|config| config.store_limit = 100_000)
}

fn held_from(node: &Node, source: &str) -> usize {
    let selection = Selection {
        source: Some(parse_node(source).unwrap()),
        ..Selection::default()
    };
    node.agent.held(&selection).count()
}

/// Junk until the store refuses it, from a caller and a source that `names` makes up for each.
fn flood(relay: &mut Node, names: impl Fn(u64) -> [String; 2]) {
    let refused = (0..1000).find(|number| {
        let [caller, source] = names(*number);
        let junk = foreign(&source, "nowhere", *number, 900);
        relay.give(keyless(&caller), &junk) == Err(Refusal::Full)
    });
    assert!(refused.is_some());
}

#[test]
fn a_flood_under_any_names_neither_blocks_nor_evicts_honest_mail() {
    for (callers, sources) in [(1, 1), (1, 999), (999, 999)] {
        let (alice, bob) = alice_and_bob();
        let mut alice = alice.configured(|config| config.routes = default_route("relay"));
        let mut relay = small_relay();
        relay.trust(&alice);
        relay.trust(&bob);
        relay
            .give(keyless("carol"), &foreign("carol", "bob", 1, 5000))
            .unwrap();
        flood(&mut relay, |n| {
            [format!("m{}", n % callers), format!("s{}", n % sources)]
        });
        relay.restart();
        for _ in 0..10 {
            alice.send("bob", &[0; 1000]);
            relay.send("bob", &[0; 1000]);
        }
        alice.meet(&mut relay);
        let unknown = relay.give(keyless("dave"), &foreign("dave", "bob", 1, 5000));
        assert_eq!(unknown.is_ok(), callers == 1);
        assert_eq!(
            (held_from(&relay, "alice"), held_from(&relay, "relay")),
            (10, 10)
        );
        assert_eq!(held_from(&relay, "carol"), usize::from(callers == 1));
        assert!(relay.agent.summary().store_bytes <= 100_000);
    }
}

#[test]
fn a_verified_source_is_never_evicted_and_leaves_room_for_others() {
    let (alice, bob) = alice_and_bob();
    let mut alice = alice.configured(|config| config.routes = default_route("relay"));
    let mut relay = small_relay();
    relay.trust(&alice);
    relay.trust(&bob);
    (0..25).for_each(|_| _ = alice.send("bob", &[0; 5000]));
    alice.meet(&mut relay);
    flood(&mut relay, |_| ["mallory".into(), "alice".into()]);
    relay.send("bob", &[0; 5000]);
    let sealed = relay.drain(bob.calling(), Outcome::Taken).len() - 1;
    assert_eq!((sealed, alice.held()), (14, 11));
}

#[test]
fn one_sources_uncollected_messages_leave_room_for_anothers() {
    let (mut alice, bob) = alice_and_bob();
    let mut bob = bob.configured(|it| (it.store_limit, it.accept_plain) = (100_000, true));
    let junk = |n| foreign(&format!("s{n}"), "bob", n, 900);
    assert!((0..200).any(|n| bob.give(keyless("mallory"), &junk(n)) == Err(Refusal::Full)));
    alice.send("bob", &[0; 5000]);
    alice.meet(&mut bob);
    assert_eq!(alice.held(), 0);
}

#[test]
fn an_operator_drops_what_she_selects() {
    let mut relay = small_relay();
    let bundles = [("a", "x"), ("a", "y"), ("b", "x")].map(|(from, to)| foreign(from, to, 1, 9));
    bundles
        .iter()
        .for_each(|it| relay.give(keyless("c"), it).unwrap());
    let selection = Selection {
        ids: vec![bundles[1].message_id(), bundles[2].message_id()],
        source: None,
        destination: Some(parse_node("x").unwrap()),
    };
    assert_eq!(relay.agent.drop_held(&selection), 1);
    relay.restart();
    assert_eq!((held_from(&relay, "a"), held_from(&relay, "b")), (2, 0));
}

#[test]
fn sources_share_a_link_by_bytes() {
    let mut relay = Node::plain("relay");
    for (source, count, length) in [("big", 10, 100_000), ("small", 500, 10_000)] {
        for number in 0..count {
            relay
                .give(keyless("c"), &foreign(source, "bob", number, length))
                .unwrap();
        }
    }
    relay
        .give(keyless("c"), &foreign("urgent", "bob", 0, 7))
        .unwrap();
    let sent = relay.drain(keyless("bob"), Outcome::Taken);
    let count = |first: usize, length| {
        sent[..first]
            .iter()
            .filter(|it| it.payload().len() == length)
            .count()
    };
    assert_eq!(count(3, 7), 1);
    assert!((4..=6).contains(&count(56, 100_000)));
}

#[test]
fn a_deferred_bundle_backs_off_alone_and_by_what_it_cost() {
    for (transfer_time, most) in [(0, 15), (8000, 15), (100_000, 2)] {
        let mut relay = Node::plain("relay");
        relay
            .give(keyless("c"), &foreign("c", "bob", 0, 900))
            .unwrap();
        let (contact, mut tries, mut elapsed) = (relay.open(keyless("bob")), 0, 0);
        while elapsed < 600_000 {
            let outgoing = relay.agent.next_for(contact).unwrap();
            let step = if outgoing.is_some() {
                transfer_time
            } else {
                1000
            };
            relay.wait(step);
            elapsed += step;
            if let Some(outgoing) = outgoing {
                relay
                    .agent
                    .settle(contact, outgoing.ticket, Outcome::Deferred);
                tries += 1;
            }
        }
        assert!((2..=most).contains(&tries), "{tries} at {transfer_time}");
        let fresh = foreign("c", "bob", 1, 7);
        relay.give(keyless("c"), &fresh).unwrap();
        let next = relay.agent.next_for(contact).unwrap().unwrap();
        assert_eq!(Bundle::parse(next.bytes).unwrap().id(), fresh.id());
    }
}

#[test]
fn receipts_take_no_room_from_mail_and_little_from_the_disk() {
    let mut bob = Node::plain("bob").configured(|config| config.store_limit = 1000);
    for number in 0..1100 {
        bob.give(keyless("a"), &foreign("a", "bob", number, 9))
            .unwrap();
        assert_eq!(bob.collect().len(), 1);
        bob.wait(1);
    }
    let records = |bob: &Node| bob.machine.0.borrow().records.len();
    assert_eq!(records(&bob), 3 + 4 + 100);
    bob.restart();
    for number in [0, 1099] {
        assert_eq!(
            bob.give(keyless("a"), &foreign("a", "bob", number, 9)),
            Err(Refusal::Replayed)
        );
    }
    bob.wait(365 * DAY);
    assert_eq!(records(&bob), 3);
}

#[test]
fn a_source_that_aims_at_one_bucket_is_stopped_and_others_are_not() {
    let mut rng = StdRng::seed_from_u64(1);
    let mut bob = Node::with("bob", &KeyOptions::new(Scheme::Puncturable, 4), 0);
    let shape = secbed_dtn_crypto::Shape::new(1, 4).unwrap();
    let mut refused = Vec::new();
    for (name, count) in [("mallory", 38), ("alice", 1)] {
        let sender = Node::plain(name);
        bob.trust(&sender);
        let file = KeyFile::parse(&bob.file).unwrap();
        let headers = (0..).map(|n| foreign(name, "bob", n, 0).header().clone());
        let aimed = headers.filter(|header| shape.bucket(&header.tag()) == 0);
        let verdicts = aimed.take(count).map(|header| {
            let (key, own) = ([7; 32].into(), sender.calling().key.unwrap());
            let (wrapped, _) = file
                .wrap((&header, own), (None, b"x"), &key, Pairing::Blst, &mut rng)
                .unwrap();
            let signer = &sender.agent.keys().signer;
            bob.give(
                keyless("c"),
                &seal(&header, b"x", (&key, [0; 12]), wrapped, signer).unwrap(),
            )
        });
        refused.push(verdicts.filter(Result::is_err).count());
    }
    assert_eq!(refused, [2, 0]);
    assert_eq!(bob.agent.summary().refused, [(Refusal::Crowded, 2)].into());
}

#[test]
fn a_copy_that_replaces_another_needs_room_too() {
    let (mut relay, fresh) = (small_relay(), foreign("a", "nowhere", 1, 9));
    let older = fresh.forwarded(&relay.name, DAY).unwrap();
    relay.give(keyless("a"), &older).unwrap();
    // An unknown block that may be discarded is no part of a copy's name. It goes before the hop count.
    let head = b"\x85\x18\xc0\x09\x10\x00\x5a\x00\x02\x00\x00";
    let at = (fresh.bytes().windows(2)).position(|it| it == b"\x85\x0a");
    let (before, after) = fresh.bytes().split_at(at.unwrap());
    let padded = Bundle::parse([before, head, &vec![0; 0x20000], after].concat()).unwrap();
    assert_eq!(padded.copy_id(), older.copy_id());
    assert_eq!(relay.give(keyless("a"), &padded), Err(Refusal::Full));
    assert_eq!(
        relay.agent.summary().store_bytes,
        older.bytes().len() as u64
    );
}
