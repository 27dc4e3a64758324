//! Issuances that await their holder's request. They live only in memory, so a restart can never
//! bring back randomness that was already used.

use std::time::Instant;

use secbed_credentials_crypto::Bytes;

use crate::{HolderKey, Reason, Refusal};

const MAX_OPEN: usize = 256;
const MAX_OPEN_PER_HOLDER: usize = 2;

/// An issuer's unfinished issuances: at most 256, and 2 for each holder.
pub struct Sessions<T>(Vec<OpenSession<T>>);

/// An issuance whose offer has been sent.
pub struct OpenSession<T> {
    /// Who asked for the offer.
    pub holder: HolderKey,
    /// The nonce that names the issuance.
    pub nonce: Bytes,
    /// When it is dropped.
    pub expiry: Instant,
    /// The issuer's secret state.
    pub session: T,
}

impl<T> Default for Sessions<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Sessions<T> {
    /// Drops what has expired, and says whether the holder may open one more.
    pub fn admit(&mut self, holder: HolderKey, now: Instant) -> Result<(), Refusal> {
        self.0.retain(|open| open.expiry >= now);
        let busy = |count, whose| {
            Reason::Busy.because(format_args!("{whose} has {count} unfinished issuances"))
        };
        if self.0.iter().filter(|open| open.holder == holder).count() >= MAX_OPEN_PER_HOLDER {
            return Err(busy(MAX_OPEN_PER_HOLDER, "this holder"));
        }
        if self.0.len() >= MAX_OPEN {
            return Err(busy(MAX_OPEN, "the issuer"));
        }
        Ok(())
    }

    /// The issuances that can still be finished.
    pub fn open(&self, now: Instant) -> impl Iterator<Item = &OpenSession<T>> {
        self.0.iter().filter(move |open| open.expiry >= now)
    }

    /// Adds an issuance, within the limits.
    pub fn insert(&mut self, open: OpenSession<T>, now: Instant) -> Result<(), Refusal> {
        self.admit(open.holder, now)?;
        self.0.push(open);
        Ok(())
    }

    /// Removes an issuance, so that it is answered at most once.
    pub fn take(&mut self, holder: HolderKey, nonce: &[u8], now: Instant) -> Result<T, Refusal> {
        let matches = |open: &OpenSession<T>| {
            open.holder == holder && *open.nonce == *nonce && open.expiry >= now
        };
        let place = self.0.iter().position(matches);
        let place =
            place.ok_or_else(|| Reason::Nonce.because("no issuance is open under this nonce"))?;
        Ok(self.0.swap_remove(place).session)
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::{HolderKey, MAX_OPEN, OpenSession, Sessions};

    #[test]
    fn half_done_issuances_are_bounded_and_expire() {
        let (mut sessions, now) = (Sessions::default(), Instant::now());
        let (expiry, later) = (now + Duration::from_secs(30), now + Duration::from_secs(31));
        let mut open = |holder: u8, nonce: u8, at| {
            let open = OpenSession {
                holder: HolderKey([holder; 32]),
                nonce: vec![nonce].into(),
                expiry,
                session: (),
            };
            sessions.insert(open, at).is_ok()
        };
        assert_eq!((0..100).filter(|&nonce| open(0, nonce, now)).count(), 2);
        assert_eq!(
            (1..=255).filter(|&holder| open(holder, 0, now)).count(),
            MAX_OPEN - 2
        );
        assert!(open(0, 9, later));

        assert!(sessions.take(HolderKey([1; 32]), &[9], now).is_err());
        assert!(sessions.take(HolderKey([0; 32]), &[9], later).is_err());
        assert!(sessions.take(HolderKey([0; 32]), &[9], now).is_ok());
        assert!(sessions.take(HolderKey([0; 32]), &[9], now).is_err());
    }
}
