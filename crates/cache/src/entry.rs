//! What the cache holds of one object.
//!
//! Both parts of an entry are interned. All the stores that hold an object share its metadata, and
//! the objects of one store that look alike share a body.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroU64;
use std::sync::LazyLock;

use internment::ArcIntern;
use tributary_client::{Key, Labels};

use crate::budget::{Charge, Exclusive};
use crate::footprint::{allocation, interned};
use crate::metadata::{Metadata, Uid};
use crate::template::{Json, Template};

/// One object. It never changes: a store replaces it whole.
///
/// It is two pointers and a number, so it is cheap to clone and to compare.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub(crate) metadata: ArcIntern<Metadata>,
    pub(crate) body: ArcIntern<Body>,
    /// It is `None` if there are no transforms. It stands outside the body, so that objects which
    /// look alike only after their transforms can still share one.
    pub(crate) input: Option<InputHash>,
}

/// The hash of what the transforms were given.
///
/// It is only ever compared with that of another state of the same object, and its key is secret.
/// So 64 bits are enough, and nobody can craft a change that goes unnoticed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct InputHash(NonZeroU64);

impl InputHash {
    pub(crate) fn of(input: &Template) -> Self {
        static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Self(NonZeroU64::new(KEY.hash_one(input)).unwrap_or(NonZeroU64::MIN))
    }
}

/// What depends on the projection.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Body {
    /// The server's own bytes for each capture, with the capture's position.
    pub(crate) captured: Box<[(usize, Box<str>)]>,
    pub(crate) output: Output,
    /// It keeps two stores from sharing a body, which would stay charged to the first after that
    /// has gone.
    charge: Exclusive,
}

impl Body {
    /// It is charged to the same account as `payer`.
    pub(crate) fn intern(
        captured: Box<[(usize, Box<str>)]>,
        output: Output,
        payer: &Charge,
    ) -> ArcIntern<Self> {
        let texts: usize = captured.iter().map(|(_, text)| allocation(text.len())).sum();
        let bytes = interned::<Self>() + allocation(size_of_val(&*captured)) + texts;
        let charge = Exclusive(payer.another(bytes + output.bytes()));
        ArcIntern::new(Self { captured, output, charge })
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
            Self::Shown(template) => allocation(template.as_bytes().len()),
            Self::Omitted => 0,
            Self::Failed(failure) => {
                let (error, input) = (failure.error.len(), failure.input.as_bytes().len());
                [size_of::<FailedTransform>(), error, input].map(allocation).iter().sum()
            }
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
        self.metadata.uid.as_str()
    }

    /// The labels.
    pub fn labels(&self) -> &Labels {
        &self.metadata.relations().labels
    }

    /// The UIDs of its owners.
    pub fn owners(&self) -> impl Iterator<Item = &str> {
        self.metadata.relations().owners.iter().map(Uid::as_str)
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
        output + self.metadata.text_bytes() + captured_bytes(&self.body.captured)
    }

    /// The same object with another result of its transforms.
    pub(crate) fn with_output(&self, output: Output) -> Self {
        let body = Body::intern(self.body.captured.clone(), output, &self.body.charge.0);
        Self { metadata: self.metadata.clone(), body, input: self.input }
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
