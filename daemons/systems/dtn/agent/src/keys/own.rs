//! A node's secret keys, and their records.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use openssl::pkey::{Id, PKey, Private};
use openssl::pkey_ctx::PkeyCtx;
use openssl::rsa::Rsa;
use secbed_curve::Blst;
use secbed_dtn_crypto::{
    Error, INTERVALS, Label, MAX_LASTING_PUNCTURES, Part, SecretKey, SessionKey, Shape,
};
use secbed_dtn_protocol::endpoint::node_of;
use secbed_dtn_protocol::security::{self, Authentic};
use secbed_dtn_protocol::{Header, NodeId, Refusal};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::ahead::{self, Unwrap, Unwrapped};
use super::key_file::Wrapping;
use super::pairing::{AnySecret, on_backend};
use super::quota::{Quota, Slot};
use super::schedule::{MAX_WINDOW, Schedule, Window, window_for};
use super::{
    KeyFile, Pairing, SENDER_TAG, SUBJECT_TAG, Subject, has_subjects, labelled, node_named,
    sender_tag, split_wrapped, use_oaep,
};
use crate::clock::Now;
use crate::{Change, DEFAULT_LIFETIME, Random, Storage};

/// How the names of all records with secret keys start.
pub const KEY_RECORDS: &str = "key.";
const IDENTITY: &str = "key.identity";
/// Only a key with subjects has format 3. An earlier program would refuse all its mail for good.
const FORMAT: u32 = 3;
const WITHOUT_SUBJECTS: u32 = 2;
const HOUR: Duration = Duration::from_secs(3600);
/// The window, as much again ahead of it, and room for a clock that is in doubt.
const MAX_OPEN: usize = 4 * MAX_WINDOW as usize;

/// A bucket with more punctures is not copied for another thread. This many take 330 kB.
const MAX_DETACHED: usize = 1024;

/// How others wrap content keys for a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scheme {
    /// No security.
    None,
    /// RSA-2048, with no forward secrecy.
    Rsa,
    /// Forward-secure puncturable encryption.
    Puncturable,
}

/// What is fixed when a node's keys are made.
#[derive(Clone, Debug)]
pub struct KeyOptions {
    /// The rest matters only if it is puncturable.
    pub scheme: Scheme,
    /// The paper's n.
    pub interval: Duration,
    /// The paper's N. Without one, it covers the default lifetime as far as its limit allows.
    pub window: Option<u64>,
    /// Tags on each bundle: its own, its source's and its subject's.
    pub tags: u8,
    /// Each interval has two to the power of this many buckets.
    pub bucket_bits: u8,
}

impl KeyOptions {
    /// With intervals of an hour, the default window and one tag.
    pub fn new(scheme: Scheme, bucket_bits: u8) -> Self {
        Self {
            scheme,
            interval: HOUR,
            window: None,
            tags: 1,
            bucket_bits,
        }
    }
}

#[derive(Deserialize, Serialize)]
struct Identity {
    /// Absent in format 1.
    format: Option<u32>,
    node: String,
    #[serde(with = "hex")]
    ed25519: Vec<u8>,
    unwrapping: Stored,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Stored {
    None,
    Rsa(#[serde(with = "hex")] Vec<u8>),
    Puncturable { schedule: Schedule, window: u64 },
}

/// A node's secret keys.
pub struct Keys {
    /// Whose they are.
    pub node: NodeId,
    /// Signs bundles, the public key file and TLS handshakes.
    pub signer: PKey<Private>,
    unwrapping: Unwrapping,
}

enum Unwrapping {
    None,
    Rsa(PKey<Private>),
    Puncturable {
        schedule: Schedule,
        window: u64,
        key: AnySecret,
    },
}

impl Keys {
    /// The records of a new node whose first interval starts `now`.
    pub(crate) fn generate(
        node: &NodeId,
        options: &KeyOptions,
        now: u64,
        rng: &mut impl Random,
    ) -> anyhow::Result<Vec<Change>> {
        let (mut records, mut format) = (Vec::new(), WITHOUT_SUBJECTS);
        let unwrapping = match options.scheme {
            Scheme::None => Stored::None,
            Scheme::Rsa => Stored::Rsa(Rsa::generate(2048)?.private_key_to_der()?),
            Scheme::Puncturable => {
                let interval = ((options.interval.as_secs_f64() * 1e3).round() as u64).try_into();
                let schedule = Schedule {
                    start: now,
                    interval: interval.ok().context("an interval is at least 1 ms")?,
                };
                let shape = Shape::new(options.tags, options.bucket_bits)?;
                if has_subjects(shape) {
                    format = FORMAT;
                }
                let mut key = SecretKey::<Blst>::generate(shape, rng)?;
                key.slide(0, 0, rng);
                records = named(key.take_changes());
                let window = options.window.unwrap_or(default_window(options.interval));
                Stored::Puncturable { schedule, window }
            }
        };
        let mut ed25519 = vec![0; 32];
        rng.fill_bytes(&mut ed25519);
        let identity = Identity {
            format: Some(format),
            node: node.to_string(),
            ed25519,
            unwrapping,
        };
        records.push((IDENTITY.into(), Some(serde_json::to_vec(&identity)?.into())));
        Ok(records)
    }

    /// Reads the keys from their records.
    pub fn load(storage: &dyn Storage, pairing: Pairing) -> anyhow::Result<Self> {
        let identity: Identity = serde_json::from_slice(&storage.read(IDENTITY)?)?;
        let format = identity.format.unwrap_or(1);
        ensure!(
            format <= FORMAT,
            "the keys are from a later version: their format is {format}, and this program reads {FORMAT}"
        );
        let unwrapping = match identity.unwrapping {
            Stored::None => Unwrapping::None,
            Stored::Rsa(der) => Unwrapping::Rsa(Rsa::private_key_from_der(&der)?.try_into()?),
            Stored::Puncturable { schedule, window } => {
                let key = (pairing.secret(&key_parts(storage)?)).context("cannot use the key")?;
                // Format 1's default of 25 hours erased keys for mail that had days to live.
                let window = match (format, schedule.interval.get(), window) {
                    (1, 3_600_000, 25) => default_window(HOUR),
                    _ => window,
                };
                Unwrapping::Puncturable {
                    schedule,
                    window,
                    key,
                }
            }
        };
        Ok(Self {
            node: node_named(&identity.node)?,
            signer: PKey::private_key_from_raw_bytes(&identity.ed25519, Id::ED25519)?,
            unwrapping,
        })
    }

    /// The public key file.
    pub fn key_file(&self) -> anyhow::Result<KeyFile> {
        let wrapping = match &self.unwrapping {
            Unwrapping::None => Wrapping::None,
            Unwrapping::Rsa(key) => Wrapping::Rsa(key.public_key_to_der()?),
            Unwrapping::Puncturable {
                schedule,
                window,
                key,
            } => Wrapping::Puncturable {
                schedule: *schedule,
                window: Some(*window),
                key: on_backend!(AnySecret, key, key => key.public().to_bytes()),
            },
        };
        KeyFile::sign(&self.node, &self.signer, wrapping)
    }

    /// Whether bundles can be encrypted for this node.
    pub fn decrypts(&self) -> bool {
        !matches!(self.unwrapping, Unwrapping::None)
    }

    /// Moves the window to `now`, and gives its first interval. It never moves back.
    pub(crate) fn slide(&mut self, now: u64, rng: &mut impl Random) -> u64 {
        let Unwrapping::Puncturable {
            schedule,
            window,
            key,
        } = &mut self.unwrapping
        else {
            return 0;
        };
        let oldest = schedule.oldest(now, *window);
        on_backend!(AnySecret, key, key => key.slide(oldest, schedule.at(now), rng));
        oldest
    }

    /// The costly part of [`Self::open`], unless the bundle would be refused or its interval is
    /// not open. Nothing is known yet of who made it, so this changes nothing.
    pub(crate) fn detach(
        &self,
        header: &Header,
        (interval, wrapped): (u64, &[u8]),
        quota: &Quota,
        rng: &mut impl Random,
    ) -> Option<Unwrap> {
        let Unwrapping::Puncturable { key, .. } = &self.unwrapping else {
            return None;
        };
        let source = &node_of(&header.source)?;
        on_backend!(AnySecret, key, key => {
            let shape = key.public().shape();
            let slot = Slot { source, interval, bucket: shape.bucket(&header.tag()) };
            let punctures = key.bucket_punctures(interval, slot.bucket);
            if punctures > MAX_DETACHED || !quota.allows(&slot, shape.bucket_bits(), punctures) {
                return None;
            }
            let detached = labelled(shape, header, (interval, wrapped), |label, _| key.detach(label, rng));
            Some(ahead::unwrap(detached.ok()?, interval))
        })
    }

    /// The subject and the message. Once they have verified, the key is punctured: commit [`Self::take_changes`].
    pub(crate) fn open(
        &mut self,
        (bundle, unwrapped): (&Authentic, Option<Unwrapped>),
        now: Now,
        quota: &mut Quota,
        punctures: bool,
        rng: &mut impl Random,
    ) -> Result<(Option<Subject>, Zeroizing<Vec<u8>>), Refusal> {
        let (header, wrapped) = (bundle.header(), bundle.wrapped());
        let (schedule, window, key, interval) = match (&mut self.unwrapping, wrapped.scheme) {
            (Unwrapping::Rsa(_), security::Scheme::Rsa) => {
                let secret = self.unwrap_rsa(&wrapped.key).ok_or(Refusal::Altered)?;
                return Ok((None, bundle.open(&secret)?));
            }
            (
                Unwrapping::Puncturable {
                    schedule,
                    window,
                    key,
                },
                security::Scheme::Puncturable(interval),
            ) => (*schedule, *window, key, interval),
            _ => return Err(Refusal::Unsupported),
        };
        let (source, tag) = (
            node_of(&header.source).ok_or(Refusal::Altered)?,
            header.tag(),
        );
        let refusal = |error| match error {
            Error::Late(_) if interval >= schedule.oldest(now.earliest, window) => Refusal::Clock,
            other => refusal(other),
        };
        on_backend!(AnySecret, key, key => {
            // A sender's clock may be ahead by as much as it may be behind.
            if interval < schedule.at(now.latest) + window && key.intervals().len() < MAX_OPEN {
                key.open(interval, rng);
            }
            let shape = key.public().shape();
            let slot = Slot { source: &source, interval, bucket: shape.bucket(&tag) };
            if !quota.allows(&slot, shape.bucket_bits(), key.bucket_punctures(interval, slot.bucket)) {
                return Err(Refusal::Crowded);
            }
            let decrypt = |label: Label, ciphertext: &[u8]| match unwrapped.and_then(Unwrapped::outcome) {
                Some(outcome) => key.check(label).and(outcome).map(|it| (it.0, Some(it.1))),
                None => Ok((key.decrypt(label, ciphertext)?, None)),
            };
            let (secret, puncture) =
                labelled(shape, header, (interval, &wrapped.key), decrypt).map_err(refusal)?;
            let content = content(shape, &self.node, &wrapped.key, bundle.open(&secret)?)?;
            if punctures {
                let punctured = match puncture {
                    Some(puncture) => key.puncture_with(interval, &tag, puncture, rng),
                    None => key.puncture(interval, &tag, rng),
                };
                punctured.map_err(refusal)?;
                quota.count(&slot);
            }
            Ok(content)
        })
    }

    /// The content key that was wrapped for this node under RSA.
    pub fn unwrap_rsa(&self, wrapped: &[u8]) -> Option<SessionKey> {
        let Unwrapping::Rsa(key) = &self.unwrapping else {
            return None;
        };
        let (mut context, mut secret) = (PkeyCtx::new(key).ok()?, Zeroizing::new(Vec::new()));
        (context.decrypt_init())
            .and_then(|()| use_oaep(&mut context))
            .ok()?;
        context.decrypt_to_vec(wrapped, &mut secret).ok()?;
        Some(Zeroizing::new(secret.as_slice().try_into().ok()?))
    }

    /// Forgets how to decrypt anything from `sender`, past or future.
    pub(crate) fn puncture_sender(
        &mut self,
        sender: &NodeId,
        rng: &mut impl Random,
    ) -> anyhow::Result<()> {
        self.puncture_everywhere((SENDER_TAG, "senders"), &sender_tag(sender), rng)
    }

    /// Forgets how to decrypt anything on `subject`, past or future.
    pub(crate) fn puncture_subject(
        &mut self,
        subject: &Subject,
        rng: &mut impl Random,
    ) -> anyhow::Result<()> {
        let tag = Subject::tag(Some(subject), &self.node);
        self.puncture_everywhere((SUBJECT_TAG, "subjects"), &tag, rng)
    }

    fn puncture_everywhere(
        &mut self,
        (position, kind): (usize, &str),
        tag: &[u8],
        rng: &mut impl Random,
    ) -> anyhow::Result<()> {
        let Unwrapping::Puncturable { key, .. } = &mut self.unwrapping else {
            bail!("this node's key is not puncturable");
        };
        match on_backend!(AnySecret, key, key => key.puncture_everywhere(position, tag, rng)) {
            Err(Error::Tags) => bail!(
                "this node's key has no tag for {kind}: it takes `init --tags {}`",
                position + 1
            ),
            Err(Error::Full) => bail!(
                "this node's key has its limit of {MAX_LASTING_PUNCTURES} punctured senders and subjects"
            ),
            outcome => Ok(outcome?),
        }
    }

    /// How many senders and subjects are punctured.
    pub fn barred(&self) -> usize {
        match &self.unwrapping {
            Unwrapping::Puncturable { key, .. } => {
                on_backend!(AnySecret, key, key => key.future().1.punctures())
            }
            _ => 0,
        }
    }

    /// The open intervals, each with its punctures.
    pub fn punctures(&self) -> BTreeMap<u64, usize> {
        match &self.unwrapping {
            Unwrapping::Puncturable { key, .. } => {
                on_backend!(AnySecret, key, key => key.punctures().collect())
            }
            _ => BTreeMap::new(),
        }
    }

    /// The punctures in each bucket of an interval.
    pub fn bucket_punctures(&self, interval: u64) -> Vec<usize> {
        let Unwrapping::Puncturable { key, .. } = &self.unwrapping else {
            return Vec::new();
        };
        on_backend!(AnySecret, key, key => {
            let buckets = 0..1 << key.public().shape().bucket_bits();
            buckets.map(|bucket| key.bucket_punctures(interval, bucket)).collect()
        })
    }

    pub(crate) fn window(&self, now: u64) -> Option<Window> {
        let Unwrapping::Puncturable { schedule, key, .. } = &self.unwrapping else {
            return None;
        };
        let end = schedule.closes(schedule.start, INTERVALS);
        Some(Window {
            oldest: on_backend!(AnySecret, key, key => key.oldest()),
            current: schedule.at(now),
            interval: Duration::from_millis(schedule.interval.get()),
            lasts: Duration::from_millis(end.saturating_sub(now)),
        })
    }

    /// Whether a closed interval's record can go while the others stay as they are. If it was
    /// opened ahead of one that is still unopened, it would leave a gap, which reads as damage.
    pub(crate) fn can_erase_alone(&self, record: &str) -> bool {
        let (
            Unwrapping::Puncturable { key, .. },
            Some(Part::Interval(interval) | Part::Bucket(interval, _)),
        ) = (&self.unwrapping, part_named(record))
        else {
            return false;
        };
        on_backend!(AnySecret, key, key => key.future().0.iter().all(|node| interval < node.first))
    }

    /// What the storage must take for it to match these keys.
    pub(crate) fn take_changes(&mut self) -> Vec<Change> {
        match &mut self.unwrapping {
            Unwrapping::Puncturable { key, .. } => {
                named(on_backend!(AnySecret, key, key => key.take_changes()))
            }
            _ => Vec::new(),
        }
    }
}

/// Takes the subject from the front of a plaintext. Under another's tag it would outlast its own
/// puncture, so that is refused.
fn content(
    shape: Shape,
    node: &NodeId,
    wrapped: &[u8],
    plaintext: Zeroizing<Vec<u8>>,
) -> Result<(Option<Subject>, Zeroizing<Vec<u8>>), Refusal> {
    if !has_subjects(shape) {
        return Ok((None, plaintext));
    }
    let (_, tag) = split_wrapped(shape, wrapped);
    Subject::split(&plaintext)
        .filter(|(subject, _)| Subject::tag(subject.as_ref(), node) == tag)
        .map(|(subject, message)| (subject, message.to_vec().into()))
        .ok_or(Refusal::Altered)
}

fn default_window(interval: Duration) -> u64 {
    window_for(DEFAULT_LIFETIME, interval).unwrap_or(MAX_WINDOW)
}

fn refusal(error: Error) -> Refusal {
    match error {
        Error::Late(_) => Refusal::Late,
        Error::Early(_) => Refusal::Early,
        Error::Punctured(SENDER_TAG | SUBJECT_TAG) => Refusal::Barred,
        Error::Punctured(_) => Refusal::Replayed,
        Error::Full => Refusal::Crowded,
        _ => Refusal::Altered,
    }
}

fn named(parts: Vec<(Part, Option<Zeroizing<Vec<u8>>>)>) -> Vec<Change> {
    let name = |part| match part {
        Part::Bases => format!("{KEY_RECORDS}bases"),
        Part::Future => format!("{KEY_RECORDS}future"),
        Part::Interval(interval) => format!("{KEY_RECORDS}{interval}"),
        Part::Bucket(interval, bucket) => format!("{KEY_RECORDS}{interval}.{bucket}"),
    };
    parts
        .into_iter()
        .map(|(part, bytes)| (name(part), bytes))
        .collect()
}

/// The stored parts of a puncturable key. A node with another scheme has none.
pub fn key_parts(storage: &dyn Storage) -> anyhow::Result<BTreeMap<Part, Zeroizing<Vec<u8>>>> {
    let mut parts = BTreeMap::new();
    for (name, _) in storage.records(KEY_RECORDS) {
        if name != IDENTITY {
            let part = part_named(&name).with_context(|| format!("{name} is no part of a key"))?;
            parts.insert(part, storage.read(&name)?);
        }
    }
    Ok(parts)
}

fn part_named(name: &str) -> Option<Part> {
    let name = name.strip_prefix(KEY_RECORDS)?;
    Some(match (name, name.split_once('.')) {
        ("bases", _) => Part::Bases,
        ("future", _) => Part::Future,
        (_, None) => Part::Interval(name.parse().ok()?),
        (_, Some((interval, bucket))) => Part::Bucket(interval.parse().ok()?, bucket.parse().ok()?),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_full_bucket_is_no_reason_to_give_up_mail() {
        assert!(super::refusal(super::Error::Full).is_temporary());
    }
}
