//! The wire format, and the rebuilding of inner packets from the outer one (section 5.2).
//!
//! A moderator puts its group and sequence number before the name, and a Stamp before the
//! content. Taking both off again gives the bytes that the previous signer signed.

use secbed_curve::length_prefixed;
use secbed_ndn::tlv::{self, Element, Encode};
use secbed_ndn::{Bytes, Component, Data, MetaInfo, Name, SignatureInfo, UnsignedData};

use crate::message::MAX_SEGMENTS;
use crate::names::sequence_at;
use crate::scheme::{Capacity, IBAS_SIGNATURE_TYPE, Layer, Statement};
use crate::{Epoch, Group, Id, Rating, Refusal, Warrant};

/// The largest signed packet. The rest of NDN's 8,800 bytes is for the Interest or receipt around it.
pub const MAX_SIGNED_SIZE: usize = 8400;

/// Each hop costs a verifier a copy of the packet and two hashes to the curve, before any check.
const MAX_HOPS: usize = 64;

const PUBLISHED: u32 = 129;
const KIND: u32 = 131;
const SEGMENT_INDEX: u32 = 133;
const SEGMENT_COUNT: u32 = 135;
const RECIPIENT: u32 = 137;
const RECIPIENT_EPOCH: u32 = 139;
const BODY: u32 = 141;
const STAMP: u32 = 143;
const ACCEPTED: u32 = 145;
/// Even, so a reader that knows no ratings passes over it.
pub(crate) const RATING: u32 = 144;
const ANSWER: u32 = 163;
const DEVICE: u32 = 165;

/// A group and a sequence number.
const HOP_COMPONENTS: usize = Group::LEN + 1;
/// An identity and a counter.
const POST_COMPONENTS: usize = Id::LEN + 1;

/// What a publisher signs: one segment of a message.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Post {
    /// Who wrote it.
    pub publisher: Id,
    /// The group that it was first sent to.
    pub group: Group,
    /// The epoch in which the publisher's device replaced another, or 0. No earlier key can claim it.
    pub device: Epoch,
    /// Unique for the publisher, group and device, since w is made of these four.
    pub counter: u64,
    /// The publisher's clock, in milliseconds since the Unix epoch.
    pub published: u64,
    /// What it means.
    pub kind: Kind,
    /// What a status repeats from the question that it answers.
    pub challenge: Option<Challenge>,
    /// Its place in the message.
    pub segment: Segment,
    /// For whom the message is encrypted.
    pub recipient: Option<Recipient>,
    /// Any bytes.
    pub body: Bytes,
}

/// What a post means.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Kind {
    /// A message for the subscribers.
    #[default]
    Message,
    /// The publisher becomes a member.
    Join,
    /// The publisher is a member no longer.
    Leave,
    /// A message that answers a moderator's poll.
    Status,
}

impl Kind {
    /// Whether the post has a body for the subscribers.
    pub fn is_message(self) -> bool {
        matches!(self, Self::Message | Self::Status)
    }
}

/// The last 40 bits of the random number in a question. They show that the answer is no replay.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Challenge([u8; 5]);

impl From<u64> for Challenge {
    fn from(unique: u64) -> Self {
        let [_, _, _, low @ ..] = unique.to_be_bytes();
        Self(low)
    }
}

/// A message's segments have consecutive counters.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Segment {
    /// Counts from 0.
    pub index: u64,
    /// How many the message has.
    pub count: u64,
}

/// The key that opens a private message.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Recipient {
    /// Its holder.
    pub id: Id,
    /// Its epoch.
    pub epoch: Epoch,
}

impl Post {
    /// The string under which the publisher and every moderator sign. It never travels.
    pub fn w(&self) -> Vec<u8> {
        let (publisher, group) = (self.publisher.name().value(), self.group.name().value());
        let (counter, device) = (self.counter.to_be_bytes(), self.device.to_be_bytes());
        match self.device {
            0 => length_prefixed(&[b"post", publisher, group, &counter]),
            _ => length_prefixed(&[b"post", publisher, group, &counter, &device]),
        }
    }

    /// The part of w that is not the counter.
    pub fn stream(&self) -> Name {
        let posts = self.group.posts_of(&self.publisher);
        match self.device {
            0 => posts,
            device => posts.child(Component::version(device.into())),
        }
    }

    /// The counter of the message's first segment.
    pub fn first_counter(&self) -> u64 {
        self.counter - self.segment.index
    }

    pub(crate) fn unsigned(&self, signature_info: SignatureInfo) -> UnsignedData {
        let mut content = Vec::new();
        if let Some(Challenge(challenge)) = &self.challenge {
            // The time needs six bytes, and an answer is always a status.
            content.put_tlv(
                ANSWER,
                &[&self.published.to_be_bytes()[2..], challenge].concat(),
            );
        } else {
            content.put_number(PUBLISHED, self.published);
            content.put_optional(KIND, Some(self.kind as u64).filter(|kind| *kind > 0));
        }
        content.put_optional(DEVICE, Some(self.device.into()).filter(|epoch| *epoch > 0));
        if self.segment.count > 1 {
            content.put_number(SEGMENT_INDEX, self.segment.index);
            content.put_number(SEGMENT_COUNT, self.segment.count);
        }
        if let Some(recipient) = &self.recipient {
            content.put_tlv(RECIPIENT, recipient.id.name().value());
            content.put_number(RECIPIENT_EPOCH, recipient.epoch.into());
        }
        content.put_tlv(BODY, &self.body);
        let name = self.group.posts_of(&self.publisher);
        UnsignedData {
            signature_info,
            ..UnsignedData::new(name.child(Component::sequence(self.counter)), content)
        }
    }

    fn decode(data: &UnsignedData) -> Result<Self, Refusal> {
        let [
            answer,
            published,
            kind,
            device,
            index,
            count,
            recipient,
            epoch,
            body,
        ] = fields(&data.content).fields([
            ANSWER,
            PUBLISHED,
            KIND,
            DEVICE,
            SEGMENT_INDEX,
            SEGMENT_COUNT,
            RECIPIENT,
            RECIPIENT_EPOCH,
            BODY,
        ])?;
        let (publisher, group) = required(Group::of_post(&data.name))?;
        let counter = required(sequence_at(&data.name, Id::LEN + Group::LEN))?;
        let segment = Segment {
            index: number_or(index, 0)?,
            count: number_or(count, 1)?,
        };
        let body = data.content.slice_ref(required(body)?.value);
        // Joining and leaving pass policies that a message would not, so they carry nothing.
        let bare = body.is_empty() && segment.count == 1 && recipient.is_none();
        let (published, kind, challenge) = match (answer, published, kind) {
            (None, Some(published), kind) => (published.number()?, number_or(kind, 0)?, None),
            (Some(answer), None, None) => {
                let [a, b, c, d, e, f, challenge @ ..] = answer.array::<11>()?;
                let published = u64::from_be_bytes([0, 0, a, b, c, d, e, f]);
                (published, Kind::Status as u64, Some(Challenge(challenge)))
            }
            _ => return Err(Refusal::Malformed),
        };
        let kind = match kind {
            0 => Kind::Message,
            1 if bare => Kind::Join,
            2 if bare => Kind::Leave,
            3 => Kind::Status,
            _ => return Err(Refusal::Malformed),
        };
        if segment.index >= segment.count || segment.count > MAX_SEGMENTS || segment.index > counter
        {
            return Err(Refusal::Malformed);
        }
        let recipient = match recipient {
            Some(id) => Some(Recipient {
                id: identity(id.value)?,
                epoch: epoch_in(required(epoch)?)?,
            }),
            None => None,
        };
        Ok(Self {
            publisher,
            group,
            device: device.map_or(Ok(0), epoch_in)?,
            counter,
            published,
            kind,
            challenge,
            segment,
            recipient,
            body,
        })
    }
}

/// What a moderator adds.
#[derive(Clone, Debug)]
pub struct Hop {
    /// The group that the packet is accepted into.
    pub group: Group,
    /// Its place in that group.
    pub sequence: u64,
    /// The moderator's clock, in milliseconds since the Unix epoch.
    pub accepted: u64,
    /// What the moderator thinks of the publisher, if it has said.
    pub rating: Option<Rating>,
    /// Present when a delegate signs in the moderator's place.
    pub warrant: Option<Warrant>,
}

impl Hop {
    /// Whose key signs.
    pub fn signer(&self) -> Id {
        let delegate = self.warrant.as_ref().map(|warrant| warrant.delegate());
        delegate.cloned().unwrap_or_else(|| self.group.moderator())
    }

    /// What the moderator signs: `inner` with this hop before its name and its content.
    pub fn wrap(&self, inner: &Packet, signature_info: SignatureInfo) -> UnsignedData {
        let mut content = Vec::new();
        content.put_nested(STAMP, |out| {
            out.put_number(ACCEPTED, self.accepted);
            out.put_optional(RATING, self.rating.map(u64::from));
            if let Some(warrant) = &self.warrant {
                out.extend_from_slice(warrant.data().wire());
            }
            let info = inner.data.signature_info();
            if *info != SignatureInfo::new(IBAS_SIGNATURE_TYPE) {
                out.put_nested(tlv::types::SIGNATURE_INFO, |out| info.put_value(out));
            }
            if info.typ != IBAS_SIGNATURE_TYPE {
                out.put_tlv(tlv::types::SIGNATURE_VALUE, inner.data.signature());
            }
        });
        content.extend_from_slice(inner.data.content());
        let rest = match inner.hops.is_empty() {
            true => (inner.post.publisher.name()).child(Component::sequence(inner.post.counter)),
            false => inner.data.name().clone(),
        };
        let name = self.group.name().child(Component::sequence(self.sequence));
        UnsignedData {
            signature_info,
            ..UnsignedData::new(name.join(&rest), content)
        }
    }

    /// Undoes [`Self::wrap`], and gives the inner signature, which is empty if it was aggregated.
    fn unwrap(outer: &UnsignedData) -> Result<(Self, UnsignedData, Bytes), Refusal> {
        let stamp = required(
            Element::first(&outer.content)
                .ok()
                .filter(|e| e.typ == STAMP),
        )?;
        let [accepted, rating, warrant, info, signature] = stamp.fields([
            ACCEPTED,
            RATING,
            tlv::types::DATA,
            tlv::types::SIGNATURE_INFO,
            tlv::types::SIGNATURE_VALUE,
        ])?;
        let slice = |bytes| outer.content.slice_ref(bytes);
        let warrant = warrant.map(|warrant| Warrant::decode(slice(warrant.wire)));
        let hop = Self {
            group: required(Group::leading(&outer.name))?,
            sequence: required(sequence_at(&outer.name, Group::LEN))?,
            accepted: required(accepted)?.number()?,
            rating: rating.map(rating_in).transpose()?,
            warrant: warrant.transpose()?,
        };
        let mut name = outer.name.suffix(HOP_COMPONENTS);
        if name.len() == POST_COMPONENTS {
            let posts = hop.group.posts_of(&required(Id::leading(&name))?);
            name = posts.join(&name.suffix(Id::LEN));
        } else if name.len() % HOP_COMPONENTS != POST_COMPONENTS {
            return Err(Refusal::Malformed);
        }
        let inner = UnsignedData {
            signature_info: match info {
                Some(info) => SignatureInfo::from_value(&slice(info.value))?,
                None => SignatureInfo::new(IBAS_SIGNATURE_TYPE),
            },
            ..UnsignedData::new(name, outer.content.slice(stamp.wire.len()..))
        };
        Ok((hop, inner, slice(signature.map_or(&[], |s| s.value))))
    }
}

/// A post under any number of hops. It is well-formed, but its signatures are unchecked.
#[derive(Clone, Debug)]
pub struct Packet {
    data: Data,
    post: Post,
    hops: Vec<Hop>,
    pub(crate) statement: Statement,
}

impl Packet {
    /// Reads a whole Data packet.
    pub fn decode(wire: Bytes) -> Result<Self, Refusal> {
        Self::new(Data::decode(wire)?)
    }

    /// Takes `data` apart. Every signer comes from the name, or from a warrant for that name.
    pub fn new(data: Data) -> Result<Self, Refusal> {
        let mut current = data.unsigned().clone();
        // Later verifiers encode this packet again from its fields. If that gave other bytes, it
        // would verify here and fail once it is countersigned.
        let canonical = current.signed_portion() == data.signed_portion();
        if !canonical || current.meta != MetaInfo::default() {
            return Err(Refusal::Malformed);
        }
        if data.wire().len() > MAX_SIGNED_SIZE {
            return Err(Refusal::TooLong);
        }
        let mut signature = data.signature().clone();
        let (mut hops, mut layers) = (Vec::new(), Vec::new());
        while current.name.len() != Id::LEN + Group::LEN + 1 {
            if hops.len() == MAX_HOPS {
                return Err(Refusal::TooLong);
            }
            let (hop, inner, inner_signature) = Hop::unwrap(&current)?;
            layers.push(Layer::new(
                hop.signer(),
                Capacity::Moderator,
                &current,
                signature,
            )?);
            hops.push(hop);
            (current, signature) = (inner, inner_signature);
        }
        let post = Post::decode(&current)?;
        let publisher = post.publisher.clone();
        layers.push(Layer::new(
            publisher,
            Capacity::Publisher,
            &current,
            signature,
        )?);
        if layers.last().is_some_and(|layer| layer.epoch < post.device) {
            return Err(Refusal::Malformed);
        }
        hops.reverse();
        layers.reverse();
        let statement = Statement::new(post.w(), layers, &data);
        Ok(Self {
            data,
            post,
            hops,
            statement,
        })
    }

    /// The packet as it travels.
    pub fn data(&self) -> &Data {
        &self.data
    }

    /// What the publisher is said to have signed.
    pub fn post(&self) -> &Post {
        &self.post
    }

    /// The moderators' layers, from the first to the last.
    pub fn hops(&self) -> &[Hop] {
        &self.hops
    }

    /// The last hop, if it put the packet into `group`.
    pub fn hop_into(&self, group: &Group) -> Result<&Hop, Refusal> {
        let last = self.hops.last().filter(|hop| hop.group == *group);
        last.ok_or(Refusal::Misdirected)
    }

    /// Whom a group's rules judge: the last moderator, or else the publisher.
    pub fn sender(&self) -> Id {
        sender(&self.post, &self.hops)
    }

    /// The bytes on the wire that are not the message.
    pub fn overhead(&self) -> usize {
        self.data.wire().len() - self.post.body.len()
    }

    /// What its SignatureValue must prove.
    pub fn statement(&self) -> &Statement {
        &self.statement
    }

    /// The packet's own signatures, then those of its warrants.
    pub(crate) fn statements(&self) -> impl Iterator<Item = &Statement> {
        let warrants = self.hops.iter().filter_map(|hop| hop.warrant.as_ref());
        std::iter::once(&self.statement).chain(warrants.map(|warrant| &warrant.statement))
    }
}

/// Content as the parent of its elements.
pub(crate) fn fields(content: &[u8]) -> Element<'_> {
    Element {
        typ: tlv::types::CONTENT,
        value: content,
        wire: content,
    }
}

pub(crate) fn required<T>(field: Option<T>) -> Result<T, Refusal> {
    field.ok_or(Refusal::Malformed)
}

/// Reads the components of an identity.
pub(crate) fn identity(value: &[u8]) -> Result<Id, Refusal> {
    required(Id::exactly(&Name::from_value(Bytes::copy_from_slice(
        value,
    ))?))
}

/// Reads the components of a group.
pub(crate) fn group_in(value: &[u8]) -> Result<Group, Refusal> {
    let name = Name::from_value(Bytes::copy_from_slice(value))?;
    required(Group::exactly(&name))
}

pub(crate) fn sender(post: &Post, hops: &[Hop]) -> Id {
    let moderator = hops.last().map(|hop| hop.group.moderator());
    moderator.unwrap_or_else(|| post.publisher.clone())
}

pub(crate) fn rating_in(field: Element<'_>) -> Result<Rating, Refusal> {
    field.number()?.try_into()
}

pub(crate) fn epoch_in(field: Element<'_>) -> Result<Epoch, Refusal> {
    required(field.number()?.try_into().ok())
}

fn number_or(field: Option<Element<'_>>, default: u64) -> Result<u64, Refusal> {
    Ok(field.map_or(Ok(default), |field| field.number())?)
}
