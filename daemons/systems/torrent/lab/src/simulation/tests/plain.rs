//! The choice of plain pieces, and choking.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use secbed_torrent_protocol::swarm::{Endpoint, Output, PeerId};
use secbed_torrent_protocol::wire::{BLOCK, Block, Message};

use super::{ALL, Kind, NONE, Net, PIECE, SECOND, STRANGER};

fn whole(piece: usize) -> Block {
    Block {
        piece: piece as u32,
        offset: 0,
        length: PIECE as u32,
    }
}

#[test]
fn the_rarest_pieces_are_requested_first_and_together() {
    let mut net = Net::new(4);
    let peer = net.add(Kind::Plain, NONE);
    for (far, bits) in [
        (STRANGER, [0xff, 0xff, 0xf0]),
        (STRANGER + 1, [0xef, 0xfe, 0xf0]),
    ] {
        net.attach(peer, far);
        net.tell(peer, far, Message::Bitfield(Bytes::copy_from_slice(&bits)));
    }
    net.tell(peer, STRANGER, Message::Choke(false));
    net.run(SECOND);
    let requested = net.nodes[peer]
        .unrouted
        .iter()
        .filter_map(|(_, message)| match message {
            Message::Request(block) => Some(block.piece),
            _ => None,
        });
    assert_eq!(requested.collect::<BTreeSet<_>>(), [3, 15].into());
}

#[test]
fn a_seed_serves_five_at_a_time_in_turn() {
    let mut net = Net::new(4);
    let seed = net.add(Kind::Plain, ALL);
    for far in STRANGER..STRANGER + 9 {
        net.attach(seed, far);
        net.tell(seed, far, Message::Interested(true));
    }
    let (mut unchoked, mut served) = (BTreeSet::new(), BTreeSet::new());
    for _ in 0..2 {
        net.run(9 * SECOND);
        for (far, message) in net.nodes[seed].unrouted.drain(..) {
            match message {
                Message::Choke(false) => assert!(unchoked.insert(far)),
                Message::Choke(true) => assert!(unchoked.remove(&far)),
                _ => {}
            }
        }
        assert_eq!(unchoked.len(), 5);
        served.extend(unchoked.iter().copied());
    }
    assert_eq!(served.len(), 9);
}

#[test]
fn a_turn_at_a_seed_ends_with_a_piece_or_after_a_minute() {
    let mut net = Net::new(4);
    let seed = net.add(Kind::Plain, ALL);
    let [finisher, dawdler] = [STRANGER, STRANGER + 1];
    let request = |piece, offset| {
        Message::Request(Block {
            piece,
            offset,
            length: PIECE as u32 / 2,
        })
    };
    let sent = |net: &Net, to: usize| -> Vec<&str> {
        let messages = net.nodes[seed].unrouted.iter();
        messages
            .filter(|(far, _)| *far == to as PeerId)
            .filter_map(|(_, message)| match message {
                Message::Piece(..) => Some("block"),
                Message::Choke(true) => Some("choke"),
                _ => None,
            })
            .collect()
    };
    // So many wait that nobody has a second turn.
    for far in STRANGER..STRANGER + 50 {
        net.attach(seed, far);
        net.tell(seed, far, Message::Interested(true));
    }
    net.tell(seed, finisher, request(0, 0));
    net.tell(seed, dawdler, request(1, 0));
    net.run(30 * SECOND);
    net.tell(seed, finisher, request(0, PIECE as u32 / 2));
    net.tell(seed, finisher, request(2, 0));
    net.run(SECOND);
    assert_eq!(sent(&net, finisher), ["block", "block", "choke"]);
    assert_eq!(sent(&net, dawdler), ["block"]);
    net.run(30 * SECOND);
    assert_eq!(sent(&net, dawdler), ["block", "choke"]);
}

#[test]
fn a_seed_with_one_peer_more_than_slots_starves_none() {
    let mut net = Net::new(4);
    let seed = net.add(Kind::Plain, ALL);
    let crowd = STRANGER..STRANGER + 6;
    for far in crowd.clone() {
        net.attach(seed, far);
        net.tell(seed, far, Message::Interested(true));
    }
    for piece in ALL {
        net.nodes[seed].unrouted.clear();
        for far in crowd.clone() {
            net.tell(seed, far, Message::Request(whole(piece)));
        }
        net.run(4 * SECOND);
        let messages = net.nodes[seed].unrouted.iter();
        let blocks = messages.filter(|(_, message)| message.is_bulk()).count();
        // One is choked, and one may have given way to it.
        assert!(blocks >= 4, "{blocks} blocks of piece {piece}");
    }
}

#[test]
fn a_seed_is_asked_for_rare_pieces_before_common_ones_that_are_begun() {
    for (bits, is_rare) in [([0x80, 0, 0], false), ([0, 0, 0], true)] {
        let mut net = Net::new(4);
        let peer = net.add(Kind::Plain, NONE);
        let [leaver, holder, seed] = [STRANGER, STRANGER + 1, STRANGER + 2];
        for (far, bits) in [
            (leaver, [0x80, 0, 0]),
            (holder, bits),
            (seed, [0xff, 0xff, 0xf0]),
        ] {
            net.attach(peer, far);
            net.tell(peer, far, Message::Bitfield(Bytes::copy_from_slice(&bits)));
        }
        net.tell(peer, leaver, Message::Choke(false));
        net.nodes[peer]
            .swarm
            .handle_closed(leaver as PeerId, net.now);
        net.tell(peer, seed, Message::Choke(false));
        net.run(SECOND);
        let resumed = (seed as PeerId, Message::Request(whole(0)));
        assert_eq!(net.nodes[peer].unrouted.contains(&resumed), is_rare);
    }
}

#[test]
fn a_block_that_a_choke_overtook_is_kept() {
    let mut net = Net::new(4);
    let [seed, peer] = [ALL, NONE].map(|pieces| net.add(Kind::Plain, pieces));
    net.shape(seed, peer, Duration::ZERO, 2 * SECOND);
    net.connect(seed, peer);
    net.run(SECOND);
    net.tell(peer, seed, Message::Choke(true));
    net.run(4 * SECOND);
    let stats = net.nodes[peer].swarm.stats();
    assert_eq!((stats.held, stats.useless), (2 * PIECE as u64, 0));
}

#[test]
fn a_seed_reads_far_ahead_only_while_a_peer_is_fast() {
    let mut net = Net::new(4);
    let seed = net.add(Kind::Plain, ALL);
    net.attach(seed, STRANGER);
    net.tell(seed, STRANGER, Message::Interested(true));
    let (swarm, id) = (&mut net.nodes[seed].swarm, STRANGER as PeerId);
    for _ in 0..2000 {
        swarm.handle_message(id, Message::Request(whole(0)), net.now);
    }
    let sent = Message::Piece(whole(0), vec![0; BLOCK].into());
    let mut under_way = 0;
    let mut send = |blocks: usize, pace: Duration| {
        for _ in 0..blocks {
            net.now += pace;
            swarm.handle_sent(id, &sent, net.now);
        }
        let outputs = std::iter::from_fn(|| swarm.poll_output());
        under_way += outputs.filter(|it| matches!(it, Output::Job(_))).count();
        under_way -= blocks;
        under_way
    };
    assert_eq!(send(20, SECOND / 100), 4);
    assert_eq!(send(1500, SECOND / 100_000), 128);
    assert_eq!(send(200, SECOND / 100), 4);
}
