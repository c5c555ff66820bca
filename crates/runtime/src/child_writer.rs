//! Carries out the plan for one parent's children, and puts the responses into the cache.

use bytes::Bytes;
use rand::distr::{Alphanumeric, SampleString};
use serde_json::Value;
use tributary_client::{ApiError, ObjectWrite};
use tributary_reconcile::{ChildPlan, Failure, PlannedChild, Reason, Step};

use crate::context::Context;
use crate::metrics::ChildAction;
use crate::task::{ReconcileError, Task};

const GENERATED_LENGTH: usize = 32;
/// What a server says of an apply that does not fit its schema.
const MISFITS_SCHEMA: &str = "failed to create typed patch object";

/// The children that one reconcile has written.
pub(crate) type Written = Vec<(ChildAction, String)>;

impl Task<'_> {
    /// Applies each child that needs it. Tells whether none had to wait.
    pub(crate) async fn apply_children(
        &mut self,
        plan: &ChildPlan,
        written: &mut Written,
    ) -> Result<bool, ReconcileError> {
        if plan.children.iter().any(|child| matches!(child.step, Step::Create | Step::Adopt)) {
            self.confirm_parent().await?;
        }
        let (mut first_error, mut is_complete) = (None, true);
        for child in plan.children.iter().filter(|child| child.step.applies()) {
            if self.is_contested(child) {
                is_complete = false;
            } else if let Err(error) = self.apply_child(plan, child, written).await {
                first_error.get_or_insert(concerning_one_child(error)?);
            }
        }
        first_error.map_or(Ok(is_complete), Err)
    }

    /// Deletes the children that are not wanted, and those that must be recreated.
    pub(crate) async fn delete_children(
        &mut self,
        plan: &ChildPlan,
        written: &mut Written,
    ) -> Result<(), ReconcileError> {
        let mut planned: Vec<_> = plan.children.iter().filter(|one| one.step.deletes()).collect();
        if planned.iter().any(|child| self.is_contested(child)) {
            return Ok(());
        }
        self.confirm_parent().await?;
        // Every replacement is checked before anything is deleted.
        for child in std::mem::take(&mut planned) {
            if child.step == Step::Delete || self.must_recreate(plan, child).await? {
                planned.push(child);
            } else {
                self.apply_child(plan, child, written).await?;
            }
        }
        let mut first_error = None;
        for child in planned {
            if let Err(error) = self.delete_child(plan, child, written).await {
                first_error.get_or_insert(concerning_one_child(error)?);
            }
        }
        first_error.map_or(Ok(()), Err)
    }

    /// Fails if the server's parent is not the one that the plan was made from. The cache may not show
    /// yet that it has been changed or deleted.
    async fn confirm_parent(&mut self) -> Result<(), ReconcileError> {
        let planned_from = self.parent.fingerprint();
        self.state.needs_live_read = true;
        self.read_live_if_needed().await?;
        if self.parent.fingerprint() == planned_from {
            Ok(())
        } else {
            Err(ReconcileError::Outdated)
        }
    }

    /// Whether a child that others keep changing must wait. It then has a warning.
    fn is_contested(&mut self, child: &PlannedChild) -> bool {
        let known = self.state.restores.warning().cloned();
        let Some(until) = self.state.restores.must_wait(child) else { return false };
        let warning = self.state.restores.warning().cloned();
        if let Some(warning) = warning.filter(|warning| known.as_ref() != Some(warning)) {
            self.publish(&warning.cause, true);
        }
        self.state.requeue_by(Some(until));
        true
    }

    async fn apply_child(
        &mut self,
        plan: &ChildPlan,
        child: &PlannedChild,
        written: &mut Written,
    ) -> Result<(), ReconcileError> {
        let action = match child.step {
            Step::Create => ChildAction::Create,
            Step::Adopt => ChildAction::Adopt,
            _ => ChildAction::Update,
        };
        let needs_live = action == ChildAction::Update && child.has_generated_values();
        let live = if needs_live { Some(self.get_child(child).await?) } else { None };
        let generate = || Alphanumeric.sample_string(&mut rand::rng(), GENERATED_LENGTH);
        let request = plan.apply(child, live.as_ref(), generate);
        let response = self.write_child(child, action, request).await?;
        written.push((action, child.to_string()));
        self.state.restores.note_write(child);
        if let Some(stores) = self.reconciler.child_stores()
            && let Ok(Some(entry)) = stores.write_back(child, &response, &*self.context.pool).await
        {
            stores.note_applied(self.key, child, &entry);
        }
        Ok(())
    }

    async fn delete_child(
        &mut self,
        plan: &ChildPlan,
        child: &PlannedChild,
        written: &mut Written,
    ) -> Result<(), ReconcileError> {
        let Some(request) = plan.delete(child) else { return Ok(()) };
        let response = self.write_child(child, ChildAction::Delete, request).await?;
        written.push((ChildAction::Delete, child.to_string()));
        if child.step == Step::Delete {
            self.state.restores.note_write(child);
        }
        let Some(stores) = self.reconciler.child_stores() else { return Ok(()) };
        if parse(&response)["metadata"]["deletionTimestamp"].is_string() {
            // If this fails, the watch brings the same news.
            _ = stores.write_back(child, &response, &*self.context.pool).await;
        } else {
            stores.write_back_deletion(child);
        }
        Ok(())
    }

    /// Asks the server whether more than a child's metadata would change. If so, it fails unless the
    /// new child is valid, so that the old one is never deleted for nothing.
    async fn must_recreate(
        &mut self,
        plan: &ChildPlan,
        child: &PlannedChild,
    ) -> Result<bool, ReconcileError> {
        let live = self.get_child(child).await?;
        let apply = ObjectWrite { dry_run: true, ..plan.apply(child, None, String::new) };
        match self.send(child, apply.clone()).await? {
            Ok(applied) if differ_only_in_metadata(&parse(&applied), &live) => return Ok(false),
            Err(error) if !matches!(error.code(), Some(400 | 422)) => {
                return Err(self.child_error(child, ChildAction::Update, &apply, error).await);
            }
            _ => {}
        }
        let create = plan.trial_create(child);
        match self.send(child, create.clone()).await? {
            Err(error) if !is_due_to_the_old_child(&error) => {
                Err(self.child_error(child, ChildAction::Create, &create, error).await)
            }
            _ => Ok(true),
        }
    }

    async fn write_child(
        &mut self,
        child: &PlannedChild,
        action: ChildAction,
        request: ObjectWrite,
    ) -> Result<Bytes, ReconcileError> {
        let writes = self.context.metrics.child_writes.of(action);
        let error = match self.send(child, request.clone()).await? {
            Ok(response) => {
                writes.written.inc();
                return Ok(response);
            }
            Err(error) => error,
        };
        let was_refused = matches!(error.code(), Some(400..500));
        let error = self.child_error(child, action, &request, error).await;
        writes.count_failure(matches!(error, ReconcileError::Raced(_)), was_refused);
        Err(error)
    }

    /// The outer error says that nothing was sent.
    async fn send(
        &mut self,
        child: &PlannedChild,
        request: ObjectWrite,
    ) -> Result<Result<Bytes, ApiError>, ReconcileError> {
        let Context { server, flow, .. } = self.context;
        let _permit = self.admit(flow.admit_write()).await?;
        // A plan with many children can outlast its parent.
        let cached = self.store.read().get(self.key);
        let cached = cached.filter(|entry| entry.uid() == self.parent.entry().uid());
        let is_deleted = cached.is_none_or(|entry| {
            entry != *self.parent.entry()
                && !self.parent.is_terminating()
                && self.reconciler.parent(entry).is_terminating()
        });
        if is_deleted {
            return Err(ReconcileError::Outdated);
        }
        let response = server.write(&child.resource, &child.key, request).await;
        self.saw_outage |= response.as_ref().is_err_and(ApiError::may_be_outage);
        Ok(response)
    }

    /// Reads a child, and fails unless it is as the plan saw it.
    async fn get_child(&mut self, child: &PlannedChild) -> Result<Value, ReconcileError> {
        let live = parse(&self.refresh(child).await?);
        let planned = child.existing.as_ref().map(|existing| existing.version.to_string());
        if live["metadata"]["resourceVersion"].as_str() == planned.as_deref() {
            return Ok(live);
        }
        let message = format!("{child} keeps changing");
        Err(ReconcileError::Raced(Failure::new(Reason::WriteFailed, message)))
    }

    /// Reads a child from the server into the cache.
    async fn refresh(&mut self, child: &PlannedChild) -> Result<Bytes, ReconcileError> {
        let response = self.get_object(&child.resource, &child.key).await?;
        if let Some(stores) = self.reconciler.child_stores() {
            _ = stores.write_back(child, &response, &*self.context.pool).await;
        }
        Ok(response)
    }

    async fn child_error(
        &mut self,
        child: &PlannedChild,
        action: ChildAction,
        request: &ObjectWrite,
        error: ApiError,
    ) -> ReconcileError {
        let cause = child.redact(error.to_string(), request);
        let message = match (&child.step, cause.split_once(MISFITS_SCHEMA)) {
            (_, Some((_, details))) => {
                let advice =
                    "a field is misspelt or has the wrong type, such as a number for a string";
                format!("cannot {action} {child}, because {advice}:{details}")
            }
            (Step::Restore(path), _) if is_refusal(&error) => {
                let advice = "undo that change, or delete the child to have it created again";
                format!(
                    "cannot restore {path} of {child}, which someone changed; {advice}: {cause}"
                )
            }
            _ => format!("cannot {action} {child}: {cause}"),
        };
        match error.code() {
            Some(409) => {
                // The retry then need not wait for the watch.
                _ = self.refresh(child).await;
                ReconcileError::Raced(Failure::new(Reason::WriteFailed, message))
            }
            // For a create, it means that the namespace does not exist.
            Some(404) if action != ChildAction::Create => {
                ReconcileError::Raced(Failure::new(Reason::WriteFailed, message))
            }
            _ if is_refusal(&error) => Failure::new(Reason::ChildRefused, message).into(),
            _ => ReconcileError::Failed(
                Failure::new(Reason::WriteFailed, message),
                error.retry_after(),
            ),
        }
    }
}

/// Passes on an error after which the other children can still be written, and fails with any other.
fn concerning_one_child(error: ReconcileError) -> Result<ReconcileError, ReconcileError> {
    match &error {
        ReconcileError::Raced(_) => Ok(error),
        ReconcileError::Failed(failure, _) if failure.reason == Reason::ChildRefused => Ok(error),
        _ => Err(error),
    }
}

/// Whether the server objects to the child itself. It answers 500 to one that does not fit its schema.
fn is_refusal(error: &ApiError) -> bool {
    match error.code() {
        Some(500) => error.to_string().contains(MISFITS_SCHEMA),
        code => matches!(code, Some(400 | 403..=405 | 413 | 415 | 422)),
    }
}

/// Whether the dry run of a create failed only because the child that it would replace still exists.
pub fn is_due_to_the_old_child(error: &ApiError) -> bool {
    let message = error.to_string();
    error.code() == Some(409)
        || ["exceeded quota", "already allocated"].iter().any(|cause| message.contains(cause))
}

/// Whether a change is one that `Recreate` makes in place.
pub fn differ_only_in_metadata(before: &Value, after: &Value) -> bool {
    let keys = [before, after].into_iter().filter_map(Value::as_object).flat_map(|one| one.keys());
    keys.filter(|key| *key != "metadata").all(|key| before.get(key) == after.get(key))
}

fn parse(response: &[u8]) -> Value {
    serde_json::from_slice(response).unwrap_or_default()
}
