//! Statements with one signer: a moderator's warrant, and an authority's bulletin.

use std::fmt;

use secbed_ndn::tlv::{self, Encode};
use secbed_ndn::{Bytes, Component, Data, UnsignedData};

use crate::names::sequence_at;
use crate::packet::{epoch_in, fields, group_in, identity, required};
use crate::recall::{RECALLED, RESUMES};
use crate::scheme::{Capacity, Statement};
use crate::{Epoch, Group, Hop, Id, Post, Refusal, Rules, Verdict};

const EXPIRES: u32 = 147;
const POLICY: u32 = 149;
const ALLOWED: u32 = 151;
const REVOKE: u32 = 153;
const EPOCH: u32 = 155;
const RENEWAL: u32 = 185;
const REPLACED: u32 = 187;
const HANDOVER: u32 = 189;
const ISSUED: u32 = 190;

/// When a warrant ends, and what then becomes of its packets.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// In milliseconds since the Unix epoch.
    pub expires: u64,
    /// Whether they then need an endorsement. That stops backdating, but leaves them unreadable
    /// for as long as the moderator is away.
    pub strict: bool,
}

impl Term {
    /// A term whose packets outlast it.
    pub fn until(expires: u64) -> Self {
        let strict = false;
        Self { expires, strict }
    }
}

/// A moderator's permission for a delegate to sign in its place, with the delegate's own key.
#[derive(Clone, Debug)]
pub struct Warrant {
    data: Data,
    group: Group,
    delegate: Id,
    first: u64,
    issued: Option<u64>,
    expires: u64,
    rules: Rules,
    handover: Option<[u8; 32]>,
    pub(crate) statement: Statement,
}

impl Warrant {
    /// Reads a whole Data packet, and leaves its signature unchecked.
    pub fn decode(wire: Bytes) -> Result<Self, Refusal> {
        let data = Data::decode(wire)?;
        let name = data.name();
        let group = required(Group::leading(name))?;
        if name.get(Group::LEN) != Some(Component::keyword("warrant")) {
            return Err(Refusal::Malformed);
        }
        let (mut expires, mut rules, mut handover) = (None, Rules::default(), None);
        let mut issued = None;
        for field in tlv::elements(data.content()) {
            let field = field?;
            match field.typ {
                EXPIRES => expires = Some(field.number()?),
                ISSUED => issued = Some(field.number()?),
                POLICY => rules.policy = required(field.text()?.parse().ok())?,
                ALLOWED => rules.allowed.push(identity(field.value)?),
                HANDOVER => handover = Some(field.array()?),
                _ => field.skip()?,
            }
        }
        Ok(Self {
            delegate: required(Id::leading(&name.suffix(Group::LEN + 1)))?,
            first: required(sequence_at(name, Group::LEN + 1 + Id::LEN))?,
            expires: required(expires)?,
            statement: Statement::notice(group.moderator(), Capacity::Publisher, &data)?,
            group,
            issued,
            rules,
            handover,
            data,
        })
    }

    /// The packet.
    pub fn data(&self) -> &Data {
        &self.data
    }

    /// The group that is handed over.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// Who takes it.
    pub fn delegate(&self) -> &Id {
        &self.delegate
    }

    /// The first sequence number that the delegate may use.
    pub fn first(&self) -> u64 {
        self.first
    }

    /// When it was signed, in milliseconds since the Unix epoch, or 0 unless it is strict.
    pub fn issued(&self) -> u64 {
        self.issued.unwrap_or(0)
    }

    /// When it ends, in milliseconds since the Unix epoch.
    pub fn expires(&self) -> u64 {
        self.expires
    }

    /// Whether its packets need an endorsement once it has ended. Only such a warrant is dated.
    pub fn is_strict(&self) -> bool {
        self.issued.is_some()
    }

    /// What the delegate is to accept.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// The digest of the [`crate::Handover`] that the delegate must have first.
    pub fn handover(&self) -> Option<&[u8; 32]> {
        self.handover.as_ref()
    }

    /// Whether the delegate may add `hop` to `post` after the hops `earlier`.
    ///
    /// A reader does not know the members, but anyone may become one where they count.
    pub(crate) fn covers(&self, hop: &Hop, post: &Post, earlier: &[Hop]) -> bool {
        hop.group == self.group
            && hop.sequence >= self.first
            && (self.issued()..self.expires).contains(&hop.accepted)
            && self.rules.judge(&self.group, post, earlier, true) != Verdict::Deny
    }

    /// Whether its packets no longer prove themselves, since the delegate writes its own stamps.
    pub(crate) fn has_lapsed(&self, now: u64) -> bool {
        self.is_strict() && now >= self.expires
    }

    pub(crate) fn unsigned(
        group: &Group,
        delegate: &Id,
        first: u64,
        (issued, expires): (Option<u64>, u64),
        rules: &Rules,
        handover: &[u8; 32],
    ) -> UnsignedData {
        let mut content = Vec::new();
        content.put_number(EXPIRES, expires);
        content.put_tlv(POLICY, rules.policy.to_string().as_bytes());
        for allowed in &rules.allowed {
            content.put_tlv(ALLOWED, allowed.name().value());
        }
        content.put_tlv(HANDOVER, handover);
        if let Some(issued) = issued {
            content.put_number(ISSUED, issued);
        }
        let name = group.name().child(Component::keyword("warrant"));
        let name = name.join(delegate.name()).child(Component::sequence(first));
        UnsignedData::new(name, content)
    }
}

/// One entry of an authority's signed revocation list.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Order {
    /// Refuse every key of this identity.
    Revoke(Id),
    /// Refuse every key from before this epoch, and all that such keys have signed.
    Epoch(Epoch),
    /// Keys from before this epoch sign no more. What a moderator has accepted under them stands,
    /// unless the signer is the identity named here, whose device is lost or replaced.
    Renewal(Epoch, Option<Id>),
    /// This group's moderator goes on from this number, and its warrants that begin below it end.
    Recall(Group, u64),
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Recall(group, _) => write!(f, "{group} is recalled from its delegate"),
            Self::Revoke(id) => write!(f, "{id} is revoked"),
            Self::Epoch(epoch) | Self::Renewal(epoch, None) => write!(f, "epoch {epoch} begins"),
            Self::Renewal(epoch, Some(id)) => {
                write!(
                    f,
                    "epoch {epoch} begins, and the earlier keys of {id} are revoked"
                )
            }
        }
    }
}

impl Order {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut content = Vec::new();
        match self {
            Self::Revoke(id) => content.put_tlv(REVOKE, id.name().value()),
            Self::Epoch(epoch) => content.put_number(EPOCH, (*epoch).into()),
            Self::Recall(group, resumes) => {
                content.put_tlv(RECALLED, group.name().value());
                content.put_number(RESUMES, *resumes);
            }
            Self::Renewal(epoch, replaced) => {
                content.put_number(RENEWAL, (*epoch).into());
                if let Some(id) = replaced {
                    content.put_tlv(REPLACED, id.name().value());
                }
            }
        }
        content
    }

    pub(crate) fn decode(content: &[u8]) -> Result<Self, Refusal> {
        match fields(content).fields([REVOKE, EPOCH, RENEWAL, REPLACED, RECALLED, RESUMES])? {
            [Some(id), None, None, None, None, None] => identity(id.value).map(Self::Revoke),
            [None, Some(epoch), None, None, None, None] => epoch_in(epoch).map(Self::Epoch),
            [None, None, None, None, Some(group), Some(resumes)] => {
                Ok(Self::Recall(group_in(group.value)?, resumes.number()?))
            }
            [None, None, Some(epoch), replaced, None, None] => Ok(Self::Renewal(
                epoch_in(epoch)?,
                replaced.map(|id| identity(id.value)).transpose()?,
            )),
            _ => Err(Refusal::Malformed),
        }
    }
}
