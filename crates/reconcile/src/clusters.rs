//! The clusters in which a parent sees a source.

use std::collections::BTreeSet;

use serde_json::Value;
use tributary_cache::Entry;
use tributary_client::Labels;

use crate::failure::{Failure, Reason};
use crate::rules::Placement;

/// The name of the cluster that the parents are in.
pub const LOCAL: &str = "local";

/// A MemberCluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// The resource's name.
    pub name: String,
    /// The labels by which sources select it.
    pub labels: Labels,
}

/// A cluster from which a parent gets one group of a source.
pub(crate) struct SourceCluster {
    pub(crate) name: String,
    /// The index of the source's view there, or `None` if `clustersFrom` names an unknown member.
    pub(crate) view_index: Option<usize>,
}

/// The clusters in which a source needs a view. `None` is the local one.
pub(crate) fn selected_clusters<'a>(
    placement: &Placement,
    members: &'a [Member],
) -> Vec<Option<&'a Member>> {
    let Some(selector) = &placement.clusters else { return vec![None] };
    members.iter().filter(|member| selector.matches(&member.labels)).map(Some).collect()
}

/// The labels that a group carries.
pub(crate) fn cluster_labels(member: Option<&Member>) -> Vec<(String, String)> {
    let labels = member.iter().flat_map(|member| member.labels.iter());
    labels.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// Narrows a source's `views`, each given with its index and its cluster, to the clusters that a
/// parent is `placed_on`.
pub(crate) fn source_clusters<'a>(
    views: impl Iterator<Item = (usize, &'a str)>,
    placed_on: Option<BTreeSet<String>>,
    members: &[Member],
) -> Vec<SourceCluster> {
    let Some(names) = placed_on else {
        let cluster = |(index, name): (_, &str)| SourceCluster {
            name: name.to_owned(),
            view_index: Some(index),
        };
        return views.map(cluster).collect();
    };
    let views: Vec<_> = views.collect();
    let named = names.into_iter().filter_map(|name| {
        let view_index =
            views.iter().find(|(_, cluster)| *cluster == name).map(|(index, _)| *index);
        // A member that exists but has no view is one that the source does not select.
        let is_unselected =
            view_index.is_none() && members.iter().any(|member| member.name == name);
        (!is_unselected).then_some(SourceCluster { name, view_index })
    });
    named.collect()
}

/// Returns the names that a parent holds in the capture slot of a source's `clustersFrom`, or `None`
/// if the source does not set one.
pub(crate) fn placed_on(
    parent: &Entry,
    slot: Option<usize>,
    source: &str,
) -> Result<Option<BTreeSet<String>>, Failure> {
    let Some(slot) = slot else { return Ok(None) };
    let values = parent.captured(slot).flat_map(|text| {
        match serde_json::from_str(text).unwrap_or_default() {
            Value::Array(values) => values,
            value => vec![value],
        }
    });
    let mut names = BTreeSet::new();
    for value in values.filter(|value| !value.is_null()) {
        let list = value.as_str().ok_or_else(|| {
            let advice = "point at the names themselves, as in /spec/clusters/*/name";
            let message =
                format!("clustersFrom of source {source} finds more than names; {advice}");
            Failure::new(Reason::InvalidParent, message)
        })?;
        let listed = list.split(',').map(str::trim).filter(|name| !name.is_empty());
        names.extend(listed.map(str::to_owned));
    }
    Ok(Some(names))
}
