//! The observer's guess: naive Bayes between two classes of packets.

use std::collections::HashMap;

/// Learns from the first half of each class, and says of as many of each of the rest whether it
/// guessed right. A packet is its time and a list of features, each of which has its meaning from
/// its place.
pub fn guesses(classes: [Vec<(f64, &[usize])>; 2]) -> Vec<(f64, bool)> {
    let half = classes[0].len().min(classes[1].len()) / 2;
    let mut counts: HashMap<(usize, usize), [f64; 2]> = HashMap::new();
    for (class, packets) in classes.iter().enumerate() {
        for feature in packets[..half]
            .iter()
            .flat_map(|it| it.1.iter().copied().enumerate())
        {
            counts.entry(feature).or_insert([1.0; 2])[class] += 1.0;
        }
    }
    let is_second = |packet: &[usize]| {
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
    let tested = (0..2).flat_map(|class| {
        classes[class][half..2 * half]
            .iter()
            .map(move |it| (class, it))
    });
    tested
        .map(|(class, (at, packet))| (*at, usize::from(is_second(packet)) == class))
        .collect()
}
