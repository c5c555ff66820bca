//! Reads a packed value, with its aliases and merges expanded.

use serde::ser::{Error, Serialize, Serializer};
use serde_json::{Number, Value};

use super::{ABSENT, Packed, Tag, Token};

/// A part of a document, which is read without building a tree. It is serialized as a `Value` would
/// be, with the keys of each map in order.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    packed: &'a Packed,
    token: Token,
}

impl Packed {
    pub(crate) fn node(&self, at: usize) -> Node<'_> {
        Node { packed: self, token: self.resolve(at) }
    }
}

impl<'a> Node<'a> {
    /// Returns a field of a map, or null if there is none.
    pub fn get(self, key: &str) -> Self {
        self.find(key).unwrap_or_else(|| self.packed.node(ABSENT))
    }

    /// Returns the text of a string.
    pub fn as_str(self) -> Option<&'a str> {
        (self.tag() == Tag::Text).then(|| self.packed.text(self.token))
    }

    /// Whether it is null or absent.
    pub fn is_null(self) -> bool {
        self.tag() == Tag::Null
    }

    /// Builds its tree.
    pub fn to_value(self) -> Value {
        serde_json::to_value(self).expect("a node holds only what JSON can")
    }

    pub(crate) fn tag(self) -> Tag {
        self.token.tag
    }

    pub(crate) fn position(self) -> usize {
        self.token.at
    }

    /// Finds a field of a map. Of two with the same key, the later one wins.
    pub(crate) fn find(self, key: &str) -> Option<Self> {
        let keys = self.entries().map(|at| self.packed.resolve(at));
        let found = keys.filter(|found| self.packed.body(*found) == key.as_bytes()).last()?;
        Some(self.packed.node(found.end))
    }

    /// Returns the items of a list, or nothing for any other value.
    pub(crate) fn items(self) -> impl Iterator<Item = Self> {
        let items = self.packed.children(self.token).take_while(move |_| self.tag() == Tag::List);
        items.map(move |item| self.packed.node(item.at))
    }

    /// Returns the fields of a map in the order of their keys, or nothing for any other value.
    pub(crate) fn fields(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.keys().map(move |at| {
            let key = self.packed.token(at);
            (self.packed.text(key), self.packed.node(key.end))
        })
    }

    /// Returns the position of the key of each of the [`fields`](Self::fields).
    pub(crate) fn keys(self) -> impl Iterator<Item = usize> {
        let key = |at: &usize| self.packed.body(self.packed.resolve(*at));
        let mut entries: Vec<_> = self.entries().collect();
        entries.sort_unstable_by(|a, b| key(a).cmp(key(b)).then(b.cmp(a)));
        entries.dedup_by(|a, b| key(a) == key(b));
        entries.into_iter().map(move |at| self.packed.resolve(at).at)
    }

    /// Counts the keys of a map that it takes time to pass over: merges, and replaced fields.
    pub(crate) fn unused_keys(self) -> usize {
        let is_key = |token: &Token| matches!(token.tag, Tag::Key | Tag::MergeKey | Tag::Merged);
        self.packed.children(self.token).filter(is_key).count() - self.keys().count()
    }

    /// Returns the position of each field that is written in a map or merged into it.
    fn entries(self) -> impl Iterator<Item = usize> {
        let tokens = self.packed.children(self.token).take_while(move |_| self.tag() == Tag::Map);
        tokens.filter(|token| matches!(token.tag, Tag::Key | Tag::Merged)).map(|token| token.at)
    }
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { packed, token } = *self;
        match token.tag {
            Tag::Bool => serializer.serialize_bool(packed.integer(token) != 0),
            Tag::Unsigned => serializer.serialize_u64(packed.integer(token)),
            Tag::Number => packed
                .text(token)
                .parse::<Number>()
                .map_err(S::Error::custom)?
                .serialize(serializer),
            Tag::Text => serializer.serialize_str(packed.text(token)),
            Tag::List => serializer.collect_seq(self.items()),
            Tag::Map => serializer.collect_map(self.fields()),
            _ => serializer.serialize_unit(),
        }
    }
}
