//! Bundles that are decrypted ahead of their turn, while the key moves on.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use secbed_dtn_protocol::tcpcl::Outcome;
use secbed_dtn_protocol::{Bundle, Refusal};

use super::{Node, alice_and_bob, altered, keyless};
use crate::keys::{KeyOptions, Scheme};
use crate::{Arrival, Event};

pub fn worked(bob: &mut Node, bundle: &Bundle) -> Arrival {
    let contact = bob.open(keyless("courier"));
    let mut arrival = bob.agent.begin(contact, bundle.bytes().to_vec());
    bob.agent.lend_key(&mut arrival);
    assert!(arrival.is_costly());
    arrival.work(|| Duration::ZERO);
    arrival
}

#[test]
fn each_is_delivered_and_punctured_once() {
    let (mut alice, mut bob) = alice_and_bob();
    (0..4).for_each(|number| _ = alice.send("bob", &[number]));
    let sent = alice.drain(bob.calling(), Outcome::Taken);
    let arrivals = [
        &altered(&sent[0], 0),
        &sent[0],
        &sent[1],
        &sent[0],
        &sent[2],
    ]
    .map(|it| worked(&mut bob, it));
    assert_eq!(
        arrivals.map(|it| bob.agent.finish(it)),
        [
            Err(Refusal::Altered),
            Ok(()),
            Ok(()),
            Err(Refusal::Replayed),
            Ok(())
        ]
    );
    // With its inbox gone, only the key knows what was delivered.
    (bob.machine.0.borrow_mut().records).retain(|name, _| !name.starts_with("inbox."));
    bob.restart();
    assert_eq!(
        bob.give(keyless("courier"), &sent[1]),
        Err(Refusal::Replayed)
    );
    bob.give(keyless("courier"), &sent[3]).unwrap();
    assert_eq!(bob.collect(), [[3]]);
}

#[test]
fn a_sender_that_is_punctured_meanwhile_is_barred() {
    let options = KeyOptions {
        tags: 2,
        ..KeyOptions::new(Scheme::Puncturable, 1)
    };
    let (mut alice, mut bob) = (Node::plain("alice"), Node::with("bob", &options, 0));
    alice.trust(&bob);
    bob.trust(&alice);
    alice.send("bob", b"late");
    let sent = alice.drain(bob.calling(), Outcome::Taken);
    let arrival = worked(&mut bob, &sent[0]);
    bob.agent.puncture_sender(&alice.name).unwrap();
    assert_eq!(bob.agent.finish(arrival), Err(Refusal::Barred));
}

#[test]
fn the_work_that_was_done_ahead_is_used() {
    static READINGS: AtomicU64 = AtomicU64::new(0);
    let (mut alice, mut bob) = alice_and_bob();
    alice.send("bob", b"x");
    let sent = alice.drain(bob.calling(), Outcome::Taken);
    let contact = bob.open(keyless("courier"));
    let mut arrival = bob.agent.begin(contact, sent[0].bytes().to_vec());
    bob.agent.lend_key(&mut arrival);
    arrival.work(|| Duration::from_secs(READINGS.fetch_add(1, Ordering::Relaxed)));
    bob.agent.finish(arrival).unwrap();
    // The machine's own CPU clock stands still.
    let is_ahead = |it: &Event| matches!(it, Event::Decrypted { cpu, .. } if !cpu.is_zero());
    assert!(bob.events().iter().any(is_ahead));
}
