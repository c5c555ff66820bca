//! Renders the section of the output for a Rollup.
//!
//! It needs no right outside the Rollup's namespace, unless the Rollup names a Plugin.

use anyhow::bail;
use jiff::Timestamp;
use serde_json::Value;
use termtree::Tree;
use tributary_manifests::Document;
use tributary_reconcile::{Children, SETTLING, Selection};

use super::paint::{Painter, Tone};
use super::{dynamic_tree, input, section, table};
use crate::cluster::OperatorCluster;
use crate::documents::apply_writes;
use crate::health_rules;
use crate::offline::{OfflineCluster, RollupSnapshot};
use crate::rollups::{PLAN, Rollup, Rollups};
use crate::time::format_duration;

pub(super) struct RollupSection<'a> {
    pub(super) operator: &'a OperatorCluster<'a>,
    pub(super) document: &'a Document,
    pub(super) show_input: bool,
    pub(super) now: Timestamp,
    pub(super) painter: Painter,
}

/// The Rollup as the operator's writes would leave it.
struct Computed {
    object: Value,
    /// Whether the user may not list a kind that the Rollup cannot do without.
    lacks_a_kind: bool,
}

impl RollupSection<'_> {
    /// Returns the text, and whether the status could be computed in full.
    pub(super) fn render(&self) -> (String, bool) {
        let (stored, painter, mut blocks) = (&*self.document.value, self.painter, Vec::new());
        let rollup = Rollup::stored(self.document);
        blocks.extend(rollup.iter().map(|rollup| self.header(rollup)));
        let reasons = rollup.as_ref().map(|rollup| reasons(rollup, stored)).unwrap_or_default();
        let computed = rollup.map_err(Into::into).and_then(|one| self.compute(one, &mut blocks));

        let after = computed.as_ref().map_or(stored, |computed| &computed.object);
        let mut rows = table::rows(&PLAN.0.rules().owned_paths(), stored, after);
        rows.retain(|row| row.stored.is_some() || row.computed.is_some());
        blocks.push(table::render(&rows, computed.is_ok(), painter));
        let (summary, points) = match &computed {
            Err(error) => ((Tone::Bad, format!("Not computed: {error:#}")), Vec::new()),
            Ok(_) if rows.iter().any(table::Row::differs) => {
                ((Tone::Caution, "Stored and computed differ:".to_owned()), reasons)
            }
            Ok(_) => ((Tone::Good, "Stored and computed agree.".to_owned()), Vec::new()),
        };
        blocks.push(section::summary_block(summary, &points, painter));
        let is_complete = computed.is_ok_and(|computed| !computed.lacks_a_kind);
        (section::layout("Rollup", &blocks, painter), is_complete)
    }

    fn header(&self, rollup: &Rollup) -> String {
        let selection = match &rollup.rules.selection {
            Selection::Labels(selector) if selector.is_empty() => "the whole namespace".to_owned(),
            Selection::Labels(selector) => format!("the labels {selector}"),
            Selection::InventoryOf(owner) => {
                format!("the inventory of {} {}", owner.kind.kind, owner.name)
            }
            Selection::HelmRelease(name) => format!("the Helm release {name}"),
            Selection::Objects(_) => "the objects that it names".to_owned(),
        };
        let rights =
            format!("this reads with yours, where the operator uses those of {}", rollup.account());
        let fields = [
            ("Selects", selection),
            ("Plugin", rollup.rules.plugin.name.to_string()),
            ("Rights", rights),
        ];
        section::fields_block(
            fields.map(|(name, text)| (name, (Tone::Plain, text))).into(),
            self.painter,
        )
    }

    /// Adds the tree of children to the `blocks`, even if the plugin then fails.
    fn compute(&self, rollup: Rollup, blocks: &mut Vec<String>) -> anyhow::Result<Computed> {
        let health_rules = health_rules::read(&[], Some(self.operator))?;
        let rollups = Rollups::load(vec![rollup], health_rules, &[], Some(self.operator))?;
        let cluster = OfflineCluster::unchanged(self.operator.reader.any_kind()?);
        let (rollup, mut object) = (&rollups.all[0], self.document.value.clone());
        let snapshot = RollupSnapshot::new(rollup, object.clone(), &rollups, &cluster)?;
        let children = snapshot.children.as_ref().map_err(Clone::clone)?;

        let is_judged = rollup.rules.plugin.is_health();
        let result_for =
            |only: Children| is_judged.then(|| snapshot.status_for(&only, self.now))?;
        let leaves = dynamic_tree::leaves(children, &rollup.key, result_for, self.painter);
        let mut title = vec![(Tone::Strong, "Children".to_owned())];
        if children.objects.is_empty() && children.placeholders.is_empty() {
            title.push((Tone::Faint, "none".to_owned()));
        }
        blocks.push(Tree::new(self.painter.join(title)).with_leaves(leaves).to_string());
        if let Some(input) = self.show_input.then(|| snapshot.input(self.now)).flatten() {
            blocks.push(input::block(&input::of_aggregator(&input), self.painter)?);
        }

        let run = snapshot.dry_run(self.now)?;
        apply_writes(&mut object, &run)?;
        if let Some((reason, message)) =
            run.status().and(RollupSnapshot::failure_in(&object["status"]))
        {
            bail!("{reason}: {message}");
        }
        let is_refused = children.skipped.iter().any(|kind| kind.reason == "Forbidden");
        Ok(Computed { object, lacks_a_kind: is_refused && !rollup.searches_all_kinds() })
    }
}

/// Returns why the stored status may differ from the computed one.
fn reasons(rollup: &Rollup, stored: &Value) -> Vec<String> {
    let (status, generation) = (&stored["status"], &stored["metadata"]["generation"]);
    let conditions = || status["conditions"].as_array().into_iter().flatten();
    let is_behind = |condition: &Value| {
        let observed = &condition["observedGeneration"];
        !observed.is_null() && observed != generation
    };
    if status.is_null() || conditions().any(is_behind) {
        return vec![format!("No operator has reported on generation {generation} of the Rollup.")];
    }
    if let Some((reason, message)) = RollupSnapshot::failure_in(status) {
        return vec![format!("The stored status says {reason}: {message}")];
    }
    if conditions().any(|condition| condition["reason"] == SETTLING) {
        let time = format_duration(rollup.rules.settle_for);
        return vec![format!("A condition turns True only after settleFor, which is {time}.")];
    }
    vec![
        format!("You may be allowed to list other kinds than {} is.", rollup.account()),
        "Otherwise the status is not written yet, or no operator is running.".to_owned(),
    ]
}
