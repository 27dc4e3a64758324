//! `send` and `recv`, in the manner of IBR-DTN's dtnsend and dtnrecv, and `puncture-subject`.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use secbed_dtn_agent::DEFAULT_LIFETIME;
use secbed_dtn_agent::keys::Subject;
use secbed_dtn_client::{Client, Lifetime, Priority, Reply, Request, Sending};
use secbed_runtime::files::write_private;
use secbed_runtime::{quantities, text};

use crate::Folder;
use crate::options::choice;

const PRIORITIES: &[(&str, Priority)] = &[
    ("bulk", Priority::Bulk),
    ("normal", Priority::Normal),
    ("expedited", Priority::Expedited),
];

#[derive(clap::Args)]
pub struct SendArgs {
    #[command(flatten)]
    folder: Folder,
    /// The destination, such as dtn://bob/inbox or ipn:2.7
    to: String,
    /// The file to send. Default: standard input
    file: Option<PathBuf>,
    /// The service that it comes from
    #[arg(long, value_name = "SERVICE", default_value = "1")]
    from: String,
    /// How long the bundle may travel, and then wait to be collected. Default: 7d, with the journey
    /// cut to the time for which the destination keeps its key
    #[arg(long, value_name = "TIME", value_parser = quantities::duration)]
    lifetime: Option<Duration>,
    /// Neither encrypt nor sign it
    #[arg(long)]
    plain: bool,
    /// Tag it with a subject, by which the destination can forget all such mail at once. The
    /// destination's key needs `init --tags 3`
    #[arg(long, value_name = "TEXT", conflicts_with = "plain")]
    subject: Option<Subject>,
    /// How urgent it is
    #[arg(long, value_parser = choice(PRIORITIES), default_value = "normal")]
    priority: Priority,
}

#[derive(clap::Args)]
pub struct RecvArgs {
    #[command(flatten)]
    folder: Folder,
    /// The service on this node, such as `inbox` or `7`
    service: String,
    /// Write each message to this folder, named by its ID. Default: standard output
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// How many messages to wait for
    #[arg(long, default_value = "1")]
    count: u64,
    /// Fail when no message comes for this long
    #[arg(long, value_name = "TIME", value_parser = quantities::duration)]
    timeout: Option<Duration>,
}

#[derive(clap::Args)]
pub struct PunctureArgs {
    #[command(flatten)]
    folder: Folder,
    /// The subject, exactly as its senders write it
    subject: Subject,
}

pub async fn send(args: SendArgs) -> anyhow::Result<()> {
    let mut client = Client::connect(&args.folder.dir).await?;
    let (Reply::Number(limit), _) = client.call(&Request::Limit, &[]).await? else {
        anyhow::bail!("the node answered another question");
    };
    let payload = match &args.file {
        Some(file) => text::read_at_most(file, limit),
        None => text::drain(std::io::stdin(), limit).context("cannot read standard input"),
    };
    let payload = payload.map_err(|error| match error.is::<std::io::Error>() {
        true => error,
        false => anyhow::anyhow!("{error:#}; split it, or raise --bundle-limit on each node"),
    })?;
    let sending = Sending {
        from: args.from,
        to: args.to,
        lifetime: (args.lifetime).map_or(Lifetime::AtMost(DEFAULT_LIFETIME), Lifetime::Exactly),
        plain: args.plain,
        due: None,
        priority: args.priority,
        subject: args.subject.map(|it| it.as_str().into()),
    };
    if let (Reply::Sent(id), _) = client.call(&Request::Send(sending), &payload).await? {
        println!("{id}");
    }
    Ok(())
}

/// A message is wiped from the node only after it has been written out.
pub async fn recv(args: RecvArgs) -> anyhow::Result<()> {
    let mut client = Client::connect(&args.folder.dir).await?;
    if let Some(folder) = &args.out {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
    }
    for received in 0..args.count {
        let wait = tokio::time::timeout(
            args.timeout.unwrap_or(Duration::MAX),
            client.receive(&args.service),
        );
        let late = || format!("only {received} of {} messages came in time", args.count);
        let (envelope, payload) = wait.await.ok().with_context(late)??;
        match &args.out {
            Some(folder) => write_private(&folder.join(&envelope.id), &payload)?,
            None => {
                let mut out = std::io::stdout();
                out.write_all(&payload)
                    .and_then(|()| out.flush())
                    .context("cannot write the message")?;
            }
        }
        client.collect().await?;
        let warning = if envelope.protected {
            ""
        } else {
            ", not authenticated"
        };
        let subject = envelope.subject.map(|it| format!(", subject {it:?}"));
        eprintln!(
            "{} bytes from {:?}{}{warning}",
            payload.len(),
            envelope.source,
            subject.unwrap_or_default()
        );
    }
    Ok(())
}

pub async fn puncture_subject(args: PunctureArgs) -> anyhow::Result<()> {
    let mut client = Client::connect(&args.folder.dir).await?;
    let request = Request::PunctureSubject(args.subject.as_str().into());
    if let (Reply::Number(wiped), _) = client.call(&request, &[]).await? {
        println!("punctured; uncollected messages wiped: {wiped}");
    }
    Ok(())
}
