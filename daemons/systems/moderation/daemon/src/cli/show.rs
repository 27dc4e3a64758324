//! Output for people and for programs. A message takes one line, whatever bytes it holds, so its
//! text can neither pose as a header nor steer the terminal.

use std::io::Write;

use jiff::Timestamp;
use secbed_moderation_protocol::{Id, Kind, Message, Packet, Rating, Standing};
use secbed_ndn::Bytes;
use serde_json::json;

use crate::moderator::{GroupState, Held};

/// Prints a line, and fails without a panic if nobody reads it.
pub fn say(line: String) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout(), "{line}")?)
}

/// `body` is `None` for a private message to someone else.
pub fn message(message: &Message, body: Option<Bytes>) -> String {
    let head = message.head();
    let sequence = head.hops().last().map_or(0, |hop| hop.sequence);
    format!("{sequence} {}", describe(head, body.as_deref()))
}

pub fn held(held: &Held) -> String {
    let head = &held.packets[0];
    let body = head.post().recipient.is_none().then(|| held.body());
    format!(
        "{} {} {}",
        held.id,
        held.group,
        describe(head, body.as_deref())
    )
}

pub fn json(message: &Message, body: Option<Bytes>) -> String {
    let post = message.head().post();
    let hops = message.head().hops().iter().map(|hop| {
        json!({"group": hop.group, "sequence": hop.sequence, "signer": hop.signer(), "accepted": time(hop.accepted), "rating": hop.rating})
    });
    let line = json!({
        "kind": format!("{:?}", post.kind).to_lowercase(),
        "from": post.publisher,
        "to": post.recipient.as_ref().map(|recipient| &recipient.id),
        "published": time(post.published),
        "hops": hops.collect::<Vec<_>>(),
        "text": body.as_deref().and_then(|body| str::from_utf8(body).ok()),
        "hex": body.as_deref().map(hex::encode),
    });
    line.to_string()
}

pub fn group(
    state: &GroupState,
    packets: u64,
    members: &[String],
    ratings: &[(Id, Rating)],
) -> String {
    let allowed: Vec<_> = state
        .rules
        .allowed
        .iter()
        .map(ToString::to_string)
        .collect();
    let standing = match (&state.handed_to, &state.warrant) {
        (Some(delegate), _) => format!(", handed to {delegate}"),
        (_, Some(_)) if state.standing == Standing::Revoked => ", taken back".into(),
        (_, Some(warrant)) => format!(", under a warrant until {}", time(warrant.expires())),
        _ => String::new(),
    };
    let rated = ratings
        .iter()
        .map(|(id, rating)| format!("\n  rated {rating}: {id}"));
    format!(
        "{}: {}, {packets} packets{standing}\n  allowed: {}\n  members: {}{}",
        state.group,
        state.rules.policy,
        allowed.join(" "),
        members.join(" "),
        rated.collect::<Vec<_>>().concat()
    )
}

fn describe(head: &Packet, body: Option<&[u8]>) -> String {
    let post = head.post();
    let mut line = format!("{} {}", time(post.published), post.publisher);
    for hop in head.hops() {
        line += &format!(" via {}", hop.signer());
        if hop.warrant.is_some() {
            line += &format!(" for {}", hop.group.moderator());
        }
        if let Some(rating) = hop.rating {
            line += &format!(" (rating {rating})");
        }
    }
    if let Some(recipient) = &post.recipient {
        line += &format!(" to {}", recipient.id);
    }
    match (post.kind, body) {
        (Kind::Join, _) => line + " joins",
        (Kind::Leave, _) => line + " leaves",
        (_, None) => line + " (private)",
        (_, Some(body)) => format!("{line}: \"{}\"", escape(body)),
    }
}

fn escape(body: &[u8]) -> String {
    let chunks = body.utf8_chunks().map(|chunk| {
        let text = chunk.valid().escape_debug().to_string().replace("\\'", "'");
        format!("{text}{}", chunk.invalid().escape_ascii())
    });
    chunks.collect()
}

fn time(milliseconds: u64) -> String {
    let time = Timestamp::from_second((milliseconds / 1000) as i64);
    time.map_or_else(|_| "never".into(), |time| time.to_string())
}
