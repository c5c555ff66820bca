//! Checks what each write to a child changes when it lands, and records the races that it meets.

use anyhow::{Result, ensure};

use super::policy::Policy;
use super::request::{Intent, Request};
use crate::simulation::object::{Object, controller_uid};
use crate::simulation::recorder::Case;
use crate::simulation::state::State;

impl State {
    /// Has the model take a write for this parent, and checks what it changes.
    pub(in crate::simulation) fn apply_child_write(
        &mut self,
        request: &Request,
        parent: &str,
        is_late: bool,
    ) -> Result<String, u16> {
        self.interfere_with(request);
        let Self { model, recorder, .. } = self;
        let (intent, old) = (request.intent(), model.get(request.id));
        let is_replaced = old.iter().zip(&request.uid).any(|(old, uid)| old.uid() != uid);
        let response = model.write(request);
        let case = match (intent, &response) {
            (Intent::DryRun, Err(422)) if request.uid.is_none() => Case::ReplacementRefused,
            (Intent::DryRun, _) => Case::DryRun,
            (_, Err(422)) => Case::ChildRefused,
            (Intent::Create, Ok(_)) if is_late => Case::CreateLandedLate,
            (Intent::Create, Ok(_)) => Case::ChildCreated,
            (Intent::Create, _) if old.as_ref().is_some_and(|old| old.is_child_of(parent)) => {
                Case::CreateMetOwnChild
            }
            (Intent::Create, _) => Case::CreateMetForeignObject,
            (Intent::Adopt, Ok(_)) => Case::ChildAdopted,
            (Intent::Update, Ok(_)) => Case::ChildUpdated,
            (Intent::Delete, Ok(_)) => Case::ChildDeleted,
            (Intent::Delete, _) if is_replaced => Case::DeleteMetReplacement,
            (_, _) if is_replaced => Case::ApplyMetReplacement,
            (_, _) if old.is_none() => Case::WriteMetNoChild,
            (_, _) => Case::WriteMetNewerVersion,
        };
        recorder.record(case, format_args!("{} {response:?}", request.id));
        if let Some(old) = old.filter(|_| response.is_ok() && intent != Intent::DryRun) {
            let new = model.get(request.id);
            let policy = model.scenario.policy.unwrap();
            recorder.check(check_change(&policy, (intent, parent), &old, new.as_deref()));
        }
        self.contest(request.id);
        response
    }
}

/// Checks a write for this parent that has landed on an existing object.
fn check_change(
    policy: &Policy,
    (intent, parent): (Intent, &str),
    old: &Object,
    new: Option<&Object>,
) -> Result<()> {
    let is_allowed = match intent {
        Intent::Adopt => controller_uid(&old.json).is_none() && !old.is_terminating(),
        _ => old.is_child_of(parent),
    };
    ensure!(is_allowed, "only ours: {intent:?} for {parent} landed on {}", old.text);
    ensure!(intent != Intent::Create, "no second create: one landed on {}", old.text);
    let Some(new) = new.filter(|_| intent != Intent::Delete) else { return Ok(()) };
    let kept: &[_] = match intent {
        Intent::Adopt => &["/spec", "/status", "/metadata/annotations", "/metadata/labels"],
        _ => &["/spec/replicas", "/status", "/metadata/finalizers", "/metadata/labels"],
    };
    let is_kept = kept.iter().all(|at| old.json.pointer(at) == new.json.pointer(at));
    ensure!(is_kept, "only ours: a write turned\n{} into\n{}", old.text, new.text);
    // Without its annotation, the operator knows what it has applied only from the response.
    let is_needed = new.version != old.version || policy.strips_annotation;
    ensure!(is_needed, "quiet: an apply changed nothing in {}", old.text);
    Ok(())
}
