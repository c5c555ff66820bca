//! Starts and stops the runtime's controller for one Aggregation.
//!
//! The old controller finishes its reconciles before the new one starts, so no status mixes the
//! results of two plans. A standby keeps the stores open but starts no controller, so that it can
//! take over at once.

use std::sync::Arc;

use tokio::sync::Notify;
use tributary_reconcile::{Failure, Plan, Reconcile, Rules};
use tributary_runtime::{Context, Controller, ReconcileStates, Term};

use super::context::AggregationContext;
use super::open_plan::OpenPlan;
use crate::served::ServedName;

pub(super) struct Manager {
    context: Arc<AggregationContext>,
    runtime: Context,
    name: ServedName,
    uid: String,
    progress: Arc<Notify>,
    /// The term in which the controller was started, or `None` on a standby.
    term: Option<Term>,
    active: Option<Active>,
}

/// The plan that is in effect.
pub(super) struct Active {
    pub(super) plan: OpenPlan,
    /// A standby has none.
    pub(super) controller: Option<Controller>,
    /// Why the spec cannot be applied, if this plan only turns the parents' conditions `Unknown`.
    blocked_by: Option<Failure>,
}

impl Manager {
    pub(super) fn new(
        context: Arc<AggregationContext>,
        runtime: Context,
        name: ServedName,
        uid: String,
        progress: Arc<Notify>,
    ) -> Self {
        Self { context, runtime, name, uid, progress, term: None, active: None }
    }

    pub(super) fn is_leader(&self) -> bool {
        self.term.is_some()
    }

    /// Returns the plan in effect, unless it is a blocked one.
    pub(super) fn applied(&self) -> Option<&Active> {
        self.active.as_ref().filter(|active| active.blocked_by.is_none())
    }

    pub(super) fn applied_plan(&self) -> Option<&OpenPlan> {
        self.applied().map(|active| &active.plan)
    }

    pub(super) fn can_compute(&self) -> bool {
        self.active.as_ref().is_some_and(|active| active.plan.can_compute())
    }

    /// Starts or stops the controller when leadership changes. The stores stay open, but the
    /// parents' reconcile states are dropped, because another replica may have written since.
    pub(super) async fn set_term(&mut self, term: Option<Term>) {
        if self.term == term {
            return;
        }
        self.term = term;
        if let Some(Active { plan, controller, blocked_by }) = self.active.take() {
            stop(controller).await;
            let plan = plan.reopen(&self.context);
            self.start(plan, blocked_by).await;
        }
    }

    /// Restarts the plan in effect if the members that it reads have changed.
    pub(super) async fn sync_members(&mut self) {
        if let Some(Active { plan, .. }) = &self.active
            && plan.is_outdated(&self.context)
        {
            self.apply(plan.reopen(&self.context)).await;
        }
    }

    /// Gives the running controller the present claims, and ends the queries of former parents.
    pub(super) fn refresh(&self) {
        if let Some(Active { plan, controller: Some(controller), .. }) = &self.active {
            controller.set_rivals(self.context.claims.rivals(&self.uid, plan.reconciler.rules()));
            plan.answers.prune_inherited(plan.reconciler.parents());
        }
    }

    /// Replaces the plan in effect.
    pub(super) async fn apply(&mut self, plan: OpenPlan) {
        self.start(plan, None).await;
    }

    /// Starts a plan that turns the parents' conditions `Unknown`, unless a good one is in effect.
    pub(super) async fn block(&mut self, rules: Rules, failure: &Failure, generation: i64) {
        let keeps_running = |active: &Active| match &active.blocked_by {
            Some(known) => known == failure && active.plan.generation == generation,
            None => true,
        };
        if !self.active.as_ref().is_some_and(keeps_running)
            && let Ok(plan) = Plan::blocked(rules, failure.clone())
        {
            let (name, progress) = (&self.name, self.progress.clone());
            let plan = OpenPlan::new(name, plan.into(), generation, &self.context, progress);
            self.start(plan, Some(failure.clone())).await;
        }
    }

    /// Stops the plan in effect if it has outgrown the operator's memory, and returns why.
    pub(super) async fn stop_if_too_large(&mut self) -> Option<Failure> {
        let Active { plan, blocked_by, .. } = self.active.as_ref()?;
        let failure = plan.memory_failure()?;
        let (rules, generation) = (plan.reconciler.rules().clone(), plan.generation);
        // A blocked plan caches only the parents' conditions. If even those do not fit, nothing is
        // left to run.
        let was_blocked = blocked_by.is_some();
        self.stop().await;
        if !was_blocked {
            self.block(rules.without_fields(), &failure, generation).await;
        }
        Some(failure)
    }

    /// Stops the controller, closes its stores and withdraws its claim.
    pub(super) async fn stop(&mut self) {
        if let Some(active) = self.active.take() {
            stop(active.controller).await;
            self.context.claims.set_running(&self.uid, None);
        }
    }

    /// Stops the controller when the Aggregation's task ends. The claim is left in place, so that
    /// no rival takes over the parents while the operator is stopping.
    pub(super) async fn shutdown(self) {
        stop(self.active.and_then(|active| active.controller)).await;
    }

    async fn start(&mut self, plan: OpenPlan, blocked_by: Option<Failure>) {
        let mut states = ReconcileStates::default();
        if let Some(Active { plan: old, controller: Some(controller), .. }) = self.active.take() {
            let old_states = controller.stop().await;
            if Arc::ptr_eq(old.reconciler.plan(), plan.reconciler.plan()) {
                states = old_states;
            }
            plan.answers.inherit(&old.answers);
        }
        let (claims, rules) = (&self.context.claims, plan.reconciler.rules());
        claims.set_running(&self.uid, Some(rules.claim(&self.name.name)));
        let controller = self.is_leader().then(|| {
            let (reconciler, rivals) = (plan.reconciler.clone(), claims.rivals(&self.uid, rules));
            Controller::start(reconciler, rivals, states, &self.runtime, self.progress.clone())
        });
        self.active = Some(Active { plan, controller, blocked_by });
    }
}

async fn stop(controller: Option<Controller>) {
    if let Some(controller) = controller {
        controller.stop().await;
    }
}
