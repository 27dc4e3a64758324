//! Agents on machines in memory. `simulation` checks the promise under random faults, and the
//! others pin down one behaviour each.

mod ahead;
mod clocks;
mod forgeries;
mod fragments;
mod identity;
mod network;
mod policies;
mod refusals;
mod routing;
mod sharing;
mod simulation;
mod subjects;

use secbed_dtn_protocol::endpoint::{parse, parse_node};
use secbed_dtn_protocol::routing::Route;
use secbed_dtn_protocol::tcpcl::{Outcome, Version};
use secbed_dtn_protocol::{Bundle, Digest, Header, NodeId, Priority, Refusal};

use crate::keys::{KeyFile, KeyOptions, Keyring, Scheme};
use crate::memory::Machine;
use crate::{Agent, Config, ContactId, DEFAULT_LIFETIME, Event, Lifetime, Neighbour, Submission};

const HOUR: u64 = 3_600_000;
const DAY: u64 = 24 * HOUR;
const START: u64 = 9000 * DAY;

struct Node {
    name: NodeId,
    machine: Machine,
    config: Config,
    file: String,
    trusted: Vec<String>,
    agent: Agent,
    starts: u64,
}

impl Node {
    /// It signs, and has no key to decrypt with.
    fn plain(name: &str) -> Self {
        Self::with(name, &KeyOptions::new(Scheme::None, 0), 0)
    }

    fn sealed(name: &str) -> Self {
        Self::with(name, &KeyOptions::new(Scheme::Puncturable, 1), 0)
    }

    fn with(name: &str, options: &KeyOptions, seed: u64) -> Self {
        let seed = name
            .bytes()
            .fold(seed, |sum, byte| sum.wrapping_mul(257) ^ u64::from(byte));
        let (name, machine) = (parse_node(name).unwrap(), Machine::default());
        machine.advance(START);
        let file = Agent::create(&mut machine.host(seed), &name, options).unwrap();
        Self {
            agent: Agent::open(machine.host(!seed), Config::default(), Keyring::default()).unwrap(),
            config: Config::default(),
            file: file.text,
            trusted: Vec::new(),
            starts: seed,
            name,
            machine,
        }
    }

    fn restart(&mut self) {
        let mut ring = Keyring::default();
        for file in &self.trusted {
            ring.add(KeyFile::parse(file).unwrap()).unwrap();
        }
        self.starts = self.starts.wrapping_add(1);
        let host = self.machine.host(self.starts);
        self.agent = Agent::open(host, self.config.clone(), ring).unwrap();
    }

    fn configured(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(&mut self.config);
        self.restart();
        self
    }

    fn trust(&mut self, other: &Self) {
        self.trusted.push(other.file.clone());
        self.agent
            .trust(KeyFile::parse(&other.file).unwrap())
            .unwrap();
    }

    fn wait(&mut self, milliseconds: u64) {
        self.machine.advance(milliseconds);
        self.agent.tick();
    }

    fn step_clock(&mut self, by: i64) {
        let reading = self.agent.clock_reading().saturating_add_signed(by);
        self.machine.0.borrow_mut().reading = reading;
    }

    /// What a link finds out when this node calls over TLS.
    fn calling(&self) -> Neighbour {
        Neighbour {
            key: Some(KeyFile::parse(&self.file).unwrap().id),
            clock: Some(self.agent.clock_reading()),
            ..keyless(&self.name.to_string())
        }
    }

    fn open(&mut self, peer: Neighbour) -> ContactId {
        self.agent.open_contact(peer).unwrap()
    }

    fn submit(&mut self, to: &str, payload: &[u8], lifetime: Lifetime) -> anyhow::Result<Digest> {
        let submission = Submission {
            service: "1".into(),
            destination: parse(&format!("dtn://{to}/inbox")).unwrap(),
            lifetime,
            plain: false,
            subject: None,
            priority: Priority::Normal,
            overdue: 0,
        };
        self.agent.submit(&submission, payload)
    }

    fn send(&mut self, to: &str, payload: &[u8]) -> Digest {
        (self.submit(to, payload, Lifetime::AtMost(DEFAULT_LIFETIME))).unwrap()
    }

    /// All that the node has for `peer` now, each answered with `outcome`.
    fn drain(&mut self, peer: Neighbour, outcome: Outcome) -> Vec<Bundle> {
        let (contact, mut bundles) = (self.open(peer), Vec::new());
        while let Some(outgoing) = self.agent.next_for(contact).unwrap() {
            self.agent.settle(contact, outgoing.ticket, outcome);
            bundles.push(Bundle::parse(outgoing.bytes).unwrap());
        }
        self.agent.close_contact(contact, 0);
        bundles
    }

    fn give(&mut self, peer: Neighbour, bundle: &Bundle) -> Result<(), Refusal> {
        let contact = self.open(peer);
        let verdict = self.agent.receive(contact, bundle.bytes().to_vec());
        self.agent.close_contact(contact, 0);
        verdict
    }

    /// One contact, long enough for all that this node has for `other`.
    fn meet(&mut self, other: &mut Self) {
        let (out, back) = (self.open(other.calling()), other.open(self.calling()));
        while let Some(outgoing) = self.agent.next_for(out).unwrap() {
            let verdict = other.agent.receive(back, outgoing.bytes);
            self.agent.settle(out, outgoing.ticket, outcome(verdict));
        }
        self.agent.close_contact(out, 0);
        other.agent.close_contact(back, 0);
    }

    fn collect(&mut self) -> Vec<Vec<u8>> {
        let inbox = secbed_dtn_protocol::endpoint::service(&self.name, "inbox").unwrap();
        let mut payloads = Vec::new();
        while let Some(message) = self.agent.claim(&inbox).unwrap() {
            self.agent.collect(&message.id).unwrap();
            payloads.push(message.bundle.payload().to_vec());
        }
        payloads
    }

    fn held(&self) -> usize {
        self.agent.summary().held
    }

    fn events(&mut self) -> Vec<Event> {
        std::iter::from_fn(|| self.agent.poll_event()).collect()
    }
}

/// A sender and a receiver that know each other's keys.
fn alice_and_bob() -> (Node, Node) {
    let (mut alice, mut bob) = (Node::plain("alice"), Node::sealed("bob"));
    alice.trust(&bob);
    bob.trust(&alice);
    (alice, bob)
}

/// A caller without TLS.
fn keyless(name: &str) -> Neighbour {
    Neighbour {
        node: parse_node(name).unwrap(),
        key: None,
        dialled: false,
        version: Version::V4,
        bundle_version: None,
        limit: 1 << 24,
        refuses: true,
        clock: None,
    }
}

fn default_route(via: &str) -> Vec<Route> {
    let via = parse_node(via).unwrap();
    vec![Route {
        to: None,
        via,
        cost: 0,
    }]
}

/// A plain bundle that lives for a year.
fn foreign(source: &str, destination: &str, sequence: u64, length: usize) -> Bundle {
    let header = Header {
        source: parse(&format!("dtn://{source}/1")).unwrap(),
        destination: parse(&format!("dtn://{destination}/inbox")).unwrap(),
        created: START,
        sequence,
        lifetime: 365 * DAY,
        ..Header::default()
    };
    Bundle::new(&header, &vec![sequence as u8; length]).unwrap()
}

/// What a session makes of a verdict.
fn outcome(verdict: Result<(), Refusal>) -> Outcome {
    match verdict {
        Ok(()) | Err(Refusal::Replayed) => Outcome::Taken,
        Err(Refusal::Conflicting) => Outcome::Retransmit,
        Err(refusal) if refusal.is_temporary() => Outcome::Deferred,
        Err(_) => Outcome::Rejected,
    }
}

/// A sealed bundle or fragment with one bit of its payload changed.
fn altered(bundle: &Bundle, bit: u8) -> Bundle {
    let mut bytes = bundle.bytes().to_vec();
    let last = bytes.len() - 2;
    bytes[last] ^= 1 << bit;
    Bundle::parse(bytes).unwrap()
}
