//! Drives an established session: its stream, its timers, and its questions to the agent.

use std::pin::Pin;
use std::time::Duration;

use secbed_dtn_agent::{ContactId, Impostor, Outgoing, Standing};
use secbed_dtn_protocol::tcpcl::{Event, Message, Session, Termination};
use secbed_dtn_protocol::{NodeId, Refusal};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::{Instant, sleep_until};

use super::greeting::{Failure, Opened};
use super::pace::{Pace, decayed};
use super::seats::Seat;
use super::stream::Stream;
use crate::agent_thread::Verdicts;
use crate::node::Node;

/// A peer that answers no segment for this long, or six times `--patience`, holds bundles back.
const STALL: Duration = Duration::from_secs(60);
const NEVER: Duration = Duration::from_secs(365 * 86_400);
/// The least and the most that one write gathers. It may go past that by one message.
const WRITE: (u64, u64) = (1024, 64 * 1024);

type Pending<T> = Option<Pin<Box<dyn Future<Output = T> + Send>>>;

struct Driver<'a> {
    node: &'a Node,
    contact: ContactId,
    peer: NodeId,
    session: Session,
    keepalive: Option<Duration>,
    preview: Pending<Result<(), Refusal>>,
    /// The session's window bounds these.
    verdicts: (Verdicts, UnboundedReceiver<Result<(), Refusal>>),
    bundles: Pending<Result<Vec<Outgoing>, Impostor>>,
    pace: Pace,
    heard: Instant,
    said: Instant,
    /// When the peer last owed nothing, or sent more than a keepalive.
    progressed: Instant,
    ending_since: Option<Instant>,
    failure: Option<Failure>,
}

pub async fn run(node: &Node, opened: Opened, seat: &Seat<'_>) -> Result<(), Failure> {
    let Opened {
        mut stream,
        neighbour,
        hello,
        keepalive,
    } = opened;
    let (peer, version, dialled) = (neighbour.node.clone(), neighbour.version, neighbour.dialled);
    let opening = node.ask(|agent| (agent.standing(&neighbour), agent.open_contact(neighbour)));
    let (Some(standing), Ok(contact)) = opening.await else {
        // RFC 9174, sections 4.3 and 4.4.4.3.
        stream.close(Some(Termination::ContactFailure.into())).await;
        return Err(impostor(&peer));
    };
    if standing != Standing::Unproved && !dialled {
        seat.promote(peer.clone());
    }
    if standing != Standing::Unproved {
        secbed_runtime::lock(&node.failed_calls).remove(&peer);
    }
    let now = Instant::now();
    let mut driver = Driver {
        node,
        contact,
        peer,
        session: Session::new(version, hello, node.options.bundle_limit),
        keepalive,
        preview: None,
        verdicts: unbounded_channel(),
        bundles: None,
        pace: Pace::new(now),
        heard: now,
        said: now,
        progressed: now,
        ending_since: None,
        failure: None,
    };
    let outcome = driver.drive(&mut stream, seat).await;
    let carried = driver.session.acknowledged();
    node.tell(move |agent| agent.close_contact(contact, carried));
    stream.close(None).await;
    driver.failure.map_or(outcome, Err)
}

impl Driver<'_> {
    async fn drive(&mut self, stream: &mut Stream, seat: &Seat<'_>) -> Result<(), Failure> {
        let Stream { reader, writer } = stream;
        let (mut is_dismissed, mut broken) = (false, None);
        loop {
            // All that have come, so that a bundle's acknowledgement leaves ahead of its echo.
            while let Ok(verdict) = self.verdicts.1.try_recv() {
                self.session.decide(verdict);
                self.on_read(usize::MAX);
            }
            while self.session.can_handle() {
                match reader.decode() {
                    Ok(Some(message)) => self.handle(message),
                    Ok(None) => break,
                    Err(violation) => {
                        (self.node).tell(|agent| agent.note_refusal(Refusal::Malformed, None));
                        self.session.abort(violation.answer());
                        self.failure = Some(violation.into());
                    }
                }
            }
            if broken.is_some() && self.session.can_handle() {
                // All that came before the end of the stream is answered, and those answers go out.
                self.session.abort(None);
            }
            let ahead = (self.pace).ahead(self.session.acknowledged(), Instant::now());
            if writer.is_idle() {
                self.session.set_segment_len(ahead);
                while writer.len() < ahead.clamp(WRITE.0, WRITE.1) as usize
                    && let Some(message) = self.session.poll_transmit()
                {
                    writer.push(&message);
                }
            }
            self.ask_agent(ahead);
            if writer.is_idle() && self.session.is_over() {
                return broken.map_or(Ok(()), Err);
            }

            let keepalive = self.keepalive.filter(|_| writer.is_idle());
            tokio::select! {
                written = writer.flush(), if !writer.is_idle() => match written {
                    Ok(()) => self.said = Instant::now(),
                    Err(error) => return Err(error.into()),
                },
                read = reader.fill(), if self.session.can_handle() => match read {
                    Ok(length) => self.on_read(length),
                    Err(error) => broken = Some(Failure::Io(error)),
                },
                verdict = settle(&mut self.preview) => {
                    self.session.decide_start(verdict);
                    // Nothing was read meanwhile, which is no fault of the peer's.
                    self.on_read(usize::MAX);
                }
                Some(verdict) = self.verdicts.1.recv() => {
                    self.session.decide(verdict);
                    self.on_read(usize::MAX);
                }
                bundles = settle(&mut self.bundles) => match bundles {
                    Ok(bundles) => (bundles.into_iter()).for_each(|it| self.session.send(it.ticket, it.bytes)),
                    Err(Impostor) => {
                        self.session.abort(Some(Termination::ContactFailure.into()));
                        self.failure = Some(impostor(&self.peer));
                    }
                },
                reason = seat.dismissed(), if !is_dismissed => {
                    is_dismissed = true;
                    match reason {
                        Termination::Busy => self.session.abort(Some(reason.into())),
                        _ => self.session.terminate(reason),
                    }
                }
                // RFC 9174, section 5.1.1.
                () = sleep_until(self.said + keepalive.unwrap_or(NEVER)) => writer.push(&Message::Keepalive),
                () = sleep_until(deadline(self.node, self.keepalive, [self.heard, self.progressed], self.ending_since)),
                    if !self.session.is_deciding() => match self.ending_since {
                    Some(_) => return Ok(()),
                    None => self.session.abort(Some(Termination::IdleTimeout.into())),
                },
            }
        }
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Terminate { reason, .. } if !self.session.is_ending() => {
                self.failure = Some(Failure::terminated(reason));
            }
            Message::Reject { reason, header } => secbed_runtime::complain(
                "message_rejected",
                format_args!(
                    "{:?} rejected a message of type {header}, with code {reason}. Check the software there",
                    self.peer.to_string()
                ),
            ),
            _ => {}
        }
        self.session.handle(message);
    }

    fn on_read(&mut self, length: usize) {
        self.heard = Instant::now();
        if length > 1 {
            self.progressed = self.heard;
        }
    }

    fn ask_agent(&mut self, ahead: u64) {
        let (node, contact) = (self.node, self.contact);
        let (mut arrived, mut settled, mut begun) = (Vec::new(), Vec::new(), None);
        while let Some(event) = self.session.poll_event() {
            match event {
                Event::Begun(start) => begun = Some(start),
                Event::Arrived(bytes) => arrived.push(bytes),
                Event::Refused(refusal) => {
                    node.tell(move |agent| agent.note_refusal(refusal, None))
                }
                Event::Settled(ticket, outcome) => settled.push((ticket, outcome)),
            }
        }
        if !settled.is_empty() {
            node.tell(move |agent| {
                for (ticket, outcome) in settled {
                    agent.settle(contact, ticket, outcome);
                }
            });
        }
        if !arrived.is_empty() {
            node.receive(contact, arrived, self.verdicts.0.clone());
        }
        if let Some(start) = begun {
            self.preview = Some(Box::pin(node.preview(start)));
        }
        let room = self.session.room();
        if self.bundles.is_none()
            && room > 0
            && let Some(wanted) = ahead.checked_sub(2 * self.session.unsent())
        {
            self.bundles = Some(Box::pin(next_bundles(node.clone(), contact, room, wanted)));
        }
        if !self.session.is_waiting() {
            self.progressed = Instant::now() + NEVER;
        } else if self.progressed > Instant::now() {
            self.progressed = Instant::now();
        }
        if self.session.is_ending() {
            self.ending_since.get_or_insert_with(Instant::now);
        }
    }
}

/// When to give up on a peer that is silent (RFC 9174, section 5.1.1), stalls, or will not finish.
fn deadline(
    node: &Node,
    keepalive: Option<Duration>,
    [heard, progressed]: [Instant; 2],
    ending_since: Option<Instant>,
) -> Instant {
    let patience = node.options.patience;
    let silent = heard + keepalive.map_or(NEVER, |interval| 2 * interval);
    let stalled = progressed + STALL.max(6 * patience);
    ending_since.map_or(silent.min(stalled), |since| since + patience)
}

/// At least one, and more while they come to under `wanted` bytes.
async fn next_bundles(
    mut node: Node,
    contact: ContactId,
    room: usize,
    mut wanted: u64,
) -> Result<Vec<Outgoing>, Impostor> {
    loop {
        let bundles = node.ask(move |agent| {
            let (mut bundles, mut length) = (Vec::new(), 0);
            while bundles.len() < room
                && length <= wanted
                && let Some(next) = agent.next_for(contact)?
            {
                length += next.bytes.len() as u64;
                bundles.push(next);
            }
            Ok(bundles)
        });
        let bundles = bundles.await?;
        if !bundles.is_empty() {
            return Ok(bundles);
        }
        let idle_since = Instant::now();
        node.wakeup().await;
        wanted = decayed(wanted, idle_since.elapsed());
    }
}

/// Waits for an answer and clears its place, or for ever if none is due.
async fn settle<T>(pending: &mut Pending<T>) -> T {
    let Some(answer) = pending else {
        return std::future::pending().await;
    };
    let answer = answer.await;
    *pending = None;
    answer
}

fn impostor(peer: &NodeId) -> Failure {
    let why = format!(
        "it calls itself {:?}, but has not proved that node's key. If that node has made new keys, \
         use `secbed-dtn trust`. If it is an older secbed-dtn, upgrade it",
        peer.to_string()
    );
    Failure::Declined("impostor", why)
}
