mod delegation;
mod lost_devices;
mod recall;

use std::path::Path;

use secbed_moderation_protocol::{
    Algorithm, AuthorityRequest, Defended, Draft, Group, HandoverPart, Kind, Library, Packet,
    Policy, Post, Receipt, Refusal, Rules, SEGMENT_SIZE, Term, Window,
};

use crate::authority::Means;
use crate::deployment::Deployment;
use crate::store::Store;

const ALICE: &str = "/wonderland/Alice";
const BOB: &str = "/wonderland/Bob";
const GOVERNMENT: &str = "/moderators/Government";

/// What a receipt says, in a form that can be compared.
#[derive(Debug, PartialEq)]
enum Answer {
    Accepted(u64),
    Waiting,
    Held,
    Refused(Refusal),
}

struct World {
    deployment: Deployment,
    group: Group,
    alice: Store,
    bob: Store,
    government: Store,
}

impl World {
    fn new(policy: Policy) -> Self {
        Self::under(Algorithm::Ibas, policy)
    }

    fn under(scheme: Algorithm, policy: Policy) -> Self {
        let mut deployment = Deployment::new(scheme).unwrap();
        let [alice, bob, mut government] = deployment.peers([ALICE, BOB, GOVERNMENT]).unwrap();
        let group = format!("{GOVERNMENT}/safety").parse().unwrap();
        let allowed = vec![BOB.parse().unwrap()];
        government
            .open_group(&group, &Rules { policy, allowed })
            .unwrap();
        Self {
            deployment,
            group,
            alice,
            bob,
            government,
        }
    }

    /// A post of Alice's under a counter of her choice.
    fn signed(&self, counter: u64, body: &'static str) -> Packet {
        self.alice
            .keyring
            .publish(&self.unsigned(counter, body))
            .unwrap()
    }

    fn unsigned(&self, counter: u64, body: &'static str) -> Post {
        let alice = self.alice.keyring.id();
        Draft::new(body)
            .unwrap()
            .posts(alice, &self.group, counter, 0)
            .remove(0)
    }

    fn published(&mut self, draft: Draft) -> Vec<Packet> {
        self.alice.publish(&self.group, &[draft]).unwrap()
    }

    fn post(&mut self, kind: Kind) -> Answer {
        let packet = self.published(Draft::of_kind(kind)).remove(0);
        self.submit(&packet)
    }

    fn submit(&mut self, packet: &Packet) -> Answer {
        submit(&mut self.government, &self.group, packet)
    }

    fn stored(&self, sequence: u64) -> Option<Packet> {
        self.government.stored(&self.group, sequence).unwrap()
    }

    fn bulletin_for_government(&mut self) {
        catch_up(&mut self.deployment, &mut self.government);
    }

    /// Gives every peer the whole list, and new keys unless they are withheld.
    fn renew(&mut self) {
        for store in [&mut self.alice, &mut self.bob, &mut self.government] {
            catch_up(&mut self.deployment, store);
            let _ = self.deployment.enrol(store);
        }
    }

    /// The lost-device procedure. The new device lives in `folder`.
    fn replace(&mut self, name: &str, folder: &Path) -> Store {
        let card = Store::init(folder, name.parse().unwrap(), Algorithm::Ibas).unwrap();
        self.deployment
            .generator
            .revoke(&card.identity, Means::Epoch)
            .unwrap();
        self.deployment.generator.admit(&card).unwrap();
        self.renew();
        let mut store = Store::open(
            folder,
            Library::Blst,
            &[self.bob.anchor().unwrap()],
            &Defended,
        )
        .unwrap();
        catch_up(&mut self.deployment, &mut store);
        self.deployment.enrol(&mut store).unwrap();
        store
    }

    fn delegate_to_bob(&mut self, group: &Group) {
        let bob = BOB.parse().unwrap();
        let (warrant, records) = self
            .government
            .hand_over(group, &bob, Term::until(u64::MAX))
            .unwrap();
        for part in HandoverPart::cut(group, &records) {
            let part = self.government.keyring.sign_part(part).unwrap();
            self.bob.keep_part(&part).unwrap().unwrap();
        }
        self.bob.take_over(&warrant).unwrap().unwrap();
    }
}

fn catch_up(deployment: &mut Deployment, store: &mut Store) {
    let authority = store.anchor().unwrap().authority;
    let next = |store: &Store| store.keyring.trust().next_bulletin(&authority);
    while let Ok(entry) = deployment.fetch(AuthorityRequest::Bulletin(next(store)).name(&authority))
    {
        store.apply_bulletin(&entry).unwrap().unwrap();
    }
}

fn submit(moderator: &mut Store, group: &Group, packet: &Packet) -> Answer {
    match moderator
        .moderate(vec![(group.clone(), packet.clone())])
        .unwrap()
        .remove(0)
    {
        Receipt::Packet(packet) => Answer::Accepted(packet.hop_into(group).unwrap().sequence),
        Receipt::Nothing => Answer::Waiting,
        Receipt::Held => Answer::Held,
        Receipt::Endorsement(_) => panic!("only readers get endorsements"),
        Receipt::Refused(refusal) => Answer::Refused(refusal),
    }
}

#[test]
fn a_repeated_w_gets_the_stored_packet_in_one_batch_and_after_a_restart() {
    let mut world = World::new(Policy::AcceptAll);
    let batch = ["one", "two"].map(|body| (world.group.clone(), world.signed(7, body)));
    let mut receipts = world.government.moderate(batch.into()).unwrap();
    world.government = world.deployment.reopen(GOVERNMENT).unwrap();
    let batch = vec![(world.group.clone(), world.signed(7, "three"))];
    receipts.extend(world.government.moderate(batch).unwrap());

    let stored = world.stored(0).unwrap();
    assert_eq!(stored.post().body, "one");
    assert!(
        receipts
            .iter()
            .all(|r| matches!(r, Receipt::Packet(p) if p.data() == stored.data()))
    );
    assert!(world.stored(1).is_none());
}

#[test]
fn a_counter_behind_the_window_is_refused_and_one_inside_it_is_not() {
    let mut world = World::new(Policy::AcceptAll);
    assert_eq!(
        world.submit(&world.signed(Window::LEN + 5, "")),
        Answer::Accepted(0)
    );
    assert_eq!(
        world.submit(&world.signed(5, "")),
        Answer::Refused(Refusal::Stale)
    );
    assert_eq!(world.submit(&world.signed(6, "")), Answer::Accepted(1));
}

#[test]
fn nobody_can_use_up_anothers_counters() {
    let mut world = World::new(Policy::AcceptAll);
    let forged = world
        .bob
        .keyring
        .publish(&world.unsigned(1 << 40, ""))
        .unwrap();
    let own = Post {
        publisher: BOB.parse().unwrap(),
        ..world.unsigned(1 << 40, "")
    };
    assert_eq!(world.submit(&forged), Answer::Refused(Refusal::Signature));
    assert_eq!(
        world.submit(&world.bob.keyring.publish(&own).unwrap()),
        Answer::Accepted(0)
    );
    assert_eq!(world.post(Kind::Message), Answer::Accepted(1));
}

#[test]
fn a_publishers_counter_goes_on_after_a_restart_and_in_a_second_process() {
    let mut world = World::new(Policy::AcceptAll);
    let mut second = world.deployment.reopen(ALICE).unwrap();
    let first = world.published(Draft::default()).remove(0);
    let other = second
        .publish(&world.group, &[Draft::default()])
        .unwrap()
        .remove(0);
    let third = world.published(Draft::default()).remove(0);
    assert_eq!(
        [first, other, third].map(|packet| packet.post().counter),
        [0, 1, 2]
    );
}

#[test]
fn one_key_signs_one_w_once_across_its_groups() {
    let mut world = World::new(Policy::AcceptAll);
    let other = format!("{GOVERNMENT}/other").parse().unwrap();
    world
        .government
        .open_group(&other, &Rules::default())
        .unwrap();
    let post = world.signed(0, "");
    assert_eq!(
        submit(&mut world.government, &other, &post),
        Answer::Refused(Refusal::Misdirected)
    );
    assert_eq!(world.submit(&post), Answer::Accepted(0));
    let moderated = world.stored(0).unwrap();
    assert_eq!(
        submit(&mut world.government, &other, &moderated),
        Answer::Refused(Refusal::Policy)
    );
}

#[test]
fn a_moderator_can_post_to_its_own_group() {
    let mut world = World::new(Policy::AllowList);
    let own = world
        .government
        .publish(&world.group, &[Draft::default()])
        .unwrap();
    assert_eq!(world.submit(&own[0]), Answer::Accepted(0));
    assert!(world.bob.keyring.verify(world.stored(0).unwrap()).is_ok());
}

#[test]
fn what_the_allow_list_refused_stays_out_under_a_later_policy() {
    let mut world = World::new(Policy::AllowList);
    let refused = world.signed(0, "");
    let allowed = world
        .bob
        .publish(&world.group, &[Draft::default()])
        .unwrap();
    assert_eq!(world.submit(&refused), Answer::Refused(Refusal::Policy));
    assert_eq!(world.submit(&allowed[0]), Answer::Accepted(0));
    world
        .government
        .open_group(&world.group, &Rules::default())
        .unwrap();
    assert_eq!(world.submit(&refused), Answer::Refused(Refusal::Repeated));
}

#[test]
fn members_post_between_joining_and_leaving_whichever_arrives_first() {
    let mut world = World::new(Policy::Members);
    assert_eq!(world.post(Kind::Message), Answer::Refused(Refusal::Policy));
    assert_eq!(world.post(Kind::Join), Answer::Accepted(0));
    assert_eq!(world.post(Kind::Message), Answer::Accepted(1));
    let delayed_join = world.published(Draft::of_kind(Kind::Join)).remove(0);
    assert_eq!(world.post(Kind::Leave), Answer::Accepted(2));
    assert_eq!(world.submit(&delayed_join), Answer::Accepted(3));
    assert_eq!(world.post(Kind::Message), Answer::Refused(Refusal::Policy));
}

#[test]
fn a_held_message_is_signed_once_and_a_rejected_one_never() {
    for scheme in [Algorithm::Ibas, Algorithm::Ed25519] {
        let mut world = World::under(scheme, Policy::Hold);
        let [good, bad] = [world.signed(0, "good"), world.signed(1, "bad")];
        for packet in [&good, &bad, &world.signed(0, "swapped")] {
            assert_eq!(world.submit(packet), Answer::Held);
        }
        assert!(world.stored(0).is_none());
        let mut person = world.deployment.reopen(GOVERNMENT).unwrap();
        let [first, second] = person.held_ids().unwrap()[..] else {
            panic!("two are held")
        };
        person.reject(second).unwrap();
        assert_eq!(person.approve(first).unwrap(), 0);

        assert!(person.approve(first).is_err() && person.approve(second).is_err());
        assert_eq!(world.submit(&good), Answer::Accepted(0));
        assert_eq!(world.submit(&bad), Answer::Refused(Refusal::Repeated));
        assert_eq!(world.stored(0).unwrap().post().body, "good");
        assert!(world.stored(1).is_none());
    }
}

#[test]
fn a_message_whose_publisher_was_revoked_meanwhile_cannot_be_approved() {
    let mut world = World::new(Policy::Hold);
    assert_eq!(world.post(Kind::Message), Answer::Held);
    world
        .deployment
        .generator
        .revoke(world.alice.keyring.id(), Means::List)
        .unwrap();
    world.bulletin_for_government();

    let mut person = world.deployment.reopen(GOVERNMENT).unwrap();
    let held = person.held_ids().unwrap();
    assert!(
        person
            .approve(held[0])
            .unwrap_err()
            .to_string()
            .contains("revoked")
    );
    assert_eq!(person.held_ids().unwrap(), held);
}

#[test]
fn segments_in_any_order_get_consecutive_numbers() {
    let mut world = World::new(Policy::AcceptAll);
    let segments = world.published(Draft::new(vec![0; 3 * SEGMENT_SIZE]).unwrap());
    assert_eq!(world.submit(&segments[2]), Answer::Waiting);
    assert_eq!(world.submit(&segments[0]), Answer::Waiting);
    assert_eq!(world.post(Kind::Message), Answer::Accepted(0));
    assert_eq!(world.submit(&segments[1]), Answer::Accepted(3));
    let indices = [1, 2, 3].map(|sequence| world.stored(sequence).unwrap().post().segment.index);
    assert_eq!(indices, [0, 1, 2]);
}

#[test]
fn one_publisher_cannot_fill_the_store_for_another() {
    let mut world = World::under(Algorithm::Ecdsa(256), Policy::Hold);
    world
        .government
        .open_group(
            &world.group,
            &Rules {
                policy: Policy::Hold,
                allowed: Vec::new(),
            },
        )
        .unwrap();
    let flood = world
        .alice
        .publish(&world.group, &vec![Draft::default(); 1024])
        .unwrap();
    let batch = flood
        .into_iter()
        .map(|packet| (world.group.clone(), packet));
    let receipts = world.government.moderate(batch.collect()).unwrap();
    assert!(
        receipts
            .iter()
            .all(|receipt| matches!(receipt, Receipt::Held))
    );

    let excess = world.published(Draft::default()).remove(0);
    assert_eq!(world.submit(&excess), Answer::Refused(Refusal::Full));
    let others = world
        .bob
        .publish(&world.group, &[Draft::default()])
        .unwrap();
    assert_eq!(world.submit(&others[0]), Answer::Held);
    world.government.reject(1).unwrap();
    assert_eq!(world.submit(&excess), Answer::Held);
}

#[test]
fn a_packet_of_another_group_enters_only_where_its_moderator_is_allowed() {
    let mut world = World::new(Policy::AcceptAll);
    assert_eq!(world.post(Kind::Message), Answer::Accepted(0));
    let moderated = world.stored(0).unwrap();
    let cases = [
        ("public", vec![], Answer::Refused(Refusal::Policy)),
        (
            "family",
            vec![GOVERNMENT.parse().unwrap()],
            Answer::Accepted(0),
        ),
    ];
    for (label, allowed, expected) in cases {
        let (group, policy) = (format!("{BOB}/{label}").parse().unwrap(), Policy::AcceptAll);
        world
            .bob
            .open_group(&group, &Rules { policy, allowed })
            .unwrap();
        assert_eq!(submit(&mut world.bob, &group, &moderated), expected);
    }
}

#[test]
fn a_join_cannot_be_passed_into_another_group() {
    let mut world = World::new(Policy::AcceptAll);
    assert_eq!(world.post(Kind::Join), Answer::Accepted(0));
    let (join, family) = (
        world.stored(0).unwrap(),
        format!("{BOB}/family").parse().unwrap(),
    );
    let rules = Rules {
        allowed: vec![GOVERNMENT.parse().unwrap()],
        ..Rules::default()
    };
    world.bob.open_group(&family, &rules).unwrap();
    assert_eq!(
        submit(&mut world.bob, &family, &join),
        Answer::Refused(Refusal::Misdirected)
    );
}
