//! Works out the rights of a source with `anyKind` or `inventory`.

use std::collections::BTreeSet;

use tributary_api::{AggregationSpec, InventoryFormat};
use tributary_client::{Endpoint, Kind, Resource};
use tributary_reconcile::{Rules, WatchedKinds};

use super::kind_name::KindName;
use super::lookup::ResourceLookup;
use super::permissions::{Permissions, describe_scope};
use crate::console::say;
use crate::error::BadInput;

const VERBS: &[&str] = &["list", "watch"];

/// Adds the rights of the dynamic sources in the operator's cluster, or of those in members. `chosen`
/// has the resources of `--kinds`.
pub(super) fn grant(
    permissions: &mut Permissions,
    (title, spec, rules): (&str, &AggregationSpec, &Rules),
    in_member: bool,
    chosen: &[Resource],
    lookup: &mut ResourceLookup,
) -> anyhow::Result<()> {
    for source in rules.watched_dynamic_sources().filter(|one| one.clusters.is_some() == in_member)
    {
        let WatchedKinds { name, kinds, inventory, namespaces, .. } = source;
        let subject = format!("source {name} of {title}");
        let any_kind =
            spec.sources.iter().find(|one| one.name == name).and_then(|one| one.any_kind.as_ref());
        let include = any_kind.map_or(&[][..], |any_kind| &any_kind.include);
        let resources = if !include.is_empty() {
            named_resources(include, &subject, lookup)?
        } else if chosen.is_empty() {
            every_resource(namespaces, &subject, permissions, lookup)?
        } else {
            let outcome = if kinds.is_some() {
                "skips every other kind, and misses its unhealthy objects. Name the same kinds in anyKind.include"
            } else {
                "cannot read a listed object of any other kind"
            };
            say!("note: with --kinds, {subject} {outcome}");
            chosen.to_vec()
        };
        for resource in resources.iter().filter(|one| kinds.is_none_or(|kinds| kinds.covers(one))) {
            permissions.add(resource, Endpoint::Object, namespaces, VERBS);
        }
        if inventory == Some(InventoryFormat::Helm) {
            permissions.add(
                &secrets(),
                Endpoint::Object,
                rules.watched_parents().namespaces,
                VERBS,
            );
        }
    }
    Ok(())
}

/// Finds the resources of `--kinds`.
pub(super) fn chosen_resources(
    names: &[KindName],
    lookup: &mut ResourceLookup,
) -> anyhow::Result<Vec<Resource>> {
    let mut resources = Vec::new();
    for name in names {
        let found = lookup.find_by_name(name)?;
        if found.is_empty() {
            return Err(BadInput(format!("--kinds: {}", unknown_kind(name))).into());
        }
        resources.extend(found);
    }
    Ok(resources)
}

/// Finds the resources that a spec names. The operator does without a kind that is not installed,
/// so such a kind does not keep the others from being granted.
pub(super) fn named_resources<'a>(
    names: impl IntoIterator<Item = &'a tributary_api::KindName>,
    subject: &str,
    lookup: &mut ResourceLookup,
) -> anyhow::Result<Vec<Resource>> {
    let mut resources = Vec::new();
    for name in names {
        let name = name.0.parse()?;
        let found = lookup.find_by_name(&name)?;
        if found.is_empty() {
            say!("warning: {subject} gets no right on one kind: {}", unknown_kind(&name));
        }
        resources.extend(found);
    }
    Ok(resources)
}

pub(super) fn secrets() -> Resource {
    Resource::namespaced(Kind::new("v1", "Secret"), "secrets")
}

/// Grants every kind in the namespaces, and returns the resources that this does not cover. A
/// wildcard for the cluster-scoped ones would open all other namespaces too.
fn every_resource(
    namespaces: &BTreeSet<String>,
    subject: &str,
    permissions: &mut Permissions,
    lookup: &mut ResourceLookup,
) -> anyhow::Result<Vec<Resource>> {
    let wildcard = Resource::namespaced(Kind::new("*/*", "*"), "*");
    permissions.add(&wildcard, Endpoint::Object, namespaces, VERBS);
    say!(
        "warning: {subject} does not name its kinds, so its roles grant access to every kind in {}, \
         and that includes every Secret. Whoever can write an Aggregation can then copy those \
         Secrets. To grant less, add a flag such as --kinds Deployment,Service,ConfigMap",
        describe_scope(namespaces.iter().map(String::as_str))
    );
    if namespaces.is_empty() { Ok(Vec::new()) } else { lookup.cluster_scoped() }
}

fn unknown_kind(name: &KindName) -> String {
    format!(
        "{name} is not built in, and neither the input nor the cluster has its CRD; give the kind \
         and not its plural, and add its API group if it is not installed yet"
    )
}
