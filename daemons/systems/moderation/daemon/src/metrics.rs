//! What Prometheus scrapes.

use std::sync::LazyLock;

use prometheus::core::Collector;
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts,
    exponential_buckets,
};
use secbed_moderation_protocol::Refusal;

pub static METRICS: LazyLock<Metrics> =
    LazyLock::new(|| Metrics::register().expect("the metrics have valid and distinct names"));

pub struct Metrics {
    pub published: IntCounter,
    pub accepted: IntCounter,
    pub delivered: IntCounter,
    pub extracted: IntCounter,
    pub shed: IntCounter,
    pub held: IntGauge,
    pub overhead: IntGaugeVec,
    pub batch: Histogram,
    pub rtt: Histogram,
    refused: IntCounterVec,
}

impl Metrics {
    pub fn count_refusal(&self, refusal: Refusal) {
        self.refused.with_label_values(&[refusal.label()]).inc();
    }

    fn register() -> prometheus::Result<Self> {
        let opts = |name: &str, help: &str| Opts::new(name, help).namespace("secbed_moderation");
        let counter = |name, help| registered(IntCounter::with_opts(opts(name, help)));
        let histogram = |name, help, buckets| {
            let opts = HistogramOpts::from(opts(name, help)).buckets(buckets);
            registered(Histogram::with_opts(opts))
        };
        let refused = opts("refused_total", "Packets and requests turned down");
        let refused = registered(IntCounterVec::new(refused, &["reason"]))?;
        for (_, label) in Refusal::ALL {
            refused.with_label_values(&[label]);
        }
        let overhead = opts(
            "overhead_bytes",
            "Bytes of the last signed packet besides the message",
        );
        let held = opts("held_messages", "Messages that wait for approval");
        Ok(Self {
            published: counter("published_total", "Packets signed as a publisher")?,
            accepted: counter("accepted_total", "Packets signed as a moderator")?,
            delivered: counter("delivered_total", "Verified messages received")?,
            extracted: counter("extracted_total", "Requests for keys that were granted")?,
            shed: counter(
                "shed_total",
                "Requests dropped because too many were in progress",
            )?,
            held: registered(IntGauge::with_opts(held))?,
            overhead: registered(IntGaugeVec::new(overhead, &["signer"]))?,
            batch: histogram(
                "batch_size",
                "Packets verified together by a moderator",
                exponential_buckets(1.0, 2.0, 7)?,
            )?,
            rtt: histogram(
                "rtt_seconds",
                "From asking for a member's status to its verified arrival",
                exponential_buckets(0.001, 1.5, 22)?,
            )?,
            refused,
        })
    }
}

pub fn registered<C: Collector + Clone + 'static>(
    made: prometheus::Result<C>,
) -> prometheus::Result<C> {
    let collector = made?;
    prometheus::register(Box::new(collector.clone()))?;
    Ok(collector)
}
