//! What one peer does with bad data, and whom it admits.

use std::sync::Arc;
use std::time::Instant;

use secbed_torrent_crypto::{Element, Kernel, SecretKey, Verifier};

use super::{
    Config, Endpoint, MAX_FROM_HOST, MAX_PEERS, Outcome, Output, PeerId, Policy, Reason, Remote,
    Swarm, Wary,
};
use crate::metainfo::{File, Info, Kind};
use crate::wire::{BLOCK, Block, CODED_ID, Coded, Extensions, Message};
use crate::{Bitfield, Metainfo};

const OWN: u8 = 200;

/// A downloader of a file of zeros, in one generation.
fn swarm(pieces: usize, piece_length: usize, coding: bool) -> Swarm {
    let length = (pieces * piece_length) as u64;
    let key = coding.then(|| {
        let mut key = SecretKey::generate(Info::layout(length, piece_length, pieces).unwrap());
        (0..pieces).for_each(|_| key.sign_next(&[]));
        Arc::new(key.publish())
    });
    let info = Info {
        files: vec![File {
            path: vec![b"f".to_vec()],
            length,
            kind: Kind::Regular,
        }],
        piece_length,
        hashes: vec![[0; 20]; pieces],
        key,
        is_private: false,
    };
    let torrent = Metainfo::parse(&info.to_torrent(&[])).unwrap();
    assert_eq!(torrent.info.key, info.key);
    let config = Config {
        peer_id: [OWN; 20],
        coding,
        burst: 1,
        seed: 0,
        policy: &Wary,
    };
    Swarm::new(
        torrent.into(),
        config,
        &Bitfield::new(pieces),
        Instant::now(),
    )
}

fn remote(host: u8, name: u8) -> Remote {
    Remote {
        address: ([192, 0, 2, host], name.into()).into(),
        peer_id: [name; 20],
        dialled: false,
    }
}

/// Connects under the peer's name as its id, and gives the reason if it is refused.
fn connect(swarm: &mut Swarm, remote: Remote) -> Option<Reason> {
    swarm.handle_connected(remote.peer_id[0].into(), remote, true, swarm.now);
    swarm.outputs.drain(..).find_map(|output| match output {
        Output::Close(_, reason) => Some(reason),
        _ => None,
    })
}

fn tell(swarm: &mut Swarm, id: PeerId, messages: impl IntoIterator<Item = Message>) {
    (messages.into_iter()).for_each(|message| swarm.handle_message(id, message, swarm.now));
}

fn neighbours(swarm: &Swarm) -> Vec<PeerId> {
    swarm.neighbours().map(|it| it.id).collect()
}

#[test]
fn a_bad_chunk_bans_its_senders_host_and_costs_no_good_chunk() {
    let mut swarm = swarm(2, Element::PAYLOAD, true);
    let key = swarm.torrent.info.key.clone().unwrap();
    let [.., signatures] = key.to_parts();
    let coded = |message| Message::Coded(CODED_ID, message);
    for (host, name) in [(1, 1), (2, 2), (2, 3)] {
        assert_eq!(connect(&mut swarm, remote(host, name)), None);
    }
    // Peer 1 sends the first block, and peer 2 the second with a byte changed.
    for block in 0..2 {
        let mut header = vec![0; 2 * Element::BYTES];
        header[block * Element::BYTES] = 1;
        header.extend(&signatures[block * Element::BYTES..][..Element::BYTES]);
        let (id, generation, header) = (0, 0, header.into());
        let extensions = Message::Extensions(Extensions {
            coded: Some(CODED_ID),
            ..Extensions::default()
        });
        tell(
            &mut swarm,
            1 + block as PeerId,
            [
                extensions,
                coded(Coded::Offer {
                    id,
                    generation,
                    header,
                }),
            ],
        );
    }
    for block in 0..2 {
        let data = [&[block][..], &[0; 31]].concat().into();
        tell(
            &mut swarm,
            1 + PeerId::from(block),
            [coded(Coded::Fragment { id: 0, data })],
        );
    }
    let Some(Output::Verify(batch)) = swarm.outputs.pop_back() else {
        panic!("no batch was begun");
    };
    let verdict = Verifier::new(key, Kernel::best()).verify(batch);
    swarm.handle_outcome(Outcome::Verdict(verdict), swarm.now);

    let stats = swarm.stats();
    assert_eq!((stats.useful, stats.polluted), (1, 1));
    assert_eq!(stats.undecoded, Element::PAYLOAD as u64);
    assert_eq!(neighbours(&swarm), [1]);
    assert!(swarm.price(&remote(1, 9)) < swarm.price(&remote(2, 2)));
    let retry = coded(Coded::Retry {
        generation: 0,
        rank: 1,
    });
    let mut outputs = swarm.outputs.drain(..);
    assert!(outputs.any(|it| matches!(it, Output::Send(1, message) if message == retry)));
    drop(outputs);
    assert_eq!(connect(&mut swarm, remote(2, 4)), Some(Reason::Banned));
    assert!(swarm.is_banned(remote(2, 5).address) && !swarm.is_banned(remote(1, 5).address));
}

#[test]
fn a_bad_piece_is_not_held_and_bans_its_sender_if_it_has_only_one() {
    for (senders, is_good, left) in [
        ([1, 1, 1, 1], true, &[1, 2][..]),
        ([1, 2, 2, 2], true, &[1, 2]),
        ([1, 1, 1, 1], false, &[2]),
        ([1, 2, 2, 2], false, &[1, 2]),
    ] {
        let mut swarm = swarm(2, 4 * BLOCK, false);
        for id in [1, 2] {
            connect(&mut swarm, remote(id, id));
        }
        for (index, id) in (0..).zip(senders) {
            let block = Block {
                piece: 0,
                offset: index * BLOCK as u32,
                length: BLOCK as u32,
            };
            let piece = Message::Piece(block, vec![0; BLOCK].into());
            tell(
                &mut swarm,
                id,
                [
                    Message::Have(0),
                    Message::Choke(false),
                    piece,
                    Message::Choke(true),
                ],
            );
        }
        swarm.handle_outcome(Outcome::Checked(0, is_good), swarm.now);
        let stats = swarm.stats();
        assert_eq!(
            (stats.held > 0, stats.polluted),
            (is_good, u64::from(!is_good))
        );
        assert_eq!(neighbours(&swarm), left);
        let blocks = senders.iter().filter(|&&id| is_good && id == 1).count();
        assert_eq!(
            swarm.price(&remote(1, 1)),
            Wary.price(0.0, blocks as f64 / 4.0)
        );
    }
}

#[test]
fn a_host_and_all_hosts_together_have_only_so_many_connections() {
    let mut swarm = swarm(1, 1, false);
    assert_eq!(connect(&mut swarm, remote(1, OWN)), Some(Reason::Itself));
    for name in 0..MAX_FROM_HOST as u8 {
        assert_eq!(connect(&mut swarm, remote(1, name)), None);
    }
    assert_eq!(connect(&mut swarm, remote(1, 199)), Some(Reason::Full));
    for name in MAX_FROM_HOST as u8..MAX_PEERS as u8 {
        assert_eq!(connect(&mut swarm, remote(name, name)), None);
    }
    assert_eq!(connect(&mut swarm, remote(199, 199)), Some(Reason::Full));
}

#[test]
fn a_borrowed_peer_id_displaces_nobody() {
    let mut swarm = swarm(1, 1, false);
    connect(&mut swarm, remote(1, 1));
    let dialled = Remote {
        dialled: true,
        ..remote(1, 1)
    };
    for (id, remote) in [(7, remote(2, 1)), (8, remote(1, 1)), (9, dialled)] {
        swarm.handle_connected(id, remote, true, swarm.now);
    }
    assert_eq!(neighbours(&swarm), [1, 7]);
    // Of two connections to one peer, the one that the lower ID opened stays.
    connect(&mut swarm, remote(3, OWN + 1));
    let dialled = Remote {
        dialled: true,
        ..remote(3, OWN + 1)
    };
    swarm.handle_connected(10, dialled, true, swarm.now);
    assert_eq!(neighbours(&swarm), [1, 7, 10]);
}

#[test]
fn a_dear_host_gets_one_slot_for_plain_pieces_beside_a_coder() {
    let mut swarm = swarm(2, 1, true);
    swarm.gain_piece(0);
    for (host, name) in [(1, 1), (2, 2), (2, 3), (2, 4)] {
        connect(&mut swarm, remote(host, name));
    }
    let extensions = Extensions {
        coded: Some(CODED_ID),
        ..Extensions::default()
    };
    tell(&mut swarm, 1, [Message::Extensions(extensions)]);
    (2..5).for_each(|id| tell(&mut swarm, id, [Message::Interested(true)]));
    let unchoked = |swarm: &Swarm| swarm.peers.values().filter(|peer| !peer.choked).count();
    assert_eq!(unchoked(&swarm), 3);
    swarm.handle_timeout(swarm.now + super::upload::RECHOKE);
    assert_eq!(unchoked(&swarm), 1);
}

#[test]
fn a_host_that_leaves_before_each_tick_pays_for_its_slot() {
    let mut swarm = swarm(2, 1, false);
    swarm.gain_piece(0);
    for _ in 0..20 {
        let start = swarm.now;
        connect(&mut swarm, remote(1, 1));
        tell(&mut swarm, 1, [Message::Interested(true)]);
        swarm.handle_closed(1, start + super::TICK / 5);
        swarm.handle_timeout(start + super::TICK);
    }
    // That was one second in a slot, of which a little has faded.
    let price = swarm.price(&remote(1, 1));
    assert!((Wary.price(0.8, 0.0)..Wary.price(1.0, 0.0)).contains(&price));
}

#[test]
fn a_host_gathers_no_slots_by_feigning_a_loss_of_interest() {
    let mut swarm = swarm(2, 1, false);
    swarm.gain_piece(0);
    for name in 1..=4 {
        connect(&mut swarm, remote(1, name));
        let feint = [true, false].map(Message::Interested);
        tell(&mut swarm, name.into(), feint);
    }
    assert_eq!(swarm.peers.values().filter(|it| !it.choked).count(), 1);
}

#[test]
fn a_dear_host_waits_for_coders_from_the_moment_it_connects() {
    let mut swarm = swarm(2, 1, true);
    (0..2).for_each(|piece| swarm.gain_piece(piece));
    connect(&mut swarm, remote(9, 9));
    tell(&mut swarm, 9, [Message::Interested(true)]);
    swarm.handle_closed(9, swarm.now + super::TICK);
    let extensions = Extensions {
        coded: Some(CODED_ID),
        ..Extensions::default()
    };
    for name in 1..=3 {
        connect(&mut swarm, remote(name, name));
        let ranks = Message::Coded(CODED_ID, Coded::Ranks(vec![(0, 0)]));
        let greeting = [Message::Extensions(extensions), ranks];
        tell(&mut swarm, name.into(), greeting);
    }
    connect(&mut swarm, remote(9, 10));
    connect(&mut swarm, remote(11, 11));
    assert!(swarm.peers[&10].is_deferred && !swarm.peers[&11].is_deferred);
}
