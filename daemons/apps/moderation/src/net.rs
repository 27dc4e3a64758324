//! Interests that are sent until they are answered.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use secbed_mis::Receipt;
use secbed_ndn::{Data, Interest, Name};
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
    #[arg(long, global = true, value_name = "SECONDS", default_value = "0.5", value_parser = period)]
    pub retry: Duration,
}

#[derive(Clone)]
pub struct Net {
    pub client: Client,
    pub retry: Duration,
}

impl Net {
    pub async fn connect(args: &NetArgs, patience: Duration) -> anyhow::Result<Self> {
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
                    Err(Error::Nack(_) | Error::Disconnected) => {
                        due = due.min(Instant::now() + after_nack);
                        after_nack = self.retry.min(after_nack * 2);
                    }
                    Err(Error::Timeout | Error::TooManyPending) => {}
                    Err(error) => return Err(error.into()),
                },
                () = sleep_until(due) => {}
            }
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

/// Reads a number of seconds above zero.
pub fn period(text: &str) -> anyhow::Result<Duration> {
    let number = text
        .parse()
        .or(Err(anyhow::anyhow!("give seconds, such as 0.5 or 30")))?;
    anyhow::ensure!(number >= 0.001, "it must be at least 0.001 seconds");
    secbed_runtime::load::seconds(number)
}
