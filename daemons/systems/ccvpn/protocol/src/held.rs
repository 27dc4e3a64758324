//! The far gateway's half of [cover](crate::cover): replies that wait, so that an answer to a cover
//! request takes as long as one from a producer.

use std::collections::VecDeque;

use rand::seq::IteratorRandom;
use secbed_ccvpn_crypto::Millis;

use crate::cover::HOLD;
use crate::{FaceId, Output};

/// Past either limit a reply leaves at once.
const MAX_REPLIES: usize = 4096;
const MAX_BYTES: usize = 16 << 20;
/// How many of the producers' latest delays are remembered, and the longest that is imitated.
const DELAYS: usize = 16;
const MAX_DELAY: Millis = 100;

#[derive(Default)]
pub struct HeldReplies {
    replies: VecDeque<Reply>,
    bytes: usize,
    delays: VecDeque<Millis>,
}

struct Reply {
    asked: Millis,
    delay: Millis,
    face: FaceId,
    packet: Vec<u8>,
}

/// Takes the place of the gateway's output for one reply.
pub struct Holding<'a, O> {
    held: &'a mut HeldReplies,
    asked: Millis,
    delay: Millis,
    out: &'a mut O,
}

impl HeldReplies {
    /// For the reply to a request that came at `asked`, and that a producer has just answered.
    pub fn real<'a, O>(&'a mut self, asked: Millis, now: Millis, out: &'a mut O) -> Holding<'a, O> {
        self.delays.push_front(now.abs_diff(asked).min(MAX_DELAY));
        self.delays.truncate(DELAYS);
        Holding {
            held: self,
            asked,
            delay: HOLD,
            out,
        }
    }

    /// For the reply to a cover request that has just come.
    pub fn cover<'a, O>(&'a mut self, now: Millis, out: &'a mut O) -> Holding<'a, O> {
        let delay = self.delays.iter().choose(&mut rand::thread_rng());
        Holding {
            delay: delay.map_or(HOLD, |it| HOLD.max(*it)),
            held: self,
            asked: now,
            out,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.replies.is_empty()
    }

    pub fn release(&mut self, now: Millis, out: &mut impl Output) {
        self.replies.retain(|it| {
            let is_due = now.abs_diff(it.asked) >= it.delay;
            if is_due {
                self.bytes -= it.packet.len();
                out.send_with(it.face, |out| out.extend_from_slice(&it.packet));
            }
            !is_due
        });
    }
}

impl<O: Output> Output for Holding<'_, O> {
    fn send_with(&mut self, face: FaceId, write: impl FnOnce(&mut Vec<u8>)) {
        if self.held.replies.len() >= MAX_REPLIES || self.held.bytes >= MAX_BYTES {
            return self.out.send_with(face, write);
        }
        let mut packet = Vec::new();
        write(&mut packet);
        self.held.bytes += packet.len();
        self.held.replies.push_back(Reply {
            asked: self.asked,
            delay: self.delay,
            face,
            packet,
        });
    }

    fn count(&mut self, event: crate::Event) {
        self.out.count(event);
    }
}
