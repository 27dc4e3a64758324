//! Getting a URL from a tracker.
//!
//! hyper's client speaks HTTP. This file chooses where it may connect: from the address that the
//! peer listens on, and after a redirect never to an address nearer than the last.

use std::net::IpAddr;

use anyhow::{Context, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::header::{AUTHORIZATION, LOCATION, USER_AGENT};
use hyper::http::uri::Scheme;
use hyper::{Request, Uri};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpInfo;
use hyper_util::rt::{TokioExecutor, TokioIo};
use iri_string::types::{UriAbsoluteStr, UriReferenceStr};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use tokio::net::TcpStream;
use tower::service_fn;

use super::look_up;
use super::tls::{self, is_secure};
use crate::network::connect;

const MAX_ANSWER: usize = 1 << 20;
const MAX_REDIRECTS: usize = 5;
/// What people leave in URLs, and RFC 3986 does not allow there.
const UNSAFE: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// How far away an address is. If a redirect could lead nearer, any tracker could have requests
/// sent to the user's own machines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Host,
    Link,
    Private,
    Public,
}

/// The body of the response, after any redirects.
pub async fn get(mut uri: Uri, from: Option<IpAddr>) -> anyhow::Result<Bytes> {
    let mut nearest = Scope::Host;
    for _ in 0..=MAX_REDIRECTS {
        let connector = service_fn(move |uri| {
            Box::pin(async move { dial(&uri, from, nearest).await.map(TokioIo::new) })
        });
        let connector = HttpsConnector::from((connector, tls::config(&uri)?));
        let client = Client::builder(TokioExecutor::new()).build(connector);
        let response = client.request(request(&uri)?).await;
        let (head, body) = response
            .map_err(|error| tls::explain(error.into()))?
            .into_parts();
        let location = head.headers.get(LOCATION);
        let Some(location) = location.filter(|_| head.status.is_redirection()) else {
            ensure!(head.status.is_success(), "HTTP status {}", head.status);
            let body = Limited::new(body, MAX_ANSWER).collect().await;
            return Ok(body.map_err(|error| anyhow!(error))?.to_bytes());
        };
        let connection: &HttpInfo = head.extensions.get().context("its address is unknown")?;
        nearest = Scope::of(connection.remote_addr().ip());
        uri = follow(&uri, location.as_bytes()).context("cannot follow its redirect")?;
    }
    bail!("more than {MAX_REDIRECTS} redirects")
}

/// A name and password in the URL become Basic authentication (RFC 7617).
fn request(uri: &Uri) -> anyhow::Result<Request<Empty<Bytes>>> {
    let mut request =
        Request::get(uri).header(USER_AGENT, concat!("secbed/", env!("CARGO_PKG_VERSION")));
    if let Some((user, _)) = uri.authority().and_then(|it| it.as_str().rsplit_once('@')) {
        let user = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(user)));
        request = request.header(AUTHORIZATION, format!("Basic {user}"));
    }
    Ok(request.body(Empty::new())?)
}

pub fn escape(url: &[u8]) -> String {
    percent_encode(url, UNSAFE).to_string()
}

fn follow(from: &Uri, location: &[u8]) -> anyhow::Result<Uri> {
    let (base, location) = (from.to_string(), escape(location));
    let to = UriReferenceStr::new(&location)?.resolve_against(UriAbsoluteStr::new(&base)?);
    let to = super::parse_url(&to.to_string())?;
    // The query holds the passkey.
    ensure!(
        is_secure(&to) || (!is_secure(from) && to.scheme() == Some(&Scheme::HTTP)),
        "it leads from {} to {}",
        from.scheme_str().unwrap_or_default(),
        to.scheme_str().unwrap_or_default()
    );
    Ok(to)
}

async fn dial(uri: &Uri, from: Option<IpAddr>, nearest: Scope) -> anyhow::Result<TcpStream> {
    let mut failure = anyhow!("its name has no address");
    for address in look_up(uri, if is_secure(uri) { 443 } else { 80 }).await? {
        if Scope::of(address.ip()) < nearest {
            failure = anyhow!("it redirects to the local address {}", address.ip());
            continue;
        }
        match connect(address, from).await {
            Ok(stream) => return Ok(stream),
            Err(error) => failure = error.into(),
        }
    }
    Err(failure)
}

impl Scope {
    fn of(ip: IpAddr) -> Self {
        match ip.to_canonical() {
            ip if ip.is_loopback() || ip.is_unspecified() => Self::Host,
            IpAddr::V4(ip) if ip.is_link_local() => Self::Link,
            IpAddr::V6(ip) if ip.is_unicast_link_local() => Self::Link,
            IpAddr::V4(ip) if ip.is_private() => Self::Private,
            IpAddr::V6(ip) if ip.is_unique_local() => Self::Private,
            _ => Self::Public,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Scope, dial, follow};
    use crate::trackers::parse_url as parse;

    #[test]
    fn a_redirect_may_be_relative_and_takes_no_password_to_another_host() {
        let from = parse("HTTP://me:secret@one/a/b?q#top").unwrap();
        let to = |location: &str| follow(&from, location.as_bytes()).map(|it| it.to_string());
        assert_eq!(to("../c d?r").unwrap(), "http://me:secret@one/c%20d?r");
        assert_eq!(to("//two:81/c").unwrap(), "http://two:81/c");
        assert!(to("udp://two:1/").is_err());
        assert!(
            follow(
                &to("https://two/").unwrap().parse().unwrap(),
                b"http://two/"
            )
            .is_err()
        );
    }

    #[tokio::test]
    async fn a_distant_tracker_cannot_redirect_to_this_host() {
        let own = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let uri = parse(&format!("http://{}/", own.local_addr().unwrap())).unwrap();
        assert!(dial(&uri, None, Scope::Host).await.is_ok());
        let refusal = dial(&uri, None, Scope::Private).await.unwrap_err();
        assert!(refusal.to_string().contains("local address"));
    }
}
