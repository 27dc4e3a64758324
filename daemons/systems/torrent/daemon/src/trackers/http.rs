//! Getting a URL from a tracker.
//!
//! hyper's client speaks HTTP. This file chooses where it may connect: from the address that the
//! peer listens on, and never to an address nearer than the last, after a redirect or in a later announce.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex};

use anyhow::{Context, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::header::{AUTHORIZATION, LOCATION, USER_AGENT};
use hyper::http::uri::Scheme;
use hyper::{Request, Uri};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioIo};
use iri_string::types::{UriAbsoluteStr, UriReferenceStr};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use secbed_runtime::lock;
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    #[default]
    Host,
    Link,
    Private,
    Public,
}

/// The nearest scope that may be dialled. Each connection moves it out to its own, for all clones.
#[derive(Clone, Default)]
pub struct Nearest(Arc<Mutex<Scope>>);

/// The body of the response, after any redirects. `nearest` is the tracker's own, and is kept between
/// announces, since its name could otherwise be pointed at a local address later.
pub async fn get(
    mut uri: Uri,
    from: Option<IpAddr>,
    mut nearest: Nearest,
) -> anyhow::Result<Bytes> {
    for _ in 0..=MAX_REDIRECTS {
        let of_hop = nearest.clone();
        let connector = service_fn(move |uri| {
            let nearest = of_hop.clone();
            Box::pin(async move { dial(&uri, from, &nearest).await.map(TokioIo::new) })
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
        // Where a redirect leads does not bind the tracker's own name.
        let reached = *lock(&nearest.0);
        nearest = Nearest(Arc::new(reached.into()));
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

async fn dial(uri: &Uri, from: Option<IpAddr>, nearest: &Nearest) -> anyhow::Result<TcpStream> {
    let mut failure = anyhow!("its name has no address");
    for address in look_up(uri, if is_secure(uri) { 443 } else { 80 }).await? {
        let scope = Scope::of(address.ip(), source_towards(address));
        if scope < *lock(&nearest.0) {
            failure = anyhow!("it now leads to the local address {}", address.ip());
            continue;
        }
        match connect(address, from).await {
            Ok(stream) => {
                *lock(&nearest.0) = scope;
                return Ok(stream);
            }
            Err(error) => failure = error.into(),
        }
    }
    Err(failure)
}

/// The address that the kernel would send from. Connecting a UDP socket sends nothing.
fn source_towards(to: SocketAddr) -> Option<IpAddr> {
    let to = SocketAddr::new(to.ip().to_canonical(), to.port());
    let any = match to.is_ipv4() {
        true => IpAddr::from(Ipv4Addr::UNSPECIFIED),
        false => IpAddr::from(Ipv6Addr::UNSPECIFIED),
    };
    let socket = UdpSocket::bind((any, 0)).ok()?;
    socket.connect(to).ok()?;
    Some(socket.local_addr().ok()?.ip())
}

impl Scope {
    /// An address that is its own `source` is one of this host's.
    fn of(ip: IpAddr, source: Option<IpAddr>) -> Self {
        match ip.to_canonical() {
            ip if ip.is_loopback() || ip.is_unspecified() || source == Some(ip) => Self::Host,
            IpAddr::V4(ip) if ip.is_link_local() => Self::Link,
            IpAddr::V6(ip) if ip.is_unicast_link_local() => Self::Link,
            IpAddr::V4(ip) if ip.is_private() => Self::Private,
            // RFC 6598's shared space, which carriers and overlay networks use.
            IpAddr::V4(ip) if matches!(ip.octets(), [100, 64..128, ..]) => Self::Private,
            IpAddr::V6(ip) if ip.is_unique_local() => Self::Private,
            _ => Self::Public,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::{Nearest, Scope, dial, follow, source_towards};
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

    #[test]
    fn this_host_and_shared_address_space_are_not_public() {
        let of = |ip: &str| Scope::of(ip.parse().unwrap(), "192.0.2.1".parse().ok());
        assert_eq!(["192.0.2.1", "::ffff:192.0.2.1"].map(of), [Scope::Host; 2]);
        assert_eq!(
            ["100.64.0.0", "100.127.255.255"].map(of),
            [Scope::Private; 2]
        );
        assert_eq!(
            ["192.0.2.2", "100.63.255.255", "100.128.0.0"].map(of),
            [Scope::Public; 3]
        );
        assert_eq!(["127.0.0.2", "0.0.0.0", "::1"].map(of), [Scope::Host; 3]);
        assert_eq!(["169.254.0.1", "fe80::1"].map(of), [Scope::Link; 2]);
        assert_eq!(["10.0.0.1", "fd00::1"].map(of), [Scope::Private; 2]);
        assert_eq!(of("2001:db8::1"), Scope::Public);
        let own = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let own = own.local_addr().unwrap();
        assert_eq!(source_towards(own), Some(own.ip()));
    }

    #[tokio::test]
    async fn a_distant_tracker_cannot_redirect_to_this_host() {
        let own = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let uri = parse(&format!("http://{}/", own.local_addr().unwrap())).unwrap();
        assert!(dial(&uri, None, &Nearest::default()).await.is_ok());
        let distant = Nearest(Arc::new(Scope::Private.into()));
        let refusal = dial(&uri, None, &distant).await.unwrap_err();
        assert!(refusal.to_string().contains("local address"));
    }
}
