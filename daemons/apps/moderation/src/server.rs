//! A peer's daemon: it answers polls as a member, and everything else as a moderator or delegate.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, FuturesUnordered, SelectAll};
use futures_util::{FutureExt, StreamExt};
use secbed_mis::{Group, Id, Kind, Packet, Policy, Receipt, Refusal, Request, Warrant};
use secbed_ndn::{Bytes, Interest, Name};
use secbed_runtime::unix_milliseconds;
use tokio::time::timeout;

use crate::desk::GroupState;
use crate::metrics::METRICS;
use crate::peer::Peer;
use crate::readers::{self, Log, Readers};

/// The most packets that are verified together.
pub const MAX_BATCH: usize = 64;
/// The most requests in progress. Further ones are dropped, and their senders try again.
const MAX_IN_PROGRESS: usize = 1024;
/// How often to look for what `approve` has signed in another process.
const TICK: Duration = Duration::from_millis(50);

/// A request whose next step needs the server's state.
enum Step {
    Moderate(Group, Box<Packet>),
    TakeOver(Box<Warrant>),
    Answer(Receipt),
}

pub struct Server {
    peer: Peer,
    /// The moderators whose warrants are honoured.
    stands_in_for: Vec<Id>,
    prefixes: HashSet<Name>,
    interests: SelectAll<BoxStream<'static, Interest>>,
    /// The names of the requests in progress. A retransmission gets the first one's answer.
    in_progress: HashSet<Name>,
    steps: FuturesUnordered<BoxFuture<'static, (Name, Step)>>,
    readers: Readers,
}

impl Server {
    /// Registers the peer's name, and the groups that it relays for others.
    pub async fn start(peer: Peer, stands_in_for: Vec<Id>) -> anyhow::Result<Self> {
        let groups = peer.home().groups()?;
        let own = peer.id.name().clone();
        let mut server = Self {
            readers: Readers::new(peer.net.clone()),
            peer,
            stands_in_for,
            prefixes: HashSet::new(),
            interests: SelectAll::new(),
            in_progress: HashSet::new(),
            steps: FuturesUnordered::new(),
        };
        server.listen(&own).await?;
        for state in groups.iter().filter(|state| state.warrant.is_some()) {
            server.listen(state.group.name()).await?;
        }
        Ok(server)
    }

    pub async fn run(mut self) -> anyhow::Result<()> {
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
                    let current = Some(self.peer.home().version()?);
                    if std::mem::replace(&mut version, current) != current {
                        METRICS.held.set(self.peer.home().held_ids()?.len() as i64);
                        self.readers.announce(&self.peer).await?;
                    }
                }
            }
        }
    }

    async fn listen(&mut self, prefix: &Name) -> anyhow::Result<()> {
        if self.prefixes.insert(prefix.clone()) {
            let registration = self.peer.net.client.register(prefix.clone()).await?;
            let next = |mut registration: secbed_ndn_client::Registration| async {
                Some((registration.next().await, registration))
            };
            self.interests
                .push(stream::unfold(registration, next).boxed());
        }
        Ok(())
    }

    async fn handle(&mut self, interest: Interest) -> anyhow::Result<()> {
        let parameters = interest.parameters();
        let name = interest.name;
        let Some((group, request)) = Request::parse(&name) else {
            METRICS.refuse(Refusal::Malformed);
            return Ok(());
        };
        let state = GroupState::load(&self.peer.home().db, &group)?;
        match (request, state) {
            (Request::Poll(_), _) => {
                let status = self.peer.answer_poll(&group)?;
                if let Some(status) = status {
                    self.peer.net.put(status.data()).await;
                }
            }
            (Request::Delegate(_), _) => self.consider_warrant(name, &group, parameters),
            (Request::Read(sequence), Some(state)) => {
                let wanted = (&group, sequence);
                self.readers
                    .read(&self.peer, name, wanted, state.next)
                    .await?;
            }
            (Request::Read(_), None) => {}
            (_, None) => self.answer(name, &Receipt::Refused(Refusal::NoGroup)).await,
            (Request::Reread(sequence), Some(state)) => {
                let sequence = readers::reread(sequence, state.next);
                let receipt = self.peer.home().vouch(&state, sequence)?;
                if let Some(receipt) = receipt {
                    self.answer(name, &receipt).await;
                }
            }
            // Silence makes the forwarders try the path to the delegate.
            (_, Some(state)) if state.handed_to.is_some() => {}
            (Request::Head, Some(state)) => {
                let newest = self
                    .peer
                    .home()
                    .vouch(&state, state.next.saturating_sub(1))?;
                self.answer(name, &newest.unwrap_or(Receipt::Nothing)).await;
            }
            (Request::Submit, _) => {
                self.begin(
                    name,
                    submission(self.peer.clone(), group, parameters.unwrap_or_default()),
                );
            }
            (Request::Ask(member), Some(GroupState { rules, .. })) => {
                // Or anyone could fill the queue of held messages with statuses.
                let at_once = rules.policy != Policy::Hold || rules.allowed.contains(&member);
                let known = at_once && self.peer.home().is_member(&group, &member)?;
                self.begin(
                    name,
                    poll(self.peer.clone(), group, known.then_some(member)),
                );
            }
        }
        Ok(())
    }

    /// Without parameters this only asks whether a warrant would be welcome.
    fn consider_warrant(&mut self, name: Name, group: &Group, parameters: Option<Bytes>) {
        let (peer, group) = (self.peer.clone(), group.clone());
        let willing =
            self.stands_in_for.contains(&group.moderator()) && group.moderator() != peer.id;
        self.begin(name, async move {
            match parameters.map(Warrant::decode) {
                _ if !willing => refuse(Refusal::Policy),
                None => Step::Answer(Receipt::Nothing),
                Some(Ok(warrant)) if *warrant.group() == group => {
                    let missing = peer.home().keyring.missing_for_warrant(&warrant);
                    peer.fetch_certificates(missing).await;
                    Step::TakeOver(Box::new(warrant))
                }
                Some(_) => refuse(Refusal::Malformed),
            }
        });
    }

    fn begin(&mut self, name: Name, work: impl Future<Output = Step> + Send + 'static) {
        if self.in_progress.len() >= MAX_IN_PROGRESS {
            METRICS.shed.inc();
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
                    let taken = self.peer.home().take_over(&warrant)?;
                    if taken.is_ok() {
                        self.listen(warrant.group().name()).await?;
                    }
                    self.answer(
                        name,
                        &taken.map_or_else(Receipt::Refused, |()| Receipt::Nothing),
                    )
                    .await;
                }
                Step::Answer(receipt) => self.answer(name, &receipt).await,
            }
            if batch.len() < MAX_BATCH {
                ready = self.steps.next().now_or_never().flatten();
            }
        }
        // Subscribers would skip what an outdated key signs. The publishers will send it again.
        if batch.is_empty() || self.peer.home().needs_keys() {
            for name in &names {
                self.in_progress.remove(name);
            }
            return Ok(());
        }
        let receipts = self.peer.home().moderate(batch)?;
        self.readers.announce(&self.peer).await?;
        for (name, receipt) in names.into_iter().zip(receipts) {
            self.answer(name, &receipt).await;
        }
        // Lets the answers out, and more requests in, before the next batch takes the thread.
        tokio::task::yield_now().await;
        Ok(())
    }

    async fn answer(&mut self, name: Name, receipt: &Receipt) {
        self.in_progress.remove(&name);
        self.peer.net.put_receipt(name, receipt).await;
    }
}

impl Log for Peer {
    fn stored(&self, group: &Group, sequence: u64) -> anyhow::Result<Option<Packet>> {
        self.home().stored(group, sequence)
    }
}

impl Peer {
    /// Hands `group` to `delegate` for `duration`, or renews the warrant.
    pub async fn delegate(
        &self,
        group: &Group,
        delegate: &Id,
        duration: Duration,
    ) -> anyhow::Result<()> {
        ensure!(
            *delegate != self.id,
            "a moderator cannot be its own delegate"
        );
        let offer = async |warrant: Option<&Warrant>| {
            let mut interest = Request::Delegate(delegate.clone()).interest(group, rand::random());
            if let Some(warrant) = warrant {
                interest = interest.with_parameters(warrant.data().wire());
            }
            match Receipt::decode(self.net.fetch(interest).await?.content())? {
                Receipt::Refused(Refusal::Policy) => {
                    bail!("{delegate} does not stand in for {}", self.id)
                }
                Receipt::Refused(refusal) => bail!("{delegate} refuses the warrant: {refusal}"),
                _ => Ok(()),
            }
        };
        // Handing over cannot be undone, so first see that the delegate is there and willing.
        offer(None).await?;
        let warrant = self.home().hand_over(
            group,
            delegate,
            unix_milliseconds() + duration.as_millis() as u64,
        )?;
        offer(Some(&warrant))
            .await
            .context("the group is closed until `delegate` succeeds")
    }
}

/// A packet waits as its wire form, and is taken apart only when its batch is due.
async fn submission(peer: Peer, group: Group, wire: Bytes) -> Step {
    match Packet::decode(wire) {
        // Anyone can get a status from its member, so one counts only as the answer to a poll.
        Ok(packet) if packet.hops().is_empty() && packet.post().kind == Kind::Status => {
            refuse(Refusal::Misdirected)
        }
        packet => prepare(peer, group, packet).await,
    }
}

async fn prepare(peer: Peer, group: Group, packet: Result<Packet, Refusal>) -> Step {
    let packet = match packet {
        Ok(packet) => packet,
        Err(refusal) => return refuse(refusal),
    };
    peer.fetch_certificates_for(std::slice::from_ref(&packet))
        .await;
    Step::Moderate(group, Box::new(packet))
}

/// Step 2 of the paper's figure 3. Only members are polled.
async fn poll(peer: Peer, group: Group, member: Option<Id>) -> Step {
    let Some(member) = member else {
        return refuse(Refusal::Policy);
    };
    let interest = Request::Poll(member).interest(&group, 0);
    match timeout(peer.net.lifetime(), peer.net.fetch(interest)).await {
        Ok(Ok(status)) => prepare(peer, group, Packet::new(status)).await,
        _ => Step::Answer(Receipt::Refused(Refusal::Silent)),
    }
}

fn refuse(refusal: Refusal) -> Step {
    METRICS.refuse(refusal);
    Step::Answer(Receipt::Refused(refusal))
}
