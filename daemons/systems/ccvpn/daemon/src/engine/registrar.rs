//! Keeps a gateway's prefixes registered with an NDN forwarder, by NFD's management protocol.
//!
//! The commands go over the face that carries the packets, since a route leads to the face that asked.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rand::Rng;
use secbed_ccvpn_protocol::{Kind, Side, View};
use secbed_faces::{FaceId, Faces, Peer};
use secbed_ndn::Name;
use secbed_ndn::mgmt::{self, ControlParameters, ControlResponse};
use secbed_runtime::{complain, unix_milliseconds};

/// Over UDP nothing shows that a forwarder has restarted, so each route is registered again this often.
const REFRESH: Duration = Duration::from_secs(5);
/// A route counts as registered for this long, which lets a few commands be lost.
const TRUSTED: Duration = Duration::from_secs(9);
/// When a remote forwarder drops a route that is not refreshed. A local one drops it with its face.
const EXPIRY: Duration = Duration::from_secs(30);
const TIMEOUT: Duration = Duration::from_secs(1);
/// In milliseconds. It is random, since NFD refuses a command that is no later than another client's.
const RETRY: std::ops::Range<u64> = 100..500;

/// The routes at one forwarder. It has one command out at a time.
pub struct Registrar {
    pub face: FaceId,
    forwarder: Peer,
    side: Side,
    routes: BTreeMap<Name, Route>,
    asked: Option<Command>,
    /// Why the last command that failed did.
    fault: Option<String>,
    last_time: u64,
}

struct Route {
    /// One that is not stays until the forwarder has confirmed its removal.
    is_wanted: bool,
    due: Instant,
    confirmed: Option<Instant>,
}

struct Command {
    name: Name,
    prefix: Name,
    registers: bool,
    sent: Instant,
}

/// What `status` shows of a registrar.
#[derive(Clone)]
pub struct Registered {
    pub forwarder: Peer,
    pub side: Side,
    pub prefixes: Vec<(Name, bool)>,
    pub fault: Option<String>,
}

impl Registrar {
    pub fn new(face: FaceId, forwarder: Peer, side: Side) -> Self {
        Self {
            face,
            forwarder,
            side,
            routes: BTreeMap::new(),
            asked: None,
            fault: None,
            last_time: 0,
        }
    }

    /// Sets the prefixes that should be registered. Others are withdrawn.
    pub fn want(&mut self, prefixes: &[Name], now: Instant) {
        for prefix in prefixes {
            let new = Route {
                is_wanted: true,
                due: now,
                confirmed: None,
            };
            self.routes.entry(prefix.clone()).or_insert(new);
        }
        for (prefix, route) in &mut self.routes {
            if route.is_wanted != prefixes.contains(prefix) {
                (route.is_wanted, route.due, route.confirmed) = (!route.is_wanted, now, None);
            }
        }
    }

    /// A connection that ends or begins has no routes.
    pub fn forget(&mut self, now: Instant) {
        self.asked = None;
        self.routes.retain(|_, it| it.is_wanted);
        (self.routes.values_mut()).for_each(|it| (it.due, it.confirmed) = (now, None));
    }

    /// Sends the next command, if one is due.
    pub fn tick(&mut self, faces: &mut Faces, now: Instant) {
        let Some(face) = faces.get(self.face) else {
            return;
        };
        let (is_up, is_local) = (face.is_up(), face.remote.address.is_local());
        if let Some(command) = self.asked.take_if(|it| now - it.sent > TIMEOUT) {
            self.fail(&command, "it does not answer", is_local, now);
        }
        let due = self.routes.iter().filter(|it| it.1.due <= now);
        let next = due.min_by_key(|it| it.1.due);
        let Some((prefix, route)) = next.filter(|_| is_up && self.asked.is_none()) else {
            return;
        };
        let mut parameters = ControlParameters::named(prefix.clone());
        if route.is_wanted {
            // With capture, no shorter route takes a private name out in the clear.
            let capture = if self.side == Side::Inside {
                mgmt::ROUTE_CAPTURE
            } else {
                0
            };
            parameters.flags = Some(mgmt::ROUTE_CHILD_INHERIT | capture);
            parameters.expiration_period = (!is_local).then_some(EXPIRY.as_millis() as u64);
        }
        let scope = if is_local { "localhost" } else { "localhop" };
        let verb = if route.is_wanted {
            "register"
        } else {
            "unregister"
        };
        self.last_time = unix_milliseconds().max(self.last_time + 1);
        let verb = [scope, "nfd", "rib", verb].into_iter().collect();
        let command = mgmt::command_under(&verb, &parameters, self.last_time, rand::random());
        let mut command = command.with_lifetime(TIMEOUT);
        command.nonce = Some(rand::random());
        if let Ok(wire) = command.encode() {
            faces.send(self.face, &wire);
        }
        self.asked = Some(Command {
            name: command.name,
            prefix: prefix.clone(),
            registers: route.is_wanted,
            sent: now,
        });
    }

    /// Says whether the packet, which came on this registrar's face, was the answer to its command.
    pub fn takes(&mut self, packet: &View<'_>, faces: &mut Faces, now: Instant) -> bool {
        let answers = |it: &mut Command| {
            packet.kind != Kind::Interest && packet.name.starts_with(it.name.value())
        };
        let Some(command) = self.asked.take_if(answers) else {
            return false;
        };
        let is_local = faces.is_local(self.face);
        match ControlResponse::decode(packet.payload) {
            _ if packet.kind != Kind::Content => {
                self.fail(&command, "it takes no commands here", is_local, now)
            }
            Ok(it) if it.code == 200 => self.confirm(&command, now),
            Ok(it) => self.fail(
                &command,
                &format!("it answers {} {}", it.code, it.text),
                is_local,
                now,
            ),
            Err(_) => self.fail(&command, "its answer cannot be read", is_local, now),
        }
        self.tick(faces, now);
        true
    }

    pub fn report(&self, now: Instant) -> Registered {
        let wanted = self.routes.iter().filter(|it| it.1.is_wanted);
        Registered {
            forwarder: self.forwarder.clone(),
            side: self.side,
            prefixes: wanted
                .map(|(prefix, it)| (prefix.clone(), it.is_registered(now)))
                .collect(),
            fault: self.fault.clone(),
        }
    }

    fn confirm(&mut self, command: &Command, now: Instant) {
        let (prefix, forwarder) = (&command.prefix, &self.forwarder);
        // A reload may have overtaken the command.
        match self
            .routes
            .get_mut(prefix)
            .filter(|it| it.is_wanted == command.registers)
        {
            Some(route) if route.is_wanted => {
                if !route.is_registered(now) {
                    tracing::info!("{prefix} is registered with {forwarder}");
                }
                (route.due, route.confirmed) = (now + REFRESH, Some(now));
            }
            Some(_) => _ = self.routes.remove(prefix),
            None => {}
        }
    }

    fn fail(&mut self, command: &Command, reason: &str, is_local: bool, now: Instant) {
        let remedy = match is_local {
            true => "check that it is an NDN forwarder, and that it lets this user register routes",
            false => {
                "check that it runs, and takes registrations under /localhop: secbed-forwarder needs `--localhop-registration true`, and NFD `localhop_security`"
            }
        };
        let fault = self.fault.insert(format!("{reason}; {remedy}"));
        let (prefix, forwarder) = (&command.prefix, &self.forwarder);
        let verb = if command.registers {
            "register"
        } else {
            "unregister"
        };
        complain(
            "registration",
            format_args!("cannot {verb} {prefix} with {forwarder}: {fault}"),
        );
        if let Some(route) = self.routes.get_mut(prefix) {
            route.due = now + Duration::from_millis(rand::thread_rng().gen_range(RETRY));
        }
    }
}

impl Route {
    fn is_registered(&self, now: Instant) -> bool {
        self.confirmed.is_some_and(|at| now - at < TRUSTED)
    }
}
