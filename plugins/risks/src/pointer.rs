//! Places in the parent, as the config names them.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

/// A JSON Pointer to one place inside an object.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pointer(String);

impl TryFrom<String> for Pointer {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let fault = if !text.starts_with('/') {
            "must start with a slash, as \"/spec/updates\" does"
        } else if text.split('~').skip(1).any(|rest| !rest.starts_with(['0', '1'])) {
            "has a stray `~`: in a key, write ~0 for `~` and ~1 for `/`"
        } else if text.split('/').any(|segment| segment == "*") {
            "must name one place, with no `*`"
        } else {
            return Ok(Self(text));
        };
        Err(format!("{text:?} {fault}"))
    }
}

impl Pointer {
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
