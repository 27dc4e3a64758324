//! Runs of bytes that messages have in common.

use std::collections::HashMap;

/// How often each window of one width, up to eight bytes, occurs in some messages.
#[derive(Clone)]
pub struct Windows {
    width: usize,
    counts: HashMap<u64, u32>,
}

impl Windows {
    pub fn new(width: usize) -> Self {
        let counts = HashMap::new();
        Self { width, counts }
    }

    pub fn add(&mut self, message: &[u8]) {
        for window in distinct(message, self.width) {
            *self.counts.entry(window).or_default() += 1;
        }
    }

    /// How many of the windows of `message` are in more than `besides` of the messages. With 1,
    /// a message that was added is not matched with itself.
    pub fn shared(&self, message: &[u8], besides: u32) -> usize {
        let windows = distinct(message, self.width).into_iter();
        (windows.filter(|it| self.counts.get(it) > Some(&besides))).count()
    }
}

fn distinct(message: &[u8], width: usize) -> Vec<u64> {
    let number = |window: &[u8]| window.iter().fold(0, |sum, &it| sum << 8 | u64::from(it));
    let mut windows = Vec::from_iter(message.windows(width).map(number));
    windows.sort_unstable();
    windows.dedup();
    windows
}
