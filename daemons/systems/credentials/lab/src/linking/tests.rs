//! The linker on made-up showings of two holders, each with one leak.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use secbed_credentials_crypto::Presentation;
use secbed_credentials_protocol::Showing;

use super::{Pool, proof};
use crate::transcripts::Seen;

const SHOWINGS: usize = 600;

fn pool(leak: fn(usize, &mut Seen, &mut StdRng)) -> (Pool, StdRng) {
    let mut random = StdRng::seed_from_u64(1);
    let message = |random: &mut StdRng| [*b"a header", random.r#gen(), random.r#gen()].concat();
    let issuances = Vec::from_iter((0..2).map(|holder| (holder, message(&mut random))));
    let showings = (0..SHOWINGS).map(|_| {
        let presentation = Presentation {
            disclosed: [("role".into(), "staff".into())].into(),
            period: Some(0),
            proof: message(&mut random).into(),
        };
        let mut seen = Seen {
            showing: Showing {
                nonce: Vec::new().into(),
                presentation,
            },
            size: random.gen_range(500..504),
            time: random.gen_range(0.010..0.012),
        };
        let holder = random.gen_range(0..2);
        leak(holder, &mut seen, &mut random);
        (holder, seen)
    });
    let pool = Pool {
        holders: 2,
        issuances,
        showings: showings.collect(),
    };
    (pool, random)
}

fn percent(guesses: Vec<bool>) -> usize {
    100 * guesses.iter().filter(|&&is_right| is_right).count() / guesses.len()
}

fn linked(leak: fn(usize, &mut Seen, &mut StdRng)) -> usize {
    let (pool, mut random) = pool(leak);
    let guesses = pool.link(&mut random).unwrap();
    assert_eq!(guesses.len(), SHOWINGS / 2);
    percent(guesses)
}

fn edit(seen: &mut Seen, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = proof(seen).to_vec();
    change(&mut bytes);
    seen.showing.presentation.proof = bytes.into();
}

/// A forest fits its own examples, so one that was scored on them would be far above this.
#[test]
fn showings_that_leak_nothing_are_guessed_by_chance() {
    assert!((42..=58).contains(&linked(|_, _, _| {})));
}

/// The best possible guess is right in three of four.
#[test]
fn a_size_or_a_delay_within_the_noise_is_found() {
    assert!(linked(|holder, seen, _| seen.size += 2 * holder) > 66);
    assert!(linked(|holder, seen, _| seen.time += 0.001 * holder as f64) > 66);
}

#[test]
fn a_biased_bit_is_found_after_a_field_of_varying_length() {
    let biased = |holder: usize, seen: &mut Seen, random: &mut StdRng| {
        edit(seen, |bytes| {
            bytes[20] |= holder as u8;
            bytes.drain(..random.gen_range(0..8));
        });
    };
    assert!(linked(biased) > 66);
}

#[test]
fn a_disclosed_value_links_and_so_do_repeated_bytes_wherever_they_lie() {
    let named = |holder: usize, seen: &mut Seen, _: &mut StdRng| {
        (seen.showing.presentation.disclosed).insert("name".into(), holder.to_string());
    };
    assert_eq!(linked(named), 100);
    let marked = |holder: usize, seen: &mut Seen, random: &mut StdRng| {
        let mark: [u8; 12] = StdRng::seed_from_u64(holder as u64).r#gen();
        edit(seen, |bytes| {
            bytes.extend((0..40).map(|_| random.r#gen::<u8>()));
            let at = random.gen_range(8..60);
            bytes.splice(at..at, mark);
        });
    };
    assert!(linked(marked) > 95);
}

#[test]
fn a_showing_is_traced_only_if_it_repeats_its_issuance() {
    let (mut pool, mut random) = pool(|_, _, _| {});
    assert!((42..=58).contains(&percent(pool.trace(&mut random).unwrap())));
    for (holder, seen) in &mut pool.showings {
        edit(seen, |bytes| {
            bytes.extend(&pool.issuances[*holder].1[12..20])
        });
    }
    assert!(percent(pool.trace(&mut random).unwrap()) > 95);
}
