//! The key generator, or for a baseline the certificate authority: its records and its daemon.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rusqlite::{Connection, OptionalExtension};
use secbed_moderation_protocol::{
    Algorithm, Anchor, Authority, AuthorityRequest, Defences, EnrolmentKey, Epoch, Error, Id,
    KeyRequest, MAX_EPOCH, Order, PrivateKey, RecallRequest, Receipt, Refusal,
};
use secbed_ndn::{Data, Interest, Name, UnsignedData};
use secbed_runtime::inspect::{self, Fate};
use secbed_runtime::{Readiness, Requests, Row, Status};
use zeroize::Zeroizing;

use crate::db::{self, Queries};
use crate::metrics::METRICS;
use crate::net::Net;
use crate::{files, verdicts};

const FILE: &str = "authority.db";
const KEY_REQUEST: &str = "Request for keys";
/// How often to look for a bulletin that a command has signed.
const TICK: Duration = Duration::from_millis(50);
const SCHEMA: &db::Schema = &[
    "
    CREATE TABLE own (anchor TEXT NOT NULL, secret BLOB NOT NULL, epoch INTEGER NOT NULL);
    CREATE TABLE cards (
        identity TEXT PRIMARY KEY, card TEXT NOT NULL, certificate BLOB, keyed_in INTEGER,
        withheld INTEGER NOT NULL DEFAULT 0, listed INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE replaced (key BLOB PRIMARY KEY);
    CREATE TABLE sites (site TEXT PRIMARY KEY, secret BLOB NOT NULL);
    CREATE TABLE signed (name TEXT PRIMARY KEY, is_bulletin INTEGER NOT NULL, wire BLOB NOT NULL);
",
    "
    CREATE TABLE recalls (
        moderator TEXT, grp TEXT, resumes INTEGER, epoch INTEGER NOT NULL,
        PRIMARY KEY (moderator, grp, resumes)
    );
",
];
/// Every peer stores the whole list, so one moderator may add only so many entries in an epoch.
const MAX_RECALLS: u64 = 1024;

/// How verifiers learn that an identity is revoked.
#[derive(Clone, Copy, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Means {
    /// Name it in the signed list, for good
    List,
    /// Begin a new epoch, in which it gets no keys. Everyone else enrols again
    Epoch,
}

/// An authority's secret, with its records of who is admitted and who is revoked.
pub struct KeyGenerator {
    db: Connection,
    authority: Authority,
}

impl KeyGenerator {
    /// Sets up an authority in `dir`, or finds that it is there already.
    pub fn init(dir: &Path, name: Id, prefix: Name, scheme: Algorithm) -> anyhow::Result<Anchor> {
        ensure!(
            prefix.len() <= Id::LEN,
            "no identity lies under {prefix}, which has over two components"
        );
        let mut db = db::create(&dir.join(FILE), SCHEMA)?;
        let creation = db.transaction()?;
        if creation.number("SELECT count(*) FROM own", [])? == 0 {
            let authority = Authority::generate(name.clone(), prefix.clone(), scheme)?;
            let row = (
                serde_json::to_string(authority.anchor())?,
                &authority.secret_bytes()?[..],
            );
            creation.run("INSERT INTO own VALUES (?, ?, 0)", row)?;
        }
        creation.commit()?;
        let anchor = Self::open(dir)?.authority.anchor().clone();
        ensure!(
            (&anchor.authority, &anchor.prefix, anchor.scheme) == (&name, &prefix, scheme),
            "{} already holds {} for {} under {}; choose another folder",
            dir.display(),
            anchor.authority,
            anchor.prefix,
            anchor.scheme
        );
        Ok(anchor)
    }

    /// Opens the authority in `dir`.
    pub fn open(dir: &Path) -> anyhow::Result<Self> {
        let db = db::open(&dir.join(FILE), SCHEMA, "authority init")?;
        let (anchor, secret): (String, Vec<u8>) =
            db.query_row("SELECT anchor, secret FROM own", [], |row| row.try_into())?;
        Ok(Self {
            authority: Authority::from_bytes(
                serde_json::from_str(&anchor)?,
                &Zeroizing::new(secret),
            )?,
            db,
        })
    }

    /// Binds an identity to the enrolment secret behind `card`.
    pub fn admit(&mut self, card: &EnrolmentKey) -> anyhow::Result<()> {
        let db = self.db.transaction()?;
        Self::bind(&db, &self.authority, card)?;
        Ok(db.commit()?)
    }

    /// Admits the cards in all of these files, or none.
    pub fn admit_files(&mut self, cards: &[PathBuf]) -> anyhow::Result<()> {
        let db = self.db.transaction()?;
        for path in cards {
            let admitted = Self::bind(&db, &self.authority, &files::read(path, "a peer's card")?);
            admitted.with_context(|| format!("cannot admit {}", path.display()))?;
        }
        Ok(db.commit()?)
    }

    fn bind(db: &Connection, authority: &Authority, card: &EnrolmentKey) -> anyhow::Result<()> {
        let (anchor, id) = (authority.anchor(), &card.identity);
        ensure!(
            id.name().starts_with(&anchor.prefix),
            "{id} is not under {}",
            anchor.prefix
        );
        ensure!(
            card.scheme == anchor.scheme,
            "{id} uses {}, not {}",
            card.scheme,
            anchor.scheme
        );
        let replaced = db.number("SELECT count(*) FROM replaced WHERE key = ?", [&card.key])?;
        ensure!(
            replaced == 0,
            "this card of {id} has been replaced by another"
        );
        match Record::load(db, id)? {
            Some(old) if old.card == *card => return Ok(()),
            Some(old) if old.listed => bail!("{id} is on the revocation list"),
            // Two devices with one key would each use the same w.
            Some(old) if old.keyed_in == Some(epoch(db)?) => {
                bail!(
                    "another card holds the keys of {id}; under ibas, `revoke --by epoch` frees the name"
                )
            }
            Some(old) => {
                db.run("INSERT OR IGNORE INTO replaced VALUES (?)", [old.card.key])?;
                // Tells the new device where its numbers begin, and others that the old one's are over.
                if old.keyed_in.is_some() {
                    issue(db, authority, &Order::Renewal(epoch(db)?, Some(id.clone())))?;
                }
            }
            None => {}
        }
        let mut certificate = None;
        if card.scheme != Algorithm::Ibas {
            let chain = authority.certify(card, &site_key(db, card)?)?;
            chain.iter().try_for_each(|data| store(db, data, false))?;
            certificate = Some(chain[0].name().value().to_vec());
        }
        let keyed_in = certificate.as_ref().map(|_| 0);
        db.run(
            "INSERT INTO cards (identity, card, certificate, keyed_in) VALUES (?1, ?2, ?3, ?4) \
             ON CONFLICT DO UPDATE SET card = ?2, withheld = 0",
            (
                id.to_string(),
                serde_json::to_string(card)?,
                certificate,
                keyed_in,
            ),
        )?;
        Ok(())
    }

    /// Withholds further keys from `id`, and makes those that it has useless.
    pub fn revoke(&mut self, id: &Id, means: Means) -> anyhow::Result<()> {
        let db = self.db.transaction()?;
        let record = Record::load(&db, id)?.with_context(|| format!("{id} was never admitted"))?;
        db.run(
            "UPDATE cards SET withheld = 1 WHERE identity = ?",
            [id.to_string()],
        )?;
        match means {
            Means::List if record.listed => {}
            Means::List => {
                db.run(
                    "UPDATE cards SET listed = 1 WHERE identity = ?",
                    [id.to_string()],
                )?;
                issue(&db, &self.authority, &Order::Revoke(id.clone()))?;
            }
            Means::Epoch => drop(begin_epoch(&db, &self.authority, Some(id))?),
        }
        Ok(db.commit()?)
    }

    /// Begins a new epoch.
    pub fn rotate(&mut self) -> anyhow::Result<Epoch> {
        let db = self.db.transaction()?;
        let epoch = begin_epoch(&db, &self.authority, None)?;
        db.commit()?;
        Ok(epoch)
    }

    pub(crate) async fn serve(
        mut self,
        net: Net,
        (readiness, mut reloads): (Readiness, Requests<anyhow::Result<()>>),
        cards: &[PathBuf],
        defences: &dyn Defences,
    ) -> anyhow::Result<()> {
        let name = self.authority.anchor().authority.clone();
        let mut registration = net.client.register(name.name().clone()).await?;
        let mut announced = bulletins(&self.db)?;
        let mut tick = tokio::time::interval(TICK);
        tracing::info!(authority = %name, "serving");
        readiness.set();
        loop {
            let answers = tokio::select! {
                interest = registration.next() => Vec::from_iter(self.answer(&interest, defences)?),
                Some(answer) = reloads.recv() => {
                    let _ = answer.send(self.admit_files(cards));
                    continue;
                }
                _ = tick.tick() => {
                    let count = bulletins(&self.db)?;
                    let new = std::mem::replace(&mut announced, count)..count;
                    let load = |number| self.signed(&AuthorityRequest::Bulletin(number).name(&name));
                    new.filter_map(|number| load(number).transpose()).collect::<Result<_, _>>()?
                }
            };
            for answer in answers {
                net.put(&answer).await;
            }
        }
    }

    /// What `status` shows of the authority in `dir`. Its secret is not read.
    pub(crate) fn status(dir: &Path) -> anyhow::Result<Status> {
        let db = db::open(&dir.join(FILE), SCHEMA, "authority init")?;
        let anchor: String = db.one("SELECT anchor FROM own", [])?.unwrap_or_default();
        let anchor: Anchor = serde_json::from_str(&anchor)?;
        let sql = "SELECT identity, keyed_in, withheld FROM cards ORDER BY identity";
        let row = |(identity, keyed_in, withheld): (String, Option<Epoch>, bool)| {
            Row::default()
                .with("identity", identity)
                .with("keyed_in_epoch", keyed_in)
                .with("revoked", withheld)
        };
        Ok(Status::default()
            .fact("authority", anchor.authority.to_string())
            .fact("prefix", anchor.prefix.to_string())
            .fact("scheme", anchor.scheme.to_string())
            .fact("epoch", epoch(&db)?)
            .fact("list_entries", bulletins(&db)?)
            .table("peers", db.rows(sql, [])?.into_iter().map(row)))
    }

    pub(crate) fn answer(
        &mut self,
        interest: &Interest,
        defences: &dyn Defences,
    ) -> anyhow::Result<Option<Data>> {
        let content = match AuthorityRequest::parse(&interest.name) {
            Some(AuthorityRequest::Bulletin(_) | AuthorityRequest::Certificate(_)) => {
                return self.signed(&interest.name);
            }
            Some(AuthorityRequest::Rebulletin(number, _)) => {
                let name =
                    AuthorityRequest::Bulletin(number).name(&self.authority.anchor().authority);
                self.signed(&name)?.map(|bulletin| bulletin.wire().to_vec())
            }
            Some(AuthorityRequest::Length(unique)) => {
                return Ok(Some(
                    self.authority.list_length(unique, bulletins(&self.db)?)?,
                ));
            }
            Some(AuthorityRequest::Roll(place)) => {
                let sql = "SELECT certificate FROM cards WHERE rowid = ? AND certificate NOT NULL";
                Some(self.db.one(sql, [place + 1])?.unwrap_or_default())
            }
            Some(AuthorityRequest::Recall) => {
                let outcome =
                    match RecallRequest::decode(&interest.parameters().unwrap_or_default()) {
                        Ok(request) => db::unless_unwritable(self.recall(&request))?,
                        Err(refusal) => Some(Err(refusal)),
                    };
                let receipt = match outcome.unwrap_or(Err(Refusal::Storage)) {
                    Ok(()) => Receipt::Nothing,
                    Err(refusal) => {
                        verdicts::refuse("Recall", &interest.name, refusal);
                        Receipt::Refused(refusal)
                    }
                };
                return Ok(receipt.encode(interest.name.clone()).ok());
            }
            Some(AuthorityRequest::Extract) => {
                let request = KeyRequest::decode(&interest.parameters().unwrap_or_default());
                let (subject, answer) = match &request {
                    Ok(request) => {
                        let answer = db::unless_unwritable(self.extract(request, defences))?;
                        (
                            request.identity.name(),
                            answer.unwrap_or(Err(Refusal::Storage)),
                        )
                    }
                    Err(_) => (&interest.name, Err(Refusal::Malformed)),
                };
                Some(answer.unwrap_or_else(|refusal| {
                    verdicts::refuse(KEY_REQUEST, subject, refusal);
                    KeyRequest::refusal(refusal)
                }))
            }
            None => {
                verdicts::refuse("Request", &interest.name, Refusal::Malformed);
                None
            }
        };
        let wrap = |content| {
            UnsignedData::new(interest.name.clone(), content)
                .with_digest()
                .ok()
        };
        Ok(content.and_then(wrap))
    }

    fn extract(
        &mut self,
        request: &KeyRequest,
        defences: &dyn Defences,
    ) -> anyhow::Result<Result<Vec<u8>, Refusal>> {
        let db = self.db.transaction()?;
        let Some(Record { card, withheld, .. }) = Record::load(&db, &request.identity)? else {
            return Ok(Err(Refusal::NotAdmitted));
        };
        if let Err(refusal) =
            defences.check_request(request, self.authority.anchor(), &card, withheld)
        {
            return Ok(Err(refusal));
        }
        let epoch = epoch(&db)?;
        let answer = match self.authority.extract(request, epoch) {
            Err(Error::Refused(_) | Error::NeedsIbas(_)) => return Ok(Err(Refusal::Malformed)),
            answer => answer?,
        };
        let row = (epoch, request.identity.to_string());
        db.run("UPDATE cards SET keyed_in = ? WHERE identity = ?", row)?;
        db.commit()?;
        METRICS.extracted.inc();
        inspect::packet(Fate::Accepted, KEY_REQUEST, |it| {
            (it.field("name", &request.identity).field("epoch", epoch))
                .verdict(defences.assurance())
        });
        Ok(Ok(answer))
    }

    /// Lists a recall, unless the list has it or a later one already.
    fn recall(&mut self, request: &RecallRequest) -> anyhow::Result<Result<(), Refusal>> {
        let (db, moderator) = (self.db.transaction()?, request.group.moderator());
        let (Some(record), epoch) = (Record::load(&db, &moderator)?, epoch(&db)?) else {
            return Ok(Err(Refusal::NotAdmitted));
        };
        if let Err(refusal) = request.check(self.authority.anchor(), &record.card, epoch) {
            return Ok(Err(refusal));
        }
        if record.withheld {
            return Ok(Err(Refusal::Revoked));
        }
        let (moderator, group) = (moderator.to_string(), request.group.to_string());
        let sql = "SELECT ifnull(max(resumes), 0) FROM recalls WHERE moderator = ? AND grp = ?";
        if request.resumes <= db.number(sql, (&moderator, &group))? {
            return Ok(Ok(()));
        }
        let sql = "SELECT count(*) FROM recalls WHERE moderator = ? AND epoch = ?";
        if db.number(sql, (&moderator, epoch))? >= MAX_RECALLS {
            return Ok(Err(Refusal::Full));
        }
        let row = (moderator, group, request.resumes, epoch);
        db.run("INSERT INTO recalls VALUES (?, ?, ?, ?)", row)?;
        issue(
            &db,
            &self.authority,
            &Order::Recall(request.group.clone(), request.resumes),
        )?;
        db.commit()?;
        Ok(Ok(()))
    }

    fn signed(&self, name: &Name) -> anyhow::Result<Option<Data>> {
        let sql = "SELECT wire FROM signed WHERE name = ?";
        let wire = self.db.one::<Vec<u8>>(sql, [name.to_string()])?;
        Ok(wire.map(|wire| Data::decode(wire.into())).transpose()?)
    }
}

struct Record {
    card: EnrolmentKey,
    /// The last epoch in which the card's holder got keys.
    keyed_in: Option<Epoch>,
    withheld: bool,
    listed: bool,
}

impl Record {
    fn load(db: &Connection, id: &Id) -> anyhow::Result<Option<Self>> {
        let sql = "SELECT card, keyed_in, withheld, listed FROM cards WHERE identity = ?";
        let row = db.query_row(sql, [id.to_string()], |row| {
            <(String, _, _, _)>::try_from(row)
        });
        let Some((card, keyed_in, withheld, listed)) = row.optional()? else {
            return Ok(None);
        };
        Ok(Some(Self {
            card: serde_json::from_str(&card)?,
            keyed_in,
            withheld,
            listed,
        }))
    }
}

fn site_key(db: &Connection, card: &EnrolmentKey) -> anyhow::Result<PrivateKey> {
    let site = card.identity.name().prefix(1).to_string();
    if let Some(secret) = db.one::<Vec<u8>>("SELECT secret FROM sites WHERE site = ?", [&site])? {
        return Ok(PrivateKey::from_bytes(&Zeroizing::new(secret))?);
    }
    let key = PrivateKey::generate(card.scheme)?.context("this scheme has no certificates")?;
    db.run(
        "INSERT INTO sites VALUES (?, ?)",
        (site, &key.to_bytes()?[..]),
    )?;
    Ok(key)
}

fn epoch(db: &Connection) -> anyhow::Result<Epoch> {
    Ok(db.one("SELECT epoch FROM own", [])?.unwrap_or_default())
}

fn begin_epoch(db: &Connection, authority: &Authority, lost: Option<&Id>) -> anyhow::Result<Epoch> {
    ensure!(
        authority.anchor().scheme == Algorithm::Ibas,
        Error::NeedsIbas("key epochs")
    );
    db.run("UPDATE own SET epoch = epoch + 1", [])?;
    let epoch = epoch(db)?;
    ensure!(
        epoch <= MAX_EPOCH,
        "an authority has at most {MAX_EPOCH} epochs"
    );
    issue(db, authority, &Order::Renewal(epoch, lost.cloned()))?;
    Ok(epoch)
}

fn bulletins(db: &Connection) -> anyhow::Result<u64> {
    Ok(db.number("SELECT count(*) FROM signed WHERE is_bulletin", [])?)
}

fn issue(db: &Connection, authority: &Authority, order: &Order) -> anyhow::Result<()> {
    store(db, &authority.bulletin(bulletins(db)?, order)?, true)
}

fn store(db: &Connection, data: &Data, is_bulletin: bool) -> anyhow::Result<()> {
    let row = (data.name().to_string(), is_bulletin, &data.wire()[..]);
    db.run("INSERT OR IGNORE INTO signed VALUES (?, ?, ?)", row)?;
    Ok(())
}
