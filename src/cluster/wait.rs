//! Waiting for a condition, with a deadline.

use std::time::{Duration, Instant};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// What one look at a condition showed.
pub(crate) enum Look<T, Seen = ()> {
    Met(T),
    NotYet(Seen),
}

/// Looks until the condition is met, a look fails, or `patience` has run out, and returns the
/// last look. There is always one at the start and one at the deadline.
pub(crate) async fn until<T, Seen, E>(
    patience: Duration,
    mut look: impl AsyncFnMut() -> Result<Look<T, Seen>, E>,
) -> Result<Look<T, Seen>, E> {
    let started = Instant::now();
    loop {
        let last = look().await?;
        let waited = started.elapsed();
        if matches!(last, Look::Met(_)) || waited >= patience {
            return Ok(last);
        }
        // A long wait may mean a busy server, which many quick looks would slow further.
        let pause = (waited / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        tokio::time::sleep(pause.min(patience - waited)).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Meets the condition at the third look, unless the look of number `fails` fails.
    async fn looks(patience: Duration, fails: u32) -> (&'static str, u32) {
        let mut count = 0;
        let last = until(patience, async || {
            count += 1;
            match count {
                _ if count == fails => Err(count),
                3 => Ok(Look::Met(count)),
                _ => Ok(Look::NotYet(count)),
            }
        });
        match last.await {
            Ok(Look::Met(count)) => ("met", count),
            Ok(Look::NotYet(count)) => ("not yet", count),
            Err(count) => ("failed", count),
        }
    }

    #[tokio::test]
    async fn a_wait_ends_when_it_is_met_fails_or_runs_out() {
        assert_eq!(looks(Duration::MAX, 0).await, ("met", 3));
        assert_eq!(looks(Duration::MAX, 2).await, ("failed", 2));
        assert_eq!(looks(Duration::ZERO, 0).await, ("not yet", 1));
    }
}
