//! Drives one neighbour's span: its datagrams, its timers, and its questions to the agent.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use secbed_dtn_agent::{Agent, ContactId, Neighbour, Outgoing};
use secbed_dtn_protocol::bridge::BundleVersion;
use secbed_dtn_protocol::ltp::{
    self, Content, Datagram, Event, Recipient, Schedule, Segment, Settings, Span, engine_id,
};
use secbed_dtn_protocol::plan::Plan;
use secbed_dtn_protocol::tcpcl::Version;
use secbed_dtn_protocol::{Digest, Refusal};
use secbed_runtime::complain;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::origin::Expected;
use super::{Arrival, Engine};
use crate::link::Peer;

/// In milliseconds: how often the agent is asked for a new plan or key, the neighbour's address is
/// looked up, and a neighbour that has never been heard is pinged.
const LOOK: u64 = 250;
const RESOLVE: u64 = 60_000;
const PING: u64 = 60_000;
/// The plan's clock has been set if it moves by more than this against the span's.
const CLOCK_STEP: u64 = 500;
/// For the blocks of each direction, or four times `--bundle-limit` if that is more.
const MEMORY: usize = 256 << 20;
/// What is sent before arrivals get a turn.
const BATCH: usize = 32;

/// What the agent knows that bears on this span.
struct View {
    key: Option<Digest>,
    plan: Arc<Plan>,
    ahead: i64,
}

enum Answer {
    /// With the next bundle for that contact, if one was asked for.
    Look(View, Option<(ContactId, Option<Outgoing>)>),
    Verdict(ContactId, u64, Result<(), Refusal>),
    Address(Option<SocketAddr>),
}

pub struct Driver {
    engine: Arc<Engine>,
    peer: Peer,
    started: Instant,
    settings: Settings,
    span: Span,
    address: Option<SocketAddr>,
    /// The key that is known for the neighbour's name.
    known: Option<Digest>,
    /// The key that has signed every segment which the span has seen. It is `known`, if that is.
    key: Option<Digest>,
    /// It lasts across the plan's contacts for as long as an answer is due.
    contact: Option<ContactId>,
    answers: JoinSet<Answer>,
    verdicts_due: usize,
    may_have_work: bool,
    /// Each is `None` while a question is out, or once the neighbour has been heard.
    look_at: Option<u64>,
    resolve_at: Option<u64>,
    ping_at: Option<u64>,
}

impl Driver {
    pub fn new(engine: Arc<Engine>, lane: usize) -> Self {
        let (peer, block_limit) = (engine.peers[lane].clone(), engine.node.options.bundle_limit);
        let settings = Settings {
            peer: engine_id(&peer.node),
            peer_signs: false,
            lane: (lane as u64, engine.peers.len() as u64),
            block_limit,
            memory: MEMORY.max(block_limit.saturating_mul(4)),
        };
        let schedule = Schedule {
            own: engine.name.clone(),
            peer: peer.node.clone(),
            link: peer.link,
            plan: Arc::default(),
            ahead: 0,
        };
        Self {
            span: Span::new(settings, schedule, rand::random),
            started: Instant::now(),
            address: None,
            known: None,
            key: None,
            contact: None,
            answers: JoinSet::new(),
            verdicts_due: 0,
            may_have_work: true,
            look_at: Some(0),
            resolve_at: Some(0),
            ping_at: Some(0),
            engine,
            peer,
            settings,
        }
    }

    pub async fn run(mut self, mut arrivals: mpsc::Receiver<Arrival>) {
        tracing::info!(
            "using LTP to reach {} at {}",
            self.peer.node,
            self.peer.address
        );
        let mut node = self.engine.node.clone();
        let view = node.ask(self.viewer()).await;
        self.adopt(view);
        let address = resolve(self.engine.clone(), self.peer.clone()).await;
        self.on_answer(address);
        loop {
            self.transmit().await;
            self.tell_agent().await;
            let now = self.now();
            self.ask(now);
            let times = [self.span.deadline(now), self.look_at, self.resolve_at];
            let wait = times.into_iter().flatten().fold(now + LOOK, u64::min);
            tokio::select! {
                Some((from, bytes)) = arrivals.recv() => self.on_datagram(from, &bytes),
                Some(Ok(answer)) = self.answers.join_next() => self.on_answer(answer),
                () = node.wakeup() => self.may_have_work = true,
                () = sleep_until(self.started + Duration::from_millis(wait)) => {}
            }
        }
    }

    fn now(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    /// A datagram that cannot be sent counts as lost, and LTP repairs that.
    async fn transmit(&mut self) {
        let (signer, engine, key) = (&self.engine.signer, self.settings.peer, self.key);
        let is_unsigned = self.ping_at.is_none() && self.key.is_none();
        for _ in 0..BATCH {
            let sign = |segment: &Segment| match segment.content {
                // ION 4.1.3 looks for a cancellation's trailer before its reason, and then drops it.
                Content::Cancel(..) if is_unsigned => segment.encode(),
                _ => signer
                    .sign(segment, Recipient { engine, key })
                    .unwrap_or_default(),
            };
            let Some(datagram) = self.span.poll_transmit(self.now(), sign) else {
                return;
            };
            if let Some(address) = self.address
                && let Err(error) = self.engine.socket.send_to(&datagram, address).await
            {
                complain(
                    "ltp_send",
                    format_args!("cannot send to {address}: {error}"),
                );
            }
        }
    }

    fn on_datagram(&mut self, from: SocketAddr, bytes: &[u8]) {
        let Some(datagram) = Datagram::parse(bytes) else {
            return;
        };
        let expected = Expected {
            key: self.known,
            address: self.address,
        };
        match expected.check(&datagram, from, self.engine.own) {
            Ok(key) => {
                self.take_to_be(key);
                self.ping_at = None;
                self.span.handle(datagram.segment, self.now());
            }
            Err((cause, why)) => {
                let name = &self.peer.node;
                complain(
                    cause,
                    format_args!("dropped a segment from {from} as {name}: {why}"),
                );
            }
        }
    }

    /// What was sent to or heard from another key counts for nothing, so all starts afresh.
    fn take_to_be(&mut self, key: Option<Digest>) {
        if self.key != key {
            self.key = key;
            self.settings.peer_signs = key.is_some();
            self.span = Span::new(self.settings, self.span.schedule().clone(), rand::random);
            self.close_contact();
        }
    }

    fn on_answer(&mut self, answer: Answer) {
        match answer {
            Answer::Look(view, next) => {
                self.look_at = Some(self.now() + LOOK);
                self.adopt(view);
                if let Some((contact, Some(Outgoing { ticket, bytes, .. }))) = next
                    && self.contact == Some(contact)
                {
                    self.span.send(ticket, bytes);
                    self.may_have_work = true;
                }
            }
            Answer::Verdict(contact, session, verdict) => {
                self.verdicts_due -= 1;
                if self.contact == Some(contact) {
                    self.span.decide(session, verdict);
                }
            }
            Answer::Address(address) => {
                self.address = address.or(self.address);
                let retry = self.engine.node.options.retry.as_millis() as u64;
                self.resolve_at = Some(self.now() + self.address.map_or(retry, |_| RESOLVE));
            }
        }
    }

    fn adopt(&mut self, View { key, plan, ahead }: View) {
        self.known = key;
        self.take_to_be(key.or(self.key));
        let old = self.span.schedule();
        if !Arc::ptr_eq(&plan, &old.plan) || ahead.abs_diff(old.ahead) > CLOCK_STEP {
            let schedule = Schedule {
                plan,
                ahead,
                ..old.clone()
            };
            self.span.follow(schedule);
        }
    }

    async fn tell_agent(&mut self) {
        let node = self.engine.node.clone();
        while let Some(event) = self.span.poll_event() {
            match (event, self.open_contact().await) {
                (Event::Arrived(session, block), Some(contact)) => {
                    let verdict = node.ask(move |agent| receive(agent, contact, &block));
                    (self.answers)
                        .spawn(async move { Answer::Verdict(contact, session, verdict.await) });
                    self.verdicts_due += 1;
                }
                (Event::Arrived(session, _), None) => self.span.decide(session, Err(Refusal::Busy)),
                (Event::Settled(ticket, outcome), Some(contact)) => {
                    node.tell(move |agent| _ = agent.settle(contact, ticket, outcome));
                }
                (Event::Settled(..), None) => {}
                (Event::Refused(refusal), _) => node.tell(move |it| it.note_refusal(refusal, None)),
                (Event::Silent, _) => complain(
                    "ltp_silent",
                    format_args!(
                        "{} has not answered over LTP, so its bundles wait. Check its --peer for this \
                         node, and the range in the plan or the URL",
                        self.peer.node
                    ),
                ),
            }
        }
        if self.span.schedule().is_live(self.now()) {
            self.open_contact().await;
        } else if !self.span.is_exporting() && self.verdicts_due == 0 {
            self.close_contact();
        }
    }

    fn ask(&mut self, now: u64) {
        let is_due = |time: Option<u64>| time.is_some_and(|time| time <= now);
        let has_room = self.address.is_some() && self.span.wants_block(now);
        // Bundles that are sealed for the neighbour wait until it has shown its key.
        if has_room && is_due(self.ping_at) {
            self.span.ping();
            self.ping_at = Some(now + PING);
        }
        let wanted = self.contact.filter(|_| has_room);
        if is_due(self.look_at) || self.look_at.is_some() && wanted.is_some() && self.may_have_work
        {
            let view = self.viewer();
            let answer = self.engine.node.ask(move |agent| {
                // An impostor gets nothing, and the view then shows the key that it lacks.
                let next = wanted.map(|contact| (contact, agent.next_for(contact).ok().flatten()));
                Answer::Look(view(agent), next)
            });
            self.answers.spawn(answer);
            self.look_at = None;
            self.may_have_work &= wanted.is_none();
        }
        if is_due(self.resolve_at) {
            (self.answers).spawn(resolve(self.engine.clone(), self.peer.clone()));
            self.resolve_at = None;
        }
    }

    fn viewer(&self) -> impl FnOnce(&mut Agent) -> View + use<> {
        let (name, started) = (self.peer.node.clone(), self.started);
        move |agent| {
            let (plan, now) = agent.plan();
            View {
                ahead: now as i64 - started.elapsed().as_millis() as i64,
                key: agent.key_of(&name),
                plan,
            }
        }
    }

    async fn open_contact(&mut self) -> Option<ContactId> {
        if self.contact.is_none() {
            // A neighbour that does not sign is treated as ION is on TCPCLv3: it gets sealed
            // bundles inside plain ones, and none of the agents' own messages.
            let neighbour = Neighbour {
                node: self.peer.node.clone(),
                key: self.key,
                dialled: true,
                version: self.key.map_or(Version::V3, |_| Version::V4),
                bundle_version: Some(BundleVersion::V7),
                limit: self.settings.block_limit as u64,
                refuses: true,
                clock: None,
            };
            let opening = self.engine.node.ask(|agent| agent.open_contact(neighbour));
            (self.contact, self.may_have_work) = (opening.await.ok(), true);
        }
        self.contact
    }

    /// Blocks go on where they stopped, so a short contact is no reason to cut fragments.
    fn close_contact(&mut self) {
        if let Some(contact) = self.contact.take() {
            (self.engine.node).tell(move |agent| agent.close_contact(contact, 0));
        }
    }
}

/// Offers each bundle of a block. One refusal refuses the block, and the others come again.
fn receive(agent: &mut Agent, contact: ContactId, block: &[u8]) -> Result<(), Refusal> {
    let verdicts = ltp::bundles(block).map(|bundle| agent.receive(contact, bundle.to_vec()));
    let refusals = verdicts.filter_map(Result::err);
    let last = refusals.filter(|it| *it != Refusal::Replayed).last();
    last.map_or(Ok(()), Err)
}

/// The neighbour's first address that this node's socket can reach.
async fn resolve(engine: Arc<Engine>, peer: Peer) -> Answer {
    let own = engine.socket.local_addr().map(|address| address.ip()).ok();
    let mut found = (tokio::net::lookup_host(&peer.address).await)
        .into_iter()
        .flatten();
    let address = found.find_map(|address| match (own?, address.ip()) {
        (IpAddr::V6(own), IpAddr::V4(theirs)) if own.is_unspecified() => {
            Some((theirs.to_ipv6_mapped(), address.port()).into())
        }
        (own, theirs) => (own.is_ipv4() == theirs.is_ipv4()).then_some(address),
    });
    if address.is_none() {
        let Peer { node, address, .. } = &peer;
        complain(
            "ltp_address",
            format_args!(
                "{address} has no address of the kind in --listen, so bundles for {node} wait"
            ),
        );
    }
    Answer::Address(address)
}
