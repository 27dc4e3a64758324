//! `secbed-dv`: parses the command line, and leaves the rest to the library.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use secbed_dv::Options;
use secbed_ndn::Name;
use secbed_runtime::DaemonArgs;

/// Distance-vector routing for NDN, beside secbed-forwarder or NFD.
#[derive(Parser)]
#[command(name = "secbed-dv", version)]
enum Command {
    /// Make a router's key, and the card with which other routers trust it
    Init {
        /// The network's name and one more component, as in /net/a
        name: Name,
        /// The folder for its private key
        #[arg(long)]
        dir: PathBuf,
        /// Where to write its name and public key. End it in .dv.json
        #[arg(long, value_name = "FILE")]
        card: PathBuf,
    },
    /// Exchange routes with the neighbours, and give them to the forwarder
    Run {
        #[command(flatten)]
        options: Options,
        #[command(flatten)]
        daemon: DaemonArgs,
    },
}

fn main() -> ExitCode {
    secbed_runtime::program(|command| match command {
        Command::Init { name, dir, card } => secbed_dv::init(&name, &dir, &card),
        Command::Run { options, daemon } => secbed_dv::run(options, daemon),
    })
}
