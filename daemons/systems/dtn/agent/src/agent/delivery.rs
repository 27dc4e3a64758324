//! Delivery (RFC 9171, section 5.7). A message is stored in the same commit as the puncture of its
//! tag, so a crash can neither lose it nor leave it readable from the wire.

use secbed_dtn_protocol::endpoint::{ECHO, TUNNEL, node_of};
use secbed_dtn_protocol::security::{Scheme, Sealed};
use secbed_dtn_protocol::{Bundle, Digest, Eid, Header, ReasonCode, Refusal, Status, bridge};
use zeroize::Zeroizing;

use super::Agent;
use crate::inbox::record;
use crate::keys::Subject;
use crate::share::Share;
use crate::{DEFAULT_LIFETIME, Deletion, Event, Message, NoRoom, read_message};

/// Messages leave this much of the disk free, so that the key can still move on.
const DISK_RESERVE: u64 = 4 << 20;
/// The most parked bundles that one tick tries.
const RETRIES_AT_ONCE: usize = 16;

impl Agent {
    /// The oldest message for `endpoint` that no other reader has. Collect or release it.
    pub fn claim(&mut self, endpoint: &Eid) -> anyhow::Result<Option<Message>> {
        // One that cannot be read stays claimed, so that it blocks none behind it.
        match self.inbox.claim(endpoint) {
            Some(id) => read_message(&*self.storage, id),
            None => Ok(None),
        }
    }

    /// The endpoint of each message that waits for an application.
    pub fn uncollected(&self) -> impl Iterator<Item = &Eid> {
        self.inbox.endpoints()
    }

    /// Offers a claimed message again.
    pub fn release(&mut self, id: &Digest) {
        self.inbox.release(id);
        self.has_work = true;
    }

    /// Wipes a message.
    pub fn collect(&mut self, id: &Digest) -> Result<(), Refusal> {
        let wiped = self.inbox.wipe(id, &mut *self.storage);
        if wiped.map_err(|NoRoom| Refusal::Full)? {
            self.events.push_back(Event::Collected);
        }
        Ok(())
    }

    pub(super) fn deliver(&mut self, bundle: &Bundle, share: Share) -> Result<(), Refusal> {
        let (id, header) = (bundle.message_id(), bundle.header());
        if TUNNEL.is(&header.destination) {
            return self
                .admit(&bridge::decapsulate(bundle.clone())?, share)
                .map(drop);
        }
        let (sealed, expiry) = (Sealed::of(bundle)?, self.expiry(bundle)?);
        let protected = sealed.is_some();
        // Made before the puncture, after which nothing but the commit may fail.
        let size = Bundle::new(header, &[])?.bytes().len() + bundle.payload().len();
        if !self.has_room_for(header, protected, size) {
            return Err(Refusal::Full);
        }
        let (subject, payload) = match sealed {
            Some(sealed) => self.decrypt(sealed, header, id)?,
            None => (None, Zeroizing::new(bundle.payload().to_vec())),
        };
        let is_echo = ECHO.is(&header.destination);
        let message = Message {
            id,
            bundle: Bundle::new(header, &payload)?,
            protected,
            subject,
        };
        let message = Some(&message).filter(|_| !is_echo);
        let expiry = if protected && !is_echo {
            self.waits_until(header, expiry)
        } else {
            expiry
        };
        self.commit(vec![record(&id, expiry, message)])?;
        self.inbox.add(id, expiry, message);
        if !protected {
            self.inbox.note_plain(bundle.id(), expiry);
        }
        let (source, hops) = (header.source.clone(), bundle.hops());
        self.events.push_back(Event::Delivered { source, hops });
        self.sign_receipt(id, expiry);
        self.has_work = true;

        self.release_fragments(&bundle.id());
        let share = if protected {
            Share::verified(&header.source)
        } else {
            share
        };
        self.report(bundle, Status::Delivered, share);
        if is_echo {
            self.echo(header, &payload, protected, share);
        }
        Ok(())
    }

    pub(super) fn has_room_for(&self, header: &Header, protected: bool, size: usize) -> bool {
        let room = self.room(self.inbox.used(), DISK_RESERVE);
        (self.inbox).has_room(&header.source, protected, size as u64, room)
    }

    /// Plans another try at a held bundle for this node, `wait` milliseconds from now.
    pub(super) fn park(&mut self, number: u64, wait: u64) {
        let now = self.clock.now().uptime;
        match self.store.get(number).map(|held| held.fragment) {
            Some(None) => drop(self.parked.insert((now + wait, number))),
            Some(Some(_)) => self.park_reassembly(number, now + wait),
            None => {}
        }
    }

    pub(super) fn retry_parked(&mut self, uptime: u64) {
        let due = self.parked.extract_if(..=(uptime, u64::MAX), |_| true);
        for (_, number) in due.take(RETRIES_AT_ONCE).collect::<Vec<_>>() {
            let share = self.store.get(number).map(|held| held.share);
            let Some((share, bundle)) = share.zip(self.load(number)) else {
                continue;
            };
            let wait = (1000 << self.store.note_try(number).min(6)).min(60_000);
            if bundle.fragment().is_some() {
                self.retry_reassembly(number, &bundle, share, wait);
                continue;
            }
            match self.admit(&bundle, share) {
                Ok(_) | Err(Refusal::Replayed) => drop(self.release_held(number)),
                Err(refusal) if refusal.is_temporary() => self.park(number, wait),
                Err(refusal) => {
                    self.note_refusal(refusal, Some(bundle.header().source.clone()));
                    self.delete(number, Deletion::Refused);
                }
            }
        }
    }

    pub(super) fn expire_messages(&mut self, now: u64) {
        while let Some(id) = self.inbox.first_expired(now) {
            let message = read_message(&*self.storage, id).ok().flatten();
            if self.inbox.wipe(&id, &mut *self.storage).is_err() {
                break;
            }
            if let Some(Message { bundle, .. }) = message {
                let source = bundle.header().source.clone();
                let share = Share::stranger(Digest::default(), &source);
                let reason = Deletion::Expired;
                self.events.push_back(Event::Deleted { id, source, reason });
                self.report(&bundle, Status::Deleted(ReasonCode::LifetimeExpired), share);
            }
        }
        self.inbox.tidy(now, &mut *self.storage);
    }

    /// A lifetime that was cut to this node's window limits the journey, and not the wait here.
    fn waits_until(&self, header: &Header, expiry: u64) -> u64 {
        let own = self.ring.get(&self.keys.node);
        match own.and_then(|file| file.closes(header.created)) == Some(expiry) {
            true => expiry.max(
                header
                    .created
                    .saturating_add(DEFAULT_LIFETIME.as_millis() as u64),
            ),
            false => expiry,
        }
    }

    fn decrypt(
        &mut self,
        sealed: Sealed,
        header: &Header,
        id: Digest,
    ) -> Result<(Option<Subject>, Zeroizing<Vec<u8>>), Refusal> {
        let now = self.catch_up();
        let start = self.clock.source.cpu();
        let source = node_of(&header.source).and_then(|node| self.ring.get(&node));
        // A source that has made new keys is a stranger until this node is given them.
        let is_signer = |id| sealed.parties().is_none_or(|parties| parties.source == id);
        let source = source
            .filter(|file| is_signer(file.id))
            .ok_or(Refusal::Stranger)?;
        let is_other = source.node != self.keys.node;
        let authentic = sealed.verify(&source.verifier)?;
        let ahead = self.ahead.take_if(|it| it.id == id);
        let (unwrapped, spent) = ahead.map(|it| (it.unwrapped, it.cpu)).unzip();
        let (punctures, rng) = ((self.config.punctures)(header), &mut self.random);
        let content = (self.keys).open(
            (&authentic, unwrapped),
            now,
            &mut self.quota,
            punctures,
            rng,
        )?;
        let cpu = self.clock.source.cpu() - start + spent.unwrap_or_default();
        let punctures = match authentic.wrapped().scheme {
            Scheme::Puncturable(interval) => self.keys.punctures().get(&interval).copied(),
            Scheme::Rsa => None,
        };
        self.events.push_back(Event::Decrypted { cpu, punctures });
        if is_other {
            self.clock.has_passed(header.created);
        }
        Ok(content)
    }
}
