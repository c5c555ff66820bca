//! Finds out why a parent's stored status differs from the computed one.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tributary_api::ParentReport;
use tributary_reconcile::{Reason, SETTLING};

use super::analysis::{Analysis, Target};
use super::leases::{Leaders, leaders};
use super::managed_fields::last_writer;
use super::table::Row;
use super::tree::lagging;
use crate::time::format_duration;

/// The reasons of the Ready condition that other sentences already explain.
const COVERED_ELSEWHERE: [&str; 5] =
    ["Running", "ParentsFailing", "Suspended", "ResultAltered", "ResultMismatch"];

/// Returns every reason that can be found, the most important first.
pub(super) fn find(target: &Target, analysis: &Analysis, rows: &[Row]) -> Vec<String> {
    let differing: Vec<_> = rows.iter().filter(|row| row.differs()).collect();
    let (mut reasons, resource) = (Vec::new(), target.rules.resource_kind());
    if target.aggregation.value["spec"]["suspend"] == true {
        reasons.push(format!("The {resource} is suspended, so it writes nothing."));
    }
    reasons.extend(conflict(target).map(|claim| format!("It leaves this parent alone: {claim}.")));
    reasons.extend(reported(target, analysis));
    reasons.extend(analysis.plugins.iter().filter_map(|(name, digest, status)| {
        let active = status["digest"].as_str().filter(|active| active != digest)?;
        Some(format!(
            "The operator runs Plugin {name} at {active}, and this was computed with {digest}."
        ))
    }));
    reasons.extend(altered(target));
    reasons.extend(settling(target, &differing));

    let is_immaterial = analysis
        .computed
        .as_ref()
        .is_ok_and(|computed| !computed.is_material && !computed.writes_children());
    if is_immaterial && reasons.is_empty() && target.rules.parent_kind().is_built_in() {
        reasons.push(
            "Only in empty values or stamps, which a built-in kind may not store.".to_owned(),
        );
    }
    let is_pruned =
        analysis.warnings().any(|warning| warning.cause.reason == Reason::ResultAltered);
    if let Some(computed) = analysis.computed.iter().find(|run| is_pruned && !run.pruned.is_empty())
    {
        let fields = computed.pruned.join(", ");
        reasons.push(format!("The kind's schema lacks {fields}, which the server prunes."));
    }
    let is_explained = !reasons.is_empty() || is_pruned || !analysis.is_complete();
    reasons.extend(overwritten(&analysis.stored, &differing));
    match leaders(target) {
        Leaders::Lost(reason) => reasons.push(reason),
        Leaders::Unsure(reason) if !is_observed(target) => reasons.push(reason),
        _ if is_explained => {}
        Leaders::Unsure(reason) => reasons.extend([not_yet(target), reason]),
        Leaders::Present => reasons.push(not_yet(target)),
    }
    reasons
}

/// Describes the older claim that stops the Aggregation from writing to this parent.
pub(super) fn conflict(target: &Target) -> Option<String> {
    target.older.iter().find_map(|claim| {
        let field = claim.overlap(target.rules)?;
        Some(format!("the older {} {} owns {field}", claim.resource_kind, claim.aggregation))
    })
}

fn is_observed(target: &Target) -> bool {
    target.report.observed_generation == target.aggregation.value["metadata"]["generation"].as_i64()
}

/// Returns what the operator reports about the Aggregation, this parent and its sources.
fn reported(target: &Target, analysis: &Analysis) -> Vec<String> {
    let (mut reasons, resource) = (Vec::new(), target.rules.resource_kind());
    let generation = target.aggregation.value["metadata"]["generation"].as_i64();
    let ready = target.ready_condition();
    if !is_observed(target) {
        let generation = generation.unwrap_or_default();
        reasons.push(format!(
            "No operator has reported on generation {generation} of the {resource}."
        ));
    } else if let Some(ready) = ready.filter(|ready| !COVERED_ELSEWHERE.contains(&&*ready.reason)) {
        reasons.push(format!("The {resource} is not ready: {}: {}", ready.reason, ready.message));
        if let Some(applied) =
            target.report.applied_generation.filter(|applied| Some(*applied) != generation)
        {
            reasons.push(format!("Its earlier generation {applied} is still at work."));
        }
    }
    let errors = target.report.errors.iter().filter(|error| error.parent == target.key.to_string());
    let errors = errors.filter(|error| error.reason != "Conflict" || conflict(target).is_none());
    // The operator restores a child that others keep changing only after a delay.
    let contested = target.report.warnings.iter().filter(|warning| {
        target.rules.controller.is_some()
            && warning.parent == target.key.to_string()
            && warning.reason == "Contested"
    });
    for ParentReport { reason, message, .. } in errors.chain(contested) {
        reasons.push(format!("The operator reports {reason}: {message}"));
    }

    for watch in &target.report.sources {
        let forbidden = watch.skipped.iter().filter(|kind| kind.reason == "Forbidden");
        let names = forbidden.map(|kind| kind.name.as_str()).collect::<Vec<_>>().join(", ");
        if let Some(source) = watch.name.as_ref().filter(|_| !names.is_empty()) {
            let place =
                watch.cluster.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
            reasons.push(format!("For {source}{place}, the operator may not list {names}."));
        }
    }

    let Some((reconciler, parent)) = &analysis.reconciled else { return reasons };
    for (at, view) in reconciler.source_views().iter().enumerate() {
        if let Some(member) = view.member.as_ref().filter(|_| reconciler.uses(parent.entry(), at))
            && let Some(watch) = lagging(&target.report.sources, &view.source, Some(&member.name))
        {
            let (source, cause) =
                (&view.source, watch.message.as_deref().unwrap_or("no cause given"));
            reasons.push(format!(
                "For the operator, {source} in {} is {}: {cause}",
                member.name, watch.state
            ));
        }
    }
    reasons
}

fn altered(target: &Target) -> Option<String> {
    let is_altered = |warning: &&ParentReport| {
        warning.parent == target.key.to_string()
            && warning.reason == Reason::ResultAltered.to_string()
    };
    let warning = target.report.warnings.iter().find(is_altered)?;
    Some(format!("The operator's write was not kept: {}.", warning.message))
}

fn settling(target: &Target, differing: &[&Row]) -> Option<String> {
    let is_settling = differing.iter().any(|row| row.stored.is_some_and(|value| value == SETTLING));
    let time = format_duration(target.rules.settle_for);
    is_settling.then(|| format!("A condition turns True only after settleFor, which is {time}."))
}

fn overwritten(parent: &Value, differing: &[&Row]) -> Vec<String> {
    let mut by_writer = BTreeMap::<_, BTreeSet<_>>::new();
    for row in differing.iter().filter(|row| row.stored.is_some()) {
        if let Some(writer) = last_writer(parent, &row.keys) {
            by_writer.entry(writer).or_default().insert(row.place());
        }
    }
    let sentences = by_writer.into_iter().map(|((manager, time), places)| {
        let places = places.into_iter().collect::<Vec<_>>().join(", ");
        format!("Field manager {manager:?} wrote {places} last, at {time}.")
    });
    sentences.collect()
}

fn not_yet(target: &Target) -> String {
    let unlisted =
        target.report.failing_parents.unwrap_or_default() - target.report.errors.len() as i64;
    if unlisted > 0 {
        return format!(
            "It is not written yet, or is one of {unlisted} failing parents that the {} \
             does not list; see the parent's Events.",
            target.rules.resource_kind()
        );
    }
    if target.rules.owned_paths().is_empty() {
        return "The operator has not come to it yet.".to_owned();
    }
    let interval = format_duration(target.rules.min_interval);
    format!("It is not written yet. Writes to one parent are at least {interval} apart.")
}
