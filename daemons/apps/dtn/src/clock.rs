//! The time that a node acts on. Erasure cannot be undone, so it does not follow a large jump.

use std::time::Duration;

use anyhow::Context;
use secbed_bundle::DTN_EPOCH;

use crate::storage::{Change, Vault};

const RECORD: &str = "clock";
/// After a restart, the bound is measured from a time at most this stale.
const SAVE_EVERY: u64 = 600_000;

pub struct Clock {
    offset: i64,
    bound: u64,
    trusted: u64,
    saved: u64,
    jump: Option<i64>,
}

/// The system's clock as DTN time.
pub fn system_time() -> u64 {
    secbed_runtime::unix_milliseconds().saturating_sub(DTN_EPOCH)
}

impl Clock {
    pub fn record(time: u64) -> Change {
        (RECORD.into(), Some(time.to_be_bytes().to_vec().into()))
    }

    pub fn load(vault: &Vault, offset: i64, bound: Duration) -> anyhow::Result<Self> {
        let saved = vault.read(RECORD)?.as_slice().try_into();
        let saved = u64::from_be_bytes(saved.context("the stored time is damaged")?);
        Ok(Self {
            offset,
            bound: bound.as_millis() as u64,
            trusted: saved,
            saved,
            jump: None,
        })
    }

    /// Stands still while the system's clock is further than the bound from the last trusted time.
    pub fn now(&mut self) -> u64 {
        let reading = self.adjust(system_time());
        let jumped = reading.abs_diff(self.trusted) > self.bound;
        let jump = jumped.then(|| reading as i64 - self.trusted as i64);
        let is_news = self.jump.is_none();
        self.jump = jump;
        match self.complaint() {
            Some(complaint) if is_news => tracing::error!("{complaint}"),
            Some(_) => {}
            None => self.trusted = reading,
        }
        self.trusted
    }

    /// A time of the system's clock, on this one.
    pub fn adjust(&self, time: u64) -> u64 {
        time.saturating_add_signed(self.offset)
    }

    pub fn complaint(&self) -> Option<String> {
        let days = self.jump? as f64 / 86_400_000.0;
        Some(format!(
            "the clock has jumped by {days:+.1} days. The node erases and creates nothing until \
             the clock is set right, or `secbed-dtn confirm-clock` says that it is"
        ))
    }

    pub fn confirm(&mut self) {
        self.trusted = self.adjust(system_time());
        self.jump = None;
    }

    /// The record to store, when the stored one has grown stale.
    pub fn take_change(&mut self) -> Option<Change> {
        let stale = self.trusted.abs_diff(self.saved) > SAVE_EVERY.min(self.bound / 4);
        stale.then(|| {
            self.saved = self.trusted;
            Self::record(self.saved)
        })
    }
}
