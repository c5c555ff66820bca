//! Bounds how often a parent whose children keep changing is computed whole.

use std::time::Duration;

use tokio::time::Instant;

/// This many calls may follow each other at once, so a change to a quiet parent never waits.
const BURST: u32 = 4;

/// A call that might take a `True` back waits no longer than this, whatever `minInterval` is.
pub(crate) const MAX_WAIT_WHILE_TRUE: Duration = Duration::from_secs(1);

/// A parent is quiet again if no change comes for this long after a call.
const QUIET: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct CallRate {
    /// When the last call ended.
    last: Option<Instant>,
    has_changed: bool,
    /// How many calls there have been since the parent was quiet.
    calls: u32,
}

impl CallRate {
    pub(crate) fn note_change(&mut self) {
        let is_first = !std::mem::replace(&mut self.has_changed, true);
        if is_first && self.last.is_some_and(|last| last.elapsed() >= QUIET) {
            self.calls = 0;
        }
    }

    /// A call that was not costly ends the bound.
    pub(crate) fn note_call(&mut self, is_costly: bool) {
        let calls = if is_costly { self.calls.saturating_add(1) } else { 0 };
        *self = Self { last: Some(Instant::now()), has_changed: false, calls };
    }

    /// When the next call may be made, unless that is now.
    pub(crate) fn next_call(&self, interval: Duration) -> Option<Instant> {
        let next = self.last.filter(|_| self.calls >= BURST)? + interval;
        (next > Instant::now()).then_some(next)
    }
}
