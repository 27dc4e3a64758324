//! The role `abc-holder`: a wallet that consents to whatever a verifier asks.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use prometheus::{Histogram, exponential_buckets, register_histogram};
use secbed_credentials::{Feature, PublicKey, Token};
use secbed_runtime::{Action, Daemon, DaemonArgs};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::meter::Meter;
use super::{ISSUER_KEY, connect};
use crate::api::{Accepted, Asked, KeyId, Refusal, Showing};
use crate::http::Connection;
use crate::store;
use crate::wallet::{Wallet, submit};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    dir: PathBuf,
    #[arg(long)]
    peers: PathBuf,
    #[command(flatten)]
    daemon: DaemonArgs,
}

pub struct Holder {
    /// An action keeps it to the end, so actions take turns.
    pub wallet: Mutex<Wallet>,
    peers: PathBuf,
    proving: Histogram,
}

#[derive(Deserialize)]
struct Get {
    from: String,
    count: u32,
    tokens: u32,
}

#[derive(Deserialize)]
struct Show {
    to: String,
    count: u32,
    reuse: bool,
    renew: Option<String>,
    tokens: u32,
}

impl Args {
    #[tokio::main(worker_threads = 2)]
    pub async fn run(self, extend: fn(Daemon, &Arc<Holder>) -> Daemon) -> anyhow::Result<()> {
        let buckets = exponential_buckets(1e-4, 2.0, 16)?;
        let holder = Arc::new(Holder {
            wallet: Mutex::new(Wallet::open(&self.dir)?),
            peers: self.peers,
            proving: register_histogram!("abc_proving_seconds", "Time to make a showing", buckets)?,
        });
        let daemon = holder.serve(Daemon::new(self.daemon)?, "get", get);
        let daemon = extend(holder.serve(daemon, "show", show), &holder);
        daemon.readiness().set();
        daemon.run(std::future::pending()).await
    }
}

impl Holder {
    /// Adds an action that records the series `done` at its end, for a timeline to wait on.
    pub fn serve<With, Work>(
        self: &Arc<Self>,
        daemon: Daemon,
        name: &str,
        work: fn(Arc<Self>, Action<With>) -> Work,
    ) -> Daemon
    where
        With: serde::de::DeserializeOwned + Send + 'static,
        Work: Future<Output = anyhow::Result<()>> + Send + 'static,
    {
        let holder = self.clone();
        daemon.action(name, move |action: Action<With>| {
            let (samples, work) = (action.samples.clone(), work(holder.clone(), action));
            async move { work.await.map(|()| samples.record("done", 1.0)) }
        })
    }

    pub fn key_of(&self, issuer: &str) -> anyhow::Result<PublicKey> {
        store::read(&self.peers.join(issuer).join(ISSUER_KEY))
    }
}

async fn get(holder: Arc<Holder>, action: Action<Get>) -> anyhow::Result<()> {
    let Get {
        from,
        count,
        tokens,
    } = action.with;
    let (mut wallet, key) = (holder.wallet.lock().await, holder.key_of(&from)?);
    let mut meter = Meter::new(action.samples, std::slice::from_ref(&from)).await?;
    for _ in 0..count {
        obtain(&mut wallet, &mut meter, &from, &key, tokens).await?;
        meter.lap()?;
    }
    Ok(())
}

async fn obtain(
    wallet: &mut Wallet,
    meter: &mut Meter,
    issuer: &str,
    key: &PublicKey,
    batch: u32,
) -> anyhow::Result<()> {
    let tokens = if key.scheme().has(Feature::TokenBatches) {
        batch
    } else {
        1
    };
    let mut connection = connect(issuer).await?;
    wallet.get(&mut connection, key, tokens).await?;
    meter.add(issuer, connection)
}

async fn show(holder: Arc<Holder>, action: Action<Show>) -> anyhow::Result<()> {
    let Show {
        to,
        count,
        reuse,
        renew,
        tokens,
    } = action.with;
    let mut wallet = holder.wallet.lock().await;
    let renewal = renew
        .as_ref()
        .map(|issuer| holder.key_of(issuer).map(|key| (issuer, key)))
        .transpose()?;
    let peers = Vec::from_iter(renew.iter().chain([&to]).cloned());
    let mut meter = Meter::new(action.samples.clone(), &peers).await?;
    for _ in 0..count {
        if let Some((issuer, key)) = renewal
            .as_ref()
            .filter(|(_, key)| !has_unshown(&mut wallet, key))
        {
            obtain(&mut wallet, &mut meter, issuer, key, tokens).await?;
        }
        // One connection for each showing, since a shared one would link them.
        let (mut connection, asked) = ask(&to).await?;
        let token = if reuse { Token::Reuse } else { Token::Fresh };
        let showing = holder
            .proving
            .observe_closure_duration(|| wallet.present(&asked, token))?;
        let accepted = verdict(&mut connection, &showing).await?.is_some();
        meter.add(&to, connection)?;
        meter.lap()?;
        action.samples.record_flag("accepted", accepted);
        action
            .samples
            .record("proof_bytes", showing.presentation.proof.len() as f64);
    }
    Ok(())
}

/// Whether the wallet can make a showing that repeats nothing of an earlier one.
fn has_unshown(wallet: &mut Wallet, key: &PublicKey) -> bool {
    let lasting = [Feature::MultiShow, Feature::TokenBatches]
        .into_iter()
        .any(|it| key.scheme().has(it));
    lasting
        && wallet
            .entry(KeyId(*key.id()))
            .is_ok_and(|entry| entry.credential.tokens() > 0)
}

pub async fn ask(verifier: &str) -> anyhow::Result<(Connection, Asked)> {
    let mut connection = connect(verifier).await?;
    let asked: Asked = connection.ask("/challenges").await?;
    ensure!(
        asked.challenge.verifier == verifier.to_lowercase(),
        "{verifier} sent another verifier's challenge"
    );
    Ok((connection, asked))
}

/// A refusal is a result. Any other failure is an error, and so cannot pass for a defence.
pub async fn verdict(
    verifier: &mut Connection,
    showing: &Showing,
) -> anyhow::Result<Option<Accepted>> {
    match submit(verifier, showing).await {
        Err(error)
            if error
                .downcast_ref::<Refusal>()
                .is_some_and(|it| it.reason.status() == 403) =>
        {
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}
