//! The attacker: a seed that spoils everything that it sends.

use std::collections::HashSet;

use bytes::Bytes;
use secbed_torrent::Uploader;
use secbed_torrent_crypto::Element;
use secbed_torrent_protocol::swarm::{Outcome, PeerId};

/// How a polluter spoils coded chunks.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Style {
    /// A random error in each chunk
    Noise,
    /// Two chunks at a time, whose errors cancel if a batch adds them with equal weights
    Pairs,
}

/// Spoils every block and chunk between the disk and the swarm.
pub struct Polluter {
    style: Style,
    /// Receivers that have had the first chunk of a pair.
    halfway: HashSet<PeerId>,
}

impl Polluter {
    /// A polluter that has sent nothing yet.
    pub fn new(style: Style) -> Self {
        Self {
            style,
            halfway: HashSet::new(),
        }
    }
}

impl Uploader for Polluter {
    /// The two chunks of a pair are offered together, so that they fall into one batch.
    fn burst(&self) -> usize {
        if self.style == Style::Pairs { 2 } else { 1 }
    }

    fn remark(&self) -> Option<&'static str> {
        Some("spoilt on purpose, under the signature of the true data")
    }

    /// Headers and signatures stay valid, and elements canonical, so only verification can tell.
    fn prepare(&mut self, mut outcome: Outcome) -> Outcome {
        match &mut outcome {
            Outcome::Read(_, _, data) => *data = data.iter().map(|byte| !byte).collect(),
            Outcome::Recoded(peer, _, Some(data)) => {
                let error = match self.style {
                    Style::Noise => Element::random(&mut rand::thread_rng()),
                    Style::Pairs if self.halfway.remove(peer) => -Element::ONE,
                    Style::Pairs => {
                        self.halfway.insert(*peer);
                        Element::ONE
                    }
                };
                if let Some((first, rest)) = data.split_first_chunk()
                    && let Ok(element) = Element::from_bytes(first)
                {
                    *data = Bytes::from([&(element + error).to_bytes()[..], rest].concat());
                }
            }
            _ => {}
        }
        outcome
    }
}
