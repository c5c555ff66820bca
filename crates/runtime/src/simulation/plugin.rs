//! A native plugin whose result reflects all of its input, and whose every call is checked.
//!
//! An object's `spec.mode` controls it. With `broken`, the object's transform fails, and so does
//! its aggregation if it is a parent. With `hidden`, the transform leaves the object out.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use tributary_api::MatchBy;
use tributary_reconcile::Plugin;
use tributary_sandbox::{
    Call, CallError, Export, Filter, Group, Imports, Input, Needs, Output, Subject,
};

use super::aggregate::{Members, PARTIAL, member_name, status};
use super::object::{Id, Kind};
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
        self.compute(input, members(&input.children), &*imports)
    }

    fn has_pieces(&self) -> bool {
        self.sim.lock().scenario.pieces.is_some()
    }

    fn summarize(&self, piece: &Input) -> Call<String> {
        if self.sim.injects_fault() {
            self.sim.record(Case::PieceFailed, &piece.parent);
            return answer(Err("it failed"));
        }
        let parent: Value = serde_json::from_str(&piece.parent).unwrap();
        let members = members(&piece.children);
        self.sim.record(Case::Summarized, format_args!("{members:?}"));
        answer(Ok(json!((&parent["spec"]["value"], Vec::from_iter(members))).to_string()))
    }

    fn merge(&self, partials: &[&str], _: &str) -> Call<String> {
        self.sim.record(Case::Merged, partials.len());
        let parse = |text: &&str| serde_json::from_str::<Partial>(text).unwrap();
        let (values, members): (Vec<_>, Vec<_>) = partials.iter().map(parse).unzip();
        let value = values.iter().all(|value| *value == values[0]).then_some(values[0]).flatten();
        answer(Ok(json!((value, members.concat())).to_string()))
    }

    fn finish(
        &self,
        (input, partial): (&Input, &str),
        _: Timestamp,
        imports: Arc<dyn Imports>,
    ) -> Call<Output> {
        let (value, members): Partial = serde_json::from_str(partial).unwrap();
        let parent: Value = serde_json::from_str(&input.parent).unwrap();
        if value != parent["spec"]["value"].as_u64() || !members.is_sorted_by(|a, b| a.0 < b.0) {
            let violation = format!("pieces: {partial} is not for {parent}, or is out of order");
            self.sim.lock().recorder.fail(violation);
        }
        self.compute(input, members.into_iter().collect(), &*imports)
    }
}

/// The parent's value that all the pieces saw, and their members in order.
type Partial = (Option<u64>, Vec<(String, u64)>);

impl NativePlugin {
    fn compute(&self, input: &Input, mut found: Members, imports: &dyn Imports) -> Call<Output> {
        let parent: Value = serde_json::from_str(&input.parent).unwrap();
        let name = member_name("Parent", &parent);
        if parent["spec"]["mode"] == "broken" {
            self.sim.record(Case::PluginFailed, name);
            self.sim.lock().check_result(&parent, None);
            return answer(Err("it failed"));
        }
        if self.sim.lock().scenario.by == MatchBy::Lookup {
            self.sim.record(Case::CacheRead, &name);
            let labels = parent["spec"]["selector"]["of"].as_str().map(|name| format!("of={name}"));
            let filter = Filter { cluster: None, namespace: None, name: None, labels };
            match imports.read("Child", &filter, &mut |_| {}) {
                Ok(groups) => found = members(&groups),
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
        let has_child = found.keys().any(|name| name.starts_with("Child."));
        if self.sim.lock().scenario.required && input.children[0].missing.is_empty() != has_child {
            let violation = format!("no partial view: `missing` does not agree with {found:?}");
            self.sim.lock().recorder.fail(violation);
        }
        self.sim.record(Case::Computed, format_args!("{name} from {found:?}"));
        self.sim.lock().check_input(self.revision, &parent, &found);
        let result = status(self.revision, &parent, &found);
        self.sim.lock().check_result(&parent, Some(&result));
        answer(Ok(Output {
            status: Some(result.to_string()),
            requeue_after_ms: parent["spec"]["requeue"].as_u64(),
        }))
    }
}

fn members(groups: &[Group]) -> Members {
    let mut members = Members::new();
    for group in groups {
        for object in serde_json::from_str::<Vec<Value>>(&group.objects).unwrap() {
            let value = object["spec"]["value"].as_u64().unwrap();
            members.insert(member_name(&group.source, &object), value);
        }
    }
    members
}

impl State {
    fn check_input(&mut self, revision: u64, parent: &Value, members: &Members) {
        if let Some(checker) = &self.store_checker {
            self.recorder.check(checker.check_call(&self.scenario, revision, parent, members));
        }
    }

    /// `result` is `None` for a call that failed.
    fn check_result(&mut self, parent: &Value, result: Option<&Value>) {
        let is_excused = self.may_be_forgotten(Id::of_json(Kind::Parent, parent));
        self.pacing_checker.check_call(&mut self.recorder, parent, result, is_excused);
    }
}

pub(super) fn answer<T>(result: Result<T, &str>) -> Call<T> {
    Call { result: result.map_err(|cause| CallError::Returned(cause.to_owned())), logs: Vec::new() }
}
