//! An issuer and verifiers pool their transcripts, and try to tell whose each showing is.
//!
//! Each guess is between two candidates, one of the showing's own holder, so chance is one half.
//! The guesser sees only the schemes' messages, and picks the candidate that shares more of them.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;

use anyhow::Context;
use rand::rngs::StdRng;
use rand::seq::{IteratorRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use secbed_runtime::{Action, inspect};
use serde::Deserialize;

use crate::sights;
use crate::transcripts::{self, Message};

/// How many showings the console is given.
const SHOWN: usize = 20;
/// Windows that reach a byte or two past a header match by chance, but never this many.
const BY_CHANCE: usize = 16;

#[derive(Deserialize)]
pub struct Pool {
    issuer: String,
    verifiers: Vec<String>,
}

/// Every window of eight bytes in some messages. Random messages almost never share one.
#[derive(Default)]
struct Ngrams(HashSet<u64>);

struct Observed {
    holder: IpAddr,
    verifier: usize,
    ngrams: Ngrams,
}

pub async fn link(action: Action<Pool>) -> anyhow::Result<()> {
    let Pool { issuer, verifiers } = action.with;
    let (mut issuances, mut showings) = (BTreeMap::<_, Ngrams>::new(), Vec::new());
    let mut pooled = Vec::new();
    for (place, node) in verifiers.iter().chain([&issuer]).enumerate() {
        for entry in transcripts::fetch(node).await? {
            match entry.message {
                Message::Issuance(message) => {
                    issuances.entry(entry.peer).or_default().add(&message)
                }
                Message::Showing(showing) => {
                    let mut ngrams = Ngrams::default();
                    ngrams.add(&showing.presentation.proof);
                    pooled.push(showing);
                    showings.push(Observed {
                        holder: entry.peer,
                        verifier: place,
                        ngrams,
                    });
                }
            }
        }
    }
    let mut random = StdRng::seed_from_u64(action.seed);
    for (traced, linked) in play(&issuances, &showings, &mut random)? {
        action.samples.record_flag("traced", traced);
        action.samples.record_flag("linked", linked);
    }
    let shown = if inspect::is_on() { SHOWN } else { 0 };
    for (number, showing) in pooled.iter().enumerate().take(shown) {
        sights::in_the_pool(showing, repeats(&showings, number));
    }
    Ok(())
}

/// Whether a showing is far more like one of the others than like another. All share some headers.
fn repeats(showings: &[Observed], number: usize) -> bool {
    let others = showings.iter().enumerate().filter(|(at, _)| *at != number);
    let shared = Vec::from_iter(others.map(|(_, it)| it.ngrams.shared(&showings[number].ngrams)));
    shared.iter().max().copied() > shared.iter().min().map(|least| least + BY_CHANCE)
}

/// For each showing: was it traced to its holder's issuances, and linked to another showing?
fn play(
    issuances: &BTreeMap<IpAddr, Ngrams>,
    showings: &[Observed],
    random: &mut StdRng,
) -> anyhow::Result<Vec<(bool, bool)>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (number, seen) in showings.iter().enumerate() {
        groups
            .entry((seen.holder, seen.verifier))
            .or_default()
            .push(number);
    }
    let one_verifier = showings
        .iter()
        .all(|seen| seen.verifier == showings[0].verifier);
    let mut outcomes = Vec::new();
    for (number, target) in showings.iter().enumerate() {
        let mut candidate = |own: bool| {
            let fits = |&(holder, verifier): &(IpAddr, usize)| {
                (holder == target.holder) == own && (one_verifier || verifier != target.verifier)
            };
            let group = groups.iter().filter(|(key, _)| fits(key)).choose(random)?.1;
            group
                .choose_multiple(random, 2)
                .find(|&&other| other != number)
                .map(|&other| &showings[other])
        };
        let (own, other) = candidate(true)
            .zip(candidate(false))
            .context("two holders must each show twice at every verifier")?;
        let with_issuances = |seen: &Observed| {
            let ngrams = issuances
                .get(&seen.holder)
                .context("a holder's issuance is not in the pool");
            ngrams.map(|ngrams| target.ngrams.shared(ngrams))
        };
        outcomes.push((
            is_right(with_issuances(own)?, with_issuances(other)?, random),
            is_right(
                target.ngrams.shared(&own.ngrams),
                target.ngrams.shared(&other.ngrams),
                random,
            ),
        ));
    }
    Ok(outcomes)
}

/// Whether picking the higher score, or tossing a coin on a tie, picks the holder's own.
fn is_right(own: usize, other: usize, random: &mut StdRng) -> bool {
    match own.cmp(&other) {
        Ordering::Equal => random.r#gen(),
        order => order.is_gt(),
    }
}

impl Ngrams {
    fn add(&mut self, message: &[u8]) {
        self.0.extend(
            message
                .array_windows()
                .map(|window| u64::from_be_bytes(*window)),
        );
    }

    fn shared(&self, other: &Self) -> usize {
        self.0.intersection(&other.0).count()
    }
}

#[cfg(test)]
mod tests {
    use std::net::IpAddr;

    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use super::{Ngrams, Observed, play};

    /// How many of 1,000 showings are traced and linked, if messages do or do not mark their holder.
    fn rates(issuance_leaks: bool, showing_leaks: bool) -> (usize, usize) {
        let mut random = StdRng::seed_from_u64(1);
        let mut message = |holder: u8, leaks: bool| {
            let (mut ngrams, mark) = (
                Ngrams::default(),
                if leaks { [holder; 8] } else { random.r#gen() },
            );
            ngrams.add(&[*b"a header", random.r#gen(), mark, random.r#gen()].concat());
            ngrams
        };
        let address = |holder| IpAddr::from([127, 0, 0, holder]);
        let issuances = (0..4)
            .map(|holder| (address(holder), message(holder, issuance_leaks)))
            .collect();
        let showings = (0..1000).map(|n| {
            let holder = (n % 4) as u8;
            Observed {
                holder: address(holder),
                verifier: n / 500,
                ngrams: message(holder, showing_leaks),
            }
        });
        let outcomes = play(&issuances, &Vec::from_iter(showings), &mut random).unwrap();
        (
            outcomes.iter().filter(|it| it.0).count(),
            outcomes.iter().filter(|it| it.1).count(),
        )
    }

    #[test]
    fn eight_repeated_bytes_are_found_and_a_shared_header_is_not() {
        // A window that ends one byte past the header sometimes matches another by chance.
        assert!(matches!(rates(true, true), (951.., 951..)));
        assert!(matches!(rates(false, true), (440..560, 951..)));
        assert!(matches!(rates(false, false), (440..560, 440..560)));
    }
}
