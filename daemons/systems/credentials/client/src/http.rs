//! Requests to one issuer or verifier.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::{HeaderMap, Method, Request, header};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy;
use hyper_util::client::legacy::connect::{HttpConnector, HttpInfo};
use hyper_util::rt::TokioExecutor;
use secbed_credentials_protocol::{Accepted, Asked, Fingerprint, Refusal, Showing, padded};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::Url;
use crate::tls::{self, Pin};

/// Above the size of a public key that can revoke the most holders.
const MAX_REPLY: usize = 4 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Covers the handshake too. It is long because all of a daemon's threads may be verifying.
const REPLY_TIMEOUT: Duration = Duration::from_secs(90);

/// Talks to one TLS key at one address. Use one for each showing, as a shared connection would
/// link them.
///
/// When the peer refuses a request, its [`Refusal`] is the root cause of the error.
pub struct Client {
    url: Url,
    http: legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    pin: Pin,
    is_local: bool,
    headers: HeaderMap,
    bytes: usize,
}

impl Client {
    /// With no `key`, anyone may answer: check [`Client::peer_key`] before sending a secret.
    pub fn new(url: &Url, key: Option<Fingerprint>) -> anyhow::Result<Self> {
        let pin: Pin = Arc::new(key.map(Into::into).unwrap_or_default());
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls::config(pin.clone())?)
            .https_only()
            .enable_http1()
            .wrap_connector(tcp);
        Ok(Self {
            url: url.clone(),
            http: legacy::Client::builder(TokioExecutor::new()).build(connector),
            pin,
            is_local: false,
            headers: HeaderMap::new(),
            bytes: 0,
        })
    }

    /// A client of the same address and TLS key, with a connection of its own.
    pub fn reconnect(&self) -> anyhow::Result<Self> {
        Self::new(&self.url, Some(self.peer_key()?))
    }

    /// Where it sends its requests.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The TLS key that receives every request. It is known once there has been a reply.
    pub fn peer_key(&self) -> anyhow::Result<Fingerprint> {
        self.pin.get().copied().context("nobody has answered yet")
    }

    /// Whether the last reply came from a loopback address.
    pub fn is_local(&self) -> bool {
        self.is_local
    }

    /// The headers of the last reply.
    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// The length of all bodies so far, in both directions, without their padding.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Asks a verifier for a challenge. The request says nothing about the holder.
    pub async fn challenge(&mut self) -> anyhow::Result<Asked> {
        self.post_empty("/challenges").await
    }

    /// Sends a verifier the answer to its challenge.
    pub async fn submit(&mut self, showing: &Showing) -> anyhow::Result<Accepted> {
        self.post("/presentations", showing).await
    }

    /// A `GET` whose reply is JSON.
    pub async fn get<T: DeserializeOwned>(&mut self, path: &str) -> anyhow::Result<T> {
        self.call(Method::GET, path, Vec::new()).await
    }

    /// A `POST` of padded JSON.
    pub async fn post<T: DeserializeOwned>(
        &mut self,
        path: &str,
        body: &impl Serialize,
    ) -> anyhow::Result<T> {
        self.call(Method::POST, path, padded(body)?).await
    }

    pub(crate) async fn post_empty<T: DeserializeOwned>(
        &mut self,
        path: &str,
    ) -> anyhow::Result<T> {
        self.call(Method::POST, path, Vec::new()).await
    }

    async fn call<T: DeserializeOwned>(
        &mut self,
        method: Method,
        path: &str,
        body: Vec<u8>,
    ) -> anyhow::Result<T> {
        let uri = format!("{}{path}", self.url);
        let outcome = timeout(REPLY_TIMEOUT, self.exchange(method, &uri, body)).await;
        outcome
            .unwrap_or_else(|_| Err(anyhow!("no reply")))
            .context(uri)
    }

    async fn exchange<T: DeserializeOwned>(
        &mut self,
        method: Method,
        uri: &str,
        body: Vec<u8>,
    ) -> anyhow::Result<T> {
        self.bytes += body.trim_ascii_end().len();
        let request = Request::builder()
            .method(method)
            .uri(uri)
            .header(header::CONTENT_TYPE, "application/json")
            .body(Full::from(body))?;
        let (head, body) = match self.http.request(request).await {
            Err(error) if error.is_connect() => Err(error).context("cannot reach it")?,
            reply => reply?.into_parts(),
        };
        let body = Limited::new(body, MAX_REPLY).collect().await;
        let body = body.map_err(|error| anyhow!(error))?.to_bytes();
        // A task returns the connection to the pool. Unless it runs now, the next request may
        // open a second connection and pay for another handshake.
        tokio::task::yield_now().await;

        let peer = head.extensions.get().map(HttpInfo::remote_addr);
        self.is_local = peer.is_some_and(|peer| peer.ip().to_canonical().is_loopback());
        self.headers = head.headers;
        self.bytes += body.trim_ascii_end().len();
        if head.status.is_success() {
            return Ok(serde_json::from_slice(&body)?);
        }
        match serde_json::from_slice::<Refusal>(&body) {
            Ok(refusal) => Err(refusal.into()),
            Err(_) => bail!("{}; is this the right daemon?", head.status),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rustls::ServerConfig;
    use rustls::pki_types::PrivateKeyDer;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;
    use tokio_rustls::TlsAcceptor;

    use super::Client;

    fn acceptor() -> anyhow::Result<TlsAcceptor> {
        let made = rcgen::generate_simple_self_signed([])?;
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "ring has no post-quantum key exchange")]
        let config = ServerConfig::builder().with_no_client_auth();
        Ok(Arc::new(config.with_single_cert(vec![made.cert.into()], key)?).into())
    }

    /// Answers one request and closes the connection. It fails unless a request arrives.
    async fn answer(listener: &TcpListener, tls: &TlsAcceptor) -> anyhow::Result<()> {
        let mut stream = tls.accept(listener.accept().await?.0).await?;
        anyhow::ensure!(stream.read(&mut [0; 4096]).await? > 0);
        let reply = b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 4\r\n\r\nnull";
        stream.write_all(reply).await?;
        Ok(stream.shutdown().await?)
    }

    #[tokio::test]
    async fn a_later_connection_must_reach_the_key_of_the_first() -> anyhow::Result<()> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let mut client = Client::new(&listener.local_addr()?.to_string().parse()?, None)?;
        let (first, other) = (acceptor()?, acceptor()?);
        for (tls, expected) in [(&first, true), (&other, false), (&first, true)] {
            let (heard, reply) = tokio::join!(answer(&listener, tls), client.get::<()>("/"));
            assert_eq!((heard.is_ok(), reply.is_ok()), (expected, expected));
        }
        assert!(client.is_local());
        Ok(())
    }
}
