//! Gateways joined in memory, under a clock that the test moves.
// Each test program uses a part.
#![allow(dead_code)]

use std::collections::VecDeque;
use std::sync::Arc;

use secbed_ccvpn_crypto::{Credentials, Key, KeyPair, Padding, Policy, Responder, puzzle};
use secbed_ccvpn_protocol::{
    ContentFields, Event, FaceId, Format, Gateway, Kind, Output, Service, Side, Task,
    TunnelSettings,
};
use secbed_ndn::Frame;

pub const FORMATS: [Format; 2] = [Format::Ccnx, Format::Ndn];
pub const CONSUMER: FaceId = 1;
pub const TO_FAR: FaceId = 2;
pub const TO_NEAR: FaceId = 3;
pub const PRODUCER: FaceId = 4;

#[derive(Default)]
pub struct Wires {
    pub queue: VecDeque<(FaceId, Vec<u8>)>,
    pub events: Vec<Event>,
}

impl Output for Wires {
    fn send_with(&mut self, face: FaceId, write: impl FnOnce(&mut Vec<u8>)) {
        let mut packet = Vec::new();
        write(&mut packet);
        self.queue.push_back((face, packet));
    }

    fn count(&mut self, event: Event) {
        self.events.push(event);
    }
}

pub struct Net {
    pub format: Format,
    pub near: Gateway,
    /// What the near gateway was made with.
    pub tunnel: TunnelSettings,
    pub far: Gateway,
    pub responder: Arc<Responder>,
    start_far: Box<dyn Fn() -> (Gateway, Arc<Responder>)>,
    pub wires: Wires,
    pub now: u64,
    pub is_cut: bool,
    /// The near gateway's slow work, but for puzzles, which are solved at once.
    pub tasks: VecDeque<Task>,
    /// What crossed between the gateways.
    pub public: Vec<Vec<u8>>,
}

impl Net {
    pub fn new(format: Format, mode: &str, padding: Padding, free_rate: u32) -> Self {
        let (near, far, shared) = (KeyPair::random(), KeyPair::random(), Key::random());
        let policy = Policy {
            allowed: Some(vec![near.public()]),
            shared_keys: vec![shared.clone()],
            admits: mode == "credential",
            puzzles: Some(puzzle::Settings {
                free_rate,
                bits: Some(16),
            }),
        };
        let name = move |uri| format.name(uri).unwrap();
        let tunnel = TunnelSettings {
            prefixes: vec![name("/secret")],
            gateway: name("/gateway"),
            face: TO_FAR,
            credentials: match mode {
                "public-key" => Credentials::PublicKey(near, far.public()),
                "shared" => Credentials::Shared(shared),
                "credential" => Credentials::Anonymous(far.public()),
                _ => Credentials::Handshake(near, far.public()),
            },
            padding,
            cover: true,
            rekey: 10_000,
            keepalive: None,
        };
        let start_far = Box::new(move || {
            let responder = Arc::new(Responder::new(far.clone(), &policy));
            let routes = vec![(name("/"), PRODUCER)];
            let gateway = Gateway::new(
                format,
                vec![],
                Some(Service {
                    name: name("/gateway"),
                    responder: responder.clone(),
                    routes,
                    padding,
                }),
            );
            (gateway, responder)
        });
        let (far, responder) = start_far();
        Self {
            format,
            near: Gateway::new(format, vec![tunnel.clone()], None),
            tunnel,
            far,
            responder,
            start_far,
            wires: Wires::default(),
            now: 1_800_000_000_000,
            is_cut: false,
            tasks: VecDeque::new(),
            public: Vec::new(),
        }
    }

    pub fn restart_far(&mut self) {
        (self.far, self.responder) = (self.start_far)();
    }

    /// Delivers packets until none is left, and gives those that reached the consumer or producer.
    pub fn run(&mut self) -> Vec<(FaceId, Vec<u8>)> {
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
            match self.near.poll_task() {
                Some(Task::Solve(mut request)) => {
                    request.solve();
                    self.near.repeat(request, self.now, &mut self.wires);
                }
                other => self.tasks.extend(other),
            }
        }
        arrived
    }

    pub fn inject(&mut self, face: FaceId, packet: &[u8]) -> Vec<(FaceId, Vec<u8>)> {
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

    pub fn ask(&mut self, uri: &str) -> Vec<(FaceId, Vec<u8>)> {
        let mut interest = Vec::new();
        self.format
            .put_interest(&mut interest, &self.format.name(uri).unwrap(), 777, None);
        self.inject(CONSUMER, &interest)
    }

    pub fn content(&self, uri: &str, size: usize) -> Vec<u8> {
        let (name, mut content) = (self.format.name(uri).unwrap(), Vec::new());
        let fields = ContentFields {
            name: &name,
            ..Default::default()
        };
        self.format.put_content(&mut content, fields, |out| {
            out.extend(b"secret".iter().cycle().take(size))
        });
        content
    }

    /// Whether the content arrives unchanged.
    pub fn fetch(&mut self, uri: &str, size: usize) -> bool {
        let content = self.content(uri, size);
        matches!(self.ask(uri)[..], [(PRODUCER, _)])
            && self.inject(PRODUCER, &content) == [(CONSUMER, content)]
    }

    pub fn wait(&mut self, milliseconds: u64) -> Vec<(FaceId, Vec<u8>)> {
        self.now += milliseconds;
        self.near.release(self.now, &mut self.wires);
        self.far.release(self.now, &mut self.wires);
        self.near.tick(self.now, &mut self.wires);
        self.far.tick(self.now, &mut self.wires);
        self.run()
    }

    pub fn count(&self, event: Event) -> usize {
        self.wires.events.iter().filter(|it| **it == event).count()
    }

    pub fn assert_returned(&self, arrived: &[(FaceId, Vec<u8>)], code: u8) {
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

    pub fn leaks(&self) -> bool {
        self.public
            .iter()
            .any(|packet| packet.windows(6).any(|it| it == b"secret"))
    }
}
