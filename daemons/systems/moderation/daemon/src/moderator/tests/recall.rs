use secbed_moderation_protocol::{
    Algorithm, AuthorityRequest, Defended, Draft, KEPT_PACKETS, Kind, Packet, Policy, Receipt,
    Refusal, Rules, Term,
};
use secbed_ndn::Interest;

use super::{ALICE, Answer, BOB, GOVERNMENT, World, submit};
use crate::authority::Means;
use crate::db::Queries;

const RESUMES: u64 = 2_000_000_000;

impl World {
    /// Alice's post through the delegate, and the packet that it signed.
    fn relayed(&mut self, kind: Kind) -> (Packet, Packet) {
        let post = self.published(Draft::of_kind(kind)).remove(0);
        let Answer::Accepted(at) = submit(&mut self.bob, &self.group, &post) else {
            panic!("the delegate accepts it")
        };
        (post, self.bob.stored(&self.group, at).unwrap().unwrap())
    }

    /// The authority's answer to a recall that `name` signs.
    fn ask_recall(&mut self, name: &str, resumes: u64) -> Result<(), Refusal> {
        let store = self.deployment.reopen(name).unwrap();
        let anchor = store.anchor().unwrap();
        let request = store
            .enrolment
            .recall(&anchor, &self.group, resumes)
            .unwrap();
        let interest = Interest::new(AuthorityRequest::Recall.name(&anchor.authority));
        let answer =
            (self.deployment.generator).answer(&interest.with_parameters(&request), &Defended);
        match Receipt::decode(answer.unwrap().unwrap().content()).unwrap() {
            Receipt::Refused(refusal) => Err(refusal),
            _ => Ok(()),
        }
    }

    fn publish_recall(&mut self) {
        let (_, numbers) = self.government.delegation(&self.group).unwrap();
        self.ask_recall(GOVERNMENT, numbers.end).unwrap();
        self.renew();
    }

    fn returned(&self, at: u64) -> Option<Receipt> {
        let state = self.bob.group(&self.group).unwrap().unwrap();
        self.bob.give_back(&state, at).unwrap()
    }

    fn adopt(&mut self, packet: &Packet) {
        let verified = self
            .government
            .keyring
            .verify_again(vec![packet.clone()])
            .remove(0);
        self.government
            .adopt(&self.group, &[verified.unwrap()])
            .unwrap();
    }

    /// Alice's verdict on `packet`, with the moderator's endorsement of its number.
    fn read(&mut self, packet: &Packet) -> Result<(), Refusal> {
        let state = self.government.group(&self.group).unwrap().unwrap();
        let endorsement = self.government.endorse(&state, packet.hops()[0].sequence);
        let reader = &mut self.alice.keyring;
        let endorsed = reader.verify_endorsement(endorsement.unwrap().unwrap(), &self.group)?;
        let mut verdicts = reader.verify_endorsed(vec![packet.clone()], Some(&endorsed));
        verdicts.remove(0).map(drop)
    }
}

/// One message of the moderator's, and then the group is Bob's.
fn delegated(policy: Policy) -> World {
    let mut world = World::new(policy);
    let group = world.group.clone();
    let own = world
        .government
        .publish(&group, &[Draft::default()])
        .unwrap();
    assert_eq!(world.submit(&own[0]), Answer::Accepted(0));
    world.delegate_to_bob(&group);
    world
}

#[test]
fn a_recall_keeps_the_delegates_messages_members_and_counters() {
    let mut world = delegated(Policy::Members);
    let group = world.group.clone();
    let ((_, join), (post, message)) = (world.relayed(Kind::Join), world.relayed(Kind::Message));
    assert!(world.returned(1).is_none());
    assert!(world.government.resume(&group, false).is_err());
    world.publish_recall();

    let late = world.published(Draft::default()).remove(0);
    assert_eq!(
        submit(&mut world.bob, &group, &late),
        Answer::Refused(Refusal::NoGroup)
    );
    assert!(
        world
            .government
            .hand_over(&group, &BOB.parse().unwrap(), Term::until(u64::MAX))
            .is_err()
    );
    let state = world.government.group(&group).unwrap().unwrap();
    assert!(world.government.endorse(&state, 0).unwrap().is_none());
    assert!(matches!(world.returned(2), Some(Receipt::Packet(it)) if it.data() == message.data()));
    assert!(
        matches!(world.returned(3), Some(Receipt::Endorsement(it)) if it.numbers() == (3..RESUMES))
    );
    assert!(world.returned(RESUMES).is_none());
    for packet in [&join, &message, &message] {
        world.adopt(packet);
    }
    assert_eq!(world.government.resume(&group, false).unwrap(), 2);

    assert_eq!(
        world.alice.keyring.verify(message.clone()).err(),
        Some(Refusal::ModeratorRevoked)
    );
    assert_eq!(world.read(&message), Ok(()));
    assert_eq!(world.submit(&post), Answer::Accepted(2));
    assert_eq!(world.submit(&late), Answer::Accepted(RESUMES));
    assert!(world.stored(0).is_some());
    assert!(world.government.delegation(&group).is_err());
}

#[test]
fn what_was_discarded_stays_out_when_the_same_delegate_returns() {
    let mut world = delegated(Policy::AcceptAll);
    let group = world.group.clone();
    let (_, message) = world.relayed(Kind::Join);
    let old = world.bob.warrant(&group).unwrap().unwrap();
    world.publish_recall();
    world.adopt(&message);
    assert_eq!(world.government.resume(&group, true).unwrap(), 0);
    assert_eq!(world.read(&message), Err(Refusal::ModeratorRevoked));
    assert_eq!(world.bob.take_over(&old).unwrap(), Err(Refusal::Warrant));

    world.delegate_to_bob(&group);
    assert!(world.bob.stored(&group, 0).unwrap().is_some());
    assert!(world.bob.stored(&group, 1).unwrap().is_none());
    let (_, new) = world.relayed(Kind::Message);
    assert_eq!(new.hops()[0].sequence, RESUMES);
    assert!(world.alice.keyring.verify(new).is_ok());
}

#[test]
fn the_log_from_before_a_recall_goes_once_the_group_has_outgrown_it() {
    let mut world = delegated(Policy::AcceptAll);
    world.publish_recall();
    world.government.resume(&world.group, true).unwrap();
    let next = RESUMES + KEPT_PACKETS - 2;
    world
        .government
        .db
        .run("UPDATE groups SET next = ?", [next])
        .unwrap();
    for is_kept in [true, false] {
        world.post(Kind::Message);
        assert_eq!(world.stored(0).is_some(), is_kept);
    }
}

#[test]
fn only_a_moderator_in_good_standing_adds_a_recall_to_the_list_and_only_so_often() {
    let mut world = World::under(Algorithm::Ed25519, Policy::AcceptAll);
    let ceiling = world.government.keyring.numbers(None).end;
    assert_eq!(world.ask_recall(BOB, 5), Err(Refusal::NotAdmitted));
    assert_eq!(world.ask_recall(GOVERNMENT, ceiling), Err(Refusal::Full));
    for resumes in [5, 5, 4] {
        assert_eq!(world.ask_recall(GOVERNMENT, resumes), Ok(()));
    }
    world.renew();
    let (trust, authority) = (
        world.bob.keyring.trust(),
        world.bob.anchor().unwrap().authority,
    );
    assert_eq!(
        (trust.resumes(&world.group), trust.next_bulletin(&authority)),
        (5, 1)
    );

    let fill = format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 1022) \
         INSERT INTO recalls SELECT '{GOVERNMENT}', i, 1, 0 FROM n"
    );
    world
        .deployment
        .authority_db()
        .execute_batch(&fill)
        .unwrap();
    assert_eq!(world.ask_recall(GOVERNMENT, 6), Ok(()));
    assert_eq!(world.ask_recall(GOVERNMENT, 7), Err(Refusal::Full));
    world
        .deployment
        .generator
        .revoke(&GOVERNMENT.parse().unwrap(), Means::List)
        .unwrap();
    assert_eq!(world.ask_recall(GOVERNMENT, 6), Err(Refusal::Revoked));
}

#[test]
fn a_rating_is_signed_into_later_messages_and_goes_to_the_delegate() {
    let mut world = World::new(Policy::AcceptAll);
    let (group, alice) = (world.group.clone(), ALICE.parse().unwrap());
    for (at, rating) in (0..).zip([None, "80".parse().ok(), None, "0".parse().ok()]) {
        world.government.rate(&group, &alice, rating).unwrap();
        assert_eq!(world.post(Kind::Message), Answer::Accepted(at));
        let read = world.bob.keyring.verify(world.stored(at).unwrap()).unwrap();
        assert_eq!(read.packet().hops()[0].rating, rating);
    }
    world.delegate_to_bob(&group);
    assert_eq!(
        world.relayed(Kind::Message).1.hops()[0].rating,
        "0".parse().ok()
    );
    assert!(world.government.rate(&group, &alice, None).is_err());
    assert!(world.bob.rate(&group, &alice, None).is_err());
    let rules = Rules {
        policy: Policy::Hold,
        allowed: Vec::new(),
    };
    assert!(world.government.open_group(&group, &rules).is_err());
}
