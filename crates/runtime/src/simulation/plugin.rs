//! A native plugin whose result reflects all of its input, and whose every call is checked.
//!
//! An object's `spec.mode` controls it. With `broken`, the object's transform fails, and so does
//! its aggregation if it is a parent. With `hidden`, the transform leaves the object out.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use tributary_api::MatchBy;
use tributary_reconcile::Plugin;
use tributary_sandbox::{Call, CallError, Export, Filter, Imports, Input, Needs, Output, Subject};

use super::aggregate::{Members, PARTIAL, member_name, status};
use super::object::Kind;
use super::recorder::Case;
use super::state::{Simulation, State};

pub(super) struct NativePlugin {
    pub(super) sim: Simulation,
    pub(super) revision: u64,
}

impl Plugin for NativePlugin {
    fn identity(&self) -> String {
        self.revision.to_string()
    }

    fn check(&self, _: Export, _: &str, _: &Subject, _: Arc<dyn Imports>) -> Call<Needs> {
        answer(Ok(Needs { fields: Some(vec!["/spec".to_owned(), "/metadata/uid".to_owned()]) }))
    }

    fn transform(&self, text: &str, _: &str) -> Call<Option<String>> {
        if text.contains("\"transformed\"") {
            let violation = format!("transform once: a transform was given its own output: {text}");
            self.sim.lock().recorder.fail(violation);
        }
        if text.contains("broken") || self.sim.injects_fault() {
            self.sim.record(Case::TransformFailed, text);
            return answer(Err("it failed"));
        }
        let marked = || format!("{{\"transformed\":{},{}", self.revision, &text[1..]);
        answer(Ok((!text.contains("hidden")).then(marked)))
    }

    fn aggregate(&self, input: &Input, _: Timestamp, imports: Arc<dyn Imports>) -> Call<Output> {
        let parent: Value = serde_json::from_str(&input.parent).unwrap();
        let name = member_name("Parent", &parent);
        if parent["spec"]["mode"] == "broken" {
            self.sim.record(Case::PluginFailed, name);
            self.sim.lock().check_result(&parent, None);
            return answer(Err("it failed"));
        }
        let mut groups = input.children.clone();
        if self.sim.lock().scenario.by == MatchBy::Lookup {
            self.sim.record(Case::CacheRead, &name);
            let labels = parent["spec"]["selector"]["of"].as_str().map(|name| format!("of={name}"));
            let filter = Filter { cluster: None, namespace: None, name: None, labels };
            match imports.read("Child", &filter, &mut |_| {}) {
                Ok(found) => groups = found,
                // This plugin ignores the failure, so the host must discard its result.
                Err(_) => {
                    let result = status(self.revision, &parent, &[(PARTIAL.into(), 0)].into());
                    return answer(Ok(Output {
                        status: Some(result.to_string()),
                        requeue_after_ms: None,
                    }));
                }
            }
        }
        let mut members = Members::new();
        for group in groups {
            for object in serde_json::from_str::<Vec<Value>>(&group.objects).unwrap() {
                let value = object["spec"]["value"].as_u64().unwrap();
                members.insert(member_name(&group.source, &object), value);
            }
        }
        self.sim.record(Case::Computed, format_args!("{name} from {members:?}"));
        self.sim.lock().check_input(self.revision, &parent, &members);
        let result = status(self.revision, &parent, &members);
        self.sim.lock().check_result(&parent, Some(&result));
        answer(Ok(Output {
            status: Some(result.to_string()),
            requeue_after_ms: parent["spec"]["requeue"].as_u64(),
        }))
    }
}

impl State {
    fn check_input(&mut self, revision: u64, parent: &Value, members: &Members) {
        if let Some(checker) = &self.store_checker {
            self.recorder.check(checker.check_call(&self.scenario, revision, parent, members));
        }
    }

    /// `result` is `None` for a call that failed.
    fn check_result(&mut self, parent: &Value, result: Option<&Value>) {
        let metadata = &parent["metadata"];
        let id = Kind::Parent
            .ids()
            .find(|id| metadata["namespace"] == id.namespace && metadata["name"] == id.name);
        let is_excused = id.is_some_and(|id| self.may_be_forgotten(id));
        self.pacing_checker.check_call(&mut self.recorder, parent, result, is_excused);
    }
}

fn answer<T>(result: Result<T, &str>) -> Call<T> {
    Call { result: result.map_err(|cause| CallError::Returned(cause.to_owned())), logs: Vec::new() }
}
