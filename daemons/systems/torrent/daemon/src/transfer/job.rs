//! The stages of `seed` and `get`, each of which answers `status`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::bail;
use secbed_runtime::{Daemon, Readiness, Status};
use tokio::sync::{mpsc, oneshot};

use super::{Args, Goal};
use crate::progress::Progress;
use crate::{Defence, Honest, Session, Settings, read_torrent};

const REDRAW: Duration = Duration::from_millis(200);

type Questions = mpsc::Receiver<oneshot::Sender<Status>>;

/// It outlives [`Job::run`], which a signal cancels, so that it can still say goodbye.
pub struct Job {
    questions: Questions,
    readiness: Readiness,
    session: Option<Session>,
    /// Every file is on the disk under its own name.
    pub is_finished: bool,
}

impl Job {
    pub fn new(daemon: &Daemon) -> Self {
        let (asker, questions) = mpsc::channel(16);
        daemon.operations().on_status(move || {
            let (asker, (reply, answer)) = (asker.clone(), oneshot::channel());
            async move {
                let _ = asker.send(reply).await;
                (answer.await).unwrap_or_else(|_| Status::default().problem("it is stopping"))
            }
        });
        Self {
            questions,
            readiness: daemon.readiness(),
            session: None,
            is_finished: false,
        }
    }

    pub async fn run(
        &mut self,
        args: Args,
        goal: Goal,
        coding: Option<Arc<dyn Defence>>,
    ) -> anyhow::Result<()> {
        let settings = Settings {
            torrent: read_torrent(&args.torrent)?,
            folder: args.dir,
            access: goal.access,
            listen: args.listen,
            peers: args.peers,
            coding,
            uploader: Box::new(Honest),
        };
        let questions = &mut self.questions;
        let session = answering(questions, checking, Session::start(settings)).await?;
        let session = self.session.insert(session);
        self.readiness.set();
        if goal.access == crate::Access::Download {
            download(session, questions, goal.patience).await?;
        }
        self.is_finished = true;
        if !goal.stay {
            return Ok(());
        }
        loop {
            step(session, questions, |_| false).await?;
        }
    }

    pub async fn stop(self) {
        if let Some(session) = self.session {
            session.stop().await;
        }
    }
}

async fn download(
    session: &mut Session,
    questions: &mut Questions,
    patience: Option<Duration>,
) -> anyhow::Result<()> {
    let mut watch = Watch::new(session.gathered(), patience);
    if watch.best > 0 {
        tracing::info!(bytes = watch.best, "resuming");
    }
    let mut progress = Progress::new(watch.best, session.torrent().length);
    while !session.swarm().is_complete() {
        let redraw = Instant::now() + REDRAW;
        step(session, questions, |is_complete| {
            is_complete || Instant::now() >= redraw
        })
        .await?;
        progress.show(session.gathered(), Some(session.swarm().peers()));
        if let Some(patience) = watch.has_stalled(session.gathered()) {
            bail!("no progress for {patience:?}; the same command resumes the download");
        }
    }
    answering(questions, || session.status(), session.finish()).await?;
    drop(progress);
    let stats = session.swarm().stats();
    tracing::info!(
        received = stats.downloaded,
        sent = stats.uploaded,
        chunks = stats.accepted,
        "complete"
    );
    Ok(())
}

/// Works until `done`, which is told whether the file is complete, or until `status` is answered.
async fn step(
    session: &mut Session,
    questions: &mut Questions,
    done: impl Fn(bool) -> bool,
) -> anyhow::Result<()> {
    tokio::select! {
        outcome = session.run_until(|swarm| done(swarm.is_complete())) => outcome?,
        Some(reply) = questions.recv() => drop(reply.send(session.status())),
    }
    Ok(())
}

/// For work that cannot be cancelled and taken up again.
async fn answering<T>(
    questions: &mut Questions,
    status: impl Fn() -> Status,
    work: impl Future<Output = T>,
) -> T {
    let mut work = std::pin::pin!(work);
    loop {
        tokio::select! {
            outcome = &mut work => return outcome,
            Some(reply) = questions.recv() => drop(reply.send(status())),
        }
    }
}

fn checking() -> Status {
    Status::default().fact("state", "checking files")
}

/// Notices when a count of bytes has not grown for too long.
struct Watch {
    best: u64,
    grew_at: Instant,
    patience: Option<Duration>,
}

impl Watch {
    fn new(best: u64, patience: Option<Duration>) -> Self {
        Self {
            best,
            grew_at: Instant::now(),
            patience,
        }
    }

    /// Gives the patience once it has run out.
    fn has_stalled(&mut self, bytes: u64) -> Option<Duration> {
        if bytes > self.best {
            (self.best, self.grew_at) = (bytes, Instant::now());
        }
        self.patience.filter(|&it| self.grew_at.elapsed() > it)
    }
}
