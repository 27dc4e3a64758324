//! NFD's management protocol: control commands and status datasets under `/localhost/nfd`.

mod control;
pub mod dataset;
mod events;

pub use control::{
    ControlParameters, ControlResponse, command, command_signature, command_under, prefix,
};
pub use events::{FaceEvent, FaceEventKind};

use crate::Error;
use crate::tlv::Element;

/// The assigned numbers of the management protocol. Those from 128 depend on their container.
#[allow(missing_docs)]
pub mod types {
    pub const CONTROL_RESPONSE: u32 = 101;
    pub const STATUS_CODE: u32 = 102;
    pub const STATUS_TEXT: u32 = 103;
    pub const CONTROL_PARAMETERS: u32 = 104;
    pub const FACE_ID: u32 = 105;
    pub const COST: u32 = 106;
    pub const STRATEGY: u32 = 107;
    pub const FLAGS: u32 = 108;
    pub const EXPIRATION_PERIOD: u32 = 109;
    pub const ORIGIN: u32 = 111;
    pub const MASK: u32 = 112;
    pub const URI: u32 = 114;
    pub const LOCAL_URI: u32 = 129;
    pub const CAPACITY: u32 = 131;
    pub const COUNT: u32 = 132;
    pub const FACE_PERSISTENCY: u32 = 133;
    pub const BASE_CONGESTION_MARKING_INTERVAL: u32 = 135;
    pub const DEFAULT_CONGESTION_THRESHOLD: u32 = 136;
    pub const MTU: u32 = 137;
}

/// The origin of a route that an application registered.
pub const ORIGIN_APP: u64 = 0;
/// The origin of a route that a routing daemon computed. NFD names it after NLSR.
pub const ORIGIN_NLSR: u64 = 128;
/// The origin of a route that an operator configured.
pub const ORIGIN_STATIC: u64 = 255;
/// The route also serves longer prefixes that have routes of their own.
pub const ROUTE_CHILD_INHERIT: u64 = 1;
/// Routes of shorter prefixes do not serve this one.
pub const ROUTE_CAPTURE: u64 = 2;

/// The face is told each packet's IncomingFaceId, and may give a NextHopFaceId.
pub const FACE_LOCAL_FIELDS: u64 = 1;
/// The face acknowledges frames, and sends lost ones again.
pub const FACE_RELIABILITY: u64 = 2;
/// The face marks packets while its queue is long.
pub const FACE_CONGESTION_MARKING: u64 = 4;
/// The IncomingFaceId of Data from the cache.
pub const CONTENT_STORE_FACE: u64 = 254;

/// What ends a face.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Persistency {
    /// It lasts until it is destroyed or its connection fails.
    Persistent = 0,
    /// The peer opened it, and it ends when the peer goes away.
    OnDemand = 1,
    /// It lasts until it is destroyed, and reconnects.
    Permanent = 2,
}

impl TryFrom<Element<'_>> for Persistency {
    type Error = Error;

    fn try_from(field: Element<'_>) -> Result<Self, Error> {
        match field.number()? {
            0 => Ok(Self::Persistent),
            1 => Ok(Self::OnDemand),
            2 => Ok(Self::Permanent),
            _ => Err(Error::Invalid(field.typ)),
        }
    }
}
