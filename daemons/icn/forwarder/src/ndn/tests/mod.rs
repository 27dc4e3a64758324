//! Management and scope, on faces in memory and a clock that the test moves.

mod link;
mod routing;

use std::time::{Duration, Instant};

use secbed_faces::{FaceId, Origin};
use secbed_forwarding::Settings;
use secbed_ndn::mgmt::dataset::{CsInfo, GeneralStatus};
use secbed_ndn::mgmt::{self, ControlParameters, ControlResponse, Persistency};
use secbed_ndn::{Component, Data, Frame, Interest, Name, Packet, UnsignedData};

use crate::{FaceTable, MemoryFaces, Ndn, NdnOptions, Time};

const CONSUMER: FaceId = 1;
const PRODUCER: FaceId = 2;
const NEIGHBOUR: FaceId = 3;
const NOWHERE: [FaceId; 0] = [];
const START: u64 = 1_700_000_000_000;

struct Router {
    ndn: Ndn,
    faces: MemoryFaces,
    now: Time,
}

impl Router {
    fn new() -> Self {
        Self::with(NdnOptions::default())
    }

    fn with(options: NdnOptions) -> Self {
        let mut faces = MemoryFaces::default();
        for uri in ["ndn+unix:///a", "ndn+unix:///a", "ndn+udp://127.0.0.1:1"] {
            faces.accept(uri.parse().unwrap());
        }
        let now = Time {
            instant: Instant::now(),
            unix: START,
        };
        let ndn = Ndn::new(Settings::sized(16, 1 << 20), options, now, [0; 32]);
        Self { ndn, faces, now }
    }

    fn sent(&mut self) -> Vec<(FaceId, Packet)> {
        let decode = |wire: Vec<u8>| Frame::decode(wire.into()).unwrap().packet().unwrap();
        self.faces
            .sent
            .drain(..)
            .map(|(to, wire)| (to, decode(wire)))
            .collect()
    }

    fn receive(&mut self, from: FaceId, wire: &[u8]) -> Vec<(FaceId, Packet)> {
        self.ndn
            .handle_packet(&mut self.faces, from, wire, self.now);
        for face in std::mem::take(&mut self.faces.closed) {
            self.ndn.handle_closed(&mut self.faces, face, self.now);
        }
        self.sent()
    }

    fn frames(&mut self, from: FaceId, frame: &Frame) -> Vec<(FaceId, Frame)> {
        self.ndn
            .handle_packet(&mut self.faces, from, &frame.encode(), self.now);
        let sent = self.faces.sent.drain(..);
        sent.map(|(to, wire)| (to, Frame::decode(wire.into()).unwrap()))
            .collect()
    }

    /// The one frame that leaves when this one comes.
    fn pass(&mut self, from: FaceId, frame: &Frame) -> (FaceId, Frame) {
        let [only] = self.frames(from, frame).try_into().unwrap();
        only
    }

    fn wait(&mut self, milliseconds: u64) {
        self.now = self.now + Duration::from_millis(milliseconds);
        self.ndn.handle_timeout(&mut self.faces, self.now);
    }

    fn command(&mut self, module: &str, verb: &str, with: &ControlParameters) -> ControlResponse {
        response(self.receive(PRODUCER, &command(module, verb, with)))
    }

    fn fetch(&mut self, interest: Interest) -> Data {
        data(self.receive(CONSUMER, &interest.encode().unwrap()))
    }

    fn dataset(&mut self, module: &str, topic: &str) -> Data {
        self.fetch(Interest::new(mgmt::prefix().child(module).child(topic)).prefix())
    }

    /// The faces to which an Interest of the consumer's goes.
    fn next_hops(&mut self, uri: &str) -> Vec<FaceId> {
        let sent = self.receive(CONSUMER, &Interest::new(name(uri)).encode().unwrap());
        let interests = sent.iter().filter(|it| matches!(it.1, Packet::Interest(_)));
        interests.map(|it| it.0).collect()
    }
}

fn name(uri: &str) -> Name {
    uri.parse().unwrap()
}

fn route(prefix: &str, face: FaceId) -> ControlParameters {
    ControlParameters {
        face_id: Some(face),
        ..ControlParameters::named(name(prefix))
    }
}

fn flags(face: FaceId, flags: u64) -> ControlParameters {
    ControlParameters {
        face_id: Some(face),
        flags: Some(flags),
        mask: Some(flags),
        ..ControlParameters::default()
    }
}

fn remote(uri: &str) -> ControlParameters {
    ControlParameters {
        uri: Some(uri.into()),
        ..ControlParameters::default()
    }
}

fn command(module: &str, verb: &str, with: &ControlParameters) -> Vec<u8> {
    mgmt::command(module, verb, with, START, [0; 8])
        .encode()
        .unwrap()
        .into()
}

fn data(sent: Vec<(FaceId, Packet)>) -> Data {
    match &sent[..] {
        [(_, Packet::Data(data))] => data.clone(),
        _ => panic!("one Data packet is the answer"),
    }
}

fn response(sent: Vec<(FaceId, Packet)>) -> ControlResponse {
    ControlResponse::decode(data(sent).content()).unwrap()
}

#[test]
fn a_route_lasts_until_it_expires_or_is_removed_or_its_face_closes() {
    let mut router = Router::new();
    let brief = ControlParameters {
        expiration_period: Some(1000),
        ..route("/a", 0)
    };
    for route in [brief, route("/b", 0), route("/c", NEIGHBOUR)] {
        assert_eq!(router.command("rib", "register", &route).code, 200);
    }
    router.wait(999);
    let hops = ["/a/1", "/b/1", "/c/1"].map(|uri| router.next_hops(uri));
    assert_eq!(hops, [[PRODUCER], [PRODUCER], [NEIGHBOUR]]);

    router.wait(1);
    router.command("rib", "unregister", &route("/b", 0));
    router.receive(
        PRODUCER,
        &command("faces", "destroy", &route("/", NEIGHBOUR)),
    );
    assert_eq!(
        ["/a/2", "/b/2", "/c/2"].map(|uri| router.next_hops(uri)),
        [NOWHERE; 3]
    );
    assert!(router.dataset("rib", "list").content().is_empty());
}

#[test]
fn only_a_local_face_can_manage() {
    let mut router = Router::new();
    let wire = command("rib", "register", &route("/a", 0));
    assert!(router.receive(NEIGHBOUR, &wire).is_empty());
    assert_eq!(router.next_hops("/a/1"), NOWHERE);
    router.receive(PRODUCER, &wire);
    assert_eq!(router.next_hops("/a/2"), [PRODUCER]);
}

#[test]
fn a_localhost_name_takes_no_default_route_to_a_neighbour() {
    let mut router = Router::new();
    router.command("rib", "register", &route("/", NEIGHBOUR));
    assert_eq!(router.next_hops("/localhost/a"), NOWHERE);
    assert_eq!(router.next_hops("/a"), [NEIGHBOUR]);
}

#[test]
fn multicast_takes_inherited_routes_unless_the_prefix_captures() {
    let mut router = Router::new();
    let strategy = Some(mgmt::prefix().child("strategy").child("multicast"));
    let choice = ControlParameters {
        strategy,
        ..ControlParameters::named(Name::default())
    };
    let capturing = ControlParameters {
        flags: Some(mgmt::ROUTE_CAPTURE),
        ..route("/private", 0)
    };
    router.command("strategy-choice", "set", &choice);
    for route in [route("/", NEIGHBOUR), route("/public", 0), capturing] {
        router.command("rib", "register", &route);
    }
    let mut public = router.next_hops("/public/1");
    public.sort_unstable();
    assert_eq!(public, [PRODUCER, NEIGHBOUR]);
    assert_eq!(router.next_hops("/private/1"), [PRODUCER]);
}

#[test]
fn each_bad_command_gets_its_status_code() {
    let mut router = Router::new();
    let small_mtu = ControlParameters {
        mtu: Some(127),
        ..route("/", NEIGHBOUR)
    };
    let unknown = ControlParameters {
        strategy: Some(name("/other")),
        ..route("/a", 0)
    };
    for (module, verb, with, code) in [
        ("rib", "register", ControlParameters::default(), 400),
        ("rib", "register", route("/a", 99), 410),
        ("rib", "register", route(&"/a".repeat(32), 0), 200),
        ("rib", "register", route(&"/a".repeat(33), 0), 414),
        ("faces", "create", remote("udp://127.0.0.1:2"), 400),
        ("faces", "create", remote("udp4://127.0.0.1:1"), 409),
        ("faces", "update", route("/", 99), 404),
        ("faces", "update", small_mtu, 406),
        ("strategy-choice", "set", unknown, 404),
        ("strategy-choice", "unset", route("/", 0), 400),
        ("fib", "add-nexthop", route("/a", 99), 410),
        ("fib", "flush", route("/a", 0), 501),
    ] {
        assert_eq!(
            router.command(module, verb, &with).code,
            code,
            "{module}/{verb}"
        );
    }
    let unsigned = mgmt::prefix().child("rib").child("register");
    let unsigned = Interest::new(unsigned.child(Component::generic(route("/b", 0).encode())));
    assert_eq!(
        response(router.receive(PRODUCER, &unsigned.encode().unwrap())).code,
        403
    );
}

#[test]
fn a_tcp_face_is_confirmed_only_once_it_connects() {
    let mut router = Router::new();
    let create = |uri| {
        let with = ControlParameters {
            face_persistency: Some(Persistency::Permanent),
            ..remote(uri)
        };
        command("faces", "create", &with)
    };
    for uri in ["tcp4://127.0.0.1:2", "tcp4://127.0.0.1:3"] {
        assert!(router.receive(PRODUCER, &create(uri)).is_empty());
    }
    let (connects, fails) = (NEIGHBOUR + 1, NEIGHBOUR + 2);
    router
        .ndn
        .handle_connected(&mut router.faces, connects, router.now);
    assert_eq!(
        response(router.sent()).body.unwrap().face_id,
        Some(connects)
    );
    assert_eq!(
        router.faces.get(connects).unwrap().origin,
        Origin::Permanent
    );
    router
        .ndn
        .handle_closed(&mut router.faces, fails, router.now);
    assert_eq!(response(router.sent()).code, 504);
}

#[test]
fn erased_data_is_asked_for_again() {
    let mut router = Router::new();
    router.command("rib", "register", &route("/a", 0));
    assert_eq!(router.next_hops("/a/1"), [PRODUCER]);
    let answer = UnsignedData::new(name("/a/1"), vec![7])
        .with_digest()
        .unwrap();
    router.receive(PRODUCER, answer.wire());
    assert_eq!(router.fetch(Interest::new(name("/a/1"))), answer);
    let info = CsInfo::decode(router.dataset("cs", "info").content()).unwrap();
    assert_eq!((info.entries, info.hits, info.misses), (1, 1, 1));

    let erased = router.command("cs", "erase", &ControlParameters::named(name("/a")));
    assert_eq!(erased.body.unwrap().count, Some(1));
    assert_eq!(router.next_hops("/a/1"), [PRODUCER]);
}

#[test]
fn the_status_tells_the_time_that_it_is_given() {
    let mut router = Router::new();
    router.wait(5000);
    let status = GeneralStatus::decode(router.dataset("status", "general").content()).unwrap();
    assert_eq!(
        (status.start_time, status.current_time),
        (START, START + 5000)
    );
}

#[test]
fn a_long_dataset_keeps_its_version_while_the_table_changes() {
    let mut router = Router::new();
    let prefixes: Vec<_> = (0..100).map(|n| format!("/{n:0100}")).collect();
    for prefix in &prefixes {
        router.command("rib", "register", &route(prefix, 0));
    }
    let first = router.dataset("rib", "list");
    for prefix in &prefixes {
        router.command("rib", "unregister", &route(prefix, 0));
    }
    let emptied = router.dataset("rib", "list");
    assert!(emptied.content().is_empty() && emptied.name() > first.name());
    let second = first.name().prefix(5).child(Component::segment(1));
    assert!(!router.fetch(Interest::new(second)).content().is_empty());
}

#[test]
fn a_command_without_parameters_is_malformed_and_an_unknown_dataset_gets_silence() {
    let mut router = Router::new();
    let bare = Interest::new(mgmt::prefix().child("fib").child("flush"));
    let signed = mgmt::command("fib", "flush", &route("/a", 0), START, [0; 8]);
    assert!(
        router
            .receive(PRODUCER, &bare.clone().prefix().encode().unwrap())
            .is_empty()
    );
    for (interest, code) in [(bare, 400), (signed.prefix(), 501)] {
        assert_eq!(
            response(router.receive(PRODUCER, &interest.encode().unwrap())).code,
            code
        );
    }
}

#[test]
fn an_answer_states_what_the_command_did() {
    let mut router = Router::new();
    let mut body =
        |module, verb, with: &ControlParameters| router.command(module, verb, with).body.unwrap();
    let asked = ControlParameters::named(name("/a"));
    let own = Some(PRODUCER);
    for (module, verb, expected) in [
        (
            "rib",
            "register",
            [
                own,
                Some(mgmt::ORIGIN_APP),
                Some(0),
                Some(mgmt::ROUTE_CHILD_INHERIT),
            ],
        ),
        (
            "rib",
            "unregister",
            [own, Some(mgmt::ORIGIN_APP), None, None],
        ),
        ("fib", "add-nexthop", [own, None, Some(0), None]),
        ("fib", "remove-nexthop", [own, None, None, None]),
    ] {
        let it = body(module, verb, &asked);
        assert_eq!(
            [it.face_id, it.origin, it.cost, it.flags],
            expected,
            "{module}/{verb}"
        );
    }
    let cache = body("cs", "config", &ControlParameters::default());
    assert_eq!((cache.capacity, cache.flags), (Some(16), Some(3)));
}

#[test]
fn erasing_stops_at_its_limit_and_says_so() {
    let mut router = Router::new();
    let larger = ControlParameters {
        capacity: Some(1000),
        ..ControlParameters::default()
    };
    router.command("cs", "config", &larger);
    router.command("rib", "register", &route("/a", 0));
    for uri in (0..300).map(|number| format!("/a/{number}")) {
        router.next_hops(&uri);
        router.receive(
            PRODUCER,
            UnsignedData::new(name(&uri), vec![7])
                .with_digest()
                .unwrap()
                .wire(),
        );
    }
    for expected in [(Some(256), Some(256)), (Some(44), None)] {
        let erased = router
            .command("cs", "erase", &ControlParameters::named(name("/a")))
            .body
            .unwrap();
        assert_eq!((erased.count, erased.capacity), expected);
    }
}
