//! Runs a case once for its result, and then again to look for warnings.

use std::sync::Arc;

use anyhow::Context;
use serde_json::Value;
use tributary_cache::Content;
use tributary_client::Kind;
use tributary_manifests::Document;
use tributary_reconcile::{PieceSizes, Plan, PluginName};

use super::case::{AggregateInput, Case, Task};
use super::children::Children;
use super::fixture::{Fixture, Reconciled};
use super::observer::{Observer, VisibleFields};
use super::project::{Project, Setup};
use super::result::{CaseResult, Outcome, Warning, as_read};
use super::undeclared;
use crate::cluster::kinds::{crd, crd_schema};
use crate::secrets;

pub(super) fn run(project: &Project, case: &Case) -> anyhow::Result<CaseResult> {
    let mut runner = Runner {
        crds: &project.crds,
        setup: project.setup(case)?,
        case,
        fixture: None,
        has_pieces: false,
    };
    let (mut result, reconciled) = runner.run(VisibleFields::Declared)?;
    let undeclared = undeclared::find(case, &result, |visible| Ok(runner.run(visible)?.0));
    result.warnings.extend(undeclared);
    if let Task::Aggregate(input) = &case.task {
        let kind = runner.setup.rules.parent_kind();
        result.warnings.extend(find_pruned(&result.outcome, kind, input, &project.crds));
    }

    runner.compare_pieces(&mut result)?;

    if let (Some(reconciled), Some(fixture)) = (reconciled, &mut runner.fixture) {
        fixture.apply(&reconciled)?;
        let (CaseResult { outcome, .. }, again) = runner.run(VisibleFields::Declared)?;
        if again.is_none_or(|again| as_read(&again.parent) != as_read(&reconciled.parent)) {
            let text = "the status changes when it is fed back in, so it may never settle".into();
            result.warnings.push(Warning { text, label: "fed back in", outcome });
        }
    }
    Ok(result)
}

struct Runner<'a> {
    crds: &'a [Document],
    setup: Setup<'a>,
    case: &'a Case,
    /// This is built once, so that its notes about the objects are printed once.
    fixture: Option<Fixture>,
    /// Whether the last run's aggregator can compute its config in pieces.
    has_pieces: bool,
}

impl Runner<'_> {
    fn run(&mut self, visible: VisibleFields) -> anyhow::Result<(CaseResult, Option<Reconciled>)> {
        self.run_with(visible, PieceSizes { whole: usize::MAX, ..PieceSizes::default() })
    }

    /// Runs the case again in pieces of several sizes, if the aggregator is the author's own.
    fn compare_pieces(&mut self, result: &mut CaseResult) -> anyhow::Result<()> {
        let is_own = matches!(self.setup.rules.plugins().last(), Some(PluginName::Resource(_)));
        if !(is_own && self.has_pieces && self.fixture.is_some()) {
            return Ok(());
        }
        let mut warning = None;
        for sizes in PieceSizes::FOR_TESTS {
            let (CaseResult { outcome, observed, .. }, _) =
                self.run_with(VisibleFields::Declared, sizes)?;
            let label = "in pieces";
            if outcome != result.outcome {
                let text = "the result in pieces is not that of the whole, so a large parent would \
                            get a wrong one";
                result.differs_in_pieces = true;
                warning = Some(Warning { text: text.into(), label, outcome });
                break;
            }
            if let Some(error) = observed.error_beyond(&result.observed) {
                let text = format!(
                    "it failed in pieces, so a large parent would be computed whole: {error}"
                );
                warning = Some(Warning { text, label, outcome });
            }
        }
        result.warnings.extend(warning);
        Ok(())
    }

    fn run_with(
        &mut self,
        visible: VisibleFields,
        sizes: PieceSizes,
    ) -> anyhow::Result<(CaseResult, Option<Reconciled>)> {
        let observer = Observer::new(visible);
        let is_controller = self.setup.rules.controller.is_some();
        let (mut reconciled, mut pending) = (None, Vec::new());
        let outcome = match (self.setup.plan(&observer, sizes)?, &self.case.task) {
            (Err(rejected), _) => Outcome::Failed(rejected.cause),
            (Ok(plan), Task::Transform { object, .. }) => {
                transform(plan, self.setup.watch_index, object)?
            }
            (Ok(plan), Task::Aggregate(input)) => {
                self.has_pieces = plan.has_pieces();
                let fixture = match &mut self.fixture {
                    Some(fixture) => fixture,
                    empty => empty.insert(Fixture::new(input, self.crds, plan.rules())?),
                };
                let (computed, unanswered) = fixture.reconcile(&plan, self.setup.health_rules)?;
                pending = unanswered;
                match computed {
                    Ok(done) => {
                        let children =
                            is_controller.then(|| Children::new(observer.wanted(), &done.run));
                        written(reconciled.insert(done), &input.parent.value, children)
                    }
                    Err(failure) => Outcome::Failed(failure.message),
                }
            }
        };
        let reported =
            reconciled.iter().flat_map(|reconciled| reconciled.run.warnings.clone()).collect();
        let (observed, warnings) = (observer.take(), Vec::new());
        Ok((
            CaseResult {
                outcome,
                observed,
                pending,
                warnings,
                reported,
                differs_in_pieces: false,
                hides_secrets: is_controller,
            },
            reconciled,
        ))
    }
}

/// Transforms an object exactly as it is written, because a made-up namespace or UID would show in
/// the result.
fn transform(plan: Arc<Plan>, watch_index: usize, object: &Document) -> anyhow::Result<Outcome> {
    let spec = plan.watch_specs().nth(watch_index).context("the Aggregation has no such source")?;
    let projected = spec.projection.project(&object.to_json());
    let projected = projected.map_err(|cause| object.error_at("metadata", cause))?;
    Ok(match spec.projection.entry(projected, None).content() {
        Content::Shown(json) => match serde_json::from_str(&json.to_string()) {
            Ok(object) => Outcome::Transformed(as_read(&object)),
            Err(error) => Outcome::Failed(format!("the result cannot be read: {error}")),
        },
        Content::Omitted => Outcome::Transformed(Value::Null),
        Content::Failed(error) => Outcome::Failed(error.to_string()),
    })
}

fn written(
    Reconciled { parent, run }: &Reconciled,
    before: &Value,
    children: Option<Children>,
) -> Outcome {
    let mut shown = parent.clone();
    if children.is_some() {
        secrets::hide(&mut shown);
    }
    Outcome::Written {
        status: as_read(&parent["status"]),
        annotates: parent["metadata"]["annotations"] != before["metadata"]["annotations"],
        annotations: shown["metadata"]["annotations"].clone(),
        wake_up: run.requeue_after(),
        children,
    }
}

/// Warns of the parts of a status that the parent's CRD would prune.
fn find_pruned(
    outcome: &Outcome,
    kind: &Kind,
    input: &AggregateInput,
    crds: &[Document],
) -> Option<Warning> {
    let mut outcome = outcome.clone();
    let Outcome::Written { status, .. } = &mut outcome else { return None };
    let crd = crd(kind, &input.objects).or_else(|| crd(kind, crds))?;
    let (origin, fields) = (crd.origin(), crd_schema(crd, kind)?.prune(status).join(", "));
    let text = format!("the CRD at {origin} lacks {fields}, which the server would prune");
    (!fields.is_empty()).then_some(Warning { text, label: "as stored", outcome })
}
