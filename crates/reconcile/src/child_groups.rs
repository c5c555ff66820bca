//! Lists a parent's children level by level, for `tributary explain`. Unlike a plugin's input, this
//! keeps which object led to which, and continues past errors.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use tributary_cache::{Entry, Query};
use tributary_client::Kind;
use tributary_sandbox::{Freshness, Group, Input};

use crate::clusters::SourceCluster;
use crate::failure::Failure;
use crate::gather::Matches;
use crate::parent::Parent;
use crate::reconcile::Reconcile;
use crate::reconciler::Reconciler;
use crate::sources::can_join;
use crate::store_errors::entry_json;

/// The children that one source has in one cluster, for a parent or for an object of its `via`
/// source.
pub struct ChildGroup {
    /// The source's index among those that name their kind.
    pub(crate) source_index: usize,
    /// The source's name.
    pub source: String,
    /// The children's kind.
    pub kind: Kind,
    /// The cluster, or `None` if the parent sees this source in no cluster.
    pub cluster: Option<String>,
    /// Whether the children are those that the parent's last call read through the `cache` import.
    pub is_lookup: bool,
    /// How current the children are, or why they are not known.
    pub freshness: Result<Freshness, Failure>,
    /// The children, sorted by key. Those on which a transform failed are included.
    pub children: Vec<Entry>,
    /// The required keys that match nothing.
    pub missing: Vec<String>,
}

impl Reconciler {
    /// Returns the groups that match the parent directly. With `via`, which is a group and one of
    /// its children, returns the groups that match through that child.
    pub fn child_groups(
        &self,
        parent: &Entry,
        via: Option<(&ChildGroup, &Entry)>,
    ) -> Vec<ChildGroup> {
        let via_source = via.map(|(group, _)| group.source_index);
        let via_cluster = via.and_then(|(group, _)| group.cluster.as_deref());
        let upper = via.map_or(parent, |(_, child)| child);
        let sources = self.rules().sources.iter().enumerate();
        let mut groups = Vec::new();
        for (source_index, source) in sources.filter(|(_, source)| source.via == via_source) {
            let empty = |cluster, freshness| ChildGroup {
                source_index,
                source: source.name.clone(),
                kind: source.scope.kind.clone(),
                cluster,
                is_lookup: source.matching.is_lookup(),
                freshness,
                children: Vec::new(),
                missing: Vec::new(),
            };
            let mut clusters = match self.sources.clusters(source_index, parent) {
                Ok(clusters) => clusters,
                Err(failure) => {
                    groups.push(empty(None, Err(failure)));
                    continue;
                }
            };
            clusters.retain(|cluster| via_cluster.is_none_or(|via| can_join(via, &cluster.name)));
            if clusters.is_empty() {
                groups.push(empty(None, Ok(Freshness::Current)));
            }
            for cluster in clusters {
                groups.push(match self.children_of(source_index, &cluster, parent, upper) {
                    Ok(Matches { entries, missing, freshness, .. }) => ChildGroup {
                        children: entries,
                        missing,
                        ..empty(Some(cluster.name), Ok(freshness))
                    },
                    Err(failure) => empty(Some(cluster.name), Err(failure)),
                });
            }
        }
        groups
    }

    /// Returns the aggregator's result as if this child were the parent's only one. It blocks.
    pub fn result_for(
        self: &Arc<Self>,
        parent: &Parent,
        (group, child): (&ChildGroup, &Entry),
        now: Timestamp,
    ) -> Option<Value> {
        let only_child = Group {
            source: group.source.clone(),
            cluster: group.cluster.clone()?,
            cluster_labels: Vec::new(),
            freshness: *group.freshness.as_ref().ok()?,
            objects: format!("[{}]", entry_json(child, &group.kind).ok()?),
            missing: Vec::new(),
        };
        self.result_for_group(parent, only_child, now)
    }

    /// Returns the aggregator's result as if this group were the parent's only one. It blocks.
    pub fn result_for_group(&self, parent: &Parent, group: Group, now: Timestamp) -> Option<Value> {
        let aggregator = self.plan().aggregator.as_ref().ok()?;
        let input = Input {
            parent: parent.to_json().ok()?,
            children: vec![group],
            config: aggregator.config.clone(),
            now: now.to_string(),
        };
        let call = aggregator.plugin.aggregate(&input, now, self.imports(parent));
        serde_json::from_str(&call.result.ok()?.status?).ok()
    }

    fn children_of(
        &self,
        source_index: usize,
        cluster: &SourceCluster,
        parent: &Entry,
        upper: &Entry,
    ) -> Result<Matches, Failure> {
        let source = &self.rules().sources[source_index];
        let namespace = source.namespace_for(parent.key());
        let lookup_view = cluster.view_index.filter(|_| source.matching.is_lookup());
        let query = lookup_view.map(|_| Query::all());
        let mut found = self.sources.find(cluster, namespace, query.as_ref())?;
        if let Some(view) = lookup_view {
            let reads = self.reads.lock();
            found.entries.retain(|entry| reads.readers(view, entry).contains(parent.key()));
        }
        self.sources.add_children(source_index, cluster, parent.key(), [upper], &mut found)?;
        found.sort_and_dedup();
        Ok(found)
    }
}
