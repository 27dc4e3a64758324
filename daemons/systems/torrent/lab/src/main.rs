//! The command line of `secbed-torrent-lab`, which the roles in `configs/roles/torrent-*.yml` call.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use clap::Parser;
use secbed_runtime::bench::Rehearsal;
use secbed_runtime::{Recorder, quantities};
use secbed_torrent::{create, transfer};
use secbed_torrent_lab::{Coding, attack, bench, bound, content, costs, peer};

/// The torrent peer under a scenario's control, its attackers, and its benchmarks. Not for deployment.
#[derive(Parser)]
#[command(name = "secbed-torrent-lab", version)]
enum Command {
    /// Seed and download when the timeline says so
    Peer(peer::Args),
    /// Stall, lie, replay, come back or take without giving, when the timeline says so
    Attacker(attack::Args),
    /// As `secbed-torrent seed`, but coding may be unsigned
    Seed {
        #[command(flatten)]
        args: transfer::Args,
        #[arg(long, default_value = "secure")]
        coding: Coding,
    },
    /// As `secbed-torrent get`, but coding may be unsigned
    Get {
        #[command(flatten)]
        args: transfer::GetArgs,
        #[arg(long, default_value = "secure")]
        coding: Coding,
    },
    /// Write the file that scenarios share: pseudo-random bytes that follow from their number
    Content {
        #[arg(long)]
        dir: PathBuf,
        /// Without a size, write nothing
        #[arg(long, value_parser = quantities::size)]
        size: Option<u64>,
    },
    /// Fail unless a file has those bytes
    Compare {
        file: PathBuf,
        #[arg(long, value_parser = quantities::size)]
        size: u64,
    },
    /// Make that file's torrent, and a tracker's whitelist of it
    Publish {
        #[arg(long)]
        dir: PathBuf,
        #[arg(long, value_parser = quantities::size)]
        size: u64,
        /// The folder for swarm.torrent and whitelist
        #[arg(long)]
        public: PathBuf,
        #[command(flatten)]
        options: create::Options,
    },
    /// Record the least time in which the uplinks could bring a torrent to every peer
    Bound(bound::Args),
    /// Record the signature's costs for the paper's tables
    Costs {
        #[arg(long, value_parser = quantities::size)]
        block: u64,
        #[command(flatten)]
        recorder: Recorder,
    },
    /// Record the size of a file's torrent, and of the paper's key for it, as shares of the file
    Sizes {
        /// Scratch space
        #[arg(long)]
        dir: PathBuf,
        #[arg(long, value_parser = quantities::size)]
        size: u64,
        #[command(flatten)]
        options: create::Options,
        #[command(flatten)]
        recorder: Recorder,
    },
    /// Compare the cost of coding with the paper's verification
    Bench(Rehearsal),
    /// Compare a plain torrent's goodput and CPU time on loopback with libtorrent's
    BenchPlain(Rehearsal),
}

fn main() -> ExitCode {
    secbed_runtime::main(|| match Command::parse() {
        Command::Peer(args) => peer::run(args),
        Command::Attacker(args) => attack::run(args),
        Command::Seed { args, coding } => transfer::seed(args, coding.defence()),
        Command::Get { args, coding } => transfer::get(args, coding.defence()),
        Command::Content { dir, size } => size.map_or(Ok(()), |size| content::write(&dir, size)),
        Command::Compare { file, size } => {
            ensure!(
                content::matches(&file, size),
                "it is not the scenario's file"
            );
            Ok(())
        }
        Command::Publish {
            dir,
            size,
            public,
            options,
        } => content::publish(&dir, size, &public, options),
        Command::Bound(args) => bound::record(args),
        Command::Costs { block, recorder } => costs::record(block.try_into()?, &recorder.open()?),
        Command::Sizes {
            dir,
            size,
            options,
            recorder,
        } => costs::record_sizes(&dir, size, options, &recorder.open()?),
        Command::Bench(rehearsal) => bench::run(rehearsal),
        Command::BenchPlain(rehearsal) => bench::plain::run(rehearsal),
    })
}
