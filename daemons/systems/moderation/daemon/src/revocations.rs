//! Reading the authorities' revocation lists.

use std::time::Duration;

use anyhow::Context;
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use futures_util::stream::FuturesOrdered;
use secbed_moderation_protocol::{AuthorityRequest, Id};
use secbed_ndn::{Data, Interest};
use secbed_runtime::complain;
use tokio::time::{Instant, sleep, timeout};
use tracing::info;

use crate::peer::Peer;
use crate::verdicts::refuse;

/// The least time for which a silent authority is waited for.
const MIN_PATIENCE: Duration = Duration::from_secs(5);
const ENTRIES_IN_FLIGHT: u64 = 16;

/// An attempt to read the revocation lists to their ends.
pub struct Check {
    /// When it ended.
    pub at: Instant,
    /// Whether every authority answered.
    pub reached: bool,
}

impl Check {
    pub async fn new(peer: &Peer, patience: Duration) -> anyhow::Result<Self> {
        let reached = peer.catch_up(patience).await?;
        Ok(Self {
            at: Instant::now(),
            reached,
        })
    }
}

impl Peer {
    /// For how long an authority may be silent before it counts as out of reach.
    pub fn patience(&self) -> Duration {
        self.net.lifetime().max(MIN_PATIENCE)
    }

    /// Reads to its end the list of every authority that answers within `patience`, and tells
    /// whether all did. It fails if one answers and its entries then do not come.
    pub async fn catch_up(&self, patience: Duration) -> anyhow::Result<bool> {
        let authorities = self.authorities();
        let all = authorities
            .iter()
            .map(|it| self.catch_up_with(it, patience));
        Ok(!try_join_all(all).await?.contains(&false))
    }

    /// The same for one authority.
    pub async fn catch_up_with(&self, authority: &Id, patience: Duration) -> anyhow::Result<bool> {
        let length = timeout(patience, self.list_length(authority)).await;
        let Some(length) = length.unwrap_or(Ok(None))? else {
            return Ok(false);
        };
        while self.next_entry(authority) < length {
            let reading = timeout(self.patience(), self.read_entries(authority, length)).await;
            reading.ok().with_context(|| {
                let next = self.next_entry(authority);
                format!(
                    "the revocation list of {authority} has {length} entries, and only {next} came"
                )
            })??;
        }
        Ok(true)
    }

    /// Obeys each new entry as it is issued.
    pub async fn watch(&self, authority: &Id) -> anyhow::Result<()> {
        loop {
            self.read_entries(authority, self.next_entry(authority) + 1)
                .await?;
        }
    }

    /// `None` if the forwarders have no route to the authority.
    async fn list_length(&self, authority: &Id) -> anyhow::Result<Option<u64>> {
        loop {
            let unique = rand::random();
            let interest = Interest::new(AuthorityRequest::Length(unique).name(authority));
            let Some(answer) = self.net.fetch_if_routed(interest).await? else {
                return Ok(None);
            };
            let length = self.store().keyring.list_length(authority, unique, &answer);
            match length {
                Ok(length) => return Ok(Some(length)),
                Err(refusal) => refuse("List's length", answer.name(), refusal),
            }
            sleep(self.net.retry).await;
        }
    }

    /// Obeys some more of the entries before `end`. Another task may be doing the same.
    async fn read_entries(&self, authority: &Id, end: u64) -> anyhow::Result<()> {
        let fetch =
            |request: AuthorityRequest| self.net.fetch(Interest::new(request.name(authority)));
        let first = self.next_entry(authority);
        let numbers = first..end.min(first + ENTRIES_IN_FLIGHT);
        let entries = numbers.clone().map(AuthorityRequest::Bulletin).map(fetch);
        let mut entries: FuturesOrdered<_> = entries.collect();
        for number in numbers {
            let mut entry = entries
                .next()
                .await
                .context("an entry was not asked for")??;
            let mut poisoned = false;
            while self.next_entry(authority) == number {
                let order = self.store().apply_bulletin(&entry)?;
                match order {
                    Ok(order) => {
                        info!(%authority, "{order}");
                        break;
                    }
                    Err(refusal) => refuse("List's entry", entry.name(), refusal),
                }
                if std::mem::replace(&mut poisoned, true) {
                    sleep(self.net.retry).await;
                } else {
                    complain(
                        "false_entry",
                        format_args!(
                            "a false entry of the revocation list of {authority} came; asking past the caches"
                        ),
                    );
                }
                let outer = fetch(AuthorityRequest::Rebulletin(number, rand::random())).await?;
                entry = Data::decode(outer.content().clone()).unwrap_or(outer);
            }
        }
        Ok(())
    }

    fn next_entry(&self, authority: &Id) -> u64 {
        self.store().keyring.trust().next_bulletin(authority)
    }
}
