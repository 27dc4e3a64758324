//! The role `abc-verifier`, which can leave out a check so that an attack has its control.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use clap::ArgAction::Set;
use secbed_credentials::server::Server;
use secbed_credentials::verifier::{self, AllChecks, Judge, Verifier};
use secbed_credentials::{clock, store};
use secbed_credentials_client::Url;
use secbed_credentials_crypto::PublicKey;
use secbed_credentials_protocol::{Accepted, Refusal, Showing};
use secbed_runtime::Action;
use serde::de::IgnoredAny;

use crate::transcripts::Transcripts;
use crate::{FIRST_LIST, sights, usage};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Check {
    Nonces,
    Proofs,
    Revocations,
    Expiry,
}

/// A judge that leaves out some checks. A verifier that skips revocations is given no list.
pub struct Undefended {
    skipped: Vec<Check>,
}

/// A judge that shows the console another one's verdicts.
struct Watched(Box<dyn Judge>);

#[derive(clap::Args)]
#[group(id = "lab")]
pub struct Args {
    #[command(flatten)]
    verifier: verifier::Args,
    /// Also ask for this many of the schema's first attributes
    #[arg(long)]
    disclose_first: usize,
    /// The issuer to follow, if its key can revoke
    #[arg(long)]
    follow: Url,
    /// Where to keep its list
    #[arg(long)]
    keep: PathBuf,
    /// A check to leave out
    #[arg(long)]
    skip: Vec<Check>,
    /// Serve each accepted showing
    #[arg(long, action = Set)]
    colludes: bool,
}

impl Args {
    pub fn run(mut self) -> anyhow::Result<()> {
        let key: PublicKey = store::read(&self.verifier.key)?;
        let first = key.schema().attributes().iter().take(self.disclose_first);
        self.verifier
            .disclose
            .extend(first.map(|attribute| attribute.name.clone()));
        if key.serials().is_ok() && !self.skip.contains(&Check::Revocations) {
            self.verifier.revocations.issuer = Some(self.follow);
            self.verifier.revocations.revocations = Some(self.keep);
        }
        let revocations = match self.verifier.revocations.revocations {
            Some(_) => self.verifier.revocations.open(&key)?,
            None => None,
        };
        if let Some(revocations) = revocations
            .as_ref()
            .filter(|it| it.latest().list().is_none())
        {
            revocations.adopt(store::read(&self.verifier.key.with_file_name(FIRST_LIST))?)?;
        }
        let tls = self.verifier.tls()?;
        let verifier = Arc::new(Verifier::new(&self.verifier, key, &tls, revocations)?);

        let transcripts = Transcripts::default();
        let judge: Box<dyn Judge> = if self.skip.is_empty() {
            Box::new(AllChecks)
        } else {
            Box::new(Undefended { skipped: self.skip })
        };
        let mut routes = verifier.routes(Watched(judge));
        if self.colludes {
            routes = transcripts.record_showings(routes);
        }
        let mut server = Server::new(self.verifier.serve, tls, transcripts.serve(routes))?;
        server.routes = usage::report(server.routes);
        server.daemon = server.daemon.action_of(&verifier, "refresh", refresh);
        server.run(verifier)
    }
}

impl Judge for Undefended {
    fn judge(
        &self,
        verifier: &Verifier,
        _: IpAddr,
        showing: &Showing,
    ) -> Result<Accepted, Refusal> {
        let skips = |check| self.skipped.contains(&check);
        if !skips(Check::Nonces) {
            verifier.spend_nonce(showing)?;
        }
        if skips(Check::Proofs) {
            return Ok(Accepted {
                disclosed: showing.presentation.disclosed.clone(),
                pseudonym: None,
            });
        }
        // With the clock set to the credential's own period, nothing has expired.
        let now = match verifier.key.calendar().zip(showing.presentation.period) {
            Some((calendar, period)) if skips(Check::Expiry) => calendar.start_of(period),
            _ => clock::now(),
        };
        verifier.verify(showing, now)
    }

    fn assurance(&self) -> &'static str {
        "some checks are off, so it may be false"
    }
}

impl Judge for Watched {
    fn judge(
        &self,
        verifier: &Verifier,
        peer: IpAddr,
        showing: &Showing,
    ) -> Result<Accepted, Refusal> {
        let verdict = self.0.judge(verifier, peer, showing);
        sights::at_the_verifier(showing, &verdict, self.assurance());
        verdict
    }

    fn assurance(&self) -> &'static str {
        self.0.assurance()
    }
}

async fn refresh(verifier: Arc<Verifier>, action: Action<IgnoredAny>) -> anyhow::Result<()> {
    let mut revoked = 0;
    if let Some(revocations) = &verifier.revocations {
        revocations.refresh().await?;
        revoked = revocations.latest().revoked();
    }
    action.samples.record("revoked", revoked as f64);
    Ok(())
}
