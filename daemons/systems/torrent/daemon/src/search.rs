//! A magnet link's stay in a swarm, until a peer has given it the torrent.

use std::net::SocketAddr;
use std::time::Instant;

use anyhow::ensure;
use secbed_runtime::{Row, Status, complain};
use secbed_torrent_protocol::Magnet;
use secbed_torrent_protocol::fetch::Fetch;
use secbed_torrent_protocol::swarm::{Endpoint, Judgement, Output};
use secbed_torrent_protocol::wire::BLOCK;

use crate::inspect;
use crate::network::{self, Contacts, Network};
use crate::session::{Loaded, NO_PEER, Session};

pub struct Search {
    fetch: Fetch,
    network: Network,
    name: Option<String>,
}

impl Search {
    pub async fn start(
        magnet: &Magnet,
        listen: Option<SocketAddr>,
        peers: &[String],
    ) -> anyhow::Result<Self> {
        let identity = network::identity(magnet.infohash());
        let tiers: Vec<_> = magnet
            .trackers
            .iter()
            .map(|url| vec![url.clone()])
            .collect();
        let network = Network::open(Contacts {
            identity,
            listen,
            peers,
            trackers: &tiers,
            is_private: false,
            // It is unknown, and 0 would make the trackers take this peer for a seed.
            left: BLOCK as u64,
        })
        .await?;
        let no_dht =
            "the magnet link names no usable tracker and no peer, and secbed-torrent has no DHT";
        ensure!(
            network.can_meet(),
            "{no_dht}; add &tr=URL to the link and put it in quotes, give --peer, or use the torrent file"
        );
        if !network.can_dial() {
            tracing::warn!("{no_dht}, so it waits for a peer to dial it");
        }
        tracing::info!("asking peers for the torrent");
        Ok(Self {
            fetch: Fetch::new(magnet.clone(), identity.peer_id, Instant::now()),
            network,
            name: magnet.name.clone(),
        })
    }

    pub fn fetch(&self) -> &Fetch {
        &self.fetch
    }

    /// Does the next thing, within a quarter of a second. It is safe to cancel.
    pub async fn turn(&mut self) {
        if self.network.turn(&mut self.fetch).await {
            let stranded = self.fetch.is_starved();
            self.network.report(|standing| standing.stranded = stranded);
        }
        while let Some(output) = self.fetch.poll_output() {
            match output {
                Output::Send(id, message) => self.network.send(id, message, &mut self.fetch),
                Output::Close(id, reason) => self.network.close(id, reason),
                Output::Judged(Judgement::Metadata(peer, is_good)) => {
                    inspect::metadata(peer, is_good);
                    if !is_good {
                        complain(
                            "bad_metadata",
                            format_args!(
                                "{peer} is banned for sending a torrent without the link's hash; \
                                 if every peer is, the link is wrong"
                            ),
                        );
                    }
                }
                Output::Job(_) | Output::Verify(_) | Output::Judged(_) => {}
            }
        }
    }

    /// Why it gets nowhere, if it does not.
    pub fn problem(&self) -> Option<&'static str> {
        match self
            .fetch
            .neighbours()
            .map(|(_, offer)| offer.is_some())
            .max()
        {
            None => Some(NO_PEER),
            Some(false) => {
                Some("no peer offers the torrent; if it is private, use the torrent file")
            }
            Some(true) => None,
        }
    }

    pub fn status(&self) -> Status {
        let peers = self
            .fetch
            .neighbours()
            .map(|(remote, offer)| network::peer_row(&remote).with("metadata_bytes", offer));
        let bans = self.fetch.bans();
        (self.problem().into_iter())
            .fold(Status::default(), Status::problem)
            .fact("state", "fetching metadata")
            .fact("name", &self.name)
            .fact("infohash", hex::encode(self.network.identity.infohash))
            .fact("listening", self.network.listening())
            .table("peers", peers)
            .table("trackers", self.network.trackers.rows())
            .table(
                "banned",
                bans.map(|it| Row::default().with("address", it.address)),
            )
    }

    pub fn peer_id(&self) -> [u8; 20] {
        self.network.identity.peer_id
    }

    /// Goes on with the same connections and trackers.
    pub fn into_session(self, mut loaded: Loaded) -> Session {
        self.fetch.hand_over(&mut loaded.swarm, Instant::now());
        loaded.join(self.network)
    }

    pub async fn stop(self) {
        self.network.stop().await;
    }
}
