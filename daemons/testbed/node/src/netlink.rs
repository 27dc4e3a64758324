//! The requests to the kernel's routing netlink that come too often to run `ip` or `tc` for each.

use anyhow::bail;
use netlink_packet_core::{NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
use netlink_packet_route::RouteNetlinkMessage;
use netlink_sys::Socket;
use netlink_sys::protocols::NETLINK_ROUTE;

/// It speaks to the network namespace in which it was opened.
pub struct Netlink(Socket);

impl Netlink {
    pub fn open() -> std::io::Result<Self> {
        Socket::new(NETLINK_ROUTE).map(Self)
    }

    /// Gives the replies. `flags` must ask for a dump or an acknowledgement, which ends them.
    pub fn ask(
        &self,
        request: RouteNetlinkMessage,
        flags: u16,
    ) -> anyhow::Result<Vec<RouteNetlinkMessage>> {
        let mut request = NetlinkMessage::from(request);
        request.header.flags = NLM_F_REQUEST | flags;
        request.finalize();
        let mut bytes = vec![0; request.buffer_len()];
        request.serialize(&mut bytes);
        self.0.send(&bytes, 0)?;

        let mut replies = Vec::new();
        loop {
            let (datagram, _) = self.0.recv_from_full()?;
            let mut rest = &datagram[..];
            while !rest.is_empty() {
                let message = NetlinkMessage::<RouteNetlinkMessage>::deserialize(rest)?;
                rest = rest
                    .get(message.header.length.max(1) as usize..)
                    .unwrap_or_default();
                match message.payload {
                    NetlinkPayload::InnerMessage(reply) => replies.push(reply),
                    NetlinkPayload::Error(error) if error.code.is_some() => bail!(error.to_io()),
                    _ => return Ok(replies),
                }
            }
        }
    }
}
