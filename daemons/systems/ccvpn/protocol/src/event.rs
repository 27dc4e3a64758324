//! Everything that the gateway counts.

use secbed_ccvpn_crypto::Rejection;

macro_rules! events {
    ($($(#[$doc:meta])* $variant:ident = $label:literal,)*) => {
        /// What became of a packet. Those from [`Event::Malformed`] on are reasons for a drop.
        #[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
        pub enum Event {
            $($(#[$doc])* $variant,)*
        }

        impl Event {
            /// The name of each, in the order of their numbers.
            pub const LABELS: &[&str] = &[$($label),*];
        }
    };
}

events! {
    /// Algorithm 1.
    InterestEncapsulated = "interest_encapsulated",
    /// Algorithm 2.
    InterestDecapsulated = "interest_decapsulated",
    /// Algorithm 3.
    ContentEncrypted = "content_encrypted",
    /// Algorithm 4.
    ContentDecrypted = "content_decrypted",
    /// The Interest joined an identical one that had just been forwarded.
    Aggregated = "aggregated",
    /// The Interest waits for a session, or for its turn in a covered fetch.
    Held = "held",
    /// An Interest Return was passed on.
    Returned = "returned",
    /// A hello was answered, as either end sees it.
    SessionStarted = "session_started",
    /// A puzzle was demanded, as either end sees it.
    Challenge = "challenge",
    /// A sealed Interest was not served, and its sender was told the epoch, as either end sees it.
    NewEpoch = "new_epoch",
    /// An anonymous handshake was answered, as either end sees it.
    Invited = "invited",
    /// A presentation was taken in, to be verified or as a repeat.
    Presented = "presented",
    /// A keepalive was sent or answered, as either end sees it.
    Keepalive = "keepalive",
    /// A cover request was sent or answered, as either end sees it.
    Cover = "cover",
    /// It is no packet, or no tunnel's payload.
    Malformed = "malformed",
    /// An Interest from outside is not for this gateway's name.
    NotTunnelled = "not_tunnelled",
    /// Its tag belongs to no session, or has been used.
    UnknownTag = "unknown_tag",
    /// It fails authentication.
    Forged = "forged",
    /// It has been seen before.
    Replayed = "replayed",
    /// Its time is too far from ours.
    Stale = "stale",
    /// Its sender is not on the allow-list.
    Unauthorised = "unauthorised",
    /// It is a sealed box, and this gateway admits by credential.
    SealedBox = "sealed_box",
    /// A presentation was not accepted, as either end sees it.
    Refused = "refused",
    /// The far gateway sent something that does not answer the Interest.
    WrongAnswer = "wrong_answer",
    /// Nothing waits for it.
    Unsolicited = "unsolicited",
    /// No tunnel or route takes its name.
    NoRoute = "no_route",
    /// It has no hops left.
    HopLimit = "hop_limit",
    /// It does not fit the padding or the outer packet.
    TooLarge = "too_large",
    /// There is no room for one more pending Interest.
    TableFull = "table_full",
    /// No session came in time.
    TunnelDown = "tunnel_down",
    /// A puzzle is too hard, or earlier puzzles or forged welcomes have used up the work.
    Overworked = "overworked",
    /// No content came in time.
    Expired = "expired",
}

/// What the next [`Event`] is about, for logs. Interests are whole packets.
#[derive(Clone, Copy, Debug)]
pub enum Detail<'a> {
    /// Why a payload was dropped.
    Rejection(Rejection),
    /// The Interest that went no further.
    Interest(&'a [u8]),
    /// The code with which it came back.
    Code(u8),
    /// The outer name under which an Interest entered a tunnel, and that Interest.
    Wrapped(&'a [u8], &'a [u8]),
    /// The same for one that left a tunnel.
    Unwrapped(&'a [u8], &'a [u8]),
}

impl Event {
    /// Its name in metrics and logs.
    pub fn label(self) -> &'static str {
        Self::LABELS[self as usize]
    }

    /// Whether the packet went no further.
    pub fn is_drop(self) -> bool {
        self >= Self::Malformed
    }
}

impl From<Rejection> for Event {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Malformed => Self::Malformed,
            Rejection::UnknownTag => Self::UnknownTag,
            Rejection::Forged => Self::Forged,
            Rejection::Replayed => Self::Replayed,
            Rejection::Stale(_) => Self::Stale,
            Rejection::Unauthorised(_) | Rejection::NotAdmitting => Self::Unauthorised,
            Rejection::SealedBox => Self::SealedBox,
            Rejection::Overworked => Self::Overworked,
        }
    }
}
