//! `secbed-ccvpn-lab`: CCVPN's attackers, controls, workloads and benchmarks. Only scenarios run it.
//!
//! Read `gateway::Args` first: it turns a role's options into the daemon's own settings. Then read
//! `undefended::Undefended`, which takes one defence out of those settings for a control.

mod bayes;
mod bench;
mod caller;
mod consumer;
mod document;
mod fingerprint;
mod flood;
mod gateway;
mod handshake_bench;
mod intruder;
mod library;
mod memory;
mod node;
mod relay;
mod rogue;
mod router;
mod series;
mod sights;
mod synthetic;
mod undefended;
mod visitor;
mod workload;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use secbed_ccvpn::files::producer;
use secbed_runtime::{Recorder, quantities};

use crate::node::{Folders, OwnGateway};
use crate::synthetic::SyntheticSource;

/// CCVPN's roles in a scenario, its attackers and its benchmarks. Not for deployment.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Make a gateway's key
    SetUpGateway(Folders),
    /// Make a producer's document and, if it signs, its key
    SetUpProducer {
        #[command(flatten)]
        folders: Folders,
        #[arg(long, value_name = "SIZE", value_parser = quantities::size)]
        document: u64,
        #[arg(long, value_name = "FILE")]
        sign: Option<PathBuf>,
        /// Where the key is kept for the next trial
        #[arg(long, value_name = "FILE")]
        cache: PathBuf,
        /// How many further documents it has, of many sizes
        #[arg(long)]
        library: usize,
        /// Of those sizes
        #[arg(long)]
        seed: u64,
    },
    /// Run a gateway
    Gateway(Box<gateway::Args>),
    /// Publish a folder's files, and synthetic objects
    Producer(producer::Args),
    /// Fetch, load and stream when the timeline says so
    Consumer(consumer::Args),
    /// Relay packets, and record, alter, replay or flood when the timeline says so
    Attacker(router::Args),
    /// Make a new tunnel again and again when the timeline says so
    Caller(OwnGateway),
    /// Try to get past admission by credential when the timeline says so
    Intruder(OwnGateway),
    /// Be a far gateway that answers with planted content or commands when the timeline says so
    Rogue(OwnGateway),
    /// Fill a gateway's tables, and record the memory that each entry takes
    Weigh {
        /// Of the pending tables. Without it the table of private prefixes is weighed
        #[arg(long)]
        entries: Option<usize>,
        #[command(flatten)]
        recorder: Recorder,
    },
    /// Measure CPU time and pending state on loopback
    Bench,
    /// Measure the time and bytes that ML-KEM-768 adds to a handshake
    BenchHandshake,
}

fn main() -> ExitCode {
    secbed_runtime::main(|| run(Command::parse()))
}

#[tokio::main(flavor = "current_thread")]
async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::SetUpGateway(folders) => gateway::set_up(&folders),
        Command::SetUpProducer {
            folders,
            document,
            sign,
            cache,
            library,
            seed,
        } => {
            document::set_up(&folders, document.try_into()?, sign.as_deref(), &cache)?;
            library::set_up(&folders.state.join("files"), library, seed)
        }
        Command::Gateway(args) => gateway::run(*args).await,
        Command::Producer(args) => producer::run(SyntheticSource(args.folder()?), args).await,
        Command::Consumer(args) => consumer::run(args).await,
        Command::Attacker(args) => router::run(args).await,
        Command::Caller(args) => caller::run(args).await,
        Command::Intruder(args) => intruder::run(args).await,
        Command::Rogue(args) => rogue::run(args).await,
        Command::Weigh { entries, recorder } => memory::record(entries, &recorder.open()?),
        Command::Bench => bench::run(),
        Command::BenchHandshake => handshake_bench::run(),
    }
}
