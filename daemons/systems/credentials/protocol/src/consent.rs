//! What the holder agrees to tell a verifier.

use anyhow::ensure;
use secbed_credentials_crypto::{Challenge, Condition, Feature, HOLDER, PublicKey, fold_name};

use crate::bounds::canonical;

/// The most that one showing may tell.
pub struct Consent {
    /// The attributes that may be disclosed.
    pub disclose: Vec<String>,
    /// Hidden attributes that a predicate or a pseudonym may use, whole predicates, and
    /// [`HOLDER`] for a pseudonym from the holder's secret.
    pub prove: Vec<String>,
}

impl Consent {
    /// The predicates that are spelt out.
    pub fn conditions(&self) -> Vec<Condition> {
        self.prove.iter().filter_map(|it| it.parse().ok()).collect()
    }

    /// Checks that the challenge is that of the verifier `name`, and asks for no more than this.
    /// Gives its conditions on attributes that the holder keeps hidden.
    pub fn check<'a>(
        &self,
        name: &str,
        challenge: &'a Challenge,
        key: &PublicKey,
    ) -> anyhow::Result<Vec<&'a Condition>> {
        ensure!(
            challenge.verifier == name.trim().to_lowercase(),
            "the challenge is from {:?}, not {name:?}, and may be relayed; if that is who you meant, use --name",
            challenge.verifier
        );
        let (schema, policy) = (key.schema(), &challenge.policy);
        let positions = |names: &[String]| {
            names
                .iter()
                .map(|name| schema.index(name))
                .collect::<Result<Vec<_>, _>>()
        };
        let is_name = |text: &&String| text.parse::<Condition>().is_err();
        let from_secret = key.scheme().has(Feature::SecretPseudonyms);
        let (secret, names): (Vec<_>, Vec<_>) = (self.prove.iter().filter(is_name).cloned())
            .partition(|name| from_secret && fold_name(name) == HOLDER);
        let (mut may_disclose, may_prove) = (positions(&self.disclose)?, positions(&names)?);
        let agreed = Vec::from_iter(self.conditions().iter().map(canonical));

        let mut missing = Vec::new();
        for name in key.check_policy(policy)? {
            let position = schema.index(name)?;
            if !may_disclose.contains(&position) {
                may_disclose.push(position);
                missing.push(format!("--disclose {name:?}"));
            }
        }
        let conditions = policy
            .require
            .iter()
            .filter(|it| !agreed.contains(&canonical(it)))
            .map(|it| (it.attribute(), it.to_string()));
        if from_secret && policy.pseudonym.is_some() && secret.is_empty() {
            missing.push(format!("--prove {HOLDER} (for a pseudonym)"));
        }
        let pseudonym = (policy.pseudonym.iter().filter(|_| !from_secret))
            .map(|name| (name.as_str(), "a pseudonym".into()));
        for (name, purpose) in conditions.chain(pseudonym) {
            let position = schema.index(name)?;
            if !may_disclose.contains(&position) && !may_prove.contains(&position) {
                missing.push(format!("--prove {name:?} (for {})", purpose.escape_debug()));
            }
        }
        ensure!(
            missing.is_empty(),
            "nothing was shown: the verifier needs {}",
            missing.join(" and ")
        );
        let is_hidden = |it: &&Condition| {
            (schema.index(it.attribute())).is_ok_and(|at| !may_disclose.contains(&at))
        };
        Ok(policy.require.iter().filter(is_hidden).collect())
    }
}

#[cfg(test)]
mod tests {
    use secbed_credentials_crypto::{Challenge, IssuerKey, Policy, Schema, Scheme};

    use super::Consent;

    /// The number of conditions on hidden attributes, if the holder's words cover the policy.
    fn check(scheme: Scheme, policy: &str, disclose: &[&str], prove: &[&str]) -> Option<usize> {
        let attributes = ["role:text", "age:integer"].map(|it| it.parse().unwrap());
        let schema = Schema::new(attributes.into()).unwrap();
        let issuer = IssuerKey::generate(scheme, schema, None, None).unwrap();
        let policy: Policy = serde_json::from_str(policy).unwrap();
        let [disclose, prove] =
            [disclose, prove].map(|it| it.iter().map(|&it| it.into()).collect());
        let (consent, asked) = (
            Consent { disclose, prove },
            Challenge::new("door", b"", policy),
        );
        assert!(consent.check("shop", &asked, issuer.public()).is_err());
        let hidden = consent.check(" Door", &asked, issuer.public());
        hidden.ok().map(|it| it.len())
    }

    #[test]
    fn a_value_is_disclosed_only_with_consent_to_disclose_it() {
        for policy in [
            r#"{"disclose": ["role"]}"#,
            r#"{"require": ["role = staff"]}"#,
        ] {
            assert_eq!(check(Scheme::Bbs, policy, &["Role"], &[]), Some(0));
            assert_eq!(check(Scheme::Bbs, policy, &["age"], &["role"]), None);
            assert_eq!(check(Scheme::Bbs, policy, &[], &["role = staff"]), None);
        }
    }

    #[test]
    fn a_pseudonym_needs_consent_to_its_source() {
        for (scheme, source) in [(Scheme::Bbs, "holder"), (Scheme::UproveRistretto, "role")] {
            let policy = format!(r#"{{"pseudonym": "{source}"}}"#);
            assert_eq!(check(scheme, &policy, &[], &[source]), Some(0));
            assert_eq!(check(scheme, &policy, &[], &["age"]), None);
            assert_eq!(check(scheme, &policy, &[], &[]), None);
        }
    }
}
