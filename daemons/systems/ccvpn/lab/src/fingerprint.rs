//! Tells which document was fetched, from the sizes, number and times of the packets of a whole fetch.
//!
//! It is the closed world of website fingerprinting: the observer has seen every document fetched
//! before, and knows when each fetch begins. One forest learns from sizes and counts, and another
//! from timing, above all from the places at which real requests might give way to cover.

use std::collections::HashMap;
use std::io::Read;
use std::net::TcpListener;

use anyhow::ensure;
use secbed_classifier::{Forest, likeliest};
use secbed_runtime::Samples;

use crate::library::Visit;

/// Each round of fetches is guessed by forests that learnt from the rounds of the other folds.
const FOLDS: usize = 5;
const MAX_LOG: u64 = 1 << 20;
/// How many values at each end of a series are features themselves.
const ENDS: usize = 8;
/// Added to what sizes and timing say of a document, so that neither can overrule the other by a mere zero.
const DOUBT: f64 = 0.02;

/// What is left of a packet once it is encrypted.
pub struct Sighting {
    /// In seconds since the Unix epoch.
    pub at: f64,
    pub is_interest: bool,
    pub size: usize,
    /// The end of its name, which pairs a reply with its Interest.
    pub exchange: [u8; 8],
}

/// Waits for the reader's log.
pub fn receive_log(listener: &TcpListener) -> anyhow::Result<Vec<Visit>> {
    let mut log = Vec::new();
    listener.accept()?.0.take(MAX_LOG).read_to_end(&mut log)?;
    Ok(serde_json::from_slice(&log)?)
}

/// `packets` are in the order of their times.
pub fn score(
    packets: &[Sighting],
    log: &[Visit],
    samples: &Samples,
    seed: u64,
) -> anyhow::Result<()> {
    let start = |visit: &Visit| packets.partition_point(|it| it.at < visit.began);
    let ends = log.iter().skip(1).map(start).chain([packets.len()]);
    let traces = Vec::from_iter(
        log.iter()
            .zip(ends)
            .map(|(visit, end)| &packets[start(visit).min(end)..end]),
    );
    let labels = Vec::from_iter(log.iter().map(|it| it.document));
    let documents = labels.iter().max().map_or(1, |last| last + 1);
    for ((visit, trace), guesses) in log
        .iter()
        .zip(&traces)
        .zip(guess(&traces, &labels, documents, seed)?)
    {
        let record = |series, value| samples.record_at(visit.began, series, value);
        for (series, guess) in ["by_size", "by_timing", "guessed"].into_iter().zip(guesses) {
            record(series, (guess == visit.document).into());
        }
        record("chance", 1.0 / documents as f64);
        record("fetched", visit.size as f64);
        record("carried", trace.iter().map(|it| it.size as f64).sum());
    }
    Ok(())
}

/// For each trace, the guesses by size, by timing and by both.
fn guess(
    traces: &[&[Sighting]],
    labels: &[usize],
    documents: usize,
    seed: u64,
) -> anyhow::Result<Vec<[usize; 3]>> {
    ensure!(
        traces.len() >= 2 * documents,
        "each document must be fetched twice or more"
    );
    let views = [sizes, timing].map(|view| Vec::from_iter(traces.iter().map(|it| view(it))));
    let mut guesses = vec![[0; 3]; traces.len()];
    for fold in 0..FOLDS.min(traces.len() / documents) {
        let (tested, known): (Vec<_>, Vec<_>) =
            (0..traces.len()).partition(|at| at / documents % FOLDS == fold);
        let truth = Vec::from_iter(known.iter().map(|&at| labels[at]));
        let pick = |rows: &[Vec<f64>], places: &[usize]| {
            Vec::from_iter(places.iter().map(|&at| rows[at].clone()))
        };
        let [by_size, by_timing] = views
            .each_ref()
            .map(|rows| Forest::train(&pick(rows, &known), &truth, seed));
        let by_size = by_size?.predict(&views[0])?;
        for (&at, timing) in tested
            .iter()
            .zip(by_timing?.probabilities(&pick(&views[1], &tested))?)
        {
            // Sizes leave the documents whose known fetches get the same guess, and timing chooses among them.
            let mut alike = vec![DOUBT; documents];
            for &other in known.iter().filter(|&&it| by_size[it] == by_size[at]) {
                alike[labels[other]] += documents as f64 / known.len() as f64;
            }
            let both = Vec::from_iter(alike.iter().zip(&timing).map(|(a, b)| a * (b + DOUBT)));
            guesses[at] = [by_size[at], likeliest(&timing), likeliest(&both)];
        }
    }
    Ok(guesses)
}

fn sizes(trace: &[Sighting]) -> Vec<f64> {
    let mut features = Vec::new();
    for is_interest in [true, false] {
        let packets = trace.iter().filter(|it| it.is_interest == is_interest);
        let sizes = Vec::from_iter(packets.map(|it| it.size as f64));
        features.extend([sizes.len() as f64, sizes.iter().sum()]);
        features.extend([sizes.first(), sizes.last()].map(|it| it.copied().unwrap_or(0.0)));
        features.extend(quantiles(&sizes));
    }
    features
}

fn timing(trace: &[Sighting]) -> Vec<f64> {
    // For each Interest: how long its reply took, and how long after the last reply and the last Interest it left.
    let [mut answered, mut reactions, mut asked, mut replied] = [const { Vec::new() }; 4];
    let start = trace.first().map_or(0.0, |it| it.at);
    let (mut pending, mut last_interest, mut last_reply) = (HashMap::new(), start, start);
    for it in trace {
        if it.is_interest {
            pending.insert(it.exchange, (answered.len(), it.at));
            answered.push(0.0);
            reactions.push(it.at - last_reply);
            asked.push(it.at - std::mem::replace(&mut last_interest, it.at));
        } else if let Some((place, at)) = pending.remove(&it.exchange) {
            answered[place] = it.at - at;
            replied.push(it.at - std::mem::replace(&mut last_reply, it.at));
        }
    }
    let mut features = vec![last_interest - start, last_reply - start];
    for series in [answered, reactions, asked, replied] {
        // The first exchange comes before any cover.
        features.extend(describe(series.get(1..).unwrap_or_default()));
    }
    features
}

/// The spread of a series of times, where it changes, and its two ends.
fn describe(series: &[f64]) -> Vec<f64> {
    let spread @ [least, .., most] = quantiles(series);
    let above = |bound: f64| series.iter().filter(|it| **it > bound).count() as f64;
    let rises = Vec::from_iter(series.windows(2).map(|it| it[1] - it[0]));
    let falls = Vec::from_iter(rises.iter().map(|it| -it));
    let mut features = spread.to_vec();
    features.extend([1e-5, 1e-4, 1e-3, (least + most) / 2.0].map(above));
    features.extend([series, &rises, &falls].map(|it| likeliest(it) as f64));
    features.push(change_point(series) as f64);
    let at = |place: Option<usize>| place.and_then(|it| series.get(it)).copied().unwrap_or(0.0);
    features.extend((0..ENDS).flat_map(|it| [at(Some(it)), at(series.len().checked_sub(it + 1))]));
    features
}

/// Where the sum of the differences from the mean is farthest from zero (CUSUM).
fn change_point(series: &[f64]) -> usize {
    let mean = series.iter().sum::<f64>() / series.len() as f64;
    let sums = series.iter().scan(0.0, |sum: &mut f64, it| {
        *sum += it - mean;
        Some(sum.abs())
    });
    likeliest(&Vec::from_iter(sums))
}

fn quantiles(values: &[f64]) -> [f64; 5] {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let place = |quarter: usize| sorted.len().saturating_sub(1) * quarter / 4;
    std::array::from_fn(|it| sorted.get(place(it)).copied().unwrap_or(0.0))
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use super::{Sighting, guess};

    /// Every fetch has 16 exchanges of one size. Real ones take `lag` longer, beside a jitter of 0.1 ms.
    fn share_guessed(lag: f64) -> f64 {
        let mut random = StdRng::seed_from_u64(1);
        let labels = Vec::from_iter((0..80).map(|it| it % 8));
        let mut trace = |real: usize| {
            let exchange = |number: usize| {
                let time = random.gen_range(1e-3..1.1e-3) + if number < real { lag } else { 0.0 };
                [(0.0, true), (time, false)].map(|(after, is_interest)| Sighting {
                    at: number as f64 / 100.0 + after,
                    is_interest,
                    size: 1000,
                    exchange: number.to_be_bytes(),
                })
            };
            Vec::from_iter((0..16).flat_map(exchange))
        };
        let traces = Vec::from_iter(labels.iter().map(|it| trace(4 + it)));
        let traces = Vec::from_iter(traces.iter().map(Vec::as_slice));
        let guesses = guess(&traces, &labels, 8, 0).unwrap();
        let right = guesses
            .iter()
            .zip(&labels)
            .filter(|(it, truth)| it[2] == **truth);
        right.count() as f64 / 80.0
    }

    #[test]
    fn it_finds_cover_that_is_answered_a_little_sooner_and_learns_nothing_from_the_fetch_it_guesses()
     {
        assert!(share_guessed(2e-4) > 0.9);
        assert!(share_guessed(0.0) < 0.3);
    }
}
