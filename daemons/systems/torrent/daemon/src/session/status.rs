//! What `status` shows of a session, and when it is not healthy.

use secbed_runtime::{Row, Status};
use secbed_torrent_protocol::swarm::Endpoint;

use super::Session;
use crate::network::peer_row;

impl Session {
    /// Its progress, neighbours, trackers and bans.
    pub fn status(&self) -> Status {
        let (torrent, stats) = (&self.settings.torrent, self.swarm.stats());
        let percent = |part: u64, whole: u64| (part * 100).checked_div(whole).unwrap_or(100);
        let peers = self.swarm.neighbours().map(|peer| {
            peer_row(&peer.remote)
                .with("coding", peer.is_coding)
                .with(
                    "has_percent",
                    percent(peer.pieces as u64, torrent.pieces() as u64),
                )
                .with("received_bytes_per_second", peer.download_rate as u64)
        });
        let bans = self.swarm.bans();
        let state = match self.swarm.is_complete() {
            true => "seeding",
            false => "downloading",
        };
        (self.problem().into_iter())
            .fold(Status::default(), Status::problem)
            .fact("state", state)
            .fact("name", torrent.name())
            .fact("infohash", hex::encode(torrent.infohash))
            .fact("private", torrent.info.is_private)
            .fact(
                "coding",
                self.settings.coding.is_some() && torrent.info.key.is_some(),
            )
            .fact("listening", self.network.listening())
            .fact("progress_percent", percent(self.gathered(), torrent.length))
            .fact("size_bytes", torrent.length)
            .fact("held_bytes", stats.held)
            .fact("received_bytes", stats.downloaded)
            .fact("sent_bytes", stats.uploaded)
            .fact("bad_chunks_and_pieces", stats.polluted)
            .table("peers", peers)
            .table("trackers", self.network.trackers.rows())
            .table(
                "banned",
                bans.map(|it| Row::default().with("address", it.address)),
            )
    }

    fn problem(&self) -> Option<&'static str> {
        let (trackers, is_alone) = (&self.network.trackers, self.swarm.peers() == 0);
        match self.swarm.is_complete() {
            false if is_alone => Some(super::NO_PEER),
            false if self.swarm.is_starved() => {
                Some("no peer has sent data for a minute; the swarm may lack a seed")
            }
            true if is_alone && !trackers.is_empty() && !trackers.any_answers() => Some(
                "no tracker answers, so downloaders cannot find this seed; `status` says why. A tracker with a whitelist needs the infohash on it",
            ),
            true if is_alone && self.network.listening().is_none() => {
                Some("it has no peer and none can dial it; give --listen")
            }
            _ => None,
        }
    }
}
