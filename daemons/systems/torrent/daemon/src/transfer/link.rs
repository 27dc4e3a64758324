//! A magnet link, and the files in which its torrent is kept once a peer has sent it.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use secbed_runtime::files;
use secbed_runtime::text::read_at_most;
use secbed_torrent_protocol::metainfo::MAX_TORRENT_SIZE;
use secbed_torrent_protocol::{Magnet, Metainfo};

use crate::network::check_host_and_port;
use crate::storage::state_folder_of;

const KEPT: &str = "magnet-v1.torrent";

pub struct Link {
    pub magnet: Magnet,
    /// Among the state of an unfinished download.
    kept: PathBuf,
    /// The user's own copy.
    saved: Option<PathBuf>,
}

impl Link {
    pub fn new(text: &str, folder: &Path, saved: Option<PathBuf>) -> anyhow::Result<Self> {
        let mut magnet = Magnet::parse(text).context("that is not a usable magnet link")?;
        magnet.peers.retain(|peer| {
            let outcome = check_host_and_port(peer);
            (outcome.inspect_err(|error| tracing::warn!("passing over x.pe={peer:?}: {error}")))
                .is_ok()
        });
        let kept = state_folder_of(folder, &magnet.infohash()).join(KEPT);
        Ok(Self {
            magnet,
            kept,
            saved,
        })
    }

    /// The metadata that an earlier run fetched.
    pub fn recall(&self) -> anyhow::Result<Option<Vec<u8>>> {
        let read = |path: &Path| {
            let torrent = Metainfo::parse(&read_at_most(path, MAX_TORRENT_SIZE).ok()?).ok()?;
            self.magnet
                .matches(&torrent.metadata)
                .then(|| torrent.metadata.to_vec())
        };
        let Some(saved) = self
            .saved
            .as_ref()
            .filter(|it| it.symlink_metadata().is_ok())
        else {
            return Ok(read(&self.kept));
        };
        let metadata = read(saved);
        ensure!(
            metadata.is_some(),
            "{} is not this link's torrent; choose another --save-torrent",
            saved.display()
        );
        Ok(metadata)
    }

    /// Makes the torrent, and saves it if the user wants it. Gives its file too.
    pub fn torrent(&self, metadata: &[u8]) -> anyhow::Result<(Vec<u8>, Metainfo)> {
        let (file, torrent) =
            (self.magnet.torrent(metadata)).context("the link's torrent is not usable")?;
        for warning in &torrent.warnings {
            tracing::warn!("the link's torrent: {warning}");
        }
        if let Some(path) = self.saved.as_ref().filter(|it| !it.exists()) {
            // A tracker's URL may hold a passkey.
            files::create_private(path, &file)?;
        }
        Ok((file, torrent))
    }

    /// Keeps the torrent's file while there is an unfinished download, which then needs no peer to resume.
    pub fn keep(&self, file: &[u8]) -> anyhow::Result<()> {
        match self.kept.parent().is_some_and(Path::is_dir) {
            true => files::write_private(&self.kept, file),
            false => Ok(()),
        }
    }
}
