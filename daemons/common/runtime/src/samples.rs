//! Raw observations, written as JSON lines to the file that the node reads.

use std::borrow::Cow;
use std::convert::Infallible;
use std::fs::{File, OpenOptions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use crate::lock;

/// Writes up to POSIX's `PIPE_BUF` are atomic, so programs that share a pipe never mix lines.
const ATOMIC_WRITE: usize = nix::libc::PIPE_BUF;
const FLUSH_DELAY: Duration = Duration::from_millis(100);
/// Characters. However they are escaped, the line stays within one atomic write.
const MAX_QUOTE_LEN: usize = 300;

/// One observation, in seconds, bytes, bit/s, a count or a ratio from 0 to 1.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Sample {
    /// Seconds since the Unix epoch.
    #[serde(default = "unix_time")]
    pub at: f64,
    /// The action that it belongs to. Without one it belongs to the node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// The name under which the role file's measures find it.
    pub series: Cow<'static, str>,
    /// What was observed.
    pub value: f64,
    /// Words for the console to show, such as a message that was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// A packet, a message or a strip for the console: see [`inspect`](crate::inspect).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Box<serde_json::Value>>,
}

/// Records samples for the node or for one action. Clones share one buffer.
///
/// The default discards everything, as a daemon outside the testbed does.
#[derive(Clone, Default)]
pub struct Samples {
    sink: Option<Arc<Mutex<Sink>>>,
    action: Option<String>,
}

impl Samples {
    /// Appends to `path`, which may be a named pipe.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = OpenOptions::new().append(true).create(true).open(path)?;
        let sink = Sink {
            file,
            pending: Vec::with_capacity(ATOMIC_WRITE),
            filling: Arc::default(),
        };
        Ok(Self {
            sink: Some(Arc::new(Mutex::new(sink))),
            action: None,
        })
    }

    /// A recorder whose samples belong to the action with this id.
    pub fn for_action(&self, id: &str) -> Self {
        Self {
            sink: self.sink.clone(),
            action: Some(id.to_owned()),
        }
    }

    /// The id of the action that its samples belong to, which is empty for the node's own.
    pub fn action(&self) -> &str {
        self.action.as_deref().unwrap_or_default()
    }

    /// Records `value` in `series`, now. It costs about a microsecond.
    pub fn record(&self, series: &'static str, value: f64) {
        self.record_at(unix_time(), series, value);
    }

    /// Records an outcome as 1 or 0, so that a count of none still has samples behind it.
    pub fn record_flag(&self, series: &'static str, happened: bool) {
        self.record(series, f64::from(u8::from(happened)));
    }

    /// Records `value` in `series` at a time given by [`unix_time`].
    pub fn record_at(&self, at: f64, series: &'static str, value: f64) {
        self.write(at, series, value, None, None);
    }

    /// Gives the console the start of `text` to show in the reply of a button.
    pub fn quote(&self, text: &[u8]) {
        let text = String::from_utf8_lossy(text);
        let start = text.chars().take(MAX_QUOTE_LEN).collect();
        self.write(unix_time(), "quote", 1.0, Some(start), None);
    }

    pub(crate) fn detail(&self, series: &'static str, detail: serde_json::Value) {
        self.write(unix_time(), series, 1.0, None, Some(Box::new(detail)));
    }

    /// Records which item was acknowledged or delivered, for a soak's ledger.
    ///
    /// It is written out at once, since a kill must not take it along.
    pub fn record_item(&self, identity: impl Hash) {
        let mut hasher = DefaultHasher::new();
        identity.hash(&mut hasher);
        // As many bits as a JSON number holds exactly.
        self.record("item", (hasher.finish() >> 12) as f64);
        self.flush();
    }

    fn write(
        &self,
        at: f64,
        series: &'static str,
        value: f64,
        text: Option<String>,
        detail: Option<Box<serde_json::Value>>,
    ) {
        let Some(sink) = &self.sink else { return };
        let sample = Sample {
            at,
            action: self.action.clone(),
            series: series.into(),
            value,
            text,
            detail,
        };
        if let Ok(line) = serde_json::to_vec(&sample) {
            lock(sink).push(&line);
        }
    }

    /// Writes out what is buffered. [`Daemon`](crate::Daemon) does so within 0.1 s.
    pub fn flush(&self) {
        if let Some(sink) = &self.sink {
            lock(sink).flush();
        }
    }

    /// Flushes soon after each first sample. An idle daemon never wakes, since thousands share a core.
    pub(crate) async fn keep_flushed(&self) -> Infallible {
        let filling = self.sink.as_ref().map(|sink| lock(sink).filling.clone());
        let filling = filling.unwrap_or_default();
        loop {
            filling.notified().await;
            tokio::time::sleep(FLUSH_DELAY).await;
            self.flush();
        }
    }
}

/// The flags of a command that is an action. The node sets them through the environment.
#[derive(clap::Args)]
pub struct Recorder {
    /// Append samples to this file
    #[arg(long, env = "SECBED_SAMPLES", value_name = "FILE")]
    samples: Option<PathBuf>,
    /// The action that they belong to
    #[arg(long, env = "SECBED_ACTION")]
    action: Option<String>,
    /// Add what the console shows of packets and messages
    #[arg(long, env = "SECBED_INSPECT", value_parser = clap::builder::FalseyValueParser::new())]
    inspect: bool,
}

impl Recorder {
    /// Outside an action, samples are dropped.
    pub fn open(&self) -> anyhow::Result<Samples> {
        let (Some(path), Some(action)) = (&self.samples, &self.action) else {
            return Ok(Samples::default());
        };
        let samples = Samples::open(path)
            .with_context(|| format!("cannot write samples to {}", path.display()))?;
        if self.inspect {
            crate::inspect::start(&samples);
        }
        Ok(samples.for_action(action))
    }
}

/// Milliseconds since the Unix epoch.
pub fn unix_milliseconds() -> u64 {
    (unix_time() * 1000.0) as u64
}

/// Seconds since the Unix epoch: the clock that all nodes of a run share.
pub fn unix_time() -> f64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs_f64()
}

struct Sink {
    file: File,
    pending: Vec<u8>,
    filling: Arc<Notify>,
}

impl Sink {
    fn push(&mut self, line: &[u8]) {
        if self.pending.len() + line.len() >= ATOMIC_WRITE {
            self.flush();
        }
        if self.pending.is_empty() {
            self.filling.notify_one();
        }
        self.pending.extend_from_slice(line);
        self.pending.push(b'\n');
    }

    fn flush(&mut self) {
        if let Err(error) = self.file.write_all(&self.pending) {
            crate::complain("samples_lost", format_args!("samples were lost: {error}"));
        }
        // A sample may quote a message, which must not outlast its erasure in a DTN node.
        self.pending.fill(0);
        self.pending.clear();
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        self.flush();
    }
}

#[cfg(test)]
mod tests {
    use super::{Sample, Samples};

    #[test]
    fn every_sample_arrives_as_one_line_under_its_owner() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let node = Samples::open(file.path()).unwrap();
        let action = node.for_action("ping");
        (0..500).for_each(|n| action.record("rtt", f64::from(n)));
        node.record_flag("lost", true);
        drop((node, action));

        let text = std::fs::read_to_string(file.path()).unwrap();
        let samples: Vec<Sample> = text
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        assert_eq!(samples.len(), 501);
        assert_eq!(samples[499].action.as_deref(), Some("ping"));
        assert_eq!(samples[499].value, 499.0);
        assert_eq!((&samples[500].action, samples[500].value), (&None, 1.0));
    }
}
