//! Checks each request of a Controller as it is sent.
//!
//! A request is judged by the plugin's last [`Call`] for its parent, and by what the server has
//! answered since. What that call was shown is checked against the stores.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::anyhow;
use serde_json::Value;

use super::call::Call;
use super::outcome::{Outcome, inputs};
use super::policy::{FINALIZER, SOURCE};
use super::request::{Intent, Request};
use crate::simulation::object::{Id, Kind, Object};
use crate::simulation::recorder::Case;
use crate::simulation::scenario::Versions;
use crate::simulation::state::State;

#[derive(Default)]
pub(in crate::simulation) struct RequestChecker {
    /// The last call for each parent, the latest of them last.
    calls: Vec<Call>,
    /// The UID of each child whose creation the operator has been told of, and must remember.
    created: BTreeSet<String>,
}

impl State {
    /// Checks what the plugin is shown, and returns what it is to answer.
    pub(super) fn begin_call(
        &mut self,
        parent: &Value,
        finalizing: bool,
        [shown_children, shown_sources]: [Vec<Value>; 2],
        fails: bool,
    ) -> Option<&Outcome> {
        self.check_stores(&[Kind::Child, SOURCE]);
        let Self { store_checker, request_checker: checker, recorder, scenario, .. } = self;
        let (stores, id) = (store_checker.as_ref()?, Id::of_json(Kind::Parent, parent));
        let uid = parent["metadata"]["uid"].as_str().unwrap();
        let (children, sources) = inputs(id, uid, |id| stores.held(id));
        let has_all = shows(&shown_children, children.values()) && shows(&shown_sources, &sources);
        if !stores.are_sources_current(scenario, parent) {
            recorder.fail("no partial view: the plugin was called while a store was not current");
        } else if !has_all {
            let shown = Value::from([shown_children, shown_sources].concat());
            recorder.fail(format!("no partial view: {id} was shown {shown}"));
        }

        // A response that overlaps a list is not stored, and nor is one whose version has no order.
        let epoch = stores.epoch(Id { kind: Kind::Child, ..id });
        if let Some(last) = checker.calls.extract_if(.., |call| call.uid() == uid).last() {
            if last.epoch == epoch && scenario.versions != Versions::Opaque {
                checker.created.extend(last.created);
            } else if last.epoch != epoch && !last.created.is_empty() {
                recorder.record(Case::CreateAcrossRelist, id);
            }
        }
        let sources: Vec<_> = sources.iter().map(|source| source.id.name).collect();
        let outcome = Outcome::of(parent, finalizing, &children, &sources).filter(|_| !fails);
        recorder.record(Case::Computed, format_args!("{parent} from {:?}", children.keys()));
        if !children.is_empty() {
            match &outcome {
                None => recorder.record(Case::FailedWithChildren, id),
                Some(outcome) if outcome.is_unsure => recorder.record(Case::UnsureWithChildren, id),
                Some(outcome) if outcome.held.iter().any(|name| children.contains_key(name)) => {
                    recorder.record(Case::ChildHeld, id);
                }
                Some(_) => {}
            }
        }
        checker.calls.push(Call {
            id,
            parent: parent.clone(),
            finalizing,
            children,
            epoch,
            outcome,
            live: None,
            written: BTreeSet::new(),
            created: Vec::new(),
            has_failed_apply: false,
        });
        checker.calls.last()?.outcome.as_ref()
    }

    /// Checks a write as it is sent, and returns the UID of the parent that it is for.
    pub(in crate::simulation) fn check_child_request(&mut self, request: &Request) -> String {
        let Self { request_checker: checker, model, recorder, .. } = self;
        recorder.record(Case::ChildSent, request);
        let is_sender = |call: &&Call| match request.owner() {
            Some(owner) => call.uid() == owner,
            None => call.was_shown(model, request),
        };
        let Some(call) = checker.calls.iter().rfind(is_sender) else {
            recorder.fail(format!("only ours: no parent was shown the child of {request}"));
            return String::new();
        };
        let child = model.get(request.id).filter(|child| child.is_child_of(call.uid()));
        let still_exists = child.is_some_and(|child| checker.created.contains(child.uid()));
        // A restore brings back children that the operator has seen deleted.
        if request.intent() == Intent::Create && still_exists && !model.restored {
            recorder.fail(format!("no second create: one was acknowledged, yet it sent {request}"));
        }
        let checked = call.check(model, recorder, request);
        recorder.check(checked.map_err(|error| anyhow!("{error}, yet it sent {request}")));
        call.uid().to_owned()
    }

    /// Checks a patch to a parent as it is sent.
    pub(in crate::simulation) fn check_parent_patch(&mut self, patch: &str) {
        let operations: Vec<Value> = serde_json::from_str(patch).unwrap();
        let mut calls = self.request_checker.calls.iter();
        let call = calls.find(|call| operations[0]["value"] == call.uid());
        let result = call.and_then(|call| Some((call, call.outcome.as_ref()?)));
        let policy = self.scenario.policy.unwrap();
        let sent = operations.iter().filter(|operation| operation["op"] == "add");
        for (path, value) in sent.map(|operation| (&operation["path"], &operation["value"])) {
            let mut items =
                value.as_array().or(value["conditions"].as_array()).into_iter().flatten();
            if path == "/metadata/finalizers" {
                if items.any(|name| name == FINALIZER) {
                    self.recorder.record(Case::FinalizerAdded, &operations[0]);
                } else if result.is_some_and(|(_, outcome)| outcome.finalized && !outcome.is_unsure)
                {
                    self.recorder.record(Case::Finalized, &operations[0]);
                } else {
                    self.recorder.fail(format!("finalize: the teardown has not ended: {patch}"));
                }
            } else if items.any(|entry| entry["type"] == "Ready" && entry["status"] == "True")
                && !result.is_some_and(|(call, outcome)| call.is_ready(&policy, outcome))
            {
                self.recorder.fail(format!("no wrong True: not every child is healthy: {patch}"));
            }
        }
    }
}

impl RequestChecker {
    /// Notes what a read of a parent has found.
    pub(in crate::simulation) fn note_read(&mut self, id: Id, live: Option<Arc<Object>>) {
        for call in self.calls.iter_mut().filter(|call| call.id == id) {
            call.live = live.clone();
        }
    }

    /// Notes the response to a write, or with `None` that the operator got an error.
    pub(in crate::simulation) fn note_response(
        &mut self,
        request: &Request,
        parent: &str,
        response: Option<&str>,
    ) {
        let Some(call) = self.calls.iter_mut().find(|call| call.uid() == parent) else { return };
        match (request.intent(), response) {
            (Intent::Delete | Intent::DryRun, _) => {}
            (_, None) => call.has_failed_apply = true,
            // An adopted child is written in a later reconcile.
            (Intent::Adopt, Some(_)) => {}
            (Intent::Update, Some(_)) => _ = call.written.insert(request.id.name),
            (Intent::Create, Some(text)) => {
                let child: Value = serde_json::from_str(text).unwrap();
                call.written.insert(request.id.name);
                call.created.push(child["metadata"]["uid"].as_str().unwrap().into());
            }
        }
    }

    /// A new process lists the children, so it knows of every create that the old one was told of.
    pub(in crate::simulation) fn note_restart(&mut self) {
        self.created.extend(self.calls.drain(..).flat_map(|call| call.created));
    }
}

fn shows<'a>(shown: &[Value], objects: impl IntoIterator<Item = &'a Arc<Object>>) -> bool {
    let parts = |json: &'_ Value| {
        [&json["metadata"]["uid"], &json["spec"], &json["status"]["isFailing"]].map(Value::clone)
    };
    shown.iter().map(parts).eq(objects.into_iter().map(|object| parts(&object.json)))
}
