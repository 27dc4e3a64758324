//! The moderator's end: sends a group's log in bundles until the mirror has confirmed it.

use std::time::{Duration, Instant};

use anyhow::Context;
use secbed_dtn_client::Client;
use secbed_mis::{Group, MAX_PARCEL_PACKETS, Parcel};
use secbed_runtime::{Daemon, DaemonArgs};

use super::{Link, counter};
use crate::db::Queries;
use crate::desk::{GroupState, KEPT_PACKETS};
use crate::home::Home;
use crate::net::period;

/// How often to look for what `serve` and `approve` have signed in their own processes.
const TICK: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Export {
    /// A group that this folder moderates
    group: Group,
    #[command(flatten)]
    link: Link,
    /// Send unconfirmed packets again when no confirmation has come for this long
    #[arg(long, value_name = "SECONDS", default_value = "86400", value_parser = period)]
    resend: Duration,
    #[command(flatten)]
    daemon: DaemonArgs,
}

/// A stored sequence number. It only says how far things have got, so an old one costs repeats.
struct Mark<'a> {
    home: &'a Home,
    reader: String,
}

impl Export {
    pub async fn run(self, home: Home) -> anyhow::Result<()> {
        let (link, group) = (&self.link, &self.group);
        let mark = |kind| Mark {
            home: &home,
            reader: format!("{kind} to {} {group}", link.peer),
        };
        let (sent, confirmed) = (mark("sent"), mark("confirmed"));
        let exports = counter("exported_total", "Packets put in bundles, with repeats")?;
        let bundles = counter("exported_bundles_total", "Bundles that hold them")?;
        let confirmations = counter("confirmed_total", "Packets that the mirror has confirmed")?;
        self.end(&home)?;

        let mut progress = (confirmed.get()?, Instant::now());
        let send = async |mut node: Client| loop {
            let (safe, mut next) = (confirmed.get()?, sent.get()?);
            if safe != progress.0 || next <= safe {
                progress = (safe, Instant::now());
            } else if progress.1.elapsed() >= self.resend {
                tracing::info!(%group, "sending again from {safe}");
                sent.set(safe)?;
                (next, progress.1) = (safe, Instant::now());
            }
            let end = self.end(&home)?;
            let first = next.max(safe).max(end.saturating_sub(KEPT_PACKETS));
            let numbers = first..end.min(first + MAX_PARCEL_PACKETS as u64);
            if numbers.is_empty() {
                tokio::time::sleep(TICK).await;
                continue;
            }
            let stored = (numbers.clone()).filter_map(|at| home.stored(group, at).transpose());
            let packets = stored.collect::<anyhow::Result<Vec<_>>>()?;
            let count = packets.len() as u64;
            // A delegate's log begins where its warrant does.
            if count > 0 {
                link.send(&mut node, &Parcel::Packets(packets)).await?;
            }
            sent.set(numbers.end)?;
            exports.inc_by(count);
            bundles.inc_by(count.min(1));
        };
        let listen = async |mut node: Client| loop {
            match link.receive(&mut node).await? {
                Parcel::Confirmation(of, missing) if of == *group => {
                    let before = confirmed.get()?;
                    let after = missing.min(self.end(&home)?).max(before);
                    confirmed.set(after)?;
                    confirmations.inc_by(after - before);
                }
                _ => tracing::warn!("dropped a parcel that confirms nothing of {group}"),
            }
            node.collect().await?;
        };

        let daemon = Daemon::new(self.daemon.clone())?;
        daemon.readiness().set();
        tracing::info!(%group, to = link.peer, "exporting");
        let both = async { tokio::try_join!(link.persist(send), link.persist(listen)).map(drop) };
        daemon.run(both).await
    }

    /// The sequence number that the group will give next.
    fn end(&self, home: &Home) -> anyhow::Result<u64> {
        let state = GroupState::load(&home.db, &self.group)?;
        let missing = || format!("{} is not moderated here; `open` it first", self.group);
        Ok(state.with_context(missing)?.next)
    }
}

impl Mark<'_> {
    fn get(&self) -> rusqlite::Result<u64> {
        let sql = "SELECT next FROM cursors WHERE reader = ?";
        self.home.db.number(sql, [&self.reader])
    }

    fn set(&self, next: u64) -> rusqlite::Result<()> {
        let sql = "REPLACE INTO cursors VALUES (?, ?)";
        self.home.db.run(sql, (&self.reader, next)).map(drop)
    }
}
