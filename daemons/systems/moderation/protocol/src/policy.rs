//! Whose messages a group takes (section 3.1).

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::packet::sender;
use crate::{Error, Group, Hop, Id, Kind, Packet, Post};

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

/// What a group's rules say of a packet.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Verdict {
    /// The moderator may sign it.
    Accept,
    /// A person must approve it first.
    Hold,
    /// It stays out.
    Deny,
}

impl Rules {
    /// Judges `packet` for `group`. `is_member` says whether [`Packet::sender`] has joined it.
    pub fn verdict(&self, group: &Group, packet: &Packet, is_member: bool) -> Verdict {
        self.judge(group, packet.post(), packet.hops(), is_member)
    }

    /// The same for `post` as it was after `hops`.
    pub(crate) fn judge(
        &self,
        group: &Group,
        post: &Post,
        hops: &[Hop],
        is_member: bool,
    ) -> Verdict {
        let (moderator, sender) = (group.moderator(), sender(post, hops));
        let allowed = sender == moderator || self.allowed.contains(&sender);
        let same_moderator = |hop: &Hop| hop.group.moderator() == moderator;
        match (self.policy, post.kind) {
            // The moderator is always allowed, so a post to its open group could otherwise be passed
            // into its closed one. The guard on w misses this when a delegate signs for either.
            _ if hops.iter().any(same_moderator) => Verdict::Deny,
            // Anyone can submit a packet of another group, and would use up its w at this moderator.
            _ if !hops.is_empty() && !allowed => Verdict::Deny,
            // A join or leave is meant for its first group alone.
            (_, Kind::Join | Kind::Leave) if !hops.is_empty() => Verdict::Deny,
            (Policy::AcceptAll, _) | (Policy::Members, Kind::Join) => Verdict::Accept,
            _ if allowed => Verdict::Accept,
            (Policy::Members, _) | (_, Kind::Leave) if is_member => Verdict::Accept,
            (Policy::Hold, _) => Verdict::Hold,
            _ => Verdict::Deny,
        }
    }
}
