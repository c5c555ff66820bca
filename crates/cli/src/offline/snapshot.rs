//! Runs the reconciler on offline clusters.

use std::sync::Arc;

use jiff::Timestamp;
use tributary_cache::{View, WatchSpec};
use tributary_client::{InMemory, Key};
use tributary_reconcile::{
    Answers, Claim, Failure, HealthRules, Member, Plan, Reconcile, Reconciler,
};
use tributary_runtime::{DryRun, dry_run};

use super::kind_server::KindServer;
use super::{Members, OfflineCluster, list_dynamic_sources};
use crate::block_on::block_on;

/// A reconciler over the objects as they were at one moment.
pub(crate) struct Snapshot {
    pub(crate) reconciler: Arc<Reconciler>,
    parents: InMemory,
}

impl Snapshot {
    /// Dynamic sources are listed only for the parents that will be `computed`.
    pub(crate) fn new(
        (plan, health_rules): (&Arc<Plan>, &HealthRules),
        local: &OfflineCluster,
        members: &Members,
        answers: Arc<dyn Answers>,
        computed: impl Fn(&Key) -> bool,
    ) -> anyhow::Result<Self> {
        let find = |member: Option<&Member>| match member.map(|one| &members.by_name[&one.name]) {
            Some(member) => (member.objects.as_ref(), member.is_stale),
            None => (Some(local), false),
        };
        let view = |spec: &WatchSpec, member: Option<&Member>| {
            let (cluster, is_stale) = find(member);
            let Some(cluster) = cluster else { return anyhow::Ok(View::unknown(spec)) };
            let kind = spec.projection.kind();
            let server = KindServer::new(cluster, kind, plan.rules().can_do_without(kind))?;
            let view = block_on(View::snapshot(&server, spec, None));
            Ok(if is_stale { view.into_stale() } else { view })
        };
        let reconciler = Reconciler::new(plan.clone(), members.list(), view)?.with_answers(answers);
        let mut entries = reconciler.parents().all();
        entries.retain(|entry| !entry.is_omitted() && computed(entry.key()));
        list_dynamic_sources(&reconciler, &entries, health_rules, |member| find(member).0);
        for source in reconciler.dynamic_sources().iter().filter(|one| find(one.member.as_ref()).1)
        {
            source.views().for_each(|view| _ = view.set_stale(true));
        }
        let parents = KindServer::copy_of(local, plan.rules().parent_kind())?;
        Ok(Self { reconciler: Arc::new(reconciler), parents })
    }

    /// Reconciles one parent and changes nothing. `older` has the claims of older Aggregations.
    pub(crate) fn dry_run(
        &self,
        key: &Key,
        older: &[Claim],
        now: Timestamp,
    ) -> Result<DryRun, Failure> {
        block_on(dry_run(self.reconciler.clone(), &self.parents, key, older, now))
    }
}
