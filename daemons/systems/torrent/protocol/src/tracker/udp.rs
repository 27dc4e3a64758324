//! The datagrams of a UDP tracker (BEP 15), with the URL's path and query (BEP 41).

use std::time::Duration;

use bytes::{Buf, BufMut};

use super::{Announce, Answer, Event, MAX_INTERVAL, PEERS_WANTED, compact, refusal};
use crate::Malformed;
use crate::bencode::require;

const PROTOCOL_ID: u64 = 0x0417_2710_1980;
const CONNECT: u32 = 0;
const ANNOUNCE: u32 = 1;
const ERROR: u32 = 3;
const URL_DATA: u8 = 2;

/// A request and its reply. The `transaction` must be random, as only it tells a forged reply.
#[derive(Clone, Copy)]
pub struct Transaction(pub u32);

impl Transaction {
    /// Asks for a connection ID.
    pub fn connect(self) -> Vec<u8> {
        self.header(PROTOCOL_ID, CONNECT)
    }

    /// Announces under a connection ID. `path` is that of the URL, with its query.
    pub fn announce(self, connection: u64, announce: &Announce, path: &str) -> Vec<u8> {
        let mut datagram = self.header(connection, ANNOUNCE);
        datagram.put_slice(&announce.identity.infohash);
        datagram.put_slice(&announce.identity.peer_id);
        for bytes in [announce.downloaded, announce.left, announce.uploaded] {
            datagram.put_u64(bytes);
        }
        let event = match announce.event {
            None => 0,
            Some(Event::Completed) => 1,
            Some(Event::Started) => 2,
            Some(Event::Stopped) => 3,
        };
        // With an address of 0 the tracker takes the datagram's.
        for number in [event, 0, announce.key, PEERS_WANTED as u32] {
            datagram.put_u32(number);
        }
        datagram.put_u16(announce.port);
        for part in path.as_bytes().chunks(u8::MAX.into()) {
            datagram.put_slice(&[URL_DATA, part.len() as u8]);
            datagram.put_slice(part);
        }
        datagram
    }

    /// Whether a datagram is the reply. Any other is late or forged, and is to be ignored.
    pub fn is_answered_by(self, datagram: &[u8]) -> bool {
        datagram.get(4..8) == Some(&self.0.to_be_bytes())
    }

    fn header(self, connection: u64, action: u32) -> Vec<u8> {
        let mut datagram = Vec::new();
        datagram.put_u64(connection);
        datagram.put_u32(action);
        datagram.put_u32(self.0);
        datagram
    }
}

/// Reads the reply to [`Transaction::connect`].
pub fn parse_connection(reply: &[u8]) -> Result<u64, Malformed> {
    let id = body(reply, CONNECT)?.try_get_u64();
    id.map_err(|_| Malformed("its reply has no connection ID".into()))
}

/// Reads the reply to [`Transaction::announce`]. Its peers are of the family that it came by.
pub fn parse_answer(reply: &[u8], is_ipv4: bool) -> Result<Answer, Malformed> {
    let mut body = body(reply, ANNOUNCE)?;
    // This is how opentracker refuses a torrent that is not on its whitelist.
    require!(
        body.len() >= 12,
        "its answer is cut short, so it may not list this torrent; if it has a whitelist, as Debian's opentracker does, add the infohash"
    );
    let interval = u64::from(body.get_u32()).min(MAX_INTERVAL);
    // The counts of downloaders and of seeds.
    body.advance(8);
    Ok(Answer {
        interval: Duration::from_secs(interval),
        min_interval: None,
        peers: match is_ipv4 {
            true => compact::<4>(body).collect(),
            false => compact::<16>(body).collect(),
        },
        named: Vec::new(),
    })
}

fn body(mut reply: &[u8], expected: u32) -> Result<&[u8], Malformed> {
    require!(reply.len() >= 8, "its reply is cut short");
    let (action, _transaction) = (reply.get_u32(), reply.get_u32());
    // opentracker writes this one action in its own byte order.
    if action == ERROR || action == ERROR.swap_bytes() {
        return Err(refusal(reply.strip_suffix(b"\0").unwrap_or(reply)));
    }
    require!(
        action == expected,
        "it replied with action {action} to action {expected}"
    );
    Ok(reply)
}

#[cfg(test)]
mod tests {
    use super::{Transaction, parse_answer, parse_connection};
    use crate::tracker::tests::announce;

    #[test]
    fn an_announce_has_the_offsets_of_bep_15_and_splits_a_long_path() {
        let datagram = Transaction(7).announce(9, &announce(), &"p".repeat(256));
        let numbers = "0000000000000003 0000000000000004 0000000000000002 \
                       00000002 00000000 00000005 000000c8 0001";
        assert_eq!(
            hex::encode(&datagram[..16]),
            "00000000000000090000000100000007"
        );
        assert_eq!(hex::encode(&datagram[56..98]), numbers.replace(' ', ""));
        assert_eq!(datagram[98..100], [2, 255]);
        assert_eq!(datagram[355..], [2, 1, b'p']);
    }

    #[test]
    fn peers_are_of_the_datagrams_family() {
        let head = [&[0, 0, 0, 1, 0, 0, 0, 7, 0, 0, 0, 60][..], &[0; 8]].concat();
        let peers = |rest: &[u8], is_ipv4| {
            let answer = parse_answer(&[&head, rest].concat(), is_ipv4).unwrap();
            format!("{:?} {:?}", answer.interval, answer.peers)
        };
        let four = [127, 0, 0, 1, 0, 9, 224, 0, 0, 1, 0, 9, 1];
        assert_eq!(peers(&four, true), "60s [127.0.0.1:9]");
        let six = [&[0; 15][..], &[1, 0, 9]].concat();
        assert_eq!(peers(&six, false), "60s [[::1]:9]");
        assert!(Transaction(7).is_answered_by(&head) && !Transaction(8).is_answered_by(&head));
        assert!(parse_connection(&head).is_err());
        (0..20).for_each(|cut| assert!(parse_answer(&head[..cut], true).is_err()));
    }

    #[test]
    fn a_refusal_keeps_its_reason() {
        let error = parse_connection(b"\0\0\0\x03\0\0\0\x07busy\0").unwrap_err();
        assert_eq!(error.to_string(), "refused: \"busy\"");
    }
}
