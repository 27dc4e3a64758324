mod floods;
mod refusals;

use proptest::prelude::{any, prop, proptest};

use crate::cipher;
use crate::reply::{self, Answer};
use crate::{
    BadKey, Credentials, Initiator, Key, KeyPair, MAX_CLOCK_SKEW, Millis, Opened, Padding, Policy,
    PublicKey, Rejection, Responder, SealError, puzzle,
};

const NOW: Millis = 1_800_000_000_000;
const MODES: [&str; 3] = ["public-key", "shared", "handshake"];

struct Pair {
    initiator: Initiator,
    responder: Responder,
    far: KeyPair,
    policy: Policy,
}

impl Pair {
    fn new(mode: &str, change: impl FnOnce(&mut Policy)) -> Self {
        let (near, far, shared) = (KeyPair::random(), KeyPair::random(), Key::random());
        let mut policy = Policy {
            allowed: Some(vec![near.public()]),
            shared_keys: vec![Key::random(), shared.clone()],
            admits: false,
            puzzles: None,
        };
        change(&mut policy);
        let initiator = Initiator::new(match mode {
            "public-key" => Credentials::PublicKey(near, far.public()),
            "shared" => Credentials::Shared(shared),
            _ => Credentials::Handshake(near, far.public()),
        });
        let mut pair = Self::of(initiator, far, policy);
        pair.initiator.set_epoch(pair.responder.epoch());
        pair
    }

    fn of(initiator: Initiator, far: KeyPair, policy: Policy) -> Self {
        Self {
            initiator,
            responder: Responder::new(far.clone(), &policy),
            far,
            policy,
        }
    }

    fn connected(mode: &str) -> Self {
        let mut pair = Self::new(mode, |_| ());
        if pair.initiator.uses_sessions() {
            pair.connect(NOW);
        }
        pair
    }

    fn connect(&mut self, now: Millis) {
        let hello = self.first_message(now);
        let Ok(Opened::Welcome(mut welcome)) = self.responder.open(&hello, now, &mut [0; 999])
        else {
            panic!("no welcome");
        };
        let id = [7; 32];
        welcome[40] ^= 1;
        assert_eq!(
            self.initiator.handle_welcome(&id, &welcome, now),
            Err(Rejection::Forged)
        );
        welcome[40] ^= 1;
        self.initiator.handle_welcome(&id, &welcome, now).unwrap();
    }

    fn first_message(&mut self, now: Millis) -> Vec<u8> {
        let mut out = Vec::new();
        if self.initiator.hello(now, &mut out, |_| [7; 32]).is_err() {
            self.initiator
                .seal(b"interest", Padding::Off, 999, now, &mut out)
                .unwrap();
        }
        out
    }

    fn request(&mut self) -> Vec<u8> {
        let mut out = Vec::new();
        self.initiator
            .seal(b"interest", Padding::Off, 999, NOW, &mut out)
            .unwrap();
        out
    }

    fn verdict(&self, payload: &[u8]) -> Result<&'static str, Rejection> {
        Ok(match self.responder.open(payload, NOW, &mut [0; 999])? {
            Opened::Interest(..) => "interest",
            Opened::Welcome(_) => "welcome",
            Opened::Challenge(_) => "challenge",
            Opened::OtherEpoch(_) => "epoch",
            Opened::Invitation(_) => "invitation",
            Opened::Presentation(..) => "presentation",
        })
    }
}

#[test]
fn an_exchange_works_and_a_second_answer_has_another_nonce() {
    for mode in MODES {
        let (mut pair, mut request, mut scratch) = (Pair::connected(mode), Vec::new(), [0; 999]);
        let key = pair
            .initiator
            .seal(b"name", Padding::Buckets, 999, NOW, &mut request)
            .unwrap();
        let Ok(Opened::Interest(b"name", theirs, 0)) =
            pair.responder.open(&request, NOW, &mut scratch)
        else {
            panic!("{mode} did not open");
        };
        let replies = [Answer::Packet(b"content"), Answer::Returned(7)].map(|answer| {
            let mut payload = Vec::new();
            reply::seal(&theirs, answer, 256, &mut payload);
            assert_eq!(reply::open(&key, &payload, &mut scratch), Ok(answer));
            assert_eq!(
                reply::open(&Key::random(), &payload, &mut scratch),
                Err(Rejection::Forged)
            );
            assert_eq!(payload.len(), 256 + reply::OVERHEAD);
            payload
        });
        assert_ne!(replies[0][1..13], replies[1][1..13]);
    }
}

#[test]
fn altered_and_cut_requests_fail_and_do_not_spoil_the_original_which_works_once() {
    for mode in MODES {
        let mut pair = Pair::connected(mode);
        let mut request = pair.request();
        // A sealed request's proof of work counts only under load.
        for at in (0..request.len()).filter(|at| mode != "public-key" || !(1..9).contains(at)) {
            assert!(pair.verdict(&request[..at]).is_err(), "{mode} cut at {at}");
            request[at] ^= 0x80;
            assert!(pair.verdict(&request).is_err(), "{mode} altered at {at}");
            request[at] ^= 0x80;
        }
        assert_eq!(pair.verdict(&request), Ok("interest"));
        assert!(pair.verdict(&request).is_err(), "{mode} replayed");
    }
}

#[test]
fn a_first_message_must_be_new_recent_and_from_an_allowed_gateway() {
    for mode in MODES {
        let mut pair = Pair::new(mode, |_| ());
        let old = pair.first_message(NOW - MAX_CLOCK_SKEW - 200);
        let skewed = pair.first_message(NOW + MAX_CLOCK_SKEW);
        assert!(
            pair.verdict(&old).is_err() && pair.verdict(&skewed).is_ok(),
            "{mode}"
        );
        assert!(pair.verdict(&skewed).is_err(), "{mode} replayed");

        let mut stranger = Pair::new(mode, |it| {
            (it.allowed, it.shared_keys) = (Some(vec![]), vec![])
        });
        let message = stranger.first_message(NOW);
        let refusal = match stranger.initiator.credentials() {
            Credentials::PublicKey(own, _) | Credentials::Handshake(own, _) => {
                Rejection::Unauthorised(own.public())
            }
            _ => Rejection::UnknownTag,
        };
        assert_eq!(stranger.verdict(&message), Err(refusal));

        let mut guest = Pair::new(mode, |it| it.allowed = None);
        let message = guest.first_message(NOW);
        assert!(guest.verdict(&message).is_ok(), "{mode}");
    }
}

#[test]
fn knowing_an_allowed_public_key_is_not_enough_to_seal_as_its_owner() {
    let (near, far) = (KeyPair::random(), KeyPair::random());
    let mut impostor = KeyPair::random();
    impostor.public = near.public();
    let policy = Policy {
        allowed: Some(vec![near.public()]),
        shared_keys: vec![],
        admits: false,
        puzzles: None,
    };
    let initiator = Initiator::new(Credentials::PublicKey(impostor, far.public()));
    let mut pair = Pair::of(initiator, far, policy);
    let request = pair.request();
    assert_eq!(pair.verdict(&request), Err(Rejection::Forged));
}

#[test]
fn tags_survive_reordering_and_find_their_place_after_a_long_loss() {
    let mut pair = Pair::connected("shared");
    let requests: Vec<_> = (0..3000).map(|_| pair.request()).collect();
    assert!(
        requests[..200]
            .iter()
            .rev()
            .all(|it| pair.verdict(it).is_ok())
    );
    let lost = requests[2500..]
        .iter()
        .filter(|it| pair.verdict(it).is_err());
    assert!((1..64).contains(&lost.count()));
    assert!(requests[..200].iter().all(|it| pair.verdict(it).is_err()));
}

#[test]
fn an_old_session_works_beside_the_new_one_until_it_is_wiped() {
    let mut pair = Pair::connected("handshake");
    let old = [pair.request(), pair.request()];
    pair.connect(NOW + 120_000);
    let new = pair.request();
    assert_eq!(pair.verdict(&old[0]), Ok("interest"));
    assert_eq!(pair.responder.expire(NOW + 181_000), 1);
    assert_eq!(pair.verdict(&old[1]), Err(Rejection::UnknownTag));
    assert_eq!(pair.verdict(&new), Ok("interest"));
    assert_eq!(pair.initiator.session_age(NOW + 300_000), None);
}

#[test]
fn under_load_only_a_solved_puzzle_buys_a_public_key_operation_and_only_one() {
    for (mode, free_rate) in [("public-key", 2), ("handshake", 100)] {
        let settings = puzzle::Settings {
            free_rate,
            bits: Some(12),
        };
        let mut pair = Pair::new(mode, |it| (it.allowed, it.puzzles) = (None, Some(settings)));
        for _ in 0..2 {
            let mut junk = pair.first_message(NOW);
            junk[50] ^= 1;
            assert_eq!(pair.verdict(&junk), Err(Rejection::Forged));
        }
        // One request in 2,048 solves a puzzle by chance.
        let challenge = std::iter::repeat_with(|| {
            let message = pair.first_message(NOW);
            pair.responder.take_public_key_operations();
            match pair.responder.open(&message, NOW, &mut [0; 999]) {
                Ok(Opened::Challenge(challenge)) => reply::challenge(&challenge),
                _ => None,
            }
        });
        let puzzle = challenge.take(4).flatten().next().unwrap();
        assert_eq!(pair.responder.take_public_key_operations(), 0);
        assert!(pair.initiator.affords(&puzzle, NOW));
        let mut paid = pair.first_message(NOW);
        puzzle.solve(&mut paid);
        assert!(matches!(pair.verdict(&paid), Ok("interest" | "welcome")));
        assert_eq!(pair.verdict(&paid), Err(Rejection::Replayed));
        assert_eq!(pair.responder.take_public_key_operations(), 1);
        let absurd = puzzle::Puzzle { bits: 60, ..puzzle };
        assert!(!pair.initiator.affords(&absurd, NOW));
    }
}

#[test]
fn where_anyone_is_allowed_a_valid_handshake_spends_as_much_as_fifty_boxes() {
    let settings = puzzle::Settings {
        free_rate: 100,
        bits: Some(32),
    };
    for (mode, free) in [("public-key", 100), ("handshake", 2)] {
        let mut pair = Pair::new(mode, |it| (it.allowed, it.puzzles) = (None, Some(settings)));
        let served = (0..200).take_while(|_| {
            let message = pair.first_message(NOW);
            matches!(pair.verdict(&message), Ok("interest" | "welcome"))
        });
        assert_eq!(served.count(), free);
    }
}

#[test]
fn forged_welcomes_buy_bounded_work_and_the_true_one_works_after_them() {
    let mut pair = Pair::new("handshake", |_| ());
    let hello = pair.first_message(NOW);
    let Ok(Opened::Welcome(welcome)) = pair.responder.open(&hello, NOW, &mut [0; 999]) else {
        panic!("no welcome");
    };
    let mut forged = welcome.clone();
    forged[40] ^= 1;
    let mut take = |payload: &[u8], now| pair.initiator.handle_welcome(&[7; 32], payload, now);
    let tried = (0..300).filter(|_| take(&forged, NOW) == Err(Rejection::Forged));
    assert_eq!(tried.count(), 200);
    assert_eq!(take(&forged, NOW), Err(Rejection::Overworked));
    assert!(take(&welcome, NOW + 10).is_ok());
}

#[test]
fn under_load_an_allowed_sender_of_sealed_boxes_needs_no_puzzle() {
    let settings = puzzle::Settings {
        free_rate: 0,
        bits: Some(32),
    };
    let mut pair = Pair::new("public-key", |it| it.puzzles = Some(settings));
    let mut request = pair.request();
    assert_eq!(pair.verdict(&request), Ok("interest"));
    assert_eq!(pair.verdict(&request), Err(Rejection::Replayed));
    request[50] ^= 1;
    assert_eq!(pair.verdict(&request), Ok("challenge"));
}

#[test]
fn a_pass_covers_the_clock_skew_but_a_recorded_one_soon_buys_no_work() {
    let settings = puzzle::Settings {
        free_rate: 0,
        bits: Some(32),
    };
    let mut pair = Pair::new("public-key", |it| it.puzzles = Some(settings));
    for time in [NOW - MAX_CLOCK_SKEW, NOW + MAX_CLOCK_SKEW] {
        let request = pair.first_message(time);
        assert_eq!(pair.verdict(&request), Ok("interest"));
    }
    let recorded = pair.request();
    assert_eq!(pair.verdict(&recorded), Ok("interest"));
    pair.responder.take_public_key_operations();
    for minutes in 1..10 {
        let later = NOW + minutes * 61_000;
        let mut scratch = [0; 999];
        let opened = pair.responder.open(&recorded, later, &mut scratch);
        assert!(matches!(opened, Ok(Opened::Challenge(_))));
    }
    assert_eq!(pair.responder.take_public_key_operations(), 0);
}

#[test]
fn a_hello_is_repeated_for_one_challenge_only() {
    let mut pair = Pair::new("handshake", |_| ());
    let hello = pair.first_message(NOW);
    let unpaid = [(); 2].map(|()| pair.initiator.take_unpaid_hello(&[7; 32]));
    assert_eq!(unpaid, [Some(hello), None]);
    assert!(pair.initiator.repeat_hello(&[7; 32], [8; 32]));
    assert!(pair.initiator.awaits(&[7; 32]) && pair.initiator.awaits(&[8; 32]));
    assert_eq!(pair.initiator.take_unpaid_hello(&[8; 32]), None);
}

#[test]
fn challenges_get_a_bounded_share_of_work() {
    let mut pair = Pair::new("handshake", |_| ());
    let puzzle = puzzle::Puzzle {
        seed: [0; 14],
        bits: 20,
    };
    let accepted = (0..10_000).filter(|ms| pair.initiator.affords(&puzzle, NOW + ms));
    assert!((10..=11).contains(&accepted.count()));
}

#[test]
fn a_sealed_interest_is_served_by_one_start_of_one_gateway_whatever_the_clocks_say() {
    let (near, far) = (KeyPair::random(), KeyPair::random());
    let policy = Policy {
        allowed: Some(vec![near.public()]),
        shared_keys: vec![],
        admits: false,
        puzzles: None,
    };
    let initiator = Initiator::new(Credentials::PublicKey(near, far.public()));
    let mut pair = Pair::of(initiator, far.clone(), policy.clone());
    for time in [NOW - MAX_CLOCK_SKEW, NOW, NOW + MAX_CLOCK_SKEW] {
        let mut first = Vec::new();
        let key = pair
            .initiator
            .seal(b"", Padding::Off, 999, time, &mut first)
            .unwrap();
        let Ok(Opened::OtherEpoch(mut notice)) = pair.responder.open(&first, NOW, &mut [0; 999])
        else {
            panic!("it was served in an unknown epoch");
        };
        assert!(notice.len() < first.len() && reply::epoch(&Key::random(), &notice).is_none());
        pair.initiator
            .set_epoch(reply::epoch(&key, &notice).unwrap());
        notice[0] = reply::ENCRYPTED;
        assert_eq!(
            reply::open(&key, &notice, &mut [0; 99]),
            Err(Rejection::Forged)
        );
        let recorded = pair.first_message(time);
        assert_eq!(pair.verdict(&recorded), Ok("interest"));
        pair.responder = Responder::new(far.clone(), &policy);
        assert_eq!(
            [&first, &recorded].map(|it| pair.verdict(it)),
            [Ok("epoch"); 2]
        );
    }
}

/// A stranger who presents to a gateway with the default puzzles.
struct Stranger {
    pair: Pair,
    now: Millis,
}

impl Stranger {
    fn new() -> Self {
        let far = KeyPair::random();
        let puzzles = Some(puzzle::Settings {
            free_rate: 10,
            bits: None,
        });
        let policy = Policy {
            allowed: Some(vec![]),
            shared_keys: vec![],
            admits: true,
            puzzles,
        };
        let initiator = Initiator::new(Credentials::Anonymous(far.public()));
        Self {
            pair: Pair::of(initiator, far, policy),
            now: NOW,
        }
    }

    /// Gets a free verification that takes `cost` and fails, or else the puzzle.
    fn waste(&mut self, cost: Millis) -> Option<puzzle::Puzzle> {
        let (mut message, mut scratch) = (self.pair.first_message(self.now), [0; 999]);
        let Pair {
            initiator,
            responder,
            ..
        } = &mut self.pair;
        match responder.open(&message, self.now, &mut scratch) {
            Ok(Opened::Invitation(it)) => initiator.handle_welcome(&[7; 32], &it, NOW).unwrap(),
            Ok(Opened::Challenge(it)) => return reply::challenge(&it),
            _ => panic!("the hello was dropped"),
        };
        initiator
            .present(b"", 999, &mut message, |_| [0; 32])
            .unwrap();
        let Ok(Opened::Presentation(ticket, ..)) = responder.open(&message, self.now, &mut scratch)
        else {
            panic!("the presentation was dropped");
        };
        self.now += cost;
        responder.decide(ticket, false, self.now);
        None
    }
}

#[test]
fn an_admission_puzzle_costs_twice_the_slowest_verification() {
    for cost in [0, 13, 47, 120, 400] {
        let mut stranger = Stranger::new();
        assert!(stranger.waste(cost).is_none());
        let puzzle = (0..20).find_map(|_| stranger.waste(0)).unwrap();
        let milliseconds = (1 << puzzle.bits) / 20_000;
        let bought = cost.max(50);
        assert!((2 * bought..=4 * bought).contains(&milliseconds), "{cost}");
        assert!(stranger.pair.initiator.affords(&puzzle, NOW));
    }
}

#[test]
fn unpaid_presentations_that_fail_get_a_quarter_of_the_verifier() {
    let (mut stranger, mut wasted) = (Stranger::new(), 0);
    while stranger.now < NOW + 30_000 {
        match stranger.waste(400) {
            None => wasted += 400,
            Some(_) => stranger.now += 400,
        }
    }
    // The bucket starts with 2.5 s, and the last verification may overdraw it.
    assert!((7500..=7500 + 2500 + 400).contains(&wasted), "{wasted}");
}

#[test]
fn padding_hides_sizes_and_refuses_what_does_not_fit() {
    let buckets =
        [0, 256, 257, 513, 10_100, 59_999, 60_001].map(|n| Padding::Buckets.size(n, 60_000));
    assert_eq!(
        buckets.map(|it| it.unwrap_or(0)),
        [256, 256, 512, 1024, 10_240, 60_000, 0]
    );
    for mode in MODES {
        let (mut pair, mut out) = (Pair::connected(mode), Vec::new());
        let mut size = |length, padding| {
            pair.initiator
                .seal(&vec![1; length], padding, 999, NOW, &mut out)
                .map(|_| out.len())
        };
        assert_eq!(size(1, Padding::Fixed(300)), size(300, Padding::Fixed(300)));
        assert_eq!(size(301, Padding::Fixed(300)), Err(SealError::TooLarge));
        assert_eq!(size(600, Padding::Buckets), Ok(999));
    }
}

#[test]
fn key_files_survive_editors_and_name_their_faults() {
    let pair = KeyPair::random();
    let saved = format!("\u{feff}{}\r\n", pair.to_text().trim());
    assert_eq!(saved.parse::<KeyPair>().unwrap().public(), pair.public());
    assert_eq!(pair.public().to_string().parse(), Ok(pair.public()));
    assert_eq!(
        saved.parse::<PublicKey>(),
        Err(BadKey::WrongKind("ccvpn1-public:"))
    );
    assert_eq!(
        pair.public().to_string()[..40].parse::<PublicKey>(),
        Err(BadKey::Damaged)
    );
    assert_eq!(
        format!("ccvpn1-public:{:064}", 0).parse::<PublicKey>(),
        Err(BadKey::Weak)
    );
}

proptest! {
    #![proptest_config(secbed_test_support::seeded(64))]

    #[test]
    fn aes_gcm_writes_and_reads_what_openssl_does(key: [u8; 32], nonce: [u8; 12], ad: Vec<u8>, plain in prop::collection::vec(any::<u8>(), 0..600)) {
        let (mut text, mut tag) = (plain.clone(), [0; 16]);
        cipher::encrypt(&key, &nonce, &ad, &mut text, 0);
        let gcm = openssl::symm::Cipher::aes_256_gcm();
        let theirs = openssl::symm::encrypt_aead(gcm, &key, Some(&nonce), &ad, &plain, &mut tag).unwrap();
        assert_eq!(text, [&theirs[..], &tag].concat());
        assert_eq!(cipher::decrypt(&key, &nonce, &ad, &text, &mut [0; 600]), Some(&plain[..]));
        assert_eq!(cipher::decrypt(&key, &nonce, &[&ad[..], b"x"].concat(), &text, &mut [0; 600]), None);
    }
}
