//! Reads which objects the manifests of `-f` name.

use std::path::PathBuf;

use anyhow::ensure;
use tributary_manifests::{Document, Error};
use tributary_reconcile::Reference;

use crate::documents;

/// Returns nothing only if there are no `paths`. An object that names no namespace gets none here.
pub(super) fn references(paths: &[PathBuf]) -> anyhow::Result<Vec<Reference>> {
    let documents = tributary_manifests::read(paths)?;
    for document in &documents {
        document.check_fields_are_unique("put a `---` line between two objects")?;
    }
    let lasting = documents.iter().filter(|document| !is_helm_hook(document));
    let references = lasting.map(reference).collect::<Result<Vec<_>, _>>()?;
    // This is what a pipe holds if the command before it has failed.
    ensure!(paths.is_empty() || !references.is_empty(), "--filename: the input names no objects");
    Ok(references)
}

/// `helm template` prints the hooks too, which may be deleted once they have run, or never run.
fn is_helm_hook(document: &Document) -> bool {
    !document.value["metadata"]["annotations"]["helm.sh/hook"].is_null()
}

fn reference(document: &Document) -> Result<Reference, Error> {
    let nameless =
        || document.error_at("metadata.name", "it is missing, so nothing can be looked up");
    let name = document.name().ok_or_else(nameless)?;
    let namespace = documents::namespace(document).unwrap_or_default();
    Reference::parse(document.api_version(), document.kind(), namespace, name)
        .map_err(|cause| document.error_at("", cause))
}
