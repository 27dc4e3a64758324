//! What the console shows of a node: some of its packets, one message as each party sees it, and
//! strips of cells. They travel as samples, and only if the daemon was started with `--inspect`.
//!
//! Never pass a secret key. A deployable daemon passes only what is on its own wires and its
//! verdicts; [`message`] is for labs.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::json;

use crate::text::printable;
use crate::{Samples, lock};

/// Each kind of packet and fate may be shown this often in a [`PERIOD`], so a flood hides no other.
const MAX_PACKETS: u32 = 3;
const MAX_MESSAGES: u32 = 20;
const PERIOD: Duration = Duration::from_secs(1);
// In characters. With these, a sample stays within one atomic write whatever it quotes.
const MAX_FIELDS: usize = 6;
const MAX_FIELD_LEN: usize = 96;
const MAX_TEXT_LEN: usize = 240;
const MAX_CELLS: usize = 1024;
const MAX_BYTES_SHOWN: usize = 48;

/// When it began, and how many were shown in it.
type Period = (Instant, u32);

static SAMPLES: OnceLock<Samples> = OnceLock::new();
static SHOWN: Mutex<BTreeMap<(u8, &str), Period>> = Mutex::new(BTreeMap::new());
static STRIPS: Mutex<BTreeMap<&str, serde_json::Value>> = Mutex::new(BTreeMap::new());

pub(crate) fn start(samples: &Samples) {
    SAMPLES.get_or_init(|| samples.clone());
}

/// The static keeps the samples' buffer from ever being dropped, which is what would write it out.
pub(crate) fn flush() {
    SAMPLES.get().map(Samples::flush);
}

/// Whether anyone is looking.
#[inline]
pub fn is_on() -> bool {
    SAMPLES.get().is_some()
}

/// What became of a packet at this node.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// It left.
    Sent,
    /// It came, and passed whatever checks this node makes.
    Accepted,
    /// It came, and was refused.
    Dropped,
}

/// A decoded packet.
#[derive(Default, Serialize)]
pub struct Packet {
    peer: Option<String>,
    size: Option<usize>,
    fields: Vec<(&'static str, String)>,
    verdict: Option<String>,
}

impl Packet {
    /// The other end, as a text that has its IP address or host name in it.
    pub fn peer(mut self, peer: impl Display) -> Self {
        self.peer = Some(printable(&peer.to_string(), MAX_FIELD_LEN));
        self
    }

    /// Its length on the wire, in bytes.
    pub fn size(mut self, size: usize) -> Self {
        self.size = Some(size);
        self
    }

    /// One of up to six fields. The first is the headline.
    pub fn field(mut self, name: &'static str, value: impl Display) -> Self {
        if self.fields.len() < MAX_FIELDS {
            let value = printable(&value.to_string(), MAX_FIELD_LEN);
            self.fields.push((name, value));
        }
        self
    }

    /// A field that is shown as text if it is one, and else in hexadecimal.
    pub fn bytes(self, name: &'static str, bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) if !text.trim_end().contains(char::is_control) => self.field(name, text),
            _ => self.field(name, hex::encode(&bytes[..bytes.len().min(MAX_FIELD_LEN)])),
        }
    }

    /// What the check of its signature found, or why it was dropped.
    pub fn verdict(mut self, verdict: impl Display) -> Self {
        self.verdict = Some(printable(&verdict.to_string(), MAX_TEXT_LEN));
        self
    }
}

/// Shows a packet. `describe` is called for only a few of each `kind` and `fate` a second.
#[inline]
pub fn packet(fate: Fate, kind: &'static str, describe: impl FnOnce(Packet) -> Packet) {
    if is_on() && has_room((fate as u8, kind), MAX_PACKETS) {
        let mut detail = json!(describe(Packet::default()));
        (detail["fate"], detail["kind"]) = (json!(fate), json!(kind));
        write("inspect/packet", detail);
    }
}

/// Who sees a message.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Party {
    /// Who wrote it.
    Sender,
    /// Who took it from the wire or from a store, with whatever keys it has stolen.
    Eavesdropper,
    /// Whom it is for.
    Receiver,
}

/// What a party makes of a message.
pub enum Sight<'a> {
    /// It can read this.
    Plain(&'a [u8]),
    /// It has only these bytes.
    Sealed(&'a [u8]),
}

/// Shows a message as one party sees it, with a `note` on how or why. All three give the same `id`.
pub fn message(id: impl Display, party: Party, sight: Sight, note: impl Display) {
    if !is_on() || !has_room((u8::MAX - party as u8, ""), MAX_MESSAGES) {
        return;
    }
    let (readable, bytes, text) = match sight {
        Sight::Plain(bytes) => {
            let start = &bytes[..bytes.len().min(4 * MAX_TEXT_LEN + 4)];
            (
                true,
                bytes,
                printable(&String::from_utf8_lossy(start), MAX_TEXT_LEN),
            )
        }
        Sight::Sealed(bytes) => (
            false,
            bytes,
            hex::encode(&bytes[..bytes.len().min(MAX_BYTES_SHOWN)]),
        ),
    };
    let id = printable(&id.to_string(), MAX_FIELD_LEN);
    let note = printable(&note.to_string(), MAX_TEXT_LEN);
    let detail = json!({
        "id": id, "party": party, "readable": readable, "text": text, "size": bytes.len(), "note": note,
    });
    write("inspect/message", detail);
    // The text must not wait in this process, and a command has no timer that would flush it.
    flush();
}

/// Shows up to 1,024 cells, such as a key's intervals or a file's pieces, if they have changed.
///
/// Each cell is an index into `legend`, which has up to ten states, from the emptiest to the
/// fullest. Call it from a timer, about once a second.
pub fn strip(
    title: &'static str,
    legend: &[&'static str],
    cells: impl IntoIterator<Item = u8>,
    caption: impl Display,
) {
    if !is_on() {
        return;
    }
    let cells = cells.into_iter().take(MAX_CELLS);
    let cells: String = cells.map(|it| char::from(b'0' + it.min(9))).collect();
    let caption = printable(&caption.to_string(), MAX_TEXT_LEN);
    let detail = json!({"title": title, "legend": legend, "cells": cells, "caption": caption});
    if lock(&STRIPS).insert(title, detail.clone()).as_ref() != Some(&detail) {
        write("inspect/strip", detail);
    }
}

fn has_room(class: (u8, &'static str), most: u32) -> bool {
    let (now, mut shown) = (Instant::now(), lock(&SHOWN));
    let (since, count) = shown.entry(class).or_insert((now, 0));
    if now - *since >= PERIOD {
        (*since, *count) = (now, 0);
    }
    *count = count.saturating_add(1);
    *count <= most
}

fn write(series: &'static str, detail: serde_json::Value) {
    if let Some(samples) = SAMPLES.get() {
        samples.detail(series, detail);
    }
}

#[cfg(test)]
mod tests {
    use super::{Fate, packet, start};
    use crate::{Sample, Samples};

    #[test]
    fn a_flood_is_sampled_hides_no_other_packet_and_fits_the_pipe() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let samples = Samples::open(file.path()).unwrap();
        start(&samples);
        let long = "\u{10000}".repeat(10_000);
        for _ in 0..100 {
            packet(Fate::Dropped, "Data", |it| {
                (0..20).fold(it.peer(&long).verdict(&long), |it, _| {
                    it.field("name", &long)
                })
            });
        }
        packet(Fate::Accepted, "Data", |it| it.field("name", "/a\n"));
        samples.flush();

        let text = std::fs::read_to_string(file.path()).unwrap();
        assert!(text.lines().count() < 20);
        assert!(text.lines().all(|line| line.len() < nix::libc::PIPE_BUF));
        let last: Sample = serde_json::from_str(text.lines().last().unwrap()).unwrap();
        assert_eq!(last.detail.unwrap()["fields"][0][1], "/a ");
    }
}
