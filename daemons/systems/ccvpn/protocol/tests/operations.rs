//! Keepalives, and new settings while packets flow.
#![allow(clippy::unwrap_used)]

mod net;

use secbed_ccnx::return_code;
use secbed_ccvpn_crypto::{Credentials, Key, KeyPair, Padding, Policy};
use secbed_ccvpn_protocol::{Event, Format, Obstacle, TunnelSettings, TunnelState};

use crate::net::{CONSUMER, Net, PRODUCER, TO_FAR, TO_NEAR};

const MODES: [&str; 3] = ["public-key", "shared", "handshake"];

fn reconfigure(net: &mut Net, tunnels: Vec<TunnelSettings>) {
    net.near.reconfigure(tunnels, None, net.now, &mut net.wires);
}

fn kept_alive(mode: &str, padding: Padding) -> Net {
    let mut net = Net::new(Format::Ccnx, mode, padding, 100);
    let keepalive = Some(5000);
    let tunnel = TunnelSettings {
        keepalive,
        ..net.tunnel.clone()
    };
    reconfigure(&mut net, vec![tunnel]);
    net
}

/// The tunnel's state after so many idle seconds, in which nothing may reach either domain.
fn after(net: &mut Net, seconds: u64) -> TunnelState {
    (0..4 * seconds).for_each(|_| assert_eq!(net.wait(250), []));
    net.near
        .tunnels(net.now)
        .next()
        .unwrap()
        .liveness
        .state(net.now)
}

#[test]
fn an_idle_tunnel_comes_up_goes_down_and_recovers_from_a_restart() {
    for mode in MODES {
        let mut net = kept_alive(mode, Padding::Off);
        assert_eq!([1, 30].map(|it| after(&mut net, it)), [TunnelState::Up; 2]);
        net.is_cut = true;
        assert_eq!(after(&mut net, 9), TunnelState::Down, "{mode}");
        after(&mut net, 20);
        net.public.clear();
        after(&mut net, 20);
        assert!(net.public.len() <= 2 * 4, "{mode} does not slow down");
        net.restart_far();
        net.is_cut = false;
        assert_eq!(after(&mut net, 6), TunnelState::Up, "{mode}");
        assert!(net.fetch("/secret/a", 10) && net.count(Event::Expired) == 0);
    }
}

#[test]
fn without_keepalives_an_idle_tunnel_is_silent() {
    let mut net = Net::new(Format::Ccnx, "handshake", Padding::Off, 100);
    assert_eq!(
        (after(&mut net, 60), net.public.len()),
        (TunnelState::Idle, 0)
    );
}

#[test]
fn a_silent_producer_does_not_make_its_tunnel_seem_down() {
    let unkept = Net::new(Format::Ccnx, "handshake", Padding::Off, 100);
    let kept = MODES.map(|mode| kept_alive(mode, Padding::Off));
    for mut net in kept.into_iter().chain([unkept]) {
        assert_eq!(net.ask("/secret/a").len(), 1);
        assert!((0..10).all(|_| after(&mut net, 1) == TunnelState::Up));
    }
}

#[test]
fn unanswered_interests_start_a_session_only_if_keepalives_go_unanswered_too() {
    for mode in ["shared", "handshake"] {
        let mut net = kept_alive(mode, Padding::Off);
        after(&mut net, 1);
        let sessions_after = |net: &mut Net, ticks| {
            for _ in 0..ticks {
                net.ask("/secret/a");
                net.wait(100);
            }
            // Both gateways count each session.
            net.count(Event::SessionStarted) / 2
        };
        assert_eq!(sessions_after(&mut net, 60), 1, "{mode}");
        net.restart_far();
        assert_eq!(sessions_after(&mut net, 20), 2, "{mode}");
        assert!(net.fetch("/secret/b", 10));
    }
}

#[test]
fn a_tunnel_that_is_known_to_be_down_returns_an_interest_soon() {
    let mut net = kept_alive("handshake", Padding::Off);
    net.is_cut = true;
    assert_eq!(after(&mut net, 4), TunnelState::Down);
    net.ask("/secret/a");
    let arrived = net.wait(300);
    net.assert_returned(&arrived, return_code::PATH_ERROR);
}

#[test]
fn a_keepalive_has_the_sizes_of_other_traffic() {
    for mode in MODES {
        let mut net = kept_alive(mode, Padding::Fixed(1000));
        after(&mut net, 1);
        net.public.clear();
        assert!(net.fetch("/secret/a", 10));
        after(&mut net, 5);
        let sizes: Vec<_> = net.public.iter().map(Vec::len).collect();
        assert_eq!(sizes, sizes[..2].repeat(2));
    }
}

#[test]
fn a_returned_hello_is_a_hint_and_no_sign_of_life() {
    let mut net = kept_alive("handshake", Padding::Off);
    net.is_cut = true;
    after(&mut net, 4);
    let mut returned = Vec::new();
    (net.format).put_return(
        &mut returned,
        net.public.last().unwrap(),
        return_code::NO_ROUTE,
    );
    net.wires.queue.push_back((TO_NEAR, returned));
    net.is_cut = false;
    net.run();
    let liveness = net.near.tunnels(net.now).next().unwrap().liveness;
    assert_eq!(
        liveness.obstacle,
        Some(Obstacle::Returned(return_code::NO_ROUTE))
    );
    assert_eq!(liveness.state(net.now), TunnelState::Down);
}

#[test]
fn a_tunnel_that_stays_keeps_its_session_and_interests_in_any_position() {
    for mode in MODES {
        let mut net = Net::new(Format::Ccnx, mode, Padding::Off, 100);
        net.ask("/secret/a");
        let (sessions, content) = (
            net.count(Event::SessionStarted),
            net.content("/secret/a", 9),
        );
        let other = TunnelSettings {
            prefixes: vec![net.format.name("/other").unwrap()],
            credentials: Credentials::Shared(Key::random()),
            ..net.tunnel.clone()
        };
        let tunnels = vec![other, net.tunnel.clone()];
        reconfigure(&mut net, tunnels);
        assert_eq!(net.run(), []);
        assert_eq!(net.inject(PRODUCER, &content), [(CONSUMER, content)]);
        assert!(net.fetch("/secret/b", 10));
        assert_eq!(net.count(Event::SessionStarted), sessions);

        net.ask("/secret/c");
        reconfigure(&mut net, Vec::new());
        let arrived = net.run();
        net.assert_returned(&arrived, return_code::NO_ROUTE);
        assert_eq!(net.near.pending(), 0);
    }
}

#[test]
fn a_new_policy_ends_just_the_sessions_that_it_does_not_allow() {
    for mode in ["shared", "handshake"] {
        let mut net = Net::new(Format::Ccnx, mode, Padding::Off, 100);
        assert!(net.fetch("/secret/a", 10));
        let (hello, mut policy) = (
            net.public[0].clone(),
            Policy {
                allowed: Some(vec![KeyPair::random().public()]),
                shared_keys: vec![Key::random()],
                admits: false,
                puzzles: None,
            },
        );
        let without = policy.clone();
        match net.tunnel.credentials.clone() {
            Credentials::Shared(key) => policy.shared_keys.insert(0, key),
            Credentials::Handshake(own, _) => policy.allowed = Some(vec![own.public()]),
            _ => unreachable!(),
        }
        net.responder.reconfigure(KeyPair::random(), &policy, true);
        net.wires.queue.push_back((TO_FAR, hello));
        assert!(net.run().is_empty() && net.fetch("/secret/b", 10));
        assert_eq!(
            net.responder.sessions().len(),
            1,
            "the old hello is still a replay"
        );
        net.responder.reconfigure(KeyPair::random(), &without, true);
        assert!(net.responder.sessions().is_empty() && !net.fetch("/secret/c", 10));
    }
}
