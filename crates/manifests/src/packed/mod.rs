//! Holds the values of a file in about as many bytes as their text, where a tree of `Value`s would
//! take ten to forty times as many.
//!
//! The bytes are a sequence of tokens in the order of the file. A token is a [`Tag`], a length and a
//! body, and the body of a list or a map is more tokens. An alias or a merge holds only the position
//! of what it repeats. A [`Node`] reads a value, and a [`Place`] finds the line of one.

mod lines;
mod node;
mod place;

use std::collections::BTreeMap;
use std::iter;
use std::ops::Range;

use serde_json::Value;

use self::lines::LineIndex;
pub use self::node::Node;
pub(crate) use self::place::Place;

/// A token's first byte has its tag in the high half, and in the low half its length or this mark,
/// which says that the length is in the next two bytes.
const LENGTH_FOLLOWS: u8 = 0xF;
/// In those two bytes, this says that the length is in [`Packed::long_lengths`].
const LONG: u16 = u16::MAX;
/// The position of a null that stands for whatever is absent.
const ABSENT: usize = 0;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tag {
    Null,
    /// The body is an integer, in as few little-endian bytes as it takes.
    Bool,
    /// The body is such an integer.
    Unsigned,
    /// The body is the JSON text of any other number.
    Number,
    Text,
    List,
    Map,
    /// The body is the position of the anchored value.
    Alias,
    /// The name of a field. The next token is its value.
    Key,
    /// A `<<`. The next token is its value, which counts only through [`Tag::Merged`].
    MergeKey,
    /// A field that a merge has added to a map. The body is the position of its key.
    Merged,
    /// The body is a key as a value, for the aliases of that key.
    AnchoredKey,
}

impl Tag {
    const ALL: [Self; 12] = {
        use Tag::*;
        [Null, Bool, Unsigned, Number, Text, List, Map, Alias, Key, MergeKey, Merged, AnchoredKey]
    };
}

/// The documents of a file.
pub(crate) struct Packed {
    bytes: Vec<u8>,
    /// By the position of the token.
    long_lengths: BTreeMap<usize, usize>,
    lines: LineIndex,
}

impl Packed {
    /// `size` is that of the text that will be parsed.
    pub(crate) fn with_capacity(size: usize) -> Self {
        let bytes = Vec::with_capacity(size + 1);
        let mut packed = Self { bytes, long_lengths: BTreeMap::new(), lines: LineIndex::default() };
        packed.push(Tag::Null, b"");
        packed
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.bytes.shrink_to_fit();
    }

    /// Notes the line of the next token.
    pub(crate) fn start(&mut self, line: u32) {
        self.lines.advance(self.end(), line);
    }

    /// Returns the position of the next token.
    pub(crate) fn end(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn push(&mut self, tag: Tag, body: &[u8]) {
        if let Ok(length @ ..LENGTH_FOLLOWS) = u8::try_from(body.len()) {
            self.bytes.push((tag as u8) << 4 | length);
            self.bytes.extend_from_slice(body);
        } else {
            let token = self.open(tag);
            self.bytes.extend_from_slice(body);
            self.close(token);
        }
    }

    pub(crate) fn push_integer(&mut self, tag: Tag, integer: u64) {
        let length = (u64::BITS - integer.leading_zeros()).div_ceil(8);
        self.push(tag, &integer.to_le_bytes()[..length as usize]);
    }

    pub(crate) fn push_value(&mut self, value: &Value) {
        match value {
            Value::Null => self.push(Tag::Null, b""),
            Value::Bool(value) => self.push_integer(Tag::Bool, u64::from(*value)),
            Value::Number(number) => match number.as_u64() {
                Some(number) => self.push_integer(Tag::Unsigned, number),
                None => self.push(Tag::Number, number.to_string().as_bytes()),
            },
            Value::String(text) => self.push(Tag::Text, text.as_bytes()),
            Value::Array(items) => {
                let list = self.open(Tag::List);
                items.iter().for_each(|item| self.push_value(item));
                self.close(list);
            }
            Value::Object(fields) => {
                let map = self.open(Tag::Map);
                for (key, value) in fields {
                    self.push(Tag::Key, key.as_bytes());
                    self.push_value(value);
                }
                self.close(map);
            }
        }
    }

    /// Starts a token whose body is all that is pushed until it is closed.
    pub(crate) fn open(&mut self, tag: Tag) -> usize {
        let token = self.end();
        self.bytes.extend([(tag as u8) << 4 | LENGTH_FOLLOWS, 0, 0]);
        token
    }

    pub(crate) fn close(&mut self, token: usize) {
        let length = self.end() - (token + 3);
        let short = u16::try_from(length).unwrap_or(LONG);
        if short == LONG {
            self.long_lengths.insert(token, length);
        }
        self.bytes[token + 1..token + 3].copy_from_slice(&short.to_le_bytes());
    }

    /// Returns the position of each document. An empty one is null.
    pub(crate) fn roots(&self) -> impl Iterator<Item = usize> {
        self.tokens(ABSENT + 1..self.end()).map(|token| token.at)
    }

    fn token(&self, at: usize) -> Token {
        let first = self.bytes[at];
        let (start, length) = match first & 0xF {
            LENGTH_FOLLOWS => match u16::from_le_bytes([self.bytes[at + 1], self.bytes[at + 2]]) {
                LONG => (at + 3, self.long_lengths[&at]),
                length => (at + 3, length.into()),
            },
            length => (at + 1, length.into()),
        };
        Token { at, tag: Tag::ALL[usize::from(first >> 4)], start, end: start + length }
    }

    fn tokens(&self, Range { start, end }: Range<usize>) -> impl Iterator<Item = Token> {
        let token_at = move |at| (at < end).then(|| self.token(at));
        iter::successors(token_at(start), move |token| token_at(token.end))
    }

    fn children(&self, parent: Token) -> impl Iterator<Item = Token> {
        let has_children = matches!(parent.tag, Tag::List | Tag::Map);
        self.tokens(parent.start..if has_children { parent.end } else { parent.start })
    }

    fn body(&self, token: Token) -> &[u8] {
        &self.bytes[token.start..token.end]
    }

    fn text(&self, token: Token) -> &str {
        str::from_utf8(self.body(token)).unwrap_or_default()
    }

    fn integer(&self, token: Token) -> u64 {
        self.body(token).iter().rfold(0, |integer, &byte| integer << 8 | u64::from(byte))
    }

    /// Returns the token at a position, or the one that it repeats.
    fn resolve(&self, at: usize) -> Token {
        match self.token(at) {
            token @ Token { tag: Tag::Alias | Tag::Merged, .. } => {
                self.token(self.integer(token) as usize)
            }
            token => token,
        }
    }
}

#[derive(Clone, Copy)]
struct Token {
    at: usize,
    tag: Tag,
    /// Where its body starts and ends.
    start: usize,
    end: usize,
}
