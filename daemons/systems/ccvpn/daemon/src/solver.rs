//! Solves puzzles off the threads that carry packets, since any router can forge a challenge.

use std::sync::mpsc::{Sender, SyncSender, TrySendError, sync_channel};

use secbed_ccvpn_protocol::Challenged;

/// How many requests may wait for their proof.
const QUEUE: usize = 1024;

/// One thread for all workers, so challenges can take at most a core.
pub struct Solver(SyncSender<(Challenged, Sender<Challenged>)>);

impl Solver {
    pub fn start() -> Self {
        let (sender, queue) = sync_channel::<(Challenged, Sender<Challenged>)>(QUEUE);
        std::thread::spawn(move || {
            for (mut request, back) in queue {
                request.solve();
                back.send(request).ok();
            }
        });
        Self(sender)
    }

    /// The request comes through `back`, unsolved if the queue is full.
    pub fn submit(&self, request: Challenged, back: &Sender<Challenged>) {
        if let Err(TrySendError::Full((request, _)) | TrySendError::Disconnected((request, _))) =
            self.0.try_send((request, back.clone()))
        {
            back.send(request).ok();
        }
    }
}
