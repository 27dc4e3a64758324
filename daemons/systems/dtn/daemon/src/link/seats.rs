//! The limit on sessions. The oldest makes way for a new one, and only among its own kind, so
//! strangers that hold connections open keep no neighbour out.

use std::collections::BTreeMap;
use std::sync::Mutex;

use secbed_dtn_protocol::NodeId;
use secbed_dtn_protocol::tcpcl::Termination;
use secbed_runtime::{complain, lock};
use tokio::sync::{Notify, watch};

const MAX_STRANGERS: usize = 256;
const MAX_FOR_A_NEIGHBOUR: usize = 8;

#[derive(Clone, PartialEq)]
enum Kind {
    /// A caller that has not yet shown who it is, or never does.
    Stranger,
    Neighbour(NodeId),
    /// This node's own call. There is one at most for each `--peer`.
    Dialled,
}

type Dismissal = watch::Sender<Option<Termination>>;

#[derive(Default)]
pub struct Seats {
    /// Oldest first.
    taken: Mutex<BTreeMap<u64, (Kind, Dismissal)>>,
    freed: Notify,
}

pub struct Seat<'a> {
    seats: &'a Seats,
    number: u64,
    dismissal: Dismissal,
}

impl Seats {
    pub fn take(&self, dialled: bool) -> Seat<'_> {
        let (dismissal, mut taken) = (Dismissal::default(), lock(&self.taken));
        let number = taken.last_key_value().map_or(0, |(last, _)| last + 1);
        taken.insert(number, (Kind::Dialled, dismissal.clone()));
        drop(taken);
        let seat = Seat {
            seats: self,
            number,
            dismissal,
        };
        if !dialled {
            seat.move_to(Kind::Stranger, MAX_STRANGERS);
        }
        seat
    }

    /// Dismisses every session, and waits until all have gone.
    pub async fn clear(&self) {
        for (_, dismissal) in lock(&self.taken).values() {
            dismissal.send_replace(Some(Termination::Unknown));
        }
        while !lock(&self.taken).is_empty() {
            self.freed.notified().await;
        }
    }
}

impl Seat<'_> {
    /// For a caller that has turned out to be a trusted neighbour.
    pub fn promote(&self, neighbour: NodeId) {
        self.move_to(Kind::Neighbour(neighbour), MAX_FOR_A_NEIGHBOUR);
    }

    /// Completes when the session should end, with the reason to give.
    pub async fn dismissed(&self) -> Termination {
        let mut dismissals = self.dismissal.subscribe();
        let reason = dismissals.wait_for(Option::is_some).await.ok();
        reason.and_then(|it| *it).unwrap_or(Termination::Unknown)
    }

    fn move_to(&self, kind: Kind, limit: usize) {
        let mut taken = lock(&self.seats.taken);
        taken.insert(self.number, (kind.clone(), self.dismissal.clone()));
        let is_alike = |(other, dismissal): &&(Kind, Dismissal)| {
            *other == kind && dismissal.borrow().is_none()
        };
        for (_, dismissal) in taken.values().rev().filter(is_alike).skip(limit) {
            dismissal.send_replace(Some(Termination::Busy));
            complain(
                "too_many_sessions",
                format_args!(
                    "ended the oldest of {limit} like sessions for a new one. If that goes on, keep strangers from --listen"
                ),
            );
        }
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        lock(&self.seats.taken).remove(&self.number);
        self.seats.freed.notify_one();
    }
}
