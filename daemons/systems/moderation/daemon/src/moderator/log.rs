//! Reading a group's log, and vouching for it.

use std::ops::Range;

use secbed_moderation_protocol::{Endorsement, Group, MAX_ENDORSED, Packet, Receipt, Standing};

use super::{GroupState, decode};
use crate::db::Queries;
use crate::store::Store;

impl Store {
    /// The moderated packet with this sequence number.
    pub fn stored(&self, group: &Group, sequence: u64) -> anyhow::Result<Option<Packet>> {
        let sql = "SELECT wire FROM log WHERE grp = ? AND sequence = ?";
        decode(self.db.one(sql, (group.to_string(), sequence))?)
    }

    /// The first `count` packets from the number `first` on, each with its number.
    pub fn stored_from(
        &self,
        group: &Group,
        first: u64,
        count: usize,
    ) -> anyhow::Result<Vec<(u64, Packet)>> {
        let sql = "SELECT sequence, wire FROM log WHERE grp = ? AND sequence >= ? \
                   ORDER BY sequence LIMIT ?";
        let rows = self
            .db
            .rows::<(u64, Vec<u8>)>(sql, (group.to_string(), first, count))?;
        let decode = |(sequence, wire): (_, Vec<u8>)| Ok((sequence, Packet::decode(wire.into())?));
        rows.into_iter().map(decode).collect()
    }

    /// How many of `numbers` have a packet here.
    pub fn count_stored(&self, group: &Group, numbers: Range<u64>) -> anyhow::Result<u64> {
        let sql = "SELECT count(*) FROM log WHERE grp = ? AND sequence >= ? AND sequence < ?";
        Ok(self
            .db
            .number(sql, (group.to_string(), numbers.start, numbers.end))?)
    }

    /// Whether subscribers would accept what this peer signs for the group now.
    pub(crate) fn can_vouch(&self, state: &GroupState) -> bool {
        state.standing == Standing::Current
            && !self.needs_keys()
            && !state.is_being_recalled(&self.keyring)
    }

    /// Whether `packet` needs an endorsement, or will when a warrant that has been renewed lapses.
    pub(crate) fn is_outdated(&self, state: &GroupState, packet: &Packet) -> bool {
        let own = packet.hops().last().and_then(|hop| hop.warrant.as_ref());
        let renewed = own.zip(state.warrant.as_ref());
        renewed.is_some_and(|(old, new)| old.is_strict() && old.expires() < new.expires())
            || self.keyring.needs_endorsement(packet)
    }

    /// The stored packet if it proves itself, or else an endorsement.
    pub(crate) fn vouch(
        &self,
        state: &GroupState,
        sequence: u64,
    ) -> anyhow::Result<Option<Receipt>> {
        Ok(match self.stored(&state.group, sequence)? {
            Some(packet) if !self.is_outdated(state, &packet) => Some(packet.into()),
            _ => self.endorse(state, sequence)?.map(Receipt::from),
        })
    }

    /// Names the packets that follow each other from `first` on, or declares void the gap there.
    pub(crate) fn endorse(
        &self,
        state: &GroupState,
        first: u64,
    ) -> anyhow::Result<Option<Endorsement>> {
        if !state.answers_for().contains(&first) || !self.can_vouch(state) {
            return Ok(None);
        }
        let stored = self.stored_from(&state.group, first, MAX_ENDORSED)?;
        let after_gap = stored.first().map_or(state.next, |(number, _)| *number);
        let run = (first..).zip(stored);
        let run = run.map_while(|(wanted, (number, packet))| (number == wanted).then_some(packet));
        let run: Vec<_> = run.collect();
        let numbers = first..after_gap + run.len() as u64;
        let endorsement = self
            .keyring
            .endorse(&state.group, numbers, &run, state.warrant.as_ref());
        Ok(Some(endorsement?))
    }
}
