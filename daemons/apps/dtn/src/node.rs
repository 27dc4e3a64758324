//! A running node: the agent on a thread of its own, and the tasks that feed it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Context;
use secbed_runtime::Samples;
use tokio::net::TcpListener;
use tokio::sync::{oneshot, watch};

use crate::agent::Agent;
use crate::options::Options;
use crate::{api, link};

/// Deeper than any key operation goes, also in a debug build.
const WIPED_STACK: usize = 192 * 1024;
const LONGEST_TICK: Duration = Duration::from_millis(250);

type Job = Box<dyn FnOnce(&mut Agent) + Send>;

/// A handle to the agent. Each task has at most a few jobs waiting, which bounds the queue.
#[derive(Clone)]
pub struct Node {
    pub options: Arc<Options>,
    jobs: mpsc::Sender<Job>,
    stirred: watch::Receiver<()>,
}

impl Node {
    pub async fn open(options: Options, samples: Samples) -> anyhow::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let (stir, stirred) = watch::channel(());
        let (opened, opening) = oneshot::channel();
        let node = Self {
            options: Arc::new(options.clone()),
            jobs,
            stirred,
        };
        let work = move || {
            let mut agent = match Agent::open(options, samples) {
                Ok(agent) => agent,
                Err(error) => return drop(opened.send(Err(error))),
            };
            let _ = opened.send(Ok(()));
            for job in queue {
                job(&mut agent);
                if agent.take_stirred() {
                    stir.send_replace(());
                }
                // Only this thread touches keys, and the allocator wipes what it frees.
                zeroize::zeroize_stack::<WIPED_STACK>();
            }
        };
        std::thread::spawn(|| {
            catch_unwind(AssertUnwindSafe(work)).map_err(|_| std::process::exit(1))
        });
        opening.await.context("the agent stopped")??;
        Ok(node)
    }

    /// Binds the node's sockets, and gives the work that serves them.
    pub async fn bind(&self) -> anyhow::Result<Bound> {
        let links = match self.options.listen {
            Some(address) => Some(
                (TcpListener::bind(address).await)
                    .with_context(|| format!("cannot listen on {address}"))?,
            ),
            None => None,
        };
        Ok(Bound {
            node: self.clone(),
            applications: api::bind(&self.options.folder.dir)?,
            links,
        })
    }

    /// Runs `job` on the agent. It runs even if this call is cancelled.
    pub async fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Agent) -> T + Send + 'static,
    ) -> T {
        let (answer, answered) = oneshot::channel();
        self.tell(|agent| drop(answer.send(job(agent))));
        match answered.await {
            Ok(answer) => answer,
            // The agent's thread ends only with the process.
            Err(_) => std::future::pending().await,
        }
    }

    pub fn tell(&self, job: impl FnOnce(&mut Agent) + Send + 'static) {
        let _ = self.jobs.send(Box::new(job));
    }

    /// Completes when there may be a new bundle to send or message to read since the last call.
    pub async fn stirred(&mut self) {
        if self.stirred.changed().await.is_err() {
            std::future::pending().await
        }
    }
}

pub struct Bound {
    node: Node,
    applications: tokio::net::UnixListener,
    pub links: Option<TcpListener>,
}

impl Bound {
    pub async fn serve(self) -> anyhow::Result<()> {
        let node = self.node;
        let ticking = async {
            loop {
                tokio::time::sleep(node.options.retry.min(LONGEST_TICK)).await;
                node.ask(Agent::tick).await;
            }
        };
        tokio::select! {
            never = ticking => never,
            never = link::serve(node.clone(), self.links) => never,
            never = api::serve(node.clone(), self.applications) => never,
        }
    }
}
