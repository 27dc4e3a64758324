//! Turns the agent's events into logs, metrics and samples.

use secbed_dtn_agent::{Agent, Deletion, Event};
use secbed_dtn_protocol::tcpcl::Outcome;
use secbed_dtn_protocol::{Digest, Eid, NodeId, Refusal};
use secbed_runtime::{Samples, complain};

use crate::inspection;
use crate::metrics::METRICS;

/// Decryptions at up to this many punctures, and at this many or more, are the foot and the crest
/// of the paper's sawtooth.
const FRESH: usize = 5;
const WORN: usize = 30;

/// Is called with each of the agent's events, among them each bundle that a neighbour hands over.
pub type OnEvent = Box<dyn FnMut(&Event) + Send>;

pub struct Observer {
    pub samples: Samples,
    pub on_event: Option<OnEvent>,
}

impl Observer {
    pub fn drain(&mut self, agent: &mut Agent) {
        let count = |event: &str| METRICS.bundles.with_label_values(&[event]).inc();
        let mut has_key_changed = false;
        while let Some(event) = agent.poll_event() {
            self.on_event.iter_mut().for_each(|call| call(&event));
            match event {
                Event::Created => count("created"),
                Event::Received => count("received"),
                Event::Forwarded => count("forwarded"),
                Event::Fragmented => count("fragmented"),
                Event::Delivered { .. } => count("delivered"),
                Event::Cleared => count("cleared"),
                Event::Collected => count("collected"),
                Event::Seen(_) => {}
                Event::Crossed {
                    peer,
                    bundle,
                    verdict,
                } => inspection::show_bundle(agent, &peer, &bundle, verdict),
                Event::Refused { refusal, source } => refused(refusal, source),
                Event::Kept { peer, outcome } => kept(&peer, outcome),
                Event::Deleted { id, source, reason } => deleted(id, &source, reason),
                Event::Encrypted(cpu) => self.samples.record("encrypt", cpu.as_secs_f64()),
                Event::Decrypted { cpu, punctures } => self.decrypted(cpu.as_secs_f64(), punctures),
                Event::KeyChanged => has_key_changed = true,
                Event::ClockDoubted(doubt) => complain("clock_doubted", format_args!("{doubt}")),
                Event::SecondKey(node) => complain(
                    "second_key",
                    format_args!(
                        "ignored a second key for {:?}. If that node has made new keys, use `secbed-dtn trust`",
                        node.to_string()
                    ),
                ),
                Event::Unreadable(problem) => {
                    complain("unreadable", format_args!("{problem}; it is left as it is"))
                }
            }
        }
        if has_key_changed {
            self.show_key(agent);
        }
    }

    fn decrypted(&self, seconds: f64, punctures: Option<usize>) {
        METRICS.decrypt_seconds.inc_by(seconds);
        self.samples.record("decrypt", seconds);
        match punctures {
            Some(..=FRESH) => self.samples.record("decrypt_fresh", seconds),
            Some(WORN..) => self.samples.record("decrypt_worn", seconds),
            _ => {}
        }
    }

    fn show_key(&self, agent: &Agent) {
        let (bytes, punctures) = (agent.key_bytes(), agent.keys().punctures());
        METRICS.key_bytes.set(bytes as i64);
        (METRICS.punctures).set(punctures.values().sum::<usize>() as i64);
        self.samples.record("key_size", bytes as f64);
        let most = punctures.into_values().max().unwrap_or(0);
        self.samples.record("punctures", most as f64);
    }
}

pub fn show_state(agent: &Agent) {
    let summary = agent.summary();
    METRICS.store_bytes.set(summary.store_bytes as i64);
    METRICS.held.set(summary.held as i64);
    METRICS.contacts.set(summary.contacts.len() as i64);
    METRICS.clock_jumped.set(summary.clock_jumped.into());
}

fn refused(refusal: Refusal, source: Option<Eid>) {
    METRICS.refused.with_label_values(&[refusal.label()]).inc();
    if refusal != Refusal::Replayed {
        let from = source.map(|source| format!(" from {:?}", source.to_string()));
        let (from, label, remedy) = (from.unwrap_or_default(), refusal.label(), refusal.remedy());
        let how = if refusal.is_temporary() {
            "for now"
        } else {
            "for good"
        };
        complain(
            label,
            format_args!("refused a bundle{from} {how} ({label}): {refusal}; {remedy}"),
        );
    }
}

fn kept(peer: &NodeId, outcome: Outcome) {
    let (cause, why) = match outcome {
        Outcome::Taken => (
            "taker_unproved",
            "took a bundle but has not proved its name, so this node keeps its copy. Give this node \
             its key with `secbed-dtn trust`, or name it in --peer or as the neighbour of a --route",
        ),
        Outcome::Unconfirmed => (
            "unacknowledged",
            "acknowledges nothing, so this node keeps its copies. Over TCP, turn on segment \
             acknowledgements there. Over LTP, the plan has no contact in which it could answer",
        ),
        Outcome::Deferred | Outcome::Retransmit => (
            "neighbour_defers",
            "refused a bundle for now, so it is kept and offered again. Its own log has the cause: \
             most often it lacks the source's key (`secbed-dtn trust`) or room. Over LTP, heavy loss \
             also ends a transfer so",
        ),
        Outcome::Rejected => (
            "neighbour_refuses",
            "will not take a bundle, so it is kept for another neighbour. Its own log has the cause",
        ),
    };
    complain(cause, format_args!("{:?} {why}", peer.to_string()));
}

fn deleted(id: Digest, source: &Eid, reason: Deletion) {
    let (label, cause, why) = match reason {
        Deletion::Expired => (
            "expired",
            "deleted_expired",
            "its lifetime is over. Check the routes, and that it is collected",
        ),
        Deletion::Refused => (
            "refused",
            "deleted_refused",
            "its destination will never take it. That node's log has the cause",
        ),
        Deletion::Evicted => (
            "evicted",
            "deleted_evicted",
            "the store is full, and its sender holds the most. Raise --store-limit, or give this node \
             that source's key, since verified bundles are never evicted",
        ),
        Deletion::Displaced => (
            "evicted",
            "deleted_displaced",
            "the store is full, and --drop-policy chose it. Raise --store-limit",
        ),
        Deletion::Dropped => ("dropped", "deleted_dropped", "an operator dropped it"),
    };
    METRICS.deleted.with_label_values(&[label]).inc();
    let (id, source) = (hex::encode(id), source.to_string());
    complain(
        cause,
        format_args!("gave up the bundle {id} from {source:?}: {why}"),
    );
}
