//! The commands that every daemon has beside its own.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};
use clap::{FromArgMatches, Parser, Subcommand};
use http_body_util::{BodyExt, Empty};
use hyper::body::Bytes;
use hyper::{Method, Request, header};
use hyper_util::rt::TokioIo;
use tokio::net::UnixStream;

const DEADLINE: Duration = Duration::from_secs(30);
/// The end of each program's main page, in roff.
const MAN_CLOSING: &str = "\
.SH SIGNALS
SIGHUP makes a daemon read its files again, as \\fBreload\\fR does.
SIGTERM and SIGINT stop it cleanly.
.SH \"EXIT STATUS\"
.TP
0
Success, or a clean stop.
.TP
1
A failure, whose cause is on standard error.
.TP
2
The command line is wrong.
.SH \"SEE ALSO\"
The secbed manual, which is the folder \\fIdocs\\fR of the source.
Its page \\fIreference/daemons.md\\fR covers status, health, reloading, logs and metrics,
and each system has its own page in that folder.
";

#[derive(Subcommand)]
enum Shared {
    /// Show a running daemon's health, peers, sessions and last errors
    Status {
        #[command(flatten)]
        running: Running,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Exit with 0 if a running daemon can do its job, and else say why it cannot
    Health(Running),
    /// Make a running daemon read its files again, as SIGHUP does, and say how that went
    Reload(Running),
    /// Print the script that completes this program's arguments in a shell
    Completions {
        /// The shell that the script is for
        shell: clap_complete::Shell,
    },
    /// Write this program's man pages into a folder
    Man {
        /// The folder, which is made if it is missing
        folder: PathBuf,
    },
}

#[derive(clap::Args)]
struct Running {
    /// The socket that the daemon was given with --control
    #[arg(long, env = "SECBED_CONTROL", value_name = "SOCKET")]
    control: PathBuf,
}

/// Runs a deployable program as [`main`](crate::main) does, and adds the commands `status`, `health`,
/// `reload`, `completions` and `man` wherever it has none of that name.
pub fn program<Args: Parser>(body: impl FnOnce(Args) -> anyhow::Result<()>) -> ExitCode {
    let own = Args::command();
    let shared = Shared::augment_subcommands(clap::Command::new("shared"));
    let added = shared
        .get_subcommands()
        .filter(|it| own.find_subcommand(it.get_name()).is_none())
        .map(|it| it.clone().display_order(usize::from(u16::MAX)));
    let whole = own.clone().subcommands(added).subcommand_negates_reqs(true);
    let matches = whole.clone().get_matches();
    crate::main(|| match matches.subcommand_name() {
        Some(name) if own.find_subcommand(name).is_none() => {
            Shared::from_arg_matches(&matches)?.run(whole)
        }
        _ => body(Args::from_arg_matches(&matches)?),
    })
}

impl Shared {
    fn run(self, mut whole: clap::Command) -> anyhow::Result<()> {
        let output = match self {
            Self::Status { running, json } => return print_status(&running.control, json),
            Self::Health(running) => ask(&running.control, Method::GET, "/health")?,
            Self::Reload(running) => {
                ask(&running.control, Method::POST, "/reload")?;
                return Ok(writeln!(std::io::stderr(), "reloaded")?);
            }
            Self::Completions { shell } => {
                let (name, mut script) = (whole.get_name().to_owned(), Vec::new());
                clap_complete::generate(shell, &mut whole, name, &mut script);
                script.into()
            }
            Self::Man { folder } => {
                let mut whole = whole.disable_help_subcommand(true);
                whole.build();
                let version = whole.get_version().unwrap_or(env!("CARGO_PKG_VERSION"));
                let footer = format!("{} {version}", whole.get_name());
                return std::fs::create_dir_all(&folder)
                    .and_then(|()| write_man_pages(&whole, MAN_CLOSING, &footer, &folder))
                    .with_context(|| format!("cannot write to {}", folder.display()));
            }
        };
        Ok(std::io::stdout().write_all(&output)?)
    }
}

/// clap_mangen's own walk would put a subcommand's bare name in its footer.
fn write_man_pages(
    command: &clap::Command,
    closing: &str,
    footer: &str,
    folder: &Path,
) -> std::io::Result<()> {
    let page = clap_mangen::Man::new(command.clone()).source(footer);
    let mut text = Vec::new();
    page.render(&mut text)?;
    text.extend_from_slice(closing.as_bytes());
    std::fs::write(folder.join(page.get_filename()), text)?;
    let mut shown = command.get_subcommands().filter(|it| !it.is_hide_set());
    shown.try_for_each(|it| write_man_pages(it, "", footer, folder))
}

/// The command `status`, for a program that has more to it. Call it outside any async runtime.
pub fn print_status(control: &Path, json: bool) -> anyhow::Result<()> {
    let path = if json { "/status" } else { "/status.txt" };
    Ok(std::io::stdout().write_all(&ask(control, Method::GET, path)?)?)
}

#[tokio::main(flavor = "current_thread")]
async fn ask(socket: &Path, method: Method, path: &str) -> anyhow::Result<Bytes> {
    let stream = UnixStream::connect(socket).await.with_context(|| {
        let socket = socket.display();
        format!("no daemon answers at {socket}; is it running, with --control {socket}?")
    })?;
    let exchange = async {
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(header::HOST, "localhost");
        let reply = sender
            .send_request(request.body(Empty::<Bytes>::new())?)
            .await?;
        let (status, body) = (reply.status(), reply.collect().await?.to_bytes());
        if !status.is_success() {
            bail!("{}", String::from_utf8_lossy(&body).trim_end());
        }
        Ok(body)
    };
    let outcome = tokio::time::timeout(DEADLINE, exchange).await;
    outcome.context("the daemon did not answer in 30 s: it is frozen or overloaded")?
}
