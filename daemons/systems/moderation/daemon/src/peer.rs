//! A peer on the network: keeping its keys and certificates up to date.

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, ensure};
use futures_util::future::{join_all, try_join_all};
use secbed_moderation_protocol::{
    Algorithm, AuthorityRequest, Epoch, Id, Message, Packet, PendingKeys, Recipient, Refusal,
    Verified,
};
use secbed_ndn::{Interest, Name};
use secbed_runtime::{complain, lock};
use tokio::time::{sleep, timeout};
use tracing::{debug, info};
use zeroize::Zeroizing;

use crate::net::Net;
use crate::store::Store;

/// An identity on the network. Clones share one store and one face.
#[derive(Clone)]
pub struct Peer {
    store: Arc<Mutex<Store>>,
    /// Its identity.
    pub id: Id,
    /// Its connection to the forwarder.
    pub net: Net,
}

impl Peer {
    pub(crate) fn new(store: Store, net: Net) -> Self {
        Self {
            id: store.keyring.id().clone(),
            store: Arc::new(Mutex::new(store)),
            net,
        }
    }

    /// Locks the keys and the state. Do not hold the lock across an `await`.
    pub fn store(&self) -> MutexGuard<'_, Store> {
        lock(&self.store)
    }

    /// Gets this identity's keys for the generator's current epoch.
    pub async fn enrol(&self) -> anyhow::Result<()> {
        let anchor = self.store().anchor()?;
        if anchor.scheme != Algorithm::Ibas {
            let mut store = self.store();
            let secret = store.enrolment.secret.to_bytes()?;
            return store.install(0, &secret);
        }
        let request = self.store().enrolment.request(&anchor, &self.id)?;
        let (epoch, keys) = self.extract(&anchor.authority, request).await?;
        // The list tells whether this device replaces another, which it must know before it signs.
        ensure!(
            epoch == 0
                || self
                    .catch_up_with(&anchor.authority, self.patience())
                    .await?,
            "{} gave keys and then fell silent; try again",
            anchor.authority
        );
        self.store().install(epoch, &keys)?;
        info!(identity = %self.id, epoch, "enrolled");
        Ok(())
    }

    /// Gets the keys that `message` needs, if it is a private one for this identity.
    pub async fn fetch_keys_for(&self, message: &Message) -> anyhow::Result<()> {
        let recipient = message.head().post().recipient.as_ref();
        let Some(&Recipient { epoch, .. }) = recipient.filter(|it| it.id == self.id) else {
            return Ok(());
        };
        if self.store().keyring.decrypts(epoch) {
            return Ok(());
        }
        if self.store().needs_keys() {
            self.enrol().await?;
        }
        if self.store().keyring.epoch() > Some(epoch) {
            let anchor = self.store().anchor()?;
            let request = self.store().enrolment.request_past(&anchor, epoch)?;
            let (_, key) = self.extract(&anchor.authority, request).await?;
            self.store().keyring.install_decrypting(epoch, &key)?;
        }
        Ok(())
    }

    /// Follows every authority's revocation list, and renews the keys in a new epoch.
    pub async fn keep_current(&self) -> anyhow::Result<()> {
        let authorities = self.authorities();
        let watches = authorities.iter().map(|authority| self.watch(authority));
        tokio::try_join!(try_join_all(watches), self.renew()).map(drop)
    }

    /// Goes on with `store`, which is this identity's folder opened anew, if it has more anchors.
    pub(crate) async fn trust_as(&self, store: Store) -> anyhow::Result<()> {
        let new = Self::new(store, self.net.clone());
        if new.authorities() == self.authorities() {
            return Ok(());
        }
        // First, or a signer that a new authority has revoked could get in.
        new.catch_up(self.patience()).await?;
        let (mut old, mut new) = (self.store(), new.store());
        old.save_bulletins()?;
        new.refresh()?;
        new.samples = old.samples.clone();
        std::mem::swap(&mut *old, &mut *new);
        Ok(())
    }

    /// Fetches the certificates of everyone whom the authorities have admitted.
    pub async fn cache_certificates(&self) -> anyhow::Result<()> {
        if self.store().enrolment.public.scheme == Algorithm::Ibas {
            return Ok(());
        }
        for authority in self.authorities() {
            for place in 0.. {
                let entry = Interest::new(AuthorityRequest::Roll(place).name(&authority)).fresh();
                let name = Name::from_value(self.net.fetch(entry).await?.content().clone())?;
                if name.is_empty() {
                    break;
                }
                self.fetch_chain(name).await?;
            }
        }
        Ok(())
    }

    /// Tries for one Interest lifetime to get each certificate. Verification tells if that failed.
    pub async fn fetch_certificates(&self, mut names: Vec<Name>) {
        names.sort();
        names.dedup();
        let attempt = async |name: Name| {
            let outcome = timeout(self.net.lifetime(), self.fetch_chain(name.clone())).await;
            if !matches!(outcome, Ok(Ok(()))) {
                debug!(%name, ?outcome, "no certificate");
            }
        };
        join_all(names.into_iter().map(attempt)).await;
    }

    /// Fetches the certificates that `packets` need.
    pub async fn fetch_certificates_for(&self, packets: &[Packet]) {
        let missing = |packet| self.store().keyring.missing_certificates(packet);
        self.fetch_certificates(packets.iter().flat_map(missing).collect())
            .await;
    }

    /// Verifies `packet`, with the certificates that it may need.
    pub async fn verify(&self, packet: Packet) -> Result<Verified, Refusal> {
        self.fetch_certificates_for(std::slice::from_ref(&packet))
            .await;
        self.store().keyring.verify(packet)
    }

    pub(crate) fn authorities(&self) -> Vec<Id> {
        let store = self.store();
        let anchors = store.keyring.trust().anchors();
        anchors.map(|anchor| anchor.authority.clone()).collect()
    }

    /// A certificate names its issuer's, so the chain costs one round trip for each hop.
    async fn fetch_chain(&self, name: Name) -> anyhow::Result<()> {
        let certificate = self.net.fetch(Interest::new(name)).await?;
        let issuer = self.store().add_certificate(&certificate)?;
        if let Some(issuer) = issuer {
            let issuer = self.net.fetch(Interest::new(issuer)).await?;
            self.store().add_certificate(&issuer)?;
            self.store().add_certificate(&certificate)?;
        }
        Ok(())
    }

    async fn extract(
        &self,
        authority: &Id,
        (request, pending): (Vec<u8>, PendingKeys),
    ) -> anyhow::Result<(Epoch, Zeroizing<Vec<u8>>)> {
        let interest = Interest::new(AuthorityRequest::Extract.name(authority));
        let answer = self.net.fetch(interest.with_parameters(&request)).await?;
        let opened = pending.open(answer.content());
        opened.with_context(|| format!("{authority} gave no keys"))
    }

    async fn renew(&self) -> anyhow::Result<()> {
        loop {
            sleep(self.net.retry / 4).await;
            let outdated = {
                let store = self.store();
                store.keyring.epoch().is_some() && store.needs_keys()
            };
            if outdated && let Err(error) = self.enrol().await {
                complain("renewal", format_args!("{error:#}"));
                sleep(self.net.lifetime()).await;
            }
        }
    }
}
