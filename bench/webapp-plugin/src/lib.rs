//! Returns the same children as the template in `deploy/examples/webapp`.

use serde::Deserialize;
use serde_json::json;
use tributary_sdk::{Child, Needs, Reconcile, ReconcileInput, ReconcileOutput, Result, Subject};

#[derive(Deserialize)]
struct WebApps;

#[derive(Deserialize)]
struct WebApp {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
}

#[derive(Deserialize)]
struct Spec {
    image: String,
    replicas: u32,
    greeting: String,
}

impl Reconcile for WebApps {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        Ok(if subject.source.is_none() { Needs::fields(["/spec"]) } else { Needs::identity() })
    }

    fn reconcile(&self, input: &ReconcileInput) -> Result<ReconcileOutput> {
        let WebApp { metadata: Metadata { name }, spec } = input.parent()?;
        let (metadata, labels) = (json!({"name": name}), json!({"app": name}));
        let config = Child::want(&json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": metadata,
            "data": {"index.html": spec.greeting},
        }))?;
        let mount = json!({"name": "pages", "mountPath": "/usr/share/nginx/html"});
        let pod = json!({
            "containers": [{"name": "web", "image": spec.image, "volumeMounts": [mount]}],
            "volumes": [{"name": "pages", "configMap": {"name": name}}],
        });
        let deployment = Child::want(&json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": metadata,
            "spec": {
                "replicas": spec.replicas,
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": pod},
            },
        }))?;
        let service = Child::want(&json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": metadata,
            "spec": {"selector": labels, "ports": [{"port": 80}]},
        }))?;
        Ok(ReconcileOutput::children([config, deployment, service]))
    }
}

tributary_sdk::export_reconcile!(WebApps);
