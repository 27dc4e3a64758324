//! Packets written by ccnpy, PARC's software and Cefore, and damaged ones.
#![allow(clippy::unwrap_used)]

use proptest::prelude::{any, proptest};
use secbed_ccnx::{Error, Hash, Kind, Packet, build, name, tlv};
use serde_json::{Value, json};

fn vectors() -> Vec<(String, Vec<u8>, Value)> {
    let Some(path) = secbed_test_support::shared("vectors/ccnx/vectors.json") else {
        return Vec::new();
    };
    let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let read = |it: &Value| {
        let wire = hex::decode(it["hex"].as_str().unwrap()).unwrap();
        (
            it["name"].as_str().unwrap().to_owned(),
            wire,
            it["fields"].clone(),
        )
    };
    file["vectors"]
        .as_array()
        .unwrap()
        .iter()
        .map(read)
        .collect()
}

fn listed(bytes: &[u8]) -> Vec<Value> {
    let describe = |(typ, value)| json!({"type": typ, "hex": hex::encode(value)});
    tlv::items(bytes).flatten().map(describe).collect()
}

fn assert_hash(hash: Option<Hash<'_>>, stated: &Value, label: &str) {
    assert_eq!(
        json!(hash.map(|it| hex::encode(it.digest))),
        stated["hex"],
        "{label}"
    );
    assert_eq!(
        json!(hash.and_then(|it| it.algorithm)),
        stated["hash_type"],
        "{label}"
    );
}

#[test]
fn every_vector_decodes_to_its_stated_fields() {
    for (label, wire, stated) in vectors() {
        let packet = Packet::decode(&wire).unwrap_or_else(|error| panic!("{label}: {error}"));
        let (typ, code) = match packet.kind {
            Kind::Interest => (0, None),
            Kind::Content => (1, None),
            Kind::Return(code) => (2, Some(code)),
        };
        let order: Vec<_> = tlv::items(packet.message)
            .flatten()
            .map(|it| it.0)
            .collect();
        let found = json!({
            "packet_type": typ,
            "return_code": code,
            "header_length": 8 + packet.headers.len(),
            "hop_by_hop": listed(packet.headers),
            "hop_limit": (typ != 1).then_some(packet.hop_limit),
            "lifetime_ms": packet.lifetime,
            "cache_time_ms": packet.cache_time,
            "name": packet.name.map(listed),
            "message_tlv_order": order,
            "payload_type": packet.payload_type,
            "expiry_ms": packet.expiry,
            "payload_hex": packet.payload.map(hex::encode),
            "content_object_hash": (typ == 1).then(|| hex::encode(packet.hash())),
        });
        for (field, value) in found.as_object().unwrap() {
            assert_eq!(*value, stated[field], "{field} of {label}");
        }
        assert_hash(
            packet.key_id_restriction,
            &stated["keyid_restriction"],
            &label,
        );
        assert_hash(packet.hash_restriction, &stated["hash_restriction"], &label);
        assert_eq!(
            packet.validation.is_none(),
            stated["validation"].is_null(),
            "{label}"
        );
        if let Some(validation) = packet.validation {
            let start = 8 + packet.headers.len();
            let found = json!({
                "type": validation.algorithm,
                "payload_hex": hex::encode(validation.payload),
                "covered_range": [start, start + validation.covered.len()],
                "signature_time_ms": validation.signature_time,
                "public_key_der_hex": validation.public_key.map(hex::encode),
            });
            for (field, value) in found.as_object().unwrap() {
                assert_eq!(*value, stated["validation"][field], "{field} of {label}");
            }
            assert_hash(validation.key_id, &stated["validation"]["keyid"], &label);
        }
    }
}

#[test]
fn we_write_the_same_interest_as_cefore() {
    for (_, wire, _) in vectors()
        .iter()
        .filter(|it| it.0 == "cefore/plain_interest")
    {
        let theirs = Packet::decode(wire).unwrap();
        let interest = build::Interest {
            name: theirs.name.unwrap(),
            hop_limit: theirs.hop_limit,
            lifetime: theirs.lifetime.unwrap() as u16,
            ..build::Interest::default()
        };
        let mut ours = Vec::new();
        interest.put(&mut ours).unwrap();
        assert_eq!(ours, *wire);
    }
}

#[test]
fn no_vector_survives_truncation_and_no_changed_byte_panics() {
    for (label, mut wire, _) in vectors() {
        for at in 0..wire.len() {
            assert!(Packet::decode(&wire[..at]).is_err(), "{label} cut at {at}");
            for mask in [0x01, 0xff] {
                wire[at] ^= mask;
                let _ = Packet::decode(&wire).map(|packet| packet.hash());
                wire[at] ^= mask;
            }
        }
    }
}

#[test]
fn restrictions_select_by_key_and_by_hash() {
    let name = name::parse("ccnx:/a").unwrap();
    let object = |name| {
        let (mut wire, content) = (
            Vec::new(),
            build::Content {
                name,
                ..Default::default()
            },
        );
        content.put(&mut wire, |out| out.push(1)).unwrap();
        build::sign_rsa(&mut wire, 0, &[7; 32], |_| vec![0; 256]).unwrap();
        wire
    };
    let (named, nameless) = (object(Some(&name)), object(None));
    let (named, nameless) = (
        Packet::decode(&named).unwrap(),
        Packet::decode(&nameless).unwrap(),
    );
    let answers = |key_id: Option<&[u8; 32]>, hash: Option<&[u8; 32]>| {
        let (mut wire, name) = (Vec::new(), &name[..]);
        let interest = build::Interest {
            name,
            key_id,
            hash,
            ..Default::default()
        };
        interest.put(&mut wire).unwrap();
        [named, nameless].map(|object| object.satisfies(&Packet::decode(&wire).unwrap()))
    };
    assert_eq!(answers(None, None), [true, false]);
    assert_eq!(answers(Some(&[7; 32]), None), [true, false]);
    assert_eq!(answers(Some(&[8; 32]), None), [false, false]);
    assert_eq!(answers(None, Some(&named.hash())), [true, false]);
    assert_eq!(answers(None, Some(&nameless.hash())), [false, true]);
}

#[test]
fn uris_take_labels_and_escapes() {
    let name = name::parse("ccnx:/a%2Fé/Name=/App:1=x/Chunk=256/0x0010=%00/").unwrap();
    let expected = "00010004612fc3a9 00010000 1001000178 000500020100 0010000100";
    assert_eq!(hex::encode(name), expected.replace(' ', ""));
    assert_eq!(name::parse("ccnx:/"), Ok(Vec::new()));
    for bad in [
        "a/b",
        "ndn:/a",
        "/a//b",
        "/what=1",
        "/Chunk=x",
        "/App:4096=x",
    ] {
        assert_eq!(name::parse(bad), Err(Error::Uri(bad.to_owned())));
    }
}

#[test]
fn an_oversized_object_leaves_the_buffer_alone() {
    let mut out = vec![9];
    let outcome = build::Content::default().put(&mut out, |out| out.extend([0; 65_530]));
    assert_eq!((outcome, out), (Err(Error::Oversized), vec![9]));
}

proptest! {
    #![proptest_config(secbed_test_support::seeded(256))]

    #[test]
    fn content_reads_back(payload in any::<Vec<u8>>(), expiry in any::<Option<u64>>(), cache_time in any::<Option<u64>>()) {
        let mut wire = Vec::new();
        let content = build::Content { expiry, cache_time, ..Default::default() };
        content.put(&mut wire, |out| out.extend(&payload)).unwrap();
        let packet = Packet::decode(&wire).unwrap();
        assert_eq!((packet.payload, packet.expiry, packet.cache_time), (Some(&payload[..]), expiry, cache_time));
    }
}

#[test]
fn a_name_is_written_as_it_is_read() {
    for uri in [
        "ccnx:/",
        "ccnx:/a/b%20%3D%0A/Chunk=7",
        "ccnx:/0x0001=/IPID=%00x/0x1001=y",
    ] {
        assert_eq!(
            secbed_ccnx::name::uri(&secbed_ccnx::name::parse(uri).unwrap()),
            uri
        );
    }
}
