//! What the cache holds of one object.

use std::fmt;
use std::sync::Arc;

use crate::labels::Labels;

/// An object's namespace and name, ordered by the first, then the second.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Arc<str>);

impl Key {
    /// The namespace is empty for a cluster-scoped object.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self([namespace, "\0", name].concat().into())
    }

    /// `None` for a cluster-scoped object.
    pub fn namespace(&self) -> Option<&str> {
        Some(self.parts().0).filter(|namespace| !namespace.is_empty())
    }

    /// The object's name.
    pub fn name(&self) -> &str {
        self.parts().1
    }

    fn parts(&self) -> (&str, &str) {
        self.0.split_once('\0').unwrap_or_default()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.namespace() {
            Some(namespace) => write!(f, "{namespace}/{}", self.name()),
            None => f.write_str(self.name()),
        }
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// One object. It never changes: a store replaces it whole.
#[derive(Clone, Debug)]
pub struct Entry {
    pub(crate) facts: Facts,
    /// The hash of the projected bytes, from which `content` was made.
    pub(crate) input: blake3::Hash,
    pub(crate) content: Content,
}

/// The host's part of an entry. It is read before any transform, so no plugin can forge it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Facts {
    pub(crate) key: Key,
    pub(crate) uid: Box<str>,
    pub(crate) labels: Labels,
    pub(crate) owners: Box<[Box<str>]>,
    pub(crate) captured: Box<[(usize, Box<str>)]>,
}

/// The plugins' part of an entry.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// The text of a JSON object.
    Shown(Arc<str>),
    /// A transform left the object out.
    Omitted,
    /// A transform failed. The entry stays, so that its parents know that their view is partial.
    Failed {
        /// Which transform, and why.
        error: Arc<str>,
        /// What the first transform was given, to try again.
        input: Arc<str>,
    },
}

impl Entry {
    /// The namespace and name.
    pub fn key(&self) -> &Key {
        &self.facts.key
    }

    /// The UID.
    pub fn uid(&self) -> &str {
        &self.facts.uid
    }

    /// The labels.
    pub fn labels(&self) -> &Labels {
        &self.facts.labels
    }

    /// The JSON texts that the shape's capture at this position found.
    pub fn captured(&self, slot: usize) -> impl Iterator<Item = &str> {
        self.facts.captured.iter().filter(move |(at, _)| *at == slot).map(|(_, text)| &**text)
    }

    /// What plugins see.
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// The bytes of text that it holds.
    pub(crate) fn bytes(&self) -> usize {
        let Facts { key, uid, labels, owners, captured } = &self.facts;
        let content = match &self.content {
            Content::Shown(json) => json.len(),
            Content::Omitted => 0,
            Content::Failed { error, input } => error.len() + input.len(),
        };
        let texts = owners.iter().chain(captured.iter().map(|(_, text)| text)).chain([uid]);
        content + key.0.len() + labels.bytes() + texts.map(|text| text.len()).sum::<usize>()
    }

    pub(crate) fn has_failed(&self) -> bool {
        matches!(self.content, Content::Failed { .. })
    }

    /// Whether a reader could tell the two apart.
    pub(crate) fn differs_from(&self, other: &Self) -> bool {
        self.facts != other.facts || self.content != other.content
    }
}
