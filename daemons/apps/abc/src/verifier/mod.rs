//! The verifier. It needs only the issuer's public key, and never tells the issuer of a showing.

mod revocations;
mod service;

use std::path::PathBuf;
use std::sync::Arc;

use secbed_credentials::{Condition, Policy};

pub use self::service::Verifier;
use crate::api::{Accepted, Refusal};
use crate::http::{Call, Method, Routes, ServeArgs, Server};

#[derive(clap::Args)]
pub struct Args {
    /// The issuer's public.json
    #[arg(long, value_name = "FILE")]
    pub key: PathBuf,
    /// The host name by which wallets reach this verifier. Showings are bound to it
    #[arg(long)]
    name: String,
    /// An attribute to disclose. Repeat it for each
    #[arg(long, value_name = "NAME")]
    pub disclose: Vec<String>,
    /// A condition such as "role = staff" or "born <= 2008-01-01". Repeat it for each
    #[arg(long, value_name = "CONDITION")]
    require: Vec<Condition>,
    /// Ask for a pseudonym derived from this hidden attribute
    #[arg(long, value_name = "NAME")]
    pseudonym: Option<String>,
    /// Accept i2pa-blind, whose holders choose their own values
    #[arg(long, num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true", action = clap::ArgAction::Set)]
    accept_self_asserted: bool,
    /// Write each accepted showing to standard output, as a line of JSON
    #[arg(long)]
    print_accepted: bool,
    #[command(flatten)]
    pub revocations: revocations::Args,
    #[command(flatten)]
    pub serve: ServeArgs,
}

impl Args {
    pub fn run(self) -> anyhow::Result<()> {
        let verifier = self.verifier()?;
        let routes = verifier.routes(|verifier, call| {
            let showing = call.json()?;
            verifier.spend(&showing)?;
            verifier.verify(&showing)
        });
        Server::new(self.serve, routes)?.run(verifier.revocations.follow())
    }

    pub fn verifier(&self) -> anyhow::Result<Arc<Verifier>> {
        Verifier::new(self).map(Arc::new)
    }

    fn policy(&self) -> Policy {
        Policy {
            disclose: self.disclose.clone(),
            require: self.require.clone(),
            pseudonym: self.pseudonym.clone(),
        }
    }
}

impl Verifier {
    /// The API, with `judge` as the handler of showings.
    pub fn routes(
        self: &Arc<Self>,
        judge: impl Fn(&Arc<Self>, &Call<'_>) -> Result<Accepted, Refusal> + Send + Sync + 'static,
    ) -> Routes {
        Routes::default()
            .add(Method::POST, "/challenges", self, |verifier, _| {
                Ok(verifier.ask())
            })
            .add(Method::POST, "/presentations", self, judge)
    }
}
