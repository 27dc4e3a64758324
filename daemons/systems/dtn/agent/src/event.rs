//! What the agent tells its owner, for logs, metrics and samples.

use std::time::Duration;

use secbed_dtn_protocol::tcpcl::Outcome;
use secbed_dtn_protocol::{Bundle, Digest, Eid, NodeId, Refusal};

/// Why a bundle or message was given up before it reached its application.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletion {
    /// Its lifetime is over.
    Expired,
    /// Its destination has a lasting reason to refuse it.
    Refused,
    /// The store was full, and its sender had the most in it.
    Evicted,
    /// The store was full, and the drop policy chose it.
    Displaced,
    /// An operator dropped it.
    Dropped,
}

/// Something that has happened.
#[derive(Debug)]
pub enum Event {
    /// This node made a bundle.
    Created,
    /// A neighbour gave it a new bundle.
    Received,
    /// A bundle arrived, new or not. Only under [`crate::Config::report_arrivals`].
    Seen(Box<Bundle>),
    /// A bundle crossed a link. Only under [`crate::Config::report_crossings`].
    Crossed {
        /// The neighbour.
        peer: NodeId,
        /// The bundle or fragment.
        bundle: Box<Bundle>,
        /// What this node made of it, or `None` if it sent it.
        verdict: Option<Result<(), Refusal>>,
    },
    /// A neighbour took a bundle.
    Forwarded,
    /// A bundle began to go out in fragments.
    Fragmented,
    /// A bundle reached its endpoint.
    Delivered {
        /// Its source.
        source: Eid,
        /// How many times it was forwarded, if it counts that.
        hops: Option<u64>,
    },
    /// A copy was given up on its destination's receipt.
    Cleared,
    /// An application took a message.
    Collected,
    /// This node did not take a bundle.
    Refused {
        /// Why.
        refusal: Refusal,
        /// The bundle's source, if that could be read.
        source: Option<Eid>,
    },
    /// A neighbour did not take a bundle, or may not have, so this node keeps it.
    Kept {
        /// The neighbour.
        peer: NodeId,
        /// What it answered. [`Outcome::Taken`] means that its name is not proved.
        outcome: Outcome,
    },
    /// A bundle or an uncollected message was given up.
    Deleted {
        /// The bundle's ID.
        id: Digest,
        /// Its source.
        source: Eid,
        /// Why.
        reason: Deletion,
    },
    /// The CPU time to wrap a key and seal a bundle.
    Encrypted(Duration),
    /// The CPU time to verify, decrypt and puncture.
    Decrypted {
        /// The time.
        cpu: Duration,
        /// Those of the bundle's interval, if the key is puncturable.
        punctures: Option<usize>,
    },
    /// The secret key has changed.
    KeyChanged,
    /// The clock is not believed, for this reason.
    ClockDoubted(String),
    /// A neighbour offered another key for a node whose key is known.
    SecondKey(NodeId),
    /// A held bundle cannot be read, and is left where it is.
    Unreadable(String),
}
