//! A plan with its stores open.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use tokio::sync::Notify;
use tributary_cache::{Cluster, Event, Subscription, View, WatchSpec};
use tributary_reconcile::{
    DynamicEvent, DynamicSource, DynamicView, Failure, Member, Plan, Reconcile, Reconciler,
};
use tributary_runtime::DynamicWatcher;

use super::context::AggregationContext;
use crate::member::PublishedMember;
use crate::memory::{CacheUser, Caches, UsedAccount};
use crate::prometheus::EndpointAnswers;
use crate::served::ServedName;

pub(super) struct OpenPlan {
    pub(super) reconciler: Arc<Reconciler>,
    pub(super) answers: Arc<EndpointAnswers>,
    pub(super) generation: i64,
    name: ServedName,
    /// The members at the time when the stores were opened.
    members: BTreeMap<String, PublishedMember>,
    /// What fills each dynamic source.
    watchers: Vec<(Arc<DynamicSource>, Arc<[DynamicWatcher]>)>,
    progress: Arc<Notify>,
    caches: Arc<Caches>,
    _subscriptions: Vec<Subscription>,
}

impl OpenPlan {
    /// Opens the stores, which notify `progress` when the Aggregation's status may have changed.
    pub(super) fn new(
        name: &ServedName,
        plan: Arc<Plan>,
        generation: i64,
        context: &AggregationContext,
        progress: Arc<Notify>,
    ) -> Self {
        Self::open(name, (plan, generation), context, progress, None)
    }

    /// Opens the same plan over the present members. Members that are unchanged keep their stores.
    pub(super) fn reopen(&self, context: &AggregationContext) -> Self {
        let plan = (self.reconciler.plan().clone(), self.generation);
        Self::open(&self.name, plan, context, self.progress.clone(), Some(self))
    }

    fn open(
        name: &ServedName,
        (plan, generation): (Arc<Plan>, i64),
        context: &AggregationContext,
        progress: Arc<Notify>,
        earlier: Option<&Self>,
    ) -> Self {
        let members = relevant_members(&plan, context);
        let labelled = members
            .iter()
            .map(|(name, member)| Member { name: name.clone(), labels: member.labels.clone() });
        let cluster = |member: Option<&Member>| match member {
            Some(member) => members.get(&member.name).and_then(|found| found.cluster.as_deref()),
            None => Some(&*context.cluster),
        };
        let open = |spec: &WatchSpec, member: Option<&Member>| {
            Ok::<_, Infallible>(match cluster(member) {
                Some(cluster) => View::watch(cluster, spec),
                None => View::unknown(spec),
            })
        };
        let Ok(mut reconciler) = Reconciler::new(plan, labelled.collect(), open);
        if let Some(earlier) = earlier {
            let is_unchanged = |name: &str| members.get(name) == earlier.members.get(name);
            reconciler = reconciler.keeping_kinds_of(&earlier.reconciler, is_unchanged);
        }
        let watchers = reconciler.dynamic_sources().iter().map(|source| {
            let mut running = earlier.iter().flat_map(|earlier| &earlier.watchers);
            running.find(|(known, _)| Arc::ptr_eq(known, source)).cloned().unwrap_or_else(|| {
                (source.clone(), watch_kinds(source, cluster(source.member.as_ref()), context))
            })
        });
        let watchers = watchers.collect();

        let answers =
            EndpointAnswers::new(&context.endpoints, reconciler.rules(), progress.clone());
        let answers = Arc::new(answers);
        let limit = &context.cache_limit;
        let reconciler = reconciler.with_answers(answers.clone());
        let reconciler = Arc::new(reconciler.with_account(limit.budget.account()));
        let (user, accounted) = (CacheUser::Served(name.clone()), reconciler.clone());
        Self {
            caches: limit.add(user, progress.clone(), move || accounts(&accounted)),
            _subscriptions: subscribe(&reconciler, &progress),
            name: name.clone(),
            reconciler,
            answers,
            generation,
            members,
            watchers,
            progress,
        }
    }

    /// Whether it puts a finalizer on its parents.
    pub(super) fn finalizes(&self) -> bool {
        self.reconciler.rules().controller.as_ref().is_some_and(|rules| rules.finalizer.is_some())
    }

    /// Why it must stop, if it has outgrown the operator's memory.
    pub(super) fn memory_failure(&self) -> Option<Failure> {
        self.caches.failure()
    }

    /// Whether a member has been added, removed or changed since the stores were opened.
    pub(super) fn is_outdated(&self, context: &AggregationContext) -> bool {
        self.members != relevant_members(self.reconciler.plan(), context)
    }

    /// Whether its parents can be computed. The state of member clusters does not count.
    pub(super) fn can_compute(&self) -> bool {
        self.reconciler.source_error(None).is_none()
    }
}

/// A member without a `cluster` is one of which nothing is known.
fn watch_kinds(
    source: &DynamicSource,
    cluster: Option<&Cluster>,
    context: &AggregationContext,
) -> Arc<[DynamicWatcher]> {
    let start = |view: &Arc<DynamicView>| {
        let Some(cluster) = cluster else {
            view.set_stale(true);
            return None;
        };
        let health_rules = context.health_rules.clone();
        Some(DynamicWatcher::start(view.clone(), cluster.clone(), &*context.pool, health_rules))
    };
    source.views().filter_map(start).collect()
}

fn subscribe(reconciler: &Reconciler, progress: &Arc<Notify>) -> Vec<Subscription> {
    let fixed = views(reconciler).map(|view| {
        let progress = progress.clone();
        view.subscribe(move |event| {
            // An update of an object changes no count and no phase.
            if !matches!(event, Event::Changed { old: Some(_), new: Some(_) }) {
                progress.notify_one();
            }
        })
    });
    // The objects of a dynamic source are counted anew only when its kinds change. It covers the
    // whole cluster, in which some object is always being created.
    let dynamic =
        reconciler.dynamic_sources().iter().flat_map(|source| source.views()).map(|view| {
            let progress = progress.clone();
            view.subscribe(move |event| {
                if matches!(event, DynamicEvent::Kinds) {
                    progress.notify_one();
                }
            })
        });
    fixed.chain(dynamic).collect()
}

fn accounts(reconciler: &Reconciler) -> Vec<UsedAccount> {
    let pieces = if reconciler.plan().has_pieces() { " and pieces" } else { "" };
    let tracking = format!("the tracking of the plugin's reads{pieces}");
    let mut accounts = vec![UsedAccount::new(reconciler.reads_account(), &tracking)];
    accounts.extend(UsedAccount::of_view(reconciler.parents(), "the cache of the parents"));
    let purpose = |source: &str| format!("the cache of source {source}");
    for source in reconciler.source_views() {
        accounts.extend(UsedAccount::of_view(&source.view, &purpose(&source.source)));
    }
    for source in reconciler.dynamic_sources() {
        for view in source.views() {
            accounts.extend(UsedAccount::of_kinds(view, &purpose(&source.name), |_| true));
        }
    }
    accounts
}

/// Returns the views of a reconciler's sources and of its parents.
pub(super) fn views(reconciler: &Reconciler) -> impl Iterator<Item = &View> {
    reconciler.source_views().iter().map(|source| &source.view).chain([reconciler.parents()])
}

/// Members that the plan does not select count too. A placement on one of them is ignored, whereas
/// a placement on a name that no member has is `unknown`.
fn relevant_members(
    plan: &Plan,
    context: &AggregationContext,
) -> BTreeMap<String, PublishedMember> {
    if !plan.rules().reads_members() {
        return BTreeMap::new();
    }
    let members = context.members.snapshot().unwrap_or_default();
    members.into_iter().filter_map(|(name, member)| Some((name, member?))).collect()
}
