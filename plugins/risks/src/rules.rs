//! Whether a risk applies, by its matching rules.
//!
//! Whoever writes the rules can read the status, so a verdict holds only this module's own words:
//! none of the server's text, and no sample, label or count.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tributary_sdk::prometheus::{self, Answer, Data};
use tributary_sdk::{Condition, ConditionStatus, log};

pub(crate) const APPLIES: &str = "Applies";
pub(crate) const PENDING: &str = "EvaluationPending";
pub(crate) const FAILED: &str = "EvaluationFailed";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Verdict {
    Applies,
    Clear,
    Pending,
    Failed(&'static str),
}

impl Verdict {
    pub(crate) fn condition(self) -> Condition<'static> {
        use ConditionStatus::{False, True, Unknown};
        let (status, reason, message) = match self {
            Self::Applies => (True, "Matched", "it applies"),
            Self::Clear => (False, "NotMatched", "it does not apply"),
            Self::Pending => (Unknown, PENDING, "its query has not been answered yet"),
            Self::Failed(cause) => (Unknown, FAILED, cause),
        };
        Condition::new(APPLIES, status, reason).with_message(message)
    }
}

/// Asks for each expression once in a call, however many releases share it.
pub(crate) struct Evaluator<'a> {
    endpoint: &'a str,
    asked: BTreeMap<&'a str, Verdict>,
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(endpoint: &'a str) -> Self {
        Self { endpoint, asked: BTreeMap::new() }
    }

    /// The verdict of the first rule that can be evaluated. A pending rule may yet be that one, so
    /// those after it are not consulted.
    pub(crate) fn evaluate(&mut self, rules: &'a [Value]) -> Verdict {
        let mut failure = None;
        for rule in rules {
            let verdict = match rule["type"].as_str() {
                Some("Always") => Verdict::Applies,
                Some("PromQL") => self.ask(rule["promql"]["promql"].as_str().unwrap_or_default()),
                _ => continue,
            };
            match verdict {
                Verdict::Failed(_) => failure = failure.or(Some(verdict)),
                _ => return verdict,
            }
        }
        failure.unwrap_or(Verdict::Failed("it has no rule of the type Always or PromQL"))
    }

    fn ask(&mut self, expression: &'a str) -> Verdict {
        if expression.trim().is_empty() {
            return Verdict::Failed("its PromQL rule has no expression at promql.promql");
        }
        let ask = || match prometheus::query(self.endpoint, expression) {
            Answer::Pending => Verdict::Pending,
            Answer::Ready(data) => read(&data),
            Answer::Failed(cause) => {
                log::warn(format!("the query {expression:?} failed: {cause}"));
                Verdict::Failed("its query failed; the operator's log has the cause")
            }
        };
        *self.asked.entry(expression).or_insert_with(ask)
    }
}

fn read(data: &Data) -> Verdict {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Vector {
        result_type: String,
        result: [Series; 1],
    }
    #[derive(Deserialize)]
    struct Series {
        value: (IgnoredAny, String),
    }

    let vector = data.parse::<Vector>().ok().filter(|vector| vector.result_type == "vector");
    match vector.and_then(|Vector { result: [series], .. }| series.value.1.parse::<f64>().ok()) {
        Some(1.0) => Verdict::Applies,
        Some(0.0) => Verdict::Clear,
        _ => Verdict::Failed("its query did not return one series with the value 0 or 1"),
    }
}
