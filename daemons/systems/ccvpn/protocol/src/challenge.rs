//! Requests that wait for a proof of work. Anyone can forge a challenge, so the gateway only hands
//! them out, and its caller solves them where they hold up no packet.

use secbed_ccvpn_crypto::Key;
use secbed_ccvpn_crypto::puzzle::Puzzle;

use crate::consumer_side::Request;

/// A request with its puzzle. Give it back to [`Gateway::repeat`](crate::Gateway::repeat), solved or not.
pub struct Challenged {
    pub(crate) payload: Vec<u8>,
    pub(crate) purpose: Purpose,
    /// Of the settings in which its tunnel has that position.
    pub(crate) generation: u64,
    /// For this request alone. Solving it for others would let its setter link them.
    pub(crate) unsolved: Option<Puzzle>,
}

pub(crate) enum Purpose {
    Hello { tunnel: usize, id: [u8; 32] },
    Interest(Request, Key),
}

impl Challenged {
    /// Finds the proof. This takes up to seconds.
    pub fn solve(&mut self) {
        if let Some(puzzle) = self.unsolved.take() {
            puzzle.solve(&mut self.payload);
        }
    }
}
