//! Progress on standard error: a bar on a terminal, and otherwise a line of the log now and then.

use std::time::{Duration, Instant};

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};

const TEMPLATE: &str = "{wide_bar} {percent:>3}% {bytes}/{total_bytes} {bytes_per_sec} {eta}{msg}";
const LINE_INTERVAL: Duration = Duration::from_secs(5);

/// The bar goes when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    /// When the last line was written, and its bytes.
    logged: (Instant, u64),
}

impl Progress {
    /// Starts at `done` of `total` bytes.
    pub fn new(done: u64, total: u64) -> Self {
        let style = ProgressStyle::with_template(TEMPLATE);
        let bar = ProgressBar::new(total)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_finish(ProgressFinish::AndClear)
            .with_position(done);
        bar.reset_eta();
        if !bar.is_hidden() {
            secbed_runtime::log_over_progress_bar();
        }
        let logged = (Instant::now(), done);
        Self { bar, logged }
    }

    pub fn show(&mut self, done: u64, peers: Option<usize>) {
        let note = peers.map(|it| format!(", peers: {it}")).unwrap_or_default();
        if !self.bar.is_hidden() {
            self.bar.set_position(done);
            return self.bar.set_message(note);
        }
        let (at, before) = self.logged;
        if at.elapsed() >= LINE_INTERVAL && done != before {
            let total = self.bar.length().unwrap_or_default();
            let rate = done.saturating_sub(before) as f64 / at.elapsed().as_secs_f64();
            let percent = done * 100 / total.max(1);
            let (total, rate) = (HumanBytes(total), HumanBytes(rate as u64));
            tracing::info!("{percent}% of {total}, at {rate}/s{note}");
            self.logged = (Instant::now(), done);
        }
    }
}
