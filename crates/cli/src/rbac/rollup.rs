//! Works out what a Rollup's ServiceAccount must be allowed to list.

use std::collections::BTreeSet;

use serde_json::Value;
use tributary_client::{Endpoint, Resource};
use tributary_reconcile::Selection;

use super::dynamic_sources::{named_resources, secrets};
use super::kind_name::KindName;
use super::lookup::ResourceLookup;
use super::permissions::{Permissions, ServiceAccount};
use super::role_set::rollup_metadata;
use crate::console::{escape, say};
use crate::documents;
use crate::rollups::Rollup;

/// The chart's ServiceAccount for the Rollups that name none.
const VIEWER: &str = "tributary-viewer";

/// Returns a Role and its binding for the kinds that a Rollup names, and for the `chosen` ones.
pub(super) fn manifests(
    rollup: &Rollup,
    operator: &ServiceAccount,
    chosen: &[Resource],
    lookup: &mut ResourceLookup,
) -> anyhow::Result<Vec<Value>> {
    let (spec, subject) = (&rollup.spec, format!("Rollup {}", escape(rollup.key.name())));
    let names = spec.kinds.iter().chain(spec.expect.iter().map(|expected| &expected.kind));
    let mut resources = named_resources(names, &subject, lookup)?;
    if spec.kinds.is_empty() {
        resources.extend_from_slice(chosen);
    }
    match &rollup.rules.selection {
        Selection::InventoryOf(owner) => {
            let (kind, group) = (owner.kind.kind.clone(), Some(owner.kind.group().to_owned()));
            resources.extend(lookup.find_by_name(&KindName { kind, group })?);
        }
        Selection::HelmRelease(_) => resources.push(secrets()),
        Selection::Labels(_) | Selection::Objects(_) => {}
    }
    let mut permissions = Permissions::default();
    for resource in resources.iter().filter(|resource| resource.namespaced) {
        permissions.add(resource, Endpoint::Object, &BTreeSet::new(), &["list"]);
    }

    let namespace = documents::namespace(&rollup.document);
    let account = match &spec.service_account_name {
        Some(name) => ServiceAccount {
            namespace: namespace.unwrap_or_default().to_owned(),
            name: name.clone(),
        },
        None => ServiceAccount { name: VIEWER.to_owned(), ..operator.clone() },
    };
    if permissions.secrets_scope().is_some() {
        say!(
            "warning: the Role of {subject} lets the ServiceAccount {} list every Secret in the \
             Rollup's namespace. Whoever can write a Rollup there can then read them",
            account.name
        );
    }
    if spec.kinds.is_empty() && chosen.is_empty() {
        let sight = match &spec.service_account_name {
            Some(name) => format!(
                "only those that the ServiceAccount {name} may list; bind the ClusterRole `view` to it, or"
            ),
            None => "those that the `view` role may list; for any other,".to_owned(),
        };
        say!(
            "note: {subject} does not name its children's kinds, and sees {sight} name them with --kinds"
        );
    }
    Ok(permissions.in_one_role(rollup_metadata(rollup.key.name(), namespace), &account))
}
