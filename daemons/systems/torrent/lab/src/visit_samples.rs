//! The samples of one visit to a swarm, each at the time that it happens.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Instant;

use secbed_runtime::Samples;
use secbed_torrent_protocol::Metainfo;
use secbed_torrent_protocol::swarm::Swarm;

pub struct VisitSamples {
    samples: Samples,
    /// Who really pollutes. It serves only to score the bans, and the swarm is never told.
    polluters: BTreeSet<IpAddr>,
    banned: BTreeSet<IpAddr>,
    polluted: u64,
    ruined: u64,
    length: u64,
    piece: u64,
    started: Instant,
    /// When nine tenths of the file were there, decoded or not.
    nearly_done: Option<Instant>,
}

impl VisitSamples {
    pub fn new(samples: Samples, torrent: &Metainfo, polluters: BTreeSet<IpAddr>) -> Self {
        Self {
            samples,
            polluters,
            banned: BTreeSet::new(),
            polluted: 0,
            ruined: 0,
            length: torrent.length,
            piece: torrent.piece_size(0) as u64,
            started: Instant::now(),
            nearly_done: None,
        }
    }

    /// Records what has happened since the last call.
    pub fn update(&mut self, swarm: &Swarm) {
        let stats = swarm.stats();
        if 10 * (stats.held + stats.undecoded) >= 9 * self.length {
            self.nearly_done.get_or_insert_with(Instant::now);
        }
        for (series, before, now) in [
            ("polluted", &mut self.polluted, stats.polluted),
            ("ruined", &mut self.ruined, stats.ruined),
        ] {
            if now > *before {
                self.samples.record(series, (now - *before) as f64);
                *before = now;
            }
        }
        for host in swarm.bans().map(|remote| remote.address.ip()) {
            if self.banned.insert(host) {
                let series = match self.polluters.contains(&host) {
                    true => "polluter_banned",
                    false => "honest_banned",
                };
                self.samples.record_flag(series, true);
            }
        }
    }

    /// Records what is known only at the end: shares of the whole visit, and what never happened.
    pub fn finish(self, swarm: &Swarm) {
        let (samples, stats) = (&self.samples, swarm.stats());
        let stayed = self.started.elapsed().as_secs_f64();
        samples.record("stayed", stayed);
        let gathered = (stats.held + stats.undecoded).min(self.length);
        samples.record("gathered", gathered as f64 / self.length as f64);
        samples.record_flag("finished", swarm.is_complete());
        if let Some(nearly_done) = self.nearly_done.filter(|_| swarm.is_complete()) {
            samples.record("finish_time", stayed);
            samples.record("last_tenth", nearly_done.elapsed().as_secs_f64());
        }
        samples.record(
            "wasted",
            ((stats.useless + stats.polluted) * self.piece) as f64,
        );
        for (series, part, whole) in [
            (
                "useless",
                stats.useless,
                stats.useless + stats.useful + stats.polluted,
            ),
            ("declined", stats.declined, stats.declined + stats.accepted),
            ("batch", stats.accepted, stats.batches),
        ] {
            if whole > 0 {
                samples.record(series, part as f64 / whole as f64);
            }
        }
        for series in ["polluted", "ruined", "honest_banned"] {
            samples.record(series, 0.0);
        }
        for _ in (&self.polluters - &self.banned).intersection(swarm.examined()) {
            samples.record_flag("polluter_banned", false);
        }
    }
}
