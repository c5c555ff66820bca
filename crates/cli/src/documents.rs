//! Finds objects among documents, reads their metadata and patches them.

use json_patch::PatchOperation;
use serde_json::Value;
use tributary_client::{Key, Kind, Labels, Resource};
use tributary_manifests::Document;
use tributary_runtime::DryRun;

pub(crate) fn kind(document: &Document) -> Kind {
    Kind::new(document.api_version(), document.kind())
}

pub(crate) fn has_kind(document: &Document, kind: &Kind) -> bool {
    document.kind() == kind.kind && document.api_version() == kind.api_version
}

/// Finds an object by its kind and name. The last one wins, as it would with `kubectl apply`.
pub(crate) fn find<'a>(documents: &'a [Document], kind: &Kind, name: &str) -> Option<&'a Document> {
    documents.iter().rfind(|document| has_kind(document, kind) && document.name() == Some(name))
}

/// Returns `metadata.namespace`, unless it is absent or empty.
pub(crate) fn namespace(document: &Document) -> Option<&str> {
    document.get("metadata").get("namespace").as_str().filter(|name| !name.is_empty())
}

/// Parses the `labels` field of `holder`, which is usually an object's metadata.
pub(crate) fn labels(holder: &Value) -> anyhow::Result<Labels> {
    Ok(Labels::from_json(holder["labels"].to_string().as_bytes())?)
}

/// Returns the key of an object. The namespace is ignored if the resource is cluster-scoped.
pub(crate) fn key(resource: &Resource, namespace: &str, name: &str) -> Key {
    Key::new(if resource.namespaced { namespace } else { "" }, name)
}

/// Returns the key of an object that a server has sent.
pub(crate) fn stored_key(document: &Document) -> Key {
    Key::new(namespace(document).unwrap_or_default(), document.name().unwrap_or_default())
}

/// Applies the patches of a dry run to its parent.
pub(crate) fn apply_writes(parent: &mut Value, run: &DryRun) -> anyhow::Result<()> {
    Ok(json_patch::patch(parent, &changes(run)?)?)
}

/// Returns the operations of a dry run's patches. Those that `test` are left out, because a manifest
/// may lack the UID and version that they check.
pub(crate) fn changes(run: &DryRun) -> anyhow::Result<Vec<PatchOperation>> {
    let mut operations = Vec::new();
    for write in &run.writes {
        operations.extend(serde_json::from_str::<Vec<PatchOperation>>(&write.patch)?);
    }
    operations.retain(|operation| !matches!(operation, PatchOperation::Test(_)));
    Ok(operations)
}
