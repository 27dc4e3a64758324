//! How a key's time is cut into intervals, and how many of them stay open.

use std::num::NonZeroU64;
use std::time::Duration;

use anyhow::ensure;
use serde::{Deserialize, Serialize};

/// The most intervals in a window.
pub const MAX_WINDOW: u64 = 1024;

/// In DTN milliseconds.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(crate) struct Schedule {
    pub start: u64,
    pub interval: NonZeroU64,
}

/// Where a puncturable key stands in time. None of this is secret.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// The intervals before this one are erased.
    pub oldest: u64,
    /// The interval of the present.
    pub current: u64,
    /// The length of an interval.
    pub interval: Duration,
    /// The time until the key's last interval is over.
    pub lasts: Duration,
}

impl Schedule {
    pub fn at(self, time: u64) -> u64 {
        time.saturating_sub(self.start) / self.interval
    }

    /// The time at which the interval of `time` leaves the window.
    pub fn closes(self, time: u64, window: u64) -> u64 {
        let intervals = self.at(time).saturating_add(window);
        (self.start).saturating_add(intervals.saturating_mul(self.interval.get()))
    }

    /// The first interval that is still in the window at `time`.
    pub fn oldest(self, time: u64, window: u64) -> u64 {
        (self.at(time) + 1).saturating_sub(window)
    }
}

/// The paper's N = ⌈max / n⌉ + 1.
pub fn window_for(max_delay: Duration, interval: Duration) -> anyhow::Result<u64> {
    ensure!(interval.as_millis() > 0, "an interval is at least 1 ms");
    let window = max_delay.as_micros().div_ceil(interval.as_micros()) as u64 + 1;
    ensure!(
        window <= MAX_WINDOW,
        "N would be {window}, past the limit of {MAX_WINDOW}: choose a longer --interval"
    );
    Ok(window)
}
