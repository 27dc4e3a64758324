//! What the tests of the three parties share.

use secbed_credentials_crypto::{Attributes, IssuerKey, Schema, Scheme};

use crate::clock;
use crate::issuer::{DEFAULT_PERIOD, generate};

/// A new key for the attribute `role`, in its period 0.
pub fn issuer_key(scheme: Scheme) -> IssuerKey {
    let schema = Schema::new(vec!["role:text".parse().unwrap()]).unwrap();
    generate(
        scheme,
        schema,
        clock::seconds(DEFAULT_PERIOD).unwrap(),
        None,
    )
    .unwrap()
}

pub fn record(role: &str) -> Attributes {
    [("role".into(), role.into())].into()
}
