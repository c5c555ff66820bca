//! A WebApp, and the children that it should have.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::{Deployment, DeploymentSpec};
use k8s_openapi::api::core::v1::{
    ConfigMap, ConfigMapVolumeSource, Container, PodSpec, PodTemplateSpec, Service, ServicePort,
    ServiceSpec, Volume, VolumeMount,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector, OwnerReference};
use kube::api::ObjectMeta;
use kube::{CustomResource, Resource, ResourceExt};
use serde::{Deserialize, Serialize};

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize)]
#[kube(group = "example.com", version = "v1", kind = "WebApp", namespaced)]
#[kube(status = "WebAppStatus", schema = "disabled")]
pub(crate) struct WebAppSpec {
    image: String,
    replicas: i32,
    greeting: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct WebAppStatus {
    pub(crate) health: String,
    pub(crate) healthy: usize,
    pub(crate) total: usize,
    pub(crate) conditions: Vec<Condition>,
}

impl WebApp {
    pub(crate) fn config_map(&self) -> ConfigMap {
        let data = [("index.html".into(), self.spec.greeting.clone())];
        ConfigMap { metadata: self.child_metadata(), data: Some(data.into()), ..Default::default() }
    }

    pub(crate) fn deployment(&self) -> Deployment {
        let mount = VolumeMount {
            name: "pages".into(),
            mount_path: "/usr/share/nginx/html".into(),
            ..Default::default()
        };
        let container = Container {
            name: "web".into(),
            image: Some(self.spec.image.clone()),
            volume_mounts: Some(vec![mount]),
            ..Default::default()
        };
        let volume = Volume {
            name: "pages".into(),
            config_map: Some(ConfigMapVolumeSource { name: self.name_any(), ..Default::default() }),
            ..Default::default()
        };
        let template = PodTemplateSpec {
            metadata: Some(ObjectMeta { labels: Some(self.pod_labels()), ..Default::default() }),
            spec: Some(PodSpec {
                containers: vec![container],
                volumes: Some(vec![volume]),
                ..Default::default()
            }),
        };
        let spec = DeploymentSpec {
            replicas: Some(self.spec.replicas),
            selector: LabelSelector { match_labels: Some(self.pod_labels()), ..Default::default() },
            template,
            ..Default::default()
        };
        Deployment { metadata: self.child_metadata(), spec: Some(spec), status: None }
    }

    pub(crate) fn service(&self) -> Service {
        let spec = ServiceSpec {
            selector: Some(self.pod_labels()),
            ports: Some(vec![ServicePort { port: 80, ..Default::default() }]),
            ..Default::default()
        };
        Service { metadata: self.child_metadata(), spec: Some(spec), status: None }
    }

    fn child_metadata(&self) -> ObjectMeta {
        let owner = self.controller_owner_ref(&());
        let owner = owner.map(|owner| OwnerReference { block_owner_deletion: Some(true), ..owner });
        ObjectMeta {
            name: self.metadata.name.clone(),
            namespace: self.metadata.namespace.clone(),
            owner_references: Some(owner.into_iter().collect()),
            ..Default::default()
        }
    }

    fn pod_labels(&self) -> BTreeMap<String, String> {
        [("app".into(), self.name_any())].into()
    }
}
