//! What discovery would say of a kind, as far as files can tell.

use serde_json::Value;
use tributary_cache::{Kind, Resource};

use crate::console;
use crate::input::{Document, suggest};

/// The built-in kinds that live in no namespace.
const CLUSTER_SCOPED: &[&str] = &[
    "APIService",
    "CSIDriver",
    "CSINode",
    "CertificateSigningRequest",
    "ClusterRole",
    "ClusterRoleBinding",
    "ClusterTrustBundle",
    "ComponentStatus",
    "CustomResourceDefinition",
    "DeviceClass",
    "FlowSchema",
    "IPAddress",
    "IngressClass",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PriorityClass",
    "PriorityLevelConfiguration",
    "ResourceSlice",
    "RuntimeClass",
    "ServiceCIDR",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
    "VolumeAttachment",
    "VolumeAttributesClass",
];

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
    let group = kind.group();
    let is_built_in = kind.is_built_in();
    let crd = documents.iter().rfind(|document| {
        let spec = &document.value["spec"];
        document.kind() == "CustomResourceDefinition"
            && spec["group"] == group
            && spec["names"]["kind"] == kind.kind
    });
    let (namespaced, status_subresource) = match crd.map(|crd| &crd.value["spec"]) {
        Some(spec) => (spec["scope"] != "Cluster", has_status_subresource(spec, kind)),
        None if is_built_in => (!CLUSTER_SCOPED.contains(&kind.kind.as_str()), true),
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

pub(super) fn is_of(document: &Document, kind: &Kind) -> bool {
    document.kind() == kind.kind && document.api_version() == kind.api_version
}

pub(super) fn namespace(object: &Value) -> Option<&str> {
    object["metadata"]["namespace"].as_str().filter(|name| !name.is_empty())
}

fn has_status_subresource(crd: &Value, kind: &Kind) -> bool {
    let version = kind.api_version.rsplit('/').next();
    let mut versions = crd["versions"].as_array().into_iter().flatten();
    versions.any(|it| it["name"].as_str() == version && it["subresources"]["status"].is_object())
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
