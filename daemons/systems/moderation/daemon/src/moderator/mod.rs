//! A moderator's records, and the carrying out of what its [`Guard`] decides.
//!
//! Each batch is one transaction, so that a w is marked as used, and its
//! packet stored, before any signature leaves.

mod groups;
mod handover;
mod log;
mod parked;
mod ratings;
mod recall;
#[cfg(test)]
mod tests;

use std::time::Duration;

use anyhow::Context;
pub use groups::GroupState;
pub use parked::Held;
use rusqlite::Connection;
use secbed_moderation_protocol::{
    Decision, Error, Group, Guard, Hop, KEPT_PACKETS, Keyring, Kind, Membership, Packet, Post,
    Receipt, Refusal, Verified, Warrant, Window, first_kept,
};
use secbed_runtime::bench::timed;
use secbed_runtime::unix_milliseconds;

use crate::db::Queries;
use crate::metrics::METRICS;
use crate::store::Store;

/// A window can never be dropped, so their number is limited, in all and for each publisher.
const MAX_WINDOWS: u64 = 1 << 20;
const MAX_WINDOWS_OF_PUBLISHER: u64 = 256;

impl Store {
    /// Verifies packets together, and answers each for the group that it was sent to.
    pub fn moderate(&mut self, batch: Vec<(Group, Packet)>) -> anyhow::Result<Vec<Receipt>> {
        let (groups, packets): (Vec<_>, Vec<_>) = batch.iter().cloned().unzip();
        let (verdicts, verifying) = timed(|| self.keyring.verify_batch(packets));
        let (receipts, signing) = self.transact(|tx| {
            let decide = |(group, verdict): (&Group, Result<_, _>)| match verdict {
                Ok(verified) => tx.decide(group, verified),
                Err(refusal) => Ok(Receipt::Refused(refusal)),
            };
            let receipts = groups.iter().zip(verdicts).map(decide);
            Ok((receipts.collect::<anyhow::Result<Vec<_>>>()?, tx.signing))
        })?;
        METRICS.batch.observe(receipts.len() as f64);
        if receipts.len() == 1 && !signing.is_zero() {
            self.samples
                .record("moderate_time", (verifying + signing).as_secs_f64());
        }
        for ((_, packet), receipt) in batch.iter().zip(&receipts) {
            crate::verdicts::moderated(packet, receipt, self.keyring.defences().assurance());
        }
        Ok(receipts)
    }

    fn transact<T>(
        &mut self,
        work: impl FnOnce(&mut Transaction) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let transaction = self.db.transaction()?;
        let mut tx = Transaction {
            db: &transaction,
            keyring: &mut self.keyring,
            now: unix_milliseconds(),
            signing: Duration::ZERO,
            accepted: 0,
        };
        let (result, accepted) = (work(&mut tx)?, tx.accepted);
        transaction.commit()?;
        METRICS.accepted.inc_by(accepted);
        Ok(result)
    }
}

/// An open database transaction, with the keys that sign in it.
struct Transaction<'a> {
    db: &'a Connection,
    keyring: &'a mut Keyring,
    now: u64,
    signing: Duration,
    accepted: u64,
}

impl Transaction<'_> {
    fn group(&self, group: &Group) -> anyhow::Result<Option<GroupState>> {
        GroupState::load(self.db, self.keyring, group)
    }

    /// A group that this peer has opened, and does not merely relay.
    fn own_group(&self, group: &Group) -> anyhow::Result<GroupState> {
        let state = self.group(group)?.filter(|state| state.warrant.is_none());
        state.with_context(|| format!("{group} is not a group of this peer"))
    }

    fn decide(&mut self, group: &Group, verified: Verified) -> anyhow::Result<Receipt> {
        let refuse = |refusal| Ok(Receipt::Refused(refusal));
        let Some(state) = self.group(group)?.filter(|s| s.is_active(self.now)) else {
            return refuse(Refusal::NoGroup);
        };
        let (packet, post) = (verified.packet(), verified.packet().post());
        let direct = packet.hops().is_empty();
        if direct && post.group != *group || !direct && !post.kind.is_message() {
            return refuse(Refusal::Misdirected);
        }
        let Some(own) = self.window(post)? else {
            return refuse(Refusal::Full);
        };
        let inherited = self.inherited_window(&state, post)?;
        if let Some(first) = self.retransmitted(group, post, [&own, &inherited])? {
            return Ok(Receipt::Packet(first));
        }
        let is_member = groups::is_member(self.db, group, &packet.sender())?;
        let verdict = state.rules.verdict(group, packet, is_member);
        match (Guard { own, inherited }).decide(&verified, verdict, self.keyring.defences()) {
            Decision::Sign(window) => {
                self.store_window(post, &window)?;
                self.append(&state, vec![verified])
            }
            // The window is not stored, so the publisher can send the same packet again later.
            Decision::Park(_) if !self.has_room(post)? => refuse(Refusal::Full),
            Decision::Park(window) => {
                self.store_window(post, &window)?;
                self.park(&state, packet, verdict)
            }
            Decision::Deny(window) => {
                if let Some(window) = window {
                    self.store_window(post, &window)?;
                }
                refuse(Refusal::Policy)
            }
            Decision::Repeat(refusal) => {
                let earlier = self.earlier_answer(group, post)?;
                Ok(earlier.unwrap_or(Receipt::Refused(refusal)))
            }
        }
    }

    /// The window for `post`'s w, or `None` if there is no room for a new one.
    fn window(&self, post: &Post) -> anyhow::Result<Option<Window>> {
        let sql = "SELECT bits FROM windows WHERE stream = ?";
        if let Some(bits) = self.db.one::<Vec<u8>>(sql, [stream(post)])? {
            return window_in(&bits).map(Some);
        }
        let sql = "SELECT count(*) FROM windows WHERE publisher = ?";
        let room = self.db.number(sql, [self.account(post)])? < MAX_WINDOWS_OF_PUBLISHER
            && self
                .db
                .number("SELECT ifnull(max(rowid), 0) FROM windows", [])?
                < MAX_WINDOWS;
        Ok(room.then(Window::default))
    }

    /// The counters that the moderator had answered when it handed the group over.
    fn inherited_window(&self, state: &GroupState, post: &Post) -> anyhow::Result<Window> {
        let sql = "SELECT bits FROM inherited WHERE grp = ? AND stream = ?";
        let bits: Option<Vec<u8>> = match state.warrant {
            Some(_) => self.db.one(sql, (state.group.to_string(), stream(post)))?,
            None => None,
        };
        bits.map_or(Ok(Window::default()), |bits| window_in(&bits))
    }

    /// Whose share of the store `post` takes. A lost device cannot use up its replacement's.
    fn account(&self, post: &Post) -> String {
        match self.keyring.trust().device_of(&post.publisher) {
            device if device > 0 && device <= post.device => format!("{} {device}", post.publisher),
            _ => post.publisher.to_string(),
        }
    }

    fn store_window(&self, post: &Post, window: &Window) -> anyhow::Result<()> {
        let sql = "INSERT INTO windows VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET bits = ?3";
        self.db
            .run(sql, (stream(post), self.account(post), window.to_bytes()))?;
        Ok(())
    }

    /// The packet of this very post, which is its answer whatever the guard would allow under a used w.
    fn retransmitted(
        &self,
        group: &Group,
        post: &Post,
        windows: [&Window; 2],
    ) -> anyhow::Result<Option<Box<Packet>>> {
        if windows.map(|it| it.clone().spend(post.counter)) == [Ok(()); 2] {
            return Ok(None);
        }
        Ok(match self.earlier_answer(group, post)? {
            Some(Receipt::Packet(first)) if first.post() == post => Some(first),
            _ => None,
        })
    }

    /// What the first packet under this w got.
    fn earlier_answer(&self, group: &Group, post: &Post) -> anyhow::Result<Option<Receipt>> {
        let w = (stream(post), post.counter, group.to_string());
        let sql =
            "SELECT wire FROM log INDEXED BY log_by_w WHERE stream = ? AND counter = ? AND grp = ?";
        if let Some(packet) = decode(self.db.one(sql, w.clone())?)? {
            return Ok(Some(packet.into()));
        }
        let sql = "SELECT held FROM parked WHERE stream = ? AND counter = ? AND grp = ?";
        let held = self.db.one(sql, w)?;
        Ok(held.map(|held| {
            if held {
                Receipt::Held
            } else {
                Receipt::Nothing
            }
        }))
    }

    /// Signs and stores all segments of a message, or none. The receipt holds the last.
    fn append(&mut self, state: &GroupState, segments: Vec<Verified>) -> anyhow::Result<Receipt> {
        let next = state.next + segments.len() as u64;
        if next > self.keyring.numbers(state.warrant.as_ref()).end {
            return Ok(Receipt::Refused(Refusal::Full));
        }
        let rating = match segments.first().map(|it| &it.packet().post().publisher) {
            Some(publisher) => ratings::of(self.db, &state.group, publisher)?,
            None => None,
        };
        // The moderator's clock may be ahead, and readers refuse a stamp from before the warrant.
        let accepted = self
            .now
            .max(state.warrant.as_ref().map_or(0, Warrant::issued));
        let countersign = |(segment, sequence)| {
            let hop = Hop {
                group: state.group.clone(),
                sequence,
                accepted,
                rating,
                warrant: state.warrant.clone(),
            };
            self.keyring.countersign(segment, &hop)
        };
        let numbered = segments.into_iter().zip(state.next..);
        let (signed, time) = timed(|| numbered.map(countersign).collect::<Result<Vec<_>, _>>());
        self.signing += time;
        let mut signed = match signed {
            Err(Error::Refused(refusal)) => return Ok(Receipt::Refused(refusal)),
            signed => signed?,
        };
        let group = state.group.to_string();
        for packet in &signed {
            self.log(packet.hop_into(&state.group)?, packet)?;
            self.note_membership(&state.group, packet.post())?;
            self.accepted += 1;
            (METRICS.overhead.with_label_values(&["moderator"])).set(packet.overhead() as i64);
        }
        self.db
            .run("UPDATE groups SET next = ? WHERE grp = ?", (next, &group))?;
        // Only the numbers that these packets push out, so that a jump in the numbers drops none.
        let [from, to] = match state.warrant {
            Some(_) => [state.next, next].map(|end| end.saturating_sub(KEPT_PACKETS)),
            None => [0, first_kept(0, next, None)],
        };
        let sql = "DELETE FROM log WHERE grp = ? AND sequence >= ? AND sequence < ?";
        self.db.run(sql, (&group, from, to))?;
        Ok(signed.pop().map_or(Receipt::Nothing, Receipt::from))
    }

    fn note_membership(&self, group: &Group, post: &Post) -> anyhow::Result<()> {
        if post.kind.is_message() {
            return Ok(());
        }
        let membership = Membership {
            member: post.publisher.clone(),
            device: post.device,
            counter: post.counter,
            present: post.kind == Kind::Join,
        };
        groups::set_membership(self.db, group, &membership)
    }

    fn log(&self, hop: &Hop, packet: &Packet) -> anyhow::Result<()> {
        let (post, wire) = (packet.post(), &packet.data().wire()[..]);
        let row = (
            hop.group.to_string(),
            hop.sequence,
            stream(post),
            post.counter,
            wire,
        );
        self.db.run("INSERT INTO log VALUES (?, ?, ?, ?, ?)", row)?;
        Ok(())
    }
}

fn window_in(bits: &[u8]) -> anyhow::Result<Window> {
    Window::from_bytes(bits).context("the record of w is damaged")
}

fn stream(post: &Post) -> String {
    post.stream().to_string()
}

fn decode(wire: Option<Vec<u8>>) -> anyhow::Result<Option<Packet>> {
    Ok(wire.map(|wire| Packet::decode(wire.into())).transpose()?)
}
