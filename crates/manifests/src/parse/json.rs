//! Parses a sequence of JSON documents with serde_json, and packs each value with its line.

use std::cell::Cell;
use std::{fmt, io};

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::error::Category;

use super::map::{IdentityKeys, Level};
use super::scalar::Scalar;
use crate::error::{Cause, ParseError};
use crate::packed::{Packed, Tag};

pub(super) fn parse(text: &str) -> Result<Packed, ParseError> {
    let line = &Cell::new(1);
    let mut deserializer = serde_json::Deserializer::from_reader(LineCounter(text.bytes(), line));
    let mut packed = Packed::with_capacity(text.len());
    // `end` skips white space, and fails if another document follows.
    while deserializer.end().is_err() {
        let root = Reader { key: None, level: Level::ROOT, line, packed: &mut packed };
        root.deserialize(&mut deserializer).map_err(|error| convert(&error))?;
    }
    Ok(packed)
}

fn convert(error: &serde_json::Error) -> ParseError {
    let full = error.to_string();
    let message = full.rsplit_once(" at line ").map_or(&*full, |(start, _)| start).to_owned();
    let cause = match error.classify() {
        Category::Data => Cause::FromVisitor(message),
        Category::Eof => Cause::Invalid { format: "JSON", message: "it ends too early" },
        _ => Cause::Syntax { format: "JSON", column: error.column(), message },
    };
    cause.at(error.line() as u32)
}

/// serde_json does not report where a value is, so this gives it one byte at a time and counts the
/// lines that it has consumed.
struct LineCounter<'a>(std::str::Bytes<'a>, &'a Cell<u32>);

impl io::Read for LineCounter<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(bytes, line) = self;
        let Some((slot, byte)) = buffer.iter_mut().zip(bytes).next() else { return Ok(0) };
        *slot = byte;
        line.set(line.get() + u32::from(byte == b'\n'));
        Ok(1)
    }
}

/// Reads a field or, without a `key`, a document or list item.
struct Reader<'a> {
    key: Option<&'a str>,
    level: Level,
    line: &'a Cell<u32>,
    packed: &'a mut Packed,
}

impl Reader<'_> {
    fn child<'a>(&'a mut self, key: Option<&'a str>, level: Level) -> Reader<'a> {
        Reader { key, level, line: self.line, packed: self.packed }
    }

    fn scalar<E: de::Error>(self, scalar: Scalar) -> Result<(), E> {
        scalar.pack(self.packed).map_err(E::custom)
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    /// The position of the value, and the line.
    type Value = (usize, u32);

    fn deserialize<D: de::Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        let line = self.line.get();
        self.packed.start(line);
        if let Some(key) = self.key {
            self.packed.push(Tag::Key, key.as_bytes());
        }
        let value = self.packed.end();
        from.deserialize_any(self)?;
        Ok((value, line))
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.scalar(Scalar::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.scalar(Scalar::Bool(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.scalar(Scalar::Signed(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.scalar(Scalar::Unsigned(value))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        self.scalar(Scalar::Float(value))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<(), E> {
        self.scalar(Scalar::Text(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut access: A) -> Result<(), A::Error> {
        self.level.check_depth().map_err(de::Error::custom)?;
        let (list, level) = (self.packed.open(Tag::List), self.level.item());
        while access.next_element_seed(self.child(None, level))?.is_some() {}
        self.packed.close(list);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<(), A::Error> {
        self.level.check_depth().map_err(de::Error::custom)?;
        let (map, mut identity) = (self.packed.open(Tag::Map), IdentityKeys::new(self.level));
        while let Some(key) = access.next_key::<String>()? {
            let level = self.level.field(&key);
            let (value, line) = access.next_value_seed(self.child(Some(&key), level))?;
            let checked = identity.check(&key, self.packed, value, line);
            checked.map_err(|error| de::Error::custom(error.cause))?;
        }
        self.packed.close(map);
        Ok(())
    }
}
