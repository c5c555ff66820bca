//! The plans of the Controllers, by parent.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tributary_api::UpdatePolicy;
use tributary_client::{Key, Kind};
use tributary_reconcile::{ChildPlan, PlannedChild};
use tributary_runtime::DryRun;

use super::evaluation::Run;
use crate::children::{self, Row};
use crate::console::escape;
use crate::loader::Aggregation;
use crate::secrets;

/// What one Controller would do for one parent.
pub(super) struct ParentPlan<'a> {
    pub(super) controller: &'a Aggregation,
    key: &'a Key,
    /// `None` if the parent failed.
    run: Option<&'a DryRun>,
}

pub(super) struct Plans<'a>(BTreeMap<(&'a Kind, &'a Key), Vec<ParentPlan<'a>>>);

impl<'a> Plans<'a> {
    pub(super) fn new(all: &'a [Aggregation], runs: &'a [Run]) -> Self {
        let mut plans = BTreeMap::<_, Vec<_>>::new();
        for (controller, run) in all.iter().zip(runs) {
            let rules = controller.rules();
            for outcome in run.outcomes.iter().filter(|_| rules.controller.is_some()) {
                let (key, run) = (&outcome.key, outcome.planned.as_ref());
                let of_parent = plans.entry((rules.parent_kind(), key)).or_default();
                of_parent.push(ParentPlan { controller, key, run });
            }
        }
        Self(plans)
    }

    /// There are none for a parent that only Aggregations compute.
    pub(super) fn of(&self, kind: &'a Kind, key: &'a Key) -> &[ParentPlan<'a>] {
        self.0.get(&(kind, key)).map_or(&[], Vec::as_slice)
    }

    /// Describes each child of each parent, or returns `None` if no Controller has a parent.
    pub(super) fn to_json(&self) -> Option<Vec<Value>> {
        let plans = self.0.values().flatten();
        let rows = plans.flat_map(|plan| plan.rows().map(|row| plan.row_as_json(&row)));
        (!self.0.is_empty()).then(|| rows.collect())
    }
}

impl<'a> ParentPlan<'a> {
    pub(super) fn children(&self) -> Option<&'a ChildPlan> {
        self.run?.children()
    }

    pub(super) fn update_policy(&self, child: &PlannedChild) -> Option<UpdatePolicy> {
        let mut kinds = self.controller.rules().children().iter();
        kinds.find(|rules| rules.kind == child.resource.kind).map(|rules| rules.update)
    }

    /// The wanted children, in the order in which they are written, without a Secret's values.
    pub(super) fn wanted(&self) -> impl Iterator<Item = Value> {
        self.rows().filter_map(|row| {
            let mut object = row.child?.wanted.as_ref()?.object.clone();
            secrets::hide(&mut object);
            Some(object)
        })
    }

    /// Renders the `shown` rows as comments below a heading. With no rows the text is empty.
    pub(super) fn comment(&self, shown: impl Fn(&Row) -> bool) -> String {
        let mut lines: Vec<_> = self.rows().filter(shown).map(|row| line(&row)).collect();
        if self.run.is_some_and(children::is_finalized) {
            lines.push("the parent is finalized, so its finalizer is removed".to_owned());
        }
        if lines.is_empty() {
            return String::new();
        }
        let kind = &self.controller.rules().parent_kind().kind;
        let heading = format!("{}, for {kind} {}:", self.controller.title(), self.key);
        let lines = [heading].into_iter().chain(lines.iter().map(|line| format!("  {line}")));
        lines.map(|line| comment(&line)).collect()
    }

    fn rows(&self) -> impl Iterator<Item = Row<'a>> + use<'a> {
        self.children().into_iter().flat_map(children::rows)
    }

    fn row_as_json(&self, row: &Row) -> Value {
        without_nulls(json!({
            "controller": self.controller.name,
            "parent": reference(self.controller.rules().parent_kind(), Some(self.key)),
            "child": reference(row.kind, row.child.map(|child| &child.key)),
            "action": row.action,
            "cause": row.cause,
            "reason": row.reason,
        }))
    }
}

/// Renders one line of comment. Some YAML parsers end a line at Unicode's separators too.
pub(super) fn comment(text: &str) -> String {
    format!("# {}\n", escape(text).replace(['\u{2028}', '\u{2029}'], " "))
}

fn line(row: &Row) -> String {
    let why = row.cause.as_deref().or(row.reason).map(|why| format!(": {why}"));
    format!("{:9} {}{}", row.action, row.title(), why.unwrap_or_default())
}

fn reference(kind: &Kind, key: Option<&Key>) -> Value {
    without_nulls(json!({
        "apiVersion": kind.api_version,
        "kind": kind.kind,
        "namespace": key.and_then(Key::namespace),
        "name": key.map(Key::name),
    }))
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
