//! The lab's attackers against a flash crowd in which only uplinks are limited, each beside its control.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use secbed_torrent_protocol::swarm::{Endpoint, MAX_FROM_HOST, PeerId, Remote};

use super::{Kind, NONE, Net, PIECE, SECOND, STRANGER};
use crate::attack::{Attack, PULSE, REDIAL, Tactic, Tally};
use crate::bench::Sample;

const PEERS: usize = 5;
const PIECES: usize = 64;
const HOSTS: u8 = 2;
const LIMIT: Duration = Duration::from_secs(26);

/// The peers' mean time with no attacker.
static CALM: LazyLock<f64> = LazyLock::new(|| play(Kind::Secure, Attack::Lie, 0, ipv4).time);

struct Connection {
    victim: usize,
    host: u8,
    identity: usize,
    id: PeerId,
    /// When to dial, while it is closed.
    due: Option<Instant>,
    tactic: Tactic,
}

#[derive(Debug)]
struct Harm {
    /// The peers' mean time in seconds, up to the limit.
    time: f64,
    /// Chunks and blocks that came and were useless or bad.
    wasted: u64,
    tally: Tally,
}

fn ipv4(host: u8, _: PeerId) -> IpAddr {
    [198, 51, 100, host].into()
}

/// `address` gives the address of an attacking host's connection.
fn play(kind: Kind, attack: Attack, hosts: u8, address: fn(u8, PeerId) -> IpAddr) -> Harm {
    let mut net = Net::with_pieces(16, PIECES);
    net.add(kind, 0..PIECES);
    for _ in 0..PEERS {
        net.add(kind, NONE);
    }
    (net.nodes.iter_mut()).for_each(|node| node.uplink = Some(SECOND / 6));
    net.mesh();
    let key = net.torrent.info.key.clone().unwrap();
    let (mut file, mut tally) = (
        Sample::of(key, net.content.clone(), PIECE),
        Tally::default(),
    );
    let mut connections = Vec::new();
    for (victim, host) in (0..=PEERS).flat_map(|victim| (0..hosts).map(move |it| (victim, it))) {
        connections.extend((0..MAX_FROM_HOST).map(|identity| Connection {
            victim,
            host,
            identity,
            id: 0,
            due: Some(net.now),
            tactic: Tactic::new(attack, identity, false),
        }));
    }
    let (start, step) = (net.now, PULSE / 4);
    let (mut ids, mut waited) = (STRANGER as PeerId.., Duration::ZERO);
    for turn in 0.. {
        let waiting = (1..=PEERS).filter(|&it| !net.nodes[it].swarm.is_complete());
        let (waiting, now) = (waiting.count() as u32, net.now);
        if waiting == 0 || now - start >= LIMIT {
            break;
        }
        waited += step * waiting;
        for it in &mut connections {
            let node = &mut net.nodes[it.victim];
            if it.due.take_if(|due| *due <= now).is_some() {
                it.id = ids.next().unwrap();
                it.tactic = Tactic::new(attack, it.identity, it.tactic.has_polluted());
                let mut peer_id = [0xff; 20];
                peer_id[..8].copy_from_slice(&it.id.to_be_bytes());
                let remote = Remote {
                    address: (address(it.host, it.id), it.id as u16).into(),
                    peer_id,
                    dialled: false,
                };
                node.swarm.handle_connected(it.id, remote, true, now);
            }
            if node.closed.extract_if(.., |(id, _)| *id == it.id).count() > 0 {
                it.due = Some(now + REDIAL);
            }
            let messages = Vec::from_iter(node.unrouted.extract_if(.., |(id, _)| *id == it.id));
            if it.due.is_some() {
                continue;
            }
            for (_, message) in messages {
                it.tactic.handle_message(message, &mut tally, now);
            }
            if turn % 4 == 0 {
                it.tactic.handle_pulse(&mut file, now);
            }
            (it.tactic.drain()).for_each(|message| node.swarm.handle_message(it.id, message, now));
        }
        net.run(step);
    }
    let stats = net.nodes.iter().map(|node| node.swarm.stats());
    Harm {
        time: waited.as_secs_f64() / PEERS as f64,
        wasted: stats.map(|stats| stats.useless + stats.polluted).sum(),
        tally,
    }
}

/// The harm to default peers, and to the control's.
fn attack(attack: Attack) -> [Harm; 2] {
    [Kind::Secure, Kind::OpenTo(attack)].map(|kind| play(kind, attack, HOSTS, ipv4))
}

/// A seed cannot tell who passes its chunks on, so two more hosts beside five cost at least 1.4 times.
fn assert_only_the_control_is_held_up([default, control]: [Harm; 2]) {
    assert!(default.time < 1.7 * *CALM, "{default:?} beside {}", *CALM);
    assert!(control.time > 2.0 * *CALM, "{control:?} beside {}", *CALM);
}

#[test]
fn stallers_do_not_hold_a_swarm_up() {
    assert_only_the_control_is_held_up(attack(Attack::Stall));
}

#[test]
fn drippers_do_not_hold_a_swarm_up() {
    assert_only_the_control_is_held_up(attack(Attack::Drip));
}

#[test]
fn liars_and_takers_get_no_more_than_a_share() {
    for [default, control] in [Attack::Lie, Attack::Barter].map(attack) {
        assert!(2 * default.tally.taken < control.tally.taken);
        assert_only_the_control_is_held_up([default, control]);
    }
}

#[test]
fn a_replayed_chunk_is_taken_only_until_it_has_come() {
    let [default, control] = attack(Attack::Replay);
    assert!(default.wasted < (PEERS * PIECES / 4) as u64, "{default:?}");
    assert!(control.wasted > (PEERS * PIECES) as u64, "{control:?}");
}

#[test]
fn a_new_peer_id_lifts_no_ban() {
    let [default, control] = attack(Attack::Return);
    assert_eq!(default.tally.returns, 0);
    assert!(control.tally.returns > 0 && control.wasted > 5 * default.wasted);
}

#[test]
fn nor_does_a_new_address_unless_it_is_in_another_network() {
    let in_one: fn(u8, PeerId) -> IpAddr =
        |_, id| Ipv6Addr::new(0x2001, 0xdb8, 0, 0, id as u16, 0, 0, 1).into();
    let in_many: fn(u8, PeerId) -> IpAddr =
        |_, id| Ipv6Addr::new(0x2001, 0xdb8, 0, id as u16, 0, 0, 0, 1).into();
    let [one, many] = [in_one, in_many].map(|it| play(Kind::Secure, Attack::Return, 1, it));
    assert_eq!(one.tally.returns, 0);
    assert!(
        many.tally.returns > 0 && many.time < 1.2 * *CALM,
        "{many:?}"
    );
}

#[test]
fn a_host_gets_one_turn_at_plain_pieces_however_many_connections_it_has() {
    let [calm, attacked] = [0, HOSTS].map(|hosts| play(Kind::Plain, Attack::Barter, hosts, ipv4));
    assert!(
        attacked.time < 1.6 * calm.time,
        "{attacked:?} beside {calm:?}"
    );
}
