//! Puts a Controller's plan for a parent's children into words.

use tributary_client::Kind;
use tributary_reconcile::{Action, ChildPlan, PlannedChild, Step};
use tributary_runtime::DryRun;

/// The action of a child that is as the plugin wants it.
pub(crate) const UNCHANGED: &str = "unchanged";

/// What would happen to one child, or to a kind that is held whole.
pub(crate) struct Row<'a> {
    pub(crate) kind: &'a Kind,
    /// `None` for a whole kind.
    pub(crate) child: Option<&'a PlannedChild>,
    pub(crate) action: &'static str,
    /// Why it gets that action, unless that is plain.
    pub(crate) cause: Option<String>,
    /// The plugin's reason for wanting it.
    pub(crate) reason: Option<&'a str>,
}

impl<'a> Row<'a> {
    fn new(child: &'a PlannedChild) -> Self {
        let (action, cause) = match &child.step {
            Step::Create => ("create", None),
            Step::Adopt => ("adopt", None),
            Step::Update => ("update", None),
            Step::Restore(path) => ("restore", Some(format!("someone has changed {path}"))),
            Step::Recreate => ("recreate", None),
            Step::Delete => ("delete", Some("it is no longer wanted".to_owned())),
            Step::UpToDate => (UNCHANGED, None),
            Step::Terminating => ("terminating", None),
            Step::Held(reason) => ("held", Some(reason.clone())),
            Step::Kept(cause) => ("kept", Some(cause.clone())),
            Step::Conflict(cause) => ("conflict", Some(cause.clone())),
        };
        let reason = child.wanted.as_ref().and_then(|wanted| wanted.reason.as_deref());
        Self { kind: &child.resource.kind, child: Some(child), action, cause, reason }
    }

    /// Such as `ConfigMap shop/web`, or `ConfigMap *`.
    pub(crate) fn title(&self) -> String {
        self.child.map_or_else(|| format!("{} *", self.kind.kind), ToString::to_string)
    }
}

/// Returns a row for each child of a plan, and then for each held kind.
pub(crate) fn rows(plan: &ChildPlan) -> impl Iterator<Item = Row<'_>> {
    let held_kinds = plan.held_kinds.iter().map(|(kind, reason)| Row {
        kind,
        child: None,
        action: "held",
        cause: Some(reason.clone()),
        reason: None,
    });
    plan.children.iter().map(Row::new).chain(held_kinds)
}

/// Whether the teardown of a deleted parent has ended. A finalizer that is added comes with a plan.
pub(crate) fn is_finalized(run: &DryRun) -> bool {
    let patches_finalizers = |action| matches!(action, &Action::PatchFinalizers(_));
    run.children().is_none() && run.actions.iter().any(patches_finalizers)
}
