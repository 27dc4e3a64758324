//! What a delegate needs to go on where the moderator stopped. It travels in signed parts, and the
//! warrant holds the digest of the whole.

use openssl::sha::sha256;
use secbed_ndn::tlv::{self, Encode};
use secbed_ndn::{Bytes, Component, Data, Name, UnsignedData};

use crate::names::sequence_at;
use crate::packet::{RATING, epoch_in, identity, rating_in, required};
use crate::scheme::{Capacity, Statement};
use crate::{Epoch, Error, Group, Id, Keyring, Packet, Rating, Refusal, Window};

/// The most parts of one handover.
pub const MAX_HANDOVER_PARTS: u64 = 65_536;

const PART_SIZE: usize = 7000;

const WINDOW: u32 = 169;
const MEMBER: u32 = 171;
const SUBJECT: u32 = 173;
const BITS: u32 = 175;
const DEVICE: u32 = 177;
const COUNTER: u32 = 179;
const PRESENT: u32 = 181;
const RATED: u32 = 191;

/// A group's records.
#[derive(Debug, Default)]
pub struct Handover {
    /// The counters that the moderator has answered, by [`crate::Post::stream`].
    pub windows: Vec<(String, Window)>,
    /// Those who have joined or left.
    pub members: Vec<Membership>,
    /// The publishers that the moderator has rated.
    pub ratings: Vec<(Id, Rating)>,
    /// The group's log.
    pub packets: Vec<Packet>,
}

/// An identity's latest join or leave.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Membership {
    /// Who signed it.
    pub member: Id,
    /// That post's [`crate::Post::device`].
    pub device: Epoch,
    /// Its counter.
    pub counter: u64,
    /// Whether it was a join.
    pub present: bool,
}

/// A piece of an encoded [`Handover`].
#[derive(Clone, Debug)]
pub struct HandoverPart {
    data: Data,
    /// The group that is handed over.
    pub group: Group,
    /// The digest of the whole.
    pub digest: [u8; 32],
    /// Its place, from 0.
    pub index: u64,
    statement: Statement,
}

impl Handover {
    /// The bytes that the parts carry.
    pub fn encode(&self) -> Bytes {
        let mut whole = Vec::new();
        for (stream, window) in &self.windows {
            whole.put_nested(WINDOW, |out| {
                out.put_tlv(SUBJECT, stream.as_bytes());
                out.put_tlv(BITS, &window.to_bytes());
            });
        }
        for membership in &self.members {
            whole.put_nested(MEMBER, |out| {
                out.put_tlv(SUBJECT, membership.member.name().value());
                out.put_number(DEVICE, membership.device.into());
                out.put_number(COUNTER, membership.counter);
                out.put_number(PRESENT, membership.present.into());
            });
        }
        for (publisher, rating) in &self.ratings {
            whole.put_nested(RATED, |out| {
                out.put_tlv(SUBJECT, publisher.name().value());
                out.put_number(RATING, (*rating).into());
            });
        }
        for packet in &self.packets {
            whole.extend_from_slice(packet.data().wire());
        }
        whole.into()
    }

    /// What a warrant holds of the encoding `whole`.
    pub fn digest(whole: &[u8]) -> [u8; 32] {
        sha256(whole)
    }

    /// Undoes [`Self::encode`].
    pub fn decode(whole: &Bytes) -> Result<Self, Refusal> {
        let mut handover = Self::default();
        for record in tlv::elements(whole) {
            let record = record?;
            match record.typ {
                WINDOW => {
                    let [stream, bits] = record.fields([SUBJECT, BITS])?;
                    let window = required(Window::from_bytes(required(bits)?.value))?;
                    (handover.windows).push((required(stream)?.text()?.to_owned(), window));
                }
                MEMBER => {
                    let [member, device, counter, present] =
                        record.fields([SUBJECT, DEVICE, COUNTER, PRESENT])?;
                    let counter = required(counter)?.number()?;
                    handover.members.push(Membership {
                        member: identity(required(member)?.value)?,
                        device: epoch_in(required(device)?)?,
                        counter: required((counter < 1 << 62).then_some(counter))?,
                        present: required(present)?.number()? == 1,
                    });
                }
                RATED => {
                    let [publisher, rating] = record.fields([SUBJECT, RATING])?;
                    let publisher = identity(required(publisher)?.value)?;
                    (handover.ratings).push((publisher, rating_in(required(rating)?)?));
                }
                _ => (handover.packets).push(Packet::decode(whole.slice_ref(record.wire))?),
            }
        }
        Ok(handover)
    }
}

impl HandoverPart {
    /// Reads a whole Data packet, and leaves its signature unchecked.
    pub fn decode(wire: Bytes) -> Result<Self, Refusal> {
        let data = Data::decode(wire)?;
        let group = required(Group::leading(data.name()))?;
        let digest = required(data.name().get(Group::LEN + 1))?;
        let digest = required(digest.value().try_into().ok())?;
        let index = required(sequence_at(data.name(), Group::LEN + 2))?;
        if name(&group, &digest, index) != *data.name() {
            return Err(Refusal::Malformed);
        }
        Ok(Self {
            statement: Statement::notice(group.moderator(), Capacity::Publisher, &data)?,
            data,
            group,
            digest,
            index,
        })
    }

    /// The packet, whose content is the piece.
    pub fn data(&self) -> &Data {
        &self.data
    }

    /// Cuts the encoding `whole` into unsigned parts.
    pub fn cut(group: &Group, whole: &Bytes) -> Vec<UnsignedData> {
        let digest = Handover::digest(whole);
        let part =
            |(index, piece)| UnsignedData::new(name(group, &digest, index), whole.slice_ref(piece));
        (0..).zip(whole.chunks(PART_SIZE)).map(part).collect()
    }
}

impl Keyring {
    /// Signs one of [`HandoverPart::cut`].
    pub fn sign_part(&self, part: UnsignedData) -> Result<HandoverPart, Error> {
        Ok(HandoverPart::decode(self.sign_notice(part)?)?)
    }

    /// Checks that the group's moderator, in good standing, has signed `part`.
    pub fn verify_part(&mut self, part: &HandoverPart) -> Result<(), Refusal> {
        self.check_moderators_notice(&part.statement)
    }
}

fn name(group: &Group, digest: &[u8; 32], index: u64) -> Name {
    (group.name().child(Component::keyword("handover")))
        .child(Component::generic(digest))
        .child(Component::sequence(index))
}
