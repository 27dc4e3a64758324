//! Tells the log and the console what became of each packet.

use std::fmt::Display;

use secbed_ndn::Name;
use secbed_ndn_routing::Refused;
use secbed_runtime::complain;
use secbed_runtime::inspect::{self, Fate};

use crate::options::Link;

pub const SYNC: &str = "Sync Interest";
pub const DATA: &str = "Routing Data";

pub fn report(kind: &'static str, name: &Name, from: Option<&Link>, verdict: Result<(), Refused>) {
    let Err(refusal) = verdict else {
        let verdict = match kind {
            SYNC => "the neighbour's signature verifies",
            _ => "its router's signature verifies, or it is no longer needed",
        };
        return show(Fate::Accepted, kind, name, from, verdict);
    };
    let (cause, why) = match refusal {
        Refused::Malformed => (
            "malformed",
            "it is malformed. Run the same version on every router",
        ),
        Refused::Signature => (
            "signature",
            "no trusted key has signed it. If its router is new or has a new key, put that card under --trust and reload",
        ),
        Refused::Replay => (
            "replay",
            "it is no newer than an earlier one. If that goes on, the neighbour has lost dv-boot.json and its clock is behind",
        ),
        Refused::Face => (
            "face",
            "it did not come from the address of the neighbour that it names, or is for another router. Check --neighbour at both ends",
        ),
    };
    show(Fate::Dropped, kind, name, from, why);
    let from = from.map(|link| format!(" from {}", link.peer));
    complain(
        cause,
        format_args!(
            "refused a packet{}: {why}. {kind}: {name}",
            from.unwrap_or_default()
        ),
    );
}

pub fn show(
    fate: Fate,
    kind: &'static str,
    name: &Name,
    link: Option<&Link>,
    verdict: impl Display,
) {
    inspect::packet(fate, kind, |it| {
        let it = it.field("name", name).verdict(verdict);
        (link.iter()).fold(it, |it, link| {
            it.peer(&link.peer).field("neighbour", &link.neighbour.name)
        })
    });
}
