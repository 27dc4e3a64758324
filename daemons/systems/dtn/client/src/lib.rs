//! An application's connection to a `secbed-dtn` node: a Unix socket in the node's state folder.
//!
//! Every [`Request`] gets one [`Reply`], each in a [`frame`].

pub mod frame;
mod messages;

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
pub use messages::{Envelope, HeldBundle, Lifetime, Priority, Reply, Request, Selection, Sending};
use tokio::net::UnixStream;

/// The socket's name in the state folder.
pub const SOCKET: &str = "socket";

/// One connection. A message that it has received and not collected is offered again when it closes.
pub struct Client(UnixStream);

impl Client {
    /// Connects to the node that runs in the folder `state`.
    pub async fn connect(state: &Path) -> anyhow::Result<Self> {
        let connect = async { UnixStream::connect(socket_in(&File::open(state)?)).await };
        let stream = connect.await.with_context(|| {
            format!(
                "no node is running in {}; `secbed-dtn run` starts it",
                state.display()
            )
        })?;
        Ok(Self(stream))
    }

    /// After a cancelled call, the connection is of no further use.
    pub async fn call(
        &mut self,
        request: &Request,
        payload: &[u8],
    ) -> anyhow::Result<(Reply, Vec<u8>)> {
        frame::write(&mut self.0, request, payload).await?;
        match frame::read(&mut self.0, frame::MAX_PART)
            .await
            .context("the node did not answer")??
        {
            (Reply::Error(problem), _) => bail!(problem),
            reply => Ok(reply),
        }
    }

    /// Waits for a message to `service`.
    pub async fn receive(&mut self, service: &str) -> anyhow::Result<(Envelope, Vec<u8>)> {
        match self.call(&Request::Receive(service.into()), &[]).await? {
            (Reply::Message(envelope), payload) => Ok((envelope, payload)),
            _ => bail!("the node answered another question"),
        }
    }

    /// Has the node wipe the message that was last received.
    pub async fn collect(&mut self) -> anyhow::Result<()> {
        self.call(&Request::Collect, &[]).await.map(drop)
    }
}

/// The socket's path while `folder` is open. Such a path has at most 107 bytes, and a folder's may be longer.
pub fn socket_in(folder: &File) -> PathBuf {
    format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()).into()
}
