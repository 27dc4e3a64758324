//! Interests that are sent until they are answered.

use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use secbed_moderation_protocol::Receipt;
use secbed_ndn::mgmt::ControlParameters;
use secbed_ndn::{Data, Interest, NackReason, Name};
use secbed_ndn_client::{Client, Error};
use tokio::time::{Instant, sleep_until};

/// An Interest outlives this many retransmissions. A forwarder that sees one while the first is
/// pending tries another next hop, which is how Interests find a surviving path.
const OVERLAP: u32 = 4;

#[derive(Clone, clap::Args)]
pub struct NetArgs {
    /// The Unix socket of the NDN forwarder
    #[arg(
        long,
        global = true,
        env = "SECBED_NDN_SOCKET",
        default_value = "/run/nfd/nfd.sock"
    )]
    pub socket: PathBuf,
    /// The time after which an Interest is sent again. Keep it above the round trip
    #[arg(long, global = true, value_name = "TIME", default_value = "0.5", value_parser = period)]
    pub retry: Duration,
}

/// A connection to the forwarder that sends Interests again until they are answered.
#[derive(Clone)]
pub struct Net {
    /// The connection itself.
    pub client: Client,
    /// The time after which an Interest is sent again.
    pub retry: Duration,
}

impl Net {
    pub(crate) async fn connect(args: &NetArgs, patience: Duration) -> anyhow::Result<Self> {
        Ok(Self {
            client: Client::connect(&args.socket, patience).await?,
            retry: args.retry,
        })
    }

    /// For how long one Interest stays pending.
    pub fn lifetime(&self) -> Duration {
        self.retry * OVERLAP
    }

    /// Waits for as long as it takes. The caller sets the deadline.
    pub async fn fetch(&self, interest: Interest) -> anyhow::Result<Data> {
        Ok(self.persist(interest, false).await?)
    }

    /// The same, but gives `None` as soon as the forwarders say that they have no route.
    pub async fn fetch_if_routed(&self, interest: Interest) -> anyhow::Result<Option<Data>> {
        match self.persist(interest, true).await {
            Err(Error::Nack(_)) => Ok(None),
            outcome => Ok(Some(outcome?)),
        }
    }

    async fn persist(&self, interest: Interest, needs_route: bool) -> Result<Data, Error> {
        let interest = interest.with_lifetime(self.lifetime());
        let mut attempts = FuturesUnordered::new();
        let mut due = Instant::now();
        // A Nack comes at once, so the first retries are quick and later ones slow down.
        let mut after_nack = self.retry / 16;
        loop {
            if due <= Instant::now() {
                attempts.push(self.client.express(&interest));
                due = Instant::now() + self.retry;
            }
            tokio::select! {
                biased;
                Some(outcome) = attempts.next() => match outcome {
                    Ok(data) => return Ok(data),
                    Err(error @ Error::Nack(NackReason::NoRoute)) if needs_route => return Err(error),
                    Err(Error::Nack(_) | Error::Disconnected) => {
                        due = due.min(Instant::now() + after_nack);
                        after_nack = self.retry.min(after_nack * 2);
                    }
                    Err(Error::Timeout | Error::TooManyPending) => {}
                    Err(error) => return Err(error),
                },
                () = sleep_until(due) => {}
            }
        }
    }

    /// Restores or removes the forwarder's route to a prefix that this connection has registered.
    pub async fn set_route(&self, prefix: &Name, present: bool) {
        let verb = if present { "register" } else { "unregister" };
        let route = ControlParameters::named(prefix.clone());
        if let Err(error) = self.client.command("rib", verb, &route).await {
            tracing::warn!(%error, %prefix, "cannot {verb} a route");
        }
    }

    /// Sends Data. If that fails, the consumer will ask again.
    pub async fn put(&self, data: &Data) {
        if let Err(error) = self.client.put(data).await {
            tracing::debug!(%error, name = %data.name(), "an answer was lost");
        }
    }

    /// A receipt is of use to one asker only. A name too long to answer under gets none.
    pub async fn put_receipt(&self, name: Name, receipt: &Receipt) {
        if let Ok(data) = receipt.encode(name) {
            let _ = self.client.put_uncached(&data).await;
        }
    }
}

/// Fails if `work`, which waits for `whom`, takes longer than `patience`.
pub async fn within<T>(
    patience: Duration,
    whom: &impl Display,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    let outcome = tokio::time::timeout(patience, work).await.ok();
    outcome.with_context(|| {
        let waited = patience.as_secs_f64();
        format!("{whom} gave no valid answer in {waited} s; check that it runs and has a route")
    })?
}

/// Reads a duration that a timer can wait for.
pub fn period(text: &str) -> anyhow::Result<Duration> {
    let period = secbed_runtime::quantities::seconds(text)?;
    anyhow::ensure!(
        period >= Duration::from_millis(1),
        "it must be at least 1ms"
    );
    Ok(period)
}
