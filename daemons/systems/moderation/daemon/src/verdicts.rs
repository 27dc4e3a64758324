//! Tells the log, the metrics and the console what became of each packet.

use std::fmt::Display;

use secbed_moderation_protocol::{Packet, Receipt, Refusal};
use secbed_runtime::complain;
use secbed_runtime::inspect::{self, Fate};

use crate::metrics::METRICS;

/// Shows a signed packet in the console.
pub fn show(fate: Fate, packet: &Packet, verdict: impl Display) {
    let kind = match packet.hops() {
        [] => "Post",
        _ => "Moderated post",
    };
    inspect::packet(fate, kind, |it| {
        let post = packet.post();
        let it = match &post.recipient {
            _ if post.body.is_empty() => it.field("kind", format_args!("{:?}", post.kind)),
            None => it.bytes("text", &post.body),
            Some(to) => (it.field("private, for", &to.id)).bytes("ciphertext", &post.body),
        };
        let moderators = packet.hops().iter().map(|hop| hop.signer().to_string());
        let signers = Vec::from_iter([post.publisher.to_string()].into_iter().chain(moderators));
        (it.size(packet.data().wire().len()))
            .field("signers", signers.join(", "))
            .field("name", packet.data().name())
            .bytes("signature", packet.data().signature())
            .verdict(verdict)
    });
}

/// A moderator's answer to `packet`. `assurance` says what its checks have shown.
pub(crate) fn moderated(packet: &Packet, receipt: &Receipt, assurance: &str) {
    match receipt {
        Receipt::Refused(refusal) => refuse_packet(packet, *refusal),
        Receipt::Packet(signed) => {
            show(Fate::Accepted, packet, assurance);
            show(Fate::Sent, signed, "countersigned");
        }
        Receipt::Held => show(
            Fate::Accepted,
            packet,
            format_args!("{assurance}; held for approval"),
        ),
        _ => show(Fate::Accepted, packet, assurance),
    }
}

pub(crate) fn refuse_packet(packet: &Packet, refusal: Refusal) {
    show(Fate::Dropped, packet, refusal);
    log("Packet", packet.data().name(), refusal);
}

/// What a subscriber makes of a packet of its group.
pub(crate) fn read(packet: &Packet, verdict: Result<&str, Refusal>) {
    match verdict {
        Ok(assurance) => show(Fate::Accepted, packet, assurance),
        // Every packet of a past epoch meets this, until its endorsement has been fetched.
        Err(refusal @ Refusal::ModeratorRevoked) => {
            show(Fate::Dropped, packet, refusal);
            METRICS.count_refusal(refusal);
        }
        Err(refusal) => refuse_packet(packet, refusal),
    }
}

/// Notes the refusal of any other `kind` of packet, which has this name or is about it.
pub(crate) fn refuse(kind: &'static str, name: impl Display, refusal: Refusal) {
    inspect::packet(Fate::Dropped, kind, |it| {
        it.field("name", &name).verdict(refusal)
    });
    log(kind, name, refusal);
}

fn log(kind: &str, name: impl Display, refusal: Refusal) {
    METRICS.count_refusal(refusal);
    // That is how a delegate asks for a group's records. If they never come, `delegate` says so.
    if refusal == Refusal::Incomplete {
        return;
    }
    // The name comes last, since a long one is cut.
    complain(
        refusal.label(),
        format_args!("refused: {refusal}; {}. {kind}: {name}", refusal.remedy()),
    );
}
