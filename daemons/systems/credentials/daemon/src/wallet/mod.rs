//! The holder's wallet and its command line.

mod folder;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, bail, ensure};
use secbed_credentials_client::{Client, IssuerClient, Url};
use secbed_credentials_crypto::{Feature, PublicKey, Token};
use secbed_credentials_protocol::{Asked, Consent, Fingerprint, KeyId, format_time, hold_for};
use serde_json::json;

pub use self::folder::{Entry, Wallet};
use crate::{clock, store};

const DEFAULT_BATCH: u32 = 20;

/// The commands of `secbed-abc wallet`.
#[derive(clap::Subcommand)]
#[allow(
    missing_docs,
    reason = "a flattened field has its help where it is defined"
)]
pub enum Command {
    /// Make a wallet unless there is one, and print the key that an issuer enrols
    Init {
        #[command(flatten)]
        at: DirArgs,
    },
    /// Get a credential for this period and the next
    Get {
        #[command(flatten)]
        at: DirArgs,
        /// The issuer's address
        issuer: Url,
        /// The issuer's public.json, from a source that gives everyone the same
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
        /// How many U-Prove tokens to get for each period [default: 20]
        #[arg(long)]
        tokens: Option<u32>,
    },
    /// Answer a verifier's challenge, and print what it accepted
    Show {
        #[command(flatten)]
        at: DirArgs,
        /// The verifier's address
        verifier: Url,
        /// The verifier's name, if it is not the address's host
        #[arg(long)]
        name: Option<String>,
        /// The verifier's TLS key, if it is on another host and has no endorsement
        #[arg(long)]
        fingerprint: Option<Fingerprint>,
        /// An attribute that may be disclosed. Repeat it for each
        #[arg(long, value_name = "NAME")]
        disclose: Vec<String>,
        /// A hidden attribute that a predicate or a pseudonym may use, or the one predicate that
        /// may be proved, such as "born <= 2008-01-01". "holder" allows a BBS pseudonym. Repeat
        /// it for each
        #[arg(long, value_name = "NAME|CONDITION")]
        prove: Vec<String>,
        /// Show the last U-Prove token again, which links the two showings
        #[arg(long)]
        reuse: bool,
    },
    /// Print each credential as a line of JSON
    List {
        #[command(flatten)]
        at: DirArgs,
    },
}

/// Where the wallet's files are.
#[derive(clap::Args)]
pub struct DirArgs {
    /// The wallet's private folder
    #[arg(long)]
    dir: PathBuf,
}

impl Command {
    #[tokio::main(flavor = "current_thread")]
    pub(crate) async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Init { at } => println!("{}", Wallet::create(&at.dir)?.identity.key()),
            Self::Get {
                at,
                issuer,
                key,
                tokens,
            } => {
                let (mut wallet, key): (_, PublicKey) =
                    (Wallet::open(&at.dir)?, store::read(&key)?);
                let batches = key.scheme().has(Feature::TokenBatches);
                let tokens = tokens.unwrap_or(if batches { DEFAULT_BATCH } else { 1 });
                let mut issuer = IssuerClient::connect(&issuer, key).await?;
                wallet.get(&mut issuer, tokens, true).await?;
                describe(&mut wallet, issuer.key().into())?;
            }
            Self::Show {
                at,
                verifier,
                name,
                fingerprint,
                disclose,
                prove,
                reuse,
            } => {
                let mut wallet = Wallet::open(&at.dir)?;
                wallet.load()?;
                let mut client = Client::new(&verifier, None)?;
                let asked = client.challenge().await?;
                let (asked_at, peer) = (Instant::now(), client.peer_key()?);
                let name = name.unwrap_or(verifier.host);
                let is_local = client.is_local();
                // It owns the wallet, so that wiping the tokens is part of the work that is hidden.
                let answer = move || {
                    let mut wallet = wallet;
                    let (key, challenge) = (&wallet.entry(asked.issuer)?.key, &asked.challenge);
                    authenticate(peer, is_local, &asked, key, fingerprint)
                        .context("nothing was shown")?;
                    let consent = Consent { disclose, prove };
                    let hidden = consent.check(&name, challenge, key)?;
                    wallet.admit_bounds(&challenge.verifier, &hidden, &consent.conditions())?;
                    let token = if reuse { Token::Reuse } else { Token::Fresh };
                    wallet.present(&asked, peer, token)
                };
                let showing = hold(asked_at, answer())?;
                println!(
                    "{}",
                    serde_json::to_string(&client.submit(&showing).await?)?
                );
            }
            Self::List { at } => {
                let mut wallet = Wallet::open(&at.dir)?;
                for issuer in wallet.issuers()? {
                    describe(&mut wallet, issuer)?;
                }
            }
        }
        Ok(())
    }
}

/// Gives `answer` back when it may leave. A refusal waits too, or its time would tell its cause.
///
/// It blocks the thread, as the work did. Otherwise the connection's task would run as soon as the
/// work ended, and a verifier that had hung up could time its reaction. Tokio's timer also waits
/// for whole milliseconds, which would leave the work's fraction of one in the answer's time.
pub fn hold<T>(asked_at: Instant, answer: T) -> T {
    let work = asked_at.elapsed();
    std::thread::sleep(hold_for(work) - work);
    answer
}

/// Checks that the holder of the TLS key `key` is the verifier that its challenge names.
fn authenticate(
    key: Fingerprint,
    is_local: bool,
    asked: &Asked,
    issuer: &PublicKey,
    expected: Option<Fingerprint>,
) -> anyhow::Result<()> {
    match (expected, &asked.endorsement) {
        (Some(expected), _) => ensure!(key == expected, "the verifier has another TLS key"),
        (None, Some(endorsement)) => {
            endorsement.check(issuer, &asked.challenge.verifier, key, clock::now())?
        }
        (None, None) if is_local => {}
        (None, None) => bail!(
            "the issuer has not endorsed this verifier, so anyone may be answering; its operator can get an endorsement, or give you its --fingerprint"
        ),
    }
    Ok(())
}

fn describe(wallet: &mut Wallet, issuer: KeyId) -> anyhow::Result<()> {
    let entry = wallet.entry(issuer)?;
    let (scheme, last) = (entry.key.scheme(), entry.stored.last());
    let mut line =
        json!({"issuer": issuer, "scheme": scheme.label(), "attributes": last.attributes});
    if let Some((calendar, period)) = entry.key.calendar().zip(last.period) {
        line["expires"] = format_time(calendar.start_of(period.saturating_add(1))).into();
    }
    if scheme.has(Feature::TokenBatches) {
        line["tokens"] = entry.current().map_or(0, |it| it.tokens()).into();
    }
    println!("{line}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use secbed_credentials_crypto::{Challenge, Policy, Scheme};
    use secbed_credentials_protocol::{Asked, Fingerprint, SHORTEST_HOLD, VerifierEndorsement};

    use super::{authenticate, hold};
    use crate::test_keys::issuer_key;

    #[tokio::test]
    async fn no_other_task_runs_until_the_hold_ends() {
        let (asked_at, connection) = (Instant::now(), tokio::spawn(async { Instant::now() }));
        let reacted_at = hold(asked_at, connection).await.unwrap();
        assert!(reacted_at - asked_at >= SHORTEST_HOLD);
    }

    #[test]
    fn a_verifier_is_known_by_its_fingerprint_its_endorsement_or_its_host() {
        let (issuer, foreign) = (issuer_key(Scheme::I2pa), issuer_key(Scheme::I2pa));
        let (door, other) = (Fingerprint([1; 32]), Fingerprint([2; 32]));
        let endorsed =
            |by, name, key| Some(VerifierEndorsement::new(by, name, key, u64::MAX).unwrap());
        for (endorsement, is_local, expected, is_known) in [
            (None, true, None, true),
            (None, false, None, false),
            (None, false, Some(door), true),
            (None, true, Some(other), false),
            (endorsed(&issuer, "door", door), false, None, true),
            (endorsed(&issuer, "door", door), false, Some(other), false),
            (endorsed(&issuer, "door", other), true, None, false),
            (endorsed(&issuer, "shop", door), true, None, false),
            (endorsed(&foreign, "door", door), true, None, false),
        ] {
            let asked = Asked {
                issuer: issuer.public().into(),
                endorsement,
                challenge: Challenge::new("door", b"nonce", Policy::default()),
            };
            let verdict = authenticate(door, is_local, &asked, issuer.public(), expected);
            assert_eq!(verdict.is_ok(), is_known, "{verdict:?}");
        }
    }
}
