//! Kinds of objects.

use std::fmt;
use std::sync::Arc;

/// The groups under `k8s.io` that every API server has. Others, such as Gateway API's, are CRDs.
const BUILT_IN_GROUPS: &[&str] = &[
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
];

/// A kind of object, as manifests name it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    /// Such as `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
}

impl Kind {
    /// The kind that a manifest's `apiVersion` and `kind` name.
    pub fn new(api_version: impl Into<String>, kind: impl Into<String>) -> Self {
        Self { api_version: api_version.into(), kind: kind.into() }
    }

    /// The API group, which is empty for the core one.
    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// The kind, whatever its version.
    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(self.group(), &self.kind)
    }

    /// Whether Kubernetes itself defines it.
    pub fn is_built_in(&self) -> bool {
        let group = self.group();
        matches!(group, "" | "apps" | "autoscaling" | "batch" | "policy")
            || group.strip_suffix(".k8s.io").is_some_and(|group| BUILT_IN_GROUPS.contains(&group))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.kind, self.api_version)
    }
}

/// A kind in any version. It is displayed as `Deployment.apps`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKind {
    kind: Arc<str>,
    group: Arc<str>,
}

impl GroupKind {
    /// The group is empty for the core one.
    pub fn new(group: &str, kind: &str) -> Self {
        Self { kind: kind.into(), group: group.into() }
    }

    /// The API group.
    pub fn group(&self) -> &str {
        &self.group
    }

    /// The kind's own name.
    pub fn kind(&self) -> &str {
        &self.kind
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.group() {
            "" => f.write_str(&self.kind),
            group => write!(f, "{}.{group}", self.kind),
        }
    }
}
