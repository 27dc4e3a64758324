//! The moderator's end: sends a group's log in bundles until the mirror has confirmed it.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Context;
use secbed_dtn_client::Client;
use secbed_moderation_protocol::{
    Endorsement, Group, MAX_PARCEL_PACKETS, Parcel, Receipt, Warrant,
};
use secbed_runtime::{Daemon, DaemonArgs, Status};

use super::{Link, OTHER_GROUP, counter, drop_parcel};
use crate::db::Queries;
use crate::moderator::GroupState;
use crate::net::period;
use crate::status::checked;
use crate::store::Store;

/// How often to look for what `serve` and `approve` have signed in their own processes.
const TICK: Duration = Duration::from_millis(100);
/// How many packets are looked at in one tick for the need of an endorsement.
const SCANNED: usize = 256;

#[derive(clap::Args)]
pub struct Export {
    /// A group that this folder moderates
    group: Group,
    #[command(flatten)]
    link: Link,
    /// Send unconfirmed packets again when no confirmation has come for this long
    #[arg(long, value_name = "TIME", default_value = "1d", value_parser = period)]
    resend: Duration,
    #[command(flatten)]
    daemon: DaemonArgs,
}

/// A stored sequence number that records progress. If a crash leaves it behind, packets are only
/// sent again.
struct Cursor<'a> {
    store: &'a RefCell<Store>,
    reader: String,
}

/// One pass over the log for what needs an endorsement.
struct Endorser {
    /// The length of each revocation list, the keys' epoch and the end of a delegate's warrant.
    /// When one changes, the pass restarts.
    term: Vec<u64>,
    began: Instant,
    next: u64,
}

impl Export {
    pub async fn run(self, dir: &Path, store: Store) -> anyhow::Result<()> {
        let (link, group, store) = (&self.link, &self.group, RefCell::new(store));
        let cursor = |kind| Cursor {
            store: &store,
            reader: format!("{kind} to {} {group}", link.peer),
        };
        let (sent, confirmed) = (cursor("sent"), cursor("confirmed"));
        let exports = counter("exported_total", "Packets put in bundles, with repeats")?;
        let bundles = counter("exported_bundles_total", "Bundles that hold them")?;
        let confirmations = counter("confirmed_total", "Packets that the mirror has confirmed")?;
        let end = || self.state(&store.borrow()).map(|state| state.next);
        end()?;

        let (mut progress, emptied) = ((confirmed.get()?, Instant::now()), Cell::new(false));
        let mut endorser = None;
        let send = async |mut node: Client| loop {
            let (safe, mut next) = (confirmed.get()?, sent.get()?);
            if safe != progress.0 || next <= safe {
                progress = (safe, Instant::now());
            }
            if emptied.take() || progress.1.elapsed() >= self.resend {
                tracing::info!(%group, "sending again from {safe}");
                sent.set(safe)?;
                (next, progress.1, endorser) = (safe, Instant::now(), None);
            }
            let stored = (store.borrow()).stored_from(group, next, MAX_PARCEL_PACKETS)?;
            let (numbers, packets): (Vec<_>, _) = stored.into_iter().unzip();
            if let Some(last) = numbers.last() {
                link.send(&mut node, &Parcel::Packets(packets)).await?;
                sent.set(last + 1)?;
                exports.inc_by(numbers.len() as u64);
                bundles.inc();
                continue;
            }
            let mut pass = endorser.take();
            let endorsement = self.endorse(&mut store.borrow_mut(), &mut pass)?;
            match endorsement {
                Some(endorsement) => {
                    link.send(&mut node, &Parcel::Endorsement(Box::new(endorsement)))
                        .await?;
                    bundles.inc();
                }
                None => tokio::time::sleep(TICK).await,
            }
            endorser = pass;
        };
        let mut counted = confirmed.get()?;
        let listen = async |mut node: Client| loop {
            match link.receive(&mut node).await? {
                // A lower number than the last may just be a late bundle, so the packets go again
                // only after `--resend`.
                Parcel::Confirmation(of, missing) if of == *group => {
                    let missing = missing.min(end()?);
                    emptied.set(emptied.get() || missing == 0 && confirmed.get()? > 0);
                    confirmed.set(missing)?;
                    confirmations.inc_by(store.borrow().count_stored(group, counted..missing)?);
                    counted = counted.max(missing);
                }
                _ => drop_parcel(
                    "other_group",
                    &link.peer,
                    &format!("a parcel that confirms nothing of {group}. {OTHER_GROUP}"),
                ),
            }
            node.collect().await?;
        };

        let daemon = Daemon::new(self.daemon.clone())?;
        daemon.readiness().set();
        tracing::info!(%group, to = link.peer, "exporting");
        let facts = || {
            Ok(Status::default()
                .fact("group", group.to_string())
                .fact("next", end()?)
                .fact("sent", sent.get()?)
                .fact("confirmed", confirmed.get()?))
        };
        let report = link.report(daemon.operations(), || checked(dir, None, facts()));
        let all =
            async { tokio::try_join!(report, link.persist(send), link.persist(listen)).map(drop) };
        daemon.run(all).await
    }

    /// The next endorsement of `pass`, which begins again with new keys and after `--resend`.
    fn endorse(
        &self,
        store: &mut Store,
        pass: &mut Option<Endorser>,
    ) -> anyhow::Result<Option<Endorsement>> {
        store.refresh()?;
        let (state, trust) = (self.state(store)?, store.keyring.trust());
        if !store.can_vouch(&state) {
            *pass = None;
            return Ok(None);
        }
        let lists = trust.anchors().map(|it| trust.next_bulletin(&it.authority));
        let own = [
            store.keyring.epoch().map(u64::from),
            state.warrant.as_ref().map(Warrant::expires),
        ];
        let term: Vec<_> = lists.chain(own.into_iter().flatten()).collect();
        pass.take_if(|pass| pass.term != term || pass.began.elapsed() >= self.resend);
        let (began, next) = (Instant::now(), state.answers_for().start);
        let pass = pass.get_or_insert(Endorser { term, began, next });
        for (number, packet) in store.stored_from(&state.group, pass.next, SCANNED)? {
            if number != pass.next || store.is_outdated(&state, &packet) {
                break;
            }
            pass.next += 1;
        }
        let Some(Receipt::Endorsement(endorsement)) = store.vouch(&state, pass.next)? else {
            return Ok(None);
        };
        pass.next = endorsement.numbers().end;
        Ok(Some(*endorsement))
    }

    fn state(&self, store: &Store) -> anyhow::Result<GroupState> {
        let missing = || format!("{} is not moderated here; `open` it first", self.group);
        store.group(&self.group)?.with_context(missing)
    }
}

impl Cursor<'_> {
    fn get(&self) -> rusqlite::Result<u64> {
        let sql = "SELECT next FROM cursors WHERE reader = ?";
        self.store.borrow().db.number(sql, [&self.reader])
    }

    fn set(&self, next: u64) -> rusqlite::Result<()> {
        let sql = "REPLACE INTO cursors VALUES (?, ?)";
        self.store
            .borrow()
            .db
            .run(sql, (&self.reader, next))
            .map(drop)
    }
}
