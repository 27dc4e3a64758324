//! A swarm's neighbours and pieces, for people to look at.

use super::{PeerId, Remote, Swarm};

/// A connection that has been admitted.
pub struct Neighbour {
    /// The connection.
    pub id: PeerId,
    /// Who it is.
    pub remote: Remote,
    /// Whether chunks travel, and not plain pieces.
    pub is_coding: bool,
    /// The pieces that it says it has, or for a coding peer their worth in chunks.
    pub pieces: usize,
    /// The bytes a second that have lately come from it.
    pub download_rate: f64,
}

/// How far a piece has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PieceState {
    /// Nothing stands for it.
    Missing,
    /// Its blocks, or a chunk in its place, are on their way.
    Arriving,
    /// A chunk is held in its place, and the generation cannot be decoded yet.
    Coded,
    /// It is on the disk, and has its hash.
    Held,
}

impl Swarm {
    /// Every neighbour, the oldest first.
    pub fn neighbours(&self) -> impl Iterator<Item = Neighbour> {
        self.peers.iter().map(|(&id, peer)| Neighbour {
            id,
            remote: peer.remote,
            is_coding: peer.link.is_some(),
            pieces: match &peer.link {
                _ if peer.is_seed => self.torrent.pieces(),
                Some(link) => link.total_rank,
                None => peer.pieces.count(),
            },
            download_rate: peer.download.get(self.now),
        })
    }

    /// The state of each piece. A chunk mixes its whole generation, and stands for the first piece
    /// of it that is missing.
    pub fn piece_states(&self) -> Vec<PieceState> {
        let state = |piece| match self.have.has(piece) {
            true => PieceState::Held,
            false if self.partials.contains_key(&piece) => PieceState::Arriving,
            false => PieceState::Missing,
        };
        let mut states: Vec<_> = (0..self.torrent.pieces()).map(state).collect();
        for progress in &self.coding.generations {
            let lacking = progress.held.blocks().filter(|&it| !self.have.has(it));
            let held = progress.size() - lacking.clone().count();
            for (rank, piece) in (held..progress.expected_rank()).zip(lacking) {
                states[piece] = match rank < progress.held.rank() {
                    true => PieceState::Coded,
                    false => PieceState::Arriving,
                };
            }
        }
        states
    }
}
