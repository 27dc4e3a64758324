use secbed_moderation_protocol::{
    Draft, Group, HandoverPart, Kind, Policy, Refusal, Rules, SEGMENT_SIZE, Term,
};

use super::{ALICE, Answer, BOB, GOVERNMENT, World, submit};

#[test]
fn a_delegate_goes_on_where_the_moderator_stopped_and_only_with_all_its_records() {
    let mut world = World::new(Policy::AcceptAll);
    for segment in world.published(Draft::new(vec![0; 2 * SEGMENT_SIZE]).unwrap()) {
        world.submit(&segment);
    }
    let (group, bob) = (world.group.clone(), BOB.parse().unwrap());
    let (warrant, records) = world
        .government
        .hand_over(&group, &bob, Term::until(u64::MAX))
        .unwrap();
    let (expired, _) = world
        .government
        .hand_over(&group, &bob, Term::until(1))
        .unwrap();
    assert!(
        world
            .government
            .hand_over(&group, &ALICE.parse().unwrap(), Term::until(u64::MAX))
            .is_err()
    );
    assert_eq!(
        world.alice.take_over(&warrant).unwrap(),
        Err(Refusal::Warrant)
    );
    for part in HandoverPart::cut(&group, &records).into_iter().rev() {
        assert_eq!(
            world.bob.take_over(&warrant).unwrap(),
            Err(Refusal::Incomplete)
        );
        let forged = world.alice.keyring.sign_part(part.clone()).unwrap();
        assert_eq!(
            world.bob.keep_part(&forged).unwrap(),
            Err(Refusal::Signature)
        );
        let part = world.government.keyring.sign_part(part).unwrap();
        world.bob.keep_part(&part).unwrap().unwrap();
    }

    let post = world.published(Draft::default()).remove(0);
    assert_eq!(world.submit(&post), Answer::Refused(Refusal::NoGroup));
    world.bob.take_over(&expired).unwrap().unwrap();
    assert_eq!(
        submit(&mut world.bob, &group, &post),
        Answer::Refused(Refusal::NoGroup)
    );
    world.bob.take_over(&warrant).unwrap().unwrap();
    world.bob.take_over(&expired).unwrap().unwrap();
    assert_eq!(submit(&mut world.bob, &group, &post), Answer::Accepted(2));
    for sequence in 0..3 {
        let packet = world.bob.stored(&group, sequence).unwrap().unwrap();
        assert!(world.alice.keyring.verify(packet).is_ok());
    }
}

#[test]
fn a_delegate_knows_the_members_and_what_was_answered() {
    let mut world = World::new(Policy::Members);
    let group = world.group.clone();
    let drafts = [Kind::Message, Kind::Join, Kind::Message, Kind::Message].map(Draft::of_kind);
    let posts = world.alice.publish(&group, &drafts).unwrap();
    assert_eq!(world.submit(&posts[0]), Answer::Refused(Refusal::Policy));
    assert_eq!(world.submit(&posts[1]), Answer::Accepted(0));
    assert_eq!(world.submit(&posts[3]), Answer::Accepted(1));
    world.delegate_to_bob(&group);

    let answers = [0, 3, 2].map(|place| submit(&mut world.bob, &group, &posts[place]));
    let refused = Answer::Refused(Refusal::Repeated);
    assert_eq!(answers, [refused, Answer::Accepted(1), Answer::Accepted(2)]);
}

#[test]
fn no_delegation_opens_a_way_from_one_group_of_a_moderator_into_another() {
    for (policy, chat_is_delegated) in [
        (Policy::Hold, true),
        (Policy::AllowList, false),
        (Policy::Members, true),
    ] {
        let mut world = World::new(Policy::AcceptAll);
        let (chat, alerts): (_, Group) = (
            world.group.clone(),
            format!("{GOVERNMENT}/alerts").parse().unwrap(),
        );
        let relay: Group = format!("{ALICE}/relay").parse().unwrap();
        let allowed = [GOVERNMENT, ALICE].map(|id| id.parse().unwrap()).to_vec();
        let rules = Rules { policy, allowed };
        world.government.open_group(&alerts, &rules).unwrap();
        world.alice.open_group(&relay, &rules).unwrap();
        world.delegate_to_bob(if chat_is_delegated { &chat } else { &alerts });
        let post = world.published(Draft::default()).remove(0);
        let (at_chat, at_alerts) = match chat_is_delegated {
            true => (&mut world.bob, &mut world.government),
            false => (&mut world.government, &mut world.bob),
        };

        assert_eq!(submit(at_chat, &chat, &post), Answer::Accepted(0));
        let direct = at_chat.stored(&chat, 0).unwrap().unwrap();
        assert_eq!(
            submit(&mut world.alice, &relay, &direct),
            Answer::Accepted(0)
        );
        for packet in [direct, world.alice.stored(&relay, 0).unwrap().unwrap()] {
            assert_eq!(
                submit(at_alerts, &alerts, &packet),
                Answer::Refused(Refusal::Policy)
            );
        }
    }
}

#[test]
fn a_delegate_signs_nothing_under_a_warrant_of_a_past_epoch() {
    let mut world = World::new(Policy::AcceptAll);
    let group = world.group.clone();
    world.delegate_to_bob(&group);
    world.deployment.generator.rotate().unwrap();
    world.renew();
    let post = world.published(Draft::default()).remove(0);

    assert_eq!(
        submit(&mut world.bob, &group, &post),
        Answer::Refused(Refusal::NoGroup)
    );
    world.delegate_to_bob(&group);
    assert_eq!(submit(&mut world.bob, &group, &post), Answer::Accepted(0));
}

#[test]
fn a_delegate_takes_no_warrant_that_is_too_long_or_past_its_room() {
    let mut world = World::new(Policy::AcceptAll);
    let warrant = |count: usize, length: usize| {
        let mut rules = Rules {
            allowed: vec!["/a/b".parse().unwrap(); count],
            ..Rules::default()
        };
        rules
            .allowed
            .push(format!("/a/{}", "b".repeat(length)).parse().unwrap());
        let (moderator, bob) = (&world.government.keyring, BOB.parse().unwrap());
        moderator
            .warrant(
                &world.group,
                &bob,
                0,
                Term::until(u64::MAX),
                &rules,
                &[0; 32],
            )
            .unwrap()
    };
    let spare = 2048 - warrant(200, 1).data().wire().len();
    let [longest, longer] = [1, 2].map(|length| warrant(200 + spare / 8, length + spare % 8));
    assert_eq!(world.bob.take_over(&longer).unwrap(), Err(Refusal::Warrant));
    assert_eq!(
        world.bob.take_over(&longest).unwrap(),
        Err(Refusal::Incomplete)
    );
    let fill = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 1024) \
                INSERT INTO groups (grp, rules, next) SELECT i, '', 0 FROM n";
    world.bob.db.execute_batch(fill).unwrap();
    assert_eq!(world.bob.take_over(&longest).unwrap(), Err(Refusal::Full));
}

#[test]
fn a_delegate_stops_at_the_moment_that_its_warrant_ends() {
    let mut world = World::new(Policy::AcceptAll);
    let group = world.group.clone();
    world.delegate_to_bob(&group);
    let state = world.bob.group(&group).unwrap().unwrap();
    assert_eq!(
        [u64::MAX - 1, u64::MAX].map(|now| state.is_active(now)),
        [true, false]
    );
}
