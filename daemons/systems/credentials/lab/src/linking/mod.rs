//! An issuer and verifiers pool their transcripts, and try to tell whose each showing is.
//!
//! Each guess is between the showing's own holder and another, so chance is one half. To link,
//! the attacker is told the holder of every second showing, learns from those, and is scored on
//! the rest. To trace, it has only the issuances.

mod features;
#[cfg(test)]
mod tests;
mod windows;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use secbed_classifier::Forest;
use secbed_runtime::{Action, inspect};
use serde::Deserialize;

use self::windows::Windows;
use crate::sights;
use crate::transcripts::{self, Message, Seen};

/// How many showings the console is given.
const SHOWN: usize = 20;
/// Random messages almost never share a window of this many bytes.
const WIDE: usize = 8;
/// Windows that reach a byte or two past a header match by chance, but never this many.
const BY_CHANCE: usize = 16;

#[derive(Deserialize)]
pub struct Colluders {
    issuer: String,
    verifiers: Vec<String>,
}

/// The colluders' transcripts. Holders are numbered from 0.
#[derive(Default)]
struct Pool {
    holders: usize,
    issuances: Vec<(usize, Vec<u8>)>,
    showings: Vec<(usize, Seen)>,
}

/// All that the classifier may know of a showing.
struct Observed<'a> {
    seen: &'a Seen,
    /// For each holder, how many of the proof's windows are in its other labelled showings.
    repeats: Vec<usize>,
}

pub async fn link(action: Action<Colluders>) -> anyhow::Result<()> {
    let pool = Pool::fetch(&action.with).await?;
    let mut random = StdRng::seed_from_u64(action.seed);
    let (traced, linked) =
        tokio::task::block_in_place(|| (pool.trace(&mut random), pool.link(&mut random)));
    for (series, guesses) in [("traced", traced?), ("linked", linked?)] {
        (guesses.into_iter()).for_each(|is_right| action.samples.record_flag(series, is_right));
    }
    let shown = if inspect::is_on() { SHOWN } else { 0 };
    for (number, (_, seen)) in pool.showings.iter().enumerate().take(shown) {
        sights::in_the_pool(&seen.showing, pool.repeats(number));
    }
    Ok(())
}

impl Pool {
    async fn fetch(colluders: &Colluders) -> anyhow::Result<Self> {
        let mut entries = Vec::new();
        for node in colluders.verifiers.iter().chain([&colluders.issuer]) {
            entries.extend(transcripts::fetch(node).await?);
        }
        let showings = (entries.iter()).filter(|it| matches!(it.message, Message::Showing(_)));
        let holders = Vec::from_iter(BTreeSet::from_iter(showings.map(|it| it.holder)));
        ensure!(holders.len() > 1, "two holders must have shown");
        let mut pool = Self {
            holders: holders.len(),
            ..Self::default()
        };
        for entry in entries {
            match (holders.binary_search(&entry.holder), entry.message) {
                (Ok(holder), Message::Issuance(it)) => pool.issuances.push((holder, it.to_vec())),
                (Ok(holder), Message::Showing(it)) => pool.showings.push((holder, it)),
                (Err(_), _) => {}
            }
        }
        Ok(pool)
    }

    /// `holder` and a random other, in an order that does not tell which is which.
    fn candidates(&self, holder: usize, random: &mut StdRng) -> [usize; 2] {
        let other = (holder + random.gen_range(1..self.holders)) % self.holders;
        [holder.min(other), holder.max(other)]
    }

    /// For each showing: was it matched to its holder's issuances? The guess is the candidate that
    /// shares more wide windows with it, and failing that more narrow ones.
    fn trace(&self, random: &mut StdRng) -> anyhow::Result<Vec<bool>> {
        let mut known = BTreeMap::new();
        for (holder, message) in &self.issuances {
            let windows = (known.entry(*holder)).or_insert_with(|| [WIDE, 3, 2].map(Windows::new));
            windows.iter_mut().for_each(|it| it.add(message));
        }
        let guess = |(holder, seen): &(usize, Seen)| {
            let candidates = self.candidates(*holder, random);
            let [first, second] = candidates.map(|candidate| {
                let windows = known.get(&candidate);
                let windows = windows.context("a holder's issuance is not in the pool")?;
                anyhow::Ok(windows.each_ref().map(|it| it.shared(proof(seen), 0)))
            });
            Ok(candidates[usize::from(second? > first?)] == *holder)
        };
        self.showings.iter().map(guess).collect()
    }

    /// For each held-out showing: was it matched to its holder's labelled ones?
    fn link(&self, random: &mut StdRng) -> anyhow::Result<Vec<bool>> {
        let labelled = || self.showings.iter().step_by(2);
        let mut known = vec![Windows::new(WIDE); self.holders];
        labelled().for_each(|(holder, seen)| known[*holder].add(proof(seen)));
        let observe = |seen, among: Option<usize>| {
            let shared = |(holder, windows): (usize, &Windows)| {
                windows.shared(proof(seen), (among == Some(holder)).into())
            };
            let repeats = known.iter().enumerate().map(shared).collect();
            Observed { seen, repeats }
        };
        let mut examples = Vec::from_iter((0..self.holders).map(|_| Vec::new()));
        labelled().for_each(|(holder, seen)| examples[*holder].push(observe(seen, Some(*holder))));

        let mut questions = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for (holder, seen) in self.showings.iter().skip(1).step_by(2) {
            let (showings, truth) = questions
                .entry(self.candidates(*holder, random))
                .or_default();
            showings.push(observe(seen, None));
            truth.push(*holder);
        }
        let mut guesses = Vec::new();
        for (pair, (showings, truth)) in questions {
            let guessed = classify(pair, &examples, &showings, random.r#gen())?;
            guesses.extend(
                guessed
                    .into_iter()
                    .zip(truth)
                    .map(|(guess, holder)| guess == holder),
            );
        }
        Ok(guesses)
    }

    /// Whether a showing is far more like one of the others than like another. All share some headers.
    fn repeats(&self, number: usize) -> bool {
        let mut own = Windows::new(WIDE);
        own.add(proof(&self.showings[number].1));
        let others = (self.showings.iter().enumerate()).filter(|(at, _)| *at != number);
        let shared = Vec::from_iter(others.map(|(_, (_, it))| own.shared(proof(it), 0)));
        shared.iter().max().copied() > shared.iter().min().map(|least| least + BY_CHANCE)
    }
}

/// Learns to tell two holders apart from their `examples`, and says whose each of `showings` is.
fn classify(
    pair: [usize; 2],
    examples: &[Vec<Observed<'_>>],
    showings: &[Observed<'_>],
    seed: u64,
) -> anyhow::Result<Vec<usize>> {
    // As many of each, or it would learn who visits more often.
    let count = examples[pair[0]].len().min(examples[pair[1]].len());
    ensure!(count > 0, "a holder has too few showings to learn from");
    let sides = pair.map(|holder| &examples[holder][..count]);
    let features = features::select(pair, sides);
    let row = |showing| features::row(&features, showing);
    let rows = Vec::from_iter(sides.into_iter().flatten().map(row));
    let forest = Forest::train(&rows, &[vec![0; count], vec![1; count]].concat(), seed)?;
    let guesses = forest.predict(&Vec::from_iter(showings.iter().map(row)))?;
    Ok(guesses.into_iter().map(|side| pair[side]).collect())
}

fn proof(seen: &Seen) -> &[u8] {
    &seen.showing.presentation.proof
}
