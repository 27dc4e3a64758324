//! The verifier's copy of the revocation list. It is fetched by the clock and never for a showing,
//! and it is stored, so that a restart while the issuer is away forgets nobody.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Context;
use prometheus::{IntGauge, register_int_gauge};
use secbed_credentials::{Format, PublicKey, RevocationList};
use secbed_runtime::lock;
use serde::{Deserialize, Serialize};

use crate::http::{Connection, Url};
use crate::store;

#[derive(Clone, clap::Args)]
#[group(id = "revocation")]
pub struct Args {
    /// Follow the revocations of the issuer at this address
    #[arg(long, value_name = "URL", requires = "revocations")]
    pub issuer: Option<Url>,
    /// Where the latest revocation list is kept
    #[arg(long, value_name = "FILE")]
    pub revocations: Option<PathBuf>,
    /// The time between two fetches of the list
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    refresh: u32,
}

pub struct Revocations {
    args: Args,
    key: PublicKey,
    latest: Mutex<Option<RevocationList>>,
    length: IntGauge,
    /// The length of the list last written, so that a failed write is tried again.
    saved: Mutex<i64>,
}

#[derive(Deserialize, Serialize)]
struct Stored {
    format: Format,
    list: Option<RevocationList>,
}

impl Revocations {
    pub(super) fn new(args: &Args, key: &PublicKey) -> anyhow::Result<Self> {
        let length =
            register_int_gauge!("abc_revoked", "Holders on the verifier's revocation list")?;
        let this = Self {
            args: args.clone(),
            key: key.clone(),
            latest: Mutex::default(),
            length,
            saved: Mutex::default(),
        };
        if let Some(path) = &args.revocations {
            key.serials()?;
            let stored: Option<Stored> = store::read_if_present(path)?;
            this.adopt(stored.and_then(|it| it.list))
                .with_context(|| path.display().to_string())?;
            this.save()?;
        }
        if args.issuer.is_none() && key.serials().is_ok() {
            tracing::warn!("without --issuer, this verifier will not learn of revocations");
        }
        Ok(this)
    }

    pub fn latest(&self) -> Option<RevocationList> {
        lock(&self.latest).clone()
    }

    pub async fn follow(&self) {
        while self.args.issuer.is_some() {
            if let Err(error) = self.refresh().await {
                tracing::warn!("the revocation list may be out of date: {error:#}");
            }
            tokio::time::sleep(Duration::from_secs(self.args.refresh.into())).await;
        }
    }

    pub async fn refresh(&self) -> anyhow::Result<()> {
        let Some(issuer) = &self.args.issuer else {
            return Ok(());
        };
        self.adopt(Connection::open(issuer).await?.get("/revocations").await?)?;
        let mut saved = lock(&self.saved);
        let length = self.length.get();
        if *saved < length {
            self.save()?;
            *saved = length;
        }
        Ok(())
    }

    /// Takes only a longer list, so that nobody can bring back an old one.
    fn adopt(&self, list: Option<RevocationList>) -> anyhow::Result<()> {
        let length = |list: &RevocationList| list.revoked().len();
        let mut latest = lock(&self.latest);
        let Some(list) = list.filter(|list| length(list) > latest.as_ref().map_or(0, length))
        else {
            return Ok(());
        };
        self.key.check_revocations(&list)?;
        self.length.set(length(&list) as i64);
        *latest = Some(list);
        Ok(())
    }

    fn save(&self) -> anyhow::Result<()> {
        let stored = Stored {
            format: Format,
            list: self.latest(),
        };
        self.args
            .revocations
            .iter()
            .try_for_each(|path| store::write_public(path, &stored))
    }
}
