//! Why a node does not take a bundle.

macro_rules! refusals {
    ($($name:ident, $label:literal, $text:literal;)*) => {
        /// Why a bundle is refused or deleted. Each reason has its own metric label.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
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
        }
    };
}

refusals! {
    Malformed, "malformed", "the bundle is malformed";
    Unsupported, "unsupported", "the bundle needs a block or security context that this node lacks";
    NoAge, "no_age", "the bundle has neither a creation time nor an age";
    NoDestination, "no_destination", "the destination names no node";
    Expired, "expired", "the bundle's lifetime is over";
    HopLimit, "hop_limit", "the bundle is past its hop limit";
    Oversized, "oversized", "the bundle is larger than the node's limit";
    Full, "full", "the store or its disk is full";
    Replayed, "replayed", "the bundle was delivered before";
    Late, "late", "the bundle's interval is closed";
    Early, "early", "the bundle's interval is too far ahead";
    Altered, "altered", "the bundle fails its signature or its decryption";
    Stranger, "stranger", "the source's public key is not known";
    Barred, "barred", "the source has been punctured";
    Unprotected, "unprotected", "the bundle is not protected as this node's key requires";
}

impl Refusal {
    /// Whether the same bundle may be taken later, so that its holder should keep it.
    pub fn is_temporary(self) -> bool {
        matches!(self, Self::Full | Self::Early | Self::Stranger)
    }
}
