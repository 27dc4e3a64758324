use bytes::{Bytes, BytesMut};
use proptest::collection::vec;
use proptest::prelude::{ProptestConfig, any, proptest};
use proptest::test_runner::RngSeed;

use super::{Answer, Block, CODED_ID, Coded, Extensions, METADATA_ID, Message, Metadata};

#[test]
fn messages_survive_any_split_of_the_stream() {
    let block = Block {
        piece: 1,
        offset: 2,
        length: 3,
    };
    let data = Bytes::from_static(b"abc");
    let coded = [
        Coded::Ranks(vec![(1, 2), (3, 4)]),
        Coded::Offer {
            id: 1,
            generation: 2,
            header: data.clone(),
        },
        Coded::Answer {
            id: 1,
            answer: Answer::Busy,
            rank: 2,
        },
        Coded::Fragment {
            id: 1,
            data: data.clone(),
        },
        Coded::Withdraw(1),
        Coded::Retry {
            generation: 1,
            rank: 2,
        },
        Coded::Done,
    ];
    let mut sent = vec![
        Message::KeepAlive,
        Message::Choke(false),
        Message::Interested(true),
        Message::Have(7),
        Message::Bitfield(data.clone()),
        Message::Request(block),
        Message::Metadata(METADATA_ID, Metadata::Request(1)),
        Message::Metadata(
            METADATA_ID,
            Metadata::Data {
                piece: 1,
                total: 2,
                data: data.clone(),
            },
        ),
        Message::Metadata(METADATA_ID, Metadata::Reject(1)),
        Message::Piece(block, data),
        Message::Cancel(block),
        Message::Extensions(Extensions {
            coded: Some(9),
            requests: Some(250),
            metadata: Some(METADATA_ID),
            metadata_size: Some(9),
        }),
    ];
    sent.extend(coded.map(|message| Message::Coded(CODED_ID, message)));
    let mut stream = BytesMut::new();
    sent.iter().for_each(|message| message.put(&mut stream));
    let (mut buffer, mut received) = (BytesMut::new(), Vec::new());
    for byte in stream {
        buffer.extend([byte]);
        received.extend(Message::take(&mut buffer).unwrap());
    }
    assert_eq!(received, sent);
}

#[test]
fn a_reader_never_waits_past_the_end_of_a_message() {
    for message in [Message::KeepAlive, Message::Have(7)] {
        let mut bytes = BytesMut::new();
        message.put(&mut bytes);
        for cut in 0..bytes.len() {
            let end = if cut < 4 { 4 } else { bytes.len() };
            assert_eq!(Message::missing(&bytes[..cut]), end - cut);
        }
        assert_eq!(Message::missing(&bytes), 0);
    }
}

#[test]
fn an_absurd_length_is_refused_before_its_bytes_come() {
    assert!(Message::take(&mut BytesMut::from(&[0xff; 4][..])).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn any_body_is_refused_ignored_or_written_back_the_same(coded: bool, kind in 0..10_u8, rest in vec(any::<u8>(), 0..14)) {
        let body = [if coded { &[20, CODED_ID][..] } else { &[] }, &[kind], &rest].concat();
        let frame = [&(body.len() as u32).to_be_bytes()[..], &body].concat();
        if let Ok(Some(message)) = Message::take(&mut BytesMut::from(&frame[..])) && message != Message::KeepAlive {
            let mut again = BytesMut::new();
            message.put(&mut again);
            assert_eq!(again, frame);
        }
    }
}
