//! One SQLite file holds an identity's secret together with its record of w, so that neither can
//! be lost without the other. Commands and the daemon use it at the same time.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, TransactionBehavior};

const FORMAT: u32 = 1;
const BUSY_PATIENCE: Duration = Duration::from_secs(30);
const CACHED_STATEMENTS: usize = 64;

/// Makes the file if there is none, and leaves an existing one as it is.
pub fn create(path: &Path, schema: &str) -> anyhow::Result<Connection> {
    let touch = || {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        OpenOptions::new()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path)
    };
    touch().with_context(|| format!("cannot create {}", path.display()))?;
    let mut db = connect(path)?;
    let creation = db.transaction()?;
    if format(&creation)? == 0 {
        creation.execute_batch(schema)?;
        creation.pragma_update(None, "user_version", FORMAT)?;
    }
    creation.commit()?;
    open(path, "init")
}

/// `init` is the command that would make the file.
pub fn open(path: &Path, init: &str) -> anyhow::Result<Connection> {
    let shown = path.display();
    ensure!(
        path.exists(),
        "there is no {shown}; run `secbed-moderation {init}` first"
    );
    let db = connect(path)?;
    let format = format(&db)?;
    ensure!(
        format == FORMAT,
        "{shown} has format {format}, and this program reads {FORMAT}"
    );
    Ok(db)
}

/// Queries through the cache of prepared statements.
pub trait Queries {
    fn run(&self, sql: &str, params: impl Params) -> rusqlite::Result<usize>;

    /// The first column of the first row.
    fn one<T: FromSql>(&self, sql: &str, params: impl Params) -> rusqlite::Result<Option<T>>;

    /// The first column of every row.
    fn all<T: FromSql>(&self, sql: &str, params: impl Params) -> rusqlite::Result<Vec<T>>;

    /// The first column of the first row, or 0 if there is no row.
    fn number(&self, sql: &str, params: impl Params) -> rusqlite::Result<u64> {
        Ok(self.one(sql, params)?.unwrap_or(0))
    }
}

impl Queries for Connection {
    fn run(&self, sql: &str, params: impl Params) -> rusqlite::Result<usize> {
        self.prepare_cached(sql)?.execute(params)
    }

    fn one<T: FromSql>(&self, sql: &str, params: impl Params) -> rusqlite::Result<Option<T>> {
        (self
            .prepare_cached(sql)?
            .query_row(params, |row| row.get(0)))
        .optional()
    }

    fn all<T: FromSql>(&self, sql: &str, params: impl Params) -> rusqlite::Result<Vec<T>> {
        (self
            .prepare_cached(sql)?
            .query_map(params, |row| row.get(0))?)
        .collect()
    }
}

fn connect(path: &Path) -> anyhow::Result<Connection> {
    let configure = || {
        let mut db = Connection::open(std::path::absolute(path)?)?;
        db.busy_timeout(BUSY_PATIENCE)?;
        db.set_transaction_behavior(TransactionBehavior::Immediate);
        db.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        db.pragma_update(None, "journal_mode", "WAL")?;
        // A used w must be on the disk before its signature leaves, also for a power cut.
        db.pragma_update(None, "synchronous", "FULL")?;
        db.pragma_update(None, "secure_delete", "ON")?;
        anyhow::Ok(db)
    };
    configure().with_context(|| format!("cannot open {}", path.display()))
}

fn format(db: &Connection) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}
