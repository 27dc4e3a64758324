//! Which certificates an HTTPS tracker may have.

use std::sync::{Arc, LazyLock};

use anyhow::{anyhow, ensure};
use hyper::Uri;
use hyper::http::uri::Scheme;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use secbed_runtime::text;

const MAX_ROOTS_FILE: usize = 16 << 20;

/// The system's root certificates, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.
static ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut found = rustls_native_certs::load_native_certs();
    for error in found.errors {
        tracing::warn!("cannot read a root certificate: {error}");
    }
    // The library misses a certificate that follows a byte order mark.
    if let Some(path) = std::env::var_os("SSL_CERT_FILE")
        && let Ok(bytes) = text::read_at_most(path.as_ref(), MAX_ROOTS_FILE)
        && let text = text::decode_lossy(&bytes)
        && text.as_bytes() != bytes
    {
        let certificates = CertificateDer::pem_slice_iter(text.as_bytes());
        found.certs.extend(certificates.map_while(Result::ok));
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(found.certs);
    roots.into()
});

pub fn is_secure(uri: &Uri) -> bool {
    uri.scheme() == Some(&Scheme::HTTPS)
}

/// The roots are read only when a URL needs them.
pub fn config(uri: &Uri) -> anyhow::Result<ClientConfig> {
    let roots = match is_secure(uri) {
        true => ROOTS.clone(),
        false => RootCertStore::empty().into(),
    };
    ensure!(
        !(is_secure(uri) && roots.is_empty()),
        "this host has no root certificates; install ca-certificates, or set SSL_CERT_FILE"
    );
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, and peers talk in the clear anyway"
    )]
    let provider = rustls::crypto::ring::default_provider();
    Ok(ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth())
}

/// Leaves out the wrappers' words, and adds the remedy for a certificate.
pub fn explain(error: anyhow::Error) -> anyhow::Error {
    let cause = error.root_cause().to_string();
    let remedy = if cause.contains("UnknownIssuer") {
        "; if you trust its authority, name that certificate in SSL_CERT_FILE"
    } else if cause.contains("CaUsedAsEndEntity") {
        "; a self-signed certificate must be made with basicConstraints=CA:FALSE, and named in SSL_CERT_FILE"
    } else {
        ""
    };
    anyhow!("{cause}{remedy}")
}
