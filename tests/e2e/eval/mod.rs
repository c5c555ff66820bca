//! `tributary eval` and `tributary crds`, which need no cluster.

mod bad_input;
mod chains;
pub(crate) mod dynamic;
mod files;
mod health_rules;
mod matching;
mod output;
mod rollups;

use crate::support::{Eval, Outcome};

const NOW: &str = "2026-01-01T00:00:00Z";

/// A Parent is as healthy as its Pods.
const AGGREGATION: &str = "\
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata: {name: main}
spec:
  parent: {apiVersion: tributary.test/v1, kind: Parent}
  sources:
    - name: pods
      apiVersion: v1
      kind: Pod
      match: {by: Label, label: parent}
  plugin: {builtin: health}
  status:
    fields: [health, total]
    conditions: [Ready]
";

const PARENT: &str = "\
apiVersion: tributary.test/v1
kind: Parent
metadata: {name: shop, namespace: default}
";

const PODS: &str = "\
apiVersion: v1
kind: Pod
metadata: {name: a, namespace: default, labels: {parent: shop}}
status: {phase: Succeeded}
---
apiVersion: v1
kind: Pod
metadata: {name: b, namespace: default, labels: {parent: shop}}
status: {phase: Failed, message: café fermé}
";

/// Returns the Aggregation, the Parent and the Pods as one file.
fn clean() -> String {
    [AGGREGATION, PARENT, PODS].join("---\n")
}

/// Evaluates one file, `input.yaml`, with JSON output.
fn eval_file(bytes: impl AsRef<[u8]>) -> Outcome {
    let eval = Eval::empty().file("input.yaml", bytes);
    eval.tributary(["eval", "-f", "input.yaml", "-o", "json", "--now", NOW])
}
