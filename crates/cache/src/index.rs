//! Inverted indexes, so that neither side of a join is ever scanned.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use serde_json::Value;
use tributary_client::{InvalidSelector, Key, Selector};

use crate::compound_key::CompoundKey;
use crate::entry::{Entry, Keyed};

/// What an index is keyed by. Each variant gives an entry's terms, under which it can be found.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum IndexBy {
    /// Its name.
    Name,
    /// Its UID.
    Uid,
    /// Its owners' UIDs.
    Owners,
    /// The value of one label.
    Label(String),
    /// The scalars in one capture, or in the lists that it holds, as text.
    Values(usize),
    /// Several scalars together.
    Compound(CompoundKey),
    /// The [facts](tributary_client::Labels::facts) of its labels.
    Labels,
    /// The [`Conjunction`] of each selector in one capture.
    Selectors(usize),
}

impl IndexBy {
    /// The entry's terms, each once.
    pub fn of(&self, entry: &Entry) -> Vec<String> {
        let mut terms = match self {
            Self::Name => vec![entry.key().name().to_owned()],
            Self::Uid => vec![entry.uid().to_owned()],
            Self::Owners => entry.owners().map(str::to_owned).collect(),
            Self::Label(key) => entry.labels().get(key).map(str::to_owned).into_iter().collect(),
            Self::Values(slot) => entry
                .captured(*slot)
                .filter_map(|text| serde_json::from_str(text).ok())
                .flat_map(|value| match value {
                    Value::Array(values) => values,
                    value => vec![value],
                })
                .filter_map(scalar_text)
                .collect(),
            Self::Compound(key) => key.terms(entry),
            Self::Labels => entry.labels().facts(),
            Self::Selectors(slot) => entry
                .selectors(*slot)
                .flatten()
                .flat_map(|selector| Conjunction::of(&selector).terms())
                .collect(),
        };
        terms.sort_unstable();
        terms.dedup();
        terms
    }
}

pub(crate) fn scalar_text(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

impl Entry {
    /// The label selectors in one capture. An empty one selects nothing, and is left out.
    pub fn selectors(
        &self,
        slot: usize,
    ) -> impl Iterator<Item = Result<Selector, InvalidSelector>> {
        self.captured(slot)
            .map(|text| match serde_json::from_str(text) {
                Ok(Value::String(text)) => text.parse(),
                Ok(json) => Selector::from_json(&json),
                Err(error) => Err(InvalidSelector::Structure(error.to_string())),
            })
            .filter(|selector| !selector.as_ref().is_ok_and(Selector::is_empty))
    }
}

/// Facts that must all hold, spelled as terms that [`Index::satisfied_by`] can search.
///
/// It may be weaker than the selector that it was made from, so what it finds is tested again.
#[derive(Clone, Debug, Default)]
pub struct Conjunction(Vec<Vec<String>>);

impl Conjunction {
    /// Each value of an `In` multiplies the terms. A requirement that would pass this is left out.
    const MAX_TERMS: usize = 256;
    /// Bounds the depth of a search.
    const MAX_FACTS: usize = 8;

    /// What a selector needs of an object's labels.
    pub fn of(selector: &Selector) -> Self {
        Self(selector.choices().collect())
    }

    /// Needs one more fact.
    pub fn and(mut self, fact: String) -> Self {
        self.0.insert(0, vec![fact]);
        self
    }

    /// One term for each way to satisfy it: the facts in order, each ended by a NUL.
    pub fn terms(&self) -> Vec<String> {
        let mut ways: Vec<Vec<&str>> = vec![Vec::new()];
        for choice in self.0.iter().take(Self::MAX_FACTS) {
            if ways.len() == 1 || ways.len() * choice.len() <= Self::MAX_TERMS {
                ways = ways
                    .iter()
                    .flat_map(|way| choice.iter().map(|fact| [way, &[fact.as_str()][..]].concat()))
                    .collect();
            }
        }
        let spell = |mut facts: Vec<&str>| {
            facts.sort_unstable();
            facts.dedup();
            facts.into_iter().flat_map(|fact| [fact, "\0"]).collect()
        };
        ways.into_iter().map(spell).collect()
    }
}

/// From terms to the objects that have them. Each value stands for the key that it borrows as.
#[derive(Debug)]
pub struct Index<V> {
    terms: BTreeMap<Box<str>, BTreeSet<V>>,
    bytes: usize,
}

impl<V> Default for Index<V> {
    fn default() -> Self {
        Self { terms: BTreeMap::new(), bytes: 0 }
    }
}

impl<V: Ord + Borrow<Key>> Index<V> {
    /// The nodes of a B-tree are between half full and full.
    const VALUE_BYTES: usize = size_of::<V>() * 3 / 2;
    /// Even one value takes a whole node, which has room for eleven.
    const TERM_BYTES: usize = size_of::<V>() * 11 + 96;

    /// Roughly how much memory it takes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Adds a value under a term, in the place of any with the same key.
    pub fn insert(&mut self, term: String, value: V) {
        let term_bytes = Self::TERM_BYTES + term.len();
        let values = self.terms.entry(term.into()).or_default();
        if values.is_empty() {
            self.bytes += term_bytes;
        }
        if values.replace(value).is_none() {
            self.bytes += Self::VALUE_BYTES;
        }
    }

    /// Undoes [`insert`](Self::insert).
    pub fn remove(&mut self, term: &str, key: &Key) {
        if let Some(values) = self.terms.get_mut(term)
            && values.remove(key)
        {
            self.bytes -= Self::VALUE_BYTES;
            if values.is_empty() {
                self.bytes -= Self::TERM_BYTES + term.len();
                self.terms.remove(term);
            }
        }
    }

    pub(crate) fn get(&self, term: &str) -> Option<&BTreeSet<V>> {
        self.terms.get(term)
    }

    /// Rebuilds each set. Inserting in order leaves the nodes of a B-tree half empty.
    pub(crate) fn compact(&mut self) {
        self.terms
            .values_mut()
            .for_each(|values| *values = std::mem::take(values).into_iter().collect());
    }

    /// The values under each [`Conjunction`] term that these facts satisfy.
    ///
    /// Sorted terms form a trie of facts, and the search enters only branches that exist. So a
    /// label that every selector shares costs nothing, where an index by label would find them all.
    pub fn satisfied_by(&self, mut facts: Vec<String>) -> Vec<&BTreeSet<V>> {
        facts.sort_unstable();
        let mut found = Vec::new();
        let mut branches = vec![(String::new(), facts.as_slice())];
        while let Some((prefix, rest)) = branches.pop() {
            let mut from_here =
                self.terms.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
            if from_here.next().is_some_and(|(term, _)| term.starts_with(&prefix)) {
                found.extend(self.get(&prefix));
                let longer = |(at, fact)| (format!("{prefix}{fact}\0"), &rest[at + 1..]);
                branches.extend(rest.iter().enumerate().map(longer));
            }
        }
        found
    }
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
