//! The groups that a peer moderates, and their members.

use std::ops::Range;

use anyhow::ensure;
use rusqlite::{Connection, OptionalExtension};
use secbed_moderation_protocol::{Group, Id, Keyring, Membership, Rules, Standing, Warrant};

use crate::db::Queries;
use crate::store::Store;

const MAX_GROUPS: u64 = 1024;

pub struct GroupState {
    pub group: Group,
    pub rules: Rules,
    /// The sequence number of the next packet.
    pub next: u64,
    /// Present at a delegate.
    pub warrant: Option<Warrant>,
    /// Whether the warrant and the key that signed it are still good. A recalled one is revoked.
    pub standing: Standing,
    /// Present at a moderator that has a delegate.
    pub handed_to: Option<Id>,
}

impl GroupState {
    pub(super) fn load(
        db: &Connection,
        keyring: &Keyring,
        group: &Group,
    ) -> anyhow::Result<Option<Self>> {
        type Row = (String, u64, Option<Vec<u8>>, Option<String>);
        let sql = "SELECT rules, next, warrant, handed_to FROM groups WHERE grp = ?";
        let row = db
            .prepare_cached(sql)?
            .query_row([group.to_string()], |row| Row::try_from(row));
        let Some((rules, next, warrant, handed_to)) = row.optional()? else {
            return Ok(None);
        };
        let warrant = warrant
            .map(|wire| Warrant::decode(wire.into()))
            .transpose()?;
        Ok(Some(Self {
            group: group.clone(),
            rules: serde_json::from_str(&rules)?,
            // A replaced device's groups go on above all that the lost one can sign.
            next: next.max(keyring.numbers(warrant.as_ref()).start),
            standing: match &warrant {
                Some(it) if keyring.trust().recalls(it) => Standing::Revoked,
                Some(it) => keyring.standing_of(it),
                None => Standing::Current,
            },
            warrant,
            handed_to: handed_to.map(|id| id.parse()).transpose()?,
        }))
    }

    /// Whether new packets are signed here.
    pub fn is_active(&self, now: u64) -> bool {
        self.handed_to.is_none()
            && self.standing == Standing::Current
            && self.warrant.as_ref().is_none_or(|w| now < w.expires())
    }

    /// Whether this moderator has ended the warrant, and has not yet taken the group over.
    pub fn is_being_recalled(&self, keyring: &Keyring) -> bool {
        self.handed_to.is_some() && self.next < keyring.trust().resumes(&self.group)
    }

    /// The numbers whose packets are either here or gone.
    pub fn answers_for(&self) -> Range<u64> {
        let without_log = self.warrant.as_ref().filter(|it| it.handover().is_none());
        without_log.map_or(0, Warrant::first)..self.next
    }
}

impl Store {
    pub(crate) fn group(&self, group: &Group) -> anyhow::Result<Option<GroupState>> {
        GroupState::load(&self.db, &self.keyring, group)
    }

    /// The last warrant under which this peer has relayed `group`.
    pub fn warrant(&self, group: &Group) -> anyhow::Result<Option<Warrant>> {
        Ok(self.group(group)?.and_then(|state| state.warrant))
    }

    /// Makes this peer the moderator of `group`, or changes its rules.
    pub fn open_group(&mut self, group: &Group, rules: &Rules) -> anyhow::Result<()> {
        let own = self.keyring.id();
        ensure!(
            group.moderator() == *own,
            "{own} can open only groups under its own name, not {group}"
        );
        self.transact(|tx| {
            match tx.group(group)? {
                Some(state) if state.rules == *rules => {}
                Some(GroupState {
                    handed_to: Some(delegate),
                    ..
                }) => anyhow::bail!("{group} has been handed to {delegate}; `recall` it first"),
                Some(_) => {}
                None => ensure!(
                    has_room(tx.db)?,
                    "a peer may moderate at most {MAX_GROUPS} groups"
                ),
            }
            let sql = "INSERT INTO groups (grp, rules, next) VALUES (?1, ?2, 0) \
                       ON CONFLICT DO UPDATE SET rules = ?2";
            tx.db
                .run(sql, (group.to_string(), serde_json::to_string(rules)?))?;
            Ok(())
        })
    }

    pub(crate) fn groups(&self) -> anyhow::Result<Vec<GroupState>> {
        let names = self
            .db
            .all::<String>("SELECT grp FROM groups ORDER BY grp", [])?;
        let load = |name: &String| self.group(&name.parse()?);
        names
            .iter()
            .filter_map(|name| load(name).transpose())
            .collect()
    }

    pub(crate) fn members(&self, group: &Group) -> anyhow::Result<Vec<String>> {
        let sql = "SELECT member FROM members WHERE grp = ? AND present ORDER BY member";
        Ok(self.db.all(sql, [group.to_string()])?)
    }

    pub(crate) fn is_member(&self, group: &Group, id: &Id) -> anyhow::Result<bool> {
        is_member(&self.db, group, id)
    }
}

pub(super) fn is_member(db: &Connection, group: &Group, id: &Id) -> anyhow::Result<bool> {
    let sql = "SELECT present FROM members WHERE grp = ? AND member = ?";
    Ok(db
        .one(sql, (group.to_string(), id.to_string()))?
        .unwrap_or(false))
}

/// Of a join and a leave, the one that was signed later counts, whichever arrives first.
pub(super) fn set_membership(
    db: &Connection,
    group: &Group,
    to: &Membership,
) -> anyhow::Result<()> {
    let sql = "INSERT INTO members VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE \
               SET counter = ?3, present = ?4, device = ?5 WHERE (device, counter) < (?5, ?3)";
    let (group, member) = (group.to_string(), to.member.to_string());
    db.run(sql, (group, member, to.counter, to.present, to.device))?;
    Ok(())
}

pub(super) fn memberships(db: &Connection, group: &Group) -> anyhow::Result<Vec<Membership>> {
    let sql = "SELECT member, device, counter, present FROM members WHERE grp = ? ORDER BY member";
    let read = |(member, device, counter, present): (String, _, _, _)| {
        let member = member.parse()?;
        Ok(Membership {
            member,
            device,
            counter,
            present,
        })
    };
    db.rows(sql, [group.to_string()])?
        .into_iter()
        .map(read)
        .collect()
}

pub(super) fn has_room(db: &Connection) -> anyhow::Result<bool> {
    Ok(db.number("SELECT count(*) FROM groups", [])? < MAX_GROUPS)
}
