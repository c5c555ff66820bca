//! The work on one parent, from the moment that it leaves the queue.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tributary_cache::{ListEpoch, ViewStore};
use tributary_client::{Key, Resource};
use tributary_reconcile::{Claim, Failure, Parent, Reconcile, SETTLING, Write};

use crate::child_writer::Written;
use crate::context::Context;
use crate::events::{ParentEvent, is_bad_news};
use crate::metrics::ChildAction;
use crate::state::ReconcileState;

/// One parent's turn. Four modules add its methods, each on top of the next: `worker` decides
/// whether to reconcile and handles errors, `executor` reconciles and carries out the actions, and
/// `child_writer` and `status_writer` send the requests.
pub(crate) struct Task<'a> {
    pub(crate) context: &'a Context,
    pub(crate) reconciler: &'a Arc<dyn Reconcile>,
    pub(crate) rivals: Arc<[Claim]>,
    pub(crate) state: &'a mut ReconcileState,
    pub(crate) stop: &'a CancellationToken,
    pub(crate) settle_for: Duration,

    pub(crate) key: &'a Key,
    pub(crate) store: Arc<ViewStore>,
    pub(crate) resource: Arc<Resource>,
    /// It is read together with the parent, before any request of this task.
    pub(crate) epoch: ListEpoch,
    /// The newest state of the parent that this task knows.
    pub(crate) parent: Arc<Parent>,

    /// The writes that the server has stored.
    pub(crate) writes: Vec<Write>,
    /// Whether a response showed a change by someone else, so that the parent must be queued again.
    pub(crate) saw_other_change: bool,
    /// Whether a request failed in a way that suggests that the server is down.
    pub(crate) saw_outage: bool,
}

/// Why a reconcile, or one of its actions, did not go through.
pub(crate) enum ReconcileError {
    /// It is reported, and retried no sooner than this.
    Failed(Failure, Duration),
    /// The parent is not what the cache showed: it was changed, deleted, recreated or deselected.
    /// That is routine, and the watch or a live read will clear it up.
    Raced(Failure),
    /// Another controller keeps overwriting the value at this pointer. We wait for this long.
    Contested(String, Duration),
    /// The parent has changed since its children were planned, so the plan was given up.
    Outdated,
    /// The write must wait for `minInterval`.
    Deferred,
    /// The controller is stopping, or is about to be stopped because the lease is lost.
    Stopped,
}

impl From<Failure> for ReconcileError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure, Duration::ZERO)
    }
}

impl<'a> Task<'a> {
    /// `None` if there is no such parent.
    pub(crate) fn new(
        context: &'a Context,
        reconciler: &'a Arc<dyn Reconcile>,
        rivals: Arc<[Claim]>,
        key: &'a Key,
        state: &'a mut ReconcileState,
        stop: &'a CancellationToken,
    ) -> Option<Self> {
        let store = reconciler.parents().stores(key.namespace()).into_iter().next()?;
        let reader = store.read();
        let entry = reader.get(key).filter(|entry| !entry.is_omitted())?;
        let (resource, epoch) = (reader.resource()?.clone(), reader.epoch());
        drop(reader);
        state.belong_to(entry.uid());
        let parent = Arc::new(reconciler.parent(entry));
        Some(Self {
            settle_for: reconciler.settle_for(&parent),
            parent,
            writes: Vec::new(),
            saw_other_change: false,
            saw_outage: false,
            context,
            reconciler,
            rivals,
            state,
            stop,
            key,
            store,
            resource,
            epoch,
        })
    }

    /// Asks for an Event on the parent, and logs the failure if it is new.
    pub(crate) fn publish(&mut self, failure: &Failure, is_new: bool) {
        let Some(events) = &self.context.events else { return };
        if is_new {
            let (aggregation, controller) = self.log_fields();
            let reason = failure.reason;
            tracing::warn!(aggregation, controller, parent = %self.key, "{reason}: {failure}");
        }
        let event = self.event(true, failure.reason.to_string(), failure.message.clone());
        self.state.send_event(failure.reason, || events.send(event));
    }

    /// Asks for an Event for each owned condition whose status or reason a write has changed.
    pub(crate) fn report_transitions(&self, before: &Parent) {
        let is_reported = self.reconciler.plan().rules().report.events;
        let Some(events) = self.context.events.as_ref().filter(|_| is_reported) else { return };
        for condition in self.parent.conditions().filter(|one| one["reason"] != SETTLING) {
            let is_same = |old: &Value| {
                ["type", "status", "reason"].iter().all(|key| old[key] == condition[key])
            };
            if before.conditions().any(is_same) {
                continue;
            }
            let text = |key| condition[key].as_str().filter(|text: &&str| !text.is_empty());
            let [type_, status] = ["type", "status"].map(|key| text(key).unwrap_or_default());
            let cause = text("message").map(|message| format!(": {message}")).unwrap_or_default();
            let reason = text("reason").unwrap_or("ConditionChanged").to_owned();
            let is_warning = is_bad_news(type_, status, &reason);
            events.send(self.event(is_warning, reason, format!("{type_} is {status}{cause}")));
        }
    }

    /// Logs the writes to children, and asks for one Event for each kind of action.
    pub(crate) fn report_child_writes(&self, written: &Written) {
        let Context { aggregation: controller, events: Some(events), .. } = self.context else {
            return;
        };
        for action in ChildAction::ALL {
            let children = written.iter().filter(|(done, _)| *done == action);
            let children: Vec<_> = children.map(|(_, child)| child.as_str()).collect();
            if !children.is_empty() {
                let message = format!("{} {}", action.reason().to_lowercase(), children.join(", "));
                tracing::info!(controller, parent = %self.key, "{message}");
                let event = self.event(false, action.reason().to_owned(), message);
                events.send(ParentEvent { action: Some(action), ..event });
            }
        }
    }

    /// The name as that of an Aggregation, or as that of a Controller.
    pub(crate) fn log_fields(&self) -> (Option<&'a str>, Option<&'a str>) {
        let kind = self.reconciler.plan().rules().resource_kind();
        kind.log_fields(self.context.aggregation.as_deref())
    }

    /// Whether the parent is a Controller's.
    pub(crate) fn has_children(&self) -> bool {
        self.reconciler.plan().rules().controller.is_some()
    }

    fn event(&self, is_warning: bool, reason: String, message: String) -> ParentEvent {
        ParentEvent {
            aggregation: self.context.aggregation.clone(),
            resource_kind: self.reconciler.plan().rules().resource_kind(),
            kind: self.resource.kind.clone(),
            key: self.key.clone(),
            uid: self.parent.entry().uid().to_owned(),
            action: None,
            is_warning,
            reason,
            message,
        }
    }
}
