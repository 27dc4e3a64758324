//! Moderator-controlled information sharing over NDN, with no I/O and no clock.
//!
//! A publisher signs a [`Post`], and each moderator wraps it in a [`Hop`]. Read [`Packet`] first,
//! which takes the layers apart again, then [`Keyring`], which signs and verifies them. Only a
//! [`Verified`] packet can be countersigned or become part of a [`Message`].
//!
//! A [`Keyring`] keeps no record of w. Its caller gives each post a new counter, and passes each
//! packet through a [`Guard`] before it countersigns.

mod authority;
mod defences;
mod endorsement;
mod enrolment;
mod error;
mod guard;
mod handover;
mod keyring;
mod message;
mod names;
mod notice;
mod numbering;
mod packet;
mod parcel;
mod policy;
mod rating;
mod recall;
mod receipt;
pub mod scheme;
#[cfg(test)]
mod tests;
mod trust;

pub use authority::Authority;
pub use defences::{Defences, Defended};
pub use endorsement::{Endorsed, Endorsement, MAX_ENDORSED};
pub use enrolment::{Enrolment, EnrolmentKey, KeyRequest, PendingKeys};
pub use error::{Error, Refusal};
pub use guard::{Decision, Guard, Window};
pub use handover::{Handover, HandoverPart, MAX_HANDOVER_PARTS, Membership};
pub use keyring::{Keyring, Verified};
pub use message::{Assembler, Draft, MAX_MESSAGE_SIZE, Message, SEGMENT_SIZE};
pub use names::{AuthorityRequest, Group, Id, Request};
pub use notice::{Order, Term, Warrant};
pub use numbering::{KEPT_PACKETS, MAX_EPOCH, first_kept};
pub use packet::{Challenge, Hop, Kind, MAX_SIGNED_SIZE, Packet, Post, Recipient, Segment};
pub use parcel::{MAX_PARCEL_PACKETS, Parcel};
pub use policy::{Policy, Rules, Verdict};
pub use rating::Rating;
pub use recall::RecallRequest;
pub use receipt::Receipt;
pub use scheme::{Algorithm, Library, PrivateKey};
pub use trust::{Anchor, Standing, Trust};

/// A key generator's period. Keys of one epoch are useless in the next.
pub type Epoch = u32;
