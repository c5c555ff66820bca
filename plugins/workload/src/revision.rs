//! Tells a copy of the parent as it is now from a copy of what it was.
//!
//! Each cluster counts generations on its own, so a copy's says nothing about the parent's.

use std::borrow::Cow;

use serde_json::Value;
use tributary_pointer::{EVERY, Pointer};
use tributary_sdk::Result;

use crate::compare::agree;

const ANNOTATION: &str = "resourcetemplate.karmada.io/generation";

/// Where a Pod, a workload and a CronJob keep their containers.
const POD_SPECS: [&str; 3] = ["spec", "spec/template/spec", "spec/jobTemplate/spec/template/spec"];

pub(crate) struct Revision<'a> {
    /// Empty if none is to be read.
    annotation: &'a str,
    compare: Cow<'a, [Pointer]>,
}

impl<'a> Revision<'a> {
    pub(crate) fn new(annotation: Option<&'a str>, compare: Option<&'a [Pointer]>) -> Self {
        Self {
            annotation: annotation.unwrap_or(ANNOTATION),
            compare: compare.map_or_else(|| images().into(), Cow::from),
        }
    }

    pub(crate) fn fields(&self) -> Vec<String> {
        let annotation = (!self.annotation.is_empty())
            .then(|| Pointer::new(["metadata", "annotations", self.annotation]));
        self.compare.iter().chain(&annotation).map(Pointer::to_string).collect()
    }

    /// What [`Self::mismatch`] reads of the parent, unless that includes its status.
    pub(crate) fn parent_fields(&self) -> Result<Vec<String>> {
        let is_status = |pointer: &&Pointer| ["status", EVERY].contains(&&*pointer.segments()[0]);
        if let Some(pointer) = self.compare.iter().find(is_status) {
            let cause = "which reads the status that this plugin writes";
            return Err(format!("`compare` has {pointer}, {cause}").into());
        }
        let generation = (!self.annotation.is_empty()).then(|| "/metadata/generation".into());
        Ok(self.compare.iter().map(Pointer::to_string).chain(generation).collect())
    }

    /// Why `copy` is not of the parent's present revision, if it is not.
    pub(crate) fn mismatch(&self, parent: &Value, copy: &Value) -> Option<String> {
        let annotated = copy["metadata"]["annotations"][self.annotation].as_str();
        let Some(text) = annotated.filter(|_| !self.annotation.is_empty()) else {
            let pointer =
                self.compare.iter().find(|pointer| !agree(pointer.segments(), parent, copy))?;
            return Some(format!("the copy differs at {pointer}"));
        };
        let wanted = generation(parent);
        match text.parse::<u64>() {
            Ok(copied) if copied >= wanted => None,
            Ok(copied) => Some(format!("the copy is of generation {copied}, not {wanted}")),
            Err(_) => Some(format!("the copy's annotation {} is not a number", self.annotation)),
        }
    }
}

/// Zero for a kind that counts none.
pub(crate) fn generation(object: &Value) -> u64 {
    object["metadata"]["generation"].as_u64().unwrap_or(0)
}

fn images() -> Vec<Pointer> {
    let of = |spec: &str| {
        ["containers", "initContainers"]
            .map(|list| Pointer::new(spec.split('/').chain([list, EVERY, "image"])))
    };
    POD_SPECS.into_iter().flat_map(of).collect()
}
