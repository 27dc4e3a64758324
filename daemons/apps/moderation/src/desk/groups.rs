//! The groups that a peer moderates, their members, and handing them to a delegate.

use anyhow::{Context, ensure};
use rusqlite::{Connection, OptionalExtension};
use secbed_mis::{Group, Id, Kind, Post, Refusal, Rules, Warrant};

use crate::db::Queries;
use crate::home::Home;

const MAX_GROUPS: u64 = 1024;
/// A warrant travels in every packet, and must leave room for a whole segment.
const MAX_WARRANT_SIZE: usize = 2048;

pub struct GroupState {
    pub group: Group,
    pub rules: Rules,
    /// The sequence number of the next packet.
    pub next: u64,
    /// Present at a delegate.
    pub warrant: Option<Warrant>,
    /// Present at a moderator that has a delegate.
    pub handed_to: Option<Id>,
}

impl GroupState {
    pub fn load(db: &Connection, group: &Group) -> anyhow::Result<Option<Self>> {
        type Row = (String, u64, Option<Vec<u8>>, Option<String>);
        let sql = "SELECT rules, next, warrant, handed_to FROM groups WHERE grp = ?";
        let row = db
            .prepare_cached(sql)?
            .query_row([group.to_string()], |row| Row::try_from(row));
        let Some((rules, next, warrant, handed_to)) = row.optional()? else {
            return Ok(None);
        };
        Ok(Some(Self {
            group: group.clone(),
            rules: serde_json::from_str(&rules)?,
            next,
            warrant: warrant
                .map(|wire| Warrant::decode(wire.into()))
                .transpose()?,
            handed_to: handed_to.map(|id| id.parse()).transpose()?,
        }))
    }

    /// Whether new packets are signed here.
    pub fn is_active(&self, now: u64) -> bool {
        self.handed_to.is_none() && self.warrant.as_ref().is_none_or(|w| now < w.expires())
    }
}

impl Home {
    /// Makes this peer the moderator of `group`, or changes its rules.
    pub fn open_group(&mut self, group: &Group, rules: &Rules) -> anyhow::Result<()> {
        let own = self.keyring.id();
        ensure!(
            group.moderator() == *own,
            "{own} can open only groups under its own name, not {group}"
        );
        self.at_desk(|desk| {
            match GroupState::load(desk.db, group)? {
                Some(state) if state.rules == *rules => {}
                Some(GroupState {
                    handed_to: Some(delegate),
                    ..
                }) => anyhow::bail!("{group} has been handed to {delegate}"),
                Some(_) => {}
                None => ensure!(
                    has_room(desk.db)?,
                    "a peer may moderate at most {MAX_GROUPS} groups"
                ),
            }
            let sql = "INSERT INTO groups (grp, rules, next) VALUES (?1, ?2, 0) \
                       ON CONFLICT DO UPDATE SET rules = ?2";
            desk.db
                .run(sql, (group.to_string(), serde_json::to_string(rules)?))?;
            Ok(())
        })
    }

    pub fn groups(&self) -> anyhow::Result<Vec<GroupState>> {
        let names = self
            .db
            .all::<String>("SELECT grp FROM groups ORDER BY grp", [])?;
        let load = |name: &String| GroupState::load(&self.db, &name.parse()?);
        names
            .iter()
            .filter_map(|name| load(name).transpose())
            .collect()
    }

    pub fn members(&self, group: &Group) -> anyhow::Result<Vec<String>> {
        let sql = "SELECT member FROM members WHERE grp = ? AND present ORDER BY member";
        Ok(self.db.all(sql, [group.to_string()])?)
    }

    pub fn is_member(&self, group: &Group, id: &Id) -> anyhow::Result<bool> {
        is_member(&self.db, group, id)
    }

    /// Stops signing for `group`, so that no sequence number is used twice, and signs a warrant.
    pub fn hand_over(
        &mut self,
        group: &Group,
        delegate: &Id,
        expires: u64,
    ) -> anyhow::Result<Warrant> {
        self.at_desk(|desk| {
            let state = GroupState::load(desk.db, group)?.filter(|s| s.warrant.is_none());
            let state = state.with_context(|| format!("{group} is not a group of this peer"))?;
            if let Some(other) = state.handed_to.filter(|other| other != delegate) {
                anyhow::bail!("{group} has been handed to {other} already");
            }
            let name = group.to_string();
            let held = desk.db.number(
                "SELECT count(*) FROM parked WHERE grp = ? AND held",
                [&name],
            )?;
            ensure!(
                held == 0,
                "approve or reject the held messages of {group} first"
            );
            let warrant =
                desk.keyring
                    .warrant(group, delegate, state.next, expires, &state.rules)?;
            ensure!(
                warrant.data().wire().len() <= MAX_WARRANT_SIZE,
                "the allow-list of {group} does not fit a warrant of {MAX_WARRANT_SIZE} bytes"
            );
            desk.db.run(
                "UPDATE groups SET handed_to = ? WHERE grp = ?",
                (delegate.to_string(), name),
            )?;
            Ok(warrant)
        })
    }

    /// Takes over a group under `warrant`. Of two warrants that hold, the longer one counts.
    pub fn take_over(&mut self, warrant: &Warrant) -> anyhow::Result<Result<(), Refusal>> {
        if warrant.delegate() != self.keyring.id() || warrant.data().wire().len() > MAX_WARRANT_SIZE
        {
            return Ok(Err(Refusal::Warrant));
        }
        self.at_desk(|desk| {
            if let Err(refusal) = desk.keyring.verify_warrant(warrant) {
                return Ok(Err(refusal));
            }
            match GroupState::load(desk.db, warrant.group())?.map(|state| state.warrant) {
                None if !has_room(desk.db)? => return Ok(Err(Refusal::Full)),
                Some(Some(old))
                    if old.expires() >= warrant.expires()
                        && desk.keyring.verify_warrant(&old).is_ok() =>
                {
                    return Ok(Ok(()));
                }
                _ => {}
            }
            let sql = "INSERT INTO groups (grp, rules, next, warrant) VALUES (?1, ?2, ?3, ?4) \
                       ON CONFLICT DO UPDATE SET rules = ?2, next = max(next, ?3), warrant = ?4";
            let rules = serde_json::to_string(warrant.rules())?;
            let wire = &warrant.data().wire()[..];
            desk.db.run(
                sql,
                (warrant.group().to_string(), rules, warrant.first(), wire),
            )?;
            Ok(Ok(()))
        })
    }
}

pub(super) fn is_member(db: &Connection, group: &Group, id: &Id) -> anyhow::Result<bool> {
    let sql = "SELECT present FROM members WHERE grp = ? AND member = ?";
    Ok(db
        .one(sql, (group.to_string(), id.to_string()))?
        .unwrap_or(false))
}

/// Of a join and a leave, the one that was signed later counts, whichever arrives first.
pub(super) fn set_membership(db: &Connection, post: &Post) -> anyhow::Result<()> {
    let sql = "INSERT INTO members VALUES (?1, ?2, ?3, ?4) \
               ON CONFLICT DO UPDATE SET counter = ?3, present = ?4 WHERE counter < ?3";
    let (group, member) = (post.group.to_string(), post.publisher.to_string());
    db.run(sql, (group, member, post.counter, post.kind == Kind::Join))?;
    Ok(())
}

fn has_room(db: &Connection) -> anyhow::Result<bool> {
    Ok(db.number("SELECT count(*) FROM groups", [])? < MAX_GROUPS)
}
