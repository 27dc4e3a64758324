//! Wall-clock times, in whole seconds since the Unix epoch.

use std::num::NonZeroU64;

use anyhow::Context;
use secbed_credentials_crypto::PublicKey;
use secbed_credentials_protocol::format_time;
use secbed_runtime::{quantities, unix_milliseconds};

/// The current time.
pub fn now() -> u64 {
    unix_milliseconds() / 1000
}

/// What `health` says of a clock that is from before `key` was made.
pub(crate) fn doubt(key: &PublicKey) -> Option<String> {
    /// Seconds. The key may have been made on another host.
    const SKEW: u64 = 300;
    let made = key.calendar()?.start;
    (now() + SKEW < made).then(|| {
        let (now, made) = (format_time(now()), format_time(made));
        format!("the clock reads {now}, and the issuer's key is from {made}. Set the clock")
    })
}

/// A flag's duration, to the nearest second.
pub fn seconds(text: &str) -> anyhow::Result<NonZeroU64> {
    let seconds = quantities::seconds(text)?.as_secs_f64();
    let whole = NonZeroU64::new(seconds.round() as u64).filter(|_| seconds >= 1.0);
    whole.context("use at least 1s")
}
