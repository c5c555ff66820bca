//! The right to write, which runs out by itself.
//!
//! Every write asks the clock, not a flag that some task must first clear. So a process that was
//! frozen past its lease writes nothing when it wakes.

use tokio::sync::watch;
use tokio::time::Instant;

/// One unbroken stretch of leadership. Between two, another replica may have written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Term(u64);

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Vacant,
    Until(Term, Instant),
    Permanent,
}

impl State {
    fn term(self) -> Option<Term> {
        match self {
            Self::Vacant => None,
            Self::Until(term, end) => (Instant::now() < end).then_some(term),
            Self::Permanent => Some(Term::default()),
        }
    }
}

/// Tells whether this replica may write.
#[derive(Clone)]
pub(crate) struct Tenure(watch::Receiver<State>);

impl Tenure {
    pub(crate) fn permanent() -> Self {
        Self(watch::channel(State::Permanent).1)
    }

    /// The present term, or `None` on a standby.
    pub(crate) fn term(&self) -> Option<Term> {
        // The clock is read under the lock, so a term that was once seen to end never goes on.
        let state = self.0.borrow();
        state.term()
    }

    pub(crate) fn is_held(&self) -> bool {
        self.term().is_some()
    }

    /// Waits until a term begins, or the elector notices that one has ended.
    pub(crate) async fn changed(&mut self) {
        if self.0.changed().await.is_err() {
            std::future::pending().await
        }
    }
}

/// Grants and ends a [`Tenure`].
#[derive(Default)]
pub(super) struct Office {
    state: watch::Sender<State>,
    terms: u64,
}

impl Office {
    pub(super) fn tenure(&self) -> Tenure {
        Tenure(self.state.subscribe())
    }

    /// Tells whether this begins a new term.
    pub(super) fn hold_until(&mut self, end: Instant) -> bool {
        self.state.send_if_modified(|state| {
            let present = state.term();
            self.terms += u64::from(present.is_none());
            *state = State::Until(Term(self.terms), end);
            present.is_none()
        })
    }

    /// Tells whether there was a term to end.
    pub(super) fn vacate(&mut self) -> bool {
        self.state.send_if_modified(|state| !matches!(std::mem::take(state), State::Vacant))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::FutureExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_term_runs_out_unattended_and_a_late_renewal_begins_another() {
        let (mut office, second) = (Office::default(), Duration::from_secs(1));
        let mut tenure = office.tenure();
        assert!(office.hold_until(Instant::now() + second));
        tenure.changed().await;
        let first = tenure.term().unwrap();

        assert!(!office.hold_until(Instant::now() + 2 * second));
        tokio::time::advance(second).await;
        assert_eq!((tenure.term(), tenure.changed().now_or_never()), (Some(first), None));

        tokio::time::advance(second).await;
        assert_eq!(tenure.term(), None);
        assert!(office.hold_until(Instant::now() + second));
        assert!(tenure.changed().now_or_never().is_some());
        assert!(tenure.term().is_some_and(|term| term != first));
    }
}
