use secbed_moderation_protocol::{
    Algorithm, Defended, Draft, Hop, Kind, Library, Policy, Post, Refusal, Rules,
};

use super::{ALICE, Answer, BOB, GOVERNMENT, World, submit};
use crate::authority::Means;
use crate::store::Store;

#[test]
fn a_second_device_gets_an_identity_only_in_a_new_epoch() {
    let mut world = World::new(Policy::AcceptAll);
    assert_eq!(world.post(Kind::Message), Answer::Accepted(0));
    let folder = tempfile::tempdir().unwrap();
    let card = Store::init(folder.path(), ALICE.parse().unwrap(), Algorithm::Ibas).unwrap();
    assert!(world.deployment.generator.admit(&card).is_err());

    world
        .deployment
        .generator
        .revoke(&card.identity, Means::Epoch)
        .unwrap();
    world.renew();
    assert_eq!(world.post(Kind::Message), Answer::Refused(Refusal::Revoked));

    world.deployment.generator.admit(&card).unwrap();
    assert!(
        world
            .deployment
            .generator
            .admit(&world.alice.enrolment.public)
            .is_err()
    );
    assert!(world.deployment.enrol(&mut world.alice).is_err());
    world.alice = Store::open(
        folder.path(),
        Library::Blst,
        &[world.bob.anchor().unwrap()],
        &Defended,
    )
    .unwrap();
    world.renew();
    assert_eq!(world.post(Kind::Message), Answer::Accepted(1));
}

#[test]
fn nothing_that_a_lost_device_signs_binds_its_replacement() {
    // The first is the very counter with which the new device begins.
    for counter in [1 << 32, (1 << 62) - 1] {
        let mut world = World::new(Policy::Members);
        let join = Post {
            kind: Kind::Join,
            ..world.unsigned(counter, "")
        };
        assert!(
            world
                .alice
                .keyring
                .publish(&Post {
                    device: 1,
                    ..join.clone()
                })
                .is_err()
        );
        let join = world.alice.keyring.publish(&join).unwrap();
        assert_eq!(world.submit(&join), Answer::Accepted(0));
        let folder = tempfile::tempdir().unwrap();
        world.alice = world.replace(ALICE, folder.path());

        assert_eq!(world.post(Kind::Message), Answer::Accepted(1));
        assert_ne!(world.stored(1).unwrap().post().w(), join.post().w());
        assert_eq!(world.post(Kind::Leave), Answer::Accepted(2));
        assert_eq!(world.post(Kind::Message), Answer::Refused(Refusal::Policy));
    }
}

#[test]
fn a_lost_device_cannot_fill_its_replacements_share_of_the_store() {
    let mut world = World::new(Policy::Hold);
    assert_eq!(world.post(Kind::Message), Answer::Held);
    let numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 1024)";
    let fill = format!(
        "{numbers} INSERT INTO windows SELECT i, publisher, bits FROM n, windows;
         {numbers} INSERT INTO parked SELECT NULL, i, i, grp, stream, publisher, arrived, held, wire FROM n, parked"
    );
    world.government.db.execute_batch(&fill).unwrap();
    assert_eq!(world.post(Kind::Message), Answer::Refused(Refusal::Full));

    let folder = tempfile::tempdir().unwrap();
    world.alice = world.replace(ALICE, folder.path());
    assert_eq!(world.post(Kind::Message), Answer::Held);
}

#[test]
fn a_moderators_new_device_starts_above_every_number_that_the_lost_one_can_prove() {
    let mut world = World::new(Policy::AcceptAll);
    let (group, ceiling) = (
        world.group.clone(),
        world.government.keyring.numbers(None).end,
    );
    for (past, expected) in [(ceiling, Ok(())), (ceiling + 1, Err(Refusal::Misdirected))] {
        let post = world.published(Draft::default()).remove(0);
        let (thief, reader) = (&mut world.government.keyring, &mut world.bob.keyring);
        let hop = Hop {
            group: group.clone(),
            sequence: past - 1,
            accepted: 0,
            rating: None,
            warrant: None,
        };
        let verified = thief.verify(post).unwrap();
        assert_eq!(
            reader
                .verify(thief.countersign(verified, &hop).unwrap())
                .map(drop),
            expected
        );
        let void = thief.endorse(&group, 0..past, &[], None).unwrap();
        assert_eq!(reader.verify_endorsement(void, &group).map(drop), expected);
    }

    let folder = tempfile::tempdir().unwrap();
    world.government = world.replace(GOVERNMENT, folder.path());
    world
        .government
        .open_group(&group, &Rules::default())
        .unwrap();
    assert_eq!(world.post(Kind::Message), Answer::Accepted(ceiling));
    assert_eq!(world.bob.keyring.first_number(&group), ceiling);
}

#[test]
fn a_delegates_new_device_starts_above_the_lost_ones_numbers_and_voids_them() {
    let mut world = World::new(Policy::AcceptAll);
    let group = world.group.clone();
    assert_eq!(world.post(Kind::Message), Answer::Accepted(0));
    world.delegate_to_bob(&group);
    let warrant = world.bob.group(&group).unwrap().unwrap().warrant;
    let ceiling = world.bob.keyring.numbers(warrant.as_ref()).end;

    let folder = tempfile::tempdir().unwrap();
    world.bob = world.replace(BOB, folder.path());
    world.delegate_to_bob(&group);
    let post = world.published(Draft::default()).remove(0);
    assert_eq!(
        submit(&mut world.bob, &group, &post),
        Answer::Accepted(ceiling)
    );
    let state = world.bob.group(&group).unwrap().unwrap();
    for (numbers, void) in [(0..1, false), (1..ceiling, true)] {
        let endorsement = world.bob.endorse(&state, numbers.start).unwrap().unwrap();
        assert_eq!(
            (endorsement.numbers(), endorsement.is_void()),
            (numbers, void)
        );
        assert!(
            world
                .alice
                .keyring
                .verify_endorsement(endorsement, &group)
                .is_ok()
        );
    }
}

#[test]
fn an_old_packet_stands_only_if_a_current_key_names_it() {
    let mut world = World::new(Policy::AcceptAll);
    let group = world.group.clone();
    assert_eq!(world.post(Kind::Message), Answer::Accepted(0));
    let genuine = world.stored(0).unwrap();
    let post = world.published(Draft::default()).remove(0);
    let thief = &mut world.government.keyring;
    let verified = thief.verify(post).unwrap();
    let other = thief.countersign(verified, &genuine.hops()[0]).unwrap();
    let by_old_key = thief
        .endorse(&group, 0..1, std::slice::from_ref(&other), None)
        .unwrap();
    world.deployment.generator.rotate().unwrap();
    world.renew();
    let state = world.government.group(&group).unwrap().unwrap();
    let endorsement = world.government.endorse(&state, 0).unwrap().unwrap();

    let (reader, outdated) = (&mut world.bob.keyring, Err(Refusal::ModeratorRevoked));
    assert_eq!(
        reader.verify_endorsement(by_old_key, &group).map(drop),
        outdated
    );
    let elsewhere = format!("{GOVERNMENT}/other").parse().unwrap();
    assert!(
        reader
            .verify_endorsement(endorsement.clone(), &elsewhere)
            .is_err()
    );
    let endorsed = reader.verify_endorsement(endorsement, &group).unwrap();
    assert_eq!(reader.verify(genuine.clone()).map(drop), outdated);
    let verdicts = |world: &mut World| {
        let packets = vec![genuine.clone(), other.clone()];
        let verdicts = world.bob.keyring.verify_endorsed(packets, Some(&endorsed));
        Vec::from_iter(verdicts.into_iter().map(|verdict| verdict.map(drop)))
    };
    assert_eq!(verdicts(&mut world), [Ok(()), outdated]);

    world.deployment.generator.rotate().unwrap();
    world.renew();
    assert_eq!(verdicts(&mut world), [outdated, outdated]);
}

#[test]
fn a_held_message_outlasts_anothers_revocation() {
    let mut world = World::new(Policy::Hold);
    assert_eq!(world.post(Kind::Message), Answer::Held);
    world
        .deployment
        .generator
        .revoke(&BOB.parse().unwrap(), Means::Epoch)
        .unwrap();
    world.renew();

    assert_eq!(world.government.approve(1).unwrap(), 0);
    let approved = world.stored(0).unwrap();
    assert!(world.alice.keyring.verify(approved).is_ok());
}

#[test]
fn a_listed_identity_gets_no_keys_under_its_old_card_or_a_new_one() {
    let mut world = World::new(Policy::AcceptAll);
    let (old, generator) = (
        world.alice.enrolment.public.clone(),
        &mut world.deployment.generator,
    );
    let folder = tempfile::tempdir().unwrap();
    let new = Store::init(folder.path(), old.identity.clone(), Algorithm::Ibas).unwrap();
    generator.revoke(&old.identity, Means::List).unwrap();
    generator.rotate().unwrap();
    generator.admit(&old).unwrap();
    assert!(generator.admit(&new).is_err());
    let refusal = world.deployment.enrol(&mut world.alice).unwrap_err();
    assert_eq!(refusal.to_string(), Refusal::Revoked.to_string());
}
