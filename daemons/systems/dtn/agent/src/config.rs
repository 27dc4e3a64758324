//! What an operator decides.

use std::time::Duration;

use secbed_dtn_protocol::routing::Route;
use secbed_dtn_protocol::{Header, NodeId};

use crate::keys::Pairing;
use crate::{DropPolicy, ProphetOptions, Routing};

/// How long a bundle lives unless its sender says otherwise. A new key's window covers it.
pub const DEFAULT_LIFETIME: Duration = Duration::from_secs(7 * 86_400);

/// An agent's settings.
#[derive(Clone, Debug)]
pub struct Config {
    /// Static routes.
    pub routes: Vec<Route>,
    /// The neighbours that this node has an address for.
    pub peers: Vec<NodeId>,
    /// The routing protocol.
    pub routing: Routing,
    /// Under epidemic routing, whether destinations' receipts clear the copies.
    pub receipts: bool,
    /// Under spray-and-wait, the copies of each bundle that this node makes.
    pub copies: u32,
    /// PRoPHET's parameters.
    pub prophet: ProphetOptions,
    /// How long a neighbour may be silent before routing looks elsewhere.
    pub patience: Duration,
    /// What a full store does.
    pub drop_policy: DropPolicy,
    /// Swap public keys with neighbours, and trust the first that is seen for each node.
    pub learn_keys: bool,
    /// Also deliver bundles that are neither encrypted nor signed.
    pub accept_plain: bool,
    /// Send the status reports that bundles ask for.
    pub reports: bool,
    /// Tell of every bundle that arrives, by [`crate::Event::Seen`].
    pub report_arrivals: bool,
    /// Tell of every bundle that comes or goes, by [`crate::Event::Crossed`].
    pub report_crossings: bool,
    /// The bytes for held bundles, and again for uncollected messages.
    pub store_limit: u64,
    /// The longest bundle.
    pub bundle_limit: usize,
    /// A larger jump of the clock is not followed until it is confirmed.
    pub max_jump: Duration,
    /// The library that computes pairings.
    pub pairing: Pairing,
    /// Whether the key is punctured for a bundle that it has opened. The default is always.
    pub punctures: fn(&Header) -> bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            routes: Vec::new(),
            peers: Vec::new(),
            routing: Routing::default(),
            receipts: true,
            copies: 8,
            prophet: ProphetOptions::default(),
            patience: Duration::from_secs(10),
            drop_policy: DropPolicy::default(),
            learn_keys: false,
            accept_plain: false,
            reports: false,
            report_arrivals: false,
            report_crossings: false,
            store_limit: 1 << 30,
            bundle_limit: 16 << 20,
            max_jump: DEFAULT_LIFETIME,
            pairing: Pairing::default(),
            punctures: |_| true,
        }
    }
}
