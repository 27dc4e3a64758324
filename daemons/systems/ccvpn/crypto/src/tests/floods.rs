//! Flooders who pay, and the prices that they meet.

use super::{NOW, Pair, Stranger};
use crate::demand::Demand;
use crate::puzzle::{LEAST_BITS, MAX_BITS, Puzzle, Settings};
use crate::{
    Credentials, HANDSHAKE_SIZE, Initiator, KeyPair, MAX_SESSIONS, Millis, Opened, Padding,
    Rejection, Responder, reply, request_kind,
};

fn junk(kind: u8) -> Vec<u8> {
    let random = std::iter::repeat_with(rand::random::<u8>);
    std::iter::once(kind)
        .chain(random)
        .take(HANDSHAKE_SIZE)
        .collect()
}

fn challenge(responder: &Responder, request: &[u8], now: Millis) -> Option<Puzzle> {
    match responder.open(request, now, &mut [0; 2000]) {
        Ok(Opened::Challenge(it)) => reply::challenge(&it),
        _ => None,
    }
}

/// Junk may solve a puzzle by chance, so it asks more than once.
fn price(responder: &Responder, kind: u8, now: Millis) -> Puzzle {
    (0..9)
        .find_map(|_| challenge(responder, &junk(kind), now))
        .unwrap()
}

fn gateway(mode: &str, free_rate: u32, bits: Option<u8>) -> Pair {
    Pair::new(mode, |it| it.puzzles = Some(Settings { free_rate, bits }))
}

#[test]
fn more_cpu_time_buys_a_flooder_no_more_operations_and_the_price_falls_when_it_stops() {
    for hashes_a_millisecond in [10_000, 40_000, 160_000] {
        let (mut demand, mut hashes, mut sales) = (Demand::new(), 0, 0);
        for now in NOW..NOW + 60_000 {
            hashes += hashes_a_millisecond;
            while hashes >= 1 << demand.bits(now) {
                hashes -= 1 << demand.bits(now);
                demand.handle_sale(now);
                sales += 1;
            }
        }
        assert!((50..=160).contains(&(sales / 60)), "{sales}");
        assert_eq!(demand.bits(NOW + 130_000), LEAST_BITS);
    }
    let mut demand = Demand::new();
    (0..1000).for_each(|_| demand.handle_sale(NOW));
    assert_eq!(demand.bits(NOW), MAX_BITS);
}

#[test]
fn paid_junk_raises_the_price_but_not_for_boxes_that_honest_senders_must_pay_for() {
    use request_kind::{HANDSHAKE, SEALED};
    let mut pair = gateway("handshake", 0, None);
    let puzzle = price(&pair.responder, HANDSHAKE, NOW);
    for _ in 0..25 {
        let mut request = junk(HANDSHAKE);
        puzzle.solve(&mut request);
        challenge(&pair.responder, &request, NOW);
    }
    let prices = |it: &Responder| [HANDSHAKE, SEALED].map(|kind| price(it, kind, NOW).bits);
    assert_eq!(prices(&pair.responder), [LEAST_BITS + 1; 2]);
    let many = Vec::from_iter((0..65).map(|_| KeyPair::random().public()));
    for (allowed, boxes) in [
        (None, LEAST_BITS),
        (Some(many[..64].to_vec()), LEAST_BITS + 1),
        (Some(many), LEAST_BITS),
    ] {
        pair.policy.allowed = allowed;
        (pair.responder).reconfigure(KeyPair::random(), &pair.policy, true);
        assert_eq!(prices(&pair.responder), [LEAST_BITS + 1, boxes]);
    }
}

#[test]
fn a_solution_is_good_for_ten_to_twenty_seconds() {
    let pair = gateway("handshake", 0, Some(16));
    let puzzle = price(&pair.responder, request_kind::HANDSHAKE, NOW);
    let is_taken = |now| {
        let mut request = junk(request_kind::HANDSHAKE);
        puzzle.solve(&mut request);
        challenge(&pair.responder, &request, now).is_none()
    };
    assert!(is_taken(NOW + 1) && is_taken(NOW + 10_000));
    assert!(!is_taken(NOW + 20_000) || !is_taken(NOW + 20_000));
}

#[test]
fn behind_an_allow_list_junk_spends_the_free_rate_and_allowed_boxes_do_not() {
    let mut pair = gateway("public-key", 3, Some(32));
    for _ in 0..5 {
        let request = pair.request();
        assert_eq!(pair.verdict(&request), Ok("interest"));
    }
    let is_free = |_| challenge(&pair.responder, &junk(request_kind::HANDSHAKE), NOW).is_none();
    assert_eq!([(); 4].map(is_free), [true, true, true, false]);
}

#[test]
fn a_pass_buys_no_verification() {
    let mut pair = gateway("public-key", 0, Some(32));
    pair.policy.admits = true;
    (pair.responder).reconfigure(pair.far.clone(), &pair.policy, true);
    let mut request = Vec::new();
    // The box has a handshake's size, and its pass does not cover its kind.
    let interest = vec![0; HANDSHAKE_SIZE - crate::initiator::SEALED_OVERHEAD];
    (pair.initiator)
        .seal(&interest, Padding::Off, 2000, NOW, &mut request)
        .unwrap();
    request[0] = request_kind::ANONYMOUS_HANDSHAKE;
    assert_eq!(pair.verdict(&request), Ok("challenge"));
    request[0] = request_kind::HANDSHAKE;
    assert_eq!(pair.verdict(&request), Err(Rejection::Forged));
}

#[test]
fn wasted_verifications_put_no_price_on_other_handshakes() {
    let mut stranger = Stranger::new();
    assert!(stranger.waste(5000).is_none() && (0..3).any(|_| stranger.waste(0).is_some()));
    let request = junk(request_kind::HANDSHAKE);
    assert_eq!(
        challenge(&stranger.pair.responder, &request, stranger.now),
        None
    );
}

#[test]
fn sessions_under_ever_new_keys_do_not_displace_those_of_a_gateway_with_two_workers() {
    let mut pair = Pair::new("handshake", |it| it.allowed = None);
    let mut workers = [(); 2].map(|()| {
        pair.connect(NOW);
        let next = Initiator::new(pair.initiator.credentials().clone());
        std::mem::replace(&mut pair.initiator, next)
    });
    let mut request = Vec::new();
    for now in NOW..NOW + MAX_SESSIONS as u64 + 10 {
        let stranger = Credentials::Handshake(KeyPair::random(), pair.far.public());
        pair.initiator = Initiator::new(stranger);
        pair.connect(now);
        for worker in &mut workers {
            (worker.seal(b"interest", Padding::Off, 999, now, &mut request)).unwrap();
            assert!(pair.responder.open(&request, now, &mut [0; 999]).is_ok());
        }
    }
    assert_eq!(pair.responder.sessions().len(), MAX_SESSIONS);
}
