//! What a delegate can and cannot make a reader accept.

use super::{
    ALICE, BOB, GOVERNMENT, SAFETY, generator, group, hop, id, moderate, peer, post, posts, verdict,
};
use crate::{
    Algorithm, Authority, Draft, Enrolment, Hop, KEPT_PACKETS, Keyring, Kind, Order, Packet,
    Policy, Rating, RecallRequest, Refusal, Rules, Term, Verdict, Warrant, first_kept,
};

const DAVE: &str = "/relays/Dave";
const ISSUED: u64 = 1_700_000_000_000;
const EXPIRES: u64 = ISSUED + 1000;
const STRICT: Term = Term {
    expires: EXPIRES,
    strict: true,
};

struct World {
    generator: Authority,
    government: Keyring,
    dave: Keyring,
    alice: Keyring,
}

impl World {
    fn new() -> Self {
        let generator = generator();
        Self {
            government: peer(GOVERNMENT, &generator).with_clock(|| ISSUED),
            dave: peer(DAVE, &generator),
            alice: peer(ALICE, &generator),
            generator,
        }
    }

    fn warrant(&self, first: u64, policy: Policy, allowed: &[&str]) -> Warrant {
        let allowed = allowed.iter().map(|it| id(it)).collect();
        let rules = Rules { policy, allowed };
        (self
            .government
            .warrant(&group(SAFETY), &id(DAVE), first, STRICT, &rules, &[0; 32]))
        .unwrap()
    }

    fn relay(&mut self, packet: Packet, warrant: &Warrant, accepted: u64) -> Packet {
        let hop = Hop {
            accepted,
            warrant: Some(warrant.clone()),
            ..hop(SAFETY, warrant.first())
        };
        moderate(&mut self.dave, packet, &hop)
    }

    fn recall(&self, reader: &mut Keyring, resumes: u64) {
        let number = reader
            .trust()
            .next_bulletin(&self.generator.anchor().authority);
        let entry = self
            .generator
            .bulletin(number, &Order::Recall(group(SAFETY), resumes));
        reader.apply_bulletin(&entry.unwrap()).unwrap();
    }
}

#[test]
fn a_reader_holds_a_delegate_to_the_policy_and_the_times_of_its_warrant() {
    let mut world = World::new();
    for (policy, allowed, accepted, expected) in [
        (Policy::AllowList, ALICE, ISSUED, Ok(())),
        (Policy::AllowList, BOB, ISSUED, Err(Refusal::Warrant)),
        (Policy::Hold, BOB, EXPIRES - 1, Ok(())),
        (Policy::Members, BOB, ISSUED, Ok(())),
        (Policy::AcceptAll, BOB, ISSUED - 1, Err(Refusal::Warrant)),
        (Policy::AcceptAll, BOB, EXPIRES, Err(Refusal::Warrant)),
    ] {
        let warrant = world.warrant(0, policy, &[allowed]);
        let packet = world.relay(post(&world.alice, 0, "OK"), &warrant, accepted);
        assert_eq!(verdict(&mut world.alice, &packet), expected, "{policy}");
    }
}

#[test]
fn each_policy_gives_its_verdict() {
    use Verdict::{Accept, Deny, Hold};
    let mut world = World::new();
    let family = group("/wonderland/Bob/family");
    let own = |kind| posts(&world.alice, 0, &Draft::of_kind(kind)).remove(0);
    let [message, join, leave] = [Kind::Message, Kind::Join, Kind::Leave].map(own);
    let [passed, passed_join] =
        [&message, &join].map(|it| moderate(&mut world.government, it.clone(), &hop(SAFETY, 0)));
    // Under accept-all, members, allow-list and hold.
    for (packet, allowed, is_member, expected) in [
        (&message, DAVE, false, [Accept, Deny, Deny, Hold]),
        (&message, DAVE, true, [Accept, Accept, Deny, Hold]),
        (&message, ALICE, false, [Accept; 4]),
        (&join, DAVE, false, [Accept, Accept, Deny, Hold]),
        (&leave, DAVE, false, [Accept, Deny, Deny, Hold]),
        (&leave, DAVE, true, [Accept; 4]),
        (&passed, ALICE, true, [Deny; 4]),
        (&passed, GOVERNMENT, false, [Accept; 4]),
        (&passed_join, GOVERNMENT, false, [Deny; 4]),
    ] {
        let policies = [
            Policy::AcceptAll,
            Policy::Members,
            Policy::AllowList,
            Policy::Hold,
        ];
        let rules = policies.map(|policy| Rules {
            policy,
            allowed: vec![id(allowed)],
        });
        assert_eq!(
            rules.map(|it| it.verdict(&family, packet, is_member)),
            expected
        );
    }
    let closed = Rules {
        policy: Policy::AllowList,
        allowed: Vec::new(),
    };
    assert_eq!(
        closed.verdict(&group("/wonderland/Alice/own"), &message, false),
        Accept
    );
    assert_eq!(
        closed.verdict(&group("/moderators/Government/alerts"), &passed, false),
        Deny
    );
}

#[test]
fn after_a_warrant_lapses_or_is_recalled_only_a_current_endorsement_proves_its_packets() {
    let mut world = World::new();
    let (safety, ended) = (group(SAFETY), Err(Refusal::ModeratorRevoked));
    let warrant = world.warrant(5, Policy::AcceptAll, &[]);
    let packet = world.relay(post(&world.alice, 0, "OK"), &warrant, ISSUED);
    let packets = || vec![packet.clone()];
    let own = world
        .dave
        .endorse(&safety, 5..6, &packets(), Some(&warrant))
        .unwrap();
    let moderators = world
        .government
        .endorse(&safety, 5..6, &packets(), None)
        .unwrap();
    for lapses in [true, false] {
        let mut bob = peer(BOB, &world.generator).with_clock(|| EXPIRES - 1);
        world.recall(&mut bob, 5);
        assert_eq!(verdict(&mut bob, &packet), Ok(()));
        assert!(!bob.needs_endorsement(&packet));
        let earlier = bob.verify_endorsement(own.clone(), &safety).unwrap();
        match lapses {
            true => bob = bob.with_clock(|| EXPIRES),
            false => world.recall(&mut bob, 6),
        }

        assert_eq!(verdict(&mut bob, &packet), ended);
        assert!(bob.needs_endorsement(&packet));
        assert_eq!(bob.verify_warrant(&warrant).is_ok(), lapses);
        assert_eq!(
            bob.verify_endorsement(own.clone(), &safety).map(drop),
            ended
        );
        assert!(bob.verify_endorsed(packets(), Some(&earlier))[0].is_err());
        let endorsed = bob.verify_endorsement(moderators.clone(), &safety).unwrap();
        assert!(bob.verify_endorsed(packets(), Some(&endorsed))[0].is_ok());
    }
}

#[test]
fn unless_it_is_strict_a_warrants_packets_outlast_it_until_a_recall() {
    let mut world = World::new();
    let (term, rules) = (Term::until(EXPIRES), Rules::default());
    let warrant = (world.government).warrant(&group(SAFETY), &id(DAVE), 0, term, &rules, &[0; 32]);
    let warrant = warrant.unwrap();
    let [timely, late] =
        [ISSUED, EXPIRES].map(|at| world.relay(post(&world.alice, 0, "OK"), &warrant, at));
    let mut bob = peer(BOB, &world.generator).with_clock(|| u64::MAX);
    assert_eq!(verdict(&mut bob, &timely), Ok(()));
    assert_eq!(verdict(&mut bob, &late), Err(Refusal::Warrant));
    world.recall(&mut bob, 1);
    assert_eq!(verdict(&mut bob, &timely), Err(Refusal::ModeratorRevoked));
}

#[test]
fn a_moderator_takes_back_only_what_its_delegate_signed_for_that_number() {
    let mut world = World::new();
    let (safety, dave, other) = (
        group(SAFETY),
        id(DAVE),
        group("/moderators/Government/other"),
    );
    let [open, closed] = [Policy::AcceptAll, Policy::AllowList].map(|it| world.warrant(5, it, &[]));
    let [good, bad] =
        [&open, &closed].map(|it| world.relay(post(&world.alice, 0, "OK"), it, ISSUED));
    let forged = Packet::new(
        good.data()
            .unsigned()
            .with_signature(bad.data().signature())
            .unwrap(),
    )
    .unwrap();
    let moderator = &mut world.government;
    for (packet, from, at, expected) in [
        (&good, DAVE, 5, Ok(true)),
        (&bad, DAVE, 5, Ok(false)),
        (&good, DAVE, 6, Err(Refusal::Misdirected)),
        (&good, BOB, 5, Err(Refusal::Misdirected)),
        (&forged, DAVE, 5, Err(Refusal::Signature)),
    ] {
        let verdict = moderator.verify_returned(packet.clone(), &safety, &id(from), at);
        assert_eq!(verdict.map(|it| it.is_some()), expected);
    }
    let gap =
        |by: &Keyring, of, packets: &[Packet]| by.endorse(of, 5..6, packets, Some(&open)).unwrap();
    let genuine = gap(&world.dave, &safety, &[]);
    for (gap, from, at, expected) in [
        (&genuine, DAVE, 5, Ok(6)),
        (&genuine, DAVE, 4, Err(Refusal::Misdirected)),
        (&genuine, BOB, 5, Err(Refusal::Misdirected)),
        (
            &gap(&world.dave, &other, &[]),
            DAVE,
            5,
            Err(Refusal::Misdirected),
        ),
        (
            &gap(&world.dave, &safety, &[good]),
            DAVE,
            5,
            Err(Refusal::Misdirected),
        ),
        (
            &gap(&world.alice, &safety, &[]),
            DAVE,
            5,
            Err(Refusal::Signature),
        ),
    ] {
        assert_eq!(moderator.verify_gap(gap, &safety, &id(from), at), expected);
    }
    let entry = world
        .generator
        .bulletin(0, &Order::Revoke(dave.clone()))
        .unwrap();
    moderator.apply_bulletin(&entry).unwrap();
    assert_eq!(
        moderator.verify_gap(&genuine, &safety, &dave, 5),
        Err(Refusal::Revoked)
    );
}

#[test]
fn a_recall_binds_its_moderator_authority_group_and_number() {
    let (generator, other) = (generator(), generator());
    let [government, dave] =
        [GOVERNMENT, DAVE].map(|it| Enrolment::generate(id(it), Algorithm::Ibas).unwrap());
    let request = |by: &Enrolment| {
        RecallRequest::decode(&by.recall(generator.anchor(), &group(SAFETY), 7).unwrap()).unwrap()
    };
    let (mut later, mut elsewhere) = (request(&government), request(&government));
    (later.resumes, elsewhere.group) = (8, group("/moderators/Government/other"));
    assert_eq!(
        request(&government).check(generator.anchor(), &government.public, 0),
        Ok(())
    );
    for (request, authority, card) in [
        (request(&dave), &generator, &dave),
        (request(&dave), &generator, &government),
        (request(&government), &other, &government),
        (later, &generator, &government),
        (elsewhere, &generator, &government),
    ] {
        assert_eq!(
            request.check(authority.anchor(), &card.public, 0),
            Err(Refusal::NotAdmitted)
        );
    }
}

#[test]
fn the_jump_after_a_recall_passes_the_delegates_numbers_and_pushes_no_packet_out() {
    let mut world = World::new();
    super::enrol(&mut world.dave, &world.generator, 3);
    let entry = world
        .generator
        .bulletin(0, &Order::Renewal(3, None))
        .unwrap();
    world.government.apply_bulletin(&entry).unwrap();
    let resumes = world.government.number_after(&id(DAVE), 10);
    let warrant = world.warrant(10, Policy::AcceptAll, &[]);
    assert_eq!(
        (world.dave.numbers(Some(&warrant)).end, resumes),
        (4_000_000_010, 5_000_000_000)
    );
    let again = world.warrant(resumes + 2, Policy::AcceptAll, &[]);
    for warrant in [None, Some(&again)] {
        assert_eq!(first_kept(0, resumes + KEPT_PACKETS - 1, warrant), 0);
        assert_eq!(first_kept(0, resumes + KEPT_PACKETS, warrant), resumes);
    }
}

#[test]
fn a_rating_is_from_0_to_100() {
    let ratings = ["0", "100", "101", "256", "-1", "high"].map(|it| it.parse::<Rating>().is_ok());
    assert_eq!(ratings, [true, true, false, false, false, false]);
}

#[test]
fn a_recall_stays_below_the_numbers_of_the_moderators_next_device() {
    let (generator, ceiling) = (generator(), 100_000_000_000_000);
    let government = Enrolment::generate(id(GOVERNMENT), Algorithm::Ibas).unwrap();
    for (resumes, expected) in [(ceiling - 1, Ok(())), (ceiling, Err(Refusal::Full))] {
        let request = government
            .recall(generator.anchor(), &group(SAFETY), resumes)
            .unwrap();
        let request = RecallRequest::decode(&request).unwrap();
        assert_eq!(
            request.check(generator.anchor(), &government.public, 0),
            expected
        );
    }
}
