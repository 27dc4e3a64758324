//! One request as the near gateway, a hostile router and the far gateway see it, for the console.
//!
//! Its id is a hash of the name that it has on the public network, which all three have before them.

use secbed_ccvpn_crypto::request_kind;
use secbed_ccvpn_protocol::{Detail, Format, View};
use secbed_runtime::inspect::{self, Party, Sight};
use sha2::{Digest, Sha256};

use crate::node::is_for_gateway;

/// The observer of a gateway that has its tunnel.
pub fn at_gateway(format: Format, detail: Detail<'_>) {
    let (party, outer_name, interest, note) = match detail {
        Detail::Wrapped(name, it) => (
            Party::Sender,
            name,
            it,
            "It encrypts this Interest for the far gateway",
        ),
        Detail::Unwrapped(name, it) => (
            Party::Receiver,
            name,
            it,
            "It has authenticated and decrypted the Interest",
        ),
        _ => return,
    };
    if let Some(interest) = format.parse(interest) {
        show_name(format, outer_name, party, interest.name, note);
    }
}

/// For an Interest that a gateway without its tunnel passes on.
pub fn in_the_clear(format: Format, party: Party, interest: &View<'_>) {
    let note = match party {
        Party::Sender => "With no tunnel, it sends the Interest as it is",
        _ => "It came in the clear, and nothing proves who sent it",
    };
    if !is_for_gateway(format, interest.name) {
        show_name(format, interest.name, party, interest.name, note);
    }
}

/// For an Interest that the hostile router has taken from the wire. It knows nothing else.
pub fn captured(format: Format, interest: &View<'_>) {
    if !inspect::is_on() {
        return;
    }
    let party = Party::Eavesdropper;
    if !is_for_gateway(format, interest.name) {
        show_name(
            format,
            interest.name,
            party,
            interest.name,
            "The name is in the clear",
        );
    } else if let [request_kind::SESSION | request_kind::SEALED, ..] = interest.payload {
        let (name, size) = (format.display(interest.name), interest.payload.len());
        let note = format_args!("It reads only the outer name {name}, and {size} encrypted bytes");
        inspect::message(
            id(interest.name),
            party,
            Sight::Sealed(interest.payload),
            note,
        );
    }
}

fn show_name(format: Format, public_name: &[u8], party: Party, name: &[u8], note: &str) {
    if inspect::is_on() {
        let text = format.display(name).to_string();
        inspect::message(id(public_name), party, Sight::Plain(text.as_bytes()), note);
    }
}

fn id(public_name: &[u8]) -> String {
    format!("Interest {:.12x}", Sha256::digest(public_name))
}
