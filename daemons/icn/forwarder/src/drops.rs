//! Why a packet goes no further, for the log and the console.

use secbed_forwarding::Dropped;

/// Each reason's label, its meaning, and what an operator can do about it.
#[rustfmt::skip]
pub const REASONS: [(&str, &str, &str); 12] = [
    ("malformed", "it is malformed", "Check which protocol its sender speaks"),
    ("bad_fragment", "it is a fragment that fits no packet", "Check its sender's software"),
    ("incomplete", "some of its fragments never came", "On a link that loses packets, use --link-reliability"),
    ("scope", "its name or its link fields may not leave their host", "Only local applications may use /localhost and choose a next hop"),
    ("hop_limit", "its hop limit is used up", "Look for a loop in the routes"),
    ("no_route", "no route leads to its name", "Start its producer, or add a --route"),
    ("loop", "its nonce has been here before", "That is normal under multicast. Otherwise look for a loop in the routes"),
    ("pit_full", "the PIT is full, or its face has used up its share", "Raise --pit-size or --pit-memory, or use --flood-defence"),
    ("flood_defence", "too few of its face's Interests have been answered", "If that neighbour is honest, check its producers"),
    ("strategy_busy", "its Python strategy is behind, or not running", "Send less, or choose a built-in strategy"),
    ("unsolicited_data", "no Interest waits for it from that face", "That is normal for a late or second answer"),
    ("unsolicited_nack", "no Interest waits for it from that face", "That is normal for a late or second answer"),
];

pub fn label(reason: Dropped) -> &'static str {
    match reason {
        Dropped::NoRoute => "no_route",
        Dropped::Loop => "loop",
        Dropped::PitFull => "pit_full",
        Dropped::FloodDefence => "flood_defence",
        Dropped::StrategyBusy => "strategy_busy",
        Dropped::UnsolicitedData => "unsolicited_data",
        Dropped::UnsolicitedNack => "unsolicited_nack",
    }
}

/// The meaning and the remedy.
pub fn explain(label: &str) -> (&'static str, &'static str) {
    let found = REASONS.iter().find(|(it, ..)| *it == label);
    found.map_or_else(Default::default, |(_, meaning, remedy)| (*meaning, *remedy))
}
