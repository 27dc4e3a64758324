//! What the holder agrees to tell a verifier.

use anyhow::ensure;
use secbed_credentials::{Challenge, PublicKey};

#[derive(clap::Args)]
pub struct Consent {
    /// An attribute that may be disclosed. Repeat it for each
    #[arg(long, value_name = "NAME")]
    pub disclose: Vec<String>,
    /// A hidden attribute that a predicate or a pseudonym may use. Repeat it for each
    #[arg(long, value_name = "NAME")]
    pub prove: Vec<String>,
}

impl Consent {
    /// Checks that the challenge is that of the verifier `name`, and asks for no more than this.
    pub fn check(&self, name: &str, challenge: &Challenge, key: &PublicKey) -> anyhow::Result<()> {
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
        let (mut may_disclose, may_prove) = (positions(&self.disclose)?, positions(&self.prove)?);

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
            .map(|it| (it.attribute(), it.to_string()));
        let pseudonym = policy
            .pseudonym
            .iter()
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
        Ok(())
    }
}
