//! One call of the Controller's plugin, and the requests that may follow from it.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tributary_api::UpdatePolicy;
use tributary_cache::ListEpoch;
use tributary_client::FIELD_MANAGER;

use super::garbage_collector::collector_finalizer;
use super::managed_fields;
use super::outcome::{Children, Outcome, is_in_budget};
use super::policy::{FINALIZER, Policy};
use super::request::{Intent, Request};
use super::writes::{INVALID, normalize};
use crate::simulation::model::Model;
use crate::simulation::object::{Id, Object};
use crate::simulation::recorder::{Case, Recorder};

pub(super) struct Call {
    pub(super) id: Id,
    pub(super) parent: Value,
    pub(super) finalizing: bool,
    pub(super) children: Children,
    /// That of the children's store.
    pub(super) epoch: Option<ListEpoch>,
    /// `None` if the call failed, or its result is malformed.
    pub(super) outcome: Option<Outcome>,

    /// The parent as it was last read from the server since the call.
    pub(super) live: Option<Arc<Object>>,
    /// The children whose applies have succeeded since.
    pub(super) written: BTreeSet<&'static str>,
    /// The UIDs of those among them that were created.
    pub(super) created: Vec<String>,
    pub(super) has_failed_apply: bool,
}

impl Call {
    pub(super) fn uid(&self) -> &str {
        self.parent["metadata"]["uid"].as_str().unwrap()
    }

    /// Whether the plugin saw a child with the UID and the version that a request names.
    pub(super) fn was_shown(&self, model: &Model, request: &Request) -> bool {
        self.children.get(request.id.name).is_some_and(|child| {
            request.uid.as_deref() == Some(child.uid())
                && request.version == Some(model.format_version(child.version))
        })
    }

    pub(super) fn is_ready(&self, policy: &Policy, outcome: &Outcome) -> bool {
        let (healthy, total) = outcome.health(policy, &self.children);
        healthy == total && !self.finalizing
    }

    /// Fails unless this call, and all that has followed it, allows the request.
    pub(super) fn check(
        &self,
        model: &Model,
        recorder: &mut Recorder,
        request: &Request,
    ) -> Result<()> {
        let (policy, name) = (model.scenario.policy.unwrap(), request.id.name);
        let outcome =
            self.outcome.as_ref().context("no write after a failure: the plugin failed")?;
        ensure!(request.id.namespace == self.id.namespace, "only ours: the namespace is another");
        ensure!(!outcome.held.contains(name), "held: the plugin holds the child");
        if request.intent() == Intent::Delete {
            return self.check_delete(&policy, outcome, recorder, &self.children[name]);
        }
        ensure!(outcome.wanted.contains_key(name), "only wanted: the plugin wants no such child");
        match request.intent() {
            Intent::Create => {
                ensure!(!self.children.contains_key(name), "no second create: the child is cached");
                self.confirmed_parent(&policy)?;
            }
            Intent::Adopt => {
                ensure!(policy.adopt && !self.finalizing, "only ours: nothing may be adopted");
                self.confirmed_parent(&policy)?;
            }
            _ => {
                ensure!(policy.update != UpdatePolicy::Never, "update: the policy is Never");
                let is_shown = request.uid.is_none() || self.was_shown(model, request);
                ensure!(is_shown, "only ours: the plugin did not see this state of the child");
            }
        }
        Ok(())
    }

    fn check_delete(
        &self,
        policy: &Policy,
        outcome: &Outcome,
        recorder: &mut Recorder,
        child: &Object,
    ) -> Result<()> {
        ensure!(!outcome.is_unsure, "no delete from a partial view: a query had no answer");
        ensure!(!self.has_failed_apply, "no delete after a failure: an apply has failed");
        let deletions = outcome.deletions(policy, &self.children);
        let is_deleted = |name: &str| deletions.iter().any(|child| child.id.name == name);
        ensure!(is_deleted(child.id.name), "no needless delete: the child is to be kept");
        for name in outcome.wanted.keys() {
            let is_written =
                self.written.contains(name) || outcome.is_settled(policy, &self.children, name);
            ensure!(is_written || is_deleted(name), "delete last: {name} has not been written");
        }
        let parent = self.confirmed_parent(policy)?;
        let (_, total) = outcome.health(policy, &self.children);
        ensure!(parent.json["status"]["total"] == total, "delete last: the status is not written");
        ensure!(is_in_budget(policy, parent, &deletions), "no delete over the budget: {parent}");
        if deletions.len() > policy.max_deletions && !self.finalizing {
            recorder.record(Case::DeletedOverBudget, child);
        }
        if let Some(wanted) = outcome.wanted.get(child.id.name) {
            let mut applied = child.json.clone();
            managed_fields::apply(&mut applied, wanted, FIELD_MANAGER);
            normalize(&mut applied);
            let differs = applied["spec"] != child.json["spec"];
            ensure!(differs, "no needless delete: only the metadata has changed");
            let is_valid = applied["spec"]["value"] != INVALID;
            ensure!(is_valid, "no needless delete: the new child is invalid");
            recorder.record(Case::ChildRecreated, child);
        }
        Ok(())
    }

    /// Fails unless a read since the call has shown the parent as the plugin saw it, and in a state
    /// in which its children may be written.
    fn confirmed_parent(&self, policy: &Policy) -> Result<&Object> {
        let Some(live) = &self.live else { bail!("live parent: it was not read, or is gone") };
        let is_same = live.uid() == self.uid()
            && live.json["spec"] == self.parent["spec"]
            && live.is_terminating() == self.finalizing;
        ensure!(is_same, "live parent: it has become {}", live.text);
        ensure!(collector_finalizer(live).is_none(), "live parent: the collector is at work");
        let needs_finalizer = policy.finalize || self.finalizing;
        ensure!(live.has_finalizer(FINALIZER) || !needs_finalizer, "finalize: it has no finalizer");
        Ok(live)
    }
}
