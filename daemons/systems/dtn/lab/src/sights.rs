//! A message as the console shows it: to its sender, to the thief and to its receiver. Each of them
//! has the bundle's ID, which covers its header and its security block.

use secbed_dtn_protocol::{Bundle, Digest};
use secbed_moderation_protocol::Parcel;
use secbed_runtime::inspect::{self, Party, Sight};

/// What an application sent or received.
pub fn at_an_end(party: Party, id: &Digest, payload: &[u8]) {
    let note = match party {
        Party::Sender => "It gave this to its DTN node",
        _ => "Its DTN node delivered this",
    };
    plain(party, id, payload, note);
}

/// What a recording has of a bundle, before any key is stolen.
pub fn recorded(bundle: &Bundle) {
    match bundle.security_block() {
        _ if bundle.fragment().is_some() => {}
        Some(_) => sealed(bundle, "It copied the bundle, and has no key for it"),
        None => read(
            bundle,
            bundle.payload(),
            "It copied the bundle, which is not encrypted",
        ),
    }
}

pub fn sealed(bundle: &Bundle, note: &str) {
    let (id, sight) = (
        hex::encode(bundle.message_id()),
        Sight::Sealed(bundle.payload()),
    );
    inspect::message(id, Party::Eavesdropper, sight, note);
}

pub fn read(bundle: &Bundle, payload: &[u8], note: &str) {
    plain(Party::Eavesdropper, &bundle.message_id(), payload, note);
}

fn plain(party: Party, id: &Digest, payload: &[u8], note: &str) {
    if inspect::is_on()
        && let Some(words) = words(payload)
    {
        inspect::message(hex::encode(id), party, Sight::Plain(&words), note);
    }
}

/// What a person wrote: the posts that NDN over DTN carries, or the text before any padding.
fn words(payload: &[u8]) -> Option<Vec<u8>> {
    let Ok(Parcel::Packets(packets)) = Parcel::decode(&payload.to_vec().into()) else {
        let text = payload.split(|byte| *byte == 0).next()?;
        let is_text = |text: &str| !text.is_empty() && !text.starts_with(char::is_control);
        return str::from_utf8(text)
            .is_ok_and(is_text)
            .then(|| text.to_vec());
    };
    let lines = packets.iter().map(|packet| {
        let post = packet.post();
        [post.publisher.to_string().as_bytes(), b": ", &post.body].concat()
    });
    Some(Vec::from_iter(lines).join(&b"; "[..]))
}
