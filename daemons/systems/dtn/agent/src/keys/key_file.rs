//! A public key file: all that a sender needs to know of a node.

use std::borrow::Cow;
use std::cell::OnceCell;

use anyhow::{Context, ensure};
use openssl::pkey::{Id, PKey, Private, Public};
use openssl::pkey_ctx::PkeyCtx;
use openssl::sign::{Signer, Verifier};
use secbed_dtn_crypto::{Label, SessionKey};
use secbed_dtn_protocol::security::{Parties, Scheme, Wrapped};
use secbed_dtn_protocol::{Digest, Header, NodeId, digest};
use serde::{Deserialize, Serialize};

use super::pairing::{AnyPublic, on_backend};
use super::schedule::Schedule;
use super::{Pairing, Subject, has_subjects, node_named, use_oaep, with_label};
use crate::Random;

/// Format 2 states the window, and says that its node reads [`Parties`].
const FORMAT: u32 = 2;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Wrapping {
    None,
    Rsa(#[serde(with = "hex")] Vec<u8>),
    Puncturable {
        schedule: Schedule,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        window: Option<u64>,
        #[serde(with = "hex")]
        key: Vec<u8>,
    },
}

#[derive(Deserialize, Serialize)]
struct Contents {
    format: u32,
    node: String,
    #[serde(with = "hex")]
    ed25519: Vec<u8>,
    wrapping: Wrapping,
    /// Over the JSON of all this with no signature. It shows damage; trust comes from elsewhere.
    #[serde(with = "hex")]
    signature: Vec<u8>,
}

/// Names an Ed25519 public key.
pub fn key_id(ed25519: &[u8]) -> Digest {
    digest(&[b"ed25519", ed25519])
}

/// A public key file whose signature is right.
pub struct KeyFile {
    /// Whose it is.
    pub node: NodeId,
    /// Checks that node's bundles.
    pub verifier: PKey<Public>,
    /// The [`key_id`] of `verifier`.
    pub id: Digest,
    /// The file in its one canonical form.
    pub text: String,
    pub(crate) format: u32,
    /// Names the whole file.
    pub(crate) fingerprint: Digest,
    wrapping: Wrapping,
    /// Decoding takes a subgroup check for each base, so it waits for the first use.
    puncturable: OnceCell<AnyPublic>,
}

impl KeyFile {
    /// The longest file, in any encoding.
    pub const MAX_LEN: usize = 64 * 1024;

    pub(super) fn sign(
        node: &NodeId,
        signer: &PKey<Private>,
        wrapping: Wrapping,
    ) -> anyhow::Result<Self> {
        let mut contents = Contents {
            format: FORMAT,
            node: node.to_string(),
            ed25519: signer.raw_public_key()?,
            wrapping,
            signature: Vec::new(),
        };
        let unsigned = serde_json::to_vec(&contents)?;
        contents.signature = Signer::new_without_digest(signer)?.sign_oneshot_to_vec(&unsigned)?;
        Self::check(contents)
    }

    /// Reads a file of this or an earlier format.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        ensure!(
            text.len() <= Self::MAX_LEN,
            "it is too long for a public key file"
        );
        let not_a_key = "it is not a public key file of secbed-dtn";
        let Versioned { format } = serde_json::from_str(text).context(not_a_key)?;
        ensure!(
            (1..=FORMAT).contains(&format),
            "its format is {format}, and this program reads {FORMAT}"
        );
        Self::check(serde_json::from_str(text).context(not_a_key)?)
    }

    pub(crate) fn encrypts(&self) -> bool {
        !matches!(self.wrapping, Wrapping::None)
    }

    /// The time at which the node erases its key for a bundle of this date, if the file tells.
    pub(crate) fn closes(&self, created: u64) -> Option<u64> {
        match self.wrapping {
            Wrapping::Puncturable {
                schedule, window, ..
            } => Some(schedule.closes(created, window?)),
            _ => None,
        }
    }

    /// Wraps the content key of the bundle with this header, from the node with the key `source`.
    /// Also gives what is to be encrypted under it.
    pub(crate) fn wrap<'a>(
        &self,
        (header, source): (&Header, Digest),
        (subject, message): (Option<&Subject>, &'a [u8]),
        key: &SessionKey,
        pairing: Pairing,
        rng: &mut impl Random,
    ) -> anyhow::Result<(Wrapped, Cow<'a, [u8]>)> {
        let mut is_tagged = false;
        let (scheme, key) = match &self.wrapping {
            Wrapping::None => anyhow::bail!("{} has no key to encrypt for", self.node),
            Wrapping::Rsa(der) => {
                let public = PKey::public_key_from_der(der)?;
                let (mut context, mut wrapped) = (PkeyCtx::new(&public)?, Vec::new());
                context.encrypt_init()?;
                use_oaep(&mut context)?;
                context.encrypt_to_vec(&**key, &mut wrapped)?;
                (Scheme::Rsa, wrapped)
            }
            Wrapping::Puncturable {
                schedule,
                key: bytes,
                ..
            } => {
                let public = match self.puncturable.get() {
                    Some(public) => public,
                    None => {
                        let public = pairing.public(bytes)?;
                        self.puncturable.get_or_init(|| public)
                    }
                };
                let interval = schedule.at(header.created);
                let tag = Subject::tag(subject, &self.node);
                let mut wrapped = on_backend!(AnyPublic, public, public => {
                    is_tagged = has_subjects(public.shape());
                    let encrypt = |label: Label| public.encrypt(label, key, rng);
                    with_label(public.shape(), header, interval, &tag, encrypt)?
                });
                if is_tagged {
                    wrapped.extend(tag);
                }
                (Scheme::Puncturable(interval), wrapped)
            }
        };
        let plaintext = match (is_tagged, subject) {
            (true, _) => Subject::join(subject, message).into(),
            (false, None) => message.into(),
            (false, Some(_)) => anyhow::bail!(
                "its key has no tag for subjects: leave out --subject, or make its keys with `init --tags 3`"
            ),
        };
        let parties = (self.format >= 2).then_some(Parties {
            source,
            destination: self.id,
        });
        let wrapped = Wrapped {
            scheme,
            key,
            parties,
        };
        Ok((wrapped, plaintext))
    }

    fn check(mut contents: Contents) -> anyhow::Result<Self> {
        let text = serde_json::to_string_pretty(&contents)? + "\n";
        let signature = std::mem::take(&mut contents.signature);
        let unsigned = serde_json::to_vec(&contents)?;
        let verifier = PKey::public_key_from_raw_bytes(&contents.ed25519, Id::ED25519).ok();
        let signed = |key: &PKey<Public>| {
            Verifier::new_without_digest(key)
                .and_then(|mut verifier| verifier.verify_oneshot(&signature, &unsigned))
                .unwrap_or(false)
        };
        let hash = openssl::sha::sha256(&unsigned);
        Ok(Self {
            node: node_named(&contents.node)?,
            verifier: verifier
                .filter(signed)
                .context("it is damaged: its signature is wrong")?,
            id: key_id(&contents.ed25519),
            format: contents.format,
            fingerprint: std::array::from_fn(|index| hash[index]),
            text,
            wrapping: contents.wrapping,
            puncturable: OnceCell::new(),
        })
    }
}
