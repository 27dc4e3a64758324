//! Every field that the wrapper bounds or counts, changed alone in a genuine message.

use std::collections::{BTreeMap, BTreeSet};

use super::{BALANCE, Holder, showing};
use crate::backend::{Public, Statement};
use crate::policy::{Comparison, Predicate};
use crate::schemes::idemix::layout::{
    self, EqualityProof, NonRevocationCommitments, Number, PredicateProof, Proof, Request, Response,
};
use crate::schemes::idemix::{checks, with_revealed};
use crate::tests::{record, revoking_issuer, undated};
use crate::{Error, Grant, Result, Scheme};

const TOO_LONG: Result<()> = Err(Error::Rejected("a number is too long"));

/// A number of a message, and its most bits.
type Limit<T> = (fn(&mut T) -> &mut Number, usize);

fn assert_limits<T>(read: impl Fn() -> T, check: impl Fn(&T) -> Result<()>, limits: &[Limit<T>]) {
    assert_eq!(check(&read()), Ok(()));
    for &(field, most) in limits {
        let verdict = |bits: usize| {
            let (mut message, mut number) = (read(), vec![0; bits.div_ceil(8)]);
            number[0] = 1 << ((bits - 1) % 8);
            *field(&mut message) = number;
            check(&message)
        };
        assert_ne!(verdict(most), TOO_LONG, "{most} bits");
        assert_eq!(verdict(most + 1), TOO_LONG, "{most} bits");
    }
}

fn first(numbers: &mut layout::Numbers) -> &mut Number {
    numbers.values_mut().next().unwrap()
}

fn equality(proof: &mut Proof) -> &mut EqualityProof {
    &mut proof.proofs[0].primary_proof.eq_proof
}

fn predicate(proof: &mut Proof) -> &mut PredicateProof {
    &mut proof.proofs[0].primary_proof.ge_proofs[0]
}

fn points(proof: &mut Proof) -> &mut NonRevocationCommitments {
    &mut proof.proofs[0].non_revoc_proof.as_mut().unwrap().c_list
}

#[test]
fn each_number_of_an_issuance_has_its_limit() -> Result<()> {
    let issuer = undated(Scheme::Idemix);
    let (offer, session) = issuer.offer(&Grant::new(&record(), None))?;
    let (request, _) = issuer.public().request(&offer)?;
    let read = || layout::decode::<Request>(&request).unwrap();
    let limits: [Limit<Request>; _] = [
        (|it| &mut it.secrets.u, 2050),
        (|it| &mut it.proof.c, 256),
        (|it| &mut it.proof.v_dash_cap, 2385),
        (|it| first(&mut it.proof.m_caps), 594),
    ];
    assert_limits(read, |it| checks::request(it, None), &limits);
    let changes: [fn(&mut Request); _] = [
        |it| _ = it.secrets.hidden_attributes.insert("00".into()),
        |it| _ = it.secrets.committed_attributes.insert("00".into(), vec![1]),
        |it| it.vr_prime = Some([1; 32]),
    ];
    for change in changes {
        let mut changed = read();
        change(&mut changed);
        assert!(checks::request(&changed, None).is_err());
    }

    let response = session.answer(&request)?;
    let read = || layout::decode::<Response>(&response).unwrap();
    let limits: [Limit<Response>; _] = [
        (|it| &mut it.signature.p_credential.v, 2724),
        (|it| &mut it.signature.p_credential.m_2, 256),
        (|it| &mut it.signature.p_credential.a, 2050),
        (|it| &mut it.proof.c, 256),
        (|it| &mut it.proof.se, 2050),
    ];
    assert_limits(read, |it| checks::response(it, false), &limits);
    assert!(checks::response(&read(), true).is_err());
    let witness = BTreeMap::from([("omega", vec![0_u8])]);
    let changes: [&dyn Fn(&mut Response); _] = [
        &|it| it.signature.p_credential.e.push(1),
        &|it| it.signature.p_credential.e[0] = 0x11,
        &|it| it.witness = layout::convert(&witness).ok(),
    ];
    for change in changes {
        let mut changed = read();
        change(&mut changed);
        assert!(checks::response(&changed, false).is_err());
    }
    Ok(())
}

#[test]
fn each_number_point_and_predicate_of_a_proof_has_its_limit() -> Result<()> {
    let holder = Holder::of(revoking_issuer());
    let predicates = BTreeSet::from([Predicate {
        index: BALANCE,
        comparison: Comparison::AtMost,
        bound: 0,
    }]);
    let statement = Statement {
        predicates: &predicates,
        ..showing("staff")
    };
    let proof = (holder.key).prove(&layout::pack(&holder.token)?, &holder.values, &statement)?;
    let read = || layout::decode::<Proof>(&proof).unwrap();
    let check = |it: &Proof| checks::proof(it, &statement, true);
    let limits: [Limit<Proof>; _] = [
        (|it| &mut equality(it).e, 457),
        (|it| first(&mut equality(it).m), 594),
        (|it| &mut equality(it).v, 3061),
        (|it| &mut equality(it).m2, 2433),
        (|it| &mut equality(it).a_prime, 2050),
        (|it| &mut it.aggregated_proof.c_hash, 256),
        (|it| first(&mut predicate(it).u), 594),
        (|it| first(&mut predicate(it).r), 2385),
        (|it| &mut predicate(it).alpha, 2788),
        (|it| first(&mut predicate(it).t), 2050),
    ];
    assert_limits(read, check, &limits);

    let changes: [fn(&mut NonRevocationCommitments); _] = [
        |it| it.e[40] ^= 1,
        |it| it.d[0] = 2,
        |it| it.a.push(0),
        |it| it.w[40] ^= 1,
        |it| it.s.push(0),
    ];
    for change in changes {
        let mut changed = read();
        change(points(&mut changed));
        assert_eq!(check(&changed), Err(Error::Malformed("point")));
    }

    let unasked = checks::proof(&read(), &showing("staff"), true);
    let why = "the predicates are not those of the policy";
    assert_eq!(unasked, Err(Error::Rejected(why)));
    let mut naming = read();
    let revealed = &mut equality(&mut naming).revealed_attrs;
    revealed.insert("00".into(), layout::Revealed("1".into()));
    let why = "the proof names its own disclosed values";
    assert_eq!(
        with_revealed(naming, &statement).err(),
        Some(Error::Rejected(why))
    );
    Ok(())
}
