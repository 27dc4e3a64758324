//! Showings that are sound in all but one respect, so that one check alone refuses each.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    NOW, challenge, disclosing, issue, issuer, open, record, revoking_issuer, show, undated,
};
use crate::backend::Statement;
use crate::{Error, Grant, IssuerKey, Scheme, Token};

fn on_curves() -> impl Iterator<Item = Scheme> {
    Scheme::ALL.into_iter().filter(|it| *it != Scheme::Idemix)
}

#[test]
fn a_sound_proof_about_a_false_signature_is_refused() {
    for issuer in on_curves().map(issuer).chain([undated(Scheme::I2paBlind)]) {
        let mut credential = issue(issuer, &record());
        // Every token ends in a scalar that the signature fixes, and then the holder's secret.
        let mut token = credential.tokens[0].to_vec();
        *token.iter_mut().nth_back(32).unwrap() ^= 1;
        credential.tokens[0] = token.into();
        let outcome = show(issuer, &mut credential, &challenge(&[]));
        assert!(matches!(outcome, Err(Error::Rejected(_))), "{outcome:?}");
    }
}

/// A holder that kept it would be marked by its failed showings.
#[test]
fn a_holder_refuses_a_false_signature_at_once() {
    for issuer in on_curves().map(issuer).chain([undated(Scheme::I2paBlind)]) {
        let (offer, session) = open(issuer, &Grant::new(&record(), None)).unwrap();
        let (request, pending) = issuer.public().request(&offer).unwrap();
        let mut response = session.answer(&request).unwrap().to_vec();
        *response.last_mut().unwrap() ^= 1;
        assert!(matches!(pending.finish(&response), Err(Error::Rejected(_))));
    }
}

#[test]
fn a_true_value_that_fails_the_policy_or_is_withheld_is_refused() {
    let issuer = issuer(Scheme::I2pa);
    let (key, mut credential) = (issuer.public(), issue(issuer, &record()));
    for (disclosed, condition) in [
        (&["role"][..], "role = admin"),
        (&["balance"], "balance = -4"),
        (&[], "role = admin"),
    ] {
        let shown = key.present(&mut credential, &disclosing(disclosed), b"", Token::Fresh);
        let verdict = key.verify(&shown.unwrap(), &challenge(&[condition]), b"", NOW);
        assert!(verdict.is_err(), "{condition}");
    }
}

#[test]
fn a_disclosed_number_is_compared_exactly() {
    let issuer = issuer(Scheme::I2pa);
    let (key, mut credential) = (issuer.public(), issue(issuer, &record()));
    let shown = key.present(
        &mut credential,
        &disclosing(&["balance"]),
        b"",
        Token::Fresh,
    );
    let holds = |comparison, bound| {
        let mut asked = challenge(&[&format!("balance {comparison} {bound}")]);
        asked.policy.disclose.push("balance".into());
        key.verify(shown.as_ref().unwrap(), &asked, b"", NOW)
            .is_ok()
    };
    for (comparison, expected) in [
        ("<", [false, false, true]),
        ("<=", [false, true, true]),
        (">=", [true, true, false]),
        (">", [true, false, false]),
    ] {
        assert_eq!([-6, -5, -4].map(|bound| holds(comparison, bound)), expected);
    }
}

/// U-Prove's challenge does not hash the scope, so only the pseudonym's own proof ties it there.
#[test]
fn a_pseudonym_of_another_scope_is_refused() {
    let issuer = undated(Scheme::UproveRistretto);
    let (key, predicates) = (issuer.public(), BTreeSet::new());
    let at = |scope| Statement {
        disclosed: BTreeMap::new(),
        predicates: &predicates,
        pseudonym: Some((0, scope)),
        revocations: None,
        binding: [7; 32],
    };
    let (credential, values) = (issue(issuer, &record()), key.schema().read_all(&record()));
    let proof = key
        .backend
        .prove(&credential.tokens[0], &values.unwrap(), &at(b"shop"));
    let verdict = |scope| {
        key.backend
            .verify(proof.as_ref().unwrap(), &at(scope))
            .err()
    };
    assert_eq!(verdict(b"shop"), None);
    assert_eq!(
        verdict(b"door"),
        Some(Error::Rejected("the pseudonym is invalid"))
    );
}

#[test]
fn a_key_signs_for_no_serial_or_batch_past_its_limits() {
    let revokes = |serial| revoking_issuer().revoke(&[serial].into()).is_ok();
    assert_eq!([0, 4, 5].map(revokes), [false, true, false]);
    let allows = |count| issuer(Scheme::Uprove).public().check_tokens(count).is_ok();
    assert_eq!([0, 256, 257].map(allows), [false, true, false]);
}

#[test]
fn a_secret_key_does_not_load_with_another_public_key() {
    let pairs = on_curves().map(|scheme| [issuer(scheme), undated(scheme)]);
    for keys in pairs.chain([[undated(Scheme::Idemix), revoking_issuer()]]) {
        let [mut mixed, other] = keys.map(|key| serde_json::to_value(key).unwrap());
        mixed["secret"] = other["secret"].clone();
        let refusal = serde_json::from_value::<IssuerKey>(mixed).err().unwrap();
        assert!(refusal.to_string().contains("not that of the public key"));
    }
}
