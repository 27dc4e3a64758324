//! Delivery. A message enters the vault in the same commit as the puncture of its tag, and
//! collecting it leaves only a receipt, which lasts as long as the bundle could come again.

use std::collections::{BTreeMap, HashMap};

use anyhow::Context;
use secbed_bundle::endpoint::{ECHO, node_of};
use secbed_bundle::security::{Scheme, Sealed};
use secbed_bundle::{Bundle, Digest, Eid, Header, ReasonCode, Refusal, Status};
use secbed_runtime::bench::thread_cpu_time;
use zeroize::Zeroizing;

use super::{Agent, count};
use crate::metrics::METRICS;
use crate::storage::{Change, Vault};

const RECORDS: &str = "inbox.";
/// Decryptions at up to this many punctures, and at this many or more, are the foot and the crest
/// of the paper's sawtooth.
const FRESH: usize = 5;
const WORN: usize = 30;

/// A delivered message.
pub struct Message {
    pub id: Digest,
    /// The bundle, with its payload in the clear.
    pub bundle: Bundle,
    /// Whether it was encrypted, and signed by its source.
    pub protected: bool,
}

#[derive(Default)]
pub(super) struct Inbox {
    /// The expiry of every delivered bundle, collected or not.
    delivered: HashMap<Digest, u64>,
    /// By creation time.
    waiting: BTreeMap<(u64, u64, Digest), Waiting>,
    bytes: u64,
}

struct Waiting {
    endpoint: String,
    size: u64,
    claimed: bool,
}

impl Inbox {
    pub fn load(vault: &Vault) -> anyhow::Result<Self> {
        let mut inbox = Self::default();
        for (name, _) in vault.list(RECORDS) {
            let id = hex::FromHex::from_hex(&name[RECORDS.len()..])
                .with_context(|| format!("{name} is no message"))?;
            let (expiry, message) = read(vault, id)?;
            inbox.add(id, expiry, message.as_ref());
        }
        Ok(inbox)
    }

    pub fn has(&self, id: &Digest) -> bool {
        self.delivered.contains_key(id)
    }

    pub fn ids(&self) -> impl Iterator<Item = Digest> {
        self.delivered.keys().copied()
    }

    pub fn expiries(&self) -> impl Iterator<Item = u64> {
        self.delivered.values().copied()
    }

    pub fn count(&self) -> usize {
        self.delivered.len()
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    fn add(&mut self, id: Digest, expiry: u64, message: Option<&Message>) {
        self.delivered.insert(id, expiry);
        if let Some(Message { bundle, .. }) = message {
            let header = bundle.header();
            let waiting = Waiting {
                endpoint: header.destination.to_string(),
                size: bundle.bytes().len() as u64,
                claimed: false,
            };
            self.bytes += waiting.size;
            self.waiting
                .insert((header.created, header.sequence, id), waiting);
        }
    }

    fn stop_waiting(&mut self, id: &Digest) {
        if let Some((_, waiting)) = self.waiting.extract_if(.., |key, _| key.2 == *id).next() {
            self.bytes -= waiting.size;
        }
    }
}

impl Agent {
    /// The oldest message for `endpoint` that no other reader has. Collect or release it.
    pub fn claim(&mut self, endpoint: &Eid) -> anyhow::Result<Option<Message>> {
        let endpoint = endpoint.to_string();
        let mut waiting = self.inbox.waiting.iter_mut();
        let Some((key, waiting)) = waiting.find(|(_, w)| !w.claimed && w.endpoint == endpoint)
        else {
            return Ok(None);
        };
        let message = read_message(&self.vault, key.2)?;
        waiting.claimed = true;
        Ok(message)
    }

    pub fn release(&mut self, id: &Digest) {
        if let Some((_, waiting)) = self.inbox.waiting.iter_mut().find(|(key, _)| key.2 == *id) {
            waiting.claimed = false;
            self.stirred = true;
        }
    }

    /// Wipes the message.
    pub fn collect(&mut self, id: &Digest) -> Result<(), Refusal> {
        if let Some(expiry) = self.inbox.delivered.get(id) {
            self.write(&[record(id, *expiry, None)])?;
            self.inbox.stop_waiting(id);
            count("collected");
        }
        Ok(())
    }

    pub(super) fn deliver(&mut self, bundle: &Bundle, expiry: u64) -> Result<(), Refusal> {
        let (id, header) = (bundle.id(), bundle.header());
        let sealed = Sealed::of(bundle)?;
        let protected = sealed.is_some();

        self.check_room(bundle.payload().len() as u64, true)?;
        // Made before the puncture, after which nothing but the commit may fail.
        Bundle::new(header, &[])?;
        let payload = match sealed {
            Some(sealed) => self.decrypt(sealed, header)?,
            None => Zeroizing::new(bundle.payload().to_vec()),
        };
        let is_echo = ECHO.is(&header.destination);
        let bundle_in_clear = Bundle::new(header, &payload)?;
        let message = (!is_echo).then_some(Message {
            id,
            bundle: bundle_in_clear,
            protected,
        });
        self.commit(vec![record(&id, expiry, message.as_ref())])?;
        self.inbox.add(id, expiry, message.as_ref());
        self.next_expiry = self.next_expiry.min(expiry);
        self.stirred = true;
        count("delivered");
        self.report(bundle, Status::Delivered);
        if is_echo && let Err(error) = self.echo(header, &payload, protected) {
            tracing::debug!("no echo: {error:#}");
        }
        Ok(())
    }

    pub(super) fn expire_inbox(&mut self, now: u64) {
        let expired = self
            .inbox
            .delivered
            .iter()
            .filter(|(_, expiry)| **expiry <= now);
        let expired: Vec<Digest> = expired.map(|(id, _)| *id).collect();
        for batch in expired.chunks(1024) {
            let uncollected = batch
                .iter()
                .filter_map(|id| read_message(&self.vault, *id).ok()?);
            let uncollected: Vec<_> = uncollected
                .map(|m| (m.id, m.bundle.header().clone()))
                .collect();
            if self
                .write(&batch.iter().map(|id| (name(id), None)).collect::<Vec<_>>())
                .is_err()
            {
                return;
            }
            for id in batch {
                self.inbox.delivered.remove(id);
            }
            for (id, header) in uncollected {
                self.inbox.stop_waiting(&id);
                METRICS.deleted.with_label_values(&["expired"]).inc();
                if let Ok(bundle) = Bundle::new(&header, &[]) {
                    self.report(&bundle, Status::Deleted(ReasonCode::LifetimeExpired));
                }
            }
        }
    }

    fn decrypt(&mut self, sealed: Sealed, header: &Header) -> Result<Zeroizing<Vec<u8>>, Refusal> {
        let now = self.catch_up();
        let start = thread_cpu_time();
        let source = node_of(&header.source).and_then(|node| self.ring.get(&node));
        let authentic = sealed.verify(&source.ok_or(Refusal::Stranger)?.verifier)?;
        let payload = self.keys.open(&authentic, now)?;
        let seconds = (thread_cpu_time() - start).as_secs_f64();
        METRICS.decrypt_seconds.inc_by(seconds);
        self.samples.record("decrypt", seconds);
        if let Scheme::Puncturable(interval) = authentic.wrapped().scheme {
            match self.keys.punctures().get(&interval) {
                Some(..=FRESH) => self.samples.record("decrypt_fresh", seconds),
                Some(WORN..) => self.samples.record("decrypt_worn", seconds),
                _ => {}
            }
        }
        Ok(payload)
    }

    fn echo(&mut self, request: &Header, payload: &[u8], protected: bool) -> anyhow::Result<()> {
        anyhow::ensure!(!ECHO.is(&request.source), "two echoes would never stop");
        let header = Header {
            source: request.destination.clone(),
            destination: request.source.clone(),
            created: self.clock.now(),
            sequence: self.next_sequence(),
            lifetime: request.lifetime,
            ..Header::default()
        };
        let reply = self.protect(&header, payload, !protected)?;
        let is_safe = reply.security_block().is_some() == protected;
        anyhow::ensure!(is_safe, "it would be in the clear");
        self.admit(&reply)?;
        count("created");
        Ok(())
    }
}

/// The message, unless it has been collected.
pub fn read_message(vault: &Vault, id: Digest) -> anyhow::Result<Option<Message>> {
    Ok(read(vault, id)?.1)
}

fn name(id: &Digest) -> String {
    format!("{RECORDS}{}", hex::encode(id))
}

/// The expiry, and for a message a flag and its bundle.
fn record(id: &Digest, expiry: u64, message: Option<&Message>) -> Change {
    let mut body = Zeroizing::new(expiry.to_be_bytes().to_vec());
    if let Some(message) = message {
        body.push(message.protected.into());
        body.extend_from_slice(message.bundle.bytes());
    }
    (name(id), Some(body))
}

fn read(vault: &Vault, id: Digest) -> anyhow::Result<(u64, Option<Message>)> {
    let body = vault.read(&name(&id))?;
    let damaged = || format!("{} is damaged", vault.folder().join(name(&id)).display());
    let (expiry, rest) = body.split_first_chunk().with_context(damaged)?;
    let message = match rest.split_first() {
        None => None,
        Some((protected, bytes)) => Some(Message {
            id,
            bundle: Bundle::parse(bytes.to_vec()).with_context(damaged)?,
            protected: *protected != 0,
        }),
    };
    Ok((u64::from_be_bytes(*expiry), message))
}
