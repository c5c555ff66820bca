//! A list that keeps the order of the copies, however they are cut into pieces.

use serde::{Deserialize, Serialize};

/// Values with their clusters. Pieces come in the order of their sources, so a merge sorts them by
/// cluster again. Within one cluster, the earlier piece comes first.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ByCluster<T>(Vec<(String, T)>);

impl<T> ByCluster<T> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(cluster, value)| (cluster.as_str(), value))
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, value)| value)
    }

    pub(crate) fn push(&mut self, cluster: &str, value: T) {
        self.0.push((cluster.into(), value));
    }

    pub(crate) fn merge(&mut self, later: Self) {
        self.0.extend(later.0);
        self.0.sort_by(|a, b| a.0.cmp(&b.0));
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    /// Drops each value that equals the one before it.
    pub(crate) fn dedup(&mut self)
    where
        T: PartialEq,
    {
        self.0.dedup_by(|a, b| a.1 == b.1);
    }
}
