//! Maps a Controller's parent to its actions.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use tributary_sandbox::{Freshness, Group, Input, ReconcileInput, ReconcileOutput};

use super::deletions::warning;
use super::plan::{ChildPlan, Step};
use super::planner::Planner;
use super::status::Status;
use super::stores::{Cached, ChildId};
use super::wanted::Validator;
use crate::action::{Action, requeue_after};
use crate::aggregate::text_bytes;
use crate::check::no_imports;
use crate::clusters::LOCAL;
use crate::dynamic::{Placeholder, PlaceholderState};
use crate::failure::{Failure, Reason};
use crate::gather::doubt;
use crate::parent::Parent;
use crate::plugin::ConfiguredPlugin;
use crate::reconcile::Reconcile;
use crate::reconciler::Reconciler;
use crate::rules::{ChildRules, ControllerRules};
use crate::status::ResultError;

/// One call of the plugin.
struct Call {
    output: ReconcileOutput,
    /// The children that it was shown.
    owned: BTreeMap<ChildId, Cached>,
    /// Why it may not have seen everything.
    doubt: Option<String>,
}

impl Reconciler {
    pub(crate) fn reconcile_children(
        &self,
        rules: &ControllerRules,
        plugin: &ConfiguredPlugin,
        parent: &Parent,
        now: Timestamp,
    ) -> Result<Vec<Action>, Failure> {
        let finalizer = parent.own_finalizer();
        if parent.is_terminating() && (finalizer.is_none() || parent.waits_for_garbage_collector())
        {
            return Ok(terminating(parent).into_iter().collect());
        }
        let Call { output, owned, doubt } = self.call_plugin(plugin, parent, now)?;
        let is_finalized = parent.is_terminating() && output.finalized && doubt.is_none();
        if let Some(name) = finalizer.filter(|_| is_finalized) {
            return Ok(vec![Action::PatchFinalizers(parent.finalizer_patch(name, false))]);
        }

        let validator =
            Validator { rules: self.rules(), stores: &self.children, parent: parent.entry() };
        let demands = validator.validate(&output).map_err(|error| plugin.invalid_result(error))?;
        let mut plan = Planner { reconciler: self, rules, parent }.plan(demands, owned)?;
        let conflict = plan.children.iter().find_map(|child| match &child.step {
            Step::Conflict(cause) => Some(format!("{child} cannot be written: {cause}")),
            _ => None,
        });
        let conflict = conflict.map(|message| warning(Reason::ChildConflict, message));
        let kept = plan.limit_deletions(rules, parent, doubt.as_deref());
        let doubt = doubt.map(|cause| self.incomplete(parent, &cause));
        let status = self.child_status(plugin, parent, output.status, (&plan, doubt), now)?;

        let lacking = rules.finalizer.as_deref().filter(|_| finalizer.is_none());
        let add_finalizer = lacking.map(|name| parent.finalizer_patch(name, true));
        let mut actions: Vec<_> = conflict.into_iter().chain(kept).map(Action::Warn).collect();
        actions.extend(requeue_after(output.requeue_after_ms).map(Action::Requeue));
        actions.extend(add_finalizer.map(Action::PatchFinalizers));
        let (deletes, plan) = (plan.children.iter().any(|one| one.step.deletes()), Arc::new(plan));
        actions.push(Action::ApplyChildren(plan.clone()));
        // The status may be the only record of a child that is about to be deleted.
        actions.extend(status);
        actions.extend(deletes.then_some(Action::DeleteChildren(plan)));
        Ok(actions)
    }

    fn call_plugin(
        &self,
        plugin: &ConfiguredPlugin,
        parent: &Parent,
        now: Timestamp,
    ) -> Result<Call, Failure> {
        self.call(parent, |imports| {
            let key = Some(parent.entry().key());
            let (owned, found) = (self.children.owned_by(parent.entry())?, self.gather(parent)?);
            let mut skipped = found.dynamic.iter().flat_map(|group| &group.children.skipped);
            let failing = skipped.find(|kind| kind.reason.ends_with("Failed"));
            let failing = failing.map(|kind| format!("{} cannot be read", kind.name));
            let kinds = self.rules().children().iter().enumerate();
            let children: Vec<_> = kinds.map(|(index, kind)| group(index, kind, &owned)).collect();

            let bytes = children.iter().map(|group| group.objects.len()).sum::<usize>();
            let reservation = plugin.plugin.reserve_input(bytes + text_bytes(&found));
            let _reservation =
                plugin.log_call(key, reservation).map_err(|error| plugin.failure(error))?;
            let finalizing = parent.is_terminating();
            let Input { parent, children: sources, config, now: time } =
                self.input_from(parent.to_json()?, found, now)?;
            let input = ReconcileInput { parent, children, sources, config, now: time, finalizing };
            let output =
                plugin.log_call(key, plugin.plugin.reconcile(&input, now, imports.clone()));

            let doubt = input.sources.iter().find_map(doubt).or(failing);
            let doubt = doubt.or(imports.doubt.lock().take());
            let output = output.map_err(|error| plugin.failure(error));
            Ok(output.map(|output| Call { output, owned, doubt }))
        })
    }

    /// Makes the health Unknown, because the plugin might want more children if it saw everything.
    fn incomplete(&self, parent: &Parent, cause: &str) -> Placeholder {
        Placeholder {
            kind: self.rules().parent_kind().clone(),
            key: parent.entry().key().clone(),
            state: PlaceholderState::Unknown,
            message: format!("it may need more children, but {cause}"),
        }
    }

    fn child_status(
        &self,
        plugin: &ConfiguredPlugin,
        parent: &Parent,
        given: Option<String>,
        (plan, doubt): (&ChildPlan, Option<Placeholder>),
        now: Timestamp,
    ) -> Result<Vec<Action>, Failure> {
        let result = given.as_deref().map(serde_json::from_str).transpose();
        let result = result.map_err(|error| plugin.invalid_result(ResultError::NotJson(error)))?;
        let mut status = Status { ownership: &self.rules().ownership, result, trouble: None };
        if let Some(health) = self.plan().health.as_ref().filter(|_| status.needs_health()) {
            let key = plan.hash_if_all_healthy().filter(|_| doubt.is_none());
            let text = self.healthy_statuses.get_or_compute(key, || {
                let (config, children) =
                    (health.config.clone(), vec![plan.group_for_health(doubt)]);
                let input =
                    Input { parent: "{}".to_owned(), children, config, now: now.to_string() };
                let call = health.plugin.aggregate(&input, now, no_imports());
                let output = health.log_call(Some(parent.entry().key()), call);
                output.map(|output| output.status.unwrap_or_default())
            });
            let text = text.map_err(|error| health.failure(error))?;
            status.add_health(&text.parse().map_err(|error| health.invalid_result(error))?);
        }
        if let Some(hint) = parent.finalizer_hint() {
            status.set_finalizing(&hint);
        }
        let Some(result) = status.result else { return Ok(Vec::new()) };
        self.status_actions(&Value::Object(result)).map_err(|error| plugin.invalid_result(error))
    }
}

/// The children of a deleted parent are the garbage collector's, so no condition can stay `True`.
fn terminating(parent: &Parent) -> Option<Action> {
    let cause = Failure::new(Reason::Terminating, "the parent is being deleted");
    let wanted = parent.unknown(&parent.with_finalizer_hint(cause))?;
    parent.loses_true(&wanted).then_some(Action::UpdateStatus(wanted))
}

fn group(index: usize, rules: &ChildRules, owned: &BTreeMap<ChildId, Cached>) -> Group {
    let of_kind = owned.iter().filter(|((at, _), _)| *at == index);
    let shown = of_kind.filter_map(|(_, cached)| Some(cached.record()?.shown.as_ref()?.get()));
    let labels = [("apiVersion", &rules.kind.api_version), ("kind", &rules.kind.kind)];
    Group {
        source: rules.name.clone(),
        cluster: LOCAL.to_owned(),
        cluster_labels: labels.map(|(key, value)| (key.to_owned(), value.clone())).into(),
        freshness: Freshness::Current,
        objects: format!("[{}]", shown.collect::<Vec<_>>().join(",")),
        missing: Vec::new(),
    }
}
