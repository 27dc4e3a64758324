//! Warnings that others can provoke, at a rate that they cannot raise.

use std::collections::BTreeMap;
use std::fmt::Arguments;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use prometheus::IntCounterVec;

use crate::Row;

const PERIOD: Duration = Duration::from_secs(10);
/// Characters. A message may quote a peer.
const MAX_MESSAGE_LEN: usize = 600;

static CAUSES: Mutex<BTreeMap<&str, Complaints>> = Mutex::new(BTreeMap::new());
static COUNTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    prometheus::register_int_counter_vec!(
        "secbed_errors_total",
        "Refusals and failures, by cause",
        &["cause"]
    )
    .expect("it is registered once")
});

struct Complaints {
    count: prometheus::IntCounter,
    latest: Instant,
    /// The last one that was logged: when, its text, and the count that it made.
    logged: (Instant, String, u64),
}

/// Logs a warning, unless one with the same `cause` was logged in the last ten seconds. The next
/// one says how many were left out. `status` lists each cause, and a metric counts it.
///
/// The message should say who was refused, why, and what would put it right.
pub fn complain(cause: &'static str, message: Arguments) {
    warn(cause, message, PERIOD);
}

/// For what only the operator can provoke.
pub(crate) fn complain_now(cause: &'static str, message: Arguments) {
    warn(cause, message, Duration::ZERO);
}

fn warn(cause: &'static str, message: Arguments, period: Duration) {
    let (now, mut causes) = (Instant::now(), crate::lock(&CAUSES));
    let mut left_out = 0;
    if let Some(earlier) = causes.get_mut(cause) {
        earlier.count.inc();
        earlier.latest = now;
        if now - earlier.logged.0 < period {
            return;
        }
        left_out = earlier.count.get() - earlier.logged.2 - 1;
    }
    let message = crate::text::printable(&message.to_string(), MAX_MESSAGE_LEN);
    match left_out {
        0 => tracing::warn!("{message}"),
        _ => tracing::warn!("{message} ({left_out} more like it were not logged)"),
    }
    let count = COUNTS.with_label_values(&[cause]);
    if count.get() == 0 {
        count.inc();
    }
    let complaints = Complaints {
        logged: (now, message, count.get()),
        latest: now,
        count,
    };
    causes.insert(cause, complaints);
}

/// One row for each cause, the most recent first.
pub(crate) fn last_errors() -> Vec<Row> {
    let causes = crate::lock(&CAUSES);
    let mut causes: Vec<_> = causes.iter().collect();
    causes.sort_by_key(|(_, complaints)| std::cmp::Reverse(complaints.latest));
    let row = |(cause, complaints): (&&str, &Complaints)| {
        Row::default()
            .with("cause", cause)
            .with("count", complaints.count.get())
            .with("seconds_ago", complaints.latest.elapsed().as_secs())
            .with("message", &complaints.logged.1)
    };
    causes.into_iter().map(row).collect()
}
