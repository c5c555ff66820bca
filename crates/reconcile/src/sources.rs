//! The views of a plan's sources, and the clusters in which each parent sees them.

use std::collections::BTreeSet;
use std::sync::Arc;

use tributary_cache::{Entry, Phase, Reader, View, WatchSpec};
use tributary_sandbox::Freshness;

use crate::clusters::{
    LOCAL, Member, SourceCluster, placed_on, selected_clusters, source_clusters,
};
use crate::failure::{Failure, Reason};
use crate::plan::Plan;
use crate::rules::SourceRules;
use crate::store_errors::check_phase;

/// The objects of one source in one cluster.
pub struct SourceView {
    /// The source's index among those that name their kind.
    pub(crate) source_index: usize,
    /// The source's name.
    pub source: String,
    /// The member cluster, or `None` for the local one.
    pub member: Option<Member>,
    /// The objects.
    pub view: View,
}

impl SourceView {
    pub(crate) fn cluster(&self) -> &str {
        self.member.as_ref().map_or(LOCAL, |member| &member.name)
    }

    /// Returns how current one of the view's stores is, or why nothing can be computed from it.
    ///
    /// The local cluster must be current. A member's last known objects are still used, because a
    /// status across clusters matters most when one of them is unreachable.
    pub(crate) fn freshness(
        &self,
        source: &SourceRules,
        store: &Reader,
    ) -> Result<Freshness, Failure> {
        let (phase, is_listed) = (store.phase(), store.resource().is_some());
        let (name, kind) = (&source.name, &source.scope.kind);
        match (&self.member, phase) {
            (Some(_), _) if store.is_stale() && is_listed => Ok(Freshness::Stale),
            (Some(_), _) if store.is_stale() => Ok(Freshness::Unknown),
            _ if source.is_absent_in(phase) => Ok(Freshness::Absent),
            (None, _) => {
                let role = if source.is_of_children() { "children" } else { "source" };
                check_phase(format_args!("{role} {name}"), kind, phase)?;
                Ok(Freshness::Current)
            }
            (Some(_), _) if is_listed => Ok(Freshness::Current),
            (Some(_), Phase::Absent | Phase::WrongVersion(_)) => Ok(Freshness::Unknown),
            (Some(member), _) => Err(Failure::new(
                Reason::Syncing,
                format!("source {name}: {kind} is being listed in {}", member.name),
            )),
        }
    }
}

/// Whether `via` can join objects of these two clusters. It never joins two different members.
pub(crate) fn can_join(a: &str, b: &str) -> bool {
    a == b || a == LOCAL || b == LOCAL
}

/// A plan, with a view of each source in each of its clusters.
pub(crate) struct Sources {
    pub(crate) plan: Arc<Plan>,
    /// Sorted by source, and then by the cluster's name.
    pub(crate) views: Vec<SourceView>,
    pub(crate) members: Vec<Member>,
}

impl Sources {
    pub(crate) fn open<E>(
        plan: Arc<Plan>,
        mut members: Vec<Member>,
        mut open: impl FnMut(&WatchSpec, Option<&Member>) -> Result<View, E>,
    ) -> Result<Self, E> {
        members.sort_by(|a, b| a.name.cmp(&b.name));
        let mut views = Vec::new();
        for (source_index, source) in plan.rules.sources.iter().enumerate() {
            for member in selected_clusters(&source.placement, &members) {
                views.push(SourceView {
                    source_index,
                    source: source.name.clone(),
                    member: member.cloned(),
                    view: open(&plan.sources[source_index].watch_spec, member)?,
                });
            }
        }
        Ok(Self { plan, views, members })
    }

    /// Returns the views of one source, each with its index.
    pub(crate) fn views_of(&self, source: usize) -> impl Iterator<Item = (usize, &SourceView)> {
        self.views.iter().enumerate().filter(move |(_, view)| view.source_index == source)
    }

    /// Returns the clusters in which a parent sees a source, sorted by name.
    pub(crate) fn clusters(
        &self,
        source: usize,
        parent: &Entry,
    ) -> Result<Vec<SourceCluster>, Failure> {
        let views = self.views_of(source).map(|(index, view)| (index, view.cluster()));
        Ok(source_clusters(views, self.placement(source, parent)?, &self.members))
    }

    /// Whether a parent gets a group from this view.
    pub(crate) fn uses(&self, parent: &Entry, view: &SourceView) -> bool {
        let placement = self.placement(view.source_index, parent);
        placement.is_ok_and(|names| names.is_none_or(|names| names.contains(view.cluster())))
    }

    fn placement(
        &self,
        source: usize,
        parent: &Entry,
    ) -> Result<Option<BTreeSet<String>>, Failure> {
        let name = &self.plan.rules.sources[source].name;
        placed_on(parent, self.plan.sources[source].clusters_from, name)
    }
}
