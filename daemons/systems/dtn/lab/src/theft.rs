//! The attack of `dtn-key-theft`: carry off a node's state folder, and read recorded bundles with it.

use std::io::{BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use secbed_dtn::{Folder, MAX_BUNDLE, OnEvent};
use secbed_dtn_agent::Event;
use secbed_dtn_protocol::endpoint::{self, node_of};
use secbed_dtn_protocol::{Bundle, DTN_EPOCH, NodeId};
use secbed_runtime::{Recorder, complain, files, text};

use crate::loot::Loot;
use crate::{leak, sights};

const DEADLINE: Duration = Duration::from_secs(20);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Send every file of a stopped node's state folder, secret keys and all, in the clear
    Surrender {
        #[command(flatten)]
        folder: Folder,
        #[arg(long, value_name = "HOST:PORT")]
        to: String,
    },
    /// Receive a state folder, in place of the last one taken
    Take {
        #[arg(long, value_name = "ADDRESS:PORT")]
        listen: SocketAddr,
        /// Where it goes. It must be new, or hold an earlier theft
        #[arg(long, value_name = "FOLDER")]
        loot: PathBuf,
        #[command(flatten)]
        recorder: Recorder,
    },
    /// Try a copy of a state folder on the bundles that `run --record` kept, and remove those
    Read(Reading),
    /// Do so with each of the copies that the action `leak` made
    ReadEach(Reading),
}

#[derive(clap::Args)]
pub struct Reading {
    /// The copy
    #[arg(long, value_name = "FOLDER")]
    loot: PathBuf,
    #[arg(long, value_name = "FOLDER")]
    recorded: PathBuf,
    /// Only bundles to this service
    #[arg(long)]
    service: String,
    /// The sources' public keys
    #[arg(long, value_name = "PATH")]
    trust: Vec<PathBuf>,
    #[command(flatten)]
    recorder: Recorder,
}

pub fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Surrender { folder, to } => {
            let mut stream =
                keep_trying(|| TcpStream::connect(&to)).context("the thief does not answer")?;
            send_folder(&mut stream, &folder.dir, Path::new(""))?;
            stream.shutdown(std::net::Shutdown::Write)?;
            stream.set_read_timeout(Some(DEADLINE))?;
            stream
                .read_exact(&mut [0])
                .context("the copy was not taken")
        }
        Command::Take {
            listen,
            loot,
            recorder,
        } => take(listen, &loot, &recorder),
        Command::Read(reading) => read(&reading),
        Command::ReadEach(reading) => read_each(&reading),
    }
}

/// Copies arriving bundles into `folder`, until they have taken `room` bytes.
pub fn record(folder: PathBuf, mut room: u64) -> anyhow::Result<OnEvent> {
    std::fs::create_dir_all(&folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(Box::new(move |event| {
        let Event::Seen(bundle) = event else {
            return;
        };
        sights::recorded(bundle);
        room = room.saturating_sub(bundle.bytes().len() as u64);
        let path = folder.join(format!("{}.bundle", hex::encode(bundle.copy_id())));
        if room > 0
            && let Err(error) = files::write_private(&path, bundle.bytes())
        {
            complain("record", format_args!("{error:#}"));
        }
    }))
}

pub fn keep_trying<T, E>(mut attempt: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(_) if start.elapsed() < DEADLINE => std::thread::sleep(Duration::from_millis(20)),
            outcome => return outcome,
        }
    }
}

/// Each file is its path and its contents, each after its length.
fn send_folder(stream: &mut TcpStream, root: &Path, inner: &Path) -> anyhow::Result<()> {
    for entry in root.join(inner).read_dir()? {
        let entry = entry?;
        let (path, kind) = (inner.join(entry.file_name()), entry.file_type()?);
        if kind.is_dir() {
            send_folder(stream, root, &path)?;
        } else if kind.is_file() {
            for part in [
                path.as_os_str().as_encoded_bytes(),
                &std::fs::read(entry.path())?,
            ] {
                stream.write_all(&[&(part.len() as u64).to_be_bytes(), part].concat())?;
            }
        }
    }
    Ok(())
}

fn take(listen: SocketAddr, loot: &Path, recorder: &Recorder) -> anyhow::Result<()> {
    let marker = loot.join("stolen");
    if loot.exists() {
        ensure!(
            marker.exists(),
            "{} exists, and is not from an earlier theft",
            loot.display()
        );
        std::fs::remove_dir_all(loot)?;
    }
    std::fs::create_dir_all(loot).and_then(|()| std::fs::write(marker, ""))?;
    let listener =
        TcpListener::bind(listen).with_context(|| format!("cannot listen on {listen}"))?;
    listener.set_nonblocking(true)?;
    let (mut stream, _) = keep_trying(|| listener.accept()).context("no victim called")?;
    stream.set_read_timeout(Some(DEADLINE))?;
    let all = text::drain(BufReader::new(&stream), MAX_BUNDLE)?;
    let mut rest = all.as_slice();
    let mut part = || {
        let length = u64::from_be_bytes(rest.split_off(..8)?.try_into().ok()?);
        rest.split_off(..usize::try_from(length).ok()?)
    };
    while let Some((path, contents)) = part().and_then(|path| Some((path, part()?))) {
        let path = Path::new(str::from_utf8(path)?);
        ensure!(
            path.components()
                .all(|step| matches!(step, Component::Normal(_))),
            "a path leaves the folder"
        );
        std::fs::create_dir_all(loot.join(path.parent().unwrap_or(path)))?;
        std::fs::write(loot.join(path), contents)?;
    }
    recorder.open()?.record("stolen", all.len() as f64);
    Ok(stream.write_all(&[1])?)
}

fn read(reading: &Reading) -> anyhow::Result<()> {
    let samples = reading.recorder.open()?;
    let mut loot = Loot::open(&reading.loot, &reading.trust)?;
    for (path, bundle) in recording(reading, loot.victim())? {
        let is_open = loot.has_interval_of(&bundle)?;
        is_open.inspect(|is_open| samples.record_flag("open", *is_open));
        let read = loot.read(&bundle)?;
        match (&read, is_open) {
            (Some((payload, how)), _) => sights::read(&bundle, payload, how),
            (None, Some(true)) => sights::sealed(
                &bundle,
                "The stolen key is punctured for this bundle, so no piece of it opens the copy",
            ),
            (None, Some(false)) => {
                sights::sealed(&bundle, "The stolen key has erased this bundle's interval")
            }
            (None, None) => sights::sealed(&bundle, "The stolen key does not open its copy"),
        }
        let length = read.map(|(payload, _)| payload.len());
        samples.record_flag("read", length.is_some());
        let verdict = length.map_or("unreadable".into(), |length| format!("{length} bytes read"));
        println!("{}: {verdict}", hex::encode(bundle.message_id()));
        std::fs::remove_file(path)?;
    }
    Ok(())
}

/// Samples bear the time of their theft.
fn read_each(reading: &Reading) -> anyhow::Result<()> {
    let (samples, copies) = (reading.recorder.open()?, leak::copies(&reading.loot)?);
    let mut bundles = None;
    for (moment, folder) in copies {
        let mut loot = Loot::open(&folder, &reading.trust)?;
        if bundles.is_none() {
            bundles = Some(recording(reading, loot.victim())?);
        }
        let record = |series, value: bool| {
            samples.record_at((moment + DTN_EPOCH) as f64 / 1e3, series, value.into());
        };
        for (_, bundle) in bundles.iter().flatten() {
            let is_read = loot.read(bundle)?.is_some();
            let is_earlier = bundle.header().created <= moment;
            record("read", is_read);
            record(if is_earlier { "earlier" } else { "later" }, is_read);
            record("collected", is_read && loot.has_collected(bundle));
        }
    }
    for (path, _) in bundles.into_iter().flatten() {
        std::fs::remove_file(path)?;
    }
    Ok(())
}

/// The recorded bundles to the victim's service, with their files.
fn recording(reading: &Reading, victim: &NodeId) -> anyhow::Result<Vec<(PathBuf, Bundle)>> {
    let (target, mut found) = (endpoint::service(victim, &reading.service)?, Vec::new());
    for entry in reading.recorded.read_dir()? {
        let path = entry?.path();
        // Another reader may have removed it.
        let bundle = std::fs::read(&path).ok().map(Bundle::parse);
        let Some(Ok(bundle)) = bundle else { continue };
        let destination = &bundle.header().destination;
        if *destination == target {
            found.push((path, bundle));
        } else if node_of(destination).as_ref() != Some(victim) {
            // No key that is stolen here opens what goes to another node, so it would only pile up.
            std::fs::remove_file(path)?;
        }
    }
    Ok(found)
}
