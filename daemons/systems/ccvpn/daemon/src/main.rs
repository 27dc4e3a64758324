//! `secbed-ccvpn`: the gateway, and a file server and a client to use it with.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use secbed_ccvpn::files::{get, producer};
use secbed_ccvpn::{Settings, engine, keys};
use secbed_ccvpn_crypto::KeyPair;
use secbed_runtime::DaemonArgs;

/// Private namespace tunnels over CCNx and NDN.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Write a new private key to a file, and print its public key
    Keygen {
        /// Where to write the key
        file: PathBuf,
        /// Write a key for two gateways to share instead
        #[arg(long)]
        shared: bool,
    },
    /// Print the public key of a private key's file
    Pubkey {
        /// A file from `keygen`
        file: PathBuf,
    },
    /// Check a configuration file and the keys that it names
    Check {
        /// The gateway's configuration file, in TOML
        config: PathBuf,
    },
    /// Run a gateway
    Run {
        /// The gateway's configuration file, in TOML. A reload reads it again
        config: PathBuf,
        #[command(flatten)]
        daemon: DaemonArgs,
    },
    /// Publish a folder's files
    Serve(producer::Args),
    /// Fetch a file
    Get(get::Args),
}

fn main() -> ExitCode {
    secbed_runtime::program(run)
}

#[tokio::main(flavor = "current_thread")]
async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Keygen { file, shared: true } => keys::create_shared(&file)?,
        Command::Keygen { file, .. } => println!("{}", keys::create_private(&file)?),
        Command::Pubkey { file } => println!("{}", keys::read_secret::<KeyPair>(&file)?.public()),
        Command::Check { config } => {
            Settings::load(&config)?.look_up_peers();
            eprintln!("{} is valid", config.display());
        }
        Command::Run { config, daemon } => {
            engine::run(move || Settings::load(&config), daemon).await?
        }
        Command::Serve(args) => producer::run(args.folder()?, args).await?,
        Command::Get(args) => get::run(&args)?,
    }
    Ok(())
}
