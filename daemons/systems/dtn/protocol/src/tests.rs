use hardy_bpv7::block::{self, Type};
use openssl::pkey::{Id, PKey};
use proptest::prelude::{any, proptest};
use secbed_test_support::{seeded, shared};
use serde_json::Value;

use crate::endpoint::{parse, parse_node};
use crate::plan::Plan;
use crate::security::{Parties, Scheme, Sealed, Wrapped, seal};
use crate::tcpcl::{Message, Version};
use crate::{Bundle, Header, Refusal, bpv6, bridge, fragment};

fn vectors(kind: &str) -> Vec<(Vec<u8>, Value)> {
    let Some(path) = shared("vectors/dtn/vectors.json") else {
        return Vec::new();
    };
    let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let all = file["vectors"].as_array().unwrap().iter();
    let bytes = |vector: &Value| hex::decode(vector["hex"].as_str().unwrap()).unwrap();
    let found = all.filter(|vector| vector["kind"] == kind);
    let found: Vec<_> = found
        .map(|vector| (bytes(vector), vector["expected"].clone()))
        .collect();
    assert!(!found.is_empty());
    found
}

fn header() -> Header {
    Header {
        source: parse("dtn://alice/1").unwrap(),
        destination: parse("ipn:2.7").unwrap(),
        created: 1_000_123,
        sequence: 5,
        lifetime: 60_877,
        ..Header::default()
    }
}

#[test]
fn ibr_dtns_bundles_read_and_write_the_same() {
    for (bytes, expected) in vectors("bpv6_bundle") {
        let bundle = bpv6::Bundle::parse(&bytes).unwrap();
        let names = ["destination", "source", "report_to", "custodian"];
        assert_eq!(
            bundle.endpoints,
            names.map(|name| expected[name].as_str().unwrap())
        );
        let numbers = ["creation_time", "sequence", "lifetime_s"]
            .map(|name| expected[name].as_u64().unwrap());
        assert_eq!([bundle.created, bundle.sequence, bundle.lifetime], numbers);
        assert_eq!(bpv6::Bundle::parse(&bundle.encode()).unwrap(), bundle);
        let is_refused =
            bundle.flags & 2 != 0 || bundle.blocks.iter().any(|block| block.flags & 4 != 0);
        let payload = bridge::from_v6(&bytes)
            .map(|new| new.payload().to_vec())
            .ok();
        assert_eq!(
            payload,
            bundle
                .blocks
                .last()
                .filter(|_| !is_refused)
                .map(|block| block.data.clone())
        );
    }
}

#[test]
fn ibr_dtns_sessions_decode_to_their_messages() {
    for (bytes, expected) in vectors("tcpclv3_stream") {
        let mut rest = bytes.strip_prefix(&Version::V3.preamble()).unwrap();
        for (index, expected) in expected["messages"].as_array().unwrap().iter().enumerate() {
            let (message, length) = Version::V3
                .decode(rest, index == 0, 1 << 20)
                .unwrap()
                .unwrap();
            assert_eq!(
                Version::V3.decode(&rest[..length - 1], index == 0, 1 << 20),
                Ok(None)
            );
            let kind = match &message {
                Message::Hello(_) => "contact_header",
                Message::Segment(..) => "data_segment",
                Message::Ack(..) => "ack_segment",
                Message::Terminate { .. } => "shutdown",
                _ => "keepalive",
            };
            assert_eq!(expected["type"], kind);
            if !matches!(message, Message::Hello(_) | Message::Terminate { .. }) {
                assert_eq!(Version::V3.encode(&message), rest[..length]);
            }
            rest = &rest[length..];
        }
        assert!(rest.is_empty());
    }
}

#[test]
fn foreign_bpv7_bundles_parse_and_their_contexts_are_not_taken_for_ours() {
    for (bytes, expected) in vectors("bpv7_bundle") {
        // Only RFC 9173's last example has an integrity block that is encrypted, and so unreadable.
        let first = &expected["blocks"][0];
        if first["type"] == 11 && !first["data_hex"].as_str().unwrap().starts_with('8') {
            assert_eq!(Bundle::parse(bytes).err(), Some(Refusal::Unsupported));
            continue;
        }
        let bundle = Bundle::parse(bytes).unwrap();
        assert_eq!(
            expected["destination"],
            bundle.header().destination.to_string()
        );
        assert!(!matches!(Sealed::of(&bundle), Ok(Some(_))));
    }
    for (bytes, expected) in vectors("bpv7_edge_case") {
        assert_eq!(expected["parses"], Bundle::parse(bytes).is_ok());
    }
}

#[test]
fn an_unknown_blocks_flags_are_obeyed() {
    let relayed = |flags: u64| {
        let header = header();
        let block = header
            .builder()
            .add_extension_block(Type::Unrecognised(200))
            .unwrap();
        let builder = block
            .with_flags(block::Flags::from(flags))
            .build(b"opaque"[..].into());
        let bundle = header.build(builder.with_payload(b"x"[..].into()))?;
        let bundle = bundle.forwarded(&parse_node("relay").unwrap(), 1)?;
        Ok(bundle.bytes().windows(6).any(|window| window == b"opaque"))
    };
    assert_eq!(
        [0, 0x10, 0x04].map(relayed),
        [Ok(true), Ok(false), Err(Refusal::Unsupported)]
    );
}

#[test]
fn a_bundle_with_no_clock_needs_an_age() {
    let bundle = Bundle::new(
        &Header {
            created: 0,
            ..header()
        },
        b"x",
    )
    .unwrap();
    assert_eq!(bundle.expiry(5), Err(Refusal::NoAge));
}

#[test]
fn a_bundle_travels_until_its_lifetime_ends_or_it_is_past_its_hop_limit() {
    let (bundle, relay) = (
        Bundle::new(&header(), b"x").unwrap(),
        parse_node("relay").unwrap(),
    );
    let end = header().created + header().lifetime;
    let verdicts = [end - 1, end, end + 1].map(|now| bundle.expiry(now));
    assert_eq!(
        verdicts,
        [Ok(end), Err(Refusal::Expired), Err(Refusal::Expired)]
    );
    let hop = |it: Bundle, _| it.forwarded(&relay, 1).unwrap();
    let last = (0..bundle.hops_left()).fold(bundle, hop);
    assert_eq!(last.expiry(end - 1), Ok(end));
    assert_eq!(hop(last, 0).expiry(end - 1), Err(Refusal::HopLimit));
}

#[test]
fn a_status_report_is_an_administrative_record_that_names_its_bundle() {
    let mut header = header();
    header.report_to = parse("dtn://carol/1").unwrap();
    header.flags.delivery_report_requested = true;
    let (bundle, node) = (
        Bundle::new(&header, b"x").unwrap(),
        parse_node("2").unwrap(),
    );
    let report = bundle
        .report(crate::Status::Delivered, &node, 5, 1)
        .unwrap();
    assert!(report.header().flags.is_admin_record);
    assert!(report.payload().windows(7).any(|it| it == b"alice/1"));
}

#[test]
fn no_change_to_a_sealed_bundle_opens_as_something_else() {
    let signer = PKey::generate_ed25519().unwrap();
    let public =
        PKey::public_key_from_raw_bytes(&signer.raw_public_key().unwrap(), Id::ED25519).unwrap();
    let wrapped = Wrapped {
        scheme: Scheme::Puncturable(7),
        key: vec![9; 40],
        parties: Some(Parties {
            source: [3; 16],
            destination: [4; 16],
        }),
    };
    let bundle = seal(
        &header(),
        b"secret",
        (&[1; 32], [2; 12]),
        wrapped.clone(),
        &signer,
    )
    .unwrap();
    let open = |bundle: &Bundle| {
        let authentic = Sealed::of(bundle).ok()??.verify(&public).ok()?;
        authentic
            .open(&[1; 32])
            .ok()
            .map(|text| (text.to_vec(), authentic.wrapped().clone()))
    };
    let alice = parse_node("alice").unwrap();
    let over_v6 = bridge::from_v6(&bridge::to_v6(&bundle, &alice));
    for outer in [over_v6, bridge::to_v7(bundle.clone(), &alice)].map(Result::unwrap) {
        assert_eq!(outer.security_block(), None);
        let inner = bridge::decapsulate(outer).unwrap();
        assert_eq!(open(&inner), Some((b"secret".to_vec(), wrapped.clone())));
    }
    let ends = (header().source, header().destination);
    assert_eq!(Bundle::peek(&bundle.bytes()[..40]), Some(ends));
    for at in 0..bundle.bytes().len() {
        let mut bytes = bundle.bytes().to_vec();
        bytes[at] ^= 1;
        if let Some(changed) = Bundle::parse(bytes)
            .ok()
            .filter(|changed| open(changed).is_some())
        {
            assert_eq!(changed.copy_id(), bundle.copy_id(), "byte {at}");
        }
    }
    let longer = Header {
        lifetime: 1 << 40,
        ..header()
    };
    let primary = Bundle::new(&longer, b"").unwrap();
    let blocks = [
        primary.raw_block(0),
        bundle.raw_block(2),
        bundle.raw_block(1),
    ];
    assert_eq!(open(&Bundle::assemble(blocks.into_iter()).unwrap()), None);
}

#[test]
fn a_plan_waits_for_the_earliest_arrival() {
    let text = "\u{feff}# two ways\r\na contact +0 +50 1 2 9\r\na contact +900 +950 2 4 9\r\n\
                @ +100\r\na contact +0 +50 1 3 9\r\na contact +60 +70 3 4 9";
    let plan = Plan::parse(text, 0).unwrap();
    let [one, three, four] = ["1", "3", "4"].map(|name| parse_node(name).unwrap());
    assert_eq!(plan.first_hops(&one, 0)[&four], None);
    assert_eq!(plan.first_hops(&one, 100_000)[&four], Some(three));
    assert!(
        Plan::parse("\na contact 5 +9 1 2", 0)
            .unwrap_err()
            .to_string()
            .starts_with("line 2")
    );
    for name in ["cgr-test", "bench-cgr", "absolute-time", "prob-cgr"] {
        if let Some(path) = shared(&format!("inputs/ion/{name}.ionrc")) {
            Plan::parse(&std::fs::read_to_string(path).unwrap(), 0).unwrap();
        }
    }
}

#[test]
fn a_plan_keeps_rates_and_light_times() {
    let text = "a contact +10 +20 1 2 500\na contact +15 +30 1 2 7\na contact +50 +60 2 1\n\
                a range +0 +18 1 2 1.25\na range +18 +40 1 2 3\na range +50 +55 2 1 9\n\
                a range +90 +99 2 1 4\nd range +90 2 1\nc contact +15 1 2 80";
    let plan = Plan::parse(text, 0).unwrap();
    let [one, two] = ["1", "2"].map(|name| parse_node(name).unwrap());
    let ahead = |from, to, now| -> Vec<_> {
        (plan
            .contacts(from, to, now)
            .map(|it| (it.open, it.rate, it.light_time)))
        .collect()
    };
    let both = [(10_000..20_000, 500.0, 1250), (20_000..30_000, 80.0, 3000)];
    assert_eq!(ahead(&one, &two, 0), both);
    assert_eq!(
        ahead(&two, &one, 0),
        [(50_000..60_000, f64::INFINITY, 9000)]
    );
    assert_eq!(plan.contact(&one, &two, 9999), None);
    assert_eq!(plan.contact(&one, &two, 19_000).unwrap().light_time, 3000);
    assert_eq!(plan.light_time(&two, &one, 0), 1250);
    assert_eq!(plan.light_time(&two, &one, 95_000), 9000);
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn fragments_of_fragments_keep_their_place(length in 2_usize..300, a in 0_usize..300, b in 0_usize..300) {
        let payload: Vec<u8> = (0..length).map(|n| n as u8).collect();
        let bundle = Bundle::new(&header(), &payload).unwrap();
        let (a, b) = (a % length, b % (length - a % length));
        let inner = fragment::slice(&fragment::slice(&bundle, a..length).unwrap(), b..b + 1).unwrap();
        assert_eq!(inner.fragment(), Some(((a + b) as u64, length as u64)));
        assert_eq!(inner.payload(), &payload[a + b..=a + b]);
        assert_eq!(fragment::whole(&inner, &payload).unwrap().bytes(), bundle.bytes());
        let translated = bridge::from_v6(&bridge::to_v6(&bundle, &parse_node("alice").unwrap()));
        assert_eq!(translated.unwrap().copy_id(), bundle.copy_id());
    }

    #[test]
    fn damaged_input_is_never_read_past_its_end(at in 0_usize..80, noise in any::<[u8; 3]>()) {
        let bundle = Bundle::new(&header(), &[0; 60]).unwrap();
        for mut bytes in [bridge::to_v6(&bundle, &parse_node("a").unwrap()), bundle.bytes().to_vec()] {
            bytes[at..at + 3].copy_from_slice(&noise);
            for parsed in [bridge::from_v6(&bytes), Bundle::parse(bytes.clone())].into_iter().flatten() {
                assert!(parsed.payload().len() < bytes.len());
            }
            for version in [Version::V3, Version::V4] {
                if let Ok(Some((_, length))) = version.decode(&bytes[at..], false, 64) {
                    assert!(length <= bytes.len() - at);
                }
            }
        }
    }
}
