//! Reading a group: every message exactly once, in order, as soon as it is accepted.
//!
//! Interests for the next sequence numbers wait in the forwarders until the packets exist.

use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, StreamExt};
use secbed_moderation_protocol::{
    Assembler, Endorsed, Group, Message, Packet, Refusal, Request, Verified,
};
use secbed_ndn::{Data, content_type};
use secbed_runtime::Samples;
use tokio::time::{Instant, sleep, timeout};

use crate::db::Queries;
use crate::metrics::METRICS;
use crate::peer::Peer;
use crate::requests::Vouched;
use crate::revocations::Check;
use crate::verdicts;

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

/// One reader's progress through a group.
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
    /// The latest endorsement, which vouches for packets under a past epoch's key.
    endorsed: Option<Endorsed>,
    /// If set, the lists are read to their ends again before messages go out.
    pub(crate) last_check: Option<Check>,
    /// Takes the series `refused`: the packets that came and were not valid.
    pub samples: Samples,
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
        let stored = peer.store().db.one(sql, [&reader])?;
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
            endorsed: None,
            last_check: None,
            samples: Samples::default(),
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
            self.check_again().await?;
            for verdict in self.verify(arrived).await {
                if verdict.is_err() {
                    self.samples.record("refused", 1.0);
                }
                let verified = match verdict {
                    Ok(verified) => Some(verified),
                    Err(Refusal::Revoked) => None,
                    Err(_) if messages.is_empty() => {
                        self.ahead = FuturesOrdered::new();
                        messages.extend(self.reread().await?);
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
        if packet.is_none() {
            tracing::warn!(group = %self.group, "packet {} is skipped, since a signer is revoked", self.next);
        }
        self.next += 1;
        self.assembler.push(packet?)
    }

    fn skip_to(&mut self, next: u64) {
        tracing::warn!(group = %self.group, "packets {} to {} are gone, or never were", self.next, next - 1);
        self.next = next;
    }

    /// Goes to the numbers of the moderator's present device, and tells whether that was a move.
    fn skip_lost_devices(&mut self) -> bool {
        let first = self.peer.store().keyring.first_number(&self.group);
        let behind = self.next < first;
        if behind {
            tracing::warn!(group = %self.group, "the moderator has a new device; what the old one signed is skipped");
            (self.next, self.ahead) = (first, FuturesOrdered::new());
        }
        behind
    }

    /// Reads the revocation lists to their ends, unless that was just done. After an outage, messages
    /// would otherwise race the entries that revoke their signers.
    async fn check_again(&mut self) -> anyhow::Result<()> {
        let net = &self.peer.net;
        let patience = match &self.last_check {
            Some(last) if last.at.elapsed() < net.lifetime() => return Ok(()),
            Some(last) if last.reached => self.peer.patience(),
            Some(_) => net.retry,
            None => return Ok(()),
        };
        self.last_check = Some(Check::new(&self.peer, patience).await?);
        Ok(())
    }

    fn store_place(&self, next: u64) -> anyhow::Result<()> {
        let row = (&self.reader, next);
        self.peer
            .store()
            .db
            .run("REPLACE INTO cursors VALUES (?, ?)", row)?;
        Ok(())
    }

    async fn arrivals(&mut self) -> anyhow::Result<Vec<Data>> {
        let retry = self.peer.net.retry;
        let mut arrival = loop {
            self.skip_lost_devices();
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
            let name = data.name().clone();
            let is_gone = data.meta().content_type == Some(content_type::NACK);
            match Packet::new(data).and_then(|packet| self.expect(packet, sequence)) {
                Ok(packet) => packets.push(packet),
                Err(refusal) => {
                    match is_gone {
                        true => METRICS.count_refusal(refusal),
                        false => verdicts::refuse("Data", name, refusal),
                    }
                    first_fault = Some(Err(refusal));
                    break;
                }
            }
        }
        self.peer.fetch_certificates_for(&packets).await;
        let keyring = &mut self.peer.store().keyring;
        let mut verdicts = keyring.verify_endorsed(packets.clone(), self.endorsed.as_ref());
        for (packet, verdict) in packets.iter().zip(&verdicts) {
            let verdict = verdict.as_ref().map_err(|refusal| *refusal);
            verdicts::read(packet, verdict.map(|_| keyring.defences().assurance()));
        }
        verdicts.extend(first_fault);
        verdicts
    }

    fn expect(&self, packet: Packet, sequence: u64) -> Result<Packet, Refusal> {
        let right = packet.hop_into(&self.group)?.sequence == sequence;
        right.then_some(packet).ok_or(Refusal::Misdirected)
    }

    /// Asks the moderator itself for packet `next`, since a cache may hold a false one for good.
    async fn reread(&mut self) -> anyhow::Result<Option<Message>> {
        let (mut outdated, mut warned) = (false, false);
        while !self.skip_lost_devices() {
            let request = match outdated {
                true => Request::Endorse(self.next),
                false => Request::Reread(self.next),
            };
            let receipt = self
                .peer
                .request(&self.group, request, rand::random())
                .await?;
            // That wait may have been an outage too.
            self.check_again().await?;
            match self
                .peer
                .vouched(&self.group, receipt, self.endorsed.as_ref())
                .await
            {
                Ok(Vouched::Packet(hop, packet)) if hop.sequence == self.next => {
                    return Ok(self.take(packet.map(|packet| *packet)));
                }
                Ok(Vouched::Range(it)) if it.endorsement().numbers().contains(&self.next) => {
                    if it.endorsement().is_void() {
                        self.skip_to(it.endorsement().numbers().end);
                        break;
                    }
                    (self.endorsed, outdated) = (Some(*it), false);
                }
                // A signed number this far ahead proves that the wanted packet is gone.
                Ok(newest) if newest.first_kept(self.next) > self.next => {
                    self.skip_to(newest.first_kept(self.next));
                    break;
                }
                Err(Refusal::ModeratorRevoked) if !outdated => outdated = true,
                other => {
                    let refusal = other.err().unwrap_or(Refusal::Misdirected);
                    verdicts::refuse("Receipt", &self.group, refusal);
                    if !std::mem::replace(&mut warned, true) {
                        tracing::warn!(group = %self.group, "waiting at packet {}: {refusal}", self.next);
                    }
                    outdated = false;
                    sleep(self.peer.net.retry).await;
                }
            }
        }
        Ok(None)
    }
}
