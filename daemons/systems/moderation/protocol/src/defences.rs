//! The checks on which the security of the protocol rests.

use crate::scheme::{Accumulator, Layer, Scheme, Statement};
use crate::{
    Anchor, EnrolmentKey, Hop, KeyRequest, Packet, Refusal, Standing, Trust, Warrant, Window,
};

/// The checks that a party is given. Every deployed party has [`Defended`].
///
/// They are a value so that an experiment can run the same code with weaker checks of its own, and
/// show that an attack succeeds without them.
pub trait Defences: Send + Sync {
    /// For each statement, whether its signature proves it.
    fn check_signatures(
        &self,
        scheme: &mut dyn Scheme,
        trust: &Trust,
        statements: &[&Statement],
    ) -> Vec<Result<Accumulator, Refusal>>;

    /// Whether the key behind `layer` still counts.
    fn standing(&self, trust: &Trust, layer: &Layer) -> Standing;

    /// Whether each delegate among `packet`'s signers has kept to its warrant.
    fn keeps_to_warrants(&self, packet: &Packet) -> bool;

    /// Whether `warrant` has neither lapsed by `now` nor been recalled.
    fn is_in_force(&self, trust: &Trust, warrant: &Warrant, now: u64) -> bool;

    /// Whether a moderator may sign under the w with this `counter`, which it marks as used.
    fn spend(&self, window: &mut Window, counter: u64) -> Result<(), Refusal>;

    /// Whether the identity that was admitted with `admitted` made `request`, and may have keys.
    fn check_request(
        &self,
        request: &KeyRequest,
        anchor: &Anchor,
        admitted: &EnrolmentKey,
        is_revoked: bool,
    ) -> Result<(), Refusal>;

    /// What is known of a packet that has passed these checks.
    fn assurance(&self) -> &'static str {
        "every signature verifies, and no signer is revoked"
    }
}

/// Every signer is proven, revocations and warrants count, no w is used twice, and keys go only to
/// their owner.
pub struct Defended;

impl Defences for Defended {
    fn check_signatures(
        &self,
        scheme: &mut dyn Scheme,
        trust: &Trust,
        statements: &[&Statement],
    ) -> Vec<Result<Accumulator, Refusal>> {
        scheme.check(trust, statements)
    }

    fn standing(&self, trust: &Trust, layer: &Layer) -> Standing {
        trust.standing(layer)
    }

    fn keeps_to_warrants(&self, packet: &Packet) -> bool {
        let covered = |(place, hop): (usize, &Hop)| {
            let earlier = &packet.hops()[..place];
            (hop.warrant.as_ref()).is_none_or(|it| it.covers(hop, packet.post(), earlier))
        };
        packet.hops().iter().enumerate().all(covered)
    }

    fn is_in_force(&self, trust: &Trust, warrant: &Warrant, now: u64) -> bool {
        !warrant.has_lapsed(now) && !trust.recalls(warrant)
    }

    fn spend(&self, window: &mut Window, counter: u64) -> Result<(), Refusal> {
        window.spend(counter)
    }

    fn check_request(
        &self,
        request: &KeyRequest,
        anchor: &Anchor,
        admitted: &EnrolmentKey,
        is_revoked: bool,
    ) -> Result<(), Refusal> {
        request.check(anchor, admitted)?;
        match is_revoked {
            true => Err(Refusal::Revoked),
            false => Ok(()),
        }
    }
}
