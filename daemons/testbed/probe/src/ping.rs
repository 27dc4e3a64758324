//! Round-trip time and loss.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::ops::Range;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::ensure;
use prometheus::{Histogram, exponential_buckets, register_histogram};
use secbed_runtime::load::{Load, Pacer, seconds};
use secbed_runtime::{Action, Samples, unix_time};
use serde::Deserialize;
use tokio::net::UdpSocket;
use tokio::time::{Instant, sleep_until};

const IP_AND_UDP_HEADERS: usize = 28;
const NUMBER_LEN: usize = size_of::<u64>();
const MAX_PACKET: usize = u16::MAX as usize;
const MAX_EXPIRED: usize = 100_000;

static RTT: LazyLock<Histogram> = LazyLock::new(|| {
    exponential_buckets(1e-4, 1.5, 28)
        .and_then(|buckets| {
            register_histogram!("secbed_probe_rtt_seconds", "Round-trip times", buckets)
        })
        .expect("the metric is well formed and registered once")
});

#[derive(Deserialize)]
pub struct Ping {
    to: String,
    #[serde(flatten)]
    load: Load,
    /// The size of each IP packet.
    size: usize,
    /// Seconds after which a ping counts as lost.
    timeout: f64,
}

/// Sends every datagram back.
pub async fn echo(socket: UdpSocket) -> anyhow::Result<()> {
    let mut buffer = vec![0; MAX_PACKET];
    loop {
        let (length, from) = socket.recv_from(&mut buffer).await?;
        if let Err(error) = socket.send_to(&buffer[..length], from).await {
            tracing::debug!(%error, %from, "no echo");
        }
    }
}

/// Records `lost` for every ping, and `rtt` and `reordered` for every answered one. It also records
/// each `duplicate` of an answer, and the length of each `burst` of lost pings.
pub async fn ping(Action { with, samples, .. }: Action<Ping>, port: u16) -> anyhow::Result<()> {
    let smallest = IP_AND_UDP_HEADERS + NUMBER_LEN;
    ensure!(
        (smallest..=MAX_PACKET).contains(&with.size),
        "a ping's size is from {smallest} to {MAX_PACKET} bytes"
    );
    let peer = crate::resolve(&with.to, port).await?;
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).await?;
    let mut request = vec![0; with.size - IP_AND_UDP_HEADERS];
    let mut reply = [0; NUMBER_LEN];
    let mut pending = Pending {
        sent: BTreeMap::new(),
        timeout: seconds(with.timeout)?,
        samples: samples.clone(),
        expired: BTreeSet::new(),
        latest: 0,
        burst: None,
    };
    let mut pacer = Pacer::new(with.load, samples)?;
    let mut offering = true;
    while offering || !pending.sent.is_empty() {
        let expiry = pending.next_expiry();
        tokio::select! {
            biased;
            received = socket.recv(&mut reply) => if received? == NUMBER_LEN {
                pending.answer(u64::from_be_bytes(reply));
            },
            next = pacer.next(), if offering => match next {
                Some(number) => {
                    request[..NUMBER_LEN].copy_from_slice(&number.to_be_bytes());
                    pending.sent.insert(number, (Instant::now(), unix_time()));
                    // A packet that the kernel refuses is as lost as any other.
                    let _ = socket.send_to(&request, peer).await;
                }
                None => offering = false,
            },
            () = sleep_until(expiry), if !pending.sent.is_empty() => pending.expire_oldest(),
        }
    }
    pending.end_burst();
    Ok(())
}

/// Pings that await an answer, by number, with the time each left on both clocks.
struct Pending {
    sent: BTreeMap<u64, (Instant, f64)>,
    timeout: Duration,
    samples: Samples,
    /// The newest of those that count as lost, whose late answer is no duplicate.
    expired: BTreeSet<u64>,
    /// The highest number that was answered.
    latest: u64,
    /// The numbers of the lost pings that followed each other last, and when the first left.
    burst: Option<(Range<u64>, f64)>,
}

impl Pending {
    fn answer(&mut self, number: u64) {
        if let Some((sent, at)) = self.sent.remove(&number) {
            let rtt = sent.elapsed().as_secs_f64();
            RTT.observe(rtt);
            self.samples.record_at(at, "rtt", rtt);
            self.samples.record_at(at, "lost", 0.0);
            self.samples
                .record_at(at, "reordered", f64::from(u8::from(number < self.latest)));
            self.samples.record_at(at, "duplicate", 0.0);
            self.latest = self.latest.max(number);
        } else if !self.expired.remove(&number) {
            self.samples.record("duplicate", 1.0);
        }
    }

    fn next_expiry(&self) -> Instant {
        let oldest = self.sent.values().next();
        oldest.map_or_else(Instant::now, |(sent, _)| *sent) + self.timeout
    }

    fn expire_oldest(&mut self) {
        let Some((number, (_, at))) = self.sent.pop_first() else {
            return;
        };
        self.samples.record_at(at, "lost", 1.0);
        self.expired.insert(number);
        if self.expired.len() > MAX_EXPIRED {
            self.expired.pop_first();
        }
        match &mut self.burst {
            Some((burst, _)) if burst.end == number => burst.end += 1,
            _ => {
                self.end_burst();
                self.burst = Some((number..number + 1, at));
            }
        }
    }

    fn end_burst(&mut self) {
        if let Some((burst, at)) = self.burst.take() {
            self.samples
                .record_at(at, "burst", (burst.end - burst.start) as f64);
        }
    }
}
