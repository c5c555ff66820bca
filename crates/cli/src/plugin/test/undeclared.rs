//! Finds fields that a plugin reads without declaring them, and so never sees in the operator.
//!
//! The case is run again on whole objects. If that changes the result, it is run with one more
//! field at a time, going down into each one that makes a difference.

use std::collections::BTreeMap;

use serde_json::Value;

use super::case::{Case, Task};
use super::observer::VisibleFields;
use super::result::{CaseResult, Outcome, Warning};

/// Past this many runs, the fields are named as far as they are known.
const MAX_RUNS: usize = 200;

pub(super) fn find(
    case: &Case,
    result: &CaseResult,
    run: impl FnMut(VisibleFields) -> anyhow::Result<CaseResult>,
) -> Option<Warning> {
    if result.observed.narrowed.is_empty() || result.observed.hit_limit {
        return None;
    }
    let mut search = Search { case, declared: &result.outcome, run, runs: 0 };
    let outcome = search.difference(VisibleFields::All)?;

    let mut undeclared = Vec::new();
    for subject in &result.observed.narrowed {
        let mut objects = case.objects();
        objects.retain(|object| {
            object.api_version() == subject.api_version && object.kind() == subject.kind
        });
        let objects: Vec<_> = objects.iter().map(|object| &*object.value).collect();
        let fields = search.below(&subject.source, "", &objects).join(", ");
        match &subject.source {
            _ if fields.is_empty() => {}
            Some(source) => undeclared.push(format!("{fields} of source {source}")),
            None => undeclared.push(format!("{fields} of the parent")),
        }
    }
    // A source of many kinds may lack the same field in each.
    undeclared.dedup();
    let fields =
        if undeclared.is_empty() { "a field".to_owned() } else { undeclared.join(" and ") };
    let text = format!("the plugin reads {fields}, which its `check` does not ask for");
    Some(Warning { text, label: "with whole objects", outcome })
}

struct Search<'a, Run> {
    case: &'a Case,
    declared: &'a Outcome,
    run: Run,
    runs: usize,
}

impl<Run: FnMut(VisibleFields) -> anyhow::Result<CaseResult>> Search<'_, Run> {
    /// Returns the innermost fields that change the result. `values` are the values at `pointer`.
    fn below(&mut self, source: &Option<String>, pointer: &str, values: &[&Value]) -> Vec<String> {
        let mut found = Vec::new();
        for (segment, values) in children(values) {
            let field = format!("{pointer}/{segment}");
            let visible =
                VisibleFields::DeclaredAnd { source: source.clone(), field: field.clone() };
            if self.runs < MAX_RUNS && self.difference(visible).is_some() {
                let inner = self.below(source, &field, &values);
                found.extend(if inner.is_empty() { vec![field] } else { inner });
            }
        }
        found
    }

    /// Returns the outcome with these fields visible, if it differs. A run that hits a limit, as a
    /// larger input may, proves nothing.
    fn difference(&mut self, visible: VisibleFields) -> Option<Outcome> {
        self.runs += 1;
        let CaseResult { outcome, observed, .. } = (self.run)(visible).ok()?;
        let agrees = match (&self.case.task, self.declared, &outcome) {
            (Task::Transform { object, .. }, Outcome::Transformed(a), Outcome::Transformed(b)) => {
                a.is_null() == b.is_null() && only_passes_more_on(a, b, &object.value)
            }
            _ => *self.declared == outcome,
        };
        (!agrees && !observed.hit_limit).then_some(outcome)
    }
}

/// Groups the children of some values by the pointer segment that leads to them.
fn children<'a>(values: &[&'a Value]) -> BTreeMap<String, Vec<&'a Value>> {
    let mut children = BTreeMap::<_, Vec<_>>::new();
    for value in values {
        for (key, child) in value.as_object().into_iter().flatten() {
            children.entry(key.replace('~', "~0").replace('/', "~1")).or_default().push(child);
        }
        for item in value.as_array().into_iter().flatten() {
            children.entry("*".to_owned()).or_default().push(item);
        }
    }
    children
}

/// Returns whether everything that `wide` has beyond `narrow` is unchanged from the `input`. A
/// transform that only passes a field on does not count as reading it.
fn only_passes_more_on(narrow: &Value, wide: &Value, input: &Value) -> bool {
    match (narrow, wide) {
        _ if narrow == wide => true,
        (Value::Object(narrow), Value::Object(wide)) => {
            narrow.keys().all(|key| wide.contains_key(key))
                && wide.iter().all(|(key, wide)| {
                    only_passes_more_on(narrow.get(key).unwrap_or(&Value::Null), wide, &input[key])
                })
        }
        (Value::Array(narrow), Value::Array(wide)) if narrow.len() == wide.len() => {
            (0..wide.len()).all(|at| only_passes_more_on(&narrow[at], &wide[at], &input[at]))
        }
        // The host itself takes some metadata away.
        (Value::Null, Value::Object(_)) => {
            only_passes_more_on(&Value::Object(<_>::default()), wide, input)
        }
        _ => narrow.is_null() && wide == input,
    }
}
