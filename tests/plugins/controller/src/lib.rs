//! A controller that returns whatever its parent's spec says, so that a test decides each result.

use serde::Deserialize;
use serde_json::Value;
use tributary_sdk::{
    Child, Needs, Reconcile, ReconcileInput, ReconcileOutput, Result, Subject, export_reconcile,
};

#[derive(Deserialize)]
struct Verbatim {
    /// The fields to ask for, in place of whole objects.
    fields: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Parent {
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    children: Vec<Value>,
    /// Each is `[apiVersion, kind, name]`. An empty name holds the whole kind.
    held: Vec<[String; 3]>,
    /// Returns the existing children as they were given, in place of those of the same name.
    echo: bool,
    status: Option<Value>,
    finalized: bool,
    /// Fails with this message.
    error: Option<String>,
}

impl Reconcile for Verbatim {
    fn check(&self, _: &Subject) -> Result<Needs> {
        Ok(self.fields.clone().map_or_else(Needs::everything, Needs::fields))
    }

    fn reconcile(&self, input: &ReconcileInput) -> Result<ReconcileOutput> {
        let Parent { mut spec } = input.parent()?;
        if let Some(error) = spec.error {
            return Err(error.into());
        }
        for group in input.child_groups().iter().filter(|_| spec.echo) {
            for existing in group.objects::<Value>()? {
                spec.children.retain(|one| one["metadata"]["name"] != existing["metadata"]["name"]);
                spec.children.push(existing);
            }
        }
        let held = spec.held.iter().map(|[api_version, kind, name]| {
            Ok(if name.is_empty() {
                Child::hold_kind(api_version, kind, "the spec holds the kind")
            } else {
                Child::hold(api_version, kind, name, "the spec holds it")
            })
        });
        let children = spec.children.iter().map(Child::want).chain(held);
        let output = ReconcileOutput::children(children.collect::<Result<Vec<_>>>()?);
        let output = output.finalized(spec.finalized);
        match spec.status {
            Some(status) => output.status(&status),
            None => Ok(output),
        }
    }
}

export_reconcile!(Verbatim);
