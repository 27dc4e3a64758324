//! What a presentation must prove, and its verification.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::ensure;
use secbed_ccvpn_crypto::HandshakeHash;
use secbed_credentials_crypto::{
    Challenge, Condition, Error, Feature, LIST_LIFETIME, LatestList, Policy, Presentation,
    PublicKey, RevocationList,
};
use secbed_runtime::files::read_json;
use secbed_runtime::{complain, lock};
use serde::Deserialize;

use super::{Refusal, Verifier, now};

/// The verifier's name in every challenge, so that a presentation made for another service is of no
/// use here. Which gateway it is for follows from the handshake's hash.
const VERIFIER: &str = "secbed ccvpn 1 admission";
/// The list beside the key of an issuer that can revoke, unless the terms name another.
const DEFAULT_LIST: &str = "revocations.json";

/// `[serve.admit]` and `[tunnel.show]`, which must agree.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TermsSection {
    /// The file with the issuer's public key.
    pub issuer: PathBuf,
    /// What the credential must prove, such as `role = medic`.
    #[serde(default)]
    pub require: Vec<Condition>,
    /// The file with the issuer's revocation list.
    pub revocations: Option<PathBuf>,
}

/// What a presentation proves. The holder states it too, so a far gateway can ask for no more.
pub struct Terms {
    pub(super) key: PublicKey,
    policy: Policy,
    revocations: Option<PathBuf>,
    latest: Mutex<LatestList>,
}

/// The latest list of each issuer whom a gateway has admitted by, so that no reload brings an older one back.
#[derive(Default)]
pub(crate) struct LatestLists(HashMap<[u8; 32], LatestList>);

impl LatestLists {
    /// Keeps the list that `old` had come to, and has `new` go on from its own issuer's.
    pub fn hand_over(&mut self, old: Option<&Terms>, new: Option<&Terms>) {
        if let Some(old) = old.filter(|it| it.revocations.is_some()) {
            self.0.insert(*old.key.id(), lock(&old.latest).clone());
        }
        if let Some(new) = new
            && let Some(mut kept) = self.0.remove(new.key.id())
        {
            let mut latest = lock(&new.latest);
            if let Some(list) = latest.list() {
                // If the file's is an older one, `current_list` complains of it.
                _ = kept.adopt(&new.key, list.clone(), now());
            }
            *latest = kept;
        }
    }
}

impl Terms {
    /// Paths are relative to `folder`.
    pub fn new(section: &TermsSection, folder: &Path) -> anyhow::Result<Self> {
        let issuer = folder.join(&section.issuer);
        let key: PublicKey = read_json(&issuer)?;
        let revocations = match &section.revocations {
            Some(path) => Some(folder.join(path)),
            None if key.serials().is_ok() => {
                let beside = issuer.with_file_name(DEFAULT_LIST);
                ensure!(
                    beside.exists(),
                    "this key can revoke, so `revocations` must name the file with the issuer's list"
                );
                Some(beside)
            }
            None => None,
        };
        let terms = Self {
            key,
            policy: Policy {
                require: section.require.clone(),
                ..Policy::default()
            },
            revocations,
            latest: Mutex::default(),
        };
        // Each session takes a presentation.
        terms.key.scheme().require(Feature::MultiShow)?;
        terms.key.check_policy(&terms.policy)?;
        if terms.revocations.is_none() {
            return Ok(terms);
        }
        terms.key.serials()?;
        match terms.read_list()? {
            Some(list) if list.lifetime().is_some() => {
                lock(&terms.latest).adopt(&terms.key, list, now())?;
            }
            // Only a key from before lists had dates can have a file without one.
            list => {
                ensure!(
                    terms.key.calendar().is_none(),
                    "the revocation list has no date"
                );
                tracing::warn!("the revocation list has no date: fetch it again within a day");
                *lock(&terms.latest) =
                    LatestList::undated(&terms.key, list, now() + LIST_LIFETIME)?;
            }
        }
        Ok(terms)
    }

    /// Whether all who met the old terms meet these.
    pub(crate) fn follow_from(&self, old: &Self) -> bool {
        self.key.id() == old.key.id()
            && (self.policy.require.iter()).all(|it| old.policy.require.contains(it))
    }

    pub(super) fn read_list(&self) -> anyhow::Result<Option<RevocationList>> {
        let list = self.revocations.as_deref().map(read_json).transpose()?;
        Ok(list.flatten())
    }

    /// The latest list that the file has held. An older one, or one with no date, cannot take
    /// its place, since whoever answers for the issuer may have written the file.
    pub(crate) fn current_list(&self) -> Result<Option<RevocationList>, Error> {
        if self.revocations.is_none() {
            return Ok(None);
        }
        let mut latest = lock(&self.latest);
        let adopted = self.read_list().and_then(|list| match list {
            Some(list) if latest.list() != Some(&list) => {
                Ok(latest.adopt(&self.key, list, now())?)
            }
            _ => Ok(false),
        });
        if let Err(error) = adopted {
            complain(
                "revocations",
                format_args!(
                    "the file of revocations was not used: {error:#}; fetch it from the issuer again"
                ),
            );
        }
        Ok(latest.current(now())?.cloned())
    }

    /// It needs no nonce, since the proof is bound to the handshake's hash, which is never the same.
    pub(super) fn challenge(&self, revocations: Option<RevocationList>) -> Challenge {
        Challenge {
            revocations,
            ..Challenge::new(VERIFIER, &[], self.policy.clone())
        }
    }
}

impl Verifier for Terms {
    fn verify(&self, presentation: &[u8], hash: &HandshakeHash) -> Result<(), Refusal> {
        let presentation: Presentation =
            serde_json::from_slice(presentation).or(Err(Refusal::Malformed))?;
        let list = self.current_list().or(Err(Refusal::StaleList))?;
        match (self.key).verify(&presentation, &self.challenge(list), hash, now()) {
            Ok(_) => Ok(()),
            Err(Error::Unsatisfied(_)) => Err(Refusal::Policy),
            Err(Error::Expired) => Err(Refusal::Expired),
            Err(Error::Invalid(_) | Error::Malformed(_)) => Err(Refusal::Malformed),
            Err(_) => Err(Refusal::Proof),
        }
    }
}

#[cfg(test)]
mod tests {
    use secbed_credentials_crypto::{
        Attributes, Calendar, Grant, IssuerKey, Policy, Schema, Scheme, Token,
    };

    use super::{LatestLists, Refusal, Terms, TermsSection, Verifier, now};

    /// A stored key, since making one that can revoke takes seconds.
    const ISSUER: &str = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../../../tests/fixtures/2/credentials/idemix/issuer"
    );

    #[test]
    fn a_later_list_is_taken_and_neither_the_file_nor_a_reload_brings_an_older_back()
    -> anyhow::Result<()> {
        let (folder, keys) = (tempfile::tempdir()?, std::path::Path::new(ISSUER));
        let issuer: IssuerKey = secbed_runtime::files::read_json(&keys.join("secret.json"))?;
        let publish = |serials: &[u32]| {
            let list = issuer.revoke(&serials.iter().copied().collect())?;
            let list = issuer.date(list, now()..now() + 1000)?;
            anyhow::Ok(std::fs::write(
                folder.path().join("list"),
                serde_json::to_vec(&list)?,
            )?)
        };
        let section = TermsSection {
            issuer: keys.join("public.json"),
            require: Vec::new(),
            revocations: Some("list".into()),
        };
        let revoked = |terms: &Terms| {
            let list = terms.challenge(terms.current_list()?).revocations;
            anyhow::Ok(list.map(|it| it.revoked().len()))
        };
        publish(&[])?;
        let old = Terms::new(&section, folder.path())?;
        for serials in [&[1][..], &[]] {
            publish(serials)?;
            assert_eq!(revoked(&old)?, Some(1));
        }
        let new = Terms::new(&section, folder.path())?;
        LatestLists::default().hand_over(Some(&old), Some(&new));
        assert_eq!(revoked(&new)?, Some(1));
        Ok(())
    }

    #[test]
    fn sessions_outlast_only_terms_of_the_same_issuer_with_no_new_condition() -> anyhow::Result<()>
    {
        let schema = Schema::new(vec!["role:text".parse()?])?;
        let [ours, other] =
            [(); 2].map(|()| IssuerKey::generate(Scheme::Bbs, schema.clone(), None, None).unwrap());
        let terms = |issuer: &IssuerKey, role: &str| Terms {
            key: issuer.public().clone(),
            policy: Policy {
                require: vec![format!("role = {role}").parse().unwrap()],
                ..Policy::default()
            },
            revocations: None,
            latest: Default::default(),
        };
        let new = [
            terms(&ours, "medic"),
            terms(&ours, "driver"),
            terms(&other, "medic"),
        ];
        assert_eq!(
            new.map(|it| it.follow_from(&terms(&ours, "medic"))),
            [true, false, false]
        );
        Ok(())
    }

    /// A `Holder` would not show an expired credential, so the test makes the presentation itself.
    #[test]
    fn a_credential_of_a_past_period_admits_nobody() -> anyhow::Result<()> {
        let calendar = Calendar {
            start: now() - 150_000,
            period: 100_000.try_into()?,
        };
        let schema = Schema::new(vec!["role:text".parse()?])?;
        let issuer = IssuerKey::generate(Scheme::Bbs, schema, Some(calendar), None)?;
        let (key, hash) = (issuer.public(), [0; 32]);
        let terms = Terms {
            key: key.clone(),
            policy: Policy::default(),
            revocations: None,
            latest: Default::default(),
        };
        let record = Attributes::from([("role".into(), "medic".into())]);
        for (period, outcome) in [(0, Err(Refusal::Expired)), (1, Ok(()))] {
            let (offer, session) = issuer.offer(&Grant::new(&record, Some(period)))?;
            let (request, pending) = key.request(&offer)?;
            let mut credential = pending.finish(&session.answer(&request)?)?;
            let (challenge, context) = (terms.challenge(None), &hash);
            let shown = key.present(&mut credential, &challenge, context, Token::Fresh)?;
            assert_eq!(terms.verify(&serde_json::to_vec(&shown)?, &hash), outcome);
        }
        Ok(())
    }
}
