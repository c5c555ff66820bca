//! A Kubernetes object that has not been parsed yet.

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser::Error as _};
use serde_json::value::RawValue;

use crate::{Result, parse};

/// One object's JSON text. It serializes as that very text.
#[derive(Clone, Copy, Debug)]
pub struct Object<'a> {
    json: &'a str,
}

impl<'a> Object<'a> {
    pub(crate) fn new(json: &'a str) -> Self {
        Self { json }
    }

    /// Parses the object. An error names it and the field.
    ///
    /// Borrow strings as `Cow<str>` with `#[serde(borrow)]`: a `&str` cannot hold one that has an
    /// escape in it.
    pub fn parse<T: Deserialize<'a>>(self) -> Result<T> {
        parse::value(self.json).map_err(|cause| format!("{}: {cause}", self.describe()).into())
    }

    /// The text as the host sent it.
    pub fn json(self) -> &'a str {
        self.json
    }

    /// `Pod default/web-0`, or as much of that as the object has.
    #[cold]
    fn describe(self) -> String {
        #[derive(Default, Deserialize)]
        struct Identity {
            kind: Option<String>,
            metadata: Option<Metadata>,
        }
        #[derive(Default, Deserialize)]
        struct Metadata {
            namespace: Option<String>,
            name: Option<String>,
        }

        let Identity { kind, metadata } = serde_json::from_str(self.json).unwrap_or_default();
        let kind = kind.unwrap_or_else(|| "object".into());
        match metadata.unwrap_or_default() {
            Metadata { namespace: Some(namespace), name: Some(name) } => {
                format!("{kind} {namespace}/{name}")
            }
            Metadata { name: Some(name), .. } => format!("{kind} {name}"),
            Metadata { name: None, .. } => kind,
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Object<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Self::new(raw.get()))
    }
}

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_str(self.json).map_err(S::Error::custom)?;
        raw.serialize(serializer)
    }
}
