//! One object, and where it came from.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::outline::{Outline, Place};
use super::{Error, explain};

/// What the documents of one file share.
pub(super) struct Source {
    pub(super) name: String,
    pub(super) folder: PathBuf,
    pub(super) outline: Outline,
}

impl Source {
    /// An error about the field at `path` below `place`, or with an empty path about `place` itself.
    pub(super) fn error(&self, place: Place, path: &str, cause: impl Display) -> Error {
        let line = self.outline.line(self.outline.nearest(place, path));
        let separator = if path.is_empty() { "" } else { ": " };
        Error::new(&self.name, Some(line), format!("{path}{separator}{cause}"))
    }
}

/// One object of the input.
#[derive(Clone)]
pub(crate) struct Document {
    /// A map; from `-f`, one with an `apiVersion` and a `kind`. Changing or taking it leaves
    /// positions intact.
    pub(crate) value: Value,
    source: Arc<Source>,
    place: Place,
}

impl Document {
    pub(super) fn new(object: Map<String, Value>, source: Arc<Source>, place: Place) -> Self {
        Self { value: Value::Object(object), source, place }
    }

    pub(crate) fn api_version(&self) -> &str {
        self.value["apiVersion"].as_str().unwrap_or_default()
    }

    pub(crate) fn kind(&self) -> &str {
        self.value["kind"].as_str().unwrap_or_default()
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.value["metadata"]["name"].as_str().filter(|name| !name.is_empty())
    }

    /// Where a file named by this manifest is looked for: beside it, or for a stream in the current
    /// folder.
    pub(crate) fn folder(&self) -> &Path {
        &self.source.folder
    }

    /// Where the object starts, as `FILE:LINE`.
    pub(crate) fn origin(&self) -> String {
        format!("{}:{}", self.source.name, self.source.outline.line(self.place))
    }

    /// An error that reads `FILE:LINE: PATH: CAUSE`, for a path such as `spec.sources[0].match.by`.
    /// The line is that of the field, or of its nearest ancestor that is written out. An empty path
    /// stands for the whole object, and is left out.
    pub(crate) fn error_at(&self, path: &str, cause: impl Display) -> Error {
        self.source.error(self.place, path, cause)
    }

    /// Reads one of Tributary's own resources.
    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let mut value = self.value.clone();
        drop_nulls(&mut value);
        serde_path_to_error::deserialize(&value).map_err(|error| {
            let (path, cause) = explain::explain(&error, &value);
            self.error_at(&path, cause)
        })
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin(), self.value)
    }
}

/// The API server takes a null field for an absent one, except in a plugin's `config`, which has no
/// schema.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => fields.retain(|key, value| {
            if key != "config" {
                drop_nulls(value);
            }
            !value.is_null()
        }),
        _ => {}
    }
}
