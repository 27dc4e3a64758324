//! The drafts' vectors, zkryptium as a peer, and forgeries.

mod peer;
mod vectors;

use blstrs::{G1Projective, Scalar};
use group::Group;
use proptest::prelude::proptest;
use rand::SeedableRng;
use rand::rngs::StdRng;
use secbed_curve::{Field, Secret};

use super::multiples::{Multiples, sum};
use super::octets::Octets;
use super::{Context, Disclosure, Message, SecretKey, Signature, random_scalar};
use crate::Error;

const MESSAGES: [&[u8]; 3] = [b"Ada", b"staff", b""];

fn secrets() -> Vec<Message> {
    [(); 2].map(|()| Secret::new(random_scalar())).into()
}

/// A blind signature, and all that it signs.
fn bound(key: &SecretKey, context: &Context) -> (Signature, Vec<Message>) {
    let (secrets, mut messages) = (secrets(), context.messages(&MESSAGES));
    let request = context.commit(&secrets, random_scalar).unwrap();
    let commitment = context.validate_commit(&request).unwrap();
    let signature = context.blind_sign(key, &commitment, &messages, None);
    messages.extend(secrets);
    (signature.unwrap(), messages)
}

#[test]
fn sums_from_tables_are_those_of_blst() {
    let point = G1Projective::generator() * Scalar::from(7);
    let tables = [point, -point].map(Multiples::of);
    let check = |a: Scalar, b: Scalar| {
        assert_eq!(sum(tables.iter().zip([&a, &b])), point * (a - b));
    };
    // The extreme digits, a carry through every place, and sums that pass the identity.
    let edges = [0, 1, 15, 16, 17, 31, 32, u64::MAX].map(Scalar::from);
    for edge in edges {
        check(edge, Scalar::ZERO);
        check(-edge, edge);
        check(edge, edge);
    }
    proptest!(secbed_test_support::seeded(16), |(seed: u64)| {
        let mut rng = StdRng::seed_from_u64(seed);
        check(Scalar::random(&mut rng), Scalar::random(&mut rng));
    });
}

/// With Abar and Bbar the identity, the pairing check holds under any key.
#[test]
fn a_proof_made_of_identity_points_is_refused() {
    let public = SecretKey::generate().public();
    let (context, disclosed) = (Context::plain(public, b"", 1), [b"admin".to_vec()]);
    let messages = context.messages(&disclosed);
    // With D = B, the responses r1 = 1 and r3 = 1 − c make T1 = T2 = D.
    let (zero, d) = (G1Projective::identity(), context.b(&messages));
    let input = (Octets::default().number(1).number(0))
        .scalars([*messages[0]])
        .points(&[zero, zero, d, d, d])
        .scalars([context.domain]);
    let c = context.hash(&input.string(b"").0);
    let responses = [Scalar::ONE, Scalar::ONE, Scalar::ONE - c, c];
    let Octets(proof) = Octets::default()
        .points(&[zero, zero, d])
        .scalars(responses);

    assert!(peer::accepts(public, &proof, &disclosed, &[0], b"", b""));
    let verdict = context.verify_proof(&proof, &disclosed, &[0], b"");
    assert_eq!(verdict, Err(Error::Malformed("point")));
}

#[test]
fn a_commitment_cannot_shift_an_attribute() {
    let context = Context::with_nym(SecretKey::generate().public(), b"", 3, 0);
    let mut request = context.commit(&secrets(), random_scalar).unwrap();
    assert!(context.validate_commit(&request).is_ok());
    let c = G1Projective::from_compressed(request.first_chunk().unwrap()).unwrap();
    let shifted = c + context.sum([(1, &Scalar::ONE)]);
    request[..48].copy_from_slice(&shifted.to_compressed());
    let refusal = context.validate_commit(&request).err();
    assert!(matches!(refusal, Some(Error::Rejected(_))));
}

#[test]
fn a_proof_holds_for_no_other_pseudonym_or_scope() {
    let key = SecretKey::generate();
    let context = Context::with_nym(key.public(), b"", 3, 0);
    let at = |scope| Disclosure {
        scope,
        ..Disclosure::new(&[], b"")
    };
    let [own, other] = [(); 2].map(|()| {
        let (signature, messages) = bound(&key, &context);
        (context.core_prove(&signature, &messages, at(Some(b"door")), random_scalar)).unwrap()
    });
    let holds = |proof: &[u8], scope| context.core_verify_proof(proof, &[], at(scope)).is_ok();
    let end = own.len() - 48;
    assert!(holds(&own, Some(b"door")));
    assert!(!holds(&own, Some(b"shop")));
    assert!(!holds(
        &[&own[..end], &other[end..]].concat(),
        Some(b"door")
    ));
    assert!(!holds(&own[..end], None));
}

#[test]
fn positions_must_ascend_and_leave_the_pseudonym_secret_hidden() {
    let key = SecretKey::generate();
    let context = Context::with_nym(key.public(), b"", 3, 0);
    let (signature, messages) = bound(&key, &context);
    for indexes in [&[1, 0][..], &[1, 1], &[4], &[5]] {
        let disclosure = Disclosure {
            scope: Some(b"door"),
            ..Disclosure::new(indexes, b"")
        };
        let proof = context.core_prove(&signature, &messages, disclosure, random_scalar);
        assert!(matches!(proof, Err(Error::Malformed(_))), "{indexes:?}");
    }
}

#[test]
fn a_pseudonym_whose_proof_has_no_mask_is_refused() {
    let key = SecretKey::generate();
    let context = Context::with_nym(key.public(), b"", 3, 0);
    let (signature, messages) = bound(&key, &context);
    let disclosure = Disclosure {
        scope: Some(b"door"),
        ..Disclosure::new(&[], b"")
    };
    // Five scalars hide the signature, and then one masks each of the five messages.
    let mut scalars = (0..9).map(|_| random_scalar());
    let random = || scalars.next().unwrap_or(Scalar::ZERO);
    let proof = context.core_prove(&signature, &messages, disclosure, random);
    let verdict = context.core_verify_proof(&proof.unwrap(), &[], disclosure);
    assert!(matches!(verdict, Err(Error::Rejected(_))));
}

#[test]
fn a_proof_vouches_for_no_message_past_its_positions() {
    let key = SecretKey::generate();
    let context = Context::plain(key.public(), b"", 3);
    let signature = context.sign(&key, &MESSAGES).unwrap();
    let proof = context.prove(&signature, &MESSAGES, &[0], b"").unwrap();
    let holds = |count| {
        context
            .verify_proof(&proof, &MESSAGES[..count], &[0], b"")
            .is_ok()
    };
    assert_eq!([1, 2].map(holds), [true, false]);
}
