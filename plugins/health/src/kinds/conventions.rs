//! Every other kind, by the kstatus conventions: `Stalled`, `Reconciling` and `Ready`.

use serde::Deserialize;
use serde_json::{Map, Value};
use tributary_sdk::{Conditions, Result};

use super::{CONDITIONS, Child, NO_STATUS, OBSERVED_GENERATION, Rule, waiting};
use crate::verdict::{Level, Verdict};

/// A status with none of the three conditions is healthy, but an empty one is not. Cut down to its
/// conditions the first would look like the second, so this rule reads the whole status.
pub(super) const STATUS_EXPECTED: Rule = Rule { fields: &[&["/status"]], judge: status_expected };

/// For a kind that always gets a `Ready` condition.
pub(super) const READY_EXPECTED: Rule = Rule {
    fields: &[OBSERVED_GENERATION, CONDITIONS],
    judge: |child| Ok(reported(child)?.unwrap_or_else(|| waiting(NO_STATUS))),
};

/// For a kind that the configuration lists as statusless.
pub(super) const NOTHING_EXPECTED: Rule = Rule {
    fields: &[OBSERVED_GENERATION, CONDITIONS],
    judge: |child| Ok(reported(child)?.unwrap_or(Verdict::HEALTHY)),
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status<'a> {
    /// Some controllers write the number as a string, and some a hash, which says nothing.
    observed_generation: Value,
    #[serde(borrow)]
    conditions: Conditions<'a>,
}

fn status_expected(child: Child<'_>) -> Result<Verdict<'_>> {
    if let Some(verdict) = reported(child)? {
        return Ok(verdict);
    }
    let status: Map<String, Value> = child.status()?;
    Ok(if status.values().all(is_empty) { waiting(NO_STATUS) } else { Verdict::HEALTHY })
}

/// What the observed generation and the conventional conditions say, if anything.
fn reported(child: Child<'_>) -> Result<Option<Verdict<'_>>> {
    let Status { observed_generation: observed, conditions } = child.status()?;
    let observed = observed.as_i64().or_else(|| observed.as_str()?.parse().ok());
    let holding = |type_| conditions.get(type_).filter(|condition| condition.is_true());
    let deciding = holding("Stalled")
        .map(|stalled| (stalled, Level::Degraded))
        .or_else(|| holding("Reconciling").map(|reconciling| (reconciling, Level::Progressing)))
        .or_else(|| holding("Ready").map(|ready| (ready, Level::Healthy)))
        .or_else(|| conditions.get("Ready").map(|unready| (unready, Level::Progressing)));

    let observed_by_condition = match deciding {
        Some((condition, _)) => condition.observed_generation,
        // A Gateway, for one, records the generation only in conditions of its own. Some conditions
        // are written once and never again, so the latest speaks for all.
        None if observed.is_none() => {
            conditions.iter().filter_map(|it| it.observed_generation).max()
        }
        None => None,
    };
    Ok(child.lag([observed, observed_by_condition]).or_else(|| match deciding? {
        (_, Level::Healthy) => Some(Verdict::HEALTHY),
        (condition, level) => Some(level.citing(condition)),
    }))
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(_) | Value::Number(_) => false,
        Value::String(text) => text.is_empty(),
        Value::Array(elements) => elements.iter().all(is_empty),
        Value::Object(fields) => fields.values().all(is_empty),
    }
}
