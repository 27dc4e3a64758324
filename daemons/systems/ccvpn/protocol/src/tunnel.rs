//! One tunnel at its consumer side: its keys, and whether the far end answers.

use rand::Rng;
use secbed_ccvpn_crypto::{Credentials, Initiator, Millis, Padding, SealError};

use crate::{Event, FaceId, Format, LIFETIME, Liveness, Obstacle, Output, TunnelState};

/// After this long with Interests out and no authentic reply, the far end may have restarted.
const SILENCE: Millis = 500;
/// The wait between hellos. It is random so that workers that share a key take different slots.
const RETRY: std::ops::Range<Millis> = 200..500;
/// For how long an Interest waits for a session.
const HOLD_TIME: Millis = 1500;
/// The same while keepalives go unanswered. A forwarder passes on no return after the Interest's lifetime.
const HOLD_TIME_WHILE_DOWN: Millis = 250;
/// The wait between copies of a presentation.
const REPEAT: Millis = 500;
/// The wait after a presentation that was refused or could not be made.
const BACK_OFF: Millis = 2000;

/// Where a tunnel leads, and what it carries.
#[derive(Clone)]
pub struct TunnelSettings {
    /// The private prefixes. Tunnels that have one in common share its load.
    pub prefixes: Vec<Vec<u8>>,
    /// The far gateway's name.
    pub gateway: Vec<u8>,
    /// The first hop towards it.
    pub face: FaceId,
    /// Its keys.
    pub credentials: Credentials,
    /// Of Interests.
    pub padding: Padding,
    /// Whether cover requests hide the lengths of files.
    pub cover: bool,
    /// For how long a session is used.
    pub rekey: Millis,
    /// After this long without a reply the far end is asked for one. With `None` an idle tunnel is silent.
    pub keepalive: Option<Millis>,
}

/// What an operator may know of a tunnel.
#[derive(Clone, Copy, Debug, Default)]
pub struct TunnelReport {
    /// Whether its far end answers.
    pub liveness: Liveness,
    /// Of its session, if it has one.
    pub session_age: Option<Millis>,
    /// How many requests wait for their reply.
    pub in_flight: usize,
}

pub struct Tunnel {
    pub initiator: Initiator,
    pub face: FaceId,
    pub padding: Padding,
    pub cover: bool,
    /// Of the last file that had several chunks, or 0.
    pub chunk_size: u16,
    /// The most payload of an outer Interest.
    pub limit: usize,
    pub liveness: Liveness,
    /// When the first Interest since the last reply left. Hellos do not count here.
    pub unanswered_since: Option<Millis>,
    pub in_flight: usize,
    pub last_used: u64,
    /// Whether a hello waits for its proof of work. More would only be challenged too.
    pub is_solving: bool,
    format: Format,
    rekey: Millis,
    keepalive: Option<Millis>,
    last_keepalive: Millis,
    /// When the first keepalive since the last reply left.
    tested_since: Option<Millis>,
    /// The presentation that waits for its verdict, and when it was last sent.
    presented: Option<(Vec<u8>, Millis)>,
    last_probe: Millis,
    pause: Millis,
    prefix_size: usize,
    name: Vec<u8>,
}

impl Tunnel {
    pub fn new(format: Format, settings: TunnelSettings) -> Self {
        let name = settings.gateway;
        Self {
            initiator: Initiator::new(settings.credentials),
            face: settings.face,
            padding: settings.padding,
            cover: settings.cover,
            chunk_size: 0,
            // Room is left for the Nack that may return it.
            limit: format.max_payload(name.len() + 16),
            liveness: Liveness::default(),
            unanswered_since: None,
            in_flight: 0,
            last_used: 0,
            is_solving: false,
            format,
            rekey: settings.rekey,
            keepalive: settings.keepalive,
            last_keepalive: 0,
            tested_since: None,
            presented: None,
            last_probe: 0,
            pause: 0,
            prefix_size: name.len(),
            name,
        }
    }

    /// Whether these settings lead to the same far end, under the same keys.
    pub fn fits(&self, settings: &TunnelSettings) -> bool {
        self.face == settings.face
            && self.name[..self.prefix_size] == settings.gateway
            && *self.initiator.credentials() == settings.credentials
    }

    /// Takes settings that [fit](Self::fits).
    pub fn retune(&mut self, settings: &TunnelSettings) {
        (self.padding, self.cover, self.rekey) = (settings.padding, settings.cover, settings.rekey);
        (self.keepalive, self.is_solving) = (settings.keepalive, false);
    }

    pub fn report(&mut self, now: Millis) -> TunnelReport {
        TunnelReport {
            liveness: self.liveness,
            session_age: self.initiator.session_age(now),
            in_flight: self.in_flight,
        }
    }

    /// The name of the last outer Interest.
    pub fn outer_name(&self) -> &[u8] {
        &self.name
    }

    pub fn hold_time(&self, now: Millis) -> Millis {
        match (self.keepalive, self.liveness.state(now)) {
            (Some(_), TunnelState::Down) => HOLD_TIME_WHILE_DOWN,
            _ => HOLD_TIME,
        }
    }

    /// Notes that an Interest has left.
    pub fn await_reply(&mut self, now: Millis) {
        self.unanswered_since.get_or_insert(now);
        // Its producer may be the silent one. With no keepalive to find that out, only hellos count.
        if self.keepalive.is_some() || !self.initiator.uses_sessions() {
            self.liveness.waiting_since.get_or_insert(now);
        }
    }

    /// Notes an authentic reply.
    pub fn hear(&mut self, now: Millis) {
        (self.unanswered_since, self.tested_since) = (None, None);
        self.liveness = Liveness {
            heard: Some(now),
            ..Liveness::default()
        };
    }

    /// Whether to ask for a sign of life now. Unanswered ones follow quickly at first, and then ever more slowly.
    pub fn take_keepalive(&mut self, now: Millis) -> bool {
        let Some(interval) = self.keepalive else {
            return false;
        };
        let quiet = now.abs_diff(self.last_keepalive);
        let is_due = match (self.liveness.waiting_since, self.liveness.heard) {
            (Some(since), _) => {
                let waited = now.abs_diff(since);
                waited.min(quiet) > (waited / 4).min(interval).max(SILENCE)
            }
            (None, heard) => heard.is_none_or(|at| now.abs_diff(at) >= interval),
        };
        if is_due {
            self.last_keepalive = now;
            self.tested_since.get_or_insert(now);
            self.liveness.waiting_since.get_or_insert(now);
        }
        is_due
    }

    /// Sends a hello if one is due, and says whether this tunnel is worth the next Interest.
    pub fn prepare(&mut self, now: Millis, scratch: &mut Vec<u8>, out: &mut impl Output) -> bool {
        let is_overdue = |since: Option<Millis>| since.is_some_and(|it| now.abs_diff(it) > SILENCE);
        let is_silent = is_overdue(self.unanswered_since);
        if !self.initiator.uses_sessions() {
            // With no hello to send, only an Interest can find out whether the far end is back.
            return !is_silent || self.take_probe(now);
        }
        let age = self.initiator.session_age(now);
        // A silent producer is no reason for a new session, and a keepalive tells the two apart.
        let is_lost = is_silent && (self.keepalive.is_none() || is_overdue(self.tested_since));
        let is_due = is_lost || age.is_none_or(|age| age >= self.rekey);
        if is_due
            && !self.is_solving
            && self.initiator.candidacy().is_none()
            && self.take_probe(now)
        {
            self.hello(now, scratch, out);
        }
        age.is_some() && !is_silent
    }

    fn hello(&mut self, now: Millis, scratch: &mut Vec<u8>, out: &mut impl Output) {
        self.presented = None;
        let label = |payload: &[u8]| self.format.payload_id(payload);
        if self.initiator.hello(now, scratch, label).is_ok() {
            self.liveness.waiting_since.get_or_insert(now);
            self.send(scratch, out);
        }
    }

    /// Keeps the presentation for [`Tunnel::repeat`]. Without one the candidacy ends.
    pub fn present(&mut self, presentation: Option<Vec<u8>>, now: Millis) {
        match presentation {
            Some(presentation) => self.presented = Some((presentation, 0)),
            None => self.back_off(Obstacle::NothingShown, now),
        }
    }

    /// Sends the presentation if a copy is due.
    pub fn repeat(&mut self, now: Millis, scratch: &mut Vec<u8>, out: &mut impl Output) {
        let is_due = |(_, sent): &&mut (_, Millis)| now.abs_diff(*sent) >= REPEAT;
        let Some((presentation, sent)) = self.presented.as_mut().filter(is_due) else {
            return;
        };
        *sent = now;
        let label = |payload: &[u8]| self.format.payload_id(payload);
        match (self.initiator).present(presentation, self.limit, scratch, label) {
            Ok(()) => _ = self.send(scratch, out),
            Err(SealError::TooLarge) => {
                out.count(Event::TooLarge);
                self.back_off(Obstacle::NothingShown, now);
            }
            Err(_) => self.presented = None,
        }
    }

    /// Gives up the candidacy. The present session, if there is one, stays in use.
    pub fn back_off(&mut self, obstacle: Obstacle, now: Millis) {
        self.liveness.obstacle = Some(obstacle);
        self.initiator.withdraw();
        (self.presented, self.last_probe, self.pause) = (None, now, BACK_OFF);
    }

    /// Sends an outer Interest, and gives the digest that ends its name.
    pub fn send(&mut self, payload: &[u8], out: &mut impl Output) -> [u8; 32] {
        let id = self.format.payload_id(payload);
        self.name.truncate(self.prefix_size);
        self.format.put_payload_id(&mut self.name, &id);
        out.send_with(self.face, |out| {
            (self.format).put_interest(out, &self.name, LIFETIME, Some(payload));
        });
        id
    }

    fn take_probe(&mut self, now: Millis) -> bool {
        let is_due = now.abs_diff(self.last_probe) >= self.pause;
        if is_due {
            (self.last_probe, self.pause) = (now, rand::thread_rng().gen_range(RETRY));
        }
        is_due
    }
}
