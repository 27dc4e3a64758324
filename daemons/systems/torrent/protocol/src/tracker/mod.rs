//! What a peer and a tracker say, and its form over HTTP (BEP 3, 7 and 23).

pub mod udp;

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use crate::Malformed;
use crate::bencode;
use crate::wire::Handshake;

/// More than are dialled: trackers forbid asking again for many minutes, and by then most may have left.
const PEERS_WANTED: usize = 200;
const MAX_INTERVAL: u64 = 24 * 3600;
const MAX_REASON: usize = 300;
/// For an answer that names none, as in libtorrent.
const USUAL_INTERVAL: Duration = Duration::from_secs(1800);

/// What a peer tells a tracker.
#[derive(Clone, Copy, Debug)]
pub struct Announce {
    /// The torrent and the peer.
    pub identity: Handshake,
    /// Random, so that a tracker knows the peer at another address.
    pub key: u32,
    /// Where the peer listens, or 0.
    pub port: u16,
    /// Bytes sent since the start.
    pub uploaded: u64,
    /// Bytes received since the start.
    pub downloaded: u64,
    /// Bytes missing.
    pub left: u64,
    /// Absent from a regular announce.
    pub event: Option<Event>,
}

/// What has happened since the last announce.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// This is the first.
    Started,
    /// The download has ended.
    Completed,
    /// The peer leaves.
    Stopped,
}

impl Announce {
    /// The URL to get. A private tracker's `url` already has a query.
    pub fn url(&self, url: &str) -> String {
        let Self {
            identity,
            key,
            port,
            uploaded,
            downloaded,
            left,
            event,
        } = self;
        format!(
            "{url}{}info_hash={}&peer_id={}&port={port}&uploaded={uploaded}&downloaded={downloaded}\
             &left={left}&key={key:08x}&compact=1&numwant={PEERS_WANTED}{}",
            if url.contains('?') { '&' } else { '?' },
            percent_encode(&identity.infohash, NON_ALPHANUMERIC),
            percent_encode(&identity.peer_id, NON_ALPHANUMERIC),
            match event {
                None => "",
                Some(Event::Started) => "&event=started",
                Some(Event::Completed) => "&event=completed",
                Some(Event::Stopped) => "&event=stopped",
            },
        )
    }
}

/// A tracker's answer.
#[derive(Debug, PartialEq, Eq)]
pub struct Answer {
    /// The time until the next regular announce.
    pub interval: Duration,
    /// The least time until one that asks for more peers, if the tracker sets one.
    pub min_interval: Option<Duration>,
    /// Peers that listen.
    pub peers: Vec<SocketAddr>,
    /// Those that are given by host name, with their ports.
    pub named: Vec<(String, u16)>,
}

impl Answer {
    /// Reads the body of the response. A refusal is an error with the tracker's reason.
    pub fn parse(body: &[u8]) -> Result<Self, Malformed> {
        let root = bencode::decode(body)?;
        if let Ok(reason) = root.bytes("failure reason") {
            return Err(refusal(reason));
        }
        let (mut listed, mut named) = (Vec::new(), Vec::new());
        let entries = root.list("peers").unwrap_or_default().iter();
        for (host, port) in entries.filter_map(|peer| {
            let peer = peer.dictionary("a peer").ok()?;
            let host = str::from_utf8(peer.bytes("ip").ok()?).ok()?;
            Some((host, peer.number("port", u16::MAX.into()).ok()? as u16))
        }) {
            match host.parse() {
                Ok(ip) => listed.push(SocketAddr::new(ip, port)),
                Err(_) if port != 0 && named.len() < PEERS_WANTED => {
                    named.push((host.into(), port))
                }
                Err(_) => {}
            }
        }
        let peers = compact::<4>(root.bytes("peers").unwrap_or_default())
            .chain(compact::<16>(root.bytes("peers6").unwrap_or_default()))
            .chain(listed.into_iter().filter(can_be_dialled));
        let seconds = |key| {
            root.number(key, u64::MAX)
                .map(|seconds| Duration::from_secs(seconds.min(MAX_INTERVAL)))
        };
        Ok(Self {
            interval: seconds("interval").unwrap_or(USUAL_INTERVAL),
            min_interval: seconds("min interval").ok(),
            peers: peers.collect(),
            named,
        })
    }
}

fn compact<const N: usize>(bytes: &[u8]) -> impl Iterator<Item = SocketAddr>
where
    IpAddr: From<[u8; N]>,
{
    bytes
        .chunks_exact(N + 2)
        .filter_map(|peer| {
            Some(SocketAddr::new(
                (*peer.first_chunk()?).into(),
                u16::from_be_bytes(*peer.last_chunk()?),
            ))
        })
        .filter(can_be_dialled)
}

fn can_be_dialled(peer: &SocketAddr) -> bool {
    peer.port() != 0 && !peer.ip().is_unspecified() && !peer.ip().is_multicast()
}

fn refusal(reason: &[u8]) -> Malformed {
    let start = &reason[..reason.len().min(MAX_REASON)];
    Malformed(format!("refused: {:?}", String::from_utf8_lossy(start)))
}

#[cfg(test)]
mod tests {
    use super::{Announce, Answer, Event, Handshake};

    #[test]
    fn every_form_of_peer_list_is_read() {
        let peers = |body: &[u8]| format!("{:?}", Answer::parse(body).unwrap().peers);
        assert_eq!(
            peers(b"d8:intervali9e5:peers12:\x7f\0\0\x01\x1a\xe1\x7f\0\0\x02\0\0e"),
            "[127.0.0.1:6881]"
        );
        assert_eq!(
            peers(b"d8:intervali9e5:peersld2:ip9:127.0.0.34:porti7eeee"),
            "[127.0.0.3:7]"
        );
        assert_eq!(
            peers(b"d8:intervali9e6:peers618:\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x01\0\x07e"),
            "[[::1]:7]"
        );
    }

    #[test]
    fn an_answer_may_be_unsorted_lack_an_interval_and_name_hosts() {
        let body = b"d5:peersld4:porti07e2:ip3:::1ed4:porti8e2:ip4:seedee8:completei1ee\n";
        let answer = Answer::parse(body).unwrap();
        assert_eq!(format!("{:?}", answer.peers), "[[::1]:7]");
        assert_eq!(answer.named, [("seed".into(), 8)]);
        assert_eq!(answer.interval.as_secs(), 1800);
    }

    #[test]
    fn a_refusal_keeps_its_reason() {
        let error = Answer::parse(b"d14:failure reason8:unlistede").unwrap_err();
        assert_eq!(error.to_string(), "refused: \"unlisted\"");
        assert!(Answer::parse(b"<html>").is_err());
    }

    pub fn announce() -> Announce {
        let identity = Handshake {
            infohash: [b'&'; 20],
            peer_id: [b'p'; 20],
            extensions: true,
        };
        Announce {
            identity,
            key: 5,
            port: 1,
            uploaded: 2,
            downloaded: 3,
            left: 4,
            event: Some(Event::Started),
        }
    }

    #[test]
    fn the_query_escapes_bytes_and_keeps_a_passkey() {
        let url = announce().url("http://t/a?key=k");
        assert!(url.starts_with(&format!(
            "http://t/a?key=k&info_hash={}&peer_id=ppp",
            "%26".repeat(20)
        )));
        assert!(url.ends_with("&event=started"));
    }
}
