//! What the forwarder tells Prometheus. Every series has the label `protocol`.

use std::sync::LazyLock;

use prometheus::{
    IntCounter, IntCounterVec, IntGauge, IntGaugeVec, register_int_counter_vec,
    register_int_gauge_vec,
};
use secbed_faces::Protocol;
use secbed_forwarding::{Counters, Forwarder, Interest};
use secbed_ndn::mgmt::dataset::Traffic;
use secbed_runtime::Row;

use crate::drops;

/// Indexes the arrays of [`Traffic`].
#[derive(Clone, Copy)]
pub enum Kind {
    Interest,
    Data,
    Nack,
}

/// What NDNLPv2 has done on all faces.
#[derive(Default)]
pub struct LinkEvents {
    pub congestion_marks: u64,
    pub retransmissions: u64,
    pub given_up: u64,
    pub duplicates: u64,
}

struct Families {
    link_events: IntCounterVec,
    strategy_faults: IntCounterVec,
    packets: IntCounterVec,
    drops: IntCounterVec,
    outcomes: IntCounterVec,
    entries: IntGaugeVec,
}

static FAMILIES: LazyLock<Families> = LazyLock::new(|| {
    let once = "each metric is registered once";
    let counter = |name, help, labels| register_int_counter_vec!(name, help, labels).expect(once);
    Families {
        link_events: counter(
            "forwarder_link_events_total",
            "Congestion marks that were set, and the work of link reliability",
            &["protocol", "event"][..],
        ),
        strategy_faults: counter(
            "forwarder_strategy_faults_total",
            "Exceptions and restarts of Python strategies",
            &["protocol", "fault"],
        ),
        packets: counter(
            "forwarder_packets_total",
            "Packets received and sent",
            &["protocol", "direction", "type"],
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

pub fn count_strategy_fault(fault: &str) {
    FAMILIES
        .strategy_faults
        .with_label_values(&["ndn", fault])
        .inc();
}

/// Counts in plain memory, and copies the totals out once for each turn of the event loop.
pub struct Metrics {
    pub traffic: Traffic,
    pub link_events: LinkEvents,
    /// The reason of a drop that is not yet in the log.
    pub last_drop: Option<&'static str>,
    protocol: String,
    links: [IntCounter; 4],
    packets: [[IntCounter; 3]; 2],
    outcomes: [IntCounter; 5],
    entries: [IntGauge; 3],
}

impl Metrics {
    pub fn new(protocol: Protocol) -> Self {
        let name = &protocol.to_string()[..];
        let packets = |way| {
            ["interest", "data", "nack"]
                .map(|kind| FAMILIES.packets.with_label_values(&[name, way, kind]))
        };
        let outcomes = [
            "cache_hit",
            "cache_miss",
            "aggregated",
            "satisfied",
            "unsatisfied",
        ];
        let metrics = Self {
            traffic: Traffic::default(),
            link_events: LinkEvents::default(),
            last_drop: None,
            protocol: name.to_owned(),
            links: ["congestion_mark", "retransmission", "given_up", "duplicate"]
                .map(|it| FAMILIES.link_events.with_label_values(&[name, it])),
            packets: ["in", "out"].map(packets),
            outcomes: outcomes.map(|it| FAMILIES.outcomes.with_label_values(&[name, it])),
            entries: ["fib", "pit", "cs"].map(|it| FAMILIES.entries.with_label_values(&[name, it])),
        };
        for (reason, ..) in drops::REASONS {
            FAMILIES.drops.with_label_values(&[name, reason]);
        }
        for fault in ["exception", "restart"] {
            FAMILIES.strategy_faults.with_label_values(&[name, fault]);
        }
        metrics
    }

    pub fn drop_one(&mut self, reason: &'static str) {
        self.drop_many(reason, 1);
    }

    pub fn drop_many(&mut self, reason: &'static str, count: u64) {
        self.last_drop = Some(reason);
        let labels = [self.protocol.as_str(), reason];
        FAMILIES.drops.with_label_values(&labels).inc_by(count);
    }

    /// The sizes of the tables and the packets so far, as last published.
    pub fn row(&self) -> Row {
        let [fib, pit, cs] = self.entries.each_ref().map(IntGauge::get);
        Row::default()
            .with("protocol", &self.protocol)
            .with("fib", fib)
            .with("pit", pit)
            .with("cs", cs)
            .with("received", self.traffic.received.iter().sum::<u64>())
            .with("sent", self.traffic.sent.iter().sum::<u64>())
    }

    pub fn publish_from(&self, forwarder: &Forwarder<impl Interest>) {
        let routes = forwarder.fib.iter().len();
        let sizes = [routes, forwarder.pending(), forwarder.cs.entries()];
        self.publish(forwarder.counters(), sizes.map(|size| size as u64));
    }

    /// `sizes` are those of the FIB, the PIT and the content store.
    pub fn publish(&self, it: Counters, sizes: [u64; 3]) {
        let packets = self.traffic.received.into_iter().chain(self.traffic.sent);
        let outcomes = [
            it.cache_hits,
            it.cache_misses,
            it.aggregated,
            it.satisfied,
            it.unsatisfied,
        ];
        let events = &self.link_events;
        let links = [
            events.congestion_marks,
            events.retransmissions,
            events.given_up,
            events.duplicates,
        ];
        let counters = self
            .packets
            .iter()
            .flatten()
            .chain(&self.outcomes)
            .chain(&self.links);
        for (counter, total) in counters.zip(packets.chain(outcomes).chain(links)) {
            if total > counter.get() {
                counter.inc_by(total - counter.get());
            }
        }
        for (gauge, size) in self.entries.iter().zip(sizes) {
            gauge.set(size as i64);
        }
    }
}
