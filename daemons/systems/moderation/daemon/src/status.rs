//! What `status` shows of a peer, and the problems that all of the daemons can have.

use std::path::Path;

use secbed_moderation_protocol::Anchor;
use secbed_runtime::{Row, Status, files, unix_milliseconds};

use crate::db::{self, Queries};
use crate::moderator::GroupState;
use crate::net::Net;
use crate::peer::Peer;
use crate::store::Store;

/// With less of the disk free, a commit may fail at any time.
const LEAST_FREE: u64 = 1 << 20;

/// `report`, with the problems of the disk of `dir` and of the forwarder.
pub fn checked(dir: &Path, net: Option<&Net>, report: anyhow::Result<Status>) -> Status {
    let unreadable = |error| Status::default().problem(format!("cannot read its state: {error:#}"));
    let is_full = files::free_bytes(dir) < LEAST_FREE || db::has_just_failed();
    let disk = is_full.then(|| {
        let dir = dir.display();
        format!("the disk of {dir} is full or cannot be written. Free some of it")
    });
    (report.unwrap_or_else(unreadable))
        .problems(disk)
        .problems(net.and_then(|net| net.client.problem()))
}

pub fn of_peer(peer: &Peer) -> anyhow::Result<Status> {
    let store = peer.store();
    let (id, keyring, trust) = (&peer.id, &store.keyring, store.keyring.trust());
    let authority = store.anchor()?.authority;
    let problem = match () {
        () if trust.lists(id) => Some(format!("{id} is revoked for good. Make a new identity")),
        () if store.needs_keys() => Some(format!(
            "it has no keys for the present epoch. Check that {authority} runs, has a route, and has admitted this card"
        )),
        () => None,
    };
    let row = |anchor: &Anchor| {
        Row::default()
            .with("name", anchor.authority.to_string())
            .with("prefix", anchor.prefix.to_string())
            .with("list_entries", trust.next_bulletin(&anchor.authority))
    };
    let groups = store.groups()?;
    let groups = groups.iter().map(|state| group(&store, state));
    Ok(Status::default()
        .problems(problem)
        .fact("identity", id.to_string())
        .fact("scheme", store.enrolment.public.scheme.to_string())
        .fact("epoch", keyring.epoch())
        .fact("held", store.held_ids()?.len())
        .table("authorities", trust.anchors().map(row))
        .table("groups", groups.collect::<anyhow::Result<Vec<_>>>()?))
}

fn group(store: &Store, state: &GroupState) -> anyhow::Result<Row> {
    let (name, sql) = (
        state.group.to_string(),
        "SELECT count(*) FROM members WHERE grp = ? AND present",
    );
    let role = match (&state.handed_to, &state.warrant) {
        (Some(delegate), _) if state.is_being_recalled(&store.keyring) => {
            format!("closed until it is recalled from {delegate}")
        }
        (Some(delegate), _) => format!("handed to {delegate}"),
        (None, None) => "moderator".into(),
        (None, Some(_)) if state.is_active(unix_milliseconds()) => "delegate".into(),
        (None, Some(_)) => "past delegate".into(),
    };
    Ok(Row::default()
        .with("name", &name)
        .with("role", role)
        .with("policy", state.rules.policy)
        .with("members", store.db.number(sql, [&name])?)
        .with("next", state.next))
}
