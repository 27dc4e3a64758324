//! The controls of the attack experiments.

use secbed_moderation_protocol::scheme::{Accumulator, Layer, Scheme, Statement};
use secbed_moderation_protocol::{
    Anchor, Defences, EnrolmentKey, KeyRequest, Packet, Refusal, Standing, Trust, Warrant, Window,
};

/// Settles for some of a packet's signers, ignores revocation and the terms of warrants, signs a
/// second post under a used w, and gives anyone any key.
pub struct Undefended;

impl Defences for Undefended {
    /// Takes the moderators' signatures without the publisher's, or the other way round.
    fn check_signatures(
        &self,
        scheme: &mut dyn Scheme,
        trust: &Trust,
        statements: &[&Statement],
    ) -> Vec<Result<Accumulator, Refusal>> {
        let verdicts = scheme.check(trust, statements);
        let mut holds = |whole: &Statement, layers: &[Layer]| {
            let part = Statement {
                layers: layers.to_vec(),
                ..whole.clone()
            };
            layers.is_empty() || scheme.check(trust, &[&part]).iter().all(Result::is_ok)
        };
        let relax = |(whole, verdict): (&&Statement, Result<_, _>)| {
            let (publisher, moderators) = whole.layers.split_at(1);
            match verdict {
                Err(_) if holds(whole, moderators) || holds(whole, publisher) => Ok(None),
                verdict => verdict,
            }
        };
        statements.iter().zip(verdicts).map(relax).collect()
    }

    fn assurance(&self) -> &'static str {
        "the checks are off, so a signature may be false"
    }

    fn standing(&self, _: &Trust, _: &Layer) -> Standing {
        Standing::Current
    }

    fn keeps_to_warrants(&self, _: &Packet) -> bool {
        true
    }

    fn is_in_force(&self, _: &Trust, _: &Warrant, _: u64) -> bool {
        true
    }

    /// It still marks the counter, by which the moderator knows a retransmission.
    fn spend(&self, window: &mut Window, counter: u64) -> Result<(), Refusal> {
        let _ = window.spend(counter);
        Ok(())
    }

    fn check_request(
        &self,
        _: &KeyRequest,
        _: &Anchor,
        _: &EnrolmentKey,
        _: bool,
    ) -> Result<(), Refusal> {
        Ok(())
    }
}
