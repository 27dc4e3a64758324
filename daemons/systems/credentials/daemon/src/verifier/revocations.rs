//! The verifier's copy of the revocation list. It is fetched on a timer, since a fetch for each
//! showing would tell the issuer of it. It is stored, so a restart without the issuer keeps it.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, ensure};
use prometheus::{IntGauge, register_int_gauge};
use secbed_credentials_client::{Url, fetch_revocations};
use secbed_credentials_crypto::{
    Error, Format, LIST_LIFETIME, LatestList, PublicKey, RevocationList,
};
use secbed_credentials_protocol::format_time;
use secbed_runtime::{complain, lock};
use serde::{Deserialize, Serialize};

use crate::{clock, store};

/// The time between two fetches while nobody can be accepted.
const RETRY: Duration = Duration::from_secs(1);

/// Where revocation lists come from.
#[derive(Clone, clap::Args)]
#[group(id = "revocation")]
pub struct Args {
    /// Follow the revocations of the issuer at this address
    #[arg(long, value_name = "URL", requires = "revocations")]
    pub issuer: Option<Url>,
    /// Where the latest revocation list is kept. Without --issuer, put new lists there yourself
    #[arg(long, value_name = "FILE")]
    pub revocations: Option<PathBuf>,
    /// The time between two fetches of the list
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = clock::seconds)]
    refresh: NonZeroU64,
}

/// The latest list, and the source of the next.
pub struct Revocations {
    issuer: Option<Url>,
    path: PathBuf,
    refresh: Duration,
    key: PublicKey,
    latest: Mutex<LatestList>,
    /// The list last written, so that a failed write is tried again.
    saved: Mutex<Option<RevocationList>>,
    length: IntGauge,
    expiry: IntGauge,
}

/// Strict, so that no other file is taken for this one and replaced.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    format: Format<2>,
    #[serde(deserialize_with = "Option::deserialize")]
    list: Option<RevocationList>,
    /// The end of a list of format 1, which has none of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    expires: Option<u64>,
}

impl Args {
    /// Gives none if the key cannot revoke.
    pub fn open(&self, key: &PublicKey) -> anyhow::Result<Option<Revocations>> {
        let Some(path) = &self.revocations else {
            ensure!(
                key.serials().is_err(),
                "this key can revoke, so the verifier needs its list: add --issuer URL --revocations FILE"
            );
            return Ok(None);
        };
        key.serials()?;
        let expiry = "When the verifier's revocation list expires, since the Unix epoch";
        let this = Revocations {
            issuer: self.issuer.clone(),
            path: path.clone(),
            refresh: Duration::from_secs(self.refresh.get()),
            key: key.clone(),
            latest: Mutex::default(),
            saved: Mutex::default(),
            length: register_length()?,
            expiry: register_int_gauge!("abc_list_expiry_seconds", expiry)?,
        };
        match &self.issuer {
            // A folder that cannot be written is found now, and not at the first revocation.
            Some(_) if !store::exists(path)? => this.save(&LatestList::default())?,
            _ => this.load().with_context(|| path.display().to_string())?,
        }
        Ok(Some(this))
    }
}

pub(super) fn register_length() -> prometheus::Result<IntGauge> {
    register_int_gauge!("abc_revoked", "Holders on the verifier's revocation list")
}

impl Revocations {
    pub(super) fn current(&self, now: u64) -> Result<Option<RevocationList>, Error> {
        Ok(lock(&self.latest).current(now)?.cloned())
    }

    /// A copy of the latest list.
    pub fn latest(&self) -> LatestList {
        lock(&self.latest).clone()
    }

    /// What `health` says of a list that has ended, or has a tenth of its life left.
    pub(super) fn problem(&self) -> Option<String> {
        let (latest, remedy) = (
            self.latest(),
            "Check --issuer, or put a new list in --revocations",
        );
        let lifetime = latest.list().and_then(RevocationList::lifetime);
        let margin = lifetime.map_or(LIST_LIFETIME, |it| it.end.saturating_sub(it.start)) / 10;
        match latest.expires().saturating_sub(clock::now()) {
            0 => Some(format!(
                "it has no current revocation list, so it accepts nobody. {remedy}"
            )),
            left if left <= margin => {
                Some(format!("its revocation list ends in {left} s. {remedy}"))
            }
            _ => None,
        }
    }

    /// Whether new lists are put in the file by hand.
    pub(super) fn is_carried(&self) -> bool {
        self.issuer.is_none()
    }

    pub(super) async fn follow(&self) {
        loop {
            let usable = self.current(clock::now()).is_ok();
            let left = self.latest().expires().saturating_sub(clock::now());
            // A list that is shorter-lived than --refresh is fetched before it ends.
            let pause = (self.refresh).min(Duration::from_secs(left) / 2);
            tokio::time::sleep(if usable { pause.max(RETRY / 4) } else { RETRY }).await;
            self.refresh_or_warn().await;
        }
    }

    pub(super) async fn refresh_or_warn(&self) {
        if let Err(error) = self.refresh().await {
            match self.current(clock::now()) {
                Ok(_) => complain(
                    "no_new_list",
                    format_args!(
                        "no new revocation list, and the last one ends at {}: {error:#}",
                        format_time(self.latest().expires())
                    ),
                ),
                Err(_) => complain(
                    "no_list",
                    format_args!("no revocation list, so nobody is accepted: {error:#}"),
                ),
            }
        }
    }

    /// Fetches the list, or reads its file. It fails if there is then no current list.
    pub async fn refresh(&self) -> anyhow::Result<()> {
        let Some(issuer) = &self.issuer else {
            let stored = read(&self.path)?;
            if stored.list.as_ref() != self.latest().list() {
                self.adopt(stored.list)?;
            }
            return Ok(self.current(clock::now()).map(drop)?);
        };
        self.adopt(fetch_revocations(issuer).await?)?;
        let (mut saved, latest) = (lock(&self.saved), self.latest());
        if saved.as_ref() != latest.list() {
            self.save(&latest)?;
            *saved = latest.list().cloned();
        }
        Ok(self.current(clock::now()).map(drop)?)
    }

    /// Takes `list` if it is the issuer's and later than the one held.
    pub fn adopt(&self, list: Option<RevocationList>) -> anyhow::Result<()> {
        let list = list.context("there is no dated revocation list")?;
        let mut latest = lock(&self.latest);
        latest.adopt(&self.key, list, clock::now())?;
        self.report(&latest);
        Ok(())
    }

    fn load(&self) -> anyhow::Result<()> {
        let stored = read(&self.path)?;
        if stored
            .list
            .as_ref()
            .is_some_and(|it| it.lifetime().is_some())
        {
            return self.adopt(stored.list);
        }
        // A file of format 1 has no date, so it gets one lifetime from now. That is written to
        // the file, or every restart would extend it.
        let is_old = u32::from(stored.format) == 1;
        let expires = match is_old {
            true => clock::now() + LIST_LIFETIME,
            false => stored.expires.unwrap_or_default(),
        };
        let latest = LatestList::undated(&self.key, stored.list, expires)?;
        if is_old {
            self.save(&latest)?;
        }
        self.report(&latest);
        *lock(&self.latest) = latest;
        Ok(())
    }

    fn report(&self, latest: &LatestList) {
        self.length.set(latest.revoked() as i64);
        self.expiry.set(latest.expires() as i64);
    }

    fn save(&self, latest: &LatestList) -> anyhow::Result<()> {
        let is_dated = latest.list().is_some_and(|it| it.lifetime().is_some());
        let stored = Stored {
            format: Format::default(),
            list: latest.list().cloned(),
            expires: (!is_dated).then_some(latest.expires()),
        };
        store::write_public(&self.path, &stored)
    }
}

/// A verifier's own file, or a list as its issuer gives it.
fn read(path: &Path) -> anyhow::Result<Stored> {
    let value: serde_json::Value = store::read(path)?;
    let stored = match value.get("format") {
        Some(_) => serde_json::from_value(value),
        None => serde_json::from_value(value).map(|list| Stored {
            format: Format::default(),
            list: Some(list),
            expires: None,
        }),
    };
    stored.context("this is not a revocation list")
}
