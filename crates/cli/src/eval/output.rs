//! Prints the parents, and the warnings and failures of an evaluation.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::json;
use similar::TextDiff;
use tributary_manifests::yaml;
use tributary_reconcile::Warning;

use super::evaluation::{Outcome, Parents, Run};
use super::rollups::RollupOutcome;
use crate::console::{escape, say};
use crate::loader::Aggregation;
use crate::time::format_wake_up;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Format {
    /// One document for each parent
    Yaml,
    /// A v1 List
    Json,
    /// What would change, as a unified diff
    Diff,
}

impl Format {
    pub(super) fn render(self, parents: &Parents) -> anyhow::Result<String> {
        let objects: Vec<_> = parents.values().map(|[_, after]| after).collect();
        let list = || json!({"apiVersion": "v1", "kind": "List", "items": objects});
        match self {
            Self::Yaml => Ok(yaml::documents(objects)?),
            Self::Json => Ok(format!("{:#}\n", list())),
            Self::Diff => diff(parents),
        }
    }
}

fn diff(parents: &Parents) -> anyhow::Result<String> {
    let mut text = String::new();
    for ((kind, key), [before, after]) in parents.iter().filter(|(_, [old, new])| old != new) {
        let (before, after) = (yaml::to_string(before)?, yaml::to_string(after)?);
        let title = escape(&format!("{} {key}", kind.kind));
        let (old, new) = (format!("{title} (as read)"), format!("{title} (computed)"));
        text +=
            &TextDiff::from_lines(&before, &after).unified_diff().header(&old, &new).to_string();
    }
    Ok(text)
}

/// Prints the plugins' warnings, and the symptoms of a misspelt kind, selector, field or condition.
pub(super) fn print_warnings(
    Aggregation { name, plan, .. }: &Aggregation,
    Run { outcomes, remarks, .. }: &Run,
) {
    let warn = |text: &str| say!("warning: Aggregation {name}: {}", escape(text));
    let later = remarks.config_warnings.iter().filter(|warning| !plan.warnings().contains(warning));
    plan.warnings().iter().chain(later).chain(&remarks.skipped).for_each(|warning| warn(warning));
    for missing in &remarks.missing {
        say!("error: Aggregation {name}: {}", escape(missing));
    }
    let mut parents_by_warning = BTreeMap::<_, Vec<_>>::new();
    for Outcome { parent, warnings, .. } in outcomes {
        for Warning { cause, .. } in warnings {
            let warning = format!("{}: {cause}", cause.reason);
            parents_by_warning.entry(warning).or_default().push(parent);
        }
    }
    for (warning, parents) in parents_by_warning {
        match parents.len() - 1 {
            0 => warn(&format!("{}: {warning}", parents[0])),
            others => warn(&format!("{} and {others} more: {warning}", parents[0])),
        }
    }
    if outcomes.is_empty() {
        let kind = plan.rules().parent_kind();
        say!(
            "note: Aggregation {name} has no matching parent: no {kind} was read that its \
             namespaces and selector admit"
        );
    }
    let mut results = outcomes.iter().filter_map(|outcome| outcome.lacking.as_ref());
    for field in results.next().into_iter().flatten() {
        if results.clone().all(|lacking| lacking.contains(field)) {
            say!("note: Aggregation {name} owns {field}, but no result has it");
        }
    }
}

/// Prints each parent's failure or next wake-up.
pub(super) fn print_results(
    Aggregation { name, .. }: &Aggregation,
    outcomes: &[Outcome],
    now: Timestamp,
) {
    for Outcome { parent, result, .. } in outcomes {
        let text = match result {
            Ok(None) => continue,
            Ok(Some(delay)) => format!("{parent}: next wake-up {}", format_wake_up(*delay, now)),
            Err(failure) => {
                format!("error: Aggregation {name}: {parent}: {}: {failure}", failure.reason)
            }
        };
        text.lines().for_each(|line| say!("{}", escape(line)));
    }
}

/// Prints what each Rollup could not see, and its failure or next wake-up.
pub(super) fn print_rollups(outcomes: &[RollupOutcome], now: Timestamp) {
    for RollupOutcome { name, result, forbidden, .. } in outcomes {
        forbidden.iter().for_each(|text| say!("warning: {}", escape(&format!("{name} {text}"))));
        let text = match result {
            Ok(None) => continue,
            Ok(Some(delay)) => format!("{name}: next wake-up {}", format_wake_up(*delay, now)),
            Err(failure) => format!("error: {name}: {failure}"),
        };
        text.lines().for_each(|line| say!("{}", escape(line)));
    }
}
