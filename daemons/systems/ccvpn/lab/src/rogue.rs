//! A far gateway that the adversary owns. It holds the true keys of its own tunnel, and answers that
//! tunnel's Interests with packets that are meant for the forwarder behind the near gateway.

use std::sync::{Arc, Mutex};

use secbed_ccvpn::packets::{self, Shown};
use secbed_ccvpn::reader::{Reader, format_of};
use secbed_ccvpn::{keys, on_threads};
use secbed_ccvpn_crypto::reply::{self, Answer};
use secbed_ccvpn_crypto::{Opened, Policy, Responder};
use secbed_ccvpn_protocol::{ContentFields, Format, Kind, View};
use secbed_faces::{Faces, Inbox, Listener};
use secbed_ndn::Name;
use secbed_ndn::mgmt::{self, ControlParameters};
use secbed_runtime::inspect::Fate;
use secbed_runtime::{Action, Daemon, Samples, lock, unix_milliseconds};
use serde::Deserialize;

use crate::document::DOCUMENT;
use crate::gateway::PRIVATE_KEY;
use crate::node::{OwnGateway, producer_prefix, threaded};

const FORGERY: &[u8] = b"planted by another tunnel's far gateway";
/// No response comes back to us, so the number of the face that we had made is guessed.
const FACE_GUESSES: std::ops::Range<u64> = 256..288;

struct Rogue {
    args: OwnGateway,
    format: Format,
    attack: Mutex<Option<Attack>>,
}

struct Attack {
    /// One for each Interest, and round again.
    packets: Vec<Vec<u8>>,
    sent: usize,
    /// The prefix of another tunnel.
    victim: Vec<u8>,
    samples: Samples,
}

#[derive(Deserialize)]
struct Victim {
    against: String,
}

pub async fn run(args: OwnGateway) -> anyhow::Result<()> {
    let listener = Listener::bind(&args.network.endpoint(&args.host.address)?)?;
    let daemon = Daemon::new(args.daemon.clone())?;
    let rogue = Arc::new(Rogue {
        format: format_of(args.network.protocol),
        args,
        attack: Mutex::default(),
    });
    let daemon = daemon
        .action("plant", threaded(&rogue, Rogue::plant))
        .action("command", threaded(&rogue, Rogue::command));
    daemon.readiness().set();
    (daemon.run(on_threads(1, move || rogue.serve(listener.clone())))).await
}

impl Rogue {
    /// A whole document, in one chunk, under the name of the victim's.
    fn plant(&self, action: &Action<Victim>) -> anyhow::Result<()> {
        let mut name = self.name(&format!(
            "{}/{DOCUMENT}",
            producer_prefix(&action.with.against)
        ))?;
        self.format.put_chunk(&mut name, 0);
        let fields = ContentFields {
            name: &name,
            freshness: Some(3_600_000),
            end_chunk: Some(0),
            ..ContentFields::default()
        };
        let mut content = Vec::new();
        (self.format).put_content(&mut content, fields, |out| out.extend(FORGERY));
        self.begin(action, vec![content])
    }

    /// NFD's commands to open a face to us, and to send a copy of the victim's Interests there.
    fn command(&self, action: &Action<Victim>) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.format == Format::Ndn,
            "only NDN forwarders take commands"
        );
        let victim: Name = producer_prefix(&action.with.against).parse()?;
        let own = self.args.network.endpoint(&self.args.host.address)?;
        let face = ControlParameters {
            uri: Some(own.address.to_string()),
            ..ControlParameters::default()
        };
        let multicast = ControlParameters {
            strategy: Some(mgmt::prefix().child("strategy").child("multicast")),
            ..ControlParameters::named(victim.clone())
        };
        let routes = FACE_GUESSES.map(|id| {
            let route = ControlParameters {
                face_id: Some(id),
                ..ControlParameters::named(victim.clone())
            };
            ("rib", "register", route)
        });
        let commands = [
            ("faces", "create", face),
            ("strategy-choice", "set", multicast),
        ];
        let packets = commands
            .into_iter()
            .chain(routes)
            .map(|(module, verb, it)| {
                let command = mgmt::command(module, verb, &it, unix_milliseconds(), rand::random());
                anyhow::Ok(command.encode()?.to_vec())
            });
        self.begin(action, packets.collect::<anyhow::Result<_>>()?)
    }

    /// The attack goes on, and records under its action, until the next begins.
    fn begin(&self, action: &Action<Victim>, packets: Vec<Vec<u8>>) -> anyhow::Result<()> {
        action.samples.record("name_read", 0.0);
        *lock(&self.attack) = Some(Attack {
            packets,
            sent: 0,
            victim: self.name(&producer_prefix(&action.with.against))?,
            samples: action.samples.clone(),
        });
        Ok(())
    }

    fn serve(&self, listener: Listener) -> anyhow::Result<()> {
        let policy = Policy {
            allowed: None,
            shared_keys: Vec::new(),
            admits: false,
            puzzles: None,
        };
        let own = keys::read_secret(&self.args.host.state.join(PRIVATE_KEY))?;
        let (responder, mut scratch) = (Responder::new(own, &policy), vec![0; 1 << 16]);
        let (mut faces, mut inbox, mut reader) =
            (Faces::new()?, Inbox::default(), Reader::new(self.format));
        faces.listen(listener)?;
        loop {
            let now = faces.wait(None)?;
            responder.expire(unix_milliseconds());
            while faces.receive(&mut inbox) {
                for (face, bytes) in inbox.packets() {
                    if let Ok(Some(interest)) = reader.read(face, bytes, now)
                        && interest.kind == Kind::Interest
                    {
                        let answer = self.answer(&responder, &interest, &mut scratch);
                        let (fate, verdict) = match answer {
                            Some(_) => (Fate::Accepted, "it is for this gateway's own tunnel"),
                            None => (Fate::Dropped, "it is read, and left unanswered"),
                        };
                        let shown =
                            Shown::new(self.format, &interest, !interest.payload.is_empty());
                        shown.show(fate, packets::peer(&faces, face), verdict);
                        let Some(payload) = answer else { continue };
                        let fields = ContentFields {
                            name: interest.name,
                            is_transient: true,
                            ..ContentFields::default()
                        };
                        packets::send(&mut faces, self.format, face, true, |out| {
                            (self.format).put_content(out, fields, |out| out.extend(&payload));
                        });
                    }
                }
            }
        }
    }

    fn answer(
        &self,
        responder: &Responder,
        interest: &View<'_>,
        scratch: &mut [u8],
    ) -> Option<Vec<u8>> {
        let mut attack = lock(&self.attack);
        if let Some(attack) = attack
            .as_ref()
            .filter(|it| interest.name.starts_with(&it.victim))
        {
            attack.samples.record("name_read", 1.0);
            return None;
        }
        let key = match responder
            .open(interest.payload, unix_milliseconds(), scratch)
            .ok()?
        {
            Opened::Interest(_, key, _) => key,
            Opened::Welcome(payload) | Opened::OtherEpoch(payload) => return Some(payload),
            _ => return None,
        };
        let (attack, mut payload) = (attack.as_mut()?, Vec::new());
        let packet = &attack.packets[attack.sent % attack.packets.len()];
        reply::seal(&key, Answer::Packet(packet), packet.len(), &mut payload);
        attack.sent += 1;
        if attack.sent.is_multiple_of(attack.packets.len()) {
            attack.samples.record("round", 1.0);
        }
        Some(payload)
    }

    fn name(&self, uri: &str) -> anyhow::Result<Vec<u8>> {
        self.format.name(uri).map_err(anyhow::Error::msg)
    }
}
