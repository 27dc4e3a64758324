//! Why a node does not take a bundle.

macro_rules! refusals {
    ($($name:ident, $label:literal, $text:literal, $remedy:literal;)*) => {
        /// Why a bundle is refused. Each reason has its own metric label.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
        pub enum Refusal {
            $(#[doc = $text] #[error($text)] $name,)*
        }

        impl Refusal {
            /// Every reason.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The reason's metric label.
            pub fn label(self) -> &'static str {
                match self {
                    $(Self::$name => $label,)*
                }
            }

            /// What an operator can do about it.
            pub fn remedy(self) -> &'static str {
                match self {
                    $(Self::$name => $remedy,)*
                }
            }
        }
    };
}

refusals! {
    Malformed, "malformed", "the bundle is malformed",
        "check the software of the node that sent it";
    Unsupported, "unsupported", "the bundle needs a block or security context that this node lacks",
        "have its source use this node's public key file, or send it plain";
    NoAge, "no_age", "the bundle has neither a creation time nor an age",
        "set its source's clock";
    NoDestination, "no_destination", "the destination names no node",
        "correct the destination at its source";
    Expired, "expired", "the bundle's lifetime is over",
        "compare the nodes' clocks, or send it with a longer --lifetime";
    HopLimit, "hop_limit", "the bundle is past its hop limit",
        "look for a loop in the routes";
    Oversized, "oversized", "the bundle is larger than the node's limit",
        "raise --bundle-limit";
    Full, "full", "the store or its disk has no more room for this source",
        "collect messages, `drop` held bundles, free the disk or raise --store-limit";
    Crowded, "crowded", "the source has more than its share of one bucket of the key",
        "if the source is honest, make a key with more --bucket-bits or a shorter --interval";
    Busy, "busy", "this node is passing on its own copy of the bundle",
        "nothing is lost; if it goes on, look for a loop in the routes";
    Replayed, "replayed", "the bundle was delivered before",
        "nothing is lost";
    Late, "late", "the bundle's interval is closed",
        "give its source the output of `secbed-dtn public-key`, which states the window";
    Early, "early", "the bundle is dated too far ahead",
        "compare the nodes' clocks. One that a wrong clock dated waits for its date, or can be sent again";
    Clock, "clock", "the bundle's interval was erased ahead of its time",
        "if a wrong clock was confirmed, wait for that time to pass or make new keys";
    Altered, "altered", "the bundle fails its signature or its decryption",
        "check that its source has this node's present public key file";
    Conflicting, "conflicting", "the fragments at hand do not make up the signed bundle",
        "one of them was altered, and the holder is asked for all of them again";
    Stranger, "stranger", "the source's public key is not known",
        "give this node that key with `secbed-dtn trust FILE` or `run --trust FILE`";
    Barred, "barred", "the source or the subject has been punctured",
        "that cannot be undone, so it takes another subject, or another name for the source";
    Unprotected, "unprotected", "the bundle is not protected as this node's key requires",
        "have its source send it without --plain, or run with --accept-plain";
}

impl Refusal {
    /// Whether time or an operator can remove the cause, so that the holder should keep the bundle.
    /// That includes expiry, which the holder judges by its own clock.
    pub fn is_temporary(self) -> bool {
        !matches!(
            self,
            Self::Malformed
                | Self::Unsupported
                | Self::NoAge
                | Self::NoDestination
                | Self::HopLimit
                | Self::Replayed
                | Self::Late
                | Self::Altered
                | Self::Barred
        )
    }
}
