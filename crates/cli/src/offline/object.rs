//! One object of an offline cluster, which is never held as a tree.

use std::sync::Arc;

use serde_json::{Map, Value};
use tributary_client::JsonText;
use tributary_manifests::Document;
use tributary_runtime::DryRun;

use crate::documents;

#[derive(Clone)]
pub(crate) struct Object {
    /// The object as it was read.
    pub(crate) document: Document,
    /// The object as the writes to it have left it, if there were any.
    written: Option<Arc<JsonText>>,
    /// Fields of the metadata that the reconciler sees, but that are not printed.
    pub(super) unprinted: Option<Arc<Map<String, Value>>>,
    is_from_files: bool,
    /// Whether it has been reconciled.
    pub(super) is_parent: bool,
}

impl Object {
    pub(super) fn from_files(document: Document) -> Self {
        Self { is_from_files: true, ..Self::fetched(document) }
    }

    pub(super) fn fetched(document: Document) -> Self {
        Self { document, written: None, unprinted: None, is_from_files: false, is_parent: false }
    }

    /// Whether it may differ from the object that a server has.
    pub(super) fn is_changed(&self) -> bool {
        self.is_from_files || self.is_parent
    }

    /// Writes the object as it is now.
    pub(crate) fn json(&self) -> JsonText {
        self.written.as_deref().cloned().unwrap_or_else(|| JsonText::new(self.document.to_json()))
    }

    /// Applies the patches of a dry run.
    pub(crate) fn apply_writes(&mut self, run: &DryRun) -> anyhow::Result<()> {
        for operation in documents::changes(run)? {
            let as_read = || Arc::new(JsonText::new(self.document.to_json()));
            Arc::make_mut(self.written.get_or_insert_with(as_read)).apply(operation)?;
        }
        Ok(())
    }
}
