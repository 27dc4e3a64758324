//! What a verifier does beside judging: its status, its reloads and its revocation list.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, ensure};
use secbed_credentials_crypto::PublicKey;
use secbed_credentials_protocol::{KeyId, VerifierEndorsement, format_time};
use secbed_runtime::{Status, lock};
use tokio::time::timeout;

use super::Revocations;
use super::service::{SELF_ASSERTED, Verifier};
use crate::server::{Party, TlsKey};
use crate::{clock, store};

/// How long a starting verifier waits for its first list.
const CATCH_UP: Duration = Duration::from_secs(5);
/// Seconds. An endorsement that ends sooner counts against the verifier's health.
const LAST_DAY: u64 = 86_400;

/// The files that a reload reads again.
pub(super) struct Files {
    pub key: PathBuf,
    pub tls_key: Option<PathBuf>,
    pub endorsement: Option<PathBuf>,
}

impl Files {
    /// The endorsement, which must be the issuer's for this name and TLS key.
    pub fn endorsement(
        &self,
        key: &PublicKey,
        name: &str,
        tls: &TlsKey,
    ) -> anyhow::Result<Option<VerifierEndorsement>> {
        let read = |path: &PathBuf| {
            let endorsement: VerifierEndorsement = store::read(path)?;
            let verdict = endorsement.check(key, name, tls.fingerprint(), clock::now());
            verdict.with_context(|| path.display().to_string())?;
            Ok(endorsement)
        };
        self.endorsement.as_ref().map(read).transpose()
    }
}

impl Party for Verifier {
    fn status(&self) -> Status {
        let endorsed_until = lock(&self.endorsement)
            .as_ref()
            .map(VerifierEndorsement::expires);
        let ending = endorsed_until.filter(|end| *end < clock::now() + LAST_DAY).map(|end| {
            format!(
                "its endorsement is good only until {}. Get a new one with `secbed-abc issuer endorse`, and reload",
                format_time(end)
            )
        });
        let is_mute = self.is_mute.load(Ordering::Relaxed);
        let mute = "it cannot write its output, so it accepts nobody. Restart it with the program that reads that";
        let list = self.revocations.as_ref().map(Revocations::latest);
        Status::default()
            .problems(self.revocations.as_ref().and_then(Revocations::problem))
            .problems(ending)
            .problems(clock::doubt(&self.key))
            .problems((!self.trusts_values).then_some(SELF_ASSERTED))
            .problems(is_mute.then_some(mute))
            .fact("name", &self.name)
            .fact("scheme", self.key.scheme().to_string())
            .fact("issuer", KeyId::from(&self.key))
            .fact("fingerprint", self.tls.fingerprint())
            .fact(
                "endorsed_until",
                endorsed_until.map(|it| format_time(it).to_string()),
            )
            .fact(
                "list_ends",
                list.as_ref()
                    .map(|it| format_time(it.expires()).to_string()),
            )
            .fact("revoked", list.map(|it| it.revoked()))
            .fact("accepted", self.accepted.get())
    }

    async fn reload(&self) -> anyhow::Result<()> {
        let key: PublicKey = store::read(&self.files.key)?;
        ensure!(
            key.id() == self.key.id(),
            "{} now has another issuer's key, and that takes a restart",
            self.files.key.display()
        );
        let tls = self.files.tls_key.as_deref();
        let tls = tls.map_or_else(|| Ok(self.tls.clone()), TlsKey::open)?;
        let endorsement = self.files.endorsement(&key, &self.name, &tls)?;
        if let Some(revocations) = self.revocations.as_ref().filter(|it| it.is_carried()) {
            revocations.refresh().await?;
        }
        self.tls.replace(&tls);
        *lock(&self.endorsement) = endorsement;
        Ok(())
    }

    /// Fetches the list before the first showing, unless the issuer is slow to answer.
    async fn prepare(&self) {
        if let Some(revocations) = &self.revocations {
            timeout(CATCH_UP, revocations.refresh_or_warn()).await.ok();
        }
    }

    async fn background(&self) {
        if let Some(revocations) = &self.revocations {
            revocations.follow().await;
        }
    }
}
