//! The commands `seed` and `get`.

mod job;
mod link;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use job::Job;
use secbed_runtime::{Daemon, DaemonArgs, quantities};

use crate::network::check_host_and_port;
use crate::{Access, Defence};

/// The arguments of `seed`, which `get` has too.
#[derive(clap::Args)]
pub struct Args {
    /// The torrent file, or a magnet link in quotes
    torrent: PathBuf,
    /// The folder in which the torrent's file or folder lies
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// Accept connections here. Without it the peer only dials
    #[arg(long, value_name = "ADDRESS:PORT")]
    listen: Option<SocketAddr>,
    /// A peer to dial, besides those that trackers name. May be repeated
    #[arg(long = "peer", value_name = "HOST:PORT", value_parser = check_host_and_port)]
    peers: Vec<String>,
    /// Keep a magnet link's torrent in this file, and take it from there the next time
    #[arg(long, value_name = "FILE")]
    save_torrent: Option<PathBuf>,
    #[command(flatten)]
    daemon: DaemonArgs,
}

/// The arguments of `get`.
#[derive(clap::Args)]
pub struct GetArgs {
    #[command(flatten)]
    common: Args,
    /// Go on seeding when the download is complete
    #[arg(long)]
    stay: bool,
    /// Give up after this long without progress, such as 90s or 5min. A bare number is seconds
    #[arg(long, value_name = "DURATION", value_parser = quantities::seconds)]
    timeout: Option<Duration>,
}

#[derive(Clone, Copy)]
struct Goal {
    access: Access,
    /// Seed until a signal comes.
    stay: bool,
    patience: Option<Duration>,
}

/// Shares complete files until a signal comes. For `coding`, see [`Settings`](crate::Settings).
pub fn seed(args: Args, coding: Option<Arc<dyn Defence>>) -> anyhow::Result<()> {
    let goal = Goal {
        access: Access::Seed,
        stay: true,
        patience: None,
    };
    pursue(args, goal, coding).map(drop)
}

/// Downloads, and succeeds only once every file is on the disk under its own name.
pub fn get(args: GetArgs, coding: Option<Arc<dyn Defence>>) -> anyhow::Result<()> {
    let goal = Goal {
        access: Access::Download,
        stay: args.stay,
        patience: args.timeout,
    };
    let is_finished = pursue(args.common, goal, coding)?;
    ensure!(
        is_finished,
        "stopped early; the same command resumes the download"
    );
    Ok(())
}

/// Says whether the files were complete at the end.
fn pursue(args: Args, goal: Goal, coding: Option<Arc<dyn Defence>>) -> anyhow::Result<bool> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build()?;
    let outcome = runtime.block_on(async {
        let daemon = Daemon::new(args.daemon.clone())?;
        let (mut job, samples) = (Job::new(&daemon), daemon.samples());
        let outcome = daemon.run(job.run(args, goal, coding)).await;
        let is_finished = job.is_finished;
        job.stop().await;
        samples.flush();
        outcome.map(|()| is_finished)
    });
    // The first check of the files, or a name's lookup, may still run. Both are safe to abandon.
    runtime.shutdown_background();
    outcome
}
