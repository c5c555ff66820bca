//! The controller of one namespace's Rollups.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tributary_cache::{Account, Subscription, View};
use tributary_client::Key;
use tributary_reconcile::{
    Audience, Plan, Reconcile, RollupEvaluator, RollupReconciler, RollupViews,
};
use tributary_runtime::{Context, Controller, ReconcileStates};

use super::access::NamespaceAccess;
use super::context::RollupContext;
use super::reviews::Reviews;
use crate::memory::{CacheUser, Caches, UsedAccount};

/// What all tenants use.
pub(super) struct Shared<'a> {
    pub(super) context: &'a RollupContext,
    pub(super) plan: &'a Arc<Plan>,
    pub(super) rollups: &'a View,
    pub(super) views: Arc<RollupViews>,
    pub(super) cluster_wide: Arc<Reviews>,
    /// Notified when an account may have been stopped.
    pub(super) changed: &'a Arc<Notify>,
    pub(super) shutdown: &'a CancellationToken,
}

pub(super) struct Tenant {
    reconciler: Arc<RollupReconciler>,
    controller: Controller,
    /// For what its Rollups track.
    account: Arc<Account>,
    _caches: Arc<Caches>,
    _reviews: AbortOnDropHandle<()>,
    _subscriptions: [Subscription; 2],
}

impl Tenant {
    pub(super) fn start(shared: &Shared, namespace: &str) -> Self {
        let Shared { context, plan, rollups, views, cluster_wide, shutdown, .. } = shared;
        let reviews = Reviews::new(context, Some(namespace));
        let access = NamespaceAccess {
            viewer: Key::new(context.client.default_namespace(), &context.options.viewer),
            cluster_wide: cluster_wide.clone(),
            in_namespace: reviews.clone(),
        };
        let audience = Audience::Tenant(Arc::new(access));
        let account = context.cache_limit.budget.account();
        let evaluator = RollupEvaluator::new(views, namespace, audience, context.shared_plugins());
        let evaluator = evaluator.with_account(account.clone());
        let reconciler =
            Arc::new(RollupReconciler::new(Arc::clone(plan), rollups.within(namespace), evaluator));

        let runtime = Context {
            aggregation: None,
            server: context.cluster.server().clone(),
            pool: context.pool.clone(),
            clock: Arc::new(Timestamp::now),
            events: Some(context.events.open()),
            flow: Arc::new(context.throttle.flow(context.leader.clone())),
            metrics: context.resolver.metrics.rollups.get(namespace),
            shutdown: CancellationToken::clone(shutdown),
        };
        let states = ReconcileStates::default();
        let controller =
            Controller::start(reconciler.clone(), Vec::new(), states, &runtime, Arc::default());
        let subscriptions = [cluster_wide, &reviews].map(|reviews| {
            let (requeue, namespace) = (controller.requeuer(), namespace.to_owned());
            reviews.listeners.add(move |rollups: &Vec<Key>| {
                requeue(
                    rollups
                        .iter()
                        .filter(|key| key.namespace() == Some(&namespace))
                        .cloned()
                        .collect(),
                );
            })
        });
        let (user, views, own) =
            (CacheUser::Rollups(Some(namespace.to_owned())), views.clone(), namespace.to_owned());
        let tenant = Self {
            reconciler,
            controller,
            account: account.clone(),
            _caches: context
                .cache_limit
                .add(user, shared.changed.clone(), move || accounts(&account, &views, &own)),
            _reviews: AbortOnDropHandle::new(tokio::spawn(reviews.run())),
            _subscriptions: subscriptions,
        };
        // An answer for the whole cluster may have come before the subscription.
        tenant.requeue_all();
        tenant
    }

    pub(super) fn requeue_all(&self) {
        self.controller.requeuer()(self.rollups());
    }

    pub(super) fn is_out_of_memory(&self) -> bool {
        self.account.stop_cause().is_some()
    }

    /// Waits for the reconciles that are under way.
    pub(super) async fn stop(self) {
        self.controller.stop().await;
    }

    fn rollups(&self) -> Vec<Key> {
        self.reconciler.parents().all().iter().map(|rollup| rollup.key().clone()).collect()
    }
}

fn accounts(tracked: &Arc<Account>, views: &RollupViews, namespace: &str) -> Vec<UsedAccount> {
    let own = views.all().into_iter().flat_map(|view| {
        UsedAccount::of_kinds(view, "a cache of its own", |key| {
            key.namespace.as_deref() == Some(namespace)
        })
    });
    own.chain([UsedAccount::new(tracked, "the tracking of its inventories")]).collect()
}
