//! Prints the parents, and the warnings and failures of an evaluation.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use anyhow::Context;
use jiff::Timestamp;
use serde::{Serialize, Serializer};
use similar::TextDiff;
use tributary_manifests::{Json, yaml};
use tributary_reconcile::Warning;

use super::evaluation::{Outcome, Run};
use super::rollups::RollupOutcome;
use crate::console::{escape, say};
use crate::loader::Aggregation;
use crate::offline::{Object, OfflineCluster};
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
    /// Prints the parents one at a time. It is not an error if the reader has gone, as `head` does.
    pub(super) fn print(self, cluster: &OfflineCluster) -> anyhow::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        let written = match self {
            Self::Yaml => write_yaml(&mut out, cluster),
            Self::Json => write_json(&mut out, cluster),
            Self::Diff => write_diff(&mut out, cluster),
        };
        match written.and_then(|()| out.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write to standard output"),
        }
    }
}

fn write_yaml(out: &mut impl Write, cluster: &OfflineCluster) -> io::Result<()> {
    for (index, (_, _, parent)) in cluster.parents().enumerate() {
        if index > 0 {
            writeln!(out, "---")?;
        }
        yaml::write(out, parent.json().as_bytes())?;
    }
    Ok(())
}

fn write_json(out: &mut impl Write, cluster: &OfflineCluster) -> io::Result<()> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct List<'a> {
        api_version: &'a str,
        items: Vec<Item<'a>>,
        kind: &'a str,
    }

    struct Item<'a>(&'a Object);

    impl Serialize for Item<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            Json::new(self.0.json().as_bytes()).serialize(serializer)
        }
    }

    let items = cluster.parents().map(|(_, _, parent)| Item(parent)).collect();
    serde_json::to_writer_pretty(&mut *out, &List { api_version: "v1", items, kind: "List" })?;
    writeln!(out)
}

fn write_diff(out: &mut impl Write, cluster: &OfflineCluster) -> io::Result<()> {
    let as_yaml = |json: &[u8]| {
        let mut text = Vec::new();
        yaml::write(&mut text, json)?;
        String::from_utf8(text).map_err(io::Error::other)
    };
    for (kind, key, parent) in cluster.parents() {
        let (before, after) = (parent.document.to_json(), parent.json());
        if before != after.as_bytes() {
            let (before, after) = (as_yaml(&before)?, as_yaml(after.as_bytes())?);
            let title = escape(&format!("{} {key}", kind.kind));
            let (old, new) = (format!("{title} (as read)"), format!("{title} (computed)"));
            write!(
                out,
                "{}",
                TextDiff::from_lines(&before, &after).unified_diff().header(&old, &new)
            )?;
        }
    }
    Ok(())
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
