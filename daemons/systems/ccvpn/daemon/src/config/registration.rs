//! Which prefixes a gateway registers, and with which forwarder.

use anyhow::ensure;
use secbed_ccvpn_protocol::Side;
use secbed_faces::{Peer, Protocol};
use secbed_ndn::{Bytes, Name};

const MAX_PREFIXES: usize = 256;
/// NFD's limit on a route's components.
const MAX_DEPTH: usize = 32;
/// The answer to a command holds the prefix twice, and must fit a packet.
const MAX_PREFIX_SIZE: usize = 2048;

/// `inside.register` or `serve.register`.
pub struct Registration {
    /// An NDN forwarder.
    pub forwarder: Peer,
    /// Where its Interests count as coming from.
    pub side: Side,
    /// What it should route to the gateway.
    pub prefixes: Vec<Name>,
}

impl Registration {
    pub(super) fn new<'a>(
        protocol: Protocol,
        uri: &str,
        side: Side,
        prefixes: impl Iterator<Item = &'a Vec<u8>>,
    ) -> anyhow::Result<Self> {
        ensure!(
            protocol == Protocol::Ndn,
            "it needs `protocol = \"ndn\"`; give a CCNx forwarder a static route"
        );
        let prefixes = prefixes.map(|it| Name::from_value(Bytes::copy_from_slice(it)));
        let prefixes: Vec<_> = prefixes.collect::<Result<_, _>>()?;
        ensure!(
            prefixes.len() <= MAX_PREFIXES,
            "there are more than {MAX_PREFIXES} prefixes"
        );
        ensure!(
            (prefixes.iter())
                .all(|it| it.len() <= MAX_DEPTH && it.value().len() <= MAX_PREFIX_SIZE),
            "a prefix has at most {MAX_DEPTH} components and {MAX_PREFIX_SIZE} bytes"
        );
        Ok(Self {
            forwarder: Peer::new(protocol, uri)?,
            side,
            prefixes,
        })
    }
}
