//! Statements with one signer: a moderator's warrant or void notice, and an authority's bulletin.

use std::fmt;
use std::str::FromStr;

use secbed_ndn::tlv::{self, Element, Encode};
use secbed_ndn::{Bytes, Component, Data, UnsignedData};
use serde::{Deserialize, Serialize};

use crate::names::sequence_at;
use crate::packet::{identity, required};
use crate::scheme::{Capacity, Statement};
use crate::{Epoch, Error, Group, Hop, Id, Refusal};

const EXPIRES: u32 = 147;
const POLICY: u32 = 149;
const ALLOWED: u32 = 151;
const REVOKE: u32 = 153;
const EPOCH: u32 = 155;

/// Whose messages a group takes.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Policy {
    /// Those of anyone with a valid key.
    #[default]
    AcceptAll,
    /// Those of anyone who has joined and not left.
    Members,
    /// Those of the allowed identities.
    AllowList,
    /// Those of the allowed identities at once, and others when a person approves them.
    Hold,
}

impl Policy {
    const NAMES: [(Self, &str); 4] = [
        (Self::AcceptAll, "accept-all"),
        (Self::Members, "members"),
        (Self::AllowList, "allow-list"),
        (Self::Hold, "hold"),
    ];
}

impl FromStr for Policy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let found = Self::NAMES.into_iter().find(|(_, name)| *name == text);
        let expected = "a policy: accept-all, members, allow-list or hold";
        found
            .map(|entry| entry.0)
            .ok_or_else(|| Error::syntax(text, expected))
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize].1)
    }
}

/// A policy with its allow-list.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Rules {
    /// The policy.
    pub policy: Policy,
    /// The identities that it allows.
    pub allowed: Vec<Id>,
}

/// A moderator's leave for another to sign in its place, with a key of that other's own.
#[derive(Clone, Debug)]
pub struct Warrant {
    data: Data,
    group: Group,
    delegate: Id,
    first: u64,
    expires: u64,
    rules: Rules,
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
        let (mut expires, mut rules) = (None, Rules::default());
        for field in tlv::elements(data.content()) {
            let field = field?;
            match field.typ {
                EXPIRES => expires = Some(field.number()?),
                POLICY => rules.policy = required(field.text()?.parse().ok())?,
                ALLOWED => rules.allowed.push(identity(field.value)?),
                _ => field.skip()?,
            }
        }
        Ok(Self {
            delegate: required(Id::leading(&name.suffix(Group::LEN + 1)))?,
            first: required(sequence_at(name, Group::LEN + 1 + Id::LEN))?,
            expires: required(expires)?,
            statement: Statement::notice(group.moderator(), Capacity::Publisher, &data)?,
            group,
            rules,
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

    /// When it ends, in milliseconds since the Unix epoch.
    pub fn expires(&self) -> u64 {
        self.expires
    }

    /// What the delegate is to accept.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub(crate) fn covers(&self, hop: &Hop) -> bool {
        hop.group == self.group && hop.sequence >= self.first && hop.accepted < self.expires
    }

    pub(crate) fn unsigned(
        group: &Group,
        delegate: &Id,
        first: u64,
        expires: u64,
        rules: &Rules,
    ) -> UnsignedData {
        let mut content = Vec::new();
        content.put_number(EXPIRES, expires);
        content.put_tlv(POLICY, rules.policy.to_string().as_bytes());
        for allowed in &rules.allowed {
            content.put_tlv(ALLOWED, allowed.name().value());
        }
        let name = group.name().child(Component::keyword("warrant"));
        let name = name.join(delegate.name()).child(Component::sequence(first));
        UnsignedData::new(name, content)
    }
}

/// A moderator's word that it signed a sequence number with a key that is now revoked.
///
/// The old packet cannot show this, since whoever stole that key could have made it.
#[derive(Clone, Debug)]
pub struct Void {
    data: Data,
    pub(crate) hop: Hop,
    pub(crate) statement: Statement,
}

impl Void {
    /// Reads a whole Data packet, and leaves its signature unchecked.
    pub fn decode(wire: Bytes) -> Result<Self, Refusal> {
        let data = Data::decode(wire)?;
        let warrant = Some(data.content().clone()).filter(|wire| !wire.is_empty());
        let hop = Hop {
            group: required(Group::leading(data.name()))?,
            sequence: required(sequence_at(data.name(), Group::LEN + 1))?,
            accepted: 0,
            warrant: warrant.map(Warrant::decode).transpose()?,
        };
        if Self::unsigned(&hop).name != *data.name() {
            return Err(Refusal::Malformed);
        }
        let statement = Statement::notice(hop.signer(), Capacity::Publisher, &data)?;
        Ok(Self {
            data,
            hop,
            statement,
        })
    }

    /// The packet.
    pub fn data(&self) -> &Data {
        &self.data
    }

    pub(crate) fn unsigned(hop: &Hop) -> UnsignedData {
        let name = hop.group.name().child(Component::keyword("void"));
        let warrant = hop
            .warrant
            .as_ref()
            .map(|warrant| warrant.data.wire().clone());
        UnsignedData::new(
            name.child(Component::sequence(hop.sequence)),
            warrant.unwrap_or_default(),
        )
    }
}

/// One entry of an authority's signed revocation list.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Order {
    /// Refuse every key of this identity.
    Revoke(Id),
    /// Refuse every key from before this epoch.
    Epoch(Epoch),
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Revoke(id) => write!(f, "{id} is revoked"),
            Self::Epoch(epoch) => write!(f, "epoch {epoch} begins"),
        }
    }
}

impl Order {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut content = Vec::new();
        match self {
            Self::Revoke(id) => content.put_tlv(REVOKE, id.name().value()),
            Self::Epoch(epoch) => content.put_number(EPOCH, (*epoch).into()),
        }
        content
    }

    pub(crate) fn decode(content: &[u8]) -> Result<Self, Refusal> {
        let entry = Element::first(content)?;
        match entry.typ {
            REVOKE => identity(entry.value).map(Self::Revoke),
            EPOCH => required(entry.number()?.try_into().ok()).map(Self::Epoch),
            _ => Err(Refusal::Malformed),
        }
    }
}
