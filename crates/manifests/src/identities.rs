//! Reads only which objects a manifest has. It builds no tree of values, so the memory that it takes
//! does not depend on what else the objects hold.

use serde::Deserialize;
use serde_saphyr::options::DuplicateKeyPolicy;

const MAX_DOCUMENTS: usize = 50_000;
const MAX_NODES: usize = 2_000_000;

/// The names of one object. A field that the manifest lacks is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    /// Its `apiVersion`.
    pub api_version: String,
    /// Its `kind`.
    pub kind: String,
    /// Its `metadata.namespace`.
    pub namespace: String,
    /// Its `metadata.name`.
    pub name: String,
}

/// A manifest that cannot be read. The parser's own error is dropped, since it could quote a Secret.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("line {0} is not valid in a manifest")]
pub struct InvalidManifest(u64);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Object {
    api_version: Option<String>,
    kind: Option<String>,
    metadata: Option<Metadata>,
    items: Option<Vec<Object>>,
}

#[derive(Default, Deserialize)]
struct Metadata {
    name: Option<String>,
    namespace: Option<String>,
}

/// Returns the objects in a stream of YAML documents, with the items of any `List` in its place.
pub fn identities(manifest: &str) -> Result<Vec<Identity>, InvalidManifest> {
    let options = serde_saphyr::options! {
        // Charts often repeat a label, and Helm lets that pass.
        duplicate_keys: DuplicateKeyPolicy::FirstWins,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_documents: MAX_DOCUMENTS,
            max_events: 2 * MAX_NODES,
            max_nodes: MAX_NODES,
            max_depth: crate::limits::MAX_DEPTH,
        },
    };
    let documents: Vec<Object> = serde_saphyr::from_multiple_with_options(manifest, options)
        .map_err(|error| InvalidManifest(error.location().map_or(1, |at| at.line())))?;
    let objects = documents.into_iter().flat_map(|mut object| {
        let is_list = object.kind.as_ref().is_some_and(|kind| kind.ends_with("List"));
        object.items.take().filter(|_| is_list).unwrap_or_else(|| vec![object])
    });
    let identities = objects.map(|Object { api_version, kind, metadata, .. }| {
        let Metadata { name, namespace } = metadata.unwrap_or_default();
        let [api_version, kind, namespace, name] =
            [api_version, kind, namespace, name].map(Option::unwrap_or_default);
        Identity { api_version, kind, namespace, name }
    });
    Ok(identities.filter(|identity| *identity != Identity::default()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_documents_repeated_keys_and_lists_are_read_as_helm_reads_them() {
        let manifest = "\
---
# Source: shop/templates/empty.yaml
---
apiVersion: v1
kind: ConfigMap
metadata: {name: 12e4567, namespace: , labels: {a: b, a: c}}
data: {limit: .inf}
---
apiVersion: v1
kind: List
items:
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}}
";
        let found = identities(manifest).unwrap();
        let names: Vec<_> = found.iter().map(|one| (&*one.namespace, &*one.name)).collect();
        assert_eq!(names, [("", "12e4567"), ("shop", "web")]);
    }

    #[test]
    fn an_error_quotes_nothing_of_the_manifest() {
        let error = identities("kind: Secret\nmetadata: hush\n").unwrap_err();
        assert_eq!(error.to_string(), "line 2 is not valid in a manifest");
    }
}
