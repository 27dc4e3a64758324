//! The holder's wallet and its command line.

mod consent;
mod exchange;
mod folder;

use std::path::PathBuf;

use secbed_credentials::{Feature, PublicKey, Token};
use serde_json::json;

pub use self::consent::Consent;
pub use self::exchange::{Identity, submit};
pub use self::folder::Wallet;
use crate::api::{Asked, KeyId};
use crate::http::{Connection, Url};
use crate::store;

const DEFAULT_BATCH: u32 = 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a wallet unless there is one, and print the key that an issuer enrols
    Init {
        #[command(flatten)]
        at: Dir,
    },
    /// Get a credential
    Get {
        #[command(flatten)]
        at: Dir,
        /// The issuer's address
        issuer: Url,
        /// The issuer's public.json, from a source that gives everyone the same
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
        /// How many U-Prove tokens to get [default: 20]
        #[arg(long)]
        tokens: Option<u32>,
    },
    /// Answer a verifier's challenge, and print what it accepted
    Show {
        #[command(flatten)]
        at: Dir,
        /// The verifier's address
        verifier: Url,
        /// The verifier's name, if it is not the address's host
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        consent: Consent,
        /// Show the last U-Prove token again, which links the two showings
        #[arg(long)]
        reuse: bool,
    },
    /// Print each credential as a line of JSON
    List {
        #[command(flatten)]
        at: Dir,
    },
}

#[derive(clap::Args)]
pub struct Dir {
    /// The wallet's private folder
    #[arg(long)]
    dir: PathBuf,
}

impl Command {
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(self) -> anyhow::Result<()> {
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
                wallet
                    .get(&mut Connection::open(&issuer).await?, &key, tokens)
                    .await?;
                describe(&mut wallet, KeyId(*key.id()))?;
            }
            Self::Show {
                at,
                verifier,
                name,
                consent,
                reuse,
            } => {
                let mut wallet = Wallet::open(&at.dir)?;
                let mut connection = Connection::open(&verifier).await?;
                let asked: Asked = connection.ask("/challenges").await?;
                let name = name.unwrap_or(verifier.host);
                consent.check(&name, &asked.challenge, &wallet.entry(asked.issuer)?.key)?;
                let showing =
                    wallet.present(&asked, if reuse { Token::Reuse } else { Token::Fresh })?;
                println!(
                    "{}",
                    serde_json::to_string(&submit(&mut connection, &showing).await?)?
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

fn describe(wallet: &mut Wallet, issuer: KeyId) -> anyhow::Result<()> {
    let entry = wallet.entry(issuer)?;
    let scheme = entry.key.scheme();
    let mut line = json!({"issuer": issuer, "scheme": scheme.label(), "attributes": entry.credential.attributes});
    if scheme.has(Feature::TokenBatches) {
        line["tokens"] = entry.credential.tokens().into();
    }
    println!("{line}");
    Ok(())
}
