//! Plain forwarding, which the hostile router and a gateway without its tunnel both do.

use std::num::NonZeroUsize;

use lru::LruCache;
use secbed_ccvpn::packets::{self, Shown};
use secbed_ccvpn::reader::{Reader, format_of};
use secbed_ccvpn_protocol::{Kind, View};
use secbed_faces::{FaceId, Faces, Inbox, Listener, Port};
use secbed_runtime::inspect::{self, Fate};

use crate::node::{Network, is_for_gateway};

const MAX_PENDING: NonZeroUsize = NonZeroUsize::new(65_536).expect("it is not zero");

/// Relays for ever. `pass` appends what goes on in the place of an Interest or content. It is told
/// the face that asked, and an Interest's next hop.
pub fn run(
    network: &Network,
    listener: Listener,
    pass: impl Fn(&View<'_>, FaceId, Option<&str>, &mut Vec<u8>),
) -> anyhow::Result<()> {
    let format = format_of(network.protocol);
    let (mut faces, mut inbox, mut reader) = (Faces::new()?, Inbox::default(), Reader::new(format));
    faces.listen(listener)?;
    let mut routes = Vec::new();
    for route in network.routes() {
        let prefix = format.name(&route.prefix).map_err(anyhow::Error::msg)?;
        let face = faces.reach(&network.peer(&route.via)?, Port::Own)?;
        routes.push((prefix, face, route.via.as_str()));
    }
    let mut askers = LruCache::new(MAX_PENDING);
    loop {
        let now = faces.wait(None)?;
        while faces.receive(&mut inbox) {
            for (from, bytes) in inbox.packets() {
                let Ok(Some(packet)) = reader.read(from, bytes, now) else {
                    continue;
                };
                let next = match packet.kind {
                    Kind::Interest => (routes.iter().find(|it| packet.name.starts_with(&it.0)))
                        .map(|(_, face, via)| {
                            askers.put(packet.name.to_vec(), from);
                            (*face, from, Some(*via))
                        }),
                    _ => askers.pop(packet.name).map(|asker| (asker, asker, None)),
                };
                let is_outer = inspect::is_on() && is_for_gateway(format, packet.name);
                let (fate, verdict) = match next {
                    None => (Fate::Dropped, "no route or Interest leads on"),
                    _ if is_outer => (Fate::Accepted, "it has no key to read or check it with"),
                    _ => (Fate::Accepted, "it is in the clear"),
                };
                Shown::new(format, &packet, is_outer).show(
                    fate,
                    packets::peer(&faces, from),
                    verdict,
                );
                if let Some((to, asker, via)) = next {
                    packets::send(&mut faces, format, to, is_outer, |out| match packet.kind {
                        Kind::Return(code) => format.put_return(out, packet.wire, code),
                        _ => pass(&packet, asker, via, out),
                    });
                }
            }
        }
    }
}
