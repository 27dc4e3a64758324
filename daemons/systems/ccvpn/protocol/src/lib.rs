//! The gateway of "Namespace Tunnels in Content-Centric Networks", with no I/O and no clock.
//!
//! Read [`Gateway`] first, and then [`Format`], which hides the differences between CCNx and NDN.
//! The gateway has no path by which a packet crosses in the clear: what no tunnel takes is returned
//! or dropped.

mod answer;
mod challenge;
mod consumer_side;
mod cover;
mod event;
mod format;
mod held;
mod liveness;
mod pending;
mod producer_side;
mod tunnel;
mod view;

use std::sync::Arc;

use secbed_ccnx::{HOP_LIMIT_OFFSET, return_code};
use secbed_ccvpn_crypto::{Claim, HandshakeHash, Millis, Rejection};

pub use answer::{AnswerCheck, Asked, RequestedContent};
pub use challenge::Challenged;
pub use event::{Detail, Event};
pub use format::{ContentFields, Format, RsaKey};
pub use liveness::{Liveness, Obstacle, TunnelState};
pub use pending::{LIFETIME, MAX_PENDING};
pub use producer_side::Service;
pub use secbed_forwarding::FaceId;
pub use tunnel::{TunnelReport, TunnelSettings};
pub use view::{Kind, View};

use crate::consumer_side::ConsumerSide;
use crate::producer_side::ProducerSide;

/// Which network a face leads to.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Side {
    /// The trusted domain.
    Inside,
    /// The public network.
    Outside,
}

/// Where the gateway's decisions go.
pub trait Output {
    /// Sends the packet that `write` appends.
    fn send_with(&mut self, face: FaceId, write: impl FnOnce(&mut Vec<u8>));
    /// Counts something that happened.
    fn count(&mut self, event: Event);
    /// Says more about the event that is counted next.
    fn explain(&mut self, _: Detail<'_>) {}
}

/// Slow work. Do it where it holds up no packet.
pub enum Task {
    /// [Solve](Challenged::solve) this, and give it to [`Gateway::repeat`].
    Solve(Challenged),
    /// Make a presentation, and give it to [`Gateway::present`].
    Prove {
        /// The tunnel's position in the gateway's settings.
        tunnel: usize,
        /// What the presentation must be bound to.
        hash: HandshakeHash,
    },
    /// Verify this, and tell the responder with [`decide`](secbed_ccvpn_crypto::Responder::decide).
    Verify(Claim),
}

/// Either end of any number of tunnels, or both.
///
/// Give it each packet with [`Gateway::handle`], and call [`Gateway::tick`] at least four times a second.
/// Also empty [`Gateway::poll_task`], and call [`Gateway::release`] each millisecond while it [holds](Gateway::is_holding) packets.
pub struct Gateway {
    consumer_side: ConsumerSide,
    producer_side: Option<ProducerSide>,
}

impl Gateway {
    /// A gateway that sends into `tunnels`, and answers other gateways if it has a `service`.
    pub fn new(format: Format, tunnels: Vec<TunnelSettings>, service: Option<Service>) -> Self {
        Self {
            consumer_side: ConsumerSide::new(format, tunnels),
            producer_side: service.map(|service| ProducerSide::new(format, service)),
        }
    }

    /// Replaces the default, which is [`RequestedContent`].
    #[must_use]
    pub fn with_answer_check(mut self, check: Arc<dyn AnswerCheck>) -> Self {
        self.consumer_side.answer_check = check;
        self
    }

    /// Takes new settings. A tunnel with the same far gateway, face and keys keeps its session and
    /// its Interests. Those of other tunnels are routed again. A service cannot be added or removed.
    pub fn reconfigure(
        &mut self,
        tunnels: Vec<TunnelSettings>,
        service: Option<Service>,
        now: Millis,
        out: &mut impl Output,
    ) {
        self.consumer_side.reconfigure(tunnels, now, out);
        if let Some((end, service)) = self.producer_side.as_mut().zip(service) {
            end.reconfigure(service);
        }
    }

    /// The state of each tunnel, in the order of their settings.
    pub fn tunnels(&mut self, now: Millis) -> impl Iterator<Item = TunnelReport> {
        self.consumer_side.reports(now)
    }

    /// Runs the algorithm that the packet's kind and side call for.
    pub fn handle(
        &mut self,
        side: Side,
        face: FaceId,
        packet: &View<'_>,
        now: Millis,
        out: &mut impl Output,
    ) {
        let is_request = packet.kind == Kind::Interest;
        let outcome = match (side, is_request, &mut self.producer_side) {
            (Side::Inside, true, _) => self.consumer_side.encapsulate(face, packet, now, out),
            (Side::Outside, true, Some(end)) => end.decapsulate(face, packet, now, out),
            (Side::Inside, false, Some(end)) => end.encrypt(face, packet, now, out),
            (Side::Outside, false, _) => self.consumer_side.decrypt(face, packet, now, out),
            (Side::Outside, true, None) => {
                out.explain(Detail::Interest(packet.wire));
                Event::NotTunnelled
            }
            (Side::Inside, false, None) => Event::Unsolicited,
        };
        out.count(outcome);
    }

    /// The next piece of slow work.
    pub fn poll_task(&mut self) -> Option<Task> {
        (self.consumer_side.poll_task())
            .or_else(|| self.producer_side.as_mut()?.poll_claim().map(Task::Verify))
    }

    /// Sends the outcome of a [`Task::Prove`]. With `None` the tunnel tries again after a pause.
    pub fn present(
        &mut self,
        hash: &HandshakeHash,
        presentation: Option<Vec<u8>>,
        now: Millis,
        out: &mut impl Output,
    ) {
        (self.consumer_side).present(hash, presentation, now, out);
    }

    /// Sends the outcome of a [`Task::Solve`]. An Interest that has no proof is returned.
    pub fn repeat(&mut self, request: Challenged, now: Millis, out: &mut impl Output) {
        self.consumer_side.repeat(request, now, out);
    }

    /// Whether packets of a covered fetch wait for their time.
    pub fn is_holding(&self) -> bool {
        self.consumer_side.is_holding()
            || (self.producer_side.as_ref()).is_some_and(ProducerSide::is_holding)
    }

    /// Sends those whose time has come.
    pub fn release(&mut self, now: Millis, out: &mut impl Output) {
        self.consumer_side.release(now, out);
        if let Some(end) = &mut self.producer_side {
            end.release(now, out);
        }
    }

    /// Ends what has expired, sends verdicts, and repeats what has had no answer.
    pub fn tick(&mut self, now: Millis, out: &mut impl Output) {
        self.consumer_side.tick(now, out);
        if let Some(end) = &mut self.producer_side {
            end.tick(now, out);
        }
    }

    /// How many Interests wait for their content, and presentations for their verdict.
    pub fn pending(&self) -> usize {
        self.consumer_side.pending() + self.producer_side.as_ref().map_or(0, ProducerSide::pending)
    }
}

fn reject(rejection: Rejection, out: &mut impl Output) -> Event {
    out.explain(Detail::Rejection(rejection));
    rejection.into()
}

/// The code with which an Interest is returned for the reason `event`.
fn code_for(event: Event) -> u8 {
    match event {
        Event::NoRoute => return_code::NO_ROUTE,
        Event::HopLimit => return_code::LIMIT_EXCEEDED,
        Event::TooLarge => return_code::MTU_TOO_LARGE,
        Event::TableFull => return_code::NO_RESOURCES,
        Event::Overworked => return_code::CONGESTED,
        _ => return_code::PATH_ERROR,
    }
}

/// A tunnel counts as one hop, which ends loops through gateways. NDN has nonces for that.
fn put_after_hop(format: Format, interest: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(interest);
    if format == Format::Ccnx {
        out[start + HOP_LIMIT_OFFSET] -= 1;
    }
}
