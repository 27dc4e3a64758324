//! Where to listen and whom to reach, written as URIs.

use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::str::FromStr;

/// The wire format of a face.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Protocol {
    /// NDN packet format v0.3 with NDNLPv2.
    Ndn,
    /// RFC 8609.
    Ccnx,
}

/// Text that does not name a protocol or a socket.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{text}` {fault}")]
pub struct BadAddress {
    text: String,
    fault: &'static str,
}

/// A socket's address: `udp://HOST:PORT`, `tcp://HOST:PORT` or `unix:///PATH`.
#[allow(missing_docs)]
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Address {
    Udp(SocketAddr),
    Tcp(SocketAddr),
    Unix(PathBuf),
}

/// A protocol at an address, such as `ccnx+udp://127.0.0.1:9695`.
#[allow(missing_docs)]
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Endpoint {
    pub protocol: Protocol,
    pub address: Address,
}

impl Protocol {
    /// The size of the packet that starts a stream, once all of it is there. After an error the
    /// next packet cannot be found.
    pub(crate) fn frame_size(self, stream: &[u8]) -> Result<Option<usize>, ()> {
        match (self, stream) {
            (Self::Ndn, _) => secbed_ndn::tlv::frame_size(stream).map_err(drop),
            (Self::Ccnx, &[version, _, high, low, ..]) => match u16::from_be_bytes([high, low]) {
                size @ 8.. if version == 1 => Ok(Some(size.into()).filter(|&n| n <= stream.len())),
                _ => Err(()),
            },
            (Self::Ccnx, _) => Ok(None),
        }
    }
}

impl Address {
    /// Whether only this host can be at the other end. As in NFD, UDP never counts as local.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Udp(_) => false,
            Self::Tcp(address) => address.ip().is_loopback(),
            Self::Unix(_) => true,
        }
    }

    /// Reads a URI in the form that [`fmt::Display`] writes, which needs no name lookup.
    pub fn from_canonical(uri: &str) -> Option<Self> {
        uri.split_once("://")?.1.parse::<SocketAddr>().ok()?;
        uri.parse().ok().filter(|it: &Self| it.to_string() == uri)
    }
}

impl FromStr for Protocol {
    type Err = BadAddress;

    fn from_str(text: &str) -> Result<Self, BadAddress> {
        match text {
            "ndn" => Ok(Self::Ndn),
            "ccnx" => Ok(Self::Ccnx),
            _ => Err(bad(text, "is not a protocol: write ndn or ccnx")),
        }
    }
}

impl FromStr for Address {
    type Err = BadAddress;

    /// Looks up a host name, and prefers IPv4 unless the scheme ends in 6.
    fn from_str(text: &str) -> Result<Self, BadAddress> {
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        let resolve = || {
            let found = rest.to_socket_addrs().into_iter().flatten();
            let best = found.min_by_key(|found| found.is_ipv6() != scheme.ends_with('6'));
            best.ok_or_else(|| bad(text, "needs a host that resolves and a port"))
        };
        match scheme {
            "udp" | "udp4" | "udp6" => resolve().map(Self::Udp),
            "tcp" | "tcp4" | "tcp6" => resolve().map(Self::Tcp),
            "unix" if !rest.is_empty() => Ok(Self::Unix(rest.into())),
            _ => Err(bad(
                text,
                "is not udp://HOST:PORT, tcp://HOST:PORT or unix:///PATH",
            )),
        }
    }
}

impl FromStr for Endpoint {
    type Err = BadAddress;

    fn from_str(text: &str) -> Result<Self, BadAddress> {
        let parts = text.split_once('+');
        let (protocol, address) =
            parts.ok_or_else(|| bad(text, "must start with ndn+ or ccnx+"))?;
        Ok(Self {
            protocol: protocol.parse()?,
            address: address.parse()?,
        })
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ndn => "ndn",
            Self::Ccnx => "ccnx",
        })
    }
}

impl fmt::Display for Address {
    /// NFD's canonical form.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let family = |address: &SocketAddr| if address.is_ipv4() { 4 } else { 6 };
        match self {
            Self::Udp(address) => write!(f, "udp{}://{address}", family(address)),
            Self::Tcp(address) => write!(f, "tcp{}://{address}", family(address)),
            Self::Unix(path) => write!(f, "unix://{}", path.display()),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}+{}", self.protocol, self.address)
    }
}

fn bad(text: &str, fault: &'static str) -> BadAddress {
    let text = text.to_owned();
    BadAddress { text, fault }
}
