//! Records what each parent needs of a dynamic view.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tributary_cache::{Account, Charge};
use tributary_client::{GroupKind, Key};

use super::view::Need;

/// Roughly what one tracked object takes, in both directions and with its key.
const BYTES_PER_OBJECT: usize = 224;

/// What one parent needs.
#[derive(Default)]
pub(super) struct Needs {
    /// Holding these keeps their kinds watched.
    pub(super) kinds: Vec<Arc<Need>>,
    /// The objects that it looks up by name, whether they exist or not.
    pub(super) objects: Vec<(GroupKind, Key)>,
}

#[derive(Default)]
pub(super) struct Tracker {
    by_parent: HashMap<Key, Needs>,
    /// Each object, with a parent that looks it up.
    readers: BTreeSet<(GroupKind, Key, Key)>,
    charge: Charge,
}

impl Tracker {
    pub(super) fn charge_to(&mut self, account: &Arc<Account>) {
        self.charge = Charge::new(account, self.readers.len() * BYTES_PER_OBJECT);
    }

    /// Makes a parent one of the [`parents`](Self::parents). It must be called before the view's kinds
    /// are read.
    pub(super) fn add_parent(&mut self, parent: &Key) {
        self.by_parent.entry(parent.clone()).or_default();
    }

    /// Replaces what a parent needs. It must be called before those objects are read, so that no
    /// change falls between the two.
    pub(super) fn set(&mut self, parent: &Key, needs: Option<Needs>) {
        for (kind, key) in self.by_parent.remove(parent).unwrap_or_default().objects {
            self.readers.remove(&(kind, key, parent.clone()));
        }
        if let Some(needs) = needs {
            let objects = needs.objects.iter().cloned();
            self.readers.extend(objects.map(|(kind, key)| (kind, key, parent.clone())));
            self.by_parent.insert(parent.clone(), needs);
        }
        self.charge.resize(self.readers.len() * BYTES_PER_OBJECT);
    }

    /// The parents that look up this object.
    pub(super) fn readers(&self, kind: &GroupKind, key: &Key) -> Vec<Key> {
        if self.readers.is_empty() {
            return Vec::new();
        }
        let from = self.readers.range((kind.clone(), key.clone(), Key::new("", ""))..);
        let same = from.take_while(|(its_kind, its_key, _)| (its_kind, its_key) == (kind, key));
        same.map(|(.., parent)| parent.clone()).collect()
    }

    /// The objects that any parent looks up.
    pub(super) fn objects(&self) -> Vec<(GroupKind, Key)> {
        self.readers.iter().map(|(kind, key, _)| (kind.clone(), key.clone())).collect()
    }

    /// The parents that need anything.
    pub(super) fn parents(&self) -> Vec<Key> {
        self.by_parent.keys().cloned().collect()
    }
}
