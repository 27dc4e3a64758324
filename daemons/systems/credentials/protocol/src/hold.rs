//! When a wallet answers. The work of a showing grows with the lengths of hidden values, the
//! distance from a predicate's bound and the number of tokens to store, and a verifier can time it.

use std::time::Duration;

/// No answer leaves sooner after its challenge.
pub const SHORTEST_HOLD: Duration = Duration::from_millis(200);

/// How long after the challenge an answer leaves, if it took `work` to make. The steps double,
/// so that few holders are near one.
pub fn hold_for(work: Duration) -> Duration {
    let mut hold = SHORTEST_HOLD;
    while hold < work {
        hold = hold.saturating_mul(2);
    }
    hold
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::hold_for;

    #[test]
    fn all_work_within_a_step_is_answered_at_its_end() {
        let holds = [0, 1, 200, 201, 400, 401, 3000]
            .map(|work| hold_for(Duration::from_millis(work)).as_millis());
        assert_eq!(holds, [200, 200, 200, 400, 400, 800, 3200]);
    }
}
