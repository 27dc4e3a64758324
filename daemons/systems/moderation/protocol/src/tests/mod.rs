mod insiders;
mod notices;

use std::collections::BTreeSet;

use proptest::prelude::{Just, ProptestConfig, any};
use proptest::test_runner::RngSeed;
use proptest::{collection, prop_assert, prop_assert_eq, prop_oneof, proptest};
use secbed_ndn::{Bytes, Data, Name, UnsignedData};

use crate::scheme::KEY_EPOCH;
use crate::{
    Algorithm, Assembler, Authority, Defences, Defended, Draft, Enrolment, Epoch, Error, Group,
    Hop, Id, KEPT_PACKETS, KeyRequest, Keyring, Library, MAX_MESSAGE_SIZE, Order, Packet,
    PrivateKey, Receipt, Refusal, Request, Rules, SEGMENT_SIZE, Term, Trust, Warrant, Window,
    first_kept,
};

pub(crate) const ALICE: &str = "/wonderland/Alice";
const BOB: &str = "/wonderland/Bob";
pub(crate) const GOVERNMENT: &str = "/moderators/Government";
pub(crate) const SAFETY: &str = "/moderators/Government/safetyConfirmation";

fn id(text: &str) -> Id {
    text.parse().unwrap()
}

fn group(text: &str) -> Group {
    text.parse().unwrap()
}

fn authority(name: &str, prefix: &str, scheme: Algorithm) -> Authority {
    Authority::generate(id(name), prefix.parse().unwrap(), scheme).unwrap()
}

pub(crate) fn generator() -> Authority {
    authority("/authorities/Main", "/", Algorithm::Ibas)
}

fn verifier(name: &str, trusted: &[&Authority], library: Library) -> Keyring {
    let trust = Trust::new(trusted.iter().map(|a| a.anchor().clone()).collect()).unwrap();
    Keyring::new(id(name), trusted[0].anchor().scheme, trust, library).unwrap()
}

fn enrol(keyring: &mut Keyring, generator: &Authority, epoch: Epoch) {
    let enrolment = Enrolment::generate(keyring.id().clone(), Algorithm::Ibas).unwrap();
    let (request, pending) = enrolment.request(generator.anchor(), keyring.id()).unwrap();
    let answer = generator.extract(&KeyRequest::decode(&request).unwrap(), epoch);
    let (epoch, keys) = pending.open(&answer.unwrap()).unwrap();
    keyring.install(epoch, &keys).unwrap();
}

pub(crate) fn peer(name: &str, generator: &Authority) -> Keyring {
    let mut keyring = verifier(name, &[generator], Library::Blst);
    enrol(&mut keyring, generator, 0);
    keyring
}

pub(crate) fn posts(publisher: &Keyring, counter: u64, draft: &Draft) -> Vec<Packet> {
    let posts = draft.posts(publisher.id(), &group(SAFETY), counter, 1_700_000_000_000);
    posts
        .iter()
        .map(|post| publisher.publish(post).unwrap())
        .collect()
}

pub(crate) fn post(publisher: &Keyring, counter: u64, body: &'static str) -> Packet {
    posts(publisher, counter, &Draft::new(body).unwrap()).remove(0)
}

pub(crate) fn hop(name: &str, sequence: u64) -> Hop {
    Hop {
        group: group(name),
        sequence,
        accepted: 1_700_000_000_100,
        rating: None,
        warrant: None,
    }
}

pub(crate) fn moderate(moderator: &mut Keyring, packet: Packet, hop: &Hop) -> Packet {
    let verified = moderator.verify(packet).unwrap();
    moderator.countersign(verified, hop).unwrap()
}

/// Goes through the wire form, as a subscriber does.
fn verdict(keyring: &mut Keyring, packet: &Packet) -> Result<(), Refusal> {
    keyring
        .verify(Packet::decode(packet.data().wire().clone())?)
        .map(drop)
}

#[test]
fn the_subscriber_rebuilds_the_publishers_packet_from_the_moderators() {
    let generator = generator();
    let original = post(&peer(ALICE, &generator), 2, "I'm OK");
    let moderated = moderate(
        &mut peer(GOVERNMENT, &generator),
        original.clone(),
        &hop(SAFETY, 9),
    );

    assert_eq!(
        original.data().name().to_string(),
        "/wonderland/Alice/safetyConfirmation/moderators/Government/seq=2"
    );
    assert_eq!(
        moderated.data().name().to_string(),
        "/moderators/Government/safetyConfirmation/seq=9/wonderland/Alice/seq=2"
    );
    assert_eq!(
        moderated.statement.layers[0].message,
        original.data().signed_portion()
    );
    assert_eq!(
        verdict(&mut verifier(BOB, &[&generator], Library::Blst), &moderated),
        Ok(())
    );
}

#[test]
fn no_byte_of_a_moderated_packet_can_change() {
    let generator = generator();
    let mut government = peer(GOVERNMENT, &generator);
    let moderated = moderate(
        &mut government,
        post(&peer(ALICE, &generator), 2, "OK"),
        &hop(SAFETY, 9),
    );
    for place in 0..moderated.data().wire().len() {
        let mut wire = moderated.data().wire().to_vec();
        wire[place] ^= 1;
        let verdict = Packet::decode(wire.into()).and_then(|packet| government.verify(packet));
        assert!(verdict.is_err(), "byte {place}");
    }
}

#[test]
fn a_chain_keeps_one_signature_up_to_its_limit() {
    let generator = generator();
    let mut packet = post(&peer(ALICE, &generator), 0, "OK");
    packet = moderate(&mut peer(GOVERNMENT, &generator), packet, &hop(SAFETY, 0));

    let refusal = (1..).find_map(|number| {
        let name = format!("/org/{number}");
        let mut moderator = peer(&name, &generator);
        let verified = moderator.verify(packet.clone()).unwrap();
        let outcome = moderator.countersign(verified, &hop(&format!("{name}/group"), number));
        outcome.map(|longer| packet = longer).err()
    });
    assert!(matches!(refusal, Some(Error::Refused(Refusal::TooLong))));
    assert_eq!(packet.hops().len(), 64);
    assert_eq!(packet.data().signature().len(), 144);
    assert_eq!(verdict(&mut peer(BOB, &generator), &packet), Ok(()));
}

#[test]
fn every_baseline_embeds_the_publishers_signature_and_walks_the_certificate_chain() {
    // The larger RSA keys differ only in how long they take to make.
    let quick = |scheme: &Algorithm| !matches!(scheme, Algorithm::Ibas | Algorithm::Rsa(3072..));
    for scheme in Algorithm::ALL.into_iter().filter(quick) {
        let root = authority("/authorities/Main", "/", scheme);
        let site = PrivateKey::generate(scheme).unwrap().unwrap();
        let (mut certificates, mut secrets) = (Vec::new(), Vec::new());
        let [alice, mut government] = [ALICE, GOVERNMENT].map(|name| {
            let enrolment = Enrolment::generate(id(name), scheme).unwrap();
            certificates.extend(root.certify(&enrolment.public, &site).unwrap());
            let mut keyring = verifier(name, &[&root], Library::Blst);
            keyring
                .install(0, &enrolment.secret.to_bytes().unwrap())
                .unwrap();
            secrets.push(enrolment.secret);
            keyring
        });
        let fetch_for = |keyring: &mut Keyring, packet: &Packet| {
            let fetch = |name: &Name| certificates.iter().find(|c| c.name() == name).unwrap();
            for name in keyring.missing_certificates(packet) {
                let site = keyring.add_certificate(fetch(&name)).unwrap().unwrap();
                assert_eq!(keyring.add_certificate(fetch(&site)), Ok(None));
                assert_eq!(keyring.add_certificate(fetch(&name)), Ok(None));
            }
        };
        let original = post(&alice, 0, "OK");
        fetch_for(&mut government, &original);
        let moderated = moderate(&mut government, original.clone(), &hop(SAFETY, 0));
        let alice_key = &secrets[0];
        let resigned = |data: UnsignedData, key: &PrivateKey| {
            let signature = key.sign(&data.signed_portion()).unwrap();
            Packet::new(data.with_signature(&signature).unwrap()).unwrap()
        };
        // The moderator signs another body, and leaves the publisher's signature in its stamp.
        let mut altered = moderated.data().unsigned().clone();
        altered.content = [&altered.content[..altered.content.len() - 2], b"NO"]
            .concat()
            .into();
        let altered = resigned(altered, &secrets[1]);
        let mut with_epoch = original.data().unsigned().clone();
        let epoch = (KEY_EPOCH, Bytes::from_static(&[0, 0, 0, 1]));
        with_epoch.signature_info.extensions.push(epoch);
        let with_epoch = resigned(with_epoch, alice_key);

        let mut bob = verifier(BOB, &[&root], Library::Blst);
        assert_eq!(verdict(&mut bob, &moderated), Err(Refusal::Uncertified));
        fetch_for(&mut bob, &moderated);
        assert_eq!(verdict(&mut bob, &moderated), Ok(()), "{scheme}");
        assert_eq!(verdict(&mut bob, &altered), Err(Refusal::Signature));
        assert_eq!(verdict(&mut bob, &with_epoch), Err(Refusal::Signature));
        assert_eq!(
            moderated.statement.layers[0].signature,
            original.data().signature()
        );

        let mut impersonation = Draft::default().posts(&id(ALICE), &group(SAFETY), 1, 0);
        let impersonation = government.publish(&impersonation.remove(0)).unwrap();
        assert_eq!(verdict(&mut bob, &impersonation), Err(Refusal::Signature));
        let stranger = authority("/authorities/Main", "/", scheme);
        let mut elsewhere = verifier(BOB, &[&stranger], Library::Blst);
        assert_eq!(
            elsewhere.add_certificate(&certificates[1]),
            Err(Refusal::Signature)
        );
    }
}

#[test]
fn a_generator_is_trusted_for_its_own_prefix_only() {
    let main = generator();
    let other = authority("/authorities/Other", "/wonderland", Algorithm::Ibas);
    let mut government = verifier(GOVERNMENT, &[&main, &other], Library::Blst);
    enrol(&mut government, &main, 0);
    let moderated = moderate(
        &mut government,
        post(&peer(ALICE, &other), 0, "OK"),
        &hop(SAFETY, 0),
    );

    assert_eq!(verdict(&mut government, &moderated), Ok(()));
    let overreach = post(&peer(ALICE, &main), 0, "OK");
    assert_eq!(
        verdict(&mut government, &overreach),
        Err(Refusal::Signature)
    );
    assert_eq!(
        verdict(&mut peer(BOB, &other), &moderated),
        Err(Refusal::Untrusted)
    );
    let rival = authority("/authorities/Rival", "/wonderland", Algorithm::Ibas);
    assert!(Trust::new(vec![other.anchor().clone(), rival.anchor().clone()]).is_err());
}

#[test]
fn bulletins_revoke_by_name_and_by_epoch_and_only_in_order_from_their_authority() {
    let generator = generator();
    let (mut alice, mut government) = (peer(ALICE, &generator), peer(GOVERNMENT, &generator));
    let mut bob = peer(BOB, &generator);
    let old = moderate(&mut government, post(&alice, 0, "OK"), &hop(SAFETY, 0));
    let (epoch, listing) = (Order::Epoch(1), Order::Revoke(id(ALICE)));

    let forged = self::generator().bulletin(0, &epoch).unwrap();
    assert_eq!(bob.apply_bulletin(&forged), Err(Refusal::Signature));
    let early = generator.bulletin(1, &listing).unwrap();
    assert_eq!(bob.apply_bulletin(&early), Err(Refusal::Misdirected));
    assert_eq!(verdict(&mut bob, &old), Ok(()));

    bob.apply_bulletin(&generator.bulletin(0, &epoch).unwrap())
        .unwrap();
    assert_eq!(verdict(&mut bob, &old), Err(Refusal::ModeratorRevoked));
    enrol(&mut government, &generator, 1);
    let mixed = moderate(&mut government, post(&alice, 1, "OK"), &hop(SAFETY, 1));
    assert_eq!(verdict(&mut bob, &mixed), Err(Refusal::Revoked));
    enrol(&mut alice, &generator, 1);
    let new = moderate(&mut government, post(&alice, 2, "OK"), &hop(SAFETY, 2));
    assert_eq!(verdict(&mut bob, &new), Ok(()));

    bob.apply_bulletin(&early).unwrap();
    assert_eq!(verdict(&mut bob, &new), Err(Refusal::Revoked));
}

#[test]
fn a_delegate_signs_only_within_its_moderators_warrant() {
    let generator = generator();
    let (government, mut admin) = (
        peer(GOVERNMENT, &generator),
        peer("/service/Admin", &generator),
    );
    let (alice, mut bob) = (peer(ALICE, &generator), peer(BOB, &generator));
    let warrant = |by: &Keyring, name, expires| {
        by.warrant(
            &group(name),
            &id("/service/Admin"),
            5,
            Term::until(expires),
            &Rules::default(),
            &[0; 32],
        )
        .ok()
    };
    let cases: [(Option<Warrant>, u64, _); 6] = [
        (warrant(&government, SAFETY, u64::MAX), 5, Ok(())),
        (
            warrant(&government, SAFETY, u64::MAX),
            4,
            Err(Refusal::Warrant),
        ),
        (warrant(&government, SAFETY, 1), 5, Err(Refusal::Warrant)),
        (
            warrant(&government, "/moderators/Government/other", u64::MAX),
            5,
            Err(Refusal::Warrant),
        ),
        (
            warrant(&admin, SAFETY, u64::MAX),
            5,
            Err(Refusal::Signature),
        ),
        (None, 5, Err(Refusal::Signature)),
    ];
    for (counter, (warrant, sequence, expected)) in (0..).zip(cases) {
        let hop = Hop {
            warrant,
            ..hop(SAFETY, sequence)
        };
        let packet = moderate(&mut admin, post(&alice, counter, "OK"), &hop);
        assert_eq!(verdict(&mut bob, &packet), expected, "case {counter}");
    }
}

#[test]
fn keys_go_only_to_the_admitted_secret_and_never_in_the_clear() {
    let generator = generator();
    let [alice, mallory] = [ALICE, "/underland/Mallory"]
        .map(|name| Enrolment::generate(id(name), Algorithm::Ibas).unwrap());
    let (request, pending) = alice.request(generator.anchor(), &id(ALICE)).unwrap();
    let (theft, other_pending) = mallory.request(generator.anchor(), &id(ALICE)).unwrap();
    let [request, theft] = [request, theft].map(|bytes| KeyRequest::decode(&bytes).unwrap());

    assert_eq!(request.check(generator.anchor(), &alice.public), Ok(()));
    assert_eq!(
        theft.check(generator.anchor(), &alice.public),
        Err(Refusal::NotAdmitted)
    );
    assert_eq!(
        request.check(self::generator().anchor(), &alice.public),
        Err(Refusal::NotAdmitted)
    );
    let verdicts =
        [(&request, false), (&request, true), (&theft, false)].map(|(it, is_revoked)| {
            Defended.check_request(it, generator.anchor(), &alice.public, is_revoked)
        });
    assert_eq!(
        verdicts,
        [Ok(()), Err(Refusal::Revoked), Err(Refusal::NotAdmitted)]
    );
    let answer = generator.extract(&request, 0).unwrap();
    let (_, keys) = pending.open(&answer).unwrap();
    assert!(
        keys.chunks(16)
            .all(|part| !answer.windows(16).any(|seen| seen == part))
    );
    assert!(other_pending.open(&answer).is_err());
    assert!(
        verifier(BOB, &[&generator], Library::Blst)
            .install(0, &keys)
            .is_err()
    );
}

#[test]
fn nobody_on_the_path_can_change_the_epoch_that_a_request_asks_for() {
    let generator = generator();
    let alice = Enrolment::generate(id(ALICE), Algorithm::Ibas).unwrap();
    let (request, _) = alice.request_past(generator.anchor(), 3).unwrap();
    for (past, expected) in [
        (Some(3), Ok(())),
        (Some(2), Err(Refusal::NotAdmitted)),
        (None, Err(Refusal::NotAdmitted)),
    ] {
        let mut request = KeyRequest::decode(&request).unwrap();
        request.past = past;
        assert_eq!(request.check(generator.anchor(), &alice.public), expected);
    }
}

#[test]
fn a_jump_in_a_delegates_numbers_pushes_none_of_the_moderators_packets_out() {
    let government = peer(GOVERNMENT, &generator());
    let warrant = government.warrant(
        &group(SAFETY),
        &id(BOB),
        10,
        Term::until(u64::MAX),
        &Rules::default(),
        &[0; 32],
    );
    let (warrant, jump) = (warrant.ok(), 10 + 1_000_000_000);
    for (from, end, expected) in [
        (0, KEPT_PACKETS, 0),
        (0, KEPT_PACKETS + 3, 3),
        (0, jump + 1, 0),
        (0, jump + KEPT_PACKETS - 7, 3),
        (10, jump + KEPT_PACKETS, jump),
    ] {
        assert_eq!(first_kept(from, end, warrant.as_ref()), expected);
    }
    let new_device = 100_000_000_000_001;
    assert_eq!(first_kept(0, new_device, None), new_device - KEPT_PACKETS);
}

#[test]
fn a_private_message_opens_for_its_recipient_and_from_its_sender_only() {
    let generator = generator();
    let [alice, mut bob, mut eve] =
        [ALICE, BOB, "/underland/Eve"].map(|name| peer(name, &generator));
    let secret = Bytes::from(vec![7; SEGMENT_SIZE]);
    let draft = alice
        .encrypt(Draft::new(secret.clone()).unwrap(), &id(BOB))
        .unwrap();
    let receive = |reader: &mut Keyring, packets: Vec<Packet>| {
        let mut assembler = Assembler::default();
        let verified = reader.verify_batch(packets).into_iter().flatten();
        let message = verified
            .filter_map(|packet| assembler.push(packet))
            .next()
            .unwrap();
        reader.read(&message)
    };

    assert_eq!(receive(&mut bob, posts(&alice, 0, &draft)), Some(secret));
    assert_eq!(receive(&mut eve, posts(&alice, 2, &draft)), None);
    assert_eq!(receive(&mut bob, posts(&eve, 0, &draft)), None);
}

#[test]
fn a_message_with_a_missing_segment_is_dropped_and_the_next_arrives() {
    let generator = generator();
    let mut alice = peer(ALICE, &generator);
    let draft = |byte| Draft::new(vec![byte; 2 * SEGMENT_SIZE + 1]).unwrap();
    let mut packets = [posts(&alice, 0, &draft(1)), posts(&alice, 3, &draft(2))].concat();
    packets.remove(1);
    let mut assembler = Assembler::default();
    let verified = alice.verify_batch(packets).into_iter().flatten();
    let bodies: Vec<_> = verified
        .filter_map(|p| Some(assembler.push(p)?.body()))
        .collect();

    assert_eq!(bodies, [vec![2; 2 * SEGMENT_SIZE + 1]]);
    assert!(Draft::new(vec![0; MAX_MESSAGE_SIZE]).is_ok());
    assert!(Draft::new(vec![0; MAX_MESSAGE_SIZE + 1]).is_err());
}

#[test]
fn a_bad_packet_in_a_batch_costs_the_others_nothing() {
    let generator = generator();
    let mut alice = peer(ALICE, &generator);
    let mut packets: Vec<_> = (0..8).map(|counter| post(&alice, counter, "OK")).collect();
    for (place, signature) in [
        (2, packets[0].data().signature().clone()),
        (5, Bytes::new()),
    ] {
        let data = packets[place].data().unsigned().with_signature(&signature);
        packets[place] = Packet::new(data.unwrap()).unwrap();
    }
    let verdicts: Vec<_> = alice
        .verify_batch(packets)
        .iter()
        .map(Result::is_ok)
        .collect();
    assert_eq!(verdicts, [true, true, false, true, true, false, true, true]);
}

#[cfg(feature = "relic")]
#[test]
fn one_aggregate_holds_signatures_from_both_libraries() {
    let generator = generator();
    for (first, second) in [
        (Library::Blst, Library::Relic),
        (Library::Relic, Library::Blst),
    ] {
        let [mut alice, mut government] =
            [(ALICE, first), (GOVERNMENT, second)].map(|(name, library)| {
                let mut keyring = verifier(name, &[&generator], library);
                enrol(&mut keyring, &generator, 0);
                keyring
            });
        let moderated = moderate(&mut government, post(&alice, 0, "OK"), &hop(SAFETY, 0));
        assert_eq!(verdict(&mut alice, &moderated), Ok(()));
    }
}

#[test]
fn requests_and_refusals_survive_the_wire() {
    let members = [
        Request::Ask,
        Request::Poll,
        Request::Challenge,
        Request::Hand,
        Request::Delegate,
    ]
    .map(|make| make(id(ALICE)));
    let others = [
        Request::Read(7),
        Request::Reread(7),
        Request::Endorse(7),
        Request::Head,
        Request::Submit,
        Request::Return(id(ALICE), 7),
    ];
    for request in members.into_iter().chain(others) {
        let name = request.interest(&group(SAFETY), 99).name;
        assert_eq!(Request::parse(&name), Some((group(SAFETY), request)));
    }
    for (refusal, label) in Refusal::ALL {
        let data = Receipt::Refused(refusal)
            .encode("/a".parse().unwrap())
            .unwrap();
        assert!(matches!(Receipt::decode(data.content()), Ok(Receipt::Refused(r)) if r == refusal));
        assert_eq!(refusal.label(), label);
    }
}

/// Two hops, one under a warrant, so that damage reaches every decoder.
fn deep_packet() -> Data {
    let generator = generator();
    let [alice, mut government, mut bob] =
        [ALICE, GOVERNMENT, BOB].map(|name| peer(name, &generator));
    let warrant = government.warrant(
        &group(SAFETY),
        bob.id(),
        0,
        Term::until(u64::MAX),
        &Rules::default(),
        &[0; 32],
    );
    let first = Hop {
        warrant: warrant.ok(),
        rating: "80".parse().ok(),
        ..hop(SAFETY, 0)
    };
    let draft = alice.encrypt(Draft::default(), bob.id()).unwrap();
    let packet = moderate(&mut bob, posts(&alice, 0, &draft).remove(0), &first);
    moderate(
        &mut government,
        packet,
        &hop("/moderators/Government/all", 0),
    )
    .data()
    .clone()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_window_agrees_with_a_complete_record(
        counters in collection::vec(prop_oneof![8 => 0..3000_u64, 8 => 1000..1050_u64, 1 => 0..20_000_u64], 0..300),
    ) {
        let (mut window, mut spent) = (Window::default(), BTreeSet::<u64>::new());
        for counter in counters {
            let expected = match spent.last().copied() {
                Some(highest) if counter + Window::LEN <= highest => Err(Refusal::Stale),
                _ if !spent.insert(counter) => Err(Refusal::Repeated),
                _ => Ok(()),
            };
            prop_assert_eq!(window.spend(counter), expected);
            window = Window::from_bytes(&window.to_bytes()).unwrap();
        }
    }

    #[test]
    fn damage_never_panics_a_decoder(
        data in Just(deep_packet()),
        edits in collection::vec(any::<(usize, u8)>(), 1..6),
    ) {
        let mut wire = data.wire().to_vec();
        for (place, byte) in edits {
            wire[place % data.wire().len()] = byte;
        }
        prop_assert!(KeyRequest::decode(&wire).is_err());
        if let Ok(packet) = Packet::decode(wire.into()) {
            prop_assert_eq!(packet.statement.layers.len(), packet.hops().len() + 1);
            prop_assert!(packet.post().first_counter() <= packet.post().counter);
        }
    }
}
