//! The command line of `secbed-torrent`. The peer itself is this package's library.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use secbed_torrent::{Defence, Signatures, create, transfer};

/// A BitTorrent peer with secure network coding. It trades plain pieces with stock clients.
#[derive(Parser)]
#[command(name = "secbed-torrent", version)]
enum Command {
    /// Make a torrent of a file or a folder, and print its infohash and magnet link
    Create(create::Args),
    /// Print a torrent's magnet link
    Magnet {
        /// The torrent file
        torrent: PathBuf,
    },
    /// Share a torrent's files until stopped
    Seed {
        #[command(flatten)]
        args: transfer::Args,
        /// What to trade with peers that can code
        #[arg(long, default_value = "secure")]
        coding: Coding,
    },
    /// Download a torrent, or resume its download
    Get {
        #[command(flatten)]
        args: transfer::GetArgs,
        /// What to trade with peers that can code
        #[arg(long, default_value = "secure")]
        coding: Coding,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Coding {
    /// Coded chunks, each verified
    Secure,
    /// Plain pieces only, each checked against its hash
    Off,
}

impl Coding {
    fn defence(self) -> Option<Arc<dyn Defence>> {
        match self {
            Self::Secure => Some(Arc::new(Signatures)),
            Self::Off => None,
        }
    }
}

fn main() -> ExitCode {
    secbed_runtime::program(|command| match command {
        Command::Create(args) => create::run(&args),
        Command::Magnet { torrent } => create::print_link(&torrent),
        Command::Seed { args, coding } => transfer::seed(args, coding.defence()),
        Command::Get { args, coding } => transfer::get(args, coding.defence()),
    })
}
