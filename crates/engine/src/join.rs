//! Both directions of a match, each answered from a store's index.
//!
//! The upper side is the parent, or the source that `via` names. The lower side is the source.

use std::sync::Arc;

use tributary_cache::{Capture, Entry, Pointer, Reader, Selector, Terms};

use crate::rules::Matching;

/// The captures of a shape that is being planned.
#[derive(Default)]
pub(crate) struct Captures(pub(crate) Vec<Capture>);

impl Captures {
    /// Returns the capture's slot.
    pub(crate) fn add(&mut self, capture: Capture) -> usize {
        self.0.iter().position(|other| *other == capture).unwrap_or_else(|| {
            self.0.push(capture);
            self.0.len() - 1
        })
    }

    /// Every entry has its name, UID and labels. Using those keeps a store open to sharing.
    fn terms(&mut self, pointer: &Pointer) -> Terms {
        match pointer.keys().as_deref() {
            Some(["metadata", "name"]) => Terms::Name,
            Some(["metadata", "uid"]) => Terms::Uid,
            Some(["metadata", "labels", key]) => Terms::Label((*key).to_owned()),
            _ => Terms::Values(self.add(Capture::Value(pointer.clone()))),
        }
    }
}

#[derive(Debug)]
pub(crate) enum Join {
    /// The two sides have a term in common.
    Equal {
        upper: Terms,
        lower: Terms,
    },
    /// The lower side's labels fit a selector in this capture of the upper side.
    Selector(usize),
    All,
    Never,
}

/// One key of an upper object, which leads to some of its children.
pub(crate) struct Lead<'a> {
    /// What to call the key if it leads nowhere.
    pub(crate) key: String,
    query: Query<'a>,
}

enum Query<'a> {
    Term(&'a Terms, String),
    Labels(Selector),
}

impl Lead<'_> {
    pub(crate) fn follow(&self, store: &mut Reader, namespace: Option<&str>) -> Vec<Arc<Entry>> {
        match &self.query {
            Query::Term(terms, term) => store.find(terms, term, namespace),
            Query::Labels(selector) => store.select(selector, namespace),
        }
    }
}

impl Join {
    pub(crate) fn new(matching: &Matching, upper: &mut Captures, lower: &mut Captures) -> Self {
        let equal = |upper, lower| Self::Equal { upper, lower };
        match matching {
            Matching::Field { parent, child } => equal(upper.terms(parent), lower.terms(child)),
            Matching::Owner => equal(Terms::Uid, Terms::Owners),
            Matching::Label(key) => equal(Terms::Name, Terms::Label(key.clone())),
            Matching::Name => equal(Terms::Name, Terms::Name),
            Matching::Selector(at) => Self::Selector(upper.add(Capture::Value(at.clone()))),
            Matching::All => Self::All,
            Matching::Lookup => Self::Never,
        }
    }

    /// From an upper object towards its children. Fails if it holds a malformed selector.
    pub(crate) fn down(&self, from: &Entry) -> Result<Vec<Lead<'_>>, String> {
        let name = || from.key().name().to_owned();
        match self {
            Self::Equal { upper, lower } => {
                let lead = |term: String| Lead {
                    key: if *upper == Terms::Uid { name() } else { term.clone() },
                    query: Query::Term(lower, term),
                };
                Ok(upper.of(from).into_iter().map(lead).collect())
            }
            Self::Selector(slot) => {
                let lead = |it: Selector| Lead { key: it.to_string(), query: Query::Labels(it) };
                from.selectors(*slot).map(|selector| selector.map(lead)).collect()
            }
            Self::All => Ok(vec![Lead { key: name(), query: Query::Labels(Selector::default()) }]),
            Self::Never => Ok(Vec::new()),
        }
    }

    /// From a child to the upper objects that it belongs to.
    pub(crate) fn up(
        &self,
        from: &Entry,
        store: &mut Reader,
        namespace: Option<&str>,
    ) -> Vec<Arc<Entry>> {
        match self {
            Self::Equal { upper, lower } => {
                lower.of(from).iter().flat_map(|term| store.find(upper, term, namespace)).collect()
            }
            Self::Selector(slot) => store.selecting(*slot, from.labels(), namespace),
            Self::All => store.all(namespace),
            Self::Never => Vec::new(),
        }
    }

    /// All of an upper object that decides which children it has.
    pub(crate) fn upper_keys(&self, of: &Entry) -> Vec<String> {
        match self {
            Self::Equal { upper, .. } => upper.of(of),
            Self::Selector(slot) => of.captured(*slot).map(str::to_owned).collect(),
            Self::All | Self::Never => Vec::new(),
        }
    }
}
