use std::time::{Duration, Instant};

use bytes::Bytes;
use sha1::{Digest, Sha1};

use super::{Fetch, MAX_METADATA};
use crate::Magnet;
use crate::swarm::{Endpoint, Output, PeerId, Reason, Remote};
use crate::wire::{BLOCK, Extensions, METADATA_ID, Message, Metadata};

const SIZE: usize = 20 * BLOCK + 1;
const TRUE: u8 = 7;

/// Peers that fill their pieces with one byte, or never answer.
struct Bench {
    fetch: Fetch,
    now: Instant,
    fillers: Vec<Option<u8>>,
    closed: Vec<(PeerId, Reason)>,
}

impl Bench {
    fn new() -> Self {
        let hash = hex::encode(Sha1::digest(vec![TRUE; SIZE]));
        let magnet = Magnet::parse(&format!("magnet:?xt=urn:btih:{hash}")).unwrap();
        let now = Instant::now();
        Self {
            fetch: Fetch::new(magnet, [255; 20], now),
            now,
            fillers: Vec::new(),
            closed: Vec::new(),
        }
    }

    fn join(&mut self, size: usize, filler: Option<u8>) {
        let id = self.fillers.len() as u8;
        self.fillers.push(filler);
        let remote = Remote {
            address: ([192, 0, 2, id], 1).into(),
            peer_id: [id; 20],
            dialled: true,
        };
        let offer = Message::Extensions(Extensions {
            metadata: Some(9),
            metadata_size: Some(size),
            ..Extensions::default()
        });
        self.fetch
            .handle_connected(id.into(), remote, true, self.now);
        self.fetch.handle_message(id.into(), offer, self.now);
    }

    fn run(&mut self, seconds: u64) -> Option<&[u8]> {
        self.now += Duration::from_secs(seconds);
        self.fetch.handle_timeout(self.now);
        while let Some(output) = self.fetch.poll_output() {
            match output {
                Output::Close(id, reason) => self.closed.push((id, reason)),
                Output::Send(id, Message::Metadata(9, Metadata::Request(piece))) => {
                    let Some(filler) = self.fillers[id as usize] else {
                        continue;
                    };
                    let data =
                        Bytes::from(vec![filler; (SIZE - piece as usize * BLOCK).min(BLOCK)]);
                    let total = SIZE;
                    let reply =
                        Message::Metadata(METADATA_ID, Metadata::Data { piece, total, data });
                    self.fetch.handle_message(id, reply, self.now);
                }
                _ => {}
            }
        }
        self.fetch.metadata()
    }
}

#[test]
fn liars_cost_only_themselves() {
    let mut bench = Bench::new();
    bench.join(MAX_METADATA + 1, Some(TRUE));
    bench.join(SIZE + 1, Some(TRUE));
    bench.join(SIZE, Some(0));
    assert_eq!(bench.run(0), None);
    assert!(matches!(
        bench.closed[..],
        [
            (0, Reason::Violation(_)),
            (1, Reason::Violation(_)),
            (2, Reason::Banned)
        ]
    ));
    assert!(bench.fetch.is_banned(([192, 0, 2, 2], 5).into()));

    bench.join(SIZE, Some(0));
    bench.join(SIZE, Some(TRUE));
    assert_eq!(bench.run(0), Some(&vec![TRUE; SIZE][..]));
    assert_eq!(bench.fetch.neighbours().count(), 1);
}

#[test]
fn peers_that_offer_and_never_send_lose_their_turns() {
    let mut bench = Bench::new();
    (0..6).for_each(|_| bench.join(MAX_METADATA, None));
    bench.join(SIZE, Some(TRUE));
    assert!(bench.run(4).is_none() && bench.run(1).is_none());
    assert!(bench.run(5).is_some());
}
