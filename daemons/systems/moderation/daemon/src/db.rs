//! One SQLite file holds an identity's secret together with its record of w, so that neither can
//! be lost without the other. Commands and the daemon use it at the same time.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use rusqlite::types::FromSql;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row, TransactionBehavior};
use secbed_runtime::{complain, lock};

const BUSY_PATIENCE: Duration = Duration::from_secs(30);
const CACHED_STATEMENTS: usize = 64;
/// For how long a refused write counts against a daemon's health.
const FAILURE_COUNTS: Duration = Duration::from_secs(30);

static LAST_FAILURE: Mutex<Option<Instant>> = Mutex::new(None);

/// The SQL that makes format 1, then that which leads to each later format.
pub type Schema = [&'static str];

/// Makes the file if there is none, and leaves an existing one as it is.
pub fn create(path: &Path, schema: &Schema) -> anyhow::Result<Connection> {
    let touch = || {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        OpenOptions::new()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path)
    };
    touch().with_context(|| format!("cannot create {}", path.display()))?;
    connect(path, schema)
}

/// `init` is the command that would make the file.
pub fn open(path: &Path, schema: &Schema, init: &str) -> anyhow::Result<Connection> {
    let shown = path.display();
    ensure!(
        path.exists(),
        "there is no {shown}; run `secbed-moderation {init}` first"
    );
    connect(path, schema)
}

/// Turns a write that the disk refused into `None`, so that a daemon can refuse that work and go on.
pub fn unless_unwritable<T>(outcome: anyhow::Result<T>) -> anyhow::Result<Option<T>> {
    let error = match outcome {
        Ok(value) => return Ok(Some(value)),
        Err(error) => error,
    };
    match error
        .downcast_ref()
        .and_then(rusqlite::Error::sqlite_error_code)
    {
        Some(
            ErrorCode::DiskFull
            | ErrorCode::SystemIoFailure
            | ErrorCode::CannotOpen
            | ErrorCode::ReadOnly,
        ) => {}
        _ => return Err(error),
    }
    *lock(&LAST_FAILURE) = Some(Instant::now());
    complain(
        "unwritable",
        format_args!("cannot write to the disk, and refusing work that needs it: {error}"),
    );
    Ok(None)
}

/// Whether the disk has lately refused a write.
pub fn has_just_failed() -> bool {
    lock(&LAST_FAILURE).is_some_and(|at| at.elapsed() < FAILURE_COUNTS)
}

/// Queries through the cache of prepared statements.
pub trait Queries {
    fn run(&self, sql: &str, params: impl Params) -> rusqlite::Result<usize>;

    /// The first column of the first row.
    fn one<T: FromSql>(&self, sql: &str, params: impl Params) -> rusqlite::Result<Option<T>>;

    /// The first column of every row.
    fn all<T: FromSql>(&self, sql: &str, params: impl Params) -> rusqlite::Result<Vec<T>>;

    /// Every row, as a tuple.
    fn rows<T>(&self, sql: &str, params: impl Params) -> rusqlite::Result<Vec<T>>
    where
        T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>;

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

    fn rows<T>(&self, sql: &str, params: impl Params) -> rusqlite::Result<Vec<T>>
    where
        T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
    {
        let mut statement = self.prepare_cached(sql)?;
        statement
            .query_map(params, |row| T::try_from(row))?
            .collect()
    }
}

fn connect(path: &Path, schema: &Schema) -> anyhow::Result<Connection> {
    let configure = || {
        let mut db = Connection::open(std::path::absolute(path)?)?;
        db.busy_timeout(BUSY_PATIENCE)?;
        db.set_transaction_behavior(TransactionBehavior::Immediate);
        db.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        // Before anything is written, since the file may be another program's.
        let current = format(&db, schema)? == schema.len();
        db.pragma_update(None, "journal_mode", "WAL")?;
        // A used w must be on the disk before its signature leaves, also for a power cut.
        db.pragma_update(None, "synchronous", "FULL")?;
        db.pragma_update(None, "secure_delete", "ON")?;
        if !current {
            let migration = db.transaction()?;
            for step in &schema[format(&migration, schema)?..] {
                migration.execute_batch(step)?;
            }
            migration.pragma_update(None, "user_version", schema.len())?;
            migration.commit()?;
        }
        anyhow::Ok(db)
    };
    configure().with_context(|| format!("cannot open {}", path.display()))
}

fn format(db: &Connection, schema: &Schema) -> anyhow::Result<usize> {
    let sql = "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version";
    let (format, tables): (usize, usize) = db.query_row(sql, [], |row| row.try_into())?;
    ensure!(
        format > 0 || tables == 0,
        "it is another program's database"
    );
    ensure!(
        format <= schema.len(),
        "it has format {format}, and this program reads up to {}",
        schema.len()
    );
    Ok(format)
}
