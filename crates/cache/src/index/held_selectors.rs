//! Finds the objects that hold a selector which given labels fit.

use std::collections::HashMap;

use smallvec::SmallVec;
use tributary_client::{InvalidSelector, Key, Labels, Selector};

use super::selectors::{SelectorId, SelectorIndex};
use crate::entry::Entry;
use crate::footprint::in_hash_table;

type Ids = SmallVec<[SelectorId; 2]>;

/// The selectors in one capture of a store's entries. Each is tagged with its holder's namespace.
pub(crate) struct HeldSelectors {
    slot: usize,
    index: SelectorIndex<Entry>,
    ids: HashMap<Key, Ids>,
}

impl HeldSelectors {
    pub(super) fn new(slot: usize) -> Self {
        Self { slot, index: SelectorIndex::default(), ids: HashMap::new() }
    }

    pub(super) fn apply(&mut self, old: Option<&Entry>, new: Option<&Entry>) {
        let Self { slot, index, ids } = self;
        if let Some((old, new)) = old.zip(new)
            && old.captured(*slot).eq(new.captured(*slot))
        {
            let held = ids.get(old.key()).into_iter().flatten();
            return held.for_each(|id| index.replace(id, new.clone()));
        }
        if let Some(old) = old {
            let held = ids.remove(old.key()).unwrap_or_default();
            for (id, selector) in held.into_iter().zip(old.selectors(*slot).flatten()) {
                index.remove(id, &selector, &tags(old));
            }
        }
        if let Some(new) = new {
            let insert = |selector| index.insert(&selector, &tags(new), new.clone());
            ids.insert(new.key().clone(), new.selectors(*slot).flatten().map(insert).collect());
        }
    }

    /// An entry is named once for each of its selectors that fits.
    pub(crate) fn find(&self, labels: &Labels, namespace: Option<&str>) -> Vec<&Entry> {
        match namespace {
            Some(namespace) => self.index.find(labels, &[vec![namespace.to_owned()]]),
            None => self.index.find(labels, &[]),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.index.bytes() + self.ids.len() * in_hash_table::<(Key, Ids)>()
    }
}

fn tags(entry: &Entry) -> [String; 1] {
    [entry.key().namespace().unwrap_or_default().to_owned()]
}

impl Entry {
    /// The label selectors in one capture. An empty one selects nothing, and is left out.
    pub fn selectors(
        &self,
        slot: usize,
    ) -> impl Iterator<Item = Result<Selector, InvalidSelector>> {
        self.captured(slot)
            .map(|text| match serde_json::from_str(text) {
                Ok(serde_json::Value::String(text)) => text.parse(),
                Ok(json) => Selector::from_json(&json),
                Err(error) => Err(InvalidSelector::Structure(error.to_string())),
            })
            .filter(|selector| !selector.as_ref().is_ok_and(Selector::is_empty))
    }
}
