//! What a wallet stores: its identity, and for each issuer a key and credentials.

use std::collections::{BTreeMap, btree_map};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use secbed_credentials_client::IssuerClient;
use secbed_credentials_crypto::{Condition, Credential, PublicKey, StoredCredential, Token};
use secbed_credentials_protocol::{Asked, Bounds, Fingerprint, Identity, KeyId, Showing};

use crate::{clock, store};

const IDENTITY: &str = "wallet.json";
const BOUNDS: &str = "bounds.json";
const KEY: &str = ".key.json";
const CREDENTIAL: &str = StoredCredential::SUFFIX;

/// An open wallet. Others wait until it is dropped, so no two of them take the same token.
pub struct Wallet {
    /// The key that issuers enrol.
    pub identity: Identity,
    path: PathBuf,
    entries: BTreeMap<[u8; 32], Entry>,
    _lock: File,
}

/// What a wallet has from one issuer.
pub struct Entry {
    /// The issuer's public key.
    pub key: PublicKey,
    /// The credentials.
    pub stored: StoredCredential,
}

impl Entry {
    /// The credential for the current period.
    pub fn current(&mut self) -> secbed_credentials_crypto::Result<&mut Credential> {
        self.stored.current(&self.key, clock::now())
    }
}

impl Wallet {
    /// Opens a wallet, and makes it first unless there is one.
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        store::create_folder(path)?;
        let lock = store::lock(path)?;
        if !store::exists(&path.join(IDENTITY))? {
            store::create_private(&path.join(IDENTITY), &Identity::generate())?;
        }
        drop(lock);
        Self::open(path)
    }

    /// Opens a wallet, and waits while another process has it open.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let identity = store::read_if_present(&path.join(IDENTITY))?;
        let identity = identity.with_context(|| {
            format!(
                "{} has no wallet; run `secbed-abc wallet init`",
                path.display()
            )
        })?;
        Ok(Self {
            identity,
            path: path.into(),
            entries: BTreeMap::new(),
            _lock: store::lock(path)?,
        })
    }

    /// The issuers whose credentials it has.
    pub fn issuers(&self) -> anyhow::Result<Vec<KeyId>> {
        let mut ids = Vec::new();
        for file in self.path.read_dir()? {
            let name = file?.file_name();
            let stem = name.to_str().and_then(|name| name.strip_suffix(CREDENTIAL));
            ids.extend(
                stem.and_then(|stem| hex::FromHex::from_hex(stem).ok())
                    .map(KeyId),
            );
        }
        ids.sort_by_key(|id| id.0);
        Ok(ids)
    }

    /// One issuer's key and credentials, which are read at the first call.
    pub fn entry(&mut self, issuer: KeyId) -> anyhow::Result<&mut Entry> {
        let [key, credential] = [KEY, CREDENTIAL].map(|kind| self.file(issuer, kind));
        Ok(match self.entries.entry(issuer.0) {
            btree_map::Entry::Occupied(known) => known.into_mut(),
            btree_map::Entry::Vacant(place) => {
                ensure!(
                    credential.try_exists()?,
                    "the wallet has no credential from the issuer {issuer}"
                );
                let (mut stored, key): (StoredCredential, _) =
                    (store::read(&credential)?, store::read(&key)?);
                stored.normalise(&key)?;
                place.insert(Entry { key, stored })
            }
        })
    }

    /// Gets and stores the current period's credential, and with `ahead` that of the next. They
    /// replace earlier ones, but for unshown U-Prove tokens.
    pub async fn get(
        &mut self,
        issuer: &mut IssuerClient,
        tokens: u32,
        ahead: bool,
    ) -> anyhow::Result<()> {
        let key = issuer.key().clone();
        let id = KeyId::from(&key);
        if !store::exists(&self.file(id, KEY))? {
            store::create_private(&self.file(id, KEY), &key)?;
        }
        // A file that cannot be read, such as a later version's, is not replaced.
        let older = match store::exists(&self.file(id, CREDENTIAL))? {
            true => Some(self.entry(id)?.stored.clone()),
            false => None,
        };
        let period = key.period_at(clock::now());
        let credential = issuer.obtain(&self.identity, period, tokens).await?;
        let next = match period.filter(|_| ahead) {
            Some(period) => Some(
                issuer
                    .obtain(&self.identity, Some(period + 1), tokens)
                    .await?,
            ),
            None => None,
        };
        let mut stored = StoredCredential::new(credential, next);
        if let Some(older) = older {
            stored.keep_tokens_of(older, &key);
        }
        self.entries.insert(id.0, Entry { key, stored });
        self.save(id)
    }

    /// Reads every credential before a verifier is contacted. Reading takes a time that differs
    /// between holders, which a waiting verifier could measure. An unreadable credential is
    /// reported when it is asked for.
    pub fn load(&mut self) -> anyhow::Result<()> {
        for issuer in self.issuers()? {
            self.entry(issuer).ok();
        }
        Ok(())
    }

    /// Checks hidden `conditions` against those that the verifier asked before, and stores them.
    /// The file is written every time, so the time taken does not tell a first visit.
    pub fn admit_bounds(
        &self,
        verifier: &str,
        conditions: &[&Condition],
        agreed: &[Condition],
    ) -> anyhow::Result<()> {
        if conditions.is_empty() {
            return Ok(());
        }
        let path = self.path.join(BOUNDS);
        let mut bounds: Bounds = store::read_if_present(&path)?.unwrap_or_default();
        bounds.admit(verifier, conditions, agreed)?;
        store::write_private(&path, &bounds)
    }

    /// Answers a challenge from the holder of a TLS key. A token is stored as shown before anyone
    /// can see it.
    pub fn present(
        &mut self,
        asked: &Asked,
        verifier: Fingerprint,
        token: Token,
    ) -> anyhow::Result<Showing> {
        let Entry { key, stored } = self.entry(asked.issuer)?;
        let credential = stored.current(key, clock::now())?;
        let before = credential.tokens();
        let presentation = key.present(credential, &asked.challenge, &verifier.0, token)?;
        if credential.tokens() < before {
            self.save(asked.issuer)?;
        }
        Ok(Showing {
            nonce: asked.challenge.nonce.clone(),
            presentation,
        })
    }

    fn save(&mut self, issuer: KeyId) -> anyhow::Result<()> {
        store::write_private(&self.file(issuer, CREDENTIAL), &self.entry(issuer)?.stored)
    }

    fn file(&self, issuer: KeyId, kind: &str) -> PathBuf {
        self.path.join(format!("{issuer}{kind}"))
    }
}

#[cfg(test)]
mod tests {
    use secbed_credentials_crypto::{Challenge, Grant, Policy, Scheme, StoredCredential, Token};
    use secbed_credentials_protocol::{Asked, Fingerprint};

    use super::{CREDENTIAL, KEY, Wallet, store};
    use crate::test_keys::{issuer_key, record};

    #[test]
    fn a_bound_and_a_shown_token_are_remembered_after_a_restart() -> anyhow::Result<()> {
        let (scratch, issuer) = (tempfile::tempdir()?, issuer_key(Scheme::UproveRistretto));
        let (key, mut wallet) = (issuer.public(), Wallet::create(scratch.path())?);
        let (offer, session) = issuer.offer(&Grant::new(&record("staff"), Some(0)))?;
        let (request, pending) = key.request(&offer)?;
        let stored = StoredCredential::new(pending.finish(&session.answer(&request)?)?, None);
        store::write_private(&wallet.file(key.into(), CREDENTIAL), &stored)?;
        store::write_private(&wallet.file(key.into(), KEY), key)?;
        let asked = Asked {
            issuer: key.into(),
            endorsement: None,
            challenge: Challenge::new("door", b"nonce", Policy::default()),
        };
        for (bound, is_first) in [("age > 17", true), ("age > 40", false)] {
            let admitted = wallet.admit_bounds("door", &[&bound.parse()?], &[]);
            let shown = wallet.present(&asked, Fingerprint([1; 32]), Token::Fresh);
            assert_eq!([admitted.is_ok(), shown.is_ok()], [is_first; 2]);
            drop(wallet);
            wallet = Wallet::open(scratch.path())?;
        }
        Ok(())
    }
}
