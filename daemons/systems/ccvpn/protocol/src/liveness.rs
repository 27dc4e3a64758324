//! Whether a tunnel's far end answers. Only authentic replies, or the lack of them, decide that.

use secbed_ccvpn_crypto::Millis;

/// After this long with requests out and no authentic reply, a tunnel is down.
const PATIENCE: Millis = 3000;

/// What is known of a tunnel's far end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Liveness {
    /// When its last authentic reply came.
    pub heard: Option<Millis>,
    /// When the first request after that left.
    pub waiting_since: Option<Millis>,
    /// The last sign since then of why no reply comes. A router can forge some, so it is only a hint.
    pub obstacle: Option<Obstacle>,
}

/// What a tunnel's [`Liveness`] comes to.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum TunnelState {
    /// Nothing has been sent.
    Idle,
    /// The first reply may still come.
    Connecting,
    /// It answers.
    Up,
    /// It does not.
    Down,
}

/// Why a tunnel may be down.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Obstacle {
    /// A router returned a request with this code.
    Returned(u8),
    /// The far gateway did not accept the presentation.
    Refused,
    /// No presentation could be made, or it fits no packet.
    NothingShown,
    /// A puzzle was demanded.
    Puzzle,
    /// A reply failed authentication.
    Forged,
}

impl Liveness {
    /// The tunnel's state at this time.
    pub fn state(&self, now: Millis) -> TunnelState {
        match (self.heard, self.waiting_since) {
            (_, Some(since)) if now.abs_diff(since) > PATIENCE => TunnelState::Down,
            (Some(_), _) => TunnelState::Up,
            (None, Some(_)) => TunnelState::Connecting,
            (None, None) => TunnelState::Idle,
        }
    }

    /// What two workers know of one tunnel. A reply to either ends a wait that began before it.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        let heard = self.heard.max(other.heard);
        let waiting = [self, other]
            .into_iter()
            .filter(|it| it.waiting_since.is_some() && it.waiting_since >= heard);
        let longest = waiting.min_by_key(|it| it.waiting_since);
        Self {
            heard,
            ..longest.unwrap_or_default()
        }
    }
}
