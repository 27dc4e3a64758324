//! Packets as the console shows them. Only what is on the wire goes in, and never a key.

use std::fmt::{Display, from_fn};

use secbed_ccnx::return_code;
use secbed_ccvpn_crypto::{reply, request_kind};
use secbed_ccvpn_protocol::{Format, Kind, View};
use secbed_faces::{FaceId, Faces};
use secbed_ndn::{Bytes, Frame};
use secbed_runtime::inspect::{self, Fate, Packet};

/// How many bytes of a ciphertext are shown.
const EXCERPT: usize = 24;
/// The sizes of a session's tag and of a nonce.
const TAG: usize = 16;
const NONCE: usize = 12;

/// A packet to show.
pub struct Shown<'a> {
    format: Format,
    packet: &'a View<'a>,
    is_outer: bool,
}

impl<'a> Shown<'a> {
    /// The payload of an outer packet, which travels between gateways, is read as a tunnel's message.
    pub fn new(format: Format, packet: &'a View<'a>, is_outer: bool) -> Self {
        Self {
            format,
            packet,
            is_outer,
        }
    }

    /// Shows it, if anyone is looking.
    pub fn show(&self, fate: Fate, peer: impl Display, verdict: impl Display) {
        if inspect::is_on() {
            inspect::packet(fate, self.kind(), |it| {
                self.describe(it.peer(peer).verdict(verdict))
            });
        }
    }

    fn kind(&self) -> &'static str {
        let first = self.packet.payload.first().filter(|_| self.is_outer);
        match (self.packet.kind, first.copied()) {
            (Kind::Interest, Some(request_kind::SEALED)) => "Sealed Interest",
            (Kind::Interest, Some(request_kind::SESSION)) => "Session Interest",
            (Kind::Interest, Some(request_kind::HANDSHAKE)) => "Handshake",
            (Kind::Interest, Some(request_kind::SHARED_HELLO)) => "Shared-key hello",
            (Kind::Interest, Some(request_kind::ANONYMOUS_HANDSHAKE)) => "Anonymous handshake",
            (Kind::Interest, Some(request_kind::PRESENTATION)) => "Presentation",
            (Kind::Interest, _) => "Interest",
            (Kind::Content, Some(reply::ENCRYPTED)) => "Encrypted reply",
            (Kind::Content, Some(reply::WELCOME)) => "Welcome",
            (Kind::Content, Some(reply::CHALLENGE)) => "Challenge",
            (Kind::Content, Some(reply::EPOCH)) => "Epoch",
            (Kind::Content, _) => "Content",
            (Kind::Return(_), _) => "Interest Return",
        }
    }

    fn describe(&self, shown: Packet) -> Packet {
        let View {
            kind,
            wire,
            name,
            payload,
            ..
        } = *self.packet;
        let mut shown = shown
            .size(wire.len())
            .field("name", self.format.display(name));
        let (first, mut rest) = match (kind, payload) {
            (Kind::Return(code), _) => return shown.field("reason", return_code::describe(code)),
            (_, []) => return shown,
            (_, [first, rest @ ..]) if self.is_outer => (*first, rest),
            _ => return shown.field("payload", format_args!("{} B", payload.len())),
        };
        let clear: &[_] = match (kind, first) {
            (
                Kind::Interest,
                request_kind::SESSION | request_kind::SHARED_HELLO | request_kind::PRESENTATION,
            ) => &[("tag", TAG), ("nonce", NONCE)],
            (Kind::Interest, _) => &[("proof or pass", 8), ("ephemeral public key", 32)],
            (_, reply::WELCOME) => &[("ephemeral public key", 32)],
            (_, reply::CHALLENGE) => return shown.field("bits", rest.first().unwrap_or(&0)),
            _ => &[("nonce", NONCE)],
        };
        for &(field, size) in clear {
            let (value, after) = rest.split_at(size.min(rest.len()));
            (shown, rest) = (shown.field(field, hex::encode(value)), after);
        }
        match (kind, first) {
            (Kind::Interest, request_kind::HANDSHAKE | request_kind::ANONYMOUS_HANDSHAKE) => {
                shown = shown.field(
                    "carries",
                    "a static key, the time and an ML-KEM-768 key, encrypted",
                );
            }
            (Kind::Content, reply::WELCOME) => {
                shown = shown.field(
                    "carries",
                    "a secret and an ML-KEM-768 ciphertext, encrypted",
                );
            }
            _ => {}
        }
        let excerpt = hex::encode(&rest[..rest.len().min(EXCERPT)]);
        shown.field("ciphertext", format_args!("{excerpt}… ({} B)", rest.len()))
    }
}

/// Sends the packet that `write` appends, and shows it if anyone is looking.
#[inline]
pub fn send(
    faces: &mut Faces,
    format: Format,
    face: FaceId,
    is_outer: bool,
    write: impl FnOnce(&mut Vec<u8>),
) {
    let peer = inspect::is_on().then(|| faces.get(face).map(|it| it.remote.clone()));
    faces.send_with(face, |out| {
        let start = out.len();
        write(out);
        if let Some(Some(peer)) = peer {
            show_sent(format, &out[start..], is_outer, peer);
        }
    });
}

/// Shows bytes that came and are no packet.
pub fn show_unreadable(peer: impl Display, size: usize) {
    inspect::packet(Fate::Dropped, "Unreadable", |it| {
        it.peer(peer)
            .size(size)
            .verdict("it is no packet of this protocol")
    });
}

/// The other end of a face.
pub fn peer(faces: &Faces, face: FaceId) -> impl Display {
    from_fn(move |out| match faces.get(face) {
        Some(face) => write!(out, "{}", face.remote),
        None => out.write_str("a closed face"),
    })
}

fn show_sent(format: Format, wire: &[u8], is_outer: bool, peer: impl Display) {
    let show = |packet: View<'_>| {
        let shown = Shown::new(format, &packet, is_outer);
        inspect::packet(Fate::Sent, shown.kind(), |it| shown.describe(it.peer(peer)));
    };
    if let Some(packet) = format.parse(wire) {
        show(packet);
    } else if let Ok(nack) = Frame::decode(Bytes::copy_from_slice(wire))
        && let Some(packet) = Format::parse_frame(&nack)
    {
        show(packet);
    }
}
