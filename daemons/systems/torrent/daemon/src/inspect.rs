//! What the console shows of a peer: its messages, its verdicts on data, and its pieces.

use std::fmt::Display;
use std::net::SocketAddr;

use secbed_runtime::inspect::{self, Fate, Packet};
use secbed_torrent_crypto::{Element, Header};
use secbed_torrent_protocol::Metainfo;
use secbed_torrent_protocol::swarm::{Judgement, Outcome, PieceState, Swarm};
use secbed_torrent_protocol::wire::{Answer, Block, Coded, Handshake, Message};

const MAX_CELLS: usize = 1024;
/// In the order of [`PieceState`].
const LEGEND: [&str; 4] = [
    "missing",
    "arriving",
    "mixed, not yet decoded",
    "in the file",
];

pub fn handshake(peer: SocketAddr, handshake: &Handshake) {
    inspect::packet(Fate::Accepted, "Handshake", |it| {
        it.peer(peer)
            .size(Handshake::SIZE)
            .field("infohash", hex::encode(handshake.infohash))
            .field("peer ID", handshake.peer_id.escape_ascii())
    });
}

pub fn refused(peer: SocketAddr, why: &str) {
    inspect::packet(Fate::Dropped, "Connection", |it| {
        it.peer(peer).field("from", peer).verdict(why)
    });
}

pub fn sent(peer: SocketAddr, message: &Message) {
    show(Fate::Sent, peer, message);
}

/// Data is shown once it has been judged.
pub fn received(peer: SocketAddr, message: &Message) {
    if !matches!(message, Message::Piece(..)) {
        show(Fate::Accepted, peer, message);
    }
}

/// Shows data that is about to leave, with the uploader's `remark`.
pub fn made(outcome: &Outcome, address: impl Fn(u64) -> Option<SocketAddr>, remark: Option<&str>) {
    if let Outcome::Recoded(id, offer, Some(data)) = outcome
        && inspect::is_on()
        && let Some(peer) = address(*id)
    {
        inspect::packet(Fate::Sent, "Chunk", |it| {
            let it = it.peer(peer).size(data.len());
            let it = it.field("for offer", offer).field("data", start(data));
            remark.into_iter().fold(it, Packet::verdict)
        });
    }
}

/// `passed` is what the defence makes of a chunk that it lets through.
pub fn judged(judgement: &Judgement, torrent: &Metainfo, passed: &str) {
    let chunk = |fate, peer: SocketAddr, header: &Header, verdict: &str| {
        inspect::packet(fate, "Chunk", |it| {
            let size = torrent
                .info
                .key
                .as_ref()
                .map(|key| key.layout().data_bytes());
            let it = it.peer(peer).size(size.unwrap_or_default());
            mixture(it, header.generation(), &header.to_bytes()).verdict(verdict)
        });
    };
    let piece = |fate, peer: &Option<SocketAddr>, piece: usize, verdict: &str| {
        inspect::packet(fate, "Piece", |it| {
            let it = peer.iter().fold(it, Packet::peer).field("piece", piece);
            it.size(torrent.piece_size(piece)).verdict(verdict)
        });
    };
    match judgement {
        Judgement::GoodChunk(peer, header) => chunk(Fate::Accepted, *peer, header, passed),
        Judgement::BadChunk(peer, header) => {
            let verdict = "bad signature: what this sender put in the batch is not the mixture that it names, so it is banned";
            chunk(Fate::Dropped, *peer, header, verdict);
        }
        Judgement::UselessChunk(peer, header) => {
            let verdict = "nothing new: it is a mixture of chunks that are already held";
            chunk(Fate::Dropped, *peer, header, verdict);
        }
        Judgement::GoodPiece(peer, number) => {
            piece(Fate::Accepted, peer, *number, "it has the torrent's hash")
        }
        Judgement::BadPiece(peer, number) => piece(
            Fate::Dropped,
            peer,
            *number,
            "wrong hash: it is fetched again",
        ),
        Judgement::Ruined(generation) => inspect::packet(Fate::Dropped, "Generation", |it| {
            it.field("generation", generation).verdict(
                "decoded to garbage: one bad chunk spoils every piece that it is mixed with",
            )
        }),
        Judgement::Metadata(peer, is_good) => metadata(*peer, *is_good),
        Judgement::Banned(_) => {}
    }
}

pub fn metadata(peer: SocketAddr, is_good: bool) {
    let (fate, verdict) = match is_good {
        true => (Fate::Accepted, "it has the magnet link's hash"),
        false => (Fate::Dropped, "wrong hash: its sender is banned"),
    };
    inspect::packet(fate, "Metadata", |it| {
        it.peer(peer).field("from", peer).verdict(verdict)
    });
}

/// In a large torrent a cell stands for several pieces, and shows the one that lags.
pub fn pieces(swarm: &Swarm, remark: Option<&str>) {
    if !inspect::is_on() {
        return;
    }
    let (states, ruined) = (swarm.piece_states(), swarm.ruined());
    let count = |state| states.iter().filter(|&&it| it == state).count();
    let mut caption = format!("{} of {} pieces", count(PieceState::Held), states.len());
    for (number, what) in [
        (count(PieceState::Coded), "chunks not yet decoded"),
        (swarm.bans().count(), "peers banned"),
        (ruined as usize, "generations decoded to garbage"),
    ] {
        caption.extend((number > 0).then(|| format!("; {what}: {number}")));
    }
    caption.extend(remark.map(|remark| format!("; what it sends is {remark}")));
    let cells = states.chunks(states.len().div_ceil(MAX_CELLS).max(1));
    let cells = cells.filter_map(|pieces| Some(*pieces.iter().min()? as u8));
    inspect::strip("The file's pieces", &LEGEND, cells, caption);
}

/// Leaves out the bookkeeping, which would crowd out the rest.
fn show(fate: Fate, peer: SocketAddr, message: &Message) {
    if !inspect::is_on() {
        return;
    }
    let packet = |kind, describe: &dyn Fn(Packet) -> Packet| {
        inspect::packet(fate, kind, |it| {
            let mut bytes = bytes::BytesMut::new();
            message.put(&mut bytes);
            describe(it.peer(peer).size(bytes.len()))
        });
    };
    let plain = |kind, name, value: &dyn Display| packet(kind, &|it| it.field(name, value));
    let block = |kind, Block { piece, offset, .. }: &Block| {
        packet(kind, &|it| it.field("piece", piece).field("offset", offset));
    };
    match message {
        Message::Choke(true) => plain("Choke", "requests", &"refused"),
        Message::Choke(false) => plain("Unchoke", "requests", &"welcome"),
        Message::Have(piece) => plain("Have", "piece", piece),
        Message::Bitfield(bits) => packet("Bitfield", &|it| {
            it.field("pieces", bits.iter().map(|it| it.count_ones()).sum::<u32>())
        }),
        Message::Request(wanted) => block("Request", wanted),
        Message::Piece(given, _) => block("Block", given),
        Message::Coded(
            _,
            Coded::Offer {
                id,
                generation,
                header,
            },
        ) => {
            packet("Offer", &|it| {
                mixture(it, *generation, header).field("offer", id)
            });
        }
        Message::Coded(_, Coded::Answer { id, answer, rank }) => packet("Answer", &|it| {
            let answer = match answer {
                Answer::Accept => "accept: it is new",
                Answer::Decline => "decline: nothing new",
                Answer::Busy => "busy",
            };
            it.field("answer", answer)
                .field("offer", id)
                .field("rank", rank)
        }),
        Message::Coded(_, Coded::Done) => plain("Done", "has", &"every piece"),
        _ => {}
    }
}

/// `header` is as it came, and so may be of any length.
fn mixture(packet: Packet, generation: u32, header: &[u8]) -> Packet {
    let (coefficients, signature) = header.split_at(header.len().saturating_sub(Element::BYTES));
    let coefficients = coefficients.chunks(Element::BYTES);
    let mixed = coefficients.filter(|it| it.iter().any(|&byte| byte != 0));
    let first: Vec<String> = mixed.clone().take(4).map(start).collect();
    let blocks = mixed.count();
    packet
        .field(
            "mixture",
            format_args!("{blocks} blocks of generation {generation}"),
        )
        .field("coefficients", first.join(" "))
        .field("signature", hex::encode(signature))
}

fn start(bytes: &[u8]) -> String {
    hex::encode(&bytes[..bytes.len().min(6)]) + "…"
}
