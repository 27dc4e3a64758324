//! Why a packet went no further, and what would put that right, in words for the log and the console.

use std::fmt::{Display, from_fn};

use secbed_ccnx::return_code;
use secbed_ccvpn_crypto::{Rejection, request_kind};
use secbed_ccvpn_protocol::{Event, Kind, Side, View};
use secbed_faces::{FaceId, Faces};
use secbed_runtime::complain;

use crate::config::Settings;
use crate::packets;
use crate::reader::format_of;

/// The packet that an event is about.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub face: FaceId,
    pub side: Side,
    pub is_readable: bool,
    pub is_interest: bool,
    /// Of the payload. From outside it is the kind of message.
    pub first_byte: Option<u8>,
}

/// What the gateway explained before it counted the event.
#[derive(Default)]
pub struct Facts {
    pub rejection: Option<Rejection>,
    pub code: Option<u8>,
    pub name: Option<Vec<u8>>,
}

/// An event that may be a refusal. Its words are put together only if they are logged or shown.
pub struct Refusal<'a> {
    pub event: Event,
    pub facts: &'a Facts,
    /// `None` for what a timer ended.
    pub arrival: Option<Arrival>,
    pub settings: &'a Settings,
}

impl Arrival {
    pub fn new(face: FaceId, side: Side, packet: Option<&View<'_>>) -> Self {
        Self {
            face,
            side,
            is_readable: packet.is_some(),
            is_interest: packet.is_some_and(|it| it.kind == Kind::Interest),
            first_byte: packet.and_then(|it| it.payload.first().copied()),
        }
    }
}

impl Refusal<'_> {
    pub fn log(&self, faces: &Faces) {
        let is_worth_a_line = match self.event {
            Event::Returned | Event::Challenge => true,
            // The far gateway's verifier has logged its reason.
            Event::Refused => self.arrival.is_some(),
            event => event.is_drop(),
        };
        if !is_worth_a_line {
            return;
        }
        let message = from_fn(|out| {
            let (cause, remedy) = self.words();
            if let Some(arrival) = &self.arrival {
                write!(out, "from {}: ", packets::peer(faces, arrival.face))?;
            }
            write!(out, "{cause}; {remedy}")
        });
        complain(self.event.label(), format_args!("{message}"));
    }

    pub fn cause(&self) -> impl Display {
        from_fn(|out| out.write_str(&self.words().0))
    }

    /// The cause, and the remedy.
    fn words(&self) -> (String, String) {
        match self.arrival {
            Some(it) if !it.is_readable => (
                format!("it is no {} packet", self.settings.protocol),
                "give its sender and this gateway the same `protocol`".into(),
            ),
            Some(it) if it.is_interest && it.side == Side::Outside => {
                self.of_request(it.first_byte)
            }
            _ => self.of_traffic(),
        }
    }

    /// For what claims to come from another gateway's tunnel.
    fn of_request(&self, kind: Option<u8>) -> (String, String) {
        let (format, name) = (format_of(self.settings.protocol), self.name());
        let Some(service) = &self.settings.service else {
            return words(
                format!(
                    "an Interest for {name} came from outside, and this gateway has no [serve]"
                ),
                "if its sender belongs inside, add its address to `inside.from`",
            );
        };
        match (self.event, self.facts.rejection, kind.unwrap_or(0)) {
            (_, Some(Rejection::Unauthorised(key)), _) => words(
                format!("the key {key} is not allowed"),
                "if that gateway is yours, add the key to `serve.allow` and reload",
            ),
            (_, Some(Rejection::NotAdmitting), _) => words(
                "it offers a credential, and this gateway admits none",
                "set `serve.admit`, or give that tunnel another `mode`",
            ),
            (_, Some(Rejection::Stale(ahead)), _) => words(
                format!("its time is {:+} s from ours", ahead / 1000),
                "set both clocks to within 30 s, unless it is a replay",
            ),
            (Event::NotTunnelled, ..) => words(
                format!(
                    "an Interest for {name} came from outside, and this gateway is {}",
                    format.display(&service.name)
                ),
                "a tunnel's `gateway` must be that name, and consumers must ask from the inside",
            ),
            (
                Event::Forged,
                _,
                request_kind::HANDSHAKE | request_kind::ANONYMOUS_HANDSHAKE | request_kind::SEALED,
            ) => words(
                "it was made for another key, or altered",
                match service.policy.allowed.as_ref().is_some_and(Vec::is_empty)
                    && !service.policy.admits
                {
                    true => "this gateway takes only tunnels with the `mode` shared-key".into(),
                    false => format!(
                        "that tunnel's `public_key` must be {}",
                        service.keys.public()
                    ),
                },
            ),
            (Event::UnknownTag, _, request_kind::SHARED_HELLO) => words(
                "its hello fits no shared key, or is a replay",
                "check that its key is in `serve.shared_keys`, that its `gateway` is `serve.name`, and both clocks",
            ),
            (Event::UnknownTag, ..) => words(
                "its tag belongs to no session, or has been used",
                "after a restart or a reload its sender shakes hands again by itself; otherwise it is a replay",
            ),
            (Event::Replayed, ..) => words(
                "it has been seen before",
                "if this goes on, look for a router that repeats packets",
            ),
            (Event::SealedBox, ..) => words(
                "it is a sealed box, and this gateway admits by credential",
                "give that tunnel the `mode` handshake",
            ),
            (Event::Challenge, ..) => words(
                "it must solve a puzzle first, since public-key work is past the free rate",
                "if this is no flood, raise `serve.puzzle_free_rate`",
            ),
            (Event::Malformed, ..) => words(
                "it is no tunnel's request that this version knows",
                "run the same version of secbed-ccvpn at both ends",
            ),
            (Event::NoRoute, ..) => words(
                format!("{name} is not served"),
                "add its prefix to `serve.routes`, or take it out of that tunnel's `prefixes`",
            ),
            _ => self.of_traffic(),
        }
    }

    fn of_traffic(&self) -> (String, String) {
        let (name, code) = (self.name(), self.facts.code.map(return_code::describe));
        match (self.event, code) {
            (Event::NoRoute, Some(code)) => words(
                format!("a handshake was returned: {code}"),
                "give the routers on the way a route to the tunnel's `gateway`",
            ),
            (Event::Returned, Some(code)) => words(
                format!("the Interest for {name} was returned: {code}"),
                match self.arrival.map(|it| it.side) {
                    Some(Side::Inside) => "check the name, and the producer's log",
                    _ => "check the name, the far gateway's log, and the routes to that gateway",
                },
            ),
            (Event::NoRoute, _) => words(
                format!("no tunnel takes {name}"),
                "add its prefix to a tunnel's `prefixes`",
            ),
            (Event::TunnelDown, _) => words(
                format!("the Interest for {name} was returned, since its tunnel has no session"),
                "`secbed-ccvpn health` says why, and so does the far gateway's log",
            ),
            (Event::Expired, _) => words(
                format!("no answer came in time for {name}"),
                "check that the tunnel is up, and that a producer answers at the far gateway's `serve.routes`",
            ),
            (Event::Refused, _) => words(
                "the far gateway refused the credential",
                "`show` must agree with its `admit`; its log has the reason",
            ),
            (Event::WrongAnswer, _) => words(
                format!("the far gateway answered {name} with something else"),
                "it is faulty or hostile, so consider removing its tunnel",
            ),
            (Event::Unsolicited, _) => words(
                "no Interest waits for it",
                "a few are late or repeated answers; if there are many, check the path's delay",
            ),
            (Event::HopLimit, _) => words(
                format!("the Interest for {name} has no hops left"),
                "look for a routing loop through this gateway",
            ),
            (Event::TooLarge, _) => words(
                "a packet does not fit the padding or the outer packet",
                "raise a fixed `padding`, or make the packets smaller, as with `serve --chunk`",
            ),
            (Event::TableFull, _) => words(
                "too many Interests are pending",
                "find the producer that does not answer, or raise `workers`",
            ),
            (Event::Challenge, _) => words(
                "a puzzle was demanded, and is being solved",
                "if this goes on, look for a flood at the far gateway",
            ),
            (Event::Overworked, _) if self.facts.rejection.is_some() => words(
                "a welcome was not tried, since too many forged ones came before it",
                "something on the path forges packets",
            ),
            (Event::Overworked, _) => words(
                "puzzles are too hard or too many",
                "lower the far gateway's `puzzle_bits`, or give the tunnel the `mode` handshake",
            ),
            (Event::Malformed, _) => words(
                "it is no tunnel's reply that this version knows",
                "run the same version of secbed-ccvpn at both ends",
            ),
            _ => words(
                "it fails authentication",
                "something on the path alters or forges packets",
            ),
        }
    }

    /// A private name is cut to its configured prefix or its first segment, unless the log is at
    /// `debug`. A log would keep it long after the keys that hid it are gone.
    fn name(&self) -> String {
        let format = format_of(self.settings.protocol);
        let Some(name) = &self.facts.name else {
            return "a request".into();
        };
        if self.event == Event::NotTunnelled || tracing::enabled!(tracing::Level::DEBUG) {
            return format.display(name).to_string();
        }
        let routes = self.settings.service.iter().flat_map(|it| &it.routes);
        let tunnelled = self.settings.tunnels.iter().flat_map(|it| &it.1.prefixes);
        let prefixes = tunnelled.chain(routes.map(|it| &it.0));
        let known = prefixes.filter(|it| name.starts_with(it)).map(Vec::len);
        let first = format
            .split_segment(name)
            .map_or(0, |(.., rest)| name.len() - rest.len());
        let (shown, hidden) = name.split_at(known.fold(first, usize::max));
        let mark = if hidden.is_empty() { "" } else { "/…" };
        format!("{}{mark}", format.display(shown))
    }
}

fn words(cause: impl Into<String>, remedy: impl Into<String>) -> (String, String) {
    (cause.into(), remedy.into())
}
