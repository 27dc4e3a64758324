//! Which authority answers for which names, and whom each has revoked.

use std::collections::{HashMap, HashSet};

use secbed_ndn::Name;
use serde::{Deserialize, Serialize};

use crate::scheme::{Capacity, Layer};
use crate::{Algorithm, Epoch, Error, Group, Id, Order, Refusal, Warrant};

/// The public half of a key generator or certificate authority.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Anchor {
    /// The name under which it answers Interests.
    pub authority: Id,
    /// It is trusted for identities under this prefix, unless another has a longer one.
    #[serde(with = "uri")]
    pub prefix: Name,
    /// How its identities sign.
    pub scheme: Algorithm,
    /// Q, or the root's SubjectPublicKeyInfo.
    #[serde(with = "hex")]
    pub key: Vec<u8>,
}

/// A verifier's anchors, with the bulletins that it has had from each.
#[derive(Clone, Debug)]
pub struct Trust(Vec<Realm>);

/// What the revocation list says of a key, from the best to the worst.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Standing {
    /// It is good.
    Current,
    /// Its epoch or its warrant is over, so it counts only where a moderator's current key vouches for it.
    Superseded,
    /// It counts nowhere.
    Revoked,
}

#[derive(Clone, Debug)]
struct Realm {
    anchor: Anchor,
    bulletins: u64,
    epoch: Epoch,
    /// Every key from before this epoch is revoked.
    floor: Epoch,
    revoked: HashSet<Id>,
    /// So is each of these identities' keys from before its own.
    replaced: HashMap<Id, Epoch>,
    /// The number from which each recalled group's moderator went on.
    recalled: HashMap<Group, u64>,
}

impl Trust {
    /// Fails if two anchors share a prefix or a name, or differ in scheme.
    pub fn new(anchors: Vec<Anchor>) -> Result<Self, Error> {
        for (place, one) in anchors.iter().enumerate() {
            for other in &anchors[..place] {
                let conflict = match () {
                    () if one.authority == other.authority => "have one name but differ".into(),
                    () if one.prefix == other.prefix => format!("both claim {}", one.prefix),
                    () if one.scheme != other.scheme => "use different schemes".into(),
                    () => continue,
                };
                let (one, other) = (&one.authority, &other.authority);
                return Err(Error::Trust(format!(
                    "the anchors {other} and {one} {conflict}"
                )));
            }
        }
        let realm = |anchor| Realm {
            anchor,
            bulletins: 0,
            epoch: 0,
            floor: 0,
            revoked: HashSet::new(),
            replaced: HashMap::new(),
            recalled: HashMap::new(),
        };
        Ok(Self(anchors.into_iter().map(realm).collect()))
    }

    /// The anchors.
    pub fn anchors(&self) -> impl Iterator<Item = &Anchor> {
        self.0.iter().map(|realm| &realm.anchor)
    }

    /// The anchor that answers for `id`.
    pub fn anchor_of(&self, id: &Id) -> Result<&Anchor, Refusal> {
        Ok(&self.realm_of(id)?.anchor)
    }

    /// The oldest epoch in which keys of `id` are good.
    pub fn epoch_of(&self, id: &Id) -> Result<Epoch, Refusal> {
        Ok(self.realm_of(id)?.epoch)
    }

    /// The epoch in which the present device of `id` replaced another, or 0 for its first.
    pub fn device_of(&self, id: &Id) -> Epoch {
        let replaced = self.realm_of(id).ok().and_then(|it| it.replaced.get(id));
        replaced.copied().unwrap_or(0)
    }

    /// The number from which `group`'s moderator went on after its last recall, or 0.
    pub fn resumes(&self, group: &Group) -> u64 {
        let realm = self.realm_of(&group.moderator()).ok();
        realm
            .and_then(|it| it.recalled.get(group).copied())
            .unwrap_or(0)
    }

    /// Whether the moderator has taken back the group that `warrant` handed over.
    pub fn recalls(&self, warrant: &Warrant) -> bool {
        warrant.first() < self.resumes(warrant.group())
    }

    /// The number of the next bulletin from `authority`.
    pub fn next_bulletin(&self, authority: &Id) -> u64 {
        self.named(authority).map_or(0, |realm| realm.bulletins)
    }

    pub(crate) fn apply(&mut self, authority: &Id, order: Order) {
        let mut realms = self.0.iter_mut();
        if let Some(realm) = realms.find(|realm| realm.anchor.authority == *authority) {
            realm.bulletins += 1;
            match order {
                Order::Revoke(id) => drop(realm.revoked.insert(id)),
                Order::Recall(group, resumes) => {
                    let known = realm.recalled.entry(group).or_default();
                    *known = resumes.max(*known);
                }
                Order::Epoch(epoch) => {
                    realm.epoch = realm.epoch.max(epoch);
                    realm.floor = realm.epoch;
                }
                Order::Renewal(epoch, replaced) => {
                    realm.epoch = realm.epoch.max(epoch);
                    realm.replaced.extend(replaced.map(|id| (id, epoch)));
                }
            }
        }
    }

    pub(crate) fn anchor_for(&self, layer: &Layer) -> Result<&Anchor, Refusal> {
        match layer.capacity {
            Capacity::Authority => Ok(&self.named(&layer.signer)?.anchor),
            _ => self.anchor_of(&layer.signer),
        }
    }

    pub(crate) fn standing(&self, layer: &Layer) -> Standing {
        let (id, epoch) = (&layer.signer, layer.epoch);
        match self.realm_of(id) {
            Ok(realm) if self.lists(id) || epoch < realm.floor.max(self.device_of(id)) => {
                Standing::Revoked
            }
            Ok(realm) if epoch < realm.epoch => Standing::Superseded,
            _ => Standing::Current,
        }
    }

    /// Whether a revocation list names `id`.
    pub fn lists(&self, id: &Id) -> bool {
        self.realm_of(id)
            .is_ok_and(|realm| realm.revoked.contains(id))
    }

    fn named(&self, authority: &Id) -> Result<&Realm, Refusal> {
        let mut realms = self.0.iter();
        (realms.find(|realm| realm.anchor.authority == *authority)).ok_or(Refusal::Untrusted)
    }

    fn realm_of(&self, id: &Id) -> Result<&Realm, Refusal> {
        let covering = (self.0.iter()).filter(|realm| id.name().starts_with(&realm.anchor.prefix));
        (covering.max_by_key(|realm| realm.anchor.prefix.len())).ok_or(Refusal::Untrusted)
    }
}

mod uri {
    use secbed_ndn::Name;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(name: &Name, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(name)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Name, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(D::Error::custom)
    }
}
