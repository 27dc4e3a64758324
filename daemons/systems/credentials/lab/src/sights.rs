//! A showing as the console shows it: to its holder, to those who pool their transcripts, and to
//! its verifier. Each of them has its nonce.

use secbed_credentials::verifier::in_words;
use secbed_credentials_crypto::Attributes;
use secbed_credentials_protocol::{Accepted, Refusal, Showing};
use secbed_runtime::inspect::{self, Party, Sight};

pub fn at_the_holder(showing: &Showing, held: &Attributes) {
    let disclosed = in_words(&showing.presentation.disclosed);
    let note = format!("Its credential has these. It discloses {disclosed}");
    plain(showing, Party::Sender, held, &note);
}

pub fn at_the_verifier(showing: &Showing, verdict: &Result<Accepted, Refusal>, assurance: &str) {
    if inspect::is_on() {
        let note = match verdict {
            Ok(_) => format!("Accepted: {assurance}"),
            Err(refusal) => format!("Refused: {}", refusal.error),
        };
        plain(
            showing,
            Party::Receiver,
            &showing.presentation.disclosed,
            &note,
        );
    }
}

/// `repeats` is whether its proof has bytes in common with some other showings and not with all.
pub fn in_the_pool(showing: &Showing, repeats: bool) {
    let note = match repeats {
        true => {
            "A verifier handed it over. Its proof repeats bytes of another showing, so both are one holder's"
        }
        false => "A verifier handed it over. Nothing in its proof ties it to another showing",
    };
    plain(
        showing,
        Party::Eavesdropper,
        &showing.presentation.disclosed,
        note,
    );
}

fn plain(showing: &Showing, party: Party, attributes: &Attributes, note: &str) {
    let words = in_words(attributes);
    inspect::message(
        hex::encode(&*showing.nonce),
        party,
        Sight::Plain(words.as_bytes()),
        note,
    );
}
