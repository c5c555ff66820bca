//! Gives a Pool one ConfigMap for each of its members.

use serde::Deserialize;
use serde_json::json;
use tributary_sdk::{Child, Needs, Reconcile, ReconcileInput, ReconcileOutput, Result, Subject};

#[derive(Deserialize)]
struct Config {
    greeting: String,
}

#[derive(Deserialize)]
struct Pool {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
}

#[derive(Deserialize)]
struct Spec {
    /// It has no default. An error keeps the children, whereas an empty list would delete them.
    members: Vec<String>,
}

impl Reconcile for Config {
    /// Names the fields that `reconcile` reads. It is shown no others.
    fn check(&self, subject: &Subject) -> Result<Needs> {
        if subject.is_parent() {
            return Ok(Needs::fields(["/spec/members"]));
        }
        Ok(Needs::identity())
    }

    /// Returns every child that should exist. Any other is deleted.
    fn reconcile(&self, input: &ReconcileInput) -> Result<ReconcileOutput> {
        let pool: Pool = input.parent()?;
        let mut children = Vec::new();
        for member in pool.spec.members {
            let child = Child::want(&json!({
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"name": format!("{}-{member}", pool.metadata.name)},
                "data": {"greeting": format!("{}, {member}", self.greeting)},
            }))?;
            children.push(child.because(format!("spec.members lists {member}")));
        }
        Ok(ReconcileOutput::children(children))
    }
}

tributary_sdk::export_reconcile!(Config);
