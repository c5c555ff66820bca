//! JSON Pointers (RFC 6901), as the built-in plugins' configurations have them.
//!
//! A pointer is split into unescaped segments as the configuration is read, so every plugin refuses
//! a malformed one in the same words. It prints as the text that `check` gives the host.

use std::fmt;

use serde::Deserialize;

/// The segment that stands for every element or key.
pub const EVERY: &str = "*";

/// A pointer to something inside an object.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Pointer(Vec<String>);

impl Pointer {
    /// The pointer through these keys, which are not escaped.
    pub fn new<'a>(segments: impl IntoIterator<Item = &'a str>) -> Self {
        Self(segments.into_iter().map(str::to_owned).collect())
    }

    /// Each is a key, an array index in decimal, or [`EVERY`]. A parsed pointer has at least one.
    pub fn segments(&self) -> &[String] {
        &self.0
    }
}

impl TryFrom<String> for Pointer {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let Some(path) = text.strip_prefix('/') else {
            return Err(format!("{text:?} must start with a slash, as \"/spec/template\" does"));
        };
        if path.split('~').skip(1).any(|rest| !rest.starts_with(['0', '1'])) {
            return Err(format!(
                "{text:?} has a stray `~`: in a key, write ~0 for `~` and ~1 for `/`"
            ));
        }
        Ok(Self(path.split('/').map(|key| key.replace("~1", "/").replace("~0", "~")).collect()))
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut keys = self.0.iter();
        keys.try_for_each(|key| write!(f, "/{}", key.replace('~', "~0").replace('/', "~1")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_prints_as_it_was_written() {
        let text = "/a~1b/~01//*";
        let pointer = Pointer::try_from(text.to_owned()).unwrap();
        assert_eq!(pointer, Pointer::new(["a/b", "~1", "", EVERY]));
        assert_eq!(pointer.to_string(), text);
    }
}
