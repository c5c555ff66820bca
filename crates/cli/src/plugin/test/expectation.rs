//! What a case expects, and what it would have to expect in order to pass.

use std::time::Duration;

use jiff::SignedDuration;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use tributary_manifests::{Document, Error};

use super::result::{CaseResult, Outcome, duration};
use super::{children, partial};
use crate::error::did_you_mean;
use crate::secrets;

const PARTIAL: &str = "statusIncludes";
const KEYS: [&str; 7] = ["status", PARTIAL, "annotations", "wakeUp", "object", "error", "logs"];

/// The fields that need more than a comparison for equality.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "some fields are named only to check their types")]
struct Fields {
    wake_up: Option<String>,
    error: Option<String>,
    logs: Option<Vec<String>>,
    children: Option<Vec<IgnoredAny>>,
    held: Option<Vec<String>>,
    deleted: Option<Vec<String>>,
    finalized: Option<bool>,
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
        let known = [&KEYS[..], &children::KEYS].concat();
        if let Some(key) = written.keys().find(|key| !known.contains(&key.as_str())) {
            let hint = match did_you_mean(key, known.iter().copied()) {
                hint if hint.is_empty() => format!("; expected one of {}", known.join(", ")),
                hint => hint,
            };
            return Err(expect.error_at(key, format!("unknown field{hint}")));
        }

        let (misplaced, cause): (&[&str], _) = match (&error, is_transform) {
            (Some(_), _) => (&KEYS[..5], "a case that expects an error has no result"),
            (None, true) => (&KEYS[..4], "it needs `parent`; a transform gives an `object`"),
            (None, false) => (&["object"], "it needs `transform`; a parent gets a `status`"),
        };
        let of_children = children::KEYS.iter().filter(|_| error.is_some() || is_transform);
        if let Some(key) =
            misplaced.iter().chain(of_children).find(|key| written.contains_key(**key))
        {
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

    /// Fails if the case expects what only a Controller gives.
    pub(super) fn refuse_children(&self, case: &Document) -> Result<(), Error> {
        let Some(key) = children::KEYS.iter().find(|key| self.written.contains_key(**key)) else {
            return Ok(());
        };
        Err(case.error_at(&format!("expect.{key}"), "only a Controller writes children"))
    }

    /// Returns the closest expectation that the result meets. That is the written one if the case
    /// passes.
    pub(super) fn revised(&self, result: &CaseResult) -> Map<String, Value> {
        let mut revised = Map::new();
        let mut set = |key: &str, value: Value| revised.insert(key.to_owned(), value);
        match &result.outcome {
            Outcome::Written { status, annotations, annotates, wake_up, .. } => {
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
        if let Outcome::Written { children: Some(children), .. } = &result.outcome {
            revised.extend(children.revised(&self.written));
            self.drop_unasked(&mut revised);
        }
        if result.hides_secrets {
            let written = self.written.clone().into();
            revised.values_mut().for_each(|value| secrets::hide_unknown(value, &written));
        }
        revised
    }

    /// A Controller's case may be about only the status, or only the children.
    fn drop_unasked(&self, revised: &mut Map<String, Value>) {
        let mut keys = children::KEYS.into_iter().chain(["status", PARTIAL]);
        let has_chosen = keys.any(|key| self.written.contains_key(key));
        revised.retain(|key, value| {
            let is_optional = key == "status" || key == "children";
            self.written.contains_key(key) || !(is_optional && (has_chosen || value.is_null()))
        });
    }

    /// Says why `--update` may not record `revised`. The author chose what a partial status names, and
    /// which values of a Secret are compared, and no later update could bring those back.
    pub(super) fn loss(&self, revised: &Map<String, Value>) -> Option<&'static str> {
        let keeps_shape = self.written.get(PARTIAL).is_none_or(|part| {
            revised.get(PARTIAL).is_some_and(|selected| partial::has_same_shape(part, selected))
        });
        if !keeps_shape {
            return Some("a part of statusIncludes would be lost");
        }
        let [before, after] =
            [&self.written, revised].map(|side| secrets::values(&side.clone().into()));
        let is_lost = |(place, value)| {
            value != secrets::HIDDEN && after.get(&place).is_some_and(|new| new == secrets::HIDDEN)
        };
        before.into_iter().any(is_lost).then_some("a Secret's value would no longer be compared")
    }
}
