//! Remembers public-key requests, so that a repeat costs no public-key operation and gets no answer.

use std::collections::HashSet;

use crate::{MAX_CLOCK_SKEW, Millis, Rejection};

/// Just under what a hash table of 2²⁰ slots holds before it doubles.
const GENERATION_SIZE: usize = 900_000;

/// Two generations of digests. When the older is dropped, `floor` rises to the latest time in it, so
/// the requests that are forgotten are refused as stale.
#[derive(Default)]
pub struct ReplayCache {
    generations: [HashSet<[u8; 8]>; 2],
    newest: [Millis; 2],
    started: Millis,
    floor: Millis,
}

impl ReplayCache {
    pub fn insert(&mut self, digest: &[u8; 32], now: Millis) -> Result<(), Rejection> {
        if self.generations[0].len() == GENERATION_SIZE
            || now.abs_diff(self.started) > 2 * MAX_CLOCK_SKEW
        {
            self.floor = self.floor.max(self.newest[1]);
            self.generations = [HashSet::new(), std::mem::take(&mut self.generations[0])];
            (self.newest, self.started) = ([0, self.newest[0]], now);
        }
        let short = std::array::from_fn(|index| digest[index]);
        let is_new = !self.generations[1].contains(&short) && self.generations[0].insert(short);
        is_new.then_some(()).ok_or(Rejection::Replayed)
    }

    /// Checks the time inside a request that has been inserted and has proved authentic.
    pub fn check_time(&mut self, time: Millis, now: Millis) -> Result<(), Rejection> {
        if time.abs_diff(now) > MAX_CLOCK_SKEW || time <= self.floor {
            return Err(Rejection::Stale(time.wrapping_sub(now).cast_signed()));
        }
        self.newest[0] = self.newest[0].max(time);
        Ok(())
    }
}
