//! TLS 1.3 under the node's own Ed25519 key (RFC 9174, section 4.4).
//!
//! There is no certificate authority. The handshake shows that the peer holds the key in its
//! self-signed certificate, and the agent then compares that key with the one known for its name.

use std::collections::HashSet;
use std::io;
use std::sync::{Arc, Mutex};

use openssl::asn1::{Asn1Object, Asn1Time};
use openssl::bn::BigNum;
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::{ExtendedKeyUsage, KeyUsage, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    ClientConfig, DigitallySignedStruct, DistinguishedName, Error, ServerConfig, SignatureScheme,
};
use secbed_dtn_agent::keys::key_id;
use secbed_dtn_protocol::{Digest, NodeId};
use secbed_runtime::lock;
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector, TlsStream};

/// id-on-bundleEID and id-kp-bundleSecurity.
const BUNDLE_EID: &str = "1.3.6.1.5.5.7.8.11";
const BUNDLE_SECURITY: &str = "1.3.6.1.5.5.7.3.35";
/// What comes before the 32 bytes of an Ed25519 key in its SubjectPublicKeyInfo (RFC 8410).
const ED25519_INFO: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";
const IA5_STRING: u8 = 0x16;

pub struct Tls {
    connector: TlsConnector,
    acceptor: TlsAcceptor,
    /// Each `--peer` whose handshake failed in the last call.
    decliners: Mutex<HashSet<NodeId>>,
}

impl Tls {
    pub fn new(node: &NodeId, signer: &PKey<Private>) -> anyhow::Result<Self> {
        let chain = vec![CertificateDer::from(certificate(node, signer)?.to_der()?)];
        let key = PrivateKeyDer::Pkcs8(signer.private_key_to_pkcs8()?.into());
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, and nor do the bundles"
        )]
        let provider = Arc::new(ring::default_provider());
        let verifier = Arc::new(AnyKey(provider.signature_verification_algorithms));
        let mut client = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .dangerous()
            .with_custom_certificate_verifier(verifier.clone())
            .with_client_auth_cert(chain.clone(), key.clone_key())?;
        let mut server = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain, key)?;
        // Every session proves its key anew, and no ticket outlives one for a thief to find.
        client.resumption = rustls::client::Resumption::disabled();
        server.send_tls13_tickets = 0;
        Ok(Self {
            connector: Arc::new(client).into(),
            acceptor: Arc::new(server).into(),
            decliners: Mutex::default(),
        })
    }

    /// Other software may want an authority's certificate, and yet take a session without TLS. So
    /// a call whose handshake failed is followed by one without, in which a name whose key is known
    /// is refused. Callers are always offered TLS: they have no name yet, so one caller's failure
    /// would keep the next from proving its key.
    pub fn is_worth_offering(&self, called: Option<&NodeId>) -> bool {
        called.is_none_or(|node| !lock(&self.decliners).remove(node))
    }

    /// Notes an error of a session, and says whether TLS itself failed.
    pub fn note_failure(&self, called: Option<&NodeId>, error: &io::Error) -> bool {
        let is_tls = error.get_ref().is_some_and(|inner| inner.is::<Error>());
        lock(&self.decliners).extend(called.filter(|_| is_tls).cloned());
        is_tls
    }

    /// Section 4.4.3: the caller is the client. Gives the peer's key, if that is an Ed25519 key.
    pub async fn handshake(
        &self,
        stream: TcpStream,
        dialled: bool,
    ) -> io::Result<(TlsStream<TcpStream>, Option<Digest>)> {
        let host = ServerName::from(stream.peer_addr()?.ip());
        let stream: TlsStream<_> = match dialled {
            true => self.connector.connect(host, stream).await?.into(),
            false => self.acceptor.accept(stream).await?.into(),
        };
        // Read by the parser that checked the handshake's signature, so both see the same key.
        let certificate = stream
            .get_ref()
            .1
            .peer_certificates()
            .and_then(<[_]>::first);
        let certificate = certificate.and_then(|der| ParsedCertificate::try_from(der).ok());
        let info = certificate.map(|it| it.subject_public_key_info());
        let key = info.and_then(|info| info.strip_prefix(ED25519_INFO).map(key_id));
        Ok((stream, key))
    }
}

/// Section 4.4.2: version 3, with the node ID as a NODE-ID. It never expires, since clocks err.
fn certificate(node: &NodeId, signer: &PKey<Private>) -> anyhow::Result<X509> {
    let mut name = X509Name::builder()?;
    name.append_entry_by_text("CN", "secbed-dtn")?;
    let (name, id) = (name.build(), node.to_string());
    let [high, low] = (id.len() as u16).to_be_bytes();
    let length: &[u8] = match id.len() {
        0..128 => &[low],
        128..256 => &[0x81, low],
        _ => &[0x82, high, low],
    };
    let id = [&[IA5_STRING], length, id.as_bytes()].concat();

    let mut certificate = X509::builder()?;
    certificate.set_version(2)?;
    certificate.set_serial_number(&*BigNum::from_u32(1)?.to_asn1_integer()?)?;
    certificate.set_subject_name(&name)?;
    certificate.set_issuer_name(&name)?;
    certificate.set_not_before(&*Asn1Time::from_unix(0)?)?;
    certificate.set_not_after(&*Asn1Time::from_str("99991231235959Z")?)?;
    certificate.set_pubkey(signer)?;
    let names = SubjectAlternativeName::new()
        .other_name2(Asn1Object::from_str(BUNDLE_EID)?, &id)
        .build(&certificate.x509v3_context(None, None))?;
    certificate.append_extension(names)?;
    certificate.append_extension(KeyUsage::new().digital_signature().build()?)?;
    let mut purposes = ExtendedKeyUsage::new();
    certificate.append_extension(
        purposes
            .other(BUNDLE_SECURITY)
            .client_auth()
            .server_auth()
            .build()?,
    )?;
    certificate.sign(signer, MessageDigest::null())?;
    Ok(certificate.build())
}

/// Takes any version 3 certificate whose key signs the handshake.
#[derive(Debug)]
struct AnyKey(WebPkiSupportedAlgorithms);

/// The part that rustls asks of both kinds of verifier.
macro_rules! signature_checks {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            Err(rustls::PeerIncompatible::Tls12NotOffered.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            verify_tls13_signature(message, certificate, signature, &self.0)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.0.supported_schemes()
        }
    };
}

impl ServerCertVerifier for AnyKey {
    signature_checks!();

    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        ParsedCertificate::try_from(certificate).map(|_| ServerCertVerified::assertion())
    }
}

impl ClientCertVerifier for AnyKey {
    signature_checks!();

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    /// It is asked for, as section 4.4.3 demands. A caller with none has proved no key.
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn verify_client_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        ParsedCertificate::try_from(certificate).map(|_| ClientCertVerified::assertion())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use openssl::pkey::{PKey, Private};
    use rustls::crypto::ring;
    use rustls::pki_types::PrivateKeyDer;
    use rustls::sign::{CertifiedKey, SingleCertAndKey};
    use secbed_dtn_protocol::Digest;
    use secbed_dtn_protocol::endpoint::parse_node;
    use tokio::net::{TcpListener, TcpStream};

    use super::{Tls, certificate, key_id};

    /// It shows the certificate of `shown`, and signs with `held`.
    fn end(shown: &PKey<Private>, held: &PKey<Private>) -> Tls {
        let node = parse_node("bob").unwrap();
        let mut tls = Tls::new(&node, held).unwrap();
        let chain = vec![certificate(&node, shown).unwrap().to_der().unwrap().into()];
        let key = PrivateKeyDer::Pkcs8(held.private_key_to_pkcs8().unwrap().into());
        let key = CertifiedKey::new(chain, ring::sign::any_supported_type(&key).unwrap());
        let resolver = Arc::new(SingleCertAndKey::from(key));
        let mut client = (**tls.connector.config()).clone();
        let mut server = (**tls.acceptor.config()).clone();
        client.client_auth_cert_resolver = resolver.clone();
        server.cert_resolver = resolver;
        (tls.connector, tls.acceptor) = (Arc::new(client).into(), Arc::new(server).into());
        tls
    }

    /// The key that `own` takes the other end to have proved, or `None` if the handshake fails.
    async fn proved(own: &Tls, other: &Tls, dialled: bool) -> Option<Option<Digest>> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let near = TcpStream::connect(listener.local_addr().unwrap()).await;
        let (far, _) = listener.accept().await.unwrap();
        let (outcome, _) = tokio::join!(
            own.handshake(near.unwrap(), dialled),
            other.handshake(far, !dialled)
        );
        outcome.ok().map(|(_, key)| key)
    }

    #[tokio::test]
    async fn a_certificate_proves_nothing_without_its_key() {
        let [own, bob, thief] = [(); 3].map(|()| PKey::generate_ed25519().unwrap());
        let own = Tls::new(&parse_node("alice").unwrap(), &own).unwrap();
        let id = key_id(&bob.raw_public_key().unwrap());
        for dialled in [false, true] {
            assert_eq!(
                proved(&own, &end(&bob, &bob), dialled).await,
                Some(Some(id))
            );
            assert_eq!(proved(&own, &end(&bob, &thief), dialled).await, None);
        }
    }

    #[test]
    fn only_a_failed_handshake_turns_tls_off_and_only_for_the_next_call() {
        let bob = parse_node("bob").unwrap();
        let tls = Tls::new(&bob, &PKey::generate_ed25519().unwrap()).unwrap();
        assert!(!tls.note_failure(Some(&bob), &std::io::ErrorKind::TimedOut.into()));
        assert!(tls.is_worth_offering(Some(&bob)));
        let failure = std::io::Error::other(rustls::Error::DecryptError);
        assert!(tls.note_failure(Some(&bob), &failure));
        let offers = [None, Some(&bob), Some(&bob)].map(|it| tls.is_worth_offering(it));
        assert_eq!(offers, [true, false, true]);
    }
}
