//! Posts, moderated packets, warrants, endorsements, handovers, receipts, bulletins, certificates, enrolment and parcels.

use std::cell::RefCell;

use secbed_moderation_protocol::{
    Algorithm, Assembler, Authority, AuthorityRequest, Draft, Endorsement, Enrolment, EnrolmentKey,
    Group, Handover, HandoverPart, Hop, Id, KeyRequest, Keyring, Kind, Library, Order, Packet,
    Parcel, PendingKeys, Policy, Post, PrivateKey, RecallRequest, Receipt, Request, Rules, Term,
    Trust, Warrant,
};
use secbed_ndn::{Bytes, Data, Name};

use crate::Seeds;

const ALICE: &str = "/wonderland/Alice";
const GOVERNMENT: &str = "/moderators/Government";
const GROUP: &str = "/moderators/Government/safety";

thread_local! {
    static REALMS: RefCell<[Realm; 2]> = RefCell::new([Algorithm::Ibas, Algorithm::Ed25519].map(Realm::new));
}

struct Realm {
    authority: Authority,
    alice: Keyring,
    government: Keyring,
    request: Option<(EnrolmentKey, PendingKeys)>,
    /// All that honest parties have signed.
    posts: Vec<Post>,
    seeds: Seeds,
}

pub fn seeds() -> Seeds {
    REALMS.with_borrow(|realms| realms.iter().flat_map(|it| it.seeds.clone()).collect())
}

pub fn run(input: &[u8]) {
    let input = Bytes::copy_from_slice(input);
    if let Ok(name) = Name::decode(&input) {
        let _ = (Request::parse(&name), AuthorityRequest::parse(&name));
    }
    REALMS.with_borrow_mut(|realms| realms.iter_mut().for_each(|realm| realm.take(&input)));
}

fn id(text: &str) -> Id {
    text.parse().unwrap()
}

fn group() -> Group {
    GROUP.parse().unwrap()
}

fn hop(warrant: Option<Warrant>) -> Hop {
    Hop {
        group: group(),
        sequence: 9,
        accepted: 1000,
        rating: 80_u64.try_into().ok(),
        warrant,
    }
}

impl Realm {
    fn new(scheme: Algorithm) -> Self {
        let authority = Authority::generate(id("/authorities/Main"), Name::default(), scheme);
        let authority = authority.unwrap();
        let (anchor, site) = (authority.anchor(), PrivateKey::generate(scheme).unwrap());
        let (mut seeds, mut certificates, mut request) = (Vec::new(), Vec::new(), None);
        let [mut alice, mut government] = [ALICE, GOVERNMENT].map(|name| {
            let trust = Trust::new(vec![anchor.clone()]).unwrap();
            let mut keyring = Keyring::new(id(name), scheme, trust, Library::Blst).unwrap();
            let enrolment = Enrolment::generate(id(name), scheme).unwrap();
            seeds.push(enrolment.recall(anchor, &group(), 1).unwrap());
            let keys = if let Some(site) = &site {
                certificates.extend(authority.certify(&enrolment.public, site).unwrap());
                enrolment.secret.to_bytes().unwrap()
            } else {
                let (asked, pending) = enrolment.request(anchor, &id(name)).unwrap();
                let answer = authority.extract(&KeyRequest::decode(&asked).unwrap(), 0);
                let answer = answer.unwrap();
                let (_, keys) = pending.open(&answer).unwrap();
                seeds.extend([asked, answer]);
                request = Some((enrolment.public, pending));
                keys
            };
            keyring.install(0, &keys).unwrap();
            keyring
        });
        // Twice, since a certificate waits for its issuer's.
        for certificate in certificates.iter().chain(&certificates) {
            alice.add_certificate(certificate).unwrap();
            government.add_certificate(certificate).unwrap();
        }
        let bulletin = authority.bulletin(0, &Order::Revoke(id("/wonderland/Queen")));
        certificates.push(bulletin.unwrap());
        certificates.push(authority.bulletin(0, &Order::Recall(group(), 1)).unwrap());
        seeds.extend(certificates.iter().map(|data| data.wire().to_vec()));
        let names = [
            AuthorityRequest::Rebulletin(1, 2).name(&anchor.authority),
            Request::Ask(id(ALICE)).interest(&group(), 1).name,
        ];
        seeds.extend(names.map(|name| name.encode().to_vec()));
        let mut realm = Self {
            authority,
            alice,
            government,
            request,
            posts: Vec::new(),
            seeds,
        };
        realm.converse();
        realm
    }

    fn converse(&mut self) {
        let rules = Rules {
            policy: Policy::Hold,
            allowed: vec![id(ALICE)],
        };
        let warrant = (self.government).warrant(
            &group(),
            &id(ALICE),
            0,
            Term::until(u64::MAX),
            &rules,
            &[0; 32],
        );
        let (warrant, message) = (warrant.unwrap(), || Draft::new("I'm OK").unwrap());
        self.seeds.push(warrant.data().wire().to_vec());
        let private = self.alice.encrypt(message(), &id(GOVERNMENT));
        let drafts = [message(), Draft::of_kind(Kind::Join)].into_iter();
        for (counter, draft) in (0..).zip(drafts.chain(private)) {
            let post = draft.posts(&id(ALICE), &group(), counter, 900).remove(0);
            let posted = self.alice.publish(&post).unwrap();
            let (signer, hop) = match counter {
                0 => (&mut self.alice, hop(Some(warrant.clone()))),
                _ => (&mut self.government, hop(None)),
            };
            let verified = signer.verify(posted.clone()).unwrap();
            let moderated = signer.countersign(verified, &hop).unwrap();
            let receipt = Receipt::from(moderated.clone()).encode(Name::default());
            let packets = vec![moderated.clone()];
            let endorsement = self.government.endorse(&group(), 9..10, &packets, None);
            let records = Handover {
                packets,
                ratings: vec![(id(ALICE), 80_u64.try_into().unwrap())],
                ..Handover::default()
            }
            .encode();
            let part = self
                .government
                .sign_part(HandoverPart::cut(&group(), &records).remove(0));
            self.seeds.extend([
                endorsement.unwrap().data().wire().to_vec(),
                part.unwrap().data().wire().to_vec(),
                posted.data().wire().to_vec(),
                moderated.data().wire().to_vec(),
                receipt.unwrap().content().to_vec(),
                Parcel::Packets(vec![moderated]).encode(),
            ]);
            self.posts.push(post);
        }
        self.seeds.push(Parcel::Confirmation(group(), 3).encode());
    }

    fn take(&mut self, input: &Bytes) {
        if let Ok(data) = Data::decode(input.clone()) {
            let _ = self.government.apply_bulletin(&data);
            let _ = self.government.add_certificate(&data);
            let _ = Packet::new(data).map(|packet| self.packet(packet));
        }
        let _ = Warrant::decode(input.clone()).map(|it| self.government.verify_warrant(&it));
        let _ = Endorsement::decode(input.clone())
            .map(|it| self.government.verify_endorsement(it, &group()));
        let _ = HandoverPart::decode(input.clone()).map(|it| self.government.verify_part(&it));
        let _ = Handover::decode(input);
        match Receipt::decode(input) {
            Ok(Receipt::Packet(packet)) => self.packet(*packet),
            Ok(Receipt::Endorsement(it)) => drop(self.government.verify_endorsement(*it, &group())),
            _ => {}
        }
        if let Ok(Parcel::Packets(packets)) = Parcel::decode(input) {
            self.government.verify_batch(packets);
        }
        if let Some((public, pending)) = &self.request {
            let _ = pending.open(input);
            let _ =
                RecallRequest::decode(input).map(|it| it.check(self.authority.anchor(), public, 0));
            if let Ok(request) = KeyRequest::decode(input) {
                let _ = request.check(self.authority.anchor(), public);
                let _ = self.authority.extract(&request, 0);
            }
        }
    }

    fn packet(&mut self, packet: Packet) {
        let _ = (
            packet.sender(),
            packet.overhead(),
            packet.hop_into(&group()),
        );
        let _ = self.government.missing_certificates(&packet);
        // A publisher with a key can sign any post that decodes.
        let own = self.alice.publish(packet.post());
        if let Ok(verified) = self.government.verify(packet) {
            assert!(self.posts.contains(verified.packet().post()), "a forgery");
            let _ = self.government.countersign(verified, &hop(None));
        }
        if let Ok(Ok(verified)) = own.map(|packet| self.government.verify(packet)) {
            let _ = verified.packet().post().first_counter();
            let message = Assembler::default().push(verified);
            let _ = message.map(|message| self.government.read(&message));
        }
    }
}
