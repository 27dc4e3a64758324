//! The controls. Each puts a weak value in the place of one defence in a gateway's settings, and the
//! daemon's own code then runs with it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use secbed_ccvpn::Settings;
use secbed_ccvpn::admission::{Prover, Refusal, Terms, TermsSection, Verifier};
use secbed_ccvpn::reader::format_of;
use secbed_ccvpn_crypto::{HandshakeHash, Padding, puzzle};
use secbed_ccvpn_protocol::{AnswerCheck, Asked};
use secbed_credentials_crypto::Presentation;
use sha2::{Digest, Sha256};

/// What presentations are bound to when they are bound to no handshake.
const NO_HANDSHAKE: HandshakeHash = [0; 32];

/// The values of the role option `without`.
#[derive(Clone, Copy, Eq, PartialEq, clap::ValueEnum)]
pub enum Defence {
    Nothing,
    Tunnel,
    Padding,
    Cover,
    RotatingTags,
    Puzzles,
    RisingPrice,
    Policy,
    Proofs,
    Binding,
    BoxRefusal,
    AnswerCheck,
}

/// A check with its defence taken out. The type inside says which.
struct Undefended<T>(T);

/// Whatever comes out of a tunnel goes inside.
struct Answers;
/// Any true attribute from the issuer with this key file admits.
struct Policy(PathBuf);
/// A presentation whose proof fails admits too.
struct Proofs(Arc<dyn Verifier>);
/// A presentation is good in every handshake.
struct Binding<T: ?Sized>(Arc<T>);

/// Takes `defence` out of the settings of the gateway on `node`, if that gateway has it.
pub fn remove(defence: Defence, settings: &mut Settings, node: &str, issuer: Option<PathBuf>) {
    let service = settings.service.as_mut();
    let tunnels = settings.tunnels.iter_mut().map(|(_, tunnel)| tunnel);
    match defence {
        // A node without its tunnel only relays, and has no settings.
        Defence::Nothing | Defence::Tunnel => {}
        Defence::Padding => {
            tunnels.for_each(|it| (it.padding, it.cover) = (Padding::Off, false));
            if let Some(service) = service {
                service.padding = Padding::Off;
            }
        }
        Defence::Cover => tunnels.for_each(|it| it.cover = false),
        // As in the paper's code, every outer name shows a constant key id.
        Defence::RotatingTags => {
            let (format, key_id) = (format_of(settings.protocol), Sha256::digest(node));
            tunnels.for_each(|it| format.put_segment(&mut it.gateway, &key_id));
        }
        Defence::Puzzles => {
            if let Some(service) = service {
                service.policy.puzzles = None;
            }
        }
        Defence::RisingPrice => {
            if let Some(puzzles) = service.and_then(|it| it.policy.puzzles.as_mut()) {
                puzzles.bits = Some(puzzle::LEAST_BITS);
            }
        }
        // The gateway asks handshakes for a credential, but opens anyone's sealed box.
        Defence::BoxRefusal => {
            if let Some(service) = service.filter(|it| it.policy.admits) {
                service.policy.allowed = None;
            }
        }
        Defence::AnswerCheck => settings.answer_check = Arc::new(Undefended(Answers)),
        Defence::Policy => {
            if let Some((verifier, issuer)) = verifier_of(settings).zip(issuer) {
                *verifier = Arc::new(Undefended(Policy(issuer)));
            }
        }
        Defence::Proofs => {
            if let Some(verifier) = verifier_of(settings) {
                *verifier = Arc::new(Undefended(Proofs(verifier.clone())));
            }
        }
        Defence::Binding => {
            if let Some(verifier) = verifier_of(settings) {
                *verifier = Arc::new(Undefended(Binding(verifier.clone())));
            }
            for prover in settings.provers.iter_mut().flatten() {
                *prover = Arc::new(Undefended(Binding(prover.clone())));
            }
        }
    }
}

fn verifier_of(settings: &mut Settings) -> Option<&mut Arc<dyn Verifier>> {
    settings.service.as_mut()?.verifier.as_mut()
}

impl AnswerCheck for Undefended<Answers> {
    fn accepts(&self, _: &Asked<'_>, _: &[u8]) -> bool {
        true
    }
}

impl Verifier for Undefended<Policy> {
    /// Verifies under terms that require just what the presentation discloses.
    fn verify(&self, presentation: &[u8], hash: &HandshakeHash) -> Result<(), Refusal> {
        let Self(Policy(issuer)) = self;
        let terms = || {
            let shown: Presentation = serde_json::from_slice(presentation)?;
            let disclosed = shown.disclosed.iter();
            let require = disclosed.map(|(name, value)| format!("{name} = {value}").parse());
            let section = TermsSection {
                issuer: issuer.clone(),
                require: require.collect::<Result<_, _>>()?,
                revocations: None,
            };
            Terms::new(&section, Path::new(""))
        };
        (terms().or(Err(Refusal::Malformed))?).verify(presentation, hash)
    }
}

impl Verifier for Undefended<Proofs> {
    fn verify(&self, presentation: &[u8], hash: &HandshakeHash) -> Result<(), Refusal> {
        let Self(Proofs(verifier)) = self;
        match verifier.verify(presentation, hash) {
            Err(Refusal::Proof) => Ok(()),
            verdict => verdict,
        }
    }
}

impl Verifier for Undefended<Binding<dyn Verifier>> {
    fn verify(&self, presentation: &[u8], _: &HandshakeHash) -> Result<(), Refusal> {
        let Self(Binding(verifier)) = self;
        verifier.verify(presentation, &NO_HANDSHAKE)
    }
}

impl Prover for Undefended<Binding<dyn Prover>> {
    fn prove(&self, _: &HandshakeHash) -> anyhow::Result<Vec<u8>> {
        let Self(Binding(prover)) = self;
        prover.prove(&NO_HANDSHAKE)
    }
}
