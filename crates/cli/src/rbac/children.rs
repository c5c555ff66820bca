//! Works out the rights that a Controller needs beyond those of an Aggregation.

use serde_json::Value;
use tributary_client::{Endpoint, Resource};
use tributary_manifests::Document;
use tributary_reconcile::{Rules, Watched};

use super::permissions::{Permissions, RBAC, ServiceAccount};
use super::role_set::RoleSet;
use crate::console::say;
use crate::definitions::title;

/// Adds to the `operator`'s rights. If another account writes the children, it returns the manifests for
/// that one.
pub(super) fn grant(
    operator: &mut Permissions,
    (document, rules): (&Document, &Rules),
    mut resources: impl FnMut(Watched) -> anyhow::Result<Vec<Resource>>,
) -> anyhow::Result<Vec<Value>> {
    let Some(controller) = &rules.controller else { return Ok(Vec::new()) };
    let (parents, mut writer) = (rules.watched_parents(), Permissions::default());
    for found in resources(parents)? {
        if controller.finalizer.is_some() {
            operator.add(&found, Endpoint::Object, parents.namespaces, &["patch"]);
        }
        // A child's ownerReference sets `blockOwnerDeletion`.
        writer.add_below(&found, "/finalizers", parents.namespaces, &["update"]);
    }
    for (children, watched) in controller.children.iter().zip(rules.watched_sources()) {
        for found in resources(watched)? {
            operator.add(&found, Endpoint::Object, watched.namespaces, &["get"]);
            writer.add(&found, Endpoint::Object, watched.namespaces, &["create", "patch"]);
            if children.prunes() {
                writer.add(&found, Endpoint::Object, watched.namespaces, &["delete"]);
            }
        }
        let subject = format!("{} writes {}", title(document), children.kind);
        if children.kind.group() == RBAC {
            let verb = if children.kind.kind.ends_with("Binding") { "bind" } else { "escalate" };
            say!(
                "note: {subject}, which can grant only rights that the writer holds itself; for any \
                 other, it also needs `{verb}`, which is not printed"
            );
        }
        if children.adopt && !children.prunes() {
            say!(
                "note: {subject} and never deletes one, so `delete` is not printed; with the \
                 admission plugin OwnerReferencesPermissionEnforcement, adopting one needs it"
            );
        }
    }

    let Some(account) = &controller.service_account else {
        operator.extend(writer);
        return Ok(Vec::new());
    };
    let account =
        ServiceAccount { namespace: account.namespace.0.clone(), name: account.name.clone() };
    operator.add_impersonation(&account);
    let mut metadata = RoleSet::Operator.metadata(document);
    metadata["name"] = format!("{}:writer", metadata["name"].as_str().unwrap_or_default()).into();
    Ok(writer.bound_to(metadata, &account))
}
