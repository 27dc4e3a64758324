//! BitTorrent with network coding, without I/O: torrent files, the peer and tracker protocols, and
//! a peer's decisions.
//!
//! Read [`Metainfo`], a parsed torrent, and [`swarm::Swarm`], the state machine, first.
//! A [`Magnet`] link becomes a torrent through [`fetch::Fetch`].
//! `docs/reference/torrent.md` specifies the coding extension.

mod bencode;
mod bitfield;
pub mod fetch;
mod magnet;
pub mod metainfo;
pub mod swarm;
pub mod tracker;
pub mod wire;

pub use bencode::Malformed;
pub use bitfield::Bitfield;
pub use magnet::Magnet;
pub use metainfo::Metainfo;
