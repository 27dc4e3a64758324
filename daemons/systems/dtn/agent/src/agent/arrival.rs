//! The part of receiving a bundle that changes no state, and so can be done on any thread.
//!
//! It only saves time. [`Agent::finish`] makes every check, by the state that it then finds.

use std::time::Duration;

use openssl::pkey::{PKey, Public};
use secbed_dtn_protocol::bridge::{self, BundleVersion};
use secbed_dtn_protocol::endpoint::node_of;
use secbed_dtn_protocol::security::Sealed;
use secbed_dtn_protocol::tcpcl::Version;
use secbed_dtn_protocol::{Bundle, Digest, Refusal};

use super::{Agent, ContactId};
use crate::keys::{Unwrap, Unwrapped};

/// From this length on, a bundle's CRC and hash are worth another thread.
const LONG: usize = 64 * 1024;

/// A neighbour's bundle between [`Agent::begin`] and [`Agent::finish`].
pub struct Arrival {
    pub(super) contact: ContactId,
    pub(super) version: BundleVersion,
    may_be_v6: bool,
    bytes: Vec<u8>,
    bundle: Option<Result<Bundle, Refusal>>,
    /// With the key of the bundle's source.
    unwrap: Option<(PKey<Public>, Unwrap)>,
    pub(super) ahead: Option<Ahead>,
}

/// What was worked out for the sealed bundle with this ID, and the CPU time that it took.
pub(super) struct Ahead {
    pub id: Digest,
    pub unwrapped: Unwrapped,
    pub cpu: Duration,
}

impl Arrival {
    /// Whether [`Self::work`] has enough to do for another thread.
    pub fn is_costly(&self) -> bool {
        self.unwrap.is_some() || self.bytes.len() >= LONG
    }

    /// Checks, hashes and decrypts. `cpu` reads the thread's CPU time. Wipe the stack afterwards.
    pub fn work(&mut self, cpu: fn() -> Duration) {
        let (unwrap, bundle) = (self.unwrap.take(), self.take_bundle());
        if let Ok(bundle) = &bundle {
            bundle.copy_id();
            let start = cpu();
            self.ahead = unwrap.and_then(|(source, unwrap)| {
                let unwrapped = unwrap(&Sealed::of(bundle).ok()??.verify(&source).ok()?);
                Some(Ahead {
                    id: bundle.id(),
                    unwrapped,
                    cpu: cpu() - start,
                })
            });
        }
        self.bundle = Some(bundle);
    }

    pub(super) fn take_bundle(&mut self) -> Result<Bundle, Refusal> {
        self.bundle.take().unwrap_or_else(|| {
            let bytes = std::mem::take(&mut self.bytes);
            bridge::decapsulate(match self.may_be_v6 && self.version == BundleVersion::V6 {
                true => bridge::from_v6(&bytes)?,
                false => Bundle::parse(bytes)?,
            })
        })
    }
}

impl Agent {
    /// Starts on a bundle. Finish each contact's in the order in which they came.
    pub fn begin(&self, contact: ContactId, bytes: Vec<u8>) -> Arrival {
        let link = self.contacts.get(&contact).map(|it| it.peer.version);
        Arrival {
            contact,
            version: BundleVersion::of(&bytes),
            may_be_v6: link == Some(Version::V3),
            bytes,
            bundle: None,
            unwrap: None,
            ahead: None,
        }
    }

    /// Gives a short bundle that is sealed for this node a copy of its bucket's key, for
    /// [`Arrival::work`]. That copy knows of no later puncture, so do not let it wait long.
    pub fn lend_key(&mut self, arrival: &mut Arrival) {
        if !arrival.is_costly() {
            let bundle = arrival.take_bundle();
            arrival.unwrap = bundle.as_ref().ok().and_then(|it| self.unwrap_for(it));
            arrival.bundle = Some(bundle);
        }
    }

    /// `None` where a refusal would come before the decryption, and so cost next to nothing.
    fn unwrap_for(&mut self, bundle: &Bundle) -> Option<(PKey<Public>, Unwrap)> {
        let header = bundle.header();
        if node_of(&header.destination)? != self.keys.node || bundle.fragment().is_some() {
            return None;
        }
        let sealed = Sealed::of(bundle).ok()??;
        let (wrapped, expiry) = (
            (sealed.interval()?, sealed.wrapped_key()),
            self.expiry(bundle),
        );
        if expiry.is_err()
            || self.inbox.has_delivered(bundle)
            || !self.has_room_for(header, true, bundle.bytes().len())
        {
            return None;
        }
        let source = self.ring.get(&node_of(&header.source)?)?.verifier.clone();
        Some((
            source,
            self.keys
                .detach(header, wrapped, &self.quota, &mut self.random)?,
        ))
    }
}
