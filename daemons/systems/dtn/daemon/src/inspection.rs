//! What the console shows of a node: its bundles, and the shape of its key. No plaintext passes here.

use secbed_dtn_agent::Agent;
use secbed_dtn_agent::keys::Window;
use secbed_dtn_protocol::endpoint::node_of;
use secbed_dtn_protocol::security::Sealed;
use secbed_dtn_protocol::{Bundle, NodeId, Refusal};
use secbed_runtime::inspect::{self, Fate};

const INTERVALS: &str = "The key's intervals";
const STATES: [&str; 5] = ["erased", "future", "open", "punctured", "current"];
/// How many erased intervals are shown, and how many future ones.
const MARGIN: u64 = 8;
const MAX_CELLS: usize = 1024;

/// A bundle that came with this `verdict`, or that left if there is none.
pub fn show_bundle(
    agent: &Agent,
    peer: &NodeId,
    bundle: &Bundle,
    verdict: Option<Result<(), Refusal>>,
) {
    let fate = match verdict {
        None => Fate::Sent,
        Some(Ok(())) => Fate::Accepted,
        Some(Err(_)) => Fate::Dropped,
    };
    inspect::packet(fate, "Bundle", |it| {
        let (header, length) = (bundle.header(), bundle.payload().len());
        let it = (it.peer(peer).size(bundle.bytes().len()))
            .field("to", &header.destination)
            .field("from", &header.source)
            .field("id", hex::encode(bundle.message_id()));
        let it = match (bundle.fragment(), Sealed::of(bundle).ok().flatten()) {
            (Some((offset, total)), _) => {
                it.field("fragment", format!("{length} bytes at {offset} of {total}"))
            }
            (None, Some(sealed)) => {
                let key = (sealed.interval()).map_or("an RSA key".into(), |interval| {
                    format!("interval {interval} of a puncturable key")
                });
                (it.field("sealed for", key)).bytes("ciphertext", bundle.payload())
            }
            (None, None) => it.field("payload", format!("{length} bytes, not encrypted")),
        };
        match verdict {
            None => it,
            Some(Ok(())) => it.verdict(acceptance(agent, bundle)),
            Some(Err(refusal)) => it.verdict(refusal),
        }
    });
}

fn acceptance(agent: &Agent, bundle: &Bundle) -> String {
    let signature = match agent.is_signed(bundle) {
        _ if bundle.fragment().is_some() => "a fragment's signature is checked with the whole",
        _ if bundle.security_block().is_none() => "it has no signature",
        Some(true) => "its source's signature verifies",
        Some(false) => "its source's signature does not verify",
        None => "its source's key is not known here, so its signature is not checked",
    };
    match node_of(&bundle.header().destination).is_some_and(|it| it == agent.keys().node) {
        true => format!("for this node; {signature}"),
        false => format!("held for another node; {signature}"),
    }
}

pub fn show_key(agent: &mut Agent) {
    match agent.key_window() {
        Some(window) => show_window(agent, window),
        None if agent.keys().decrypts() => {
            let caption =
                "An RSA key has no intervals and no punctures. It opens every bundle, for ever";
            inspect::strip(INTERVALS, &STATES, [2], caption);
        }
        None => {}
    }
}

fn show_window(
    agent: &Agent,
    Window {
        oldest,
        current,
        interval,
        ..
    }: Window,
) {
    let open = agent.keys().punctures();
    let end = current + 1 + MARGIN;
    let first = (oldest.saturating_sub(MARGIN)).max(end.saturating_sub(MAX_CELLS as u64));
    let state = |number| match open.get(&number) {
        _ if number < oldest => 0,
        _ if number == current => 4,
        None => 1,
        Some(0) => 2,
        Some(_) => 3,
    };
    let caption = format!(
        "Intervals {first} to {}, of {} s each. It is now in interval {current}, and has erased {oldest}",
        end - 1,
        interval.as_secs_f64()
    );
    inspect::strip(INTERVALS, &STATES, (first..end).map(state), caption);

    let latest = open.iter().rfind(|(_, punctures)| **punctures > 0);
    let (number, punctures) = latest.unwrap_or((&current, &0));
    let buckets = agent.keys().bucket_punctures(*number);
    let cells = (buckets.chunks(buckets.len().div_ceil(MAX_CELLS)))
        .map(|cell| cell.iter().sum::<usize>().min(3) as u8);
    inspect::strip(
        "The key's punctures",
        &["whole", "1 puncture", "2", "3 or more"],
        cells,
        format_args!(
            "The buckets of interval {number}. Bundles that it has opened, and can never open again: {punctures}"
        ),
    );
}
