//! Starts a tenant for each namespace that has Rollups, while this replica is the leader.
//!
//! A standby watches only the Rollups themselves. Which kinds they need shows only when they are
//! computed, so a new leader lists those first.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join, join_all};
use jiff::Timestamp;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tributary_api::OnDelete;
use tributary_cache::{Event, View};
use tributary_reconcile::{
    Cleanup, CleanupCause, Plan, ResolveError, RollupReconciler, RollupViews,
};
use tributary_runtime::{Cleaner, DynamicWatcher};

use super::context::RollupContext;
use super::reviews::Reviews;
use super::tenant::{Shared, Tenant};
use crate::memory::{CacheUser, UsedAccount};
use crate::panics::detached;

/// What outgrew the operator's memory fills it again on each attempt, so attempts are rare.
const MEMORY_RETRY_DELAY: Duration = Duration::from_secs(300);
/// Rollups are often applied by the hundred, and each look at the namespaces reads them all.
const DEBOUNCE: Duration = Duration::from_millis(20);

struct Manager<'a> {
    context: &'a RollupContext,
    plan: &'a Arc<Plan>,
    rollups: View,
    /// Notified when a Rollup comes or goes, and when an account may have been stopped.
    changed: Arc<Notify>,
    stop: &'a CancellationToken,
}

pub(crate) async fn run(context: &RollupContext, stop: &CancellationToken) {
    let (plan, watch_spec) = RollupReconciler::plan_for(context.shard.clone());
    while !stop.is_cancelled() {
        let rollups = View::watch(&context.cluster, &watch_spec);
        if let Err(error) =
            (Manager { context, plan: &plan, rollups, changed: Arc::default(), stop }).run().await
        {
            tracing::error!("no Rollup is computed for five minutes: {error}");
            let wait = join(mark_unknown(context, &plan), sleep(MEMORY_RETRY_DELAY));
            stop.run_until_cancelled(wait).await;
        }
    }
}

/// Takes back every verdict, a page of Rollups at a time and so without their cache.
async fn mark_unknown(context: &RollupContext, plan: &Plan) {
    let cleanup = Cleanup {
        claim: plan.rules().claim(""),
        older: Vec::new(),
        policy: OnDelete::MarkUnknown,
        cause: CleanupCause::TooManyRollups,
    };
    let (server, flow) =
        (&**context.cluster.server(), context.throttle.flow(context.leader.clone()));
    let cleaner = Cleaner { server, flow: &flow, cleanup: &cleanup, now: Timestamp::now() };
    if let Err(error) = cleaner.run().await {
        tracing::warn!("cannot mark the Rollups Unknown: {error}");
    }
}

impl Manager<'_> {
    /// Returns when the operator stops, or fails if the Rollups themselves do not fit its memory.
    async fn run(self) -> Result<(), ResolveError> {
        let notify = self.changed.clone();
        let _subscription = self.rollups.subscribe(move |event| {
            if !matches!(event, Event::Changed { old: Some(_), new: Some(_) }) {
                notify.notify_one();
            }
        });
        let rollups = self.rollups.clone();
        let accounts = move || UsedAccount::of_view(&rollups, "the cache of the Rollups");
        let caches =
            self.context.cache_limit.add(CacheUser::Rollups(None), self.changed.clone(), accounts);
        let mut leader = self.context.leader.clone();
        while !self.stop.is_cancelled() {
            if let Some(failure) = caches.failure() {
                return Err(failure.into());
            }
            if leader.is_leader() && self.rollups.count() > 0 {
                self.serve(|| caches.failure().is_some()).await?;
                continue;
            }
            tokio::select! {
                () = self.stop.cancelled() => {}
                () = self.changed.notified() => {}
                () = leader.changed() => {}
            }
        }
        Ok(())
    }

    /// Runs the tenants until the term ends, no Rollup is left, or it `must_stop`.
    async fn serve(&self, must_stop: impl Fn() -> bool) -> Result<(), ResolveError> {
        let context = self.context;
        let mut leader = context.leader.clone();
        let (term, resolve) = (leader.term(), context.shared_plugins());
        let views = detached(move || RollupViews::cluster_wide(&*resolve)).await;
        let views = Arc::new(views.ok_or("the compiler has panicked")??);
        let _watchers = views.all().map(|view| {
            let (cluster, health_rules) =
                ((*context.cluster).clone(), context.health_rules.clone());
            DynamicWatcher::start(view.clone(), cluster, &*context.pool, health_rules)
        });
        let accounted = views.clone();
        let _caches =
            context.cache_limit.add(CacheUser::Rollups(None), Arc::default(), move || {
                let shared = |view| {
                    UsedAccount::of_kinds(view, "a shared cache", |key| key.namespace.is_none())
                };
                accounted.all().into_iter().flat_map(|view| shared(&**view)).collect()
            });
        let cluster_wide = Reviews::new(context, None);
        let _reviews = AbortOnDropHandle::new(tokio::spawn(cluster_wide.clone().run()));
        let Self { plan, rollups, changed, stop: shutdown, .. } = self;
        let shared = Shared { context, plan, rollups, views, cluster_wide, changed, shutdown };

        // A Plugin's `shared` can change without its component.
        let (plugin_edited, mut plugins) =
            (Arc::new(Notify::new()), context.plugins.published.subscribe());
        let _subscription = context.plugins.resources.subscribe(plugin_edited.clone());
        let mut tenants = Tenants::default();
        while !self.stop.is_cancelled()
            && leader.term() == term
            && !must_stop()
            && tenants.sync(&shared).await
        {
            let retry_at = tenants.retries.values().min().copied();
            tokio::select! {
                () = self.stop.cancelled() => {}
                () = self.changed.notified() => sleep(DEBOUNCE).await,
                () = leader.changed() => {}
                () = sleep_until(retry_at.unwrap_or_else(Instant::now)), if retry_at.is_some() => {}
                _ = plugins.changed() => tenants.running.values().for_each(Tenant::requeue_all),
                () = plugin_edited.notified() => tenants.running.values().for_each(Tenant::requeue_all),
            }
        }
        join_all(tenants.running.into_values().map(Tenant::stop)).await;
        Ok(())
    }
}

#[derive(Default)]
struct Tenants {
    running: BTreeMap<String, Tenant>,
    /// When each tenant that has run out of memory is started again.
    retries: BTreeMap<String, Instant>,
}

impl Tenants {
    /// Starts and stops tenants to fit the Rollups, and tells whether there are any.
    async fn sync(&mut self, shared: &Shared<'_>) -> bool {
        let (rollups, now) = (shared.rollups.all(), Instant::now());
        let wanted: BTreeSet<_> = rollups.iter().filter_map(|one| one.key().namespace()).collect();
        let is_over = |namespace: &String, _: &mut Tenant| {
            !wanted.contains(&**namespace)
                || self.retries.get(namespace).is_some_and(|at| *at <= now)
        };
        for (namespace, tenant) in self.running.extract_if(.., is_over).collect::<Vec<_>>() {
            tenant.stop().await;
            shared.cluster_wide.forget_namespace(&namespace);
            self.retries.remove(&namespace);
        }
        for namespace in wanted {
            let tenant = self.running.entry(namespace.to_owned());
            let tenant = tenant.or_insert_with(|| Tenant::start(shared, namespace));
            if tenant.is_out_of_memory() && !self.retries.contains_key(namespace) {
                tenant.requeue_all();
                self.retries.insert(namespace.to_owned(), now + MEMORY_RETRY_DELAY);
            }
        }
        !self.running.is_empty()
    }
}
