//! Two gateways in each format and mode, with the input in the place of one thing that they read.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};

use secbed_ccvpn_crypto::{
    Credentials, HANDSHAKE_SIZE, Initiator, Key, KeyPair, Opened, Padding, Policy, Responder, kem,
    puzzle, reply,
};
use secbed_ccvpn_protocol::{
    ContentFields, Event, FaceId, Format, Gateway, Kind, Output, Service, Side, Task,
    TunnelSettings,
};

use crate::{Seeds, patched};

const NOW: u64 = 1_800_000_000_000;
const CONSUMER: FaceId = 1;
const TO_FAR: FaceId = 2;
const TO_NEAR: FaceId = 3;
const PRODUCER: FaceId = 4;
/// Two formats, four modes, and whether puzzles are demanded.
const SETUPS: u8 = 16;
/// The most packets between the gateways in an honest exchange, up to its first cover.
const CROSSINGS: u8 = 12;
const PLACES: u8 = 6 + 2 * CROSSINGS;

static KEYS: LazyLock<(KeyPair, KeyPair, Key)> =
    LazyLock::new(|| (KeyPair::random(), KeyPair::random(), Key::random()));

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Interest,
    Content,
    Presentation,
    /// What an admitted gateway seals, with no check by its own side.
    Sealed,
    /// A packet from a stranger, to both gateways.
    Outside,
    /// An encapsulation key or a ciphertext, as a peer could put it inside an authentic handshake.
    Kem,
    /// A patch to the packet that crosses in this turn.
    Packet(u8),
    /// A patch to its payload, under a name and lengths that fit.
    Payload(u8),
}

#[derive(Default)]
struct Wires(VecDeque<(FaceId, Vec<u8>)>);

impl Output for Wires {
    fn send_with(&mut self, face: FaceId, write: impl FnOnce(&mut Vec<u8>)) {
        let mut packet = Vec::new();
        write(&mut packet);
        self.0.push_back((face, packet));
    }

    fn count(&mut self, _: Event) {}
}

struct Net {
    format: Format,
    near: Gateway,
    far: Gateway,
    responder: Arc<Responder>,
    wires: Wires,
}

pub fn seeds() -> Seeds {
    let mut seeds = Vec::new();
    for setup in 0..SETUPS {
        let format = format_of(setup);
        let is_delivered = Net::new(setup).exchange(Place::Payload(0), &[]);
        assert!(is_delivered, "the honest exchange fails in setup {setup}");
        for place in 0..PLACES {
            let body = match place_of(place) {
                Place::Interest | Place::Sealed => first_request(format),
                Place::Content => first_chunk(format),
                Place::Outside => interest(format, "/gateway/a", Some(&[2; 99])),
                Place::Kem => kem::Secret::random().1.into(),
                _ => vec![0, 9, 0, 1],
            };
            seeds.push([vec![setup, place], body].concat());
        }
        let handshake = interest(format, "/gateway/a", Some(&[3; HANDSHAKE_SIZE]));
        seeds.push([vec![setup, 4], handshake].concat());
    }
    seeds
}

pub fn run(input: &[u8]) {
    match input {
        [_, place, body @ ..] if place_of(*place) == Place::Kem => {
            _ = body.first_chunk().map(kem::encapsulate);
            _ = body
                .first_chunk()
                .map(|it| kem::Secret::random().0.decapsulate(it));
        }
        [setup, place, body @ ..] => _ = Net::new(setup % SETUPS).exchange(place_of(*place), body),
        _ => {}
    }
}

fn format_of(setup: u8) -> Format {
    [Format::Ccnx, Format::Ndn][usize::from(setup % 2)]
}

fn place_of(byte: u8) -> Place {
    match byte % PLACES {
        0 => Place::Interest,
        1 => Place::Content,
        2 => Place::Presentation,
        3 => Place::Sealed,
        4 => Place::Outside,
        5 => Place::Kem,
        place if place % 2 == 0 => Place::Packet((place - 6) / 2),
        place => Place::Payload((place - 6) / 2),
    }
}

fn interest(format: Format, uri: &str, payload: Option<&[u8]>) -> Vec<u8> {
    let (mut name, mut wire) = (format.name(uri).unwrap(), Vec::new());
    if let Some(payload) = payload {
        format.put_payload_id(&mut name, &format.payload_id(payload));
    }
    format.put_interest(&mut wire, &name, 4000, payload);
    wire
}

fn content(format: Format, name: &[u8], end_chunk: Option<u64>, payload: &[u8]) -> Vec<u8> {
    let mut wire = Vec::new();
    let fields = ContentFields {
        name,
        end_chunk,
        ..ContentFields::default()
    };
    format.put_content(&mut wire, fields, |out| out.extend(payload));
    wire
}

/// That of a file's first chunk, so that the exchange goes on with cover.
fn chunk_name(format: Format) -> Vec<u8> {
    let mut name = format.name("/secret/a").unwrap();
    format.put_chunk(&mut name, 0);
    name
}

fn first_request(format: Format) -> Vec<u8> {
    let mut wire = Vec::new();
    format.put_interest(&mut wire, &chunk_name(format), 4000, None);
    wire
}

fn first_chunk(format: Format) -> Vec<u8> {
    content(format, &chunk_name(format), Some(0), b"text")
}

impl Net {
    fn new(setup: u8) -> Self {
        let (format, (near, far, shared)) = (format_of(setup), KEYS.clone());
        let name = |uri| format.name(uri).unwrap();
        let credentials = match setup / 2 % 4 {
            0 => Credentials::PublicKey(near.clone(), far.public()),
            1 => Credentials::Shared(shared.clone()),
            2 => Credentials::Handshake(near.clone(), far.public()),
            _ => Credentials::Anonymous(far.public()),
        };
        let policy = Policy {
            allowed: Some(vec![near.public()]),
            shared_keys: vec![shared],
            admits: matches!(credentials, Credentials::Anonymous(_)),
            puzzles: (setup >= 8).then_some(puzzle::Settings {
                free_rate: 0,
                bits: Some(2),
            }),
        };
        let tunnel = TunnelSettings {
            prefixes: vec![name("/secret")],
            gateway: name("/gateway"),
            face: TO_FAR,
            credentials,
            padding: Padding::Buckets,
            cover: true,
            rekey: 10_000,
            keepalive: Some(5000),
        };
        let responder = Arc::new(Responder::new(far, &policy));
        let service = Service {
            name: name("/gateway"),
            responder: responder.clone(),
            routes: vec![(name("/"), PRODUCER)],
            padding: Padding::Off,
        };
        Self {
            format,
            near: Gateway::new(format, vec![tunnel], None),
            far: Gateway::new(format, Vec::new(), Some(service)),
            responder,
            wires: Wires::default(),
        }
    }

    /// Whether the content reached the consumer.
    fn exchange(mut self, place: Place, input: &[u8]) -> bool {
        let format = self.format;
        let at = |here, honest| {
            if place == here {
                input.to_vec()
            } else {
                honest
            }
        };
        let answer = at(Place::Content, first_chunk(format));
        self.give(CONSUMER, &at(Place::Interest, first_request(format)));
        match place {
            Place::Outside => [TO_FAR, TO_NEAR]
                .iter()
                .for_each(|face| self.give(*face, input)),
            Place::Sealed => self.seal(input),
            _ => {}
        }
        let (mut turn, mut is_delivered) = (0, false);
        while let Some((face, packet)) = self.next_packet() {
            assert!(packet.len() <= format.max_packet());
            let (kind, mut is_intact) = (format.parse(&packet).map(|it| it.kind), true);
            match face {
                CONSUMER if kind == Some(Kind::Content) => {
                    let [got, sent] = [&packet, &answer].map(|it| Some(format.parse(it)?.wire));
                    assert_eq!(got, sent, "a forgery");
                    is_delivered = true;
                }
                PRODUCER if kind == Some(Kind::Interest) => self.give(PRODUCER, &answer),
                CONSUMER => {
                    assert_ne!(kind, Some(Kind::Interest), "a request came out of a tunnel")
                }
                PRODUCER => {}
                _ => {
                    let honest = packet.clone();
                    let packet = match place {
                        Place::Packet(when) if when == turn => patched(&packet, input),
                        Place::Payload(when) if when == turn => self.repack(packet, input),
                        _ => packet,
                    };
                    (turn, is_intact) = (turn + 1, packet == honest);
                    self.give(if face == TO_FAR { TO_NEAR } else { TO_FAR }, &packet);
                }
            }
            self.work(at(Place::Presentation, b"a presentation".into()), is_intact);
        }
        self.near.tick(NOW + 60_000, &mut self.wires);
        self.far.tick(NOW + 60_000, &mut self.wires);
        is_delivered
    }

    fn next_packet(&mut self) -> Option<(FaceId, Vec<u8>)> {
        if self.wires.0.is_empty() {
            self.near.release(NOW + 1000, &mut self.wires);
            self.far.release(NOW + 1000, &mut self.wires);
        }
        self.wires.0.pop_front()
    }

    fn give(&mut self, face: FaceId, packet: &[u8]) {
        let (gateway, side) = match face {
            CONSUMER => (&mut self.near, Side::Inside),
            TO_FAR => (&mut self.near, Side::Outside),
            TO_NEAR => (&mut self.far, Side::Outside),
            _ => (&mut self.far, Side::Inside),
        };
        if let Some(view) = self.format.parse(packet) {
            gateway.handle(side, face, &view, NOW, &mut self.wires);
        }
    }

    /// The target `credentials` reads presentations. Here any that arrives intact is admitted.
    fn work(&mut self, presentation: Vec<u8>, is_intact: bool) {
        if let Some(Task::Verify(claim)) = self.far.poll_task() {
            assert_eq!(claim.presentation, presentation);
            self.responder.decide(claim.ticket, true, NOW);
            self.far.tick(NOW, &mut self.wires);
        }
        match self.near.poll_task() {
            Some(Task::Prove { hash, .. }) => {
                (self.near).present(&hash, Some(presentation), NOW, &mut self.wires);
            }
            // A patched challenge can ask for seconds of work, so only the honest difficulty is solved.
            Some(Task::Solve(mut request)) => {
                if is_intact {
                    request.solve();
                }
                self.near.repeat(request, NOW, &mut self.wires);
            }
            _ => {}
        }
    }

    fn seal(&mut self, inner: &[u8]) {
        let mut initiator = Initiator::new(Credentials::PublicKey(KEYS.0.clone(), KEYS.1.public()));
        let (limit, mut payload) = (self.format.max_payload(99), Vec::new());
        // The first request only learns the epoch.
        if let Ok(key) = initiator.seal(&[], Padding::Off, limit, NOW, &mut payload)
            && let Ok(Opened::OtherEpoch(notice)) =
                self.responder.open(&payload, NOW, &mut [0; 999])
        {
            initiator.set_epoch(reply::epoch(&key, &notice).unwrap());
        }
        if (initiator.seal(inner, Padding::Off, limit, NOW, &mut payload)).is_ok() {
            self.give(TO_NEAR, &interest(self.format, "/gateway", Some(&payload)));
        }
    }

    fn repack(&self, packet: Vec<u8>, patch: &[u8]) -> Vec<u8> {
        let view = self.format.parse(&packet).unwrap();
        let payload = patched(view.payload, patch);
        match view.kind {
            _ if payload == view.payload => packet,
            _ if payload.len() > self.format.max_payload(view.name.len()) => packet,
            Kind::Interest => interest(self.format, "/gateway", Some(&payload)),
            _ => content(self.format, view.name, None, &payload),
        }
    }
}
