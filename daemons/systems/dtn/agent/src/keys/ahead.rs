//! The group operations of one bundle, done ahead of its turn and away from the key.

use std::any::Any;

use secbed_curve::Backend;
use secbed_dtn_crypto::{Detached, Error, Puncture, SessionKey};
use secbed_dtn_protocol::security::Authentic;

use super::labelled;

type Outcome<B> = Result<(SessionKey, Puncture<B>), Error>;

/// The work, with a copy of the part of the key that it needs.
pub type Unwrap = Box<dyn FnOnce(&Authentic) -> Unwrapped + Send>;

/// Its outcome, on whichever back end.
pub struct Unwrapped(Box<dyn Any + Send>);

pub(super) fn unwrap<B: Backend>(key: Detached<B>, interval: u64) -> Unwrap {
    Box::new(move |bundle| {
        let (shape, wrapped) = (key.shape(), &bundle.wrapped().key);
        let outcome: Outcome<B> = labelled(
            shape,
            bundle.header(),
            (interval, wrapped),
            |label, ciphertext| key.decrypt(label, ciphertext),
        );
        Unwrapped(Box::new(outcome))
    })
}

impl Unwrapped {
    pub(super) fn outcome<B: Backend>(self) -> Option<Outcome<B>> {
        self.0.downcast().ok().map(|outcome| *outcome)
    }
}
