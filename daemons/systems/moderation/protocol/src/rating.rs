//! The publisher's rating, which a moderator adds to each message that it accepts (section 3.2).

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Refusal};

const HIGHEST: u8 = 100;

/// How far a group's moderator trusts a publisher, from 0 to 100. The paper gives no scale.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(try_from = "u64", into = "u64")]
pub struct Rating(u8);

impl TryFrom<u64> for Rating {
    type Error = Refusal;

    fn try_from(number: u64) -> Result<Self, Refusal> {
        let rating = u8::try_from(number).ok().filter(|it| *it <= HIGHEST);
        rating.map(Self).ok_or(Refusal::Malformed)
    }
}

impl From<Rating> for u64 {
    fn from(rating: Rating) -> Self {
        rating.0.into()
    }
}

impl FromStr for Rating {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let rating = text.parse::<u64>().ok().and_then(|it| it.try_into().ok());
        rating.ok_or_else(|| Error::syntax(text, "a rating: a whole number from 0 to 100"))
    }
}

impl fmt::Display for Rating {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
