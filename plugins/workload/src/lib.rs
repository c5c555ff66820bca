//! The built-in `workload` plugin: the copies of one object, in many clusters, into one status.
//!
//! `fleet` reads the groups into the parent's copies and the gaps between them, and notes for each
//! copy whether it is of the parent's present `revision`. The parent's kind then picks a merge from
//! `kinds`, where each sits beside the list of fields that it reads. Merges add up `counters`, and
//! turn their `findings` into conditions that name the clusters at fault.

mod compare;
mod counters;
mod findings;
mod fleet;
mod kinds;
mod revision;

use serde::Deserialize;
use serde_json::Value;
use tributary_pointer::Pointer;
use tributary_sdk::{Aggregate, Input, Needs, Output, Result, Subject, export_aggregate};

use crate::fleet::Fleet;
use crate::kinds::Kind;
use crate::kinds::custom::{Custom, Field};
use crate::revision::Revision;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Workload {
    generation_annotation: Option<String>,
    compare: Option<Vec<Pointer>>,
    sum: Vec<Field>,
    min: Vec<Field>,
    max: Vec<Field>,
    conditions: Vec<String>,
    any_conditions: Vec<String>,
}

impl Workload {
    fn revision(&self) -> Revision<'_> {
        Revision::new(self.generation_annotation.as_deref(), self.compare.as_deref())
    }

    fn custom(&self) -> Custom<'_> {
        let Self { sum, min, max, conditions, any_conditions, .. } = self;
        Custom { sum, min, max, conditions, any_conditions }
    }
}

impl Aggregate for Workload {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        let (kind, custom) = (Kind::of(&subject.api_version, &subject.kind), self.custom());
        let mut fields = self.revision().fields();
        if subject.is_parent() {
            custom.check(&subject.kind, kind.is_some())?;
            fields.push("/status".into());
        } else {
            fields.push("/status/observedGeneration".into());
            fields.extend(custom.fields());
        }
        fields.extend(kind.iter().flat_map(Kind::fields));
        Ok(Needs::fields(fields))
    }

    fn aggregate(&self, input: &Input) -> Result<Output> {
        let parent: Value = input.parent()?;
        let fleet = Fleet::read(&parent, input, &self.revision())?;
        let status = match Kind::of_object(&parent) {
            Some(kind) => kind.merge(&fleet)?,
            None => Some(self.custom().merge(&fleet)?),
        };
        status.map_or(Ok(Output::unchanged()), |status| Output::status(&status))
    }
}

export_aggregate!(Workload);

#[cfg(test)]
mod tests;
