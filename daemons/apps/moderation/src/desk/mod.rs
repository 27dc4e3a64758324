//! A moderator's decisions. Each batch is one transaction, so that a w is marked as used, and its
//! packet stored, before any signature leaves.

mod groups;
mod parked;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use groups::GroupState;
pub use parked::Held;
use rusqlite::Connection;
use secbed_mis::{
    Error, Group, Hop, Keyring, Kind, Packet, Policy, Post, Receipt, Refusal, Verified, Window,
};
use secbed_runtime::bench::timed;
use secbed_runtime::unix_milliseconds;

use crate::db::Queries;
use crate::home::Home;
use crate::metrics::METRICS;

/// How many packets of each group are kept. Subscribers know the number too.
pub const KEPT_PACKETS: u64 = 65_536;
/// A window can never be dropped, so their number is limited, in all and for each publisher.
const MAX_WINDOWS: u64 = 1 << 20;
const MAX_WINDOWS_OF_PUBLISHER: u64 = 256;

impl Home {
    /// Verifies packets together, and answers each for the group that it was sent to.
    pub fn moderate(&mut self, batch: Vec<(Group, Packet)>) -> anyhow::Result<Vec<Receipt>> {
        let (groups, packets): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        let (verdicts, verifying) = timed(|| self.keyring.verify_batch(packets));
        let (receipts, signing) = self.at_desk(|desk| {
            let decide = |(group, verdict): (&Group, Result<_, _>)| match verdict {
                Ok(verified) => desk.decide(group, verified),
                Err(refusal) => Ok(Receipt::Refused(refusal)),
            };
            let receipts = groups.iter().zip(verdicts).map(decide);
            Ok((receipts.collect::<anyhow::Result<Vec<_>>>()?, desk.signing))
        })?;
        METRICS.batch.observe(receipts.len() as f64);
        if receipts.len() == 1 && !signing.is_zero() {
            self.samples
                .record("moderate_time", (verifying + signing).as_secs_f64());
        }
        for receipt in &receipts {
            if let Receipt::Refused(refusal) = receipt {
                METRICS.refuse(*refusal);
            }
        }
        Ok(receipts)
    }

    /// The moderated packet with this sequence number.
    pub fn stored(&self, group: &Group, sequence: u64) -> anyhow::Result<Option<Packet>> {
        let sql = "SELECT wire FROM log WHERE grp = ? AND sequence = ?";
        decode(self.db.one(sql, (group.to_string(), sequence))?)
    }

    /// The stored packet, or a void notice if it was signed with a key that is now revoked.
    pub fn vouch(&self, state: &GroupState, sequence: u64) -> anyhow::Result<Option<Receipt>> {
        let Some(packet) = self.stored(&state.group, sequence)? else {
            return Ok(None);
        };
        Ok(Some(
            match self.keyring.void(&packet, state.warrant.clone())? {
                Some(void) => Receipt::Void(Box::new(void)),
                None => packet.into(),
            },
        ))
    }

    fn at_desk<T>(
        &mut self,
        work: impl FnOnce(&mut Desk) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let transaction = self.db.transaction()?;
        let result = work(&mut Desk {
            db: &transaction,
            keyring: &mut self.keyring,
            guarded: self.guarded,
            now: unix_milliseconds(),
            signing: Duration::ZERO,
        })?;
        transaction.commit()?;
        Ok(result)
    }
}

/// An open transaction.
struct Desk<'a> {
    db: &'a Connection,
    keyring: &'a mut Keyring,
    guarded: bool,
    now: u64,
    signing: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Accept,
    Hold,
    Deny,
}

impl Desk<'_> {
    fn decide(&mut self, group: &Group, verified: Verified) -> anyhow::Result<Receipt> {
        let refuse = |refusal| Ok(Receipt::Refused(refusal));
        let Some(state) = GroupState::load(self.db, group)?.filter(|s| s.is_active(self.now))
        else {
            return refuse(Refusal::NoGroup);
        };
        let (packet, post) = (verified.packet(), verified.packet().post());
        let direct = packet.hops().is_empty();
        if direct && post.group != *group || !direct && !post.kind.is_message() {
            return refuse(Refusal::Misdirected);
        }
        let Some(mut window) = self.window(post)? else {
            return refuse(Refusal::Full);
        };
        let verdict = self.verdict(&state, packet)?;
        if let Err(refusal) = window.spend(post.counter)
            && self.guarded
        {
            let refusal = if verdict == Verdict::Deny {
                Refusal::Policy
            } else {
                refusal
            };
            return Ok(self
                .earlier_answer(group, post)?
                .unwrap_or(Receipt::Refused(refusal)));
        }
        let at_once = verdict == Verdict::Accept && post.segment.count == 1;
        if verdict == Verdict::Deny {
            // Spent, so that a replay cannot get it in under a later policy. A packet from another
            // group keeps its chance elsewhere, since anyone could have sent it here.
            if direct {
                self.store_window(post, &window)?;
            }
            return refuse(Refusal::Policy);
        }
        if !at_once && !self.has_room(post)? {
            return refuse(Refusal::Full);
        }
        self.store_window(post, &window)?;
        match at_once {
            true => self.append(&state, vec![verified]),
            false => self.park(&state, verified.packet(), verdict),
        }
    }

    fn verdict(&self, state: &GroupState, packet: &Packet) -> anyhow::Result<Verdict> {
        let sender = packet.sender();
        let member = || groups::is_member(self.db, &state.group, &sender);
        let allowed = sender == state.group.moderator() || state.rules.allowed.contains(&sender);
        Ok(match (state.rules.policy, packet.post().kind) {
            // Anyone can submit a packet of another group, and would use up its w at this moderator.
            _ if !packet.hops().is_empty() && !allowed => Verdict::Deny,
            (Policy::AcceptAll, _) | (Policy::Members, Kind::Join) => Verdict::Accept,
            _ if allowed => Verdict::Accept,
            (Policy::Members, _) | (_, Kind::Leave) if member()? => Verdict::Accept,
            (Policy::Hold, _) => Verdict::Hold,
            _ => Verdict::Deny,
        })
    }

    /// The window for `post`'s w, or `None` if there is no room for a new one.
    fn window(&self, post: &Post) -> anyhow::Result<Option<Window>> {
        let sql = "SELECT bits FROM windows WHERE stream = ?";
        if let Some(bits) = self.db.one::<Vec<u8>>(sql, [stream(post)])? {
            let window = Window::from_bytes(&bits);
            anyhow::ensure!(window.is_some(), "the record of w is damaged");
            return Ok(window);
        }
        let sql = "SELECT count(*) FROM windows WHERE publisher = ?";
        let room = self.db.number(sql, [post.publisher.to_string()])? < MAX_WINDOWS_OF_PUBLISHER
            && self
                .db
                .number("SELECT ifnull(max(rowid), 0) FROM windows", [])?
                < MAX_WINDOWS;
        Ok(room.then(Window::default))
    }

    fn store_window(&self, post: &Post, window: &Window) -> anyhow::Result<()> {
        let sql = "INSERT INTO windows VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET bits = ?3";
        self.db.run(
            sql,
            (stream(post), post.publisher.to_string(), window.to_bytes()),
        )?;
        Ok(())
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
        let countersign = |(segment, sequence)| {
            let hop = Hop {
                group: state.group.clone(),
                sequence,
                accepted: self.now,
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
        for (packet, sequence) in signed.iter().zip(state.next..) {
            let post = packet.post();
            let row = (
                &group,
                sequence,
                stream(post),
                post.counter,
                &packet.data().wire()[..],
            );
            self.db.run("INSERT INTO log VALUES (?, ?, ?, ?, ?)", row)?;
            if !post.kind.is_message() {
                groups::set_membership(self.db, post)?;
            }
            METRICS.accepted.inc();
            (METRICS.overhead.with_label_values(&["moderator"])).set(packet.overhead() as i64);
        }
        let next = state.next + signed.len() as u64;
        self.db
            .run("UPDATE groups SET next = ? WHERE grp = ?", (next, &group))?;
        if let Some(oldest) = next.checked_sub(KEPT_PACKETS) {
            self.db.run(
                "DELETE FROM log WHERE grp = ? AND sequence < ?",
                (&group, oldest),
            )?;
        }
        Ok(signed.pop().map_or(Receipt::Nothing, Receipt::from))
    }
}

/// The part of w that is not the counter.
fn stream(post: &Post) -> String {
    post.group.posts_of(&post.publisher).to_string()
}

fn decode(wire: Option<Vec<u8>>) -> anyhow::Result<Option<Packet>> {
    Ok(wire.map(|wire| Packet::decode(wire.into())).transpose()?)
}
