//! [`Refusal`] is a verdict on what a peer sent. [`Error`] is a fault of our own or of the user's.

/// Why a packet or request was turned down. The number travels in a receipt.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Refusal {
    #[error("the packet is malformed")]
    Malformed = 1,
    #[error("a signature does not verify")]
    Signature = 2,
    #[error("no trusted key generator is responsible for a signer")]
    Untrusted = 3,
    #[error("a signer's certificate could not be fetched")]
    Uncertified = 4,
    #[error("a signer is revoked, or its key is from a past epoch")]
    Revoked = 5,
    #[error("the moderator is revoked, or its key is from a past epoch, or its warrant has ended")]
    ModeratorRevoked = 6,
    #[error("the warrant does not cover this packet")]
    Warrant = 7,
    #[error("the packet is not the one that was asked for")]
    Misdirected = 8,
    #[error("the group does not take messages from this sender")]
    Policy = 9,
    #[error("this counter has been used before")]
    Repeated = 10,
    #[error("this counter is older than the moderator's window")]
    Stale = 11,
    #[error("the packet has no room for another moderator")]
    TooLong = 12,
    #[error("the moderator has reached a limit on what it stores")]
    Full = 13,
    #[error(
        "the authority has not admitted this identity's card; give it the card with `secbed-moderation authority admit`"
    )]
    NotAdmitted = 14,
    #[error("the moderator has no such group, or its warrant has ended")]
    NoGroup = 15,
    #[error("the member gave the moderator no status")]
    Silent = 16,
    #[error("the other side cannot write to its disk, which may be full")]
    Storage = 17,
    #[error("the delegate lacks some of the group's records")]
    Incomplete = 18,
}

impl Refusal {
    /// Every refusal, with its label in metrics.
    pub const ALL: [(Self, &str); 18] = [
        (Self::Malformed, "malformed"),
        (Self::Signature, "signature"),
        (Self::Untrusted, "untrusted"),
        (Self::Uncertified, "uncertified"),
        (Self::Revoked, "revoked"),
        (Self::ModeratorRevoked, "moderator_revoked"),
        (Self::Warrant, "warrant"),
        (Self::Misdirected, "misdirected"),
        (Self::Policy, "policy"),
        (Self::Repeated, "repeated"),
        (Self::Stale, "stale"),
        (Self::TooLong, "too_long"),
        (Self::Full, "full"),
        (Self::NotAdmitted, "not_admitted"),
        (Self::NoGroup, "no_group"),
        (Self::Silent, "silent"),
        (Self::Storage, "storage"),
        (Self::Incomplete, "incomplete"),
    ];

    /// The label in metrics.
    pub fn label(self) -> &'static str {
        Self::ALL[self as usize - 1].1
    }

    /// What the operator of the refusing end can do about it.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Malformed => "check the software that sent it",
            Self::Signature => "it is forged, or its signer has another anchor",
            Self::Untrusted => "if the signer is wanted, give its authority's anchor with --trust",
            Self::Uncertified => "check that the signer's authority runs and has a route",
            Self::Revoked | Self::ModeratorRevoked => {
                "unless it was revoked, the signer must reach its authority for new keys, or a delegate needs a new warrant"
            }
            Self::Warrant | Self::Incomplete => "have the moderator `delegate` again",
            Self::Misdirected => "it is a replay, or a cache holds a false packet",
            Self::Policy => {
                "if it is wanted, change the group's rules with `open`, or add --stand-in-for"
            }
            Self::Repeated | Self::Stale => {
                "it is a replay, or its sender's folder was copied or restored"
            }
            Self::TooLong => "pass it through fewer groups",
            Self::Full => "`approve` or `reject` what is `held`",
            Self::NotAdmitted => "admit the card only if you know whose it is",
            Self::NoGroup => "`open` the group, or correct its name at the sender",
            Self::Silent => "check that the member runs `serve`, and joined with --status",
            Self::Storage => "free some of that disk",
        }
    }

    pub(crate) fn from_code(code: u8) -> Option<Self> {
        let mut all = Self::ALL.into_iter().map(|(refusal, _)| refusal);
        all.find(|refusal| *refusal as u8 == code)
    }
}

impl From<secbed_ndn::Error> for Refusal {
    fn from(_: secbed_ndn::Error) -> Self {
        Self::Malformed
    }
}

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Text from a user or a file does not parse.
    #[error("`{text}` is not {expected}")]
    Syntax {
        /// What was given.
        text: String,
        /// What would do.
        expected: &'static str,
    },
    /// The message is past the limit.
    #[error("a message may have at most {} bytes", crate::MAX_MESSAGE_SIZE)]
    MessageSize,
    /// The keyring holds no private key.
    #[error("this identity has no keys yet; enrol first")]
    NoKeys,
    /// A baseline scheme was asked for what it cannot do.
    #[error("only the scheme ibas has {0}")]
    NeedsIbas(&'static str),
    /// The anchors contradict each other or the keyring.
    #[error("{0}")]
    Trust(String),
    /// The build leaves out a library.
    #[error("this program was built without the feature `relic`")]
    NoRelic,
    /// A packet was turned down.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A packet could not be encoded.
    #[error(transparent)]
    Packet(#[from] secbed_ndn::Error),
    /// An identity-based key or ciphertext is wrong.
    #[error(transparent)]
    Ibas(#[from] secbed_moderation_crypto::Error),
    /// A baseline's key is wrong.
    #[error(transparent)]
    OpenSsl(#[from] openssl::error::ErrorStack),
}

impl Error {
    pub(crate) fn syntax(text: &str, expected: &'static str) -> Self {
        let text = text.to_owned();
        Self::Syntax { text, expected }
    }
}
