//! Ordinary values and names, of the kinds that have broken other libraries.

use super::{challenge, disclosing, issue, issuer, record, record_of, schema, show, stored};
use crate::{Attribute, IssuerKey, PublicKey, Schema, Scheme};

const NAMES: [&str; 4] = ["Given Name", "role", "balance", "born"];

#[test]
fn ordinary_values_round_trip_under_every_scheme() {
    let (least, most) = (i128::MIN.to_string(), i128::MAX.to_string());
    let cases = [
        ["0", "088003297", "0", "1969-12-31"],
        ["1.0", "", "-5", "0001-01-01"],
        ["W\u{fc}rth", " 7", &least, "9999-12-31"],
        ["\u{1f605}", "+5", &most, "2028-02-25"],
    ];
    for issuer in Scheme::ALL.map(issuer) {
        for record in cases.map(record_of) {
            let verified = show(issuer, &mut issue(issuer, &record), &disclosing(&NAMES)).unwrap();
            assert_eq!(
                verified.disclosed(),
                &record,
                "{}",
                issuer.public().scheme()
            );
        }
    }
}

#[test]
fn spellings_of_one_value_or_name_are_one_and_hidden_negatives_verify() {
    let record = record_of(["Wu\u{308}rth", "staff", "-99999999999", "1960/2/29"]);
    for issuer in Scheme::ALL.map(issuer) {
        let mut credential = issue(issuer, &record);
        let verified = show(
            issuer,
            &mut credential,
            &challenge(&["BORN = 1960-02-29", " given  name= W\u{fc}rth"]),
        )
        .unwrap();
        assert_eq!(
            Vec::from_iter(verified.disclosed().values()),
            ["W\u{fc}rth", "1960-02-29"]
        );
    }
}

#[test]
fn any_subset_is_disclosed_in_any_order() {
    for issuer in Scheme::ALL.map(issuer) {
        let mut credential = issue(issuer, &record());
        for names in [
            &[][..],
            &["balance", "Given Name"],
            &["born", "role", "born"],
        ] {
            let mut expected = record();
            expected.retain(|name, _| names.contains(&name.as_str()));
            assert_eq!(
                show(issuer, &mut credential, &disclosing(names))
                    .unwrap()
                    .disclosed(),
                &expected
            );
        }
    }
}

#[test]
fn text_that_looks_like_the_same_number_stays_different() {
    for issuer in Scheme::ALL.map(issuer) {
        let mut credential = issue(issuer, &record_of(["007", "", "0", "2000-01-01"]));
        credential.attributes.extend([
            ("Given Name".into(), "7".into()),
            ("role".into(), "0".into()),
        ]);
        assert!(show(issuer, &mut credential, &disclosing(&["Given Name"])).is_err());
        credential
            .attributes
            .insert("Given Name".into(), "007".into());
        assert!(show(issuer, &mut credential, &disclosing(&["role"])).is_err());
    }
}

#[test]
fn a_value_of_the_wrong_type_is_refused_with_its_rule() {
    for (values, expected) in [
        (
            ["", "", "1.0", "2000-01-01"],
            "balance is \"1.0\", but an integer",
        ),
        (["", "", "", "2000-01-01"], "balance is \"\""),
        (["", "", "1", "01/02/2024"], "year first"),
        (["", "", "1", "1900-02-29"], "a real day"),
    ] {
        let message = schema()
            .canonical(&record_of(values))
            .unwrap_err()
            .to_string();
        assert!(message.contains(expected), "{message}");
    }
    let mut absent = record();
    absent.remove("role");
    assert_eq!(
        schema().canonical(&absent).unwrap_err().to_string(),
        "role has no value"
    );
}

#[test]
fn names_that_collide_are_refused() {
    for names in [
        ["Given Name:text", "given  name:date"],
        ["\u{fc}:text", "U\u{308}:text"],
    ] {
        let error = Schema::new(
            names
                .map(|name| name.parse::<Attribute>().unwrap())
                .to_vec(),
        )
        .unwrap_err();
        assert!(error.to_string().contains("named twice"));
    }
}

#[test]
fn stored_keys_keep_their_identity_and_a_later_format_is_refused() {
    for issuer in Scheme::ALL.map(issuer) {
        assert_eq!(
            stored::<PublicKey>(issuer.public()).id(),
            issuer.public().id()
        );
        let later = serde_json::to_string(issuer)
            .unwrap()
            .replace("\"format\":2", "\"format\":3");
        let error = serde_json::from_str::<IssuerKey>(&later).err().unwrap();
        assert!(error.to_string().contains("format 3"));
    }
}

/// A token signs a hash of the issuer's parameters, so these must never change.
#[test]
fn a_stored_uprove_token_still_verifies() {
    let read = |kind| {
        let wallet = "../../../../tests/fixtures/2/credentials/uprove-ristretto/ada";
        let id = "e08550956bc940627a2edb2dff7972f6b5237daa94474c38e36cfe6cc7b8f374";
        std::fs::read(format!("{wallet}/{id}.{kind}.json")).unwrap()
    };
    let key: crate::PublicKey = serde_json::from_slice(&read("key")).unwrap();
    let stored: crate::StoredCredential = serde_json::from_slice(&read("credential")).unwrap();
    let (mut credential, asked) = (stored.last().clone(), super::challenge(&[]));
    let now = key.calendar().unwrap().start_of(credential.period.unwrap());
    let shown = key.present(&mut credential, &asked, b"", crate::Token::Reuse);
    assert!(key.verify(&shown.unwrap(), &asked, b"", now).is_ok());
}
