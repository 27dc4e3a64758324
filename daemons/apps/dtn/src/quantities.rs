//! Quantities as people write them.

use std::time::Duration;

use anyhow::Context;

const DAY: f64 = 86_400.0;
const TIME_UNITS: &[(&str, f64)] = &[
    ("ms", 1e-3),
    ("s", 1.0),
    ("min", 60.0),
    ("h", 3600.0),
    ("d", DAY),
];
const SIZE_UNITS: &[(&str, f64)] = &[
    ("", 1.0),
    ("B", 1.0),
    ("kB", 1e3),
    ("MB", 1e6),
    ("GB", 1e9),
    ("KiB", 1024.0),
    ("MiB", 1024.0 * 1024.0),
    ("GiB", 1024.0 * 1024.0 * 1024.0),
];

pub fn duration(text: &str) -> anyhow::Result<Duration> {
    let seconds = quantity(text, TIME_UNITS)
        .context("write a duration such as 500ms, 124s, 13min, 2h or 1d")?;
    secbed_runtime::load::seconds(seconds)
}

/// A duration that may be negative, in milliseconds.
pub fn offset(text: &str) -> anyhow::Result<i64> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    Ok(sign * duration(text)?.as_millis() as i64)
}

pub fn size(text: &str) -> anyhow::Result<u64> {
    let bytes = quantity(text, SIZE_UNITS).context("write a size such as 64B, 5kB or 16MiB")?;
    Ok(bytes.round() as u64)
}

/// Events a second, from text such as `2/s` or `9/d`.
pub fn frequency(text: &str) -> anyhow::Result<f64> {
    let parts = text.split_once('/').and_then(|(count, period)| {
        let period =
            quantity(period, TIME_UNITS).or_else(|| quantity(&format!("1{period}"), TIME_UNITS));
        Some(quantity(count, &[("", 1.0)])? / period.filter(|period| *period > 0.0)?)
    });
    parts.context("write a frequency such as 2/s, 9/d or 1/10s")
}

fn quantity(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let number = text.trim().trim_end_matches(char::is_alphabetic);
    let unit = &text.trim()[number.len()..];
    let (_, scale) = units.iter().find(|(name, _)| *name == unit)?;
    let number: f64 = number.trim().parse().ok()?;
    (number.is_finite() && number >= 0.0).then_some(number * scale)
}

#[cfg(test)]
mod tests {
    use super::{duration, frequency, offset, size};

    #[test]
    fn quantities_need_their_units() {
        assert_eq!(duration("13 min").unwrap().as_secs(), 780);
        assert_eq!(offset("-1.5s").unwrap(), -1500);
        assert_eq!(size("51kB").unwrap(), 51_000);
        assert_eq!(
            (frequency("2/s").unwrap(), frequency("1/10s").unwrap()),
            (2.0, 0.1)
        );
        for text in ["13", "13m", "-1s", "1,5s", "infs", ""] {
            assert!(duration(text).is_err(), "{text}");
        }
        assert!(size("10mb").is_err() && frequency("1/0s").is_err());
    }
}
