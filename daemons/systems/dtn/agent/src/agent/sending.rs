//! New bundles (RFC 9171, section 5.2): an application's messages, echoes and status reports.

use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use rand::{Rng, RngCore};
use secbed_dtn_crypto::SessionKey;
use secbed_dtn_protocol::endpoint::{self, ECHO, node_of};
use secbed_dtn_protocol::{
    Bundle, Digest, Eid, Header, MAX_LIFETIME, Priority, Refusal, Status, security,
};

use super::Agent;
use crate::Event;
use crate::keys::{KeyFile, Subject};
use crate::share::Share;

/// How long a bundle is to live, given that its destination keeps its key only so long.
#[derive(Clone, Copy, Debug)]
pub enum Lifetime {
    /// Cut to what the destination honours.
    AtMost(Duration),
    /// Refused if the destination cannot honour it.
    Exactly(Duration),
    /// Whatever the destination honours, for experiments that count late bundles.
    Unchecked(Duration),
}

/// A message from a local application.
pub struct Submission {
    /// The service that it comes from.
    pub service: String,
    /// Where it goes.
    pub destination: Eid,
    /// For how long it may travel, and then wait to be collected.
    pub lifetime: Lifetime,
    /// Send it unprotected, whatever key the destination has.
    pub plain: bool,
    /// What the destination can puncture it by, together with all others on that subject.
    pub subject: Option<Subject>,
    /// How urgent it is.
    pub priority: Priority,
    /// How many milliseconds ago it was due. It is dated then.
    pub overdue: u64,
}

impl Agent {
    /// Protects and stores a message, and gives its ID.
    pub fn submit(&mut self, submission: &Submission, payload: &[u8]) -> anyhow::Result<Digest> {
        let now = self.clock.now().latest;
        if let Some(doubt) = self.clock.doubt().filter(|_| self.clock.has_jumped()) {
            bail!(doubt);
        }
        let limit = self.config.bundle_limit;
        let too_long = || format!("the bundle would be past the node's limit of {limit} bytes");
        ensure!(payload.len() <= limit, too_long());
        let source = endpoint::service(&self.keys.node, &submission.service)?;
        let share = Share::verified(&source);
        let header = Header {
            flags: submission.priority.flags(),
            report_to: source.clone(),
            source,
            destination: submission.destination.clone(),
            created: now.saturating_sub(submission.overdue),
            sequence: self.next_serial(),
            ..Header::default()
        };
        let content = (submission.subject.as_ref(), payload);
        let bundle = self.protect(header, submission.lifetime, content, submission.plain)?;
        ensure!(bundle.bytes().len() <= limit, too_long());
        if let Err(refusal) = self.admit(&bundle, share) {
            return Err(anyhow!(refusal.remedy()).context(refusal));
        }
        self.update_routes();
        self.events.push_back(Event::Created);
        Ok(bundle.message_id())
    }

    /// Replies and reports are charged to whoever asked, so that nobody can fill this node's share.
    pub(super) fn echo(&mut self, request: &Header, payload: &[u8], protected: bool, share: Share) {
        let header = Header {
            source: request.destination.clone(),
            destination: request.source.clone(),
            created: self.clock.now().latest,
            sequence: self.next_serial(),
            ..Header::default()
        };
        let lifetime = Lifetime::AtMost(Duration::from_millis(request.lifetime));
        // Two echoes would never stop, and a protected request is never answered in the clear.
        if !ECHO.is(&request.source)
            && let Ok(reply) = self.protect(header, lifetime, (None, payload), !protected)
            && reply.security_block().is_some() == protected
            && self.admit(&reply, share).is_ok()
        {
            self.events.push_back(Event::Created);
        }
    }

    pub(super) fn report(&mut self, bundle: &Bundle, status: Status, share: Share) {
        if self.config.reports {
            let (now, sequence) = (self.clock.now().latest, self.next_serial());
            if let Some(report) = bundle.report(status, &self.keys.node, now, sequence)
                && let Err(refusal) = self.admit(&report, share)
            {
                self.note_refusal(refusal, Some(report.header().source.clone()));
            }
        }
    }

    pub(super) fn report_held(&mut self, number: u64, status: Status) {
        let held = self.store.get(number).filter(|_| self.config.reports);
        if let Some(share) = held.map(|held| held.share)
            && let Some(bundle) = self.load(number)
        {
            self.report(&bundle, status, share);
        }
    }

    fn protect(
        &mut self,
        mut header: Header,
        lifetime: Lifetime,
        (subject, payload): (Option<&Subject>, &[u8]),
        plain: bool,
    ) -> anyhow::Result<Bundle> {
        let node = node_of(&header.destination).ok_or(Refusal::NoDestination)?;
        let unknown =
            || format!("no public key of {node} is known: use `secbed-dtn trust`, or --plain");
        let file = (!plain).then(|| self.ring.get(&node).with_context(unknown));
        let file = file.transpose()?.filter(|file| file.encrypts());
        header.lifetime = lifetime.honoured_by(file, header.created)?;
        let (Some(file), Some(own)) = (file, self.ring.get(&self.keys.node)) else {
            ensure!(
                subject.is_none(),
                "a bundle that is not encrypted can have no subject"
            );
            // A key that came by contact must not be able to turn encryption off.
            let is_baseline = !self.keys.decrypts() && !self.config.learn_keys;
            ensure!(
                plain || is_baseline,
                "{node} has no key to encrypt for: say --plain to send in the clear"
            );
            return Ok(Bundle::new(&header, payload)?);
        };
        let start = self.clock.source.cpu();
        let mut key = SessionKey::default();
        self.random.fill_bytes(&mut *key);
        let (wrapped, plaintext) = (file.wrap(
            (&header, own.id),
            (subject, payload),
            &key,
            self.config.pairing,
            &mut self.random,
        ))
        .with_context(|| format!("cannot encrypt for {node}"))?;
        let secrets = (&*key, self.random.r#gen());
        let bundle = security::seal(&header, &plaintext, secrets, wrapped, &self.keys.signer)?;
        (self.events).push_back(Event::Encrypted(self.clock.source.cpu() - start));
        Ok(bundle)
    }
}

impl Lifetime {
    /// In milliseconds, for a bundle of this date to the node with this key.
    fn honoured_by(self, file: Option<&KeyFile>, created: u64) -> anyhow::Result<u64> {
        let closes = file.and_then(|file| file.closes(created));
        let longest = closes.map_or(MAX_LIFETIME, |closes| closes.saturating_sub(created));
        let (Self::AtMost(wanted) | Self::Exactly(wanted) | Self::Unchecked(wanted)) = self;
        let wanted = u64::try_from(wanted.as_millis()).unwrap_or(u64::MAX);
        match self {
            Self::AtMost(_) => Ok(wanted.min(longest)),
            Self::Exactly(_) if closes.is_some() && wanted > longest => bail!(
                "the destination erases its key for this bundle in {}s, before the lifetime of {}s \
                 is over: shorten or leave out --lifetime, or give that node a wider --window",
                longest / 1000,
                wanted / 1000
            ),
            _ => Ok(wanted),
        }
    }
}
