//! Gateways joined in memory, under a clock that the test moves.
#![allow(clippy::unwrap_used)]

use std::collections::VecDeque;
use std::sync::Arc;

use secbed_ccnx::return_code;
use secbed_gateway::{
    ContentFields, FaceId, Format, Gateway, Kind, Note, Output, Service, Side, TunnelSettings,
};
use secbed_ndn::{Bytes, Data, Frame, Interest};
use secbed_tunnel::{Credentials, Key, KeyPair, Padding, Policy, Responder, puzzle};

const FORMATS: [Format; 2] = [Format::Ccnx, Format::Ndn];
const MODES: [&str; 3] = ["public-key", "shared", "handshake"];
const CONSUMER: FaceId = 1;
const TO_FAR: FaceId = 2;
const TO_NEAR: FaceId = 3;
const PRODUCER: FaceId = 4;

#[derive(Default)]
struct Wires {
    queue: VecDeque<(FaceId, Vec<u8>)>,
    notes: Vec<Note>,
}

impl Output for Wires {
    fn send_with(&mut self, face: FaceId, write: impl FnOnce(&mut Vec<u8>)) {
        let mut packet = Vec::new();
        write(&mut packet);
        self.queue.push_back((face, packet));
    }

    fn note(&mut self, note: Note) {
        self.notes.push(note);
    }
}

struct Net {
    format: Format,
    near: Gateway,
    far: Gateway,
    start_far: Box<dyn Fn() -> Gateway>,
    wires: Wires,
    now: u64,
    is_cut: bool,
    /// What crossed between the gateways.
    public: Vec<Vec<u8>>,
}

impl Net {
    fn new(format: Format, mode: &str, padding: Padding, free_rate: u32) -> Self {
        let (near, far, shared) = (KeyPair::random(), KeyPair::random(), Key::random());
        let policy = Policy {
            allowed: Some(vec![near.public()]),
            shared_keys: vec![shared.clone()],
            puzzles: Some(puzzle::Settings { free_rate, bits: 8 }),
        };
        let name = move |uri| format.name(uri).unwrap();
        let tunnel = TunnelSettings {
            prefixes: vec![name("/secret"), name("/localhost")],
            gateway: name("/gateway"),
            face: TO_FAR,
            credentials: match mode {
                "public-key" => Credentials::PublicKey(near, far.public()),
                "shared" => Credentials::Shared(shared),
                _ => Credentials::Handshake(near, far.public()),
            },
            padding,
            rekey: 10_000,
            reveals_key_id: false,
        };
        let start_far = Box::new(move || {
            let responder = Arc::new(Responder::new(far.clone(), &policy));
            let routes = vec![(name("/"), PRODUCER)];
            Gateway::new(
                format,
                vec![],
                Some(Service {
                    name: name("/gateway"),
                    responder,
                    routes,
                    padding,
                }),
            )
        });
        Self {
            format,
            near: Gateway::new(format, vec![tunnel], None),
            far: start_far(),
            start_far,
            wires: Wires::default(),
            now: 1_800_000_000_000,
            is_cut: false,
            public: Vec::new(),
        }
    }

    /// Delivers packets until none is left, and gives those that reached the consumer or producer.
    fn run(&mut self) -> Vec<(FaceId, Vec<u8>)> {
        let mut arrived = Vec::new();
        while let Some((face, packet)) = self.wires.queue.pop_front() {
            if face == CONSUMER || face == PRODUCER {
                arrived.push((face, packet));
                continue;
            }
            self.public.push(packet.clone());
            if self.format == Format::Ndn {
                let frame = Frame::decode(packet.clone().into()).unwrap();
                if let secbed_ndn::Packet::Interest(interest) = frame.packet().unwrap() {
                    assert!(interest.parameters_digest_is_valid());
                }
            }
            assert!(packet.len() <= self.format.max_packet());
            let (gateway, from) = match face {
                _ if self.is_cut => continue,
                TO_FAR => (&mut self.far, TO_NEAR),
                _ => (&mut self.near, TO_FAR),
            };
            gateway.handle(
                Side::Outside,
                from,
                &self.format.parse(&packet).unwrap(),
                self.now,
                &mut self.wires,
            );
        }
        arrived
    }

    fn inject(&mut self, face: FaceId, packet: &[u8]) -> Vec<(FaceId, Vec<u8>)> {
        let gateway = if face == CONSUMER {
            &mut self.near
        } else {
            &mut self.far
        };
        gateway.handle(
            Side::Inside,
            face,
            &self.format.parse(packet).unwrap(),
            self.now,
            &mut self.wires,
        );
        self.run()
    }

    fn ask(&mut self, uri: &str) -> Vec<(FaceId, Vec<u8>)> {
        let mut interest = Vec::new();
        self.format
            .put_interest(&mut interest, &self.format.name(uri).unwrap(), 777, None);
        self.inject(CONSUMER, &interest)
    }

    fn content(&self, uri: &str, size: usize) -> Vec<u8> {
        let (name, mut content) = (self.format.name(uri).unwrap(), Vec::new());
        let fields = ContentFields {
            name: &name,
            ..Default::default()
        };
        self.format.put_content(&mut content, fields, size, |out| {
            out.extend(b"secret".iter().cycle().take(size))
        });
        content
    }

    /// Whether the content arrives unchanged.
    fn fetch(&mut self, uri: &str, size: usize) -> bool {
        let content = self.content(uri, size);
        matches!(self.ask(uri)[..], [(PRODUCER, _)])
            && self.inject(PRODUCER, &content) == [(CONSUMER, content)]
    }

    fn wait(&mut self, milliseconds: u64) -> Vec<(FaceId, Vec<u8>)> {
        self.now += milliseconds;
        self.near.tick(self.now, &mut self.wires);
        self.far.tick(self.now, &mut self.wires);
        self.run()
    }

    fn count(&self, note: Note) -> usize {
        self.wires.notes.iter().filter(|it| **it == note).count()
    }

    fn assert_returned(&self, arrived: &[(FaceId, Vec<u8>)], code: u8) {
        let [(CONSUMER, packet)] = arrived else {
            panic!("{arrived:?}")
        };
        match self.format {
            Format::Ccnx => assert_eq!(self.format.parse(packet).unwrap().kind, Kind::Return(code)),
            Format::Ndn => assert!(
                Frame::decode(packet.clone().into())
                    .unwrap()
                    .fields
                    .nack
                    .is_some()
            ),
        }
    }

    fn leaks(&self) -> bool {
        self.public
            .iter()
            .any(|packet| packet.windows(6).any(|it| it == b"secret"))
    }
}

fn every_net(padding: Padding) -> impl Iterator<Item = Net> {
    FORMATS
        .into_iter()
        .flat_map(move |format| MODES.map(|mode| Net::new(format, mode, padding, 100)))
}

#[test]
fn every_size_up_to_the_largest_arrives_and_a_larger_one_is_returned() {
    for mut net in every_net(Padding::Buckets) {
        let top = net.format.max_packet();
        assert!(
            [0, 64, 1500, 8000]
                .into_iter()
                .all(|size| net.fetch("/secret/a", size))
        );
        let largest = (top - 200..top - 50)
            .take_while(|&size| net.fetch("/secret/a", size))
            .last()
            .unwrap();
        net.ask("/secret/a");
        let arrived = net.inject(PRODUCER, &net.content("/secret/a", largest + 1));
        net.assert_returned(&arrived, return_code::MTU_TOO_LARGE);
        assert!(!net.leaks());
        assert_eq!((net.near.pending(), net.far.pending()), (0, 0));
    }
}

#[test]
fn with_fixed_padding_all_interests_have_one_size_and_so_have_all_replies() {
    for mut net in every_net(Padding::Fixed(1000)) {
        net.fetch("/secret", 1);
        net.public.clear();
        assert!(net.fetch("/secret/a", 1) && net.fetch("/secret/a/longer/name", 900));
        assert!(!net.fetch("/secret/too/large", 1000));
        let sizes: Vec<_> = net.public.iter().map(Vec::len).collect();
        assert_eq!(sizes, sizes[..2].repeat(3));
    }
}

#[test]
fn a_tunnel_that_is_down_fails_closed() {
    for format in FORMATS {
        let mut net = Net::new(format, "handshake", Padding::Off, 100);
        net.is_cut = true;
        assert_eq!(net.ask("/secret/a"), []);
        let arrived = net.wait(1600);
        net.assert_returned(&arrived, return_code::PATH_ERROR);
        let arrived = net.ask("/other");
        net.assert_returned(&arrived, return_code::NO_ROUTE);
        assert!(!net.public.is_empty() && !net.leaks());
    }
}

#[test]
fn a_remote_gateway_cannot_reach_the_management_of_a_forwarder() {
    let mut net = Net::new(Format::Ndn, "handshake", Padding::Off, 100);
    let arrived = net.ask("/localhost/nfd/faces/list");
    net.assert_returned(&arrived, return_code::NO_ROUTE);
}

#[test]
fn keys_rotate_without_loss_and_a_restart_costs_under_a_second() {
    for mut net in every_net(Padding::Off) {
        for _ in 0..35 {
            assert!(net.fetch("/secret/a", 10));
            net.wait(1000);
        }
        assert!([0, 2 * 4].contains(&net.count(Note::SessionStarted)));
        net.far = (net.start_far)();
        let lost = (0..20).filter(|_| {
            net.wait(100);
            !net.fetch("/secret/a", 10)
        });
        assert!(lost.count() < 10);
    }
}

#[test]
fn replayed_packets_get_no_answer_and_reach_nobody() {
    for mut net in every_net(Padding::Off) {
        assert!(net.fetch("/secret/a", 10));
        let recorded = std::mem::take(&mut net.public);
        net.wires.queue.extend(
            recorded
                .iter()
                .cloned()
                .zip([TO_FAR, TO_NEAR].repeat(2))
                .map(|(a, b)| (b, a)),
        );
        assert_eq!(net.run(), []);
        assert_eq!(net.public, recorded);
    }
}

#[test]
fn like_interests_are_aggregated_and_all_answered_or_expire() {
    for mut net in every_net(Padding::Off) {
        assert_eq!(
            [net.ask("/secret/a").len(), net.ask("/secret/a").len()],
            [1, 0]
        );
        net.wait(100);
        assert_eq!(net.ask("/secret/a").len(), 1);
        assert_eq!(net.inject(PRODUCER, &net.content("/secret/a", 1)).len(), 3);
        net.ask("/secret/b");
        assert_eq!(
            net.inject(PRODUCER, &net.content("/secret/b/longer", 1)),
            []
        );
        net.wait(4001);
        assert_eq!(
            (
                net.near.pending(),
                net.far.pending(),
                net.count(Note::Expired)
            ),
            (0, 0, 2)
        );
    }
}

#[test]
fn a_gateway_that_always_demands_puzzles_still_serves() {
    for mode in ["public-key", "handshake"] {
        let mut net = Net::new(Format::Ccnx, mode, Padding::Off, 0);
        assert!(net.fetch("/secret/a", 10) && net.fetch("/secret/b", 10));
        assert!(net.count(Note::Challenge) <= 2);
    }
}

#[test]
fn ndn_prefixes_and_digests_and_nameless_ccnx_objects_match() {
    let mut net = Net::new(Format::Ndn, "shared", Padding::Off, 100);
    let content = net.content("/secret/a/v=1", 5);
    let full_name = Data::decode(Bytes::from(content.clone()))
        .unwrap()
        .full_name();
    for interest in [
        Interest::new("/secret".parse().unwrap()).prefix(),
        Interest::new(full_name),
    ] {
        net.inject(CONSUMER, &interest.encode().unwrap());
        assert_eq!(
            net.inject(PRODUCER, &content),
            [(CONSUMER, content.clone())]
        );
    }

    let mut net = Net::new(Format::Ccnx, "shared", Padding::Off, 100);
    let [wanted, other] = [1, 2].map(|byte| {
        let mut object = Vec::new();
        secbed_ccnx::build::Content::default()
            .put(&mut object, |out| out.push(byte))
            .unwrap();
        object
    });
    let (name, mut wire) = (net.format.name("/secret").unwrap(), Vec::new());
    let hash = secbed_ccnx::Packet::decode(&wanted).unwrap().hash();
    let interest = secbed_ccnx::build::Interest {
        name: &name,
        hop_limit: 9,
        hash: Some(&hash),
        ..Default::default()
    };
    interest.put(&mut wire).unwrap();
    net.inject(CONSUMER, &wire);
    assert_eq!(net.inject(PRODUCER, &other), []);
    assert_eq!(net.inject(PRODUCER, &wanted), [(CONSUMER, wanted)]);
}
