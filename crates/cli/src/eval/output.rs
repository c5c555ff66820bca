//! Prints the parents and their children, and the warnings and failures of an evaluation.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use anyhow::Context;
use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::Value;
use similar::TextDiff;
use tributary_client::{JsonText, Key, Kind};
use tributary_manifests::{Json, yaml};
use tributary_reconcile::{Reason, Warning};

use super::change::Change;
use super::evaluation::{Outcome, Run};
use super::plans::{ParentPlan, Plans, comment};
use super::rollups::RollupOutcome;
use super::trials::Trials;
use crate::children::UNCHANGED;
use crate::console::{escape, say};
use crate::loader::Aggregation;
use crate::offline::{Object, OfflineCluster};
use crate::secrets;
use crate::time::format_wake_up;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Format {
    /// One document for each parent and each wanted child
    Yaml,
    /// A v1 List
    Json,
    /// What would change, as a unified diff
    Diff,
}

/// The parents, and what the Controllers would do about their children.
pub(super) struct Printer<'a> {
    pub(super) cluster: &'a OfflineCluster,
    pub(super) plans: Plans<'a>,
    pub(super) trials: Option<&'a Trials>,
}

impl Printer<'_> {
    /// Prints the parents one at a time. It is not an error if the reader has gone, as `head` does.
    pub(super) fn print(&self, format: Format) -> anyhow::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        let written = match format {
            Format::Yaml => self.write_yaml(&mut out),
            Format::Json => self.write_json(&mut out),
            Format::Diff => self.write_diff(&mut out),
        };
        match written.and_then(|()| out.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write to standard output"),
        }
    }

    fn parents(&self) -> impl Iterator<Item = Parent<'_>> {
        self.cluster.parents().map(|(kind, key, object)| Parent {
            kind,
            key,
            object,
            plans: self.plans.of(kind, key),
        })
    }

    fn write_yaml(&self, out: &mut impl Write) -> io::Result<()> {
        for (index, parent) in self.parents().enumerate() {
            if index > 0 {
                writeln!(out, "---")?;
            }
            yaml::write(out, parent.printable(parent.object.json())?.as_bytes())?;
            for plan in parent.plans {
                write!(out, "{}", plan.comment(|_| true))?;
                for child in plan.wanted() {
                    write!(out, "---\n{}", yaml::to_string(&child).map_err(io::Error::other)?)?;
                }
            }
        }
        Ok(())
    }

    fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct List<'a> {
            api_version: &'a str,
            items: Vec<Item<'a>>,
            kind: &'a str,
            #[serde(skip_serializing_if = "Option::is_none")]
            plan: Option<Vec<Value>>,
        }

        #[derive(Serialize)]
        #[serde(untagged)]
        enum Item<'a> {
            Parent(Parent<'a>),
            Child(Value),
        }

        let items = self.parents().flat_map(|parent| {
            let children = parent.plans.iter().flat_map(ParentPlan::wanted).map(Item::Child);
            [Item::Parent(parent)].into_iter().chain(children)
        });
        let (items, plan) = (items.collect(), self.plans.to_json());
        let list = List { api_version: "v1", items, kind: "List", plan };
        serde_json::to_writer_pretty(&mut *out, &list)?;
        writeln!(out)
    }

    fn write_diff(&self, out: &mut impl Write) -> io::Result<()> {
        for parent in self.parents() {
            let before = parent.printable(JsonText::new(parent.object.document.to_json()))?;
            let after = parent.printable(parent.object.json())?;
            let title = format!("{} {}", parent.kind.kind, parent.key);
            diff(out, &title, Some(before.as_bytes()), Some(after.as_bytes()), "computed")?;
            for plan in parent.plans {
                write!(out, "{}", plan.comment(|row| row.action != UNCHANGED))?;
                self.write_changes(out, plan)?;
            }
        }
        Ok(())
    }

    fn write_changes(&self, out: &mut impl Write, plan: &ParentPlan) -> io::Result<()> {
        let Some(children) = plan.children() else { return Ok(()) };
        let mut trial = self.trials.map(|trials| trials.of(plan, children));
        // The operator deletes last.
        let applied = children.children.iter().filter(|child| child.step.applies());
        for child in applied.chain(children.children.iter().filter(|child| child.step.deletes())) {
            let existing = self.cluster.get(&child.resource.kind, &child.key).unwrap_or_default();
            let change = match &mut trial {
                Some(trial) => trial.change(child, existing),
                None => Change::estimate(child, existing, plan.update_policy(child)),
            };
            let Change { before, after, is_from_server, remarks } = change.printable();
            for remark in remarks {
                write!(out, "{}", comment(&format!("{child}: {remark}")))?;
            }
            let [before, after] = [before, after]
                .map(|side| (!side.is_null()).then(|| side.to_string().into_bytes()));
            let source = if is_from_server { "dry run" } else { "wanted" };
            diff(out, &child.to_string(), before.as_deref(), after.as_deref(), source)?;
        }
        Ok(())
    }
}

struct Parent<'a> {
    kind: &'a Kind,
    key: &'a Key,
    object: &'a Object,
    plans: &'a [ParentPlan<'a>],
}

impl Parent<'_> {
    /// Hides the values if a Controller's parent is a Secret, or has one within it.
    fn printable(&self, json: JsonText) -> io::Result<JsonText> {
        if self.plans.is_empty() {
            return Ok(json);
        }
        let mut parent = serde_json::from_slice(json.as_bytes())?;
        secrets::hide(&mut parent);
        Ok(JsonText::new(serde_json::to_vec(&parent)?))
    }
}

impl Serialize for Parent<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = self.printable(self.object.json()).map_err(serde::ser::Error::custom)?;
        Json::new(json.as_bytes()).serialize(serializer)
    }
}

/// Writes the difference between two states of an object, each of which is JSON or absent. `source`
/// says where the second comes from.
fn diff(
    out: &mut impl Write,
    title: &str,
    before: Option<&[u8]>,
    after: Option<&[u8]>,
    source: &str,
) -> io::Result<()> {
    if before == after {
        return Ok(());
    }
    let side = |json: Option<&[u8]>, label| {
        let mut text = Vec::new();
        json.map_or(Ok(()), |json| yaml::write(&mut text, json))?;
        let header = format!("{} ({})", escape(title), json.map_or("absent", |_| label));
        io::Result::Ok((header, String::from_utf8(text).map_err(io::Error::other)?))
    };
    let ((old, before), (new, after)) = (side(before, "as read")?, side(after, source)?);
    write!(out, "{}", TextDiff::from_lines(&before, &after).unified_diff().header(&old, &new))
}

/// Prints the plugins' warnings, and the symptoms of a misspelt kind, selector, field or condition.
pub(super) fn print_warnings(aggregation: &Aggregation, Run { outcomes, remarks, .. }: &Run) {
    let (title, plan) = (aggregation.title(), &aggregation.plan);
    let warn = |text: &str| say!("warning: {title}: {}", escape(text));
    let later = remarks.config_warnings.iter().filter(|warning| !plan.warnings().contains(warning));
    plan.warnings().iter().chain(later).chain(&remarks.skipped).for_each(|warning| warn(warning));
    for missing in &remarks.missing {
        say!("error: {title}: {}", escape(missing));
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
            "note: {title} has no matching parent: no {kind} was read that its \
             namespaces and selector admit"
        );
    }
    let mut results = outcomes.iter().filter_map(|outcome| outcome.lacking.as_ref());
    for field in results.next().into_iter().flatten() {
        if results.clone().all(|lacking| lacking.contains(field)) {
            say!("note: {title} owns {field}, but no result has it");
        }
    }
}

/// Prints each parent's failure or next wake-up.
pub(super) fn print_results(aggregation: &Aggregation, outcomes: &[Outcome], now: Timestamp) {
    let title = aggregation.title();
    for Outcome { parent, result, .. } in outcomes {
        let text = match result {
            Ok(None) => continue,
            Ok(Some(delay)) => format!("{parent}: next wake-up {}", format_wake_up(*delay, now)),
            Err(failure) => {
                format!("error: {title}: {parent}: {}: {failure}", failure.reason)
            }
        };
        text.lines().for_each(|line| say!("{}", escape(line)));
    }
}

/// A wrong guess at a kind's scope makes a Controller's valid result invalid.
pub(super) fn note_guessed_scopes(
    aggregation: &Aggregation,
    outcomes: &[Outcome],
    cluster: &OfflineCluster,
) {
    let mut failures = outcomes.iter().filter_map(|outcome| outcome.result.as_ref().err());
    let may_be_due_to_scope = failures
        .any(|one| one.reason == Reason::InvalidResult && one.message.contains("namespace"));
    if aggregation.rules().controller.is_some() && may_be_due_to_scope {
        for resource in cluster.guessed_scopes(aggregation.rules()) {
            let scope = if resource.namespaced { "namespaced" } else { "cluster-scoped" };
            say!(
                "note: {} is taken as {scope}; if it is not, add its CRD to the input",
                resource.kind
            );
        }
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
