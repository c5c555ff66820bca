//! What a reconcile asks its caller to do.

use std::sync::Arc;
use std::time::Duration;

use crate::children::ChildPlan;
use crate::failure::Warning;
use crate::status::OwnedValues;

// A plugin's `requeue-after-ms` is clamped to these. Its largest values would overflow a timer.
const MIN_REQUEUE: Duration = Duration::from_millis(100);
const MAX_REQUEUE: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// One step of a reconcile's result. It is a plain value: the runtime's executor carries it out.
#[derive(Clone, Debug)]
pub enum Action {
    /// Report a warning about the parent. The warning ends with the first reconcile that omits it.
    Warn(Warning),
    /// Reconcile the parent again after this long, even if nothing changes.
    Requeue(Duration),
    /// Send this JSON Patch, which adds or removes the parent's finalizer, and skip the later actions.
    PatchFinalizers(String),
    /// Create, adopt and update the parent's children.
    ApplyChildren(Arc<ChildPlan>),
    /// Write these values to the owned fields and conditions of the parent.
    UpdateStatus(OwnedValues),
    /// Delete the children that the plan deletes or recreates, if every earlier action has succeeded.
    DeleteChildren(Arc<ChildPlan>),
}

/// When a plugin has asked to be called again, from its `requeue-after-ms`.
pub(crate) fn requeue_after(milliseconds: Option<u64>) -> Option<Duration> {
    let delay = Duration::from_millis(milliseconds?);
    Some(delay.clamp(MIN_REQUEUE, MAX_REQUEUE))
}
