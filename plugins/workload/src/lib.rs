//! The built-in `workload` plugin: the copies of one object, in many clusters, into one status.
//!
//! Each `copy` is read with a note of whether it is of the parent's present `revision`. The parent's
//! kind picks the code in `kinds` that reduces the copies to a `summary`, and the summaries of a
//! large parent's pieces are merged. `fleet` adds the gaps between the copies, and the kind writes
//! the status from that. Kinds add up `counters`, and turn their `findings` into conditions that
//! name the clusters at fault.

mod by_cluster;
mod compare;
mod copy;
mod counters;
mod findings;
mod fleet;
mod kinds;
mod revision;
mod summary;
mod time;

use serde::Deserialize;
use serde_json::Value;
use tributary_pointer::Pointer;
use tributary_sdk::{
    Aggregate, Input, Needs, Output, Pieces, Result, Subject, export_aggregate, export_pieces,
};

use crate::copy::MemberCopy;
use crate::fleet::Fleet;
use crate::kinds::Kind;
use crate::kinds::custom::{Custom, Field};
use crate::revision::Revision;
use crate::summary::Summary;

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

    fn summary(&self, parent: &Value, input: &Input) -> Result<Summary> {
        let copies = MemberCopy::read(parent, input, &self.revision())?;
        let summary = match Kind::of_object(parent) {
            Some(kind) => kind.summarize(parent, &copies)?,
            None => self.custom().summarize(&copies),
        };
        let has_lag = copies.iter().any(|copy| copy.lag().is_some());
        Ok(Summary { has_copies: !copies.is_empty(), has_lag, ..summary })
    }

    fn output(&self, parent: &Value, input: &Input, summary: Summary) -> Result<Output> {
        let fleet = Fleet::new(parent, input, summary);
        let status = match Kind::of_object(parent) {
            Some(kind) => kind.status(&fleet),
            None => Some(self.custom().status(&fleet)?),
        };
        status.map_or(Ok(Output::unchanged()), |status| Output::status(&status))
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
        let parent = input.parent()?;
        self.output(&parent, input, self.summary(&parent, input)?)
    }
}

impl Pieces for Workload {
    type Partial = Summary;

    fn check_pieces(&self) -> Result<Needs> {
        self.revision().parent_fields().map(Needs::fields)
    }

    fn summarize(&self, piece: &Input) -> Result<Summary> {
        self.summary(&piece.parent()?, piece)
    }

    fn merge(&self, summaries: Vec<Summary>) -> Result<Summary> {
        Ok(summaries.into_iter().reduce(Summary::merge).unwrap_or_default())
    }

    fn finish(&self, input: &Input, summary: Summary) -> Result<Output> {
        self.output(&input.parent()?, input, summary)
    }
}

export_aggregate!(Workload);
export_pieces!(Workload);

#[cfg(test)]
mod tests;
