//! The commands of `secbed-dtn`.

mod held;
mod init;
mod messages;
mod ping;
mod sizing;
mod status;

use std::path::{Path, PathBuf};

pub use ping::Ping;
use secbed_dtn_agent::keys::KeyFile;
use secbed_dtn_client::{Client, Reply, Request};
use secbed_runtime::{Daemon, DaemonArgs, text};

use crate::node::MAX_PLAN_LEN;
use crate::{Folder, Node, Options};

/// A DTN node whose keys forget each bundle once it is delivered.
#[derive(clap::Parser)]
#[command(name = "secbed-dtn", version)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a node's keys and state folder
    Init(init::Args),
    /// Run the node
    Run {
        #[command(flatten)]
        options: Box<Options>,
        #[command(flatten)]
        daemon: DaemonArgs,
    },
    /// Send a file, or standard input
    Send(messages::SendArgs),
    /// Collect messages
    Recv(messages::RecvArgs),
    /// Measure the round-trip time to a node
    Ping(ping::Args),
    /// Show a running node's health, store, key, neighbours and last errors
    Status(status::Args),
    /// Print the held bundles, as a line of JSON each
    List(held::Args),
    /// Give up held bundles for good
    Drop(held::Args),
    /// Print the node's public key file
    PublicKey(Folder),
    /// Give the node another's public key file, in place of any that it has for that node
    Trust {
        #[command(flatten)]
        folder: Folder,
        /// What the other node's `public-key` printed
        file: PathBuf,
    },
    /// Route by a contact plan in ION's syntax, whose +0 is now, until the node stops
    Plan {
        #[command(flatten)]
        folder: Folder,
        /// The contact plan
        file: PathBuf,
    },
    /// Make the key forget, for good, how to decrypt anything from a node
    PunctureSender {
        #[command(flatten)]
        folder: Folder,
        /// The sender's node ID
        node: String,
    },
    /// Make the key forget, for good, how to decrypt anything on a subject, and wipe that subject's
    /// uncollected messages
    PunctureSubject(messages::PunctureArgs),
    /// Say that the clock is right. Keys and bundles that are then old are erased
    ConfirmClock(Folder),
    /// Work out n, N and the buckets from a network's delays and traffic
    Size(sizing::Args),
}

/// Carries out a command.
#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> anyhow::Result<()> {
    match args.command {
        Command::Init(args) => init::init(args),
        Command::Run { options, daemon } => {
            let mut daemon = Daemon::new(daemon)?;
            let opening = Node::open(*options, daemon.samples(), None);
            let node = daemon.prepare(opening).await?;
            node.bind().await?.run(daemon).await
        }
        Command::Send(args) => messages::send(args).await,
        Command::Recv(args) => messages::recv(args).await,
        Command::Ping(args) => ping::ping(args).await,
        Command::Status(args) => status::status(args).await,
        Command::List(args) => held::list(args).await,
        Command::Drop(args) => held::drop(args).await,
        Command::PublicKey(folder) => ask(&folder.dir, Request::PublicKey, &[]).await,
        Command::Trust { folder, file } => {
            let file = text::read_at_most(&file, KeyFile::MAX_LEN)?;
            ask(&folder.dir, Request::Trust, &file).await
        }
        Command::PunctureSender { folder, node } => {
            ask(&folder.dir, Request::PunctureSender(node), &[]).await
        }
        Command::PunctureSubject(args) => messages::puncture_subject(args).await,
        Command::Plan { folder, file } => {
            let file = text::read_at_most(&file, MAX_PLAN_LEN)?;
            ask(&folder.dir, Request::Plan, &file).await
        }
        Command::ConfirmClock(folder) => ask(&folder.dir, Request::ConfirmClock, &[]).await,
        Command::Size(args) => sizing::size(&args),
    }
}

async fn ask(state: &Path, request: Request, payload: &[u8]) -> anyhow::Result<()> {
    let mut client = Client::connect(state).await?;
    if let (Reply::PublicKey(file), _) = client.call(&request, payload).await? {
        print!("{file}");
    }
    Ok(())
}
