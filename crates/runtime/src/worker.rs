//! Decides whether a queued parent needs a reconcile, and handles what goes wrong in one.

use std::time::Duration;

use tokio::time::Instant;
use tributary_reconcile::{Failure, Reason};

use crate::call_rate::MAX_WAIT_WHILE_TRUE;
use crate::overwrites;
use crate::task::{ReconcileError, Task};

/// How many races in a row are retried without a report.
const TOLERATED_RACES: u32 = 4;
const MAX_UNKNOWN_DELAY: Duration = Duration::from_secs(30);

impl Task<'_> {
    pub(crate) async fn process(&mut self) {
        self.state.expire(self.epoch);
        if let Some(conflict) = self.reconciler.conflict(self.parent.entry(), &self.rivals) {
            return self.yield_to_rival(conflict);
        }
        if self.is_outdated() && self.is_called_for_change() {
            self.state.call_rate.note_change();
        }
        match self.reconciler.source_error(Some(self.parent.entry())) {
            // Every parent is queued again when the source recovers.
            Some(error) => {
                // There are no results meanwhile, so conditions that were settling start again.
                self.state.inputs_changed |= self.state.settling.reset();
                self.start_unknown_timer(error);
            }
            None if self.is_outdated() && self.can_wait() => self.state.is_deferred = true,
            None if self.is_outdated()
                && let Some(next_call) = self.next_call() =>
            {
                self.state.next_call = Some(next_call);
            }
            None if self.is_outdated() => {
                let is_counted = self.is_called_for_change();
                self.state.begin_attempt();
                let attempted = self.attempt().await;
                if is_counted {
                    self.state.call_rate.note_call(self.reconciler.is_costly(self.key));
                }
                match attempted {
                    Ok(()) => self.state.succeed(),
                    // A server that has sent `Retry-After` is not sent an `Unknown` either.
                    Err(error @ ReconcileError::Failed(_, delay)) if !delay.is_zero() => {
                        return self.handle_error(error).await;
                    }
                    Err(error) => self.handle_error(error).await,
                }
            }
            // No retry is pending, so a timer can only be from a source error that has ended.
            None if self.state.failure.is_none() => {
                self.state.unknown_timer = None;
                self.state.behind_since.take_if(|_| !self.state.is_deferred);
            }
            None => {}
        }
        self.write_unknown_if_due().await;
    }

    fn is_outdated(&self) -> bool {
        self.state.inputs_changed || self.state.fingerprint != Some(self.parent.fingerprint())
    }

    /// Whether the reconcile can wait for the end of `minInterval`. It cannot if its result might
    /// take a `True` back, end a failure, interrupt a condition that is settling, or change a child.
    fn can_wait(&self) -> bool {
        self.state.next_write.is_some()
            && !self.has_children()
            && !self.state.needs_live_read
            && self.state.unknown_timer.is_none()
            && self.settle_for.is_zero()
            && self.parent.holds_true().is_empty()
    }

    /// When a parent that is computed whole may be computed again, unless that is now. Only changes
    /// are held back: timers and retries have their own pace, and `settleFor` must see every result.
    fn next_call(&self) -> Option<Instant> {
        let next_call = self.state.call_rate.next_call(self.call_interval())?;
        let can_wait = self.is_called_for_change()
            && !self.state.needs_live_read
            && self.state.unknown_timer.is_none()
            && !self.state.settling.is_under_way(&self.parent);
        can_wait.then_some(next_call)
    }

    fn is_called_for_change(&self) -> bool {
        !self.state.is_requeued && self.state.deferred_status.is_none()
    }

    fn call_interval(&self) -> Duration {
        let interval = self.reconciler.plan().rules().min_interval;
        if self.parent.holds_true().is_empty() && !self.has_children() {
            interval
        } else {
            interval.min(MAX_WAIT_WHILE_TRUE)
        }
    }

    async fn attempt(&mut self) -> Result<(), ReconcileError> {
        let deferred = self.state.deferred_status.take();
        self.state.fingerprint = Some(self.parent.fingerprint());
        self.read_live_if_needed().await?;
        let fingerprint = self.parent.fingerprint();
        self.state.fingerprint = Some(fingerprint);

        if let Some(status) = deferred.filter(|status| status.fingerprint == fingerprint) {
            self.state.requeue_at = status.requeue_at;
            return self.update_status(status.wanted).await;
        }
        let actions = self.reconcile().await?;
        self.execute(actions).await
    }

    async fn handle_error(&mut self, error: ReconcileError) {
        match error {
            // A live read showed labels that an older Aggregation selects.
            ReconcileError::Failed(failure, _) if failure.reason == Reason::Conflict => {
                self.yield_to_rival(failure);
            }
            // A store was lost while the plugin waited its turn.
            ReconcileError::Failed(failure, _) if failure.reason.is_shared() => {
                self.state.inputs_changed = true;
                self.start_unknown_timer(failure);
            }
            ReconcileError::Failed(failure, at_least) => {
                self.state.retry(at_least);
                self.start_unknown_timer(failure.clone());
                self.report(failure);
            }
            ReconcileError::Raced(failure) => {
                tracing::debug!("{failure}");
                if self.state.retry(Duration::ZERO) > TOLERATED_RACES {
                    self.start_unknown_timer(failure.clone());
                    self.report(failure);
                }
            }
            ReconcileError::Outdated => _ = self.state.retry(Duration::ZERO),
            ReconcileError::Deferred => self.state.defer(),
            ReconcileError::Stopped => {}
            ReconcileError::Contested(place, delay) => {
                let live = self.get().await;
                let failure = overwrites::describe(&place, live.as_deref().ok());
                self.state.succeed();
                self.state.pause(delay);
                self.state.requeue_at = Some(Instant::now());
                self.publish(&failure, self.state.overwrites.failure.as_ref() != Some(&failure));
                self.state.overwrites.failure = Some(failure);
            }
        }
    }

    /// Leaves the parent to an older Aggregation. Not even an `Unknown` is written.
    fn yield_to_rival(&mut self, conflict: Failure) {
        self.state.attempted = true;
        self.state.inputs_changed = true;
        self.state.unknown_timer = None;
        self.state.settling.reset();
        self.report(conflict);
    }

    fn start_unknown_timer(&mut self, cause: Failure) {
        let unknown_after = self.reconciler.plan().rules().unknown_after(cause.reason);
        self.state.start_unknown_timer(self.parent.with_finalizer_hint(cause), unknown_after);
    }

    /// Turns the owned conditions `Unknown`, once the timer has run out.
    async fn write_unknown_if_due(&mut self) {
        let Some(timer) = &mut self.state.unknown_timer else { return };
        if timer.due.take_if(|at| *at <= Instant::now()).is_none() {
            return;
        }
        let cause = timer.cause.clone();
        // A source error has no retry of its own that would bring the true status back.
        self.state.inputs_changed |= cause.reason.is_shared();
        if self.reconciler.unknown(&self.parent, &cause).is_none() {
            return;
        }
        let written = async {
            self.read_live_if_needed().await?;
            self.write(&self.reconciler.unknown(&self.parent, &cause).unwrap_or_default()).await
        };
        if let (Err(error), Some(timer)) = (written.await, &mut self.state.unknown_timer) {
            let at_least = match error {
                ReconcileError::Failed(_, delay) | ReconcileError::Contested(_, delay) => delay,
                ReconcileError::Raced(_) | ReconcileError::Outdated | ReconcileError::Stopped => {
                    Duration::ZERO
                }
                ReconcileError::Deferred => {
                    timer.due = self.state.next_write;
                    return;
                }
            };
            timer.due = Some(Instant::now() + timer.backoff.next(MAX_UNKNOWN_DELAY));
            self.state.pause(at_least);
        }
    }

    fn report(&mut self, failure: Failure) {
        let failure = self.parent.with_finalizer_hint(failure);
        self.publish(&failure, self.state.failure.as_ref() != Some(&failure));
        self.state.failure = Some(failure);
    }
}
