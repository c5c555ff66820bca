//! A native plugin that returns an [`Outcome`], and a native stand-in for `health`.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use tributary_reconcile::{Plugin, PluginUse};
use tributary_sandbox::{
    Call, Export, Group, HeldChild, Imports, Input, Needs, Output, ReconcileInput, ReconcileOutput,
    Subject, WantedChild,
};

use super::outcome::{Outcome, is_healthy};
use crate::simulation::aggregate::stamp;
use crate::simulation::object::{API_VERSION, Kind};
use crate::simulation::plugin::answer;
use crate::simulation::recorder::Case;
use crate::simulation::state::Simulation;

pub(in crate::simulation) fn resolve(sim: &Simulation, used: &PluginUse) -> Arc<dyn Plugin> {
    if used.is_health() { Arc::new(Health(sim.clone())) } else { Arc::new(Reconciler(sim.clone())) }
}

struct Reconciler(Simulation);

impl Plugin for Reconciler {
    fn identity(&self) -> String {
        "reconciler".to_owned()
    }

    fn check(&self, _: Export, _: &str, _: &Subject, _: Arc<dyn Imports>) -> Call<Needs> {
        needs(&["/metadata/uid", "/spec", "/status/isFailing"])
    }

    fn transform(&self, _: &str, _: &str) -> Call<Option<String>> {
        unreachable!("the Controller has no transforms")
    }

    fn aggregate(&self, _: &Input, _: Timestamp, _: Arc<dyn Imports>) -> Call<Output> {
        unreachable!("a Controller calls `reconcile`")
    }

    fn reconcile(
        &self,
        input: &ReconcileInput,
        _: Timestamp,
        imports: Arc<dyn Imports>,
    ) -> Call<ReconcileOutput> {
        let parent: Value = serde_json::from_str(&input.parent).unwrap();
        let mut output = ReconcileOutput {
            status: Some(json!({"stamp": stamp(&parent["metadata"]["uid"])}).to_string()),
            children: Vec::new(),
            held: Vec::new(),
            finalized: false,
            requeue_after_ms: None,
        };
        let (fails, mut state) = (self.0.injects_fault(), self.0.lock());
        let shown = [&input.children, &input.sources].map(|groups| objects(groups));
        match state.begin_call(&parent, input.finalizing, shown, fails) {
            Some(outcome) => {
                if outcome.is_unsure {
                    imports.query("undeclared", "up");
                }
                fill(&mut output, outcome);
            }
            None if parent["spec"]["mode"] == "malformed" => {
                let kind = Kind::Child.name();
                let child =
                    json!({"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": "x"}});
                output.children = vec![WantedChild { object: child.to_string(), reason: None }; 2];
                state.recorder.record(Case::MalformedResult, &parent["metadata"]);
            }
            None => {
                state.recorder.record(Case::PluginFailed, &parent["metadata"]);
                return answer(Err("it failed"));
            }
        }
        answer(Ok(output))
    }
}

fn fill(output: &mut ReconcileOutput, outcome: &Outcome) {
    let wanted = |child: &Value| WantedChild { object: child.to_string(), reason: None };
    let held = |name: Option<&&str>| HeldChild {
        api_version: API_VERSION.to_owned(),
        kind: Kind::Child.name().to_owned(),
        namespace: None,
        name: name.map(ToString::to_string),
        reason: "it waits".to_owned(),
    };
    let names = outcome.held.iter().map(Some).chain(outcome.holds_kind.then_some(None));
    output.children = outcome.wanted.values().map(wanted).collect();
    output.held = names.map(held).collect();
    output.finalized = outcome.finalized;
}

struct Health(Simulation);

impl Plugin for Health {
    fn identity(&self) -> String {
        "health".to_owned()
    }

    fn check(&self, _: Export, _: &str, _: &Subject, _: Arc<dyn Imports>) -> Call<Needs> {
        needs(&["/status"])
    }

    fn transform(&self, text: &str, _: &str) -> Call<Option<String>> {
        if self.0.injects_fault() {
            self.0.record(Case::TransformFailed, text);
            return answer(Err("it failed"));
        }
        let child = serde_json::from_str(text).unwrap();
        let status = if is_healthy(&child) { "Healthy" } else { "Degraded" };
        answer(Ok(Some(json!({"health": {"status": status, "message": ""}}).to_string())))
    }

    fn aggregate(&self, input: &Input, _: Timestamp, _: Arc<dyn Imports>) -> Call<Output> {
        let children = objects(&input.children);
        let healthy =
            children.iter().filter(|child| child["health"]["status"] == "Healthy").count();
        let ready = if healthy == children.len() { "True" } else { "False" };
        let status = json!({
            "healthy": healthy,
            "total": children.len(),
            "conditions": [{"type": "Ready", "status": ready, "reason": "Judged"}],
        });
        answer(Ok(Output { status: Some(status.to_string()), requeue_after_ms: None }))
    }
}

fn needs(fields: &[&str]) -> Call<Needs> {
    answer(Ok(Needs { fields: Some(fields.iter().map(ToString::to_string).collect()) }))
}

fn objects(groups: &[Group]) -> Vec<Value> {
    let parse = |group: &Group| serde_json::from_str::<Vec<Value>>(&group.objects).unwrap();
    groups.iter().flat_map(parse).collect()
}
