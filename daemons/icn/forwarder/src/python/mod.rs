//! Strategies written in Python, each in a child process.
//!
//! No packet waits for the process but those that it is to decide on. When it falls behind or ends,
//! they are returned with a Nack. No other strategy stands in, since results would then be of a
//! strategy that nobody chose.

mod process;
mod strategy;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use secbed_faces::Faces;
use secbed_forwarding::{PendingId, Strategy};
use secbed_runtime::complain;

use self::process::Process;
use self::strategy::{Mailbox, Python, Reply};
use crate::metrics::count_strategy_fault;
use crate::{Ndn, Time};

/// New calls are refused while this many wait, or while the oldest has waited for this long.
const MAX_CALLS: usize = 4096;
const MAX_DELAY: Duration = Duration::from_secs(1);
/// A process is given up when one hook, or loading the file, takes this long.
const HOOK_PATIENCE: Duration = Duration::from_secs(10);
const LOAD_PATIENCE: Duration = Duration::from_secs(60);
const RESTART_DELAY: Duration = Duration::from_secs(1);
/// The event loop turns more often than this, unless the whole node is frozen.
const LONGEST_TURN: Duration = Duration::from_millis(500);

/// Keeps one strategy's process running, and carries its calls and decisions.
pub struct Host {
    file: PathBuf,
    seed: u64,
    mailbox: Rc<RefCell<Mailbox>>,
    process: Option<Process>,
    is_loaded: bool,
    /// The calls that have no reply yet, oldest first.
    unanswered: VecDeque<(Option<PendingId>, Instant)>,
    /// For how long a reply, or a restart, has been awaited.
    waited: Duration,
    last_turn: Instant,
}

impl Host {
    /// Starts the process, and waits until it has loaded the file.
    pub fn start(file: &Path, seed: u64, faces: &mut Faces) -> anyhow::Result<Self> {
        let mut host = Self::spawn(file, seed, faces)?;
        while !host.poll_loaded()? {
            std::thread::sleep(Duration::from_millis(5));
        }
        host.mailbox.borrow_mut().room = MAX_CALLS;
        Ok(host)
    }

    /// Starts another process, which reads the file anew. This one goes on meanwhile.
    pub fn successor(&self, faces: &mut Faces) -> anyhow::Result<Self> {
        Self::spawn(&self.file, self.seed, faces)
    }

    /// Whether the process has loaded the file yet.
    pub fn poll_loaded(&mut self) -> anyhow::Result<bool> {
        (self.read(Instant::now())).with_context(|| cannot_load(&self.file))?;
        Ok(self.is_loaded)
    }

    /// Goes on with the process of a successor that has loaded.
    pub fn hand_over(&mut self, successor: Self, ndn: &mut Ndn, faces: &mut Faces, now: Time) {
        self.stop(ndn, faces, now);
        self.mailbox.borrow_mut().hooks = std::mem::take(&mut successor.mailbox.borrow_mut().hooks);
        (self.process, self.is_loaded) = (successor.process, true);
    }

    /// What `health` says while the strategy has no process.
    pub fn problem(&self) -> Option<String> {
        let file = self.file.display();
        (!self.is_loaded).then(|| format!("the strategy {file} is not running, so its Interests are returned. Its last error is in `status`"))
    }

    fn spawn(file: &Path, seed: u64, faces: &mut Faces) -> anyhow::Result<Self> {
        Ok(Self {
            file: file.to_owned(),
            seed,
            mailbox: Rc::default(),
            process: Some(Process::start(file, seed, faces).with_context(|| cannot_load(file))?),
            is_loaded: false,
            unanswered: VecDeque::new(),
            waited: Duration::ZERO,
            last_turn: Instant::now(),
        })
    }

    /// The strategy whose hooks this process runs.
    pub fn strategy(&self) -> Box<dyn Strategy> {
        Box::new(Python(Rc::clone(&self.mailbox)))
    }

    /// Carries out the decisions that have come, and sends the new calls. Call it on every turn.
    pub fn exchange(&mut self, ndn: &mut Ndn, faces: &mut Faces, now: Time) {
        if let Err(error) = self.try_exchange(ndn, faces, now) {
            let file = self.file.display();
            complain(
                "strategy_stopped",
                format_args!("the strategy {file} will start again: {error:#}"),
            );
            count_strategy_fault("restart");
            self.stop(ndn, faces, now);
        }
        let is_late =
            (self.unanswered.front()).is_some_and(|(_, at)| now.instant - *at > MAX_DELAY);
        self.mailbox.borrow_mut().room = match self.is_loaded && !is_late {
            true => MAX_CALLS - self.unanswered.len(),
            false => 0,
        };
    }

    /// Ends the process, and returns the Interests that waited for it.
    fn stop(&mut self, ndn: &mut Ndn, faces: &mut Faces, now: Time) {
        (self.process, self.is_loaded, self.waited) = (None, false, Duration::ZERO);
        let unsent = std::mem::take(&mut self.mailbox.borrow_mut().calls);
        let sent = self.unanswered.drain(..).map(|(id, _)| id);
        for id in sent.chain(unsent.iter().map(|it| it.deferred)).flatten() {
            ndn.resume(faces, id, now, |it| it.shed());
        }
    }

    fn try_exchange(&mut self, ndn: &mut Ndn, faces: &mut Faces, now: Time) -> anyhow::Result<()> {
        for reply in self.read(now.instant)? {
            let (id, _) = self.unanswered.pop_front().context("it replied unasked")?;
            if reply.error.is_some() {
                count_strategy_fault("exception");
            }
            if let Some(id) = id {
                ndn.resume(faces, id, now, |it| reply.apply(it));
            }
        }
        let Some(process) = &mut self.process else {
            if self.waited >= RESTART_DELAY {
                self.process = Some(Process::start(&self.file, self.seed, faces)?);
            }
            return Ok(());
        };
        let mut calls = std::mem::take(&mut self.mailbox.borrow_mut().calls);
        (self.unanswered).extend(calls.iter().map(|it| (it.deferred, now.instant)));
        for call in &mut calls {
            for hop in &mut call.hops {
                let Some(face) = faces.get(hop.face) else {
                    continue;
                };
                let uri =
                    (face.peer()).map_or_else(|| face.remote.to_string(), |it| it.to_string());
                hop.uri = uri.trim_start_matches("ndn+").to_owned();
                hop.local = face.remote.address.is_local();
            }
            process.queue(call)?;
        }
        process.flush()
    }

    /// The replies to calls. The one that says how loading went is taken here.
    fn read(&mut self, now: Instant) -> anyhow::Result<Vec<Reply>> {
        self.waited += (now - std::mem::replace(&mut self.last_turn, now)).min(LONGEST_TURN);
        let Some(process) = &mut self.process else {
            return Ok(Vec::new());
        };
        let mut replies = process.read()?;
        if !replies.is_empty() || self.is_loaded && self.unanswered.is_empty() {
            self.waited = Duration::ZERO;
        }
        if !self.is_loaded && !replies.is_empty() {
            let first = replies.remove(0);
            if let Some(error) = first.error {
                bail!(error);
            }
            (self.mailbox.borrow_mut().hooks, self.is_loaded) = (first.hooks, true);
        }
        let patience = if self.is_loaded {
            HOOK_PATIENCE
        } else {
            LOAD_PATIENCE
        };
        ensure!(self.waited < patience, "it gave no reply for {patience:?}");
        Ok(replies)
    }
}

fn cannot_load(file: &Path) -> String {
    format!("cannot load the strategy {}", file.display())
}
