//! A private message as the console shows it. All who get it know its group and its number there.

use secbed_moderation_protocol::{Group, Id, Message};
use secbed_runtime::inspect::{self, Party, Sight};

pub fn sent(group: &Group, sequence: u64, body: &[u8], to: &Id) {
    let note = format_args!("It encrypted this with nothing but the name {to}");
    inspect::message(id(group, sequence), Party::Sender, Sight::Plain(body), note);
}

/// What `reader`, whose keys gave `body` or nothing, makes of a group's message.
pub fn read(group: &Group, message: &Message, reader: &Id, body: Option<&[u8]>) {
    let head = message.head();
    let (Some(to), Ok(hop), true) = (
        &head.post().recipient,
        head.hop_into(group),
        inspect::is_on(),
    ) else {
        return;
    };
    let party = match to.id == *reader {
        true => Party::Receiver,
        false => Party::Eavesdropper,
    };
    let sealed = message.body();
    let (sight, note) = match body {
        Some(body) => (
            Sight::Plain(body),
            format!("It has the key for the name {}, which opens it", to.id),
        ),
        None => (
            Sight::Sealed(&sealed),
            format!("It reads the group, and has no key for the name {}", to.id),
        ),
    };
    inspect::message(id(group, hop.sequence), party, sight, note);
}

fn id(group: &Group, sequence: u64) -> String {
    format!("{group}/{sequence}")
}
