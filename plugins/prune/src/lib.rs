//! The built-in `prune` transform: drops or redacts fields by JSON Pointer.
//!
//! The configuration's pointers are parsed once a call. The object is then copied as text, and
//! only the containers that a pointer passes through are taken apart, so every other number, key
//! and string keeps the bytes that it came with.

mod rewrite;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tributary_pointer::Pointer;
use tributary_sdk::{Object, Result, Transform, export_transform};

use crate::rewrite::{Action, Rule};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Prune {
    drop: Option<Vec<Pointer>>,
    redact: Option<Vec<Pointer>>,
}

impl Transform for Prune {
    fn transform(&self, object: Object<'_>) -> Result<Option<impl Serialize>> {
        let drops = self.drop.iter().flatten().map(|at| Rule::new(at, Action::Drop));
        let redactions = self.redact.iter().flatten().map(|at| Rule::new(at, Action::Redact));
        let rules: Vec<Rule> = drops.chain(redactions).collect();

        let mut pruned = String::with_capacity(object.json().len());
        rewrite::copy(object.json().trim(), &rules, &mut pruned)?;
        Ok(Some(RawValue::from_string(pruned)?))
    }
}

export_transform!(Prune);

#[cfg(test)]
mod tests;
