//! Reading a group: each message at once, once, and in order.
//!
//! Interests for the next sequence numbers wait in the forwarders until the packets exist.

use std::time::Duration;

use anyhow::Context;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, StreamExt};
use secbed_mis::{
    Assembler, Group, Id, Kind, Message, Packet, Receipt, Refusal, Request, Verified,
};
use secbed_ndn::Data;
use secbed_runtime::bench::timed;
use tokio::time::{Instant, sleep, timeout};

use crate::db::Queries;
use crate::desk::KEPT_PACKETS;
use crate::metrics::METRICS;
use crate::peer::Peer;

const IDLE_WINDOW: usize = 2;
const MAX_WINDOW: usize = 64;

/// Where to begin reading.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Start {
    /// With the first message that the group still has. Caches can serve this without the moderator
    Oldest,
    /// With the next message to be accepted
    New,
}

pub struct Follower {
    peer: Peer,
    group: Group,
    /// Whose place in the group is stored.
    reader: String,
    next: u64,
    /// Packets from `next` on, with the time that each took.
    ahead: FuturesOrdered<BoxFuture<'static, anyhow::Result<(Data, Duration)>>>,
    window: usize,
    assembler: Assembler,
    /// How many of the packets that came were refused.
    pub refused: u64,
}

impl Follower {
    /// Goes on where the same `purpose` last stopped, unless it never ran or `afresh` is set.
    pub async fn new(
        peer: &Peer,
        group: &Group,
        purpose: &str,
        start: Start,
        afresh: bool,
    ) -> anyhow::Result<Self> {
        let reader = format!("{purpose} {group}");
        let sql = "SELECT next FROM cursors WHERE reader = ?";
        let stored = peer.home().db.one(sql, [&reader])?;
        let next = match (stored.filter(|_| !afresh), start) {
            (Some(next), _) => next,
            (None, Start::Oldest) => 0,
            (None, Start::New) => peer.next_sequence(group).await?,
        };
        let follower = Self {
            peer: peer.clone(),
            group: group.clone(),
            reader,
            next,
            ahead: FuturesOrdered::new(),
            window: IDLE_WINDOW,
            assembler: Assembler::default(),
            refused: 0,
        };
        follower.store_place(next)?;
        Ok(follower)
    }

    /// The next messages. Call [`Self::done_with`] when they have been dealt with.
    pub async fn messages(&mut self) -> anyhow::Result<Vec<Message>> {
        let mut messages = Vec::new();
        // What is verified goes out before anything is waited for again.
        while messages.is_empty() {
            let arrived = self.arrivals().await?;
            for verdict in self.verify(arrived).await {
                if let Err(refusal) = verdict {
                    self.refused += 1;
                    METRICS.refuse(refusal);
                }
                let verified = match verdict {
                    Ok(verified) => Some(verified),
                    Err(Refusal::Revoked) => None,
                    Err(_) if messages.is_empty() => {
                        self.ahead = FuturesOrdered::new();
                        let packet = self.reread().await?;
                        messages.extend(self.take(packet));
                        break;
                    }
                    Err(_) => {
                        self.ahead = FuturesOrdered::new();
                        break;
                    }
                };
                messages.extend(self.take(verified));
            }
        }
        METRICS.delivered.inc_by(messages.len() as u64);
        Ok(messages)
    }

    /// Stores the place after `message`.
    pub fn done_with(&self, message: &Message) -> anyhow::Result<()> {
        let first = message.head().hop_into(&self.group)?.sequence;
        self.store_place(first + message.packets().len() as u64)
    }

    /// Moves past packet `next`, which is `None` if it must be skipped.
    fn take(&mut self, packet: Option<Verified>) -> Option<Message> {
        self.next += 1;
        self.assembler.push(packet?)
    }

    fn store_place(&self, next: u64) -> anyhow::Result<()> {
        let row = (&self.reader, next);
        self.peer
            .home()
            .db
            .run("REPLACE INTO cursors VALUES (?, ?)", row)?;
        Ok(())
    }

    async fn arrivals(&mut self) -> anyhow::Result<Vec<Data>> {
        let retry = self.peer.net.retry;
        let mut arrival = loop {
            while self.ahead.len() < self.window {
                let request = Request::Read(self.next + self.ahead.len() as u64);
                let (net, interest) = (self.peer.net.clone(), request.interest(&self.group, 0));
                self.ahead.push_back(Box::pin(async move {
                    let start = Instant::now();
                    Ok((net.fetch(interest).await?, start.elapsed()))
                }));
            }
            match timeout(self.peer.net.lifetime(), self.ahead.next()).await {
                Ok(arrival) => break arrival,
                Err(_) if self.ahead.len() > IDLE_WINDOW => {
                    (self.ahead, self.window) = (FuturesOrdered::new(), IDLE_WINDOW);
                }
                Err(_) => {}
            }
        };
        let mut arrived = Vec::new();
        while let Some((data, took)) = arrival.transpose()? {
            // The window settles at the number of packets that come between retransmissions.
            let window = if took < retry {
                self.window + 1
            } else {
                self.window - 1
            };
            self.window = window.clamp(IDLE_WINDOW, MAX_WINDOW);
            arrived.push(data);
            arrival = self.ahead.next().now_or_never().flatten();
        }
        Ok(arrived)
    }

    async fn verify(&mut self, arrived: Vec<Data>) -> Vec<Result<Verified, Refusal>> {
        let (mut packets, mut first_fault) = (Vec::new(), None);
        for (data, sequence) in arrived.into_iter().zip(self.next..) {
            match Packet::new(data).and_then(|packet| self.expect(packet, sequence)) {
                Ok(packet) => packets.push(packet),
                Err(refusal) => {
                    first_fault = Some(Err(refusal));
                    break;
                }
            }
        }
        self.peer.fetch_certificates_for(&packets).await;
        let mut verdicts = self.peer.home().keyring.verify_batch(packets);
        verdicts.extend(first_fault);
        verdicts
    }

    fn expect(&self, packet: Packet, sequence: u64) -> Result<Packet, Refusal> {
        let right = packet.hop_into(&self.group)?.sequence == sequence;
        right.then_some(packet).ok_or(Refusal::Misdirected)
    }

    /// Asks the moderator itself for packet `next`, since a cache may hold a false one for good.
    async fn reread(&mut self) -> anyhow::Result<Option<Verified>> {
        loop {
            let receipt = self
                .peer
                .request(&self.group, Request::Reread(self.next))
                .await?;
            match self.peer.vouched(&self.group, receipt).await {
                Ok((sequence, packet)) if sequence == self.next => return Ok(packet),
                // A signed number this far ahead proves that the wanted packet is gone.
                Ok((newest, _)) if newest >= self.next + KEPT_PACKETS => {
                    let (first, last) = (self.next, newest - KEPT_PACKETS);
                    tracing::warn!(group = %self.group, "packets {first} to {last} are gone");
                    self.next = last;
                    return Ok(None);
                }
                other => METRICS.refuse(other.err().unwrap_or(Refusal::Misdirected)),
            }
            sleep(self.peer.net.retry).await;
        }
    }
}

impl Peer {
    /// The packet relay model of section 5: the moderator polls `member` and relays its answer.
    ///
    /// It also gives the CPU time of the verification.
    pub async fn ask(
        &self,
        group: &Group,
        member: &Id,
    ) -> anyhow::Result<Result<(Message, Duration), Refusal>> {
        let packet = match self.request(group, Request::Ask(member.clone())).await? {
            Receipt::Packet(packet) => *packet,
            Receipt::Refused(refusal) => return Ok(Err(refusal)),
            _ => return Ok(Err(Refusal::Policy)),
        };
        self.fetch_certificates_for(std::slice::from_ref(&packet))
            .await;
        let (verdict, time) = timed(|| self.home().keyring.verify(packet));
        let message = verdict.and_then(|verified| {
            let post = verified.packet().post();
            verified.packet().hop_into(group)?;
            let right = post.publisher == *member && post.kind == Kind::Status;
            let message = Assembler::default().push(verified).filter(|_| right);
            message.ok_or(Refusal::Misdirected)
        });
        match &message {
            Ok(_) => METRICS.delivered.inc(),
            Err(refusal) => METRICS.refuse(*refusal),
        }
        Ok(message.map(|message| (message, time)))
    }

    /// The sequence number that `group` will give next.
    pub async fn next_sequence(&self, group: &Group) -> anyhow::Result<u64> {
        loop {
            match self.request(group, Request::Head).await? {
                Receipt::Refused(refusal) => {
                    return Err(refusal).with_context(|| format!("cannot read {group}"));
                }
                Receipt::Nothing => return Ok(0),
                receipt => match self.vouched(group, receipt).await {
                    Ok((newest, _)) => return Ok(newest + 1),
                    Err(refusal) => METRICS.refuse(refusal),
                },
            }
            sleep(self.net.retry).await;
        }
    }

    /// A sequence number that a moderator in good standing has signed, with its packet if valid.
    async fn vouched(
        &self,
        group: &Group,
        receipt: Receipt,
    ) -> Result<(u64, Option<Verified>), Refusal> {
        match receipt {
            Receipt::Packet(packet) => {
                let sequence = packet.hop_into(group)?.sequence;
                match self.verify(*packet).await {
                    Err(Refusal::Revoked) => Ok((sequence, None)),
                    verdict => Ok((sequence, Some(verdict?))),
                }
            }
            Receipt::Void(void) => Ok((self.home().keyring.verify_void(&void, group)?, None)),
            _ => Err(Refusal::Misdirected),
        }
    }

    async fn request(&self, group: &Group, request: Request) -> anyhow::Result<Receipt> {
        let answer = self
            .net
            .fetch(request.interest(group, rand::random()))
            .await?;
        Ok(Receipt::decode(answer.content()).unwrap_or_else(Receipt::Refused))
    }
}
