//! Decides which plan one Aggregation runs.
//!
//! A new spec or component becomes a candidate. It is checked and its stores are filled while the
//! old plan keeps running, so a candidate that is broken replaces nothing.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tributary_reconcile::{Failure, HealthRules, Reason, Reconcile, Rules};
use tributary_runtime::Context;

use super::context::{AggregationContext, Served};
use super::finalizer::Finalizer;
use super::manager::Manager;
use super::open_plan::OpenPlan;
use super::planner::{self, PluginState, health_rule_states, plugin_states};
use super::status::Observed;
use super::status_updater::StatusUpdater;
use crate::metrics::PluginMetrics;
use crate::plugin::PublishedPlugin;
use crate::published::Snapshot;
use crate::resources::{Object, ObjectWatch};
use crate::retry::RetryTimer;
use crate::served::ServedName;

const MAX_RECHECK_DELAY: Duration = Duration::from_secs(300);
/// A plan that outgrew the operator's memory fills it again on each attempt, so attempts are rare.
/// Each delay is shortened by up to half, so that two plans do not keep competing.
const MEMORY_RETRY_DELAY: Duration = Duration::from_secs(300);
/// How long one Aggregation's lists can keep the replica from being ready.
const MAX_WAIT_FOR_LISTS: Duration = Duration::from_secs(300);

pub(super) struct AggregationController {
    context: Arc<AggregationContext>,
    name: ServedName,
    watch: ObjectWatch,
    runtime: Context,
    manager: Manager,
    /// Holding these keeps the calls of a failed `check` in the metrics, although no plan has them.
    plugin_metrics: Vec<Arc<PluginMetrics>>,
    /// Notified when the status may have changed.
    progress: Arc<Notify>,
    /// What `state` was derived from.
    planned_for: Option<PlanInputs>,
    state: SpecState,
    /// A plugin's `check` can miss its deadline on a busy machine, so a failed one is retried.
    recheck: RetryTimer,
}

#[derive(PartialEq)]
struct PlanInputs {
    generation: i64,
    plugins: Vec<PluginState>,
    health_rules: Option<Vec<Option<blake3::Hash>>>,
}

/// How far the newest spec has come.
enum SpecState {
    Suspended,
    /// A Plugin, a MemberCluster or the HealthRules have not finished their first attempt to load.
    Pending,
    Stalled(Failure),
    /// It has been planned, and waits for its stores.
    Candidate(OpenPlan),
    Applied,
}

impl AggregationController {
    pub(super) fn new(
        context: Arc<AggregationContext>,
        name: ServedName,
        watch: ObjectWatch,
        shutdown: CancellationToken,
    ) -> Self {
        let runtime = context.runtime_context(&name, shutdown);
        let uid = watch.uid().to_owned();
        let progress = Arc::new(Notify::new());
        Self {
            manager: Manager::new(
                context.clone(),
                runtime.clone(),
                name.clone(),
                uid,
                progress.clone(),
            ),
            context,
            name,
            watch,
            runtime,
            plugin_metrics: Vec::new(),
            progress,
            planned_for: None,
            state: SpecState::Pending,
            recheck: RetryTimer::default(),
        }
    }

    pub(super) async fn run(mut self) {
        let context = self.context.clone();
        let Served { resources, synced } = context.served(self.name.kind);
        if self.runtime.shutdown.run_until_cancelled(context.listed()).await.is_none() {
            return;
        }
        let mut plugins = self.context.plugins.subscribe();
        let mut members = self.context.members.subscribe();
        let mut claims = self.context.claims.subscribe();
        let mut health_rules = self.context.health_rules.clone();
        let mut updater = StatusUpdater::new(self.name.clone());
        let mut finalizer =
            Finalizer::new(context.clone(), self.runtime.clone(), self.name.clone());
        let mut has_synced = false;
        let mut wait_for_lists = std::pin::pin!(sleep(MAX_WAIT_FOR_LISTS));
        while let Some(object) = resources.get(&self.watch) {
            let is_in_shard = self.context.shard.matches(&object.labels);
            let must_stop = finalizer.observe(&object) || !is_in_shard;
            if must_stop {
                self.reset().await;
                self.manager.set_term(self.watch.term()).await;
            }
            // The finalizer is added before the first write, and a cleanup starts after the last.
            let term = self.watch.term().filter(|_| is_in_shard);
            finalizer.sync(&object, self.manager.applied_plan(), term).await;
            if !must_stop {
                self.reconcile(&object, &finalizer).await;
                finalizer.sync_parents(&object, self.manager.applied_plan(), term);
            }
            let observed = finalizer.report(self.observe(&finalizer));
            let is_starting = || {
                observed.lacks_what_the_leader_has(&object)
                    || (observed.is_syncing() && !wait_for_lists.is_elapsed())
            };
            if !has_synced && (!is_in_shard || !is_starting()) {
                synced.publish(&object, ());
                has_synced = true;
            }
            let is_served = is_in_shard && self.manager.is_leader();
            *self.runtime.metrics.summary.lock() = is_served.then(|| observed.summary());
            if is_served {
                let update = updater.update(resources, &object, observed);
                self.runtime.shutdown.run_until_cancelled(update).await;
            } else {
                updater = StatusUpdater::new(self.name.clone());
            }

            tokio::select! {
                alive = self.watch.changed() => if !alive { break },
                _ = plugins.changed() => {}
                _ = members.changed() => {}
                _ = claims.changed() => {}
                Ok(()) = health_rules.changed() => {}
                () = finalizer.changed() => {}
                () = updater.due(&self.progress, resources) => {}
                () = &mut wait_for_lists, if !has_synced && !wait_for_lists.is_elapsed() => {}
                () = self.recheck.elapsed() => self.planned_for = None,
            }
        }
        self.manager.shutdown().await;
    }

    async fn reconcile(&mut self, object: &Object, finalizer: &Finalizer) {
        self.stop_what_is_too_large().await;
        let term = self.watch.term();
        // A standby applies a plan without waiting for the finalizer, which only a leader can add.
        if term.is_some()
            && !finalizer.is_set()
            && self.manager.applied_plan().is_some_and(OpenPlan::finalizes)
        {
            self.reset().await;
        }
        self.manager.set_term(term).await;
        self.replan(object).await;
        if let SpecState::Candidate(plan) = &mut self.state
            && plan.is_outdated(&self.context)
        {
            *plan = plan.reopen(&self.context);
        }
        self.manager.sync_members().await;
        match (self.waiting_for(finalizer), finalizer.lasting_failure()) {
            (None, _) => self.apply_candidate().await,
            (Some(plan), Some(failure)) => {
                let (rules, generation) = (plan.reconciler.rules().clone(), plan.generation);
                self.manager.block(rules, failure, generation).await;
            }
            (Some(_), None) => {}
        }
        self.manager.refresh();
    }

    /// Returns the candidate, if it would give its parents a finalizer before the Controller has one.
    fn waiting_for(&self, finalizer: &Finalizer) -> Option<&OpenPlan> {
        let SpecState::Candidate(plan) = &self.state else { return None };
        (plan.finalizes() && self.manager.is_leader() && !finalizer.is_set()).then_some(plan)
    }

    /// A candidate that outgrows the operator's memory replaces nothing, like any that is broken.
    async fn stop_what_is_too_large(&mut self) {
        if let Some(failure) = self.manager.stop_if_too_large().await {
            match &mut self.state {
                SpecState::Applied => self.stall_for_memory(failure),
                SpecState::Stalled(Failure { reason, message }) if *reason != failure.reason => {
                    *message =
                        format!("{message}; the last working spec has stopped too: {failure}");
                }
                _ => {}
            }
        }
        if let SpecState::Candidate(plan) = &self.state
            && let Some(failure) = plan.memory_failure()
        {
            let (rules, generation) = (plan.reconciler.rules().clone(), plan.generation);
            self.stall_for_memory(failure.clone());
            self.manager.block(rules.without_fields(), &failure, generation).await;
        }
    }

    fn stall_for_memory(&mut self, failure: Failure) {
        self.state = SpecState::Stalled(failure);
        self.recheck.schedule_after(MEMORY_RETRY_DELAY.mul_f64(1.0 - fastrand::f64() / 2.0));
    }

    /// Drops all work on an Aggregation that belongs to another shard, or is being deleted.
    async fn reset(&mut self) {
        self.manager.stop().await;
        self.planned_for = None;
        self.state = SpecState::Pending;
        self.recheck.reset();
        self.plugin_metrics.clear();
    }

    /// Plans again if the spec, one of its plugins or a HealthRule for its sources has changed.
    async fn replan(&mut self, object: &Object) {
        let Some(plugins) = self.context.plugins.snapshot() else { return };
        let plugin_was_deleted = self.manager.applied().is_some_and(|active| {
            plugin_states(active.plan.reconciler.rules(), &plugins).contains(&PluginState::Missing)
        });
        if plugin_was_deleted {
            self.manager.stop().await;
            self.planned_for = None;
        }

        let (kind, generation) = (self.name.kind, object.generation());
        let rules = object.rules(kind);
        let states = rules.as_ref().map(|rules| plugin_states(rules, &plugins)).unwrap_or_default();
        let health_rules = self.context.health_rules.borrow().clone();
        let rule_states =
            rules.as_ref().ok().and_then(|rules| health_rule_states(rules, health_rules.as_ref()));
        let is_loading = states.contains(&PluginState::Loading)
            || rule_states.is_none()
            || (rules.as_ref().is_ok_and(Rules::reads_members) && !self.have_members_loaded());
        let inputs = Some(PlanInputs { generation, plugins: states, health_rules: rule_states });
        if self.planned_for == inputs && !matches!(self.state, SpecState::Pending) {
            return;
        }
        self.planned_for = inputs;
        self.recheck.cancel();
        self.state = match rules {
            _ if object.is_suspended(kind) => {
                self.manager.stop().await;
                SpecState::Suspended
            }
            Err(error) => {
                let failure = Failure::new(Reason::InvalidSpec, error.to_string());
                if let Some(rules) = object.conditions_only(kind) {
                    self.manager.block(rules, &failure, generation).await;
                }
                SpecState::Stalled(failure)
            }
            Ok(_) if is_loading => SpecState::Pending,
            Ok(rules) => match self
                .plan(rules.clone(), plugins, health_rules.unwrap_or_default(), generation)
                .await
            {
                Ok(plan) => SpecState::Candidate(plan),
                Err(failure) => {
                    self.manager.block(rules, &failure, generation).await;
                    SpecState::Stalled(failure)
                }
            },
        };
        if let SpecState::Stalled(failure) = &self.state {
            let (aggregation, controller) = self.name.log_fields();
            tracing::warn!(aggregation, controller, "cannot be applied: {failure}");
            if failure.reason == Reason::PluginFailed {
                self.recheck.schedule(MAX_RECHECK_DELAY);
            }
        } else {
            self.recheck.reset();
        }
    }

    async fn plan(
        &mut self,
        rules: Rules,
        plugins: Snapshot<PublishedPlugin>,
        health_rules: HealthRules,
        generation: i64,
    ) -> Result<OpenPlan, Failure> {
        let context = &self.context;
        // Informers wait for the stores that are expected, so that they can share one list.
        let _expected = context.cluster.expect(rules.source_kinds().chain([rules.parent_kind()]));
        self.plugin_metrics = rules.plugins().map(|name| context.metrics.plugin(name)).collect();
        let plan =
            planner::plan(rules, plugins, health_rules, context, &*self.runtime.pool).await?;
        let (aggregation, controller) = self.name.log_fields();
        for warning in plan.warnings() {
            tracing::warn!(aggregation, controller, "{warning}");
        }
        Ok(OpenPlan::new(&self.name, plan.into(), generation, context, self.progress.clone()))
    }

    fn have_members_loaded(&self) -> bool {
        self.context.members.snapshot().is_some_and(|members| members.values().all(Option::is_some))
    }

    /// Applies the candidate, unless the plan in effect can compute its parents and it cannot yet.
    async fn apply_candidate(&mut self) {
        let may_apply = |plan: &OpenPlan| plan.can_compute() || !self.manager.can_compute();
        if matches!(&self.state, SpecState::Candidate(plan) if may_apply(plan))
            && let SpecState::Candidate(plan) =
                std::mem::replace(&mut self.state, SpecState::Applied)
        {
            let (aggregation, controller) = self.name.log_fields();
            tracing::info!(aggregation, controller, generation = plan.generation, "applied");
            self.manager.apply(plan).await;
        }
    }

    fn observe(&self, finalizer: &Finalizer) -> Observed<'_> {
        let applied = self.manager.applied();
        let running = applied.map(|active| &*active.plan.reconciler);
        let syncing = |message| Failure::new(Reason::Syncing, message);
        let (reconciler, failure) = match &self.state {
            SpecState::Suspended => (None, None),
            SpecState::Pending => {
                (running, Some(syncing("a Plugin, MemberCluster or HealthRule is being loaded")))
            }
            SpecState::Stalled(failure) => (running, Some(failure.clone())),
            SpecState::Candidate(OpenPlan { reconciler, .. }) => {
                let starting = || syncing("the new generation is starting");
                (Some(&**reconciler), Some(reconciler.source_error(None).unwrap_or_else(starting)))
            }
            SpecState::Applied => {
                (running, running.and_then(|reconciler| reconciler.source_error(None)))
            }
        };
        let (applied_generation, report) = applied
            .and_then(|active| Some((active.plan.generation, active.controller.as_ref()?.report())))
            .unzip();
        Observed {
            is_suspended: matches!(self.state, SpecState::Suspended),
            failure,
            waits_for_finalizer: self.waiting_for(finalizer).is_some(),
            reconciler,
            answers: applied.map(|active| &*active.plan.answers),
            applied_generation,
            report,
        }
    }
}
