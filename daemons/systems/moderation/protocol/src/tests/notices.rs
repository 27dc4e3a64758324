//! What the statements with one signer prove: endorsements, handovers, certificates and the list.

use secbed_ndn::{Bytes, KeyLocator, signature_type};

use super::{
    ALICE, BOB, GOVERNMENT, SAFETY, authority, enrol, generator, group, hop, id, moderate, peer,
    post, verdict, verifier,
};
use crate::scheme::{Accumulator, Layer, Scheme, Statement};
use crate::{
    Algorithm, Anchor, Defences, Enrolment, EnrolmentKey, HandoverPart, KeyRequest, Library, Order,
    Packet, PrivateKey, Refusal, Rules, Standing, Term, Trust, Warrant, Window,
};

#[test]
fn no_key_proves_a_number_at_its_ceiling() {
    let generator = generator();
    let (mut government, mut alice) = (peer(GOVERNMENT, &generator), peer(ALICE, &generator));
    let (safety, ceiling) = (group(SAFETY), government.numbers(None).end);
    for (end, expected) in [(ceiling, Ok(())), (ceiling + 1, Err(Refusal::Misdirected))] {
        let packet = moderate(&mut government, post(&alice, 0, ""), &hop(SAFETY, end - 1));
        let void = government.endorse(&safety, 0..end, &[], None).unwrap();
        assert_eq!(verdict(&mut alice, &packet), expected);
        assert_eq!(alice.verify_endorsement(void, &safety).map(drop), expected);
    }
}

#[test]
fn a_renewal_supersedes_every_key_and_revokes_the_replaced_devices() {
    let generator = generator();
    let [alice, bob, mut government] = [ALICE, BOB, GOVERNMENT].map(|it| peer(it, &generator));
    let (safety, mut reader) = (group(SAFETY), peer("/oxford/Carol", &generator));
    let old = [(&alice, 0), (&bob, 1), (&alice, 0)]
        .map(|(by, at)| moderate(&mut government, post(by, 0, ""), &hop(SAFETY, at)));
    let by_old_key = government.endorse(&safety, 0..2, &old[..2], None).unwrap();
    let verified_early = reader
        .verify_endorsement(by_old_key.clone(), &safety)
        .unwrap();
    let entry = generator.bulletin(0, &Order::Renewal(1, Some(id(BOB))));
    reader.apply_bulletin(&entry.unwrap()).unwrap();
    enrol(&mut government, &generator, 1);

    let outdated = Err(Refusal::ModeratorRevoked);
    assert_eq!(
        reader.verify_endorsement(by_old_key, &safety).map(drop),
        outdated
    );
    let current = government.endorse(&safety, 0..2, &old[..2], None).unwrap();
    let current = reader.verify_endorsement(current, &safety).unwrap();
    for (endorsed, expected) in [
        (&verified_early, [outdated; 3]),
        (&current, [Ok(()), Err(Refusal::Revoked), outdated]),
    ] {
        let verdicts = reader.verify_endorsed(old.to_vec(), Some(endorsed));
        assert_eq!(
            Vec::from_iter(verdicts.into_iter().map(|it| it.map(drop))),
            expected
        );
    }
    assert_eq!(
        verdict(&mut reader, &post(&alice, 1, "")),
        Err(Refusal::Revoked)
    );
}

#[test]
fn a_notice_counts_only_from_its_signer_and_for_what_was_asked() {
    let generator = generator();
    let [government, mut bob] = [GOVERNMENT, BOB].map(|it| peer(it, &generator));
    let (safety, other) = (group(SAFETY), group("/moderators/Government/other"));
    let warrant = government.warrant(
        &other,
        bob.id(),
        0,
        Term::until(u64::MAX),
        &Rules::default(),
        &[0; 32],
    );
    let warrant = warrant.unwrap();
    for (endorsement, refusal) in [
        (
            government.endorse(&other, 0..1, &[], None),
            Refusal::Misdirected,
        ),
        (bob.endorse(&safety, 0..1, &[], None), Refusal::Signature),
        (
            bob.endorse(&safety, 0..1, &[], Some(&warrant)),
            Refusal::Warrant,
        ),
    ] {
        assert_eq!(
            bob.verify_endorsement(endorsement.unwrap(), &safety).err(),
            Some(refusal)
        );
    }
    let part = HandoverPart::cut(&safety, &Bytes::from("records")).remove(0);
    let parts = [&government, &bob].map(|by| by.sign_part(part.clone()).unwrap());
    assert_eq!(
        parts.map(|it| bob.verify_part(&it)),
        [Ok(()), Err(Refusal::Signature)]
    );
    let lengths = [(&generator, 7), (&generator, 8), (&super::generator(), 7)]
        .map(|(by, unique)| by.list_length(unique, 3).unwrap())
        .map(|it| bob.list_length(&generator.anchor().authority, 7, &it));
    assert_eq!(
        lengths,
        [Ok(3), Err(Refusal::Misdirected), Err(Refusal::Signature)]
    );
}

#[test]
fn a_certified_key_needs_its_sites_signature_and_signs_only_as_its_own_name_and_type() {
    let root = authority("/authorities/Main", "/", Algorithm::Ed25519);
    let Enrolment { public, secret } = Enrolment::generate(id(ALICE), Algorithm::Ed25519).unwrap();
    let [own, site] = root
        .certify(&public, &PrivateKey::ed25519().unwrap())
        .unwrap();
    let mut alice = verifier(ALICE, &[&root], Library::Blst);
    alice.install(0, &secret.to_bytes().unwrap()).unwrap();
    alice.add_certificate(&site).unwrap();
    let self_signed = own
        .unsigned()
        .with_signature(&secret.sign(own.signed_portion()).unwrap());
    assert_eq!(
        alice.add_certificate(&self_signed.unwrap()),
        Err(Refusal::Signature)
    );
    alice.add_certificate(&own).unwrap();

    let genuine = post(&alice, 0, "OK");
    assert_eq!(verdict(&mut alice, &genuine), Ok(()));
    let [mut other_type, mut longer_name] = [(); 2].map(|()| genuine.data().unsigned().clone());
    other_type.signature_info.typ = signature_type::SHA256_WITH_RSA;
    let below = format!("{ALICE}/phone/KEY/1").parse().unwrap();
    longer_name.signature_info.key_locator = Some(KeyLocator::Name(below));
    for data in [other_type, longer_name] {
        let signed = data.with_signature(&secret.sign(&data.signed_portion()).unwrap());
        let packet = Packet::new(signed.unwrap()).unwrap();
        assert_eq!(verdict(&mut alice, &packet), Err(Refusal::Signature));
    }
}

struct Distrustful;

impl Defences for Distrustful {
    fn check_signatures(
        &self,
        _: &mut dyn Scheme,
        _: &Trust,
        all: &[&Statement],
    ) -> Vec<Result<Accumulator, Refusal>> {
        all.iter().map(|_| Err(Refusal::Untrusted)).collect()
    }

    fn standing(&self, _: &Trust, _: &Layer) -> Standing {
        Standing::Revoked
    }

    fn keeps_to_warrants(&self, _: &Packet) -> bool {
        false
    }

    fn is_in_force(&self, _: &Trust, _: &Warrant, _: u64) -> bool {
        false
    }

    fn spend(&self, _: &mut Window, _: u64) -> Result<(), Refusal> {
        Err(Refusal::Repeated)
    }

    fn check_request(
        &self,
        _: &KeyRequest,
        _: &Anchor,
        _: &EnrolmentKey,
        _: bool,
    ) -> Result<(), Refusal> {
        Err(Refusal::NotAdmitted)
    }
}

#[test]
fn a_keyring_judges_by_the_defences_that_it_is_given() {
    let mut alice = peer(ALICE, &generator()).with_defences(&Distrustful);
    let own = post(&alice, 0, "OK");
    assert_eq!(verdict(&mut alice, &own), Err(Refusal::Untrusted));
}
