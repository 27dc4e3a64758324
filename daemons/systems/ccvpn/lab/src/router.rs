//! A router of the public network that the adversary owns (the paper's section IV-A).
//!
//! It reaches only its neighbours in the scenario, and every attack ends by itself.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use anyhow::ensure;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use secbed_ccvpn::on_threads;
use secbed_ccvpn::packets;
use secbed_ccvpn::reader::{Reader, format_of};
use secbed_ccvpn_protocol::{Format, Kind, View};
use secbed_faces::{FaceId, Faces, Inbox, Listener, Origin};
use secbed_runtime::load::seconds;
use secbed_runtime::{Action, Daemon, DaemonArgs, lock, unix_time};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::fingerprint::{self, Sighting};
use crate::flood::{self, Flood};
use crate::gateway::public_key;
use crate::library::LOG_PORT;
use crate::node::{Network, threaded};
use crate::{bayes, relay, sights};

const MAX_RECORDED: usize = 40_000;
const MAX_SIGHTINGS: usize = 1 << 20;
const MAX_REPLAYED: usize = 200;
/// How much of each Interest the observer studies.
const STUDIED: usize = 256;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    address: String,
    #[arg(long)]
    peers: PathBuf,
    #[command(flatten)]
    network: Network,
    #[command(flatten)]
    daemon: DaemonArgs,
}

struct Attacker {
    args: Args,
    format: Format,
    state: Mutex<State>,
    /// While `fingerprint` runs.
    sightings: Mutex<Option<Vec<Sighting>>>,
}

#[derive(Default)]
struct State {
    /// With the time at which it ends if no `study` does.
    watch: Option<(Watch, StdRng, Instant)>,
    /// By the neighbour that asked. That is the truth which guesses are scored against.
    seen: BTreeMap<FaceId, Vec<Observation>>,
    recorded: usize,
    /// How many packets were altered, by the tenth of a second.
    altered: BTreeMap<u64, u64>,
    /// By name.
    interests: BTreeMap<Vec<u8>, Recorded>,
}

#[derive(Clone)]
struct Recorded {
    wire: Vec<u8>,
    /// The neighbour that it went to.
    via: String,
    /// One that was lost on its way would only arrive late, which is no replay.
    was_answered: bool,
}

struct Observation {
    at: f64,
    is_interest: bool,
    shows_secret: bool,
    features: Vec<usize>,
}

#[derive(Clone, Deserialize)]
struct Watch {
    #[serde(rename = "for")]
    duration: f64,
    secret: String,
    alter: f64,
}

#[derive(Deserialize)]
struct Replay {
    timeout: f64,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let listener = Listener::bind(&args.network.endpoint(&args.address)?)?;
    let daemon = Daemon::new(args.daemon.clone())?;
    let format = format_of(args.network.protocol);
    let attacker = Arc::new(Attacker {
        args,
        format,
        state: Mutex::default(),
        sightings: Mutex::default(),
    });
    let daemon = daemon
        .action("watch", threaded(&attacker, Attacker::watch))
        .action("study", threaded(&attacker, Attacker::study))
        .action("fingerprint", threaded(&attacker, Attacker::fingerprint))
        .action("replay", threaded(&attacker, Attacker::replay))
        .action("flood", threaded(&attacker, Attacker::flood));
    daemon.readiness().set();
    daemon
        .run(on_threads(1, move || attacker.relay(listener.clone())))
        .await
}

impl Attacker {
    fn relay(&self, listener: Listener) -> anyhow::Result<()> {
        relay::run(&self.args.network, listener, |packet, asker, via, out| {
            self.pass(packet, asker, via, out)
        })
    }

    /// Appends the packet, perhaps altered. An Interest comes with its next hop.
    fn pass(&self, packet: &View<'_>, asker: FaceId, via: Option<&str>, out: &mut Vec<u8>) {
        if via.is_some() {
            sights::captured(self.format, packet);
        }
        let start = out.len();
        out.extend_from_slice(packet.wire);
        if let Some(seen) = (lock(&self.sightings).as_mut()).filter(|it| it.len() < MAX_SIGHTINGS) {
            seen.push(Sighting {
                at: unix_time(),
                is_interest: via.is_some(),
                size: packet.wire.len(),
                exchange: packet.name.last_chunk().copied().unwrap_or_default(),
            });
        }
        let state = &mut *self.state();
        state.watch.take_if(|(.., end)| *end < Instant::now());
        let Some((watch, random, _)) = &mut state.watch else {
            return;
        };
        if !packet.payload.is_empty() && random.gen_bool(watch.alter) {
            let payload = packet.payload.as_ptr().addr() - packet.wire.as_ptr().addr();
            out[start + payload + random.gen_range(0..packet.payload.len())] ^= 1;
            *state
                .altered
                .entry((unix_time() * 10.0) as u64)
                .or_default() += 1;
        }
        if let Some(interest) = state
            .interests
            .get_mut(packet.name)
            .filter(|_| via.is_none())
        {
            interest.was_answered = true;
        }
        if state.recorded == MAX_RECORDED {
            return;
        }
        state.recorded += 1;
        let searched = if via.is_some() {
            packet.wire
        } else {
            packet.payload
        };
        let secret = watch.secret.as_bytes();
        state.seen.entry(asker).or_default().push(Observation {
            at: unix_time(),
            is_interest: via.is_some(),
            shows_secret: searched.windows(secret.len()).any(|it| it == secret),
            features: match via {
                Some(_) => packet
                    .wire
                    .iter()
                    .take(STUDIED)
                    .map(|&byte| byte.into())
                    .collect(),
                None => vec![packet.wire.len()],
            },
        });
        if let Some(via) = via.filter(|_| state.interests.len() < MAX_REPLAYED) {
            let interest = Recorded {
                wire: packet.wire.to_vec(),
                via: via.to_owned(),
                was_answered: false,
            };
            state
                .interests
                .entry(packet.name.to_vec())
                .or_insert(interest);
        }
    }

    /// Returns at once, so that a timeline can hold the traffic until the watch has begun.
    fn watch(
        &self,
        Action {
            with,
            samples,
            seed,
        }: &Action<Watch>,
    ) -> anyhow::Result<()> {
        ensure!(
            !with.secret.is_empty() && (0.0..=1.0).contains(&with.alter),
            "`secret` is empty, or `alter` is no share"
        );
        let end = Instant::now() + seconds(with.duration)?;
        *self.state() = State {
            watch: Some((with.clone(), StdRng::seed_from_u64(*seed), end)),
            ..State::default()
        };
        samples.record("begun", 1.0);
        Ok(())
    }

    fn study(&self, Action { samples, .. }: &Action<IgnoredAny>) -> anyhow::Result<()> {
        let mut state = self.state();
        state.watch = None;
        for (tenth, count) in &state.altered {
            samples.record_at(*tenth as f64 / 10.0 + 0.1, "altered", *count as f64);
        }
        samples.record("altered", 0.0);
        let mut askers: Vec<_> = std::mem::take(&mut state.seen).into_values().collect();
        drop(state);
        for seen in askers.iter().flatten() {
            let series = if seen.is_interest {
                "name_read"
            } else {
                "content_read"
            };
            samples.record_at(seen.at, series, seen.shows_secret.into());
        }
        askers.sort_by_key(Vec::len);
        let Some(busiest) = askers.last_chunk::<2>() else {
            return Ok(());
        };
        for (series, of_interests) in [("domain_guessed", true), ("document_guessed", false)] {
            let classes = busiest.each_ref().map(|seen| {
                let wanted = seen.iter().filter(|it| it.is_interest == of_interests);
                wanted.map(|it| (it.at, &it.features[..])).collect()
            });
            for (at, is_right) in bayes::guesses(classes) {
                samples.record_at(at, series, is_right.into());
            }
        }
        Ok(())
    }

    /// Sends again, each from a new face, what the last `watch` saw answered, and counts the content that comes.
    fn replay(&self, Action { with, samples, .. }: &Action<Replay>) -> anyhow::Result<()> {
        let mut interests = self.state().interests.clone();
        interests.retain(|_, it| it.was_answered);
        let (mut faces, mut inbox, mut reader) =
            (Faces::new()?, Inbox::default(), Reader::new(self.format));
        for interest in interests.values() {
            let face = faces.connect(&self.args.network.endpoint(&interest.via)?, Origin::Once)?;
            packets::send(&mut faces, self.format, face, true, |out| {
                out.extend(&interest.wire)
            });
        }
        let (deadline, mut answered) = (Instant::now() + seconds(with.timeout)?, 0);
        while faces.wait(Some(deadline))? < deadline {
            while faces.receive(&mut inbox) {
                for (face, bytes) in inbox.packets() {
                    let packet = reader.read(face, bytes, deadline);
                    answered += u32::from(matches!(
                        packet,
                        Ok(Some(View {
                            kind: Kind::Content,
                            ..
                        }))
                    ));
                }
            }
        }
        samples.record("replayed", interests.len() as f64);
        samples.record("answered", answered.into());
        Ok(())
    }

    fn flood(&self, Action { with, samples, .. }: &Action<Flood>) -> anyhow::Result<()> {
        let key = |_| anyhow::Ok(public_key(&self.args.peers, &with.to)?.parse()?);
        flood::run(
            &self.args.network,
            with,
            with.budget.map(key).transpose()?,
            samples,
        )
    }

    /// Records every packet until a reader sends its log, and then guesses each fetch in that.
    fn fingerprint(&self, Action { samples, seed, .. }: &Action<IgnoredAny>) -> anyhow::Result<()> {
        let listener = TcpListener::bind((self.args.address.as_str(), LOG_PORT))?;
        *lock(&self.sightings) = Some(Vec::new());
        samples.record("begun", 1.0);
        let log = fingerprint::receive_log(&listener);
        let packets = lock(&self.sightings).take().unwrap_or_default();
        ensure!(
            packets.len() < MAX_SIGHTINGS,
            "it can study only {MAX_SIGHTINGS} packets"
        );
        fingerprint::score(&packets, &log?, samples, *seed)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}
