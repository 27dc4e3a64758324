//! The issuer's HTTP API.

use std::fs::File;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Context;
use axum::Router;
use axum::extract::{ConnectInfo, State};
use axum::routing::{get, post};
use prometheus::{IntCounter, register_int_counter};
use secbed_credentials_crypto::{Grant, Offer, RevocationList, Session};
use secbed_credentials_protocol::{
    Closing, Invitation, Issued, IssuerEndorsement, KeyId, Nonces, OpenSession, Opening, Reason,
    Refusal, Sessions, Signed, Step,
};
use secbed_runtime::inspect::{self, Fate};
use secbed_runtime::{Row, Status, complain, lock};

use super::ListArgs;
use super::folder::{Folder, Register, Revision};
use crate::clock;
use crate::server::{Json, Party, TlsKey, reply};

const ENROLLED: &str = "its signature verifies, and its holder is enrolled";

/// Is called with each message of an issuance, with the holder's address.
pub type Observer = Box<dyn Fn(IpAddr, &[u8]) + Send + Sync>;

/// A serving issuer. It answers enrolled holders, and follows changes to its register.
pub struct Issuer {
    folder: Folder,
    endorsement: IssuerEndorsement,
    lists: ListArgs,
    register: Mutex<(Revision, Arc<Register>)>,
    nonces: Mutex<Nonces>,
    sessions: Mutex<Sessions<Session>>,
    lifetime: Duration,
    observer: Option<Observer>,
    issued: IntCounter,
    _claim: File,
}

impl Issuer {
    /// Endorses `tls` as its own. Nonces and unfinished issuances last for `lifetime`.
    pub fn new(
        folder: Folder,
        tls: &TlsKey,
        lifetime: Duration,
        lists: ListArgs,
        observer: Option<Observer>,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            _claim: folder.claim()?,
            register: Mutex::new((folder.revision()?, Arc::new(folder.register()?))),
            nonces: Mutex::new(Nonces::new(lifetime, Instant::now())),
            sessions: Mutex::default(),
            issued: register_int_counter!("abc_issued_total", "Issuances completed")?,
            endorsement: IssuerEndorsement::new(&folder.key, tls.fingerprint())?,
            folder,
            lists,
            lifetime,
            observer,
        })
    }

    /// The HTTP API.
    pub fn routes(self: &Arc<Self>) -> Router {
        type Shared = State<Arc<Issuer>>;
        type Peer = ConnectInfo<IpAddr>;
        let key = async |it: Shared| Json(it.folder.key.public().clone());
        let open = async |it: Shared, peer: Peer, Json(step)| reply(it.open(*peer, step));
        let close = async |it: Shared, peer: Peer, Json(step)| reply(it.close(*peer, &step));
        Router::new()
            .route("/key", get(key))
            .route(
                "/endorsement",
                get(async |it: Shared| Json(it.endorsement.clone())),
            )
            .route("/revocations", get(async |it: Shared| reply(it.list())))
            .route("/nonces", post(async |it: Shared| Json(it.invite())))
            .route(Opening::PATH, post(open))
            .route(Closing::PATH, post(close))
            .with_state(self.clone())
    }

    fn list(&self) -> Result<Option<RevocationList>, Refusal> {
        if self.folder.key.public().serials().is_err() {
            return Ok(None);
        }
        let (register, lifetime) = (self.register()?, self.lists.list_lifetime);
        Ok(Some(self.folder.dated_list(&register, lifetime)?))
    }

    fn invite(&self) -> Invitation {
        Invitation {
            issuer: self.id(),
            nonce: lock(&self.nonces).issue(Instant::now()),
        }
    }

    fn open(&self, peer: IpAddr, step: Signed<Opening>) -> Result<Offer, Refusal> {
        let (register, now) = (self.register()?, Instant::now());
        let place = self.authenticate(&register, &step)?;
        lock(&self.nonces).spend(&step.nonce, now)?;
        if let Some((calendar, period)) = self.folder.key.public().calendar().zip(step.body.period)
        {
            calendar.check_issuance(period, clock::now())?;
        }
        // Refuses before any costly work, and frees a blind key whose issuance has expired.
        lock(&self.sessions).admit(step.holder, now)?;
        let (offer, session) = self.folder.key.offer(&Grant {
            attributes: &register.holders[place].attributes,
            period: step.body.period,
            tokens: step.body.tokens as usize,
            serial: place as u32 + 1,
            revocations: register.revocations.as_ref(),
        })?;
        let open = OpenSession {
            holder: step.holder,
            nonce: step.nonce,
            expiry: now + self.lifetime,
            session,
        };
        lock(&self.sessions).insert(open, now)?;
        inspect::packet(Fate::Accepted, "Request for an offer", |it| {
            (it.peer(peer).field("holder", &register.holders[place].name)).verdict(ENROLLED)
        });
        self.observe(peer, &offer.message);
        Ok(offer)
    }

    fn close(&self, peer: IpAddr, step: &Signed<Closing>) -> Result<Issued, Refusal> {
        self.authenticate(&*self.register()?, step)?;
        let session = lock(&self.sessions).take(step.holder, &step.nonce, Instant::now())?;
        let response = session.answer(&step.body.request)?;
        self.observe(peer, &step.body.request);
        self.observe(peer, &response);
        inspect::packet(Fate::Accepted, "Request for a credential", |it| {
            let it = it.peer(peer).field("holder's key", step.holder);
            it.field("request", format_args!("{} bytes", step.body.request.len()))
                .verdict(ENROLLED)
        });
        inspect::packet(Fate::Sent, "Credential", |it| {
            let it = it
                .peer(peer)
                .field("scheme", self.folder.key.public().scheme());
            it.field("response", format_args!("{} bytes", response.len()))
        });
        self.issued.inc();
        Ok(Issued { response })
    }

    fn id(&self) -> KeyId {
        self.folder.key.public().into()
    }

    fn register(&self) -> Result<Arc<Register>, Refusal> {
        self.current_register().map_err(|error| {
            complain("register", format_args!("{error:#}"));
            Reason::Internal.because("the issuer cannot read its register")
        })
    }

    /// The register, read again if `enrol` or `revoke` has replaced it.
    fn current_register(&self) -> anyhow::Result<Arc<Register>> {
        let current = || {
            let (revision, mut known) = (self.folder.revision()?, lock(&self.register));
            if known.0 != revision {
                *known = (revision, Arc::new(self.folder.register()?));
            }
            anyhow::Ok(known.1.clone())
        };
        current().context(
            "nothing is issued until the register is restored, since it may revoke someone",
        )
    }

    /// The position in `register` of the holder that signed.
    fn authenticate(
        &self,
        register: &Register,
        step: &Signed<impl Step>,
    ) -> Result<usize, Refusal> {
        step.check_signature(self.id())?;
        match register
            .holders
            .iter()
            .position(|holder| holder.key == step.holder)
        {
            None => {
                Err(Reason::Holder.because(format_args!("the key {} is not enrolled", step.holder)))
            }
            Some(place) if register.holders[place].revoked => {
                Err(Reason::Revoked.because("this holder has been revoked"))
            }
            Some(place) => Ok(place),
        }
    }

    fn observe(&self, peer: IpAddr, message: &[u8]) {
        if let Some(observer) = &self.observer {
            observer(peer, message);
        }
    }
}

impl Party for Issuer {
    fn status(&self) -> Status {
        let (key, now) = (self.folder.key.public(), Instant::now());
        let problem = self
            .current_register()
            .err()
            .map(|error| format!("{error:#}"));
        let register = lock(&self.register).1.clone();
        let session = |open: &OpenSession<Session>| {
            let holder = register.holders.iter().find(|it| it.key == open.holder);
            Row::default()
                .with("holder", holder.map(|it| &it.name))
                .with("seconds_left", (open.expiry - now).as_secs())
        };
        Status::default()
            .problems(problem)
            .problems(clock::doubt(key))
            .fact("scheme", key.scheme().to_string())
            .fact("issuer", self.id())
            .fact("period", key.period_at(clock::now()))
            .fact("holders", register.holders.len())
            .fact(
                "revoked",
                register.holders.iter().filter(|it| it.revoked).count(),
            )
            .fact("issued", self.issued.get())
            .table("sessions", lock(&self.sessions).open(now).map(session))
    }

    async fn reload(&self) -> anyhow::Result<()> {
        self.current_register().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use std::net::{IpAddr, Ipv4Addr};
    use std::num::NonZeroU64;
    use std::time::Duration;

    use secbed_credentials_crypto::Scheme;
    use secbed_credentials_protocol::{Closing, Identity, Opening, Reason, Refusal};

    use super::{Folder, Issuer, ListArgs, TlsKey};
    use crate::issuer::records::Record;
    use crate::test_keys::{issuer_key, record};

    const PEER: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

    fn reason<T>(outcome: Result<T, Refusal>) -> Option<Reason> {
        outcome.err().map(|it| it.reason)
    }

    /// It is one test, since a process can register an issuer's metrics only once.
    #[test]
    fn only_an_enrolled_holder_is_served_once_for_each_nonce_until_revoked() -> anyhow::Result<()> {
        let scratch = tempfile::tempdir()?;
        let folder = Folder::create(scratch.path(), || Ok(issuer_key(Scheme::I2pa)))?;
        let [ada, bob, eve] = [(); 3].map(|()| Identity::generate());
        let enrolled = [("ada", &ada), ("bob", &bob)].map(|(name, holder)| Record {
            name: name.into(),
            key: holder.key(),
            attributes: record(name),
        });
        folder.enrol(enrolled.into())?;
        let lists = ListArgs {
            list_lifetime: NonZeroU64::MIN,
        };
        let lifetime = Duration::from_secs(3600);
        let issuer = Issuer::new(folder.clone(), &TlsKey::generate()?, lifetime, lists, None)?;
        let opening = |period| Opening {
            tokens: 1,
            period: Some(period),
        };
        let open =
            |by: &Identity, period| issuer.open(PEER, by.sign(&issuer.invite(), opening(period)));

        assert_eq!(reason(open(&eve, 0)), Some(Reason::Holder));
        assert_eq!(reason(open(&ada, 2)), Some(Reason::Malformed));
        let mut forged = eve.sign(&issuer.invite(), opening(0));
        forged.holder = ada.key();
        assert_eq!(reason(issuer.open(PEER, forged)), Some(Reason::Holder));

        let invitation = issuer.invite();
        let offer = issuer.open(PEER, bob.sign(&invitation, opening(0)))?;
        assert_eq!(offer.attributes, record("bob"));
        let again = issuer.open(PEER, bob.sign(&invitation, opening(0)));
        assert_eq!(reason(again), Some(Reason::Nonce));
        let (request, pending) = folder.key.public().request(&offer)?;
        let close = |by: &Identity, invitation| {
            let request = request.clone();
            issuer.close(PEER, &by.sign(invitation, Closing { request }))
        };
        assert_eq!(reason(close(&ada, &invitation)), Some(Reason::Nonce));
        pending.finish(&close(&bob, &invitation)?.response)?;
        assert_eq!(reason(close(&bob, &invitation)), Some(Reason::Nonce));

        let unfinished = issuer.invite();
        issuer.open(PEER, ada.sign(&unfinished, opening(0)))?;
        folder.revoke("Ada")?;
        assert_eq!(reason(close(&ada, &unfinished)), Some(Reason::Revoked));
        assert_eq!(reason(open(&ada, 0)), Some(Reason::Revoked));
        assert_eq!(
            [0, 1, 0].map(|it| reason(open(&bob, it))),
            [None, None, Some(Reason::Busy)]
        );
        Ok(())
    }
}
