//! The built-in `health` plugin: any objects into one verdict and a `Ready` condition.
//!
//! `child` reads an object's identity and asks `kinds` how to judge it. Kubernetes' workloads and a
//! few other kinds have code of their own there. Every other kind goes to `rules`, a table of what
//! is particular to each, and then to the `conventions` that many kinds share.
//!
//! As a transform, the plugin caches the identity and the verdict in place of the object. As an
//! aggregator, it judges the children that are still raw, takes the others at their word, and folds
//! them all into a `summary`, from which it writes the `status`. The summaries of a large parent's
//! pieces are merged first.
//!
//! `tributary status` links this crate to run it without the sandbox. It is not offered as an API.

mod child;
mod conventions;
mod first_consumer;
mod kinds;
mod rules;
mod status;
mod statusless;
mod summary;
mod tally;
mod verdict;
mod worst;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tributary_sdk::{
    Aggregate, Input, Needs, Object, Output, Pieces, Result, Subject, Transform, export_aggregate,
    export_pieces, export_transform,
};

use crate::child::Judged;
use crate::first_consumer::StorageClasses;
use crate::status::Status;
use crate::statusless::Statusless;
use crate::summary::Summary;
use crate::verdict::Unrecognized;

/// The plugin, which is made from its config.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Health {
    #[serde(default)]
    statusless: Statusless,
    unrecognized: Option<Unrecognized>,
    /// The StorageClasses that bind a claim only when a Pod uses it.
    wait_for_first_consumer: Option<Vec<String>>,
    /// The condition's type, for a parent on which `Ready` is taken or means something else.
    condition: Option<String>,
    /// Each source's kind, by the source's name. The host sets it, because a group does not say.
    #[serde(default)]
    source_kinds: BTreeMap<String, String>,
}

impl Health {
    fn storage_classes(&self) -> StorageClasses<'_> {
        let listed = self.wait_for_first_consumer.as_deref().unwrap_or_default();
        StorageClasses::new(listed, &self.source_kinds)
    }

    /// Applies the options that work on a verdict, whether the child came raw or reduced.
    fn apply_options(&self, child: &mut Judged) {
        if child.health.assumed && self.unrecognized == Some(Unrecognized::Unknown) {
            child.health = verdict::unrecognized(&child.kind);
        }
        if let Some(class) = &child.unused_claim_of
            && self.storage_classes().lists(class)
        {
            child.health = verdict::Verdict::HEALTHY;
            child.unused_claim_of = None;
        }
    }
}

impl Transform for Health {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        Ok(Needs::fields(child::fields(subject)))
    }

    fn transform(&self, object: Object<'_>) -> Result<Option<impl Serialize>> {
        let mut child = Judged::from_raw(object, &self.statusless)?;
        self.apply_options(&mut child);
        Ok(Some(child))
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
        Ok(Needs::fields(child::fields(subject).into_iter().chain(["/health"])))
    }

    fn aggregate(&self, input: &Input) -> Result<Output> {
        self.finish(input, self.summarize(input)?)
    }
}

impl Pieces for Health {
    type Partial = Summary;

    fn summarize(&self, piece: &Input) -> Result<Summary> {
        let mut summary = Summary::default();
        let can_look_up = self.storage_classes().has_source();
        for group in piece.groups() {
            let mut children = Judged::from_group(group, &self.statusless)?;
            for child in &mut children {
                self.apply_options(child);
                if !can_look_up {
                    child.unused_claim_of = None;
                }
            }
            if !self.source_kinds.contains_key(&group.source)
                && let Some(first) = children.first()
            {
                summary.set_sibling_kind(group, &first.kind);
            }
            summary.add(group, children);
        }
        Ok(summary)
    }

    fn merge(&self, summaries: Vec<Summary>) -> Result<Summary> {
        Ok(Summary::merge(summaries))
    }

    fn finish(&self, input: &Input, mut summary: Summary) -> Result<Output> {
        for group in input.groups() {
            summary.add_missing(group, self.source_kinds.get(&group.source));
        }
        let tally = summary.into_tally(&self.storage_classes())?;
        let condition_type = self.condition.as_deref().unwrap_or("Ready");
        Output::status(&Status::new(tally, input.groups(), condition_type))
    }
}

export_transform!(Health);
export_aggregate!(Health);
export_pieces!(Health);

#[cfg(test)]
mod tests;
