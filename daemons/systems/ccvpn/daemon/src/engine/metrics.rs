//! The gateway's metrics.

use std::sync::LazyLock;

use prometheus::{
    IntCounter, IntGauge, register_int_counter, register_int_counter_vec, register_int_gauge,
};
use secbed_ccvpn_protocol::Event;

pub struct Metrics {
    pub events: Vec<IntCounter>,
    pub public_key_operations: IntCounter,
    pub pending: IntGauge,
    pub sessions: IntGauge,
    pub tunnels_down: IntGauge,
}

pub static METRICS: LazyLock<Metrics> =
    LazyLock::new(|| Metrics::register().expect("each metric is registered once"));

impl Metrics {
    fn register() -> prometheus::Result<Self> {
        let events =
            register_int_counter_vec!("ccvpn_events_total", "Packets handled", &["event"])?;
        let drops = register_int_counter_vec!(
            "ccvpn_drops_total",
            "Packets that went no further",
            &["reason"]
        )?;
        let (handled, dropped) = Event::LABELS.split_at(Event::Malformed as usize);
        let handled = handled
            .iter()
            .map(|label| events.with_label_values(&[label]));
        Ok(Self {
            events: handled
                .chain(
                    dropped
                        .iter()
                        .map(|label| drops.with_label_values(&[label])),
                )
                .collect(),
            public_key_operations: register_int_counter!(
                "ccvpn_public_key_operations_total",
                "Requests from outside that cost public-key work"
            )?,
            pending: register_int_gauge!(
                "ccvpn_pending_interests",
                "Interests that wait for content"
            )?,
            sessions: register_int_gauge!("ccvpn_sessions", "Sessions granted to other gateways")?,
            tunnels_down: register_int_gauge!(
                "ccvpn_tunnels_down",
                "Tunnels whose far gateway does not answer"
            )?,
        })
    }
}
