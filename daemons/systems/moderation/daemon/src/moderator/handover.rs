//! What a moderator gives its delegate, and how the delegate takes it in.

use anyhow::ensure;
use secbed_moderation_protocol::{
    Group, Handover, HandoverPart, Id, MAX_HANDOVER_PARTS, Packet, Refusal, Term, Warrant,
};
use secbed_ndn::Bytes;

use super::{Transaction, groups, ratings, window_in};
use crate::db::Queries;
use crate::store::Store;

/// A warrant travels in every packet, and must leave room for a whole segment.
const MAX_WARRANT_SIZE: usize = 2048;
/// How much of a group's log, from the newest packet back, goes to a delegate.
const MAX_HANDED_LOG: usize = 64 << 20;

impl Store {
    /// Stops signing for `group`, so that no sequence number is used twice, and gives a warrant
    /// with the encoded [`Handover`].
    pub fn hand_over(
        &mut self,
        group: &Group,
        delegate: &Id,
        term: Term,
    ) -> anyhow::Result<(Warrant, Bytes)> {
        self.transact(|tx| {
            let state = tx.own_group(group)?;
            ensure!(
                !state.is_being_recalled(tx.keyring),
                "the recall of {group} is unfinished; run `recall` again"
            );
            if let Some(other) = state.handed_to.filter(|other| other != delegate) {
                anyhow::bail!("{group} has been handed to {other} already; `recall` it first");
            }
            let name = group.to_string();
            let sql = "SELECT count(*) FROM parked WHERE grp = ? AND held";
            ensure!(
                tx.db.number(sql, [&name])? == 0,
                "approve or reject the held messages of {group} first"
            );
            let records = tx.records(group)?.encode();
            let digest = Handover::digest(&records);
            let warrant =
                (tx.keyring).warrant(group, delegate, state.next, term, &state.rules, &digest)?;
            ensure!(
                warrant.data().wire().len() <= MAX_WARRANT_SIZE,
                "the allow-list of {group} does not fit a warrant of {MAX_WARRANT_SIZE} bytes"
            );
            let sql = "UPDATE groups SET handed_to = ?, next = ? WHERE grp = ?";
            tx.db.run(sql, (delegate.to_string(), state.next, name))?;
            Ok((warrant, records))
        })
    }

    /// Keeps `part` until its warrant comes.
    pub fn keep_part(&mut self, part: &HandoverPart) -> anyhow::Result<Result<(), Refusal>> {
        self.transact(|tx| {
            if let Err(refusal) = tx.keyring.verify_part(part) {
                return Ok(Err(refusal));
            }
            let warrant = tx.group(&part.group)?.and_then(|state| state.warrant);
            if warrant.is_some_and(|it| it.handover() == Some(&part.digest)) {
                return Ok(Ok(()));
            }
            if tx.db.number("SELECT count(*) FROM handovers", [])? >= MAX_HANDOVER_PARTS {
                return Ok(Err(Refusal::Full));
            }
            let content = &part.data().content()[..];
            let row = (part.group.to_string(), part.digest, part.index, content);
            tx.db
                .run("REPLACE INTO handovers VALUES (?, ?, ?, ?)", row)?;
            Ok(Ok(()))
        })
    }

    /// Takes over a group under `warrant`. Of two warrants that hold, the one that begins at the
    /// higher number counts, and then the longer.
    pub fn take_over(&mut self, warrant: &Warrant) -> anyhow::Result<Result<(), Refusal>> {
        if warrant.delegate() != self.keyring.id() || warrant.data().wire().len() > MAX_WARRANT_SIZE
        {
            return Ok(Err(Refusal::Warrant));
        }
        self.transact(|tx| {
            if let Err(refusal) = tx.keyring.verify_warrant(warrant) {
                return Ok(Err(refusal));
            }
            let old = tx.group(warrant.group())?.and_then(|state| state.warrant);
            match &old {
                None if !groups::has_room(tx.db)? => return Ok(Err(Refusal::Full)),
                Some(old)
                    if (old.first(), old.expires()) >= (warrant.first(), warrant.expires())
                        && tx.keyring.verify_warrant(old).is_ok() =>
                {
                    return Ok(Ok(()));
                }
                _ => {}
            }
            let renewal =
                old.is_some_and(|it| it.first() == warrant.first() && it.handover().is_some());
            if !renewal {
                match tx.received(warrant)? {
                    Ok(records) => tx.inherit(warrant, records)?,
                    Err(refusal) => return Ok(Err(refusal)),
                }
            }
            let sql = "INSERT INTO groups (grp, rules, next, warrant) VALUES (?1, ?2, ?3, ?4) \
                       ON CONFLICT DO UPDATE SET rules = ?2, next = max(next, ?3), warrant = ?4";
            let rules = serde_json::to_string(warrant.rules())?;
            let wire = &warrant.data().wire()[..];
            tx.db.run(
                sql,
                (warrant.group().to_string(), rules, warrant.first(), wire),
            )?;
            Ok(Ok(()))
        })
    }
}

impl Transaction<'_> {
    fn records(&self, group: &Group) -> anyhow::Result<Handover> {
        let name = group.to_string();
        let mut records = Handover {
            members: groups::memberships(self.db, group)?,
            ratings: ratings::all(self.db, group)?,
            ..Handover::default()
        };
        // The streams of posts to this group, and those that were passed into it.
        let sql = "SELECT stream, bits FROM windows WHERE instr(stream || '/', ? || '/') \
                   OR stream IN (SELECT stream FROM log WHERE grp = ?) ORDER BY stream";
        let ending = group.posts_of(&group.moderator()).suffix(Id::LEN);
        for (stream, bits) in self
            .db
            .rows::<(String, Vec<u8>)>(sql, (ending.to_string(), &name))?
        {
            records.windows.push((stream, window_in(&bits)?));
        }
        let sql = "SELECT wire FROM (SELECT sequence, wire, sum(length(wire)) \
                   OVER (ORDER BY sequence DESC) AS size FROM log WHERE grp = ?) \
                   WHERE size <= ? ORDER BY sequence";
        for wire in self.db.all::<Vec<u8>>(sql, (&name, MAX_HANDED_LOG))? {
            records.packets.push(Packet::decode(wire.into())?);
        }
        Ok(records)
    }

    fn received(&self, warrant: &Warrant) -> anyhow::Result<Result<Handover, Refusal>> {
        let sql = "SELECT content FROM handovers WHERE grp = ? AND digest = ? ORDER BY part";
        let of = (warrant.group().to_string(), warrant.handover());
        let whole = self.db.all::<Vec<u8>>(sql, of)?.concat();
        Ok(
            match warrant.handover() == Some(&Handover::digest(&whole)) {
                true => Handover::decode(&whole.into()),
                false => Err(Refusal::Incomplete),
            },
        )
    }

    fn inherit(&self, warrant: &Warrant, records: Handover) -> anyhow::Result<()> {
        let (group, name) = (warrant.group(), warrant.group().to_string());
        // What is left of an earlier warrant may be what the moderator has since discarded.
        let earlier = self.group(group)?.and_then(|state| state.warrant);
        if earlier.is_some_and(|it| it.first() != warrant.first()) {
            for table in ["log", "members", "ratings", "parked"] {
                self.db
                    .run(&format!("DELETE FROM {table} WHERE grp = ?"), [&name])?;
            }
        }
        for (publisher, rating) in &records.ratings {
            ratings::set(self.db, group, publisher, *rating)?;
        }
        for (stream, window) in records.windows {
            let row = (&name, stream, window.to_bytes());
            self.db
                .run("REPLACE INTO inherited VALUES (?, ?, ?)", row)?;
        }
        for membership in &records.members {
            groups::set_membership(self.db, group, membership)?;
        }
        for packet in &records.packets {
            if let Ok(hop) = packet.hop_into(group)
                && hop.sequence < warrant.first()
            {
                let sql = "DELETE FROM log WHERE grp = ? AND sequence = ?";
                self.db.run(sql, (&name, hop.sequence))?;
                self.log(hop, packet)?;
            }
        }
        self.db.run("DELETE FROM handovers WHERE grp = ?", [name])?;
        Ok(())
    }
}
