//! `ping`, in the manner of IBR-DTN's dtnping. Requests leave on schedule, answered or not.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use secbed_dtn_client::{Client, Lifetime, Request, Sending};
use secbed_dtn_protocol::endpoint::{self, ECHO};
use secbed_runtime::load::{Load, Pacer};
use secbed_runtime::{Samples, quantities};
use tokio::time::Instant;

use crate::options::{Folder, MAX_BUNDLE};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folder: Folder,
    /// A node, or the endpoint of its echo service
    to: String,
    /// How many requests to send
    #[arg(long, default_value = "4", value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// The time between requests
    #[arg(long, value_name = "TIME", value_parser = quantities::duration, default_value = "1s")]
    every: Duration,
    /// The payload's size
    #[arg(long, value_parser = quantities::size, default_value = "64B")]
    size: u64,
    /// The wait for the last reply, and the lifetime of each bundle
    #[arg(long, value_name = "TIME", value_parser = quantities::duration, default_value = "30s")]
    timeout: Duration,
    /// Neither encrypt nor sign
    #[arg(long)]
    plain: bool,
}

/// A series of requests to an echo service.
pub struct Ping {
    /// A node, or the endpoint of its echo service.
    pub to: String,
    /// The length of each payload.
    pub size: usize,
    /// The wait for the last reply, and the lifetime of each bundle.
    pub timeout: Duration,
    /// Neither encrypt nor sign.
    pub plain: bool,
}

impl Ping {
    /// A request to the echo service, from a new service that only its replies will come to.
    pub fn request(&self) -> anyhow::Result<Sending> {
        ensure!(
            (8..=MAX_BUNDLE).contains(&self.size),
            "a ping's payload has from 8 bytes to 1 GiB"
        );
        let node = endpoint::parse_node(&self.to).map(|node| ECHO.at(&node));
        Ok(Sending {
            priority: Default::default(),
            from: (100_000 + rand::random::<u32>() / 2).to_string(),
            to: node.or_else(|_| endpoint::parse(&self.to))?.to_string(),
            lifetime: Lifetime::AtMost(self.timeout),
            plain: self.plain,
            due: None,
            subject: None,
        })
    }

    /// Calls `on_reply` with each request's number and round-trip time, and counts the lost.
    pub async fn run(
        &self,
        state: &Path,
        mut pacer: Pacer,
        mut on_reply: impl FnMut(u64, Duration),
    ) -> anyhow::Result<u64> {
        let sending = self.request()?;
        let (mut sender, mut receiver) =
            (Client::connect(state).await?, Client::connect(state).await?);
        let sent = std::sync::Mutex::new(HashMap::new());
        let sent = || secbed_runtime::lock(&sent);
        let mut missing = pacer.count();
        let requests = async {
            let mut payload = vec![b'.'; self.size];
            while let Some(number) = pacer.next().await {
                payload[..8].copy_from_slice(&number.to_be_bytes());
                sent().insert(number, Instant::now());
                sender
                    .call(&Request::Send(sending.clone()), &payload)
                    .await?;
            }
            tokio::time::sleep(self.timeout).await;
            anyhow::Ok(())
        };
        let replies = async {
            while missing > 0 {
                let (_, payload) = receiver.receive(&sending.from).await?;
                let number = payload.first_chunk().copied().map(u64::from_be_bytes);
                if let Some((number, at)) = number.and_then(|number| sent().remove_entry(&number)) {
                    on_reply(number, at.elapsed());
                    missing -= 1;
                }
                receiver.collect().await?;
            }
            anyhow::Ok(())
        };
        tokio::select! {
            outcome = requests => outcome?,
            outcome = replies => outcome?,
        }
        Ok(missing)
    }
}

pub async fn ping(args: Args) -> anyhow::Result<()> {
    let every = args.every.as_secs_f64().max(1e-6);
    let load = Load {
        rate: 1.0 / every,
        duration: every * f64::from(args.count),
    };
    let ping = Ping {
        to: args.to,
        size: usize::try_from(args.size).context("the size is too large")?,
        timeout: args.timeout,
        plain: args.plain,
    };
    let mut times = Vec::new();
    let on_reply = |number, time: Duration| {
        println!(
            "{} bytes from {}: seq={number} time={:.2} ms",
            ping.size,
            ping.to,
            time.as_secs_f64() * 1e3
        );
        times.push(time.as_secs_f64() * 1e3);
    };
    let lost = ping
        .run(
            &args.folder.dir,
            Pacer::new(load, Samples::default())?,
            on_reply,
        )
        .await?;
    ensure!(!times.is_empty(), "no reply came from {}", ping.to);
    times.sort_by(f64::total_cmp);
    let [least, median, most] = [0, times.len() / 2, times.len() - 1].map(|index| times[index]);
    println!(
        "{} sent, {lost} lost; min/median/max {least:.2}/{median:.2}/{most:.2} ms",
        args.count
    );
    Ok(())
}
