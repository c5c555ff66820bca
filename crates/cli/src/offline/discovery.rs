//! Infers from documents what a server's discovery would say of a kind.

use std::collections::BTreeSet;

use tributary_api::GROUP;
use tributary_client::{Kind, Resource, Schema, Verbs, WrongVersion};
use tributary_manifests::Document;
use tributary_reconcile::{Rules, suggest};

use crate::cluster::FetchedKind;
use crate::cluster::kinds::{built_in, crd, crd_schema, crd_version, has_status, served_versions};
use crate::console::say;
use crate::documents::{has_kind, namespace};

pub(crate) struct Discovered {
    pub(crate) resource: Resource,
    /// Whether the kind is built in or has its CRD in the input. Otherwise `resource` is a guess:
    /// it has a status subresource, and is namespaced if any of its objects names a namespace.
    pub(super) is_known: bool,
    pub(super) schema: Option<Schema>,
    /// Set if the kind's CRD does not serve this version.
    pub(super) wrong_version: Option<WrongVersion>,
    /// Set if the input has objects of the kind, but only in other versions.
    pub(super) other_versions: Option<WrongVersion>,
}

impl Discovered {
    /// Uses a server's discovery. A CRD in the input overrides the server's schema.
    pub(super) fn from_server(fetched: &FetchedKind, documents: &[Document]) -> Self {
        let kind = &fetched.resource.kind;
        let given = crd(kind, documents).and_then(|crd| crd_schema(crd, kind));
        Self::new(fetched.resource.clone(), true, given.or_else(|| fetched.schema.clone()))
    }

    fn new(mut resource: Resource, is_known: bool, schema: Option<Schema>) -> Self {
        resource.statusless = schema.as_ref().is_some_and(Schema::is_statusless);
        Self { resource, is_known, schema, wrong_version: None, other_versions: None }
    }
}

pub(crate) fn discover(
    kind: &Kind,
    documents: &[Document],
    presume_namespaced: bool,
) -> Discovered {
    let is_built_in = kind.is_built_in();
    let crd = crd(kind, documents);
    let (namespaced, status_subresource) = match &crd.map(|crd| crd.get("spec").to_value()) {
        Some(spec) => (spec["scope"] != "Cluster", crd_version(spec, kind).is_some_and(has_status)),
        None if is_built_in => (built_in(kind).is_none_or(|resource| resource.namespaced), true),
        None if kind.group() == GROUP => (kind.kind == "Rollup", true),
        None => (
            presume_namespaced
                || documents
                    .iter()
                    .any(|document| has_kind(document, kind) && namespace(document).is_some()),
            true,
        ),
    };
    let plural = kind.kind.to_lowercase();
    let resource = Resource {
        kind: kind.clone(),
        plural,
        namespaced,
        status_subresource,
        statusless: false,
        verbs: Verbs::ALL,
    };
    let schema = crd.and_then(|crd| crd_schema(crd, kind));
    let unless_among = |served: Vec<String>| {
        let is_wrong = !served.is_empty() && !served.contains(&kind.api_version);
        is_wrong.then(|| WrongVersion { kind: kind.clone(), served })
    };
    Discovered {
        wrong_version: crd.map(served_versions).and_then(unless_among),
        other_versions: unless_among(versions_in_use(kind, documents)).filter(|_| crd.is_none()),
        ..Discovered::new(resource, is_built_in || crd.is_some(), schema)
    }
}

/// Whether a Controller suggests that a kind is namespaced, if nothing else describes it. Most children
/// are, and so are their parents, unless some kind of child is known to be cluster-scoped.
pub(super) fn suggests_namespaced(rules: &Rules, kind: &Kind, documents: &[Document]) -> bool {
    let mut children = rules.children().iter().map(|children| &children.kind);
    if rules.controller.is_some() && kind == rules.parent_kind() {
        children.all(|child| discover(child, documents, true).resource.namespaced)
    } else {
        children.any(|child| child == kind)
    }
}

/// Returns the API versions in which the input has objects of this group and kind.
fn versions_in_use(kind: &Kind, documents: &[Document]) -> Vec<String> {
    let alike = documents.iter().filter(|document| has_group_and_kind(document, kind));
    let versions: BTreeSet<_> = alike.map(Document::api_version).collect();
    versions.into_iter().map(str::to_owned).collect()
}

fn has_group_and_kind(document: &Document, kind: &Kind) -> bool {
    document.kind() == kind.kind && api_group(document.api_version()) == kind.group()
}

pub(super) fn api_group(api_version: &str) -> &str {
    api_version.rsplit_once('/').unwrap_or_default().0
}

/// Prints a note about an object that was probably meant to be of this kind.
pub(super) fn note_near_miss(kind: &Kind, documents: &[Document]) {
    let has_none = !documents.iter().any(|document| has_kind(document, kind));
    let is_near = |document: &&Document| {
        let is_other_version = has_group_and_kind(document, kind) && !has_kind(document, kind);
        let is_similar =
            || document.kind() == kind.kind || suggest(&kind.kind, [document.kind()]).is_some();
        is_other_version || has_none && is_similar()
    };
    if let Some(near) = documents.iter().find(is_near) {
        let (origin, found, version) = (near.origin(), near.kind(), near.api_version());
        say!("note: {origin}: this {found} ({version}) is not a {kind}, so it is left out");
    }
}
