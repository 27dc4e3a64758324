//! One peer's messages, given to a seed and to downloaders that also trade with each other.

use std::time::Duration;

use bytes::BytesMut;
use secbed_torrent_crypto::{Element, Header};
use secbed_torrent_lab::simulation::{Kind, Net, PIECE, PIECES};
use secbed_torrent_protocol::wire::{
    Answer, Block, CODED_ID, Coded, Extensions, METADATA_ID, Message, Metadata,
};

use crate::Seeds;

const GENERATION: usize = 2;
/// What [`conversation`] offers as a torrent's metadata.
const METADATA: &[u8] = b"d1:a2:bce";
const STRANGER: usize = 9;
/// An undefended peer takes chunks that nobody signed, and so decodes whatever it is sent.
const KINDS: [Kind; 3] = [Kind::Secure, Kind::Undefended, Kind::Plain];

pub fn seeds() -> Seeds {
    let setups = 0..2 * KINDS.len() as u8;
    (setups.map(|setup| [vec![setup], conversation()].concat())).collect()
}

/// Every kind of message, in an order that makes sense.
pub fn conversation() -> Vec<u8> {
    let block = |piece| Block {
        piece,
        offset: 0,
        length: PIECE as u32,
    };
    let coded = |message| Message::Coded(CODED_ID, message);
    let chunk = |id: u32| {
        let mut header = vec![0; Header::size(GENERATION)];
        header[id as usize * Element::BYTES] = 1;
        let data = vec![1; PIECE.div_ceil(Element::PAYLOAD) * Element::BYTES].into();
        let (generation, header) = (9, header.into());
        let offer = Coded::Offer {
            id,
            generation,
            header,
        };
        [offer, Coded::Fragment { id, data }].map(coded)
    };
    let opening = [
        Message::Extensions(Extensions {
            coded: Some(CODED_ID),
            requests: Some(9),
            metadata: Some(METADATA_ID),
            metadata_size: Some(9),
        }),
        Message::Bitfield(vec![0, 0, 0x30].into()),
        Message::Choke(false),
        Message::Interested(true),
        coded(Coded::Ranks(vec![(0, 1)])),
        coded(Coded::Answer {
            id: 0,
            answer: Answer::Accept,
            rank: 2,
        }),
        Message::Metadata(METADATA_ID, Metadata::Request(0)),
        Message::Metadata(
            METADATA_ID,
            Metadata::Data {
                piece: 0,
                total: 9,
                data: METADATA.into(),
            },
        ),
        Message::Metadata(METADATA_ID, Metadata::Reject(0)),
        Message::Request(block(0)),
        Message::Cancel(block(0)),
    ];
    let closing = [
        Message::Piece(block(19), vec![1; PIECE].into()),
        Message::Have(17),
        coded(Coded::Withdraw(1)),
        coded(Coded::Retry {
            generation: 1,
            rank: 0,
        }),
        Message::KeepAlive,
        coded(Coded::Done),
    ];
    let mut stream = BytesMut::new();
    for message in opening
        .iter()
        .chain(&chunk(0))
        .chain(&chunk(1))
        .chain(&closing)
    {
        message.put(&mut stream);
    }
    stream.into()
}

pub fn run(input: &[u8]) {
    let Some((&setup, stream)) = input.split_first() else {
        return;
    };
    let (mut net, mut stream) = (Net::new(GENERATION), BytesMut::from(stream));
    let kind = KINDS[usize::from(setup / 2) % KINDS.len()];
    let target = net.add(kind, 0..if setup % 2 == 0 { PIECES - 4 } else { PIECES });
    let neighbour = net.add(kind, 2..PIECES - 3);
    net.connect(target, neighbour);
    net.attach(target, STRANGER);
    while let Ok(Some(message)) = Message::take(&mut stream) {
        // A keepalive lets a second pass, so that timeouts are in reach.
        let pause = if message == Message::KeepAlive {
            1000
        } else {
            10
        };
        net.tell(target, STRANGER, message);
        net.run(Duration::from_millis(pause));
    }
    assert!(!net.nodes[target].swarm.is_complete() || net.has_file(target));
}
