//! What a controller needs from whatever computes its parents.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tributary_cache::{Entry, Subscription, View};
use tributary_client::Key;

use crate::action::Action;
use crate::children::ChildStores;
use crate::failure::Failure;
use crate::parent::Parent;
use crate::plan::Plan;
use crate::rules::Claim;
use crate::status::OwnedValues;

/// Why a parent is queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trigger {
    /// The parent or its circumstances may have changed. A look at it will tell.
    Parent,
    /// Something that its result depends on has changed.
    Inputs,
}

/// Queues parents. It must be called with no store locked.
pub type Requeue = Arc<dyn Fn(Vec<Key>, Trigger) + Send + Sync>;

/// Computes the actions for the parents of one controller.
pub trait Reconcile: Send + Sync {
    /// What is cached and owned of the parents.
    fn plan(&self) -> &Arc<Plan>;

    /// The view of the parents.
    fn parents(&self) -> &View;

    /// Calls `requeue` whenever an input other than a parent itself changes, until the result is
    /// dropped.
    fn subscribe(self: Arc<Self>, requeue: Requeue) -> Vec<Subscription>;

    /// Returns the problem with the plan or a store that keeps a parent from being computed, if
    /// there is one. With no parent, it checks every store of the local cluster.
    ///
    /// A list that is still under way is reported only if nothing else is wrong.
    fn source_error(&self, parent: Option<&Entry>) -> Option<Failure>;

    /// Computes the parent from its children as they are now, and returns what should be done. It
    /// sends no request. It blocks, and must not run twice at once for one parent.
    fn reconcile(
        &self,
        parent: &Parent,
        rivals: &[Claim],
        now: Timestamp,
    ) -> Result<Vec<Action>, Failure>;

    /// The values to write to a parent that cannot be computed, or `None` if there are none.
    fn unknown(&self, parent: &Parent, why: &Failure) -> Option<OwnedValues> {
        parent.unknown(why)
    }

    /// Where the responses to the writes to a Controller's children go.
    fn child_stores(&self) -> Option<&ChildStores> {
        None
    }

    /// Whether the cost of the parent's last reconcile was one that grows with its children without bound.
    fn is_costly(&self, _parent: &Key) -> bool {
        true
    }

    /// Drops all that is tracked for a parent that is gone.
    fn forget(&self, parent: &Key);

    /// How long results must have a condition as `True` before it is written as `True`.
    fn settle_for(&self, _parent: &Parent) -> Duration {
        self.plan().rules.settle_for
    }

    /// Reads an entry of the parents' view.
    fn parent(&self, entry: Entry) -> Parent {
        Parent::new(self.plan().clone(), entry)
    }

    /// Returns why this parent must be left to one of the `rivals`, which are older Aggregations.
    fn conflict(&self, parent: &Entry, rivals: &[Claim]) -> Option<Failure> {
        rivals.iter().find_map(|rival| rival.conflict(&self.plan().rules, parent))
    }
}
