//! A peer's daemon: it answers polls as a member, and everything else as a moderator or delegate.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, FuturesUnordered, SelectAll};
use futures_util::{FutureExt, StreamExt};
use secbed_moderation_protocol::{
    Group, HandoverPart, Id, Kind, Packet, Policy, Receipt, Refusal, Request, Standing, Warrant,
};
use secbed_ndn::{Bytes, Interest, Name};
use secbed_runtime::complain;
use tokio::time::timeout;

use crate::db::unless_unwritable;
use crate::metrics::METRICS;
use crate::moderator::GroupState;
use crate::peer::Peer;
use crate::readers::{Log, Readers};
use crate::verdicts;

/// The most packets that are verified together.
pub const MAX_BATCH: usize = 64;
/// The most requests in progress. Further ones are dropped, and their senders try again.
const MAX_IN_PROGRESS: usize = 1024;
/// How often to look for what `approve` has signed in another process.
const TICK: Duration = Duration::from_millis(50);

/// A request whose next step needs the server's state.
enum Step {
    Moderate(Group, Box<Packet>),
    Keep(Box<HandoverPart>),
    TakeOver(Box<Warrant>),
    Answer(Receipt),
    Refuse(Refusal),
}

pub struct Server {
    peer: Peer,
    /// The moderators whose warrants are honoured.
    stands_in_for: Vec<Id>,
    /// What has been registered, and whether the forwarder still routes it here.
    prefixes: HashMap<Name, bool>,
    interests: SelectAll<BoxStream<'static, Interest>>,
    /// The names of the requests in progress. A retransmission gets the first one's answer.
    in_progress: HashSet<Name>,
    steps: FuturesUnordered<BoxFuture<'static, (Name, Step)>>,
    readers: Readers,
}

impl Server {
    /// Registers the peer's name, and the groups that it relays for others.
    pub async fn start(peer: Peer, stands_in_for: Vec<Id>) -> anyhow::Result<Self> {
        let groups = peer.store().groups()?;
        let own = peer.id.name().clone();
        let mut server = Self {
            readers: Readers::new(peer.net.clone()),
            peer,
            stands_in_for,
            prefixes: HashMap::new(),
            interests: SelectAll::new(),
            in_progress: HashSet::new(),
            steps: FuturesUnordered::new(),
        };
        server.listen(&own).await?;
        let is_relayed =
            |it: &&GroupState| it.warrant.is_some() && it.standing != Standing::Revoked;
        for state in groups.iter().filter(is_relayed) {
            server.listen(state.group.name()).await?;
        }
        Ok(server)
    }

    pub async fn run(mut self) -> anyhow::Result<()> {
        // Requests wait meanwhile, or a sender revoked since the last run could get in first.
        if let Err(error) = self.peer.catch_up(self.peer.patience()).await {
            tracing::warn!("{error:#}");
        }
        let mut tick = tokio::time::interval(TICK);
        tick.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut version = None;
        loop {
            tokio::select! {
                Some(interest) = self.interests.next() => {
                    self.handle(interest).await?;
                    // A batch is whatever is waiting, so batching never adds a delay.
                    for _ in 1..MAX_IN_PROGRESS {
                        let Some(Some(interest)) = self.interests.next().now_or_never() else { break };
                        self.handle(interest).await?;
                    }
                }
                Some(step) = self.steps.next() => self.advance(step).await?,
                _ = tick.tick() => {
                    let current = Some(self.peer.store().version()?);
                    if std::mem::replace(&mut version, current) != current {
                        METRICS.held.set(self.peer.store().held_ids()?.len() as i64);
                        self.readers.announce(&self.peer).await?;
                        self.withdraw().await?;
                    }
                }
            }
        }
    }

    async fn listen(&mut self, prefix: &Name) -> anyhow::Result<()> {
        match self.prefixes.insert(prefix.clone(), true) {
            Some(true) => {}
            Some(false) => self.peer.net.set_route(prefix, true).await,
            None => {
                let registration = self.peer.net.client.register(prefix.clone()).await?;
                let next = |mut registration: secbed_ndn_client::Registration| async {
                    Some((registration.next().await, registration))
                };
                self.interests
                    .push(stream::unfold(registration, next).boxed());
            }
        }
        Ok(())
    }

    /// Gives up the routes of the groups that their moderators have taken back.
    async fn withdraw(&mut self) -> anyhow::Result<()> {
        for (prefix, is_routed) in &mut self.prefixes {
            let Some(group) = Group::exactly(prefix).filter(|_| *is_routed) else {
                continue;
            };
            let state = self.peer.store().group(&group)?;
            if state.is_some_and(|it| it.standing == Standing::Revoked) {
                self.peer.net.set_route(prefix, false).await;
                *is_routed = false;
            }
        }
        Ok(())
    }

    async fn handle(&mut self, interest: Interest) -> anyhow::Result<()> {
        let parameters = interest.parameters();
        let name = interest.name;
        let Some((group, request)) = Request::parse(&name) else {
            verdicts::refuse("Request", name, Refusal::Malformed);
            return Ok(());
        };
        let state = self.peer.store().group(&group)?;
        let unique = Request::unique(&name).unwrap_or_default();
        match (request, state) {
            (Request::Poll(_), _) => {
                if let Some(Some(status)) = unless_unwritable(self.peer.answer_poll(&group, None))?
                {
                    self.peer.net.put(status.data()).await;
                }
            }
            (Request::Challenge(_), _) => {
                let status = unless_unwritable(self.peer.answer_poll(&group, Some(unique.into())))?;
                if let Some(Some(status)) = status {
                    self.answer(name, &status.into()).await;
                }
            }
            (Request::Delegate(_), _) => self.consider_warrant(name, &group, parameters),
            (Request::Hand(_), _) => {
                let step = match HandoverPart::decode(parameters.unwrap_or_default()) {
                    Ok(part) if self.is_willing(&part.group) => Step::Keep(Box::new(part)),
                    Ok(_) => Step::Refuse(Refusal::Policy),
                    Err(refusal) => Step::Refuse(refusal),
                };
                self.begin(name, async { step });
            }
            (Request::Return(_, at), Some(state)) => {
                let receipt = self.peer.store().give_back(&state, at)?;
                if let Some(receipt) = receipt {
                    self.answer(name, &receipt).await;
                }
            }
            // Silence makes the forwarders try the path to the moderator.
            (_, Some(state)) if state.standing == Standing::Revoked => {}
            (Request::Read(at), Some(state)) => {
                let gone = state.answers_for().contains(&at);
                (self.readers)
                    .read(&self.peer, name, (&group, at), state.next, gone)
                    .await?;
            }
            (Request::Read(_), None) => {}
            (_, None) => self.acknowledge(name, Err(Refusal::NoGroup)).await,
            (request @ (Request::Reread(at) | Request::Endorse(at)), Some(state)) => {
                let stored = self.peer.stored(&group, at)?;
                let receipt = match stored.filter(|_| request == Request::Reread(at)) {
                    Some(packet) => Some(packet.into()),
                    None => self.peer.store().endorse(&state, at)?.map(Receipt::from),
                };
                if let Some(receipt) = receipt {
                    self.answer(name, &receipt).await;
                }
            }
            // Silence makes the forwarders try the path to the delegate.
            (_, Some(state)) if state.handed_to.is_some() => {}
            (Request::Head, Some(state)) => {
                let newest = match state.answers_for().last() {
                    Some(newest) => self.peer.store().vouch(&state, newest)?,
                    None => Some(Receipt::Nothing),
                };
                if let Some(newest) = newest {
                    self.answer(name, &newest).await;
                }
            }
            (Request::Submit, _) => {
                self.begin(
                    name,
                    submission(self.peer.clone(), group, parameters.unwrap_or_default()),
                );
            }
            (Request::Ask(member), Some(GroupState { rules, .. })) => {
                // Anyone may ask, so a status that would be held is not polled for: the asker
                // could fill the queue of held messages.
                let at_once = rules.policy != Policy::Hold || rules.allowed.contains(&member);
                let known = at_once && self.peer.store().is_member(&group, &member)?;
                self.begin(
                    name,
                    poll(self.peer.clone(), group, known.then_some(member), unique),
                );
            }
        }
        Ok(())
    }

    fn is_willing(&self, group: &Group) -> bool {
        self.stands_in_for.contains(&group.moderator()) && group.moderator() != self.peer.id
    }

    /// Without parameters this only asks whether a warrant would be welcome.
    fn consider_warrant(&mut self, name: Name, group: &Group, parameters: Option<Bytes>) {
        let (peer, group) = (self.peer.clone(), group.clone());
        let willing = self.is_willing(&group);
        self.begin(name, async move {
            match parameters.map(Warrant::decode) {
                _ if !willing => Step::Refuse(Refusal::Policy),
                None => Step::Answer(Receipt::Nothing),
                Some(Ok(warrant)) if *warrant.group() == group => {
                    let missing = peer.store().keyring.missing_for_warrant(&warrant);
                    peer.fetch_certificates(missing).await;
                    Step::TakeOver(Box::new(warrant))
                }
                Some(_) => Step::Refuse(Refusal::Malformed),
            }
        });
    }

    fn begin(&mut self, name: Name, work: impl Future<Output = Step> + Send + 'static) {
        if self.in_progress.len() >= MAX_IN_PROGRESS {
            METRICS.shed.inc();
            complain(
                "overloaded",
                format_args!(
                    "dropped a request, since {MAX_IN_PROGRESS} are in progress. Its sender will try again"
                ),
            );
        } else if self.in_progress.insert(name.clone()) {
            self.steps.push(Box::pin(async { (name, work.await) }));
        }
    }

    async fn advance(&mut self, first: (Name, Step)) -> anyhow::Result<()> {
        let (mut names, mut batch) = (Vec::new(), Vec::new());
        let mut ready = Some(first);
        while let Some((name, step)) = ready.take() {
            match step {
                Step::Moderate(group, packet) => {
                    names.push(name);
                    batch.push((group, *packet));
                }
                Step::TakeOver(warrant) => {
                    let taken = unless_unwritable(self.peer.store().take_over(&warrant))?;
                    let taken = taken.unwrap_or(Err(Refusal::Storage));
                    if taken.is_ok() {
                        self.listen(warrant.group().name()).await?;
                    }
                    self.acknowledge(name, taken).await;
                }
                Step::Keep(part) => {
                    let kept = unless_unwritable(self.peer.store().keep_part(&part))?;
                    self.acknowledge(name, kept.unwrap_or(Err(Refusal::Storage)))
                        .await;
                }
                Step::Answer(receipt) => self.answer(name, &receipt).await,
                Step::Refuse(refusal) => self.acknowledge(name, Err(refusal)).await,
            }
            if batch.len() < MAX_BATCH {
                ready = self.steps.next().now_or_never().flatten();
            }
        }
        // Subscribers would skip what an outdated key signs. The publishers will send it again.
        if batch.is_empty() || self.peer.store().needs_keys() {
            for name in &names {
                self.in_progress.remove(name);
                complain(
                    "no_keys",
                    format_args!(
                        "dropped a post, since this moderator waits for the new epoch's keys. Check that its authority runs and has a route"
                    ),
                );
            }
            return Ok(());
        }
        let receipts = unless_unwritable(self.peer.store().moderate(batch))?.unwrap_or_else(|| {
            (names.iter()).for_each(|name| verdicts::refuse("Request", name, Refusal::Storage));
            vec![Receipt::Refused(Refusal::Storage); names.len()]
        });
        self.readers.announce(&self.peer).await?;
        for (name, receipt) in names.into_iter().zip(receipts) {
            self.answer(name, &receipt).await;
        }
        // Lets the answers out, and more requests in, before the next batch takes the thread.
        tokio::task::yield_now().await;
        Ok(())
    }

    async fn acknowledge(&mut self, name: Name, outcome: Result<(), Refusal>) {
        let outcome = outcome.inspect_err(|refusal| verdicts::refuse("Request", &name, *refusal));
        self.answer(
            name,
            &outcome.map_or_else(Receipt::Refused, |()| Receipt::Nothing),
        )
        .await;
    }

    async fn answer(&mut self, name: Name, receipt: &Receipt) {
        self.in_progress.remove(&name);
        self.peer.net.put_receipt(name, receipt).await;
    }
}

impl Log for Peer {
    fn stored(&self, group: &Group, sequence: u64) -> anyhow::Result<Option<Packet>> {
        self.store().stored(group, sequence)
    }
}

/// A packet waits as its wire form, and is taken apart only when its batch is due.
async fn submission(peer: Peer, group: Group, wire: Bytes) -> Step {
    match Packet::decode(wire) {
        // Anyone can get a status from its member, so one counts only as the answer to a poll.
        Ok(packet) if packet.hops().is_empty() && packet.post().kind == Kind::Status => {
            Step::Refuse(Refusal::Misdirected)
        }
        packet => prepare(peer, group, packet).await,
    }
}

async fn prepare(peer: Peer, group: Group, packet: Result<Packet, Refusal>) -> Step {
    let packet = match packet {
        Ok(packet) => packet,
        Err(refusal) => return Step::Refuse(refusal),
    };
    peer.fetch_certificates_for(std::slice::from_ref(&packet))
        .await;
    Step::Moderate(group, Box::new(packet))
}

/// Step 2 of the paper's figure 3. Only members are polled.
async fn poll(peer: Peer, group: Group, member: Option<Id>, unique: u64) -> Step {
    let Some(member) = member else {
        return Step::Refuse(Refusal::Policy);
    };
    let interest = Request::Challenge(member).interest(&group, unique);
    let Ok(Ok(answer)) = timeout(peer.net.lifetime(), peer.net.fetch(interest)).await else {
        return Step::Refuse(Refusal::Silent);
    };
    match Receipt::decode(answer.content()) {
        Ok(Receipt::Packet(status)) if status.post().challenge == Some(unique.into()) => {
            prepare(peer, group, Ok(*status)).await
        }
        _ => Step::Refuse(Refusal::Misdirected),
    }
}
