//! The names that a producer answers, and what it answers with.
//!
//! | Under its prefix | Is |
//! |---|---|
//! | `.../NUMBER` | An item |
//! | `.../file/BYTES/seg=N` | A segment of a file of that size |
//! | anything else | Not there, and met with silence |

use std::net::SocketAddr;
use std::time::Duration;

use secbed_ndn::{Component, Data, Interest, Name, UnsignedData, component_type};
use secbed_runtime::inspect::{self, Fate};

/// How false content starts. Consumers tally it by this mark, and verify no signature.
const FORGED: &[u8] = b"FORGED";
const FRESHNESS: Duration = Duration::from_secs(3600);

pub fn item(prefix: &Name, number: u64) -> Name {
    prefix.child(Component::generic(number.to_string()))
}

pub fn absent(prefix: &Name, number: u64) -> Name {
    prefix.child(Component::generic(format!("absent-{number}")))
}

pub fn file(prefix: &Name, size: u64) -> Name {
    item(&prefix.child("file"), size)
}

pub fn is_forged(data: &Data) -> bool {
    data.content().starts_with(FORGED)
}

/// Shows the console a forgery as it leaves, for `target` or for whoever asked.
pub fn show_forgery(data: &Data, target: Option<&SocketAddr>) {
    inspect::packet(Fate::Sent, "Forged Data", |it| {
        let it = (it.size(data.wire().len()).field("name", data.name()))
            .bytes("content", data.content());
        match target {
            Some(target) => it
                .peer(target)
                .verdict("pushed at a neighbour that did not ask for it"),
            None => it.verdict("given in place of the producer's"),
        }
    });
}

pub fn answer(prefix: &Name, interest: &Interest, payload: usize) -> Option<Data> {
    interest
        .name
        .strip_prefix(prefix)
        .filter(|rest| !rest.is_empty())?;
    genuine(interest, payload)?
        .fresh_for(FRESHNESS)
        .with_digest()
        .ok()
}

/// What the producer would give but for its content, or any Data that matches if it would give none.
pub fn forge(interest: &Interest, payload: usize) -> Option<Data> {
    let any = || UnsignedData::new(interest.name.clone(), vec![0; payload]);
    let mut data = genuine(interest, payload).unwrap_or_else(any);
    let rest = data.content.get(FORGED.len()..).unwrap_or_default();
    data.content = [FORGED, rest].concat().into();
    data.fresh_for(FRESHNESS).with_digest().ok()
}

fn genuine(interest: &Interest, payload: usize) -> Option<UnsignedData> {
    let name = &interest.name;
    let (object, index) = match name.last()?.number(component_type::SEGMENT) {
        Some(index) => (name.prefix(name.len() - 1), index),
        None if interest.can_be_prefix && file_size(name).is_some() => (name.clone(), 0),
        None => {
            return last_number(name).map(|_| UnsignedData::new(name.clone(), vec![0; payload]));
        }
    };
    let (size, payload) = (file_size(&object)?, payload as u64);
    let last = size.saturating_sub(1) / payload;
    let length = (index <= last).then(|| payload.min(size - index * payload))?;
    let mut data = UnsignedData::new(
        object.child(Component::segment(index)),
        vec![0; length as usize],
    );
    data.meta.final_block_id = Some(Component::segment(last));
    Some(data)
}

fn file_size(name: &Name) -> Option<u64> {
    last_number(name)
        .filter(|_| name.len().checked_sub(2).and_then(|at| name.get(at)) == Some("file".into()))
}

fn last_number(name: &Name) -> Option<u64> {
    str::from_utf8(name.last()?.value()).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use secbed_ndn::{Component, Interest, Name};

    #[test]
    fn a_file_ends_with_a_short_segment_and_absent_names_get_silence() {
        let prefix: Name = "/data".parse().unwrap();
        let size = |interest: Interest| {
            super::answer(&prefix, &interest, 100).map(|it| it.content().len())
        };
        let segment = |n| Interest::new(super::file(&prefix, 250).child(Component::segment(n)));
        assert_eq!(
            [0, 2, 3, u64::MAX].map(|n| size(segment(n))),
            [Some(100), Some(50), None, None]
        );
        assert_eq!(
            size(Interest::new(super::file(&prefix, 30)).prefix()),
            Some(30)
        );
        assert_eq!(size(Interest::new(super::item(&prefix, 7))), Some(100));
        assert_eq!(size(Interest::new(super::absent(&prefix, 7))), None);
    }

    #[test]
    fn a_forgery_matches_its_interest_and_is_told_from_the_original() {
        let prefix: Name = "/data".parse().unwrap();
        let interest = Interest::new(super::file(&prefix, 250)).prefix();
        let forged = super::forge(&interest, 100).unwrap();
        assert!(interest.matches(&forged) && super::is_forged(&forged));
        assert!(!super::is_forged(
            &super::answer(&prefix, &interest, 100).unwrap()
        ));
    }
}
