//! The real daemons under load, on loopback. A rate is requests over the daemon's CPU time, so the
//! load generator's share of the machine does not count.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Context;
use secbed_credentials::clock;
use secbed_credentials::issuer::Folder;
use secbed_credentials::issuer::records::Record;
use secbed_credentials_client::{Client, IssuerClient, Url};
use secbed_credentials_crypto::{Credential, PublicKey, Scheme, Token};
use secbed_credentials_protocol::{Asked, Identity, Showing};
use secbed_runtime::bench::{Target, report, thread_cpu_time};
use tokio::task::JoinSet;

use super::Subject;
use crate::usage::Usage;

const MEMORY_BOUND: f64 = 16e6;
/// Memory is flat if it grows by no more than this after the first tenth of the load.
const FLAT: f64 = 1.05;
/// A shorter load would be flat even if each request leaked.
const LONG_LOAD: u32 = 5000;
/// Requests that wait at the daemon at once.
const CONNECTIONS: usize = 16;

/// A daemon, which ends when this is dropped.
struct Daemon {
    child: Child,
    url: Url,
}

/// Says how far a load has come, by count or by time.
struct Progress {
    start: Instant,
    limit: Option<Duration>,
    wanted: u32,
    done: u32,
    early_memory: Option<f64>,
    peak_memory: f64,
}

#[tokio::main(flavor = "current_thread")]
pub async fn measure(subject: &Subject, presentations: u32, limit: Duration) -> anyhow::Result<()> {
    let (scratch, identity) = (tempfile::tempdir()?, Identity::generate());
    let folder = Folder::create(scratch.path(), || Ok(subject.issuer.clone()))?;
    folder.enrol(vec![Record {
        name: "bench".into(),
        key: identity.key(),
        attributes: subject.record.clone(),
    }])?;
    let key = subject.issuer.public();

    let issuer = Daemon::start(&["issuer", "serve", "--dir"], scratch.path())?;
    let mut progress = Progress::new(presentations / 10, Some(limit / 4));
    let client = IssuerClient::connect(&issuer.url, key.clone()).await?;
    let period = key.period_at(clock::now());
    let credential = loop {
        let credential = client.reconnect()?.obtain(&identity, period, 1).await?;
        if !progress.advance(1, &issuer)? {
            break credential;
        }
    };
    progress.report(
        &format!("{}: issuer", key.scheme().label()),
        "issuances",
        &issuer,
    )?;

    let arguments = [
        "verifier",
        "--name=bench",
        "--disclose=a1",
        "--accept-self-asserted",
        "--key",
    ];
    let verifier = Daemon::start(&arguments, &folder.public_path())?;
    // Their showings take milliseconds, so a long load is cut short.
    let is_slow = matches!(key.scheme(), Scheme::Idemix | Scheme::Bbs);
    let progress = Progress::new(presentations, is_slow.then_some(limit));
    load(&verifier, key, credential, progress, limit).await
}

/// Bursts of showings alternate with the same verifications in this process and with bursts of
/// empty requests, so that all three meet the same machine. After `rate_time` only showings go on.
async fn load(
    verifier: &Daemon,
    key: &PublicKey,
    mut credential: Credential,
    mut progress: Progress,
    rate_time: Duration,
) -> anyhow::Result<()> {
    let mut connections = Vec::new();
    let (mut serving, mut bare, mut empty) = (0.0, 0.0, 0.0);
    loop {
        // A daemon ends a connection after some minutes.
        if progress.done.is_multiple_of(64 * CONNECTIONS as u32) {
            connections.clear();
            for _ in 0..CONNECTIONS {
                // The first request carries the handshake, which is not to be timed.
                let mut client = Client::new(&verifier.url, None)?;
                client.get::<()>("/health").await?;
                connections.push(client);
            }
        }
        let is_timed = progress.done == 0 || progress.start.elapsed() < rate_time;
        let start = verifier.usage()?.cpu;
        let challenges = burst(&mut connections, |_, mut it| async {
            (it.challenge().await, it)
        })
        .await?;
        let (mut showings, context, now) = (Vec::new(), connections[0].peer_key()?.0, clock::now());
        for Asked { challenge, .. } in challenges {
            let presentation = key.present(&mut credential, &challenge, &context, Token::Reuse)?;
            if is_timed {
                let before = thread_cpu_time();
                key.verify(&presentation, &challenge, &context, now)?;
                bare += (thread_cpu_time() - before).as_secs_f64();
            }
            showings.push(Showing {
                nonce: challenge.nonce,
                presentation,
            });
        }
        burst(&mut connections, |number, mut it| {
            let showing = showings[number].clone();
            async move { (it.submit(&showing).await, it) }
        })
        .await?;
        if is_timed {
            let served = verifier.usage()?.cpu;
            burst(&mut connections, |_, mut it| async {
                (it.get::<()>("/health").await, it)
            })
            .await?;
            serving += served - start;
            empty += verifier.usage()?.cpu - served;
        }
        if !progress.advance(CONNECTIONS as u32, verifier)? {
            break;
        }
    }
    let party = format!("{}: verifier", key.scheme().label());
    let name =
        format!("{party}'s rate over that of its cryptography, or of empty requests if lower");
    report(&name, f64::max(bare, empty) / serving, Target::AtLeast(0.7));
    progress.report(&party, "showings", verifier)
}

/// One request on each connection, all at once.
async fn burst<T, Request>(
    connections: &mut Vec<Client>,
    request: impl Fn(usize, Client) -> Request,
) -> anyhow::Result<Vec<T>>
where
    T: Send + 'static,
    Request: Future<Output = (anyhow::Result<T>, Client)> + Send + 'static,
{
    let requests = connections
        .drain(..)
        .enumerate()
        .map(|(number, it)| request(number, it));
    let (replies, back): (Vec<_>, _) = JoinSet::from_iter(requests)
        .join_all()
        .await
        .into_iter()
        .unzip();
    *connections = back;
    replies.into_iter().collect()
}

impl Daemon {
    fn start(arguments: &[&str], path: &Path) -> anyhow::Result<Self> {
        let program = std::env::current_exe()?.with_file_name("secbed-abc");
        let mut child = Command::new(&program)
            .args(arguments)
            .arg(path)
            .args(["--listen=127.0.0.1:0", "--threads=1", "--lifetime=300"])
            .env_clear()
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start {}", program.display()))?;
        let mut line = String::new();
        BufReader::new(child.stderr.as_mut().context("no pipe")?).read_line(&mut line)?;
        match line
            .split_once("listening on ")
            .and_then(|(_, url)| url.parse().ok())
        {
            Some(url) => Ok(Self { child, url }),
            None => {
                child.kill()?;
                anyhow::bail!("a daemon did not start: {line}")
            }
        }
    }

    fn usage(&self) -> anyhow::Result<Usage> {
        Usage::of(self.child.id())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

impl Progress {
    fn new(wanted: u32, limit: Option<Duration>) -> Self {
        Self {
            start: Instant::now(),
            limit,
            wanted,
            done: 0,
            early_memory: None,
            peak_memory: 0.0,
        }
    }

    /// Counts finished exchanges, and says whether to go on.
    fn advance(&mut self, count: u32, daemon: &Daemon) -> anyhow::Result<bool> {
        self.done += count;
        let share = f64::max(
            f64::from(self.done) / f64::from(self.wanted),
            (self.limit).map_or(0.0, |it| self.start.elapsed().div_duration_f64(it)),
        );
        let memory = daemon.usage()?.memory;
        self.peak_memory = self.peak_memory.max(memory);
        if share >= 0.1 {
            self.early_memory.get_or_insert(memory);
        }
        Ok(share < 1.0)
    }

    fn report(&self, party: &str, exchanges: &str, daemon: &Daemon) -> anyhow::Result<()> {
        let (memory, done) = (daemon.usage()?.memory, self.done);
        let growth = memory / self.early_memory.context("the load never started")?;
        report(
            &format!("{party}'s largest resident size over 16 MB"),
            self.peak_memory / MEMORY_BOUND,
            Target::AtMost(1.0),
        );
        if done >= LONG_LOAD {
            report(
                &format!("{party}'s size after {done} {exchanges} over that after a tenth"),
                growth,
                Target::AtMost(FLAT),
            );
        }
        Ok(())
    }
}
