//! The issuer's HTTP API.

use std::fs::File;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use ed25519_dalek::{Signature, VerifyingKey};
use prometheus::{IntCounter, register_int_counter};
use secbed_credentials::{Grant, Offer, PublicKey, RevocationList, Session};

use super::folder::{Folder, Register, Stamp};
use super::sessions::{Open, Sessions};
use crate::api::{Closing, Invitation, Issued, KeyId, Opening, Reason, Refusal, Signed, Step};
use crate::http::Body;
use crate::locked;
use crate::nonces::Nonces;

/// Is told each message of an issuance, with the holder's address.
pub type Observer = Box<dyn Fn(IpAddr, &[u8]) + Send + Sync>;

type Reply<T> = Result<Json<T>, Refusal>;

pub struct Issuer {
    folder: Folder,
    register: Mutex<(Stamp, Arc<Register>)>,
    nonces: Nonces,
    sessions: Mutex<Sessions<Session>>,
    lifetime: Duration,
    observer: Option<Observer>,
    issued: IntCounter,
    _claim: File,
}

impl Issuer {
    pub fn new(
        folder: Folder,
        lifetime: Duration,
        observer: Option<Observer>,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            _claim: folder.claim()?,
            register: Mutex::new((folder.stamp()?, Arc::new(folder.register()?))),
            nonces: Nonces::new(lifetime),
            sessions: Mutex::new(Sessions::new()),
            issued: register_int_counter!("abc_issued_total", "Issuances completed")?,
            folder,
            lifetime,
            observer,
        })
    }

    pub fn router(self) -> Router {
        Router::new()
            .route("/key", get(key))
            .route("/revocations", get(revocations))
            .route("/nonces", post(invite))
            .route(Opening::PATH, post(open))
            .route(Closing::PATH, post(close))
            .with_state(Arc::new(self))
    }

    fn id(&self) -> KeyId {
        KeyId(*self.folder.key.public().id())
    }

    /// The register, read again if `enrol` or `revoke` has replaced it.
    fn register(&self) -> Result<Arc<Register>, Refusal> {
        let current = || {
            let (stamp, mut known) = (self.folder.stamp()?, locked(&self.register));
            if known.0 != stamp {
                *known = (stamp, Arc::new(self.folder.register()?));
            }
            anyhow::Ok(known.1.clone())
        };
        current().map_err(|error| {
            tracing::error!("{error:#}");
            Reason::Internal.because("the issuer cannot read its register")
        })
    }

    /// The position in `register` of the holder that signed.
    fn authenticate(
        &self,
        register: &Register,
        step: &Signed<impl Step>,
    ) -> Result<usize, Refusal> {
        let message = step.body.signed_bytes(self.id(), &step.nonce);
        VerifyingKey::from_bytes(&step.holder.0)
            .and_then(|key| key.verify_strict(&message, &Signature::from_slice(&step.signature)?))
            .map_err(|_| Reason::Holder.because("the holder's signature is invalid"))?;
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

async fn key(State(issuer): State<Arc<Issuer>>) -> Json<PublicKey> {
    Json(issuer.folder.key.public().clone())
}

async fn revocations(State(issuer): State<Arc<Issuer>>) -> Reply<Option<RevocationList>> {
    Ok(Json(issuer.register()?.revocations.clone()))
}

async fn invite(State(issuer): State<Arc<Issuer>>) -> Json<Invitation> {
    Json(Invitation {
        issuer: issuer.id(),
        nonce: issuer.nonces.issue(Instant::now()),
    })
}

async fn open(
    State(issuer): State<Arc<Issuer>>,
    Extension(peer): Extension<IpAddr>,
    Body(step): Body<Signed<Opening>>,
) -> Reply<Offer> {
    let (register, now) = (issuer.register()?, Instant::now());
    let place = issuer.authenticate(&register, &step)?;
    issuer.nonces.spend(&step.nonce, now)?;
    // Refuses before any costly work, and frees a blind key whose issuance has expired.
    locked(&issuer.sessions).admit(step.holder, now)?;
    let (offer, session) = issuer.folder.key.offer(&Grant {
        attributes: &register.holders[place].attributes,
        tokens: step.body.tokens as usize,
        serial: place as u32 + 1,
        revocations: register.revocations.as_ref(),
    })?;
    let open = Open {
        holder: step.holder,
        nonce: step.nonce,
        expiry: now + issuer.lifetime,
        session,
    };
    locked(&issuer.sessions).insert(open, now)?;
    issuer.observe(peer, &offer.message);
    Ok(Json(offer))
}

async fn close(
    State(issuer): State<Arc<Issuer>>,
    Extension(peer): Extension<IpAddr>,
    Body(step): Body<Signed<Closing>>,
) -> Reply<Issued> {
    issuer.authenticate(&*issuer.register()?, &step)?;
    let session = locked(&issuer.sessions).take(step.holder, &step.nonce, Instant::now())?;
    let response = session.answer(&step.body.request)?;
    issuer.observe(peer, &step.body.request);
    issuer.observe(peer, &response);
    issuer.issued.inc();
    Ok(Json(Issued { response }))
}
