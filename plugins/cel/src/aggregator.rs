//! `cel` as an aggregator.

use std::collections::BTreeMap;
use std::time::Duration;

use cel::common::types::{CelBool, CelDuration, CelNull, CelOptional, CelString};
use cel::common::value::Val;
use serde::Deserialize;
use tributary_sdk::{Aggregate, Input, Needs, Output, Result, Subject};

use crate::failure::{Evaluated, failure, unexpected};
use crate::globals::{self, Globals};
use crate::needs;
use crate::output::Json;
use crate::program::{Program, Run, section};
use crate::review::{self, Wanted};
use crate::syntax::Text;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Aggregator {
    #[serde(default)]
    variables: BTreeMap<String, Text>,
    #[serde(default)]
    status: BTreeMap<String, Text>,
    #[serde(default)]
    conditions: Vec<Condition>,
    requeue_after: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Condition {
    /// Plain text, since the Aggregation must own it by name.
    #[serde(rename = "type")]
    type_: String,
    status: Text,
    reason: Option<Text>,
    message: Option<Text>,
}

impl Aggregate for Aggregator {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        self.check_shape()?;
        let program = self.compile()?;
        review::check(&program, subject, subject.source.as_deref(), wanted)?;
        Ok(needs::of(&program, subject.source.as_deref()))
    }

    fn aggregate(&self, input: &Input) -> Result<Output> {
        let program = self.compile()?;
        self.output(&program.start(Globals::of_call(input, &program)?.into_values()))
    }
}

impl Aggregator {
    pub(crate) fn output(&self, run: &Run) -> Result<Output> {
        let mut status = run.members("status", &self.status)?;
        if !self.conditions.is_empty() {
            let conditions = self.conditions.iter().map(|condition| condition.evaluate(run));
            status.insert("conditions".into(), Json::List(conditions.collect::<Result<_>>()?));
        }
        let output = Output::status(&status)?;
        Ok(match run.result("requeueAfter", delay)?.flatten() {
            Some(delay) => output.requeue_after(delay),
            None => output,
        })
    }

    fn check_shape(&self) -> Result<()> {
        if self.status.is_empty() && self.conditions.is_empty() {
            return Err("there is nothing to compute; give `status` or `conditions`".into());
        }
        if self.status.contains_key("conditions") && !self.conditions.is_empty() {
            return Err("give `conditions` or `status.conditions`, not both".into());
        }
        for (at, Condition { type_, .. }) in self.conditions.iter().enumerate() {
            if type_.is_empty() || type_.contains(['\'', '"', ' ']) {
                let cause = "it is no expression but the type itself, such as Ready";
                return Err(format!("conditions[{at}].type: {cause}").into());
            }
            if self.conditions[..at].iter().any(|earlier| earlier.type_ == *type_) {
                return Err(format!("conditions[{at}].type: {type_} comes twice").into());
            }
        }
        Ok(())
    }

    pub(crate) fn compile(&self) -> Result<Program> {
        let mut results = section("status", &self.status);
        for condition in &self.conditions {
            let Condition { status, reason, message, .. } = condition;
            results.push((condition.place("status"), status));
            results.extend(reason.iter().map(|text| (condition.place("reason"), text)));
            results.extend(message.iter().map(|text| (condition.place("message"), text)));
        }
        results.extend(self.requeue_after.iter().map(|text| ("requeueAfter".into(), text)));
        Ok(Program::compile(&globals::NAMES, None, &self.variables, results)?)
    }
}

impl Condition {
    fn place(&self, field: &str) -> String {
        format!("conditions[{}].{field}", self.type_)
    }

    fn evaluate(&self, run: &Run) -> Result<Json> {
        let fields = [
            ("type", Some(self.type_.clone())),
            ("status", run.result(&self.place("status"), condition_status)?),
            ("reason", run.result(&self.place("reason"), text)?),
            // The usual schema requires a message, but lets it be empty.
            ("message", Some(run.result(&self.place("message"), text)?.unwrap_or_default())),
        ];
        let member = |(name, text): (&str, Option<_>)| Some((name.into(), Json::String(text?)));
        Ok(Json::Map(fields.into_iter().filter_map(member).collect()))
    }
}

/// What the expression at `place` must give.
fn wanted(place: &str) -> Wanted {
    match place {
        "requeueAfter" => Wanted::Delay,
        _ if !place.starts_with("conditions[") => Wanted::Anything,
        _ if place.ends_with("].status") => Wanted::Status,
        _ => Wanted::Text,
    }
}

fn condition_status(value: &dyn Val) -> Evaluated<String> {
    const WANTED: &str = "a bool, 'True', 'False' or 'Unknown'";
    if let Some(holds) = value.downcast_ref::<CelBool>() {
        return Ok(if *holds.inner() { "True" } else { "False" }.into());
    }
    match value.downcast_ref::<CelString>().map(CelString::inner) {
        Some(word @ ("True" | "False" | "Unknown")) => Ok(word.into()),
        Some(other) => Err(failure(format!("expected {WANTED}, not '{other:.64}'"))),
        None => Err(unexpected(WANTED, value)),
    }
}

fn text(value: &dyn Val) -> Evaluated<String> {
    let text = value.downcast_ref::<CelString>().ok_or_else(|| unexpected("a string", value))?;
    Ok(text.inner().into())
}

/// A time that has come asks for no call, or `deadline - now` would spin once it is past.
fn delay(value: &dyn Val) -> Evaluated<Option<Duration>> {
    if let Some(optional) = value.downcast_ref::<CelOptional>() {
        return optional.option().map_or(Ok(None), delay);
    }
    match value.downcast_ref::<CelDuration>() {
        Some(delay) => Ok(delay.to_std().ok().filter(|delay| !delay.is_zero())),
        None if value.downcast_ref::<CelNull>().is_some() => Ok(None),
        None => Err(unexpected("a duration", value)),
    }
}
