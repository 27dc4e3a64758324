//! A mirror's packets. It keeps as many of a group as the moderator does.

use std::path::Path;

use rusqlite::Connection;
use secbed_mis::{Group, Packet};

use crate::db::{self, Queries};
use crate::desk::KEPT_PACKETS;
use crate::readers::Log;

const FILE: &str = "mirror.db";
const SCHEMA: &str = "
    CREATE TABLE log (grp TEXT, sequence INTEGER, wire BLOB NOT NULL, PRIMARY KEY (grp, sequence));
    CREATE TABLE groups (grp TEXT PRIMARY KEY, missing INTEGER NOT NULL);";

pub struct Shelf(Connection);

impl Shelf {
    pub fn open(dir: &Path) -> anyhow::Result<Self> {
        db::create(&dir.join(FILE), SCHEMA).map(Self)
    }

    /// Durably stores packets by their sequence numbers, and counts those that are new.
    pub fn store(&self, group: &Group, packets: &[(u64, &[u8])]) -> anyhow::Result<u64> {
        let (storing, name) = (self.0.unchecked_transaction()?, group.to_string());
        let (mut missing, mut new) = (self.missing(group)?, 0);
        for (sequence, wire) in packets.iter().filter(|(sequence, _)| *sequence >= missing) {
            let sql = "INSERT OR IGNORE INTO log VALUES (?, ?, ?)";
            new += storing.run(sql, (&name, sequence, wire))? as u64;
        }
        let oldest = self.end(group)?.saturating_sub(KEPT_PACKETS);
        let sql = "DELETE FROM log WHERE grp = ? AND sequence < ?";
        storing.run(sql, (&name, oldest))?;
        missing = missing.max(oldest);
        let sql = "SELECT count(*) FROM log WHERE grp = ? AND sequence = ?";
        while storing.number(sql, (&name, missing))? > 0 {
            missing += 1;
        }
        storing.run("REPLACE INTO groups VALUES (?, ?)", (&name, missing))?;
        storing.commit()?;
        Ok(new)
    }

    /// The first sequence number that is still wanted.
    pub fn missing(&self, group: &Group) -> rusqlite::Result<u64> {
        let sql = "SELECT missing FROM groups WHERE grp = ?";
        self.0.number(sql, [group.to_string()])
    }

    /// The sequence number after the newest packet's.
    pub fn end(&self, group: &Group) -> rusqlite::Result<u64> {
        let sql = "SELECT sequence + 1 FROM log WHERE grp = ? ORDER BY sequence DESC LIMIT 1";
        self.0.number(sql, [group.to_string()])
    }
}

impl Log for Shelf {
    fn stored(&self, group: &Group, sequence: u64) -> anyhow::Result<Option<Packet>> {
        let sql = "SELECT wire FROM log WHERE grp = ? AND sequence = ?";
        let wire: Option<Vec<u8>> = self.0.one(sql, (group.to_string(), sequence))?;
        Ok(wire.map(|wire| Packet::decode(wire.into())).transpose()?)
    }
}

#[cfg(test)]
mod tests {
    use super::{KEPT_PACKETS, Shelf};
    use crate::db::Queries;

    #[test]
    fn a_gap_stays_wanted_until_it_is_filled_or_too_old() {
        let (folder, group) = (tempfile::tempdir().unwrap(), "/a/b/c".parse().unwrap());
        let store = |numbers: &[u64]| {
            let shelf = Shelf::open(folder.path()).unwrap();
            let packets: Vec<_> = numbers.iter().map(|at| (*at, &b"wire"[..])).collect();
            let new = shelf.store(&group, &packets).unwrap();
            let kept = shelf.0.number("SELECT count(*) FROM log", []).unwrap();
            (new, shelf.missing(&group).unwrap(), kept)
        };
        assert_eq!(store(&[2, 3]), (2, 0, 2));
        assert_eq!(store(&[0, 2]), (1, 1, 3));
        assert_eq!(store(&[0, 1]), (1, 4, 4));
        assert_eq!(store(&[KEPT_PACKETS + 9]), (1, 10, 1));
        assert_eq!(store(&[3, 10]), (1, 11, 2));
    }
}
