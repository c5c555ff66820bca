//! Asks the API server what each write to a child would do, by sending it as a dry run.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use serde_json::Value;
use tributary_api::UpdatePolicy;
use tributary_client::{ApiError, FIELD_MANAGER, Kind, ObjectWrite, Operation};
use tributary_manifests::Document;
use tributary_reconcile::{ChildPlan, PlannedChild, Step};
use tributary_runtime::{differ_only_in_metadata, is_due_to_the_old_child};

use super::change::{Change, RECREATED_AFTER_ADOPTION};
use super::plans::ParentPlan;
use crate::cluster::Reader;
use crate::documents::has_kind;

/// What a server says when RBAC does not allow a write.
const LACK_OF_RIGHTS: [&str; 4] =
    ["\" cannot ", "cannot set blockOwnerDeletion", "cannot set an ownerRef", "not currently held"];

/// The dry runs of one preview.
pub(super) struct Trials {
    server: Reader,
    /// The Namespaces of the files, which the cluster may lack.
    given_namespaces: BTreeSet<String>,
    errors: RefCell<Vec<String>>,
}

/// The dry runs of one plan.
pub(super) struct Trial<'a> {
    trials: &'a Trials,
    parent: &'a ParentPlan<'a>,
    plan: &'a ChildPlan,
    has_planned_a_create: bool,
    /// Whether the server has refused an apply or a create. A refused delete holds back no other.
    has_refusal: bool,
    /// Whether the trial of the present child has got as far as its delete.
    has_tried_delete: Cell<bool>,
}

impl Trials {
    pub(super) fn new(server: Reader, files: &[Document]) -> Self {
        let namespaces = files.iter().filter(|file| has_kind(file, &namespace_kind()));
        let given_namespaces = namespaces.filter_map(Document::name).map(str::to_owned).collect();
        Self { server, given_namespaces, errors: RefCell::default() }
    }

    pub(super) fn of<'a>(&'a self, parent: &'a ParentPlan, plan: &'a ChildPlan) -> Trial<'a> {
        Trial {
            trials: self,
            parent,
            plan,
            has_planned_a_create: false,
            has_refusal: false,
            has_tried_delete: Cell::new(false),
        }
    }

    /// Returns the refusals, and the reasons why a write could not be tried.
    pub(super) fn take_errors(&self) -> Vec<String> {
        self.errors.take()
    }
}

impl Trial<'_> {
    /// Tries the write to one child. It must be called in the order in which the operator writes.
    pub(super) fn change(&mut self, child: &PlannedChild, existing: Value) -> Change {
        if child.step.deletes() && self.has_refusal {
            let remark = "it stays as it is for as long as the server refuses another child";
            return Change::from_server(Value::Null, Value::Null).with_remark(remark);
        }
        self.has_tried_delete.set(false);
        let remark = match self.obstacle(child) {
            Some(obstacle) => format!("not tried on the server, because {obstacle}"),
            None => match self.try_step(child, existing.clone()) {
                Ok(change) => {
                    self.has_planned_a_create |= child.step == Step::Create;
                    return change;
                }
                Err(error) => self.report(child, &existing, &error),
            },
        };
        Change::estimate(child, existing, self.parent.update_policy(child)).with_remark(remark)
    }

    /// Says why the server cannot judge a write, which may well succeed when its turn comes.
    fn obstacle(&self, child: &PlannedChild) -> Option<&'static str> {
        let creates_namespace = |other: &PlannedChild| {
            other.step == Step::Create
                && other.resource.kind == namespace_kind()
                && Some(other.key.name()) == child.key.namespace()
        };
        if self.plan.children.iter().any(creates_namespace) {
            Some("its Namespace is only planned")
        } else if !matches!(self.trials.server.discover(&child.resource.kind), Ok(Some(_))) {
            Some("its kind is not installed yet")
        } else if child.existing.as_ref().is_some_and(|existing| existing.version.is_empty()) {
            Some("it exists only in the files")
        } else {
            None
        }
    }

    fn try_step(&self, child: &PlannedChild, existing: Value) -> Result<Change, ApiError> {
        match child.step {
            Step::Adopt => self.adopt(child, existing),
            Step::Recreate => self.recreate(child, existing),
            Step::Delete => self.delete(child).map(|()| Change::from_server(existing, Value::Null)),
            _ => self.apply(child, &existing).map(|after| Change::from_server(existing, after)),
        }
    }

    /// The operator first sets the owner, and then treats the object as any outdated child.
    fn adopt(&self, child: &PlannedChild, existing: Value) -> Result<Change, ApiError> {
        let adopted = self.apply(child, &existing)?;
        let create = self.plan.trial_create(child);
        Ok(match (self.parent.update_policy(child), create.operation) {
            (Some(UpdatePolicy::Never), _) => Change::from_server(existing, adopted),
            (Some(UpdatePolicy::Apply), Operation::Create(object))
                if !child.has_generated_values() =>
            {
                let operation = Operation::Apply { object, manager: FIELD_MANAGER };
                Change::from_server(
                    existing,
                    self.send(child, ObjectWrite { operation, ..create })?,
                )
            }
            (Some(UpdatePolicy::Recreate), _) if !child.has_generated_values() => {
                Change::from_server(existing, adopted).with_remark(RECREATED_AFTER_ADOPTION)
            }
            _ => Change::from_server(existing, adopted)
                .with_remark("this is only the adoption, after which it is brought up to date"),
        })
    }

    fn recreate(&self, child: &PlannedChild, existing: Value) -> Result<Change, ApiError> {
        let change = match self.apply(child, &existing) {
            Ok(after) if differ_only_in_metadata(&existing, &after) => {
                let remark = "only its metadata changes, so it is updated in place";
                return Ok(Change::from_server(existing, after).with_remark(remark));
            }
            Ok(after) => Change::from_server(existing, after),
            // The server refuses to change an immutable field, which is what Recreate is for.
            Err(error) if matches!(error.code(), Some(400 | 422)) => {
                Change::estimate(child, existing, Some(UpdatePolicy::Recreate))
            }
            Err(error) => return Err(error),
        };
        match self.send(child, self.plan.trial_create(child)) {
            Err(error) if !is_due_to_the_old_child(&error) => Err(error),
            _ => self.delete(child).map(|()| change.with_remark("it is deleted and created again")),
        }
    }

    fn apply(&self, child: &PlannedChild, existing: &Value) -> Result<Value, ApiError> {
        let generate = || "made-up-for-a-dry-run".to_owned();
        self.send(child, self.plan.apply(child, Some(existing), generate))
    }

    fn delete(&self, child: &PlannedChild) -> Result<(), ApiError> {
        self.has_tried_delete.set(true);
        self.plan.delete(child).map(|write| self.send(child, write)).transpose().map(drop)
    }

    fn send(&self, child: &PlannedChild, write: ObjectWrite) -> Result<Value, ApiError> {
        let response = self.trials.server.dry_run(&child.resource, &child.key, write)?;
        // The parser's own error could quote a Secret.
        let unreadable = |_| ApiError::Transport("the server's answer cannot be read".to_owned());
        serde_json::from_slice(&response).map_err(unreadable)
    }

    /// Records why a dry run failed, and returns the remark for the child's diff.
    fn report(&mut self, child: &PlannedChild, existing: &Value, error: &ApiError) -> String {
        let is_given = |name| self.trials.given_namespaces.contains(name);
        if (&child.step, error.code()) == (&Step::Create, Some(404))
            && child.key.namespace().is_some_and(is_given)
        {
            return "not tried on the server, because its Namespace is only in the files"
                .to_owned();
        }
        let controller = self.parent.controller;
        let user = controller.rules().controller.as_ref().and_then(|rules| rules.user());
        let message = self.redact(child, existing, error.to_string());
        let (remark, cause) = match user {
            Some(user) if is_lack_of_rights(error) && message.contains("cannot impersonate") => (
                "not tried on the server, because you may not impersonate the Controller's account",
                format!(
                    "you may not impersonate {user}, so the server has checked none of its writes"
                ),
            ),
            None if is_lack_of_rights(error) => (
                "not tried on the server, because you may not write it",
                format!("{child}: a dry run needs the rights of the write itself: {message}"),
            ),
            _ if error.code() == Some(409) || error.may_be_outage() => {
                ("its dry run failed", format!("{child}: the dry run failed; try again: {message}"))
            }
            _ => {
                self.has_refusal |= !self.has_tried_delete.get();
                let caveat = "; it may only lack an earlier child, which a dry run does not create";
                let may_depend = self.has_planned_a_create && message.contains("not found");
                let caveat = if may_depend { caveat } else { "" };
                (
                    "the server refuses this",
                    format!("{child}: the server refuses it: {message}{caveat}"),
                )
            }
        };
        let (error, mut errors) =
            (format!("{}: {cause}", controller.title()), self.trials.errors.borrow_mut());
        if errors.last() != Some(&error) {
            errors.push(error);
        }
        remark.to_owned()
    }

    /// A webhook may quote the Secret that was sent, or the one that is stored.
    fn redact(&self, child: &PlannedChild, existing: &Value, message: String) -> String {
        let wanted = self.plan.trial_create(child);
        let message = child.redact(message, &wanted);
        let operation = Operation::Create(existing.to_string());
        child.redact(message, &ObjectWrite { operation, ..wanted })
    }
}

fn is_lack_of_rights(error: &ApiError) -> bool {
    let message = error.to_string();
    error.code() == Some(403) && LACK_OF_RIGHTS.iter().any(|part| message.contains(part))
}

fn namespace_kind() -> Kind {
    Kind::new("v1", "Namespace")
}
