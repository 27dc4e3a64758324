//! Admission between gateways in memory. A presentation is opaque to them, so here it is the hash
//! that it is bound to. tests/test_admission.py uses real credentials.
#![allow(clippy::unwrap_used)]

mod net;

use secbed_ccvpn_crypto::{Claim, Padding};
use secbed_ccvpn_protocol::{Event, Format, Task};

use crate::net::{FORMATS, Net, TO_FAR};

fn net(format: Format) -> Net {
    Net::new(format, "credential", Padding::Off, 100)
}

/// Has the near gateway present, if it wants to, and gives what the far one wants verified.
fn present(net: &mut Net) -> Option<Claim> {
    while let Some(Task::Prove { hash, .. }) = net.tasks.pop_front() {
        (net.near).present(&hash, Some(hash.to_vec()), net.now, &mut net.wires);
    }
    net.run();
    match net.far.poll_task()? {
        Task::Verify(claim) => Some(claim),
        _ => panic!("the far gateway has no tunnel"),
    }
}

/// Gives the hash of the handshake that was judged, if there was one.
fn judge(net: &mut Net, holds: bool) -> Option<[u8; 32]> {
    let claim = present(net)?;
    assert_eq!(claim.presentation, claim.hash);
    net.responder.decide(claim.ticket, holds, net.now);
    net.wait(50);
    Some(claim.hash)
}

fn admitted(format: Format) -> Net {
    let mut net = net(format);
    net.ask("/secret/first");
    judge(&mut net, true).unwrap();
    net.inject(net::PRODUCER, &net.content("/secret/first", 1));
    net
}

#[test]
fn nothing_crosses_before_the_verdict_and_the_held_interest_does_after_it() {
    for mut net in FORMATS.map(net) {
        assert_eq!(net.ask("/secret/a"), []);
        let claim = present(&mut net).unwrap();
        assert_eq!((net.wait(600), net.responder.expire(net.now)), (vec![], 0));
        assert!(present(&mut net).is_none(), "a copy is not verified again");
        net.responder.decide(claim.ticket, true, net.now);
        assert_eq!(net.wait(50).len(), 1);
        assert!(net.fetch("/secret/b", 10) && !net.leaks());
    }
}

#[test]
fn a_refusal_is_final_looks_like_an_admission_and_is_followed_by_a_pause() {
    let mut net = net(Format::Ccnx);
    net.ask("/secret/a");
    let claim = present(&mut net).unwrap();
    for holds in [false, true] {
        net.responder.decide(claim.ticket, holds, net.now);
    }
    net.wait(50);
    assert_eq!(
        (net.count(Event::Refused), net.responder.expire(net.now)),
        (2, 0)
    );
    assert_eq!(net.public[3].len(), admitted(Format::Ccnx).public[3].len());
    net.wait(1900);
    assert!(!net.fetch("/secret/a", 10) && judge(&mut net, true).is_none());
    net.wait(200);
    assert!(judge(&mut net, true).is_some() && net.fetch("/secret/b", 10));
}

#[test]
fn each_session_takes_a_presentation_and_the_old_one_serves_meanwhile() {
    let (mut net, mut hashes) = (admitted(Format::Ccnx), Vec::new());
    for _ in 0..35 {
        assert!(net.fetch("/secret/a", 10));
        net.wait(1000);
        assert!(net.fetch("/secret/a", 10));
        hashes.extend(judge(&mut net, true));
    }
    hashes.dedup();
    assert_eq!(hashes.len(), 3);
}

#[test]
fn a_gateway_that_is_no_longer_accepted_is_out_when_its_session_ends() {
    let mut net = admitted(Format::Ccnx);
    for _ in 0..18 {
        judge(&mut net, false);
        net.wait(10_000);
        net.fetch("/secret/a", 10);
    }
    assert!(!net.fetch("/secret/b", 10));
    assert_eq!(net.responder.expire(net.now), 0);
}

#[test]
fn a_lost_verdict_is_asked_for_again_and_a_late_one_admits_nobody() {
    for (delay, sessions) in [(0, 1), (10_001, 0)] {
        let mut net = net(Format::Ccnx);
        net.ask("/secret/a");
        let claim = present(&mut net).unwrap();
        net.is_cut = true;
        net.responder.decide(claim.ticket, true, net.now + delay);
        net.wait(delay + 50);
        net.is_cut = false;
        net.wait(500);
        net.wait(50);
        assert_eq!(net.responder.expire(net.now), sessions);
        assert_eq!(net.fetch("/secret/b", 10), sessions == 1);
        assert_eq!(net.far.pending(), sessions);
    }
}

#[test]
fn recorded_packets_admit_nobody_not_even_after_a_restart() {
    let mut net = admitted(Format::Ccnx);
    let requests: Vec<_> = net.public.iter().step_by(2).cloned().collect();
    for (restarts, sessions) in [(false, 1), (true, 0)] {
        if restarts {
            net.restart_far();
        }
        (net.wires.queue).extend(requests.iter().map(|it| (TO_FAR, it.clone())));
        assert_eq!(net.run(), []);
        assert!(present(&mut net).is_none());
        assert_eq!(net.responder.expire(net.now), sessions);
    }
    assert!(!net.fetch("/secret/a", 10));
    net.wait(600);
    net.ask("/secret/a");
    assert!(judge(&mut net, true).is_some() && net.fetch("/secret/b", 10));
}

#[test]
fn under_load_the_puzzle_comes_before_any_verification() {
    let mut net = Net::new(Format::Ccnx, "credential", Padding::Off, 0);
    net.ask("/secret/a");
    assert!(judge(&mut net, true).is_some());
    assert_eq!(
        net.wires.events[1..4],
        [Event::Challenge, Event::Challenge, Event::Invited]
    );
}

#[test]
fn a_presentation_that_fits_no_packet_is_not_sent() {
    let mut net = net(Format::Ndn);
    net.ask("/secret/a");
    let Some(Task::Prove { hash, .. }) = net.tasks.pop_front() else {
        panic!("no invitation came");
    };
    (net.near).present(&hash, Some(vec![0; 9000]), net.now, &mut net.wires);
    assert!(net.wires.queue.is_empty() && net.count(Event::TooLarge) == 1);
}
