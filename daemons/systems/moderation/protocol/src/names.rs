//! Identities, groups, and the names of the requests that their owners answer (section 5.1).

use std::fmt;
use std::str::FromStr;

use secbed_ndn::{Component, Interest, Name, component_type};
use serde::{Deserialize, Serialize};

use crate::Error;

const MAX_COMPONENT_LEN: usize = 64;

macro_rules! fixed_name {
    ($(#[$doc:meta])* $name:ident, $len:expr, $expected:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
        #[serde(try_from = "String", into = "String")]
        pub struct $name(Name);

        impl $name {
            /// The number of components.
            pub const LEN: usize = $len;

            /// Reads the first components of `name`.
            pub fn leading(name: &Name) -> Option<Self> {
                let name = name.prefix(Self::LEN);
                let plain = |c: Component| {
                    c.typ() == component_type::GENERIC
                        && (1..=MAX_COMPONENT_LEN).contains(&c.value().len())
                };
                (name.len() == Self::LEN && name.components().all(plain)).then_some(Self(name))
            }

            /// Reads the whole of `name`.
            pub fn exactly(name: &Name) -> Option<Self> {
                Self::leading(name).filter(|_| name.len() == Self::LEN)
            }

            /// The NDN name.
            pub fn name(&self) -> &Name {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                let name = text.trim().parse().ok();
                name.and_then(|name| Self::exactly(&name))
                    .ok_or_else(|| Error::syntax(text, $expected))
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self, Error> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(name: $name) -> Self {
                name.to_string()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

fixed_name!(
    /// An organisation and a name within it.
    Id,
    2,
    "an identity such as /wonderland/Alice: two components of 1 to 64 bytes"
);
fixed_name!(
    /// A moderator's identity and a label.
    Group,
    3,
    "a group such as /moderators/Government/safetyConfirmation: an identity and a label of 1 to 64 bytes"
);

impl Group {
    /// The identity that owns the group.
    pub fn moderator(&self) -> Id {
        Id(self.0.prefix(Id::LEN))
    }

    /// The prefix of `publisher`'s posts to this group: the publisher, the label, the moderator.
    pub fn posts_of(&self, publisher: &Id) -> Name {
        let label = self.0.suffix(Id::LEN);
        publisher.0.join(&label).join(self.moderator().name())
    }

    /// Undoes [`Self::posts_of`] on the first components of `name`.
    pub(crate) fn of_post(name: &Name) -> Option<(Id, Self)> {
        let moderator = Id::leading(&name.suffix(Id::LEN + 1))?;
        let group = Self::exactly(&moderator.0.child(name.get(Id::LEN)?))?;
        Some((Id::leading(name)?, group))
    }
}

/// What an Interest asks of a group's moderator, or of one of its members.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Request {
    /// The moderated packet with this sequence number, as soon as there is one.
    Read(u64),
    /// The same in a receipt, past every cache, after one gave a false packet.
    Reread(u64),
    /// An endorsement that covers this sequence number, in a receipt.
    Endorse(u64),
    /// The newest packet, in a receipt.
    Head,
    /// Moderate the packet in the parameters.
    Submit,
    /// Poll this member, and moderate its answer: step 1 of the paper's figure 3.
    Ask(Id),
    /// The moderator's Interest to this member: step 2.
    Poll(Id),
    /// The same, for a status that repeats the Interest's challenge, in a receipt.
    Challenge(Id),
    /// Keep the part of a handover in the parameters. It goes to this delegate.
    Hand(Id),
    /// Relay the group under the warrant in the parameters. It goes to this delegate.
    Delegate(Id),
    /// After a recall: this delegate's packet with this number, or its word that there is none.
    Return(Id, u64),
}

impl Request {
    /// The Interest. `unique` keeps caches from answering where only the owner may.
    pub fn interest(&self, group: &Group, unique: u64) -> Interest {
        let under = |keyword| group.0.child(Component::keyword(keyword));
        let once = |name: Name| Interest::new(name.child(Component::version(unique)));
        let at_delegate = |to: &Id, verb| once(to.0.child(Component::keyword(verb)).join(&group.0));
        match self {
            Self::Read(at) => Interest::new(group.0.child(Component::sequence(*at))).prefix(),
            Self::Reread(at) => once(under("reread").child(Component::sequence(*at))),
            Self::Endorse(at) => once(under("endorse").child(Component::sequence(*at))),
            Self::Head => once(under("head")),
            Self::Submit => once(under("submit")),
            Self::Ask(member) => once(under("ask").join(&member.0)),
            Self::Poll(member) => Interest::new(group.posts_of(member)).prefix().fresh(),
            Self::Challenge(member) => once(group.posts_of(member)),
            Self::Hand(to) => at_delegate(to, "handover"),
            Self::Delegate(to) => at_delegate(to, "delegate"),
            Self::Return(to, at) => {
                let name = to.0.child(Component::keyword("return")).join(&group.0);
                once(name.child(Component::sequence(*at)))
            }
        }
    }

    /// The number `unique` that [`Self::interest`] put in `name`.
    pub fn unique(name: &Name) -> Option<u64> {
        name.last()?.number(component_type::VERSION)
    }

    /// Undoes [`Self::interest`].
    pub fn parse(name: &Name) -> Option<(Group, Self)> {
        let handed = || Group::leading(&name.suffix(Id::LEN + 1));
        match name.get(Id::LEN)? {
            verb if verb == Component::keyword("delegate") => {
                return Some((handed()?, Self::Delegate(Id::leading(name)?)));
            }
            verb if verb == Component::keyword("handover") => {
                return Some((handed()?, Self::Hand(Id::leading(name)?)));
            }
            verb if verb == Component::keyword("return") => {
                let at = sequence_at(name, Id::LEN + 1 + Group::LEN)?;
                return Some((handed()?, Self::Return(Id::leading(name)?, at)));
            }
            _ => {}
        }
        let verb = name.get(Group::LEN)?;
        let request = match (verb.typ(), verb.value()) {
            (component_type::GENERIC, _) if name.len() == Id::LEN + Group::LEN => {
                return Group::of_post(name).map(|(member, group)| (group, Self::Poll(member)));
            }
            (component_type::GENERIC, _) if name.len() == Id::LEN + Group::LEN + 1 => {
                let (member, group) = Self::unique(name).and(Group::of_post(name))?;
                return Some((group, Self::Challenge(member)));
            }
            (component_type::KEYWORD, b"endorse") => {
                Self::Endorse(sequence_at(name, Group::LEN + 1)?)
            }
            (component_type::SEQUENCE, _) => Self::Read(sequence_at(name, Group::LEN)?),
            (component_type::KEYWORD, b"reread") => {
                Self::Reread(sequence_at(name, Group::LEN + 1)?)
            }
            (component_type::KEYWORD, b"head") => Self::Head,
            (component_type::KEYWORD, b"submit") => Self::Submit,
            (component_type::KEYWORD, b"ask") => {
                Self::Ask(Id::leading(&name.suffix(Group::LEN + 1))?)
            }
            _ => return None,
        };
        Some((Group::leading(name)?, request))
    }
}

/// What an Interest asks of a key generator or certificate authority.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum AuthorityRequest {
    /// Extract keys for the request in the parameters.
    Extract,
    /// Put the recall in the parameters on the revocation list.
    Recall,
    /// The revocation list's entry with this number, as soon as there is one.
    Bulletin(u64),
    /// The same inside other Data, under a name that the second number makes new to every cache.
    Rebulletin(u64, u64),
    /// The list's length, signed together with this number, so that no old answer will do.
    Length(u64),
    /// The certificate of the key with this name.
    Certificate(Name),
    /// The name of the certificate at this place in the order of admission, or `/` past the end.
    Roll(u64),
}

impl AuthorityRequest {
    /// The name under `authority`.
    pub fn name(&self, authority: &Id) -> Name {
        let under = |keyword| authority.0.child(Component::keyword(keyword));
        match self {
            Self::Extract => under("extract"),
            Self::Recall => under("recall"),
            Self::Bulletin(number) => under("bulletin").child(Component::sequence(*number)),
            Self::Rebulletin(number, unique) => (under("reread")
                .child(Component::sequence(*number)))
            .child(Component::version(*unique)),
            Self::Length(unique) => under("length").child(Component::version(*unique)),
            Self::Certificate(key) => under("cert").join(key),
            Self::Roll(place) => under("roll").child(Component::sequence(*place)),
        }
    }

    /// Undoes [`Self::name`].
    pub fn parse(name: &Name) -> Option<Self> {
        let verb = name.get(Id::LEN)?;
        match (verb.typ() == component_type::KEYWORD).then_some(verb.value())? {
            b"extract" => Some(Self::Extract),
            b"recall" => Some(Self::Recall),
            b"bulletin" => sequence_at(name, Id::LEN + 1).map(Self::Bulletin),
            b"reread" => Some(Self::Rebulletin(
                sequence_at(name, Id::LEN + 1)?,
                Request::unique(name)?,
            )),
            b"length" => Request::unique(name).map(Self::Length),
            b"cert" => Some(Self::Certificate(name.suffix(Id::LEN + 1))),
            b"roll" => sequence_at(name, Id::LEN + 1).map(Self::Roll),
            _ => None,
        }
    }
}

/// Numbers stop short of 2⁶², so adding to one cannot overflow and any store can hold it.
pub(crate) fn sequence_at(name: &Name, index: usize) -> Option<u64> {
    let number = name.get(index)?.number(component_type::SEQUENCE);
    number.filter(|number| *number < 1 << 62)
}
