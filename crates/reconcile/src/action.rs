//! What a reconcile asks its caller to do.

use std::time::Duration;

use tributary_sandbox::Output;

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
    /// Write these values to the owned fields and conditions of the parent.
    UpdateStatus(OwnedValues),
}

/// When a plugin has asked to be called again.
pub(crate) fn requeue_after(output: &Output) -> Option<Duration> {
    let delay = Duration::from_millis(output.requeue_after_ms?);
    Some(delay.clamp(MIN_REQUEUE, MAX_REQUEUE))
}
