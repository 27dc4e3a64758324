//! The records of taking a group back: what the delegate returns, and how the moderator takes it in.

use std::ops::Range;

use anyhow::{Context, ensure};
use secbed_moderation_protocol::{Group, Id, KEPT_PACKETS, Receipt, Verified};

use super::{GroupState, Transaction};
use crate::db::Queries;
use crate::store::Store;

impl Store {
    /// Who has `group`, and the numbers that are its. The moderator will go on at their end.
    pub(crate) fn delegation(&mut self, group: &Group) -> anyhow::Result<(Id, Range<u64>)> {
        self.transact(|tx| tx.delegation(group))
    }

    /// At a delegate: the packet with this number, or its signed word that there is none.
    ///
    /// It answers only once it knows of the recall, so nothing is accepted after the last answer.
    pub(crate) fn give_back(&self, state: &GroupState, at: u64) -> anyhow::Result<Option<Receipt>> {
        let (group, trust) = (&state.group, self.keyring.trust());
        let warrant = state.warrant.as_ref().filter(|it| trust.recalls(it));
        if warrant.is_none() || at >= trust.resumes(group) {
            return Ok(None);
        }
        let end = match self.stored_from(group, at, 1)?.pop() {
            Some((number, packet)) if number == at => return Ok(Some(packet.into())),
            Some((number, _)) => number,
            None => trust.resumes(group),
        };
        Ok(Some(
            self.keyring.endorse(group, at..end, &[], warrant)?.into(),
        ))
    }

    /// The number after the last packet that has been adopted from `numbers`.
    pub(crate) fn adopted_to(&self, group: &Group, numbers: &Range<u64>) -> anyhow::Result<u64> {
        let sql = "SELECT ifnull(max(sequence) + 1, 0) FROM log WHERE grp = ?";
        Ok(numbers.start.max(self.db.number(sql, [group.to_string()])?))
    }

    /// Takes the delegate's packets into the log, with the counters and memberships that they prove.
    pub(crate) fn adopt(&mut self, group: &Group, packets: &[Verified]) -> anyhow::Result<()> {
        self.transact(|tx| {
            let (delegate, numbers) = tx.delegation(group)?;
            for packet in packets.iter().map(Verified::packet) {
                let (hop, post) = (packet.hop_into(group)?, packet.post());
                // A post that the group has already is the delegate's replay.
                let is_replay = matches!(tx.earlier_answer(group, post)?, Some(Receipt::Packet(_)));
                if is_replay || !numbers.contains(&hop.sequence) {
                    continue;
                }
                if let Some(mut window) = tx.window(post)?
                    && window.spend(post.counter).is_ok()
                {
                    tx.store_window(post, &window)?;
                }
                tx.log(hop, packet)?;
                tx.note_membership(group, post)?;
            }
            let sql = "SELECT count(*) FROM log WHERE grp = ? AND sequence >= ?";
            ensure!(
                tx.db.number(sql, (group.to_string(), numbers.start))? <= 2 * KEPT_PACKETS,
                "{delegate} returns more packets than a group keeps"
            );
            Ok(())
        })
    }

    /// Moderates `group` again, and tells how many of the delegate's packets stay in its log.
    pub(crate) fn resume(&mut self, group: &Group, discard: bool) -> anyhow::Result<u64> {
        self.transact(|tx| {
            let ((_, numbers), name) = (tx.delegation(group)?, group.to_string());
            ensure!(
                tx.keyring.trust().resumes(group) == numbers.end,
                "the recall of {group} is not in the revocation list"
            );
            let delegates = (&name, numbers.start);
            if discard {
                let sql = "DELETE FROM log WHERE grp = ? AND sequence >= ?";
                tx.db.run(sql, delegates)?;
            }
            let sql = "DELETE FROM log WHERE grp = ?1 AND sequence <= (SELECT sequence FROM log \
                       WHERE grp = ?1 ORDER BY sequence DESC LIMIT 1 OFFSET ?2)";
            tx.db.run(sql, (&name, KEPT_PACKETS))?;
            let sql = "UPDATE groups SET handed_to = NULL, next = ? WHERE grp = ?";
            tx.db.run(sql, (numbers.end, &name))?;
            let sql = "SELECT count(*) FROM log WHERE grp = ? AND sequence >= ?";
            Ok(tx.db.number(sql, delegates)?)
        })
    }
}

impl Transaction<'_> {
    fn delegation(&self, group: &Group) -> anyhow::Result<(Id, Range<u64>)> {
        let state = self.own_group(group)?;
        // A recall that was interrupted keeps its number, whatever epochs have begun since.
        let published = state.is_being_recalled(self.keyring);
        let delegate = (state.handed_to).with_context(|| format!("{group} has no delegate"))?;
        let end = match published {
            true => self.keyring.trust().resumes(group),
            false => self.keyring.number_after(&delegate, state.next),
        };
        Ok((delegate, state.next..end))
    }
}
