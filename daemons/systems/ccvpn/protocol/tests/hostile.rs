//! A gateway whose peer has the right keys and bad intentions, or whose router forges challenges.
#![allow(clippy::unwrap_used)]

mod net;

use std::sync::Arc;

use secbed_ccnx::return_code;
use secbed_ccvpn_crypto::reply::{self, Answer};
use secbed_ccvpn_crypto::{Credentials, Initiator, KeyPair, Opened, Padding, Policy, Responder};
use secbed_ccvpn_protocol::{
    ContentFields, Event, FaceId, Format, Gateway, Kind, Service, Side, Task, TunnelSettings,
};
use secbed_ndn::mgmt::{self, ControlParameters};
use secbed_ndn::tlv::{Element, Encode, types};
use secbed_ndn::{Bytes, Frame, Interest, LinkFields};

use crate::net::{CONSUMER, FORMATS, PRODUCER, TO_FAR, TO_NEAR, Wires};

const NOW: u64 = 1_800_000_000_000;
const ANYONE: Policy = Policy {
    allowed: None,
    shared_keys: Vec::new(),
    admits: false,
    puzzles: None,
};

/// A true gateway, and the keys of its peer.
struct Victim {
    format: Format,
    gateway: Gateway,
    responder: Arc<Responder>,
    keys: KeyPair,
    wires: Wires,
}

impl Victim {
    /// Its first tunnel takes every name but /a/private, and it serves /served and /localhost.
    fn new(
        format: Format,
        mode: fn(KeyPair, secbed_ccvpn_crypto::PublicKey) -> Credentials,
    ) -> Self {
        let (keys, name) = (KeyPair::random(), |uri| format.name(uri).unwrap());
        let tunnel = |(prefix, face)| TunnelSettings {
            prefixes: vec![prefix],
            gateway: name("/gateway"),
            face,
            credentials: mode(KeyPair::random(), keys.public()),
            padding: Padding::Off,
            cover: false,
            rekey: 10_000,
            keepalive: None,
        };
        let tunnels = [(Vec::new(), TO_FAR), (name("/a/private"), 9)].map(tunnel);
        let responder = Arc::new(Responder::new(keys.clone(), &ANYONE));
        let service = Service {
            name: name("/gateway"),
            responder: responder.clone(),
            routes: vec![(name("/served"), PRODUCER), (name("/localhost"), PRODUCER)],
            padding: Padding::Off,
        };
        let gateway = Gateway::new(format, tunnels.into(), Some(service));
        Self {
            format,
            gateway,
            responder,
            keys,
            wires: Wires::default(),
        }
    }

    fn give(&mut self, side: Side, face: FaceId, packet: &[u8]) -> Option<(FaceId, Vec<u8>)> {
        let packet = self.format.parse(packet).unwrap();
        (self.gateway).handle(side, face, &packet, NOW, &mut self.wires);
        self.wires.queue.pop_front()
    }

    fn reply(&mut self, outer: &[u8], payload: &[u8]) -> Option<(FaceId, Vec<u8>)> {
        let name = self.format.parse(outer).unwrap().name;
        self.give(Side::Outside, TO_FAR, &content(self.format, name, payload))
    }

    /// Whether `answer` reaches the inside. If not, the consumer must get its own Interest back.
    fn passes(&mut self, interest: &[u8], answer: &[u8]) -> bool {
        let (mut face, mut packet) = self.give(Side::Inside, CONSUMER, interest).unwrap();
        while face == TO_FAR {
            let (mut scratch, mut payload) = ([0; 999], Vec::new());
            let request = self.format.parse(&packet).unwrap().payload;
            match self.responder.open(request, NOW, &mut scratch).unwrap() {
                Opened::Interest(_, key, _) => {
                    reply::seal(&key, Answer::Packet(answer), answer.len(), &mut payload)
                }
                Opened::Welcome(it) | Opened::OtherEpoch(it) => payload = it,
                _ => panic!("there are no puzzles"),
            }
            (face, packet) = self.reply(&packet, &payload).unwrap();
        }
        let mut returned = Vec::new();
        (self.format).put_return(&mut returned, interest, return_code::PATH_ERROR);
        assert!(face == CONSUMER && [answer, &returned].contains(&&packet[..]));
        assert_eq!(self.gateway.pending(), 0);
        self.wires.events.last() != Some(&Event::WrongAnswer) || packet != returned
    }

    /// What the inside gets when a near gateway sends `inner`.
    fn serves(&mut self, inner: &[u8]) -> Option<Vec<u8>> {
        let mut near = Initiator::new(Credentials::PublicKey(
            KeyPair::random(),
            self.keys.public(),
        ));
        loop {
            let (mut payload, mut outer) = (Vec::new(), Vec::new());
            let key = near
                .seal(inner, Padding::Off, 999, NOW, &mut payload)
                .unwrap();
            let name = self.format.name("/gateway").unwrap();
            (self.format).put_interest(&mut outer, &name, 4000, Some(&payload));
            match self.give(Side::Outside, TO_NEAR, &outer)? {
                (PRODUCER, interest) => return Some(interest),
                (_, it) => near.set_epoch(reply::epoch(&key, self.format.parse(&it)?.payload)?),
            }
        }
    }
}

fn interest(format: Format, uri: &str) -> Vec<u8> {
    let mut wire = Vec::new();
    format.put_interest(&mut wire, &format.name(uri).unwrap(), 4000, None);
    wire
}

fn content(format: Format, name: &[u8], payload: &[u8]) -> Vec<u8> {
    let (mut wire, fields) = (
        Vec::new(),
        ContentFields {
            name,
            ..Default::default()
        },
    );
    format.put_content(&mut wire, fields, |out| out.extend(payload));
    wire
}

fn named(format: Format, uri: &str) -> Vec<u8> {
    content(format, &format.name(uri).unwrap(), b"text")
}

#[test]
fn only_the_content_that_was_asked_for_comes_out_of_a_tunnel() {
    for format in FORMATS {
        for mode in [Credentials::PublicKey, Credentials::Handshake] {
            let (mut victim, asked) = (Victim::new(format, mode), interest(format, "/a/b"));
            let (right, mut returned) = (named(format, "/a/b"), Vec::new());
            format.put_return(&mut returned, &interest(format, "/a/private/x"), 1);
            for wrong in [
                named(format, "/a/private/x"),
                named(format, "/a/b/c"),
                named(format, "/a"),
                content(format, &[], b"nameless"),
                asked.clone(),
                interest(format, "/a/private/x"),
                returned,
                [&right[..], &named(format, "/a/private/x")].concat(),
                right[..right.len() - 1].to_vec(),
                Vec::new(),
            ] {
                assert!(!victim.passes(&asked, &wrong), "{wrong:?}");
            }
            assert!(victim.passes(&asked, &right));
        }
    }
}

#[test]
fn ndn_commands_link_fields_second_names_and_other_tunnels_names_stay_out() {
    let (format, mut victim) = (
        Format::Ndn,
        Victim::new(Format::Ndn, Credentials::Handshake),
    );
    let under = |uri: &str| {
        Interest::new(uri.parse().unwrap())
            .prefix()
            .encode()
            .unwrap()
    };
    let right = named(format, "/a/b/c");
    let command = mgmt::command(
        "rib",
        "register",
        &ControlParameters::default(),
        NOW,
        [0; 8],
    );
    let fields = LinkFields {
        congestion_mark: Some(1),
        ..LinkFields::default()
    };
    let mut twice = Vec::new();
    twice.put_nested(types::DATA, |out| {
        out.extend(Element::first(&right).unwrap().value);
        out.put_tlv(types::NAME, &format.name("/a/private/x").unwrap());
    });
    for wrong in [
        &command.encode().unwrap()[..],
        &Frame::new(right.clone().into(), fields).encode(),
        &twice,
        &named(format, "/a/private/x"),
    ] {
        assert!(!victim.passes(&under("/a"), wrong));
    }
    // An empty name with CanBePrefix.
    assert!(!victim.passes(
        &[5, 4, 7, 0, 33, 0],
        &named(format, "/localhost/nfd/status")
    ));
    assert!(victim.passes(&under("/a"), &right));
    let digest = secbed_ndn::Data::decode(right.clone().into())
        .unwrap()
        .full_name();
    let by_digest = Interest::new(digest).encode().unwrap();
    assert!(!victim.passes(
        &by_digest,
        &content(format, &format.name("/a/b/c").unwrap(), b"other")
    ));
    assert!(victim.passes(&by_digest, &right));
}

#[test]
fn scoped_names_neither_enter_nor_leave_a_tunnel() {
    let mut victim = Victim::new(Format::Ndn, Credentials::PublicKey);
    let status = interest(Format::Ndn, "/localhost/nfd/faces/list");
    assert_eq!(
        victim.give(Side::Inside, CONSUMER, &status).unwrap().0,
        CONSUMER
    );
    assert_eq!(victim.serves(&status), None);
    assert!(victim.serves(&interest(Format::Ndn, "/served/a")).is_some());
}

#[test]
fn a_forwarding_hint_leads_only_to_what_is_served() {
    let mut victim = Victim::new(Format::Ndn, Credentials::PublicKey);
    for (number, (hint, is_kept)) in [
        (&["/served/site"][..], true),
        (&["/elsewhere"], false),
        (&["/served/site", "/elsewhere"], false),
        (&["/localhost/nfd"], false),
    ]
    .into_iter()
    .enumerate()
    {
        let mut sent =
            Interest::new(format!("/served/{number}").parse().unwrap()).with_parameters(b"p");
        sent.forwarding_hint = hint.iter().map(|it| it.parse().unwrap()).collect();
        let got = victim.serves(&sent.encode().unwrap()).unwrap();
        sent.forwarding_hint.retain(|_| is_kept);
        assert_eq!(Interest::decode(&Bytes::from(got)).unwrap(), sent);
    }
}

#[test]
fn a_challenge_becomes_a_task_and_the_gateway_goes_on_without_its_proof() {
    for mode in [Credentials::PublicKey, Credentials::Handshake] {
        let (format, mut victim) = (Format::Ccnx, Victim::new(Format::Ccnx, mode));
        let (_, outer) = victim
            .give(Side::Inside, CONSUMER, &interest(format, "/a/b"))
            .unwrap();
        let forged = [&[3, 20][..], &[0; 14]].concat();
        assert_eq!(
            [(); 2].map(|()| victim.reply(&outer, &forged)),
            [None, None]
        );
        let (Some(Task::Solve(request)), None) =
            (victim.gateway.poll_task(), victim.gateway.poll_task())
        else {
            panic!("one challenge is one task");
        };
        let other = victim.give(Side::Inside, CONSUMER, &interest(format, "/a/private/x"));
        assert_eq!(other.unwrap().0, 9);
        victim.gateway.repeat(request, NOW, &mut victim.wires);
        for (face, packet) in &victim.wires.queue {
            let kind = format.parse(packet).unwrap().kind;
            assert_eq!(
                (*face, kind),
                (CONSUMER, Kind::Return(return_code::CONGESTED))
            );
        }
    }
}

#[test]
fn the_true_welcome_counts_after_a_forged_challenge() {
    let (format, mut victim) = (
        Format::Ccnx,
        Victim::new(Format::Ccnx, Credentials::Handshake),
    );
    let (_, hello) = victim
        .give(Side::Inside, CONSUMER, &interest(format, "/a/b"))
        .unwrap();
    victim.reply(&hello, &[&[3, 4][..], &[0; 14]].concat());
    let (payload, mut scratch) = (format.parse(&hello).unwrap().payload, [0; 999]);
    let Ok(Opened::Welcome(welcome)) = victim.responder.open(payload, NOW, &mut scratch) else {
        panic!("no welcome");
    };
    assert_eq!(victim.reply(&hello, &welcome).unwrap().0, TO_FAR);
    let Some(Task::Solve(mut request)) = victim.gateway.poll_task() else {
        panic!("no task");
    };
    request.solve();
    victim.gateway.repeat(request, NOW, &mut victim.wires);
    assert!(victim.wires.queue.is_empty());
}

#[test]
fn a_ccnx_interest_for_a_key_or_a_digest_takes_no_other_content() {
    let (format, mut victim) = (
        Format::Ccnx,
        Victim::new(Format::Ccnx, Credentials::PublicKey),
    );
    let name = format.name("/a/b").unwrap();
    let [ours, theirs] = [1, 2].map(|id| {
        let mut wire = named(format, "/a/b");
        secbed_ccnx::build::sign_rsa(&mut wire, 0, &[id; 32], |_| vec![0; 8]).unwrap();
        wire
    });
    let hash = |wire: &[u8]| secbed_ccnx::Packet::decode(wire).unwrap().hash();
    let ask = |key_id, hash: Option<[u8; 32]>| {
        let (mut wire, hash) = (Vec::new(), hash.as_ref());
        let interest = secbed_ccnx::build::Interest {
            name: &name,
            hop_limit: 9,
            key_id,
            hash,
            ..Default::default()
        };
        interest.put(&mut wire).unwrap();
        wire
    };
    for asked in [ask(Some(&[1; 32]), None), ask(None, Some(hash(&ours)))] {
        assert!(victim.passes(&asked, &ours) && !victim.passes(&asked, &theirs));
    }
    // A digest stands in for a missing name, and not for another one.
    let other = named(format, "/a/c");
    assert!(!victim.passes(&ask(None, Some(hash(&other))), &other));
}

#[test]
fn an_interest_with_no_hops_left_is_not_served() {
    let mut victim = Victim::new(Format::Ccnx, Credentials::PublicKey);
    let mut spent = interest(Format::Ccnx, "/served/a");
    spent[secbed_ccnx::HOP_LIMIT_OFFSET] = 1;
    assert_eq!(victim.serves(&spent), None);
}
