//! The role `abc-crowd`: several wallets that visit a verifier in random order, for the linker.
//!
//! They share one process and one address, and each visitor is drawn afresh. So nothing but a
//! wallet's own contents and work can tell it from the others, however busy the host is.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use secbed_credentials::store;
use secbed_credentials::wallet::{self, Wallet};
use secbed_credentials_client::{Client, IssuerClient};
use secbed_credentials_crypto::{Bytes, Feature, MAX_TOKENS, Token};
use secbed_credentials_protocol::{Accepted, Asked, Fingerprint, SHORTEST_HOLD, Showing};
use secbed_runtime::{Action, Daemon, DaemonArgs};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use tokio::task::{JoinSet, block_in_place, spawn_blocking};

use crate::holder::ask;
use crate::transcripts::Label;
use crate::{ISSUER_KEY, address_of};

/// Below a verifier's limit on the connections from one address.
const MAX_WAITING: usize = 48;
/// As many nonces fit in one request.
const LABELS: usize = 1000;
/// With two more proofs at most, a bit that is set half of the time is set in seven of eight.
const REDRAWS: usize = 2;

#[derive(clap::Args)]
pub struct Identities {
    #[command(flatten)]
    folders: Folders,
    #[arg(long)]
    public: PathBuf,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folders: Folders,
    #[arg(long)]
    peers: PathBuf,
    #[command(flatten)]
    daemon: DaemonArgs,
}

#[derive(clap::Args)]
struct Folders {
    #[arg(long)]
    dir: PathBuf,
    #[arg(long)]
    wallets: usize,
}

struct Crowd {
    wallets: Mutex<Vec<Wallet>>,
    peers: PathBuf,
}

#[derive(Deserialize)]
struct Visits {
    from: String,
    to: String,
    count: usize,
    spare: usize,
    hold: bool,
    leak: Leak,
    delay: f64,
}

/// A flaw that is planted in every wallet, as a control for the linker.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Leak {
    None,
    /// The body grows by the length of the first attribute.
    Size,
    /// Each wallet favours high values in one byte of the proof.
    Byte,
    /// Each wallet takes `delay` longer to prove than the one before.
    Delay,
    /// One U-Prove token is shown again and again.
    Reuse,
}

/// A showing, and a field that verifiers ignore.
#[derive(Serialize)]
struct Body {
    #[serde(flatten)]
    showing: Showing,
    #[serde(skip_serializing_if = "Option::is_none")]
    filler: Option<String>,
}

/// The public file with the key of the wallet that is numbered so, from 1.
pub fn key_file(number: impl std::fmt::Display) -> String {
    format!("holder-{number}.json")
}

impl Folders {
    fn open(&self, open: fn(&Path) -> anyhow::Result<Wallet>) -> anyhow::Result<Vec<Wallet>> {
        let folders = (1..=self.wallets).map(|number| self.dir.join(number.to_string()));
        folders.map(|folder| open(&folder)).collect()
    }
}

impl Identities {
    pub fn run(self) -> anyhow::Result<()> {
        for (number, wallet) in (1..).zip(self.folders.open(Wallet::create)?) {
            store::create_public(&self.public.join(key_file(number)), &wallet.identity.key())?;
        }
        Ok(())
    }
}

impl Args {
    #[tokio::main(worker_threads = 2)]
    pub async fn run(self) -> anyhow::Result<()> {
        let crowd = Arc::new(Crowd {
            wallets: Mutex::new(self.folders.open(Wallet::open)?),
            peers: self.peers,
        });
        let daemon = Daemon::new(self.daemon)?.action_of(&crowd, "visit", visit);
        daemon.readiness().set();
        daemon.run(std::future::pending()).await
    }
}

async fn visit(crowd: Arc<Crowd>, action: Action<Visits>) -> anyhow::Result<()> {
    let (with, mut wallets) = (action.with, crowd.wallets.lock().await);
    let mut random = StdRng::seed_from_u64(action.seed);
    let visitors = Vec::from_iter((0..with.count).map(|_| random.gen_range(0..wallets.len())));
    for (number, wallet) in wallets.iter_mut().enumerate() {
        let visits = visitors.iter().filter(|&&it| it == number).count();
        (crowd.supply(wallet, &with.from, visits + number * with.spare)).await?;
        label(&with.from, number, &[]).await?;
    }

    let mut nonces = vec![Vec::new(); wallets.len()];
    let mut visitors = visitors.into_iter().peekable();
    while visitors.peek().is_some() {
        // Wallets prove in turn while the first one's answer is held, and then answer in turn.
        // So no answer is delayed by another's work, which would blunt the linker's clock.
        let (start, mut waiting) = (Instant::now(), JoinSet::new());
        while let Some(number) = visitors.next_if(|_| with.has_room(waiting.len(), start)) {
            let (mut connection, asked) = ask(&crowd.peers, &with.to).await?;
            let (asked_at, peer, hold) = (Instant::now(), connection.peer_key()?, with.hold);
            let body = block_in_place(|| with.answer(&mut wallets[number], number, &asked, peer))?;
            nonces[number].push(asked.challenge.nonce);
            waiting.spawn(async move {
                if hold {
                    spawn_blocking(move || wallet::hold(asked_at, ())).await?;
                }
                let _: Accepted = connection.post("/presentations", &body).await?;
                anyhow::Ok(asked_at.elapsed())
            });
        }
        for time in waiting.join_all().await {
            action.samples.record("time", time?.as_secs_f64());
        }
    }
    for (number, nonces) in nonces.iter().enumerate() {
        for nonces in nonces.chunks(LABELS) {
            label(&with.to, number, nonces).await?;
        }
    }
    action.samples.record("done", 1.0);
    Ok(())
}

async fn label(node: &str, wallet: usize, nonces: &[Bytes]) -> anyhow::Result<()> {
    let (mut client, nonces) = (Client::new(&address_of(node), None)?, nonces.to_vec());
    client.post("/labels", &Label { wallet, nonces }).await
}

impl Crowd {
    /// Gets a credential, with this many tokens if its scheme has them.
    async fn supply(&self, wallet: &mut Wallet, node: &str, tokens: usize) -> anyhow::Result<()> {
        let key = store::read(&self.peers.join(node).join(ISSUER_KEY))?;
        let mut issuer = IssuerClient::connect(&address_of(node), key).await?;
        let batches = issuer.key().scheme().has(Feature::TokenBatches);
        let mut missing = if batches { tokens.max(1) } else { 1 };
        while missing > 0 {
            let batch = missing.min(MAX_TOKENS);
            wallet.get(&mut issuer, batch as u32, false).await?;
            missing -= batch;
        }
        Ok(())
    }
}

impl Visits {
    /// Whether one more wallet can prove before the first of those `waiting` answers.
    fn has_room(&self, waiting: usize, start: Instant) -> bool {
        let after_next = start.elapsed().mul_f64(1.0 + 1.5 / waiting.max(1) as f64);
        waiting == 0 || (self.hold && waiting < MAX_WAITING && after_next < SHORTEST_HOLD)
    }

    fn answer(
        &self,
        wallet: &mut Wallet,
        number: usize,
        asked: &Asked,
        peer: Fingerprint,
    ) -> anyhow::Result<Body> {
        let token = match self.leak {
            Leak::Reuse => Token::Reuse,
            _ => Token::Fresh,
        };
        let (mut showing, mut filler) = (wallet.present(asked, peer, token)?, None);
        match self.leak {
            Leak::None | Leak::Reuse => {}
            Leak::Size => {
                let entry = wallet.entry(asked.issuer)?;
                let first = &entry.key.schema().attributes()[0].name;
                filler = Some("-".repeat(entry.stored.last().attributes[first].len()));
            }
            Leak::Byte => {
                for _ in 0..REDRAWS {
                    if showing.presentation.proof.iter().nth_back(number) < Some(&128) {
                        showing = wallet.present(asked, peer, Token::Reuse)?;
                    }
                }
            }
            Leak::Delay => {
                std::thread::sleep(Duration::try_from_secs_f64(self.delay * number as f64)?);
            }
        }
        Ok(Body { showing, filler })
    }
}
