//! The built-in `health` plugin: any objects into one verdict and a `Ready` condition.
//!
//! `child` reads an object's identity and picks the rule for its kind from `kinds`, where each rule
//! sits beside the list of fields that it reads. As a transform, the plugin caches the identity and
//! the verdict in place of the object. As an aggregator, it judges the children that are still
//! raw, takes the others at their word, and folds them all into a `summary`.

mod child;
mod kinds;
mod statusless;
mod summary;
mod verdict;

use serde::{Deserialize, Serialize};
use tributary_sdk::{
    Aggregate, Input, Needs, Object, Output, Result, Subject, Transform, export_aggregate,
    export_transform,
};

use crate::child::Judged;
use crate::statusless::Statusless;
use crate::summary::Summary;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Health {
    #[serde(default)]
    statusless: Statusless,
    /// The condition's type, for a parent on which `Ready` is taken or means something else.
    condition: Option<String>,
}

impl Transform for Health {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        Ok(Needs::fields(child::fields(subject, &self.statusless)))
    }

    fn transform(&self, object: Object<'_>) -> Result<Option<impl Serialize>> {
        Judged::from_raw(object, &self.statusless).map(Some)
    }
}

impl Aggregate for Health {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        if self.condition.as_deref() == Some("") {
            return Err("condition is empty; name a type, such as PodsHealthy".into());
        }
        if subject.is_parent() {
            return Ok(Needs::identity());
        }
        Ok(Needs::fields(child::fields(subject, &self.statusless).chain(["/health"])))
    }

    fn aggregate(&self, input: &Input) -> Result<Output> {
        let mut summary = Summary::default();
        for group in input.groups() {
            summary.add(group, Judged::from_group(group, &self.statusless)?);
        }
        Output::status(&summary.finish(self.condition.as_deref().unwrap_or("Ready")))
    }
}

export_transform!(Health);
export_aggregate!(Health);

#[cfg(test)]
mod tests;
