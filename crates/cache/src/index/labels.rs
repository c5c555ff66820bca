//! Finds the objects that a selector selects.

use std::collections::HashMap;

use tributary_client::{Key, Selector};

use super::term_sets::{ItemId, TermSets};
use super::terms::Terms;
use crate::entry::Entry;
use crate::footprint::in_hash_table;

/// The prefixes of the terms.
const NAMESPACE: &str = "/";
const LABEL: &str = "+";

#[derive(Default)]
pub(crate) struct LabelIndex {
    sets: TermSets<Entry>,
    items: HashMap<Key, ItemId>,
}

impl LabelIndex {
    pub(super) fn apply(&mut self, old: Option<&Entry>, new: Option<&Entry>) {
        if let Some((old, new)) = old.zip(new)
            && old.labels() == new.labels()
            && let Some(&item) = self.items.get(old.key())
        {
            return self.sets.replace(item, new.clone());
        }
        if let Some(old) = old
            && let Some(item) = self.items.remove(old.key())
        {
            self.sets.remove(item, &terms(old));
        }
        if let Some(new) = new {
            self.items.insert(new.key().clone(), self.sets.insert(&terms(new), new.clone()));
        }
    }

    pub(crate) fn find(&self, selector: &Selector, namespace: Option<&str>) -> Vec<&Entry> {
        let mut required = Vec::new();
        required.extend(namespace.map(|name| Terms::default().with(&[NAMESPACE, name])));
        for (key, values) in selector.required() {
            let mut any_of = Terms::default();
            any_of.push_values(LABEL, key, values);
            required.push(any_of);
        }
        let mut excluded = Terms::default();
        selector.excluded().for_each(|(key, values)| excluded.push_values(LABEL, key, values));
        self.sets.find(&required, &excluded)
    }

    pub(super) fn bytes(&self) -> usize {
        self.sets.bytes() + self.items.len() * in_hash_table::<(Key, ItemId)>()
    }
}

fn terms(entry: &Entry) -> Terms {
    let mut terms = Terms::default().with(&[NAMESPACE, entry.key().namespace().unwrap_or("")]);
    entry.labels().iter().for_each(|(key, value)| terms.push_fitted(LABEL, key, value));
    terms
}
