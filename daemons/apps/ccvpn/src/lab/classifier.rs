//! The observer's guess: naive Bayes between two classes of packets.

use std::collections::HashMap;

/// Learns from the first half of each class, and says of as many of each of the rest whether it
/// guessed right. A packet is a list of features, each of which has its meaning from its place.
pub fn guesses(classes: [Vec<Vec<usize>>; 2]) -> Vec<bool> {
    let half = classes[0].len().min(classes[1].len()) / 2;
    let mut counts: HashMap<(usize, usize), [f64; 2]> = HashMap::new();
    for (class, packets) in classes.iter().enumerate() {
        for feature in packets[..half]
            .iter()
            .flat_map(|it| it.iter().copied().enumerate())
        {
            counts.entry(feature).or_insert([1.0; 2])[class] += 1.0;
        }
    }
    let is_second = |packet: &Vec<usize>| {
        let known = packet
            .iter()
            .copied()
            .enumerate()
            .filter_map(|it| counts.get(&it));
        known
            .map(|[first, second]| (second / first).ln())
            .sum::<f64>()
            > 0.0
    };
    let [first, second] = classes
        .each_ref()
        .map(|packets| packets[half..2 * half].iter().map(is_second));
    first.map(|guess| !guess).chain(second).collect()
}
