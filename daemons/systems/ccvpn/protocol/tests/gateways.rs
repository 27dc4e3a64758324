//! The four algorithms, in each mode and format.
#![allow(clippy::unwrap_used)]

mod net;

use secbed_ccnx::return_code;
use secbed_ccvpn_crypto::Padding;
use secbed_ccvpn_protocol::{ContentFields, Event, Format};
use secbed_ndn::{Bytes, Data, Interest};

use crate::net::{CONSUMER, FORMATS, Net, PRODUCER, TO_FAR, TO_NEAR};

const MODES: [&str; 3] = ["public-key", "shared", "handshake"];

fn every_net(padding: Padding) -> impl Iterator<Item = Net> {
    FORMATS
        .into_iter()
        .flat_map(move |format| MODES.map(|mode| Net::new(format, mode, padding, 100)))
}

#[test]
fn every_size_up_to_the_largest_arrives_and_a_larger_one_is_returned() {
    for mut net in every_net(Padding::Buckets) {
        let top = net.format.max_packet();
        assert!(
            [0, 64, 1500, 8000]
                .into_iter()
                .all(|size| net.fetch("/secret/a", size))
        );
        let largest = (top - 200..top - 50)
            .take_while(|&size| net.fetch("/secret/a", size))
            .last()
            .unwrap();
        net.ask("/secret/a");
        let arrived = net.inject(PRODUCER, &net.content("/secret/a", largest + 1));
        net.assert_returned(&arrived, return_code::MTU_TOO_LARGE);
        assert!(!net.leaks());
        assert_eq!((net.near.pending(), net.far.pending()), (0, 0));
    }
}

#[test]
fn with_fixed_padding_all_interests_have_one_size_and_so_have_all_replies() {
    for mut net in every_net(Padding::Fixed(1000)) {
        net.fetch("/secret", 1);
        net.public.clear();
        assert!(net.fetch("/secret/a", 1) && net.fetch("/secret/a/longer/name", 900));
        assert!(!net.fetch("/secret/too/large", 1000));
        let sizes: Vec<_> = net.public.iter().map(Vec::len).collect();
        assert_eq!(sizes, sizes[..2].repeat(3));
    }
}

#[test]
fn a_handshake_fits_an_ethernet_frame_and_its_answer_is_shorter() {
    for format in FORMATS {
        let mut net = Net::new(format, "handshake", Padding::Off, 100);
        net.ask("/secret/a");
        let name = format.name("/gateway").unwrap().len();
        let [hello, welcome] = [0, 1].map(|at| net.public[at].len());
        // With a gateway's name of 64 bytes, under the headers of IPv6 and UDP.
        assert!(welcome < hello && hello - name + 64 + 48 <= 1500, "{hello}");
    }
}

#[test]
fn public_caches_are_told_not_to_keep_a_reply() {
    let mut net = Net::new(Format::Ccnx, "shared", Padding::Off, 100);
    assert!(net.fetch("/secret/a", 1));
    let reply = secbed_ccnx::Packet::decode(net.public.last().unwrap()).unwrap();
    assert_eq!(reply.cache_time, Some(0));
}

#[test]
fn an_interest_with_no_hops_left_enters_no_tunnel() {
    let mut net = Net::new(Format::Ccnx, "shared", Padding::Off, 100);
    let (name, mut interest) = (net.format.name("/secret/a").unwrap(), Vec::new());
    net.format.put_interest(&mut interest, &name, 777, None);
    interest[secbed_ccnx::HOP_LIMIT_OFFSET] = 1;
    let arrived = net.inject(CONSUMER, &interest);
    net.assert_returned(&arrived, return_code::LIMIT_EXCEEDED);
}

#[test]
fn a_tunnel_that_is_down_fails_closed() {
    for format in FORMATS {
        let mut net = Net::new(format, "handshake", Padding::Off, 100);
        net.is_cut = true;
        assert_eq!(net.ask("/secret/a"), []);
        let arrived = net.wait(1600);
        net.assert_returned(&arrived, return_code::PATH_ERROR);
        let arrived = net.ask("/other");
        net.assert_returned(&arrived, return_code::NO_ROUTE);
        assert!(!net.public.is_empty() && !net.leaks());
    }
}

#[test]
fn keys_rotate_without_loss_and_a_restart_costs_under_a_second() {
    for mut net in every_net(Padding::Off) {
        for _ in 0..35 {
            assert!(net.fetch("/secret/a", 10));
            net.wait(1000);
        }
        assert!([0, 2 * 4].contains(&net.count(Event::SessionStarted)));
        net.restart_far();
        let lost = (0..20).filter(|_| {
            net.wait(100);
            !net.fetch("/secret/a", 10)
        });
        assert!(lost.count() < 10);
    }
}

#[test]
fn replayed_packets_get_no_answer_and_reach_nobody() {
    for mut net in every_net(Padding::Off) {
        assert!(net.fetch("/secret/a", 10));
        let recorded = std::mem::take(&mut net.public);
        net.wires.queue.extend(
            recorded
                .iter()
                .cloned()
                .zip([TO_FAR, TO_NEAR].repeat(2))
                .map(|(a, b)| (b, a)),
        );
        assert_eq!(net.run(), []);
        assert_eq!(net.public, recorded);
    }
}

#[test]
fn after_a_restart_replayed_packets_reach_nobody() {
    for mut net in every_net(Padding::Off) {
        assert!(net.fetch("/secret/a", 10) && net.fetch("/secret/b", 10));
        let requests: Vec<_> = net.public.iter().step_by(2).cloned().collect();
        net.restart_far();
        (net.wires.queue).extend(requests.into_iter().map(|it| (TO_FAR, it)));
        assert_eq!((net.run(), net.far.pending()), (vec![], 0));
    }
}

#[test]
fn a_forged_challenge_does_not_get_a_sealed_interest_served_twice() {
    for format in FORMATS {
        let mut net = Net::new(format, "public-key", Padding::Off, 100);
        assert_eq!(net.ask("/secret/pay").len(), 1);
        // Past the time in which the far gateway would join the two.
        net.wait(100);
        let (served, mut forged) = (net.public.last().unwrap(), Vec::new());
        let fields = ContentFields {
            name: format.parse(served).unwrap().name,
            ..Default::default()
        };
        let challenge = [&[3, 2][..], &[0; 14]].concat();
        format.put_content(&mut forged, fields, |out| out.extend(challenge));
        net.wires.queue.push_back((TO_NEAR, forged));
        assert_eq!((net.run(), net.count(Event::Replayed)), (vec![], 1));
    }
}

#[test]
fn sealed_interests_lose_nothing_to_a_restart() {
    let mut net = Net::new(Format::Ccnx, "public-key", Padding::Off, 100);
    for _ in 0..3 {
        assert!(net.fetch("/secret/a", 10) && net.fetch("/secret/b", 10));
        net.restart_far();
    }
    assert_eq!(net.count(Event::NewEpoch), 2 * 3);
}

#[test]
fn like_interests_are_aggregated_and_all_answered_or_expire() {
    for mut net in every_net(Padding::Off) {
        assert_eq!(
            [net.ask("/secret/a").len(), net.ask("/secret/a").len()],
            [1, 0]
        );
        net.wait(100);
        assert_eq!(net.ask("/secret/a").len(), 1);
        assert_eq!(net.inject(PRODUCER, &net.content("/secret/a", 1)).len(), 3);
        net.ask("/secret/b");
        assert_eq!(
            net.inject(PRODUCER, &net.content("/secret/b/longer", 1)),
            []
        );
        net.wait(4001);
        assert_eq!(
            (
                net.near.pending(),
                net.far.pending(),
                net.count(Event::Expired)
            ),
            (0, 0, 2)
        );
    }
}

#[test]
fn an_interest_stays_pending_for_its_own_lifetime_and_no_longer() {
    for (mut net, is_answered) in every_net(Padding::Off).zip([true, false].repeat(3)) {
        let (name, mut interest) = (net.format.name("/secret/slow").unwrap(), Vec::new());
        (net.format).put_interest(&mut interest, &name, 10_000, None);
        net.inject(CONSUMER, &interest);
        assert_eq!([(); 2].map(|()| net.wait(4001).len()), [1, 1]);
        if is_answered {
            let content = net.content("/secret/slow", 5);
            assert_eq!(net.inject(PRODUCER, &content), [(CONSUMER, content)]);
        }
        assert_eq!((net.wait(4001), net.near.pending()), (vec![], 0));
    }
}

#[test]
fn a_gateway_that_always_demands_puzzles_still_serves() {
    for mode in ["public-key", "handshake"] {
        let mut net = Net::new(Format::Ccnx, mode, Padding::Off, 0);
        assert!(net.fetch("/secret/a", 10) && net.fetch("/secret/b", 10));
        assert!(net.count(Event::Challenge) <= 2);
    }
}

#[test]
fn ndn_prefixes_and_digests_and_nameless_ccnx_objects_match() {
    let mut net = Net::new(Format::Ndn, "shared", Padding::Off, 100);
    let content = net.content("/secret/a/v=1", 5);
    let full_name = Data::decode(Bytes::from(content.clone()))
        .unwrap()
        .full_name();
    for interest in [
        Interest::new("/secret".parse().unwrap()).prefix(),
        Interest::new(full_name),
    ] {
        net.inject(CONSUMER, &interest.encode().unwrap());
        assert_eq!(
            net.inject(PRODUCER, &content),
            [(CONSUMER, content.clone())]
        );
    }

    let mut net = Net::new(Format::Ccnx, "shared", Padding::Off, 100);
    let [wanted, other] = [1, 2].map(|byte| {
        let mut object = Vec::new();
        secbed_ccnx::build::Content::default()
            .put(&mut object, |out| out.push(byte))
            .unwrap();
        object
    });
    let (name, mut wire) = (net.format.name("/secret").unwrap(), Vec::new());
    let hash = secbed_ccnx::Packet::decode(&wanted).unwrap().hash();
    let interest = secbed_ccnx::build::Interest {
        name: &name,
        hop_limit: 9,
        hash: Some(&hash),
        ..Default::default()
    };
    interest.put(&mut wire).unwrap();
    net.inject(CONSUMER, &wire);
    assert_eq!(net.inject(PRODUCER, &other), []);
    assert_eq!(net.inject(PRODUCER, &wanted), [(CONSUMER, wanted)]);
}
