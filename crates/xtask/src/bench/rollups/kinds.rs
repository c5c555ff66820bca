//! The kinds that applications are made of, and the CRDs that a cluster has besides.

use std::iter;

use anyhow::Result;
use serde_json::{Value, json};
use tributary_testkit::parse_yaml;

/// How many CRDs each API group has. A few large projects bring most of a cluster's CRDs.
const GROUP_SIZES: [usize; 10] = [20, 3, 10, 6, 1, 15, 2, 8, 5, 5];
/// With its description, each field adds about 300 bytes to a CRD's schema.
const SCHEMA_FIELDS: usize = 60;

pub(super) struct Kind {
    /// An object of it, without metadata.
    pub(super) object: Value,
    /// The status of a Healthy object, and of a Degraded one, if the kind has such.
    pub(super) healthy: Option<Value>,
    pub(super) degraded: Option<Value>,
    /// Where etcd has its objects, below `/registry`.
    pub(super) folder: String,
}

impl Kind {
    fn new(api_version: &str, kind: &str, folder: &str, mut object: Value) -> Self {
        object["apiVersion"] = api_version.into();
        object["kind"] = kind.into();
        Self { object, healthy: None, degraded: None, folder: folder.to_owned() }
    }

    fn healthy(self, status: Value) -> Self {
        Self { healthy: Some(status), ..self }
    }

    /// The `view` role does not cover Secrets, so they cost reviews and do not count.
    pub(super) fn is_visible(&self) -> bool {
        self.object["kind"] != "Secret"
    }

    pub(super) fn built_in() -> Result<Vec<Self>> {
        let pod = parse_yaml(include_str!("../pod.yaml"))?.remove(0);
        let labels = json!({"app": "web"});
        let workload = json!({"spec": {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod["spec"]},
        }});
        let available = json!({
            "observedGeneration": 1,
            "replicas": 1,
            "updatedReplicas": 1,
            "readyReplicas": 1,
            "availableReplicas": 1,
        });
        let service = json!({"spec": {"clusterIP": "None", "ports": [{"port": 80}]}});
        let claim = json!({"spec": {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "1Gi"}},
        }});
        let backend = json!({"service": {"name": "web", "port": {"number": 80}}});
        let ingress = json!({"spec": {"defaultBackend": backend}});
        let (text, network) = (json!({"file": "x".repeat(2000)}), "networking.k8s.io/v1");
        Ok(vec![
            Self::new("apps/v1", "Deployment", "deployments", workload.clone())
                .healthy(available.clone()),
            Self::new("v1", "Service", "services/specs", service),
            Self::new("v1", "ConfigMap", "configmaps", json!({"data": text})),
            Self::new("v1", "Secret", "secrets", json!({"stringData": text})),
            Self::new("v1", "Pod", "pods", json!({"spec": pod["spec"]}))
                .healthy(pod["status"].clone()),
            Self::new("apps/v1", "StatefulSet", "statefulsets", workload).healthy(available),
            Self::new("v1", "ServiceAccount", "serviceaccounts", json!({})),
            Self::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims", claim)
                .healthy(json!({"phase": "Bound"})),
            Self::new(network, "Ingress", "ingress", ingress)
                .healthy(json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}})),
            Self::new(network, "NetworkPolicy", "networkpolicies", json!({"spec": {}})),
        ])
    }
}

/// A CRD. Of every five, one is cluster-scoped and one has no status.
pub(super) struct Crd {
    number: usize,
    pub(super) group: String,
}

impl Crd {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let sizes = GROUP_SIZES.into_iter().cycle().enumerate();
        let groups = sizes.flat_map(|(group, size)| iter::repeat_n(group, size));
        groups
            .enumerate()
            .map(|(number, group)| Self { number, group: format!("project{group}.example.com") })
    }

    pub(super) fn is_namespaced(&self) -> bool {
        self.number % 5 != 4
    }

    fn has_status(&self) -> bool {
        self.number % 5 != 2
    }

    pub(super) fn plural(&self) -> String {
        format!("widget{}s", self.number)
    }

    fn name(&self) -> String {
        format!("Widget{}", self.number)
    }

    pub(super) fn kind(&self) -> Kind {
        let spec: Value = (0..10).map(|field| (format!("field{field}"), "a setting")).collect();
        let (api_version, folder) =
            (format!("{}/v1", self.group), format!("{}/{}", self.group, self.plural()));
        let status = |type_: &str| {
            let condition = json!({
                "type": type_,
                "status": "True",
                "reason": "Reconciled",
                "message": "The last reconciliation has ended",
                "lastTransitionTime": "2026-01-05T09:30:00Z",
            });
            self.has_status().then(|| json!({"observedGeneration": 1, "conditions": [condition]}))
        };
        let kind = Kind::new(&api_version, &self.name(), &folder, json!({"spec": spec}));
        Kind { healthy: status("Ready"), degraded: status("Stalled"), ..kind }
    }

    pub(super) fn manifest(&self) -> Value {
        let field = json!({"type": "string", "description": "What this field is for. ".repeat(11)});
        let fields: Value =
            (0..SCHEMA_FIELDS).map(|number| (format!("field{number}"), field.clone())).collect();
        let mut properties = json!({"spec": {"type": "object", "properties": fields}});
        let mut subresources = json!({});
        if self.has_status() {
            properties["status"] =
                json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
            subresources["status"] = json!({});
        }
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{}.{}", self.plural(), self.group)},
            "spec": {
                "group": self.group,
                "scope": if self.is_namespaced() { "Namespaced" } else { "Cluster" },
                "names": {"kind": self.name(), "plural": self.plural()},
                "versions": [{
                    "name": "v1",
                    "served": true,
                    "storage": true,
                    "subresources": subresources,
                    "schema": {"openAPIV3Schema": {"type": "object", "properties": properties}},
                }],
            },
        })
    }
}
