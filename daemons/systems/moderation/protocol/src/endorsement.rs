//! A moderator's statement, under its current key, of which packets a range of sequence numbers holds.
//!
//! A packet under a past epoch's key cannot show this, since whoever stole that key could have made it.

use std::ops::Range;

use openssl::sha::sha256;
use secbed_ndn::tlv::{self, Encode};
use secbed_ndn::{Bytes, Component, Data, Name, UnsignedData};

use crate::names::sequence_at;
use crate::packet::{fields, required};
use crate::scheme::{Capacity, Statement};
use crate::{Error, Group, Id, Keyring, Packet, Refusal, Standing, Warrant, numbering};

/// The most packets in one endorsement. It leaves room for a warrant.
pub const MAX_ENDORSED: usize = 128;

const DIGESTS: u32 = 167;
const DIGEST_LEN: usize = 32;

/// It names the packet of each number in its range, or says that none of them is to be had.
#[derive(Clone, Debug)]
pub struct Endorsement {
    data: Data,
    group: Group,
    numbers: Range<u64>,
    digests: Bytes,
    warrant: Option<Warrant>,
    statement: Statement,
}

/// An [`Endorsement`] whose signature holds.
#[derive(Clone, Debug)]
pub struct Endorsed(Endorsement);

impl Endorsement {
    /// Reads a whole Data packet, and leaves its signature unchecked.
    pub fn decode(wire: Bytes) -> Result<Self, Refusal> {
        let data = Data::decode(wire)?;
        let group = required(Group::leading(data.name()))?;
        let number = |index| required(sequence_at(data.name(), Group::LEN + index));
        let numbers = number(1)?..number(2)?;
        let [digests, warrant] = fields(data.content()).fields([DIGESTS, tlv::types::DATA])?;
        let digests = data.content().slice_ref(required(digests)?.value);
        let warrant = warrant.map(|it| Warrant::decode(data.content().slice_ref(it.wire)));
        let warrant = warrant.transpose()?;
        let count = (digests.len() / DIGEST_LEN) as u64;
        if name(&group, &numbers) != *data.name()
            || numbers.is_empty()
            || digests.len() % DIGEST_LEN != 0
            || count != 0 && count != numbers.end - numbers.start
        {
            return Err(Refusal::Malformed);
        }
        let signer = (warrant.as_ref()).map_or(group.moderator(), |it| it.delegate().clone());
        Ok(Self {
            statement: Statement::notice(signer, Capacity::Publisher, &data)?,
            data,
            group,
            numbers,
            digests,
            warrant,
        })
    }

    /// The packet.
    pub fn data(&self) -> &Data {
        &self.data
    }

    /// The group that it speaks of.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// The sequence numbers that it speaks of.
    pub fn numbers(&self) -> Range<u64> {
        self.numbers.clone()
    }

    /// Present when a delegate has signed it.
    pub fn warrant(&self) -> Option<&Warrant> {
        self.warrant.as_ref()
    }

    /// Whether it says that these numbers have no packets.
    pub fn is_void(&self) -> bool {
        self.digests.is_empty()
    }

    /// The epochs of its keys, the moderator's first. Of two endorsements the greater one counts.
    pub fn epochs(&self) -> u64 {
        let epochs = self.statements().map(|it| u64::from(it.epoch()));
        epochs.zip([1 << 16, 1]).map(|(it, by)| it * by).sum()
    }

    fn statements(&self) -> impl Iterator<Item = &Statement> {
        let warrant = self.warrant.iter().map(|warrant| &warrant.statement);
        warrant.chain([&self.statement])
    }
}

impl Endorsed {
    /// What is proven.
    pub fn endorsement(&self) -> &Endorsement {
        &self.0
    }

    /// Whether it names `packet`, and its own keys and warrant are still good.
    pub(crate) fn vouches_for(&self, packet: &Packet, keyring: &Keyring) -> bool {
        let place = packet.hop_into(&self.0.group).ok();
        let place = place.and_then(|hop| hop.sequence.checked_sub(self.0.numbers.start));
        let digest =
            place.and_then(|at| self.0.digests.chunks(DIGEST_LEN).nth(at.try_into().ok()?));
        digest.is_some_and(|digest| *digest == sha256(packet.data().wire()))
            && keyring.is_current(&self.0.statement)
            && keyring.holds(self.0.warrant())
    }
}

impl Keyring {
    /// Says that `numbers` hold `packets`, or nothing. A delegate gives its current `warrant`.
    pub fn endorse(
        &self,
        group: &Group,
        numbers: Range<u64>,
        packets: &[Packet],
        warrant: Option<&Warrant>,
    ) -> Result<Endorsement, Error> {
        let digests = packets.iter().flat_map(|it| sha256(it.data().wire()));
        let mut content = Vec::new();
        content.put_tlv(DIGESTS, &digests.collect::<Vec<_>>());
        content.extend(warrant.iter().flat_map(|it| it.data().wire().iter()));
        let unsigned = UnsignedData::new(name(group, &numbers), content);
        Ok(Endorsement::decode(self.sign_notice(unsigned)?)?)
    }

    /// Checks that `group`'s moderator or delegate, in good standing, has made `endorsement`.
    pub fn verify_endorsement(
        &mut self,
        endorsement: Endorsement,
        group: &Group,
    ) -> Result<Endorsed, Refusal> {
        let warrant = endorsement.warrant.as_ref();
        if warrant.is_some_and(|warrant| warrant.group() != group) {
            return Err(Refusal::Warrant);
        }
        let ceiling = numbering::ceiling(endorsement.statement.epoch(), warrant);
        if endorsement.group != *group || endorsement.numbers.end > ceiling {
            return Err(Refusal::Misdirected);
        }
        (endorsement.statements()).try_for_each(|it| self.check_moderators_notice(it))?;
        match self.holds(warrant) {
            true => Ok(Endorsed(endorsement)),
            false => Err(Refusal::ModeratorRevoked),
        }
    }

    /// Checks a recalled `delegate`'s word that it has no packets from `at` on, and gives their end.
    pub fn verify_gap(
        &mut self,
        gap: &Endorsement,
        group: &Group,
        delegate: &Id,
        at: u64,
    ) -> Result<u64, Refusal> {
        let is_delegates = gap.warrant().is_some_and(|it| it.delegate() == delegate);
        if !is_delegates || gap.group != *group || !gap.is_void() || gap.numbers.start != at {
            return Err(Refusal::Misdirected);
        }
        self.check(&gap.statement)?;
        match self.standing(&gap.statement.layers) {
            Standing::Revoked => Err(Refusal::Revoked),
            _ => Ok(gap.numbers.end),
        }
    }

    /// The certificates to fetch before `endorsement` can be verified.
    pub fn missing_for_endorsement(&self, endorsement: &Endorsement) -> Vec<Name> {
        self.missing(endorsement.statements())
    }
}

fn name(group: &Group, numbers: &Range<u64>) -> Name {
    (group.name().child(Component::keyword("endorsement")))
        .child(Component::sequence(numbers.start))
        .child(Component::sequence(numbers.end))
}
