//! Runs the operator's reconciler on one Rollup, with the user's rights in place of its account's.

use std::sync::Arc;

use anyhow::anyhow;
use jiff::Timestamp;
use serde_json::{Value, json};
use tributary_cache::View;
use tributary_client::{InMemory, Key, Resource, Selector};
use tributary_reconcile::{
    Audience, Children, Extent, Failure, Reconcile, RollupEvaluator, RollupReconciler, RollupViews,
    Selection,
};
use tributary_runtime::{DryRun, dry_run, list_dynamic};
use tributary_sandbox::Input;

use super::OfflineCluster;
use super::dynamic_server::DynamicServer;
use crate::block_on::block_on;
use crate::definitions::own_kind;
use crate::rollups::{PLAN, Rollup, Rollups};

/// A Rollup and its children, as they were at one moment.
pub(crate) struct RollupSnapshot<'a> {
    rollup: &'a Rollup,
    object: Value,
    pub(crate) children: Result<Children, Failure>,
    evaluator: RollupEvaluator,
    reconciler: Arc<RollupReconciler>,
    server: InMemory,
}

impl<'a> RollupSnapshot<'a> {
    /// `object` is the Rollup as a cluster holds it.
    pub(crate) fn new(
        rollup: &'a Rollup,
        mut object: Value,
        Rollups { resolve, health_rules, .. }: &Rollups,
        cluster: &OfflineCluster,
    ) -> anyhow::Result<Self> {
        let views = RollupViews::per_namespace(&**resolve, Selector::default());
        let views = views.map_err(|error| anyhow!("{error}"))?;
        let new_evaluator = || {
            RollupEvaluator::new(
                &views,
                rollup.namespace(),
                Audience::UserAsRollup,
                resolve.clone(),
            )
        };
        let evaluator = new_evaluator();
        let names_kinds = !rollup.searches_all_kinds();
        let lists = DynamicServer::new(cluster, extent(rollup), names_kinds);
        let children = loop {
            let children = evaluator.children(&rollup.key, &rollup.rules);
            let listed =
                views.all().map(|view| block_on(list_dynamic(view, &lists, health_rules, None)));
            if !listed.contains(&true) {
                break children;
            }
        };

        // An API server would have dropped the spec's nulls.
        object["spec"] = json!(rollup.spec);
        let (mut server, kind) = (InMemory::default(), own_kind("Rollup"));
        server.install(Resource::namespaced(kind.clone(), "rollups"), None);
        server.insert(&kind, object.clone())?;
        let rollups = block_on(View::snapshot(&server, &PLAN.1, None));
        let reconciler = Arc::new(RollupReconciler::new(PLAN.0.clone(), rollups, new_evaluator()));
        Ok(Self { rollup, object, children, evaluator, reconciler, server })
    }

    /// Reconciles the Rollup and changes nothing.
    pub(crate) fn dry_run(&self, now: Timestamp) -> Result<DryRun, Failure> {
        block_on(dry_run(self.reconciler.clone(), &self.server, &self.rollup.key, &[], now))
    }

    /// Returns the status that the plugin gives for other children, such as just one of them.
    pub(crate) fn status_for(&self, children: &Children, now: Timestamp) -> Option<Value> {
        let rollup = (&self.rollup.key, self.object.to_string());
        self.evaluator.evaluate(rollup, &self.rollup.rules, children, now).ok()?.status
    }

    /// Returns what the plugin is given, with the config as the spec has it.
    pub(crate) fn input(&self, now: Timestamp) -> Option<Input> {
        let (children, is_health) =
            (self.children.as_ref().ok()?, self.rollup.rules.plugin.is_health());
        let parent = self.reconciler.parents().all().pop()?.json()?.to_string();
        let config = self.rollup.spec.plugin.as_ref().map(|plugin| plugin.config.clone());
        Some(Input {
            parent,
            children: vec![children.to_group("children", is_health).ok()?],
            config: Value::Object(config.unwrap_or_default()).to_string(),
            now: now.to_string(),
        })
    }

    /// Returns the reason and the message of a status that says that the Rollup could not be
    /// computed. No plugin's result has a `health` without a `total`.
    pub(crate) fn failure_in(status: &Value) -> Option<(&str, &str)> {
        let ready = &status["conditions"][0];
        let is_failure = status["health"] == "Unknown" && status["total"].is_null();
        ready["reason"].as_str().zip(ready["message"].as_str()).filter(|_| is_failure)
    }
}

fn extent(rollup: &Rollup) -> Extent {
    match &rollup.rules.selection {
        Selection::Labels(selector) => Extent { selector: selector.clone(), ..Extent::default() },
        Selection::HelmRelease(name) => {
            Extent { releases: vec![Key::new(rollup.namespace(), name)], ..Extent::default() }
        }
        Selection::InventoryOf(_) | Selection::Objects(_) => Extent::default(),
    }
}
