//! The bounds that each verifier has asked about. Even a refusal tells on which side of a bound
//! a value lies, so a verifier that could move the bound would find a hidden number in a few visits.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;
use secbed_credentials_crypto::{Condition, Format, fold_name};
use serde::{Deserialize, Serialize};

/// The contents of a wallet's `bounds.json`.
#[derive(Default, Deserialize, Serialize)]
pub struct Bounds {
    format: Format,
    /// Conditions by verifier and attribute.
    asked: BTreeMap<String, BTreeMap<String, BTreeSet<String>>>,
}

impl Bounds {
    /// Admits the conditions that a verifier first asked about an attribute, and those `agreed`.
    pub fn admit(
        &mut self,
        verifier: &str,
        conditions: &[&Condition],
        agreed: &[Condition],
    ) -> anyhow::Result<()> {
        let asked = self.asked.entry(verifier.into()).or_default();
        let before = asked.clone();
        for &condition in conditions {
            let (attribute, text) = (fold_name(condition.attribute()), canonical(condition));
            if let Some(known) = before.get(&attribute) {
                ensure!(
                    known.contains(&text) || agreed.iter().any(|it| canonical(it) == text),
                    "nothing was shown: this verifier asked {known:?} before, and another bound tells it more; to agree, use --prove {:?}",
                    condition.to_string()
                );
            }
            asked.entry(attribute).or_default().insert(text);
        }
        Ok(())
    }
}

/// One spelling for conditions that differ only in how they name the attribute.
pub fn canonical(condition: &Condition) -> String {
    fold_name(&condition.to_string())
}

#[cfg(test)]
mod tests {
    use secbed_credentials_crypto::Condition;

    use super::Bounds;

    #[test]
    fn a_verifier_keeps_to_its_first_bound_unless_the_holder_names_another() {
        let parse = |text: &str| text.parse::<Condition>().unwrap();
        let mut bounds = Bounds::default();
        for (verifier, asked, agreed, is_admitted) in [
            ("door", "age >= 18", None, true),
            ("door", "Age>=18", None, true),
            ("door", "age >= 40", None, false),
            ("door", "AGE >= 40", Some("age >= 41"), false),
            ("shop", "age >= 40", None, true),
            ("door", "age >= 40", Some("age >= 40"), true),
        ] {
            let agreed = Vec::from_iter(agreed.map(parse));
            let verdict = bounds.admit(verifier, &[&parse(asked)], &agreed);
            assert_eq!(verdict.is_ok(), is_admitted, "{verifier} asks {asked}");
        }
    }
}
