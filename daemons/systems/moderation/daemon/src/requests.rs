//! A reader's requests to a moderator, and what the receipts prove.

use std::time::Duration;

use anyhow::Context;
use secbed_moderation_protocol::{
    Assembler, Endorsed, Group, Hop, Id, Message, Receipt, Refusal, Request, Verified, first_kept,
};
use secbed_runtime::bench::timed;
use tokio::time::{Instant, sleep};

use crate::metrics::METRICS;
use crate::peer::Peer;
use crate::verdicts::refuse;

/// What a moderator in good standing has signed.
pub enum Vouched {
    /// A packet's place in the group, with the packet unless a signer is revoked.
    Packet(Box<Hop>, Option<Box<Verified>>),
    Range(Box<Endorsed>),
}

impl Vouched {
    /// The number after the last that it proves.
    pub fn end(&self) -> u64 {
        match self {
            Self::Packet(hop, _) => hop.sequence + 1,
            Self::Range(endorsed) => endorsed.endorsement().numbers().end,
        }
    }

    /// The first number from `from` on that the group can still be expected to have.
    pub fn first_kept(&self, from: u64) -> u64 {
        let warrant = match self {
            Self::Packet(hop, _) => hop.warrant.as_ref(),
            Self::Range(endorsed) => endorsed.endorsement().warrant(),
        };
        first_kept(from, self.end(), warrant)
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
        let (unique, start) = (rand::random(), Instant::now());
        let packet = match self
            .request(group, Request::Ask(member.clone()), unique)
            .await?
        {
            Receipt::Packet(packet) => *packet,
            Receipt::Refused(refusal) => return Ok(Err(refusal)),
            _ => return Ok(Err(Refusal::Policy)),
        };
        self.fetch_certificates_for(std::slice::from_ref(&packet))
            .await;
        let (verdict, time) = timed(|| self.store().keyring.verify(packet));
        let message = verdict.and_then(|verified| {
            let post = verified.packet().post();
            verified.packet().hop_into(group)?;
            let right = post.publisher == *member && post.challenge == Some(unique.into());
            let message = Assembler::default().push(verified).filter(|_| right);
            message.ok_or(Refusal::Misdirected)
        });
        match &message {
            Ok(_) => {
                METRICS.delivered.inc();
                METRICS.rtt.observe(start.elapsed().as_secs_f64());
            }
            Err(refusal) => refuse("Status", member, *refusal),
        }
        Ok(message.map(|message| (message, time)))
    }

    /// The sequence number that `group` will give next.
    pub async fn next_sequence(&self, group: &Group) -> anyhow::Result<u64> {
        loop {
            match self.request(group, Request::Head, rand::random()).await? {
                Receipt::Refused(refusal) => {
                    return Err(refusal).with_context(|| format!("cannot read {group}"));
                }
                Receipt::Nothing => return Ok(0),
                receipt => match self.vouched(group, receipt, None).await {
                    Ok(newest) => return Ok(newest.end()),
                    Err(refusal) => refuse("Receipt", group, refusal),
                },
            }
            sleep(self.net.retry).await;
        }
    }

    /// Verifies the packet or endorsement in `receipt`.
    pub(crate) async fn vouched(
        &self,
        group: &Group,
        receipt: Receipt,
        endorsed: Option<&Endorsed>,
    ) -> Result<Vouched, Refusal> {
        match receipt {
            Receipt::Packet(packet) => {
                let (hop, packets) = (Box::new(packet.hop_into(group)?.clone()), vec![*packet]);
                self.fetch_certificates_for(&packets).await;
                let verdict = self
                    .store()
                    .keyring
                    .verify_endorsed(packets, endorsed)
                    .pop();
                match verdict.unwrap_or(Err(Refusal::Signature)) {
                    Err(Refusal::Revoked) => Ok(Vouched::Packet(hop, None)),
                    verdict => Ok(Vouched::Packet(hop, Some(Box::new(verdict?)))),
                }
            }
            Receipt::Endorsement(endorsement) => {
                let missing = self.store().keyring.missing_for_endorsement(&endorsement);
                self.fetch_certificates(missing).await;
                let endorsed = self
                    .store()
                    .keyring
                    .verify_endorsement(*endorsement, group)?;
                Ok(Vouched::Range(Box::new(endorsed)))
            }
            _ => Err(Refusal::Misdirected),
        }
    }

    /// The moderator's answer, unverified. `unique` must be random.
    pub async fn request(
        &self,
        group: &Group,
        request: Request,
        unique: u64,
    ) -> anyhow::Result<Receipt> {
        let answer = self.net.fetch(request.interest(group, unique)).await?;
        Ok(Receipt::decode(answer.content()).unwrap_or_else(Receipt::Refused))
    }
}
