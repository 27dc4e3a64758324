//! Sending signed packets to a moderator.

use std::fmt;

use anyhow::bail;
use futures_util::{StreamExt, TryStreamExt, stream};
use secbed_moderation_protocol::{
    Challenge, Draft, Group, Id, Kind, Packet, Receipt, Refusal, Request, SEGMENT_SIZE,
};
use secbed_ndn::Bytes;
use tokio::time::sleep;

use crate::db::Queries;
use crate::peer::Peer;
use crate::verdicts::refuse;

const SEGMENTS_IN_FLIGHT: usize = 16;

/// What became of a message.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Outcome {
    /// The moderator signed it, under this sequence number and any further ones.
    Accepted(u64),
    /// It waits for a person's approval.
    Held,
    /// The moderator turned it down.
    Refused(Refusal),
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Accepted(sequence) => write!(f, "accepted as {sequence}"),
            Self::Held => f.write_str("held for approval"),
            Self::Refused(refusal) => write!(f, "refused: {refusal}"),
        }
    }
}

impl Peer {
    /// Signs and sends `body`, encrypted if there is a `recipient`.
    pub async fn post(
        &self,
        group: &Group,
        body: Bytes,
        recipient: Option<&Id>,
    ) -> anyhow::Result<Outcome> {
        let mut draft = Draft::new(body)?;
        if let Some(recipient) = recipient {
            draft = self.store().keyring.encrypt(draft, recipient)?;
        }
        self.send(group, draft).await
    }

    /// Becomes a member, who answers the moderator's polls with `status` if there is one.
    pub async fn join(&self, group: &Group, status: Option<&[u8]>) -> anyhow::Result<Outcome> {
        if let Some(status) = status {
            anyhow::ensure!(
                status.len() <= SEGMENT_SIZE,
                "a status may have at most {SEGMENT_SIZE} bytes"
            );
            let row = (group.to_string(), status);
            self.store()
                .db
                .run("REPLACE INTO statuses VALUES (?, ?)", row)?;
        }
        self.send(group, Draft::of_kind(Kind::Join)).await
    }

    /// Ends the membership, and answers no more polls.
    pub async fn leave(&self, group: &Group) -> anyhow::Result<Outcome> {
        self.store()
            .db
            .run("DELETE FROM statuses WHERE grp = ?", [group.to_string()])?;
        self.send(group, Draft::of_kind(Kind::Leave)).await
    }

    /// A newly signed status for a moderator's poll: step 3 of the paper's figure 3.
    pub fn answer_poll(
        &self,
        group: &Group,
        challenge: Option<Challenge>,
    ) -> anyhow::Result<Option<Packet>> {
        let mut store = self.store();
        let sql = "SELECT status FROM statuses WHERE grp = ?";
        match store.db.one::<Vec<u8>>(sql, [group.to_string()])? {
            Some(status) => Ok(store
                .publish(group, &[Draft::status(status, challenge)?])?
                .pop()),
            None => Ok(None),
        }
    }

    /// Submits the segments of one message, which may have been through other groups already.
    pub async fn submit(&self, group: &Group, packets: &[Packet]) -> anyhow::Result<Outcome> {
        let submissions: Vec<_> = (packets.iter())
            .map(|packet| self.submit_segment(group, packet))
            .collect();
        let outcomes: Vec<_> = stream::iter(submissions)
            .buffer_unordered(SEGMENTS_IN_FLIGHT)
            .try_collect()
            .await?;
        let weight = |outcome: &Outcome| match outcome {
            Outcome::Accepted(_) => 2,
            Outcome::Refused(_) => 1,
            Outcome::Held => 0,
        };
        match outcomes.into_iter().flatten().max_by_key(weight) {
            Some(outcome) => Ok(outcome),
            None => bail!("{group} has given up waiting for some segments; post the message again"),
        }
    }

    /// The moderator's answer to `packet`, unverified.
    pub async fn exchange(&self, group: &Group, packet: &Packet) -> anyhow::Result<Receipt> {
        let interest = Request::Submit.interest(group, rand::random());
        let answer = self
            .net
            .fetch(interest.with_parameters(packet.data().wire()))
            .await?;
        Ok(Receipt::decode(answer.content()).unwrap_or_else(Receipt::Refused))
    }

    async fn send(&self, group: &Group, draft: Draft) -> anyhow::Result<Outcome> {
        let packets = self.store().publish(group, &[draft])?;
        self.submit(group, &packets).await
    }

    async fn submit_segment(
        &self,
        group: &Group,
        packet: &Packet,
    ) -> anyhow::Result<Option<Outcome>> {
        loop {
            let moderated = match self.exchange(group, packet).await? {
                Receipt::Nothing => return Ok(None),
                Receipt::Held => return Ok(Some(Outcome::Held)),
                Receipt::Refused(refusal) => return Ok(Some(Outcome::Refused(refusal))),
                Receipt::Endorsement(_) => Err(Refusal::Misdirected),
                Receipt::Packet(moderated) => self.verify(*moderated).await,
            };
            let outcome = moderated.and_then(|moderated| {
                let moderated = moderated.packet();
                let sequence = moderated.hop_into(group)?.sequence;
                let sequence = sequence.saturating_sub(moderated.post().segment.index);
                match moderated.post() {
                    post if post == packet.post() => Ok(Outcome::Accepted(sequence)),
                    post if post.w() == packet.post().w() => {
                        Ok(Outcome::Refused(Refusal::Repeated))
                    }
                    _ => Err(Refusal::Misdirected),
                }
            });
            match outcome {
                Ok(outcome) => return Ok(Some(outcome)),
                Err(refusal) => refuse("Receipt", group, refusal),
            }
            sleep(self.net.retry).await;
        }
    }
}
