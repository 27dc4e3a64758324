//! Each reason to refuse a bundle, at its bound.

use std::time::Duration;

use secbed_dtn_protocol::tcpcl::Outcome;
use secbed_dtn_protocol::{Bundle, Header, Refusal, fragment};

use super::{DAY, HOUR, Node, START, alice_and_bob, altered, foreign, keyless};
use crate::keys::{KeyFile, KeyOptions, Scheme};
use crate::{DEFAULT_LIFETIME, Lifetime};

fn pair(options: &KeyOptions) -> (Node, Node) {
    let (mut alice, mut bob) = (Node::plain("alice"), Node::with("bob", options, 0));
    alice.trust(&bob);
    bob.trust(&alice);
    (alice, bob)
}

fn mail(alice: &mut Node, bob: &Node) -> Bundle {
    let lifetime = Lifetime::Unchecked(DEFAULT_LIFETIME);
    alice.submit("bob", b"x", lifetime).unwrap();
    alice.drain(bob.calling(), Outcome::Taken).remove(0)
}

#[test]
fn only_the_window_and_as_much_ahead_of_it_is_open() {
    let (mut alice, mut bob) = pair(&KeyOptions {
        window: Some(2),
        ..KeyOptions::new(Scheme::Puncturable, 0)
    });
    let by_interval = [(); 5].map(|()| (mail(&mut alice, &bob), alice.wait(HOUR)).0);
    bob.wait(2 * HOUR);
    assert_eq!(
        by_interval.map(|it| bob.give(keyless("c"), &it)),
        [
            Err(Refusal::Late),
            Ok(()),
            Ok(()),
            Ok(()),
            Err(Refusal::Early)
        ]
    );
}

#[test]
fn an_rsa_key_knows_a_replay_by_its_receipt() {
    let (mut alice, mut bob) = pair(&KeyOptions::new(Scheme::Rsa, 0));
    let bundle = mail(&mut alice, &bob);
    bob.give(keyless("c"), &bundle).unwrap();
    assert_eq!(bob.collect(), [b"x"]);
    assert_eq!(bob.give(keyless("c"), &bundle), Err(Refusal::Replayed));
}

#[test]
fn a_node_with_a_key_takes_a_plain_bundle_only_if_told_to() {
    let (mut bob, plain) = (Node::sealed("bob"), foreign("a", "bob", 1, 9));
    assert_eq!(bob.give(keyless("a"), &plain), Err(Refusal::Unprotected));
    let mut bob = bob.configured(|config| config.accept_plain = true);
    assert_eq!(bob.give(keyless("a"), &plain), Ok(()));
}

#[test]
fn a_date_and_a_whole_length_may_reach_their_limits() {
    let mut bob = Node::plain("bob").configured(|config| {
        (config.max_jump, config.bundle_limit) = (Duration::from_millis(DAY), 1000)
    });
    for (past, early, oversized) in [
        (0, Ok(()), Ok(())),
        (1, Err(Refusal::Early), Err(Refusal::Oversized)),
    ] {
        let header = Header {
            created: START + DAY + past,
            ..foreign("a", "bob", 1, 0).header().clone()
        };
        let dated = Bundle::new(&header, b"x").unwrap();
        assert_eq!(bob.give(keyless("a"), &dated), early);
        for (to, verdict) in [("bob", oversized), ("far", Ok(()))] {
            let whole = foreign("a", to, 2 + past, 1000 + past as usize);
            let piece = fragment::slice(&whole, 0..9).unwrap();
            assert_eq!(bob.give(keyless("a"), &piece), verdict);
        }
    }
}

#[test]
fn a_signature_is_judged_only_by_a_known_key() {
    let (mut alice, bob) = alice_and_bob();
    let real = mail(&mut alice, &bob);
    let others = [
        altered(&real, 0),
        foreign("alice", "bob", 1, 9),
        foreign("eve", "bob", 1, 9),
    ];
    assert_eq!(bob.agent.is_signed(&real), Some(true));
    assert_eq!(
        others.map(|it| bob.agent.is_signed(&it)),
        [Some(false), Some(false), None]
    );
    assert!(KeyFile::parse(&alice.file.replace("alice", "alicf")).is_err());
}
