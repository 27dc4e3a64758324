//! Bundles from neighbours and from local applications.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rand::RngCore;
use secbed_bundle::endpoint::{self, CONTROL, IBR_ROUTING, node_of};
use secbed_bundle::tcpcl::Version;
use secbed_bundle::{Bundle, Digest, Eid, Header, Refusal, Status, bridge, fragment, security};
use secbed_puncturable::SessionKey;
use secbed_runtime::bench::thread_cpu_time;

use super::{Agent, ContactId, count};
use crate::metrics::METRICS;
use crate::storage::Held;

/// A message from a local application.
pub struct Submission {
    pub service: String,
    pub destination: Eid,
    pub lifetime: Duration,
    /// Send it unprotected, whatever key the destination has.
    pub plain: bool,
    /// The system time at which it was due, if that was before now.
    pub due: Option<u64>,
}

impl Agent {
    /// When this succeeds the bundle is on disk, or was before, and may be acknowledged.
    pub fn receive(
        &mut self,
        contact: ContactId,
        version: Version,
        bytes: Vec<u8>,
    ) -> Result<(), Refusal> {
        let bundle = match version {
            Version::V3 => bridge::from_v6(&bytes),
            Version::V4 => Bundle::parse(bytes),
        };
        let outcome = bundle.and_then(|bundle| {
            let destination = &bundle.header().destination;
            if CONTROL.is(destination) {
                return self.on_control(contact, bundle.payload());
            }
            if version == Version::V3 && IBR_ROUTING.is(destination) {
                return Ok(());
            }
            self.record(&bundle);
            self.note_holder(contact, &bundle);
            if self.admit(&bundle)? {
                count("received");
                self.report(&bundle, Status::Received);
            }
            Ok(())
        });
        outcome.inspect_err(|refusal| Self::count_refusal(*refusal))
    }

    pub fn count_refusal(refusal: Refusal) {
        tracing::debug!("refused: {refusal}");
        METRICS.refused.with_label_values(&[refusal.label()]).inc();
    }

    /// Protects and stores a message, and gives its bundle's ID.
    pub fn submit(&mut self, submission: &Submission, payload: &[u8]) -> anyhow::Result<Digest> {
        let now = self.clock.now();
        if let Some(complaint) = self.clock.complaint() {
            bail!(complaint);
        }
        let source = endpoint::service(&self.keys.node, &submission.service)?;
        let header = Header {
            report_to: source.clone(),
            source,
            destination: submission.destination.clone(),
            created: submission
                .due
                .map_or(now, |due| self.clock.adjust(due).min(now)),
            sequence: self.next_sequence(),
            lifetime: submission.lifetime.as_millis() as u64,
            ..Header::default()
        };
        let bundle = self.protect(&header, payload, submission.plain)?;
        let limit = self.options.bundle_limit;
        ensure!(
            bundle.bytes().len() <= limit,
            "the bundle would be past the node's limit of {limit} bytes"
        );
        self.admit(&bundle)?;
        count("created");
        Ok(bundle.id())
    }

    pub(super) fn protect(
        &self,
        header: &Header,
        payload: &[u8],
        plain: bool,
    ) -> anyhow::Result<Bundle> {
        let node = node_of(&header.destination).ok_or(Refusal::NoDestination)?;
        let unknown =
            || format!("no public key of {node} is known: use `secbed-dtn trust`, or --plain");
        let card = (!plain)
            .then(|| self.ring.get(&node).with_context(unknown))
            .transpose()?;
        let Some(card) = card.filter(|card| card.encrypts()) else {
            // A key that came by contact must not be able to turn encryption off.
            let is_baseline = !self.keys.decrypts() && !self.options.learn_keys;
            ensure!(
                plain || is_baseline,
                "{node} has no key to encrypt for: say --plain to send in the clear"
            );
            return Ok(Bundle::new(header, payload)?);
        };
        let start = thread_cpu_time();
        let mut key = SessionKey::default();
        rand::rngs::OsRng.fill_bytes(&mut *key);
        let wrapped = (card.wrap(header, &key, self.options.pairing))
            .with_context(|| format!("cannot encrypt for {node}"))?;
        let bundle = security::seal(header, payload, &key, wrapped, &self.keys.signer)?;
        self.samples
            .record("encrypt", (thread_cpu_time() - start).as_secs_f64());
        Ok(bundle)
    }

    /// Delivers or stores a bundle, and says whether it was new.
    pub(super) fn admit(&mut self, bundle: &Bundle) -> Result<bool, Refusal> {
        let now = self.clock.now();
        let destination = node_of(&bundle.header().destination).ok_or(Refusal::NoDestination)?;
        let expiry = bundle.expiry(now)?;
        if bundle.header().created > now.saturating_add(self.options.max_jump.as_millis() as u64) {
            return Err(Refusal::Early);
        }
        let is_mine = destination == self.keys.node;
        let takes_plain = self.options.accept_plain || !self.keys.decrypts();
        if is_mine && bundle.security_block().is_none() && !takes_plain {
            return Err(Refusal::Unprotected);
        }
        if is_mine && self.inbox.has(&bundle.id()) {
            return Err(Refusal::Replayed);
        }
        if is_mine && bundle.fragment().is_none() {
            return self.deliver(bundle, expiry).map(|()| true);
        }
        let copy = bundle.copy_id();
        if self.store.find(&copy).is_some() || self.passed.contains_key(&copy) {
            return Ok(false);
        }
        if is_mine && self.reassemble(bundle, expiry)? {
            return Ok(true);
        }
        self.check_room(bundle.bytes().len() as u64, false)?;
        self.hold(bundle, expiry).map(|()| true)
    }

    pub(super) fn hold(&mut self, bundle: &Bundle, expiry: u64) -> Result<(), Refusal> {
        self.store.insert(bundle, expiry).map_err(|error| {
            tracing::warn!("{error}");
            Refusal::Full
        })?;
        self.next_expiry = self.next_expiry.min(expiry);
        self.stirred = true;
        Ok(())
    }

    /// Delivers the bundle if `last` completes it, and says whether it did.
    fn reassemble(&mut self, last: &Bundle, expiry: u64) -> Result<bool, Refusal> {
        let (offset, total) = last.fragment().ok_or(Refusal::Malformed)?;
        if total > self.options.bundle_limit as u64 {
            return Err(Refusal::Oversized);
        }
        let id = last.id();
        let others =
            self.select(|held| held.id == id && held.fragment.is_some_and(|(_, all)| all == total));
        let held = || others.iter().filter_map(|number| self.store.get(*number));
        let span = |held: &Held| held.fragment.map(|(offset, _)| (offset, held.payload_len));
        let spans = held()
            .filter_map(span)
            .chain([(offset, last.payload().len() as u64)]);
        if !fragment::cover(spans.collect(), total) {
            return Ok(false);
        }

        let fragments = others.iter().filter_map(|number| self.store.load(*number));
        let whole = fragment::join(fragments.chain([last.clone()]).collect());
        let outcome = whole.and_then(|whole| self.deliver(&whole, expiry));
        // After a temporary refusal the last fragment comes again, and after a forged one the real may.
        if !outcome.is_err_and(|refusal| refusal.is_temporary() || refusal == Refusal::Altered) {
            others
                .into_iter()
                .for_each(|number| drop(self.store.remove(number)));
        }
        outcome.map(|()| true)
    }

    fn record(&mut self, bundle: &Bundle) {
        let Some(folder) = &self.options.record else {
            return;
        };
        self.recorded += bundle.bytes().len() as u64;
        let path = folder
            .join(hex::encode(bundle.copy_id()))
            .with_extension("bundle");
        if self.recorded <= self.options.store_limit
            && let Err(error) = secbed_runtime::files::write_private(&path, bundle.bytes())
        {
            tracing::warn!("{error:#}");
        }
    }
}
