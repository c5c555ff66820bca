//! Serializes JSON text as the value that it stands for, without building that value.

use serde::ser::{Error, Serialize, SerializeMap, SerializeSeq, Serializer};
use serde_json::Value;
use tributary_json::{Cursor, Malformed, unquote};

/// The text of one JSON value, which starts at its first byte.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    text: &'a [u8],
    /// A test for the strings that YAML must have in double quotes.
    needs_quotes: fn(&str) -> bool,
}

impl<'a> Json<'a> {
    /// The text is checked only as it is serialized.
    pub fn new(text: &'a [u8]) -> Self {
        Self::quoting(text, |_| false)
    }

    pub(crate) fn quoting(text: &'a [u8], needs_quotes: fn(&str) -> bool) -> Self {
        Self { text, needs_quotes }
    }

    /// Visits the items of a list, or the values of a map with their keys.
    fn for_each<E: Error>(
        self,
        mut visit: impl FnMut(&'a [u8], Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut failure = None;
        let mut child = |cursor: &mut Cursor<'a>, key| {
            failure = visit(key, Self { text: cursor.value()?, ..self }).err();
            if failure.is_some() { Err(Malformed::new("it cannot be written")) } else { Ok(()) }
        };
        let mut cursor = Cursor::new(self.text);
        let visited = if self.text.starts_with(b"{") {
            cursor.members(child)
        } else {
            cursor.elements(|cursor| child(cursor, b""))
        };
        visited.map_err(|error| failure.unwrap_or_else(|| E::custom(error)))
    }

    /// The layout of YAML depends on knowing the length of a collection ahead.
    fn count<E: Error>(self) -> Result<usize, E> {
        let mut count = 0;
        self.for_each(|_, _| {
            count += 1;
            Ok::<_, E>(())
        })?;
        Ok(count)
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let string = |text| unquote(text).ok_or_else(|| S::Error::custom("a string is malformed"));
        match self.text.first() {
            Some(b'{') => {
                let mut map = serializer.serialize_map(Some(self.count::<S::Error>()?))?;
                self.for_each(|key, value| map.serialize_entry(&string(key)?, &value))?;
                map.end()
            }
            Some(b'[') => {
                let mut list = serializer.serialize_seq(Some(self.count::<S::Error>()?))?;
                self.for_each(|_, item| list.serialize_element(&item))?;
                list.end()
            }
            Some(b'"') => match &*string(self.text)? {
                text if (self.needs_quotes)(text) => {
                    serde_saphyr::DoubleQuoted(text).serialize(serializer)
                }
                text => serializer.serialize_str(text),
            },
            _ => {
                let scalar: Value = serde_json::from_slice(self.text).map_err(S::Error::custom)?;
                scalar.serialize(serializer)
            }
        }
    }
}
