//! What discovery would say of a kind, as far as files can tell.

use serde_json::Value;
use tributary_cache::{Kind, Resource};

use crate::cluster::kinds::{built_in, crd, crd_version, has_status};
use crate::console;
use crate::input::{Document, suggest};

pub(super) struct Discovered {
    pub(super) resource: Resource,
    /// Whether it is built in, or its CRD is in the input. If not, the rest is a guess: it has a
    /// status subresource, and it is namespaced if any of its objects names a namespace.
    pub(super) is_known: bool,
}

pub(super) fn discover(
    kind: &Kind,
    documents: &[Document],
    presume_namespaced: bool,
) -> Discovered {
    let is_built_in = kind.is_built_in();
    let crd = crd(kind, documents);
    let (namespaced, status_subresource) = match crd.map(|crd| &crd.value["spec"]) {
        Some(spec) => (spec["scope"] != "Cluster", crd_version(spec, kind).is_some_and(has_status)),
        None if is_built_in => (built_in(kind).is_none_or(|it| it.namespaced), true),
        None => (
            presume_namespaced
                || documents.iter().any(|it| is_of(it, kind) && namespace(&it.value).is_some()),
            true,
        ),
    };
    let plural = kind.kind.to_lowercase();
    Discovered {
        resource: Resource { kind: kind.clone(), plural, namespaced, status_subresource },
        is_known: is_built_in || crd.is_some(),
    }
}

pub(crate) fn is_of(document: &Document, kind: &Kind) -> bool {
    document.kind() == kind.kind && document.api_version() == kind.api_version
}

pub(super) fn namespace(object: &Value) -> Option<&str> {
    object["metadata"]["namespace"].as_str().filter(|name| !name.is_empty())
}

/// Points out objects that were probably meant to be of this kind.
pub(super) fn note_near_miss(kind: &Kind, documents: &[Document]) {
    let has_none = !documents.iter().any(|document| is_of(document, kind));
    let is_near = |document: &&Document| {
        let group = document.api_version().rsplit_once('/').unwrap_or_default().0;
        match document.kind() == kind.kind {
            true => {
                document.api_version() != kind.api_version && (has_none || group == kind.group())
            }
            false => has_none && suggest(&kind.kind, [document.kind()]).is_some(),
        }
    };
    if let Some(near) = documents.iter().find(is_near) {
        let (origin, found, version) = (near.origin(), near.kind(), near.api_version());
        console::say(format_args!(
            "note: {origin}: this {found} ({version}) is not a {kind}, so it is left out"
        ));
    }
}
