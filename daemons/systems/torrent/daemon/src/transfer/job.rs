//! The stages of `seed` and `get`, each of which answers `status`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use secbed_runtime::{Daemon, Readiness, Requests, Status};
use secbed_torrent_protocol::swarm::Wary;
use secbed_torrent_protocol::{Magnet, Metainfo};

use super::link::Link;
use super::{Args, Goal};
use crate::progress::Progress;
use crate::search::Search;
use crate::session::Loaded;
use crate::{Access, Defence, Honest, Session, Settings, read_torrent};

const REDRAW: Duration = Duration::from_millis(200);

type Questions = Requests<Status>;

/// It outlives [`Job::run`], which a signal cancels, so that it can still say goodbye.
pub struct Job {
    questions: Questions,
    readiness: Readiness,
    search: Option<Search>,
    session: Option<Session>,
    /// Every file is on the disk under its own name.
    pub is_finished: bool,
}

impl Job {
    pub fn new(daemon: &Daemon) -> Self {
        Self {
            questions: daemon.operations().status_requests(),
            readiness: daemon.readiness(),
            search: None,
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
        let settings = |torrent, peers| Settings {
            torrent,
            folder: args.dir.clone(),
            access: goal.access,
            listen: args.listen,
            peers,
            coding,
            uploader: Box::new(Honest),
            policy: &Wary,
        };
        let session = match args.torrent.to_str().filter(|it| Magnet::is_link(it)) {
            Some(text) => {
                let link = Link::new(text, &args.dir, args.save_torrent.clone())?;
                self.follow(link, &args, goal.patience, settings).await?
            }
            None => {
                ensure!(
                    args.save_torrent.is_none(),
                    "--save-torrent is only for a magnet link"
                );
                let settings = settings(read_torrent(&args.torrent)?, args.peers.clone());
                answering(&mut self.questions, checking, Session::start(settings)).await?
            }
        };
        let (session, questions) = (self.session.insert(session), &mut self.questions);
        self.readiness.set();
        if goal.access == Access::Download {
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

    /// Gets the link's torrent, from an earlier run or from peers, and starts its session.
    async fn follow(
        &mut self,
        link: Link,
        args: &Args,
        patience: Option<Duration>,
        settings: impl FnOnce(Arc<Metainfo>, Vec<String>) -> Settings,
    ) -> anyhow::Result<Session> {
        let mut peers = [&args.peers[..], &link.magnet.peers].concat();
        let metadata = match link.recall()? {
            Some(metadata) => metadata,
            None => {
                let search = Search::start(&link.magnet, args.listen, &peers).await?;
                self.readiness.set();
                fetch(self.search.insert(search), &mut self.questions, patience).await?
            }
        };
        let (file, torrent) = link.torrent(&metadata)?;
        if torrent.info.is_private {
            // Only its tracker may name peers, one tracker at a time (BEP 27).
            peers.truncate(args.peers.len());
            if let Some(search) = self.search.take() {
                search.stop().await;
            }
        }
        let settings = settings(torrent.into(), peers);
        let start = async {
            let Some(peer_id) = self.search.as_ref().map(Search::peer_id) else {
                return Session::start(settings).await;
            };
            let loaded = Loaded::new(settings, peer_id).await?;
            let search = self.search.take().context("the search has ended")?;
            Ok(search.into_session(loaded))
        };
        let session = answering(&mut self.questions, checking, start).await?;
        if let Err(error) = link.keep(&file) {
            tracing::warn!("{error:#}; to resume, the torrent must be fetched again");
        }
        Ok(session)
    }

    pub async fn stop(self) {
        if let Some(search) = self.search {
            search.stop().await;
        }
        if let Some(session) = self.session {
            session.stop().await;
        }
    }
}

async fn fetch(
    search: &mut Search,
    questions: &mut Questions,
    patience: Option<Duration>,
) -> anyhow::Result<Vec<u8>> {
    let mut watch = Watch::new(0, patience);
    loop {
        tokio::select! {
            () = search.turn() => {}
            Some(reply) = questions.recv() => drop(reply.send(search.status())),
        }
        if let Some(metadata) = search.fetch().metadata() {
            return Ok(metadata.to_vec());
        }
        if let Some(patience) = watch.has_stalled(search.fetch().received() as u64) {
            let problem = search.problem().unwrap_or("no peer sends the torrent");
            bail!("no progress for {patience:?}: {problem}");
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
    Status::default()
        .fact("state", "checking files")
        .problem("it is checking its files")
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
