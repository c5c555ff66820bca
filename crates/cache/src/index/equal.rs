//! Finds the objects that have a term.

use std::collections::{BTreeSet, HashMap};
use std::ops::Bound;

use tributary_client::Key;

use super::by::IndexBy;
use crate::entry::{Entry, Keyed};
use crate::footprint::{allocation, in_b_tree, in_hash_table};

/// Up to this many entries are kept in a sorted list, which is smaller than a B-tree and quicker to
/// read. Tests have few entries, and must meet both.
const MAX_FEW: usize = if cfg!(test) { 2 } else { 256 };

pub(crate) struct EqualIndex {
    by: IndexBy,
    terms: HashMap<Box<str>, Holders>,
    bytes: usize,
}

/// The entries that have one term, by key.
enum Holders {
    Few(Vec<Entry>),
    Many(BTreeSet<Keyed>),
}

impl EqualIndex {
    pub(super) fn new(by: IndexBy) -> Self {
        Self { by, terms: HashMap::new(), bytes: 0 }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn apply(&mut self, old: Option<&Entry>, new: Option<&Entry>) {
        let new_terms = new.map(|new| self.by.of(new)).unwrap_or_default();
        if let Some(old) = old {
            for term in self.by.of(old) {
                if new_terms.binary_search(&term).is_err() {
                    self.remove(&term, old.key());
                }
            }
        }
        if let Some(new) = new {
            new_terms.into_iter().for_each(|term| self.insert(term, new.clone()));
        }
    }

    /// Appends the entries with this term that are in one namespace, or all of them, in order.
    pub(crate) fn find(&self, term: &str, namespace: Option<&str>, found: &mut Vec<Entry>) {
        match (self.terms.get(term), namespace) {
            (None, _) => {}
            (Some(Holders::Many(entries)), _) => found.extend(within(entries, namespace).cloned()),
            (Some(Holders::Few(entries)), None) => found.extend_from_slice(entries),
            (Some(Holders::Few(entries)), Some(_)) => {
                let start = entries.partition_point(|entry| entry.key().namespace() < namespace);
                let end = entries.partition_point(|entry| entry.key().namespace() <= namespace);
                found.extend_from_slice(&entries[start..end]);
            }
        }
    }

    /// Gives up the spare room. Inserting in order leaves the nodes of a B-tree half empty.
    pub(super) fn compact(&mut self) {
        for holders in self.terms.values_mut() {
            self.bytes -= holders.bytes();
            match holders {
                Holders::Few(entries) => entries.shrink_to_fit(),
                Holders::Many(entries) => *entries = std::mem::take(entries).into_iter().collect(),
            }
            self.bytes += holders.bytes();
        }
    }

    fn insert(&mut self, term: String, entry: Entry) {
        let term_bytes = term_bytes(&term);
        let holders = self.terms.entry(term.into()).or_insert_with(|| {
            self.bytes += term_bytes;
            Holders::Few(Vec::new())
        });
        self.bytes -= holders.bytes();
        holders.insert(entry);
        self.bytes += holders.bytes();
    }

    fn remove(&mut self, term: &str, key: &Key) {
        let Some(holders) = self.terms.get_mut(term) else { return };
        self.bytes -= holders.bytes();
        holders.remove(key);
        if holders.is_empty() {
            self.bytes -= term_bytes(term);
            self.terms.remove(term);
        } else {
            self.bytes += holders.bytes();
        }
    }
}

impl Holders {
    /// It takes the place of any entry with the same key.
    fn insert(&mut self, entry: Entry) {
        let keyed = |entry| Keyed { entry, value: () };
        match self {
            Self::Many(entries) => _ = entries.replace(keyed(entry)),
            Self::Few(entries) => match position(entries, entry.key()) {
                Ok(at) => entries[at] = entry,
                Err(_) if entries.len() == MAX_FEW => {
                    *self = Self::Many(entries.drain(..).chain([entry]).map(keyed).collect());
                }
                Err(at) => {
                    // Many terms have one entry, so doubling from four would waste too much.
                    if entries.len() == entries.capacity() {
                        entries.reserve_exact(entries.len() / 2 + 1);
                    }
                    entries.insert(at, entry);
                }
            },
        }
    }

    fn remove(&mut self, key: &Key) {
        match self {
            Self::Many(entries) => _ = entries.remove(key),
            Self::Few(entries) => _ = position(entries, key).map(|at| entries.remove(at)),
        }
    }

    fn is_empty(&self) -> bool {
        match self {
            Self::Few(entries) => entries.is_empty(),
            Self::Many(entries) => entries.is_empty(),
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Few(entries) => allocation(entries.capacity() * size_of::<Entry>()),
            Self::Many(entries) => entries.len() * in_b_tree::<Keyed>(),
        }
    }
}

fn position(entries: &[Entry], key: &Key) -> Result<usize, usize> {
    // An index is built in the order of the keys.
    if entries.last().is_some_and(|last| last.key() < key) {
        return Err(entries.len());
    }
    entries.binary_search_by(|entry| entry.key().cmp(key))
}

fn term_bytes(term: &str) -> usize {
    in_hash_table::<(Box<str>, Holders)>() + allocation(term.len())
}

/// The entries in one namespace, or all of them, in order.
pub(crate) fn within<'a, V>(
    set: &'a BTreeSet<Keyed<V>>,
    namespace: Option<&'a str>,
) -> impl Iterator<Item = &'a Entry> {
    let start = namespace.map_or(Bound::Unbounded, |name| Bound::Included(Key::new(name, "")));
    let entries = set.range::<Key, _>((start, Bound::Unbounded)).map(|keyed| &keyed.entry);
    entries.take_while(move |entry| namespace.is_none() || entry.key().namespace() == namespace)
}
