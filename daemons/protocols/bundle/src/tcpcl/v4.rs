//! RFC 9174, sections 4 to 6.

use super::{Hello, Message, Place, Reason, node_id};
use crate::wire::{Fault, Reader};

const XFER_SEGMENT: u8 = 1;
const XFER_ACK: u8 = 2;
const XFER_REFUSE: u8 = 3;
const KEEPALIVE: u8 = 4;
const SESS_TERM: u8 = 5;
const MSG_REJECT: u8 = 6;
const SESS_INIT: u8 = 7;

const REPLY: u8 = 1;
const CRITICAL: u8 = 1;
const TRANSFER_LENGTH: u64 = 1;
const NO_EXTENSIONS: [u8; 4] = [0; 4];
const MAX_EXTENSIONS_LEN: usize = 4096;

pub(super) fn encode(message: &Message) -> Vec<u8> {
    match message {
        Message::Hello(hello) => [
            &[SESS_INIT][..],
            &hello.keepalive.to_be_bytes(),
            &hello.segment_limit.to_be_bytes(),
            &hello.transfer_limit.to_be_bytes(),
            &(hello.node.len() as u16).to_be_bytes(),
            hello.node.as_bytes(),
            &NO_EXTENSIONS,
        ]
        .concat(),
        Message::Segment(place, data) => [
            &[XFER_SEGMENT, place.flags()][..],
            &place.transfer.to_be_bytes(),
            if place.start { &NO_EXTENSIONS } else { &[] },
            &(data.len() as u64).to_be_bytes(),
            data,
        ]
        .concat(),
        Message::Ack(place, length) => [
            &[XFER_ACK, place.flags()][..],
            &place.transfer.to_be_bytes(),
            &length.to_be_bytes(),
        ]
        .concat(),
        Message::Refuse(transfer, reason) => {
            [&[XFER_REFUSE, *reason as u8][..], &transfer.to_be_bytes()].concat()
        }
        Message::Keepalive => vec![KEEPALIVE],
        Message::Shutdown { reply } => vec![SESS_TERM, REPLY * u8::from(*reply), 0],
        Message::Notice => Vec::new(),
    }
}

pub(super) fn decode(reader: &mut Reader, limit: usize) -> Result<Message, Fault> {
    Ok(match reader.byte()? {
        XFER_SEGMENT => {
            let place = place(reader)?;
            if place.start {
                skip_extensions(reader, Some(TRANSFER_LENGTH))?;
            }
            let length = reader.number(8)?;
            Message::Segment(place, reader.take_at_most(length, limit)?.to_vec())
        }
        XFER_ACK => Message::Ack(place(reader)?, reader.number(8)?),
        XFER_REFUSE => {
            let reason = Reason::from_code(reader.byte()?);
            Message::Refuse(reader.number(8)?, reason)
        }
        KEEPALIVE => Message::Keepalive,
        SESS_TERM => Message::Shutdown {
            reply: reader.take(2)?[0] & REPLY != 0,
        },
        MSG_REJECT => reader.take(2).map(|_| Message::Notice)?,
        SESS_INIT => {
            let keepalive = reader.number(2)? as u16;
            let (segment_limit, transfer_limit) = (reader.number(8)?, reader.number(8)?);
            let length = reader.number(2)?;
            let node = node_id(reader, length)?;
            skip_extensions(reader, None)?;
            Message::Hello(Hello {
                node,
                keepalive,
                segment_limit,
                transfer_limit,
                acknowledges: true,
                refuses: true,
            })
        }
        _ => return Err(Fault::Invalid("unknown message type")),
    })
}

fn place(reader: &mut Reader) -> Result<Place, Fault> {
    let flags = reader.byte()?;
    Ok(Place::from_flags(reader.number(8)?, flags))
}

fn skip_extensions(reader: &mut Reader, known: Option<u64>) -> Result<(), Fault> {
    let length = reader.number(4)?;
    let mut items = Reader(reader.take_at_most(length, MAX_EXTENSIONS_LEN)?);
    while !items.0.is_empty() {
        let mut item = || -> Result<_, Fault> {
            let (flags, kind, length) = (items.byte()?, items.number(2)?, items.number(2)?);
            items.take(length).map(|_| (flags, kind))
        };
        let (flags, kind) = item().map_err(|_| Fault::Invalid("an extension is cut short"))?;
        if flags & CRITICAL != 0 && Some(kind) != known {
            return Err(Fault::Invalid("a critical extension is unknown"));
        }
    }
    Ok(())
}
