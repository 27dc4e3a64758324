//! The bearer tokens that guard the node's API.

use std::path::PathBuf;

use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

pub enum Token {
    /// Read at each request: the conductor may start after the node, or start again.
    File(PathBuf),
    Fixed(Zeroizing<String>),
}

impl Token {
    pub fn accepts(&self, offered: &str) -> bool {
        let equal =
            |token: &str| !token.is_empty() && token.as_bytes().ct_eq(offered.as_bytes()).into();
        match self {
            Self::Fixed(token) => equal(token),
            Self::File(path) => std::fs::read_to_string(path)
                .map(Zeroizing::new)
                .is_ok_and(|token| equal(&token)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Token;

    #[test]
    fn only_the_whole_token_is_accepted_and_an_absent_one_accepts_nothing() {
        let token = Token::Fixed("secret".to_owned().into());
        assert!(token.accepts("secret"));
        assert!(!token.accepts("secre"));
        assert!(!Token::Fixed(String::new().into()).accepts(""));
        assert!(!Token::File("/nonexistent".into()).accepts(""));
    }
}
