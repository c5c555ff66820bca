//! Maps a Rollup to the actions that bring it up to date.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use tributary_api::{GROUP, RollupSpec};
use tributary_cache::{Entry, Subscription, View, WatchSpec};
use tributary_client::{Key, Selector};

use super::evaluator::RollupEvaluator;
use super::result::unknown;
use super::rules::{DEFAULT_SETTLE_FOR, RollupRules};
use crate::action::Action;
use crate::clusters::LOCAL;
use crate::failure::{At, Failure, Reason};
use crate::parent::Parent;
use crate::plan::Plan;
use crate::reconcile::{Reconcile, Requeue};
use crate::rules::{Claim, Rules};
use crate::status::OwnedValues;
use crate::store_errors::check_parents;

/// A plugin is pure, but may have missed its deadline on a busy machine.
const RETRY_AFTER: Duration = Duration::from_secs(30);

/// Reconciles the Rollups of one namespace.
pub struct RollupReconciler {
    plan: Arc<Plan>,
    rollups: View,
    evaluator: Arc<RollupEvaluator>,
}

impl RollupReconciler {
    /// The plan of all Rollups that have the `shard`'s labels, and what to watch for it.
    pub fn plan_for(shard: Selector) -> (Arc<Plan>, WatchSpec) {
        let spec = json!({
            "parent": {
                "apiVersion": format!("{GROUP}/v1alpha1"),
                "kind": "Rollup",
                "fields": ["/spec", "/metadata/labels"],
            },
            "plugin": {"builtin": "health"},
            "status": {
                "fields": ["health", "healthy", "total", "assumed", "unhealthy", "skipped", "values", "conditions"],
            },
            "report": {"metrics": true, "events": true},
        });
        let spec = serde_json::from_value(spec).expect("the spec is well formed");
        let mut rules = Rules::new(&spec).expect("the spec is valid");
        rules.parent.selector = shard;
        let why = Failure::new(Reason::PluginUnavailable, "each Rollup names its own plugin");
        let plan = Plan::parents_only(rules, why).expect("two fields are within every limit");
        let watch_spec = plan.parents.clone();
        (Arc::new(plan), watch_spec)
    }

    /// `rollups` is a view of the [plan](Self::plan_for)'s watch, within the evaluator's namespace.
    pub fn new(plan: Arc<Plan>, rollups: View, evaluator: RollupEvaluator) -> Self {
        Self { plan, rollups, evaluator: Arc::new(evaluator) }
    }

    fn compute(&self, rollup: &Parent, now: Timestamp) -> Result<Vec<Action>, Failure> {
        let key = rollup.entry().key();
        let rules = rules(rollup).inspect_err(|_| self.evaluator.forget(key))?;
        let mut children = self.evaluator.children(key, &rules)?;
        children.keep_unhealthy(rollup, LOCAL);
        let result = self.evaluator.evaluate((key, rollup.to_json()?), &rules, &children, now)?;
        let update = result.status.map(|status| self.update_status(&status)).transpose()?;
        Ok(result.requeue_after.map(Action::Requeue).into_iter().chain(update).collect())
    }

    fn update_status(&self, status: &serde_json::Value) -> Result<Action, Failure> {
        let owned = OwnedValues::from_result(&self.plan.rules.ownership, status);
        owned
            .map(Action::UpdateStatus)
            .map_err(|error| Failure::new(Reason::InvalidResult, error.to_string()))
    }
}

impl Reconcile for RollupReconciler {
    fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    fn parents(&self) -> &View {
        &self.rollups
    }

    fn subscribe(self: Arc<Self>, requeue: Requeue) -> Vec<Subscription> {
        self.evaluator.subscribe(&requeue)
    }

    fn source_error(&self, parent: Option<&Entry>) -> Option<Failure> {
        let kind = self.plan.rules.parent_kind();
        let Failure { reason, .. } = check_parents(&self.rollups, kind, parent.map(Entry::key))?;
        // The server's own words could quote another tenant's Rollup.
        Some(Failure::new(reason, "the operator's list of the Rollups is not current"))
    }

    /// A tenant has no other place to look, so whatever goes wrong is written to the Rollup at once.
    /// Only a list or a review that is under way is waited for, and not after a right was revoked.
    fn reconcile(
        &self,
        rollup: &Parent,
        _: &[Claim],
        now: Timestamp,
    ) -> Result<Vec<Action>, Failure> {
        let was_revoked = self.evaluator.was_revoked(rollup.entry().key());
        let has_status = |action: &Action| matches!(action, Action::UpdateStatus(_));
        match self.compute(rollup, now) {
            Ok(mut actions) if was_revoked && !actions.iter().any(has_status) => {
                let why = Failure::new(Reason::Forbidden, "its account has lost a right");
                actions.push(self.update_status(&unknown(&why))?);
                Ok(actions)
            }
            Err(failure) if was_revoked || failure.reason != Reason::Syncing => {
                let retry = (failure.reason == Reason::PluginFailed)
                    .then_some(Action::Requeue(RETRY_AFTER));
                Ok(retry.into_iter().chain([self.update_status(&unknown(&failure))?]).collect())
            }
            computed => computed,
        }
    }

    fn unknown(&self, _: &Parent, why: &Failure) -> Option<OwnedValues> {
        OwnedValues::from_result(&self.plan.rules.ownership, &unknown(why)).ok()
    }

    fn forget(&self, rollup: &Key) {
        self.evaluator.forget(rollup);
    }

    fn settle_for(&self, rollup: &Parent) -> Duration {
        let given = rollup.spec().ok().and_then(|spec| spec["settleFor"].as_str());
        let given = given.and_then(|text| tributary_api::Duration(text.to_owned()).parse().ok());
        given.unwrap_or(DEFAULT_SETTLE_FOR)
    }
}

fn rules(rollup: &Parent) -> Result<RollupRules, Failure> {
    let rules =
        RollupSpec::deserialize(rollup.spec()?).at("spec").and_then(|spec| RollupRules::new(&spec));
    rules.map_err(|invalid| Failure::new(Reason::InvalidSpec, invalid.to_string()))
}
