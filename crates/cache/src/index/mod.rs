//! Inverted indexes, so that neither side of a join is ever scanned.
//!
//! A join on equal terms needs one lookup in an [`EqualIndex`]. A join by label selector has several
//! requirements that must hold together, so its two directions, [`LabelIndex`] and
//! [`SelectorIndex`], are both built on the set operations of [`term_sets`].

mod bitmap;
mod by;
mod equal;
mod held_selectors;
mod labels;
mod selectors;
pub(crate) mod steps;
mod term_sets;
mod terms;

pub use self::by::IndexBy;
pub(crate) use self::by::scalar_text;
pub(crate) use self::equal::{EqualIndex, within};
pub(crate) use self::held_selectors::HeldSelectors;
pub(crate) use self::labels::LabelIndex;
pub use self::selectors::{SelectorId, SelectorIndex};
use crate::entry::Entry;

/// Names one of the indexes that a store can have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum IndexKind {
    Equal(IndexBy),
    Labels,
    /// The selectors in the capture at this position.
    Selectors(usize),
}

/// One index of a store.
pub(crate) enum Index {
    Equal(EqualIndex),
    Labels(LabelIndex),
    Selectors(HeldSelectors),
}

impl Index {
    pub(crate) fn new(kind: &IndexKind, entries: Vec<Entry>) -> Self {
        let mut index = match kind {
            IndexKind::Equal(by) => Self::Equal(EqualIndex::new(by.clone())),
            IndexKind::Labels => Self::Labels(LabelIndex::default()),
            IndexKind::Selectors(slot) => Self::Selectors(HeldSelectors::new(*slot)),
        };
        for entry in entries {
            index.apply(None, Some(&entry));
        }
        if let Self::Equal(index) = &mut index {
            index.compact();
        }
        index
    }

    /// Follows a change to one object. `old` must be the entry that the index holds for it.
    pub(crate) fn apply(&mut self, old: Option<&Entry>, new: Option<&Entry>) {
        match self {
            Self::Equal(index) => index.apply(old, new),
            Self::Labels(index) => index.apply(old, new),
            Self::Selectors(index) => index.apply(old, new),
        }
    }

    /// Roughly how much memory it takes.
    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Equal(index) => index.bytes(),
            Self::Labels(index) => index.bytes(),
            Self::Selectors(index) => index.bytes(),
        }
    }
}
