//! The result of running one case.

use std::time::Duration;

use serde_json::{Map, Value, json};
use tributary_reconcile::Question;

use super::children::Children;
use super::observer::Observed;
use crate::time::format_duration;

pub(super) struct CaseResult {
    pub(super) outcome: Outcome,
    pub(super) observed: Observed,
    /// The queries that the case has no answer to.
    pub(super) pending: Vec<Question>,
    pub(super) warnings: Vec<Warning>,
    /// What the operator would warn of. These are shown, but `--strict` does not count them.
    pub(super) reported: Vec<tributary_reconcile::Warning>,
    /// Whether the outcome in pieces is another. A warning shows it, and the case fails.
    pub(super) differs_in_pieces: bool,
    /// Whether the case is a Controller's, whose reports and updates have no Secret's values.
    pub(super) hides_secrets: bool,
}

#[derive(Clone, PartialEq)]
pub(super) enum Outcome {
    Written {
        status: Value,
        annotations: Value,
        /// Whether the annotations differ from those that the case gave the parent.
        annotates: bool,
        wake_up: Option<Duration>,
        /// `None` for an Aggregation.
        children: Option<Children>,
    },
    /// The transformed object, which is null if the transform leaves it out.
    Transformed(Value),
    Failed(String),
}

/// A second outcome that should equal the case's own, but does not.
pub(super) struct Warning {
    pub(super) text: String,
    pub(super) label: &'static str,
    pub(super) outcome: Outcome,
}

impl Outcome {
    pub(super) fn failure(&self) -> Option<&str> {
        match self {
            Self::Failed(message) => Some(message),
            _ => None,
        }
    }

    /// Returns the whole outcome in the format of an expectation.
    pub(super) fn describe(&self) -> Value {
        match self {
            Self::Written { status, annotations, wake_up, children, .. } => {
                let wake_up = wake_up.map(duration);
                let mut all = json!({"annotations": annotations, "wakeUp": wake_up});
                if let Some(fields) = all.as_object_mut() {
                    fields.retain(|_, value| !value.is_null());
                    fields
                        .extend(children.iter().flat_map(|children| children.revised(&Map::new())));
                }
                all["status"] = status.clone();
                all
            }
            Self::Transformed(object) => json!({"object": object}),
            Self::Failed(message) => json!({"error": message}),
        }
    }
}

/// Formats a duration as resources write it, such as `1h30m`.
pub(super) fn duration(delay: Duration) -> String {
    format_duration(delay).replace(' ', "")
}

/// Returns a value as it would be read from a case, where `1.0` is `1`.
pub(super) fn as_read(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(as_read).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key, as_read(field))).collect(),
        Value::Number(number) if number.is_f64() => {
            let digits = number.as_f64().unwrap_or_default().to_string();
            digits.parse::<i64>().map_or_else(|_| value.clone(), Value::from)
        }
        other => other.clone(),
    }
}
