//! Calls the reconciler, and carries out the actions that it returns.

use std::time::Duration;

use tokio::time::Instant;
use tributary_reconcile::{Action, OwnedValues};

use crate::child_writer::Written;
use crate::state::DeferredStatus;
use crate::task::{ReconcileError, Task};

/// A parent that goes with its last finalizer gets no new version, so the cache cannot tell if a
/// restore of etcd undoes that. A parent that is still there after this long is reconciled again.
const RECHECK_FINALIZED: Duration = Duration::from_secs(60);

impl Task<'_> {
    /// Reconciles the parent, off the async threads.
    pub(crate) async fn reconcile(&mut self) -> Result<Vec<Action>, ReconcileError> {
        let (reconciler, parent) = (self.reconciler.clone(), self.parent.clone());
        let (rivals, clock) = (self.rivals.clone(), self.context.clock.clone());
        let call = self.context.pool.run(move || reconciler.reconcile(&parent, &rivals, clock()));
        // A controller that is being replaced need not wait its turn for a plugin.
        let result = self.stop.run_until_cancelled(call).await;
        let mut actions = result.iter().flatten().flatten();
        if !actions.any(|action| matches!(action, Action::UpdateStatus(_))) {
            self.state.settling.reset();
        }
        Ok(result.ok_or(ReconcileError::Stopped)??)
    }

    /// Carries out the actions in order, up to the first that fails.
    pub(crate) async fn execute(&mut self, actions: Vec<Action>) -> Result<(), ReconcileError> {
        let known_warnings = std::mem::take(&mut self.state.result_warnings);
        let may_skip_status = !std::mem::take(&mut self.state.skipped_status);
        let has_deletions = matches!(actions.last(), Some(Action::DeleteChildren(_)));
        // The result tells whether every child is applied.
        let (mut applied, mut has_written) = (Ok(true), false);
        for action in actions {
            match action {
                Action::Warn(warning) => {
                    if !known_warnings.contains(&warning) {
                        self.publish(&warning.cause, true);
                    }
                    self.state.result_warnings.push(warning);
                }
                Action::Requeue(delay) => self.state.requeue_by(Some(Instant::now() + delay)),
                Action::PatchFinalizers(patch) => {
                    self.patch_finalizers(patch).await?;
                    if self.parent.is_terminating() {
                        self.state.requeue_by(Some(Instant::now() + RECHECK_FINALIZED));
                    } else {
                        self.reconcile_again();
                    }
                    break;
                }
                Action::ApplyChildren(plan) => {
                    let (mut written, planned_from) = (Vec::new(), self.parent.fingerprint());
                    applied = self.apply_children(&plan, &mut written).await;
                    has_written = self.after_child_writes(&written);
                    if self.parent.fingerprint() != planned_from {
                        return Err(ReconcileError::Outdated);
                    }
                }
                Action::UpdateStatus(mut wanted) => {
                    let settled_at =
                        self.state.settling.apply(&self.parent, &mut wanted, self.settle_for);
                    self.state.requeue_by(settled_at);
                    if let Err(error) = &applied {
                        if self.must_take_back(error, &wanted) {
                            // The child's error is the one to report, whatever becomes of this write.
                            _ = self.write(&wanted).await;
                        }
                        break;
                    }
                    // This status is about the children as they were. It is skipped only once in a
                    // row, so that a parent whose children never rest still gets one.
                    if has_written && may_skip_status {
                        self.state.skipped_status = true;
                        break;
                    }
                    if has_deletions && matches!(applied, Ok(true)) {
                        self.state.next_write = None;
                        wanted = self.parent.before_deletions(wanted);
                    }
                    self.update_status(wanted).await?;
                }
                Action::DeleteChildren(plan) => {
                    // There is no fingerprint if a response has shown someone else's change.
                    if matches!(applied, Ok(true)) && self.state.fingerprint.is_some() {
                        let mut written = Vec::new();
                        let deleted = self.delete_children(&plan, &mut written).await;
                        self.after_child_writes(&written);
                        deleted?;
                    }
                }
            }
        }
        applied.map(drop)
    }

    /// Has the parent reconciled again as soon as this turn ends.
    fn reconcile_again(&mut self) {
        self.state.inputs_changed = true;
        self.saw_other_change = true;
    }

    /// Reports the writes, and tells whether there were any.
    fn after_child_writes(&mut self, written: &Written) -> bool {
        self.report_child_writes(written);
        if !written.is_empty() {
            self.reconcile_again();
        }
        !written.is_empty()
    }

    /// Whether a condition is `True` although a child could not be written. Any other status waits
    /// for the retry, since it would take turns with the `Unknown` that names the cause.
    fn must_take_back(&self, error: &ReconcileError, wanted: &OwnedValues) -> bool {
        let may_send = match error {
            ReconcileError::Failed(_, retry_after) => retry_after.is_zero(),
            ReconcileError::Raced(_) => !self.state.needs_live_read,
            _ => false,
        };
        may_send && self.parent.loses_true(wanted)
    }

    /// Writes a status, or keeps it for when `minInterval` ends.
    pub(crate) async fn update_status(
        &mut self,
        wanted: OwnedValues,
    ) -> Result<(), ReconcileError> {
        let fingerprint = self.parent.fingerprint();
        let written = self.write(&wanted).await;
        if matches!(written, Err(ReconcileError::Deferred)) {
            let requeue_at = self.state.requeue_at;
            self.state.deferred_status = Some(DeferredStatus { fingerprint, wanted, requeue_at });
        }
        written
    }
}
