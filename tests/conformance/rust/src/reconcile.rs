//! The conformance reconciler.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tributary_sdk::{Child, Needs, Reconcile, ReconcileInput, ReconcileOutput};
use tributary_sdk::{Result, Subject, cache};

use crate::{Config, describe};

#[derive(Deserialize)]
pub(crate) struct Want {
    object: Value,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Hold {
    api_version: String,
    kind: String,
    namespace: Option<String>,
    name: Option<String>,
    reason: String,
}

impl Want {
    fn child(&self) -> Result<Child> {
        let child = Child::want(&self.object)?;
        Ok(match &self.reason {
            Some(reason) => child.because(reason),
            None => child,
        })
    }
}

impl Hold {
    fn child(&self) -> Child {
        let (version, kind, reason) = (&self.api_version, &self.kind, &self.reason);
        match (&self.namespace, &self.name) {
            (Some(namespace), Some(name)) => Child::hold_in(version, kind, namespace, name, reason),
            (None, Some(name)) => Child::hold(version, kind, name, reason),
            (_, None) => Child::hold_kind(version, kind, reason),
        }
    }
}

fn count(output: ReconcileOutput, objects: Vec<Value>) -> Result<ReconcileOutput> {
    output.status(&json!({"result": objects.len()}))
}

impl Reconcile for Config {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        self.needs(subject)
    }

    fn reconcile(&self, input: &ReconcileInput) -> Result<ReconcileOutput> {
        let wanted: Vec<_> = self.want.iter().map(Want::child).collect::<Result<_>>()?;
        let children = wanted.into_iter().chain(self.hold.iter().map(Hold::child));
        let output = ReconcileOutput::children(children).finalized(self.finalized);
        match &*self.r#do {
            "want" => Ok(output),
            "echo" => {
                let result = json!({
                    "parent": input.parent::<Value>()?["metadata"]["name"],
                    "text": self.text,
                    "now": input.now(),
                    "finalizing": input.finalizing(),
                    "children": describe(input.child_groups())?,
                    "sources": describe(input.source_groups())?,
                });
                let output = output.requeue_after(Duration::from_secs(90));
                output.status(&json!({"result": result}))
            }
            "entry" => count(output, input.children_of(&self.text)?),
            "source" => count(output, input.source(&self.text)?),
            "read" => {
                let groups = cache::read(&self.text, self.filter())?;
                output.status(&json!({"result": describe(&groups)?}))
            }
            _ => Err(self.misbehave()),
        }
    }
}
