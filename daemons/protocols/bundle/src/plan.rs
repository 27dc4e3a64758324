//! Contact plans in the syntax of ION's `ionrc`, and the earliest route through one.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};

use time::{Date, Month};

use crate::endpoint::parse_node;
use crate::{DTN_EPOCH, NodeId};

/// The most contacts in a plan.
pub const MAX_CONTACTS: usize = 100_000;

/// A line that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("line {0}: {1}")]
pub struct Invalid(usize, String);

/// When each node can send to each other.
#[derive(Clone, Debug, Default)]
pub struct Plan(HashMap<NodeId, Vec<Contact>>);

#[derive(Clone, Debug)]
struct Contact {
    to: NodeId,
    open: std::ops::Range<u64>,
}

impl Plan {
    /// Reads the lines `a contact START END FROM TO [RATE]` and `@ TIME`, and passes over ION's
    /// other commands. `+N` means N seconds after `start` or the last `@`.
    pub fn parse(text: &str, mut start: u64) -> Result<Self, Invalid> {
        let mut plan = Self::default();
        let mut count = 0;
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            let invalid = |problem: String| Invalid(index + 1, problem);
            let time = |word: &str| {
                parse_time(word, start).ok_or_else(|| {
                    invalid(format!("{word:?} is not +SECONDS or YYYY/MM/DD-HH:MM:SS"))
                })
            };
            let node = |word| parse_node(word).map_err(|error| invalid(error.to_string()));
            let line = line.split('#').next().unwrap_or_default();
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["@", word] => start = time(word)?,
                // Hypothetical and registration contacts have no times.
                ["a", "contact", "0" | "-1", "0" | "-1", ..] => {}
                ["a", "contact", opens, closes, from, to, ..] => {
                    let (to, open) = (node(to)?, time(opens)?..time(closes)?);
                    plan.0
                        .entry(node(from)?)
                        .or_default()
                        .push(Contact { to, open });
                    count += 1;
                    if count > MAX_CONTACTS {
                        return Err(invalid(format!(
                            "past the limit of {MAX_CONTACTS} contacts"
                        )));
                    }
                }
                ["a", "contact", ..] => {
                    return Err(invalid("write a contact START END FROM TO".into()));
                }
                _ => {}
            }
        }
        match count {
            0 => Err(Invalid(
                1,
                "the plan has no line that starts with `a contact`".into(),
            )),
            _ => Ok(plan),
        }
    }

    /// Whether the plan has contacts between the two nodes, and none of them is open.
    pub fn parts(&self, one: &NodeId, other: &NodeId, now: u64) -> bool {
        let mut between = [(one, other), (other, one)]
            .into_iter()
            .flat_map(|(from, to)| self.from(from).filter(move |contact| contact.to == *to))
            .peekable();
        between.peek().is_some() && !between.any(|contact| contact.open.contains(&now))
    }

    /// The next time at which a contact opens or closes.
    pub fn next_change(&self, now: u64) -> Option<u64> {
        let contacts = self.0.values().flatten();
        let edges = contacts.flat_map(|contact| [contact.open.start, contact.open.end]);
        edges.filter(|edge| *edge > now).min()
    }

    /// For each destination, the neighbour on the route that arrives first, or `None` while
    /// that route's first contact is still to open. Ties go to the route with fewer hops.
    pub fn first_hops(&self, node: &NodeId, now: u64) -> HashMap<NodeId, Option<NodeId>> {
        let (mut settled, mut first_hops) = (HashSet::new(), HashMap::new());
        let mut frontier = BinaryHeap::from([Reverse((now, 0, node, None::<(u64, &NodeId)>))]);
        while let Some(Reverse((arrival, hops, here, first))) = frontier.pop() {
            if !settled.insert(here) {
                continue;
            }
            if let Some((leaves, neighbour)) = first {
                first_hops.insert(here.clone(), (leaves == now).then(|| neighbour.clone()));
            }
            for contact in self.from(here).filter(|contact| contact.open.end > arrival) {
                let leaves = arrival.max(contact.open.start);
                let first = first.or(Some((leaves, &contact.to)));
                frontier.push(Reverse((leaves, hops + 1, &contact.to, first)));
            }
        }
        first_hops
    }

    fn from(&self, node: &NodeId) -> impl Iterator<Item = &Contact> {
        let contacts = self.0.get(node).into_iter().flatten();
        contacts.filter(|contact| !contact.open.is_empty())
    }
}

fn parse_time(word: &str, start: u64) -> Option<u64> {
    if let Some(seconds) = word.strip_prefix('+') {
        let seconds = seconds
            .parse::<f64>()
            .ok()
            .filter(|s| (0.0..1e12).contains(s))?;
        return start.checked_add((1e3 * seconds) as u64);
    }
    let fields: Option<Vec<u16>> = word
        .split(['/', '-', ':'])
        .map(|n| n.parse().ok())
        .collect();
    let [year, rest @ ..] = <[u16; 6]>::try_from(fields?).ok()?;
    let [month, day, hour, minute, second] = rest.map(|n| u8::try_from(n).unwrap_or(u8::MAX));
    let date = Date::from_calendar_date(year.into(), Month::try_from(month).ok()?, day).ok()?;
    let unix = date
        .with_hms(hour, minute, second)
        .ok()?
        .assume_utc()
        .unix_timestamp();
    Some((u64::try_from(unix).ok()? * 1000).saturating_sub(DTN_EPOCH))
}
