//! Messages from a TCP stream.

use std::io::{Error, ErrorKind};
use std::time::Duration;

use secbed_bundle::Refusal;
use secbed_bundle::tcpcl::{Message, Version};
use tokio::io::AsyncReadExt;
use tokio::net::tcp::OwnedReadHalf;

use crate::agent::Agent;

const READ_SIZE: usize = 16 * 1024;

/// The buffer grows with the bytes that have come, never with a length that was announced.
pub struct Messages {
    reader: OwnedReadHalf,
    version: Version,
    limit: usize,
    buffer: Vec<u8>,
    start: usize,
    first: bool,
}

impl Messages {
    pub fn new(reader: OwnedReadHalf, version: Version, limit: usize) -> Self {
        Self {
            reader,
            version,
            limit,
            buffer: Vec::new(),
            start: 0,
            first: true,
        }
    }

    /// Fails if no byte comes for `silence`.
    pub async fn next(&mut self, silence: Option<Duration>) -> anyhow::Result<Message> {
        loop {
            let decoded = (self
                .version
                .decode(&self.buffer[self.start..], self.first, self.limit))
            .inspect_err(|_| Agent::count_refusal(Refusal::Malformed))?;
            if let Some((message, length)) = decoded {
                self.start += length;
                self.first = false;
                return Ok(message);
            }
            self.buffer.drain(..std::mem::take(&mut self.start));
            self.buffer.reserve(READ_SIZE);
            let read = self.reader.read_buf(&mut self.buffer);
            let read = tokio::time::timeout(silence.unwrap_or(Duration::MAX), read).await;
            if read.map_err(Error::from)?? == 0 {
                return Err(Error::from(ErrorKind::UnexpectedEof).into());
            }
        }
    }
}
