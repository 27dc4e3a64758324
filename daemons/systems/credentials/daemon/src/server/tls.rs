//! A daemon's TLS key. There is no certificate authority: a handshake proves only that the server
//! holds its key, and the wallet decides by the key's [`Fingerprint`] whether to send it anything.

use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::Context;
use rcgen::{CertificateParams, KeyPair};
use rustls::ServerConfig;
use rustls::crypto::ring;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::ParsedCertificate;
use secbed_credentials_crypto::{Bytes, Format};
use secbed_credentials_protocol::Fingerprint;
use secbed_runtime::lock;
use serde::{Deserialize, Serialize};
use tokio_rustls::TlsAcceptor;
use zeroize::Zeroizing;

use crate::store;

/// A daemon's key, and a certificate that the key signs itself. Clones share it.
#[derive(Clone)]
pub struct TlsKey(Arc<Mutex<(Fingerprint, TlsAcceptor)>>);

#[derive(Deserialize, Serialize)]
struct StoredKey {
    format: Format,
    pkcs8: Bytes,
}

impl TlsKey {
    /// A key that ends with the process.
    pub fn generate() -> anyhow::Result<Self> {
        Self::new(KeyPair::generate()?)
    }

    /// Makes the file unless it is there.
    pub fn open_or_create(path: &Path) -> anyhow::Result<Self> {
        if !store::exists(path)? {
            let stored = StoredKey {
                format: Format::default(),
                pkcs8: Zeroizing::new(KeyPair::generate()?).serialize_der().into(),
            };
            store::create_private(path, &stored)?;
        }
        Self::open(path)
    }

    /// Reads a file that [`TlsKey::open_or_create`] made.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let stored: StoredKey = store::read(path).map_err(|error| match error.is::<serde_json::Error>() {
            true => anyhow::anyhow!(
                "{} is not a TLS key that this `secbed-abc tls-key` can read, and is left as it is. For a new key, name a file that does not exist. The cause: {}",
                path.display(),
                error.root_cause()
            ),
            false => error,
        })?;
        let pair = KeyPair::try_from(&*stored.pkcs8);
        Self::new(pair.with_context(|| format!("{} has no TLS key", path.display()))?)
    }

    /// What wallets know the key by.
    pub fn fingerprint(&self) -> Fingerprint {
        lock(&self.0).0
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        lock(&self.0).1.clone()
    }

    /// Serves new connections under `other`.
    pub(crate) fn replace(&self, other: &Self) {
        let other = lock(&other.0).clone();
        *lock(&self.0) = other;
    }

    fn new(pair: KeyPair) -> anyhow::Result<Self> {
        let pair = Zeroizing::new(pair);
        let certificate = CertificateDer::from(CertificateParams::default().self_signed(&*pair)?);
        let fingerprint =
            Fingerprint::of(&ParsedCertificate::try_from(&certificate)?.subject_public_key_info());
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, which the manual says"
        )]
        let provider = ring::default_provider();
        let key = PrivateKeyDer::Pkcs8(pair.serialize_der().into());
        let mut config = ServerConfig::builder_with_provider(provider.into())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)?;
        // A ticket would let the server recognise a holder at its next connection.
        config.send_tls13_tickets = 0;
        let acceptor = Arc::new(config).into();
        Ok(Self(Arc::new(Mutex::new((fingerprint, acceptor)))))
    }
}
