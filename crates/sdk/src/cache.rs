//! Reads the declared sources, during [`Aggregate::aggregate`](crate::Aggregate) and
//! [`Reconcile::reconcile`](crate::Reconcile).
//!
//! The host records each read, misses too, and calls the plugin again when its answer changes.
//! During their `check`, a read only tells whether a source is declared: it gives no groups
//! for one that is, and fails for any other.

use crate::{Group, Result, host};

/// Narrows a [`read`]. The default selects everything that the parent may see.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Filter {
    /// A member cluster's name, or `local`.
    pub cluster: Option<String>,
    /// The objects' namespace.
    pub namespace: Option<String>,
    /// The objects' name.
    pub name: Option<String>,
    /// A Kubernetes label selector, such as `tier=web,env in (a,b)`.
    pub labels: Option<String>,
}

impl Filter {
    /// Selects one cluster.
    #[must_use]
    pub fn cluster(self, cluster: impl Into<String>) -> Self {
        Self { cluster: Some(cluster.into()), ..self }
    }

    /// Selects one namespace.
    #[must_use]
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// Selects one name.
    #[must_use]
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Selects by a label selector.
    #[must_use]
    pub fn labels(self, selector: impl Into<String>) -> Self {
        Self { labels: Some(selector.into()), ..self }
    }
}

/// Returns one group for each of the source's clusters. Fails for an undeclared source, a
/// namespace that the parent may not see, or a malformed selector.
pub fn read(source: &str, filter: Filter) -> Result<Vec<Group>> {
    host::read(source, filter)
}
