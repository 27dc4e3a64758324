//! What every scheme must do, through the public interface. Keys are made once, for all tests.
//! Idemix's take seconds to make, so they are in `keys/`, and are for these tests only.

mod expiry;
mod features;
mod forgeries;
mod hostile;
mod values;

use std::sync::{LazyLock, OnceLock};

use crate::{
    Attributes, Calendar, Challenge, Credential, Error, Grant, IssuerKey, Policy, Result, Schema,
    Scheme, Token, Verified,
};

const CALENDAR: Calendar = Calendar {
    start: 1_800_000_000,
    period: std::num::NonZeroU64::new(86_400).unwrap(),
};
const NOW: u64 = 1_800_100_000;

pub fn schema() -> Schema {
    let attributes = [
        "Given Name:text",
        "role:text",
        "balance:integer",
        "born:date",
    ];
    Schema::new(attributes.map(|text| text.parse().unwrap()).to_vec()).unwrap()
}

pub fn record() -> Attributes {
    record_of(["Ada", "staff", "-5", "1960-02-29"])
}

fn record_of(values: [&str; 4]) -> Attributes {
    let schema = schema();
    schema
        .attributes()
        .iter()
        .map(|a| a.name.clone())
        .zip(values.map(String::from))
        .collect()
}

pub fn issuer(scheme: Scheme) -> &'static IssuerKey {
    static KEYS: [OnceLock<IssuerKey>; Scheme::ALL.len()] = [const { OnceLock::new() }; _];
    KEYS[scheme as usize].get_or_init(|| match scheme {
        Scheme::Idemix => serde_json::from_str(include_str!("keys/dated.json")).unwrap(),
        _ => stored(&IssuerKey::generate(scheme, schema(), Some(CALENDAR), None).unwrap()),
    })
}

/// A key as those of format 1 are.
pub fn undated(scheme: Scheme) -> &'static IssuerKey {
    static KEYS: [OnceLock<IssuerKey>; Scheme::ALL.len()] = [const { OnceLock::new() }; _];
    KEYS[scheme as usize].get_or_init(|| match scheme {
        Scheme::Idemix => serde_json::from_str(include_str!("keys/undated.json")).unwrap(),
        _ => IssuerKey::generate(scheme, schema(), None, None).unwrap(),
    })
}

/// An Idemix key with four serials and no calendar.
pub fn revoking_issuer() -> &'static IssuerKey {
    static KEY: LazyLock<IssuerKey> =
        LazyLock::new(|| serde_json::from_str(include_str!("keys/revoking.json")).unwrap());
    &KEY
}

fn stored<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

pub fn issue(issuer: &IssuerKey, record: &Attributes) -> Credential {
    grant(
        issuer,
        &Grant {
            serial: 1,
            ..Grant::new(record, None)
        },
    )
    .unwrap()
}

pub fn grant(issuer: &IssuerKey, grant: &Grant<'_>) -> Result<Credential> {
    let (offer, session) = open(issuer, grant)?;
    let (request, pending) = issuer.public().request(&stored(&offer))?;
    pending
        .finish(&session.answer(&request)?)
        .map(|credential| stored(&credential))
}

/// Waits while another test has the blind key's one issuance. The period defaults to that of now.
fn open(issuer: &IssuerKey, grant: &Grant<'_>) -> Result<(crate::Offer, crate::Session)> {
    let period = grant.period.or(issuer.public().period_at(NOW));
    loop {
        match issuer.offer(&Grant { period, ..*grant }) {
            Err(Error::Busy) => std::thread::yield_now(),
            outcome => return outcome,
        }
    }
}

pub fn challenge(conditions: &[&str]) -> Challenge {
    let require = conditions
        .iter()
        .map(|text| text.parse().unwrap())
        .collect();
    Challenge::new(
        "door",
        b"nonce",
        Policy {
            require,
            ..Policy::default()
        },
    )
}

fn disclosing(names: &[&str]) -> Challenge {
    let disclose = names.iter().map(|&name| name.into()).collect();
    Challenge::new(
        "door",
        b"nonce",
        Policy {
            disclose,
            ..Policy::default()
        },
    )
}

pub fn show(
    issuer: &IssuerKey,
    credential: &mut Credential,
    challenge: &Challenge,
) -> Result<Verified> {
    let presentation =
        issuer
            .public()
            .present(credential, &stored(challenge), b"", Token::Reuse)?;
    issuer
        .public()
        .verify(&stored(&presentation), challenge, b"", NOW)
}
