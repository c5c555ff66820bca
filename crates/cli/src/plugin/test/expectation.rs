//! What a case expects, and what it would have to expect in order to pass.

use std::time::Duration;

use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::{Map, Value};
use tributary_manifests::{Document, Error};

use super::partial;
use super::result::{CaseResult, Outcome, duration};
use crate::error::did_you_mean;

const PARTIAL: &str = "statusIncludes";
const KEYS: [&str; 7] = ["status", PARTIAL, "annotations", "wakeUp", "object", "error", "logs"];

/// The fields that need more than a comparison for equality.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    wake_up: Option<String>,
    error: Option<String>,
    logs: Option<Vec<String>>,
}

#[derive(Default)]
pub(super) struct Expectation {
    /// The `expect` map as the case has it. It is empty if the case has none yet.
    pub(super) written: Map<String, Value>,
    wake_up: Option<Duration>,
    error: Option<String>,
    logs: Option<Vec<String>>,
}

impl Expectation {
    pub(super) fn read(case: &Document, is_transform: bool) -> Result<Self, Error> {
        let Some(expect) = case.part("expect") else { return Ok(Self::default()) };
        let written = expect.value.as_object().cloned();
        let written = written.ok_or_else(|| case.error_at("expect", "expected a map"))?;
        expect.check_all_fields_are_unique("keep one of them")?;
        let Fields { wake_up, error, logs, .. } = crate::deserialize::parse(&expect)?;
        if let Some(key) = written.keys().find(|key| !KEYS.contains(&key.as_str())) {
            let hint = match did_you_mean(key, KEYS) {
                hint if hint.is_empty() => format!("; expected one of {}", KEYS.join(", ")),
                hint => hint,
            };
            return Err(expect.error_at(key, format!("unknown field{hint}")));
        }

        let (misplaced, cause): (&[&str], _) = match (&error, is_transform) {
            (Some(_), _) => (&KEYS[..5], "a case that expects an error has no result"),
            (None, true) => (&KEYS[..4], "it needs `parent`; a transform gives an `object`"),
            (None, false) => (&["object"], "it needs `transform`; a parent gets a `status`"),
        };
        if let Some(key) = misplaced.iter().find(|key| written.contains_key(**key)) {
            return Err(expect.error_at(key, cause));
        }
        if written.contains_key("error") && error.as_ref().is_none_or(String::is_empty) {
            return Err(expect.error_at("error", "expected a part of the error's text"));
        }
        if let Some(part) = written.get(PARTIAL) {
            if written.contains_key("status") {
                return Err(
                    expect.error_at(PARTIAL, "`status` has the whole status; keep one of them")
                );
            }
            if part.as_object().is_none_or(Map::is_empty) {
                return Err(expect.error_at(PARTIAL, "expected a map with at least one field"));
            }
        }
        let wake_up = wake_up.map(|text| {
            let delay = text.parse::<SignedDuration>().ok().and_then(|delay| delay.try_into().ok());
            delay.ok_or_else(|| expect.error_at("wakeUp", "expected a time such as 30s or 1h30m"))
        });
        Ok(Self { wake_up: wake_up.transpose()?, written, error, logs })
    }

    /// Returns the closest expectation that the result meets. That is the written one if the case
    /// passes.
    pub(super) fn revised(&self, result: &CaseResult) -> Map<String, Value> {
        let mut revised = Map::new();
        let mut set = |key: &str, value: Value| revised.insert(key.to_owned(), value);
        match &result.outcome {
            Outcome::Written { status, annotations, annotates, wake_up } => {
                match self.written.get(PARTIAL) {
                    Some(part) => set(PARTIAL, partial::select(part, status)),
                    None => set("status", status.clone()),
                };
                if *annotates || self.written.contains_key("annotations") {
                    set("annotations", annotations.clone());
                }
                match self.written.get("wakeUp") {
                    Some(written) if self.wake_up == *wake_up => set("wakeUp", written.clone()),
                    None if wake_up.is_none() || !self.written.is_empty() => None,
                    _ => set("wakeUp", wake_up.map(duration).into()),
                }
            }
            Outcome::Transformed(object) => set("object", object.clone()),
            Outcome::Failed(message) => {
                // The host's words around a plugin's own may change from one release to the next.
                let error = result.observed.error_within(message).unwrap_or(message);
                let expected = self.error.as_deref().filter(|text| error.contains(text));
                set("error", expected.unwrap_or(error).into())
            }
        };
        if let Some(wanted) = &self.logs {
            let lines = &result.observed.logs;
            let is_logged = |text: &&String| lines.iter().any(|line| line.message.contains(*text));
            set("logs", wanted.iter().filter(is_logged).map(String::as_str).collect());
        } else if self.written.contains_key("logs") {
            set("logs", Value::Null);
        }
        revised
    }

    /// Whether `--update` may record `revised`. The author chose what a partial status names, and no
    /// later update could bring that back, so only its values may change.
    pub(super) fn may_become(&self, revised: &Map<String, Value>) -> bool {
        self.written.get(PARTIAL).is_none_or(|part| {
            revised.get(PARTIAL).is_some_and(|selected| partial::has_same_shape(part, selected))
        })
    }
}
