//! Reads the start of a JSON text whose layout is known. serde_json alone scans a text to its end.

use serde::de::DeserializeOwned;
use tributary_sdk::Result;

pub(crate) struct JsonReader<'a> {
    rest: &'a str,
}

impl<'a> JsonReader<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { rest: text }
    }

    /// Moves past `prefix`, which must come next.
    pub(crate) fn skip(&mut self, prefix: &str) -> Result<&mut Self> {
        self.rest = self.rest.strip_prefix(prefix).ok_or_else(|| format!("expected `{prefix}`"))?;
        Ok(self)
    }

    pub(crate) fn value<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut values = serde_json::Deserializer::from_str(self.rest).into_iter();
        let value = values.next().ok_or("expected a value")??;
        self.rest = &self.rest[values.byte_offset()..];
        Ok(value)
    }

    /// Reads the next element of the array that the reader is in.
    pub(crate) fn element<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        if self.rest.starts_with(']') {
            return Ok(None);
        }
        self.rest = self.rest.strip_prefix(',').unwrap_or(self.rest);
        self.value().map(Some)
    }
}
