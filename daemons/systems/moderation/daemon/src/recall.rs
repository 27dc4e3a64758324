//! A moderator's side of taking a group back from its delegate.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::future::try_join_all;
use secbed_moderation_protocol::{
    AuthorityRequest, Group, Id, Receipt, Refusal, Request, Verified,
};
use secbed_ndn::Interest;
use tokio::time::sleep;

use crate::net::within;
use crate::peer::Peer;
use crate::verdicts::refuse;

const PACKETS_IN_FLIGHT: usize = 16;

/// What the delegate has signed for one number.
enum Returned {
    Packet(Box<Verified>),
    /// Nothing that may be kept, here or at any number before this one.
    NothingBefore(u64),
}

impl Peer {
    /// Ends the warrants for `group`, and moderates it again. Unless `discard` is set, the
    /// delegate's packets stay in the group, and their number is returned.
    ///
    /// It needs the authority. `patience` is for the authority, and again for the whole log.
    pub async fn recall(
        &self,
        group: &Group,
        discard: bool,
        patience: Duration,
    ) -> anyhow::Result<u64> {
        let (delegate, numbers) = self.store().delegation(group)?;
        let authority = self.store().anchor()?.authority;
        let publishing = self.publish_recall(&authority, group, numbers.end);
        within(patience, &authority, publishing).await?;
        if !discard {
            let collecting = within(patience, &delegate, self.collect(group, &delegate, numbers));
            collecting.await.with_context(|| {
                format!(
                    "the warrant has ended, and {group} is closed until `recall` succeeds. \
                     Run it again, or with --discard give up what {delegate} accepted"
                )
            })?;
        }
        self.store().resume(group, discard)
    }

    /// The authority's answer is unsigned, so only the entry in its list counts.
    async fn publish_recall(&self, authority: &Id, group: &Group, at: u64) -> anyhow::Result<()> {
        let anchor = self.store().anchor()?;
        let request = self.store().enrolment.recall(&anchor, group, at)?;
        let interest = Interest::new(AuthorityRequest::Recall.name(authority)).fresh();
        let answer = self.net.fetch(interest.with_parameters(&request)).await?;
        if let Ok(Receipt::Refused(refusal)) = Receipt::decode(answer.content()) {
            return Err(refusal).with_context(|| format!("{authority} refuses the recall"));
        }
        self.catch_up_with(authority, self.patience()).await?;
        ensure!(
            self.store().keyring.trust().resumes(group) >= at,
            "the list of {authority} does not show the recall; try again"
        );
        Ok(())
    }

    async fn collect(&self, group: &Group, from: &Id, numbers: Range<u64>) -> anyhow::Result<()> {
        let mut next = self.store().adopted_to(group, &numbers)?;
        while next < numbers.end {
            let asked = (next..numbers.end).take(PACKETS_IN_FLIGHT);
            let answers = try_join_all(asked.map(|at| self.returned(group, from, at))).await?;
            let mut packets = Vec::new();
            for (at, answer) in (next..).zip(answers) {
                next = next.max(match answer {
                    Returned::Packet(packet) => {
                        packets.push(*packet);
                        at + 1
                    }
                    Returned::NothingBefore(end) => end,
                });
            }
            self.store().adopt(group, &packets)?;
        }
        Ok(())
    }

    /// Asks until the answer is the delegate's own, so that nobody between can drop a message.
    async fn returned(&self, group: &Group, delegate: &Id, at: u64) -> anyhow::Result<Returned> {
        loop {
            let request = Request::Return(delegate.clone(), at);
            let outcome = match self.request(group, request, rand::random()).await? {
                Receipt::Refused(refusal) => {
                    return Err(refusal).with_context(|| format!("{delegate} returns no log"));
                }
                Receipt::Packet(packet) => {
                    self.fetch_certificates_for(std::slice::from_ref(&packet))
                        .await;
                    let verdict =
                        (self.store().keyring).verify_returned(*packet, group, delegate, at);
                    verdict.map(|kept| {
                        kept.map_or(Returned::NothingBefore(at + 1), |it| {
                            Returned::Packet(it.into())
                        })
                    })
                }
                Receipt::Endorsement(gap) => {
                    let missing = self.store().keyring.missing_for_endorsement(&gap);
                    self.fetch_certificates(missing).await;
                    let end = self.store().keyring.verify_gap(&gap, group, delegate, at);
                    end.map(Returned::NothingBefore)
                }
                _ => Err(Refusal::Misdirected),
            };
            match outcome {
                Ok(returned) => return Ok(returned),
                Err(refusal) => refuse("Receipt", group, refusal),
            }
            sleep(self.net.retry).await;
        }
    }
}
