//! A moderator's ratings of its groups' publishers.

use anyhow::{Context, bail, ensure};
use rusqlite::Connection;
use secbed_moderation_protocol::{Group, Id, Rating};

use crate::db::Queries;
use crate::store::Store;

const MAX_RATINGS_OF_GROUP: u64 = 65_536;

impl Store {
    /// Stamps `rating`, or none, on the messages of `publisher` that `group` accepts from now on.
    pub fn rate(
        &mut self,
        group: &Group,
        publisher: &Id,
        rating: Option<Rating>,
    ) -> anyhow::Result<()> {
        self.transact(|tx| {
            if let Some(delegate) = tx.own_group(group)?.handed_to {
                bail!("{group} has been handed to {delegate}; `recall` it first");
            }
            let sql = "DELETE FROM ratings WHERE grp = ? AND publisher = ?";
            tx.db.run(sql, (group.to_string(), publisher.to_string()))?;
            let Some(rating) = rating else {
                return Ok(());
            };
            let sql = "SELECT count(*) FROM ratings WHERE grp = ?";
            ensure!(
                tx.db.number(sql, [group.to_string()])? < MAX_RATINGS_OF_GROUP,
                "a group may have at most {MAX_RATINGS_OF_GROUP} ratings"
            );
            set(tx.db, group, publisher, rating)
        })
    }

    pub(crate) fn ratings(&self, group: &Group) -> anyhow::Result<Vec<(Id, Rating)>> {
        all(&self.db, group)
    }
}

pub(super) fn of(db: &Connection, group: &Group, publisher: &Id) -> anyhow::Result<Option<Rating>> {
    let sql = "SELECT rating FROM ratings WHERE grp = ? AND publisher = ?";
    let number = db.one(sql, (group.to_string(), publisher.to_string()))?;
    number.map(stored).transpose()
}

pub(super) fn set(
    db: &Connection,
    group: &Group,
    publisher: &Id,
    to: Rating,
) -> anyhow::Result<()> {
    let row = (group.to_string(), publisher.to_string(), u64::from(to));
    db.run("REPLACE INTO ratings VALUES (?, ?, ?)", row)?;
    Ok(())
}

pub(super) fn all(db: &Connection, group: &Group) -> anyhow::Result<Vec<(Id, Rating)>> {
    let sql = "SELECT publisher, rating FROM ratings WHERE grp = ? ORDER BY publisher";
    let rows = db.rows::<(String, u64)>(sql, [group.to_string()])?;
    let read = |(publisher, number): (String, _)| Ok((publisher.parse()?, stored(number)?));
    rows.into_iter().map(read).collect()
}

fn stored(number: u64) -> anyhow::Result<Rating> {
    Rating::try_from(number).context("a stored rating is damaged")
}
