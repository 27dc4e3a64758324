//! A daemon under measurement, in a folder of its own.

use std::ffi::OsStr;
use std::fs::File;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::Context;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

/// A slowed daemon runs for the first, and is then stopped for the second.
const DUTY: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(100));

/// It is killed when this is dropped.
pub struct Process {
    child: Child,
    folder: TempDir,
}

impl Process {
    pub fn start(
        program: impl AsRef<OsStr>,
        arguments: &[String],
        folder: TempDir,
    ) -> anyhow::Result<Self> {
        // What an earlier run left unwritten would burden this one's syncs.
        nix::unistd::syncfs(File::open(folder.path())?)?;
        let child = (Command::new(&program)
            .args(arguments)
            .current_dir(folder.path()))
        .env("RUST_LOG", "error")
        .stdout(Stdio::null())
        .stderr(File::create(folder.path().join("log"))?)
        .spawn()
        .with_context(|| format!("cannot start {}", program.as_ref().display()))?;
        Ok(Self { child, folder })
    }

    /// The result of `work`, and the seconds that it took.
    pub fn time<T>(
        &self,
        is_slowed: bool,
        work: impl FnOnce() -> anyhow::Result<T>,
    ) -> anyhow::Result<(T, f64)> {
        let (pid, (done, ended)) = (Pid::from_raw(self.child.id().try_into()?), channel::<()>());
        std::thread::scope(|scope| {
            if is_slowed {
                kill(pid, Signal::SIGSTOP)?;
                scope.spawn(move || {
                    while ended.recv_timeout(DUTY.1) == Err(RecvTimeoutError::Timeout) {
                        let _ = kill(pid, Signal::SIGCONT);
                        std::thread::sleep(DUTY.0);
                        let _ = kill(pid, Signal::SIGSTOP);
                    }
                });
            }
            let start = Instant::now();
            let (outcome, seconds) = (work(), start.elapsed().as_secs_f64());
            drop(done);
            let log =
                || std::fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
            Ok((
                outcome.with_context(|| format!("the daemon's log is {:?}", log()))?,
                seconds,
            ))
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The deployable daemon, which lies beside this program.
pub fn own_daemon() -> anyhow::Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("secbed-dtn"))
}

pub fn free_address() -> anyhow::Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}
