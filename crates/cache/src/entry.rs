//! What the cache holds of one object.
//!
//! Both parts of an entry are interned. All the stores that hold an object share its metadata, and
//! the objects of one store that look alike share a body.

use std::borrow::Borrow;
use std::cmp::Ordering;

use internment::ArcIntern;
use tributary_client::{Key, Labels};

use crate::budget::{Charge, Exclusive};
use crate::template::{Json, Template};

/// Roughly what an interned value takes beside its text: its struct, its place in the table of
/// interned values, and the allocator's overhead.
const INTERNED_OVERHEAD: usize = 192;

/// One object. It never changes: a store replaces it whole.
///
/// It is two pointers, so it is cheap to clone and to compare.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub(crate) metadata: ArcIntern<Metadata>,
    pub(crate) body: ArcIntern<Body>,
}

/// What every projection keeps. It is read before any transform, so no plugin can forge it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Metadata {
    pub(crate) key: Key,
    pub(crate) uid: Box<str>,
    pub(crate) labels: Labels,
    pub(crate) owners: Box<[Box<str>]>,
    pub(crate) charge: Charge,
}

/// What depends on the projection.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Body {
    /// The server's own bytes for each capture, with the capture's position.
    pub(crate) captured: Box<[(usize, Box<str>)]>,
    /// The hash of what the transforms were given, if there are any.
    pub(crate) input: Option<Box<blake3::Hash>>,
    pub(crate) output: Output,
    /// It keeps two stores from sharing a body, which would stay charged to the first after that
    /// has gone.
    charge: Exclusive,
}

impl Metadata {
    /// The store that is the first to hold it is charged for it.
    pub(crate) fn intern(self, payer: &Charge) -> ArcIntern<Self> {
        ArcIntern::new(Self { charge: payer.another(INTERNED_OVERHEAD + self.bytes()), ..self })
    }

    pub(crate) fn bytes(&self) -> usize {
        let Self { key, uid, labels, owners, .. } = self;
        let uids: usize = owners.iter().chain([uid]).map(|uid| uid.len()).sum();
        key.name().len() + key.namespace().map_or(0, str::len) + labels.bytes() + uids
    }
}

impl Body {
    /// It is charged to the same account as `payer`.
    pub(crate) fn new(
        captured: Box<[(usize, Box<str>)]>,
        input: Option<Box<blake3::Hash>>,
        output: Output,
        payer: &Charge,
    ) -> Self {
        let bytes = INTERNED_OVERHEAD + size_of_val(&*captured) + captured_bytes(&captured);
        Self { charge: Exclusive(payer.another(bytes + output.bytes())), captured, input, output }
    }
}

pub(crate) fn captured_bytes(captured: &[(usize, Box<str>)]) -> usize {
    captured.iter().map(|(_, text)| text.len()).sum()
}

/// The stored form of [`Content`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Output {
    Shown(Template),
    Omitted,
    Failed(Box<FailedTransform>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FailedTransform {
    pub(crate) error: String,
    /// What the first transform was given, to try again.
    pub(crate) input: Template,
    pub(crate) is_timeout: bool,
}

impl Output {
    /// The error, if a transform ran out of time.
    pub(crate) fn timeout(&self) -> Option<&str> {
        match self {
            Self::Failed(failure) if failure.is_timeout => Some(&failure.error),
            _ => None,
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Shown(template) => template.as_bytes().len(),
            Self::Omitted => 0,
            Self::Failed(failure) => failure.error.len() + failure.input.as_bytes().len(),
        }
    }
}

/// What plugins get to see of an object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content<'a> {
    /// A JSON object.
    Shown(Json<'a>),
    /// A transform left the object out.
    Omitted,
    /// A transform failed, for this reason. The entry stays, so that its parents know that their
    /// view is partial.
    Failed(&'a str),
}

impl Entry {
    /// The namespace and name.
    pub fn key(&self) -> &Key {
        &self.metadata.key
    }

    /// The UID.
    pub fn uid(&self) -> &str {
        &self.metadata.uid
    }

    /// The labels.
    pub fn labels(&self) -> &Labels {
        &self.metadata.labels
    }

    /// The UIDs of its owners.
    pub fn owners(&self) -> impl Iterator<Item = &str> {
        self.metadata.owners.iter().map(|uid| &**uid)
    }

    /// The JSON texts that the projection's capture at this position found.
    pub fn captured(&self, slot: usize) -> impl Iterator<Item = &str> {
        self.body.captured.iter().filter(move |(at, _)| *at == slot).map(|(_, text)| &**text)
    }

    /// What plugins see.
    pub fn content(&self) -> Content<'_> {
        match &self.body.output {
            Output::Shown(template) => Content::Shown(template.fill(self.key())),
            Output::Omitted => Content::Omitted,
            Output::Failed(failure) => Content::Failed(&failure.error),
        }
    }

    /// The object, unless a transform left it out or failed.
    pub fn json(&self) -> Option<Json<'_>> {
        match self.content() {
            Content::Shown(json) => Some(json),
            Content::Omitted | Content::Failed(_) => None,
        }
    }

    /// Whether a transform left the object out. It then counts as deleted.
    pub fn is_omitted(&self) -> bool {
        self.body.output == Output::Omitted
    }

    pub(crate) fn has_failed(&self) -> bool {
        matches!(self.body.output, Output::Failed(_))
    }

    /// The bytes of text that it would take if it shared none.
    pub(crate) fn bytes(&self) -> usize {
        let key = self.key();
        let output = match &self.body.output {
            Output::Shown(template) => template.fill(key).max_len(),
            Output::Omitted => 0,
            Output::Failed(failure) => failure.error.len() + failure.input.fill(key).max_len(),
        };
        output + self.metadata.bytes() + captured_bytes(&self.body.captured)
    }

    /// The same object with another result of its transforms.
    pub(crate) fn with_output(&self, output: Output) -> Self {
        let Body { captured, input, charge, .. } = &*self.body;
        let body = Body::new(captured.clone(), input.clone(), output, &charge.0);
        Self { metadata: self.metadata.clone(), body: ArcIntern::new(body) }
    }

    /// Whether a reader could tell the two apart.
    pub fn differs_from(&self, other: &Self) -> bool {
        self.metadata != other.metadata
            || self.body.captured != other.body.captured
            || self.body.output != other.body.output
    }
}

/// An entry and a value beside it, ordered by the entry's key alone. A set of these is a map that
/// needs no room for its keys.
#[derive(Debug)]
pub(crate) struct Keyed<V = ()> {
    pub(crate) entry: Entry,
    pub(crate) value: V,
}

impl<V> Borrow<Key> for Keyed<V> {
    fn borrow(&self) -> &Key {
        self.entry.key()
    }
}

impl<V> Ord for Keyed<V> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.entry.key().cmp(other.entry.key())
    }
}

impl<V> PartialOrd for Keyed<V> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<V> PartialEq for Keyed<V> {
    fn eq(&self, other: &Self) -> bool {
        self.entry.key() == other.entry.key()
    }
}

impl<V> Eq for Keyed<V> {}
