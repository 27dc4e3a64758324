//! `secbed-moderation-lab`: what only a scenario or a benchmark runs.
//!
//! It starts the daemons of `secbed-moderation` with a timeline's actions added. Read
//! [`forger::Forger`] first, which attacks from outside, then the insiders [`rogue_delegate`] and
//! [`revoked_member`], and [`undefended::Undefended`], which the daemons are given in a control.

mod actions;
mod attacks;
mod bench;
mod bench_verification;
mod forger;
mod revoked_member;
mod rogue_delegate;
mod sights;
mod undefended;

use std::process::ExitCode;

use clap::{ArgAction, Parser, Subcommand};
use secbed_moderation::cli::{AuthorityServe, Common, Serve};
use secbed_moderation_protocol::{Defences, Defended};
use secbed_runtime::DaemonArgs;
use secbed_runtime::bench::Rehearsal;

use crate::revoked_member::RevokedMember;
use crate::undefended::Undefended;

/// Moderation's daemons under a scenario's control, their attacker, and benchmarks. Not for deployment.
#[derive(Parser)]
#[command(name = "secbed-moderation-lab", version)]
struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Options of every command")]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Run `secbed-moderation serve`, with the actions of the roles ndn-peer and ndn-insider
    #[command(name = "serve")]
    Peer {
        #[command(flatten)]
        serve: Serve,
        #[command(flatten)]
        control: Control,
    },
    /// Act as a key generator or certificate authority
    #[command(subcommand)]
    Authority(AuthorityCommand),
    /// Run the attacker of the role ndn-forger
    Forger(DaemonArgs),
    /// Print ratios of CPU time as JSON lines
    Bench,
    /// Print the cost of verifying a new signer, beside blst
    BenchVerification(Rehearsal),
}

#[derive(Subcommand)]
enum AuthorityCommand {
    /// Run `secbed-moderation authority serve`, with the actions of the role ndn-key-generator
    Serve {
        #[command(flatten)]
        serve: AuthorityServe,
        #[command(flatten)]
        control: Control,
    },
}

#[derive(clap::Args)]
struct Control {
    /// `false` lets the attacks succeed, as the control of an experiment
    #[arg(long, default_value = "true", action = ArgAction::Set)]
    defences: bool,
}

impl Control {
    fn defences(&self) -> &'static dyn Defences {
        if self.defences {
            return &Defended;
        }
        tracing::warn!("the defences are off: keys can be stolen and signatures forged");
        &Undefended
    }
}

fn main() -> ExitCode {
    secbed_runtime::main(|| run(Args::parse()))
}

#[tokio::main(flavor = "current_thread")]
async fn run(Args { command, common }: Args) -> anyhow::Result<()> {
    match command {
        Command::Peer { serve, control } => {
            let extend = |daemon, peer: &_| {
                let daemon = rogue_delegate::register(actions::of_peer(daemon, peer), peer);
                RevokedMember::register(daemon, peer)
            };
            serve.run(&common, control.defences(), extend).await
        }
        Command::Authority(AuthorityCommand::Serve { serve, control }) => {
            (serve.run(&common, control.defences(), actions::of_key_generator)).await
        }
        Command::Forger(daemon) => forger::run(&common, daemon).await,
        Command::Bench => bench::run(),
        Command::BenchVerification(rehearsal) => bench_verification::run(rehearsal),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    /// The options come from two crates, and clap finds a clash only when a command is used.
    #[test]
    fn no_two_options_clash() {
        super::Args::command().debug_assert();
    }
}
