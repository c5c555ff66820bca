//! Finds the selectors that select an object.
//!
//! A selector's *shape* is the list of the label keys that it requires. An object's labels give the
//! few shapes that it can satisfy. Within one shape every selector asks about the same keys, so those
//! that match are an intersection: they admit the object's value for each key, and exclude none of
//! its labels.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use tributary_client::{Labels, Selector};

use super::steps;
use super::term_sets::{ItemId, TermSets};
use super::terms::Terms;
use crate::footprint::{allocation, in_b_tree};

/// The prefixes of the terms.
const SHAPE: &str = "@";
const TAG: &str = "#";
const ADMITS: &str = "+";
const EXCLUDES: &str = "-";

/// Label selectors, each with a value, and with tags by which a search can be narrowed.
pub struct SelectorIndex<V> {
    sets: TermSets<V>,
    /// How many selectors have each shape, which is spelled as its sorted keys, each ended by a NUL.
    shapes: BTreeMap<Box<str>, usize>,
    shape_bytes: usize,
}

/// Names one selector in a [`SelectorIndex`].
#[derive(Debug)]
pub struct SelectorId(ItemId);

impl<V> Default for SelectorIndex<V> {
    fn default() -> Self {
        Self { sets: TermSets::default(), shapes: BTreeMap::new(), shape_bytes: 0 }
    }
}

impl<V> SelectorIndex<V> {
    /// Roughly how much memory it takes.
    pub fn bytes(&self) -> usize {
        self.sets.bytes() + self.shape_bytes
    }

    /// The bytes of text that a selector is indexed by.
    pub fn text_bytes(selector: &Selector, tags: &[String]) -> usize {
        shape_and_terms(selector, tags).1.bytes()
    }

    /// Adds a selector. The empty one selects every object.
    pub fn insert(&mut self, selector: &Selector, tags: &[String], value: V) -> SelectorId {
        let (shape, terms) = shape_and_terms(selector, tags);
        let bytes = shape_bytes(&shape);
        let count = self.shapes.entry(shape.into()).or_default();
        if *count == 0 {
            self.shape_bytes += bytes;
        }
        *count += 1;
        SelectorId(self.sets.insert(&terms, value))
    }

    /// Undoes [`insert`](Self::insert), and must be given the same selector and tags.
    pub fn remove(&mut self, id: SelectorId, selector: &Selector, tags: &[String]) {
        let (shape, terms) = shape_and_terms(selector, tags);
        self.sets.remove(id.0, &terms);
        let Some(count) = self.shapes.get_mut(&*shape) else { return };
        *count -= 1;
        if *count == 0 {
            self.shapes.remove(&*shape);
            self.shape_bytes -= shape_bytes(&shape);
        }
    }

    pub(super) fn replace(&mut self, id: &SelectorId, value: V) {
        self.sets.replace(id.0, value);
    }

    /// The values of the selectors that these labels fit, and that have a tag from each list.
    pub fn find(&self, labels: &Labels, tags: &[Vec<String>]) -> Vec<&V> {
        let labels: Vec<_> = labels.iter().collect();
        let mut excluded = Terms::default();
        labels.iter().for_each(|(key, value)| excluded.push_fitted(EXCLUDES, key, value));
        let any_tag = |tags: &Vec<String>| {
            tags.iter().fold(Terms::default(), |terms, tag| terms.with(&[TAG, tag]))
        };
        let mut required: Vec<_> = tags.iter().map(any_tag).collect();
        let mut found = Vec::new();
        for shape in self.shapes_within(&labels) {
            required.truncate(tags.len());
            required.push(Terms::default().with(&[SHAPE, shape]));
            for key in shape.split_terminator('\0') {
                let (_, value) = labels[labels.partition_point(|(other, _)| *other < key)];
                let mut any_of = Terms::default();
                any_of.push_fitted(ADMITS, key, value);
                required.push(any_of);
            }
            found.extend(self.sets.find(&required, &excluded));
        }
        found
    }

    /// The shapes whose keys are all among these labels. Sorted shapes form a trie of keys, and the
    /// search enters only the branches that exist.
    fn shapes_within(&self, labels: &[(&str, &str)]) -> Vec<&str> {
        let first_from = |start: &str| {
            steps::add(1);
            let mut shapes =
                self.shapes.range::<str, _>((Bound::Included(start), Bound::Unbounded));
            shapes.next().map(|(shape, _)| &**shape)
        };
        let mut found: Vec<_> =
            first_from("").filter(|shape| shape.is_empty()).into_iter().collect();
        let (mut branches, mut longer) = (vec![("", labels)], String::new());
        while let Some((prefix, rest)) = branches.pop() {
            for (at, (key, _)) in rest.iter().enumerate() {
                longer.clear();
                longer.extend([prefix, key, "\0"]);
                let Some(shape) = first_from(&longer).filter(|shape| shape.starts_with(prefix))
                else {
                    break;
                };
                if shape.starts_with(&longer) {
                    found.extend((shape.len() == longer.len()).then_some(shape));
                    branches.push((&shape[..longer.len()], &rest[at + 1..]));
                }
            }
        }
        found
    }
}

fn shape_and_terms(selector: &Selector, tags: &[String]) -> (String, Terms) {
    // Several requirements on one key admit only the values that they have in common.
    let mut admitted: BTreeMap<&str, Option<BTreeSet<&String>>> = BTreeMap::new();
    for (key, values) in selector.required() {
        match (admitted.entry(key).or_default(), values) {
            (Some(so_far), Some(values)) => so_far.retain(|value| values.contains(*value)),
            (so_far, Some(values)) => *so_far = Some(values.iter().collect()),
            (_, None) => {}
        }
    }
    let shape: String = admitted.keys().flat_map(|key| [*key, "\0"]).collect();
    let mut terms = Terms::default().with(&[SHAPE, &shape]);
    tags.iter().for_each(|tag| terms.push(&[TAG, tag]));
    admitted.into_iter().for_each(|(key, values)| terms.push_values(ADMITS, key, values));
    selector.excluded().for_each(|(key, values)| terms.push_values(EXCLUDES, key, values));
    (shape, terms)
}

fn shape_bytes(shape: &str) -> usize {
    in_b_tree::<(Box<str>, usize)>() + allocation(shape.len())
}
