//! Describes the objects that an Aggregation reads, for the commands that grant access to them or
//! fetch them.

use std::collections::BTreeSet;

use tributary_api::InventoryFormat;
use tributary_client::{Kind, Selector};

use super::aggregation::Rules;
use super::dynamic_source::Membership;
use super::scope::Scope;
use crate::dynamic::KindFilter;

/// The objects that are watched for the parent or for one source.
#[derive(Clone, Copy, Debug)]
pub struct Watched<'a> {
    /// Their kind.
    pub kind: &'a Kind,
    /// Their namespaces, inherited ones included; empty for all. A cluster-scoped kind ignores them.
    pub namespaces: &'a BTreeSet<String>,
    /// The selector that their labels must fit.
    pub selector: &'a Selector,
    /// The members that hold them, or `None` for the local cluster.
    pub clusters: Option<&'a Selector>,
    /// Whether a namespaced parent sees those of other namespaces.
    pub cross_namespace: bool,
    /// Whether their kind may be absent.
    pub optional: bool,
    /// The path in the spec, such as `spec.sources[0]`.
    pub path: &'a str,
}

/// What is watched for a source whose kinds are known only at run time.
#[derive(Clone, Copy, Debug)]
pub struct WatchedKinds<'a> {
    /// The source's name.
    pub name: &'a str,
    /// The kinds, if it has `anyKind`.
    pub kinds: Option<&'a KindFilter>,
    /// The format, if it has an `inventory`.
    pub inventory: Option<InventoryFormat>,
    /// As in [`Watched`].
    pub namespaces: &'a BTreeSet<String>,
    /// As in [`Watched`].
    pub selector: &'a Selector,
    /// As in [`Watched`].
    pub clusters: Option<&'a Selector>,
    /// As in [`Watched`].
    pub cross_namespace: bool,
    /// As in [`Watched`].
    pub path: &'a str,
}

impl Rules {
    /// Describes the parents.
    pub fn watched_parents(&self) -> Watched<'_> {
        self.parent.watched()
    }

    /// Describes each source with `anyKind` or `inventory`, in order.
    pub fn watched_dynamic_sources(&self) -> impl Iterator<Item = WatchedKinds<'_>> {
        self.dynamic_sources.iter().map(|source| {
            let (kinds, inventory) = match &source.membership {
                Membership::AnyKind { kinds, .. } => (Some(&**kinds), None),
                Membership::Inventory { format, .. } => (None, Some(*format)),
            };
            WatchedKinds {
                name: &source.name,
                kinds,
                inventory,
                namespaces: &source.scope.namespaces,
                selector: &source.scope.selector,
                clusters: source.placement.clusters.as_ref(),
                cross_namespace: source.cross_namespace,
                path: &source.scope.path,
            }
        })
    }

    /// Describes each source that names its kind, in order.
    pub fn watched_sources(&self) -> impl Iterator<Item = Watched<'_>> {
        self.sources.iter().map(|source| Watched {
            clusters: source.placement.clusters.as_ref(),
            cross_namespace: source.cross_namespace,
            optional: source.optional,
            ..source.scope.watched()
        })
    }
}

impl Scope {
    fn watched(&self) -> Watched<'_> {
        let Self { kind, namespaces, selector, path, .. } = self;
        Watched {
            kind,
            namespaces,
            selector,
            clusters: None,
            cross_namespace: false,
            optional: false,
            path,
        }
    }
}
