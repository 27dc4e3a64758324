//! What the linker measures in a showing, and which of that it gives the classifier.
//!
//! A proof has thousands of random bits, among which a forest would miss a faint leak. So each
//! feature is first tested alone, on the labelled showings only.

use std::collections::BTreeSet;

use super::{Observed, proof};

/// The most bits of the proof that one classifier is given.
const MAX_BITS: usize = 16;
/// Given exact times, a forest learns their noise by heart and misses a small shift.
const TIME_BINS: usize = 8;

#[derive(Clone)]
pub enum Feature {
    /// How many of these thresholds the time from the challenge to the answer passes.
    Time(Vec<f64>),
    Size,
    ProofSize,
    Period,
    /// Whether this attribute is disclosed with this value.
    Discloses(String, String),
    /// How many more windows it shares with the first holder than with the second.
    Repeats([usize; 2]),
    /// A bit of the proof, counted from its start.
    Bit(usize),
    /// The same from its end, since fields of varying length move those after them.
    BitFromEnd(usize),
}

/// The labelled showings of two holders, as many of each.
type Sides<'a> = [&'a [Observed<'a>]; 2];

impl Feature {
    fn of(&self, it: &Observed<'_>) -> f64 {
        let (presentation, proof) = (&it.seen.showing.presentation, proof(it.seen));
        let bit = |byte: Option<&u8>, at| byte.map_or(0, |byte| byte >> (at % 8) & 1).into();
        match self {
            Self::Time(thresholds) => thresholds.partition_point(|&at| at <= it.seen.time) as f64,
            Self::Size => it.seen.size as f64,
            Self::ProofSize => proof.len() as f64,
            Self::Period => presentation.period.unwrap_or_default() as f64,
            Self::Discloses(name, value) => {
                (presentation.disclosed.get(name) == Some(value)).into()
            }
            Self::Repeats([first, second]) => {
                it.repeats[*first] as f64 - it.repeats[*second] as f64
            }
            Self::Bit(at) => bit(proof.get(at / 8), at),
            Self::BitFromEnd(at) => bit(proof.iter().nth_back(at / 8), at),
        }
    }

    /// The largest gap between the two holders' distributions: Kolmogorov and Smirnov's statistic.
    fn gap(&self, sides: Sides<'_>) -> f64 {
        let count = sides[0].len() as f64;
        if let Self::Bit(_) | Self::BitFromEnd(_) = self {
            let [first, second] = sides.map(|side| side.iter().map(|it| self.of(it)).sum::<f64>());
            return (first - second).abs() / count;
        }
        let [mut first, mut second] =
            sides.map(|it| Vec::from_iter(it.iter().map(|it| self.of(it))));
        first.sort_by(f64::total_cmp);
        second.sort_by(f64::total_cmp);
        let gap_at = |value: &f64| {
            let [first, second] = [&first, &second].map(|it| it.partition_point(|it| it <= value));
            first.abs_diff(second) as f64 / count
        };
        first.iter().chain(&second).map(gap_at).fold(0.0, f64::max)
    }
}

pub fn row(features: &[Feature], showing: &Observed<'_>) -> Vec<f64> {
    features.iter().map(|it| it.of(showing)).collect()
}

/// The features in which the two holders differ. If there is none, it gives all but the bits,
/// since the forest may find something in several together.
pub fn select(pair: [usize; 2], sides: Sides<'_>) -> Vec<Feature> {
    use Feature::{Bit, BitFromEnd, Discloses, Period, ProofSize, Repeats, Size, Time};
    let all = || sides.into_iter().flatten().map(|it| it.seen);
    let disclosed = BTreeSet::from_iter(all().flat_map(|it| &it.showing.presentation.disclosed));
    let mut times = Vec::from_iter(all().map(|it| it.time));
    times.sort_by(f64::total_cmp);
    let thresholds = (1..TIME_BINS).map(|bin| times[bin * times.len() / TIME_BINS]);
    let mut plain = vec![
        Time(thresholds.collect()),
        Size,
        ProofSize,
        Period,
        Repeats(pair),
    ];
    plain.extend(
        (disclosed.into_iter()).map(|(name, value)| Discloses(name.clone(), value.clone())),
    );

    let lengths = BTreeSet::from_iter(all().map(|it| proof(it).len()));
    let positions = 0..8 * lengths.last().copied().unwrap_or_default();
    let mut bits = Vec::from_iter(positions.clone().map(Bit));
    if lengths.len() > 1 {
        bits.extend(positions.map(BitFromEnd));
    }
    let mut chosen = telling(&plain, sides);
    chosen.extend(telling(&bits, sides).into_iter().take(MAX_BITS));
    if chosen.is_empty() { plain } else { chosen }
}

/// The features whose gap chance would seldom give in a family of this size, the widest first.
fn telling(family: &[Feature], sides: Sides<'_>) -> Vec<Feature> {
    // Chance gives a gap g between two samples of n with a probability of about 2 exp(-n g²).
    let least = ((8.0 * family.len() as f64).ln() / sides[0].len() as f64).sqrt();
    let gaps = family.iter().map(|it| (it.gap(sides), it));
    let mut found = Vec::from_iter(gaps.filter(|(gap, _)| *gap >= least));
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    found.into_iter().map(|(_, it)| it.clone()).collect()
}
