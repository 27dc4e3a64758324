//! The gateway's configuration in its checked form.

pub mod file;
mod registration;

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use secbed_ccvpn_crypto::{
    Credentials, Key, KeyPair, MAX_REKEY_INTERVAL, Millis, Padding, Policy, PublicKey, puzzle,
};
use secbed_ccvpn_protocol::{AnswerCheck, Detail, Format, RequestedContent, Side, TunnelSettings};
use secbed_faces::{Endpoint, Peer, Protocol};

use self::file::{
    File, InsideSection, Mode, PaddingSection, ServeSection, TunnelSection, check_version,
};
pub use self::registration::Registration;
use crate::admission::{Holder, Prover, Terms, Verifier};
use crate::keys::read_secret;
use crate::reader::format_of;

const MAX_WORKERS: usize = 64;
const MAX_GATEWAY_NAME: usize = 1024;
const MAX_SHARED_KEYS: usize = 1024;
/// An open gateway counts its customers' sealed Interests too, and a handshake as 50 of them. This
/// is about a third of a core.
const OPEN_FREE_RATE: u32 = 5000;
const FREE_RATE: u32 = 100;
/// Lower, since a stranger's handshake entitles it to a verification, which is far slower.
const ADMISSION_FREE_RATE: u32 = 10;
const KEEPALIVE: Millis = 5000;
const LOOKUP_PATIENCE: Duration = Duration::from_secs(10);

/// Everything that a worker needs, with names, addresses and keys read.
pub struct Settings {
    /// CCNx or NDN.
    pub protocol: Protocol,
    /// Of `private_key`, if there is one.
    pub public_key: Option<PublicKey>,
    /// How many threads carry packets.
    pub workers: usize,
    /// Where the trusted domain's Interests arrive.
    pub inside: Vec<Endpoint>,
    /// If set, other senders at the inside listeners count as outside.
    pub inside_from: Option<Vec<IpAddr>>,
    /// Where other gateways' requests arrive.
    pub outside: Vec<Endpoint>,
    /// Each with its first hop. Every worker opens a face of its own to that, and sets `face`.
    pub tunnels: Vec<(Peer, TunnelSettings)>,
    /// The forwarders that are told to send Interests here.
    pub registrations: Vec<Registration>,
    /// What may come out of a tunnel.
    pub answer_check: Arc<dyn AnswerCheck>,
    /// One entry for each tunnel, which is `None` unless its mode is `credential`.
    pub provers: Vec<Option<Arc<dyn Prover>>>,
    /// Is told what the gateway explains. No configuration file can set one.
    pub observer: Option<fn(Format, Detail<'_>)>,
    /// The `[serve]` section.
    pub service: Option<ServiceSettings>,
}

/// What a far gateway offers, and to whom.
pub struct ServiceSettings {
    /// The gateway's public name.
    pub name: Vec<u8>,
    /// Its identity.
    pub keys: KeyPair,
    /// Who may connect.
    pub policy: Policy,
    /// Where each of the policy's shared keys came from.
    pub shared_key_files: Vec<PathBuf>,
    /// What strangers must prove, if the policy admits by credential.
    pub terms: Option<Arc<Terms>>,
    /// Judges presentations by those terms.
    pub verifier: Option<Arc<dyn Verifier>>,
    /// The prefixes that may be asked for, and where each is inside.
    pub routes: Vec<(Vec<u8>, Peer)>,
    /// Of content.
    pub padding: Padding,
}

/// What the sections have in common.
struct Common<'a> {
    protocol: Protocol,
    folder: &'a Path,
    own: Option<KeyPair>,
}

impl Settings {
    /// Reads a configuration file and the keys that it names.
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let load = || Self::new(File::read(path)?, path.parent().unwrap_or(path));
        load().with_context(|| format!("in {}", path.display()))
    }

    /// Logs where each peer's host name leads. One that leads nowhere is no fault, since it may later.
    pub fn look_up_peers(&self) {
        let deadline = Instant::now() + LOOKUP_PATIENCE;
        for (peer, _) in self.peers() {
            peer.locate(deadline);
        }
    }

    /// Everyone to whom the gateway opens a face.
    pub(crate) fn peers(&self) -> impl Iterator<Item = (&Peer, Side)> {
        let routes = self.service.iter().flat_map(|it| &it.routes);
        let tunnels = self.tunnels.iter().map(|it| (&it.0, Side::Outside));
        let forwarders = self.registrations.iter().map(|it| (&it.forwarder, it.side));
        tunnels
            .chain(routes.map(|it| (&it.1, Side::Inside)))
            .chain(forwarders)
    }

    /// Paths of keys are relative to `folder`.
    pub fn new(file: File, folder: &Path) -> anyhow::Result<Self> {
        check_version(file.version)?;
        let workers = file.workers.unwrap_or(1);
        ensure!(
            (1..=MAX_WORKERS).contains(&workers),
            "workers must be from 1 to {MAX_WORKERS}"
        );
        ensure!(
            !file.tunnel.is_empty() || file.serve.is_some(),
            "there is neither a [[tunnel]] nor [serve]"
        );
        let own = file.private_key.map(|path| read_secret(&folder.join(path)));
        let common = Common {
            protocol: file.protocol.as_deref().unwrap_or("ccnx").parse()?,
            folder,
            own: own.transpose()?,
        };
        let (interests, content) = paddings(file.padding)?;
        let InsideSection {
            listen,
            from: inside_from,
            register,
        } = file.inside.unwrap_or_default();
        let inside = common.endpoints(&listen).context("in [inside]")?;
        ensure!(
            file.tunnel.is_empty() || !inside.is_empty() || register.is_some(),
            "a [[tunnel]] needs [inside] with `listen` or `register`"
        );
        let listen = file.serve.as_ref().map_or(&[][..], |serve| &serve.listen);
        let outside = common.endpoints(listen).context("in [serve]")?;
        let announce = file.serve.as_ref().and_then(|it| it.register.clone());
        ensure!(
            file.serve.is_none()
                || !outside.is_empty()
                || inside_from.is_some()
                || announce.is_some(),
            "[serve] needs `listen` or `register`"
        );
        let tunnels = (1..).zip(&file.tunnel).map(|(number, section)| {
            let read = || anyhow::Ok((common.tunnel(section, interests)?, common.prover(section)?));
            read().with_context(|| format!("in [[tunnel]] number {number}"))
        });
        let (tunnels, provers): (Vec<_>, _) = tunnels.collect::<anyhow::Result<_>>()?;
        let service = file.serve.map(|section| common.service(&section, content));
        let service = service.transpose().context("in [serve]")?;
        let private = tunnels.iter().flat_map(|it| &it.1.prefixes);
        let private = register.map(|uri| {
            Registration::new(common.protocol, &uri, Side::Inside, private)
                .context("in `inside.register`")
        });
        let public = announce.map(|uri| {
            let name = service.iter().map(|it| &it.name);
            Registration::new(common.protocol, &uri, Side::Outside, name)
                .context("in `serve.register`")
        });
        Ok(Self {
            registrations: private
                .into_iter()
                .chain(public)
                .collect::<anyhow::Result<_>>()?,
            protocol: common.protocol,
            public_key: common.own.as_ref().map(KeyPair::public),
            workers,
            inside,
            inside_from,
            outside,
            tunnels,
            answer_check: Arc::new(RequestedContent),
            provers,
            observer: None,
            service,
        })
    }
}

impl Common<'_> {
    fn tunnel(
        &self,
        section: &TunnelSection,
        padding: Padding,
    ) -> anyhow::Result<(Peer, TunnelSettings)> {
        let credentials = match (section.mode, &section.public_key, &section.shared_key) {
            (Mode::SharedKey, None, Some(path)) => {
                Credentials::Shared(self.shared_key(path, &section.gateway)?)
            }
            (Mode::SharedKey, ..) => bail!("this mode takes `shared_key` and no `public_key`"),
            (Mode::Credential, Some(key), None) => {
                Credentials::Anonymous(key.parse().context("in `public_key`")?)
            }
            (mode, Some(key), None) => {
                let theirs: PublicKey = key.parse().context("in `public_key`")?;
                let own = self.own.clone().context("this mode needs `private_key`")?;
                ensure!(
                    theirs != own.public(),
                    "`public_key` is this gateway's own, not the far one's"
                );
                match mode {
                    Mode::PublicKey => Credentials::PublicKey(own, theirs),
                    _ => Credentials::Handshake(own, theirs),
                }
            }
            _ => bail!("this mode takes `public_key` and no `shared_key`"),
        };
        let rekey = section
            .rekey_seconds
            .map_or(MAX_REKEY_INTERVAL, |it| (it * 1000.0) as u64);
        ensure!(
            (500..=MAX_REKEY_INTERVAL).contains(&rekey),
            "`rekey_seconds` must be from 0.5 to 120"
        );
        let keepalive = section.keepalive_seconds;
        ensure!(
            keepalive.is_none_or(|it| it == 0.0 || (0.5..=120.0).contains(&it)),
            "`keepalive_seconds` must be 0, or from 0.5 to 120"
        );
        let keepalive = keepalive.map_or(KEEPALIVE, |it| (it * 1000.0) as u64);
        ensure!(
            section.cover != Some(true) || padding != Padding::Off,
            "`cover` needs `padding`"
        );
        ensure!(!section.prefixes.is_empty(), "`prefixes` is empty");
        let settings = TunnelSettings {
            prefixes: section
                .prefixes
                .iter()
                .map(|uri| self.name(uri))
                .collect::<anyhow::Result<_>>()?,
            gateway: self.gateway_name(&section.gateway)?,
            face: 0,
            credentials,
            padding,
            cover: section.cover.unwrap_or(padding != Padding::Off),
            rekey,
            keepalive: Some(keepalive).filter(|&it| it > 0),
        };
        Ok((Peer::new(self.protocol, &section.via)?, settings))
    }

    fn prover(&self, section: &TunnelSection) -> anyhow::Result<Option<Arc<dyn Prover>>> {
        match (section.mode, &section.wallet, &section.show) {
            (Mode::Credential, Some(wallet), Some(show)) => {
                let wallet = self.folder.join(wallet);
                ensure!(wallet.is_dir(), "there is no wallet {}", wallet.display());
                let terms = Terms::new(show, self.folder).context("in `show`")?;
                Ok(Some(Arc::new(Holder::new(terms, &wallet))))
            }
            (Mode::Credential, ..) => bail!("this mode takes `wallet` and `show`"),
            (_, None, None) => Ok(None),
            _ => bail!("`wallet` and `show` need the mode `credential`"),
        }
    }

    fn service(&self, section: &ServeSection, padding: Padding) -> anyhow::Result<ServiceSettings> {
        let admits = section.admit.is_some();
        let allow = section.allow.as_deref().unwrap_or_default();
        let key_files = section.shared_keys.as_deref().unwrap_or_default();
        let uses_public_keys = admits || section.allow_anyone || !allow.is_empty();
        // An empty list is meant: it is what removing the last peer leaves.
        ensure!(
            uses_public_keys || section.allow.is_some() || section.shared_keys.is_some(),
            "nobody may connect: set `allow`, `admit` or `shared_keys`, or write `allow = []` if that is meant"
        );
        ensure!(
            !section.allow_anyone || (allow.is_empty() && !admits),
            "`allow` and `admit` have no effect beside `allow_anyone`"
        );
        ensure!(
            self.own.is_some() || !uses_public_keys,
            "`allow`, `admit` and `allow_anyone` need `private_key`"
        );
        ensure!(
            key_files.len() <= MAX_SHARED_KEYS,
            "there are more than {MAX_SHARED_KEYS} shared keys"
        );
        ensure!(!section.routes.is_empty(), "`routes` is empty");
        let free_rate = match (section.allow_anyone, admits) {
            (true, _) => OPEN_FREE_RATE,
            (_, true) => ADMISSION_FREE_RATE,
            _ => FREE_RATE,
        };
        let puzzles = puzzle::Settings {
            free_rate: section.puzzle_free_rate.unwrap_or(free_rate),
            bits: section.puzzle_bits,
        };
        ensure!(
            puzzles.bits <= Some(puzzle::MAX_BITS),
            "`puzzle_bits` must be at most {}",
            puzzle::MAX_BITS
        );
        let allowed = allow
            .iter()
            .map(|key| key.parse())
            .collect::<Result<_, _>>();
        let shared_keys = key_files
            .iter()
            .map(|path| self.shared_key(path, &section.name));
        let policy = Policy {
            allowed: Some(allowed.context("in `allow`")?).filter(|_| !section.allow_anyone),
            admits,
            shared_keys: shared_keys.collect::<anyhow::Result<_>>()?,
            puzzles: Some(puzzles).filter(|it| it.bits != Some(0)),
        };
        let routes = section
            .routes
            .iter()
            .map(|(uri, via)| Ok((self.name(uri)?, Peer::new(self.protocol, via)?)));
        let terms = (section.admit.as_ref()).map(|it| Terms::new(it, self.folder));
        let terms = terms.transpose().context("in `admit`")?.map(Arc::new);
        Ok(ServiceSettings {
            verifier: terms.clone().map(|it| it as _),
            terms,
            shared_key_files: key_files.to_vec(),
            name: self.gateway_name(&section.name)?,
            // With shared keys alone there is no `private_key`, and the policy allows no public key.
            keys: self.own.clone().unwrap_or_else(KeyPair::random),
            policy,
            routes: routes.collect::<anyhow::Result<_>>()?,
            padding,
        })
    }

    fn shared_key(&self, path: &Path, gateway: &str) -> anyhow::Result<Key> {
        let key: Key = read_secret(&self.folder.join(path))?;
        Ok(key.towards(&self.name(gateway)?))
    }

    fn name(&self, uri: &str) -> anyhow::Result<Vec<u8>> {
        format_of(self.protocol)
            .name(uri)
            .map_err(anyhow::Error::msg)
    }

    fn gateway_name(&self, uri: &str) -> anyhow::Result<Vec<u8>> {
        let name = self.name(uri)?;
        ensure!(
            (1..=MAX_GATEWAY_NAME).contains(&name.len()),
            "a gateway's name has 1 to {MAX_GATEWAY_NAME} bytes"
        );
        Ok(name)
    }

    fn endpoint(&self, uri: &str) -> anyhow::Result<Endpoint> {
        Ok(Endpoint {
            protocol: self.protocol,
            address: uri.parse()?,
        })
    }

    fn endpoints(&self, uris: &[String]) -> anyhow::Result<Vec<Endpoint>> {
        uris.iter().map(|uri| self.endpoint(uri)).collect()
    }
}

/// Of Interests, and of content.
fn paddings(section: Option<PaddingSection>) -> anyhow::Result<(Padding, Padding)> {
    Ok(match section {
        None => (Padding::Buckets, Padding::Buckets),
        Some(PaddingSection::Named(name)) if name == "buckets" => {
            (Padding::Buckets, Padding::Buckets)
        }
        Some(PaddingSection::Named(name)) if name == "off" => (Padding::Off, Padding::Off),
        Some(PaddingSection::Named(name)) => {
            bail!("the padding `{name}` is neither `off` nor `buckets`")
        }
        Some(PaddingSection::Fixed { interest, content }) => {
            ensure!(
                interest.min(content) >= 32,
                "no packet fits a padding below 32 bytes"
            );
            (
                Padding::Fixed(interest.into()),
                Padding::Fixed(content.into()),
            )
        }
    })
}
