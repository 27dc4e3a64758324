//! The tests of the protocol crate's `Swarm`, which need an attacker and a control.

mod attacks;
mod plain;
mod speeds;

use std::time::Duration;

use bytes::Bytes;
use proptest::collection::vec;
use proptest::prelude::{ProptestConfig, Strategy, any, proptest};
use proptest::test_runner::RngSeed;
use secbed_torrent_protocol::swarm::{Endpoint, PeerId, Reason};
use secbed_torrent_protocol::wire::{
    Answer, Block, CODED_ID, Coded, Extensions, METADATA_ID, Message,
};

use super::{Kind, Net, PIECE, PIECES};

const ALL: std::ops::Range<usize> = 0..PIECES;
const NONE: std::ops::Range<usize> = 0..0;
const SECOND: Duration = Duration::from_secs(1);
/// Connections that the test speaks for.
const STRANGER: usize = 100;

fn coded(message: Coded) -> Message {
    Message::Coded(CODED_ID, message)
}

/// An offer in the first generation, of four blocks, with this leading coefficient and signature 0.
fn offer(id: u32, position: usize, coefficient: u8) -> Message {
    let mut header = vec![0; 5 * 32];
    header[position * 32] = coefficient;
    coded(Coded::Offer {
        id,
        generation: 0,
        header: header.into(),
    })
}

fn fragment(id: u32) -> Message {
    coded(Coded::Fragment {
        id,
        data: vec![0; PIECE.div_ceil(31) * 32].into(),
    })
}

fn attach_coder(net: &mut Net, node: usize, far: usize) {
    net.attach(node, far);
    net.tell(
        node,
        far,
        Message::Extensions(Extensions {
            coded: Some(CODED_ID),
            requests: None,
            metadata: Some(METADATA_ID),
            metadata_size: Some(9),
        }),
    );
}

#[test]
fn a_coded_swarm_receives_nothing_useless() {
    for generation_size in [1, 6, PIECES] {
        let mut net = Net::new(generation_size);
        net.add(Kind::Secure, ALL);
        let peers = [(); 5].map(|()| net.add(Kind::Secure, NONE));
        net.mesh();
        net.run(5 * SECOND);
        for peer in peers {
            let stats = net.nodes[peer].swarm.stats();
            assert!(net.has_file(peer));
            assert_eq!((stats.useful, stats.useless), (PIECES as u64, 0));
        }
    }
}

#[test]
fn a_peer_recodes_what_it_cannot_decode() {
    let mut net = Net::new(PIECES);
    let [first, second] = [0..12, 12..PIECES].map(|pieces| net.add(Kind::Secure, pieces));
    let [relay, last] = [(); 2].map(|()| net.add(Kind::Secure, NONE));
    net.connect(first, relay);
    net.connect(relay, last);
    net.run(2 * SECOND);
    assert_eq!(net.nodes[relay].swarm.stats().held, 0);
    assert_eq!(net.nodes[last].swarm.stats().undecoded, 12 * PIECE as u64);
    net.connect(second, last);
    net.run(2 * SECOND);
    assert!((0..4).all(|node| net.has_file(node)));
}

#[test]
fn plain_pieces_and_chunks_cross_in_both_directions() {
    let mut net = Net::new(8);
    let plain = net.add(Kind::Plain, 0..11);
    let bridge = net.add(Kind::Secure, NONE);
    let coder = net.add(Kind::Secure, 9..PIECES);
    net.connect(plain, bridge);
    net.connect(bridge, coder);
    net.run(5 * SECOND);
    assert!((0..3).all(|node| net.has_file(node)));
}

#[test]
fn pollution_ruins_unsigned_coding_and_gets_the_polluter_banned_otherwise() {
    for kind in [Kind::Undefended, Kind::Secure, Kind::Plain] {
        let mut net = Net::new(10);
        let polluter = net.add(Kind::Polluter, ALL);
        net.add(kind, ALL);
        let peers = [(); 3].map(|()| net.add(kind, NONE));
        net.mesh();
        net.run(2 * SECOND);
        for peer in peers {
            if kind == Kind::Undefended {
                assert!(net.nodes[peer].swarm.stats().ruined > 0);
                continue;
            }
            assert!(net.has_file(peer));
            assert_eq!(net.banned_by(peer), [polluter]);
            net.nodes[peer].closed.clear();
            net.attach(peer, polluter);
            net.run(SECOND / 10);
            assert_eq!(
                net.nodes[peer].closed,
                [(polluter as PeerId, Reason::Banned)]
            );
        }
    }
}

#[test]
fn others_supply_what_a_stalling_peer_promised() {
    for kind in [Kind::Secure, Kind::Plain] {
        let mut net = Net::new(PIECES);
        let [staller, seed] = [Kind::Staller, kind].map(|kind| net.add(kind, ALL));
        let peer = net.add(kind, NONE);
        net.connect(staller, peer);
        net.run(SECOND);
        net.connect(seed, peer);
        net.run(40 * SECOND);
        assert!(net.has_file(peer));
    }
}

#[test]
fn offers_that_are_withdrawn_and_made_again_hold_nothing_up() {
    for kind in [Kind::Secure, Kind::Plain] {
        let mut net = Net::new(4);
        let [seed, peer] = [net.add(kind, ALL), net.add(Kind::Secure, NONE)];
        attach_coder(&mut net, peer, STRANGER);
        (0..4).for_each(|id| net.tell(peer, STRANGER, offer(id, id as usize, 1)));
        net.connect(seed, peer);
        for _ in 0..3 {
            net.run(SECOND);
            for id in 0..4 {
                net.tell(peer, STRANGER, coded(Coded::Withdraw(id)));
                net.tell(peer, STRANGER, offer(id, id as usize, 1));
            }
        }
        assert!(net.has_file(peer));
    }
}

#[test]
fn a_seed_with_a_slow_disk_keeps_its_neighbours() {
    let mut net = Net::new(PIECES);
    let seed = net.add(Kind::Secure, ALL);
    net.nodes[seed].recode_time = 15 * SECOND;
    for _ in 0..12 {
        let peer = net.add(Kind::Secure, NONE);
        net.connect(seed, peer);
    }
    // This net has no keep-alives, so the test ends before silence counts.
    for _ in 0..140 {
        net.run(SECOND);
        assert!(net.nodes[seed].making.len() <= 3);
    }
    assert_eq!(net.nodes[seed].swarm.peers(), 12);
    let chunks = net.nodes.iter().map(|node| node.swarm.stats().useful);
    assert_eq!(chunks.sum::<u64>(), 140 / 15);
}

#[test]
fn a_download_starves_while_no_neighbour_has_anything_for_it() {
    let mut net = Net::new(PIECES);
    let [seed, part] = [ALL, 0..5].map(|pieces| net.add(Kind::Secure, pieces));
    let peer = net.add(Kind::Secure, NONE);
    net.run(30 * SECOND);
    assert!(!net.nodes[peer].swarm.is_starved());
    net.run(31 * SECOND);
    assert!(net.nodes[peer].swarm.is_starved());
    assert!(!net.nodes[seed].swarm.is_starved());
    net.connect(part, peer);
    net.run(30 * SECOND);
    assert!(!net.nodes[peer].swarm.is_starved());
    net.run(32 * SECOND);
    assert!(net.nodes[peer].swarm.is_starved());
}

#[test]
fn peers_that_lack_the_same_piece_are_stranded_together() {
    let mut net = Net::new(4);
    let [one, other] = [1..5, 1..5].map(|pieces| net.add(Kind::Plain, pieces));
    let seed = net.add(Kind::Plain, ALL);
    let stranded = |net: &Net| [one, other, seed].map(|node| net.nodes[node].swarm.is_stranded());
    assert_eq!(stranded(&net), [true, true, false]);
    net.connect(one, other);
    net.run(30 * SECOND);
    assert_eq!(stranded(&net), [false; 3]);
    net.run(31 * SECOND);
    assert_eq!(net.nodes[one].swarm.peers(), 1);
    assert_eq!(stranded(&net), [true, true, false]);
}

#[test]
fn a_silent_peer_is_dropped() {
    let mut net = Net::new(4);
    let peer = net.add(Kind::Secure, NONE);
    net.attach(peer, STRANGER);
    attach_coder(&mut net, peer, STRANGER + 1);
    net.tell(peer, STRANGER + 1, offer(0, 0, 1));
    net.run(62 * SECOND);
    assert_eq!(
        net.nodes[peer].closed,
        [(STRANGER as PeerId + 1, Reason::Silent)]
    );
    net.run(90 * SECOND);
    assert_eq!(net.nodes[peer].swarm.peers(), 0);
}

#[test]
fn a_batch_waits_for_promised_chunks_but_no_more_than_100_ms() {
    let mut net = Net::new(4);
    let peer = net.add(Kind::Secure, NONE);
    attach_coder(&mut net, peer, STRANGER);
    for message in [offer(0, 0, 1), offer(1, 1, 1), fragment(0)] {
        net.tell(peer, STRANGER, message);
    }
    net.run(Duration::from_millis(90));
    assert_eq!(net.nodes[peer].swarm.stats().batches, 0);
    net.run(Duration::from_millis(10));
    assert_eq!(net.banned_by(peer), [STRANGER]);
}

#[test]
fn zero_and_repeated_offers_are_declined() {
    let mut net = Net::new(4);
    let peer = net.add(Kind::Secure, NONE);
    attach_coder(&mut net, peer, STRANGER);
    for message in [offer(0, 0, 0), offer(1, 0, 1), offer(2, 0, 5)] {
        net.tell(peer, STRANGER, message);
    }
    net.run(SECOND / 10);
    let answers = net.nodes[peer]
        .unrouted
        .iter()
        .filter_map(|(_, message)| match message {
            Message::Coded(_, Coded::Answer { answer, .. }) => Some(*answer),
            _ => None,
        });
    assert_eq!(
        answers.collect::<Vec<_>>(),
        [Answer::Decline, Answer::Accept, Answer::Decline]
    );
}

#[test]
fn a_bad_message_ends_its_connection_with_the_cause() {
    let request = |piece, offset, length| {
        Message::Request(Block {
            piece,
            offset,
            length,
        })
    };
    for (message, cause) in [
        (Message::Have(20), "no piece 20"),
        (
            Message::Bitfield(Bytes::from_static(&[0, 0, 1])),
            "spare bits",
        ),
        (request(19, 0, 1), "not announced"),
        (request(0, u32::MAX, 2), "2 bytes at"),
        (coded(Coded::Ranks(vec![(0, 5)])), "rank 5"),
        (
            coded(Coded::Retry {
                generation: 5,
                rank: 0,
            }),
            "generation 5",
        ),
        (
            coded(Coded::Offer {
                id: 0,
                generation: 0,
                header: vec![0xff; 160].into(),
            }),
            "canonical",
        ),
        (
            coded(Coded::Answer {
                id: 7,
                answer: Answer::Accept,
                rank: 0,
            }),
            "not open",
        ),
        (fragment(0), "not accepted"),
    ] {
        let mut net = Net::new(4);
        let peer = net.add(Kind::Secure, 0..1);
        attach_coder(&mut net, peer, STRANGER);
        net.tell(peer, STRANGER, message);
        net.run(SECOND / 10);
        let reason = net.nodes[peer].closed[0].1.to_string();
        assert!(reason.contains(cause), "{reason:?} does not say {cause:?}");
    }
}

/// Messages with numbers small enough to often make sense.
fn plausible_message() -> impl Strategy<Value = Message> {
    (0..14, 0..4_u32, 0..5_u32, any::<bool>()).prop_map(|(kind, a, b, flag)| {
        let block = Block {
            piece: a,
            offset: 0,
            length: PIECE as u32,
        };
        match kind {
            0 => Message::Choke(flag),
            1 => Message::Interested(flag),
            2 => Message::Have(a),
            3 => Message::Request(block),
            4 => Message::Piece(block, vec![0; PIECE].into()),
            5 => Message::Extensions(Extensions {
                coded: flag.then_some(CODED_ID),
                requests: Some(a as usize),
                metadata: Some(METADATA_ID),
                metadata_size: Some(9),
            }),
            6 => coded(Coded::Ranks(vec![(a, b)])),
            7 | 8 => offer(a, b as usize, 1),
            9 => coded(Coded::Answer {
                id: a,
                answer: [Answer::Accept, Answer::Decline, Answer::Busy][b as usize % 3],
                rank: b,
            }),
            10 => fragment(a),
            11 => coded(Coded::Withdraw(a)),
            12 => coded(Coded::Retry {
                generation: a,
                rank: b,
            }),
            _ => coded(Coded::Done),
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 60, ..Default::default() })]

    #[test]
    fn no_stream_of_messages_spoils_a_download(messages in vec((0..4_usize, plausible_message()), 0..80)) {
        let mut net = Net::new(4);
        let [seed, peer] = [ALL, 2..7].map(|pieces| net.add(Kind::Secure, pieces));
        (0..2).for_each(|far| attach_coder(&mut net, peer, STRANGER + far));
        (2..4).for_each(|far| net.attach(peer, STRANGER + far));
        for (far, message) in messages {
            net.tell(peer, STRANGER + far, message);
            net.run(SECOND / 50);
        }
        net.connect(seed, peer);
        net.run(40 * SECOND);
        assert!(net.has_file(peer));
        assert!(!net.banned_by(peer).contains(&seed));
    }
}
