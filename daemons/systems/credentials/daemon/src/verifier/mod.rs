//! The verifier. It needs only the issuer's public key, and never tells the issuer of a showing.

mod operations;
mod revocations;
mod service;

use std::path::PathBuf;
use std::sync::Arc;

use secbed_credentials_crypto::{Condition, Policy, PublicKey};

pub use self::revocations::{Args as RevocationArgs, Revocations};
pub use self::service::{AllChecks, Judge, Verifier, in_words, show};
use crate::server::{ServeArgs, Server, TlsKey};
use crate::store;

/// Serve challenges and verify the answers
#[derive(clap::Args)]
pub struct Args {
    /// The issuer's public.json
    #[arg(long, value_name = "FILE")]
    pub key: PathBuf,
    /// The host name by which wallets reach this verifier. Showings are bound to it
    #[arg(long)]
    name: String,
    /// What `secbed-abc tls-key` made. Without it, the key changes at each start
    #[arg(long, value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// What `secbed-abc issuer endorse` printed for that key and this name
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    endorsement: Option<PathBuf>,
    /// An attribute to disclose. Repeat it for each
    #[arg(long, value_name = "NAME")]
    pub disclose: Vec<String>,
    /// A condition such as "role = staff" or "born <= 2008-01-01". Repeat it for each
    #[arg(long, value_name = "CONDITION")]
    require: Vec<Condition>,
    /// Ask for a pseudonym derived from this hidden attribute. Under BBS, write "holder", for one
    /// from the holder's secret
    #[arg(long, value_name = "NAME")]
    pseudonym: Option<String>,
    /// Accept i2pa-blind, whose holders choose their own values
    #[arg(long, num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true", action = clap::ArgAction::Set)]
    accept_self_asserted: bool,
    /// Write each accepted showing to standard output, as a line of JSON
    #[arg(long)]
    print_accepted: bool,
    /// Where revocation lists come from
    #[command(flatten)]
    pub revocations: RevocationArgs,
    /// How to serve
    #[command(flatten)]
    pub serve: ServeArgs,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let key: PublicKey = store::read(&self.key)?;
        let tls = self.tls()?;
        let revocations = self.revocations.open(&key)?;
        let verifier = Arc::new(Verifier::new(&self, key, &tls, revocations)?);
        Server::new(self.serve, tls, verifier.routes(AllChecks))?.run(verifier)
    }

    /// The key in `--tls-key`, or a new one.
    pub fn tls(&self) -> anyhow::Result<TlsKey> {
        (self.tls_key.as_deref()).map_or_else(TlsKey::generate, TlsKey::open)
    }

    fn policy(&self) -> Policy {
        Policy {
            disclose: self.disclose.clone(),
            require: self.require.clone(),
            pseudonym: self.pseudonym.clone(),
        }
    }
}
