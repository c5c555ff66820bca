//! Bounds how often a parent whose children keep changing is computed whole.

use std::time::Duration;

use tokio::time::Instant;

/// This many calls may follow each other at once, so a change to a quiet parent never waits.
const BURST: u32 = 4;

/// A call that might take a `True` back waits no longer than this, whatever `minInterval` is.
pub(crate) const MAX_WAIT_WHILE_TRUE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct CallRate {
    last: Option<Instant>,
    /// How many calls there have been since the last pause of two intervals.
    calls: u32,
}

impl CallRate {
    pub(crate) fn record(&mut self, interval: Duration) {
        if self.last.is_some_and(|last| last.elapsed() >= interval.saturating_mul(2)) {
            self.calls = 0;
        }
        (self.last, self.calls) = (Some(Instant::now()), self.calls.saturating_add(1));
    }

    /// When the next call may be made, unless that is now.
    pub(crate) fn next_call(&self, interval: Duration) -> Option<Instant> {
        let next = self.last.filter(|_| self.calls >= BURST)? + interval;
        (next > Instant::now()).then_some(next)
    }
}
