//! What the forwarder tells Prometheus. Every series has the label `protocol`.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use prometheus::{IntCounterVec, IntGaugeVec, register_int_counter_vec, register_int_gauge_vec};
use secbed_faces::Protocol;
use secbed_forwarding::{Counters, Dropped, Forwarder, Interest};
use secbed_ndn::mgmt::dataset::Traffic;

const PUBLISH_INTERVAL: Duration = Duration::from_millis(100);
const DROP_REASONS: [&str; 10] = [
    "malformed",
    "bad_fragment",
    "incomplete",
    "scope",
    "hop_limit",
    "no_route",
    "loop",
    "pit_full",
    "unsolicited_data",
    "unsolicited_nack",
];

/// Indexes the arrays of [`Traffic`].
#[derive(Clone, Copy)]
pub enum Kind {
    Interest,
    Data,
    Nack,
}

struct Families {
    packets: IntCounterVec,
    drops: IntCounterVec,
    outcomes: IntCounterVec,
    entries: IntGaugeVec,
}

static FAMILIES: LazyLock<Families> = LazyLock::new(|| {
    let once = "each metric is registered once";
    let counter = |name, help, labels| register_int_counter_vec!(name, help, labels).expect(once);
    Families {
        packets: counter(
            "forwarder_packets_total",
            "Packets received and sent",
            &["protocol", "direction", "type"][..],
        ),
        drops: counter(
            "forwarder_drops_total",
            "Packets that went no further",
            &["protocol", "reason"],
        ),
        outcomes: counter(
            "forwarder_interests_total",
            "What became of Interests",
            &["protocol", "outcome"],
        ),
        entries: register_int_gauge_vec!(
            "forwarder_table_entries",
            "The size of each table",
            &["protocol", "table"]
        )
        .expect(once),
    }
});

/// Counts in plain memory, and copies the totals out ten times a second.
pub struct Metrics {
    pub traffic: Traffic,
    protocol: String,
    next_publication: Instant,
}

impl Metrics {
    pub fn new(protocol: Protocol) -> Self {
        let metrics = Self {
            traffic: Traffic::default(),
            protocol: protocol.to_string(),
            next_publication: Instant::now(),
        };
        for reason in DROP_REASONS {
            metrics.drop_many(reason, 0);
        }
        metrics
    }

    pub fn drop_one(&self, reason: &str) {
        self.drop_many(reason, 1);
    }

    pub fn drop_many(&self, reason: &str, count: u64) {
        let labels = [self.protocol.as_str(), reason];
        FAMILIES.drops.with_label_values(&labels).inc_by(count);
    }

    pub fn dropped(&self, reason: Dropped) {
        self.drop_one(match reason {
            Dropped::NoRoute => "no_route",
            Dropped::Loop => "loop",
            Dropped::PitFull => "pit_full",
            Dropped::UnsolicitedData => "unsolicited_data",
            Dropped::UnsolicitedNack => "unsolicited_nack",
        });
    }

    /// Publishes if it is time, and says whether it was.
    pub fn tick(&mut self, forwarder: &Forwarder<impl Interest>, now: Instant) -> bool {
        let due = now >= self.next_publication;
        if due {
            self.next_publication = now + PUBLISH_INTERVAL;
            let routes = forwarder.fib.iter().len();
            let sizes = [routes, forwarder.pending(), forwarder.cs.entries()];
            self.publish(forwarder.counters(), sizes.map(|size| size as u64));
        }
        due
    }

    /// `sizes` are those of the FIB, the PIT and the content store.
    pub fn publish(&self, counters: Counters, sizes: [u64; 3]) {
        let protocol = self.protocol.as_str();
        let raise = |family: &IntCounterVec, labels: &[&str], total: u64| {
            let counter = family.with_label_values(labels);
            counter.inc_by(total.saturating_sub(counter.get()));
        };
        for (direction, totals) in [("in", self.traffic.received), ("out", self.traffic.sent)] {
            for (kind, total) in ["interest", "data", "nack"].into_iter().zip(totals) {
                raise(&FAMILIES.packets, &[protocol, direction, kind], total);
            }
        }
        for (outcome, total) in [
            ("cache_hit", counters.cache_hits),
            ("cache_miss", counters.cache_misses),
            ("aggregated", counters.aggregated),
            ("satisfied", counters.satisfied),
            ("unsatisfied", counters.unsatisfied),
        ] {
            raise(&FAMILIES.outcomes, &[protocol, outcome], total);
        }
        for (table, size) in ["fib", "pit", "cs"].into_iter().zip(sizes) {
            let gauge = FAMILIES.entries.with_label_values(&[protocol, table]);
            gauge.set(size as i64);
        }
    }
}
