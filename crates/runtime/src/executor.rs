//! Calls the reconciler, and carries out the actions that it returns.

use tokio::time::Instant;
use tributary_reconcile::{Action, ChildPlan, OwnedValues};

use crate::state::DeferredStatus;
use crate::task::{ReconcileError, Task};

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
        // Whether a child has been written.
        let mut children = Ok(false);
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
                    if !self.parent.is_terminating() {
                        self.reconcile_again();
                    }
                    break;
                }
                Action::UpdateChildren(plan) => children = self.write_children(&plan).await,
                Action::UpdateStatus(mut wanted) => {
                    let settled_at =
                        self.state.settling.apply(&self.parent, &mut wanted, self.settle_for);
                    self.state.requeue_by(settled_at);
                    match &children {
                        // This status is about the children as they were. It is skipped only once in a
                        // row, so that a parent whose children never rest still gets one.
                        Ok(true) if may_skip_status => self.state.skipped_status = true,
                        Ok(_) => self.update_status(wanted).await?,
                        // The child's error is the one to report, whatever becomes of this write.
                        Err(error) if self.must_take_back(error, &wanted) => {
                            _ = self.write(&wanted).await;
                        }
                        Err(_) => {}
                    }
                }
            }
        }
        children.map(drop)
    }

    /// Has the parent reconciled again as soon as this turn ends.
    pub(crate) fn reconcile_again(&mut self) {
        self.state.inputs_changed = true;
        self.saw_other_change = true;
    }

    /// Tells whether any child was written.
    async fn write_children(&mut self, plan: &ChildPlan) -> Result<bool, ReconcileError> {
        let (mut written, contested) = (Vec::new(), self.state.restores.warning().cloned());
        let planned_from = self.parent.fingerprint();
        let result = self.update_children(plan, &mut written).await;
        self.report_child_writes(&written);
        let warning = self.state.restores.warning().cloned();
        if let Some(warning) = warning.filter(|warning| contested.as_ref() != Some(warning)) {
            self.publish(&warning.cause, true);
        }
        if !written.is_empty() {
            self.reconcile_again();
        }
        if self.parent.fingerprint() != planned_from {
            return Err(ReconcileError::Outdated);
        }
        result.map(|()| !written.is_empty())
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
