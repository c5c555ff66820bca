//! Describes built-in kinds, and kinds whose CRD is in the input, without asking a cluster.

use serde_json::Value;
use tributary_client::{Kind, Resource, Schema, Verbs};
use tributary_manifests::Document;

const NAMESPACED: u8 = 1;
/// The kind has a status subresource.
const STATUS: u8 = 2;

/// Each kind with its resource and group. A test compares this with a real server's discovery.
#[rustfmt::skip]
const BUILT_IN: &[(&str, &str, u8)] = &[
    ("ComponentStatus", "componentstatuses", 0),
    ("ConfigMap", "configmaps", NAMESPACED),
    ("Endpoints", "endpoints", NAMESPACED),
    ("Event", "events", NAMESPACED),
    ("LimitRange", "limitranges", NAMESPACED),
    ("Namespace", "namespaces", STATUS),
    ("Node", "nodes", STATUS),
    ("PersistentVolume", "persistentvolumes", STATUS),
    ("PersistentVolumeClaim", "persistentvolumeclaims", NAMESPACED | STATUS),
    ("Pod", "pods", NAMESPACED | STATUS),
    ("PodTemplate", "podtemplates", NAMESPACED),
    ("ReplicationController", "replicationcontrollers", NAMESPACED | STATUS),
    ("ResourceQuota", "resourcequotas", NAMESPACED | STATUS),
    ("Secret", "secrets", NAMESPACED),
    ("Service", "services", NAMESPACED | STATUS),
    ("ServiceAccount", "serviceaccounts", NAMESPACED),
    ("MutatingAdmissionPolicy", "mutatingadmissionpolicies.admissionregistration.k8s.io", 0),
    ("MutatingAdmissionPolicyBinding", "mutatingadmissionpolicybindings.admissionregistration.k8s.io", 0),
    ("MutatingWebhookConfiguration", "mutatingwebhookconfigurations.admissionregistration.k8s.io", 0),
    ("ValidatingAdmissionPolicy", "validatingadmissionpolicies.admissionregistration.k8s.io", STATUS),
    ("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings.admissionregistration.k8s.io", 0),
    ("ValidatingWebhookConfiguration", "validatingwebhookconfigurations.admissionregistration.k8s.io", 0),
    ("CustomResourceDefinition", "customresourcedefinitions.apiextensions.k8s.io", STATUS),
    ("APIService", "apiservices.apiregistration.k8s.io", STATUS),
    ("ControllerRevision", "controllerrevisions.apps", NAMESPACED),
    ("DaemonSet", "daemonsets.apps", NAMESPACED | STATUS),
    ("Deployment", "deployments.apps", NAMESPACED | STATUS),
    ("ReplicaSet", "replicasets.apps", NAMESPACED | STATUS),
    ("StatefulSet", "statefulsets.apps", NAMESPACED | STATUS),
    ("HorizontalPodAutoscaler", "horizontalpodautoscalers.autoscaling", NAMESPACED | STATUS),
    ("CronJob", "cronjobs.batch", NAMESPACED | STATUS),
    ("Job", "jobs.batch", NAMESPACED | STATUS),
    ("CertificateSigningRequest", "certificatesigningrequests.certificates.k8s.io", STATUS),
    ("ClusterTrustBundle", "clustertrustbundles.certificates.k8s.io", 0),
    ("Lease", "leases.coordination.k8s.io", NAMESPACED),
    ("EndpointSlice", "endpointslices.discovery.k8s.io", NAMESPACED),
    ("Event", "events.events.k8s.io", NAMESPACED),
    ("FlowSchema", "flowschemas.flowcontrol.apiserver.k8s.io", STATUS),
    ("PriorityLevelConfiguration", "prioritylevelconfigurations.flowcontrol.apiserver.k8s.io", STATUS),
    ("IPAddress", "ipaddresses.networking.k8s.io", 0),
    ("Ingress", "ingresses.networking.k8s.io", NAMESPACED | STATUS),
    ("IngressClass", "ingressclasses.networking.k8s.io", 0),
    ("NetworkPolicy", "networkpolicies.networking.k8s.io", NAMESPACED),
    ("ServiceCIDR", "servicecidrs.networking.k8s.io", STATUS),
    ("RuntimeClass", "runtimeclasses.node.k8s.io", 0),
    ("PodDisruptionBudget", "poddisruptionbudgets.policy", NAMESPACED | STATUS),
    ("ClusterRole", "clusterroles.rbac.authorization.k8s.io", 0),
    ("ClusterRoleBinding", "clusterrolebindings.rbac.authorization.k8s.io", 0),
    ("Role", "roles.rbac.authorization.k8s.io", NAMESPACED),
    ("RoleBinding", "rolebindings.rbac.authorization.k8s.io", NAMESPACED),
    ("DeviceClass", "deviceclasses.resource.k8s.io", 0),
    ("ResourceClaim", "resourceclaims.resource.k8s.io", NAMESPACED | STATUS),
    ("ResourceClaimTemplate", "resourceclaimtemplates.resource.k8s.io", NAMESPACED),
    ("ResourceSlice", "resourceslices.resource.k8s.io", 0),
    ("PriorityClass", "priorityclasses.scheduling.k8s.io", 0),
    ("CSIDriver", "csidrivers.storage.k8s.io", 0),
    ("CSINode", "csinodes.storage.k8s.io", 0),
    ("CSIStorageCapacity", "csistoragecapacities.storage.k8s.io", NAMESPACED),
    ("StorageClass", "storageclasses.storage.k8s.io", 0),
    ("VolumeAttachment", "volumeattachments.storage.k8s.io", STATUS),
    ("VolumeAttributesClass", "volumeattributesclasses.storage.k8s.io", 0),
];

/// Returns the resource of a kind that Kubernetes itself defines, whatever the version.
pub(crate) fn built_in(kind: &Kind) -> Option<Resource> {
    BUILT_IN.iter().find_map(|&(name, resource, traits)| {
        let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
        (name == kind.kind && group == kind.group()).then(|| Resource {
            kind: kind.clone(),
            plural: plural.to_owned(),
            namespaced: traits & NAMESPACED != 0,
            status_subresource: traits & STATUS != 0,
            statusless: false,
            verbs: Verbs::ALL,
        })
    })
}

/// Returns every kind that Kubernetes itself defines, in its stable version.
pub(crate) fn all_built_in() -> impl Iterator<Item = Resource> {
    BUILT_IN.iter().filter_map(|&(name, resource, _)| {
        let api_version = match resource.split_once('.') {
            None => "v1".to_owned(),
            Some((_, "autoscaling")) => "autoscaling/v2".to_owned(),
            Some((_, group)) => format!("{group}/v1"),
        };
        built_in(&Kind::new(api_version, name))
    })
}

/// Returns the kinds that the CRDs among the documents define, in each version that they serve.
pub(crate) fn defined_kinds(documents: &[Document]) -> impl Iterator<Item = Kind> {
    let crds = documents.iter().filter(|document| document.kind() == "CustomResourceDefinition");
    crds.flat_map(|crd| {
        let name = crd.get("spec").get("names").get("kind").as_str();
        served_versions(crd).into_iter().filter_map(move |version| Some(Kind::new(version, name?)))
    })
}

/// Finds the last CRD among the documents that defines `kind`.
pub(crate) fn crd<'a>(kind: &Kind, documents: &'a [Document]) -> Option<&'a Document> {
    documents.iter().rfind(|document| {
        let spec = || document.get("spec");
        document.kind() == "CustomResourceDefinition"
            && spec().get("group").as_str() == Some(kind.group())
            && spec().get("names").get("kind").as_str() == Some(&kind.kind)
    })
}

/// Finds the entry for the kind's version in a CRD's spec.
pub(crate) fn crd_version<'a>(spec: &'a Value, kind: &Kind) -> Option<&'a Value> {
    let version = kind.api_version.rsplit('/').next();
    spec["versions"].as_array()?.iter().find(|entry| entry["name"].as_str() == version)
}

/// Returns whether a version of a CRD has a status subresource.
pub(crate) fn has_status(version: &Value) -> bool {
    version["subresources"]["status"].is_object()
}

/// Returns the schema that a CRD has for the kind's version. Of its properties only `status` is kept.
pub(crate) fn crd_schema(crd: &Document, kind: &Kind) -> Option<Schema> {
    let spec = crd.get("spec").to_value();
    let mut schema = crd_version(&spec, kind)?["schema"].get("openAPIV3Schema")?.clone();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|name, _| name == "status");
    }
    Some(Schema::new(schema))
}

/// Returns the API versions that a CRD serves.
pub(crate) fn served_versions(crd: &Document) -> Vec<String> {
    let spec = crd.get("spec").to_value();
    let versions = spec["versions"].as_array().into_iter().flatten();
    let served = versions.filter(|version| version["served"] != false);
    let api_version = |version: &Value| {
        Some(format!("{}/{}", spec["group"].as_str()?, version["name"].as_str()?))
    };
    served.filter_map(api_version).collect()
}
