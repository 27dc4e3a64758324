//! A peer's state and keys: all that it can do without a network.

use std::path::Path;

use anyhow::{Context, ensure};
use rusqlite::Connection;
use secbed_moderation_protocol::{
    Algorithm, Anchor, AuthorityRequest, Defences, Draft, Enrolment, EnrolmentKey, Epoch, Group,
    Id, Keyring, Library, Order, Packet, Post, PrivateKey, Refusal, Trust,
};
use secbed_ndn::{Data, Name};
use secbed_runtime::bench::timed;
use secbed_runtime::inspect::Fate;
use secbed_runtime::{Samples, unix_milliseconds};
use zeroize::Zeroizing;

use crate::db::{self, Queries};
use crate::metrics::METRICS;
use crate::verdicts;

const FILE: &str = "peer.db";
const SCHEMA: &db::Schema = &[
    include_str!("peer.sql"),
    include_str!("peer-2.sql"),
    include_str!("peer-3.sql"),
];
const STORED_CERTIFICATES: u64 = 65_536;

/// One identity's keys, with the database that records what they have signed.
pub struct Store {
    /// The file `peer.db`.
    pub db: Connection,
    /// Signs and verifies.
    pub keyring: Keyring,
    /// Proves the identity to its key generator.
    pub enrolment: Enrolment,
    /// Takes the times and sizes of what it signs.
    pub samples: Samples,
    /// Bulletins that are obeyed, and that the disk has had no room for yet.
    unsaved: Vec<Data>,
}

impl Store {
    /// Makes an identity in `dir`, or finds that it is there already.
    pub fn init(dir: &Path, identity: Id, scheme: Algorithm) -> anyhow::Result<EnrolmentKey> {
        let mut db = db::create(&dir.join(FILE), SCHEMA)?;
        let creation = db.transaction()?;
        if creation.number("SELECT count(*) FROM own", [])? == 0 {
            let Enrolment {
                public: card,
                secret,
            } = Enrolment::generate(identity.clone(), scheme)?;
            let row = (serde_json::to_string(&card)?, &secret.to_bytes()?[..]);
            creation.run("INSERT INTO own (card, secret) VALUES (?, ?)", row)?;
        }
        creation.commit()?;
        let card = enrolment(&db)?.public;
        ensure!(
            (&card.identity, card.scheme) == (&identity, scheme),
            "{} already holds {} under {}; choose another folder",
            dir.display(),
            card.identity,
            card.scheme
        );
        Ok(card)
    }

    /// Opens the identity in `dir`, which from now on also trusts `anchors`.
    pub fn open(
        dir: &Path,
        library: Library,
        anchors: &[Anchor],
        defences: &'static dyn Defences,
    ) -> anyhow::Result<Self> {
        let mut db = db::open(&dir.join(FILE), SCHEMA, "init")?;
        let enrolment = enrolment(&db)?;
        let EnrolmentKey {
            identity, scheme, ..
        } = &enrolment.public;
        let trusting = db.transaction()?;
        for anchor in anchors {
            let anchor = serde_json::to_string(anchor)?;
            trusting.run("INSERT OR IGNORE INTO anchors VALUES (?)", [anchor])?;
        }
        let anchors = trusting.all::<String>("SELECT anchor FROM anchors ORDER BY rowid", [])?;
        let anchors = anchors.iter().map(|anchor| serde_json::from_str(anchor));
        let trust = Trust::new(anchors.collect::<Result<_, _>>()?)?;
        let keyring = Keyring::new(identity.clone(), *scheme, trust, library)?
            .with_defences(defences)
            .with_clock(unix_milliseconds);
        trusting.commit()?;
        let mut store = Self {
            db,
            keyring,
            enrolment,
            samples: Samples::default(),
            unsaved: Vec::new(),
        };
        store.restore().context("the stored state is damaged")?;
        Ok(store)
    }

    /// The anchor that answers for this identity.
    pub fn anchor(&self) -> anyhow::Result<Anchor> {
        let id = self.keyring.id();
        let anchor = self.keyring.trust().anchor_of(id).ok().cloned();
        anchor.with_context(|| format!("no trusted anchor covers {id}; give one with --trust"))
    }

    /// Whether the keys are missing or from a past epoch.
    pub fn needs_keys(&self) -> bool {
        let oldest = self.keyring.trust().epoch_of(self.keyring.id()).ok();
        self.keyring.epoch().is_none() || self.keyring.epoch() < oldest
    }

    /// Checks and stores this identity's keys for `epoch`.
    pub fn install(&mut self, epoch: Epoch, keys: &[u8]) -> anyhow::Result<()> {
        ensure!(
            Some(epoch) >= self.keyring.epoch(),
            "the keys are from a past epoch"
        );
        self.keyring.install(epoch, keys)?;
        let sql = "UPDATE own SET epoch = ?1, keys = ?2 WHERE ifnull(epoch, 0) <= ?1";
        // The revocation list tells whether this device replaces another, and so which numbers it may
        // use. The keys are therefore never stored without it.
        let saving = self
            .save_bulletins()
            .and_then(|()| Ok(self.db.run(sql, (epoch, keys))?));
        db::unless_unwritable(saving).map(drop)
    }

    pub(crate) fn apply_bulletin(
        &mut self,
        bulletin: &Data,
    ) -> anyhow::Result<Result<Order, Refusal>> {
        let order = self.keyring.apply_bulletin(bulletin);
        if order.is_ok() {
            self.samples.record("bulletin", 1.0);
            self.unsaved.push(bulletin.clone());
            db::unless_unwritable(self.save_bulletins())?;
        }
        Ok(order)
    }

    /// Gives the name of the issuer's certificate if that must come first.
    pub fn add_certificate(&mut self, certificate: &Data) -> anyhow::Result<Option<Name>> {
        let issuer = self.keyring.add_certificate(certificate)?;
        let stored = self.db.number("SELECT count(*) FROM certificates", [])?;
        if issuer.is_none() && stored < STORED_CERTIFICATES {
            let row = (certificate.name().to_string(), &certificate.wire()[..]);
            let saving = self
                .db
                .run("INSERT OR IGNORE INTO certificates VALUES (?, ?)", row);
            db::unless_unwritable(saving.map_err(Into::into))?;
        }
        Ok(issuer)
    }

    /// Durably takes counters that this identity has never used in `group`.
    pub fn reserve(&mut self, group: &Group, drafts: &[Draft]) -> anyhow::Result<Vec<Post>> {
        let epoch = self
            .keyring
            .epoch()
            .ok_or(secbed_moderation_protocol::Error::NoKeys)?;
        let name = group.to_string();
        let reservation = self.db.transaction()?;
        let stored = reservation.number("SELECT next FROM counters WHERE grp = ?", [&name])?;
        // Each epoch starts above the counters of the last. Revocation lists of format 1 do not say
        // whose device was replaced, so there this alone keeps a new device off the old one's w.
        let mut next = stored.max(u64::from(epoch) << 32);
        let mut posts = Vec::new();
        for draft in drafts {
            posts.extend(draft.posts(self.keyring.id(), group, next, unix_milliseconds()));
            next += draft.segments();
        }
        reservation.run("REPLACE INTO counters VALUES (?, ?)", (name, next))?;
        reservation.commit()?;
        let device = self.keyring.device();
        Ok(posts
            .into_iter()
            .map(|post| Post { device, ..post })
            .collect())
    }

    /// Signs each segment of each draft under a w of its own.
    pub fn publish(&mut self, group: &Group, drafts: &[Draft]) -> anyhow::Result<Vec<Packet>> {
        let sign = |post: &Post, store: &Self| {
            let (packet, time) = timed(|| store.keyring.publish(post));
            let packet = packet?;
            store.samples.record("sign_time", time.as_secs_f64());
            store
                .samples
                .record("post_overhead", packet.overhead() as f64);
            METRICS.published.inc();
            verdicts::show(Fate::Sent, &packet, "signed");
            (METRICS.overhead.with_label_values(&["publisher"])).set(packet.overhead() as i64);
            Ok(packet)
        };
        let posts = self.reserve(group, drafts)?;
        posts.iter().map(|post| sign(post, self)).collect()
    }

    /// Changes whenever this or another process has written to the state.
    pub fn version(&self) -> anyhow::Result<(u64, u64)> {
        Ok((
            self.db.total_changes(),
            self.db.number("PRAGMA data_version", [])?,
        ))
    }

    /// Takes in the bulletins and keys that another process has stored.
    pub fn refresh(&mut self) -> anyhow::Result<()> {
        let anchors = self.keyring.trust().anchors();
        for authority in Vec::from_iter(anchors.map(|anchor| anchor.authority.clone())) {
            let sql = "SELECT wire FROM bulletins WHERE name = ?";
            for number in self.keyring.trust().next_bulletin(&authority).. {
                let name = AuthorityRequest::Bulletin(number).name(&authority);
                let Some(wire) = self.db.one::<Vec<u8>>(sql, [name.to_string()])? else {
                    break;
                };
                self.keyring.apply_bulletin(&Data::decode(wire.into())?)?;
            }
        }
        let (epoch, keys): (Option<Epoch>, Option<Vec<u8>>) =
            (self.db).query_row("SELECT epoch, keys FROM own", [], |row| row.try_into())?;
        if let Some((epoch, keys)) = epoch.zip(keys.map(Zeroizing::new))
            && Some(epoch) > self.keyring.epoch()
        {
            // A newer anchor may have taken over this name. Then the keys must be extracted again.
            if let Err(error) = self.keyring.install(epoch, &keys) {
                tracing::warn!(%error, "the stored keys are of no use");
                self.db
                    .run("UPDATE own SET epoch = NULL, keys = NULL", [])?;
            }
        }
        Ok(())
    }

    pub(crate) fn save_bulletins(&mut self) -> anyhow::Result<()> {
        for bulletin in &self.unsaved {
            let row = (bulletin.name().to_string(), &bulletin.wire()[..]);
            self.db
                .run("INSERT OR IGNORE INTO bulletins VALUES (?, ?)", row)?;
        }
        self.unsaved.clear();
        Ok(())
    }

    fn restore(&mut self) -> anyhow::Result<()> {
        for wire in self
            .db
            .all::<Vec<u8>>("SELECT wire FROM certificates ORDER BY rowid", [])?
        {
            self.keyring.add_certificate(&Data::decode(wire.into())?)?;
        }
        self.refresh()
    }
}

fn enrolment(db: &Connection) -> anyhow::Result<Enrolment> {
    let (card, secret): (String, Vec<u8>) =
        db.query_row("SELECT card, secret FROM own", [], |row| row.try_into())?;
    Ok(Enrolment {
        public: serde_json::from_str(&card)?,
        secret: PrivateKey::from_bytes(&Zeroizing::new(secret))?,
    })
}
