//! Rates and queues: an HTB class for the uplink, with a child class and a FIFO for each peer.

use std::collections::HashMap;
use std::net::Ipv4Addr;

use anyhow::Context;
use netlink_packet_core::NLM_F_DUMP;
use netlink_packet_route::RouteNetlinkMessage;
use netlink_packet_route::tc::{TcAttribute, TcMessage};
use serde::Serialize;

use super::spec::Shape;
use crate::netlink::Netlink;

/// Classes 1:1 and below are taken.
pub const FIRST_CLASS: u16 = 2;

const UNLIMITED: f64 = 100e9;
/// HTB grants a class its own rate even when the parent is exhausted, so peers get next to
/// none of their own and borrow everything.
const GUARANTEED: &str = "rate 8bit burst 1";
/// Tokens that may pile up, in seconds. Less loses throughput to late timers; more lets bursts by.
const BURST: f64 = 0.002;
const QUANTUM: u32 = 1514;

#[derive(Clone, Copy, Default, Serialize)]
pub struct QueueCounters {
    pub bytes: u64,
    pub drops: u64,
}

/// Rates and queues leave out `outer` bytes of each frame.
pub fn install(lab: &str, outer: u16) -> String {
    let sizes = match outer {
        0 => String::new(),
        _ => format!("stab overhead -{outer}"),
    };
    // Filters are tried in turn, so they are hashed by the destination's last byte.
    let filter = format!("filter add dev {lab} parent 1: protocol ip prio 1");
    format!(
        "qdisc add dev {lab} root handle 1: {sizes} htb\n\
         {filter} handle 2: u32 divisor 256\n\
         {filter} u32 match u32 0 0 hashkey mask 0x000000ff at 16 link 2:\n"
    ) + &set_uplink(lab, None)
}

pub fn set_uplink(lab: &str, rate: Option<f64>) -> String {
    let (rate, burst) = bucket(rate);
    format!(
        "class replace dev {lab} parent 1: classid 1:1 htb \
         rate {rate}bit burst {burst} ceil {rate}bit cburst {burst} quantum {QUANTUM}\n"
    )
}

pub fn set_peer(lab: &str, class: u16, shape: &Shape) -> String {
    let (rate, burst) = bucket(shape.rate);
    let queue = shape.queue;
    format!(
        "class replace dev {lab} parent 1:1 classid 1:{class:x} htb \
         {GUARANTEED} ceil {rate}bit cburst {burst} quantum {QUANTUM}\n\
         qdisc replace dev {lab} parent 1:{class:x} handle {class:x}: bfifo limit {queue}\n"
    )
}

pub fn classify(lab: &str, class: u16, peer: Ipv4Addr) -> String {
    let [.., last] = peer.octets();
    format!(
        "filter add dev {lab} parent 1: protocol ip prio 1 \
         u32 ht 2:{last:x}: match ip dst {peer}/32 flowid 1:{class:x}\n"
    )
}

/// Each FIFO's counters, by class. Asked over netlink, as running `tc` each second adds up.
pub fn counters() -> anyhow::Result<HashMap<u16, QueueCounters>> {
    let request = RouteNetlinkMessage::GetQueueDiscipline(TcMessage::default());
    let replies = Netlink::open()?.ask(request, NLM_F_DUMP);
    let counters = |reply| match reply {
        RouteNetlinkMessage::NewQueueDiscipline(qdisc) => {
            Some((qdisc.header.handle.major, statistics(&qdisc)?))
        }
        _ => None,
    };
    let replies = replies.context("cannot read the queues")?;
    Ok(replies.into_iter().filter_map(counters).collect())
}

fn statistics(qdisc: &TcMessage) -> Option<QueueCounters> {
    qdisc
        .attributes
        .iter()
        .find_map(|attribute| match attribute {
            TcAttribute::Stats(stats) => Some(QueueCounters {
                bytes: stats.bytes,
                drops: stats.drops.into(),
            }),
            _ => None,
        })
}

fn bucket(rate: Option<f64>) -> (u64, u64) {
    let rate = rate.unwrap_or(UNLIMITED);
    (rate.round() as u64, (rate * BURST / 8.0).ceil() as u64)
}
