//! One peer's keys and trust: signing, verifying and private messages (the paper's table 1).

use std::collections::HashMap;
use std::ops::Range;

use rand::rngs::OsRng;
use secbed_curve::Blst;
use secbed_moderation_crypto::PublicKey;
use secbed_moderation_crypto::encryption::{DecryptionKey, encrypt};
use secbed_ndn::{Bytes, Data, Name, UnsignedData};

use crate::scheme::{self, Accumulator, Capacity, Layer, Scheme, Statement, aggregate, notice_w};
use crate::{
    Algorithm, AuthorityRequest, Defences, Defended, Draft, Endorsed, Epoch, Error, Group, Hop, Id,
    Library, MAX_SIGNED_SIZE, Message, Order, Packet, Post, Recipient, Refusal, Rules, Standing,
    Term, Trust, Warrant, numbering,
};

/// A packet whose every signer is proven, trusted and not revoked.
pub struct Verified {
    packet: Packet,
    accumulator: Accumulator,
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
    decryption: HashMap<Epoch, DecryptionKey<Blst>>,
    defences: &'static dyn Defences,
    clock: fn() -> u64,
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
            decryption: HashMap::new(),
            defences: &Defended,
            clock: || 0,
        })
    }

    /// The same keyring, judging packets by `defences`.
    pub fn with_defences(self, defences: &'static dyn Defences) -> Self {
        Self { defences, ..self }
    }

    /// The same keyring, for which warrants lapse by `clock`, in milliseconds since the Unix epoch.
    pub fn with_clock(self, clock: fn() -> u64) -> Self {
        Self { clock, ..self }
    }

    /// The checks that it was given.
    pub fn defences(&self) -> &'static dyn Defences {
        self.defences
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
        if self.algorithm == Algorithm::Ibas {
            self.install_decrypting(epoch, aggregate::split(keys)?[2])?;
        }
        let anchor = self.trust.anchor_of(&self.id)?;
        self.scheme.install(anchor, &self.id, epoch, keys)?;
        self.epoch = Some(epoch);
        Ok(())
    }

    /// Takes the key that opens the private messages of `epoch`, after checking it.
    pub fn install_decrypting(&mut self, epoch: Epoch, key: &[u8]) -> Result<(), Error> {
        let key = DecryptionKey::from_bytes(
            &PublicKey::from_bytes(&self.trust.anchor_of(&self.id)?.key)?,
            &aggregate::identity(&self.id, Capacity::Publisher, epoch),
            key,
        )?;
        self.decryption.insert(epoch, key);
        Ok(())
    }

    /// Whether the private messages of `epoch` can be opened.
    pub fn decrypts(&self, epoch: Epoch) -> bool {
        self.decryption.contains_key(&epoch)
    }

    /// The epoch in which this device replaced another, or 0.
    pub fn device(&self) -> Epoch {
        // Keys older than the replacement mean that this is the device that was replaced.
        let replaced = self.trust.device_of(&self.id);
        self.epoch
            .filter(|own| *own >= replaced)
            .map_or(0, |_| replaced)
    }

    /// The sequence numbers that this device may give out. A delegate gives its `warrant`.
    pub fn numbers(&self, warrant: Option<&Warrant>) -> Range<u64> {
        let ceiling = numbering::ceiling(self.epoch.unwrap_or(0), warrant);
        numbering::first(self.device().into(), warrant).min(ceiling)..ceiling
    }

    /// The number below which only lost devices of `group`'s moderator have signed.
    pub fn first_number(&self, group: &Group) -> u64 {
        numbering::first(self.trust.device_of(&group.moderator()).into(), None)
    }

    /// Where a moderator goes on after `delegate`, whose warrant began at `first`.
    pub fn number_after(&self, delegate: &Id, first: u64) -> u64 {
        numbering::after_delegate(self.trust.epoch_of(delegate).unwrap_or(0), first)
    }

    /// Signs `post`, whose counter the caller has durably marked as used.
    pub fn publish(&self, post: &Post) -> Result<Packet, Error> {
        let unsigned = post.unsigned(self.scheme.signature_info()?);
        self.sign(Capacity::Publisher, &post.w(), None, &unsigned)
    }

    /// Adds `hop` to a packet whose w the caller has durably marked as used.
    pub fn countersign(&self, verified: Verified, hop: &Hop) -> Result<Packet, Error> {
        let Verified {
            packet,
            accumulator,
        } = verified;
        let unsigned = hop.wrap(&packet, self.scheme.signature_info()?);
        self.sign(
            Capacity::Moderator,
            &packet.statement.w,
            accumulator,
            &unsigned,
        )
    }

    /// Lets `delegate` sign for `group` from the sequence number `first`, for `term`.
    pub fn warrant(
        &self,
        group: &Group,
        delegate: &Id,
        first: u64,
        term: Term,
        rules: &Rules,
        handover: &[u8; 32],
    ) -> Result<Warrant, Error> {
        let times = (term.strict.then(self.clock), term.expires);
        let unsigned = Warrant::unsigned(group, delegate, first, times, rules, handover);
        Ok(Warrant::decode(self.sign_notice(unsigned)?)?)
    }

    /// Verifies one packet.
    pub fn verify(&mut self, packet: Packet) -> Result<Verified, Refusal> {
        (self.verify_batch(vec![packet]).pop()).unwrap_or(Err(Refusal::Signature))
    }

    /// Gives each packet its own verdict, for less work than one at a time.
    pub fn verify_batch(&mut self, packets: Vec<Packet>) -> Vec<Result<Verified, Refusal>> {
        self.verify_endorsed(packets, None)
    }

    /// The same, where the moderator's key may be superseded for the packets that `endorsed` names.
    pub fn verify_endorsed(
        &mut self,
        packets: Vec<Packet>,
        endorsed: Option<&Endorsed>,
    ) -> Vec<Result<Verified, Refusal>> {
        self.judge(packets, |keyring, packet| {
            endorsed.is_some_and(|endorsed| endorsed.vouches_for(packet, keyring))
        })
    }

    /// The same for packets that the caller has verified and kept, perhaps in an earlier epoch.
    pub fn verify_again(&mut self, packets: Vec<Packet>) -> Vec<Result<Verified, Refusal>> {
        self.judge(packets, |_, _| true)
    }

    /// Whether subscribers need an endorsement of `packet`, since its last signer is outdated.
    pub fn needs_endorsement(&self, packet: &Packet) -> bool {
        self.check_standing(packet, false) == Err(Refusal::ModeratorRevoked)
    }

    /// The standing of the key that signed `warrant`, and at best superseded once it has lapsed or is recalled.
    pub fn standing_of(&self, warrant: &Warrant) -> Standing {
        let key = self.standing(&warrant.statement.layers);
        match (self.defences).is_in_force(&self.trust, warrant, (self.clock)()) {
            true => key,
            false => key.max(Standing::Superseded),
        }
    }

    /// Checks what `delegate` returns for the number `at` after a recall. `None` means that the
    /// packet is the delegate's, and that no reader would take it.
    pub fn verify_returned(
        &mut self,
        packet: Packet,
        group: &Group,
        delegate: &Id,
        at: u64,
    ) -> Result<Option<Verified>, Refusal> {
        let hop = packet.hop_into(group)?;
        if hop.sequence != at || hop.signer() != *delegate {
            return Err(Refusal::Misdirected);
        }
        match (self.verify_again(vec![packet]).pop()).unwrap_or(Err(Refusal::Signature)) {
            // These come only after the signatures have held.
            Err(Refusal::Revoked | Refusal::Warrant | Refusal::Misdirected) => Ok(None),
            verdict => verdict.map(Some),
        }
    }

    fn judge(
        &mut self,
        packets: Vec<Packet>,
        vouched: impl Fn(&Self, &Packet) -> bool,
    ) -> Vec<Result<Verified, Refusal>> {
        let statements: Vec<_> = packets.iter().flat_map(Packet::statements).collect();
        let verdicts =
            (self.defences).check_signatures(&mut *self.scheme, &self.trust, &statements);
        let mut verdicts = verdicts.into_iter();
        let judge = |packet: Packet| {
            let mut own: Vec<_> = verdicts
                .by_ref()
                .take(packet.statements().count())
                .collect();
            let accumulator = own.swap_remove(0)?;
            own.into_iter().try_for_each(|warrant| warrant.map(drop))?;
            self.check_standing(&packet, vouched(self, &packet))?;
            Ok(Verified {
                packet,
                accumulator,
            })
        };
        packets.into_iter().map(judge).collect()
    }

    /// Checks a warrant on its own, as its delegate does.
    pub fn verify_warrant(&mut self, warrant: &Warrant) -> Result<(), Refusal> {
        self.check_moderators_notice(&warrant.statement)?;
        match self.trust.recalls(warrant) {
            true => Err(Refusal::Warrant),
            false => Ok(()),
        }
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

    /// The length of `authority`'s list, from its answer to the request with the number `unique`.
    pub fn list_length(
        &mut self,
        authority: &Id,
        unique: u64,
        data: &Data,
    ) -> Result<u64, Refusal> {
        if *data.name() != AuthorityRequest::Length(unique).name(authority) {
            return Err(Refusal::Misdirected);
        }
        self.check(&Statement::notice(
            authority.clone(),
            Capacity::Authority,
            data,
        )?)?;
        let length = data.content()[..].try_into().or(Err(Refusal::Malformed));
        length.map(u64::from_be_bytes)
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
            recipient: Some(Recipient { id, epoch }),
            body: body.into(),
            ..draft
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
            .get(&recipient.epoch)
            .filter(|_| recipient.id == self.id)?;
        let plain = key.decrypt(post.publisher.name().value(), &message.body());
        plain.ok().map(Bytes::from_owner)
    }

    fn sign(
        &self,
        by: Capacity,
        w: &[u8],
        onto: Accumulator,
        data: &UnsignedData,
    ) -> Result<Packet, Error> {
        let message = data.signed_portion();
        let signature = self.scheme.sign(by, w, onto, &message)?;
        if message.len() + signature.len() > MAX_SIGNED_SIZE {
            return Err(Refusal::TooLong.into());
        }
        Ok(Packet::new(data.with_signature(&signature)?)?)
    }

    pub(crate) fn sign_notice(&self, mut notice: UnsignedData) -> Result<Bytes, Error> {
        notice.signature_info = self.scheme.signature_info()?;
        let message = notice.signed_portion();
        let signature =
            (self.scheme).sign(Capacity::Publisher, &notice_w(&message), None, &message)?;
        Ok(notice.with_signature(&signature)?.wire().clone())
    }

    pub(crate) fn check_moderators_notice(&mut self, notice: &Statement) -> Result<(), Refusal> {
        self.check(notice)?;
        self.is_current(notice)
            .then_some(())
            .ok_or(Refusal::ModeratorRevoked)
    }

    pub(crate) fn is_current(&self, statement: &Statement) -> bool {
        self.standing(&statement.layers) == Standing::Current
    }

    pub(crate) fn missing<'a>(&self, statements: impl Iterator<Item = &'a Statement>) -> Vec<Name> {
        let layers = statements.flat_map(|statement| &statement.layers);
        let missing =
            layers.filter_map(|layer| self.scheme.missing_certificate(&self.trust, layer));
        missing.collect()
    }

    pub(crate) fn check(&mut self, statement: &Statement) -> Result<Accumulator, Refusal> {
        (self.scheme.check(&self.trust, &[statement]).pop()).unwrap_or(Err(Refusal::Signature))
    }

    /// `vouched` says that the packet is known to date from when its last signer's key was good.
    fn check_standing(&self, packet: &Packet, vouched: bool) -> Result<(), Refusal> {
        if !self.defences.keeps_to_warrants(packet) {
            return Err(Refusal::Warrant);
        }
        let layers = &packet.statement.layers;
        let in_range = |(hop, layer): (&Hop, &Layer)| {
            hop.sequence < numbering::ceiling(layer.epoch, hop.warrant.as_ref())
        };
        if !packet.hops().iter().zip(&layers[1..]).all(in_range) {
            return Err(Refusal::Misdirected);
        }
        // The last signer vouches for the earlier ones, whose keys were good when it checked them.
        let warrant = packet.hops().last().and_then(|hop| hop.warrant.as_ref());
        let is_current = self.standing(layers.last()) == Standing::Current && self.holds(warrant);
        if !vouched && !is_current {
            // Subscribers skip a packet that is `Revoked`, so a stolen moderator's key must not
            // be able to cause that refusal.
            return Err(match packet.hops() {
                [] => Refusal::Revoked,
                _ => Refusal::ModeratorRevoked,
            });
        }
        match self.standing(packet.statements().flat_map(|it| &it.layers)) {
            Standing::Revoked => Err(Refusal::Revoked),
            _ => Ok(()),
        }
    }

    /// Whether a signer's `warrant`, if it needs one, is good now.
    pub(crate) fn holds(&self, warrant: Option<&Warrant>) -> bool {
        warrant.is_none_or(|it| self.standing_of(it) == Standing::Current)
    }

    /// The worst among `layers`.
    pub(crate) fn standing<'a>(&self, layers: impl IntoIterator<Item = &'a Layer>) -> Standing {
        let all = (layers.into_iter()).map(|layer| self.defences.standing(&self.trust, layer));
        all.max().unwrap_or(Standing::Current)
    }
}
