//! A worker's faces, the side that each leads to, and the account of what crosses them.

use std::fmt::Display;
use std::sync::Arc;

use secbed_ccvpn_crypto::request_kind;
use secbed_ccvpn_protocol::{Detail, Event, Format, Output, Side, View};
use secbed_faces::{Address, FaceId, Faces, Listener, Peer, Port};
use secbed_runtime::inspect::{self, Fate};

use super::metrics::METRICS;
use super::refusals::{Arrival, Facts, Refusal};
use crate::config::Settings;
use crate::packets::{self, Shown};
use crate::reader::format_of;

pub struct Wires {
    pub faces: Faces,
    /// Those that this worker runs under.
    pub settings: Arc<Settings>,
    format: Format,
    /// The numbers of the inside listeners, and of the faces that we opened to the inside.
    inside: Vec<u64>,
    opened: Vec<(Peer, Side, FaceId)>,
    /// The packet that is being handled, if any.
    arrival: Option<Arrival>,
    facts: Facts,
    last: (Event, Facts),
}

impl Wires {
    pub fn new(settings: Arc<Settings>, listeners: &[(Side, Listener)]) -> anyhow::Result<Self> {
        let (mut faces, mut inside) = (Faces::new()?, Vec::new());
        for (side, listener) in listeners {
            let number = faces.listen(listener.clone())?;
            inside.extend((*side == Side::Inside).then_some(number));
        }
        Ok(Self {
            faces,
            format: format_of(settings.protocol),
            settings,
            inside,
            opened: Vec::new(),
            arrival: None,
            facts: Facts::default(),
            last: (Event::Malformed, Facts::default()),
        })
    }

    /// A peer that is on both sides gets a face for each.
    pub fn face_to(&mut self, via: &Peer, side: Side) -> anyhow::Result<FaceId> {
        if let Some((.., face)) = self.opened.iter().find(|it| (&it.0, it.1) == (via, side)) {
            return Ok(*face);
        }
        let face = self.faces.reach(via, Port::Own)?;
        self.inside.extend((side == Side::Inside).then_some(face));
        self.opened.push((via.clone(), side, face));
        Ok(face)
    }

    /// Takes new settings, and closes the faces that they do not name.
    pub fn adopt(&mut self, settings: Arc<Settings>) {
        let is_unused =
            |it: &mut (Peer, Side, _)| !settings.peers().any(|used| used == (&it.0, it.1));
        for (.., face) in self.opened.extract_if(.., is_unused) {
            self.faces.close(face);
            self.inside.retain(|it| *it != face);
        }
        self.settings = settings;
    }

    /// The peers whose names do not resolve, or who take no connection.
    pub fn unreachable(&self) -> Vec<Peer> {
        let is_down = |face| self.faces.get(face).is_none_or(|it| !it.is_up());
        let down = self.opened.iter().filter(|it| is_down(it.2));
        down.map(|it| it.0.clone()).collect()
    }

    /// A face that is not known to be inside counts as outside.
    pub fn side(&self, id: FaceId) -> Side {
        let is_inside = self.faces.get(id).is_some_and(|face| {
            let Some(listener) = face.listener else {
                return self.inside.contains(&id);
            };
            self.inside.contains(&listener)
                && match (&face.remote.address, &self.settings.inside_from) {
                    (Address::Udp(peer) | Address::Tcp(peer), Some(from)) => {
                        from.contains(&peer.ip().to_canonical())
                    }
                    _ => true,
                }
        });
        if is_inside {
            Side::Inside
        } else {
            Side::Outside
        }
    }

    /// Puts what is counted from now on down to this packet, which is `None` if it cannot be read.
    pub fn begin(&mut self, face: FaceId, side: Side, packet: Option<&View<'_>>) {
        self.arrival = Some(Arrival::new(face, side, packet));
    }

    /// Shows the packet with its verdict, and gives what became of it.
    pub fn end(&mut self, packet: Option<&View<'_>>, size: usize) -> Event {
        let (event, facts) = &self.last;
        if inspect::is_on()
            && let Some(arrival) = &self.arrival
        {
            let (refusal, peer) = (
                self.refusal(*event, facts),
                packets::peer(&self.faces, arrival.face),
            );
            let (fate, verdict): (_, &dyn Display) = match event.is_drop() {
                true => (Fate::Dropped, &refusal.cause()),
                false => (Fate::Accepted, &verdict(*event, arrival)),
            };
            match packet {
                Some(packet) => Shown::new(self.format, packet, arrival.side == Side::Outside)
                    .show(fate, peer, verdict),
                None => packets::show_unreadable(peer, size),
            }
        }
        self.arrival = None;
        *event
    }

    fn refusal<'a>(&'a self, event: Event, facts: &'a Facts) -> Refusal<'a> {
        Refusal {
            event,
            facts,
            arrival: self.arrival,
            settings: &self.settings,
        }
    }
}

impl Output for Wires {
    fn send_with(&mut self, face: FaceId, write: impl FnOnce(&mut Vec<u8>)) {
        let is_outer = inspect::is_on() && self.side(face) == Side::Outside;
        packets::send(&mut self.faces, self.format, face, is_outer, write);
    }

    fn explain(&mut self, detail: Detail<'_>) {
        match detail {
            Detail::Rejection(rejection) => self.facts.rejection = Some(rejection),
            Detail::Code(code) => self.facts.code = Some(code),
            Detail::Interest(wire) => {
                self.facts.name = self.format.parse(wire).map(|it| it.name.to_vec())
            }
            Detail::Wrapped(..) | Detail::Unwrapped(..) => {}
        }
        if let Some(observer) = self.settings.observer {
            observer(self.format, detail);
        }
    }

    fn count(&mut self, event: Event) {
        METRICS.events[event as usize].inc();
        self.refusal(event, &self.facts).log(&self.faces);
        self.last = (event, std::mem::take(&mut self.facts));
    }
}

/// What the checks of a packet that was not dropped came to.
fn verdict(event: Event, arrival: &Arrival) -> &'static str {
    let is_box = arrival.first_byte == Some(request_kind::SEALED);
    match (event, arrival.is_interest) {
        (Event::InterestEncapsulated, _) => "from the inside, so it is encrypted for its tunnel",
        (Event::Held, _) => {
            "it waits for the tunnel's session, or for its turn among cover requests"
        }
        (Event::InterestDecapsulated | Event::Aggregated, _) if is_box => {
            "the box opens, is new, and its sender is allowed"
        }
        (Event::InterestDecapsulated | Event::Aggregated, _) => {
            "its tag is a session's and unused, and AES-GCM verifies"
        }
        (Event::ContentEncrypted, _) => {
            "it is encrypted under the reply key; its signature is for the consumer to check"
        }
        (Event::ContentDecrypted, _) => {
            "AES-GCM verifies under the reply key, and it answers the Interest"
        }
        (Event::Returned, _) => "the return is passed on",
        (Event::Keepalive, true) => "an authentic keepalive",
        (Event::Keepalive, false) => "it answers a keepalive",
        (Event::Cover, true) => "an authentic cover request, which hides a file's length",
        (Event::Cover, false) => "it answers a cover request",
        (Event::SessionStarted, _) => "it is authentic, and a session starts",
        (Event::Challenge, true) => "it has no proof of work, so it gets a puzzle",
        (Event::Challenge, false) => "nothing authenticates it; the puzzle is solved on a budget",
        (Event::NewEpoch, _) => {
            "it is authentic, and the Interest must be sealed again for the present epoch"
        }
        (Event::Invited, _) => "it is authentic, and a credential must follow",
        (Event::Presented, _) => "its tag and AES-GCM verify; its proof goes to the verifier",
        _ => event.label(),
    }
}

#[cfg(test)]
mod tests {
    use std::net::UdpSocket;

    use secbed_faces::Inbox;

    use super::{Address, Arc, Listener, Settings, Side, Wires};

    const CONFIG: &str = r#"
        version = 1
        [serve]
        name = "/far"
        listen = ["udp://127.0.0.1:0"]
        routes = { "/office" = "udp://127.0.0.1:1" }
        allow = []
    "#;

    #[test]
    fn only_a_listed_sender_at_an_inside_listener_is_inside() -> anyhow::Result<()> {
        for (listens, listed, side) in [
            (Side::Inside, [127, 0, 0, 1], Side::Inside),
            (Side::Inside, [127, 0, 0, 2], Side::Outside),
            (Side::Outside, [127, 0, 0, 1], Side::Outside),
        ] {
            let mut settings = Settings::new(toml::from_str(CONFIG)?, "".as_ref())?;
            settings.inside_from = Some(vec![listed.into()]);
            let listener = Listener::bind(&settings.outside[0])?;
            let Address::Udp(address) = listener.endpoint().address else {
                panic!("it listens on UDP");
            };
            let (mut wires, mut inbox) = (
                Wires::new(Arc::new(settings), &[(listens, listener)])?,
                Inbox::default(),
            );
            UdpSocket::bind("127.0.0.1:0")?.send_to(b"packet", address)?;
            while inbox.packets().next().is_none() {
                if !wires.faces.receive(&mut inbox) {
                    wires.faces.wait(None)?;
                }
            }
            assert_eq!(
                inbox.packets().next().map(|it| wires.side(it.0)),
                Some(side)
            );
        }
        Ok(())
    }
}
