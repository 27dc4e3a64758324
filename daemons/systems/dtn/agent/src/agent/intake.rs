//! Bundles from neighbours (RFC 9171, section 5.6).

use secbed_dtn_protocol::bridge::BundleVersion;
use secbed_dtn_protocol::endpoint::{CONTROL, IBR_ROUTING, TUNNEL, node_of};
use secbed_dtn_protocol::tcpcl::Version;
use secbed_dtn_protocol::{Bundle, Digest, Eid, NodeId, Refusal, Status};

use super::{Agent, Arrival, ContactId, Neighbour, Standing};
use crate::Event;
use crate::share::Share;
use crate::store::AMPLE_HOPS;

impl Agent {
    /// Refuses a long bundle by its first bytes, where those settle it, to spare the link the rest.
    pub fn preview(&mut self, start: &[u8]) -> Result<(), Refusal> {
        let Some((source, destination)) = Bundle::peek(start) else {
            return Ok(());
        };
        let is_mine = node_of(&destination).is_some_and(|node| node == self.keys.node);
        let is_known = node_of(&source).is_some_and(|node| self.ring.get(&node).is_some());
        if !is_mine || is_known || self.takes_plain(&destination) || CONTROL.is(&destination) {
            return Ok(());
        }
        self.note_refusal(Refusal::Stranger, Some(source));
        Err(Refusal::Stranger)
    }

    /// When this succeeds the bundle may be acknowledged, after the next [`Self::sync`].
    pub fn receive(&mut self, id: ContactId, bytes: Vec<u8>) -> Result<(), Refusal> {
        self.finish(self.begin(id, bytes))
    }

    /// The rest of [`Self::receive`], after [`Self::begin`].
    pub fn finish(&mut self, mut arrival: Arrival) -> Result<(), Refusal> {
        let id = arrival.contact;
        let peer = self.contacts.get(&id).ok_or(Refusal::Full)?.peer.clone();
        let bundle =
            (arrival.take_bundle()).inspect_err(|refusal| self.note_refusal(*refusal, None))?;
        if peer.version == Version::V3 {
            self.note_version(id, &peer, arrival.version);
        }
        self.ahead = arrival.ahead;
        let verdict = self.take(id, &peer, &bundle);
        self.ahead = None;
        self.note_crossing(&peer.node, &bundle, Some(verdict));
        verdict.inspect_err(|it| self.note_refusal(*it, Some(bundle.header().source.clone())))
    }

    /// Counts a refusal, which a link may have made by itself.
    pub fn note_refusal(&mut self, refusal: Refusal, source: Option<Eid>) {
        *self.refused.entry(refusal).or_default() += 1;
        self.events.push_back(Event::Refused { refusal, source });
    }

    pub(super) fn note_crossing(
        &mut self,
        peer: &NodeId,
        bundle: &Bundle,
        verdict: Option<Result<(), Refusal>>,
    ) {
        if self.config.report_crossings && !CONTROL.is(&bundle.header().destination) {
            self.events.push_back(Event::Crossed {
                peer: peer.clone(),
                bundle: bundle.clone().into(),
                verdict,
            });
        }
    }

    /// Delivers or stores a bundle, and says whether it was new.
    pub(super) fn admit(&mut self, bundle: &Bundle, share: Share) -> Result<bool, Refusal> {
        let (header, expiry) = (bundle.header(), self.expiry(bundle)?);
        let destination = node_of(&header.destination).ok_or(Refusal::NoDestination)?;
        // Before any refusal for which the fragment could be kept, and so be reassembled later.
        let total = bundle.fragment().map_or(0, |(_, total)| total);
        if destination == self.keys.node && total > self.config.bundle_limit as u64 {
            return Err(Refusal::Oversized);
        }
        let max_jump = self.config.max_jump.as_millis() as u64;
        if header.created > self.clock.now().latest.saturating_add(max_jump) {
            return Err(Refusal::Early);
        }
        if destination != self.keys.node {
            return self.hold(bundle, expiry, share).map(|(_, is_new)| is_new);
        }
        if bundle.security_block().is_none() && !self.takes_plain(&header.destination) {
            return Err(Refusal::Unprotected);
        }
        if self.inbox.has_delivered(bundle) {
            return Err(Refusal::Replayed);
        }
        match bundle.fragment() {
            None => self.deliver(bundle, share).map(|()| true),
            Some(_) => self.take_fragment(bundle, expiry, share),
        }
    }

    /// A bundle with no date is as old as its age says, counted back from the later clock.
    pub(super) fn expiry(&mut self, bundle: &Bundle) -> Result<u64, Refusal> {
        let now = self.clock.now();
        match bundle.header().created {
            0 => bundle.expiry(now.latest),
            _ => bundle.expiry(now.earliest),
        }
    }

    fn take(&mut self, id: ContactId, peer: &Neighbour, bundle: &Bundle) -> Result<(), Refusal> {
        let header = bundle.header();
        if CONTROL.is(&header.destination) {
            return self.on_control(id, bundle.payload());
        }
        if peer.version == Version::V3 && IBR_ROUTING.is(&header.destination) {
            return Ok(());
        }
        if self.config.report_arrivals {
            self.events.push_back(Event::Seen(bundle.clone().into()));
        }
        let copy = bundle.copy_id();
        self.note_holder(id, peer, copy, bundle.hops_left())?;
        let is_source = node_of(&header.source).is_some_and(|node| node == peer.node);
        let share = match self.standing(peer) {
            Some(Standing::Proved) if is_source => Share::verified(&header.source),
            Some(Standing::Proved | Standing::Named) => Share::via(&peer.node, &header.source),
            _ => Share::stranger(peer.identity(), &header.source),
        };
        let is_new = match self.admit(bundle, share) {
            Err(refusal) if !peer.refuses => self.keep_for_later(bundle, share, refusal)?,
            outcome => outcome?,
        };
        if is_new {
            self.events.push_back(Event::Received);
            self.report(bundle, Status::Received, share);
            self.tell_router(id, |router, _, node| router.on_receive(node, &copy));
            self.update_routes();
        }
        Ok(())
    }

    /// A neighbour that cannot be refused would offer the bundle again ahead of all its others, or
    /// take silence for consent. So what may be deliverable later waits here instead.
    fn keep_for_later(
        &mut self,
        bundle: &Bundle,
        share: Share,
        refusal: Refusal,
    ) -> Result<bool, Refusal> {
        if !refusal.is_temporary() || matches!(refusal, Refusal::Full | Refusal::Oversized) {
            return Err(refusal);
        }
        self.note_refusal(refusal, Some(bundle.header().source.clone()));
        let Ok(expiry) = self.expiry(bundle) else {
            return Ok(false);
        };
        let (number, is_new) = self.hold(bundle, expiry, share)?;
        if is_new && node_of(&bundle.header().destination).is_some_and(|it| it == self.keys.node) {
            self.park(number, 0);
        }
        Ok(is_new)
    }

    fn note_holder(
        &mut self,
        id: ContactId,
        peer: &Neighbour,
        copy: Digest,
        hops_left: u64,
    ) -> Result<(), Refusal> {
        let uptime = self.clock.now().uptime;
        let contact = self.contacts.get_mut(&id).filter(|_| self.router.copies());
        let is_copy = contact.is_some_and(|contact| {
            if hops_left >= AMPLE_HOPS {
                contact.note(copy);
            }
            contact.offers.note_arrival(&copy, uptime);
            contact.takes_copies()
        });
        // The neighbour gives its copy up on this node's word. If an answer that is still on its
        // way then made this node do the same, a bundle that went in a circle would be lost.
        let Some(number) = self.store.find(&copy).filter(|_| !is_copy) else {
            return Ok(());
        };
        if self.is_trusted(peer) {
            self.recall(number);
            self.offer(number);
        } else if peer.key.is_some() && self.has_begun(number) {
            // It may believe this node all the same. But a stranger must not restart a transfer.
            return Err(Refusal::Busy);
        }
        Ok(())
    }

    fn note_version(&mut self, id: ContactId, peer: &Neighbour, version: BundleVersion) {
        if self.is_trusted(peer) {
            self.bundle_versions.insert(peer.node.clone(), version);
        } else if let Some(contact) = self.contacts.get_mut(&id) {
            contact.peer.bundle_version.get_or_insert(version);
        }
    }

    fn takes_plain(&self, endpoint: &Eid) -> bool {
        self.config.accept_plain || !self.keys.decrypts() || TUNNEL.is(endpoint)
    }
}
