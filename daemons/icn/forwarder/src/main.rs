//! `secbed-forwarder`: parses the command line, and leaves the rest to the library.

use std::process::ExitCode;

use clap::Parser;
use secbed_forwarder::Config;
use secbed_runtime::DaemonArgs;

/// Forwards NDN as NFD does, and CCNx as RFC 8569 says.
#[derive(Parser)]
#[command(version)]
struct Args {
    #[command(flatten)]
    config: Config,
    #[command(flatten)]
    daemon: DaemonArgs,
}

fn main() -> ExitCode {
    secbed_runtime::program(|Args { config, daemon }| secbed_forwarder::run(config, daemon))
}
