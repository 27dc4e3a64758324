//! What `status` shows of a node, and what `health` holds against it.

use std::collections::BTreeMap;

use secbed_dtn_agent::{Agent, DEFAULT_LIFETIME, Standing, Summary};
use secbed_dtn_protocol::NodeId;
use secbed_runtime::{Row, Status, lock};

use crate::link::Call;
use crate::{Node, Options};

const MAX_ENDPOINTS_SHOWN: usize = 1000;

impl Node {
    pub(crate) fn status(&self) -> impl Future<Output = Status> + Send + use<> {
        let (options, calls) = (self.options.clone(), lock(&self.failed_calls).clone());
        self.ask(move |agent| {
            agent.tick();
            let state = agent.summary();
            let status = facts(agent, &state).problems(problems(agent, &state, &options));
            neighbours(status, agent, &state, &options, &calls)
        })
    }
}

fn facts(agent: &Agent, state: &Summary) -> Status {
    let mut waiting = BTreeMap::<_, usize>::new();
    for endpoint in agent.uncollected() {
        *waiting.entry(endpoint.to_string()).or_default() += 1;
    }
    let waiting = BTreeMap::from_iter(waiting.into_iter().take(MAX_ENDPOINTS_SHOWN));
    let mut known_keys: Vec<_> = agent.known_keys().map(ToString::to_string).collect();
    known_keys.sort();
    let refused = state
        .refused
        .iter()
        .map(|(why, count)| (why.label(), count));
    let intervals = agent.keys().punctures();
    Status::default()
        .fact("node", agent.keys().node.to_string())
        .fact("held", state.held)
        .fact("uncollected", state.uncollected)
        .fact("waiting", waiting)
        .fact("store_bytes", state.store_bytes)
        .fact("key_bytes", agent.key_bytes())
        .fact("open_intervals", intervals.len())
        .fact("punctures", intervals.values().sum::<usize>())
        .fact("barred", agent.keys().barred())
        .fact("known_keys", known_keys)
        .fact("refused", BTreeMap::from_iter(refused))
        .detail("intervals", intervals)
        .detail("clock_problem", &state.clock_problem)
}

fn problems(agent: &mut Agent, state: &Summary, options: &Options) -> Vec<String> {
    let mut problems = Vec::from_iter(state.clock_problem.clone());
    if agent.is_disk_full() {
        let folder = options.folder.dir.display();
        problems.push(format!(
            "the disk of {folder} is full, so bundles are refused. Free some of it"
        ));
    }
    if let Some(window) = agent.key_window().filter(|it| it.lasts < DEFAULT_LIFETIME) {
        problems.push(format!(
            "the key's last interval ends in {} h. Make new keys, with a longer --interval",
            window.lasts.as_secs() / 3600
        ));
    }
    problems
}

fn neighbours(
    mut status: Status,
    agent: &Agent,
    state: &Summary,
    options: &Options,
    calls: &BTreeMap<NodeId, Call>,
) -> Status {
    let mut peers = Vec::new();
    for peer in &options.peers {
        let is_trusted = |it: &(NodeId, Standing)| it.0 == peer.node && it.1 != Standing::Unproved;
        let in_contact = state.contacts.iter().any(is_trusted);
        let failed = calls.get(&peer.node).filter(|_| !in_contact);
        if let Some(Call::Mismatched(why)) = failed {
            status = status.problem(format!(
                "no session with {} at {}: {why}",
                peer.node, peer.address
            ));
        }
        let row = Row::default()
            .with("node", peer.node.to_string())
            .with("address", &peer.address)
            .with("key_known", agent.key_of(&peer.node).is_some())
            .with("in_contact", in_contact)
            .with(
                "last_failure",
                failed.map(|(Call::Failed(why) | Call::Mismatched(why))| why),
            );
        peers.push(row);
    }
    let session = |(node, standing): &(NodeId, Standing)| {
        let standing = match standing {
            Standing::Proved => "proved",
            Standing::Named => "named",
            Standing::Unproved => "unproved",
        };
        (Row::default().with("node", node.to_string())).with("standing", standing)
    };
    let name = |(node, _): &(NodeId, Standing)| node.to_string();
    let unproved = (state.contacts.iter()).filter(|it| it.1 == Standing::Unproved);
    status
        .table("peers", peers)
        .table("sessions", state.contacts.iter().map(session))
        .detail("contacts", Vec::from_iter(state.contacts.iter().map(name)))
        .detail("unproved", Vec::from_iter(unproved.map(name)))
}
