//! A moderator's side of handing a group to a delegate.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use secbed_moderation_protocol::{Group, HandoverPart, Id, Receipt, Refusal, Request, Term};
use secbed_ndn::Bytes;
use secbed_runtime::unix_milliseconds;

use crate::net::within;
use crate::peer::Peer;

const PARTS_IN_FLIGHT: usize = 4;

impl Peer {
    /// Hands `group` to `delegate` for `duration`, or renews the warrant. `patience` is for each answer.
    /// [`Term`] explains `strict`.
    pub async fn delegate(
        &self,
        group: &Group,
        delegate: &Id,
        duration: Duration,
        strict: bool,
        patience: Duration,
    ) -> anyhow::Result<()> {
        ensure!(
            *delegate != self.id,
            "a moderator cannot be its own delegate"
        );
        let offer = |verb: fn(Id) -> Request, wire: Option<Bytes>| async move {
            let mut interest = verb(delegate.clone()).interest(group, rand::random());
            if let Some(wire) = wire {
                interest = interest.with_parameters(&wire);
            }
            let answer = within(patience, delegate, self.net.fetch(interest)).await?;
            match Receipt::decode(answer.content())? {
                Receipt::Refused(Refusal::Policy) => {
                    bail!("{delegate} does not stand in for {}", self.id)
                }
                Receipt::Refused(refusal) => {
                    Err(refusal).context(format!("{delegate} refuses the warrant"))
                }
                _ => Ok(()),
            }
        };
        // Undoing a handover needs the authority, so first see that the delegate is there and willing.
        offer(Request::Delegate, None).await?;
        let expires = unix_milliseconds() + duration.as_millis() as u64;
        let (warrant, records) =
            self.store()
                .hand_over(group, delegate, Term { expires, strict })?;
        let offer_warrant = || offer(Request::Delegate, Some(warrant.data().wire().clone()));
        let handing = async {
            match offer_warrant().await {
                Err(error) if error.downcast_ref() == Some(&Refusal::Incomplete) => {}
                outcome => return outcome,
            }
            let send = |part| async move {
                let part = self.store().keyring.sign_part(part)?;
                offer(Request::Hand, Some(part.data().wire().clone())).await
            };
            let parts = stream::iter(HandoverPart::cut(group, &records)).map(send);
            parts
                .buffer_unordered(PARTS_IN_FLIGHT)
                .try_collect::<()>()
                .await?;
            offer_warrant().await
        };
        handing
            .await
            .context("the group is closed until `delegate` succeeds")
    }
}
