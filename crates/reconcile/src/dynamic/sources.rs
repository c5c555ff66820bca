//! All the dynamic sources of an Aggregation, in all their clusters.

use std::sync::Arc;

use tributary_cache::{Account, Entry, Subscription, View};
use tributary_client::Key;
use tributary_sandbox::{Freshness, Group};

use super::children::Children;
use super::source::{DynamicSource, in_source};
use crate::clusters::{Member, cluster_labels, placed_on, selected_clusters, source_clusters};
use crate::failure::Failure;
use crate::plan::Plan;
use crate::reconcile::{Requeue, Trigger};
use crate::store_errors::worst;

/// What one parent has in one dynamic source and cluster.
pub struct DynamicGroup {
    /// The source's name.
    pub source: String,
    /// The cluster's name.
    pub cluster: String,
    /// The children.
    pub children: Children,
    pub(crate) position: usize,
    cluster_labels: Vec<(String, String)>,
}

/// All the dynamic sources of a plan.
pub(crate) struct DynamicSources {
    plan: Arc<Plan>,
    members: Vec<Member>,
    /// Sorted by source, and then by the cluster's name.
    sources: Vec<Arc<DynamicSource>>,
}

impl DynamicSources {
    pub(crate) fn new(plan: Arc<Plan>, members: Vec<Member>) -> Self {
        let mut sources = Vec::new();
        for (index, rules) in plan.rules.dynamic_sources.iter().enumerate() {
            let clusters = selected_clusters(&rules.placement, &members).into_iter();
            sources
                .extend(clusters.map(|member| Arc::new(DynamicSource::new(&plan, index, member))));
        }
        Self { plan, members, sources }
    }

    pub(crate) fn all(&self) -> &[Arc<DynamicSource>] {
        &self.sources
    }

    pub(crate) fn keep(&mut self, earlier: &Self, is_unchanged: impl Fn(&str) -> bool) {
        for source in &mut self.sources {
            let is_same = |old: &&Arc<DynamicSource>| {
                (old.index, &old.member) == (source.index, &source.member)
            };
            if let Some(old) =
                earlier.sources.iter().find(is_same).filter(|old| is_unchanged(old.cluster()))
            {
                *source = old.clone();
            }
        }
    }

    pub(crate) fn charge_to(&self, account: &Arc<Account>) {
        self.sources.iter().for_each(|source| source.children.charge_to(account));
    }

    pub(crate) fn forget(&self, parent: &Key) {
        self.sources.iter().for_each(|source| source.forget(parent));
    }

    /// Returns what keeps a source in the local cluster from being current.
    pub(crate) fn local_error(&self) -> Option<Failure> {
        let local = self.sources.iter().filter(|source| source.member.is_none());
        worst(local.filter_map(|source| source.error()))
    }

    /// Reads every source even if one fails, so that all the kinds that it needs are asked for at once.
    pub(crate) fn gather(&self, parent: &Entry) -> Result<Vec<DynamicGroup>, Failure> {
        let (mut groups, mut failures) = (Vec::new(), Vec::new());
        for (index, rules) in self.plan.rules.dynamic_sources.iter().enumerate() {
            let own = || self.sources.iter().enumerate().filter(|(_, one)| one.index == index);
            let names =
                placed_on(parent, self.plan.dynamic_sources[index].clusters_from, &rules.name)?;
            let clusters =
                source_clusters(own().map(|(at, one)| (at, one.cluster())), names, &self.members);
            let unused =
                own().filter(|(at, _)| clusters.iter().all(|one| one.view_index != Some(*at)));
            unused.for_each(|(_, source)| source.forget(parent.key()));
            for cluster in clusters {
                let source = cluster.view_index.map(|at| &self.sources[at]);
                let unknown =
                    || Ok(Children { freshness: Freshness::Unknown, ..Children::default() });
                match source.map_or_else(unknown, |source| source.children_of(parent)) {
                    Ok(children) => groups.push(DynamicGroup {
                        source: rules.name.clone(),
                        cluster: cluster.name,
                        children,
                        position: rules.position,
                        cluster_labels: cluster_labels(source.and_then(|one| one.member.as_ref())),
                    }),
                    Err(failure) => failures.push(in_source(&rules.name, failure)),
                }
            }
        }
        worst(failures).map_or(Ok(groups), Err)
    }

    pub(crate) fn subscribe(&self, parents: &View, requeue: &Requeue) -> Vec<Subscription> {
        let mut subscriptions = Vec::new();
        for source in &self.sources {
            let (own, parents, for_children) = (source.clone(), parents.clone(), requeue.clone());
            subscriptions.push(source.children.view.subscribe(move |event| {
                for_children(own.concerned_by(event, &parents), Trigger::Inputs);
            }));
            subscriptions
                .extend(source.releases.as_ref().map(|releases| releases.subscribe(requeue)));
        }
        subscriptions
    }
}

impl DynamicGroup {
    /// The group that the aggregator gets.
    pub fn into_group(self, is_for_health: bool) -> Result<Group, Failure> {
        let Self { source, cluster, children, cluster_labels, .. } = self;
        Ok(Group { cluster, cluster_labels, ..children.to_group(&source, is_for_health)? })
    }
}
