//! `bench-plain`: one seed and one downloader on loopback, ours and then libtorrent's.
//!
//! A transfer ends when the file is on the disk. Neither seed's first check of its file counts.
//! Our downloader is timed from its start, and libtorrent's only from its first byte.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use nix::time::ClockId;
use nix::unistd::Pid;
use secbed_runtime::bench::{Rehearsal, Target, report_beside, report_without};
use secbed_torrent_protocol::metainfo::{self, Info, Kind};
use sha1::{Digest, Sha1};

use crate::content;

const PEER: &str = "secbed-libtorrent-bench";
const GOODPUT: &str = "Goodput of a plain torrent on loopback, over libtorrent's";
const CPU: &str = "CPU time of its seed and downloader, over libtorrent's";
const SIZE: u64 = 1_000_000_000;
const TINY_SIZE: u64 = 1_000_000;
/// What libtorrent chooses for a file of [`SIZE`].
const PIECE: usize = 512 << 10;
const TORRENT: &str = "plain.torrent";
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Client {
    Secbed,
    Libtorrent,
}

#[derive(Default)]
struct Cost {
    elapsed: Duration,
    cpu: Duration,
}

/// Prints the ratios of `secbed bench torrent`, and logs the figures behind them.
pub fn run(rehearsal: Rehearsal) -> anyhow::Result<()> {
    let probe = Command::new(PEER).arg("--help").output();
    if !probe.is_ok_and(|output| output.status.success()) {
        report_without(PEER, GOODPUT);
        report_without(PEER, CPU);
        return Ok(());
    }
    let size = if rehearsal.tiny { TINY_SIZE } else { SIZE };
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    publish(folder.path(), size)?;

    let mut ours = Cost::default();
    let mut transfers = Vec::new();
    rehearsal.subject(|| transfers.push(transfer(Client::Secbed, folder.path(), size)));
    for cost in transfers {
        let cost = cost?;
        ours.elapsed += cost.elapsed;
        ours.cpu += cost.cpu;
    }
    let theirs = transfer(Client::Libtorrent, folder.path(), size)?;
    for (client, cost) in [(Client::Secbed, &ours), (Client::Libtorrent, &theirs)] {
        let (seconds, cpu_seconds) = (cost.elapsed.as_secs_f64(), cost.cpu.as_secs_f64());
        tracing::info!(?client, seconds, cpu_seconds, "transferred");
    }
    let goodput = theirs.elapsed.div_duration_f64(ours.elapsed);
    report_beside(PEER, GOODPUT, goodput, Target::AtLeast(1.0));
    let cpu = ours.cpu.div_duration_f64(theirs.cpu);
    report_beside(PEER, CPU, cpu, Target::AtMost(1.0));
    Ok(())
}

/// Writes the file and a torrent without a coding key.
fn publish(folder: &Path, size: u64) -> anyhow::Result<()> {
    content::write(folder, size)?;
    let mut file = File::open(folder.join(content::NAME))?;
    // Or it would be written back during the first transfer.
    file.sync_data()?;
    let (mut hashes, mut buffer) = (Vec::new(), vec![0; PIECE]);
    for start in (0..size).step_by(PIECE) {
        let piece = &mut buffer[..(size - start).min(PIECE as u64) as usize];
        file.read_exact(piece)?;
        hashes.push(Sha1::digest(piece).into());
    }
    let info = Info {
        files: vec![metainfo::File {
            path: vec![content::NAME.into()],
            length: size,
            kind: Kind::Regular,
        }],
        piece_length: PIECE,
        hashes,
        key: None,
        is_private: false,
    };
    Ok(std::fs::write(folder.join(TORRENT), info.to_torrent(&[]))?)
}

fn transfer(client: Client, folder: &Path, size: u64) -> anyhow::Result<Cost> {
    let (torrent, copy) = (folder.join(TORRENT), tempfile::tempdir_in(folder)?);
    let command = |ours: &[&str], dir: &Path| {
        let mut command = Command::new(PEER);
        if client == Client::Secbed {
            command = Command::new(std::env::current_exe()?);
            command.args(ours);
        }
        command.args([torrent.as_os_str(), OsStr::new("--dir"), dir.as_os_str()]);
        anyhow::Ok(command)
    };
    let seed = Process::start(&mut command(&["seed", "--listen=127.0.0.1:0"], folder)?)?;
    let address = seed.wait_for("listening on ")?;

    let mut before = (Instant::now(), seed.cpu()?);
    let mut get = command(&["get", "--stay"], copy.path())?;
    let downloader = Process::start(get.args(["--peer", address.trim()]))?;
    let cpu = || anyhow::Ok(seed.cpu()? + downloader.cpu()?);
    if client == Client::Libtorrent {
        downloader.wait_for("receiving")?;
        before = (Instant::now(), cpu()?);
    }
    downloader.wait_for("complete")?;
    let cost = Cost {
        elapsed: before.0.elapsed(),
        cpu: cpu()? - before.1,
    };
    drop((seed, downloader));
    ensure!(
        content::matches(&copy.path().join(content::NAME), size),
        "{client:?} did not deliver the file"
    );
    Ok(cost)
}

/// A peer, which is ended when this is dropped.
struct Process {
    child: Child,
    log: Receiver<String>,
}

impl Process {
    fn start(command: &mut Command) -> anyhow::Result<Self> {
        command.stdin(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("cannot start a peer")?;
        let lines = BufReader::new(child.stderr.take().context("it has no log")?).lines();
        let (sender, log) = channel();
        std::thread::spawn(move || {
            (lines.map_while(Result::ok)).try_for_each(|line| sender.send(line))
        });
        Ok(Self { child, log })
    }

    /// Gives the rest of the next line of its log that has `words`.
    fn wait_for(&self, words: &str) -> anyhow::Result<String> {
        let (deadline, mut last) = (Instant::now() + PATIENCE, String::new());
        while let Ok(line) = self.log.recv_timeout(deadline - Instant::now()) {
            match line.split_once(words) {
                Some((_, rest)) => return Ok(rest.into()),
                None => last = line,
            }
        }
        bail!("a peer never said '{}'; it last said: {last}", words.trim())
    }

    /// The CPU time of all its threads so far.
    fn cpu(&self) -> nix::Result<Duration> {
        let clock = ClockId::pid_cpu_clock_id(Pid::from_raw(self.child.id().cast_signed()))?;
        clock.now().map(Duration::from)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
