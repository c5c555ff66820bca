//! Compares the wanted children with those that exist, and picks a step for each.

use std::collections::BTreeMap;

use serde_json::json;
use tributary_api::UpdatePolicy;
use tributary_client::Selector;

use super::plan::{ChildPlan, PlannedChild, Step};
use super::record::Record;
use super::stores::{Cached, ChildId, Difference};
use super::wanted::{Demands, Wanted};
use crate::failure::{Failure, Reason};
use crate::parent::Parent;
use crate::reads::Read;
use crate::reconciler::Reconciler;
use crate::rules::ControllerRules;

/// Other children may need these to exist.
const WRITTEN_FIRST: [&str; 2] = ["Namespace", "CustomResourceDefinition"];

pub(super) struct Planner<'a> {
    pub(super) reconciler: &'a Reconciler,
    pub(super) rules: &'a ControllerRules,
    pub(super) parent: &'a Parent,
}

impl Planner<'_> {
    /// Plans as if every deletion were allowed. `owned` has the children that the plugin was shown, so
    /// no other is ever deleted.
    pub(super) fn plan(
        &self,
        Demands { wanted, held, held_kinds }: Demands,
        mut owned: BTreeMap<ChildId, Cached>,
    ) -> Result<ChildPlan, Failure> {
        let mut children = Vec::new();
        for (id, wanted) in wanted {
            let was_shown = owned.contains_key(&id);
            let cached = owned.remove(&id).map_or_else(|| self.look_up(&id), Ok)?;
            let step = if !was_shown && cached.belongs_to(self.parent.entry()) {
                // Its event has queued the parent.
                Step::Held("it appeared while the plugin was running".to_owned())
            } else {
                self.step(&id, &wanted, &cached)
            };
            let mut child = PlannedChild::new(id, cached, step);
            child.wanted = Some(wanted);
            // Recreating such a Secret would lose its values.
            if child.step == Step::Recreate && child.has_generated_values() {
                child.step = Step::Update;
            }
            children.push(child);
        }
        children.sort_by_key(|child| !WRITTEN_FIRST.contains(&&*child.resource.kind.kind));
        for (id, reason) in held {
            let absent = || self.get(&id).map(|cached| Cached { object: None, ..cached });
            let cached = owned.remove(&id).map_or_else(absent, Ok)?;
            children.push(PlannedChild::new(id, cached, Step::Held(reason)));
        }
        for (id, cached) in owned {
            let is_terminating = cached.record().is_some_and(|record| record.is_terminating);
            let step = if is_terminating { Step::Terminating } else { Step::Delete };
            children.push(PlannedChild::new(id, cached, step));
        }

        let (parent, kind) = (self.parent.entry(), self.reconciler.rules().parent_kind());
        let owner = json!({
            "apiVersion": kind.api_version,
            "kind": kind.kind,
            "name": parent.key().name(),
            "uid": parent.uid(),
            "controller": true,
            "blockOwnerDeletion": true,
        });
        let held_kinds = held_kinds.into_iter();
        let held_kinds = held_kinds.map(|(at, why)| (self.rules.children[at].kind.clone(), why));
        Ok(ChildPlan { children, held_kinds: held_kinds.collect(), user: self.rules.user(), owner })
    }

    fn step(&self, id: &ChildId, wanted: &Wanted, cached: &Cached) -> Step {
        let (parent, rules) = (self.parent.entry(), &self.rules.children[id.0]);
        let Some((existing, record)) = &cached.object else { return Step::Create };
        if !record.belongs_to(parent) {
            return self.step_for_foreign(record, rules.adopt);
        }
        if record.is_terminating {
            return Step::Terminating;
        }
        // A child that was written for `eval` or a test case has nothing to compare with.
        let is_from_a_file = existing.version.is_empty() && record.applied.is_none();
        if is_from_a_file {
            return Step::UpToDate;
        }
        // The garbage collector cannot follow a reference to a version that is no longer served.
        let version = &self.reconciler.rules().parent_kind().api_version;
        if record.controller.as_ref().is_some_and(|owner| owner.api_version != *version) {
            return Step::Adopt;
        }
        if rules.update == UpdatePolicy::Never {
            return Step::UpToDate;
        }
        match self.reconciler.children.difference(parent.key(), id, (wanted, record)) {
            None => Step::UpToDate,
            Some(Difference::Lost(path)) => Step::Restore(path),
            Some(Difference::Outdated) if rules.update == UpdatePolicy::Recreate => Step::Recreate,
            Some(Difference::Outdated) => Step::Update,
        }
    }

    fn step_for_foreign(&self, record: &Record, may_adopt: bool) -> Step {
        Step::Conflict(match &record.controller {
            Some(owner) => format!("it belongs to {} {} ({})", owner.kind, owner.name, owner.uid),
            None if record.is_terminating => "it is being deleted".to_owned(),
            None if may_adopt && !self.parent.is_terminating() => return Step::Adopt,
            None => "it exists and does not belong to this parent; see `adopt`".to_owned(),
        })
    }

    /// Finds a wanted name that the parent has no child of. If another object has that name, the parent
    /// is queued when that object changes.
    fn look_up(&self, id: &ChildId) -> Result<Cached, Failure> {
        let cached = self.get(id)?;
        if cached.object.is_none() {
            return Ok(cached);
        }
        let (index, key) = id;
        let read = Read {
            source_index: *index,
            views: vec![*index],
            namespace: key.namespace().map(str::to_owned),
            name: Some(key.name().to_owned()),
            labels: Selector::default(),
        };
        let tracked = self.reconciler.reads.lock().add(self.parent.entry().key(), &read);
        let too_many = "too many wanted children have the names of other objects";
        tracked.map_err(|_| Failure::new(Reason::InvalidResult, too_many))?;
        // The object may have changed before the read was tracked.
        self.get(id)
    }

    fn get(&self, id: &ChildId) -> Result<Cached, Failure> {
        self.reconciler.children.get(id).unwrap_or_else(|| {
            let (kind, key) = (&self.rules.children[id.0].kind.kind, &id.1);
            let message = format!("child {kind} {key} is outside spec.parent.namespaces");
            Err(Failure::new(Reason::InvalidResult, message))
        })
    }
}
