//! An open session. One half reads and one half writes, so neither direction waits for the other.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use secbed_bundle::tcpcl::{Hello, Message, Place, Reason, Version};
use secbed_bundle::{NodeId, Refusal};
use secbed_runtime::lock;
use tokio::io::AsyncWriteExt;
use tokio::net::tcp::OwnedWriteHalf;
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep_until, timeout};

use super::stream::Messages;
use crate::agent::{Agent, ContactId, Outcome};
use crate::node::Node;

/// Small, so that even a very short contact shows how much it carried.
const SEGMENT_LEN: usize = 4096;
/// The most transfers that await their acknowledgement.
const WINDOW: usize = 64;
const MAX_REPLIES: usize = 4096;
const NEVER: Duration = Duration::from_secs(365 * 86_400);

pub struct Session {
    pub node: Node,
    pub version: Version,
    pub peer: NodeId,
    pub hello: Hello,
    pub keepalive: Option<Duration>,
    pub messages: Messages,
    pub writer: OwnedWriteHalf,
}

/// What both halves use.
struct Shared {
    node: Node,
    contact: ContactId,
    version: Version,
    hello: Hello,
    keepalive: Option<Duration>,
    flights: Mutex<Flights>,
    landed: Notify,
}

#[derive(Default)]
struct Flights {
    /// Oldest first.
    open: VecDeque<Flight>,
    acknowledged: u64,
}

struct Flight {
    transfer: u64,
    ticket: Option<u64>,
    length: u64,
    acknowledged: u64,
}

impl Session {
    pub async fn run(self) {
        let (peer, version, limit) = (self.peer.clone(), self.version, self.hello.transfer_limit);
        let contact = self
            .node
            .ask(move |agent| agent.open_contact(peer, version, limit))
            .await;
        let shared = Shared {
            node: self.node,
            contact,
            version,
            hello: self.hello,
            keepalive: self.keepalive,
            flights: Mutex::default(),
            landed: Notify::new(),
        };
        let (replies, pending) = mpsc::channel(MAX_REPLIES);
        let mut writing = std::pin::pin!(shared.write(self.writer, pending));
        let outcome = tokio::select! {
            outcome = &mut writing => outcome,
            outcome = shared.read(self.messages, replies) => {
                // The last replies still go out.
                let _ = timeout(shared.node.options.patience, writing).await;
                outcome
            }
        };
        if let Err(error) = outcome {
            tracing::debug!("the session with {} is over: {error:#}", self.peer);
        }
        let flights = shared.flights();
        let (cut, carried) = (
            flights.open.front().and_then(|flight| flight.ticket),
            flights.acknowledged,
        );
        shared
            .node
            .tell(move |agent| agent.close_contact(contact, cut, carried));
    }
}

impl Shared {
    async fn read(
        &self,
        mut messages: Messages,
        replies: mpsc::Sender<Message>,
    ) -> anyhow::Result<()> {
        // `None` between transfers, and for the rest of one that was refused.
        let mut incoming: Option<Vec<u8>> = None;
        loop {
            match messages
                .next(self.keepalive.map(|interval| 2 * interval))
                .await?
            {
                Message::Segment(place, data) => {
                    if place.start {
                        incoming = Some(Vec::new());
                    }
                    let Some(mut bundle) = incoming.take() else {
                        continue;
                    };
                    bundle.extend_from_slice(&data);
                    let length = bundle.len() as u64;
                    let verdict = if bundle.len() > self.node.options.bundle_limit {
                        Agent::count_refusal(Refusal::Oversized);
                        Err(Refusal::Oversized)
                    } else if place.end {
                        let (contact, version) = (self.contact, self.version);
                        self.node
                            .ask(move |agent| agent.receive(contact, version, bundle))
                            .await
                    } else {
                        incoming = Some(bundle);
                        Ok(())
                    };
                    if let Some(reply) = self.reply(place, length, verdict)? {
                        replies.send(reply).await?;
                    }
                }
                Message::Ack(place, length) => self.on_ack(place.transfer, length)?,
                Message::Refuse(transfer, reason) => self.land(transfer, outcome(reason)),
                Message::Shutdown { reply } => {
                    if !reply && self.version == Version::V4 {
                        replies.send(Message::Shutdown { reply: true }).await?;
                    }
                    return Ok(());
                }
                Message::Hello(_) => bail!("the session is open already"),
                Message::Keepalive | Message::Notice => {}
            }
        }
    }

    fn reply(
        &self,
        place: Place,
        length: u64,
        verdict: Result<(), Refusal>,
    ) -> anyhow::Result<Option<Message>> {
        let reason = match verdict {
            // An acknowledgement is what a sender that missed the first one needs.
            Ok(()) | Err(Refusal::Replayed) => None,
            Err(refusal) if refusal.is_temporary() => Some(Reason::NoResources),
            Err(_) => Some(Reason::NotAcceptable),
        };
        Ok(match reason {
            Some(reason) if self.hello.refuses => Some(Message::Refuse(place.transfer, reason)),
            Some(reason) if reason == Reason::NoResources || !place.end => {
                bail!("hanging up is the only refusal that the peer understands")
            }
            _ => self
                .hello
                .acknowledges
                .then_some(Message::Ack(place, length)),
        })
    }

    fn on_ack(&self, transfer: u64, length: u64) -> anyhow::Result<()> {
        let mut flights = self.flights();
        // Acknowledgements may still come for a transfer that was refused.
        let Some(index) = self.find(&flights, transfer) else {
            return Ok(());
        };
        let flight = &mut flights.open[index];
        ensure!(
            length <= flight.length,
            "more was acknowledged than was sent"
        );
        let new = length
            .checked_sub(flight.acknowledged)
            .context("an acknowledgement went back")?;
        flight.acknowledged = length;
        let whole = length == flight.length;
        flights.acknowledged += new;
        drop(flights);
        if whole {
            self.land(transfer, Outcome::Taken);
        }
        Ok(())
    }

    fn land(&self, transfer: u64, outcome: Outcome) {
        let mut flights = self.flights();
        let flight = self
            .find(&flights, transfer)
            .and_then(|index| flights.open.remove(index));
        if let Some(ticket) = flight.and_then(|flight| flight.ticket) {
            let contact = self.contact;
            self.node
                .tell(move |agent| agent.settle(contact, ticket, outcome));
        }
        self.landed.notify_one();
    }

    fn find(&self, flights: &Flights, transfer: u64) -> Option<usize> {
        (flights.open.iter())
            .position(|flight| self.version == Version::V3 || flight.transfer == transfer)
    }

    /// Ends when the reading half has, and its replies are out.
    async fn write(
        &self,
        mut writer: OwnedWriteHalf,
        mut replies: mpsc::Receiver<Message>,
    ) -> anyhow::Result<()> {
        let (segments, mut ready) = mpsc::channel(1);
        let writing = async {
            loop {
                let idle = Instant::now() + self.keepalive.unwrap_or(NEVER);
                let message = tokio::select! {
                    biased;
                    reply = replies.recv() => match reply {
                        Some(reply) => reply,
                        None => return Ok(()),
                    },
                    Some(segment) = ready.recv() => segment,
                    () = sleep_until(idle) => Message::Keepalive,
                };
                writer.write_all(&self.version.encode(&message)).await?;
                if let Message::Segment(place, _) = message
                    && place.end
                    && !self.hello.acknowledges
                {
                    self.land(place.transfer, Outcome::Taken);
                }
            }
        };
        tokio::select! {
            outcome = writing => outcome,
            outcome = self.cut_segments(segments) => outcome,
        }
    }

    async fn cut_segments(&self, segments: mpsc::Sender<Message>) -> anyhow::Result<()> {
        // Version 3 numbers no transfers, so a refusal is unambiguous only with one under way.
        let window = if self.version == Version::V3 {
            1
        } else {
            WINDOW
        };
        let size = self.hello.segment_limit.min(SEGMENT_LEN as u64) as usize;
        let (mut node, contact) = (self.node.clone(), self.contact);
        for transfer in 0.. {
            while self.flights().open.len() >= window {
                self.landed.notified().await;
            }
            let outgoing = loop {
                match node.ask(move |agent| agent.next_for(contact)).await {
                    Some(outgoing) => break outgoing,
                    None => node.stirred().await,
                }
            };
            self.flights().open.push_back(Flight {
                transfer,
                ticket: outgoing.ticket,
                length: outgoing.bytes.len() as u64,
                acknowledged: 0,
            });
            let count = outgoing.bytes.len().div_ceil(size);
            for (index, data) in outgoing.bytes.chunks(size).enumerate() {
                if self
                    .flights()
                    .open
                    .back()
                    .is_none_or(|flight| flight.transfer != transfer)
                {
                    break;
                }
                let place = Place {
                    transfer,
                    start: index == 0,
                    end: index + 1 == count,
                };
                segments
                    .send(Message::Segment(place, data.to_vec()))
                    .await?;
            }
        }
        Ok(())
    }

    fn flights(&self) -> MutexGuard<'_, Flights> {
        lock(&self.flights)
    }
}

fn outcome(reason: Reason) -> Outcome {
    match reason {
        Reason::Completed => Outcome::Taken,
        Reason::NotAcceptable => Outcome::Rejected,
        Reason::Unknown | Reason::NoResources | Reason::Retransmit => Outcome::Deferred,
    }
}
