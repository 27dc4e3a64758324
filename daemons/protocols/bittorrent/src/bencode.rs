//! Typed access to bencoded dictionaries, with errors that name the key.

use std::borrow::Cow;
use std::collections::BTreeMap;

use bendy::decoding::{Decoder, FromBencode};
use bendy::encoding::Encoder;
pub(crate) use bendy::value::Value;

/// Torrents need 5, and hybrid ones 3 more than their deepest path.
const MAX_DEPTH: usize = 80;

/// What is wrong with a torrent, a message or a tracker's answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub(crate) String);

impl From<secbed_homsig::Error> for Malformed {
    fn from(error: secbed_homsig::Error) -> Self {
        Self(error.to_string())
    }
}

macro_rules! require {
    ($condition:expr, $($cause:tt)+) => {
        if !$condition {
            return Err($crate::Malformed(format!($($cause)+)));
        }
    };
}
pub(crate) use require;

/// Reads the first value in `bytes`. Servers and editors add line ends after it.
pub(crate) fn decode(bytes: &[u8]) -> Result<Value<'static>, Malformed> {
    require!(bytes.starts_with(b"d"), "it is not a bencoded dictionary");
    let invalid = |error| Malformed(format!("invalid bencoding: {error}"));
    let mut decoder = Decoder::new(bytes).with_max_depth(MAX_DEPTH);
    let object = decoder.next_object().map_err(invalid)?;
    Value::decode_bencode_object(object.ok_or(Malformed("it is empty".into()))?).map_err(invalid)
}

/// The decoder takes only canonical bencoding, so this gives back the very bytes that it read.
pub(crate) fn encode(value: &Value) -> Vec<u8> {
    let mut encoder = Encoder::new().with_max_depth(MAX_DEPTH + 1);
    encoder
        .emit(value)
        .and_then(|()| encoder.get_output())
        .expect("a decoded or shallow value encodes")
}

pub(crate) fn dictionary<'a>(entries: impl IntoIterator<Item = (&'a str, Value<'a>)>) -> Value<'a> {
    Value::Dict(
        entries
            .into_iter()
            .map(|(key, value)| (key.as_bytes().into(), value))
            .collect(),
    )
}

pub(crate) fn text(text: &str) -> Value<'_> {
    Value::Bytes(text.as_bytes().into())
}

#[derive(Clone, Copy)]
pub(crate) struct Dictionary<'a>(&'a BTreeMap<Cow<'static, [u8]>, Value<'static>>);

impl<'a> Dictionary<'a> {
    pub(crate) fn of(value: &'a Value<'static>, what: &str) -> Result<Self, Malformed> {
        match value {
            Value::Dict(entries) => Ok(Self(entries)),
            _ => Err(wrong_type(what, "a dictionary")),
        }
    }

    pub(crate) fn has(self, key: &str) -> bool {
        self.0.contains_key(key.as_bytes())
    }

    pub(crate) fn value(self, key: &str) -> Result<&'a Value<'static>, Malformed> {
        self.0
            .get(key.as_bytes())
            .ok_or_else(|| Malformed(format!("'{key}' is missing")))
    }

    pub(crate) fn dictionary(self, key: &str) -> Result<Self, Malformed> {
        Self::of(self.value(key)?, key)
    }

    pub(crate) fn bytes(self, key: &str) -> Result<&'a [u8], Malformed> {
        bytes(self.value(key)?, key)
    }

    pub(crate) fn list(self, key: &str) -> Result<&'a [Value<'static>], Malformed> {
        match self.value(key)? {
            Value::List(items) => Ok(items),
            _ => Err(wrong_type(key, "a list")),
        }
    }

    /// An integer from 0 to `most`.
    pub(crate) fn number(self, key: &str, most: u64) -> Result<u64, Malformed> {
        let &Value::Integer(found) = self.value(key)? else {
            return Err(wrong_type(key, "an integer"));
        };
        let number = u64::try_from(found).ok().filter(|&number| number <= most);
        number.ok_or_else(|| Malformed(format!("'{key}' is {found}, and must be from 0 to {most}")))
    }
}

pub(crate) fn bytes<'a>(value: &'a Value, what: &str) -> Result<&'a [u8], Malformed> {
    match value {
        Value::Bytes(bytes) => Ok(bytes),
        _ => Err(wrong_type(what, "a string")),
    }
}

fn wrong_type(what: &str, expected: &str) -> Malformed {
    Malformed(format!("'{what}' is not {expected}"))
}
