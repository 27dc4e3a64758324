//! The three parties of attribute-based credentials, as people deploy them: an issuer, a wallet
//! and a verifier, with their files and their servers. The binary is `secbed-abc`.
//!
//! Read [`issuer::Issuer`] first, and then [`verifier::Verifier`].

mod cli;
pub mod clock;
pub mod issuer;
pub mod server;
pub mod store;
#[cfg(test)]
mod test_keys;
pub mod verifier;
pub mod wallet;

pub use cli::Command;
