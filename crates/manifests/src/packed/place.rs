//! Finds the lines of a packed file's parts, as they are written.

use std::collections::HashSet;

use super::{Packed, Tag, Token};

/// A document, field or list item. That of a field is at its key.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    packed: &'a Packed,
    token: Token,
}

impl Packed {
    pub(crate) fn place(&self, at: usize) -> Place<'_> {
        Place { packed: self, token: self.token(at) }
    }
}

impl<'a> Place<'a> {
    pub(crate) fn position(self) -> usize {
        self.token.at
    }

    /// Returns `None` for a value that did not come from a file.
    pub(crate) fn line(self) -> Option<u32> {
        self.packed.lines.line(self.token.at)
    }

    /// Returns the fields or items. An alias has none, since they are at its anchor.
    pub(crate) fn children(self) -> impl Iterator<Item = Self> {
        let Self { packed, token } = self;
        let value = if self.key().is_some() { packed.token(token.end) } else { token };
        let children = packed.children(value).map(move |token| Self { packed, token });
        children.filter(move |child| value.tag == Tag::List || child.key().is_some())
    }

    /// Finds the field `key`. If there are several, this is the last, whose value was kept.
    pub(crate) fn field(self, key: &str) -> Option<Self> {
        self.children().filter(|child| child.key() == Some(key.as_bytes())).last()
    }

    /// Finds the first field of a map that has the same name as an earlier one.
    pub(crate) fn duplicate(self) -> Option<Self> {
        let mut seen = HashSet::new();
        self.children().find(|child| child.key().is_some_and(|key| !seen.insert(key)))
    }

    /// Finds such a field in a map at any depth.
    pub(crate) fn nested_duplicate(self) -> Option<Self> {
        self.duplicate().or_else(|| self.children().find_map(Self::nested_duplicate))
    }

    /// Follows a path such as `spec.sources[0].name` as far as it exists.
    pub(crate) fn nearest(mut self, mut path: &str) -> Self {
        while let Some((child, rest)) = self.step(path) {
            self = child;
            path = rest;
        }
        self
    }

    fn step(self, path: &str) -> Option<(Self, &str)> {
        if let Some(path) = path.strip_prefix('[') {
            let (index, rest) = path.split_once(']')?;
            return Some((self.children().nth(index.parse().ok()?)?, rest));
        }
        // A key may contain dots, as labels do, so the longest key that exists is chosen.
        let path = path.strip_prefix('.').unwrap_or(path);
        let ends = path.rmatch_indices(['.', '[']).map(|(end, _)| end);
        std::iter::once(path.len())
            .chain(ends)
            .filter(|&end| end > 0)
            .find_map(|end| Some((self.field(&path[..end])?, &path[end..])))
    }

    fn key(self) -> Option<&'a [u8]> {
        matches!(self.token.tag, Tag::Key | Tag::MergeKey).then(|| self.packed.body(self.token))
    }
}
