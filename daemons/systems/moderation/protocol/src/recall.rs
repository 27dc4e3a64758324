//! A moderator's request to end its warrants for a group.
//!
//! The authority publishes it in the revocation list. A notice under the group's name would not do,
//! since the delegate answers for that name and could withhold it.

use secbed_curve::length_prefixed;
use secbed_ndn::tlv::Encode;

use crate::packet::{fields, group_in, required};
use crate::scheme::certified::verify_der;
use crate::{Anchor, Enrolment, EnrolmentKey, Epoch, Error, Group, Refusal, numbering};

pub(crate) const RECALLED: u32 = 193;
pub(crate) const RESUMES: u32 = 195;
const PROOF: u32 = 161;

/// A recall, as the authority reads it.
pub struct RecallRequest {
    /// The group that its moderator takes back.
    pub group: Group,
    /// The number from which the moderator goes on. Every warrant that begins below it ends.
    pub resumes: u64,
    proof: Vec<u8>,
}

impl Enrolment {
    /// The parameters of an Interest that asks `anchor` to publish a recall.
    pub fn recall(&self, anchor: &Anchor, group: &Group, resumes: u64) -> Result<Vec<u8>, Error> {
        let mut request = Vec::new();
        request.put_tlv(RECALLED, group.name().value());
        request.put_number(RESUMES, resumes);
        request.put_tlv(PROOF, &self.secret.sign(&signed(anchor, group, resumes))?);
        Ok(request)
    }
}

impl RecallRequest {
    /// Reads an Interest's parameters.
    pub fn decode(parameters: &[u8]) -> Result<Self, Refusal> {
        let [group, resumes, proof] = fields(parameters).fields([RECALLED, RESUMES, PROOF])?;
        Ok(Self {
            group: group_in(required(group)?.value)?,
            resumes: required(resumes)?.number()?,
            proof: required(proof)?.value.to_vec(),
        })
    }

    /// Whether the group's moderator, who was admitted with `card`, asks this of `anchor`.
    pub fn check(&self, anchor: &Anchor, card: &EnrolmentKey, epoch: Epoch) -> Result<(), Refusal> {
        let message = signed(anchor, &self.group, self.resumes);
        if card.identity != self.group.moderator()
            || verify_der(&card.key, &message, &self.proof).is_err()
        {
            return Err(Refusal::NotAdmitted);
        }
        // Or a thief could end the warrants of the device that will replace the stolen one.
        match self.resumes < numbering::ceiling(epoch, None) {
            true => Ok(()),
            false => Err(Refusal::Full),
        }
    }
}

fn signed(anchor: &Anchor, group: &Group, resumes: u64) -> Vec<u8> {
    length_prefixed(&[
        b"secbed recall 1",
        &anchor.key,
        group.name().value(),
        &resumes.to_be_bytes(),
    ])
}
