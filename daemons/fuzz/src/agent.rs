//! A DTN agent, driven through any order of bundles, answers, cuts, clock steps and restarts.
//!
//! Every caller is a stranger, so whatever they do, the agent must keep its own message.

use std::cell::RefCell;
use std::rc::Rc;

use secbed_dtn_agent::keys::{KeyOptions, Keyring, Scheme};
use secbed_dtn_agent::memory::{Machine, State};
use secbed_dtn_agent::{
    Agent, Config, DEFAULT_LIFETIME, Lifetime, Neighbour, Routing, Selection, Submission,
};
use secbed_dtn_protocol::control::{Answer, Control, Offered, Receipt};
use secbed_dtn_protocol::endpoint::{self, parse_node};
use secbed_dtn_protocol::tcpcl::{Outcome, Version};
use secbed_dtn_protocol::{Bundle, Digest, Header, fragment};

use crate::{Seeds, patched};

const NOW: u64 = 1 << 40;
const LIMIT: u64 = 20_000;
const ROUTINGS: [Routing; 6] = [
    Routing::Static,
    Routing::Direct,
    Routing::Epidemic,
    Routing::SprayAndWait,
    Routing::Prophet,
    Routing::Cgr,
];
const OUTCOMES: [Outcome; 5] = [
    Outcome::Taken,
    Outcome::Unconfirmed,
    Outcome::Deferred,
    Outcome::Retransmit,
    Outcome::Rejected,
];

thread_local! {
    /// A node with one message for `far`, and that message's ID.
    static STORED: (State, Digest) = {
        let machine = Machine::default();
        machine.advance(NOW);
        let options = KeyOptions::new(Scheme::None, 0);
        Agent::create(&mut machine.host(0), &parse_node("near").unwrap(), &options).unwrap();
        let submission = Submission {
            service: "1".into(),
            destination: endpoint::parse("dtn://far/1").unwrap(),
            lifetime: Lifetime::AtMost(DEFAULT_LIFETIME),
            plain: true,
            subject: None,
            priority: Default::default(),
            overdue: 0,
        };
        let id = start(&machine, 0).submit(&submission, &[1; 5000]).unwrap();
        (machine.0.take(), id)
    };
}

fn start(machine: &Machine, mode: u8) -> Agent {
    let config = Config {
        routing: ROUTINGS[usize::from(mode / 2) % ROUTINGS.len()],
        reports: mode & 1 != 0,
        store_limit: LIMIT,
        ..Config::default()
    };
    Agent::open(machine.host(mode.into()), config, Keyring::default()).unwrap()
}

/// A plain bundle or a fragment of one, as `choice` says.
fn bundle([to, source, cut]: [u8; 3]) -> Bundle {
    let services = [
        "near/in",
        "near/echo",
        "near/bpv7",
        "near/secbed-contact",
        "far/1",
    ];
    let mut header = Header {
        source: endpoint::parse(&format!("dtn://s{}/1", source % 4)).unwrap(),
        destination: endpoint::parse(&format!("dtn://{}", services[usize::from(to) % 5])).unwrap(),
        created: NOW,
        sequence: (source / 4).into(),
        lifetime: 100_000,
        ..Header::default()
    };
    header.report_to = header.source.clone();
    header.flags.receipt_report_requested = true;
    header.flags.delete_report_requested = true;
    let name = [to; 16];
    let receipt = Receipt {
        id: name,
        expiry: NOW << 1,
        key: [cut; 32],
        signature: [source; 64],
    };
    let payload = match to / 5 % 8 {
        1 => Control::NoCopies,
        2 => Control::Offer(vec![
            (
                name,
                Offered {
                    proof: name,
                    hops_left: cut
                }
            );
            source.into()
        ]),
        3 => Control::Answer(vec![(name, Answer::Want); source.into()]),
        4 => Control::Receipts(vec![receipt]),
        5 => Control::Predictabilities(vec![(name, u16::MAX); source.into()]),
        6 => Control::Copies(vec![(name, u32::MAX); source.into()]),
        _ => Control::Summary(vec![name; 200]),
    };
    let payload = payload.encode();
    let whole = Bundle::new(&header, &payload).unwrap();
    let [from, to] = [cut / 16, cut % 16].map(|part| payload.len() * usize::from(part) / 15);
    fragment::slice(&whole, from..to).unwrap_or(whole)
}

/// Each step is a length and that many bytes: an action, a contact, and the action's arguments.
pub fn seeds() -> Seeds {
    let steps = |action, last: u8| (0..5).flat_map(move |it| [5, action, 0, it, 1, last]);
    let script = [
        (0, 0),
        (1, 0xf0),
        (1, 0x08),
        (1, 0x7f),
        (3, 0),
        (4, 0),
        (5, 0),
        (6, 0),
        (7, 0),
    ];
    let script: Vec<u8> = script
        .into_iter()
        .flat_map(|(action, last)| steps(action, last))
        .collect();
    (0..12)
        .map(|mode| [&[mode], &script[..]].concat())
        .collect()
}

pub fn run(input: &[u8]) {
    let Some((&mode, mut input)) = input.split_first() else {
        return;
    };
    let (state, own) = STORED.with(Clone::clone);
    let machine = Machine(Rc::new(RefCell::new(state)));
    let (mut agent, mut contacts, mut tickets) = (start(&machine, mode), [0; 4], Vec::new());
    while let Some(&[action, slot, a, b, c, ref patch @ ..]) =
        (input.split_off_first()).and_then(|length| input.split_off(..usize::from(*length)))
    {
        let contact = &mut contacts[usize::from(slot % 4)];
        match action % 8 {
            0 => {
                agent.close_contact(*contact, 100 * u64::from(c));
                let peer = Neighbour {
                    node: parse_node(["far", "s1", "9"][usize::from(a % 3)]).unwrap(),
                    key: (b & 1 != 0).then_some([b; 16]),
                    dialled: false,
                    version: if b & 2 == 0 { Version::V4 } else { Version::V3 },
                    bundle_version: None,
                    limit: if b & 4 == 0 {
                        u64::MAX
                    } else {
                        20 * u64::from(c)
                    },
                    refuses: b & 8 == 0,
                    clock: Some(u64::MAX >> (c % 64)),
                };
                *contact = agent.open_contact(peer).unwrap();
            }
            1 => drop(agent.receive(*contact, patched(bundle([a, b, c]).bytes(), patch))),
            2 => drop(
                agent
                    .preview(patch)
                    .and(agent.receive(*contact, patch.to_vec())),
            ),
            3 => tickets.extend(
                agent
                    .next_for(*contact)
                    .unwrap()
                    .map(|it| (*contact, it.ticket)),
            ),
            4 if !tickets.is_empty() => {
                let (contact, ticket) = tickets.remove(usize::from(b) % tickets.len());
                agent.settle(contact, ticket, OUTCOMES[usize::from(a % 5)]);
            }
            5 => {
                machine.advance(200 * u64::from(a));
                let mut state = machine.0.borrow_mut();
                state.reading = state
                    .reading
                    .saturating_add_signed(i64::from(c as i8) << (b % 36));
                state.disk_full = slot > 200;
            }
            6 => agent.tick(),
            _ => (agent, contacts, tickets) = (start(&machine, mode), [0; 4], Vec::new()),
        }
        while agent.poll_event().is_some() {}
        let everything = Selection::default();
        assert!(agent.held(&everything).any(|held| held.id == own));
        assert_eq!(agent.summary().held, machine.0.borrow().bundles.len());
    }
}
