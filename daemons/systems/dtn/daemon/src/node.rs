//! A running node: the agent on a thread of its own, and the tasks that feed it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use anyhow::Context;
use secbed_dtn_agent::{Agent, Config, ContactId};
use secbed_dtn_protocol::{Digest, NodeId, Refusal, digest};
use secbed_runtime::{Daemon, Operations, Samples, inspect, lock, text};
use tokio::net::{TcpListener, UnixListener};
use tokio::sync::{oneshot, watch};

use crate::agent_thread::{AgentThread, Answer, Job, Message, Verdicts, spawn};
use crate::link::{Call, Links};
use crate::observer::{Observer, OnEvent, show_state};
use crate::stalls::Stalls;
use crate::workers::Workers;
use crate::{Disk, OnMessage, Options, api, host, inspection, read_keys};

/// The longest contact plan.
pub const MAX_PLAN_LEN: usize = 16 << 20;
const LONGEST_TICK: Duration = Duration::from_millis(250);
/// How often the console is shown the key.
const INSPECTION: Duration = Duration::from_secs(1);

/// A handle to the agent. Each task has at most a few jobs waiting, which bounds the queue.
#[derive(Clone)]
pub struct Node {
    /// What it was started with.
    pub options: Arc<Options>,
    /// Where its observations go.
    pub samples: Samples,
    /// How the last call to each `--peer` failed, until a session follows.
    pub(crate) failed_calls: Arc<Mutex<BTreeMap<NodeId, Call>>>,
    /// Of the `--plan` that was last read.
    plan: Arc<Mutex<Option<Digest>>>,
    jobs: mpsc::Sender<Message>,
    wakeups: watch::Receiver<()>,
    /// The peers that should be called. A node with many asks often, so this takes no job.
    calls: watch::Receiver<BTreeSet<NodeId>>,
}

impl Node {
    /// Starts the agent in its state folder.
    pub async fn open(
        options: Options,
        samples: Samples,
        on_event: Option<OnEvent>,
    ) -> anyhow::Result<Self> {
        let config = options.config(on_event.is_some());
        Self::open_with(options, config, samples, on_event).await
    }

    /// The same, with `config` in place of the one that the options give.
    pub async fn open_with(
        options: Options,
        config: Config,
        samples: Samples,
        on_event: Option<OnEvent>,
    ) -> anyhow::Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let (wake, wakeups) = watch::channel(());
        let (call, calls) = watch::channel(BTreeSet::new());
        let (opened, opening) = oneshot::channel();
        let (plan, options) = (read_plan(&options)?, Arc::new(options));
        let node = Self {
            options: options.clone(),
            samples: samples.clone(),
            failed_calls: Arc::default(),
            plan: Arc::new(Mutex::new(plan.as_deref().map(plan_digest))),
            jobs: jobs.clone(),
            wakeups,
            calls,
        };
        spawn(move || {
            let mut agent = match open_agent(&options, config, plan) {
                Ok(agent) => agent,
                Err(error) => return drop(opened.send(Err(error))),
            };
            let (stalls, workers) = (
                Stalls::new(samples.clone()),
                Workers::new(jobs, samples.clone()),
            );
            let mut observer = Observer { samples, on_event };
            observer.drain(&mut agent);
            let _ = opened.send(Ok(()));
            let batch = Default::default();
            AgentThread {
                agent,
                options,
                observer,
                stalls,
                workers,
                wake,
                call,
                batch,
            }
            .run(&queue);
        });
        opening.await.context("the agent stopped")??;
        Ok(node)
    }

    /// Binds the node's sockets.
    pub async fn bind(&self) -> anyhow::Result<Bound> {
        let listener = match self.options.listen {
            Some(address) => Some(
                (TcpListener::bind(address).await)
                    .with_context(|| format!("cannot listen on {address}"))?,
            ),
            None => None,
        };
        Ok(Bound {
            node: self.clone(),
            applications: api::bind(&self.options.folder.dir)?,
            links: Links::new(self.clone()).await?,
            listener,
            on_message: |_, _, _| {},
        })
    }

    /// Reads `--trust` and `--plan` again.
    async fn reload(self) -> anyhow::Result<()> {
        let options = self.options.clone();
        let read = move || anyhow::Ok((read_keys(&options.trust)?, read_plan(&options)?));
        let (trusted, plan) = tokio::task::spawn_blocking(read).await??;
        // A plan's +0 is when it is read, so reading the same one again would move its contacts.
        let new = plan.as_deref().map(plan_digest);
        let plan = plan.filter(|_| new != *lock(&self.plan));
        let reloaded = self.ask(move |agent| agent.reload(trusted, plan.as_deref()));
        (reloaded.await).context("cannot use the keys and the contact plan")?;
        *lock(&self.plan) = new;
        Ok(())
    }

    /// Runs `job` on the agent, and answers once what it did is on disk. It runs even if the answer
    /// is never awaited.
    pub fn ask<T: Send + 'static, F: FnOnce(&mut Agent) -> T + Send + 'static>(
        &self,
        job: F,
    ) -> impl Future<Output = T> + Send + use<T, F> {
        let (answer, answered) = oneshot::channel();
        self.queue(Box::new(|agent| {
            let outcome = job(agent);
            Some(Box::new(|| drop(answer.send(outcome))) as Answer)
        }));
        or_never(answered)
    }

    /// [`Agent::preview`] promises nothing, so it waits for no sync.
    pub(crate) fn preview(
        &self,
        start: Vec<u8>,
    ) -> impl Future<Output = Result<(), Refusal>> + Send + use<> {
        let (answer, answered) = oneshot::channel();
        self.tell(move |agent| _ = answer.send(agent.preview(&start)));
        or_never(answered)
    }

    /// Gives the agent a contact's next bundles. Their verdicts come in order, once they are on disk.
    pub(crate) fn receive(&self, contact: ContactId, bundles: Vec<Vec<u8>>, verdicts: Verdicts) {
        let _ = (self.jobs).send(Message::Arrivals(
            Instant::now(),
            contact,
            bundles,
            verdicts,
        ));
    }

    pub(crate) fn tell(&self, job: impl FnOnce(&mut Agent) + Send + 'static) {
        self.queue(Box::new(|agent| {
            job(agent);
            None
        }));
    }

    fn queue(&self, job: Job) {
        let _ = self.jobs.send(Message::Job(Instant::now(), job));
    }

    /// Whether `peer` should be called now.
    pub(crate) fn wants_contact(&self, peer: &NodeId) -> bool {
        self.calls.borrow().contains(peer)
    }

    pub(crate) async fn until_wanted(&self, peer: &NodeId) {
        let mut calls = self.calls.clone();
        if calls
            .wait_for(|wanted| wanted.contains(peer))
            .await
            .is_err()
        {
            std::future::pending().await
        }
    }

    /// Completes when there may be a new bundle to send or message to read since the last call.
    pub(crate) async fn wakeup(&mut self) {
        if self.wakeups.changed().await.is_err() {
            std::future::pending().await
        }
    }
}

async fn or_never<T>(answered: oneshot::Receiver<T>) -> T {
    match answered.await {
        Ok(answer) => answer,
        // The agent's thread ends only with the process.
        Err(_) => std::future::pending().await,
    }
}

fn read_plan(options: &Options) -> anyhow::Result<Option<String>> {
    let read = |path| text::read_at_most(path, MAX_PLAN_LEN).context("cannot use the contact plan");
    let file = options.plan.as_deref().map(read).transpose()?;
    Ok(file.as_deref().map(text::decode_lossy))
}

fn plan_digest(plan: &str) -> Digest {
    digest(&[plan.as_bytes()])
}

fn open_agent(options: &Options, config: Config, plan: Option<String>) -> anyhow::Result<Agent> {
    let state = &options.folder.dir;
    let host = host(Disk::open(state)?, options.clock_offset);
    let mut agent = Agent::open(host, config, read_keys(&options.trust)?)
        .with_context(|| format!("cannot start the node in {}", state.display()))?;
    if let Some((path, plan)) = options.plan.as_ref().zip(plan) {
        (agent.follow(&plan))
            .with_context(|| format!("cannot use the contact plan {}", path.display()))?;
    }
    Ok(agent)
}

/// A node whose sockets are bound, and not yet served.
pub struct Bound {
    node: Node,
    applications: UnixListener,
    links: Arc<Links>,
    /// For neighbours' calls.
    pub listener: Option<TcpListener>,
    /// Is shown what applications send and receive. A deployed node shows it to nobody.
    pub on_message: OnMessage,
}

impl Bound {
    /// Serves beside `daemon`'s control API until a signal comes, and then ends every session cleanly.
    pub async fn run(self, daemon: Daemon) -> anyhow::Result<()> {
        let (node, links, operations) =
            (self.node.clone(), self.links.clone(), daemon.operations());
        let (reporting, reloading) = (node.clone(), node.clone());
        operations.on_status(move || reporting.status());
        operations.on_reload(move || reloading.clone().reload());
        daemon.readiness().set();
        let outcome = daemon.run(self.serve(operations)).await;
        api::unbind(&node.options.folder.dir);
        links.close().await;
        // So that what the neighbours have just acknowledged is not sent again after a restart.
        node.ask(|_| ()).await;
        node.samples.flush();
        outcome
    }

    /// Serves neighbours and applications for ever.
    pub async fn serve(self, operations: Operations) -> anyhow::Result<()> {
        let node = self.node;
        let ticking = async {
            loop {
                tokio::time::sleep(LONGEST_TICK.min(node.options.retry / 2)).await;
                let tick = |agent: &mut Agent| {
                    agent.tick();
                    show_state(agent);
                };
                node.ask(tick).await;
            }
        };
        let inspecting = async {
            loop {
                node.ask(inspection::show_key).await;
                tokio::time::sleep(INSPECTION).await;
            }
        };
        let applications = api::serve(node.clone(), self.applications, operations, self.on_message);
        tokio::select! {
            never = ticking => never,
            never = inspecting, if inspect::is_on() => never,
            never = self.links.serve(self.listener) => never,
            never = applications => never,
        }
    }
}
