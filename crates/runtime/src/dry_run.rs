//! One reconcile of one parent, whose actions are carried out on a copy in memory.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tributary_cache::ThreadPool;
use tributary_client::{InMemory, Key};
use tributary_reconcile::{
    Action, ChildPlan, Claim, Failure, OwnedValues, Reason, Reconcile, Warning, Write,
};

use crate::context::Context;
use crate::leader::LeaderState;
use crate::state::ReconcileState;
use crate::task::{ReconcileError, Task};
use crate::throttle::{RequestLimits, Throttle};

/// What the operator would do for a parent.
#[derive(Debug)]
pub struct DryRun {
    /// What the reconcile returned.
    pub actions: Vec<Action>,
    /// The requests that those come to, in order.
    pub writes: Vec<Write>,
    /// What the operator would warn of.
    pub warnings: Vec<Warning>,
}

impl DryRun {
    /// When the plugin asked to be called again.
    pub fn requeue_after(&self) -> Option<Duration> {
        self.actions.iter().find_map(|action| match action {
            Action::Requeue(delay) => Some(*delay),
            _ => None,
        })
    }

    /// What a Controller would do about each child. It has no plan for a parent that it is done with.
    pub fn children(&self) -> Option<&ChildPlan> {
        self.actions.iter().find_map(|action| match action {
            Action::ApplyChildren(plan) => Some(&**plan),
            _ => None,
        })
    }

    /// The status that the plugin gave, if it gave one.
    pub fn status(&self) -> Option<&OwnedValues> {
        self.actions.iter().find_map(|action| match action {
            Action::UpdateStatus(wanted) => Some(wanted),
            _ => None,
        })
    }
}

/// Reconciles one parent as a controller would, and changes nothing. The reconciler's parents must
/// be a snapshot of `parents`.
///
/// It shows the state that the parent would come to rest in, so `settleFor` holds nothing back.
/// Children and finalizers are only planned, and the status is that from before they are written.
pub async fn dry_run(
    reconciler: Arc<dyn Reconcile>,
    parents: &InMemory,
    key: &Key,
    rivals: &[Claim],
    now: Timestamp,
) -> Result<DryRun, Failure> {
    let context = Context {
        aggregation: None,
        server: Arc::new(parents.copy_of(reconciler.plan().rules().parent_kind(), key)),
        pool: Arc::new(ThreadPool::new(1)),
        clock: Arc::new(move || now),
        events: None,
        flow: Arc::new(Throttle::new(RequestLimits::UNLIMITED).flow(LeaderState::permanent())),
        metrics: Arc::default(),
        shutdown: Default::default(),
    };
    let mut state = ReconcileState::default();
    let task = Task::new(&context, &reconciler, rivals.into(), key, &mut state, &context.shutdown);
    let mut task = task.ok_or_else(|| Failure::new(Reason::InvalidParent, "it is not a parent"))?;
    task.settle_for = Duration::ZERO;

    let actions = task.reconcile().await.map_err(into_failure)?;
    let mut on_parent = actions.clone();
    on_parent.retain(|one| matches!(one, Action::Warn(_) | Action::UpdateStatus(_)));
    let mut executed = task.execute(on_parent.clone()).await;
    // A transform or the schema can make a write look like somebody else's change. The executor then
    // stops before the next endpoint, and a controller would come back for it.
    if executed.is_ok() && task.saw_other_change {
        task.state.next_write = None;
        executed = task.execute(on_parent).await;
    }
    match executed {
        // The write itself has made a transform leave the parent out.
        Err(ReconcileError::Raced(_)) if !task.writes.is_empty() => {}
        executed => executed.map_err(into_failure)?,
    }
    Ok(DryRun { actions, warnings: task.state.warnings().cloned().collect(), writes: task.writes })
}

fn into_failure(error: ReconcileError) -> Failure {
    match error {
        ReconcileError::Failed(failure, _) | ReconcileError::Raced(failure) => failure,
        // Each of these needs an earlier reconcile or a shutdown, and a dry run has neither.
        ReconcileError::Contested(..)
        | ReconcileError::Deferred
        | ReconcileError::Outdated
        | ReconcileError::Stopped => {
            Failure::new(Reason::WriteFailed, "the dry run was interrupted")
        }
    }
}
