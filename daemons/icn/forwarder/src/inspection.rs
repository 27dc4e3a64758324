//! Packets in words, for the console and for the log. Each is decoded again here, and only when
//! someone will read the result, so the pipelines keep nothing for it.

use std::fmt;

use bytes::Bytes;
use secbed_faces::{Address, FaceId, Protocol};
use secbed_ndn::{Data, Frame, Interest, KeyLocator, signature_type};
use secbed_runtime::complain;
use secbed_runtime::inspect::{self, Fate};

use crate::{FaceTable, drops};

const UNCHECKED: &str = "it was asked for. A forwarder checks no signature";

/// Reports a packet that came from `face`, with the reason if it was dropped.
#[inline]
pub fn received(faces: &impl FaceTable, face: FaceId, wire: &[u8], dropped: Option<&'static str>) {
    if let Some(reason) = dropped {
        log(reason, |out| {
            let Some(from) = faces.get(face).map(|it| it.remote) else {
                return Ok(());
            };
            write!(out, ". It came from {from}")?;
            name(from.protocol, wire).map_or(Ok(()), |name| write!(out, " as {name}"))
        });
    }
    if inspect::is_on() {
        show(
            faces,
            face,
            wire,
            dropped.map_or(Fate::Accepted, |_| Fate::Dropped),
            dropped,
        );
    }
}

#[inline]
pub fn sent(faces: &impl FaceTable, face: FaceId, wire: &[u8]) {
    if inspect::is_on() {
        show(faces, face, wire, Fate::Sent, None);
    }
}

/// Reports a drop that a timer or a strategy decided on, when its packet is no longer at hand.
pub fn dropped_later(reason: Option<&'static str>) {
    reason.inspect(|reason| log(reason, |_| Ok(())));
}

fn log(reason: &'static str, origin: impl Fn(&mut fmt::Formatter) -> fmt::Result) {
    let message = fmt::from_fn(|out| {
        let (meaning, remedy) = drops::explain(reason);
        write!(out, "dropped a packet, since {meaning}. {remedy}").and_then(|()| origin(out))
    });
    complain(reason, format_args!("{message}"));
}

fn name(protocol: Protocol, wire: &[u8]) -> Option<String> {
    Some(match protocol {
        Protocol::Ccnx => secbed_ccnx::name::uri(secbed_ccnx::Packet::decode(wire).ok()?.name?),
        Protocol::Ndn => match ndn(wire)? {
            secbed_ndn::Packet::Data(data) => data.name().to_string(),
            secbed_ndn::Packet::Interest(it) | secbed_ndn::Packet::Nack(it, _) => {
                it.name.to_string()
            }
        },
    })
}

fn ndn(wire: &[u8]) -> Option<secbed_ndn::Packet> {
    Frame::decode(Bytes::copy_from_slice(wire))
        .ok()?
        .packet()
        .ok()
}

#[cold]
fn show(faces: &impl FaceTable, face: FaceId, wire: &[u8], fate: Fate, dropped: Option<&str>) {
    let Some(remote) = faces.get(face).map(|it| it.remote) else {
        return;
    };
    // What passes between this host's programs would crowd out what crosses its links.
    if matches!(remote.address, Address::Unix(_)) && dropped.is_none() {
        return;
    }
    let show = |kind, is_reply: bool, describe: &dyn Fn(inspect::Packet) -> inspect::Packet| {
        inspect::packet(fate, kind, |it| {
            let it = describe(it.peer(&remote.address).size(wire.len()));
            match (dropped, fate) {
                (Some(reason), _) => it.verdict(drops::explain(reason).0),
                (None, Fate::Accepted) if is_reply => it.verdict(UNCHECKED),
                _ => it,
            }
        });
    };
    let undecoded = || show("Undecoded packet", false, &|it| it.bytes("bytes", wire));
    match remote.protocol {
        Protocol::Ndn => match ndn(wire) {
            Some(secbed_ndn::Packet::Interest(it)) => {
                show("Interest", false, &|to| interest(to, &it))
            }
            Some(secbed_ndn::Packet::Data(it)) => show("Data", true, &|to| data(to, &it)),
            Some(secbed_ndn::Packet::Nack(it, why)) => show("Nack", false, &|to| {
                (to.field("name", &it.name)).field("reason", format_args!("{why:?}"))
            }),
            // A fragment or an acknowledgement.
            None if dropped.is_none() => {}
            None => undecoded(),
        },
        Protocol::Ccnx => match secbed_ccnx::Packet::decode(wire) {
            Ok(packet) => {
                let (kind, is_reply) = match packet.kind {
                    secbed_ccnx::Kind::Interest => ("CCNx Interest", false),
                    secbed_ccnx::Kind::Content => ("Content Object", true),
                    secbed_ccnx::Kind::Return(_) => ("Interest Return", false),
                };
                show(kind, is_reply, &|to| ccnx(to, &packet));
            }
            Err(_) => undecoded(),
        },
    }
}

fn interest(to: inspect::Packet, interest: &Interest) -> inspect::Packet {
    let lifetime = interest.lifetime.unwrap_or(Interest::DEFAULT_LIFETIME);
    let to = (to.field("name", &interest.name))
        .field(
            "nonce",
            format_args!("{:08x}", interest.nonce.map_or(0, u32::from_be_bytes)),
        )
        .field("lifetime", format_args!("{} ms", lifetime.as_millis()));
    (interest.parameters().iter()).fold(to, |to, it| to.bytes("parameters", it))
}

fn data(to: inspect::Packet, data: &Data) -> inspect::Packet {
    let info = data.signature_info();
    let signature = match info.typ {
        signature_type::DIGEST_SHA256 => "a SHA-256 digest, with no key".into(),
        signature_type::SHA256_WITH_RSA => "RSA".into(),
        signature_type::SHA256_WITH_ECDSA => "ECDSA".into(),
        signature_type::HMAC_WITH_SHA256 => "HMAC".into(),
        signature_type::ED25519 => "Ed25519".into(),
        other => format!("type {other}, of {} bytes", data.signature().len()),
    };
    let to = (to.field("name", data.name()))
        .bytes("content", data.content())
        .field("signature", signature);
    match &info.key_locator {
        Some(KeyLocator::Name(name)) => to.field("key", name),
        Some(KeyLocator::Digest(digest)) => to.bytes("key", digest),
        None => to,
    }
}

fn ccnx(to: inspect::Packet, packet: &secbed_ccnx::Packet) -> inspect::Packet {
    let to = to.field(
        "name",
        packet.name.map_or("none".into(), secbed_ccnx::name::uri),
    );
    let to = match packet.kind {
        secbed_ccnx::Kind::Return(code) => {
            to.field("reason", secbed_ccnx::return_code::describe(code))
        }
        _ => to,
    };
    let to = (packet.payload.iter()).fold(to, |to, it| to.bytes("payload", it));
    (packet.validation.iter()).fold(to, |to, it| to.bytes("signature", it.payload))
}
