//! A mirror's packets. It keeps as many of a group as the moderator does.

use std::path::Path;

use rusqlite::Connection;
use secbed_moderation_protocol::{Endorsement, Group, Packet, Warrant, first_kept};

use crate::db::{self, Queries};
use crate::readers::Log;

const FILE: &str = "mirror.db";
const SCHEMA: &db::Schema = &[
    "
    CREATE TABLE log (grp TEXT, sequence INTEGER, wire BLOB NOT NULL, PRIMARY KEY (grp, sequence));
    CREATE TABLE groups (grp TEXT PRIMARY KEY, missing INTEGER NOT NULL);",
    "
    CREATE TABLE endorsements (
        grp TEXT, first INTEGER, past INTEGER NOT NULL, epochs INTEGER NOT NULL,
        void INTEGER NOT NULL, wire BLOB NOT NULL, PRIMARY KEY (grp, first)
    );",
    // When its signer's warrant ends. Under one key of the moderator, the one that lasts longer counts.
    "ALTER TABLE endorsements ADD COLUMN expires INTEGER NOT NULL DEFAULT 0;",
];

pub struct MirrorStore(Connection);

impl MirrorStore {
    pub fn open(dir: &Path) -> anyhow::Result<Self> {
        db::create(&dir.join(FILE), SCHEMA).map(Self)
    }

    /// Durably stores packets by their sequence numbers, and counts those that are new.
    pub fn store(&self, group: &Group, packets: &[(u64, &[u8])]) -> anyhow::Result<u64> {
        let (storing, name) = (self.0.unchecked_transaction()?, group.to_string());
        let (missing, mut new) = (self.missing(group)?, 0);
        for (sequence, wire) in packets.iter().filter(|(sequence, _)| *sequence >= missing) {
            let sql = "INSERT OR IGNORE INTO log VALUES (?, ?, ?)";
            new += storing.run(sql, (&name, sequence, wire))? as u64;
        }
        self.settle(group)?;
        storing.commit()?;
        Ok(new)
    }

    /// Durably stores `endorsement` unless a newer one begins at the same number.
    pub fn store_endorsement(&self, endorsement: &Endorsement) -> anyhow::Result<()> {
        let (storing, name) = (
            self.0.unchecked_transaction()?,
            endorsement.group().to_string(),
        );
        let (numbers, epochs) = (endorsement.numbers(), endorsement.epochs());
        let sql = "INSERT INTO endorsements VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE \
                   SET past = ?3, epochs = ?4, void = ?5, wire = ?6, expires = ?7 \
                   WHERE (epochs >> 16, expires, epochs, past) < (?4 >> 16, ?7, ?4, ?3)";
        let expires = endorsement.warrant().map_or(u64::MAX, Warrant::expires);
        let wire = &endorsement.data().wire()[..];
        storing.run(
            sql,
            (
                &name,
                numbers.start,
                numbers.end,
                epochs,
                endorsement.is_void(),
                wire,
                i64::try_from(expires).unwrap_or(i64::MAX),
            ),
        )?;
        self.settle(endorsement.group())?;
        Ok(storing.commit()?)
    }

    /// The endorsement under the newest keys that covers `sequence`.
    pub fn endorsement(&self, group: &Group, sequence: u64) -> anyhow::Result<Option<Endorsement>> {
        let sql = "SELECT wire FROM endorsements WHERE grp = ?1 AND first <= ?2 AND ?2 < past \
                   ORDER BY epochs >> 16 DESC, expires DESC, epochs DESC, past DESC LIMIT 1";
        let wire: Option<Vec<u8>> = self.0.one(sql, (group.to_string(), sequence))?;
        Ok(wire
            .map(|wire| Endorsement::decode(wire.into()))
            .transpose()?)
    }

    /// The first sequence number that is still wanted.
    pub fn missing(&self, group: &Group) -> rusqlite::Result<u64> {
        let sql = "SELECT missing FROM groups WHERE grp = ?";
        self.0.number(sql, [group.to_string()])
    }

    /// The sequence number after the newest packet's.
    pub fn end(&self, group: &Group) -> rusqlite::Result<u64> {
        let sql = "SELECT max(ifnull((SELECT max(sequence) + 1 FROM log WHERE grp = ?1), 0), \
                   ifnull((SELECT max(past) FROM endorsements WHERE grp = ?1 AND void), 0))";
        self.0.number(sql, [group.to_string()])
    }

    /// The first number from `from` on that is not too old to keep, by the rule that subscribers use.
    pub fn first_kept(&self, group: &Group, from: u64) -> anyhow::Result<u64> {
        let end = self.end(group)?;
        Ok(first_kept(
            from,
            end,
            self.warrant_before(group, end)?.as_ref(),
        ))
    }

    /// The warrant behind the newest number, if a delegate has signed for it.
    fn warrant_before(&self, group: &Group, end: u64) -> anyhow::Result<Option<Warrant>> {
        let newest = end.saturating_sub(1);
        Ok(match self.stored(group, newest)? {
            Some(packet) => packet.hop_into(group)?.warrant.clone(),
            None => (self.endorsement(group, newest)?).and_then(|it| it.warrant().cloned()),
        })
    }

    /// Drops what is too old, and moves past every number that is here or void.
    fn settle(&self, group: &Group) -> anyhow::Result<()> {
        let (name, end) = (group.to_string(), self.end(group)?);
        let warrant = self.warrant_before(group, end)?;
        let kept = |from| first_kept(from, end, warrant.as_ref());
        // The moderator's packets and its delegate's grow old at different numbers.
        for from in [0, warrant.as_ref().map_or(0, Warrant::first)] {
            let old = (&name, from, kept(from));
            let sql = "DELETE FROM log WHERE grp = ? AND sequence >= ? AND sequence < ?";
            self.0.run(sql, old)?;
            let sql = "DELETE FROM endorsements WHERE grp = ? AND first >= ? AND past <= ?";
            self.0.run(sql, old)?;
        }
        let sql = "SELECT sequence + 1 FROM log WHERE grp = ?1 AND sequence = ?2 UNION ALL \
                   SELECT past FROM endorsements WHERE grp = ?1 AND void AND first <= ?2 AND ?2 < past";
        let mut missing = kept(self.missing(group)?);
        while let Some(later) = self.0.one(sql, (&name, missing))? {
            missing = kept(later);
        }
        self.0
            .run("REPLACE INTO groups VALUES (?, ?)", (&name, missing))?;
        Ok(())
    }
}

impl Log for MirrorStore {
    fn stored(&self, group: &Group, sequence: u64) -> anyhow::Result<Option<Packet>> {
        let sql = "SELECT wire FROM log WHERE grp = ? AND sequence = ?";
        let wire: Option<Vec<u8>> = self.0.one(sql, (group.to_string(), sequence))?;
        Ok(wire.map(|wire| Packet::decode(wire.into())).transpose()?)
    }
}

#[cfg(test)]
mod tests {
    use secbed_moderation_protocol::{Algorithm, Draft, Group, Hop, KEPT_PACKETS, Rules, Term};

    use super::MirrorStore;
    use crate::db::Queries;
    use crate::deployment::Deployment;

    /// Stores packets under each list of numbers in turn, and gives after each how many were new,
    /// the first that is missing, and how many are kept. A delegate signs from `delegated` on.
    fn outcomes<const N: usize>(delegated: u64, steps: [&[u64]; N]) -> [(u64, u64, u64); N] {
        let [mut peer] = Deployment::new(Algorithm::Ed25519)
            .unwrap()
            .peers(["/a/b"])
            .unwrap();
        let (folder, group): (_, Group) = (tempfile::tempdir().unwrap(), "/a/b/c".parse().unwrap());
        let (keyring, own) = (&mut peer.keyring, group.moderator());
        let warrant = keyring.warrant(
            &group,
            &own,
            delegated,
            Term::until(u64::MAX),
            &Rules::default(),
            &[0; 32],
        );
        let warrant = warrant.unwrap();
        let mut wire = |sequence: u64| {
            let post = keyring.publish(&Draft::default().posts(&own, &group, sequence, 0)[0]);
            let verified = keyring.verify(post.unwrap()).unwrap();
            let hop = Hop {
                group: group.clone(),
                sequence,
                accepted: 0,
                rating: None,
                warrant: (sequence >= delegated).then(|| warrant.clone()),
            };
            keyring
                .countersign(verified, &hop)
                .unwrap()
                .data()
                .wire()
                .clone()
        };
        steps.map(|numbers| {
            let store = MirrorStore::open(folder.path()).unwrap();
            let wires: Vec<_> = numbers.iter().map(|at| (*at, wire(*at))).collect();
            let packets: Vec<_> = wires.iter().map(|(at, wire)| (*at, &wire[..])).collect();
            let new = store.store(&group, &packets).unwrap();
            let kept = store.0.number("SELECT count(*) FROM log", []).unwrap();
            (new, store.missing(&group).unwrap(), kept)
        })
    }

    #[test]
    fn a_gap_stays_wanted_until_it_is_filled_or_too_old() {
        assert_eq!(
            outcomes(
                1 << 40,
                [&[2, 3], &[0, 2], &[0, 1], &[KEPT_PACKETS + 9], &[3, 10]]
            ),
            [(2, 0, 2), (1, 1, 3), (1, 4, 4), (1, 10, 1), (1, 11, 2)]
        );
    }

    #[test]
    fn a_delegates_new_device_pushes_out_the_lost_ones_packets_and_not_the_moderators() {
        let jump = 2 + 1_000_000_000;
        assert_eq!(
            outcomes(2, [&[0, 2], &[jump], &[1]]),
            [(2, 1, 2), (1, 1, 2), (1, jump + 1 - KEPT_PACKETS, 3)]
        );
    }
}
