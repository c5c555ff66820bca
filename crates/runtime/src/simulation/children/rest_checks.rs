//! Checks a Controller's children and statuses at rest, against the model alone.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::garbage_collector::collector_finalizer;
use super::outcome::{Children, Outcome, inputs, is_in_budget};
use super::policy::{FINALIZER, Policy};
use super::writes::INVALID;
use crate::simulation::aggregate::stamp;
use crate::simulation::model::Model;
use crate::simulation::object::{Id, Kind, Object, controller_uid};
use crate::simulation::recorder::{Case, Recorder};
use crate::simulation::status_checks::{check_unknown, conditions};

/// Checks every parent, and returns how many of them the controller should report as failing.
pub(in crate::simulation) fn check_parents(model: &Model, recorder: &mut Recorder) -> usize {
    let mut failing = 0;
    for parent in model.all(Kind::Parent).iter().filter(|parent| model.scenario.selects(parent)) {
        match check_parent(model, parent) {
            Ok(case) => {
                failing += usize::from(matches!(case, Case::UnknownAtRest | Case::RefusedAtRest));
                recorder.record(case, parent);
            }
            Err(error) => recorder.fail(format!("{error}, for {}", parent.text)),
        }
    }
    failing
}

/// Returns the state that the parent has come to rest in.
fn check_parent(model: &Model, parent: &Object) -> Result<Case> {
    let (policy, finalizing) = (model.scenario.policy.unwrap(), parent.is_terminating());
    let has_finalizer = parent.has_finalizer(FINALIZER);
    if finalizing && (!has_finalizer || collector_finalizer(parent).is_some()) {
        ensure!(ready(parent)["status"] != "True", "no wrong True: the parent is being deleted");
        return Ok(Case::TerminatingAtRest);
    }
    let (children, sources) = inputs(parent.id, parent.uid(), |id| model.get(id));
    let sources: Vec<_> = sources.iter().map(|source| source.id.name).collect();
    let Some(outcome) = Outcome::of(&parent.json, finalizing, &children, &sources) else {
        return check_unknown(&model.scenario, parent).map(|()| Case::UnknownAtRest);
    };
    ensure!(has_finalizer == policy.finalize, "convergence: the finalizer is wrong");
    ensure!(!outcome.finalized || outcome.is_unsure, "convergence: the teardown has ended");
    let case = check_children(model, parent, &outcome, &children)?;
    if case == Case::RefusedAtRest {
        check_unknown(&model.scenario, parent)?;
    } else {
        check_status(&policy, parent, &outcome, &children)?;
    }
    Ok(case)
}

/// Each child must be as it is wanted, or there must be a reason why it is not.
fn check_children(
    model: &Model,
    parent: &Object,
    outcome: &Outcome,
    children: &Children,
) -> Result<Case> {
    let policy = model.scenario.policy.unwrap();
    let (mut is_refused, mut is_blocked, mut has_invalid_replacement) = (false, false, false);
    for (&name, wanted) in &outcome.wanted {
        let value = &wanted["spec"]["value"];
        match model.get(Id { kind: Kind::Child, name, ..parent.id }) {
            _ if outcome.is_settled(&policy, children, name) => {}
            Some(object) if object.is_terminating() => is_blocked = true,
            Some(object) if !object.is_child_of(parent.uid()) => {
                let is_free = controller_uid(&object.json).is_none();
                let adopts = policy.adopt && is_free && !parent.is_terminating();
                ensure!(!adopts, "convergence: {object} has not been adopted");
                is_blocked = true;
            }
            Some(child) if outcome.recreates(&policy, &child) => {
                has_invalid_replacement |= *value == INVALID;
            }
            _ if *value == INVALID => is_refused = true,
            Some(child) if policy.is_immutable && child.json["spec"]["value"] != *value => {
                is_refused = true;
            }
            Some(child) => bail!("convergence: {} is not {wanted}", child.text),
            None => bail!("convergence: {wanted} does not exist"),
        }
    }
    let deletions = outcome.deletions(&policy, children);
    Ok(match deletions.first() {
        _ if is_refused => Case::RefusedAtRest,
        _ if is_blocked => Case::BlockedAtRest,
        None => Case::Converged,
        Some(_) if outcome.is_unsure => Case::BlockedAtRest,
        Some(_) if !is_in_budget(&policy, parent, &deletions) => Case::OverBudgetAtRest,
        Some(_) if has_invalid_replacement => Case::RefusedAtRest,
        Some(child) => bail!("convergence: {child} has not been deleted or recreated"),
    })
}

fn check_status(
    policy: &Policy,
    parent: &Object,
    outcome: &Outcome,
    children: &Children,
) -> Result<()> {
    let (metadata, status) = (&parent.json["metadata"], &parent.json["status"]);
    let (healthy, total) = outcome.health(policy, children);
    let is_ready = healthy == total && !parent.is_terminating();
    let ready_status = if is_ready { "True" } else { "False" };
    let expected =
        json!([stamp(&metadata["uid"]), healthy, total, ready_status, metadata["generation"]]);
    let ready = ready(parent);
    let found = json!([
        status["stamp"],
        status["healthy"],
        status["total"],
        ready["status"],
        ready["observedGeneration"],
    ]);
    ensure!(found == expected, "convergence: the status has {found} and not {expected}");
    Ok(())
}

fn ready(parent: &Object) -> &Value {
    let ready = conditions(&parent.json).iter().find(|condition| condition["type"] == "Ready");
    ready.unwrap_or(&Value::Null)
}
