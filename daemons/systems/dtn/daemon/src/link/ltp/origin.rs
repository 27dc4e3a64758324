//! Whether a datagram is from the neighbour that it names.

use std::net::SocketAddr;

use secbed_dtn_agent::keys::key_id;
use secbed_dtn_protocol::Digest;
use secbed_dtn_protocol::ltp::{Datagram, Recipient};

/// What is known of a neighbour. Its address counts only while its key is not known.
pub struct Expected {
    pub key: Option<Digest>,
    pub address: Option<SocketAddr>,
}

impl Expected {
    /// The key that signed it, if any. Or else the kind of fault, and the fault with its remedy.
    pub fn check(
        &self,
        datagram: &Datagram,
        from: SocketAddr,
        own: Recipient,
    ) -> Result<Option<Digest>, (&'static str, &'static str)> {
        let key = datagram.key().map(key_id);
        let is_there =
            |address: SocketAddr| address.ip().to_canonical() == from.ip().to_canonical();
        match self.key {
            Some(_) if key != self.key => Err((
                "ltp_other_key",
                "it is not signed with that node's key. If that node has made new keys, use `secbed-dtn trust`",
            )),
            None if !self.address.is_some_and(is_there) => Err((
                "ltp_other_address",
                "that node has another address, and its key is not known. Correct --peer",
            )),
            _ if key.is_some() && !datagram.verifies(own) => Err((
                "ltp_signature",
                "its signature is wrong, or for another node. Check --peer at that end",
            )),
            _ => Ok(key),
        }
    }
}

#[cfg(test)]
mod tests {
    use openssl::pkey::PKey;
    use secbed_dtn_protocol::ltp::{Content, Segment, Side, Signer};

    use super::{Datagram, Expected, Recipient, key_id};

    #[test]
    fn a_known_key_must_sign_and_else_the_address_must_match() {
        let [right, wrong] = [(); 2].map(|()| PKey::generate_ed25519().unwrap());
        let id = Some(key_id(&right.raw_public_key().unwrap()));
        let segment = Segment {
            originator: 1,
            session: 1,
            content: Content::CancelAck(Side::Receiver),
        };
        let to = |engine| Recipient { engine, key: None };
        let [signed, misdirected, other] =
            [(&right, 2), (&right, 3), (&wrong, 2)].map(|(key, it)| {
                Signer::new(key.clone())
                    .unwrap()
                    .sign(&segment, to(it))
                    .unwrap()
            });
        let (unsigned, there, elsewhere) = (segment.encode(), "127.0.0.1:9", "127.0.0.2:1");
        for (key, bytes, from, verdict) in [
            (id, &signed, elsewhere, Ok(id)),
            (id, &other, there, Err("ltp_other_key")),
            (id, &unsigned, there, Err("ltp_other_key")),
            (id, &misdirected, there, Err("ltp_signature")),
            (None, &unsigned, there, Ok(None)),
            (None, &signed, there, Ok(id)),
            (None, &misdirected, there, Err("ltp_signature")),
            (None, &signed, elsewhere, Err("ltp_other_address")),
        ] {
            let address = "127.0.0.1:1".parse().ok();
            let (datagram, from) = (Datagram::parse(bytes).unwrap(), from.parse().unwrap());
            let found = Expected { key, address }.check(&datagram, from, to(2));
            assert_eq!(found.map_err(|(cause, _)| cause), verdict);
        }
    }
}
