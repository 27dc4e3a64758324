//! One peer's keys and trust: signing, verifying and private messages (the paper's table 1).

use rand::rngs::OsRng;
use secbed_curve::Blst;
use secbed_ibas::PublicKey;
use secbed_ibas::encryption::{DecryptionKey, encrypt};
use secbed_ndn::{Bytes, Data, Name, UnsignedData};

use crate::scheme::{self, Capacity, Carry, Scheme, Statement, aggregate, notice_w};
use crate::{
    Algorithm, AuthorityRequest, Draft, Epoch, Error, Group, Hop, Id, Library, MAX_SIGNED_SIZE,
    Message, Order, Packet, Post, Recipient, Refusal, Rules, Trust, Void, Warrant,
};

/// A packet whose every signer is proven, trusted and not revoked.
pub struct Verified {
    packet: Packet,
    carry: Carry,
}

impl Verified {
    /// The packet.
    pub fn packet(&self) -> &Packet {
        &self.packet
    }

    /// Gives up the right to countersign.
    pub fn into_packet(self) -> Packet {
        self.packet
    }
}

/// Signs as one identity, and verifies all that its [`Trust`] covers.
pub struct Keyring {
    id: Id,
    algorithm: Algorithm,
    trust: Trust,
    scheme: Box<dyn Scheme>,
    epoch: Option<Epoch>,
    decryption: Option<DecryptionKey<Blst>>,
    lax: bool,
}

impl Keyring {
    /// A keyring with no private keys yet.
    pub fn new(
        id: Id,
        algorithm: Algorithm,
        trust: Trust,
        library: Library,
    ) -> Result<Self, Error> {
        for anchor in trust.anchors() {
            let (name, theirs) = (&anchor.authority, anchor.scheme);
            if theirs != algorithm {
                return Err(Error::Trust(format!(
                    "{name} uses {theirs}, but {id} uses {algorithm}"
                )));
            }
            if theirs == Algorithm::Ibas && PublicKey::<Blst>::from_bytes(&anchor.key).is_err() {
                return Err(Error::Trust(format!("the key of {name} is damaged")));
            }
        }
        Ok(Self {
            id,
            algorithm,
            trust,
            scheme: scheme::select(algorithm, library)?,
            epoch: None,
            decryption: None,
            lax: false,
        })
    }

    /// For the controls of attack experiments: ignores revocation, and settles for the
    /// moderators' signatures without the publisher's, or the other way round.
    pub fn drop_defences(&mut self) {
        self.lax = true;
    }

    /// Whose keys these are.
    pub fn id(&self) -> &Id {
        &self.id
    }

    /// The anchors and revocations.
    pub fn trust(&self) -> &Trust {
        &self.trust
    }

    /// The epoch of the installed keys.
    pub fn epoch(&self) -> Option<Epoch> {
        self.epoch
    }

    /// Takes extracted keys, after checking them against the anchor, or a baseline's private key.
    pub fn install(&mut self, epoch: Epoch, keys: &[u8]) -> Result<(), Error> {
        let anchor = self.trust.anchor_of(&self.id)?;
        let decryption = match self.algorithm {
            Algorithm::Ibas => Some(DecryptionKey::from_bytes(
                &PublicKey::from_bytes(&anchor.key)?,
                &aggregate::identity(&self.id, Capacity::Publisher, epoch),
                aggregate::split(keys)?[2],
            )?),
            _ => None,
        };
        self.scheme.install(anchor, &self.id, epoch, keys)?;
        (self.epoch, self.decryption) = (Some(epoch), decryption);
        Ok(())
    }

    /// Signs `post`, whose counter the caller has durably marked as used.
    pub fn publish(&self, post: &Post) -> Result<Packet, Error> {
        let unsigned = post.unsigned(self.scheme.signature_info()?);
        self.sign(Capacity::Publisher, &post.w(), None, &unsigned)
    }

    /// Adds `hop` to a packet whose w the caller has durably marked as used.
    pub fn countersign(&self, verified: Verified, hop: &Hop) -> Result<Packet, Error> {
        self.wrap(&verified.packet, verified.carry, hop)
    }

    /// Lets `delegate` sign for `group` from the sequence number `first` until `expires`.
    pub fn warrant(
        &self,
        group: &Group,
        delegate: &Id,
        first: u64,
        expires: u64,
        rules: &Rules,
    ) -> Result<Warrant, Error> {
        let unsigned = Warrant::unsigned(group, delegate, first, expires, rules);
        Ok(Warrant::decode(self.sign_notice(unsigned)?)?)
    }

    /// Declares the place of `packet` void if its last moderator's key is revoked.
    ///
    /// A delegate gives its current `warrant`.
    pub fn void(&self, packet: &Packet, warrant: Option<Warrant>) -> Result<Option<Void>, Error> {
        let outdated = self.check_standing(packet) == Err(Refusal::ModeratorRevoked);
        let Some(hop) = packet.hops().last().filter(|_| outdated) else {
            return Ok(None);
        };
        let unsigned = Void::unsigned(&Hop {
            warrant,
            ..hop.clone()
        });
        Ok(Some(Void::decode(self.sign_notice(unsigned)?)?))
    }

    /// The sequence number that `group`'s moderator, in good standing, has declared void.
    pub fn verify_void(&mut self, void: &Void, group: &Group) -> Result<u64, Refusal> {
        if void.hop.group != *group {
            return Err(Refusal::Misdirected);
        }
        if let Some(warrant) = &void.hop.warrant {
            self.verify_warrant(warrant)?;
            warrant
                .covers(&void.hop)
                .then_some(())
                .ok_or(Refusal::Warrant)?;
        }
        self.check_moderators_notice(&void.statement)?;
        Ok(void.hop.sequence)
    }

    /// Verifies one packet.
    pub fn verify(&mut self, packet: Packet) -> Result<Verified, Refusal> {
        (self.verify_batch(vec![packet]).pop()).unwrap_or(Err(Refusal::Signature))
    }

    /// Gives each packet its own verdict, for less work than one at a time.
    pub fn verify_batch(&mut self, packets: Vec<Packet>) -> Vec<Result<Verified, Refusal>> {
        let statements: Vec<_> = packets.iter().flat_map(Packet::statements).collect();
        let mut verdicts = self.scheme.check(&self.trust, &statements).into_iter();
        let judge = |packet: Packet| {
            let mut own: Vec<_> = verdicts
                .by_ref()
                .take(packet.statements().count())
                .collect();
            let carry = match own.swap_remove(0) {
                Err(Refusal::Signature) if self.lax => self.check_in_part(&packet)?,
                verdict => verdict?,
            };
            own.into_iter().try_for_each(|warrant| warrant.map(drop))?;
            self.check_standing(&packet)?;
            Ok(Verified { packet, carry })
        };
        packets.into_iter().map(judge).collect()
    }

    /// Checks a warrant on its own, as its delegate does.
    pub fn verify_warrant(&mut self, warrant: &Warrant) -> Result<(), Refusal> {
        self.check_moderators_notice(&warrant.statement)
    }

    /// Checks and obeys the next bulletin of the authority that `data` names.
    pub fn apply_bulletin(&mut self, data: &Data) -> Result<Order, Refusal> {
        let authority = Id::leading(data.name()).ok_or(Refusal::Malformed)?;
        let next = AuthorityRequest::Bulletin(self.trust.next_bulletin(&authority));
        if *data.name() != next.name(&authority) {
            return Err(Refusal::Misdirected);
        }
        self.check(&Statement::notice(
            authority.clone(),
            Capacity::Authority,
            data,
        )?)?;
        let order = Order::decode(data.content())?;
        self.trust.apply(&authority, order.clone());
        Ok(order)
    }

    /// The certificates to fetch before `packet` can be verified. IBAS needs none.
    pub fn missing_certificates(&self, packet: &Packet) -> Vec<Name> {
        self.missing(packet.statements())
    }

    /// The same for a warrant.
    pub fn missing_for_warrant(&self, warrant: &Warrant) -> Vec<Name> {
        self.missing(std::iter::once(&warrant.statement))
    }

    /// Checks and caches a certificate, or gives the name of its issuer's if that must come first.
    pub fn add_certificate(&mut self, certificate: &Data) -> Result<Option<Name>, Refusal> {
        self.scheme.add_certificate(&self.trust, certificate)
    }

    /// Makes `draft` readable by `to` alone, as a message from this identity.
    pub fn encrypt(&self, draft: Draft, to: &Id) -> Result<Draft, Error> {
        if self.algorithm != Algorithm::Ibas {
            return Err(Error::NeedsIbas("private messages"));
        }
        let anchor = self.trust.anchor_of(to);
        let anchor = anchor.map_err(|_| Error::Trust(format!("no anchor covers {to}")))?;
        if self.trust.lists(to) {
            return Err(Error::Trust(format!("{to} is revoked")));
        }
        // Keys from the same generator can be newer than the last bulletin.
        let own = self
            .epoch
            .filter(|_| self.trust.anchor_of(&self.id) == Ok(anchor));
        let epoch = self.trust.epoch_of(to)?.max(own.unwrap_or(0));
        // With the sender as context, nobody can pass off a copied ciphertext as their own.
        let body = encrypt(
            &PublicKey::<Blst>::from_bytes(&anchor.key)?,
            &aggregate::identity(to, Capacity::Publisher, epoch),
            self.id.name().value(),
            &draft.body,
            &mut OsRng,
        );
        let id = to.clone();
        Ok(Draft {
            kind: draft.kind,
            recipient: Some(Recipient { id, epoch }),
            body: body.into(),
        })
    }

    /// What the publisher wrote, unless it is private and these keys do not open it.
    pub fn read(&self, message: &Message) -> Option<Bytes> {
        let post = message.head().post();
        let Some(recipient) = &post.recipient else {
            return Some(message.body().into());
        };
        let key = self
            .decryption
            .as_ref()
            .filter(|_| recipient.id == self.id)?;
        let plain = key.decrypt(post.publisher.name().value(), &message.body());
        plain.ok().map(Bytes::from_owner)
    }

    pub(crate) fn wrap(&self, inner: &Packet, onto: Carry, hop: &Hop) -> Result<Packet, Error> {
        let unsigned = hop.wrap(inner, self.scheme.signature_info()?);
        self.sign(Capacity::Moderator, &inner.statement.w, onto, &unsigned)
    }

    fn sign(
        &self,
        by: Capacity,
        w: &[u8],
        onto: Carry,
        data: &UnsignedData,
    ) -> Result<Packet, Error> {
        let message = data.signed_portion();
        let signature = self.scheme.sign(by, w, onto, &message)?;
        if message.len() + signature.len() > MAX_SIGNED_SIZE {
            return Err(Refusal::TooLong.into());
        }
        Ok(Packet::new(data.with_signature(&signature)?)?)
    }

    fn sign_notice(&self, mut notice: UnsignedData) -> Result<Bytes, Error> {
        notice.signature_info = self.scheme.signature_info()?;
        let message = notice.signed_portion();
        let signature =
            (self.scheme).sign(Capacity::Publisher, &notice_w(&message), None, &message)?;
        Ok(notice.with_signature(&signature)?.wire().clone())
    }

    fn check_moderators_notice(&mut self, notice: &Statement) -> Result<(), Refusal> {
        self.check(notice)?;
        match self.revoked(notice) {
            true => Err(Refusal::ModeratorRevoked),
            false => Ok(()),
        }
    }

    fn missing<'a>(&self, statements: impl Iterator<Item = &'a Statement>) -> Vec<Name> {
        let layers = statements.flat_map(|statement| &statement.layers);
        let missing =
            layers.filter_map(|layer| self.scheme.missing_certificate(&self.trust, layer));
        missing.collect()
    }

    fn check(&mut self, statement: &Statement) -> Result<Carry, Refusal> {
        (self.scheme.check(&self.trust, &[statement]).pop()).unwrap_or(Err(Refusal::Signature))
    }

    fn check_standing(&self, packet: &Packet) -> Result<(), Refusal> {
        let covered = |hop: &Hop| {
            hop.warrant
                .as_ref()
                .is_none_or(|warrant| warrant.covers(hop))
        };
        if !packet.hops().iter().all(covered) {
            return Err(Refusal::Warrant);
        }
        if !packet.statements().any(|statement| self.revoked(statement)) {
            return Ok(());
        }
        // Only a moderator in good standing can vouch that a sequence number may be skipped.
        let last = packet.hops().last().zip(packet.statement.layers.last());
        let unvouched = last.is_some_and(|(hop, layer)| {
            let warrant = hop.warrant.as_ref();
            self.trust.is_revoked(layer) || warrant.is_some_and(|w| self.revoked(&w.statement))
        });
        Err(match unvouched {
            true => Refusal::ModeratorRevoked,
            false => Refusal::Revoked,
        })
    }

    fn revoked(&self, statement: &Statement) -> bool {
        !self.lax && (statement.layers.iter()).any(|layer| self.trust.is_revoked(layer))
    }

    fn check_in_part(&mut self, packet: &Packet) -> Result<Carry, Refusal> {
        let (publisher, moderators) = packet.statement.layers.split_at(1);
        let mut holds = |layers: &[_]| {
            let part = Statement::new(packet.statement.w.clone(), layers.to_vec(), packet.data());
            layers.is_empty() || self.check(&part).is_ok()
        };
        (holds(moderators) || holds(publisher))
            .then_some(None)
            .ok_or(Refusal::Signature)
    }
}
