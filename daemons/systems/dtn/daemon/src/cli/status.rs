//! `status`, which finds a node by its folder as well as by its control socket.

use std::io::{IsTerminal, Write, stdout};
use std::path::PathBuf;

use anyhow::{Context, bail};
use secbed_dtn_client::{Client, Reply, Request};
use secbed_runtime::print_status;

#[derive(clap::Args)]
pub struct Args {
    /// The node's state folder. The output is then JSON unless it goes to a terminal
    #[arg(long, env = "SECBED_DTN_DIR", value_name = "FOLDER")]
    dir: Option<PathBuf>,
    /// In place of --dir: the socket that the node was given with --control. Default: SECBED_CONTROL
    #[arg(long, value_name = "SOCKET")]
    control: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn status(Args { dir, control, json }: Args) -> anyhow::Result<()> {
    let Some(dir) = dir.filter(|_| control.is_none()) else {
        let control = control.or_else(|| Some(std::env::var_os("SECBED_CONTROL")?.into()));
        let control = control.context("say which node, with --dir or --control")?;
        return tokio::task::spawn_blocking(move || print_status(&control, json)).await?;
    };
    let mut client = Client::connect(&dir).await?;
    let (Reply::Status(value), text) = client.call(&Request::Status, &[]).await? else {
        bail!("the node answered another question");
    };
    match json || !stdout().is_terminal() {
        true => writeln!(stdout(), "{value:#}")?,
        false => stdout().write_all(&text)?,
    }
    Ok(())
}
