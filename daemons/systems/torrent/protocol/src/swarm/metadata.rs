//! Giving the torrent's metadata to peers that have only a magnet link (BEP 9).

use std::time::{Duration, Instant};

use super::{PeerId, Swarm};
use crate::wire::{BLOCK, Message, Metadata};

/// In each period a connection gets this many copies, and rejections after that.
const COPIES: usize = 4;
const PERIOD: Duration = Duration::from_secs(60);

/// A neighbour that speaks BEP 9.
pub(super) struct Asker {
    /// The number under which it receives the messages.
    number: u8,
    served: usize,
    since: Instant,
}

impl Swarm {
    /// The metadata's size, unless the torrent is private: then only its tracker may admit peers.
    pub(super) fn metadata_on_offer(&self) -> Option<usize> {
        (!self.torrent.info.is_private).then(|| self.torrent.metadata.len())
    }

    pub(super) fn note_asker(&mut self, id: PeerId, number: u8) {
        let (served, since) = (0, self.now);
        let asker = &mut self.peer(id).asker;
        asker
            .get_or_insert(Asker {
                number,
                served,
                since,
            })
            .number = number;
    }

    pub(super) fn on_metadata_request(&mut self, id: PeerId, piece: u32) {
        let (now, total) = (self.now, self.metadata_on_offer().unwrap_or(0));
        let Some(asker) = &mut self.peer(id).asker else {
            return;
        };
        if now - asker.since >= PERIOD {
            (asker.served, asker.since) = (0, now);
        }
        let (number, pieces) = (asker.number, total.div_ceil(BLOCK));
        let reply = if (piece as usize) < pieces && asker.served < COPIES * pieces {
            asker.served += 1;
            let start = piece as usize * BLOCK;
            let data = self.torrent.metadata.slice(start..total.min(start + BLOCK));
            Metadata::Data { piece, total, data }
        } else {
            Metadata::Reject(piece)
        };
        self.send(id, Message::Metadata(number, reply));
    }
}
