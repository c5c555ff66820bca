//! Places in the parent, as the config names them.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use tributary_pointer::{EVERY, Pointer};

/// A JSON Pointer to one place inside an object.
#[derive(Deserialize)]
#[serde(try_from = "Pointer")]
pub(crate) struct Place(String);

impl TryFrom<Pointer> for Place {
    type Error = String;

    fn try_from(pointer: Pointer) -> Result<Self, String> {
        let text = pointer.to_string();
        if pointer.segments().iter().any(|segment| segment == EVERY) {
            return Err(format!("{text:?} must name one place, with no `*`"));
        }
        Ok(Self(text))
    }
}

impl Place {
    pub(crate) fn fixed(text: &'static str) -> Self {
        Self(text.into())
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Parses the list that is here. An absent or null one is empty, and an error names the field.
    pub(crate) fn list_in<'a, T: Deserialize<'a>>(
        &self,
        parent: &'a Value,
    ) -> Result<Vec<T>, String> {
        let Some(list) = parent.pointer(&self.0).filter(|list| !list.is_null()) else {
            return Ok(Vec::new());
        };
        serde_path_to_error::deserialize(list).map_err(|error| match error.path().iter().len() {
            0 => format!("{}: {}", self.0, error.inner()),
            _ => format!("{}{}: {}", self.0, error.path(), error.inner()),
        })
    }

    /// The value that is here, or that an annotation here holds as JSON text. Otherwise null.
    pub(crate) fn decoded_in<'a>(&self, parent: &'a Value) -> Cow<'a, Value> {
        match parent.pointer(&self.0) {
            Some(Value::String(text)) => Cow::Owned(serde_json::from_str(text).unwrap_or_default()),
            value => Cow::Borrowed(value.unwrap_or(&Value::Null)),
        }
    }
}
