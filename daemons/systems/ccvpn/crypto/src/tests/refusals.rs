//! The edges of what a responder accepts: in kind, in time, and after a change of policy.

use super::{NOW, Pair, Stranger};
use crate::admission::CANDIDATE_LIFETIME;
use crate::initiator::SEALED_OVERHEAD;
use crate::replay::ReplayCache;
use crate::session::SESSION_LIFETIME;
use crate::{HANDSHAKE_SIZE, MAX_CLOCK_SKEW, Opened, Rejection, Verdict, request_kind};

#[test]
fn a_request_of_a_wrong_size_or_kind_costs_no_public_key_operation() {
    use request_kind::{ANONYMOUS_HANDSHAKE, HANDSHAKE, SEALED};
    let (closed, admitting) = (Pair::new("handshake", |_| ()), Stranger::new().pair);
    for (pair, kind, size, rejection) in [
        (&closed, HANDSHAKE, HANDSHAKE_SIZE - 1, Rejection::Malformed),
        (&closed, SEALED, SEALED_OVERHEAD - 1, Rejection::Malformed),
        (
            &closed,
            ANONYMOUS_HANDSHAKE,
            HANDSHAKE_SIZE,
            Rejection::NotAdmitting,
        ),
        (&admitting, SEALED, SEALED_OVERHEAD, Rejection::SealedBox),
    ] {
        assert_eq!(pair.verdict(&vec![kind; size]), Err(rejection));
        assert_eq!(pair.responder.take_public_key_operations(), 0);
    }
}

#[test]
fn a_request_is_remembered_while_its_time_is_valid_and_is_stale_once_forgotten() {
    let (mut cache, time, step) = (
        ReplayCache::default(),
        NOW + MAX_CLOCK_SKEW,
        2 * MAX_CLOCK_SKEW,
    );
    assert_eq!(
        (cache.insert(&[0; 32], NOW), cache.check_time(time, NOW)),
        (Ok(()), Ok(()))
    );
    for now in [NOW + step, NOW + step + 1, NOW + 2 * step + 1] {
        assert_eq!(cache.insert(&[0; 32], now), Err(Rejection::Replayed));
    }
    assert_eq!(cache.insert(&[0; 32], NOW + 2 * step + 2), Ok(()));
    // Even if the clock is then set back.
    assert_eq!(cache.check_time(time, NOW), Err(Rejection::Stale(30_000)));
}

#[test]
fn a_session_lasts_exactly_its_lifetime() {
    let pair = Pair::connected("shared");
    let left = [0, 1].map(|late| pair.responder.expire(NOW + SESSION_LIFETIME + late));
    assert_eq!(left, [1, 0]);
}

#[test]
fn a_new_policy_ends_the_sessions_of_keys_that_it_leaves_out() {
    for mode in ["shared", "handshake"] {
        let mut pair = Pair::connected(mode);
        for left in [1, 0] {
            (pair.responder).reconfigure(pair.far.clone(), &pair.policy, true);
            assert_eq!(pair.responder.expire(NOW), left);
            (pair.policy.allowed, pair.policy.shared_keys) = (Some(vec![]), vec![]);
        }
    }
}

#[test]
fn a_stranger_is_admitted_only_by_a_timely_verdict_under_terms_that_still_hold() {
    for (holds, delay, terms_hold, is_admitted) in [
        (true, CANDIDATE_LIFETIME, true, true),
        (false, 0, true, false),
        (true, CANDIDATE_LIFETIME + 1, true, false),
        (true, 0, false, false),
    ] {
        let (mut pair, mut scratch) = (Stranger::new().pair, [0; 999]);
        let mut message = pair.first_message(NOW);
        let Ok(Opened::Invitation(it)) = pair.responder.open(&message, NOW, &mut scratch) else {
            panic!("no invitation");
        };
        pair.initiator.handle_welcome(&[7; 32], &it, NOW).unwrap();
        (pair.initiator.present(b"", 999, &mut message, |_| [0; 32])).unwrap();
        let Ok(Opened::Presentation(ticket, key, _)) =
            pair.responder.open(&message, NOW, &mut scratch)
        else {
            panic!("the presentation was dropped");
        };
        (pair.responder).reconfigure(pair.far.clone(), &pair.policy, terms_hold);
        pair.responder.decide(ticket, holds, NOW + delay);
        let verdict = pair.responder.verdict(ticket, &key);
        assert_eq!(matches!(verdict, Verdict::Admitted(_)), is_admitted);
        assert_eq!(pair.responder.expire(NOW), usize::from(is_admitted));
    }
}
