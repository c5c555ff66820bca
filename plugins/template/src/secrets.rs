//! Keeps the values of Secrets out of reasons, errors and logs.
//!
//! A value that goes into a Secret in one place may be read in any other, so values are not traced.
//! As soon as a Secret is read or filled, no message of the call quotes any value.

use serde::Deserialize;
use tributary_plugin_cel::embedded::Expressions;
use tributary_sdk::{ReconcileInput, Result};

pub(crate) const KIND: &str = "Secret";

#[derive(Deserialize)]
struct Object {
    kind: Option<String>,
}

impl Object {
    fn is_secret(&self) -> bool {
        self.kind.as_deref() == Some(KIND)
    }
}

/// Whether the parent or an object of a source is a Secret, or an expression reads a child that is.
pub(crate) fn are_read(input: &ReconcileInput, expressions: &Expressions) -> Result<bool> {
    let children = input.child_groups().iter().filter(|entry| {
        entry.cluster_labels.get("kind").is_some_and(|kind| kind == KIND)
            && expressions.any_reads_entry(&entry.source)
    });
    for group in input.source_groups().iter().chain(children) {
        if group.objects()?.iter().any(Object::is_secret) {
            return Ok(true);
        }
    }
    Ok(input.parent::<Object>()?.is_secret())
}

/// Keeps only the place of a mistake in a Secret, where `${` may be a part of a password.
pub(crate) fn unquoted(error: &str) -> String {
    let place = error.split(": ").next().unwrap_or_default();
    format!(
        "{place}: bad syntax or an unknown name, which is not quoted from a Secret; write `$${{` \
         for the text `${{`"
    )
}
