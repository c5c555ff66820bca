//! Collects verbs on resources, and makes the roles and bindings that grant them.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use anyhow::Context;
use serde_json::{Value, json};
use tributary_client::{Endpoint, Resource};
use tributary_reconcile::check_namespace;

pub(super) const RBAC: &str = "rbac.authorization.k8s.io";
/// The operator's own ClusterRole aggregates the rules of the ClusterRoles that have this label.
const AGGREGATE_LABEL: &str = "tributary.dev/aggregate-to-operator";

#[derive(Clone)]
pub(super) struct ServiceAccount {
    /// In a RoleBinding, an empty one stands for that of the binding.
    pub(super) namespace: String,
    pub(super) name: String,
}

impl FromStr for ServiceAccount {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let parts = text.split_once(':');
        let is_name = |name: &str| name.split('.').all(|part| check_namespace(part).is_ok());
        let (namespace, name) = parts
            .filter(|(_, name)| is_name(name))
            .context("expected NAMESPACE:NAME, such as tributary-system:tributary")?;
        check_namespace(namespace)?;
        Ok(Self { namespace: namespace.to_owned(), name: name.to_owned() })
    }
}

/// A group, a resource or subresource, the name of the only object if there is one, and a verb.
type Permission = (String, String, Option<String>, &'static str);

/// What one Aggregation, Controller or Rollup needs in one cluster.
#[derive(Default)]
pub(super) struct Permissions {
    everywhere: BTreeSet<Permission>,
    by_namespace: BTreeMap<String, BTreeSet<Permission>>,
}

impl Permissions {
    /// Grants verbs in `namespaces`, or cluster-wide if that is empty or the kind is
    /// cluster-scoped.
    pub(super) fn add(
        &mut self,
        resource: &Resource,
        endpoint: Endpoint,
        namespaces: &BTreeSet<String>,
        verbs: &[&'static str],
    ) {
        let suffix = if endpoint == Endpoint::Status { "/status" } else { "" };
        self.add_below(resource, suffix, namespaces, verbs);
    }

    /// Like [`add`](Self::add), for a subresource such as `/finalizers`.
    pub(super) fn add_below(
        &mut self,
        resource: &Resource,
        suffix: &str,
        namespaces: &BTreeSet<String>,
        verbs: &[&'static str],
    ) {
        let (group, plural) = (resource.kind.group(), &resource.plural);
        let permissions =
            verbs.iter().map(|verb| (group.to_owned(), format!("{plural}{suffix}"), None, *verb));
        if namespaces.is_empty() || !resource.namespaced {
            return self.everywhere.extend(permissions);
        }
        for namespace in namespaces {
            self.by_namespace.entry(namespace.clone()).or_default().extend(permissions.clone());
        }
    }

    pub(super) fn extend(&mut self, other: Self) {
        self.everywhere.extend(other.everywhere);
        for (namespace, permissions) in other.by_namespace {
            self.by_namespace.entry(namespace).or_default().extend(permissions);
        }
    }

    /// Grants the impersonation of exactly one account.
    pub(super) fn add_impersonation(
        &mut self,
        ServiceAccount { namespace, name }: &ServiceAccount,
    ) {
        let permission =
            (String::new(), "serviceaccounts".to_owned(), Some(name.clone()), "impersonate");
        self.by_namespace.entry(namespace.clone()).or_default().insert(permission);
    }

    /// Returns the manifests for the operator's cluster, where a label replaces the
    /// ClusterRoleBinding.
    pub(super) fn in_operator_cluster(
        &self,
        metadata: Value,
        account: &ServiceAccount,
    ) -> Vec<Value> {
        let mut aggregated = metadata.clone();
        aggregated["labels"][AGGREGATE_LABEL] = "true".into();
        let cluster_wide = role("ClusterRole", aggregated, self.everywhere.iter());
        cluster_wide.into_iter().chain(self.namespaced(&metadata, account)).collect()
    }

    /// Returns the manifests for an account that has no aggregated role, such as that in a member.
    pub(super) fn bound_to(&self, metadata: Value, account: &ServiceAccount) -> Vec<Value> {
        let cluster_wide = role("ClusterRole", metadata.clone(), self.everywhere.iter());
        let cluster_wide = cluster_wide.into_iter().flat_map(|role| with_binding(role, account));
        cluster_wide.chain(self.namespaced(&metadata, account)).collect()
    }

    /// Returns a Role with the rights that were added for no particular namespace, and its binding.
    pub(super) fn in_one_role(&self, metadata: Value, account: &ServiceAccount) -> Vec<Value> {
        let role = role("Role", metadata, self.everywhere.iter());
        role.into_iter().flat_map(|role| with_binding(role, account)).collect()
    }

    /// Describes where Secrets may be read, or returns `None` if nowhere.
    pub(super) fn secrets_scope(&self) -> Option<String> {
        let has_secrets = |permissions: &BTreeSet<Permission>| {
            permissions
                .iter()
                .any(|(group, resource, ..)| group.is_empty() && resource == "secrets")
        };
        if has_secrets(&self.everywhere) {
            return Some(describe_scope([]));
        }
        let granted = self.by_namespace.iter().filter(|(_, permissions)| has_secrets(permissions));
        let names: Vec<_> = granted.map(|(namespace, _)| namespace.as_str()).collect();
        (!names.is_empty()).then(|| describe_scope(names))
    }

    fn namespaced(
        &self,
        metadata: &Value,
        account: &ServiceAccount,
    ) -> impl Iterator<Item = Value> {
        let roles = self.by_namespace.iter().filter_map(move |(namespace, permissions)| {
            let mut metadata = metadata.clone();
            metadata["namespace"] = namespace.as_str().into();
            role("Role", metadata, permissions.difference(&self.everywhere))
        });
        roles.flat_map(move |role| with_binding(role, account))
    }
}

/// Names some namespaces, or the cluster if there are none.
pub(super) fn describe_scope<'a>(namespaces: impl IntoIterator<Item = &'a str>) -> String {
    match namespaces.into_iter().collect::<Vec<_>>().as_slice() {
        [] => "the cluster".to_owned(),
        [name] => format!("the namespace {name}"),
        names => format!("the namespaces {}", names.join(", ")),
    }
}

/// Returns a role, unless it would grant nothing.
fn role<'a>(
    kind: &str,
    metadata: Value,
    permissions: impl Iterator<Item = &'a Permission>,
) -> Option<Value> {
    let mut verbs = BTreeMap::<_, Vec<_>>::new();
    for (group, resource, name, verb) in permissions {
        verbs.entry((group, resource, name)).or_default().push(verb);
    }
    let rules: Vec<_> = verbs
        .into_iter()
        .map(|((group, resource, name), verbs)| {
            let mut rule = json!({"apiGroups": [group], "resources": [resource], "verbs": verbs});
            if let Some(name) = name {
                rule["resourceNames"] = json!([name]);
            }
            rule
        })
        .collect();
    (!rules.is_empty()).then(|| {
        json!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": metadata, "rules": rules})
    })
}

/// Returns a role and its binding.
fn with_binding(role: Value, ServiceAccount { namespace, name }: &ServiceAccount) -> [Value; 2] {
    let kind = role["kind"].as_str().unwrap_or_default();
    let mut subject = json!({"kind": "ServiceAccount", "name": name});
    if !namespace.is_empty() {
        subject["namespace"] = namespace.as_str().into();
    }
    let binding = json!({
        "apiVersion": role["apiVersion"],
        "kind": format!("{kind}Binding"),
        "metadata": role["metadata"],
        "roleRef": {"apiGroup": RBAC, "kind": kind, "name": role["metadata"]["name"]},
        "subjects": [subject],
    });
    [role, binding]
}
