//! The first process of a node. It shapes the node's links, supervises the role's programs and
//! answers the conductor. `api.rs` lists the calls in the order in which the conductor makes them.

mod api;
mod calibration;
mod capture;
mod folders;
mod isolate;
mod links;
mod metrics;
mod netlink;
mod programs;
mod readings;
mod samples;
mod token;

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;

use crate::token::Token;

/// Runs one node of a secbed scenario. An engine starts it; it changes the network around it.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// Where to answer the conductor
    #[arg(long, value_name = "ADDRESS:PORT", required_unless_present = "isolate")]
    listen: Option<SocketAddr>,
    /// The file in which the conductor leaves the SHA-256 of the run's token
    #[arg(long, value_name = "FILE", required_unless_present = "isolate")]
    token_file: Option<PathBuf>,
    /// Enter new namespaces with these settings, and answer on the socket that is standard input
    #[arg(long, value_name = "JSON", conflicts_with_all = ["listen", "token_file"])]
    isolate: Option<String>,
}

fn main() -> ExitCode {
    secbed_runtime::main(|| {
        let args = Args::parse();
        let Some((listen, token_file)) = args.listen.zip(args.token_file) else {
            let settings = serde_json::from_str(&args.isolate.unwrap_or_default())?;
            return serve(
                isolate::enter(&settings)?,
                Token::Fixed(settings.token_digest),
            );
        };
        // Swarm passes no devices. Where this fails, a link that needs the device says so.
        let _ = isolate::make_tun(isolate::TUN_DEVICE.as_ref());
        let listener =
            TcpListener::bind(listen).with_context(|| format!("cannot listen on {listen}"))?;
        serve(listener, Token::File(token_file))
    })
}

#[tokio::main(flavor = "current_thread")]
async fn serve(listener: TcpListener, token: Token) -> anyhow::Result<()> {
    let node = api::Node::new(token)?;
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    tokio::select! {
        outcome = axum::serve(listener, api::router(node.clone())).into_future() => Ok(outcome?),
        outcome = secbed_runtime::shutdown_signal() => Ok(outcome?),
        () = node.orphaned() => anyhow::bail!("a new conductor has begun, which needs a new node"),
    }
}

/// The program of this name beside our own, as in the layer added to a user's image, or else on `PATH`.
fn companion(name: &str) -> PathBuf {
    let beside = std::env::current_exe().map(|own| own.with_file_name(name));
    beside
        .ok()
        .filter(|path| path.exists())
        .unwrap_or_else(|| name.into())
}
