//! Finds fields that a plugin reads without declaring them, and so never sees in the operator.
//!
//! The case is run again on whole objects. If that changes the result, it is run with one more
//! field at a time, going down into each one that makes a difference.

use std::collections::BTreeMap;

use serde_json::Value;

use super::case::{Case, Task};
use super::observer::Sight;
use super::trial::{Outcome, Trial, Warning};

/// Past this many runs, the fields are named as far as they are known.
const MAX_RUNS: usize = 200;

pub(super) fn find(
    case: &Case,
    trial: &Trial,
    run: impl FnMut(Sight) -> anyhow::Result<Trial>,
) -> Option<Warning> {
    if trial.observed.narrowed.is_empty() || trial.observed.met_limit {
        return None;
    }
    let mut search = Search { case, declared: &trial.outcome, run, runs: 0 };
    let outcome = search.difference(Sight::Whole)?;

    let mut culprits = Vec::new();
    for subject in &trial.observed.narrowed {
        let mut objects = case.objects();
        objects.retain(|it| it.api_version() == subject.api_version && it.kind() == subject.kind);
        let objects = Vec::from_iter(objects.iter().map(|it| &it.value));
        let fields = search.below(&subject.source, "", &objects).join(", ");
        match &subject.source {
            _ if fields.is_empty() => {}
            Some(source) => culprits.push(format!("{fields} of source {source}")),
            None => culprits.push(format!("{fields} of the parent")),
        }
    }
    let fields = if culprits.is_empty() { "a field".to_owned() } else { culprits.join(" and ") };
    let text = format!("the plugin reads {fields}, which its `check` does not ask for");
    Some(Warning { text, label: "with whole objects", outcome })
}

struct Search<'a, Run> {
    case: &'a Case,
    declared: &'a Outcome,
    run: Run,
    runs: usize,
}

impl<Run: FnMut(Sight) -> anyhow::Result<Trial>> Search<'_, Run> {
    /// The innermost fields of `values`, which stand at `pointer`, that change the result.
    fn below(&mut self, source: &Option<String>, pointer: &str, values: &[&Value]) -> Vec<String> {
        let mut found = Vec::new();
        for (segment, values) in children(values) {
            let field = format!("{pointer}/{segment}");
            let sight = Sight::Plus { source: source.clone(), field: field.clone() };
            if self.runs < MAX_RUNS && self.difference(sight).is_some() {
                let inner = self.below(source, &field, &values);
                found.extend(if inner.is_empty() { vec![field] } else { inner });
            }
        }
        found
    }

    /// A run that is cut short, as a larger input may be, tells nothing.
    fn difference(&mut self, sight: Sight) -> Option<Outcome> {
        self.runs += 1;
        let Trial { outcome, observed, .. } = (self.run)(sight).ok()?;
        let agrees = match (&self.case.task, self.declared, &outcome) {
            (Task::Transform { object, .. }, Outcome::Transformed(a), Outcome::Transformed(b)) => {
                a.is_null() == b.is_null() && only_passes_more_on(a, b, &object.value)
            }
            _ => *self.declared == outcome,
        };
        (!agrees && !observed.met_limit).then_some(outcome)
    }
}

/// What is inside some values, by the pointer's segment that leads to it.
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

/// Whether all that `wide` has beyond `narrow` is as it was in the `input`. A transform that hands
/// on what it is given does not read it.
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
