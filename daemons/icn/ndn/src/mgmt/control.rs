//! Control commands and their responses.

use bytes::Bytes;
use sha2::{Digest, Sha256};

use super::{Persistency, types};
use crate::tlv::types::{NAME, SIGNATURE_INFO, SIGNATURE_VALUE};
use crate::tlv::{self, Element, Encode};
use crate::{Component, Error, Interest, Name, SignatureInfo};

/// `/localhost/nfd`.
pub fn prefix() -> Name {
    ["localhost", "nfd"].into_iter().collect()
}

/// A command such as `rib/register`, signed with DigestSha256.
///
/// NFD wants each `time`, in milliseconds since the Unix epoch, to be later than the last.
pub fn command(
    module: &str,
    verb: &str,
    parameters: &ControlParameters,
    time: u64,
    nonce: [u8; 8],
) -> Interest {
    command_under(&prefix().child(module).child(verb), parameters, time, nonce)
}

/// As [`command`], under the whole name of a verb, such as `/localhop/nfd/rib/register`.
pub fn command_under(
    name: &Name,
    parameters: &ControlParameters,
    time: u64,
    nonce: [u8; 8],
) -> Interest {
    let info = SignatureInfo {
        nonce: Some(Bytes::copy_from_slice(&nonce)),
        time: Some(time),
        ..SignatureInfo::default()
    };
    Interest::new(name.child(Component::generic(parameters.encode())))
        .fresh()
        .signed(&info, |portion| Sha256::digest(portion).to_vec())
}

/// The SignatureInfo of a command in the v0.3 form, or in the v0.2 form of four name components.
pub fn command_signature(command: &Interest) -> Option<SignatureInfo> {
    if command.signature().is_some() {
        let intact = command.parameters_digest_is_valid();
        return command.signature_info().filter(|_| intact);
    }
    let [_, _, _, _, _, time, _nonce, info, value]: [Component; 9] =
        Vec::from_iter(command.name.components()).try_into().ok()?;
    Element::only(value.value(), SIGNATURE_VALUE).ok()?;
    let info = Element::only(info.value(), SIGNATURE_INFO).ok()?;
    let mut info = SignatureInfo::from_value(&Bytes::copy_from_slice(info.value)).ok()?;
    info.time = Some(Element::first(time.wire()).ok()?.number().ok()?);
    Some(info)
}

/// The arguments of a command, and the body of its response.
#[allow(missing_docs)]
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct ControlParameters {
    pub name: Option<Name>,
    pub face_id: Option<u64>,
    pub uri: Option<String>,
    pub local_uri: Option<String>,
    pub origin: Option<u64>,
    pub cost: Option<u64>,
    pub capacity: Option<u64>,
    pub count: Option<u64>,
    pub flags: Option<u64>,
    pub mask: Option<u64>,
    pub strategy: Option<Name>,
    /// In milliseconds.
    pub expiration_period: Option<u64>,
    pub face_persistency: Option<Persistency>,
    /// In nanoseconds.
    pub base_congestion_marking_interval: Option<u64>,
    /// In bytes.
    pub default_congestion_threshold: Option<u64>,
    pub mtu: Option<u64>,
}

impl ControlParameters {
    /// Parameters that hold only a name.
    pub fn named(name: Name) -> Self {
        Self {
            name: Some(name),
            ..Self::default()
        }
    }

    /// Reads the whole element. As in NFD, order is free and unknown fields are ignored.
    pub fn decode(wire: &[u8]) -> Result<Self, Error> {
        let mut this = Self::default();
        for field in Element::only(wire, types::CONTROL_PARAMETERS)?.children() {
            let field = field?;
            match field.typ {
                NAME => this.name = Some(Name::decode(field.wire)?),
                types::FACE_ID => this.face_id = Some(field.number()?),
                types::URI => this.uri = Some(field.text()?.to_owned()),
                types::LOCAL_URI => this.local_uri = Some(field.text()?.to_owned()),
                types::ORIGIN => this.origin = Some(field.number()?),
                types::COST => this.cost = Some(field.number()?),
                types::CAPACITY => this.capacity = Some(field.number()?),
                types::COUNT => this.count = Some(field.number()?),
                types::FLAGS => this.flags = Some(field.number()?),
                types::MASK => this.mask = Some(field.number()?),
                types::STRATEGY => this.strategy = Some(Name::decode(field.value)?),
                types::EXPIRATION_PERIOD => this.expiration_period = Some(field.number()?),
                types::FACE_PERSISTENCY => this.face_persistency = Some(field.try_into()?),
                types::BASE_CONGESTION_MARKING_INTERVAL => {
                    this.base_congestion_marking_interval = Some(field.number()?)
                }
                types::DEFAULT_CONGESTION_THRESHOLD => {
                    this.default_congestion_threshold = Some(field.number()?)
                }
                types::MTU => this.mtu = Some(field.number()?),
                _ => {}
            }
        }
        Ok(this)
    }

    /// The whole element.
    pub fn encode(&self) -> Bytes {
        tlv::nested(types::CONTROL_PARAMETERS, |out| {
            if let Some(name) = &self.name {
                out.put_tlv(NAME, name.value());
            }
            out.put_optional(types::FACE_ID, self.face_id);
            for (typ, uri) in [(types::URI, &self.uri), (types::LOCAL_URI, &self.local_uri)] {
                if let Some(uri) = uri {
                    out.put_tlv(typ, uri.as_bytes());
                }
            }
            out.put_optional(types::ORIGIN, self.origin);
            out.put_optional(types::COST, self.cost);
            out.put_optional(types::CAPACITY, self.capacity);
            out.put_optional(types::COUNT, self.count);
            out.put_optional(types::FLAGS, self.flags);
            out.put_optional(types::MASK, self.mask);
            if let Some(strategy) = &self.strategy {
                out.put_tlv(types::STRATEGY, &strategy.encode());
            }
            out.put_optional(types::EXPIRATION_PERIOD, self.expiration_period);
            let persistency = self.face_persistency.map(|value| value as u64);
            out.put_optional(types::FACE_PERSISTENCY, persistency);
            out.put_optional(
                types::BASE_CONGESTION_MARKING_INTERVAL,
                self.base_congestion_marking_interval,
            );
            out.put_optional(
                types::DEFAULT_CONGESTION_THRESHOLD,
                self.default_congestion_threshold,
            );
            out.put_optional(types::MTU, self.mtu);
        })
    }
}

/// The content of the Data that answers a command.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct ControlResponse {
    /// As in HTTP: 200 is success.
    pub code: u64,
    /// The reason, for people.
    pub text: String,
    /// The parameters with their defaults filled in.
    pub body: Option<ControlParameters>,
}

impl ControlResponse {
    /// Reads the whole element.
    pub fn decode(wire: &[u8]) -> Result<Self, Error> {
        let [code, text, body] = Element::only(wire, types::CONTROL_RESPONSE)?.fields([
            types::STATUS_CODE,
            types::STATUS_TEXT,
            types::CONTROL_PARAMETERS,
        ])?;
        let text = text.ok_or(Error::Missing(types::STATUS_TEXT))?;
        Ok(Self {
            code: code.ok_or(Error::Missing(types::STATUS_CODE))?.number()?,
            text: text.text()?.to_owned(),
            body: body
                .map(|body| ControlParameters::decode(body.wire))
                .transpose()?,
        })
    }

    /// The whole element.
    pub fn encode(&self) -> Bytes {
        tlv::nested(types::CONTROL_RESPONSE, |out| {
            out.put_number(types::STATUS_CODE, self.code);
            out.put_tlv(types::STATUS_TEXT, self.text.as_bytes());
            if let Some(body) = &self.body {
                out.extend_from_slice(&body.encode());
            }
        })
    }
}
