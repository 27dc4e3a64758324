//! Messages that wait for their application. Each is a record, so that collecting it wipes it.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Context;
use secbed_dtn_protocol::{Bundle, Digest, Eid, digest};
use zeroize::Zeroizing;

use crate::keys::Subject;
use crate::receipts::Receipts;
use crate::share::{Share, Usage};
use crate::store::MAX_ENTRIES;
use crate::{Change, NoRoom, Storage};

const RECORDS: &str = "inbox.";
/// In place of the flag for a protected message.
const HAS_SUBJECT: u8 = 2;

/// A delivered message.
pub struct Message {
    /// Its bundle's [`Bundle::message_id`].
    pub id: Digest,
    /// The bundle, with its payload in the clear.
    pub bundle: Bundle,
    /// Whether it was encrypted, and signed by its source.
    pub protected: bool,
    /// Only a protected message can have one.
    pub subject: Option<Subject>,
}

pub struct Inbox {
    waiting: HashMap<Digest, Waiting>,
    unclaimed: BTreeSet<Place>,
    by_expiry: BTreeSet<(u64, Digest)>,
    usage: Usage,
    least_cost: u64,
    bytes: u64,
    receipts: Receipts,
    /// The IDs that the fragments of delivered plain bundles have. They are not stored.
    plain: HashSet<Digest>,
    plain_by_expiry: BTreeSet<(u64, Digest)>,
}

/// The endpoint, and then the order of creation.
type Place = (Digest, (u64, u64), Digest);

struct Waiting {
    source: Eid,
    endpoint: Eid,
    subject: Option<Subject>,
    place: Place,
    expiry: u64,
    size: u64,
    share: Share,
}

impl Inbox {
    pub fn load(storage: &mut dyn Storage, limit: u64) -> anyhow::Result<Self> {
        let mut inbox = Self {
            waiting: HashMap::new(),
            unclaimed: BTreeSet::new(),
            by_expiry: BTreeSet::new(),
            usage: Usage::default(),
            least_cost: limit / MAX_ENTRIES,
            bytes: 0,
            receipts: Receipts::load(storage)?,
            plain: HashSet::new(),
            plain_by_expiry: BTreeSet::new(),
        };
        for (name, _) in storage.records(RECORDS) {
            let id = hex::FromHex::from_hex(&name[RECORDS.len()..])
                .with_context(|| format!("{name} is no message"))?;
            match read(storage, id)? {
                // It was packed, and came back after a power cut.
                (_, None) if inbox.receipts.has(&id) => storage.discard(&name),
                (expiry, message) => {
                    inbox.add(id, expiry, message.as_ref());
                    if let Some(plain) = message.filter(|it| !it.protected) {
                        inbox.note_plain(plain.bundle.id(), expiry);
                    }
                }
            }
        }
        Ok(inbox)
    }

    /// Whether the bundle was delivered, be it collected or not.
    pub fn has_delivered(&self, bundle: &Bundle) -> bool {
        // Earlier versions kept a plain message under the ID of its header.
        self.covers(&bundle.message_id()) || self.has(&bundle.id())
    }

    /// Whether a bundle or fragment with this [`Bundle::message_id`] is needed no more.
    pub fn covers(&self, id: &Digest) -> bool {
        self.has(id) || self.plain.contains(id)
    }

    /// Without this, a late fragment would wait for the others until it expired.
    pub fn note_plain(&mut self, id: Digest, expiry: u64) {
        if (self.plain.len() as u64) < MAX_ENTRIES && self.plain.insert(id) {
            self.plain_by_expiry.insert((expiry, id));
        }
    }

    /// Forgets the collected messages that have expired.
    pub fn tidy(&mut self, now: u64, storage: &mut dyn Storage) {
        for (_, id) in self.plain_by_expiry.extract_if(..(now, [0; 16]), |_| true) {
            self.plain.remove(&id);
        }
        self.receipts.tidy(now, storage);
    }

    fn has(&self, id: &Digest) -> bool {
        self.waiting.contains_key(id) || self.receipts.has(id)
    }

    pub fn ids(&self) -> impl Iterator<Item = Digest> {
        (self.by_expiry.iter().map(|(_, id)| *id)).chain(self.receipts.ids())
    }

    pub fn count(&self) -> usize {
        self.waiting.len()
    }

    pub fn endpoints(&self) -> impl Iterator<Item = &Eid> {
        self.waiting.values().map(|waiting| &waiting.endpoint)
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn used(&self) -> u64 {
        self.usage.of(&[])
    }

    pub fn has_room(&self, source: &Eid, protected: bool, size: u64, room: u64) -> bool {
        let path = share(source, protected).path;
        self.usage
            .leaves_room(&path, size.max(self.least_cost), room)
    }

    pub fn first_expired(&self, now: u64) -> Option<Digest> {
        let first = self.by_expiry.first().filter(|(expiry, _)| *expiry <= now);
        first.map(|(_, id)| *id)
    }

    /// Notes what [`record`] has stored.
    pub fn add(&mut self, id: Digest, expiry: u64, message: Option<&Message>) {
        let Some(message) = message else {
            return self.receipts.add(id, expiry);
        };
        let header = message.bundle.header();
        let order = (header.created, header.sequence);
        let waiting = Waiting {
            source: header.source.clone(),
            endpoint: header.destination.clone(),
            subject: message.subject.clone(),
            place: (endpoint_digest(&header.destination), order, id),
            expiry,
            size: message.bundle.bytes().len() as u64,
            share: share(&header.source, message.protected),
        };
        self.bytes += waiting.size;
        (self.usage).add(
            &waiting.share.path,
            (0, 0),
            waiting.size.max(self.least_cost),
        );
        self.unclaimed.insert(waiting.place);
        self.by_expiry.insert((expiry, id));
        self.waiting.insert(id, waiting);
    }

    /// The oldest message for `endpoint` that no other reader has.
    pub fn claim(&mut self, endpoint: &Eid) -> Option<Digest> {
        let endpoint = endpoint_digest(endpoint);
        let first = self.unclaimed.range((endpoint, (0, 0), [0; 16])..).next();
        let place = *first.filter(|place| place.0 == endpoint)?;
        self.unclaimed.remove(&place);
        Some(place.2)
    }

    pub fn release(&mut self, id: &Digest) {
        (self.unclaimed).extend(self.waiting.get(id).map(|waiting| waiting.place));
    }

    /// Wipes a message and leaves its receipt. Says whether it was there.
    pub fn wipe(&mut self, id: &Digest, storage: &mut dyn Storage) -> Result<bool, NoRoom> {
        let Some(waiting) = self.waiting.get(id) else {
            return Ok(false);
        };
        storage.commit(&[record(id, waiting.expiry, None)])?;
        self.note_wiped(id);
        Ok(true)
    }

    /// Each message on `subject`, with the change that wipes it.
    pub fn wipes_for(&self, subject: &Subject) -> impl Iterator<Item = (Digest, Change)> {
        (self.by_expiry.iter())
            .filter(move |(_, id)| self.waiting[id].subject.as_ref() == Some(subject))
            .map(|(expiry, id)| (*id, record(id, *expiry, None)))
    }

    /// Leaves the receipt of a message whose wiping is committed, and gives its source.
    pub fn note_wiped(&mut self, id: &Digest) -> Option<Eid> {
        let waiting = self.waiting.remove(id)?;
        self.bytes -= waiting.size;
        (self.usage).remove(
            &waiting.share.path,
            (0, 0),
            waiting.size.max(self.least_cost),
        );
        self.unclaimed.remove(&waiting.place);
        self.by_expiry.remove(&(waiting.expiry, *id));
        self.receipts.add(*id, waiting.expiry);
        Some(waiting.source)
    }
}

/// The message, unless it has been collected.
pub fn read_message(storage: &dyn Storage, id: Digest) -> anyhow::Result<Option<Message>> {
    Ok(read(storage, id)?.1)
}

pub fn record_name(id: &Digest) -> String {
    format!("{RECORDS}{}", hex::encode(id))
}

/// The expiry, and for a message a flag, any subject and its bundle.
pub fn record(id: &Digest, expiry: u64, message: Option<&Message>) -> Change {
    let mut body = Zeroizing::new(expiry.to_be_bytes().to_vec());
    if let Some(message) = message {
        match &message.subject {
            None => body.push(message.protected.into()),
            Some(subject) => {
                body.push(HAS_SUBJECT);
                body.extend(Subject::join(Some(subject), &[]));
            }
        }
        body.extend_from_slice(message.bundle.bytes());
    }
    (record_name(id), Some(body))
}

fn read(storage: &dyn Storage, id: Digest) -> anyhow::Result<(u64, Option<Message>)> {
    let body = storage.read(&record_name(&id))?;
    let damaged = || format!("{} is damaged", record_name(&id));
    let (expiry, rest) = body.split_first_chunk().with_context(damaged)?;
    let message = match rest.split_first() {
        None => None,
        Some((&flag, rest)) => {
            let (subject, bytes) = match flag {
                HAS_SUBJECT => Subject::split(rest).with_context(damaged)?,
                _ => (None, rest),
            };
            Some(Message {
                id,
                bundle: Bundle::parse(bytes.to_vec()).with_context(damaged)?,
                protected: flag != 0,
                subject,
            })
        }
    };
    Ok((u64::from_be_bytes(*expiry), message))
}

fn share(source: &Eid, protected: bool) -> Share {
    match protected {
        true => Share::verified(source),
        false => Share::stranger(Digest::default(), source),
    }
}

fn endpoint_digest(endpoint: &Eid) -> Digest {
    digest(&[endpoint.to_string().as_bytes()])
}
