//! What the public network sees of a file's fetch.
#![allow(clippy::unwrap_used)]

mod net;

use std::collections::VecDeque;

use secbed_ccvpn_crypto::Padding;
use secbed_ccvpn_protocol::{ContentFields, Event, FaceId, Format, TunnelSettings};

use crate::net::{CONSUMER, FORMATS, Net, PRODUCER};

const CHUNK: usize = 3000;

/// The time and size of each packet between the gateways.
type Trace = Vec<(u64, usize)>;

fn chunk_name(format: Format, number: usize) -> Vec<u8> {
    let mut name = format.name("/secret/file").unwrap();
    format.put_chunk(&mut name, number as u64);
    name
}

fn ask(net: &mut Net, number: usize) -> Vec<(FaceId, Vec<u8>)> {
    let mut interest = Vec::new();
    (net.format).put_interest(&mut interest, &chunk_name(net.format, number), 4000, None);
    net.inject(CONSUMER, &interest)
}

fn serve(net: &mut Net, interest: &[u8], size: usize) -> Vec<(FaceId, Vec<u8>)> {
    let (name, chunks) = (
        net.format.parse(interest).unwrap().name,
        size.div_ceil(CHUNK),
    );
    let is_last = name == chunk_name(net.format, chunks - 1);
    let length = if is_last {
        size - (chunks - 1) * CHUNK
    } else {
        CHUNK
    };
    let (mut content, fields) = (
        Vec::new(),
        ContentFields {
            name,
            end_chunk: Some(chunks as u64 - 1),
            ..Default::default()
        },
    );
    (net.format).put_content(&mut content, fields, |out| {
        out.resize(out.len() + length, 0)
    });
    net.inject(PRODUCER, &content)
}

/// Fetches as `get` does, with a window of 16. The consumer and the producer each take a millisecond.
fn fetch(net: &mut Net, size: usize) -> Trace {
    let (chunks, start, mut trace) = (size.div_ceil(CHUNK), net.now, Trace::new());
    net.public.clear();
    let mut arrived = VecDeque::from(ask(net, 0));
    let (mut asked, mut got) = (1, 0);
    while !arrived.is_empty() || net.near.is_holding() || net.far.is_holding() {
        trace.extend(net.public.drain(..).map(|it| (net.now - start, it.len())));
        let earlier = std::mem::replace(&mut arrived, net.wait(1).into());
        for (face, packet) in earlier {
            if face == PRODUCER {
                arrived.extend(serve(net, &packet, size));
                continue;
            }
            got += 1;
            while asked < chunks.min(got + 16) {
                arrived.extend(ask(net, asked));
                asked += 1;
            }
        }
    }
    trace.extend(net.public.drain(..).map(|it| (net.now - start, it.len())));
    assert_eq!((got, net.near.pending(), net.far.pending()), (chunks, 0, 0));
    trace
}

/// Its tunnel is up, and has carried a file.
fn used(format: Format, mode: &str, padding: Padding, cover: bool) -> Net {
    let mut net = Net::new(format, mode, padding, 100);
    let tunnel = TunnelSettings {
        cover,
        ..net.tunnel.clone()
    };
    (net.near).reconfigure(vec![tunnel], None, net.now, &mut net.wires);
    fetch(&mut net, 2 * CHUNK);
    net
}

#[test]
fn files_of_one_class_leave_the_same_sizes_at_the_same_times_but_only_with_cover() {
    let classes = [
        [1, CHUNK + 1, 9 * CHUNK],
        [9 * CHUNK + 1, 12 * CHUNK, 17 * CHUNK],
        [33 * CHUNK + 1, 50 * CHUNK, 65 * CHUNK],
    ];
    for (format, mode, padding, cover) in [
        (Format::Ccnx, "handshake", Padding::Buckets, true),
        (Format::Ndn, "shared", Padding::Fixed(3200), true),
        (Format::Ccnx, "public-key", Padding::Buckets, true),
        (Format::Ccnx, "shared", Padding::Buckets, false),
    ] {
        let mut net = used(format, mode, padding, cover);
        for (sizes, exchanges) in classes.into_iter().zip([9, 17, 65]) {
            let [a, b, c] = sizes.map(|size| fetch(&mut net, size));
            assert_eq!((a == b, b == c), (cover, cover), "{mode} {sizes:?}");
            assert_eq!(c.len(), 2 * exchanges);
        }
    }
}

#[test]
fn cover_is_as_long_as_an_interest_that_is_longer_than_the_first() {
    let mut net = used(Format::Ccnx, "shared", Padding::Buckets, true);
    let first = ask(&mut net, 0);
    serve(&mut net, &first[0].1, 2 * CHUNK);
    net.wait(2);
    let (name, mut interest) = (chunk_name(net.format, 1), Vec::new());
    (net.format).put_interest(&mut interest, &name, 4000, Some(&[0; 300]));
    net.public.clear();
    net.inject(CONSUMER, &interest);
    net.wait(2);
    let sizes = Vec::from_iter(net.public.iter().map(Vec::len));
    assert_eq!(sizes, [sizes[0]; 8]);
}

#[test]
fn bulk_and_objects_that_are_no_chunks_are_neither_held_nor_covered() {
    for format in FORMATS {
        let mut net = used(format, "shared", Padding::Buckets, true);
        net.wires.events.clear();
        assert!(net.fetch("/secret/object", 100));
        assert_eq!(fetch(&mut net, 514 * CHUNK).len(), 2 * 514);
        assert_eq!((net.count(Event::Cover), net.count(Event::Held)), (0, 0));
    }
}

#[test]
fn an_abandoned_fetch_buys_no_cover_and_a_reload_loses_no_held_interest() {
    let mut net = used(Format::Ccnx, "shared", Padding::Buckets, true);
    net.wires.events.clear();
    let first = ask(&mut net, 0);
    serve(&mut net, &first[0].1, 300 * CHUNK);
    assert_eq!(net.wait(2).len(), 1);
    assert_eq!(ask(&mut net, 1), []);
    (net.near).reconfigure(vec![net.tunnel.clone()], None, net.now, &mut net.wires);
    assert!(matches!(net.run()[..], [(PRODUCER, _)]));
    let first = ask(&mut net, 0);
    serve(&mut net, &first[0].1, 300 * CHUNK);
    (0..50).for_each(|_| drop(net.wait(100)));
    assert_eq!((net.count(Event::Cover), net.near.is_holding()), (0, false));
}

#[test]
fn cover_is_answered_as_slowly_as_the_producer_has_answered() {
    let mut net = used(Format::Ccnx, "shared", Padding::Buckets, true);
    for _ in 0..16 {
        let first = ask(&mut net, 0);
        net.wait(30);
        serve(&mut net, &first[0].1, 600 * CHUNK);
        net.wait(0);
    }
    let first = ask(&mut net, 0);
    net.wait(30);
    serve(&mut net, &first[0].1, 1);
    net.wait(0);
    let pending = [2, 29, 1].map(|time| (net.wait(time), net.near.pending()).1);
    assert_eq!(pending, [8, 8, 0]);
}

#[test]
fn no_reply_is_padded_past_the_largest_content_that_was_served() {
    let mut net = used(Format::Ccnx, "public-key", Padding::Buckets, true);
    net.restart_far();
    let first = ask(&mut net, 0);
    serve(&mut net, &first[0].1, 1);
    (0..9).for_each(|_| drop(net.wait(2)));
    assert_eq!(net.count(Event::Cover), 3 * (7 + 8));
    let mut replies = net.public.iter().rev().take(8);
    assert!(replies.all(|it| it.len() < 512));
}
