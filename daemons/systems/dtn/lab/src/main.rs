//! `secbed-dtn-lab`: what only a scenario runs. Read `actions` first, and then `theft`.

mod actions;
mod bench;
mod leak;
mod loot;
mod salvage;
mod sights;
mod theft;
mod throughput;
mod traffic;
mod wear;

use std::alloc::System;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use secbed_dtn::{Node, OnEvent, Options, ZeroAlloc};
use secbed_runtime::bench::Rehearsal;
use secbed_runtime::{Daemon, DaemonArgs};

#[global_allocator]
static ALLOCATOR: ZeroAlloc<System> = ZeroAlloc(System);

/// The DTN node under a scenario's control, its attacker, and its benchmarks. Not for deployment.
#[derive(Parser)]
#[command(name = "secbed-dtn-lab", version)]
enum Command {
    /// Run the node of `secbed-dtn run`, with the actions of the role `dtn`
    Run {
        #[command(flatten)]
        options: Box<Options>,
        #[command(flatten)]
        daemon: DaemonArgs,
        /// Keep a copy of every bundle that arrives in this folder, up to the store's limit
        #[arg(long, value_name = "FOLDER")]
        record: Option<PathBuf>,
        /// A control: erase closed intervals, but never puncture the key
        #[arg(long)]
        intervals_alone: bool,
    },
    /// The attack of the scenario dtn-key-theft
    #[command(subcommand)]
    Theft(theft::Command),
    /// Print the ratios of `secbed bench dtn`
    Bench,
    /// Print the rate of a relay over that of dtn7's `dtnd`
    BenchRelay(Rehearsal),
    /// Print the rate of a receiver over that of its group operations
    BenchSealed(Rehearsal),
}

fn main() -> ExitCode {
    secbed_runtime::main(|| dispatch(Command::parse()))
}

#[tokio::main(flavor = "current_thread")]
async fn dispatch(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Run {
            options,
            daemon,
            record,
            intervals_alone,
        } => {
            let mut daemon = Daemon::new(daemon)?;
            let recorder = record.map(|folder| theft::record(folder, options.store_limit));
            let mut recorder = recorder.transpose()?;
            let (mut meter, collector) = traffic::meter(daemon.samples());
            let on_event: OnEvent = Box::new(move |event| {
                meter.observe(event);
                recorder.iter_mut().for_each(|record| record(event));
            });
            let mut config = options.config(true);
            if intervals_alone {
                config.punctures = |_| false;
            }
            let opening = Node::open_with(*options, config, daemon.samples(), Some(on_event));
            let node = daemon.prepare(opening).await?;
            tokio::spawn(collector.run(node.clone()));
            let mut bound = node.bind().await?;
            bound.on_message = sights::at_an_end;
            bound.run(actions::register(daemon, &node)).await
        }
        Command::Theft(command) => theft::run(command),
        Command::Bench => bench::run().await,
        Command::BenchRelay(rehearsal) => throughput::relay::run(rehearsal),
        Command::BenchSealed(rehearsal) => throughput::sealed::run(rehearsal),
    }
}
