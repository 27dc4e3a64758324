//! The role `abc-holder`: a wallet that consents to whatever a verifier asks.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::ensure;
use prometheus::{Histogram, exponential_buckets, register_histogram};
use secbed_credentials::wallet::{self, Wallet};
use secbed_credentials::{clock, store};
use secbed_credentials_client::{Client, IssuerClient};
use secbed_credentials_crypto::{Feature, PublicKey, Token};
use secbed_credentials_protocol::{Accepted, Asked, Refusal, Showing};
use secbed_runtime::inspect::{self, Fate};
use secbed_runtime::{Action, Daemon, DaemonArgs};
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::impersonation::guessable_secret;
use crate::meter::Meter;
use crate::pseudonyms::sign_in;
use crate::{ISSUER_KEY, VERIFIER_KEY, address_of, sights};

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
    /// An action holds this lock until it ends, so actions run one at a time.
    pub wallet: Mutex<Wallet>,
    peers: PathBuf,
    proving: Histogram,
}

#[derive(Deserialize)]
struct Get {
    from: String,
    count: u32,
    tokens: u32,
    ahead: bool,
}

#[derive(Deserialize)]
struct Source {
    from: String,
}

#[derive(Deserialize)]
struct Show {
    to: String,
    count: u32,
    reuse: bool,
    hold: bool,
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
        let daemon = holder.serve(daemon, "get_carelessly", get_carelessly);
        let daemon = holder.serve(daemon, "sign_in", sign_in);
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

    pub async fn connect(&self, issuer: &str) -> anyhow::Result<IssuerClient> {
        IssuerClient::connect(&address_of(issuer), self.key_of(issuer)?).await
    }

    pub async fn ask(&self, verifier: &str) -> anyhow::Result<(Client, Asked)> {
        ask(&self.peers, verifier).await
    }
}

/// Gets a challenge from the holder of the TLS key that the verifier published.
pub async fn ask(peers: &Path, verifier: &str) -> anyhow::Result<(Client, Asked)> {
    let key = store::read(&peers.join(verifier).join(VERIFIER_KEY))?;
    let mut connection = Client::new(&address_of(verifier), Some(key))?;
    let asked = connection.challenge().await?;
    ensure!(
        asked.challenge.verifier == verifier.to_lowercase(),
        "{verifier} sent another verifier's challenge"
    );
    Ok((connection, asked))
}

async fn get(holder: Arc<Holder>, action: Action<Get>) -> anyhow::Result<()> {
    let Get {
        from,
        count,
        tokens,
        ahead,
    } = action.with;
    let mut wallet = holder.wallet.lock().await;
    // The issuer's TLS key is checked once, and that is no part of any one issuance's cost.
    let issuer = holder.connect(&from).await?;
    let mut meter = Meter::new(action.samples, std::slice::from_ref(&from)).await?;
    for _ in 0..count {
        meter.add(
            &from,
            obtain(&mut wallet, &issuer, tokens, ahead).await?.client(),
        )?;
        meter.lap()?;
    }
    Ok(())
}

/// The control for the holder's secret. The credential is not kept.
async fn get_carelessly(holder: Arc<Holder>, action: Action<Source>) -> anyhow::Result<()> {
    let identity = &holder.wallet.lock().await.identity;
    let mut issuer = holder.connect(&action.with.from).await?;
    let period = issuer.key().period_at(clock::now());
    let (invitation, offer) = issuer.open(identity, period, 1).await?;
    (issuer.close_with(identity, guessable_secret(), &invitation, &offer)).await?;
    Ok(())
}

/// One issuance, on a new connection.
async fn obtain(
    wallet: &mut Wallet,
    issuer: &IssuerClient,
    batch: u32,
    ahead: bool,
) -> anyhow::Result<IssuerClient> {
    let mut issuer = issuer.reconnect()?;
    let batches = issuer.key().scheme().has(Feature::TokenBatches);
    let tokens = if batches { batch } else { 1 };
    wallet.get(&mut issuer, tokens, ahead).await?;
    Ok(issuer)
}

async fn show(holder: Arc<Holder>, action: Action<Show>) -> anyhow::Result<()> {
    let Show {
        to,
        count,
        reuse,
        hold,
        renew,
        tokens,
    } = action.with;
    let mut wallet = holder.wallet.lock().await;
    let renewal = match &renew {
        Some(node) => Some((node, holder.connect(node).await?)),
        None => None,
    };
    let peers = Vec::from_iter(renew.iter().chain([&to]).cloned());
    let mut meter = Meter::new(action.samples.clone(), &peers).await?;
    for _ in 0..count {
        if let Some((node, issuer)) = &renewal
            && !has_unshown(&mut wallet, issuer.key())
        {
            meter.add(
                node,
                obtain(&mut wallet, issuer, tokens, false).await?.client(),
            )?;
        }
        // One connection for each showing, since a shared one would link them.
        let (mut connection, asked) = holder.ask(&to).await?;
        let asked_at = Instant::now();
        let token = if reuse { Token::Reuse } else { Token::Fresh };
        let tls_key = connection.peer_key()?;
        let showing = holder
            .proving
            .observe_closure_duration(|| wallet.present(&asked, tls_key, token))?;
        if inspect::is_on() {
            sights::at_the_holder(
                &showing,
                &wallet.entry(asked.issuer)?.stored.last().attributes,
            );
        }
        if hold {
            tokio::task::spawn_blocking(move || wallet::hold(asked_at, ())).await?;
        }
        let accepted = verdict(&mut connection, &showing).await?.is_some();
        meter.add(&to, &connection)?;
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
            .entry(key.into())
            .is_ok_and(|entry| entry.current().is_ok_and(|it| it.tokens() > 0))
}

/// A refusal is a result. Any other failure is an error, and so cannot pass for a defence.
pub async fn verdict(verifier: &mut Client, showing: &Showing) -> anyhow::Result<Option<Accepted>> {
    let outcome = verifier.submit(showing).await;
    if inspect::is_on() {
        let answer = outcome.as_ref().map_or_else(
            |error| error.root_cause().to_string(),
            |_| "accepted".into(),
        );
        secbed_credentials::verifier::show(Fate::Sent, &verifier.url().host, showing, &answer);
    }
    match outcome {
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
