//! The command line.

use std::path::PathBuf;

use clap::Parser;
use secbed_credentials_crypto::{Feature, Scheme};

use crate::server::TlsKey;
use crate::{issuer, verifier, wallet};

/// Issues, holds and verifies U-Prove, I2PA, Idemix and BBS credentials.
#[derive(Parser)]
#[command(name = "secbed-abc", version)]
pub enum Command {
    /// List the schemes, with what each does and does not give
    Schemes,
    /// Make a key, enrol holders, issue and revoke
    #[command(subcommand)]
    Issuer(issuer::Command),
    /// Get, keep and show credentials
    #[command(subcommand)]
    Wallet(wallet::Command),
    /// Serve challenges and verify the answers
    Verifier(Box<verifier::Args>),
    /// Make a verifier's TLS key unless there is one, and print its fingerprint
    TlsKey {
        /// Where the key is kept
        file: PathBuf,
    },
}

impl Command {
    /// Runs the command to its end.
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Schemes => Scheme::ALL.into_iter().for_each(describe),
            Self::Issuer(command) => command.run()?,
            Self::Wallet(command) => command.run().map_err(printable)?,
            Self::Verifier(args) => args.run()?,
            Self::TlsKey { file } => println!("{}", TlsKey::open_or_create(&file)?.fingerprint()),
        }
        Ok(())
    }
}

/// A wallet's errors quote its peers, whose control characters must not reach a terminal.
fn printable(error: anyhow::Error) -> anyhow::Error {
    anyhow::Error::msg(format!("{error:#}").replace(char::is_control, " "))
}

fn describe(scheme: Scheme) {
    println!("{scheme}: {}", scheme.label());
    for (heading, given) in [("gives", true), ("lacks", false)] {
        let features = Feature::ALL
            .into_iter()
            .filter(|&it| scheme.has(it) == given);
        let names: Vec<_> = features.map(|feature| feature.to_string()).collect();
        println!("  {heading}: {}", names.join(", "));
    }
}
